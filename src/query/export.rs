//! Versions as result rows.

use std::borrow::{Borrow, Cow};

use super::filter::{Filter, Subject};
use crate::audit::Auditor;
use crate::error::Result;
use crate::model::{Chain, Column, Dialect, Fields, Moment, Place, Schema, Version};
use crate::output::{Cell, Encoder, Encoding};
use crate::progress::Progress;
use crate::store::{Scan, Selection, SplitChain, Table};
use crate::wording::{counted, quoted};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Which {
    /// The versions valid at a moment, or the open ones at [`Moment::OPEN`]. Only their data columns.
    AsOf(Moment),
    /// Every version, with its start, end and code as stored.
    All,
}

/// What makes an answer less than certain.
#[derive(Clone, Debug, Default)]
pub struct Doubts {
    ambiguous_keys: u64,
    first_ambiguous: Option<String>,
    malformed_rows: u64,
    first_malformed: Option<Place>,
}

/// The columns of the cells that [`cells`] gives.
pub fn columns(schema: &Schema, with_stamps: bool) -> Vec<Column> {
    let column = |at: Option<usize>| at.map_or_else(|| Column::text(&schema.end), |at| schema.columns[at].clone());
    positions(schema, with_stamps).map(column).collect()
}

pub fn column_names(schema: &Schema, with_stamps: bool) -> Vec<String> {
    columns(schema, with_stamps).into_iter().map(|column| column.name).collect()
}

/// `None` for an end that the partition holds.
#[inline]
fn positions(schema: &Schema, with_stamps: bool) -> impl Iterator<Item = Option<usize>> {
    let stamps = if with_stamps { 2 + usize::from(schema.code_at.is_some()) } else { 0 };
    (0..schema.data.len() + stamps).map(|index| match index.checked_sub(schema.data.len()) {
        None => Some(schema.data[index]),
        Some(stamp) => [Some(schema.start_at), schema.end_at, schema.code_at][stamp],
    })
}

/// A version's data columns and, with stamps, its start, end and code as stored.
pub fn cells<'a>(table: &'a Table, version: &Version<'a>, with_stamps: bool) -> impl Iterator<Item = Cell<'a>> {
    cells_of(table, table.schema().split(version.row.text), version.row.place, with_stamps)
}

#[inline]
fn cells_of<'a>(
    table: &'a Table,
    fields: impl Borrow<Fields<'a>>,
    place: Place,
    with_stamps: bool,
) -> impl Iterator<Item = Cell<'a>> {
    positions(table.schema(), with_stamps).map(move |at| {
        Cell::Text(match at {
            Some(at) => table.schema().value(fields.borrow(), at),
            None => table.partition_at(place).end_text.as_ref().map(|end| Cow::Borrowed(end.as_bytes())),
        })
    })
}

/// Encodes the chosen versions in key order, and hands the text to `sink` a piece at a time.
pub fn export(
    table: &Table,
    which: Which,
    filter: &Filter,
    encoding: &Encoding,
    progress: &Progress,
    sink: impl FnMut(&[u8]) -> Result<()>,
) -> Result<Doubts> {
    let (schema, auditor) = (table.schema(), Auditor::new(table));
    let (selection, moment) = match which {
        Which::AsOf(moment) if !filter.needs_whole_chain() => (Selection::valid_at(table, moment), moment),
        Which::AsOf(moment) => (Selection::all(table), moment),
        Which::All => (Selection::all(table), Moment::OPEN),
    };
    let writer = RowWriter::new(table, which == Which::All);
    let visit = |encoder: &mut Encoder<'_>, doubts: &mut Doubts, chain: &SplitChain<'_>| {
        let (has_problem, mut key_matches) = (|| !auditor.problems(chain).is_empty(), None);
        let mut is_wanted = |shown: &Version<'_>| {
            let subject = Subject { chain, shown, moment, has_problem: &has_problem };
            filter.matches_version(schema, &subject)
                && *key_matches.get_or_insert_with(|| filter.matches_key(schema, &subject))
        };
        let is_chosen = |version: &&Version<'_>| which == Which::All || schema.is_state_at(version, moment);
        let (mut chosen, mut is_shown) = (0, false);
        for version in chain.versions.iter().filter(is_chosen) {
            chosen += 1;
            if filter.is_empty() || is_wanted(version) {
                is_shown = true;
                writer.write(chain, version, encoder);
            }
        }
        if chosen == 0 && filter.asks_for_deleted() {
            let last = chain.versions.iter().rfind(|version| version.start <= moment);
            last.filter(|last| is_wanted(last)).inspect(|last| writer.write(chain, last, encoder));
        } else if chosen > 1 && is_shown && which != Which::All {
            doubts.note_ambiguous(schema, chain);
        }
    };
    stream(table, &selection, encoding, progress, visit, sink)
}

