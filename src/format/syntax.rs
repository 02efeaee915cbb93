//! The two ways in which text holds rows: Hive's, where quotes are data, and CSV's.

use std::borrow::Cow;
use std::ops::Range;

use super::limits::{LONG_ROW, LONGEST_ROW};
use super::quoted::undouble;
use crate::model::{Dialect, Fields, Value, find_any, first_line, next_line_start, prefetch_beyond};

#[derive(Clone, Debug)]
pub struct Syntax {
    pub dialect: Dialect,
    /// Whether a field may be in double quotes.
    pub quotes: bool,
    /// Whether spaces around a separator belong to it, as in `a, b, c`.
    pub is_padded: bool,
}

/// One row of a file, which in quotes may have several lines.
pub struct SourceRecord<'a> {
    pub offset: usize,
    pub raw: &'a [u8],
    /// Or why they cannot be told apart. A broken row ends with its first line.
    pub fields: Result<Fields<'a>, &'static str>,
    /// No quotes or padding stand between the fields and their values.
    pub is_bare: bool,
}

impl Syntax {
    pub fn csv(delimiter: u8) -> Self {
        Self { quotes: true, ..Self::hive(Dialect::plain(delimiter)) }
    }

    pub fn hive(dialect: Dialect) -> Self {
        Self { dialect, quotes: false, is_padded: false }
    }

    /// The rows that start in a span, which starts where a row does. Empty lines are no rows.
    pub fn records<'a>(&'a self, text: &'a [u8], mut span: Range<usize>) -> impl Iterator<Item = SourceRecord<'a>> {
        std::iter::from_fn(move || {
            let mut record = SourceRecord::default();
            self.read_record(text, &mut span, &mut record).then_some(record)
        })
    }

    /// Takes the first of [`Syntax::records`] off `span` and into `record`, or returns false if there is none.
    #[inline(always)]
    pub fn read_record<'a>(&self, text: &'a [u8], span: &mut Range<usize>, record: &mut SourceRecord<'a>) -> bool {
        let mut offset = span.start;
        while offset < span.end && matches!(text[offset], b'\n' | b'\r') {
            offset += 1;
        }
        if offset >= span.end {
            return false;
        }
        let rest = &text[offset..];
        let stop = if self.quotes { find_any(rest, *b"\n\r\"") } else { find_any(rest, *b"\n\r") };
        let stop = stop.unwrap_or(rest.len());
        let has_quotes = rest.get(stop) == Some(&b'"');
        let fields = loop {
            match &mut record.fields {
                Ok(fields) => break fields,
                broken => *broken = Ok(Fields::default()),
            }
        };
        let line = if stop > LONGEST_ROW {
            Err(LONG_ROW)
        } else if has_quotes {
            self.split_quoted(rest, fields)
        } else {
            self.dialect.split_into(&rest[..stop], fields);
            Ok(&rest[..stop])
        };
        record.raw = line.unwrap_or_else(|cause| {
            record.fields = Err(cause);
            first_line(rest).0
        });
        (record.offset, record.is_bare) = (offset, !has_quotes && !self.is_padded);
        prefetch_beyond(record.raw);
        // Past its line end too, so that only blank lines and CRLF are left to skip.
        span.start = record.end() + 1;
        true
    }

    /// Spans of whole rows, of about `size` bytes.
    pub fn chunks(&self, text: &[u8], mut start: usize, size: usize) -> Vec<Range<usize>> {
        let mut chunks = Vec::new();
        while start < text.len() {
            let mut end = next_line_start(text, start + size);
            if self.quotes && self.may_end_in_quotes(&text[start..end]) {
                end = self.records(text, start..end).last().map_or(end, |last| end.max(last.end()));
            }
            chunks.push(start..end);
            start = end;
        }
        chunks
    }

    /// The value of one of a record's fields.
    #[inline(always)]
    pub fn value<'a>(&self, fields: &Fields<'a>, index: usize) -> Value<'a> {
        if !self.quotes {
            return self.dialect.value(fields, index);
        }
        match fields.get(index).map(|raw| if self.is_padded { raw.trim_ascii() } else { raw })? {
            [b'"', inner @ .., b'"'] => Some(undouble(inner)),
            raw => (!self.dialect.is_null(raw)).then_some(Cow::Borrowed(raw)),
        }
    }

    /// Whether a row has only separators and spaces, as a spreadsheet saves an empty one.
    #[inline(always)]
    pub fn is_blank(&self, record: &SourceRecord<'_>) -> bool {
        // DOS ends a file with Ctrl-Z.
        let is_filler = |&byte: &u8| byte == self.dialect.delimiter || matches!(byte, b' ' | b'\t' | 0x1a);
        let is_empty = |raw: &[u8]| raw.iter().all(is_filler) || raw.trim_ascii() == b"\"\"";
        match &record.fields {
            Ok(fields) if !record.is_bare => fields.iter().all(is_empty),
            _ => record.raw.iter().all(is_filler),
        }
    }
}

impl Default for SourceRecord<'_> {
    fn default() -> Self {
        Self { offset: 0, raw: &[], fields: Ok(Fields::default()), is_bare: true }
    }
}

impl SourceRecord<'_> {
    /// The number of fields, which is zero in a broken row.
    #[inline]
    pub fn width(&self) -> usize {
        self.fields.as_ref().map_or(0, Fields::count)
    }

    #[inline]
    pub fn end(&self) -> usize {
        self.offset + self.raw.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn some_bytes(random: &mut fastrand::Rng, most: usize) -> Vec<u8> {
        (0..random.usize(..most)).map(|_| b"\"\"\n\r,; \\Nabcdefg"[random.usize(..16)]).collect()
    }

    #[test]
    fn whatever_the_csv_crate_writes_reads_back() {
        let (mut random, syntax) = (fastrand::Rng::with_seed(5), Syntax::csv(b';'));
        for style in [csv::QuoteStyle::Necessary, csv::QuoteStyle::Always].repeat(300) {
            let mut value = |_| Some(some_bytes(&mut random, 24)).filter(|text| text != br"\N").unwrap_or_default();
            let rows: Vec<Vec<Vec<u8>>> = (0..5).map(|_| (0..3).map(&mut value).collect()).collect();
            let mut writer = csv::WriterBuilder::new().delimiter(b';').quote_style(style).from_writer(Vec::new());
            rows.iter().for_each(|row| writer.write_record(row).unwrap());
            let text = writer.into_inner().unwrap();
            let values = |record: SourceRecord<'_>| {
                let fields = record.fields.unwrap();
                (0..fields.count()).map(|index| syntax.value(&fields, index).unwrap().into_owned()).collect::<Vec<_>>()
            };
            assert_eq!(syntax.records(&text, 0..text.len()).map(values).collect::<Vec<_>>(), rows);
        }
    }

    #[test]
    fn chunks_never_change_the_rows_even_of_broken_text() {
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..5000 {
            let (text, syntax) =
                (some_bytes(&mut random, 80), Syntax { is_padded: random.bool(), ..Syntax::csv(b',') });
            let rows = |span| syntax.records(&text, span).map(|record| (record.offset, record.raw, record.width()));
            let chunked: Vec<_> = syntax.chunks(&text, 0, random.usize(1..20)).into_iter().flat_map(rows).collect();
            assert_eq!(chunked, rows(0..text.len()).collect::<Vec<_>>(), "{:?}", String::from_utf8_lossy(&text));
        }
    }
}
