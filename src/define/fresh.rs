//! The definition of a table that has no rows yet.

use super::partitions::{Partitioning, style_of};
use super::stamps::Survey;
use super::{Ddl, LayoutKind, Options, names};
use crate::error::{Error, Result};
use crate::model::{DateStyle, Definition, Dialect, Ends, FileFormat, Layout, is_timestamp};

pub(super) fn open_marker(dates: DateStyle) -> String {
    let marker = match dates {
        DateStyle::Dashes => "9999-12-31",
        DateStyle::Slashes => "9999/12/31",
        DateStyle::Compact => "99991231",
    };
    marker.into()
}

/// `found` is what the directories show, where another tool has left empty files in them.
pub(super) fn definition(options: &Options, ddl: Option<&Ddl>, found: Partitioning) -> Result<Definition> {
    let (Some(columns), Some(key)) = (ddl.map(|ddl| &ddl.columns).or(options.columns.as_ref()), &options.key) else {
        let lack = if options.key.is_some() { "nothing names its columns" } else { "it has no definition" };
        return Err(Error::new(format!("there is no table here: {lack}, and there are no rows to work from"))
            .hint("define one with `lalian init TABLE --key COLUMN` and --columns, --from or --ddl"));
    };
    let found_open = if let Partitioning::ActiveExpire { open, .. } = &found { open.clone() } else { None };
    let open = options.open.clone().or(found_open).unwrap_or(Some(open_marker(DateStyle::Dashes)));
    let dates = match open.as_deref() {
        Some("99999999") => DateStyle::Compact,
        marker => marker.and_then(|marker| style_of(marker.as_bytes())).unwrap_or_default(),
    };
    // A partition for each end suits dates, not times of day.
    let has_times = options.valid_from.as_ref().is_some_and(|name| is_timestamp(columns, name));
    let layout = match options.layout.unwrap_or(if has_times { LayoutKind::Flat } else { LayoutKind::ActiveExpire }) {
        LayoutKind::ActiveExpire => Layout::active_expire(),
        LayoutKind::Flat => Layout::Flat,
        LayoutKind::ByEnd => Layout::by_end(open.as_deref(), dates),
    };
    let mut definition = Definition { open, dates, ..Definition::new(columns.clone(), key.clone(), layout) };
    match ddl.map(|ddl| as_in_ddl(&definition, ddl, options)).transpose()?.flatten() {
        Some(declared) => definition = declared,
        None => name_stamps(&mut definition, columns.len(), options),
    }
    if let Partitioning::ActiveExpire { layout, end, .. } = found
        && !definition.layout.stores_end_in_row()
    {
        (definition.layout, definition.end) = (layout, end);
        // Whoever made those directories reads them by a DDL that may have no escapes.
        if ddl.is_none() {
            definition.dialect = Dialect::plain(b'\t');
        }
    }
    if has_times || is_timestamp(&definition.columns, &definition.start) {
        definition.ends = Ends::Exclusive;
    }
    Ok(definition)
}

/// Gives the start and the end, which follow the data columns, the names that the user chose.
fn name_stamps(definition: &mut Definition, data_columns: usize, options: &Options) {
    let Definition { start, end, columns, .. } = definition;
    let added = &mut columns[data_columns..];
    for (name, chosen) in [(start, &options.start), (end, &options.end)] {
        let Some(chosen) = chosen else { continue };
        if let Some(at) = names::find(added, name) {
            added[at].name.clone_from(chosen);
        }
        name.clone_from(chosen);
    }
}

/// The table as the DDL has it. `None` for the DDL of a source, which has only the data columns.
fn as_in_ddl(definition: &Definition, ddl: &Ddl, options: &Options) -> Result<Option<Definition>> {
    let survey = Survey::of(&[], &ddl.dialect, &ddl.columns);
    let position = |name: &Option<String>| names::find(&ddl.columns, name.as_ref()?);
    let (start, end) = (position(&options.start), position(&options.end));
    let (stamps, layout) = match &ddl.partitions[..] {
        [] => (survey.start_and_end(start, end), Layout::Flat),
        [key] => {
            let open = definition.open.clone().unwrap_or(open_marker(definition.dates));
            (survey.start_and_end(start, end), Layout::ByEnd { key: key.clone(), open, dates: definition.dates })
        }
        [key, end] => {
            let layout = Layout::ActiveExpire { key: key.clone(), active: "active".into(), expire: "expire".into() };
            (survey.start_alone(start, end), layout)
        }
        _ => (None, Layout::Flat),
    };
    let Some(stamps) = stamps else {
        let has_start = names::find(&ddl.columns, options.start.as_ref().unwrap_or(&definition.start)).is_some();
        if has_start && ddl.partitions.len() > 1 {
            return Err(Error::new(format!(
                "the DDL is partitioned by {}, as no layout is",
                ddl.partitions.join(", ")
            ))
            .hint("partition it by a state and the end, by the end alone, or not at all"));
        }
        return Ok(None);
    };
    if let (Layout::ByEnd { key, .. }, None) = (&layout, options.layout)
        && !names::is_of_days(key)
    {
        return Err(Error::new(format!(
            "the DDL is partitioned by {key}, which may not be the day on which a version ends"
        ))
        .hint("if it is, add `--layout by-end`; otherwise partition it by the end, or not at all"));
    }
    if options.layout.is_some_and(|given| given != LayoutKind::of(&layout)) {
        return Err(Error::new(format!("the DDL has the {} layout", layout.name())).hint("leave out --layout"));
    }
    let name = |at: usize| ddl.columns[at].name.clone();
    let code = ddl.columns.iter().position(|column| names::is_code(&column.name));
    let data = (0..ddl.columns.len()).filter(|&at| ![Some(stamps.start), stamps.end, code].contains(&Some(at)));
    Ok(Some(Definition {
        columns: ddl.columns.clone(),
        start: name(stamps.start),
        end: stamps.end.map(name).or(ddl.partitions.last().cloned()).unwrap_or_default(),
        code: code.map(name),
        hash: Some(data.map(name).collect()),
        open: definition.open.clone(),
        dates: definition.dates,
        format: ddl.format,
        dialect: if ddl.format == FileFormat::Text { ddl.dialect.clone() } else { Dialect::escaped_tabs() },
        ..Definition::new(Vec::new(), definition.key.clone(), layout)
    }))
}
