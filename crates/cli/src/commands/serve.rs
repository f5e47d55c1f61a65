//! `pgsluice serve`.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use pgsluice::sql::Server;
use pgsluice::{Error, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::arguments::{Serve, Shared};
use crate::stats::StatsOnExit;
use crate::{Status, messages, signals};

pub fn run(shared: &Shared, arguments: &Serve) -> Result<Status> {
    let tcp_password = arguments.tcp.then(|| password(arguments)).transpose()?;
    let cluster = shared.open()?;
    let _stats = StatsOnExit::new(cluster.pool(), shared.stats);
    let socket_dir = std::path::absolute(&arguments.socket_dir).unwrap_or_default();
    let should_stop = Arc::new(AtomicBool::new(false));
    // A script's background jobs start with SIGINT ignored, and are still stopped by it.
    let hangup = signals::heeded().filter(|signal| *signal == SIGHUP);
    signals::catch([SIGINT, SIGTERM].into_iter().chain(hangup), &should_stop);
    let mut server = Server::new(&cluster, &socket_dir, arguments.port)
        .resources(arguments.memory.resources(shared));
    server = tcp_password.into_iter().fold(server, Server::tcp);
    server = arguments.autoprewarm.iter().fold(server, Server::autoprewarm);
    let ready = || {
        let database = cluster
            .default_database()
            .map_or("DATABASE".to_owned(), |database| database.name().to_owned());
        let tcp = if arguments.tcp { ", or -h 127.0.0.1 and the password" } else { "" };
        messages::note(format_args!(
            "ready; connect with: psql -h {} -p {} {database}{tcp}",
            socket_dir.display(),
            arguments.port
        ));
    };
    server.run(&should_stop, ready)?;
    Ok(Status::Done)
}

fn password(arguments: &Serve) -> Result<String> {
    let text = match &arguments.password_file {
        Some(path) => {
            std::fs::read_to_string(path).map_err(|error| Error::reading(path, &error))?
        }
        None => std::env::var("PGSLUICE_PASSWORD").unwrap_or_default(),
    };
    let first_line =
        text.trim_start_matches('\u{feff}').lines().next().filter(|line| !line.is_empty());
    first_line.map(String::from).ok_or_else(|| {
        Error::invalid("--tcp needs a password")
            .with_hint("set PGSLUICE_PASSWORD, or give --password-file")
    })
}
