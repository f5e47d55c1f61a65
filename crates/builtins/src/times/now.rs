//! The present, and waiting.

use std::time::{Duration, Instant};

use pgsluice_datum::prelude::*;

/// The longest that a cancellation goes unnoticed, in seconds.
const NAP: f64 = 0.01;

fn sleep(env: &Env, seconds: f64) -> Result<()> {
    let start = Instant::now();
    loop {
        env.check_cancelled()?;
        match seconds - start.elapsed().as_secs_f64() {
            left if left > 0.0 => std::thread::sleep(Duration::from_secs_f64(left.min(NAP))),
            _ => return Ok(()),
        }
    }
}

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "now" () => call.transaction_start;
        "statement_timestamp" () => call.statement_start;
        "clock_timestamp" () => Env::clock();
        "timeofday" () => {
            let template = Datum::text("Dy Mon DD HH24:MI:SS.US YYYY TZ");
            call.run("timestamptz_to_char", &[Datum::Int(Env::clock()), template])
        };
        "pg_sleep" (seconds: f64) => sleep(call, seconds).map(|()| "");
    }
}
