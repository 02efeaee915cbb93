//! Whether a text extract has a header, and where. A header never becomes a row, nor a row a header or a title.

use super::ReadOptions;
use super::shape::Names;
use crate::error::{Error, Result};
use crate::format::{Heading, SEPARATORS, SourceRecord, Syntax, Text, is_value, top_rows};
use crate::model::{Dialect, Moment, Schema};
use crate::wording::quoted;

pub fn find(name: &str, text: &Text, names: &Names<'_>, options: &ReadOptions) -> Result<Option<Heading>> {
    check_is_text(text)?;
    if options.header == Some(false) {
        return Ok(None);
    }
    let place = |offset| format!("{name}:{}", text.line_at(offset));
    let named = separators(options).filter_map(|separator| by_names(text, &Syntax::csv(separator), names));
    match (named.rev().max_by_key(|&(matches, _)| matches), options.header) {
        (Some((_, heading)), Some(_)) => Ok(Some(heading)),
        (Some((_, heading)), None) => match row_above(text, &heading) {
            Some(offset) => {
                let line = text.line_at(heading.offset);
                Err(Error::new(format!("this looks like a row, but the header comes after it, on line {line}"))
                    .at(place(offset))
                    .hint("put the header first; or add `--header yes` to pass over all that is above it"))
            }
            None => Ok(Some(heading)),
        },
        (None, Some(_)) => match Heading::first(text, options.separator()) {
            Some(heading) if heading.has_values && !top_rows(&heading.syntax, &text[..heading.offset]).is_empty() => {
                Err(Error::new("this looks like a row, and what is above it looks like a title, not a header")
                    .at(place(heading.offset))
                    .hint("give the file a header with the table's column names"))
            }
            heading => Ok(heading),
        },
        (None, None) if options.dialect.is_some() => Ok(None),
        (None, None) => check_has_none(name, text, names, options).map(|()| None),
    }
}

/// Refuses text whose first line may be a header with other names than the table's.
fn check_has_none(name: &str, text: &Text, names: &Names<'_>, options: &ReadOptions) -> Result<()> {
    let syntax = syntax_of_rows(name, text, names.schema(), options);
    let rows = top_rows(&syntax, text);
    let Some(first) = rows.first() else { return Ok(()) };
    let cause = match syntax.quotes {
        true if rows.iter().any(|row| str::from_utf8(row.raw).is_err()) => {
            return Err(Error::new("no line names the table's columns, and the text is not UTF-8")
                .hint("name the file's encoding, as in `--encoding gbk`"));
        }
        true => "does not name the table's columns",
        false if may_be_header(&syntax, &rows, names) => "may be a header, but does not name the table's columns",
        false => return Ok(()),
    };
    Err(Error::new(format!("the first line, {}, {cause}", quoted(first.raw)))
        .at(format!("{name}:{}", text.line_at(first.offset)))
        .hint("if it is a row, add `--header no`; if it is a header, add `--header yes`"))
}

pub fn check_is_text(text: &[u8]) -> Result<()> {
    let start = &text[..text.len().min(256)];
    if start.len() < 8 || memchr::memchr_iter(0, start).count() * 4 <= start.len() {
        return Ok(());
    }
    Err(Error::new("it is full of NUL bytes, so it is not UTF-8 text")
        .hint("if it is UTF-16 with no BOM, add `--encoding utf-16le` or `--encoding utf-16be`"))
}

fn separators(options: &ReadOptions) -> impl DoubleEndedIterator<Item = u8> {
    options.separator().map_or(SEPARATORS.to_vec(), |given| vec![given]).into_iter()
}

