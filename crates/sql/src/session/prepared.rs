//! Statements that are parsed and bound, under the names that the protocol and `PREPARE` share.

use std::sync::Arc;

use pgsluice_base::{ErrorInternals, ErrorKind};
use pgsluice_bind::{Statement, TypeName, ast};
use pgsluice_datum::{Datum, Env, Ty};
use pgsluice_format::{Oid, type_oid};
use pgsluice_plan::Plan;
use pgsluice_tree::{EntrySource, Expr, Query, TargetEntry};

use super::{ALL_SETTINGS, PLAN_COLUMN, Session, dialect, read_only};
use crate::runtime::blocking;
use crate::{Failure, OutputColumn, ResultStream, stack};

const MAX_PREPARED: usize = 1000;

pub(super) enum Text {
    Empty,
    Parsed(Arc<Statement>),
    /// Only DataFusion's grammar takes it.
    Foreign(String),
}

/// A query, with its columns.
type Bound = (Arc<Query>, Vec<OutputColumn>);

pub struct Prepared {
    pub(super) text: Text,
    pub(super) source: Arc<str>,
    /// Under which its names were resolved.
    search_path: String,

    query: Option<Bound>,
    pub parameters: Vec<Ty>,
    /// Of the rows that it gives, if it gives any.
    pub columns: Option<Vec<OutputColumn>>,
}

fn origin(query: &Query, target: &TargetEntry) -> Option<(Oid, i16)> {
    let Expr::Var(var) = &target.expr else { return None };
    let EntrySource::Relation(entry) = &query.range_table.get(var.entry.checked_sub(1)?)?.source
    else {
        return None;
    };
    Some((entry.relation, var.column))
}

fn bind(env: &Env, statement: &Statement, types: &mut Vec<Oid>) -> Result<Option<Bound>, Failure> {
    let select = match statement {
        Statement::Query(select)
        | Statement::Declare { query: select, .. }
        | Statement::CopyTo { query: select, .. } => select,
        Statement::Explain { statement, .. } => return bind(env, statement, types),
        Statement::Write(verb) => return Err(read_only(verb)),
        _ => return Ok(None),
    };
    let query = pgsluice_bind::query(env, select, types)?;
    let columns = query.targets.iter().filter(|target| !target.is_junk).map(|target| {
        let (ty, modifier) = pgsluice_bind::expr_type(env, &target.expr)?;
        let column = OutputColumn::new(
            target.name.as_deref().unwrap_or("?column?"),
            &env.definitions.ty(ty)?,
            modifier,
        );
        Ok(OutputColumn { origin: origin(&query, target), ..column })
    });
    let columns = columns.collect::<Result<_, Failure>>()?;
    Ok(Some((query.into(), columns)))
}

impl Prepared {
    pub fn is_empty(&self) -> bool {
        matches!(self.text, Text::Empty)
    }

    pub(super) fn query_columns(&self) -> &[OutputColumn] {
        self.query.as_ref().map_or(&[], |(_, columns)| columns)
    }

    pub(super) async fn plan(&self, env: &Env, values: &[Datum]) -> Result<Plan, Failure> {
        let (query, _) =
            self.query.clone().ok_or_else(|| Failure::unsupported("only a query has a plan"))?;
        let (env, values) = (
            env.clone(),
            self.parameters.iter().cloned().zip(values.iter().cloned()).collect::<Vec<_>>(),
        );
        Ok(blocking(move || {
            Ok(stack::with_room(|| pgsluice_plan::translate(&env, &query, &values)))
        })
        .await?
        .map_err(ErrorInternals::without_position)?)
    }
}

