//! The one word that says what a frame is doing.
//!
//! ```text
//!  Detached ──► Empty ──► Reading ──► Loaded ──► Valid
//!      ▲          ▲──────────┴───────────┘         │   a failed read or check
//!      └───────────────────────────────────────────┘   eviction: unpinned, and not Reading
//! ```

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    /// Holds no page, or is changing hands. Cannot be pinned.
    Detached,
    /// In the map, and nobody is reading it yet.
    Empty,
    /// Owned by a read in flight.
    Reading,
    /// The bytes are there and have not been checked.
    Loaded,
    Valid,
}

/// Three bits of phase, two of usage, and the count of pins above them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct State(pub(super) u32);

impl State {
    pub(super) const ONE_PIN: u32 = 1 << 5;
    const ONE_USE: u32 = 1 << 3;
    const MAX_USAGE: u32 = 3;
    const PHASE_MASK: u32 = 0b111;

    pub(super) fn pinned_once(phase: Phase, usage: u32) -> Self {
        Self(Self::ONE_PIN + usage * Self::ONE_USE + phase as u32)
    }

    #[inline]
    pub(super) fn phase(self) -> Phase {
        match self.0 & Self::PHASE_MASK {
            1 => Phase::Empty,
            2 => Phase::Reading,
            3 => Phase::Loaded,
            4 => Phase::Valid,
            _ => Phase::Detached,
        }
    }

    #[inline]
    pub(super) fn usage(self) -> u32 {
        (self.0 / Self::ONE_USE) & Self::MAX_USAGE
    }

    pub(super) fn pins(self) -> u32 {
        self.0 / Self::ONE_PIN
    }

    pub(super) fn with_phase(self, phase: Phase) -> Self {
        Self(self.0 & !Self::PHASE_MASK | phase as u32)
    }

    #[inline]
    pub(super) fn with_pin(self, counts_as_use: bool) -> Self {
        let is_used_more = counts_as_use && self.usage() < Self::MAX_USAGE;
        Self(self.0 + Self::ONE_PIN + u32::from(is_used_more) * Self::ONE_USE)
    }

    pub(super) fn aged(self) -> Self {
        Self(self.0 - Self::ONE_USE)
    }
}