/// The first row that names the table's columns, and how many it names.
fn by_names(text: &[u8], syntax: &Syntax, names: &Names<'_>) -> Option<(usize, Heading)> {
    let (schema, mut weak) = (names.schema(), None);
    let padded = Syntax { is_padded: true, ..syntax.clone() };
    for row in top_rows(&padded, text) {
        let heading = Heading::read(syntax, text, &row);
        let found: Vec<usize> = names.find(&heading.names).into_iter().flatten().collect();
        let has_key = schema.key_at.iter().all(|at| found.contains(at));
        if found.len() * 2 > schema.data.len() && (has_key || !heading.has_values) {
            return Some((found.len(), heading));
        }
        // Most columns may have changed. Then it must not look like a row, nor come below one.
        let is_like_header = !heading.has_values && (has_key || found.len() > 1 && found.len() * 2 > heading.named());
        if weak.is_none() && is_like_header && row_above(text, &heading).is_none() {
            weak = Some((found.len(), heading));
        }
    }
    weak
}

/// Where the first line above a header is that has too much in it to be a title.
fn row_above(text: &[u8], heading: &Heading) -> Option<usize> {
    let Heading { syntax, names, .. } = heading;
    let is_row = |row: &SourceRecord<'_>| {
        let values = row.fields.iter().flat_map(|fields| (0..fields.count()).map(|index| syntax.value(fields, index)));
        let filled = values.filter(|value| value.as_ref().is_none_or(|text| !text.trim_ascii().is_empty())).count();
        row.width() == names.len() && filled * 2 > heading.named()
    };
    syntax.records(text, 0..heading.offset).find(is_row).map(|row| row.offset)
}

/// Hive's text has no header. But a first line of words may be one: if it has a column's name, or stands above dates or numbers.
fn may_be_header(syntax: &Syntax, rows: &[SourceRecord<'_>], names: &Names<'_>) -> bool {
    let rows: Vec<_> = rows.iter().filter_map(|row| row.fields.as_ref().ok()).collect();
    let Some((first, below)) = rows.split_first() else { return false };
    let is_word = |raw: &[u8]| !raw.is_empty() && !raw.iter().any(u8::is_ascii_digit) && !syntax.dialect.is_null(raw);
    let heads = |least: usize, is_like: fn(&[u8]) -> bool| {
        let is_column = |index| below.iter().all(|row| row.get(index).is_some_and(is_like));
        below.len() >= least && (0..first.count()).any(is_column)
    };
    let Schema { data, key_at, .. } = names.schema();
    let key = data.partition_point(|&at| at < key_at[0]);
    let is_serial = |raw: &[u8]| raw.len() > 2 && is_value(raw);
    let heads_serials = !below.is_empty() && below.iter().all(|row| row.get(key).is_some_and(is_serial));
    let words: Vec<_> = first.iter().map(String::from_utf8_lossy).collect();
    first.iter().all(is_word)
        && (names.knows_any(&words)
            || heads(1, |raw| Moment::parse(raw).is_some())
            || heads(3, is_value)
            || heads_serials)
}

/// How to read text with no header: by the separator that gives the most rows the table's width.
pub fn syntax_of_rows(name: &str, text: &[u8], schema: &Schema, options: &ReadOptions) -> Syntax {
    let syntax_for = |separator| match &options.dialect {
        Some(dialect) => Syntax::hive(Dialect { delimiter: separator, ..dialect.clone() }),
        None if matches!(separator, b'\t' | 1) => Syntax::hive(Dialect::plain(separator)),
        None => Syntax::csv(separator),
    };
    let is_named_csv = name.to_lowercase().contains(".csv");
    let fit = |syntax: &Syntax| {
        let rows = top_rows(syntax, text);
        let whole = rows.iter().filter(|row| row.width() == schema.data.len()).count();
        let divided = rows.iter().filter(|row| row.width() > 1).count();
        match schema.data.len() {
            // Any separator that is not there fits one column, so Hive's count against the file, and others are data.
            1 => (usize::from(syntax.quotes == is_named_csv), divided, syntax.dialect.delimiter == b','),
            _ => (whole, divided, divided == 0 && is_named_csv && syntax.quotes),
        }
    };
    separators(options).map(syntax_for).rev().max_by_key(fit).expect("there is always a separator to try")
}
