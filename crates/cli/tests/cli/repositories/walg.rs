//! WAL-G itself cannot be had, so its format is written here, from base backups.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;

use serde_json::json;

use super::*;
use crate::backups::{copy_segments, recovered, shell};

const PAGE: usize = 8192;

fn compress(bytes: &[u8], extension: &str) -> Vec<u8> {
    match extension {
        "lz4" => {
            let mut encoder = lz4_flex::frame::FrameEncoder::new(Vec::new());
            encoder.write_all(bytes).unwrap();
            encoder.finish().unwrap()
        }
        "lzma" => {
            let options = liblzma::stream::LzmaOptions::new_preset(0).unwrap();
            let stream = liblzma::stream::Stream::new_lzma_encoder(&options).unwrap();
            let mut encoder = liblzma::write::XzEncoder::new_stream(Vec::new(), stream);
            encoder.write_all(bytes).unwrap();
            encoder.finish().unwrap()
        }
        "br" => {
            let mut encoder = brotli::CompressorWriter::new(Vec::new(), 4096, 1, 22);
            encoder.write_all(bytes).unwrap();
            encoder.into_inner()
        }
        _ => zstd::encode_all(bytes, 1).unwrap(),
    }
}

fn increment(old: &[u8], new: &[u8]) -> Vec<u8> {
    let pages = (0u32..).zip(new.chunks(PAGE));
    let changed: Vec<_> =
        pages.filter(|(block, page)| old.chunks(PAGE).nth(*block as usize) != Some(page)).collect();
    let mut bytes =
        [&b"wi1U"[..], &(new.len() as u64).to_le_bytes(), &(changed.len() as u32).to_le_bytes()]
            .concat();
    bytes.extend(changed.iter().flat_map(|(block, _)| block.to_le_bytes()));
    bytes.extend(changed.iter().flat_map(|(_, page)| *page));
    bytes
}

