//! What a real server says of every table in a database, to compare whole exports with.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use crate::*;

/// Server-side `COPY` writes each table's files, named as ours are.
const WRITE_ALL: &str = r#"
select format('copy (select %s from only %s) to %L (%s)', list, oid::regclass, :'folder' || '/' || file || extension, options)
from (select c.oid, nspname || '.' || relname as file,
             coalesce(string_agg(quote_ident(attname), ',' order by attnum) filter (where attgenerated = ''), '') as plain,
             coalesce(string_agg(quote_ident(attname), ',' order by attnum) filter (where attgenerated <> 'v'), '') as stored
      from pg_class c join pg_namespace n on n.oid = relnamespace
      left join pg_attribute on attrelid = c.oid and attnum > 0 and not attisdropped
      where relkind in ('r', 'm', 'S') and relispopulated and nspname !~ '^pg_|^information_schema$'
      group by 1, 2) tables,
lateral (values ('.csv', plain, 'format csv, header'), ('.copy', plain, 'format text'),
                ('.jsonl', format($$translate((select row_to_json(whole_row)::text from (select %s) whole_row), E'\n\r', '  ')$$, stored),
                 $$format csv, quote E'\x01', delimiter E'\x02'$$)) formats (extension, list, options)
\gexec
"#;

pub struct Judgement {
    database: String,
    files: TempDir,
}

impl Judgement {
    pub fn of(server: &Server, database: &str) -> Self {
        let files = scratch_folder();
        let generated = if server.postgres.version < 12 { "''" } else { "attgenerated" };
        let script = WRITE_ALL.replace("attgenerated", generated);
        server.bytes(database, format!("\\set folder '{}'\n{script}", files.path().display()));
        assert!(!names_in(files.path()).is_empty());
        Self { database: database.to_owned(), files }
    }

    /// Stops the server and checks its files as they are then. The judge is a copy, as reading rows
    /// would set the hint bits that we must manage without.
    pub fn stop_and_check(server: &mut Server) -> Self {
        server.stop();
        let mut copy = server.copy();
        copy.start();
        let judgement = Self::of(&copy, "postgres");
        judgement.check(server.data(), "");
        judgement
    }

    #[track_caller]
    pub fn check(&self, source: &Path, options: &str) {
        let ours = scratch_folder();
        for format in ["csv", "copy", "jsonl"] {
            pgsluice_with(
                source,
                &format!("export -d {} --format {format} {options} -o", self.database),
                &[ours.path()],
            )
            .ends(0, &[]);
        }
        self.assert_equals(ours.path(), "");
    }

    /// For one format, and a command that `adjust` may add to. Returns what it said.
    #[track_caller]
    pub fn check_with(
        &self,
        source: &Path,
        adjust: impl FnOnce(&mut Command) -> &mut Command,
    ) -> String {
        let ours = scratch_folder();
        let mut export = command(source, &format!("export -d {} --format copy -o", self.database));
        let said = Ran::of(adjust(export.arg(ours.path()))).ends(0, &[]).stderr;
        self.assert_equals(ours.path(), ".copy");
        said
    }

    /// Compares the files whose names end in `suffix`.
    #[track_caller]
    pub fn assert_equals(&self, folder: &Path, suffix: &str) {
        let names = |folder: &Path| {
            names_in(folder).into_iter().filter(|name| name.ends_with(suffix)).collect::<Vec<_>>()
        };
        assert_eq!(names(folder), names(self.folder()));
        for name in names(folder) {
            assert_same(&fs::read(folder.join(&name)).unwrap(), &self.file(&name), &name);
        }
    }

    pub fn folder(&self) -> &Path {
        self.files.path()
    }

    pub fn file(&self, name: &str) -> Vec<u8> {
        fs::read(self.folder().join(name)).unwrap()
    }
}
