//! Writing a row's start, end and change code.

use std::ops::Range;

use super::{ChangeCode, Coder, Fields, Moment, Schema, append_start};

/// Most runs of stamps are no longer than this.
const SHORT_RUN: usize = 64;

/// What to write into a row. Whatever is not given stays as the row has it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamps {
    pub start: Option<Moment>,
    pub end: Option<Moment>,
    pub recode: bool,
}

/// Appends rows to some text. Their codes are hashed many at a time, and are all there once it is dropped.
pub struct Stamper<'s> {
    schema: &'s Schema,
    text: &'s mut Vec<u8>,
    /// Rows mostly share their stamps, so the last ones stay spelled: for a row that keeps its code, and for a new one.
    patterns: [Pattern; 2],
    coder: Coder<'s>,
    /// Where each of the coder's codes goes.
    blanks: Vec<usize>,
}

#[derive(Default)]
struct Pattern {
    stamps: Stamps,
    /// Each field that is written, with a delimiter after it. Zeros follow, so that any run can be copied as a short one.
    text: Vec<u8>,
    runs: Vec<Run>,
}

/// Neighbouring fields that are all written.
struct Run {
    fields: Range<usize>,
    text: Range<usize>,
    /// The offset of the code's blank in the run.
    blank: Option<usize>,
}

impl<'s> Stamper<'s> {
    pub fn new(schema: &'s Schema, text: &'s mut Vec<u8>) -> Self {
        Self { schema, text, patterns: Default::default(), coder: Coder::new(schema), blanks: Vec::new() }
    }

    /// Appends `row` as a stored row with these stamps, and no line end.
    #[inline(always)]
    pub fn stamp(&mut self, row: &[u8], stamps: Stamps) {
        let Self { schema, text, patterns, coder, blanks } = self;
        let pattern = &mut patterns[usize::from(stamps.recode)];
        if pattern.stamps != stamps {
            pattern.spell(schema, stamps);
        }
        if pattern.runs.is_empty() {
            return text.extend_from_slice(row);
        }
        schema.with_fields(
            row,
            #[inline(always)]
            |fields| {
                let mut next = 0;
                for run in &pattern.runs {
                    copy_fields(schema, fields, next..run.fields.start, text);
                    if let Some(blank) = run.blank {
                        coder.push(fields);
                        blanks.push(text.len() + blank);
                    }
                    append_start::<SHORT_RUN>(&pattern.text[run.text.start..], run.text.len(), text);
                    next = run.fields.end;
                }
                copy_fields(schema, fields, next..fields.count().max(schema.required_fields), text);
            },
        );
        text.pop();
        if blanks.len() == Coder::BATCH {
            self.fill_blanks();
        }
    }

    /// Appends bytes as they are.
    #[inline]
    pub fn copy(&mut self, bytes: &[u8]) {
        self.text.extend_from_slice(bytes);
    }

    /// The length of the text.
    #[inline]
    pub fn size(&self) -> usize {
        self.text.len()
    }

    /// All the text so far, with its codes.
    pub fn text(&mut self) -> &mut Vec<u8> {
        self.fill_blanks();
        self.text
    }

    fn fill_blanks(&mut self) {
        let mut blanks = self.blanks.drain(..);
        self.coder.finish(|code| {
            if let Some(blank) = blanks.next() {
                self.text[blank..][..ChangeCode::LENGTH].copy_from_slice(code.as_bytes());
            }
        });
    }
}

impl Drop for Stamper<'_> {
    fn drop(&mut self) {
        self.fill_blanks();
    }
}

impl Schema {
    /// Roughly the least that a batch's row grows by, as a line with a start and a code.
    #[inline]
    pub fn least_stamps_size(&self) -> usize {
        "\t20190201\n".len() + self.code_at.map_or(0, |_| 1 + ChangeCode::LENGTH)
    }
}

impl Pattern {
    fn spell(&mut self, schema: &Schema, stamps: Stamps) {
        let mut written = [
            stamps.start.map(|start| (schema.start_at, schema.start_field(start))),
            stamps.end.zip(schema.end_at).map(|(end, at)| (at, schema.end_field(end))),
            schema.code_at.filter(|_| stamps.recode).map(|at| (at, vec![b'0'; ChangeCode::LENGTH])),
        ];
        written.sort_unstable();
        self.stamps = stamps;
        self.text.clear();
        self.runs.clear();
        for (at, field) in written.into_iter().flatten() {
            let offset = self.text.len();
            let joined = self.runs.pop_if(|run| run.fields.end == at);
            let mut run = joined.unwrap_or(Run { fields: at..at, text: offset..offset, blank: None });
            if Some(at) == schema.code_at {
                run.blank = Some(run.text.len());
            }
            self.text.extend(field.into_iter().chain([schema.dialect.delimiter]));
            (run.fields.end, run.text.end) = (at + 1, self.text.len());
            self.runs.push(run);
        }
        self.text.extend([0; SHORT_RUN]);
    }
}

/// Appends these fields, each with a delimiter after it. One that the row lacks is NULL.
#[inline(always)]
fn copy_fields(schema: &Schema, fields: &Fields<'_>, wanted: Range<usize>, out: &mut Vec<u8>) {
    let present = wanted.end.min(fields.count());
    if wanted.start < present {
        out.extend_from_slice(fields.span(wanted.start, present - 1).unwrap_or_default());
        out.push(schema.dialect.delimiter);
    }
    for _ in present.max(wanted.start)..wanted.end {
        out.extend(schema.dialect.null.bytes().chain([schema.dialect.delimiter]));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Column, Definition, Ends, Layout};

    #[test]
    fn stamps_go_wherever_their_columns_are_and_leave_the_rest() {
        let (mut random, day) = (fastrand::Rng::with_seed(11), |day| Moment::from_ymd(2019, 2, day));
        for _ in 0..200 {
            let mut definition =
                Definition::new(["id", "a", "b"].map(Column::text).into(), vec!["id".into()], Layout::Flat);
            definition.columns.push(Column::text(&*definition.code.insert("code".into())));
            definition.ends = Ends::Exclusive;
            random.shuffle(&mut definition.columns);
            let (schema, mut text, mut expected) = (Schema::new(definition).unwrap(), Vec::new(), Vec::new());
            let mut stamper = Stamper::new(&schema, &mut text);
            for _ in 0..10 {
                let [start, end] = [(); 2].map(|()| day(random.u32(..3)));
                let mut fields: Vec<String> = (0..random.usize(1..=7)).map(|at| "x".repeat(at * 9)).collect();
                let row = fields.join("\t");
                stamper.stamp(row.as_bytes(), Stamps { start, end, recode: true });
                stamper.copy(b"\n");
                fields.resize(fields.len().max(schema.required_fields), r"\N".into());
                fields[schema.code_at.unwrap()] = schema.code_of(&schema.split(row.as_bytes())).to_string();
                for (at, moment) in [(schema.start_at, start), (schema.end_at.unwrap(), end)] {
                    moment.inspect(|moment| fields[at] = moment.to_string());
                }
                expected.push(fields.join("\t") + "\n");
            }
            drop(stamper);
            assert_eq!(String::from_utf8(text).unwrap(), expected.concat());
        }
    }
}