/// The file `apart` gets `part_002` to itself. Returns the backup's name.
fn push(
    top: &Path,
    backup: &Server,
    parent: Option<(&Server, &str)>,
    extension: &str,
    apart: &str,
) -> String {
    let manifest: serde_json::Value =
        serde_json::from_slice(&fs::read(backup.data().join("backup_manifest")).unwrap()).unwrap();
    let lsn = |name: &str| {
        manifest["WAL-Ranges"][0][name].as_str().unwrap().parse::<pgsluice::Lsn>().unwrap().0
    };
    let own = format!(
        "base_00000001{:08X}{:08X}",
        lsn("Start-LSN") >> 32,
        lsn("Start-LSN") >> 20 & 0xFFF
    );
    let name = parent.map_or(own.clone(), |(_, parent)| format!("{own}_D_{}", &parent[5..29]));
    let (mut files, mut sets, mut parts) =
        (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
    for path in
        manifest["Files"].as_array().unwrap().iter().map(|file| file["Path"].as_str().unwrap())
    {
        let new = fs::read(backup.data().join(path)).unwrap();
        let old = parent.and_then(|(parent, _)| fs::read(parent.data().join(path)).ok());
        let part = match path {
            "global/pg_control" => "pg_control",
            "backup_label" | "tablespace_map" => "backup_label",
            _ if path == apart => "part_002",
            _ => "part_001",
        };
        let (is_plain, part) = (part.starts_with("part"), format!("{part}.tar.{extension}"));
        let is_skipped = is_plain && old.as_ref() == Some(&new);
        let is_paged =
            path.starts_with("base") && !new.is_empty() && new.len().is_multiple_of(PAGE);
        let changes = old.filter(|_| is_paged && !is_skipped).map(|old| increment(&old, &new));
        if is_plain {
            files.insert(
                format!("/{path}"),
                json!({"IsSkipped": is_skipped, "IsIncremented": changes.is_some()}),
            );
        }
        if !is_skipped {
            let (bytes, mut header) = (changes.unwrap_or(new), tar::Header::new_ustar());
            header.set_path_absolute(format!("/{path}")).unwrap();
            header.set_size(bytes.len() as u64);
            header.set_cksum();
            sets.entry(part.clone()).or_default().push(format!("/{path}"));
            parts
                .entry(part)
                .or_insert_with(|| tar::Builder::new(Vec::new()))
                .append(&header, &*bytes)
                .unwrap();
        }
    }
    let folder = top.join("basebackups_005").join(&name);
    fs::create_dir_all(folder.join("tar_partitions")).unwrap();
    for (part, builder) in parts {
        // A backup over the replication protocol writes no end mark.
        let tar = if extension == "br" {
            builder.get_ref().clone()
        } else {
            builder.into_inner().unwrap()
        };
        fs::write(folder.join("tar_partitions").join(part), compress(&tar, extension)).unwrap();
    }
    fs::write(
        folder.join("files_metadata.json"),
        json!({"Files": files, "TarFileSets": sets}).to_string(),
    )
    .unwrap();
    let sentinel = json!({
        "LSN": lsn("Start-LSN"), "FinishLSN": lsn("End-LSN"), "PgVersion": backup.postgres.version * 10_000, "Version": 2,
        "FinishTime": jiff::Timestamp::now().to_string(), "DeltaFrom": parent.map(|(_, name)| name),
    });
    fs::write(
        folder.with_file_name(format!("{name}_backup_stop_sentinel.json")),
        sentinel.to_string(),
    )
    .unwrap();
    name
}

#[test]
fn full_and_delta_backups_are_read_from_the_parts_that_are_needed() {
    let (server, folder) =
        (crate::replay::logging_server(&Postgres::newest(), &[]), scratch_folder());
    server.sql(&format!("create tablespace far location ''; {TABLES}"));
    let (top, idle) = (folder.path(), server.sql("select pg_relation_filepath('idle')"));
    let mut backups: Vec<(Server, String)> = Vec::new();
    for (round, extension) in (1..).zip(["lz4", "br", "lzma"]) {
        let backup = server.base_backup("--wal-method=none");
        let name = push(
            top,
            &backup,
            backups.last().map(|(parent, name)| (parent, &**name)),
            extension,
            &idle,
        );
        backups.push((backup, name));
        change(&server, round);
    }
    let moment = Moment::of(&server);
    server.sql("delete from orders where id = 1; select pg_switch_wal()");
    let wal = copy_segments(&server);
    fs::create_dir(top.join("wal_005")).unwrap();
    for (name, extension) in
        names_in(wal.path()).iter().zip(["lz4", "br", "lzma", "zst"].iter().cycle())
    {
        let bytes = compress(&fs::read(wal.path().join(name)).unwrap(), extension);
        fs::write(top.join(format!("wal_005/{name}.{extension}")), bytes).unwrap();
    }
    for stray in [
        "wal_005/000000010000000900000001.json",
        "wal_005/000000010000000900000000_delta.lz4",
        "basebackups_005/base_old_backup_stop_sentinel.json",
    ] {
        fs::write(top.join(stray), "{").unwrap();
    }
    fs::create_dir(top.join("basebackups_005/base_0000000100000009000000FF")).unwrap();

    let (newest, name) = &backups[2];
    let judgement = Judgement::of(&recovered(newest, wal.path(), ""), "postgres");
    assert!(judgement.check_with(top, |it| it).contains(&format!("WAL-G's backup {name}")));
    judgement.check_with(top, |it| it.args(["--backup", &backups[0].1]));
    let at_end =
        Judgement::of(&recovered(newest, wal.path(), "recovery_target = immediate"), "postgres");
    at_end.check_with(top, |it| it.arg("--until-consistent"));
    pgsluice(top, "verify").ends(0, &[]);
    moment.check_recipe("WAL-G", &[("$WALG_FILE_PREFIX", top.to_str().unwrap())], &server);
    assert!(
        pgsluice(top, "backups").text().contains("base_0000000100000009000000FF is unfinished")
    );

    let full = top.join("basebackups_005").join(&backups[0].1);
    let parts = full.join("tar_partitions");
    let whole = fs::read(parts.join("part_002.tar.lz4")).unwrap();
    fs::write(parts.join("part_002.tar.lz4"), &whole[..1000]).unwrap();
    pgsluice(top, "export -d postgres -t orders").ends(0, &[]);
    pgsluice(top, "export -d postgres -t idle").ends(1, &["part_002.tar.lz4 is cut off"]);
    fs::write(parts.join("part_002.tar.lz4"), whole).unwrap();

    shell(top, &format!("rm basebackups_005/{}_backup_stop_sentinel.json", backups[1].1));
    let said = judgement.check_with(top, |it| it);
    assert!(said.contains(&format!("is passed over, as it builds on {}", backups[1].1)), "{said}");
    pgsluice(top, "verify").ends(2, &["builds on"]);

    // With no list of files, every part is searched, and none may be lost.
    fs::write(full.join("files_metadata.json"), "{}").unwrap();
    judgement.check_with(top, |it| it);
    shell(&parts, "mv backup_label.tar.lz4 ..");
    pgsluice(top, "ls").ends(1, &["backup_label is missing"]);
    shell(&parts, "rm part_001.tar.lz4");
    pgsluice(top, "ls").ends(1, &["part_001.tar is missing"]);
    patch(&parts.join("pg_control.tar.lz4"), |bytes| {
        bytes.iter_mut().for_each(|byte| *byte ^= 0x5a)
    });
    pgsluice(top, "ls").ends(2, &["is encrypted", "wal-g backup-fetch"]);
}
