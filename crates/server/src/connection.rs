//! A client that has logged in: simple queries, prepared statements and portals.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use pgsluice_format::type_oid;
use pgsluice_sql::datafusion::arrow::array::RecordBatch;
use pgsluice_sql::{
    Destination, Failure, Outcome, OutputColumn, ResultStream, Session, Statement, Transaction,
};
use pgsluice_values::carrier::{binary, text};
use pgwire::messages::data::{
    DataRow, FieldDescription, NoData, ParameterDescription, RowDescription,
};
use pgwire::messages::extendedquery::{
    Bind, BindComplete, CloseComplete, Parse, ParseComplete, PortalSuspended,
};
use pgwire::messages::response::{
    CommandComplete, EmptyQueryResponse, ReadyForQuery, TransactionStatus,
};
use pgwire::messages::{PgWireBackendMessage as Out, PgWireFrontendMessage as In};

use crate::cancel::Cancel;
use crate::wire::{CONNECTION_LOST, Wire, violation};

const MAX_PREPARED: usize = 1000;
const MAX_PORTALS: usize = 100;
const FLUSH_BYTES: usize = 64 << 10;

struct Prepared {
    /// None for an empty query.
    statement: Option<Statement>,
    types: Vec<u32>,
}

struct Portal {
    statement: Option<Statement>,
    formats: Vec<i16>,
    /// Once it has started: the rows to come, and what is left of the last batch.
    running: Option<(ResultStream, Option<(RecordBatch, usize)>)>,
}

pub(crate) struct Connection<'a> {
    wire: &'a mut Wire,
    session: Session,
    cancel: Arc<Cancel>,
    prepared: HashMap<String, Prepared>,
    portals: HashMap<String, Portal>,
}