impl Session {
    /// One statement. A parameter's type is inferred where `types` lacks it, or has zero.
    pub async fn prepare(&mut self, text: &str, types: &[u32]) -> Result<Arc<Prepared>, Failure> {
        let source = text.into();
        let (text, syntax_error) = match stack::with_room(|| pgsluice_bind::parse(text)) {
            _ if pgsluice_bind::split(text).is_empty() => (Text::Empty, None),
            Ok(statement) => (Text::Parsed(statement.into()), None),
            Err(error) if error.sqlstate() == "42601" && dialect::accepts(text) => {
                (Text::Foreign(text.to_owned()), Some(error))
            }
            Err(error) => return Err(error.into()),
        };
        self.check_text(&text)?;
        let (env, types) = (
            self.env(),
            types.iter().map(|oid| Oid(if *oid == type_oid::UNKNOWN { 0 } else { *oid })),
        );
        self.prepare_parsed(&env, text, source, types.collect()).await.map_err(|failure| {
            match syntax_error {
                // A slip of the pen is likelier than another dialect.
                Some(error) if failure.0.kind() != ErrorKind::Cancelled => Failure(error)
                    .with_hint(format!("read as DataFusion's SQL, it fails too: {failure}")),
                _ => failure,
            }
        })
    }

    async fn prepare_parsed(
        &mut self,
        env: &Env,
        text: Text,
        source: Arc<str>,
        mut types: Vec<Oid>,
    ) -> Result<Arc<Prepared>, Failure> {
        let (query, columns) = match &text {
            Text::Empty => (None, None),
            Text::Foreign(text) => (None, Some(dialect::columns(&self.context, env, text).await?)),
            Text::Parsed(statement) => {
                let (own_env, own) = (env.clone(), statement.clone());
                let query;
                (query, types) = blocking(move || {
                    Ok((stack::with_room(|| bind(&own_env, &own, &mut types))?, types))
                })
                .await?;
                let columns = match &**statement {
                    Statement::Query(_) => query.as_ref().map(|(_, columns)| columns.clone()),
                    Statement::Explain { .. } => {
                        Some(ResultStream::text_columns(env, &[PLAN_COLUMN])?)
                    }
                    Statement::Show(Some(name)) => Some(ResultStream::text_columns(
                        env,
                        &[env.settings.entry(name).map_or(name, |(name, _)| name)],
                    )?),
                    Statement::Show(None) => Some(ResultStream::text_columns(env, &ALL_SETTINGS)?),
                    Statement::Execute { name, .. } => self.prepared(name)?.columns.clone(),
                    Statement::Fetch { name, is_move: false, .. } => {
                        self.cursors.get(name).map(|cursor| cursor.columns.clone())
                    }
                    _ => None,
                };
                (query, columns)
            }
        };
        let known = |oid: &Oid| {
            env.definitions
                .find_type_row(*oid)
                .map(|row| row.map_or(Oid(type_oid::TEXT), |row| row.oid))
        };
        let parameters =
            types.iter().map(|oid| env.definitions.ty(known(oid)?)).collect::<Result<_, _>>()?;
        Ok(Arc::new(Prepared {
            text,
            source,
            search_path: env.setting("search_path").into(),
            query,
            parameters,
            columns,
        }))
    }

    /// Under another search path its names may mean other things.
    pub(super) async fn bound_again(
        &mut self,
        env: &Env,
        prepared: &Prepared,
    ) -> Result<Option<Arc<Prepared>>, Failure> {
        let (Text::Parsed(statement), Some(_), false) =
            (&prepared.text, &prepared.query, prepared.search_path == env.setting("search_path"))
        else {
            return Ok(None);
        };
        let types = prepared.parameters.iter().map(|ty| ty.oid).collect();
        let again = self
            .prepare_parsed(env, Text::Parsed(statement.clone()), prepared.source.clone(), types)
            .await?;
        let shape = |it: &Prepared| {
            it.query_columns()
                .iter()
                .map(|it| (it.name.clone(), it.ty.oid, it.modifier))
                .collect::<Vec<_>>()
        };
        if shape(&again) == shape(prepared) {
            Ok(Some(again))
        } else {
            Err(Failure::unsupported("cached plan must not change result type"))
        }
    }

