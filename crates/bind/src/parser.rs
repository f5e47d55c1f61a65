//! PostgreSQL's grammar, by recursive descent. It looks ahead, and never goes back.

mod call;
mod copy;
mod from;
mod json;
mod operators;
mod primary;
mod select;
mod special;
mod statement;
mod types;

use pgsluice_base::{Error, Result};
use pgsluice_tree::with_stack;

use crate::ast::{Name, Statement, TypeName};
use crate::errors::{SYNTAX, error, too_complex};
use crate::keywords::{Class, class};
use crate::lexer::{self, Kind, Token};

const MAX_DEPTH: usize = 1000;
const MAX_JOINS: usize = 500;

/// One statement, which may end in a semicolon.
pub fn parse(text: &str) -> Result<Statement> {
    let mut parser = Parser::new(text);
    let statement = parser.statement();
    if let Some(verb) = parser.write.take() {
        return Ok(Statement::Write(verb));
    }
    let statement = statement?;
    while parser.take(";") {}
    parser.expect_end().map(|()| statement)
}

pub(crate) fn parse_type_name(text: &str) -> Result<TypeName> {
    let mut parser = Parser::new(text);
    let name = parser.type_name()?;
    parser.expect_end().map(|()| name)
}

struct Parser<'a> {
    text: &'a str,
    tokens: Vec<Token>,
    /// Why the tokens end early.
    unreadable: Option<Error>,
    next: usize,
    /// Of the recursion.
    depth: usize,
    /// Of the highest expression that was read within the present one.
    height: usize,
    /// The depth of the result column that is being read, which may have a keyword for its name.
    target_depth: usize,
    joins: usize,
    /// The verb of a write, at which parsing gave up.
    write: Option<String>,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str) -> Self {
        let (tokens, unreadable) = lexer::tokens(text);
        Self {
            text,
            tokens,
            unreadable,
            next: 0,
            depth: 0,
            height: 0,
            target_depth: 0,
            joins: 0,
            write: None,
        }
    }

    fn peek(&self, ahead: usize) -> &Token {
        &self.tokens[(self.next + ahead).min(self.tokens.len() - 1)]
    }

    fn at(&self) -> usize {
        self.peek(0).at
    }

    fn kind(&self) -> Kind {
        self.peek(0).kind
    }

    /// A token's text if it could be a keyword or a symbol, and otherwise nothing.
    fn word(&self, ahead: usize) -> &str {
        let token = self.peek(ahead);
        if matches!(token.kind, Kind::Word | Kind::Symbol) { &token.text } else { "" }
    }

    /// Whether these words, with spaces between them, come next.
    fn is(&self, words: &str) -> bool {
        words.split(' ').enumerate().all(|(ahead, word)| self.word(ahead) == word)
    }

    fn take(&mut self, words: &str) -> bool {
        let is_next = self.is(words);
        if is_next {
            self.next += words.split(' ').count();
        }
        is_next
    }

    /// The value that goes with the first of the phrases that comes next.
    fn choose<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        choices.iter().find(|(words, _)| self.take(words)).map(|(_, value)| *value)
    }

    fn take_any(&mut self, choices: &[&str]) -> bool {
        choices.iter().any(|words| self.take(words))
    }

    fn expect(&mut self, words: &str) -> Result<()> {
        if words.split(' ').all(|word| self.take(word)) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn expect_choice<T: Copy>(&mut self, choices: &[(&str, T)]) -> Result<T> {
        self.choose(choices).ok_or_else(|| self.unexpected())
    }

    fn expect_end(&self) -> Result<()> {
        if self.kind() == Kind::End && self.unreadable.is_none() {
            Ok(())
        } else {
            Err(self.unexpected())
        }
    }

    fn is_at_end(&self) -> bool {
        self.kind() == Kind::End || self.is(";")
    }

    /// Passes over a token, and gives its text.
    fn advance(&mut self) -> String {
        let text = self.peek(0).text.clone();
        self.next += 1;
        text
    }

    fn unexpected(&self) -> Error {
        let token = self.peek(0);
        match (token.kind, &self.unreadable) {
            (Kind::End, Some(error)) => error.clone(),
            (Kind::End, None) => error(token.at, SYNTAX, "syntax error at end of input"),
            _ => {
                let text = &self.text[token.at..token.end];
                error(token.at, SYNTAX, format_args!("syntax error at or near \"{text}\""))
            }
        }
    }

    /// Gives up, as nothing more of a write matters.
    fn found_write(&mut self, verb: &str) -> Error {
        self.write = Some(verb.to_ascii_uppercase());
        self.unexpected()
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(too_deep());
        }
        self.depth += 1;
        let result = with_stack(|| read(self));
        self.depth -= 1;
        result
    }

    /// Counts a node above what has been read of the present expression.
    fn grow(&mut self) -> Result<()> {
        self.height += 1;
        if self.height > MAX_DEPTH { Err(too_deep()) } else { Ok(()) }
    }

    fn count_join(&mut self) -> Result<()> {
        self.joins += 1;
        if self.joins > MAX_JOINS {
            Err(too_complex(MAX_JOINS, "joins and unions"))
        } else {
            Ok(())
        }
    }

    fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![read(self)?];
        while self.take(",") {
            items.push(read(self)?);
        }
        Ok(items)
    }

    fn parenthesized<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let inner = with_stack(|| read(self))?;
        self.expect(")").map(|()| inner)
    }

    fn parenthesized_list<T>(
        &mut self,
        read: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.parenthesized(|this| this.list(read))
    }

    /// Empty if no parenthesis is next.
    fn optional_list<T>(&mut self, read: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if self.is("(") { self.parenthesized_list(read) } else { Ok(Vec::new()) }
    }

    /// What follows these words, if they come next.
    fn after<T>(
        &mut self,
        words: &str,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        if self.take(words) { read(self).map(Some) } else { Ok(None) }
    }

    fn list_after<T>(
        &mut self,
        words: &str,
        read: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        if self.take(words) { self.list(read) } else { Ok(Vec::new()) }
    }

    /// How far ahead the token lies that follows the partner of the bracket at `ahead`.
    fn past_brackets(&self, ahead: usize) -> Option<usize> {
        self.peek(ahead).closer.map(|closer| closer + 1 - self.next)
    }

    fn skip_parentheses(&mut self) -> Result<()> {
        let len = self.past_brackets(0);
        self.next = len.map_or(self.tokens.len(), |len| self.next + len - 1);
        self.expect(")")
    }

    /// None if the token is no name at all.
    fn class(&self, ahead: usize) -> Option<Class> {
        let token = self.peek(ahead);
        match token.kind {
            Kind::Word => Some(class(&token.text)),
            Kind::QuotedName => Some(Class::Unreserved),
            _ => None,
        }
    }

    fn is_name(&self, ahead: usize) -> bool {
        matches!(self.class(ahead), Some(Class::Unreserved | Class::ColumnName))
    }

    fn is_function_name(&self, ahead: usize) -> bool {
        matches!(self.class(ahead), Some(Class::Unreserved | Class::FunctionName))
    }

    fn advance_if(&mut self, is_fit: bool) -> Result<String> {
        if is_fit { Ok(self.advance()) } else { Err(self.unexpected()) }
    }

    /// What may name a column or a table.
    fn name(&mut self) -> Result<String> {
        self.advance_if(self.is_name(0))
    }

    /// A name that may be any keyword.
    fn label(&mut self) -> Result<String> {
        self.advance_if(self.class(0).is_some())
    }

    fn string(&mut self) -> Result<String> {
        self.advance_if(self.kind() == Kind::String)
    }

    fn integer(&mut self) -> Result<i32> {
        let Kind::Integer(value) = self.kind() else { return Err(self.unexpected()) };
        self.next += 1;
        Ok(value)
    }

    fn dotted_from(&mut self, first: String) -> Result<Name> {
        let mut name = vec![first];
        while self.take(".") {
            name.push(self.label()?);
        }
        Ok(name)
    }

    fn dotted_name(&mut self) -> Result<Name> {
        let first = self.name()?;
        self.dotted_from(first)
    }
}

fn too_deep() -> Error {
    too_complex(MAX_DEPTH, "levels of expressions")
}

/// A name that the search path cannot change the meaning of.
fn built_in(name: &str) -> Name {
    vec!["pg_catalog".into(), name.into()]
}
