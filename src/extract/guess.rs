//! A new table's columns, from its first extract.

use super::shape::loose;
use super::{ReadOptions, header};
use crate::error::{Error, Result};
use crate::format::{Content, Heading, Text, are_placeholders, read_content};
use crate::model::{Column, ColumnType};
use crate::store::StoredFile;
use crate::wording::quoted;

/// An ORC or Parquet file has its own types. In text, all columns are text, except non-key ones that hold only
/// ISO dates or timestamps. A column that `key` names in another spelling takes that spelling.
pub fn guess_columns(file: &StoredFile, key: &[String], options: &ReadOptions) -> Result<Vec<Column>> {
    let mut columns = columns_of(file, key, options).map_err(|error| error.or_at(&file.path))?;
    for key in key {
        if let Some(at) = position(&columns, key).filter(|&at| !columns[at].name.eq_ignore_ascii_case(key)) {
            columns[at].name.clone_from(key);
        }
    }
    Ok(columns)
}

fn columns_of(file: &StoredFile, key: &[String], options: &ReadOptions) -> Result<Vec<Column>> {
    let Content { text, columns } = read_content(&file.path, &file.bytes, options.encoding.as_deref())?;
    match (&options.columns, columns) {
        (_, Some(own)) if !are_placeholders(&own) => Ok(own),
        (Some(given), _) => Ok(given.clone()),
        (None, Some(_)) => Err(no_names("this ORC file does not name its columns")),
        (None, None) if options.header == Some(false) => Err(no_names("with no header, the columns have no names")),
        (None, None) => columns_in_header(&file.path, &text, key, options),
    }
}

fn columns_in_header(name: &str, text: &Text, key: &[String], options: &ReadOptions) -> Result<Vec<Column>> {
    header::check_is_text(text)?;
    let heading = Heading::first(text, options.separator()).ok_or_else(|| no_names("the file is empty"))?;
    let place = format!("{name}:{}", text.line_at(heading.offset));
    let has_key = !key.is_empty() && key.iter().all(|key| heading.names.iter().any(|name| loose(name) == loose(key)));
    if heading.has_values && !has_key && options.header.is_none() {
        let line = quoted(&text[heading.offset..heading.end]);
        return Err(no_names(&format!("{line} looks like a row, not a header")).at(place));
    }
    heading.check(text).map_err(|error| error.at(place))?;
    let kinds = heading.kinds(heading.syntax.records(text, heading.end..text.len()));
    let mut columns: Vec<Column> =
        heading.names.into_iter().zip(kinds).map(|(name, kind)| Column { name, kind }).collect();
    columns.retain(|column| !column.name.is_empty());
    for key in key {
        if let Some(at) = position(&columns, key) {
            columns[at].kind = ColumnType::Text;
        }
    }
    Ok(columns)
}

/// The column of this name, or else the first that spells it in another way.
fn position(columns: &[Column], name: &str) -> Option<usize> {
    let exact = columns.iter().position(|column| column.name.eq_ignore_ascii_case(name));
    exact.or_else(|| columns.iter().position(|column| loose(&column.name) == loose(name)))
}

fn no_names(cause: &str) -> Error {
    Error::new(cause).hint("name the columns with --columns or --ddl, or give an extract that has a header")
}
