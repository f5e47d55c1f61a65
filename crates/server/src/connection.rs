//! A client that has logged in: simple queries, prepared statements and portals.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use pgsluice_base::ErrorInternals;
use pgsluice_datum::Datum;
use pgsluice_sql::{Failure, Form, Outcome, Prepared, ResultStream, Session, Transaction};
use pgwire::messages::copy::{CopyData, CopyDone, CopyOutResponse};
use pgwire::messages::data::{DataRow, NoData, ParameterDescription};
use pgwire::messages::extendedquery::{
    Bind, BindComplete, CloseComplete, Parse, ParseComplete, PortalSuspended,
};
use pgwire::messages::response::{
    CommandComplete, EmptyQueryResponse, ReadyForQuery, TransactionStatus,
};
use pgwire::messages::startup::ParameterStatus;
use pgwire::messages::{PgWireBackendMessage as Out, PgWireFrontendMessage as In};

use crate::cancel::Cancel;
use crate::copy::CopyFormat;
use crate::rows::{description, form_of, write_row};
use crate::wire::{CONNECTION_LOST, Wire, violation};

const MAX_PORTALS: usize = 100;
const FLUSH_BYTES: usize = 64 << 10;

struct Portal {
    prepared: Arc<Prepared>,
    values: Vec<Datum>,
    formats: Vec<i16>,
    /// Of the transaction or savepoint with which it ends.
    level: u64,
    /// Once it has started: the rows to come, and the first word of its tag.
    running: Option<(ResultStream, &'static str)>,
}

pub(crate) struct Connection<'a> {
    wire: &'a mut Wire,
    session: Session,
    cancel: Arc<Cancel>,
    portals: HashMap<String, Portal>,
    /// The settings as the client knows them.
    reported: Vec<(&'static str, String)>,
}

/// Runs `work` until the client leaves.
async fn watched<T>(
    wire: &mut Wire,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    tokio::select! {
        biased;
        result = AssertUnwindSafe(work).catch_unwind() => result.unwrap_or_else(|_| Err(Failure::new("XX000", "internal error"))),
        failure = wire.until_lost() => Err(failure),
    }
}

/// The protocol counts characters of the whole query. The statement starts at byte `start` of it.
fn placed(query: &str, start: usize, failure: Failure) -> Failure {
    let before = failure
        .0
        .position()
        .and_then(|at| query.get(..start + at))
        .map(|text| text.chars().count());
    before.into_iter().fold(Failure(failure.0.without_position()), |failure, count| {
        Failure(failure.0.at_position(count))
    })
}

impl<'a> Connection<'a> {
    pub(crate) fn new(wire: &'a mut Wire, session: Session, cancel: Arc<Cancel>) -> Self {
        Self { wire, session, cancel, portals: HashMap::new(), reported: Vec::new() }
    }

    pub(crate) async fn run(mut self) -> Result<(), Failure> {
        let mut skips_until_sync = false;
        self.ready().await?;
        loop {
            let message = self.wire.receive().await?;
            let (ends_exchange, cancel) =
                (matches!(message, In::Query(_) | In::Sync(_)), self.cancel.clone());
            let result = match message {
                In::Terminate(_) => return Ok(()),
                In::Sync(_) => Ok(()),
                _ if skips_until_sync => continue,
                _ if self.wire.has_invalid_text => Err(Failure::not_utf8()),
                // One waiter for the whole message, so that no request falls between two batches.
                message => cancel.unless_requested(self.handle(message)).await,
            };
            self.send_notices();
            if let Err(failure) = result {
                if failure.0.sqlstate() == CONNECTION_LOST {
                    return Ok(());
                }
                self.wire.send_failure(&failure, "ERROR");
                self.session.fail();
                skips_until_sync = true;
            }
            if ends_exchange {
                skips_until_sync = false;
                self.ready().await?;
            } else if skips_until_sync || self.wire.unsent.len() > FLUSH_BYTES {
                self.wire.flush().await?;
            }
        }
    }

    fn send_notices(&mut self) {
        self.session
            .take_notices()
            .into_iter()
            .for_each(|(severity, message)| self.wire.send_notice(severity, &message));
    }

    async fn ready(&mut self) -> Result<(), Failure> {
        self.session.end_exchange();
        self.drop_ended_portals();
        let settings = self.session.reported_settings();
        for (name, value) in settings.iter().filter(|it| !self.reported.contains(it)) {
            self.wire
                .send(Out::ParameterStatus(ParameterStatus::new((*name).into(), value.clone())))?;
        }
        self.reported = settings;
        let status = match self.session.transaction() {
            Transaction::None => TransactionStatus::Idle,
            Transaction::Open => TransactionStatus::Transaction,
            Transaction::Failed => TransactionStatus::Error,
        };
        self.wire.send(Out::ReadyForQuery(ReadyForQuery::new(status)))?;
        self.wire.flush().await
    }

