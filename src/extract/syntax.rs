//! The two ways in which text holds rows: Hive's, where quotes are data, and CSV's.

use std::borrow::Cow;
use std::io::Read;
use std::ops::Range;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::{memchr, memchr2, memchr3};

use super::{ReadOptions, quoted};
use crate::error::{Error, Result};
use crate::format::Text;
use crate::model::{Dialect, Fields, Value, next_line_start};
use crate::store::StoredFile;

#[derive(Clone, Debug)]
pub struct Syntax {
    pub dialect: Dialect,
    /// Whether a field may be in double quotes.
    pub quotes: bool,
}

/// One row of an extract, which in quotes may have several lines.
pub struct SourceRecord<'a> {
    pub offset: usize,
    pub raw: &'a [u8],
    pub cells: Cells<'a>,
}

pub enum Cells<'a> {
    /// No field is in quotes.
    Plain(Fields<'a>),
    Quoted(Vec<Value<'a>>),
    Broken(&'static str),
}

/// A file's bytes as UTF-8. Bytes that are not valid are left for the row that has them to report.
pub fn decode(file: &StoredFile, options: &ReadOptions) -> Result<Text> {
    let named = |label: &String| {
        let unknown = || {
            Error::new(format!("there is no encoding `{label}`")).hint("use a name such as gbk, big5 or windows-1252")
        };
        Encoding::for_label(label.as_bytes()).ok_or_else(unknown)
    };
    let encoding =
        Encoding::for_bom(&file.bytes).map(|bom| bom.0).or(options.encoding.as_ref().map(named).transpose()?);
    if encoding.is_none_or(|encoding| encoding == encoding_rs::UTF_8) {
        return Ok(Text::new(file.bytes.clone()));
    }
    let mut text = Vec::new();
    DecodeReaderBytesBuilder::new().encoding(encoding).build(&file.bytes[..]).read_to_end(&mut text)?;
    Ok(Text::new(text.into()))
}

impl Syntax {
    pub fn csv(delimiter: u8) -> Self {
        Self { dialect: Dialect::plain(delimiter), quotes: true }
    }

    /// The rows in a span that starts where a row does. Blank lines are no rows.
    #[inline]
    pub fn records<'a>(&'a self, text: &'a [u8], span: Range<usize>) -> impl Iterator<Item = SourceRecord<'a>> {
        let mut next = span.start;
        std::iter::from_fn(move || {
            next += text.get(next..span.end)?.iter().position(|byte| !matches!(byte, b'\n' | b'\r'))?;
            let (offset, rest) = (next, &text[next..]);
            let stop = if self.quotes { memchr3(b'\n', b'\r', b'"', rest) } else { memchr2(b'\n', b'\r', rest) };
            let (length, cells) = match stop.unwrap_or(rest.len()) {
                quote if rest.get(quote) == Some(&b'"') => quoted::read_record(rest, &self.dialect),
                length => (length, Cells::Plain(self.dialect.split(&rest[..length]))),
            };
            next += length;
            Some(SourceRecord { offset, raw: &rest[..length], cells })
        })
    }

    /// Spans of whole rows, of about `size` bytes.
    pub fn chunks(&self, text: &Text, mut start: usize, size: usize) -> Vec<Range<usize>> {
        let mut chunks = Vec::new();
        while start < text.len() {
            let mut end = next_line_start(text, start + size);
            // Only the quotes before a line's end can tell whether a row ends there.
            if self.quotes && memchr(b'"', &text[start..end]).is_some() {
                end = self.records(text, start..end).last().map_or(end, |last| end.max(last.offset + last.raw.len()));
            }
            chunks.push(start..end);
            start = end;
        }
        chunks
    }

    #[inline]
    pub fn value<'r>(&self, cells: &'r Cells<'_>, index: usize) -> Value<'r> {
        match cells {
            Cells::Plain(fields) => self.dialect.value(fields, index),
            Cells::Quoted(values) => values.get(index)?.as_deref().map(Cow::Borrowed),
            Cells::Broken(_) => None,
        }
    }
}

impl Cells<'_> {
    #[inline]
    pub fn count(&self) -> usize {
        match self {
            Self::Plain(fields) => fields.count(),
            Self::Quoted(values) => values.len(),
            Self::Broken(_) => 0,
        }
    }
}
