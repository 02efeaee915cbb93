//! The definition of files that another tool wrote, or whose definition is lost.

use super::conventions::{self, Sampled};
use super::partitions::{Partitioning, style_of};
use super::sample::{Effort, Sample, most_common};
use super::stamps::{self, CodeColumn, StampColumns, Survey};
use super::{Ddl, LayoutKind, Options, columns, fresh, names, recipe};
use crate::error::{Error, Result};
use crate::model::{
    Column, ColumnType, Definition, DeleteMarker, Dialect, Ends, Fields, FileFormat, Layout, Moment, Schema, Spelled,
};
use crate::store::StoredFile;
use crate::wording::quoted;

pub(super) enum Inferred {
    /// With a sentence for each thing that was assumed.
    Table(Box<Definition>, Vec<String>),
    /// Each day's partition is a whole copy, and this is the newest.
    Copies(String),
}

struct Inference<'a> {
    options: &'a Options,
    rows: Vec<Sampled<'a>>,
    effort: Effort,
    /// As far as it is worked out.
    definition: Definition,
    assumed: Vec<String>,
}

pub(super) fn infer(files: &[StoredFile], options: &Options, ddl: Option<&Ddl>, effort: Effort) -> Result<Inferred> {
    let mut sample = Sample::take(files, effort)?;
    let partitioning = Partitioning::of(files.iter().map(|file| &*file.path));
    let is_blank = sample.lines().next().is_none() && sample.columns.is_none();
    if is_blank {
        return Ok(Inferred::Table(Box::new(fresh::definition(options, ddl, partitioning)?), Vec::new()));
    }
    let (dialects, format) = match (ddl, sample.format) {
        (Some(ddl), FileFormat::Text) => (vec![ddl.dialect.clone()], FileFormat::Text),
        (_, format) => (sample.dialects(files, effort), format),
    };
    let columns = columns::named(&sample, options, ddl)?;
    let read_by = |dialect: Dialect| {
        let rows = sample.lines().map(|(file, line)| (file, dialect.split(line))).collect();
        let escapes = if dialect.escape.is_some() { "backslashes are escapes" } else { "no escapes" };
        let text = format!("text with {} between fields, and {escapes}", quoted(&[dialect.delimiter]));
        let assumed = Vec::from_iter((ddl.is_none() && format == FileFormat::Text).then_some(text));
        let blank = Definition::new(Vec::new(), Vec::new(), Layout::Flat);
        let definition = Definition { format, dialect, columns: columns.clone(), hash: None, ..blank };
        Inference { options, rows, effort, definition, assumed }.run(partitioning.clone())
    };
    let merit = |inferred: &Result<Inferred>| match inferred {
        Ok(Inferred::Table(definition, _)) => 1 + rows_that_fit(definition, &sample),
        other => usize::from(other.is_ok()),
    };
    // Backslashes are data, as they are by default in Hive, unless the rows make more sense with them as escapes.
    let better = |usual, other| if merit(&other) > merit(&usual) { other } else { usual };
    dialects.into_iter().map(read_by).reduce(better).unwrap_or_else(|| Err(no_stamps()))
}

/// Counts the rows that have the usual number of fields, and again those whose code verifies.
fn rows_that_fit(definition: &Definition, sample: &Sample<'_>) -> usize {
    let Ok(schema) = Schema::new(definition.clone()) else { return 0 };
    let rows = || sample.lines().map(|(_, line)| schema.split(line));
    let usual = most_common(rows().map(|fields| fields.count()));
    let merit = |fields: Fields<'_>| {
        usize::from(Some(fields.count()) == usual) + usize::from(schema.code_verifies(&fields) == Some(true))
    };
    rows().map(merit).sum()
}

fn no_stamps() -> Error {
    Error::new("this does not look like a zipper table: no columns hold each version's start and end")
        .hint("name them with --start and --end, as `col5` if the files have no names, or give --ddl")
}

