//! The start of a connection: no encryption, a password over TCP, and requests to cancel.

use std::sync::Arc;
use std::time::Duration;

use pgsluice_sql::{Failure, Session};
use pgwire::api::auth::Password;
use pgwire::api::auth::sasl::scram::{ScramServerAuth, gen_salted_password};
use pgwire::messages::response::{GssEncResponse, SslResponse};
use pgwire::messages::startup::{
    Authentication, BackendKeyData, NegotiateProtocolVersion, PasswordMessageFamily, SecretKey,
    Startup,
};
use pgwire::messages::{
    PgWireBackendMessage as Out, PgWireFrontendMessage as In,
    SslNegotiationMetaMessage as Encryption,
};

use crate::Shared;
use crate::cancel::Cancel;
use crate::connection::Connection;
use crate::listener::Client;
use crate::wire::{Wire, violation};

const LOGIN_TIME: Duration = Duration::from_secs(10);
const SCRAM_ITERATIONS: usize = 4096;

pub(crate) struct Verifier(Password);

fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the kernel gives random bytes");
    bytes
}

impl Verifier {
    pub(crate) fn new(password: &str) -> Self {
        let salt = random::<16>();
        Self(Password::new(
            Some(salt.into()),
            gen_salted_password(password, &salt, SCRAM_ITERATIONS),
        ))
    }

    async fn challenge(&self, wire: &mut Wire) -> Result<(), Failure> {
        fn refused<E>(_: E) -> Failure {
            Failure::new("28P01", "password authentication failed")
        }
        async fn exchange(
            wire: &mut Wire,
            step: Authentication,
        ) -> Result<PasswordMessageFamily, Failure> {
            wire.send(Out::Authentication(step))?;
            wire.flush().await?;
            if let In::PasswordMessageFamily(answer) = wire.receive().await? {
                Ok(answer)
            } else {
                Err(refused(()))
            }
        }
        let first = exchange(wire, Authentication::SASL(vec!["SCRAM-SHA-256".into()]))
            .await?
            .into_sasl_initial_response()
            .map_err(refused)?;
        let (challenge, waiting) = ScramServerAuth::new()
            .on_client_first_message(&first.data.unwrap_or_default(), self.0.clone())
            .map_err(refused)?;
        let last = exchange(wire, Authentication::SASLContinue(challenge.into()))
            .await?
            .into_sasl_response()
            .map_err(refused)?;
        let proof = waiting.on_client_final_message(&last.data).map_err(refused)?;
        if !proof.starts_with("v=") {
            return Err(refused(()));
        }
        wire.send(Out::Authentication(Authentication::SASLFinal(proof.into())))
    }
}

pub(crate) async fn serve(client: Client, shared: Arc<Shared>) {
    let mut wire = Wire::new(client);
    if let Err(failure) = run(&mut wire, &shared).await {
        wire.send_failure(&failure, "FATAL");
        let _ = tokio::time::timeout(LOGIN_TIME, wire.flush()).await;
    }
}

/// Takes a connection off the list of those that can be cancelled, however it ends.
struct Registration<'a>(&'a Shared, (i32, i32));

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        self.0.cancels.lock().remove(&self.1);
    }
}

