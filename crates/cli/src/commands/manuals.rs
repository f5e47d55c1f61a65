//! `pgsluice completions` and `pgsluice man`.

use std::io::Write;
use std::path::Path;

use clap::CommandFactory;
use pgsluice::{Error, Result};

use crate::Status;
use crate::arguments::Arguments;

pub fn completions(shell: clap_complete::Shell) -> Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "pgsluice", &mut script);
    std::io::stdout().write_all(&script).map_err(Error::writing_output)?;
    Ok(Status::Done)
}

pub fn man(folder: &Path) -> Result<Status> {
    std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(Arguments::command(), folder))
        .map_err(|error| Error::io(format_args!("cannot write to {}", folder.display()), &error))?;
    Ok(Status::Done)
}