    fn drop_ended_portals(&mut self) {
        self.portals.retain(|_, portal| self.session.has_level(portal.level));
    }

    async fn handle(&mut self, message: In) -> Result<(), Failure> {
        match message {
            In::Query(query) => self.query(&query.query).await,
            In::Parse(parse) => self.parse(parse).await,
            In::Bind(bind) => self.bind(bind),
            In::Describe(describe) => {
                self.describe(describe.target_type == b'S', &describe.name.unwrap_or_default())
            }
            In::Execute(execute) => {
                let name = execute.name.unwrap_or_default();
                let mut portal = self.portals.remove(&name).ok_or_else(|| no_portal(&name))?;
                let result = self.session.check_not_failed(&portal.prepared);
                if result.is_ok() {
                    self.execute(
                        &mut portal,
                        usize::try_from(execute.max_rows).ok().filter(|rows| *rows > 0),
                        false,
                    )
                    .await?;
                }
                self.portals.insert(name, portal);
                self.drop_ended_portals();
                result
            }
            In::Close(close) => {
                let name = close.name.unwrap_or_default();
                if close.target_type == b'S' {
                    self.session.forget(&name)
                } else {
                    drop(self.portals.remove(&name))
                }
                self.wire.send(Out::CloseComplete(CloseComplete::new()))
            }
            In::Flush(_) => self.wire.flush().await,
            _ => Err(violation("that message is out of place")),
        }
    }

    async fn query(&mut self, query: &str) -> Result<(), Failure> {
        self.session.forget("");
        self.portals.remove("");
        let statements = pgsluice_sql::split(query);
        for range in statements.iter().filter(|_| statements.len() > 1) {
            Session::check_syntax(&query[range.clone()])
                .map_err(|failure| placed(query, range.start, failure))?;
        }
        for range in statements.iter().cloned().chain(statements.is_empty().then_some(0..0)) {
            let run = async {
                let prepared =
                    watched(self.wire, self.session.prepare(&query[range.clone()], &[])).await?;
                if !prepared.parameters.is_empty() {
                    return Err(Failure::new(
                        "42P02",
                        format_args!("there is no parameter ${}", prepared.parameters.len()),
                    ));
                }
                self.execute(
                    &mut Portal {
                        prepared,
                        values: Vec::new(),
                        formats: Vec::new(),
                        level: 0,
                        running: None,
                    },
                    None,
                    true,
                )
                .await
            };
            run.await.map_err(|failure| placed(query, range.start, failure))?;
        }
        Ok(())
    }

    async fn parse(&mut self, parse: Parse) -> Result<(), Failure> {
        let (name, query) = (parse.name.unwrap_or_default(), &parse.query);
        if name.is_empty() {
            self.session.forget("");
        }
        let range = match &pgsluice_sql::split(query)[..] {
            [] => 0..0,
            [only] => only.clone(),
            _ => {
                return Err(Failure::new(
                    "42601",
                    "cannot insert multiple commands into a prepared statement",
                ));
            }
        };
        let prepared =
            watched(self.wire, self.session.prepare(&query[range.clone()], &parse.type_oids)).await;
        self.session
            .keep(&name, prepared.map_err(|failure| placed(query, range.start, failure))?)?;
        self.wire.send(Out::ParseComplete(ParseComplete::new()))
    }

    fn bind(&mut self, bind: Bind) -> Result<(), Failure> {
        let (name, prepared) = (
            bind.portal_name.unwrap_or_default(),
            self.session.prepared(&bind.statement_name.unwrap_or_default())?,
        );
        let (given, needed, formats) =
            (bind.parameters.len(), prepared.parameters.len(), bind.result_column_format_codes);
        self.session.check_not_failed(&prepared)?;
        let fits = |formats: &[i16], count: usize| {
            (formats.len() <= 1 || formats.len() == count)
                && formats.iter().all(|it| (0..=1).contains(it))
        };
        if given != needed {
            return Err(violation(format_args!(
                "{given} parameters were given, and {needed} are needed"
            )));
        } else if !fits(&bind.parameter_format_codes, given)
            || prepared.columns.as_ref().is_some_and(|it| !fits(&formats, it.len()))
        {
            return Err(violation("the formats do not fit the parameters or the columns"));
        } else if !name.is_empty() && self.portals.contains_key(&name) {
            return Err(Failure::new("42P03", format_args!("cursor \"{name}\" already exists")));
        } else if self.portals.len() >= MAX_PORTALS {
            return Err(Failure::new(
                "54000",
                format_args!("a connection may have {MAX_PORTALS} portals"),
            ));
        }
        let values = bind.parameters.iter().zip(&prepared.parameters).enumerate().map(
            |(index, (bytes, ty))| {
                let is_binary = form_of(&bind.parameter_format_codes, index) == Form::Binary;
                self.session.parameter(ty, bytes.as_deref(), is_binary)
            },
        );
        let values = values.collect::<Result<_, _>>()?;
        self.portals.insert(
            name,
            Portal { prepared, values, formats, level: self.session.level(), running: None },
        );
        self.wire.send(Out::BindComplete(BindComplete::new()))
    }

