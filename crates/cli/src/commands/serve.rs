//! `pgsluice serve`.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use pgsluice::{Error, Result};
use pgsluice_cluster::ClusterInternals;
use pgsluice_server::{Address, serve};
use pgsluice_sql::{Engine, EngineOptions};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::arguments::{Serve, Shared};
use crate::stats::StatsOnExit;
use crate::{Status, messages, signals};

pub fn run(shared: &Shared, arguments: &Serve) -> Result<Status> {
    let tcp_password = arguments.tcp.then(|| password(arguments)).transpose()?;
    let cluster = shared.open()?;
    let _stats = StatsOnExit::new(cluster.pool(), shared.stats);
    cluster
        .files()
        .source_folders()
        .refuse_inside(&arguments.socket_dir, pgsluice::Setting::SocketDir)?;
    let socket_dir = std::path::absolute(&arguments.socket_dir).unwrap_or_default();
    let (address, should_stop) = (
        Address { socket_dir, port: arguments.port, tcp_password },
        Arc::new(AtomicBool::new(false)),
    );
    // A script's background jobs start with SIGINT ignored, and are still stopped by it.
    let hangup = signals::heeded().filter(|signal| *signal == SIGHUP);
    signals::catch([SIGINT, SIGTERM].into_iter().chain(hangup), &should_stop);
    let options = EngineOptions {
        threads: shared.threads.map(usize::from),
        memory_bytes: arguments.memory.memory_limit,
        autoprewarm: arguments.autoprewarm.clone(),
        hides_secrets: true,
    };
    let ready = || {
        let database = cluster
            .default_database()
            .map_or("DATABASE".to_owned(), |database| database.name().to_owned());
        let tcp = if arguments.tcp { ", or -h 127.0.0.1 and the password" } else { "" };
        messages::note(format_args!(
            "ready; connect with: psql -h {} -p {} {database}{tcp}",
            address.socket_dir.display(),
            address.port
        ));
    };
    Engine::new(&cluster, &options)
        .and_then(|engine| serve(&engine, &address, &should_stop, ready))
        .map_err(|failure| failure.0)?;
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
