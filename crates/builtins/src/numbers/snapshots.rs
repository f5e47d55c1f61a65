//! Values of `pg_snapshot` and `txid_snapshot`.

use pgsluice_datum::prelude::*;
use pgsluice_datum::{Argument, Returned};

use super::binary::{check_length, exactly};
use super::input::unsigned_64;
use super::{invalid_syntax, is_space};

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "pg_snapshot_in" (text: &str) => parse(text).ok_or_else(|| invalid_syntax("pg_snapshot", text));
        "pg_snapshot_out" (it: Snapshot) => {
            let running: Vec<_> = it.running.iter().map(u64::to_string).collect();
            format!("{}:{}:{}", it.xmin, it.xmax, running.join(","))
        };
        "pg_snapshot_recv" (bytes: &[u8]) => receive(bytes);
        "pg_snapshot_send" (it: Snapshot) => it.to_bytes(u32::to_be_bytes, u64::to_be_bytes);
        "pg_snapshot_xmin" (it: Snapshot) => it.xmin;
        "pg_snapshot_xmax" (it: Snapshot) => it.xmax;
        "pg_visible_in_snapshot" (xid: u64, it: Snapshot) => xid < it.xmax && !it.running.contains(&xid);
    }
    set_kernels! { kernels, call;
        "pg_snapshot_xip" (it: Snapshot) => it.running.into_iter().map(|xid| Ok(Datum::Int(xid as i64)));
    }
}

struct Snapshot {
    xmin: u64,
    xmax: u64,
    running: Vec<u64>,
}

impl Snapshot {
    fn new(xids: &[u64]) -> Option<Self> {
        let [xmin, xmax, ref running @ ..] = *xids else { return None };
        let is_valid = xmin as u32 != 0 && xmax as u32 != 0;
        let is_ordered = [xmin].iter().chain(running).chain([&xmax]).is_sorted();
        let mut running = running.to_vec();
        running.dedup();
        (is_valid && is_ordered).then_some(Self { xmin, xmax, running })
    }

    fn to_bytes(&self, count: fn(u32) -> [u8; 4], xid: fn(u64) -> [u8; 8]) -> Vec<u8> {
        let xids = [self.xmin, self.xmax].into_iter().chain(self.running.iter().copied());
        count(self.running.len() as u32).into_iter().chain(xids.flat_map(xid)).collect()
    }
}

fn parse(text: &str) -> Option<Snapshot> {
    let (xmin, rest) = text.split_once(':')?;
    let (xmax, running) = rest.split_once(':')?;
    let words = [xmin, xmax].into_iter().chain(running.split_terminator(','));
    let xids = words.map(|it| unsigned_64(it, "xid8", 10).ok().filter(|_| !it.ends_with(is_space)));
    Snapshot::new(&xids.collect::<Option<Vec<_>>>()?)
        .filter(|it| it.running.last() != Some(&it.xmax))
}

fn receive(bytes: &[u8]) -> Result<Snapshot> {
    let (count, xids) = bytes.split_at(bytes.len().min(4));
    check_length(xids, 8 * (u32::from_be_bytes(exactly(count)?) as usize + 2))?;
    let xids: Vec<_> = xids.as_chunks().0.iter().copied().map(u64::from_be_bytes).collect();
    Snapshot::new(&xids).ok_or_else(|| error!("22P03", "invalid external pg_snapshot data"))
}

impl Argument<'_> for Snapshot {
    fn read(_: &Call<'_>, datum: &Datum) -> Result<Self> {
        let words = datum.bytes()?.get(4..).unwrap_or_default().as_chunks().0;
        let xids: Vec<_> = words.iter().copied().map(u64::from_le_bytes).collect();
        Self::new(&xids).ok_or_else(|| Error::damaged("a snapshot is invalid"))
    }
}

impl Returned for Snapshot {
    fn give(self, call: &Call<'_>) -> Result<Datum> {
        self.to_bytes(u32::to_le_bytes, u64::to_le_bytes).give(call)
    }
}
