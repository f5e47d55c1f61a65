//! The report of `cache status`.

use std::collections::HashMap;

use pgsluice::Fork;
use pgsluice::cache::{Pages, Residency, Status};
use serde::Serialize;

use crate::report::{self, Report};
use crate::size;

const SHADES: [char; 5] = ['·', '░', '▒', '▓', '█'];

#[derive(Serialize)]
pub struct Listing<'a> {
    relations: Vec<Entry<'a>>,
    #[serde(skip)]
    lines: Vec<Line<'a>>,
}

/// The counts are of OS pages, and null where the kernel will not tell.
#[derive(Serialize)]
struct Entry<'a> {
    database: Option<&'a str>,
    relation: Option<&'a str>,
    path: &'a str,
    fork: &'static str,
    first_block: u32,
    blocks: u32,
    pages: Option<u64>,
    cached: Option<u64>,
    dirty: Option<u64>,
    writeback: Option<u64>,
    evicted: Option<u64>,
    recently_evicted: Option<u64>,
}

/// For people, a relation's forks are one line, and so are a database's catalogs.
struct Line<'a> {
    database: &'a str,
    name: String,
    blocks: u64,
    pages: Option<Pages>,
    map: &'a [f64],
}

impl<'a> Line<'a> {
    fn empty(database: &'a str, name: String) -> Self {
        Self { database, name, blocks: 0, pages: Some(Pages::ZERO), map: &[] }
    }

    fn add(&mut self, entry: &Residency) {
        self.blocks += u64::from(entry.block_count);
        self.pages = self.pages.zip(entry.pages).map(|(sum, more)| sum + more);
    }
}

impl<'a> Listing<'a> {
    pub fn new(status: &'a Status, by_range: bool, folds_catalogs: bool) -> Self {
        let (mut lines, mut places, mut total) =
            (Vec::new(), HashMap::new(), Line::empty("", "Total".into()));
        for entry in &status.entries {
            let is_folded = folds_catalogs && entry.is_system;
            let name = match entry.relation.as_deref() {
                _ if is_folded => "(system catalogs)".to_owned(),
                relation if by_range => {
                    let last = (entry.first_block + entry.block_count).saturating_sub(1);
                    format!(
                        "{} {} {}..{last}",
                        relation.unwrap_or(&entry.path),
                        entry.fork,
                        entry.first_block
                    )
                }
                relation => relation.unwrap_or(&entry.path).to_owned(),
            };
            let database = entry.database.as_deref().unwrap_or_default();
            let place = *places.entry((database, name.clone())).or_insert(lines.len());
            if place == lines.len() {
                lines.push(Line::empty(database, name));
            }
            lines[place].add(entry);
            total.add(entry);
            if !is_folded && (entry.fork == Fork::Main || lines[place].map.is_empty()) {
                lines[place].map = &entry.map;
            }
        }
        if !by_range {
            lines.sort_by(|a, b| (a.database, &a.name).cmp(&(b.database, &b.name)));
        }
        lines.extend((lines.len() > 1).then_some(total));
        Self { relations: status.entries.iter().map(Entry::new).collect(), lines }
    }
}

impl<'a> Entry<'a> {
    fn new(entry: &'a Residency) -> Self {
        let pages = entry.pages;
        Self {
            database: entry.database.as_deref(),
            relation: entry.relation.as_deref(),
            path: &entry.path,
            fork: entry.fork.name(),
            first_block: entry.first_block,
            blocks: entry.block_count,
            pages: pages.map(|pages| pages.total),
            cached: pages.map(|pages| pages.cached),
            dirty: pages.and_then(|pages| pages.dirty),
            writeback: pages.and_then(|pages| pages.writeback),
            evicted: pages.and_then(|pages| pages.evicted),
            recently_evicted: pages.and_then(|pages| pages.recently_evicted),
        }
    }
}

impl Report for Listing<'_> {
    fn for_people(&self) -> String {
        let shade =
            |share: &f64| SHADES[if *share >= 1.0 { 4 } else { (share * 3.0).ceil() as usize }];
        let rows = self.lines.iter().map(|line| {
            let count = |count: fn(Pages) -> Option<u64>| {
                line.pages.and_then(count).map_or("?".into(), |count| count.to_string())
            };
            [
                line.database.to_owned(),
                line.name.clone(),
                size::show(line.blocks * pgsluice::PAGE_SIZE as u64),
                count(|pages| Some(pages.total)),
                count(|pages| Some(pages.cached)),
                line.pages.map_or("?".into(), |pages| report::percent(pages.cached, pages.total)),
                count(|pages| pages.dirty),
                count(|pages| pages.writeback),
                count(|pages| pages.evicted),
                count(|pages| pages.recently_evicted),
                line.map.iter().map(shade).collect(),
            ]
        });
        let headings = [
            "Database",
            "Relation",
            ">Size",
            ">Pages",
            ">Cached",
            ">%",
            ">Dirty",
            ">Writeback",
            ">Evicted",
            ">Recently",
            "Map",
        ];
        report::table(headings, rows)
    }
}
