//! What a name of a time zone stands for, and the abbreviations of the set called `Default`.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use pgsluice_datum::prelude::*;

use super::Zone;
use crate::times::calendar::{Local, SECOND};

#[derive(Clone)]
pub(in crate::times) enum Designation {
    Offset {
        offset: i64,
        is_dst: bool,
    },
    /// Its meaning has changed in the history of the zone.
    Abbreviation(String, Arc<Zone>),
    Zone(Arc<Zone>),
}

impl Designation {
    pub fn offset(offset: i64) -> Self {
        Self::Offset { offset, is_dst: false }
    }

    /// From version 18 on, those of the session's zone come first.
    pub fn abbreviated(env: &Env, own: &Arc<Zone>, word: &str) -> Option<Self> {
        let word = word.to_ascii_uppercase();
        let mut meanings = own.periods.iter().filter(|period| period.abbreviation == word);
        match (meanings.next().filter(|_| env.version() >= Version::V18), meanings.next()) {
            (Some(only), None) => Some(Self::Offset { offset: only.offset, is_dst: only.is_dst }),
            (Some(_), Some(_)) => Some(Self::Abbreviation(word, own.clone())),
            (None, _) => DEFAULTS.get(&word[..])?.designation(&word),
        }
    }

    pub fn offset_of(&self, local: Local) -> i64 {
        match self {
            Self::Offset { offset, .. } => *offset,
            Self::Abbreviation(word, zone) => {
                let usual = zone.offset_of(local);
                zone.period_called(word, local.seconds() - usual).map_or(usual, |it| it.offset)
            }
            Self::Zone(zone) => zone.offset_of(local),
        }
    }

    /// With whether it is daylight saving time.
    pub fn offset_at(&self, timestamp: i64) -> (i64, bool) {
        let period = match self {
            Self::Offset { offset, is_dst } => return (*offset, *is_dst),
            Self::Abbreviation(word, zone) => match zone.period_called(word, timestamp / SECOND) {
                Some(period) => period,
                None => zone.period_of(zone.local(timestamp)),
            },
            Self::Zone(zone) => zone.period_at(timestamp),
        };
        (period.offset, period.is_dst)
    }
}