    fn describe(&mut self, is_statement: bool, name: &str) -> Result<(), Failure> {
        if !is_statement && let Some(columns) = self.session.cursor_columns(name) {
            return self.wire.send(description(columns, &[]));
        }
        let (prepared, formats) = if is_statement {
            let prepared = self.session.prepared(name)?;
            let types = prepared.parameters.iter().map(|ty| ty.oid.0).collect();
            self.wire.send(Out::ParameterDescription(ParameterDescription::new(types)))?;
            (prepared, &[][..])
        } else {
            self.portals
                .get(name)
                .map(|portal| (portal.prepared.clone(), &portal.formats[..]))
                .ok_or_else(|| no_portal(name))?
        };
        self.wire.send(
            prepared
                .columns
                .as_ref()
                .map_or(Out::NoData(NoData::new()), |columns| description(columns, formats)),
        )
    }

    async fn execute(
        &mut self,
        portal: &mut Portal,
        max_rows: Option<usize>,
        is_simple: bool,
    ) -> Result<(), Failure> {
        let (rows, tag) = match &mut portal.running {
            Some(running) => running,
            _ if portal.prepared.is_empty() => {
                return self.wire.send(Out::EmptyQueryResponse(EmptyQueryResponse::new()));
            }
            not_yet => match watched(self.wire, self.session.run(&portal.prepared, &portal.values))
                .await?
            {
                Outcome::Done(tag) => return self.complete(tag),
                Outcome::Copy(rows, options) => return self.copy(rows, &options).await,
                Outcome::Rows { rows, tag, is_binary } => {
                    portal.formats.extend((is_binary && is_simple).then_some(1));
                    not_yet.insert((rows, tag))
                }
            },
        };
        if is_simple {
            self.wire.send(description(&rows.columns, &portal.formats))?;
        }
        let (mut count, max_rows, mut bytes) = (0, max_rows.unwrap_or(usize::MAX), Vec::new());
        while count < max_rows {
            let Some(batch) =
                watched(self.wire, rows.next(max_rows - count, |at| form_of(&portal.formats, at)))
                    .await?
            else {
                rows.pause();
                return self.complete(if ["SELECT", "FETCH"].contains(tag) {
                    format!("{tag} {count}")
                } else {
                    (*tag).to_owned()
                });
            };
            for row in 0..batch.num_rows() {
                bytes.clear();
                write_row(&batch, row, &mut bytes);
                self.send_soon(Out::DataRow(DataRow::new(
                    bytes[..].into(),
                    batch.num_columns() as i16,
                )))
                .await?;
            }
            count += batch.num_rows();
        }
        rows.pause();
        self.wire.send(Out::PortalSuspended(PortalSuspended::new()))
    }

    async fn copy(
        &mut self,
        mut rows: ResultStream,
        options: &[(String, Vec<String>)],
    ) -> Result<(), Failure> {
        let (format, width, mut count) =
            (CopyFormat::new(options, &rows.columns)?, rows.columns.len(), 0);
        let code = format.form() == Form::Binary;
        self.wire.send(Out::CopyOutResponse(CopyOutResponse::new(
            code.into(),
            width as i16,
            vec![code.into(); width],
        )))?;
        // Clients expect the binary form's header in one message with what follows it.
        let mut head = format.start(&rows.columns);
        let header = head.take_if(|_| !code);
        let mut data = |bytes: Vec<u8>| {
            Out::CopyData(CopyData::new(
                if let Some(head) = head.take() { [head, bytes].concat() } else { bytes }.into(),
            ))
        };
        header.into_iter().try_for_each(|bytes| self.wire.send(data(bytes)))?;
        while let Some(batch) = watched(self.wire, rows.next(usize::MAX, |_| format.form())).await?
        {
            for row in 0..batch.num_rows() {
                self.send_soon(data(format.row(&batch, row))).await?;
            }
            count += batch.num_rows();
        }
        format.end().into_iter().try_for_each(|bytes| self.wire.send(data(bytes)))?;
        self.wire.send(Out::CopyDone(CopyDone::new()))?;
        self.complete(format!("COPY {count}"))
    }

    async fn send_soon(&mut self, message: Out) -> Result<(), Failure> {
        self.wire.send(message)?;
        if self.wire.unsent.len() > FLUSH_BYTES { self.wire.flush().await } else { Ok(()) }
    }

    fn complete(&mut self, tag: String) -> Result<(), Failure> {
        self.send_notices();
        self.wire.send(Out::CommandComplete(CommandComplete::new(tag)))
    }
}

fn no_portal(name: &str) -> Failure {
    Failure::new("34000", format_args!("portal \"{name}\" does not exist"))
}
