//! A new table's columns, from its first extract.

use super::shape::loose;
use super::{ReadOptions, header};
use crate::error::{Error, Result};
use crate::format::{Content, Heading, are_placeholders, read_content};
use crate::model::{Column, ColumnType};
use crate::store::StoredFile;
use crate::wording::quoted;

/// An ORC or Parquet file has its own types. In text, all columns are text, except non-key ones that hold only
/// ISO dates or timestamps. A column that `key` names in another spelling takes that spelling.
pub fn guess_columns(file: &StoredFile, key: &[String], options: &ReadOptions) -> Result<Vec<Column>> {
    let guess = || {
        let Content { text, columns } = read_content(&file.path, &file.bytes, options.encoding.as_deref())?;
        let is_text = columns.is_none() && options.columns.is_none();
        let mut columns = match (&options.columns, columns) {
            (_, Some(own)) if !are_placeholders(&own) => own,
            (Some(given), _) => given.clone(),
            (None, Some(_)) => return Err(no_names("this ORC file does not name its columns")),
            (None, None) if options.header == Some(false) => {
                return Err(no_names("with no header, the columns have no names"));
            }
            (None, None) => {
                header::check_is_text(&text)?;
                let heading =
                    Heading::first(&text, options.separator()).ok_or_else(|| no_names("the file is empty"))?;
                let place = format!("{}:{}", file.path, text.line_at(heading.offset));
                let has_key =
                    !key.is_empty() && key.iter().all(|key| heading.names.iter().any(|name| loose(name) == loose(key)));
                if heading.has_values && !has_key && options.header.is_none() {
                    let cause =
                        format!("{} looks like a row, not a header", quoted(&text[heading.offset..heading.end]));
                    return Err(no_names(&cause).at(place));
                }
                heading.check(&text).map_err(|error| error.at(place))?;
                let kinds = heading.kinds(heading.syntax.records(&text, heading.end..text.len()));
                let columns = heading.names.into_iter().zip(kinds).map(|(name, kind)| Column { name, kind });
                columns.filter(|column| !column.name.is_empty()).collect()
            }
        };
        for key in key {
            let exact = columns.iter().position(|column| column.name.eq_ignore_ascii_case(key));
            let Some(at) = exact.or_else(|| columns.iter().position(|column| loose(&column.name) == loose(key))) else {
                continue;
            };
            if exact.is_none() {
                columns[at].name.clone_from(key);
            }
            if is_text {
                columns[at].kind = ColumnType::Text;
            }
        }
        Ok(columns)
    };
    guess().map_err(|error| error.or_at(&file.path))
}

fn no_names(cause: &str) -> Error {
    Error::new(cause).hint("name the columns with --columns or --ddl, or give an extract that has a header")
}