impl Inference<'_> {
    fn run(mut self, partitioning: Partitioning) -> Result<Inferred> {
        let (options, named) = (self.options, self.definition.columns.clone());
        let fields: Vec<&Fields<'_>> = self.rows.iter().map(|row| &row.1).collect();
        let survey = Survey::of(&fields, &self.definition.dialect, &named);
        let stamps = self.find_stamps(&survey, &partitioning)?;
        let mut codes = survey.codes(stamps);
        if named.is_empty() {
            self.name_columns(stamps, stamps::width(&fields, stamps.start), &mut codes)?;
        }
        if let Partitioning::ActiveExpire { layout, end, .. } = &partitioning {
            (self.definition.layout, self.definition.end) = (layout.clone(), end.clone());
        }
        self.definition.start = self.definition.columns[stamps.start].name.clone();
        if let Some(at) = stamps.end {
            self.definition.end = self.definition.columns[at].name.clone();
        }
        self.choose_key(stamps);
        self.read_dates(stamps);

        let schema = Schema::new(self.definition.clone())?;
        let shown_open = conventions::open_marker(&schema, &self.rows);
        self.definition.open = match (&options.open, &partitioning) {
            (Some(open), _) | (_, Partitioning::ActiveExpire { open: Some(open), .. }) => open.clone(),
            _ => shown_open.clone().unwrap_or(Some(fresh::open_marker(schema.dates))),
        };
        // A source's rows often end in two dates as well, of their creation and of their last change.
        let is_vouched_for = options.open.is_some() || options.columns.is_some() && named.is_empty();
        let is_null_open =
            self.definition.open.is_none() && matches!(partitioning, Partitioning::Other) && named.is_empty();
        let is_evident = stamps.is_evident || is_vouched_for || is_null_open && self.effort != Effort::Glance;
        let shown_ends = conventions::ends(&schema, &self.rows);
        if !is_evident && shown_ends.is_none() {
            return Err(no_stamps());
        }
        if let Partitioning::Dated { key, open, dates } = partitioning {
            if let Some(newest) = conventions::newest_copy(&schema, &self.rows).filter(|_| open.is_none()) {
                return Ok(Inferred::Copies(newest));
            }
            if open.is_some() || shown_open.is_none() || options.layout == Some(LayoutKind::ByEnd) {
                let dates = dates.unwrap_or(schema.dates);
                self.definition.layout = Layout::ByEnd { key, open: open.unwrap_or(fresh::open_marker(dates)), dates };
            }
        }
        self.settle_layout()?;
        self.settle_ends(&schema, shown_ends);
        self.find_code(&codes)?;
        self.note_other_tools(&schema);
        Ok(Inferred::Table(Box::new(self.definition), self.assumed))
    }

    /// For files that have no names, and whose rows mostly have `width` fields.
    fn name_columns(&mut self, stamps: StampColumns, width: usize, codes: &mut Vec<CodeColumn>) -> Result<()> {
        let (width, given) = (width.max(stamps.last() + 1), self.options.columns.as_ref());
        // After all the data columns and the start, the layout has the code, whatever that holds.
        if stamps.end.is_none() && given.is_some_and(|given| given.len() == stamps.start) && width == stamps.start + 2 {
            *codes = vec![CodeColumn { at: width - 1, is_sure: true }];
        }
        let code = codes.first().filter(|code| code.is_sure).map(|code| code.at);
        self.definition.columns = columns::by_position(self.options, width, stamps, code)?;
        if given.is_none() {
            let all: Vec<&str> = self.definition.columns.iter().map(|column| &*column.name).collect();
            self.assumed.push(format!("the columns are {} (--ddl gives them their names)", all.join(", ")));
        }
        Ok(())
    }

    fn find_stamps(&self, survey: &Survey<'_>, partitioning: &Partitioning) -> Result<StampColumns> {
        let columns = &self.definition.columns;
        let position = |given: &Option<String>| {
            let Some(name) = given else { return Ok(None) };
            match names::find(columns, name).or(names::position(name).filter(|&at| at < survey.width())) {
                // Where the files have no names, this is what to call the column that is found.
                None if !columns.is_empty() => Err(Error::unknown("column", name, columns.iter().map(|it| &it.name))),
                at => Ok(at),
            }
        };
        let start = position(&self.options.start)?;
        let stamps = match partitioning {
            Partitioning::ActiveExpire { end, .. } => survey.start_alone(start, end),
            _ => survey.start_and_end(start, position(&self.options.end)?),
        };
        stamps.ok_or_else(no_stamps)
    }

    fn choose_key(&mut self, stamps: StampColumns) {
        let columns = &self.definition.columns;
        let resolve = |name: &String| {
            let by_position = names::position(name).filter(|_| names::find(columns, name).is_none());
            by_position.and_then(|at| columns.get(at)).map_or(name, |column| &column.name).clone()
        };
        let is_data = |&(at, column): &(usize, &Column)| {
            at != stamps.start && Some(at) != stamps.end && !names::is_bookkeeping(&column.name)
        };
        self.definition.key = match (&self.options.key, columns.iter().enumerate().find(is_data)) {
            (Some(key), _) => key.iter().map(resolve).collect(),
            (None, Some((_, first))) => {
                self.assumed.push(format!("the key is the first column, {} (--key names another)", first.name));
                vec![first.name.clone()]
            }
            (None, None) => Vec::new(),
        };
    }

    /// The spelling of dates, and whether they have a time of day.
    fn read_dates(&mut self, stamps: StampColumns) {
        let starts = || self.rows.iter().filter_map(|(_, fields)| fields.get(stamps.start));
        self.definition.dates = most_common(starts().filter_map(style_of)).unwrap_or_default();
        let has_times = starts().filter_map(Spelled::parse).any(Spelled::has_time);
        if has_times && matches!(self.definition.format, FileFormat::Text | FileFormat::Csv) {
            for at in [stamps.start].into_iter().chain(stamps.end) {
                self.definition.columns[at].kind = ColumnType::Timestamp;
            }
        }
    }

    fn settle_layout(&mut self) -> Result<()> {
        let Definition { layout, start, end, open, .. } = &self.definition;
        if self.options.layout.is_some_and(|given| given != LayoutKind::of(layout)) {
            return Err(Error::new(format!("the files are in the {} layout", layout.name()))
                .hint("leave out --layout: lalian moves no data to adopt a table"));
        }
        let layout = layout.name();
        let open = open.as_deref().map_or("NULL", |open| if open.is_empty() { "nothing" } else { open });
        self.assumed
            .push(format!("{layout} layout; a version runs from {start} to {end}, which is {open} while it is open"));
        Ok(())
    }

    fn settle_ends(&mut self, schema: &Schema, shown: Option<Ends>) {
        let mut starts = self.rows.iter().filter_map(|(_, fields)| Moment::parse(fields.get(schema.start_at)?));
        let is_exclusive = !self.definition.layout.stores_end_in_row() || starts.any(|start| !start.is_date());
        let usual = if is_exclusive { Ends::Exclusive } else { Ends::Inclusive };
        self.definition.ends = self.options.ends.or(shown).unwrap_or(usual);
        if self.options.ends.is_none() {
            self.assumed.push(match shown {
                Some(ends) => format!("ends are {ends}, as the versions show"),
                None => format!("ends are {usual}, as is usual; the rows do not show it (--ends says)"),
            });
        }
    }

    /// An md5 that is not where or what a code is called is data, unless a recipe fits it.
    fn find_code(&mut self, codes: &[CodeColumn]) -> Result<()> {
        let rows: Vec<&Fields<'_>> = self.rows.iter().map(|row| &row.1).collect();
        for &CodeColumn { at, is_sure } in codes {
            let Some(column) = self.definition.columns.get(at) else { continue };
            let coded = Definition { code: Some(column.name.clone()), ..self.definition.clone() };
            let Ok(schema) = Schema::new(coded.clone()) else { continue };
            let mut found = recipe::find(&schema, &rows, self.effort);
            if found.is_none() && !is_sure {
                continue;
            }
            let twins = found.as_mut().and_then(|found| recipe::settle_twins(&schema, &rows, found));
            let doubt = twins.map_or(String::new(), |(other, taken)| {
                format!("; {} would fit as well as {} (--hash says)", schema.name(other), schema.name(taken))
            });
            let hash: Option<Vec<String>> = found.map(|found| found.iter().map(|&at| schema.name(at).into()).collect());
            let code = &column.name;
            self.assumed.extend(match &hash {
                _ if self.options.hash.is_some() || rows.is_empty() => None,
                Some(hash) => Some(format!("{code} is the md5 of {}{doubt}", hash.join(", "))),
                None => Some(format!("no choice of columns gives the codes in {code}, so they are not checked")),
            });
            let all = || schema.data.iter().map(|&at| schema.name(at).into()).collect();
            self.definition = Definition { hash: hash.or(rows.is_empty().then(all)), ..coded };
            return Ok(());
        }
        let schema = Schema::new(self.definition.clone())?;
        let data = schema.data.iter().map(|&at| schema.name(at)).filter(|name| !names::is_bookkeeping(name));
        self.definition.hash = Some(data.map(Into::into).collect());
        Ok(())
    }

    /// What dbt and dlt add to a table.
    fn note_other_tools(&mut self, schema: &Schema) {
        let own = schema.data.iter().filter(|at| !schema.key_at.contains(at)).map(|&at| schema.name(at));
        self.definition.ignore = own.filter(|name| names::is_bookkeeping(name)).map(Into::into).collect();
        if !self.definition.ignore.is_empty() && self.options.ignore.is_none() {
            self.assumed.push(format!("{} are bookkeeping, and make no version", self.definition.ignore.join(" and ")));
        }
        if let (Ok(at), None) = (schema.find(names::DBT_IS_DELETED), &self.options.deleted_when) {
            let mut values = self.rows.iter().filter_map(|(_, fields)| schema.text(fields, at));
            let value = values.find(|value| value.eq_ignore_ascii_case("true")).map_or("True".into(), Into::into);
            let marker = DeleteMarker { column: schema.name(at).into(), value };
            self.assumed.push(format!("a row with {}={} is a delete", marker.column, marker.value));
            self.definition.deleted_when = Some(marker);
        }
    }
}