enum Meaning {
    Offset { minutes: i64, is_dst: bool },
    Zone(&'static str),
}

impl Meaning {
    fn designation(&self, word: &str) -> Option<Designation> {
        Some(match *self {
            Self::Offset { minutes, is_dst } => {
                Designation::Offset { offset: 60 * minutes, is_dst }
            }
            Self::Zone(name) => Designation::Abbreviation(word.into(), Zone::named(name)?),
        })
    }
}

pub(in crate::times) fn default_abbreviations() -> impl Iterator<Item = (&'static str, Designation)>
{
    DEFAULTS.iter().filter_map(|(word, meaning)| Some((*word, meaning.designation(word)?)))
}

static DEFAULTS: LazyLock<BTreeMap<&str, Meaning>> = LazyLock::new(|| {
    let mut all = BTreeMap::new();
    for (table, is_dst) in [(STANDARD, false), (DAYLIGHT_SAVING, true)] {
        for &(minutes, words) in table {
            all.extend(words.split(' ').map(|word| (word, Meaning::Offset { minutes, is_dst })));
        }
    }
    for (zone, words) in CHANGING {
        all.extend(words.split(' ').map(|word| (word, Meaning::Zone(zone))));
    }
    all
});

const STANDARD: &[(i64, &str)] = &[
    (-600, "HST TAHT"),
    (-570, "MART"),
    (-540, "AKST GAMT"),
    (-480, "PST"),
    (-420, "MST"),
    (-360, "CST GALT"),
    (-300, "ACT COT EST PET"),
    (-240, "AMT AST BOT"),
    (-210, "NFT NST"),
    (-180, "BRA BRT GFT PMST UYT WGT"),
    (-120, "FNT"),
    (-60, "AZOT EGT"),
    (0, "GMT UCT UT UTC WET Z ZULU"),
    (60, "CET MET MEZ WAT"),
    (120, "EET IST SAST"),
    (180, "EAT FET"),
    (210, "IRT"),
    (240, "MUT RET SCT"),
    (270, "AFT"),
    (300, "MVT PKT TFT TJT UZT"),
    (345, "NPT"),
    (360, "ALMT BDT BTT XJT"),
    (390, "MMT"),
    (420, "CXT ICT WAST"),
    (480, "AWST BNT BORT CCT HKT MYT PHT"),
    (525, "ACWST"),
    (540, "JAYT JST KST PWT"),
    (570, "ACST CAST"),
    (600, "AEST CHUT DDUT LIGT MPT PGT TRUT YAPT"),
    (630, "LHST"),
    (660, "PONT VUT"),
    (720, "FJT GILT MHT NZST NZT TVT WAKT WFT"),
    (765, "CHAST"),
    (780, "TOT"),
];

const DAYLIGHT_SAVING: &[(i64, &str)] = &[
    (-480, "AKDT"),
    (-420, "PDT"),
    (-360, "MDT"),
    (-300, "CDT"),
    (-240, "EDT"),
    (-180, "ADT CLST PYST"),
    (-150, "NDT"),
    (-120, "BRST PMDT UYST WGST"),
    (-60, "FNST"),
    (0, "AZOST EGST"),
    (60, "BST WETDST"),
    (120, "BDST CEST CETDST MEST MESZ METDST"),
    (180, "EEST EETDST IDT"),
    (240, "MSD"),
    (300, "MUST"),
    (360, "KGST PKST UZST YEKST"),
    (420, "ALMST"),
    (480, "WADT"),
    (540, "AWSST ULAST WDT"),
    (600, "KDT"),
    (630, "ACDT ACSST CADT SADT"),
    (660, "AEDT AESST"),
    (780, "FJST NZDT"),
    (825, "CHADT"),
];

const CHANGING: &[(&str, &str)] = &[
    ("America/Argentina/Buenos_Aires", "ARST ART"),
    ("America/Asuncion", "PYT"),
    ("America/Caracas", "VET"),
    ("America/Guyana", "GYT"),
    ("America/Santiago", "CLT"),
    ("Antarctica/Davis", "DAVT"),
    ("Antarctica/Mawson", "MAWT"),
    ("Asia/Anadyr", "ANAST ANAT"),
    ("Asia/Ashgabat", "TMT"),
    ("Asia/Baku", "AZST AZT"),
    ("Asia/Bishkek", "KGT"),
    ("Asia/Colombo", "LKT"),
    ("Asia/Irkutsk", "IRKST IRKT"),
    ("Asia/Kamchatka", "PETST PETT"),
    ("Asia/Krasnoyarsk", "KRAST KRAT"),
    ("Asia/Magadan", "MAGST MAGT"),
    ("Asia/Novosibirsk", "NOVST NOVT"),
    ("Asia/Omsk", "OMSST OMST"),
    ("Asia/Singapore", "SGT"),
    ("Asia/Tbilisi", "GEST GET"),
    ("Asia/Ulaanbaatar", "ULAT"),
    ("Asia/Vladivostok", "VLAST VLAT"),
    ("Asia/Yakutsk", "YAKST YAKT"),
    ("Asia/Yekaterinburg", "YEKT"),
    ("Asia/Yerevan", "AMST"),
    ("Atlantic/Stanley", "FKST FKT"),
    ("Australia/Lord_Howe", "LHDT"),
    ("Europe/Moscow", "MSK"),
    ("Europe/Volgograd", "VOLT"),
    ("Indian/Chagos", "IOT"),
    ("Pacific/Easter", "EASST EAST"),
    ("Pacific/Fakaofo", "TKT"),
    ("Pacific/Kiritimati", "LINT"),
    ("Pacific/Kosrae", "KOST"),
    ("Pacific/Niue", "NUT"),
    ("Pacific/Rarotonga", "CKT"),
];
