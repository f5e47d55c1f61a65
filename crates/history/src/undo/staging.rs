//! From each row's changes to the lines that the script copies in.

use std::collections::BTreeMap;
use std::io::Write;

use pgsluice_base::sort::{Feeder, Sorted};
use pgsluice_base::{Error, Progress, ProgressInternals, Result};
use pgsluice_catalog::records::lossless::encode;
use pgsluice_ddl::undo::{CHANGED_SINCE, DELETED, DUE, INSERTED, Target, UPDATED, Undoer};
use pgsluice_format::Oid;
use pgsluice_storage::OpenOptionsInternals;

use super::chains::{Chains, Kin};
use super::net::{ABSENT, Net, values};
use crate::rows::Source;

const NULL: &[u8] = br"\N";
const PLACE_BYTES: usize = 8;

pub(super) struct Staging {
    /// By table, key and place. A record with no value says that some row had that key, and lost it.
    sorted: Sorted,
    targets: BTreeMap<Oid, Target>,
    progress: Progress,
}

struct Filer<'a> {
    undoer: &'a Undoer,
    /// From each table or partition to the one that statements name.
    routes: BTreeMap<Oid, Oid>,
    targets: BTreeMap<Oid, Target>,
    feeder: Feeder<'a>,
    record: Vec<u8>,
}

/// Its table, then its values.
fn key_of(target: &Target, image: &[u8]) -> Vec<u8> {
    let (values, mut key) = (Vec::from_iter(values(image)), target.oid.0.to_be_bytes().to_vec());
    target.key().for_each(|at| key.extend([values[at], b"\0"].into_iter().flatten()));
    key
}

fn changes_key(target: &Target, net: &Net) -> bool {
    net.changed()
        .enumerate()
        .any(|(at, is_changed)| is_changed && target.key().any(|key| key == at))
}

impl Filer<'_> {
    /// A partition's own key serves if its root has none, unless rows must go back to other partitions.
    fn target(&mut self, kin: &Kin, table: Oid) -> Result<Oid> {
        if let Some(known) = self.routes.get(&table) {
            return Ok(*known);
        }
        let root = self.undoer.target(&kin.family, kin.family.root)?;
        let own = (root.key().count() == 0 && !kin.has_moves)
            .then(|| self.undoer.target(&kin.family, table));
        let target = own.transpose()?.filter(|own| own.key().count() > 0).unwrap_or(root);
        self.routes.insert(table, target.oid);
        Ok(self.targets.entry(target.oid).or_insert(target).oid)
    }

    fn file(&mut self, kin: &Kin, net: Net) -> Result<()> {
        let Some(image) =
            net.after.as_ref().or(net.before.as_ref()).filter(|_| !net.is_void(&kin.family))
        else {
            return Ok(());
        };
        let oid = self.target(kin, net.table)?;
        let target = self.targets.get_mut(&oid).expect("it was just made");
        for (at, value) in values(image).enumerate() {
            target.is_staged[at] |= value != ABSENT && !kin.family.columns[at].is_generated;
        }
        if let Some(before) = net.before.as_ref().filter(|_| changes_key(target, &net)) {
            self.feeder.push(&[key_of(target, before), vec![0; PLACE_BYTES]].concat(), &[])?;
        }
        net.write(&mut self.record);
        self.feeder.push(
            &[key_of(target, image), net.last_place.to_be_bytes().into()].concat(),
            &[&self.record],
        )
    }
}

impl Staging {
    pub(super) fn fold(undoer: &Undoer, mut chains: Chains, source: &Source) -> Result<Self> {
        let (sorter, progress) = (source.storage.sorter(), source.storage.options.job().clone());
        let (routes, targets) = (BTreeMap::new(), BTreeMap::new());
        let mut filer =
            Filer { undoer, routes, targets, feeder: sorter.feeder(), record: Vec::new() };
        let mut open: Option<([u8; 8], Net)> = None;
        let kin = |row: [u8; 8]| &chains.families[&Oid(u64::from_be_bytes(row) as u32)];
        while let Some((key, value)) = chains.sorted.advance()? {
            progress.check()?;
            let (row, mut net) = (*key.first_chunk().expect("we wrote it"), Net::read(value));
            match open.take() {
                Some((same, earlier)) if same == row => net = earlier.then(net, &kin(row).family),
                Some((other, whole)) => filer.file(kin(other), whole)?,
                None => {}
            }
            open = Some((row, net));
        }
        open.map_or(Ok(()), |(row, net)| filer.file(kin(row), net))?;
        filer.feeder.flush()?;
        let targets = filer.targets;
        targets.values().try_for_each(Target::check_width)?;
        Ok(Self { sorted: sorter.finish()?, targets, progress })
    }

    /// Returns the tables that got rows, and the count of those.
    pub(super) fn write(
        mut self,
        undoer: &Undoer,
        out: &mut dyn Write,
    ) -> Result<(Vec<Target>, u64)> {
        let mut writer = Writer { undoer, out, written: Vec::new(), rows: 0, line: Vec::new() };
        let (mut group, mut open, mut was_held) = (Vec::new(), None::<Net>, false);
        while let Some((key, value)) = self.sorted.advance()? {
            self.progress.check()?;
            let key = &key[..key.len() - PLACE_BYTES];
            if key != group || writer.target().key().count() == 0 {
                open.take().map_or(Ok(()), |net| writer.row(&net, was_held, false))?;
                let oid = Oid(u32::from_be_bytes(*key.first_chunk().expect("we wrote it")));
                self.targets.remove(&oid).map_or(Ok(()), |target| writer.begin(target))?;
                key.clone_into(&mut group);
                was_held = false;
            }
            if value.is_empty() {
                was_held = true;
                continue;
            }
            let next = Net::read(value);
            open = Some(match open.take() {
                None => next,
                Some(earlier) => {
                    let (apart, last) = join(writer.target(), earlier, next);
                    apart.iter().try_for_each(|net| writer.row(net, was_held, true))?;
                    was_held |= apart.is_some();
                    last
                }
            });
        }
        open.map_or(Ok(()), |net| writer.row(&net, was_held, false))?;
        writer.end()?;
        Ok((writer.written, writer.rows))
    }
}

