//! Options on top of a stored definition. None may make a stored row, or one that `undo` brings back, read wrongly.

use std::fmt::Display;

use rayon::prelude::*;

use super::conventions::{self, Sampled};
use super::partitions::Partitioning;
use super::sample::Sample;
use super::{Ddl, LayoutKind, Options, fresh, names};
use crate::error::{Error, Result};
use crate::model::{Column, Definition, FileFormat, Layout, Row};
use crate::store::Table;
use crate::wording::quoted;

/// The table's definition with the options that say how rows are stored. The others are safe to set at any time.
pub(super) fn reshaped(table: &Table, options: &Options, ddl: Option<&Ddl>) -> Result<Definition> {
    if table.runs().is_empty() && table.files().iter().all(|file| file.stored.stamp.size == 0) {
        return made_anew(table, options, ddl);
    }
    check_conventions(table, options)?;
    let schema = table.schema();
    let (mut definition, all) = (schema.definition().clone(), Vec::from_iter(0..schema.columns.len()));
    if let Some(ddl) = ddl {
        set_columns(table, &mut definition, &ddl.columns, &all)?;
        if schema.format == FileFormat::Text && ddl.dialect != schema.dialect {
            if !table.runs().is_empty() {
                return Err(refusal("the DDL has another delimiter, NULL marker or escapes than runs wrote with"));
            }
            definition.dialect = ddl.dialect.clone();
        }
    } else if let Some(columns) = &options.columns {
        let has_start = names::find(columns, &schema.start).is_some();
        set_columns(table, &mut definition, columns, if has_start { &all } else { &schema.data })?;
    }
    for (given, at, role) in [(&options.start, Some(schema.start_at), "start"), (&options.end, schema.end_at, "end")] {
        let current = at.map_or(&definition.end, |at| &definition.columns[at].name);
        let Some(name) = given.as_ref().filter(|name| !name.eq_ignore_ascii_case(current)) else { continue };
        match at.filter(|_| names::find(&definition.columns, name).is_none()) {
            Some(at) => rename(&mut definition, at, name),
            None => return Err(refusal(format!("the rows have their {role} in {current}, not in {name}"))),
        }
    }
    Ok(definition)
}

/// Refuses another layout, or another way to write times, than the rows have.
fn check_conventions(table: &Table, options: &Options) -> Result<()> {
    let (schema, has_runs) = (table.schema(), !table.runs().is_empty());
    if options.layout.is_some_and(|layout| layout != LayoutKind::of(&schema.layout)) {
        let message = format!("the rows are in the {} layout, and `init` moves no data", schema.layout.name());
        return Err(Error::new(message).hint("merge the same batches into a new table with that layout"));
    }
    if let Some(ends) = options.ends.filter(|&ends| ends != schema.ends && has_runs) {
        return Err(refusal(format!(
            "runs have written {} ends, and read as {ends} each would be a day off",
            schema.ends
        )));
    }
    if let Some(column) = &options.valid_from
        && !schema.valid_from.as_ref().is_some_and(|stored| stored.eq_ignore_ascii_case(column))
        && table.runs().iter().any(|run| run.batch().is_some())
    {
        return Err(refusal(format!("the merges so far did not start their versions at {column}")));
    }
    if let Some(open) = options.open.as_ref().filter(|open| **open != schema.open) {
        let sample = Sample::of_table(table)?;
        let rows: Vec<Sampled<'_>> = sample.lines().map(|(file, line)| (file, schema.split(line))).collect();
        if has_runs || conventions::open_marker(schema, &rows).is_some_and(|stored| stored != *open) {
            let marker = schema.open.as_deref().unwrap_or("NULL");
            return Err(refusal(format!("open versions are stored with the end {marker}, and `init` rewrites none")));
        }
    }
    Ok(())
}

fn refusal(cause: impl Display) -> Error {
    Error::new(cause).hint("export the rows to a new table, or move `_lalian` away and adopt the files again")
}

