//! A timeline's history file: where each of its ancestors ended.

use crate::{Lsn, Malformed};

/// The timelines that lead to one, each with the position at which it begins, oldest first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct History(pub Vec<(u32, Lsn)>);

impl History {
    /// For a timeline whose file is not at hand.
    pub fn alone(timeline: u32) -> Self {
        Self(vec![(timeline, Lsn(0))])
    }

    pub fn parse(text: &str, timeline: u32) -> Result<Self, Malformed> {
        const BAD: Malformed = Malformed::Invalid("the timeline's history");
        let (mut steps, mut begin) = (Vec::new(), Lsn(0));
        for line in
            text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
        {
            let mut words = line.split_whitespace();
            steps.push((words.next().and_then(|word| word.parse().ok()).ok_or(BAD)?, begin));
            begin = words.next().and_then(|word| word.parse().ok()).ok_or(BAD)?;
        }
        steps.push((timeline, begin));
        if steps.len() > 1 && steps.is_sorted_by(|a, b| a.0 < b.0) {
            Ok(Self(steps))
        } else {
            Err(BAD)
        }
    }

    /// The timeline that it leads to, and where that begins.
    pub fn last(&self) -> (u32, Lsn) {
        self.0[self.0.len() - 1]
    }

    /// The first position from `start` on at which the two are on different timelines.
    pub fn parts_from(&self, other: &Self, start: Lsn) -> Option<Lsn> {
        let forks = self.0.iter().chain(&other.0).map(|(_, begin)| start.max(*begin));
        forks.filter(|fork| self.timeline_at(*fork) != other.timeline_at(*fork)).min()
    }

    #[inline]
    pub fn timeline_at(&self, lsn: Lsn) -> u32 {
        self.0
            .iter()
            .rfind(|(_, begin)| *begin <= lsn)
            .map_or(self.0[0].0, |(timeline, _)| *timeline)
    }
}
