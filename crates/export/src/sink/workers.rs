//! A feed of rows that come in batches from one source, and are made and encoded on all threads.

use std::sync::mpsc::{channel, sync_channel};

use parking_lot::Mutex;
use pgsluice_base::{Error, Result, threads};

use super::{Blame, Feed, FormatEncoder, Shape, Stop};

/// A row grows as it becomes text, and each thread may have two batches waiting.
const CHUNKS_PER_BATCH: u64 = 4;

pub(crate) type Emit<'a> = &'a mut dyn FnMut(&[Option<&[u8]>], Blame<'_>) -> Result<()>;

pub(crate) struct Workers<Next, Produce> {
    pub(crate) threads: usize,
    /// Gives a batch of about so many bytes.
    pub(crate) next: Next,
    pub(crate) produce: Produce,
}

impl<Batch, Next, Produce> Feed for Workers<Next, Produce>
where
    Next: FnMut(usize) -> Result<Option<Batch>> + Send,
    Produce: Fn(&Batch, Emit<'_>) -> Result<()> + Sync,
{
    fn run<E: FormatEncoder>(
        self,
        shape: Shape,
        mut new_encoder: impl FnMut() -> E,
        mut write: impl FnMut(E::Piece) -> Result<(), Stop>,
    ) -> Result<u64, Stop> {
        let (count, produce) = (self.threads.min(shape.max_lanes), &self.produce);
        let encoders = Vec::from_iter((0..count).map(|_| new_encoder()));
        // Each batch has a channel of its own, and those are queued in the order of the batches.
        let (queue, outlets) = sync_channel(count);
        let source = Mutex::new((self.next, queue));
        let work = move |mut encoder: E| {
            let mut rows = 0;
            loop {
                let (outlet, pieces) = channel::<Result<E::Piece>>();
                let batch = {
                    let (next, queue) = &mut *source.lock();
                    if queue.send(pieces).is_err() {
                        return rows;
                    }
                    next((shape.chunk_bytes / CHUNKS_PER_BATCH) as usize)
                };
                let flush = |encoder: &mut E| {
                    encoder
                        .piece()
                        .map(|it| it.into_iter().for_each(|it| _ = outlet.send(Ok(it.0))))
                };
                let encode = |batch: Batch| {
                    produce(&batch, &mut |values, blame| {
                        encoder.take_values(values, blame)?;
                        rows += 1;
                        if encoder.room() == 0 { flush(&mut encoder) } else { Ok(()) }
                    })?;
                    flush(&mut encoder)
                };
                match batch.and_then(|batch| batch.map(encode).transpose()) {
                    Ok(Some(())) => {}
                    other => {
                        other.err().into_iter().for_each(|error| _ = outlet.send(Err(error)));
                        return rows;
                    }
                }
            }
        };
        std::thread::scope(|scope| {
            let all = move || threads::map(count, encoders, work).into_iter().sum();
            let workers = std::thread::Builder::new().spawn_scoped(scope, all);
            let workers = workers.map_err(|error| Error::io("cannot start a thread", &error))?;
            outlets.into_iter().flatten().try_for_each(|piece| write(piece?))?;
            Ok(workers.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }
}
