//! Single pages, for a reader that cannot know the next one.

use crate::loader::Loader;
use crate::protocol::frames::Pin;
use crate::protocol::{Phase, Tag};
use crate::{Error, FileId, PinHolder, Reservation, Stats, StreamOptions};

/// Holds one page at a time, as a descent through a tree does. Whoever knows which pages come next
/// should use a [`ReadStream`](crate::ReadStream).
pub struct PageReader {
    loader: Loader,
    held: Option<(Tag, Pin)>,
}

impl PageReader {
    pub(crate) fn new(reservation: Reservation) -> Self {
        Self { loader: Loader::new(reservation, &StreamOptions::new()), held: None }
    }

    /// The page, which stays pinned until another is read. Asking for it again costs no look-up.
    #[inline]
    pub fn read(&mut self, file: FileId, block: u32) -> Result<&[u8], Error> {
        let page = Tag::new(file.0, block);
        if self.held.as_ref().is_none_or(|(held, _)| *held != page) {
            self.hold(page)?;
        }
        let bytes = self.held.as_ref().and_then(|(_, pin)| self.loader.memory.valid_page(pin));
        Ok(bytes.expect("a held page is valid"))
    }

    /// What this reader has done so far.
    pub fn stats(&self) -> Stats {
        self.loader.stats.clone()
    }

    fn hold(&mut self, page: Tag) -> Result<(), Error> {
        self.release();
        let (pin, phase) = match self.loader.memory.frames.pin(page, true) {
            Some(found) => found,
            None => {
                self.loader.layout(page)?;
                self.loader.memory.frames.pin_or_insert(page, self.loader.take_frame(false), true)
            }
        };
        // Held before anything can fail or panic, so that it is always given back.
        let (_, pin) = self.held.insert((page, pin));
        match phase {
            Phase::Empty => self.loader.stats.misses += 1,
            Phase::Reading => self.loader.stats.joins += 1,
            _ => self.loader.stats.hits += 1,
        }
        if phase != Phase::Valid {
            self.loader.make_valid(page, pin).inspect_err(|_| self.release())?;
        }
        Ok(())
    }

    fn release(&mut self) {
        if let Some((_, pin)) = self.held.take() {
            self.loader.memory.frames.unpin(pin);
        }
    }
}

impl PinHolder for PageReader {
    fn park(&mut self) {
        self.release();
        self.loader.reservation.give_back();
    }

    fn unpark(&mut self, pins: &mut Reservation) -> Result<(), Error> {
        self.loader.reservation = pins.take_one();
        Ok(())
    }
}

impl Drop for PageReader {
    fn drop(&mut self) {
        self.release();
    }
}

impl std::fmt::Debug for PageReader {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PageReader").finish_non_exhaustive()
    }
}

impl Reservation {
    /// Opens a reader of single pages.
    pub fn reader(&mut self) -> PageReader {
        PageReader::new(self.take_one())
    }
}
