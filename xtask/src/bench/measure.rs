//! Runs several sides in turn, and checks that they agree.

use std::fmt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

/// One run: its answer, and how long the work took. An empty answer is not compared.
pub type Run = (String, Duration);
pub type Side<'a> = &'a mut dyn FnMut() -> Result<Run>;

/// Sorted.
#[derive(Clone, Debug)]
pub struct Times(Vec<Duration>);

impl Times {
    /// Over several works: of their fastest runs, of their second fastest, and so on.
    pub fn geometric_mean(all: &[Self]) -> Self {
        let mean = |rank: usize| {
            all.iter().map(|times| times.0[rank].as_secs_f64().ln()).sum::<f64>() / all.len() as f64
        };
        Self((0..all[0].0.len()).map(|rank| Duration::from_secs_f64(mean(rank).exp())).collect())
    }

    pub fn median(&self) -> f64 {
        let (low, high) = (self.0[(self.0.len() - 1) / 2], self.0[self.0.len() / 2]);
        (low + high).as_secs_f64() / 2.0
    }
}

impl fmt::Display for Times {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [median, least, most] =
            [self.median(), self.0[0].as_secs_f64(), self.0[self.0.len() - 1].as_secs_f64()]
                .map(|s| s * 1e3);
        let places = usize::from(median < 100.0) + usize::from(median < 10.0);
        write!(f, "{median:.places$} ms ({least:.places$}–{most:.places$})")
    }
}

/// The first round is discarded: it pays for the first touch of memory.
pub fn alternate<const N: usize>(runs: usize, mut sides: [Side<'_>; N]) -> Result<[Times; N]> {
    let mut times = [(); N].map(|()| Times(Vec::new()));
    let mut agreed: Option<String> = None;
    for round in 0..=runs {
        for (side, times) in sides.iter_mut().zip(&mut times) {
            let (answer, time) = side()?;
            if !answer.is_empty() {
                let agreed = agreed.get_or_insert_with(|| answer.clone());
                ensure!(answer == *agreed, "the answers differ: {agreed} and {answer}");
            }
            times.0.extend((round > 0).then_some(time));
        }
    }
    times.iter_mut().for_each(|times| times.0.sort());
    Ok(times)
}

pub fn timed<T: ToString>(work: impl FnOnce() -> Result<T>) -> Result<Run> {
    let start = Instant::now();
    let answer = work()?;
    Ok((answer.to_string(), start.elapsed()))
}

/// From its start to its exit, with its output thrown away.
pub fn timed_command(command: &mut Command) -> Result<Run> {
    timed(|| {
        pgsluice_testkit::try_run(command.stdout(Stdio::null()))
            .map(|_| "")
            .map_err(anyhow::Error::msg)
    })
}

/// From its start to its exit.
pub fn timed_output(command: &mut Command) -> Result<Run> {
    timed(|| {
        Ok(String::from_utf8(pgsluice_testkit::try_run(command).map_err(anyhow::Error::msg)?)?
            .trim_end()
            .to_owned())
    })
}

/// The size and CRC of what a command prints, which may be too large to keep.
pub fn digest(command: &mut Command) -> Result<(u64, u32)> {
    let mut child = command.stdout(Stdio::piped()).spawn()?;
    let mut crc = crc32c::Crc32cWriter::new(std::io::sink());
    let bytes = std::io::copy(&mut child.stdout.take().expect("it is piped"), &mut crc)?;
    ensure!(child.wait()?.success(), "{command:?} failed");
    Ok((bytes, crc.crc32c()))
}