/// None, one for all, or one for each.
fn is_binary(formats: &[i16], index: usize) -> bool {
    formats.get(if formats.len() == 1 { 0 } else { index }) == Some(&1)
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

impl<'a> Connection<'a> {
    pub(crate) fn new(wire: &'a mut Wire, session: Session, cancel: Arc<Cancel>) -> Self {
        Self { wire, session, cancel, prepared: HashMap::new(), portals: HashMap::new() }
    }

    pub(crate) async fn run(mut self) -> Result<(), Failure> {
        let mut skips_until_sync = false;
        self.ready().await?;
        loop {
            let message = self.wire.receive().await?;
            let ends_exchange = matches!(message, In::Query(_) | In::Sync(_));
            let cancel = self.cancel.clone();
            let result = match message {
                In::Terminate(_) => return Ok(()),
                _ if skips_until_sync && !ends_exchange => continue,
                // One waiter for the whole message, so that no request falls between two batches.
                message => cancel.unless_requested(self.handle(message)).await,
            };
            if let Err(failure) = result {
                if failure.0.sqlstate() == CONNECTION_LOST {
                    return Ok(());
                }
                self.wire.send_failure(&failure, "ERROR");
                skips_until_sync = true;
                if self.session.transaction == Transaction::Open {
                    self.session.transaction = Transaction::Failed;
                }
            }
            if ends_exchange {
                skips_until_sync = false;
                self.ready().await?;
            } else if skips_until_sync || self.wire.unsent.len() > FLUSH_BYTES {
                self.wire.flush().await?;
            }
        }
    }

    async fn ready(&mut self) -> Result<(), Failure> {
        let status = match self.session.transaction {
            Transaction::None => TransactionStatus::Idle,
            Transaction::Open => TransactionStatus::Transaction,
            Transaction::Failed => TransactionStatus::Error,
        };
        if self.session.transaction != Transaction::Open {
            self.portals.clear();
        }
        self.wire.send(Out::ReadyForQuery(ReadyForQuery::new(status)))?;
        self.wire.flush().await
    }

    async fn handle(&mut self, message: In) -> Result<(), Failure> {
        match message {
            In::Query(query) => {
                let statements = Statement::split(&query.query)?;
                for statement in statements
                    .iter()
                    .cloned()
                    .map(Some)
                    .chain(statements.is_empty().then_some(None))
                {
                    self.execute(
                        &mut Portal { statement, formats: Vec::new(), running: None },
                        0,
                        true,
                    )
                    .await?;
                }
                Ok(())
            }
            In::Parse(parse) => self.parse(parse).await,
            In::Bind(bind) => self.bind(bind),
            In::Describe(describe) => {
                self.describe(describe.target_type == b'S', describe.name.unwrap_or_default()).await
            }
            In::Execute(execute) => {
                let name = execute.name.unwrap_or_default();
                let mut portal = self.portals.remove(&name).ok_or_else(|| no_portal(&name))?;
                self.execute(&mut portal, execute.max_rows.max(0) as usize, false).await?;
                self.portals.insert(name, portal);
                Ok(())
            }
            In::Close(close) => {
                let name = close.name.unwrap_or_default();
                if close.target_type == b'S' {
                    drop(self.prepared.remove(&name))
                } else {
                    drop(self.portals.remove(&name))
                }
                self.wire.send(Out::CloseComplete(CloseComplete::new()))
            }
            In::Flush(_) => self.wire.flush().await,
            In::Sync(_) => Ok(()),
            _ => Err(violation("that message is out of place")),
        }
    }

    async fn parse(&mut self, parse: Parse) -> Result<(), Failure> {
        let mut statements = Statement::split(&parse.query)?;
        if statements.len() > 1 {
            return Err(Failure::new(
                "42601",
                "cannot insert multiple commands into a prepared statement",
            ));
        } else if self.prepared.len() >= MAX_PREPARED && parse.name.is_some() {
            return Err(Failure::new(
                "54000",
                format_args!("a connection may have {MAX_PREPARED} prepared statements"),
            ));
        }
        let (statement, mut types) = (statements.pop(), parse.type_oids);
        if let Some(statement) = &statement {
            let inferred = watched(self.wire, self.session.parameter_types(statement)).await?;
            types.resize(types.len().max(inferred.len()), 0);
            types
                .iter_mut()
                .zip(inferred)
                .filter(|(declared, _)| [0, 705].contains(*declared))
                .for_each(|(declared, inferred)| *declared = inferred);
        }
        self.prepared.insert(parse.name.unwrap_or_default(), Prepared { statement, types });
        self.wire.send(Out::ParseComplete(ParseComplete::new()))
    }

    fn find(&self, name: &str) -> Result<&Prepared, Failure> {
        self.prepared.get(name).ok_or_else(|| {
            Failure::new("26000", format_args!("prepared statement {name:?} does not exist"))
        })
    }

    fn bind(&mut self, bind: Bind) -> Result<(), Failure> {
        let prepared = self.find(&bind.statement_name.unwrap_or_default())?;
        if bind.parameters.len() != prepared.types.len() {
            return Err(violation(format_args!(
                "{} parameters were given, and {} are needed",
                bind.parameters.len(),
                prepared.types.len()
            )));
        } else if self.portals.len() >= MAX_PORTALS {
            return Err(Failure::new(
                "54000",
                format_args!("a connection may have {MAX_PORTALS} portals"),
            ));
        }
        let parameters =
            bind.parameters.iter().zip(&prepared.types).enumerate().map(|(index, (bytes, oid))| {
                let form = if is_binary(&bind.parameter_format_codes, index) {
                    *oid
                } else {
                    type_oid::TEXT
                };
                Ok((bytes.as_ref().map(|bytes| binary::read(bytes, form)).transpose()?, *oid))
            });
        let parameters = parameters.collect::<Result<Vec<_>, Failure>>()?;
        let statement =
            prepared.statement.as_ref().map(|statement| statement.bind(&parameters)).transpose()?;
        self.portals.insert(
            bind.portal_name.unwrap_or_default(),
            Portal { statement, formats: bind.result_column_format_codes, running: None },
        );
        self.wire.send(Out::BindComplete(BindComplete::new()))
    }

    async fn describe(&mut self, is_statement: bool, name: String) -> Result<(), Failure> {
        let (statement, formats) = if is_statement {
            let Prepared { statement, types } = self.find(&name)?;
            let nulls: Vec<_> = types.iter().map(|oid| (None, *oid)).collect();
            let (statement, types) = (
                statement.as_ref().map(|statement| statement.bind(&nulls)).transpose()?,
                types.clone(),
            );
            self.wire.send(Out::ParameterDescription(ParameterDescription::new(types)))?;
            (statement, Vec::new())
        } else {
            self.portals
                .get(&name)
                .map(|portal| (portal.statement.clone(), portal.formats.clone()))
                .ok_or_else(|| no_portal(&name))?
        };
        let columns = if let Some(statement) = statement {
            watched(self.wire, self.session.columns(&statement)).await?
        } else {
            None
        };
        self.wire.send(
            columns.map_or(Out::NoData(NoData::new()), |columns| description(&columns, &formats)),
        )
    }

    /// 0 is no limit.
    async fn execute(
        &mut self,
        portal: &mut Portal,
        max_rows: usize,
        describes: bool,
    ) -> Result<(), Failure> {
        let Some(statement) = &portal.statement else {
            return self.wire.send(Out::EmptyQueryResponse(EmptyQueryResponse::new()));
        };
        let (rows, left) = match &mut portal.running {
            Some(running) => running,
            not_yet => {
                let destination = if portal.formats.contains(&1) {
                    Destination::Typed
                } else {
                    Destination::Text
                };
                match watched(self.wire, self.session.run(statement, destination)).await? {
                    Outcome::Done(tag) => return self.complete(tag),
                    Outcome::Rows(rows) => not_yet.insert((rows, None)),
                }
            }
        };
        if describes {
            self.wire.send(description(&rows.columns, &[]))?;
        }
        let (mut count, mut bytes) = (0, Vec::new());
        while max_rows == 0 || count < max_rows {
            let Some((batch, row)) = left.as_mut().filter(|(batch, row)| *row < batch.num_rows())
            else {
                match watched(self.wire, rows.next()).await? {
                    Some(batch) => *left = Some((batch, 0)),
                    None => return self.complete(format!("SELECT {count}")),
                }
                continue;
            };
            bytes.clear();
            write_row(batch, *row, &rows.columns, |at| is_binary(&portal.formats, at), &mut bytes)?;
            self.wire
                .send(Out::DataRow(DataRow::new(bytes[..].into(), rows.columns.len() as i16)))?;
            (*row, count) = (*row + 1, count + 1);
            if self.wire.unsent.len() > FLUSH_BYTES {
                self.wire.flush().await?;
            }
        }
        self.wire.send(Out::PortalSuspended(PortalSuspended::new()))
    }

    fn complete(&mut self, mut tag: String) -> Result<(), Failure> {
        match tag.strip_prefix("DEALLOCATE ") {
            Some("ALL") => self.prepared.clear(),
            Some(name) => {
                self.prepared.remove(name);
                tag = "DEALLOCATE".into();
            }
            None if tag == "DISCARD ALL" => self.prepared.clear(),
            None => {}
        }
        self.wire.send(Out::CommandComplete(CommandComplete::new(tag)))
    }
}

fn no_portal(name: &str) -> Failure {
    Failure::new("34000", format_args!("portal {name:?} does not exist"))
}

fn description(columns: &[OutputColumn], formats: &[i16]) -> Out {
    let field = |(index, column): (usize, &OutputColumn)| {
        FieldDescription::new(
            column.name.clone(),
            0,
            0,
            column.type_oid,
            -1,
            column.modifier,
            is_binary(formats, index).into(),
        )
    };
    Out::RowDescription(RowDescription::new(columns.iter().enumerate().map(field).collect()))
}

/// One row's values, each after its length, in their text or binary forms.
fn write_row(
    batch: &RecordBatch,
    row: usize,
    columns: &[OutputColumn],
    is_binary: impl Fn(usize) -> bool,
    out: &mut Vec<u8>,
) -> Result<(), Failure> {
    for (index, (values, column)) in batch.columns().iter().zip(columns).enumerate() {
        let write = |out: &mut Vec<u8>| match is_binary(index) {
            true => binary::write(values, row, column.type_oid, out),
            false => text::write(values, row, out),
        };
        binary::with_length(out, values.is_null(row), write)?;
    }
    Ok(())
}
