//! What differs between two moments.

use serde_json::json;

use super::days::DayEffect;
use super::export::{Doubts, stream};
use crate::error::Result;
use crate::model::{Fields, Moment, Schema};
use crate::output::{Cell, Encoder, Encoding, Format};
use crate::progress::Progress;
use crate::store::{Selection, SplitChain, Table};

/// JSON has an object for each key. The other formats have a row for each value that differs.
pub fn column_names(schema: &Schema, format: Format) -> Vec<String> {
    if format == Format::Json {
        return ["key", "change", "columns", "before", "after"].map(Into::into).into();
    }
    let key = schema.key_at.iter().map(|&at| schema.name(at));
    key.chain(["change", "column", "before", "after"]).map(Into::into).collect()
}

/// Encodes the keys whose values at `to` are not those at `from`, in key order.
pub fn diff(
    table: &Table,
    [from, to]: [Moment; 2],
    encoding: &Encoding,
    progress: &Progress,
    sink: impl FnMut(&[u8]) -> Result<()>,
) -> Result<Doubts> {
    let schema = table.schema();
    let visit = |encoder: &mut Encoder<'_>, doubts: &mut Doubts, chain: &SplitChain<'_>| {
        if [from, to].iter().any(|&moment| schema.states_at(chain, moment).nth(1).is_some()) {
            doubts.note_ambiguous(schema, chain);
        }
        let [before, after] = [from, to].map(|moment| schema.states_at(chain, moment).next_back());
        let effect = match (before, after) {
            (None, Some(_)) => DayEffect::New,
            (Some(_), None) => DayEffect::Deleted,
            (Some(before), Some(after))
                if before.row.place != after.row.place
                    && !schema.same_in_all(chain.fields_of(before), chain.fields_of(after), &schema.compared) =>
            {
                DayEffect::Changed
            }
            _ => return,
        };
        encode(schema, effect, [before, after].map(|side| Some(chain.fields_of(side?))), encoding.format, encoder);
    };
    stream(table, &Selection::between(table, from.min(to), from.max(to)), encoding, progress, visit, sink)
}

fn encode(
    schema: &Schema,
    effect: DayEffect,
    sides: [Option<&Fields<'_>>; 2],
    format: Format,
    encoder: &mut Encoder<'_>,
) {
    let Some(either) = sides.iter().flatten().next() else { return };
    let differs = |at: &usize| match &sides {
        [Some(before), Some(after)] => !schema.same_in(before, after, *at),
        _ => !schema.key_at.contains(at),
    };
    let columns: Vec<usize> = schema.data.iter().copied().filter(differs).collect();
    if format == Format::Json {
        let object = |fields| -> serde_json::Value {
            schema.data.iter().map(|&at| (schema.name(at), json!(schema.text(fields, at)))).collect()
        };
        let [before, after] = sides.map(|side| side.map(object).unwrap_or_default());
        let (key, names) =
            (json!(schema.key_values(either.line())), columns.iter().map(|&at| schema.name(at)).collect());
        return encoder.row([key, effect.name().into(), names, before, after].map(Cell::json));
    }
    // A table of nothing but keys still has a row for each that came or went.
    for column in columns.iter().copied().map(Some).chain(columns.is_empty().then_some(None)) {
        let value = |side: usize| match sides[side].zip(column) {
            Some((fields, at)) => Cell::Text(schema.value(fields, at)),
            None if format == Format::Table => "".into(),
            None => Cell::NULL,
        };
        let key = schema.key_at.iter().map(|&at| Cell::Text(schema.value(either, at)));
        encoder.row(key.chain([effect.name().into(), column.map(|at| schema.name(at)).into(), value(0), value(1)]));
    }
}
