//! Writing a row's start, end and change code.

use super::{ChangeCode, Coder, Fields, Moment, Schema, append_start};

const LONGEST_MOMENT: usize = 32;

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
    /// Rows mostly share their dates, so the last ones stay spelled.
    start: Remembered,
    end: Remembered,
    coder: Coder<'s>,
    /// Where each of the coder's codes goes.
    blanks: Vec<usize>,
}

#[derive(Default)]
struct Remembered {
    moment: Option<Moment>,
    /// The field, with zeros after it so that it can be copied as [`LONGEST_MOMENT`] bytes.
    padded: Vec<u8>,
    length: usize,
}

impl<'s> Stamper<'s> {
    pub fn new(schema: &'s Schema, text: &'s mut Vec<u8>) -> Self {
        let (start, end, blanks) = Default::default();
        Self { schema, text, start, end, coder: Coder::new(schema), blanks }
    }

    /// Appends `row` as a stored row with these stamps, and no line end.
    #[inline(always)]
    pub fn stamp(&mut self, row: &[u8], stamps: Stamps) {
        const KEPT: usize = usize::MAX;
        let Self { schema, text, start, end, coder, blanks } = self;
        let start_at = stamps.start.map_or(KEPT, |_| schema.start_at);
        let end_at = stamps.end.and(schema.end_at).unwrap_or(KEPT);
        let code_at = schema.code_at.filter(|_| stamps.recode).unwrap_or(KEPT);
        let first = start_at.min(end_at).min(code_at);
        if first == KEPT {
            return text.extend_from_slice(row);
        }
        let fields = &mut Fields::default();
        schema.dialect.split_into(row, fields);
        let untouched = first.min(fields.count());
        if untouched > 0 {
            text.extend_from_slice(fields.span(0, untouched - 1).unwrap_or_default());
        }
        for at in untouched..fields.count().max(schema.required_fields) {
            if at > 0 {
                text.push(schema.dialect.delimiter);
            }
            if at == start_at {
                start.append(stamps.start, |moment| schema.start_field(moment), text);
            } else if at == end_at {
                end.append(stamps.end, |moment| schema.end_field(moment), text);
            } else if at == code_at {
                coder.push(fields);
                blanks.push(text.len());
                text.extend_from_slice(&[b'0'; ChangeCode::LENGTH]);
            } else {
                text.extend_from_slice(fields.get(at).unwrap_or(schema.dialect.null.as_bytes()));
            }
        }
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

impl Remembered {
    #[inline(always)]
    fn append(&mut self, moment: Option<Moment>, spell: impl FnOnce(Moment) -> Vec<u8>, out: &mut Vec<u8>) {
        if self.moment != moment {
            let field = moment.map(spell).unwrap_or_default();
            *self = Self { moment, length: field.len(), padded: [&field[..], &[0; LONGEST_MOMENT]].concat() };
        }
        append_start::<LONGEST_MOMENT>(&self.padded, self.length, out);
    }
}
