//! Our answer to a statement that reads no table.

use std::sync::Arc;

use pgsluice_base::{Error, Result};
use pgsluice_bind::Statement;
use pgsluice_cluster::{Cluster, DatabaseInternals};
use pgsluice_datum::{Datum, Definitions, Env, Host, Settings, Ty};
use pgsluice_plan::direct::Tableless;
use pgsluice_plan::{Runner, Subquery};

use crate::Answer;

struct Domains;

impl Host for Domains {
    fn check_domain(&self, env: &Env, domain: &Ty, value: &Datum) -> Result<()> {
        pgsluice_plan::check_domain(env, domain, value)
    }
}

pub struct Ours {
    definitions: Arc<Definitions>,
    pub settings: Settings,
}

impl Ours {
    pub fn open(data: &std::path::Path, database: &str) -> Self {
        let database = Cluster::open(data, Default::default()).unwrap().database(database).unwrap();
        let mut settings = Settings::default();
        settings.define("session_authorization", "postgres");
        Self { definitions: Definitions::new(database.catalog().clone()), settings }
    }

    /// After an error it still has the columns, if the statement was bound.
    pub fn query(&mut self, sql: &str) -> Answer {
        let mut answer = Answer::default();
        let result = self.run(sql, &mut answer);
        Answer {
            error: result.err().map(|error| (error.sqlstate().into(), error.to_string())),
            ..answer
        }
    }

    fn run(&mut self, sql: &str, answer: &mut Answer) -> Result<()> {
        let settings = Arc::new(self.settings.clone());
        let env = Env::new(
            self.definitions.clone(),
            pgsluice_builtins::kernels(),
            settings,
            Arc::new(Domains),
        );
        let query = match pgsluice_bind::parse(sql)? {
            Statement::Query(select) => pgsluice_bind::query(&env, &select, &mut Vec::new())?,
            Statement::Set { name, values: Some(values), .. } => {
                self.settings.define(&name, env.check_setting(&name, &values.join(", "))?);
                return Ok(());
            }
            _ => return Err(Error::unsupported("only SELECT and SET are run here")),
        };
        for target in query.targets.iter().filter(|target| !target.is_junk) {
            let ty = env.definitions.ty(pgsluice_bind::expr_type(&env, &target.expr)?.0)?;
            answer.columns.push((target.name.clone().unwrap_or_default(), ty.base().oid.0));
        }
        let subquery = Subquery::new(pgsluice_plan::translate(&env, &query, &[])?);
        for row in &Tableless(&env).rows(&subquery, &[], None)?.rows {
            let texts = row.iter().zip(&subquery.plan.outputs).map(|(value, output)| {
                (!value.is_null()).then(|| env.output(&output.ty, value)).transpose()
            });
            answer.rows.push(texts.collect::<Result<_>>()?);
        }
        Ok(())
    }

    /// Where we and the server differ on the lines of a file.
    pub fn differences(&mut self, server: &mut crate::Client, file: &str) -> Vec<String> {
        let before = self.settings.clone();
        let lines = file.lines().filter(|line| !line.trim().is_empty() && !line.starts_with("--"));
        let differences = lines.filter_map(|sql| {
            let (mut ours, theirs) = (self.query(sql), server.query(sql));
            if ours.error.is_some() {
                ours = Answer { error: ours.error, ..Answer::default() };
            }
            (!ours.agrees_with(&theirs))
                .then(|| format!("{sql:.300}\n{}", ours.difference(&theirs)))
        });
        let differences = differences.collect();
        self.settings = before;
        server.query("reset all");
        differences
    }
}
