//! A real S3 server on loopback, with keys that open nothing else.

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use tempfile::TempDir;

use crate::install::conda_create;
use crate::{announce, cache_folder, not_tested, run, scratch_folder, try_run};

pub struct S3 {
    pub port: u16,
    scheme: &'static str,
    server: Child,
    bin: PathBuf,
    folder: TempDir,
}

impl S3 {
    pub const BUCKET: &str = "backups";
    pub const KEY: &str = "dummy-key-id";
    pub const SECRET: &str = "dummy-secret-key";

    /// Where it cannot be had, says so loudly and gives none.
    pub fn start(has_tls: bool) -> Option<Self> {
        let prefix = cache_folder().join("s3");
        let installed = conda_create(&prefix, &["minio-server", "rclone"]);
        if installed.is_none_or(|done| done.inspect_err(|why| announce(why)).is_err()) {
            not_tested("object storage; install micromamba");
            return None;
        }
        let (bin, folder) = (prefix.join("bin"), scratch_folder());
        if has_tls {
            let words = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout private.key -out public.crt";
            run(Command::new("openssl").args(words.split(' ')).current_dir(&folder));
        }
        let free = TcpListener::bind("127.0.0.1:0").and_then(|listener| listener.local_addr());
        let port = free.expect("a free port").port();
        let mut command = Command::new(bin.join("minio"));
        command
            .args(["server", "--quiet", "--certs-dir"])
            .args([folder.path(), &folder.path().join("data")]);
        command
            .args(["--address", &format!("127.0.0.1:{port}")])
            .env_clear()
            .env("HOME", folder.path());
        command.envs([("MINIO_ROOT_USER", Self::KEY), ("MINIO_ROOT_PASSWORD", Self::SECRET)]);
        command.envs([("MINIO_UPDATE", "off"), ("MINIO_BROWSER", "off"), ("MINIO_CI_CD", "on")]);
        let server =
            command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().expect("it was installed");
        let this =
            Self { port, scheme: if has_tls { "https" } else { "http" }, server, bin, folder };
        let make_bucket = || {
            std::thread::sleep(Duration::from_millis(200));
            try_run(this.rclone(port).args([
                "mkdir",
                "--low-level-retries=1",
                "--retries=1",
                &Self::remote(""),
            ]))
        };
        (0..300)
            .fold(make_bucket(), |done, _| done.or_else(|_| make_bucket()))
            .unwrap_or_else(|why| panic!("{why}"));
        Some(this)
    }

    /// A path in the bucket, as `rclone` takes it.
    pub fn remote(path: &str) -> String {
        format!("own:{}/{path}", Self::BUCKET)
    }

    pub fn url(path: &str) -> String {
        format!("s3://{}/{path}", Self::BUCKET)
    }

    /// `port` is the server's own, or that of a relay to it.
    pub fn endpoint(&self, port: u16) -> String {
        format!("{}://127.0.0.1:{port}", self.scheme)
    }

    /// Leaves the command no settings of the user's, and no way to any other server.
    pub fn aim<'a>(&self, command: &'a mut Command, port: u16) -> &'a mut Command {
        let is_theirs =
            |name: &str| ["AWS_", "PGBACKREST_", "RCLONE_"].iter().any(|it| name.starts_with(it));
        for (name, _) in
            std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_theirs))
        {
            command.env_remove(name);
        }
        command.envs([("AWS_ACCESS_KEY_ID", Self::KEY), ("AWS_SECRET_ACCESS_KEY", Self::SECRET)]);
        command.envs([
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_ALLOW_INVALID_CERTIFICATES", "true"),
        ]);
        command.envs([
            ("NO_PROXY", "127.0.0.1"),
            ("no_proxy", "127.0.0.1"),
            ("AWS_DEFAULT_REGION", "us-east-1"),
        ]);
        command.env("AWS_ENDPOINT_URL", self.endpoint(port)).env("HOME", self.folder.path())
    }

    pub fn rclone(&self, port: u16) -> Command {
        let mut command = Command::new(self.bin.join("rclone"));
        let endpoint = self.endpoint(port);
        let settings = [
            ("TYPE", "s3"),
            ("PROVIDER", "Minio"),
            ("ACCESS_KEY_ID", Self::KEY),
            ("SECRET_ACCESS_KEY", Self::SECRET),
            ("ENDPOINT", &endpoint),
        ];
        self.aim(&mut command, port).args(["--quiet", "--no-check-certificate"]);
        command.envs(settings.map(|(name, value)| (format!("RCLONE_CONFIG_OWN_{name}"), value)));
        command
    }

    /// Makes `path` in the bucket a copy of a folder or a file.
    pub fn upload(&self, from: &Path, path: &str) {
        let verb = if from.is_dir() { "sync" } else { "copyto" };
        run(self
            .rclone(self.port)
            .args([verb, "--skip-links", "--transfers=8"])
            .arg(from)
            .arg(Self::remote(path)));
    }
}

impl Drop for S3 {
    fn drop(&mut self) {
        let _ = (self.server.kill(), self.server.wait());
    }
}