/// With no row and no run, anything can change. What was not given stays as it was.
fn made_anew(table: &Table, options: &Options, ddl: Option<&Ddl>) -> Result<Definition> {
    let (schema, given) = (table.schema(), options.clone());
    let is_reshaped = ddl.is_some() || given.columns.is_some() || given.layout.is_some() || given.open.is_some();
    if !is_reshaped && given.start.is_none() && given.end.is_none() && given.valid_from.is_none() {
        return Ok(schema.definition().clone());
    }
    let data: Vec<Column> = schema.data.iter().map(|&at| schema.columns[at].clone()).collect();
    let was_all_hashed = schema.hashed.as_ref() == Some(&schema.data);
    let is_new_feed = given.valid_from.is_some() && schema.layout == Layout::active_expire();
    let carried = Options {
        key: given.key.or(Some(schema.key.clone())),
        columns: given.columns.or(Some(data)),
        layout: given.layout.or((ddl.is_none() && !is_new_feed).then(|| LayoutKind::of(&schema.layout))),
        start: given.start.or(ddl.is_none().then(|| schema.start.clone())),
        end: given.end.or(ddl.is_none().then(|| schema.end.clone())),
        open: given.open.or(Some(schema.open.clone())),
        valid_from: given.valid_from.or(schema.valid_from.clone()),
        ..Options::default()
    };
    let mut made = fresh::definition(&carried, ddl, Partitioning::Other)?;
    if LayoutKind::of(&made.layout) == LayoutKind::of(&schema.layout) && ddl.is_none() {
        made.ends = schema.ends;
        if made.open == schema.open {
            (made.layout, made.dates) = (schema.layout.clone(), schema.dates);
        }
    }
    let Definition { columns, key, start, end, code, hash, layout, ends, open, dates, format, dialect, .. } = made;
    let (format, dialect) = if ddl.is_some() { (format, dialect) } else { (schema.format, schema.dialect.clone()) };
    let hash = if was_all_hashed { hash } else { schema.hash.clone() };
    let stored = schema.definition().clone();
    Ok(Definition { columns, key, start, end, code, hash, layout, ends, open, dates, format, dialect, ..stored })
}

/// Stored rows have no names in them, so columns can be renamed and retyped, but not moved, added or taken out.
fn set_columns(table: &Table, definition: &mut Definition, given: &[Column], positions: &[usize]) -> Result<()> {
    let schema = table.schema();
    let stored: Vec<&str> = positions.iter().map(|&at| schema.name(at)).collect();
    let place_of = |column: &Column| stored.iter().position(|name| name.eq_ignore_ascii_case(&column.name));
    let is_moved = given.iter().enumerate().any(|(at, column)| place_of(column).is_some_and(|place| place != at));
    if is_moved || given.len() != stored.len() {
        return Err(Error::new(format!("the stored rows have the columns {}, in that order", stored.join(", ")))
            .hint("`init` can rename them and change their types; `lalian merge --evolve` adds one"));
    }
    // Files of other formats than text have their own names and types.
    let is_text = schema.format == FileFormat::Text;
    for (&at, column) in positions.iter().zip(given) {
        let old = &schema.columns[at];
        if place_of(column).is_none() {
            let was_added = table.runs().iter().any(|run| run.added_columns.iter().any(|added| added.name == old.name));
            if was_added || !is_text {
                return Err(refusal(format!("the files or the journal know the column as {}", old.name)));
            }
            rename(definition, at, &column.name);
        }
        if column.kind != old.kind && is_text && schema.data.contains(&at) {
            check_values(table, at, column)?;
            definition.columns[at].kind = column.kind.clone();
        }
    }
    Ok(())
}

/// Refuses a type that a stored value does not have, or that would change a key or a change code.
fn check_values(table: &Table, at: usize, column: &Column) -> Result<()> {
    let schema = table.schema();
    let is_hashed = schema.code_at.is_some() && schema.recipe().contains(&at);
    let turns_null = column.kind.is_typed() != schema.columns[at].kind.is_typed();
    let misfit = |row: &Row<'_>| {
        let Some(value) = schema.dialect.value(&schema.split(row.text), at) else { return false };
        if value.is_empty() {
            return is_hashed && turns_null;
        }
        let mut spelled = Vec::new();
        column.kind.spell(&value, &mut spelled).is_none() || schema.key_at.contains(&at) && spelled != *value
    };
    let check_file = |id| match table.rows_in(id, 0..table.text(id)?.len())?.find(misfit) {
        Some(row) => {
            let value = quoted(schema.split(row.text).get(at).unwrap_or_default());
            Err(Error::new(format!("{value} would not stay the same value as a {}", column.kind))
                .at(format!("{}, column {}", table.locate(row.place), column.name))
                .hint(format!("leave the column a {}", schema.columns[at].kind)))
        }
        None => Ok(()),
    };
    (0..table.files().len()).into_par_iter().map(check_file).find_first(Result::is_err).unwrap_or(Ok(()))
}

fn rename(definition: &mut Definition, at: usize, name: &str) {
    let Definition {
        columns, key, start, end, code, hash, ignore, order_by, lifecycle, valid_from, deleted_when, ..
    } = definition;
    let old = std::mem::replace(&mut columns[at].name, name.into());
    let lists = key.iter_mut().chain(hash.iter_mut().flatten()).chain(ignore).chain([start, end]);
    let singles = [code.as_mut(), order_by.as_mut(), valid_from.as_mut()].into_iter().flatten();
    let others = lifecycle.iter_mut().map(|it| &mut it.column).chain(deleted_when.iter_mut().map(|it| &mut it.column));
    lists.chain(singles).chain(others).filter(|it| it.eq_ignore_ascii_case(&old)).for_each(|it| *it = name.into());
}
