//! How many pages a stream keeps ahead of its reader.
//!
//! There are two reasons to look ahead, and a distance for each. To **combine** reads pays even when
//! the OS has them cached, so that distance doubles with every read. To **read ahead** pays only
//! against a wait, and costs room in the CPU's cache, so that one doubles when the reader had to
//! wait. Each falls by one for each page delivered, but only after a full window of pages without a
//! reason to stay: otherwise rare misses would each find it collapsed.

pub(super) struct Distance {
    combine: Gauge,
    read_ahead: Gauge,
    hold_pages: usize,
    starts_full: bool,
}

struct Gauge {
    pages: usize,
    max_pages: usize,
    growth: usize,
    hold_pages_left: usize,
}

impl Gauge {
    fn grow(&mut self) {
        self.pages = (self.pages * self.growth).min(self.max_pages);
    }

    fn decay(&mut self) {
        match self.hold_pages_left.checked_sub(1) {
            Some(left) => self.hold_pages_left = left,
            None => self.pages = (self.pages - 1).max(1),
        }
    }
}

impl Distance {
    pub(super) fn new(max_combine: usize, max_read_ahead: usize, starts_full: bool) -> Self {
        let gauge = |max_pages: usize| Gauge { pages: 1, max_pages, growth: 2, hold_pages_left: 0 };
        let mut distance = Self {
            combine: gauge(max_combine),
            read_ahead: gauge(max_read_ahead),
            hold_pages: max_combine.max(max_read_ahead),
            starts_full,
        };
        distance.restart();
        distance
    }

    /// For files where each step of growth costs a round trip, and so the steps are larger.
    pub(super) fn widen(&mut self, max_combine: usize, max_read_ahead: usize) {
        (self.combine.max_pages, self.read_ahead.max_pages) = (max_combine, max_read_ahead);
        (self.read_ahead.growth, self.hold_pages) = (8, max_combine.max(max_read_ahead));
        self.restart();
    }

    pub(super) fn restart(&mut self) {
        for gauge in [&mut self.combine, &mut self.read_ahead] {
            gauge.pages = if self.starts_full { gauge.max_pages } else { 1 };
            gauge.hold_pages_left = 0;
        }
    }

    pub(super) fn pages(&self) -> usize {
        self.combine.pages.max(self.read_ahead.pages)
    }

    pub(super) fn is_at_rest(&self) -> bool {
        [&self.combine, &self.read_ahead]
            .iter()
            .all(|gauge| gauge.pages == 1 && gauge.hold_pages_left == 0)
    }

    /// A read has begun. One that `is_in_background` did not complete at once.
    pub(super) fn note_read(&mut self, is_in_background: bool) {
        self.combine.grow();
        self.combine.hold_pages_left = self.hold_pages;
        if is_in_background {
            self.read_ahead.hold_pages_left = self.hold_pages;
        }
    }

    /// Joining keeps the distance up like a read of our own, since the next page may well be one.
    pub(super) fn note_join(&mut self) {
        self.combine.hold_pages_left = self.hold_pages;
        self.read_ahead.hold_pages_left = self.hold_pages;
    }

    pub(super) fn note_wait(&mut self) {
        self.read_ahead.grow();
        self.read_ahead.hold_pages_left = self.hold_pages;
    }

    pub(super) fn note_delivery(&mut self) {
        self.combine.decay();
        self.read_ahead.decay();
    }
}
