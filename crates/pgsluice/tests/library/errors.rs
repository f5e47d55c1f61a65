use pgsluice::export::Export;

use crate::*;

#[test]
fn damage_has_its_place_as_data() {
    let twins = Twins::new(
        "create table t (n int) partition by range (n); create table part partition of t default;
         insert into t select generate_series(1, 1000)",
    );
    let file = twins.copy.data().join(twins.server.sql("select pg_relation_filepath('part')"));
    let mut bytes = std::fs::read(&file).unwrap();
    bytes[2 * 8192 + 12..][..4].fill(0xFF);
    std::fs::write(&file, bytes).unwrap();
    let error = twins.table("t", 16).scan(ScanOptions::new()).unwrap().count_rows().unwrap_err();
    assert_eq!(error.place().database.as_deref(), Some("postgres"));
    let cluster = Cluster::open(twins.copy.data(), OpenOptions::new().salvage(true)).unwrap();
    let table = cluster.database("postgres").unwrap().table("t").unwrap();
    table.scan(ScanOptions::new()).unwrap().count_rows().unwrap();
    for error in [&error, cluster.losses().listed[0].error()] {
        let place = error.place();
        assert_eq!((error.kind(), error.sqlstate()), (ErrorKind::Damaged, "XX001"));
        assert_eq!(place.relation.as_deref(), Some("public.part"));
        assert_eq!((place.file.as_ref(), place.block), (Some(&file), Some(2)));
        assert!(error.remedy().unwrap().settings().eq([(Setting::Salvage, None)]));
    }
}

#[test]
fn a_program_can_follow_a_remedy_or_word_it() {
    let twins = Twins::new(r#"create extension isn; create table t ("My Query" ean13)"#);
    let export = Export::new(&twins.cluster(16).database("postgres").unwrap()).table("t");
    let error = export.to_writer(Vec::new()).unwrap_err();
    assert_eq!(error.place().column.as_deref(), Some(r#""My Query""#));
    let remedy = error.remedy().unwrap();
    let Some((Setting::RawType, Some(name))) = remedy.settings().next() else {
        panic!("{remedy:?}")
    };
    assert!(export.raw_type(name).to_writer(Vec::new()).unwrap().is_complete());
    assert!(error.hint().unwrap().starts_with("add --raw-type ean13 to"));
    let worded = remedy.worded(|setting, value| format!("{setting:?}={}", value.unwrap()));
    assert!(worded.starts_with("add RawType=ean13 to"), "{worded}");
}
