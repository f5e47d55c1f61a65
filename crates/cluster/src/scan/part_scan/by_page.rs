//! Takes the rows of a page together wherever they are plain enough, and else one by one.

use pgsluice_format::page::Page;

use super::{PartScan, Source};
use crate::Result;
use crate::scan::grid::{Grid, MAX_ROWS};
use crate::scan::rows::Visible;
use crate::scan::{Next, Rows};
use crate::table::place;

#[derive(Default)]
pub(super) struct ByPage {
    /// Made on first use.
    grid: Option<Box<Grid>>,
    kept: Vec<u16>,
    /// The count and size of the rows that the scan stands on. None if it stands on one row.
    located: Option<(usize, usize)>,
    /// So many rows go one by one before the grid is tried again.
    single_rows: u64,
}

impl ByPage {
    pub(super) fn never() -> Self {
        Self { single_rows: u64::MAX, ..Self::default() }
    }
}

impl Source {
    #[inline]
    fn visible(&mut self) -> &mut Visible {
        match self {
            Self::Sequential(scan) => &mut scan.visible,
            Self::Indexed(scan) => &mut scan.visible,
        }
    }

    #[inline]
    fn on_page(&self) -> (Page<'_>, &Visible) {
        match self {
            Self::Sequential(scan) => (scan.page(), &scan.visible),
            Self::Indexed(scan) => (scan.page(), &scan.visible),
        }
    }
}

impl PartScan {
    /// Moves on by one row at least and `limit` at most. Returns false at the end.
    #[inline]
    pub(in crate::scan) fn advance_by_page(&mut self, limit: usize) -> Result<bool> {
        self.by_page.located = None;
        if self.by_page.single_rows == 0 && self.toast.as_ref().is_none_or(|it| it.1.len() == 0) {
            let limit = limit.clamp(1, MAX_ROWS);
            let gathered = match &mut self.source {
                Source::Sequential(scan) => scan.gather(&mut self.transactions),
                Source::Indexed(scan) => scan.gather(&mut self.transactions, limit),
            };
            gathered.map_err(|error| error.within(place(&self.part.relation)))?;
            let count = self.source.visible().left().len().min(limit);
            if count == 0 {
                return Ok(false);
            }
            let new_grid = || Grid::new(&self.part.attributes, &self.decoder.outputs);
            let (page, visible) = self.source.on_page();
            let grid = self.by_page.grid.get_or_insert_with(new_grid);
            if let Some(bytes) = grid.locate(page, &visible.left()[..count]) {
                self.source.visible().delivered += count;
                self.by_page.located = Some((count, bytes));
                return Ok(true);
            }
            self.by_page.single_rows = count as u64;
        }
        self.by_page.single_rows = self.by_page.single_rows.saturating_sub(1);
        Ok(self.advance()?.is_some())
    }

    /// What `advance_by_page` came to.
    #[inline]
    pub(in crate::scan) fn rows(&mut self) -> Result<Next<'_>> {
        let Some((count, size_bytes)) = self.by_page.located else {
            return self.row().map(Next::One);
        };
        let ByPage { grid, kept, .. } = &mut self.by_page;
        let (page, visible) = self.source.on_page();
        kept.clear();
        kept.extend(0..count as u16);
        Ok(Next::Many(Rows {
            page: page.bytes(),
            block: visible.block,
            lines: &visible.lines[visible.delivered - count..visible.delivered],
            grid: grid.as_ref().expect("it has located them"),
            kept,
            size_bytes,
            projection: &self.projection,
            part: &self.part,
        }))
    }
}
