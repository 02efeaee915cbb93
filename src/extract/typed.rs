//! One value of an extract as its column's type spells it, or the reason why it is none.

use super::lenient::{self, Unread};
use crate::model::ColumnType;
use crate::wording::quoted;

pub const SKIP: &str = "mend the row, or keep such rows with the run with --skip-bad-rows";

/// A cause and a hint.
pub type Fault = (String, &'static str);

/// How one file writes its dates and numbers.
#[derive(Clone, Copy, Debug)]
pub struct Habits {
    day_first: Option<bool>,
    decimal_mark: Option<u8>,
    /// Spreadsheets separate with semicolons where the decimal mark is a comma, so `1.234` is in doubt there.
    doubts_points: bool,
}

impl Habits {
    pub fn of(separator: u8, day_first: Option<bool>, decimal_mark: Option<u8>) -> Self {
        Self { day_first, decimal_mark, doubts_points: decimal_mark.map_or(separator == b';', |mark| mark == b',') }
    }

    /// Whether Hive's reading of the text could be the wrong one.
    #[inline]
    pub fn doubts(&self, kind: &ColumnType, text: &[u8]) -> bool {
        self.doubts_points && kind.is_number() && lenient::may_be_grouped(text)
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
            _ => lenient::number(&written, self.decimal_mark, matches!(kind, ColumnType::Integer(_))),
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
