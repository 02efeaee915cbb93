//! A table that some tool exported as one file with a header.

use super::spool::Spool;
use super::{Arrangement, Heading, SAMPLE, SourceRecord, Syntax, Text};
use crate::error::{Error, Result};
use crate::model::{Column, Dialect, Schema};

/// A version always has a start, so a row with no date or number in it is a header.
fn heading_of(name: &str, text: &Text) -> Result<Option<Heading>> {
    let is_header = |heading: &Heading| !heading.has_values && heading.named() > 1;
    let heading = Heading::first(text, None).filter(is_header);
    // In a table's directory, a first line of words is more likely a malformed row.
    let heading = heading.filter(|heading| !is_named_by_hive(name) && heading.syntax.dialect.delimiter != 1);
    if heading.as_ref().is_some_and(|heading| str::from_utf8(&text[heading.offset..heading.end]).is_err()) {
        return Err(Error::new("the header is not UTF-8").hint("save the file as UTF-8"));
    }
    heading.map(|heading| heading.check(text).map(|()| heading)).transpose()
}

fn is_named_by_hive(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    (name.starts_with("part-") || name.starts_with("00")) && !name.contains(".csv") && !name.contains(".tsv")
}

/// The columns and the sample of a file that starts with this text, if it has a header.
pub fn describe(name: &str, start: &Text) -> Result<Option<(Vec<Column>, Vec<u8>)>> {
    let Some(heading) = heading_of(name, start)? else { return Ok(None) };
    let records = || heading.syntax.records(start, heading.end..start.len().min(heading.end + SAMPLE / 2));
    let mut columns = columns_of(&heading);
    columns.iter_mut().zip(heading.kinds(records())).for_each(|(column, kind)| column.kind = kind);
    let (arrangement, dialect, mut sample) = (Arrangement::same(&columns)?, Dialect::escaped_tabs(), Vec::new());
    for record in records().filter(|record| record.fields.is_ok() && !heading.syntax.is_blank(record)) {
        write_line(&heading, &record, &arrangement, &dialect, &mut sample).map_err(Error::new)?;
    }
    Ok(Some((columns, sample)))
}

pub fn read(name: &str, text: &Text, schema: &Schema) -> Result<Text> {
    let Some(heading) = heading_of(name, text)? else {
        return match text.trim_ascii() {
            [] => Ok(Text::new(Vec::new().into())),
            _ => Err(Error::new("the file has no header, as the table's other files do").hint("add the header")),
        };
    };
    let arrangement = Arrangement::of(name, &columns_of(&heading), &schema.columns)?;
    let (mut spool, mut moved_lines) = (Spool::new(text.len()), Vec::new());
    // Where the row before ended, if it took up one line.
    let mut last_end = None;
    let records = heading.syntax.records(text, heading.end..text.len());
    for (line, record) in (1..).zip(records.filter(|record| !heading.syntax.is_blank(record))) {
        let is_on_next_line = last_end.is_some_and(|end| matches!(&text[end..record.offset], b"\n" | b"\r" | b"\r\n"));
        if !is_on_next_line {
            moved_lines.push((line, text.line_at(record.offset)));
        }
        last_end = (record.is_bare || memchr::memchr2(b'\n', b'\r', record.raw).is_none()).then(|| record.end());
        write_line(&heading, &record, &arrangement, &schema.dialect, &mut spool.buffer).map_err(|cause| {
            let place = format!("{name}:{}", text.line_at(record.offset));
            Error::new(cause).at(place).hint("mend the row, or export the table again")
        })?;
        spool.drain()?;
    }
    Ok(Text::of_rows(spool.finish()?, moved_lines))
}

/// A column with no name, such as the index that pandas writes, is named after its position.
fn columns_of(heading: &Heading) -> Vec<Column> {
    let column = |(index, name): (usize, &String)| match name.is_empty() {
        true => Column::text(format!("_c{index}")),
        false => Column::text(name),
    };
    heading.names.iter().enumerate().map(column).collect()
}

/// A row of another width than the header keeps its own fields, so that `check` can report it.
fn write_line(
    heading: &Heading,
    record: &SourceRecord<'_>,
    arrangement: &Arrangement,
    dialect: &Dialect,
    out: &mut Vec<u8>,
) -> Result<(), &'static str> {
    let (fields, Syntax { dialect: own, .. }) = (record.fields.as_ref().map_err(|cause| *cause)?, &heading.syntax);
    let is_whole = fields.count() == heading.names.len();
    let (arranged, unarranged) = if is_whole { (&arrangement.0[..], 0) } else { (&[][..], fields.count()) };
    for (at, index) in arranged.iter().copied().chain((0..unarranged).map(Some)).enumerate() {
        if at > 0 {
            out.push(dialect.delimiter);
        }
        // Databases write NULL as nothing in CSV, and empty text as `""`. With tabs, NULL is `\N`.
        let is_there = |&index: &usize| own.delimiter == b'\t' || fields.get(index) != Some(b"");
        dialect.encode(index.filter(is_there).and_then(|index| heading.syntax.value(fields, index)).as_deref(), out)?;
    }
    out.push(b'\n');
    Ok(())
}
