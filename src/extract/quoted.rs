//! A row with quotes in it. The csv crate reads past a missing quote, which swallows rows, and cannot say
//! whether `\N` was in quotes, which is what tells that text from NULL.

use std::borrow::Cow;

use memchr::{memchr, memchr2, memchr3};

use super::syntax::Cells;
use crate::model::Dialect;

/// Reads the row at the start of `text`, and returns its length. A broken row ends with its first line.
pub fn read_record<'a>(text: &'a [u8], dialect: &Dialect) -> (usize, Cells<'a>) {
    let broken = |cause| (memchr2(b'\n', b'\r', text).unwrap_or(text.len()), Cells::Broken(cause));
    let (mut values, mut at) = (Vec::new(), 0);
    loop {
        let rest = &text[at..];
        if rest.first() == Some(&b'"') {
            let Some((length, value)) = unquote(rest) else { return broken("a quote opens here and never closes") };
            values.push(Some(value));
            at += length;
        } else {
            let length = memchr3(dialect.delimiter, b'\n', b'\r', rest).unwrap_or(rest.len());
            values.push(Some(Cow::Borrowed(&rest[..length])).filter(|value| !dialect.is_null(value)));
            at += length;
        }
        match text.get(at) {
            None | Some(b'\n' | b'\r') => return (at, Cells::Quoted(values)),
            Some(&byte) if byte == dialect.delimiter => at += 1,
            Some(_) => return broken("a quote opens here and does not close at the end of a field"),
        }
    }
}

/// The length of the quoted field at the start of `text`, and its value.
fn unquote(text: &[u8]) -> Option<(usize, Cow<'_, [u8]>)> {
    let (mut value, mut start) = (Vec::new(), 1);
    loop {
        let quote = start + memchr(b'"', &text[start..])?;
        if text.get(quote + 1) == Some(&b'"') {
            value.extend_from_slice(&text[start..=quote]);
            start = quote + 2;
        } else if value.is_empty() {
            return Some((quote + 1, Cow::Borrowed(&text[1..quote])));
        } else {
            value.extend_from_slice(&text[start..quote]);
            return Some((quote + 1, Cow::Owned(value)));
        }
    }
}
