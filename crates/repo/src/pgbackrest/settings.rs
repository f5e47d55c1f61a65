//! What pgBackRest's own users have set, in its files and in the environment.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::env;
use std::path::PathBuf;

use ini::{Ini, ParseOption};

/// Each repository's options, without their `repoN-`. A file that cannot be read has none.
pub fn repositories(stanza: Option<&str>) -> Vec<HashMap<String, String>> {
    let option =
        ParseOption { enabled_quote: false, enabled_escape: false, ..ParseOption::default() };
    let load = |path| Ini::load_from_file_opt(path, ParseOption { ..option }).ok();
    let files: Vec<_> = files().into_iter().filter_map(load).collect();
    let all =
        files.iter().flat_map(Ini::sections).flatten().filter_map(|name| name.split(':').next());
    let stanzas: BTreeSet<_> = all.filter(|name| *name != "global").collect();
    let stanza = stanza.or(stanzas.first().copied().filter(|_| stanzas.len() == 1));
    let sections = ["global"]
        .into_iter()
        .chain(stanza)
        .flat_map(|it| [it.to_owned(), format!("{it}:restore")]);
    let sections = sections
        .flat_map(|name| files.iter().flat_map(move |it| it.section_all(Some(name.clone()))));
    let in_files =
        sections.flat_map(|it| it.iter().map(|(key, value)| (key.to_owned(), value.to_owned())));
    let in_environment = env::vars_os().filter_map(|(key, value)| {
        let key = key.to_str()?.strip_prefix("PGBACKREST_")?.to_lowercase().replace('_', "-");
        Some((key, value.into_string().ok()?))
    });
    let mut repositories: BTreeMap<u32, HashMap<_, _>> = BTreeMap::new();
    for (key, value) in in_files.chain(in_environment) {
        let Some((number, name)) = key.strip_prefix("repo").and_then(|it| it.split_once('-'))
        else {
            continue;
        };
        repositories.entry(number.parse().unwrap_or(1)).or_default().insert(name.to_owned(), value);
    }
    repositories.into_values().collect()
}

fn files() -> Vec<PathBuf> {
    let variable = |name: &str| env::var_os(name).map(PathBuf::from);
    let top = variable("PGBACKREST_CONFIG_PATH").unwrap_or_else(|| "/etc/pgbackrest".into());
    let (main, more) =
        match (variable("PGBACKREST_CONFIG"), variable("PGBACKREST_CONFIG_INCLUDE_PATH")) {
            (Some(main), more) => (main, more),
            (None, more) => {
                let main = Some(top.join("pgbackrest.conf")).filter(|path| path.exists());
                (
                    main.unwrap_or_else(|| "/etc/pgbackrest.conf".into()),
                    more.or(Some(top.join("conf.d"))),
                )
            }
        };
    let more = more.and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    let more = more
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|it| it == "conf"));
    [main].into_iter().chain(more).collect()
}
