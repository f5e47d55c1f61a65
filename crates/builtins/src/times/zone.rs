//! Time zones: the offset at an instant, and that of a local time.

mod abbreviations;
mod posix;

use std::sync::{Arc, LazyLock};

use jiff::Timestamp;
use jiff::tz::{TimeZone, TimeZoneDatabase};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

pub(super) use self::abbreviations::{Designation, default_abbreviations};
use super::calendar::{CYCLE_DAYS, Local, SECOND, SECONDS_PER_DAY, UNIX_EPOCH_DAY};

const MAX_NAME_BYTES: usize = 255;
const UNIX_EPOCH: i64 = UNIX_EPOCH_DAY * SECONDS_PER_DAY;
const CYCLE: i64 = CYCLE_DAYS * SECONDS_PER_DAY;
/// From the year 2100 on every zone follows a yearly rule, so one cycle stands for all later ones.
const CYCLE_START: i64 = 36_525 * SECONDS_PER_DAY;

pub(super) static UTC: LazyLock<Arc<Zone>> = LazyLock::new(|| {
    Zone::new("UTC", Period { offset: 0, is_dst: false, abbreviation: "UTC".into() }).into()
});

#[derive(Clone, PartialEq)]
pub(super) struct Period {
    pub offset: i64,
    pub is_dst: bool,
    pub abbreviation: String,
}

impl Period {
    fn of(zone: &TimeZone, instant: Timestamp) -> Self {
        let info = zone.to_offset_info(instant);
        let (offset, abbreviation) = (info.offset().seconds().into(), info.abbreviation().into());
        Self { offset, is_dst: info.dst().is_dst(), abbreviation }
    }
}

pub(super) struct Zone {
    pub name: String,
    /// Each is there once. The first holds before all transitions.
    pub periods: Vec<Period>,
    /// The second at which each period begins.
    transitions: Vec<(i64, usize)>,
    /// Its yearly rule holds in all the past too.
    has_no_history: bool,
}

impl Zone {
    fn new(name: &str, first: Period) -> Self {
        Self {
            name: name.into(),
            periods: vec![first],
            transitions: Vec::new(),
            has_no_history: false,
        }
    }

    fn begin(&mut self, second: i64, period: &Period) {
        let index = self.periods.iter().position(|known| known == period).unwrap_or_else(|| {
            self.periods.push(period.clone());
            self.periods.len() - 1
        });
        if index != self.transitions.last().map_or(0, |last| last.1) {
            self.transitions.push((second, index));
        }
    }

    /// By a name of the IANA database in any letter case, or a POSIX specification.
    pub fn named(name: &str) -> Option<Arc<Self>> {
        static LOADED: LazyLock<Mutex<FxHashMap<String, Arc<Zone>>>> =
            LazyLock::new(Mutex::default);
        if name.len() > MAX_NAME_BYTES {
            return None;
        }
        let name = name.to_ascii_uppercase();
        if let Some(known) = LOADED.lock().get(&name) {
            return Some(known.clone());
        }
        let Some(zone) = Self::load(name.strip_prefix(':').unwrap_or(&name)).map(Arc::new) else {
            return posix::parse(&name).map(Arc::new);
        };
        LOADED.lock().insert(name, zone.clone());
        Some(zone)
    }

    fn load(name: &str) -> Option<Self> {
        let rules = TimeZoneDatabase::bundled().get(name).ok().filter(|it| !it.is_unknown())?;
        let mut zone = Self::new(rules.iana_name()?, Period::of(&rules, Timestamp::MIN));
        for instant in rules.following(Timestamp::MIN).map(|it| it.timestamp()) {
            let second = instant.as_second() + UNIX_EPOCH;
            zone.begin(second, &Period::of(&rules, instant));
            if second > CYCLE_START + CYCLE {
                break;
            }
        }
        Some(zone)
    }

    /// None if it is a week or more.
    pub fn with_offset(offset: i64) -> Option<Arc<Self>> {
        let seconds = offset.unsigned_abs();
        let text = format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
        let text = text.trim_end_matches(":00");
        let (sign, posix_sign) = if offset < 0 { ('-', '+') } else { ('+', '-') };
        posix::parse(&format!("<{sign}{text}>{posix_sign}{text}")).map(Arc::new)
    }

    /// The name of each zone in the database, and its period at a time.
    pub fn all_at(timestamp: i64) -> Vec<(String, Period)> {
        let instant = Timestamp::from_second(timestamp / SECOND - UNIX_EPOCH).unwrap_or_default();
        let database = TimeZoneDatabase::bundled();
        let describe =
            |name: &str| Some((name.into(), Period::of(&database.get(name).ok()?, instant)));
        database.available().filter_map(|name| describe(name.as_str())).collect()
    }

    /// A second that the transitions cover, and at which the rules are the same.
    fn folded(&self, second: i64) -> i64 {
        match second >= CYCLE_START || self.has_no_history {
            true => CYCLE_START + (second - CYCLE_START).rem_euclid(CYCLE),
            false => second,
        }
    }

    fn transitions_until(&self, second: i64) -> usize {
        self.transitions.partition_point(|(start, _)| *start <= second)
    }

    fn period_after(&self, transitions: usize) -> &Period {
        &self.periods[self.transitions[..transitions].last().map_or(0, |last| last.1)]
    }

    pub fn period_at(&self, timestamp: i64) -> &Period {
        self.period_after(self.transitions_until(self.folded(timestamp.div_euclid(SECOND))))
    }

    pub fn local(&self, timestamp: i64) -> Local {
        Local::of(timestamp, self.period_at(timestamp).offset)
    }

    /// A time that the clocks skip takes the earlier offset, and one that they repeat the later.
    fn period_of(&self, local: Local) -> &Period {
        let second = self.folded(local.seconds());
        let passed = self.transitions_until(second - SECONDS_PER_DAY);
        match self.transitions.get(passed).map(|(start, next)| (*start, &self.periods[*next])) {
            Some((start, next)) if second - next.offset >= start => next,
            _ => self.period_after(passed),
        }
    }

    pub fn offset_of(&self, local: Local) -> i64 {
        self.period_of(local).offset
    }

    pub fn instant(&self, local: Local) -> i128 {
        local.instant(self.offset_of(local))
    }

    /// If it has only ever had one.
    pub fn constant_offset(&self) -> Option<i64> {
        let offset = self.period_after(0).offset;
        self.periods.iter().all(|period| period.offset == offset).then_some(offset)
    }

    /// The last period of that name to begin by a second, or else the first one after it.
    pub fn period_called(&self, abbreviation: &str, second: i64) -> Option<&Period> {
        let is_meant = |period: &&Period| period.abbreviation == abbreviation;
        let first = self.periods.iter().find(is_meant)?;
        let earlier = (0..=self.transitions_until(self.folded(second))).rev();
        Some(earlier.map(|passed| self.period_after(passed)).find(is_meant).unwrap_or(first))
    }
}
