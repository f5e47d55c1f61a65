//! A failed request in our words. The library's own hold the URL and the server's whole answer,
//! either of which may hold a key.

use std::error::Error as _;

use object_store::client::{HttpError, HttpErrorKind};
use pgsluice_base::{Error, ErrorKind, remedy};

fn causes(error: &object_store::Error) -> impl Iterator<Item = &(dyn std::error::Error + 'static)> {
    std::iter::successors(error.source(), |cause| (*cause).source())
}

/// The library retries all else that may pass, but not a listing whose body was cut.
pub(crate) fn is_cut_off(error: &object_store::Error) -> bool {
    let mut kinds = causes(error).filter_map(|cause| cause.downcast_ref::<HttpError>());
    kinds.any(|it| !matches!(it.kind(), HttpErrorKind::Connect))
}

pub(crate) fn cut_off(url: &str) -> Error {
    Error::damaged(format_args!("{url} is cut off: it is shorter than it should be"))
}

pub(crate) fn describe(url: &str, endpoint: Option<&str>, error: &object_store::Error) -> Error {
    let text = error.to_string();
    let word_after = |mark: &str| {
        let (_, rest) = text.split_once(mark)?;
        rest.split(|c: char| !c.is_ascii_alphanumeric()).next()
    };
    let (status, code) = (word_after("status code: "), word_after("<Code>"));
    let failed = |why: &str| Error::new(ErrorKind::Io, format_args!("cannot read {url}: {why}"));
    let answer = format!("the server answers {}", code.or(status).unwrap_or_default());
    match (status, code) {
        (_, Some("InvalidObjectState" | "BlobArchived")) => failed("it is in a cold storage class")
            .with_hint("bring it back first, as with `aws s3api restore-object`"),
        (_, Some("NoSuchBucket" | "ContainerNotFound")) => {
            Error::invalid(format_args!("the bucket of {url} does not exist")).with_hint(remedy![
                "check its name, and ",
                Endpoint,
                " if it is not Amazon's"
            ])
        }
        (Some("404"), _) => Error::damaged(format_args!("{url} is missing, or has expired"))
            .with_hint("if old backups were being removed, run the command again"),
        (Some("412"), _) => failed("it changed while it was being read")
            .with_hint("run the command again, when nothing writes there"),
        (Some("416"), _) => cut_off(url),
        (Some("401" | "403"), _) | (_, Some("ExpiredToken" | "InvalidToken")) => failed(&answer)
            .with_hint("check the keys, and that they may list and get objects there"),
        _ if text.contains("redirect") || code == Some("AuthorizationHeaderMalformed") => {
            failed("the bucket is in another region").with_hint("set AWS_REGION")
        }
        (Some(_), _) => failed(&answer).with_hint("try again later"),
        (None, _) => {
            let why =
                causes(error).last().map(ToString::to_string).filter(|it| !it.contains("://"));
            let server = endpoint.map(|it| format!(", at {it}")).unwrap_or_default();
            let plain =
                if server.contains("https:") { "; a server without TLS needs http://" } else { "" };
            failed(&format!("{}{server}", why.as_deref().unwrap_or("the request failed")))
                .with_hint(remedy!["check the network, the keys and ", Endpoint, plain])
        }
    }
}
