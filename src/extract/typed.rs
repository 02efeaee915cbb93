//! One value of an extract as its column's type spells it, or the reason why it is none.

use super::lenient::{self, Unread};
use super::shape::Shape;
use crate::model::{ColumnType, Schema};
use crate::wording::quoted;

pub const SKIP: &str = "mend the row, or keep such rows with the run with --skip-bad-rows";

/// A cause and a hint.
pub type Fault = (String, &'static str);

/// A file's decimal mark is looked for in this many rows.
const SAMPLED_ROWS: usize = 500;

/// How one file writes its dates and numbers.
#[derive(Clone, Copy, Debug)]
pub struct Habits {
    day_first: Option<bool>,
    decimal_mark: Option<u8>,
    /// The decimal mark is a comma, or may well be, so `1.234` is in doubt.
    doubts_points: bool,
}

/// The decimal mark that the first numbers show, if they show one. A comma counts before a point.
pub fn shown_mark(text: &[u8], shape: &Shape, schema: &Schema) -> Option<u8> {
    let Shape { syntax, header, fields, .. } = shape;
    let is_number = |&&at: &&usize| schema.columns[at].kind.is_number();
    let numbers: Vec<usize> = schema.data.iter().filter(is_number).filter_map(|&at| fields[at]).collect();
    let rows = syntax.records(text, header.end..text.len()).take(if numbers.is_empty() { 0 } else { SAMPLED_ROWS });
    let mut shown = None;
    for row in rows.filter_map(|row| row.fields.ok()) {
        for text in numbers.iter().filter_map(|&index| syntax.value(&row, index)) {
            if text.contains(&b',') || shown.is_none() && text.contains(&b'.') {
                let reads_with = |mark| lenient::number(&String::from_utf8_lossy(&text), Some(mark), false).is_ok();
                match (reads_with(b'.'), reads_with(b',')) {
                    (false, true) => return Some(b','),
                    (true, false) => shown = Some(b'.'),
                    _ => {}
                }
            }
        }
    }
    shown
}

impl Habits {
    /// Spreadsheets separate with semicolons where the decimal mark is a comma.
    pub fn of(separator: u8, day_first: Option<bool>, decimal_mark: Option<u8>) -> Self {
        Self { day_first, decimal_mark, doubts_points: decimal_mark.map_or(separator == b';', |mark| mark == b',') }
    }

    /// Points settle it. Commas only raise a doubt, since a program may have written some other column with points.
    pub fn with_shown_mark(self, shown: Option<u8>) -> Self {
        match shown.filter(|_| self.decimal_mark.is_none()) {
            Some(b'.') => Self { decimal_mark: shown, doubts_points: false, ..self },
            Some(_) => Self { doubts_points: true, ..self },
            None => self,
        }
    }

    /// Whether Hive's reading of the text could be the wrong one.
    #[inline]
    pub fn doubts(&self, kind: &ColumnType, text: &[u8]) -> bool {
        let may_be_thousands = self.decimal_mark.is_none() && matches!(kind, ColumnType::Integer(_));
        (may_be_thousands || self.doubts_points && kind.is_number()) && lenient::may_be_grouped(text)
    }

    /// Appends the value, or returns false if it is NULL. The type is one that [`ColumnType::is_typed`].
    #[inline]
    pub fn spell(&self, kind: &ColumnType, text: &[u8], out: &mut Vec<u8>) -> Result<bool, Fault> {
        let is_whole = matches!(kind, ColumnType::Integer(_) | ColumnType::Decimal { .. });
        if is_whole && text.get(text.len().wrapping_sub(3)) == Some(&b'+') && lenient::is_rounded_by_spreadsheet(text) {
            let cause = format!("{} has lost digits, as a spreadsheet cuts long numbers", quoted(text));
            return Err((cause, "export it again, with that column formatted as text"));
        }
        if !self.doubts(kind, text) && kind.spell(text, out).is_some() {
            return Ok(true);
        }
        self.spell_leniently(kind, text, out)
    }

    #[cold]
    fn spell_leniently(&self, kind: &ColumnType, text: &[u8], out: &mut Vec<u8>) -> Result<bool, Fault> {
        let written = String::from_utf8_lossy(text);
        // Hive's and MySQL's clients print NULL as this word.
        if written.trim().is_empty() || written.trim().eq_ignore_ascii_case("null") {
            return Ok(false);
        }
        let read = match kind {
            _ if kind.is_time() => lenient::moment(&written, self.day_first),
            _ if !self.doubts(kind, text.trim_ascii()) && kind.spell(text.trim_ascii(), out).is_some() => {
                return Ok(true);
            }
            _ => {
                // `1.234` can only be a whole number in one way. `1.000` can in two, if its mark is the likely one.
                let is_round = written.trim_end().ends_with(if self.doubts_points { ",000" } else { ".000" });
                lenient::number(&written, self.decimal_mark, matches!(kind, ColumnType::Integer(_)) && !is_round)
            }
        };
        match read.and_then(|plain| kind.spell(plain.as_bytes(), out).ok_or(Unread::Invalid)) {
            Ok(()) => Ok(true),
            Err(Unread::Invalid) => Err((format!("{} is not a valid {kind}", quoted(text)), SKIP)),
            Err(Unread::Ambiguous) if kind.is_time() => Err((
                format!("{} may have the day or the month first", quoted(text)),
                "say which with `--dates dmy` or `--dates mdy`",
            )),
            Err(Unread::Ambiguous) => Err((
                format!("{} may have a decimal mark or a thousands separator", quoted(text)),
                "name the decimal mark with `--decimal point` or `--decimal comma`",
            )),
        }
    }
}
