//! Writing a row's start, end and change code.

use super::{ColumnType, Ends, Moment, Schema};

/// What to write into a row. Whatever is not given stays as the row has it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamps {
    pub start: Option<Moment>,
    pub end: Option<Moment>,
    pub recode: bool,
}

/// Stamps many rows. They mostly share their dates, so the last ones stay spelled.
pub struct Stamper<'s> {
    schema: &'s Schema,
    start: (Option<Moment>, Vec<u8>),
    end: (Option<Moment>, Vec<u8>),
}

impl Schema {
    /// Appends `row` as a stored row with these stamps.
    pub fn stamp(&self, row: &[u8], start: Option<Moment>, end: Option<Moment>, recode: bool, out: &mut Vec<u8>) {
        Stamper::new(self).stamp(row, Stamps { start, end, recode }, out);
    }
}

impl<'s> Stamper<'s> {
    pub fn new(schema: &'s Schema) -> Self {
        Self { schema, start: Default::default(), end: Default::default() }
    }

    #[inline]
    pub fn stamp(&mut self, row: &[u8], Stamps { start, end, recode }: Stamps, out: &mut Vec<u8>) {
        const KEPT: usize = usize::MAX;
        let schema = self.schema;
        let start_at = start.map_or(KEPT, |start| self.spell_start(start));
        let end_at = end.zip(schema.end_at).map_or(KEPT, |(end, at)| self.spell_end(end, at));
        let code_at = schema.code_at.filter(|_| recode).unwrap_or(KEPT);
        let first = start_at.min(end_at).min(code_at);
        if first == KEPT {
            return out.extend_from_slice(row);
        }
        let fields = schema.split(row);
        let count = fields.count();
        if first >= count {
            out.extend_from_slice(row);
        } else if first > 0 {
            out.extend_from_slice(fields.span(0, first - 1).unwrap_or_default());
        }
        for at in first.min(count)..count.max(schema.required_fields) {
            if at > 0 {
                out.push(schema.dialect.delimiter);
            }
            match at {
                _ if at == start_at => out.extend_from_slice(&self.start.1),
                _ if at == end_at => out.extend_from_slice(&self.end.1),
                _ if at == code_at => out.extend_from_slice(schema.code_of(&fields).as_bytes()),
                _ => out.extend_from_slice(fields.get(at).unwrap_or(schema.dialect.null.as_bytes())),
            }
        }
    }

    /// Returns the start's position.
    #[inline]
    fn spell_start(&mut self, start: Moment) -> usize {
        let (schema, (spelled, text)) = (self.schema, &mut self.start);
        if spelled.replace(start) != Some(start) {
            text.clear();
            start.spell(schema.dates, text);
            add_time(schema.always_has_times() || is_timestamp(schema, schema.start_at), b" 00:00:00", text);
        }
        schema.start_at
    }

    #[inline]
    fn spell_end(&mut self, end: Moment, at: usize) -> usize {
        let (schema, (spelled, text)) = (self.schema, &mut self.end);
        if spelled.replace(end) != Some(end) {
            text.clear();
            match schema.spell_end(end, text) {
                false => text.extend_from_slice(schema.dialect.null.as_bytes()),
                true if end.is_open() => add_time(is_timestamp(schema, at), b" 00:00:00", text),
                true => {
                    let time = if schema.ends == Ends::Inclusive { b" 23:59:59" } else { b" 00:00:00" };
                    add_time(schema.always_has_times() || is_timestamp(schema, at), time, text);
                }
            }
        }
        at
    }
}

fn is_timestamp(schema: &Schema, at: usize) -> bool {
    schema.columns[at].kind == ColumnType::Timestamp
}

fn add_time(is_needed: bool, time: &[u8], text: &mut Vec<u8>) {
    if is_needed && !text.contains(&b':') {
        text.extend_from_slice(time);
    }
}
