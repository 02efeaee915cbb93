//! From a filter's text to its terms.

use std::fmt::Display;
use std::ops::Range;

use super::compare::{Comparison, Operator};
use super::{Mistake, Term};
use crate::error::Error;
use crate::model::{ColumnType, Moment, Schema};
use crate::query::days::DayEffect;

/// Longer ones first. Each has whether the comparison must hold.
const OPERATORS: [(&str, Operator, bool); 10] = [
    ("==", Operator::Equal, true),
    ("!=", Operator::Equal, false),
    ("<>", Operator::Equal, false),
    ("!~", Operator::Contains, false),
    ("<=", Operator::AtMost, true),
    (">=", Operator::AtLeast, true),
    ("=", Operator::Equal, true),
    ("~", Operator::Contains, true),
    ("<", Operator::Less, true),
    (">", Operator::Greater, true),
];
const EFFECTS: [(&str, Option<DayEffect>); 4] = [
    ("new", Some(DayEffect::New)),
    ("changed", Some(DayEffect::Changed)),
    ("deleted", Some(DayEffect::Deleted)),
    ("touched", None),
];
const STATES: [&str; 3] = ["is:open", "is:deleted", "has:problem"];
const ARROWS: [&str; 2] = ["->", "→"];
/// What a [`Comparison`] takes for the end of an open version.
const OPEN_END: &str = "9999-12-31";

struct Parser<'t> {
    text: &'t str,
    at: usize,
    schema: &'t Schema,
}

