//! Messages in and out of one connection.

use std::panic::{AssertUnwindSafe, catch_unwind};

use bytes::BytesMut;
use pgsluice_base::ErrorInternals;
use pgsluice_sql::Failure;
use pgwire::messages::response::{ErrorResponse, NoticeResponse};
use pgwire::messages::{
    DecodeContext, PgWireBackendMessage, PgWireFrontendMessage, ProtocolVersion,
};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::listener::Client;

const MAX_MESSAGE_BYTES: usize = 16 << 20;
/// Until a client has logged in.
const MAX_LOGIN_MESSAGE_BYTES: usize = 10_000;
pub(crate) const CONNECTION_LOST: &str = "08006";
pub(crate) const PROTOCOL_VIOLATION: &str = "08P01";

pub(crate) struct Wire {
    pub(crate) client: Client,
    pub(crate) phase: DecodeContext,
    pub(crate) is_logged_in: bool,
    /// The last message had a statement or a name that is not UTF-8.
    pub(crate) has_invalid_text: bool,
    received: BytesMut,
    pub(crate) unsent: BytesMut,
}

pub(crate) fn violation(what: impl std::fmt::Display) -> Failure {
    Failure::new(PROTOCOL_VIOLATION, what)
}

fn lost() -> Failure {
    Failure::new(CONNECTION_LOST, "the connection was lost")
}

impl Wire {
    pub(crate) fn new(client: Client) -> Self {
        Self {
            client,
            phase: DecodeContext::new(ProtocolVersion::PROTOCOL3_0),
            is_logged_in: false,
            has_invalid_text: false,
            received: BytesMut::new(),
            unsent: BytesMut::new(),
        }
    }

    async fn read_more(&mut self) -> Result<(), Failure> {
        self.received.reserve(8192);
        if let Ok(1..) = self.client.input.read_buf(&mut self.received).await {
            Ok(())
        } else {
            Err(lost())
        }
    }

    pub(crate) async fn receive(&mut self) -> Result<PgWireFrontendMessage, Failure> {
        let limit = if self.is_logged_in { MAX_MESSAGE_BYTES } else { MAX_LOGIN_MESSAGE_BYTES };
        loop {
            let length = self
                .received
                .get(usize::from(!self.phase.awaiting_frontend_startup)..)
                .and_then(<[u8]>::first_chunk);
            if length.is_some_and(|length| {
                !(4..=limit).contains(&(u32::from_be_bytes(*length) as usize))
            }) {
                return Err(violation(format_args!(
                    "a message's length is invalid, or above {limit} bytes"
                )));
            }
            // The decoder would put other characters in their place.
            self.has_invalid_text = match &self.received[..] {
                [tag @ (b'Q' | b'P'), _, _, _, _, body @ ..] if self.is_logged_in => body
                    .split(|byte| *byte == 0)
                    .take(if *tag == b'P' { 2 } else { 1 })
                    .any(|text| str::from_utf8(text).is_err()),
                _ => false,
            };
            let decoded = catch_unwind(AssertUnwindSafe(|| {
                PgWireFrontendMessage::decode(&mut self.received, &self.phase)
            }));
            match decoded.map_err(|_| violation("a message is malformed"))?.map_err(violation)? {
                Some(message) => return Ok(message),
                None => self.read_more().await?,
            }
        }
    }

    /// Ends when the client has gone. What it sends meanwhile is kept, up to a limit.
    pub(crate) async fn until_lost(&mut self) -> Failure {
        while self.received.len() < MAX_MESSAGE_BYTES {
            if let Err(failure) = self.read_more().await {
                return failure;
            }
        }
        std::future::pending().await
    }

    pub(crate) fn send(&mut self, message: PgWireBackendMessage) -> Result<(), Failure> {
        message.encode(&mut self.unsent).map_err(|error| Failure::new("54000", error))
    }

    pub(crate) fn send_failure(&mut self, failure: &Failure, severity: &str) {
        let fields = [
            (b'S', severity.to_owned()),
            (b'V', severity.to_owned()),
            (b'C', failure.0.sqlstate().to_owned()),
            (b'M', failure.to_string()),
        ];
        let fields = fields.into_iter().chain(failure.0.hint().map(|hint| (b'H', hint.to_owned())));
        let fields =
            fields.chain(failure.0.position().map(|before| (b'P', (before + 1).to_string())));
        let fields =
            fields.map(|(kind, text)| (kind, text.replace('\0', "").chars().take(4000).collect()));
        let _ =
            self.send(PgWireBackendMessage::ErrorResponse(ErrorResponse::new(fields.collect())));
    }

    pub(crate) fn send_notice(&mut self, severity: &str, message: &str) {
        let code = if severity == "WARNING" { "01000" } else { "00000" };
        let fields = [(b'S', severity), (b'V', severity), (b'C', code), (b'M', message)]
            .map(|(kind, text)| (kind, text.replace('\0', "")));
        let _ = self.send(PgWireBackendMessage::NoticeResponse(NoticeResponse::new(fields.into())));
    }

    pub(crate) async fn flush(&mut self) -> Result<(), Failure> {
        self.client.output.write_all_buf(&mut self.unsent).await.map_err(|_| lost())
    }
}
