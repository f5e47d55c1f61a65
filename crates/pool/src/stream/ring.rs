//! The frames that a large scan has finished with, and fills again (rule 4).

use std::collections::VecDeque;

use crate::protocol::FrameId;
use crate::protocol::frames::{Blank, Frames};

const MAX_TRIES: usize = 64;

/// First in, first out: frames that lay side by side stay so, and a read needs fewer iovecs.
#[derive(Default)]
pub(super) struct Ring {
    frames: VecDeque<FrameId>,
}

impl Ring {
    pub(super) fn push(&mut self, frame: FrameId) {
        self.frames.push_back(frame);
    }

    /// A frame whose page somebody else has come to use leaves the ring, and keeps that page. One
    /// that is only busy, as when the stream meets its block again, waits for its next turn.
    pub(super) fn take(&mut self, frames: &Frames) -> Option<Blank> {
        (0..self.frames.len().min(MAX_TRIES)).find_map(|_| {
            let frame = self.frames.pop_front()?;
            let blank = frames.take(frame);
            if blank.is_none() && !frames.is_in_demand(frame) {
                self.frames.push_back(frame);
            }
            blank
        })
    }

    /// Hands all but the newest `count` to the pool: a small ring stays in the CPU's cache.
    pub(super) fn trim(&mut self, frames: &Frames, count: usize) {
        if self.frames.len() > count {
            frames.add_spare(self.frames.drain(..self.frames.len() - count));
        }
    }
}
