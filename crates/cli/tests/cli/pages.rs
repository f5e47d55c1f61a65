//! Our replayed pages beside those of a server's own recovery.

use std::collections::BTreeMap;

use pgsluice::pool::StreamOptions;
use pgsluice::{Cluster, Fork, OpenOptions};
use pgsluice_catalog::{Relation, RelationKind};
use pgsluice_cluster::{ClusterInternals, DatabaseInternals};
use pgsluice_format::page::Page;

/// All but the checksum, the free space and a B-tree's mark of a running vacuum.
/// Older servers pack tuples in another order, and leave the LSN when they mark a page as all visible.
fn contents(page: &[u8], version: u32) -> Vec<u8> {
    let view = Page::new(page);
    if view.is_new() {
        return Vec::new();
    }
    let mut kept =
        [&page[..8], &page[10..view.lower()], view.special().get(..14).unwrap_or(view.special())]
            .concat();
    let has_lines = view.special().len() != 16 || view.special()[12] & 12 == 0;
    for (offset, _) in view.lines().filter(|(_, line)| version < 14 && has_lines && line.size() > 0)
    {
        kept[18 + 4 * usize::from(offset)..][..2].fill(0);
    }
    if version < 14 && view.special().is_empty() {
        kept[..8].fill(0);
    }
    view.lines().filter(|_| has_lines).for_each(|(_, line)| kept.extend(&page[line.bytes()]));
    kept
}

fn pages(cluster: &Cluster, relation: &Relation, fork: Fork) -> Vec<Vec<u8>> {
    let file = cluster.files().open(relation.locator.unwrap(), fork).unwrap();
    let mut stream = cluster
        .pool()
        .stream((0..file.page_count()).map(|block| (file.id(), block, ())), StreamOptions::new());
    let mut pages = Vec::new();
    while let Some((page, ())) =
        stream.next_page().unwrap_or_else(|error| panic!("{}: {error}", relation.name))
    {
        pages.push(if fork == Fork::Main {
            contents(&page, cluster.version())
        } else {
            page[24..].to_vec()
        });
    }
    while pages.pop_if(|page| page.iter().all(|byte| *byte == 0)).is_some() {}
    pages
}

/// `recovered` has been started and stopped, and nobody has read its tables.
pub fn assert_equal(source: &std::path::Path, options: OpenOptions, recovered: &std::path::Path) {
    let ours = Cluster::open(source, options).unwrap();
    let theirs = Cluster::open(recovered, OpenOptions::new()).unwrap();
    assert!(ours.replayed().is_some() && ours.database_names().eq(theirs.database_names()));
    for name in theirs.database_names() {
        let relations = |cluster: &Cluster| {
            let all = cluster.database(name).unwrap().catalog().relations().unwrap().into_iter();
            all.filter(|relation| relation.is_users())
                .filter_map(|relation| Some((relation.locator?, relation)))
                .collect::<BTreeMap<_, _>>()
        };
        let expected = relations(&theirs);
        assert!(relations(&ours).keys().eq(expected.keys()));
        let is_skipped = |relation: &&Relation| {
            relation.kind == RelationKind::Index
                && relation.name.name.as_str().starts_with("others")
        };
        for relation in expected.values().filter(|relation| !is_skipped(relation)) {
            for fork in [Fork::Main, Fork::Visibility] {
                let (ours, theirs) = (pages(&ours, relation, fork), pages(&theirs, relation, fork));
                assert_eq!(ours.len(), theirs.len(), "{} {fork}", relation.name);
                for (block, (ours, theirs)) in ours.iter().zip(&theirs).enumerate() {
                    let what = format!("block {block} of {} {fork}", relation.name);
                    if fork == Fork::Main {
                        crate::assert_same(ours, theirs, &what);
                    } else {
                        assert!(ours == theirs, "{what}");
                    }
                }
            }
        }
    }
}