async fn run(wire: &mut Wire, shared: &Shared) -> Result<(), Failure> {
    let login = tokio::time::timeout(LOGIN_TIME, log_in(wire, shared)).await;
    let Some(startup) =
        login.map_err(|_| Failure::new("57014", "canceling authentication due to timeout"))??
    else {
        return Ok(());
    };
    let _room = shared
        .sessions
        .try_acquire()
        .map_err(|_| Failure::new("53300", "sorry, too many clients already"))?;
    let parameter = |name: &str| {
        startup.parameters.get(name).map(String::as_str).filter(|value| !value.is_empty())
    };
    let mut session = tokio::task::block_in_place(|| {
        let database = parameter("database").or(parameter("user")).unwrap_or("postgres");
        shared.shutdown.cover(|| Session::new(&shared.engine, database))
    })?;
    let mut wishes = options(parameter("options").unwrap_or_default())?;
    for (name, value) in &startup.parameters {
        match name.as_str() {
            "user" => wishes.push(("session_authorization".into(), value.clone())),
            "database" | "options" => {}
            "replication" if ["false", "off", "no", "0"].contains(&value.as_str()) => {}
            "replication" => {
                return Err(Failure::unsupported("replication connections are not supported"));
            }
            // Options of the protocol itself, which `log_in` has declined.
            _ if name.starts_with("_pq_.") => {}
            _ => wishes.push((name.clone(), value.clone())),
        }
    }
    wishes.iter().try_for_each(|(name, value)| session.set_default(name, value))?;
    wire.send(Out::Authentication(Authentication::Ok))?;
    let (key, cancel) = (
        (i32::from_le_bytes(random()) & i32::MAX, i32::from_le_bytes(random())),
        Arc::new(Cancel::new(&shared.shutdown)),
    );
    shared.cancels.lock().insert(key, cancel.clone());
    let _registration = Registration(shared, key);
    wire.send(Out::BackendKeyData(BackendKeyData::new(key.0, SecretKey::I32(key.1))))?;
    wire.is_logged_in = true;
    Connection::new(wire, session, cancel).run().await
}

/// The settings in `-c name=value` and `--name=value`. A backslash keeps a space in its word.
fn options(text: &str) -> Result<Vec<(String, String)>, Failure> {
    let (mut words, mut characters) = (vec![String::new()], text.chars());
    while let (Some(character), Some(word)) = (characters.next(), words.last_mut()) {
        match character {
            '\\' => word.extend(characters.next()),
            _ if character.is_ascii_whitespace() => words.push(String::new()),
            _ => word.push(character),
        }
    }
    let (mut words, mut settings) =
        (words.iter().map(String::as_str).filter(|word| !word.is_empty()), Vec::new());
    while let Some(word) = words.next() {
        let setting = if word == "-c" {
            words.next()
        } else {
            word.strip_prefix("-c").or(word.strip_prefix("--"))
        };
        let (name, value) = setting.and_then(|it| it.split_once('=')).ok_or_else(|| {
            Failure::new(
                "42601",
                format_args!("invalid command-line argument for server process: {word}"),
            )
            .with_hint("write -c name=value")
        })?;
        settings.push((name.replace('-', "_"), value.to_owned()));
    }
    Ok(settings)
}

/// None if the client only came to cancel.
async fn log_in(wire: &mut Wire, shared: &Shared) -> Result<Option<Startup>, Failure> {
    let startup = loop {
        match wire.receive().await? {
            In::SslNegotiation(Encryption::PostgresSsl(_)) => {
                wire.send(Out::SslResponse(SslResponse::Refuse))?
            }
            In::SslNegotiation(Encryption::PostgresGss(_)) => {
                wire.send(Out::GssEncResponse(GssEncResponse::Refuse))?
            }
            In::SslNegotiation(_) => wire.phase.awaiting_frontend_ssl = false,
            In::CancelRequest(request) => {
                let cancels = shared.cancels.lock();
                request
                    .secret_key
                    .as_i32()
                    .and_then(|secret| cancels.get(&(request.pid, secret)))
                    .into_iter()
                    .for_each(|cancel| cancel.request());
                return Ok(None);
            }
            In::Startup(startup) if startup.protocol_number_major == 3 => break startup,
            _ => return Err(violation("only version 3 of the protocol is spoken")),
        }
        wire.flush().await?;
    };
    wire.phase.awaiting_frontend_startup = false;
    let declined: Vec<_> =
        startup.parameters.keys().filter(|name| name.starts_with("_pq_.")).cloned().collect();
    if startup.protocol_number_minor > 0 || !declined.is_empty() {
        wire.send(Out::NegotiateProtocolVersion(NegotiateProtocolVersion::new(3 << 16, declined)))?;
    }
    if wire.client.needs_password {
        shared
            .verifier
            .as_ref()
            .expect("TCP is only opened with a password")
            .challenge(wire)
            .await?;
    }
    Ok(Some(startup))
}
