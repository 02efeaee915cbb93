//! Which field of an extract's file is which column of the table.

mod names;

use std::ops::Range;

pub use names::{Names, loose};

use super::typed::shown_mark;
use super::{ReadOptions, header};
use crate::error::{Error, Result};
use crate::format::{Content, Heading, Syntax, are_placeholders, top_rows};
use crate::model::{Column, Dialect, Fields, Schema};
use crate::wording::{counted, quoted};

#[derive(Clone, Debug)]
pub struct Shape {
    pub syntax: Syntax,
    /// Where the header is. The rows follow it. Empty if there is none.
    pub header: Range<usize>,
    /// The number of fields in a row.
    pub width: usize,
    /// The fields that the header gives no name. They must be empty, and a row may lack those at its end.
    pub unnamed: Vec<usize>,
    /// For each stored position up to the last data column, the field that fills it.
    pub fields: Vec<Option<usize>>,
    /// The file's columns that the table lacks.
    pub unknown: Vec<Column>,
    /// The decimal mark that the file's numbers show.
    pub shown_mark: Option<u8>,
    /// The header's names, if it has several.
    names: Vec<String>,
    /// For each first byte, a bit for the length of each name that starts with it.
    name_lengths: Vec<u64>,
}

impl Shape {
    pub fn of(name: &str, content: &Content, schema: &Schema, options: &ReadOptions) -> Result<Self> {
        let shape = Self::of_columns(name, content, schema, options)?;
        let shown_mark = if content.columns.is_some() { Some(b'.') } else { shown_mark(&content.text, &shape, schema) };
        Ok(Self { shown_mark, ..shape })
    }

    fn of_columns(name: &str, content: &Content, schema: &Schema, options: &ReadOptions) -> Result<Self> {
        let names = Names::of(schema);
        let Content { text, columns } = content;
        if let Some(own) = columns {
            let syntax = Syntax::hive(Dialect::escaped_tabs());
            return match options.columns.as_ref().filter(|given| given.len() == own.len()) {
                _ if !are_placeholders(own) => Self::by_name(syntax, own, &names, options),
                Some(given) => Self::by_any_name(syntax, given, &names, options),
                None => Self::by_position(syntax, (!text.is_empty()).then_some(own.len()), schema, options),
            };
        }
        let at_line = |offset| move |error: Error| error.or_at(format!("{name}:{}", text.line_at(offset)));
        if let Some(heading) = header::find(name, text, &names, options)? {
            heading.check(text).map_err(at_line(heading.offset))?;
            let own: Vec<Column> = heading.names.iter().map(Column::text).collect();
            let given = options.columns.as_ref().filter(|given| given.len() == own.len());
            let columns = given.filter(|_| !names.knows_any(&heading.names)).unwrap_or(&own);
            let syntax = match options.is_hive_text {
                true => header::syntax_of_rows(name, text, schema, options),
                false => heading.syntax.clone(),
            };
            let shape = Self::by_any_name(syntax, columns, &names, options);
            return Ok(shape.map_err(at_line(heading.offset))?.below(heading));
        }
        let syntax = header::syntax_of_rows(name, text, schema, options);
        let first = top_rows(&syntax, text).first().map(|row| (row.offset, row.width()));
        match &options.columns {
            Some(given) => Self::by_any_name(syntax, given, &names, options),
            // Otherwise a row of another width is a bad row, and reported as one.
            None => Self::by_position(syntax, first.map(|row| row.1).filter(|_| options.evolve), schema, options)
                .map_err(at_line(first.map_or(0, |row| row.0))),
        }
    }

    /// Rows of `width` fields with no header.
    fn new(syntax: Syntax, width: usize, fields: Vec<Option<usize>>) -> Self {
        let (unnamed, unknown, names, name_lengths) = Default::default();
        Self { syntax, header: 0..0, width, unnamed, fields, unknown, shown_mark: None, names, name_lengths }
    }

    fn below(mut self, Heading { names, offset, end, .. }: Heading) -> Self {
        self.header = offset..end;
        if names.len() > 1 {
            self.name_lengths = vec![0; 256];
            for name in names.iter().map(String::as_bytes).filter(|name| !name.is_empty()) {
                self.name_lengths[usize::from(name[0])] |= 1 << (name.len() % 64);
            }
            self.names = names;
        }
        self
    }

    /// False of nearly all text that is none of the header's names, and quick enough for every row.
    #[inline]
    pub fn may_be_name(&self, text: &[u8]) -> bool {
        let lengths = text.first().and_then(|&first| self.name_lengths.get(usize::from(first)));
        lengths.is_some_and(|lengths| lengths >> (text.len() % 64) & 1 == 1)
    }