/// Two changes under one key, as one if they can be. If not, the earlier is handed back too.
fn join(target: &Target, mut earlier: Net, next: Net) -> (Option<Net>, Net) {
    let family = &*target.family;
    let is_overtaken = earlier.is_overtaken_by(&next, family);
    if earlier.after.is_some() && next.before.is_some() && !changes_key(target, &next) {
        if !is_overtaken && !earlier.is_overtaken {
            return (None, earlier.then(next, family));
        } else if earlier.is_insertion() && next.is_deletion() && earlier.commit == next.commit {
            // A deferred key let the new row in before the old one went.
            return join(target, next, earlier);
        }
        earlier.is_overtaken = true;
    } else if earlier.is_deletion() && next.is_insertion() {
        let both =
            Net { before: earlier.before.clone(), after: next.after.clone(), ..Net::default() };
        // Deletes and inserts need no order among unique values, but may set off a cascade.
        if family.cascades_deletes || !both.changes_unique(family) {
            return (None, Net { before: earlier.before, place: earlier.place, ..next });
        }
    }
    (Some(earlier), next)
}

struct Writer<'a> {
    undoer: &'a Undoer,
    out: &'a mut dyn Write,
    written: Vec<Target>,
    rows: u64,
    line: Vec<u8>,
}

impl Writer<'_> {
    fn target(&self) -> &Target {
        self.written.last().expect("one has begun")
    }

    fn begin(&mut self, target: Target) -> Result<()> {
        self.end()?;
        self.out
            .write_all(&encode(&self.undoer.staging(&target)))
            .map_err(Error::writing_output)?;
        self.written.push(target);
        Ok(())
    }

    fn end(&mut self) -> Result<()> {
        self.out
            .write_all(if self.written.is_empty() { b"" } else { b"\\.\n" })
            .map_err(Error::writing_output)
    }

    /// If another row had its key before or has it after, that alone does not tell the two apart.
    fn row(&mut self, net: &Net, follows_another: bool, precedes_another: bool) -> Result<()> {
        let target = self.written.last_mut().expect("one has begun");
        if net.is_void(&target.family) {
            return Ok(());
        }
        let kind = if net.is_insertion() {
            INSERTED
        } else if net.is_deletion() {
            DELETED
        } else {
            UPDATED
        };
        let [old, new, waypoint] = [&net.before, &net.after, &net.waypoint]
            .map(|it| it.as_deref().map(|it| Vec::from_iter(values(it))));
        let has = |side: &Option<Vec<&[u8]>>, at: usize| {
            side.as_ref().is_none_or(|side| side[at] != ABSENT)
        };
        let is_keyless = target.key().count() == 0;
        let took_key = follows_another && (kind == INSERTED || changes_key(target, net));
        let is_whole = kind != UPDATED || is_keyless || took_key;
        let changed = Vec::from_iter(net.changed());
        let is_compared = |at: usize| {
            !target.family.columns[at].is_generated
                && has(&old, at)
                && has(&new, at)
                && (is_whole || changed[at])
        };
        let mask = Vec::from_iter(target.staged().map(|at| b'0' + u8::from(is_compared(at))));
        let preset = match kind {
            _ if net.is_overtaken => CHANGED_SINCE,
            DELETED if precedes_another => DUE,
            _ => r"\N",
        };
        let waypoint = waypoint.filter(|_| kind == UPDATED);
        let parking = waypoint.as_ref().map_or(r"\N".into(), |_| net.last_place.to_string());
        let maker = if kind != DELETED && (is_keyless || took_key) { net.xmin } else { 0 };
        let line = &mut self.line;
        self.rows += 1;
        line.clear();
        write!(
            line,
            "{}\t{}\t{preset}\t{}\t{parking}\t{maker}\t",
            self.rows,
            char::from(kind),
            net.place
        )
        .map_err(Error::writing_output)?;
        line.extend_from_slice(&mask);
        let mut put = |side: Option<&Vec<&[u8]>>, at: usize| {
            line.push(b'\t');
            line.extend_from_slice(
                side.map(|side| side[at]).filter(|it| *it != ABSENT).unwrap_or(NULL),
            );
        };
        for at in target.staged() {
            let is_given = has(&old, at)
                && has(&new, at)
                && (is_compared(at) || target.family.columns[at].is_constrained);
            let new = new.as_ref().or(old.as_ref().filter(|_| target.key().any(|key| key == at)));
            [old.as_ref(), new].into_iter().for_each(|side| put(side.filter(|_| is_given), at));
        }
        target.unique().for_each(|at| put(waypoint.as_ref(), at));
        line.push(b'\n');
        target.has_waypoints |= waypoint.is_some();
        target.is_changed.iter_mut().zip(changed).for_each(|(any, own)| *any |= own);
        target.masks.entry(kind).or_default().insert(mask);
        self.out.write_all(line).map_err(Error::writing_output)
    }
}
