//! A table on one date against an independent extract of that date.

use crate::error::Result;
use crate::extract::{Batch, Extract, ReadOptions};
use crate::model::{Chain, Moment, Row, Schema};
use crate::parallel;
use crate::progress::Progress;
use crate::sort::Sorted;
use crate::store::{Location, Scan, Selection, Table};
use crate::wording::quoted;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mismatch {
    /// Only the extract has the key.
    Missing,
    /// Only the table has it.
    Extra,
    Different,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    pub kind: Mismatch,
    pub key: Vec<Option<String>>,
    /// The table's, and then the extract's.
    pub rows: Vec<Location>,
    pub cause: String,
}

struct Comparison<'c> {
    table: &'c Table,
    extract: &'c Extract,
    moment: Moment,
}

impl Mismatch {
    pub const ALL: [Self; 3] = [Self::Missing, Self::Extra, Self::Different];

    pub fn name(self) -> &'static str {
        match self {
            Self::Missing => "missing",
            Self::Extra => "extra",
            Self::Different => "different",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Missing => "the extract has keys that the table lacks",
            Self::Extra => "the table has keys that the extract lacks",
            Self::Different => "values differ",
        }
    }
}

/// Hands `sink` each key that differs at `moment`, in key order, and returns how many keys agree.
pub fn compare(
    table: &Table,
    batch: &Batch,
    options: &ReadOptions,
    moment: Moment,
    progress: &Progress,
    mut sink: impl FnMut(Difference) -> Result<()>,
) -> Result<u64> {
    let (schema, chunk) = (table.schema(), table.sizes().chunk());
    let extract = Extract::open(&batch.open()?, schema, options, chunk)?;
    let selection = Selection::valid_at(table, moment);
    let ranges = Scan::cut(table, &selection, extract.samples(schema), chunk, progress)?;
    let scan = Scan::by_ranges(table, &selection, ranges, progress)?;
    let dealt = extract.deal(schema, scan.ranges(), table.scratch(), progress)?;
    let comparison = Comparison { table, extract: &extract, moment };
    let compare_range = |range: usize| {
        let loaded = dealt.rows.load(range)?;
        scan.read(range, None, |stored| Ok(comparison.of_range(stored, &extract.sort(&loaded))))
    };
    let mut agreeing = 0;
    progress.begin("comparing", scan.ranges().count());
    parallel::in_order(scan.ranges().count(), compare_range, |(differences, same)| {
        agreeing += same;
        differences.into_iter().try_for_each(&mut sink).and_then(|()| progress.step())
    })?;
    Ok(agreeing)
}

impl Comparison<'_> {
    fn of_range(&self, stored: &Sorted<'_>, sent: &Sorted<'_>) -> (Vec<Difference>, u64) {
        let (schema, mut stored, mut sent) =
            (self.table.schema(), stored.groups().peekable(), sent.groups().peekable());
        let (mut differences, mut same, mut chain, mut valid) = (Vec::new(), 0, Chain::default(), Vec::new());
        while let Some(key) = stored.peek().map(|it| it.key).into_iter().chain(sent.peek().map(|it| it.key)).min() {
            let rows = stored.next_if(|group| group.key == key).map_or(&[][..], |group| group.rows);
            self.table.read_chain(rows.iter().copied(), &mut chain);
            valid.clear();
            valid.extend(schema.states_at(&chain, self.moment).map(|version| version.row));
            let last =
                sent.next_if(|group| group.key == key).and_then(|group| last_in_source_order(schema, group.rows));
            match (&valid[..], last.filter(|row| !schema.marks_delete(row.text))) {
                ([], None) => {}
                ([stored], Some(sent)) if schema.same_values(stored.text, sent.text) => same += 1,
                (valid, sent) => differences.extend(self.difference(valid, sent)),
            }
        }
        (differences, same)
    }

    fn difference(&self, valid: &[Row<'_>], sent: Option<Row<'_>>) -> Option<Difference> {
        let schema = self.table.schema();
        let (kind, cause) = match (valid, sent) {
            ([], _) => (Mismatch::Missing, "the extract has this key, and the table has no version of it then".into()),
            (_, None) => {
                (Mismatch::Extra, "the table has a version of this key then, and the extract has no row".into())
            }
            ([stored], Some(sent)) => (Mismatch::Different, differing_values(schema, stored.text, sent.text)),
            _ => (Mismatch::Different, format!("the table has {} versions of this key at once", valid.len())),
        };
        let stored = valid.iter().map(|row| self.table.locate(row.place));
        let rows = stored.chain(sent.map(|row| self.extract.locate(row.place))).collect();
        Some(Difference { kind, key: schema.key_values(valid.first().or(sent.as_ref())?.text), rows, cause })
    }
}

fn differing_values(schema: &Schema, stored: &[u8], sent: &[u8]) -> String {
    let sides = [stored, sent].map(|row| schema.split(row));
    let describe = |&at: &usize| {
        let [stored, sent] =
            sides.each_ref().map(|side| schema.value(side, at).map_or("NULL".into(), |it| quoted(&it)));
        format!("{} is {stored} in the table and {sent} in the extract", schema.name(at))
    };
    let differing = schema.compared.iter().filter(|&&at| !schema.same_in(&sides[0], &sides[1], at));
    differing.map(describe).collect::<Vec<_>>().join("; ")
}

fn last_in_source_order<'a>(schema: &Schema, rows: &[Row<'a>]) -> Option<Row<'a>> {
    if let [only] = rows {
        return Some(*only);
    }
    let mut rows = rows.to_vec();
    schema.sort_in_source_order(&mut rows, |row| row.text);
    rows.pop()
}