    /// Whether a row has all of the header's names, in any order.
    pub fn is_header(&self, fields: &Fields<'_>) -> bool {
        let values = || (0..fields.count()).filter_map(|index| self.syntax.value(fields, index));
        self.names.iter().all(|name| values().any(|value| *value == *name.as_bytes()))
    }

    /// A header or a staging table may call all the same columns by other names.
    fn by_any_name(syntax: Syntax, own: &[Column], names: &Names<'_>, options: &ReadOptions) -> Result<Self> {
        match names.knows_any(&names_of(own)) {
            true => Self::by_name(syntax, own, names, options),
            false => Self::by_position(syntax, Some(own.len()), names.schema(), options),
        }
    }

    fn by_position(syntax: Syntax, width: Option<usize>, schema: &Schema, options: &ReadOptions) -> Result<Self> {
        let all = schema.data.len();
        let (width, original) = (width.unwrap_or(all), schema.data.partition_point(|&at| at < schema.required_fields));
        // With no names, the only columns that can be known to be absent are those that were added later.
        let lacks_added = (original..all).contains(&width);
        if width != all && !(lacks_added && options.evolve) {
            let found = counted(width as u64, "field");
            let error =
                Error::new(format!("it has {found} for the table's {all} columns, and no names that say which"));
            return Err(error.hint(match lacks_added {
                true => "add --evolve to read the columns that were added later as NULL",
                false => "give it a header with the table's column names, or name its columns with --source-ddl",
            }));
        }
        Ok(Self::new(syntax, width, fields_for(schema, schema.data[..width].iter().copied().map(Some))))
    }

    fn by_name(syntax: Syntax, own: &[Column], names: &Names<'_>, options: &ReadOptions) -> Result<Self> {
        let (schema, found) = (names.schema(), names.find(&names_of(own)));
        let fields = fields_for(schema, found.iter().copied());
        let (unnamed, unknown): (Vec<usize>, Vec<usize>) =
            (0..own.len()).filter(|&field| found[field].is_none()).partition(|&field| own[field].name.is_empty());
        let unknown: Vec<Column> = unknown.into_iter().map(|field| own[field].clone()).collect();
        let new = listed(unknown.iter().map(|column| &*column.name));
        let absent =
            |among: &[usize]| listed(among.iter().filter(|&&at| fields[at].is_none()).map(|&at| schema.name(at)));
        if let Some(key) = absent(&schema.key_at) {
            let instead = new.map_or(String::new(), |new| format!("; it has {new}, which the table lacks"));
            return Err(Error::new(format!("it has no column for the key, {key}{instead}"))
                .hint("name that column as the table does; not even --evolve can do without the key"));
        }
        let changes = [("new", new), ("absent", absent(&schema.data))];
        let changes: Vec<_> =
            changes.into_iter().filter_map(|(how, names)| Some(format!("{how}: {}", names?))).collect();
        if !changes.is_empty() && !options.evolve {
            return Err(Error::new(format!("its columns are not the table's ({})", changes.join("; ")))
                .hint("mend the names, or add --evolve to append new columns and read absent ones as NULL"));
        }
        let is_kept = |name: &str| {
            let stored = schema.columns.iter().map(|column| &column.name);
            stored.chain([&schema.end]).any(|stored| stored.eq_ignore_ascii_case(name))
        };
        if let Some(kept) = unknown.iter().find(|column| is_kept(&column.name)) {
            let name = &kept.name;
            return Err(Error::new(format!("the table already has a column `{name}`, which this one cannot fill"))
                .hint("rename or remove it: an extract has each data column once, and no start, end or change code"));
        }
        Ok(Self { unnamed, unknown, ..Self::new(syntax, own.len(), fields) })
    }
}

fn names_of(columns: &[Column]) -> Vec<&str> {
    columns.iter().map(|column| &*column.name).collect()
}

/// Turns each field's stored position into each stored position's field.
fn fields_for(schema: &Schema, positions: impl Iterator<Item = Option<usize>>) -> Vec<Option<usize>> {
    let mut fields = vec![None; schema.data.last().map_or(0, |last| last + 1)];
    for (field, at) in positions.enumerate() {
        if let Some(at) = at {
            fields[at] = Some(field);
        }
    }
    fields
}

fn listed<'a>(names: impl Iterator<Item = &'a str>) -> Option<String> {
    Some(names.map(|name| quoted(name.as_bytes())).collect::<Vec<_>>().join(", ")).filter(|list| !list.is_empty())
}