/// Encodes versions as [`cells`] gives them.
struct RowWriter<'t> {
    table: &'t Table,
    with_stamps: bool,
    /// The [`positions`], with neighbours joined. `None` unless the table spells tabs and NULL as TSV does.
    spans: Option<Vec<Option<(usize, usize)>>>,
    has_typed: bool,
}

impl<'t> RowWriter<'t> {
    fn new(table: &'t Table, with_stamps: bool) -> Self {
        let schema = table.schema();
        let positions: Vec<_> = positions(schema, with_stamps).collect();
        let neighbours = positions.chunk_by(|a, b| a.zip(*b).is_some_and(|(a, b)| a + 1 == b));
        let spans = neighbours.map(|run| run[0].zip(run[run.len() - 1])).collect();
        let Dialect { delimiter, null, .. } = &schema.dialect;
        let spans = ((*delimiter, &**null) == (b'\t', r"\N")).then_some(spans);
        Self { table, with_stamps, spans, has_typed: schema.columns.iter().any(|column| column.kind.is_typed()) }
    }

    #[inline(always)]
    fn write(&self, chain: &SplitChain<'_>, version: &Version<'_>, encoder: &mut Encoder<'_>) {
        let (fields, place) = (chain.fields_of(version), version.row.place);
        let part = |span: &Option<(usize, usize)>| match *span {
            Some((first, last)) => fields.span(first, last),
            None => Some(self.table.partition_at(place).end_text.as_deref().unwrap_or(r"\N").as_bytes()),
        };
        // Most stored fields are their own TSV. An empty one is NULL in a typed column, so its row takes the long way.
        let is_plain = || !(fields.has_escapes() || self.has_typed && fields.iter().any(<[u8]>::is_empty));
        if !self.spans.as_ref().is_some_and(|spans| is_plain() && encoder.plain_row(spans.iter().map(part))) {
            self.write_cells(fields, place, encoder);
        }
    }

    #[inline(never)]
    fn write_cells(&self, fields: &Fields<'_>, place: Place, encoder: &mut Encoder<'_>) {
        encoder.row(cells_of(self.table, fields, place, self.with_stamps));
    }
}

/// Lets `visit` encode rows for each chain in parallel, and hands their text to `sink` in key order.
pub(super) fn stream(
    table: &Table,
    selection: &Selection,
    encoding: &Encoding,
    progress: &Progress,
    visit: impl Fn(&mut Encoder<'_>, &mut Doubts, &SplitChain<'_>) + Sync,
    mut sink: impl FnMut(&[u8]) -> Result<()>,
) -> Result<Doubts> {
    let visit = |(encoder, doubts): &mut (Encoder<'_>, Doubts), _: &[u8], chain: &SplitChain<'_>| {
        doubts.note_malformed(chain);
        visit(encoder, doubts, chain);
        Ok(())
    };
    let (start, mut all_doubts) = (|| (encoding.encoder(), Doubts::default()), Doubts::default());
    Scan::new(table, selection, progress)?.each_chain("reading", progress, start, visit, |(encoder, doubts)| {
        all_doubts.extend(doubts);
        sink(&encoder.finish())
    })?;
    Ok(all_doubts)
}

impl Doubts {
    #[inline]
    pub fn note_malformed(&mut self, chain: &Chain<'_>) {
        if let Some(first) = chain.malformed.first() {
            self.malformed_rows += chain.malformed.len() as u64;
            self.first_malformed.get_or_insert(first.row.place);
        }
    }

    pub fn note_ambiguous(&mut self, schema: &Schema, chain: &Chain<'_>) {
        self.ambiguous_keys += 1;
        self.first_ambiguous
            .get_or_insert_with(|| chain.any_row().map(|row| schema.key_label(row.text)).unwrap_or_default());
    }

    pub fn extend(&mut self, later: Self) {
        self.ambiguous_keys += later.ambiguous_keys;
        self.malformed_rows += later.malformed_rows;
        self.first_ambiguous = self.first_ambiguous.take().or(later.first_ambiguous);
        self.first_malformed = self.first_malformed.or(later.first_malformed);
    }

    /// A sentence for each kind of doubt.
    pub fn sentences(&self, table: &Table) -> Vec<String> {
        let ambiguous = self.first_ambiguous.as_ref().map(|key| {
            let (keys, key) = (counted(self.ambiguous_keys, "key"), quoted(key.as_bytes()));
            format!(
                "the answer is ambiguous for {keys} with versions that overlap, first {key}; `lalian check` explains it"
            )
        });
        let malformed = self.first_malformed.map(|place| {
            let (rows, first) = (counted(self.malformed_rows, "malformed row"), table.locate(place));
            format!("left out {rows}, first at {first}; `lalian check` lists them")
        });
        ambiguous.into_iter().chain(malformed).collect()
    }
}