    /// A simple query runs none of its statements unless all can be parsed.
    pub fn check_syntax(text: &str) -> Result<(), Failure> {
        match stack::with_room(|| pgsluice_bind::parse(text)) {
            Err(error) if error.sqlstate() == "42601" && !dialect::accepts(text) => {
                Err(error.into())
            }
            _ => Ok(()),
        }
    }

    /// The unnamed one is replaced.
    pub fn keep(&mut self, name: &str, prepared: Arc<Prepared>) -> Result<(), Failure> {
        if !name.is_empty() && self.prepared.contains_key(name) {
            return Err(Failure::new(
                "42P05",
                format_args!("prepared statement \"{name}\" already exists"),
            ));
        } else if !name.is_empty() && self.prepared.len() >= MAX_PREPARED {
            return Err(Failure::new(
                "54000",
                format_args!("a connection may have {MAX_PREPARED} prepared statements"),
            ));
        }
        self.prepared.insert(name.to_owned(), prepared);
        Ok(())
    }

    pub fn prepared(&self, name: &str) -> Result<Arc<Prepared>, Failure> {
        self.prepared.get(name).cloned().ok_or_else(|| {
            Failure::new("26000", format_args!("prepared statement \"{name}\" does not exist"))
        })
    }

    pub fn forget(&mut self, name: &str) {
        self.prepared.remove(name);
    }

    /// A parameter's value, from its text or its binary form.
    pub fn parameter(
        &mut self,
        ty: &Ty,
        bytes: Option<&[u8]>,
        is_binary: bool,
    ) -> Result<Datum, Failure> {
        let Some(bytes) = bytes else {
            return Ok(
                pgsluice_plan::check_domain(&self.env(), ty, &Datum::Null).map(|()| Datum::Null)?
            );
        };
        let text = || {
            str::from_utf8(bytes).ok().filter(|it| !it.contains('\0')).ok_or_else(Failure::not_utf8)
        };
        Ok(if is_binary {
            self.env().receive(ty, bytes, -1)?
        } else {
            self.env().input(ty, text()?, -1)?
        })
    }

    pub(super) async fn prepare_by_sql(
        &mut self,
        env: &Env,
        name: &str,
        types: &[TypeName],
        statement: &Statement,
    ) -> Result<&'static str, Failure> {
        let types = types
            .iter()
            .map(|it| Ok(pgsluice_bind::type_name(env, it)?.0))
            .collect::<Result<_, Failure>>()?;
        let prepared = self
            .prepare_parsed(env, Text::Parsed(statement.clone().into()), name.into(), types)
            .await?;
        self.keep(name, prepared).map(|()| "PREPARE")
    }

    pub(super) fn deallocate(&mut self, name: Option<&str>) -> Result<&'static str, Failure> {
        match name {
            Some(name) => self.prepared(name).map(|_| self.forget(name)).map(|()| "DEALLOCATE"),
            None => {
                self.prepared.retain(|name, _| name.is_empty());
                Ok("DEALLOCATE ALL")
            }
        }
    }

    /// Of `EXECUTE`.
    pub(super) fn arguments(
        &self,
        env: &Env,
        name: &str,
        args: &[ast::Expr],
    ) -> Result<(Arc<Prepared>, Vec<Datum>), Failure> {
        let prepared = self.prepared(name)?;
        if args.len() != prepared.parameters.len() {
            return Err(Failure::new(
                "42601",
                format_args!("wrong number of parameters for prepared statement \"{name}\""),
            ));
        } else if matches!(&prepared.text, Text::Parsed(statement) if matches!(**statement, Statement::Execute { .. }))
        {
            return Err(Failure::unsupported("EXECUTE of an EXECUTE is not supported"));
        }
        let values = args.iter().zip(&prepared.parameters).map(|(arg, ty)| {
            pgsluice_plan::evaluate_constant(
                env,
                &pgsluice_bind::expression(env, arg, Some(ty.oid))?,
            )
        });
        let values = stack::with_room(|| values.collect::<Result<_, _>>())?;
        Ok((prepared, values))
    }
}