struct Word {
    text: String,
    is_quoted: bool,
    span: Range<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operands {
    Values,
    /// The table's own open marker is one, whatever it is.
    Ends,
    /// Values that an arrow may follow.
    Steps,
}

type Parsed<T> = Result<T, Mistake>;

pub fn terms(text: &str, schema: &Schema) -> Parsed<Vec<(Term, bool)>> {
    let (mut parser, mut terms) = (Parser { text, at: 0, schema }, Vec::new());
    while !parser.skip_spaces().is_empty() {
        if !parser.eat_word("and") {
            let is_negated = parser.eat("!") || parser.eat_word("not");
            let (term, wanted) = parser.term()?;
            terms.push((term, wanted != is_negated));
        }
    }
    Ok(terms)
}

/// A name or a value as the parser reads it back.
pub fn quote(text: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || matches!(c, '_' | '.' | '-' | '/');
    let mut reserved =
        ["null", "and", "not", "or", "is", "has", "versions"].into_iter().chain(EFFECTS.map(|effect| effect.0));
    if !text.is_empty()
        && text.chars().all(is_plain)
        && !text.ends_with('-')
        && !reserved.any(|word| text.eq_ignore_ascii_case(word))
    {
        return text.into();
    }
    format!("\"{}\"", text.replace('"', "\"\""))
}

impl<'t> Parser<'t> {
    fn skip_spaces(&mut self) -> &'t str {
        let rest = self.text[self.at..].trim_start();
        self.at = self.text.len() - rest.len();
        rest
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.skip_spaces().starts_with(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    fn eat_word(&mut self, word: &str) -> bool {
        let found =
            self.skip_spaces().split(char::is_whitespace).next().is_some_and(|next| next.eq_ignore_ascii_case(word));
        self.at += if found { word.len() } else { 0 };
        found
    }

    /// Text in quotes, where a doubled quote is one, or else all up to a space or to where `ends` says.
    fn word(&mut self, missing: &str, ends: impl Fn(&str) -> bool) -> Parsed<Word> {
        let (rest, start) = (self.skip_spaces(), self.at);
        let Some(mark) = rest.chars().next().filter(|c| matches!(c, '"' | '\'')) else {
            let end = rest.char_indices().find(|&(at, c)| c.is_whitespace() || ends(&rest[at..]));
            let length = end.map_or(rest.len(), |(at, _)| at);
            if length == 0 {
                let span = start..start + rest.chars().next().map_or(0, char::len_utf8);
                let hint = "write a term such as status=paid; \"\" is empty text";
                return Err(mistake(span, format!("{missing} is missing here"), hint));
            }
            self.at += length;
            return Ok(Word { text: rest[..length].into(), is_quoted: false, span: start..self.at });
        };
        let mut text = String::new();
        loop {
            let Some((part, after)) = self.text[self.at + 1..].split_once(mark) else {
                let hint = format!("end the text with {mark}");
                return Err(mistake(start..self.text.len(), "this quote is never closed", &hint));
            };
            text.push_str(part);
            self.at += part.len() + 2;
            if !after.starts_with(mark) {
                return Ok(Word { text, is_quoted: true, span: start..self.at });
            }
            text.push(mark);
        }
    }

    fn term(&mut self) -> Parsed<(Term, bool)> {
        let name = self.word("a column", |rest| rest.starts_with(['=', '!', '<', '>', '~', ':']))?;
        if self.eat(":") {
            return self.history_term(&name);
        }
        match OPERATORS.iter().find(|(token, ..)| self.eat(token)) {
            Some(&(_, operator, wanted)) => Ok((self.test_of(name, operator)?, wanted)),
            None => lone_word(name),
        }
    }

    /// What follows `name` and an operator.
    fn test_of(&mut self, name: Word, operator: Operator) -> Parsed<Term> {
        let schema = self.schema;
        let is_named = |other: &str| name.text.eq_ignore_ascii_case(other);
        Ok(match schema.find(&name.text) {
            Ok(at) => Term::Column(at, self.comparison(operator, &schema.columns[at].kind, Operands::Values)?),
            Err(_) if is_named("versions") && operator != Operator::Contains => {
                let Word { text, span, .. } = self.word("a number", |_| false)?;
                let unfit = |_| mistake(span, format!("`{text}` is not a count"), "write it as versions>=3");
                Term::Versions(operator, text.parse().map_err(unfit)?)
            }
            Err(_) if is_named(&schema.start) => {
                Term::Start(self.comparison(operator, &ColumnType::Date, Operands::Values)?)
            }
            Err(_) if is_named(&schema.end) => {
                Term::End(self.comparison(operator, &ColumnType::Date, Operands::Ends)?)
            }
            Err(error) => match schema.code_at.filter(|&at| is_named(schema.name(at))) {
                Some(at) => Term::Column(at, self.comparison(operator, &ColumnType::Text, Operands::Values)?),
                None => return Err(Mistake { span: name.span, error }),
            },
        })
    }

    /// Values with `|` between them.
    fn comparison(&mut self, operator: Operator, kind: &ColumnType, operands: Operands) -> Parsed<Comparison> {
        let mut comparison = Comparison::new(operator, kind.clone());
        let is_arrow = |rest: &str| operands == Operands::Steps && ARROWS.iter().any(|arrow| rest.starts_with(arrow));
        loop {
            let Word { text, is_quoted, span } =
                self.word("a value", |rest| rest.starts_with('|') || is_arrow(rest))?;
            let operand = match &*text {
                _ if !is_quoted && text.eq_ignore_ascii_case("null") => None,
                _ if operands == Operands::Ends && self.schema.open.as_ref() == Some(&text) => Some(OPEN_END),
                text => Some(text),
            };
            comparison.or(operand).map_err(|error| Mistake { span, error })?;
            if !self.eat("|") {
                return Ok(comparison);
            }
        }
    }

    /// What follows `name:`.
    fn history_term(&mut self, name: &Word) -> Parsed<(Term, bool)> {
        let keyword = if name.is_quoted { String::new() } else { name.text.to_lowercase() };
        if let Some(&(_, effect)) = EFFECTS.iter().find(|effect| effect.0 == keyword) {
            let days = self.word("a date", |_| false)?;
            let (first, last) = days.text.split_once("..").unwrap_or((&days.text, &days.text));
            let date = |text: &str, unbounded| match text {
                "" => Ok(unbounded),
                _ => text.parse().map(Moment::date).map_err(|error: Error| {
                    mistake(days.span.clone(), error.message(), "write a date, or two with .. between them")
                }),
            };
            return Ok((Term::On(effect, date(first, Moment::EARLIEST)?..=date(last, Moment::OPEN)?), true));
        }
        if matches!(&*keyword, "is" | "has") {
            let state = self.word("a word", |_| false)?;
            return match &*state.text.to_lowercase() {
                "open" => Ok((Term::Deleted, false)),
                "deleted" => Ok((Term::Deleted, true)),
                "problem" | "problems" => Ok((Term::Problem, true)),
                other => {
                    let error = Error::unknown("test", &format!("{keyword}:{other}"), STATES);
                    Err(Mistake { span: name.span.start..state.span.end, error })
                }
            };
        }
        let at = self.schema.find(&name.text).map_err(|_| {
            let columns = self.schema.data.iter().map(|&at| self.schema.name(at));
            let error = Error::unknown("column or test", &name.text, columns.chain(EFFECTS.map(|effect| effect.0)));
            Mistake { span: name.span.clone(), error }
        })?;
        let mut steps = Vec::new();
        while steps.is_empty() || ARROWS.iter().any(|arrow| self.eat(arrow)) {
            steps.push(self.comparison(Operator::Equal, &self.schema.columns[at].kind, Operands::Steps)?);
        }
        Ok((Term::Ever(at, steps), true))
    }
}

/// A term that has no operator.
fn lone_word(Word { text, span, .. }: Word) -> Parsed<(Term, bool)> {
    match &*text.to_lowercase() {
        "deleted" => Ok((Term::Deleted, true)),
        "problem" | "problems" => Ok((Term::Problem, true)),
        "or" => {
            let hint = "give a column several values, as in status=paid|done";
            Err(mistake(span, "terms cannot be joined with `or`", hint))
        }
        _ => {
            let hint = "compare a column, as in status=paid or name~text; quote a value that has spaces";
            Err(mistake(span, format!("`{text}` is not a test"), hint))
        }
    }
}

fn mistake(span: Range<usize>, cause: impl Display, hint: &str) -> Mistake {
    Mistake { span, error: Error::new(cause).hint(hint) }
}
