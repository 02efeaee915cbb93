//! The names and types of a table's stored columns.

use super::sample::Sample;
use super::stamps::StampColumns;
use super::{Ddl, Options, names};
use crate::error::{Error, Result};
use crate::model::{Column, FileFormat};

/// Every stored column, where the files, the DDL or `--columns` name them all. Otherwise none.
pub(super) fn named(sample: &Sample<'_>, options: &Options, ddl: Option<&Ddl>) -> Result<Vec<Column>> {
    let has_start = |given: &[Column]| names::find(given, options.start.as_deref().unwrap_or("start_date")).is_some();
    let given = ddl.map(|ddl| &ddl.columns).or(options.columns.as_ref());
    let Some(mut own) = sample.columns.clone() else {
        return Ok(given.filter(|given| ddl.is_some() || has_start(given)).cloned().unwrap_or_default());
    };
    for (at, column) in given.into_iter().flatten().enumerate() {
        match (names::find(&own, &column.name), own.get_mut(at)) {
            (Some(at), _) if sample.format == FileFormat::Csv => own[at].kind = column.kind.clone(),
            (Some(_), _) => {}
            // Older versions of Hive wrote ORC files without the names.
            (None, Some(own)) if own.name.starts_with("_col") => own.name.clone_from(&column.name),
            (None, None) if ddl.is_some() => own.push(column.clone()),
            (None, _) => return Err(Error::unknown("column", &column.name, own.iter().map(|own| &own.name))),
        }
    }
    Ok(own)
}

/// Names the fields of headerless text: by `--columns`, or else as `col1`, `col2` and so on.
pub(super) fn by_position(
    options: &Options,
    width: usize,
    stamps: StampColumns,
    code: Option<usize>,
) -> Result<Vec<Column>> {
    let is_name = |name: &&String| names::position(name).is_none();
    let called = |given: &Option<String>, usual: &str| given.iter().find(is_name).map_or(usual.into(), String::clone);
    let mut columns: Vec<Column> = (0..width).map(|at| Column::text(names::by_position(at))).collect();
    let added = [
        (Some(stamps.start), called(&options.start, "start_date")),
        (stamps.end, called(&options.end, "end_date")),
        (code.filter(|&at| at < width), "change_code".into()),
    ];
    let mut data: Vec<usize> = (0..width).collect();
    for (at, name) in added.into_iter().filter_map(|(at, name)| Some((at?, name))) {
        columns[at].name = name;
        data.retain(|&other| other != at);
    }
    match &options.columns {
        Some(given) if given.len() != data.len() => {
            let (given, found) = (given.len(), data.len());
            return Err(Error::new(format!("--columns names {given} data columns, but the rows have {found}"))
                .hint("name each in file order; to say where the start is, list it too, and the end or change_code"));
        }
        Some(given) => data.iter().zip(given).for_each(|(&at, column)| columns[at] = column.clone()),
        None => {
            let keys = options.key.iter().flatten().filter(is_name);
            data.iter().zip(keys).for_each(|(&at, name)| columns[at].name.clone_from(name));
        }
    }
    Ok(columns)
}
