//! From text to statements, within limits that keep the parser's stack bounded.

mod depth;
mod names;
mod rewrite;
mod types;

use datafusion::sql::sqlparser::ast;
use datafusion::sql::sqlparser::dialect::PostgreSqlDialect;
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::{Token, Tokenizer};

pub(crate) use self::names::{is_generated, shown_name};
pub(crate) use self::rewrite::rewrite;
pub(crate) use self::types::{Types, sql_name};
use crate::Failure;

const MAX_TOKENS: usize = 200_000;
const MAX_NESTING: usize = 200;
const MAX_JOINED: usize = 500;
const WRITING: &str = "alter analyze call cluster comment copy create delete do drop grant import insert lock merge notify reassign refresh reindex revoke security truncate update vacuum checkpoint";

/// One statement, not yet parsed.
#[derive(Clone, Debug)]
pub struct Statement {
    tokens: Vec<Token>,
}

/// A parameter's text, and the OID of its type or 0.
pub type Parameter = (Option<String>, u32);

pub(crate) fn too_complex(what: &str, limit: usize) -> Failure {
    Failure::new(
        "54001",
        format_args!("the statement is too complex: it has more than {limit} {what}"),
    )
}

pub(crate) fn read_only(what: &str) -> Failure {
    let hint = if what == "COPY" {
        "use SELECT, or pgsluice export"
    } else {
        "load the table into a server with pgsluice export --format sql"
    };
    Failure::new("25006", format_args!("cannot execute {what}: the cluster is read-only"))
        .with_hint(hint)
}

fn tokenize(text: &str) -> Result<Vec<Token>, Failure> {
    Tokenizer::new(&PostgreSqlDialect {}, text)
        .tokenize()
        .map_err(|error| Failure::new("42601", format_args!("syntax error: {error}")))
}

fn parser(tokens: Vec<Token>) -> Parser<'static> {
    Parser::new(&PostgreSqlDialect {}).with_recursion_limit(MAX_NESTING).with_tokens(tokens)
}

fn syntax_error(error: ParserError) -> Failure {
    match error {
        ParserError::RecursionLimitExceeded => too_complex("levels of nesting", MAX_NESTING),
        ParserError::ParserError(message) | ParserError::TokenizerError(message) => {
            Failure::new("42601", format_args!("syntax error: {message}"))
        }
    }
}

fn is_blank(token: &Token) -> bool {
    matches!(token, Token::Whitespace(_))
}

impl Statement {
    /// Leaves out the empty ones.
    pub fn split(text: &str) -> Result<Vec<Self>, Failure> {
        let tokens = tokenize(text)?;
        let pieces = tokens
            .split(|token| *token == Token::SemiColon)
            .filter_map(|piece| Some(&piece[piece.iter().position(|token| !is_blank(token))?..]));
        Ok(pieces.map(|tokens| Self { tokens: tokens.to_vec() }).collect())
    }

    /// Whether the text is blank, or ends with a semicolon outside any quotes.
    pub fn is_complete(text: &str) -> bool {
        tokenize(text).is_ok_and(|tokens| {
            tokens
                .iter()
                .rfind(|token| !is_blank(token))
                .is_none_or(|last| *last == Token::SemiColon)
        })
    }

    pub(crate) fn text(&self) -> String {
        self.tokens.iter().map(Token::to_string).collect()
    }

    /// In capitals.
    pub(crate) fn verb(&self) -> String {
        self.tokens[0].to_string().to_uppercase()
    }

    /// The tokens that could each make its tree a level deeper. A list of constants has none.
    pub(crate) fn link_count(&self) -> usize {
        use Token::{Comma, Number, Placeholder, RParen, SingleQuotedString, Whitespace};
        let is_leaf = |token: &Token| {
            matches!(
                token,
                Whitespace(_)
                    | Comma
                    | RParen
                    | Number(..)
                    | SingleQuotedString(_)
                    | Placeholder(_)
            )
        };
        self.tokens.iter().filter(|token| !is_leaf(token)).count()
    }

    pub(crate) fn parameter_count(&self) -> usize {
        self.tokens.iter().filter_map(parameter_number).max().unwrap_or(0).min(u16::MAX.into())
    }

    /// Each becomes a quoted literal, and so can never be read as anything else.
    pub fn bind(&self, parameters: &[Parameter]) -> Result<Self, Failure> {
        let mut tokens = Vec::new();
        for token in &self.tokens {
            let Some(number) = parameter_number(token) else {
                tokens.push(token.clone());
                continue;
            };
            let (text, oid) = parameters.get(number.wrapping_sub(1)).ok_or_else(|| {
                Failure::new("42P02", format_args!("there is no parameter {token}"))
            })?;
            let value = text.clone().map_or(Token::make_keyword("NULL"), Token::SingleQuotedString);
            match sql_name(*oid) {
                Some(name) => tokens.extend(
                    [Token::LParen, value, Token::DoubleColon]
                        .into_iter()
                        .chain(tokenize(&name)?)
                        .chain([Token::RParen]),
                ),
                None => tokens.push(value),
            }
        }
        Ok(Self { tokens })
    }

    pub(crate) fn parse(&self) -> Result<ast::Statement, Failure> {
        let verb = self.verb();
        if WRITING.split(' ').any(|writing| writing.eq_ignore_ascii_case(&verb)) {
            return Err(read_only(&verb));
        }
        let mut tokens: Vec<_> =
            self.tokens.iter().filter(|token| !is_blank(token)).cloned().collect();
        let joins = [Keyword::UNION, Keyword::INTERSECT, Keyword::EXCEPT, Keyword::JOIN];
        if tokens.len() > MAX_TOKENS {
            return Err(too_complex("words and signs", MAX_TOKENS));
        } else if tokens
            .iter()
            .filter(|token| matches!(token, Token::Word(word) if joins.contains(&word.keyword)))
            .count()
            > MAX_JOINED
        {
            return Err(too_complex("joins and unions", MAX_JOINED));
        } else if verb == "TABLE" {
            tokens.splice(..1, tokenize("select * from")?);
        }
        let mut statements = parser(tokens).parse_statements().map_err(syntax_error)?;
        statements.iter().try_for_each(depth::check)?;
        statements
            .pop()
            .filter(|_| statements.is_empty())
            .ok_or_else(|| Failure::new("42601", "syntax error: one statement is needed"))
    }
}

fn parameter_number(token: &Token) -> Option<usize> {
    if let Token::Placeholder(text) = token { text.strip_prefix('$')?.parse().ok() } else { None }
}
