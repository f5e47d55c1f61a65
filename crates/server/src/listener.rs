//! A Unix socket for its owner, and perhaps a port on the loopback interface.

use std::net::Ipv4Addr;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::PathBuf;
use std::{fs, io};

use pgsluice_base::{Error, remedy};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, UnixListener, UnixStream};

use crate::Server;

pub(crate) struct Client {
    pub(crate) input: Box<dyn AsyncRead + Send + Unpin>,
    pub(crate) output: Box<dyn AsyncWrite + Send + Unpin>,
    pub(crate) needs_password: bool,
}

pub(crate) struct Listener {
    path: PathBuf,
    unix: UnixListener,
    tcp: Option<TcpListener>,
}

impl Listener {
    pub(crate) async fn bind(server: &Server) -> Result<Self, Error> {
        let path = server.socket_dir.join(format!(".s.PGSQL.{}", server.port));
        let refusal = |place: &dyn std::fmt::Display, error: io::Error| {
            Error::io(format_args!("cannot listen on {place}"), &error).with_hint(remedy![
                "choose another ",
                Port,
                " or ",
                SocketDir
            ])
        };
        let is_socket =
            path.symlink_metadata().is_ok_and(|metadata| metadata.file_type().is_socket());
        if is_socket
            && UnixStream::connect(&path)
                .await
                .is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused)
        {
            let _ = fs::remove_file(&path);
        }
        let unix = UnixListener::bind(&path).map_err(|error| refusal(&path.display(), error))?;
        let mut listener = Self { path, unix, tcp: None };
        fs::set_permissions(&listener.path, fs::Permissions::from_mode(0o600))
            .map_err(|error| refusal(&listener.path.display(), error))?;
        if server.tcp_password.is_some() {
            let bound = TcpListener::bind((Ipv4Addr::LOCALHOST, server.port)).await;
            listener.tcp = Some(
                bound
                    .map_err(|error| refusal(&format_args!("127.0.0.1:{}", server.port), error))?,
            );
        }
        Ok(listener)
    }

    pub(crate) async fn accept(&self) -> io::Result<Client> {
        let by_tcp = async {
            let Some(tcp) = &self.tcp else { return std::future::pending().await };
            let (stream, _) = tcp.accept().await?;
            stream.set_nodelay(true)?;
            let (input, output) = stream.into_split();
            Ok(Client { input: Box::new(input), output: Box::new(output), needs_password: true })
        };
        let by_socket = async {
            let (stream, _) = self.unix.accept().await?;
            // The socket's mode is set a moment after it appears.
            if ![0, rustix::process::geteuid().as_raw()].contains(&stream.peer_cred()?.uid()) {
                return Err(io::ErrorKind::PermissionDenied.into());
            }
            let (input, output) = stream.into_split();
            Ok(Client { input: Box::new(input), output: Box::new(output), needs_password: false })
        };
        tokio::select! {
            client = by_tcp => client,
            client = by_socket => client,
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
