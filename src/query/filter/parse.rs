//! From a filter's text to its terms.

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
            let length = rest
                .char_indices()
                .find(|&(at, c)| c.is_whitespace() || ends(&rest[at..]))
                .map_or(rest.len(), |(at, _)| at);
            if length == 0 {
                let span = start..start + rest.chars().next().map_or(0, char::len_utf8);
                return Err(mistake(
                    span,
                    Error::new(format!("{missing} is missing here"))
                        .hint("write a term such as status=paid; \"\" is empty text"),
                ));
            }
            self.at += length;
            return Ok(Word { text: rest[..length].into(), is_quoted: false, span: start..self.at });
        };
        let mut text = String::new();
        loop {
            let Some((part, after)) = self.text[self.at + 1..].split_once(mark) else {
                return Err(mistake(
                    start..self.text.len(),
                    Error::new("this quote is never closed").hint(format!("end the text with {mark}")),
                ));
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
        let Some(&(_, operator, wanted)) = OPERATORS.iter().find(|(token, ..)| self.eat(token)) else {
            return match &*name.text.to_lowercase() {
                "deleted" => Ok((Term::Deleted, true)),
                "problem" | "problems" => Ok((Term::Problem, true)),
                "or" => Err(mistake(
                    name.span,
                    Error::new("terms cannot be joined with `or`")
                        .hint("give a column several values, as in status=paid|done"),
                )),
                _ => Err(mistake(
                    name.span,
                    Error::new(format!("`{}` is not a test", name.text))
                        .hint("compare a column, as in status=paid or name~text; quote a value that has spaces"),
                )),
            };
        };
        let schema = self.schema;
        let is_named = |other: &str| name.text.eq_ignore_ascii_case(other);
        let term = match schema.find(&name.text) {
            Ok(at) => Term::Column(at, self.comparison(operator, &schema.columns[at].kind, false)?),
            Err(_) if is_named("versions") && operator != Operator::Contains => {
                let count = self.word("a number", |_| false)?;
                let unfit = || {
                    mistake(
                        count.span.clone(),
                        Error::new(format!("`{}` is not a count", count.text)).hint("write it as versions>=3"),
                    )
                };
                Term::Versions(operator, count.text.parse().map_err(|_| unfit())?)
            }
            Err(_) if is_named(&schema.start) => Term::Start(self.comparison(operator, &ColumnType::Date, false)?),
            Err(_) if is_named(&schema.end) => Term::End(self.comparison(operator, &ColumnType::Date, false)?),
            Err(error) => match schema.code_at.filter(|&at| is_named(schema.name(at))) {
                Some(at) => Term::Column(at, self.comparison(operator, &ColumnType::Text, false)?),
                None => return Err(mistake(name.span, error)),
            },
        };
        Ok((term, wanted))
    }

    /// Values with `|` between them.
    fn comparison(&mut self, operator: Operator, kind: &ColumnType, before_arrow: bool) -> Parsed<Comparison> {
        let mut comparison = Comparison::new(operator);
        loop {
            let value = self.word("a value", |rest| {
                rest.starts_with('|') || before_arrow && ARROWS.iter().any(|arrow| rest.starts_with(arrow))
            })?;
            let is_null = !value.is_quoted && value.text.eq_ignore_ascii_case("null");
            comparison.or(kind, (!is_null).then_some(&value.text)).map_err(|error| mistake(value.span, error))?;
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
                    mistake(days.span.clone(), error.hint("write a date, or two with .. between them"))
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
                other => Err(mistake(
                    name.span.start..state.span.end,
                    Error::unknown("test", &format!("{keyword}:{other}"), STATES),
                )),
            };
        }
        let at = self.schema.find(&name.text).map_err(|_| {
            let columns = self.schema.data.iter().map(|&at| self.schema.name(at));
            mistake(
                name.span.clone(),
                Error::unknown("column or test", &name.text, columns.chain(EFFECTS.map(|effect| effect.0))),
            )
        })?;
        let mut steps = Vec::new();
        while steps.is_empty() || ARROWS.iter().any(|arrow| self.eat(arrow)) {
            steps.push(self.comparison(Operator::Equal, &self.schema.columns[at].kind, true)?);
        }
        Ok((Term::Ever(at, steps), true))
    }
}

fn mistake(span: Range<usize>, error: Error) -> Mistake {
    Mistake { span, error }
}
