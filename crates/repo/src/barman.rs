//! A server's folder of Barman, and what barman-cloud writes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use pgsluice_base::{Error, Result};
use pgsluice_source::{Folder, list, tar_stem};

use crate::repository::{Archive, Layout, missing, pick_cluster, read};
use crate::set::{major_version, parse_time};
use crate::{Kind, Opened, Set, Span};

/// Where to stop looking for servers in a folder that may be anything.
const MAX_SERVERS: usize = 200;

pub(crate) struct Barman {
    server: Folder,
}

fn is_server(names: &[String]) -> bool {
    let has = |name: &str| names.iter().any(|other| other == name);
    has("base") && (has("wals") || has("meta") || names.len() == 1)
}

impl Barman {
    /// In a server's folder, or in the one above.
    pub(crate) fn find(
        folder: &Folder,
        names: &[String],
        wanted: Option<&str>,
    ) -> Result<Option<Self>> {
        if is_server(names) {
            return Ok(Some(Self { server: folder.clone() }));
        }
        let is_one = |name: &&String| folder.join(name).list().is_ok_and(|names| is_server(&names));
        let servers: Vec<_> = names.iter().take(MAX_SERVERS).filter(is_one).cloned().collect();
        if servers.is_empty() {
            return Ok(None);
        }
        Ok(Some(Self { server: folder.join(pick_cluster(folder, &servers, wanted)?) }))
    }

    fn data_directory(&self, label: &str) -> Result<Folder> {
        let folder = self.server.join("base").join(label);
        let reading = |error| Error::reading(&folder.location(), &error);
        let (mut top, mut mounts) = (None, Vec::new());
        let names = list(&folder)?;
        let stems: Vec<_> = names.iter().filter_map(|name| tar_stem(name.as_ref())).collect();
        for (first, number) in stems.iter().filter_map(|stem| stem.split_once('_')) {
            let before = match number.parse::<u32>() {
                Ok(number @ 2..) => format!("{first}_{:04}", number - 1),
                _ => first.to_owned(),
            };
            if !stems.contains(&&*before) {
                return Err(missing(&folder, &format!("{before}.tar")));
            }
        }
        for name in &names {
            // barman-cloud goes on in `data_0001.tar`.
            let stem = tar_stem(name.as_ref()).and_then(|stem| stem.split('_').next());
            let place = match stem.unwrap_or(name) {
                "data" => PathBuf::new(),
                oid if oid.parse::<u32>().is_ok() => Path::new("pg_tblspc").join(oid),
                _ => continue,
            };
            let contents = match stem {
                Some(_) => folder.tar(name),
                None => folder.join(name).as_cluster(),
            };
            match contents.map_err(reading)? {
                contents if top.is_none() && place.as_os_str().is_empty() => top = Some(contents),
                contents => mounts.push((place, contents)),
            }
        }
        Ok(top.ok_or_else(|| missing(&folder, "data"))?.with_mounts(mounts))
    }
}

/// Values are Python's literals.
fn describe(label: &str, text: &str) -> Set {
    let pairs = text.lines().filter_map(|line| line.split_once('='));
    let fields: HashMap<_, _> = pairs.map(|(key, value)| (key.trim(), value.trim())).collect();
    let field = |name: &str| fields.get(name).copied().filter(|value| *value != "None");
    let span = || {
        let (start, stop) = (field("begin_xlog")?.parse().ok()?, field("end_xlog")?.parse().ok()?);
        Span::new((start, field("begin_wal")?), (stop, field("end_wal")?))
    };
    let is_finished = matches!(field("status"), Some("DONE" | "WAITING_FOR_WALS"));
    let flaw = match field("encryption").filter(|tool| *tool != "none") {
        _ if !is_finished => {
            Some(format!("is unfinished: its status is {}", field("status").unwrap_or("unknown")))
        }
        _ if field("snapshots_info").is_some() => {
            Some("is a snapshot of disks; attach them, and read their data directory".to_owned())
        }
        tool => {
            tool.map(|it| format!("is encrypted with {it}; decrypt its tar files, and read those"))
        }
    };
    let prior = field("parent_backup_id").map(str::to_owned);
    Set {
        label: label.to_owned(),
        name: field("backup_name").map(str::to_owned),
        kind: if prior.is_some() { Kind::Incremental } else { Kind::Full },
        prior,
        started: field("begin_time").and_then(parse_time),
        finished: field("end_time").filter(|_| is_finished).and_then(parse_time),
        size_bytes: field("cluster_size").or(field("size")).and_then(|it| it.parse().ok()),
        stored_bytes: field("deduplicated_size").and_then(|it| it.parse().ok()),
        version: field("version")
            .and_then(|it| it.parse().ok())
            .map(major_version)
            .unwrap_or_default(),
        span: span(),
        is_of_former_cluster: false,
        flaw,
    }
}

impl Layout for Barman {
    fn tool(&self) -> &'static str {
        "Barman"
    }

    fn sets(&self) -> Result<Vec<Set>> {
        let labels = list(&self.server.join("base"))?;
        let places =
            |id: &String| [format!("meta/{id}-backup.info"), format!("base/{id}/backup.info")];
        self.server.prefetch(labels.iter().flat_map(places));
        let mut sets = Vec::new();
        for label in &labels {
            let mut found =
                places(label).into_iter().filter_map(|it| read(&self.server, &it).transpose());
            let info = found.next().transpose()?;
            sets.extend(info.map(|bytes| describe(label, &String::from_utf8_lossy(&bytes))));
        }
        Ok(sets)
    }

    fn open(&self, set: &Set, all: &[Set]) -> Result<Opened> {
        let parent = |set: &&Set| all.iter().find(|other| Some(&other.label) == set.prior.as_ref());
        let earlier = std::iter::successors(Some(set), parent).skip(1).take(all.len());
        let priors = earlier.map(|set| self.data_directory(&set.label)).collect::<Result<_>>()?;
        Ok(Opened { root: self.data_directory(&set.label)?, priors })
    }

    fn archive(&self, _: &Set) -> Result<Archive> {
        let present = list(&self.server)?;
        let spools = ["incoming", "streaming"]
            .into_iter()
            .filter(|name| present.iter().any(|it| it == name));
        let spools = spools.map(|name| self.server.join(name)).collect();
        Ok(Archive { folders: vec![self.server.join("wals")], spools, unwrap: None })
    }
}
