//! Search over keys and values: exact first, then by prefix, then anywhere, then fuzzy. Letter case never matters.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memchr2;
use memchr::memmem::Finder;

use super::Fuzzy;
use crate::model::{Moment, Schema};

/// Fewer hex digits than these would match some change code by chance.
const CODE_DIGITS: usize = 8;

/// How well a row matches, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Key,
    Value,
    KeyPrefix,
    ValuePrefix,
    Within,
    Fuzzy,
}

pub struct Search {
    typed: String,
    /// In lower case.
    needle: String,
    finder: Finder<'static>,
    /// Whether it has letters whose case ASCII's rules do not cover.
    has_other_cases: bool,
    could_be_code: bool,
    fuzzy: Fuzzy,
}

impl Search {
    /// `None` for blank text.
    pub fn new(typed: &str) -> Option<Self> {
        let (typed, needle) = (typed.trim().to_owned(), typed.trim().to_lowercase());
        (!needle.is_empty()).then(|| Self {
            finder: Finder::new(&needle).into_owned(),
            has_other_cases: needle.chars().any(|c| !c.is_ascii() && c.is_lowercase()),
            could_be_code: needle.len() >= CODE_DIGITS && needle.bytes().all(|byte| byte.is_ascii_hexdigit()),
            fuzzy: Fuzzy::default(),
            typed,
            needle,
        })
    }

    pub fn text(&self) -> &str {
        &self.typed
    }

    /// The text as a value for each key column. Those of a composite key are separated by commas.
    pub(super) fn as_key(&self, schema: &Schema) -> Option<Vec<&str>> {
        let values: Vec<&str> = self.typed.splitn(schema.key_at.len(), ',').map(str::trim).collect();
        (values.len() == schema.key_at.len()).then_some(values)
    }

    #[inline]
    pub fn fit(&self, schema: &Schema, row: &[u8]) -> Option<Fit> {
        // What is not spelled out in the row's own bytes cannot be ruled out by them.
        let is_plain = schema.key_at.len() == 1 && !self.has_other_cases;
        let could_match = !is_plain || self.is_scattered_in(row) || self.needle.contains(['\n', '\r']);
        let by_value = could_match.then(|| self.fits(schema, row).map(|(fit, _)| fit).min()).flatten();
        let has_code = || {
            let may_have = could_match || schema.code_at.is_none();
            self.could_be_code && may_have && schema.shown_code(&schema.split(row)).starts_with(&self.needle)
        };
        if by_value.is_none_or(|fit| fit > Fit::Value) && has_code() { Some(Fit::Value) } else { by_value }
    }

    /// How good the row's best fuzzy match is.
    pub(super) fn score(&self, schema: &Schema, row: &[u8]) -> Option<i64> {
        let score = |(_, text): (Fit, Cow<'_, [u8]>)| self.fuzzy.score(&String::from_utf8_lossy(&text), &self.needle);
        self.fits(schema, row).filter_map(score).max()
    }

    /// Each value that matches.
    #[inline]
    fn fits<'a>(&'a self, schema: &'a Schema, row: &'a [u8]) -> impl Iterator<Item = (Fit, Cow<'a, [u8]>)> {
        let (fields, is_composite) = (schema.split(row), schema.key_at.len() > 1);
        let label = is_composite.then(|| (true, Cow::Owned(schema.key_label(row).into_bytes())));
        let values = schema
            .data
            .iter()
            .filter_map(move |&at| Some((!is_composite && schema.key_at[0] == at, schema.value(&fields, at)?)));
        label.into_iter().chain(values).filter_map(|(is_key, text)| Some((self.fit_of(&text, is_key)?, text)))
    }

    #[inline]
    fn fit_of(&self, text: &[u8], is_key: bool) -> Option<Fit> {
        let folded = match self.has_other_cases {
            true => Cow::Owned(String::from_utf8_lossy(text).to_lowercase().into_bytes()),
            false if !self.is_scattered_in(text) => return None,
            false if text.iter().any(u8::is_ascii_uppercase) => Cow::Owned(text.to_ascii_lowercase()),
            false => Cow::Borrowed(text),
        };
        match self.finder.find(&folded) {
            Some(0) if folded.len() == self.needle.len() => Some(if is_key { Fit::Key } else { Fit::Value }),
            Some(0) => Some(if is_key { Fit::KeyPrefix } else { Fit::ValuePrefix }),
            Some(at) if is_key && at + self.needle.len() == folded.len() && is_padding(&folded[..at]) => Some(Fit::Key),
            Some(_) => Some(Fit::Within),
            // Almost any few digits are scattered in some date.
            None if !is_key && Moment::parse(text).is_some() => None,
            None if self.needle.is_ascii() => self.is_scattered_in(&folded).then_some(Fit::Fuzzy),
            None => {
                let folded = String::from_utf8_lossy(&folded);
                let mut characters = folded.chars();
                self.needle.chars().all(|wanted| characters.any(|c| c == wanted)).then_some(Fit::Fuzzy)
            }
        }
    }

    /// Whether the needle's bytes all occur in order, as they do in any match.
    #[inline]
    fn is_scattered_in(&self, text: &[u8]) -> bool {
        let next = |from: usize, byte: u8| Some(from + memchr2(byte, byte.to_ascii_uppercase(), &text[from..])? + 1);
        self.needle.len() <= text.len() && self.needle.bytes().try_fold(0, next).is_some()
    }

    /// The bytes of a value that match, to highlight.
    pub fn matched(&self, text: &str, is_key: bool) -> Vec<Range<usize>> {
        let characters = || text.char_indices().map(|(start, c)| start..start + c.len_utf8());
        match self.fit_of(text.as_bytes(), is_key) {
            None => Vec::new(),
            Some(Fit::Fuzzy) => {
                let matched = self.fuzzy.matched(text, &self.needle);
                characters().enumerate().filter(|(index, _)| matched.contains(index)).map(|(_, bytes)| bytes).collect()
            }
            Some(_) => {
                let folded = text.to_lowercase();
                let before = folded.find(&self.needle).map_or(0, |start| folded[..start].chars().count());
                characters().skip(before).take(self.needle.chars().count()).collect()
            }
        }
    }
}

/// What `1` lacks of `001`.
fn is_padding(text: &[u8]) -> bool {
    text.iter().all(|byte| matches!(byte, b'0' | b' '))
}
