//! All that was done to one row, as one change.

use pgsluice_ddl::undo::Family;
use pgsluice_format::{Oid, Reader};

/// In the place of a value that the change left alone, or of a column that was added later. No
/// value looks like it, as `COPY` doubles a backslash.
pub(super) const ABSENT: &[u8] = br"\A";

/// A row's values as `COPY` writes them, each followed by a tab.
pub(super) type Image = Vec<u8>;

pub(super) fn values(image: &[u8]) -> impl Iterator<Item = &[u8]> {
    image.split_inclusive(|byte| *byte == b'\t').map(|value| &value[..value.len() - 1])
}

fn image_of<'a>(values: impl Iterator<Item = &'a [u8]>) -> Image {
    values.flat_map(|value| [value, b"\t"]).flatten().copied().collect()
}

#[derive(Default)]
pub(super) struct Net {
    /// The table or partition that had it last.
    pub(super) table: Oid,
    /// Of its last version.
    pub(super) xmin: u32,
    pub(super) commit: u32,
    /// Among all changes, that of its first change to a unique column, or else of its first.
    pub(super) place: u64,
    pub(super) last_place: u64,
    pub(super) before: Option<Image>,
    pub(super) after: Option<Image>,
    /// As that change left it, if another one followed.
    pub(super) waypoint: Option<Image>,
    /// Another transaction changed it before the next of the chosen ones did.
    pub(super) is_overtaken: bool,
}

impl Net {
    pub(super) fn write(&self, out: &mut Vec<u8>) {
        out.clear();
        out.extend([self.table.0, self.xmin, self.commit].into_iter().flat_map(u32::to_le_bytes));
        out.extend([self.place, self.last_place].into_iter().flat_map(u64::to_le_bytes));
        out.push(self.is_overtaken.into());
        for image in [&self.before, &self.after, &self.waypoint] {
            out.extend(image.as_ref().map_or(u64::MAX, |image| image.len() as u64).to_le_bytes());
            out.extend_from_slice(image.as_deref().unwrap_or_default());
        }
    }

    pub(super) fn read(bytes: &[u8]) -> Self {
        let reader = &mut Reader::new(bytes, "a change");
        let image = |reader: &mut Reader<'_>| match reader.read::<u64>().ok()? {
            u64::MAX => Some(None),
            len => reader.take(len as usize).ok().map(|bytes| Some(bytes.to_vec())),
        };
        let mut read = || {
            Some(Self {
                table: reader.read().ok()?,
                xmin: reader.read().ok()?,
                commit: reader.read().ok()?,
                place: reader.read().ok()?,
                last_place: reader.read().ok()?,
                is_overtaken: reader.read().ok()?,
                before: image(reader)?,
                after: image(reader)?,
                waypoint: image(reader)?,
            })
        };
        read().expect("we wrote it")
    }

    /// For each column, if it is an update.
    pub(super) fn changed(&self) -> impl Iterator<Item = bool> {
        let sides = self.before.iter().zip(&self.after);
        sides.flat_map(|(a, b)| {
            values(a).zip(values(b)).map(|(a, b)| a != b && a != ABSENT && b != ABSENT)
        })
    }

    pub(super) fn is_insertion(&self) -> bool {
        self.before.is_none() && self.after.is_some()
    }

    pub(super) fn is_deletion(&self) -> bool {
        self.before.is_some() && self.after.is_none()
    }

    /// Whether it leaves all as it was.
    pub(super) fn is_void(&self, family: &Family) -> bool {
        self.before.is_some() == self.after.is_some()
            && !self
                .changed()
                .zip(&family.columns)
                .any(|(is_changed, column)| is_changed && !column.is_generated)
    }

    pub(super) fn changes_unique(&self, family: &Family) -> bool {
        self.changed()
            .zip(&family.columns)
            .any(|(is_changed, column)| is_changed && column.is_unique)
    }

    /// Whether a value that it set was another when `next` came to the row.
    pub(super) fn is_overtaken_by(&self, next: &Self, family: &Family) -> bool {
        let (Some(after), Some(found)) = (&self.after, &next.before) else { return false };
        let is_set = self.changed().chain(std::iter::repeat(self.before.is_none()));
        let columns = values(after).zip(values(found)).zip(is_set).zip(&family.columns);
        columns.into_iter().any(|(((left, found), is_set), column)| {
            is_set && !column.is_generated && left != found && left != ABSENT && found != ABSENT
        })
    }

    /// `next` is a later change of the same row. What others did to other columns in between stays.
    pub(super) fn then(self, next: Self, family: &Family) -> Self {
        let is_first_step = self.waypoint.is_some() || self.changes_unique(family);
        let is_later_step = next.waypoint.is_some() || next.changes_unique(family);
        let before = match (&self.before, &next.before) {
            (Some(own), Some(found)) => {
                let each = values(own)
                    .zip(values(found))
                    .zip(self.changed().chain(std::iter::repeat(true)));
                Some(image_of(each.map(
                    |((own, found), is_set)| if is_set || found == ABSENT { own } else { found },
                )))
            }
            _ => self.before,
        };
        let after = match (&self.after, next.after) {
            (Some(own), Some(last)) => Some(image_of(
                values(own)
                    .zip(values(&last))
                    .map(|(own, last)| if last == ABSENT { own } else { last }),
            )),
            (_, last) => last,
        };
        let (place, waypoint) = match (is_first_step, is_later_step) {
            (true, true) => (self.place, self.waypoint.or(self.after)),
            (false, true) => (next.place, next.waypoint),
            _ => (self.place, self.waypoint),
        };
        let last_place =
            if is_later_step || !is_first_step { next.last_place } else { self.last_place };
        Self {
            before,
            after,
            place,
            last_place,
            waypoint,
            is_overtaken: false,
            table: next.table,
            xmin: next.xmin,
            commit: next.commit,
        }
    }
}
