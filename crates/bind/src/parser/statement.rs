//! Statements other than queries.

use pgsluice_base::Result;

use super::Parser;
use crate::ast::{Direction, Statement, TransactionModes};
use crate::errors::{SYNTAX, UNSUPPORTED, fail};
use crate::keywords::Class;
use crate::lexer::Kind;

#[rustfmt::skip]
const WRITES: [&str; 24] = [
    "alter", "analyse", "analyze", "call", "checkpoint", "cluster", "comment", "create", "delete", "do", "drop", "grant",
    "import", "insert", "load", "merge", "notify", "reassign", "refresh", "reindex", "revoke", "truncate", "update", "vacuum",
];

const TWO_WORD_WRITES: [&str; 3] = ["security label", "commit prepared", "rollback prepared"];

/// Settings that have words of their own.
const SETTINGS: [(&str, &str); 3] = [
    ("time zone", "timezone"),
    ("transaction isolation level", "transaction_isolation"),
    ("session authorization", "session_authorization"),
];

impl Parser<'_> {
    pub(super) fn statement(&mut self) -> Result<Statement> {
        let prepares = self.peek(2).kind == Kind::String;
        let mut writes = WRITES
            .into_iter()
            .chain(TWO_WORD_WRITES)
            .chain(prepares.then_some("prepare transaction"));
        if let Some(verb) = writes.find(|it| self.is(it)) {
            return Err(self.found_write(verb));
        }
        let read: fn(&mut Self) -> Result<Statement> = match self.word(0) {
            "explain" => Self::explain,
            "set" => Self::set,
            "reset" => |this| this.setting_or_all().map(Statement::Reset),
            "show" => |this| this.setting_or_all().map(Statement::Show),
            "begin" => |this| {
                this.take_any(&["work", "transaction"]);
                Ok(Statement::Begin { tag: "BEGIN", modes: this.transaction_modes()? })
            },
            "start" => |this| {
                this.expect("transaction")?;
                Ok(Statement::Begin { tag: "START TRANSACTION", modes: this.transaction_modes()? })
            },
            "commit" | "end" => |this| Ok(Statement::Commit { chains: this.chains() }),
            "abort" => |this| Ok(Statement::Rollback { chains: this.chains() }),
            "rollback" => |this| match this.take_any(&["to", "work to", "transaction to"]) {
                true => this.name_after("savepoint").map(Statement::RollbackTo),
                false => Ok(Statement::Rollback { chains: this.chains() }),
            },
            "savepoint" => |this| this.name().map(Statement::Savepoint),
            "release" => |this| this.name_after("savepoint").map(Statement::Release),
            "declare" => Self::declare,
            "fetch" => |this| this.fetch(false),
            "move" => |this| this.fetch(true),
            "close" => |this| this.name_or_all().map(Statement::Close),
            "prepare" => Self::prepare,
            "execute" => |this| {
                Ok(Statement::Execute { name: this.name()?, args: this.optional_list(Self::expr)? })
            },
            "deallocate" => |this| {
                this.skip_noise("prepare");
                this.name_or_all().map(Statement::Deallocate)
            },
            "discard" => |this| {
                let kinds = [
                    ("all", "ALL"),
                    ("plans", "PLANS"),
                    ("sequences", "SEQUENCES"),
                    ("temp", "TEMP"),
                    ("temporary", "TEMP"),
                ];
                this.expect_choice(&kinds).map(Statement::Discard)
            },
            "copy" => Self::copy,
            "listen" => |this| this.name().map(|_| Statement::Listen),
            "unlisten" => |this| {
                if this.take("*") {
                    Ok(Statement::Unlisten)
                } else {
                    this.name().map(|_| Statement::Unlisten)
                }
            },
            "lock" => Self::lock,
            _ => return self.select().map(Statement::Query),
        };
        self.next += 1;
        read(self)
    }

    /// Passes over a word that is optional, unless it is the name that must follow.
    fn skip_noise(&mut self, word: &str) {
        if self.class(1).is_some() {
            self.take(word);
        }
    }

    fn name_after(&mut self, noise: &str) -> Result<String> {
        self.skip_noise(noise);
        self.name()
    }

    fn name_or_all(&mut self) -> Result<Option<String>> {
        if self.take("all") { Ok(None) } else { self.name().map(Some) }
    }

    fn explain(&mut self) -> Result<Statement> {
        let mut analyzes = false;
        if self.is("(") && !self.is_subquery(0) {
            let at = self.at();
            for (name, values) in self.options()? {
                if name == "format" && values.iter().any(|it| !it.eq_ignore_ascii_case("text")) {
                    fail!(at, "0A000", "EXPLAIN in another format than text is not supported");
                } else if name == "analyze" || name == "analyse" {
                    analyzes = match values.first().map(|it| it.to_ascii_lowercase()).as_deref() {
                        None | Some("true" | "on" | "1") => true,
                        Some("false" | "off" | "0") => false,
                        Some(_) => fail!(at, SYNTAX, "analyze requires a Boolean value"),
                    };
                }
            }
        } else {
            analyzes = self.take_any(&["analyze", "analyse"]);
            self.take("verbose");
        }
        let statement = match self.word(0) {
            "execute" | "declare" | "create" | "refresh" => self.statement()?,
            _ => Statement::Query(self.select()?),
        };
        Ok(Statement::Explain { analyzes, statement: Box::new(statement) })
    }

    fn prepare(&mut self) -> Result<Statement> {
        let (name, types) = (self.name()?, self.optional_list(Self::type_name)?);
        self.expect("as")?;
        Ok(Statement::Prepare {
            name,
            types,
            statement: Box::new(Statement::Query(self.select()?)),
        })
    }

    fn setting_name(&mut self) -> Result<String> {
        Ok(self.dotted_name()?.join("."))
    }

    fn setting_or_all(&mut self) -> Result<Option<String>> {
        if self.take("all") {
            return Ok(None);
        }
        self.choose(&SETTINGS).map_or_else(|| self.setting_name(), |it| Ok(it.into())).map(Some)
    }

    pub(super) fn setting_value(&mut self) -> Result<String> {
        let sign = self.choose(&[("-", "-"), ("+", "")]);
        match self.kind() {
            Kind::Integer(_) => Ok(format!("{}{}", sign.unwrap_or(""), self.integer()?)),
            Kind::Number => Ok(format!("{}{}", sign.unwrap_or(""), self.advance())),
            kind => {
                let is_word = self.class(0).is_some_and(|it| it != Class::Reserved)
                    || matches!(self.word(0), "true" | "false" | "on");
                self.advance_if(sign.is_none() && (is_word || kind == Kind::String))
            }
        }
    }

    fn set(&mut self) -> Result<Statement> {
        let is_assignment = |this: &Self| matches!(this.word(1), "to" | "=" | ".");
        let has_scope = !is_assignment(self)
            && !self.is("session authorization")
            && !self.is("session characteristics");
        let is_local =
            has_scope && self.choose(&[("local", true), ("session", false)]) == Some(true);
        let at = self.at();
        if !is_assignment(self) {
            if self.is("transaction snapshot") || self.is("constraints") || self.is("catalog") {
                let what = self.choose(&[("constraints", "CONSTRAINTS"), ("catalog", "CATALOG")]);
                fail!(
                    at,
                    UNSUPPORTED,
                    "SET {} is not supported",
                    what.unwrap_or("TRANSACTION SNAPSHOT")
                );
            }
            if let Some(is_default) = self
                .choose(&[("transaction", false), ("session characteristics as transaction", true)])
            {
                return if self.is_at_end() {
                    Err(self.unexpected())
                } else {
                    Ok(Statement::SetTransaction { modes: self.transaction_modes()?, is_default })
                };
            }
            let worded = [
                ("time zone", "timezone"),
                ("session authorization", "session_authorization"),
                ("names", "client_encoding"),
                ("schema", "search_path"),
                ("role", "role"),
                ("xml option", "xmloption"),
            ];
            if let Some(name) = self.choose(&worded) {
                let values = self.worded_value(name)?.map(|it| vec![it]);
                return Ok(Statement::Set { name: name.into(), values, is_local });
            }
        }
        let name = self.setting_name()?;
        self.expect_choice(&[("to", ()), ("=", ())])?;
        let values =
            if self.take("default") { None } else { Some(self.list(Self::setting_value)?) };
        Ok(Statement::Set { name, values, is_local })
    }

    fn worded_value(&mut self, name: &str) -> Result<Option<String>> {
        let is_zone = name == "timezone";
        if self.take("default")
            || is_zone && self.take("local")
            || name == "client_encoding" && self.is_at_end()
        {
            return Ok(None);
        }
        if !is_zone || !self.take("interval") {
            return self.setting_value().map(Some);
        }
        self.optional_list(Self::integer)?;
        let text = self.string()?;
        let is_hours =
            !self.take("hour to minute") && self.take("hour") && text.parse::<i32>().is_ok();
        Ok(Some(if is_hours { text } else { format!("INTERVAL '{text}'") }))
    }

    fn transaction_modes(&mut self) -> Result<TransactionModes> {
        let mut modes = TransactionModes::default();
        let mut is_due = false;
        while is_due || !self.is_at_end() {
            if self.take("isolation level") {
                let levels =
                    ["read uncommitted", "read committed", "repeatable read", "serializable"];
                modes.isolation = Some(self.expect_choice(&levels.map(|it| (it, it)))?);
            } else if self.take("read") {
                modes.is_read_only = Some(self.expect_choice(&[("only", true), ("write", false)])?);
            } else {
                modes.is_deferrable =
                    Some(self.expect_choice(&[("deferrable", true), ("not deferrable", false)])?);
            }
            is_due = self.take(",");
        }
        Ok(modes)
    }

    fn chains(&mut self) -> bool {
        self.take_any(&["work", "transaction"]);
        self.choose(&[("and chain", true), ("and no chain", false)]) == Some(true)
    }

    fn declare(&mut self) -> Result<Statement> {
        let (name, mut is_binary, mut scrolls) = (self.name()?, false, None);
        while !self.take("cursor") {
            let at = self.at();
            if self.take("binary") {
                is_binary = true;
            } else if !self.take_any(&["asensitive", "insensitive"]) {
                let choice = self.expect_choice(&[("scroll", true), ("no scroll", false)])?;
                if scrolls.replace(choice) == Some(!choice) {
                    fail!(at, "42P11", "cannot specify both SCROLL and NO SCROLL");
                }
            }
        }
        let is_held = self.choose(&[("with hold", true), ("without hold", false)]) == Some(true);
        self.expect("for")?;
        Ok(Statement::Declare { name, is_binary, scrolls, is_held, query: self.select()? })
    }

    fn fetch(&mut self, is_move: bool) -> Result<Statement> {
        use Direction::{Absolute, Backward, Forward, Relative};
        let is_only_name = self.peek(1).kind == Kind::End || self.word(1) == ";";
        let fixed = [
            ("next", Forward(1)),
            ("prior", Backward(1)),
            ("first", Absolute(1)),
            ("last", Absolute(-1)),
        ];
        let direction = if is_only_name {
            Forward(1)
        } else if let Some(direction) = self.choose(&fixed) {
            direction
        } else if self.take("absolute") {
            Absolute(self.signed_integer()?)
        } else if self.take("relative") {
            Relative(self.signed_integer()?)
        } else {
            let is_backward = self.choose(&[("backward", true), ("forward", false)]) == Some(true);
            let count = match self.take("all") {
                true => i64::MAX,
                false if self.class(0).is_some() => 1,
                false => self.signed_integer()?,
            };
            if is_backward { Backward(count) } else { Forward(count) }
        };
        self.take_any(&["from", "in"]);
        Ok(Statement::Fetch { name: self.name()?, direction, is_move })
    }

    fn signed_integer(&mut self) -> Result<i64> {
        let sign = self.choose(&[("-", -1), ("+", 1)]).unwrap_or(1);
        Ok(sign * i64::from(self.integer()?))
    }

    fn lock(&mut self) -> Result<Statement> {
        self.take("table");
        self.list(Self::relation)?;
        if self.take("in") {
            let modes = [
                "access share",
                "row share",
                "row exclusive",
                "share update exclusive",
                "share row exclusive",
                "share",
                "exclusive",
                "access exclusive",
            ];
            self.expect_choice(&modes.map(|it| (it, ())))?;
            self.expect("mode")?;
        }
        self.take("nowait");
        Ok(Statement::Lock)
    }
}
