//! A spreadsheet's last row may be the sum of the others, and must not become a key.

use super::SourceFile;
use super::lenient;
use crate::format::SourceRecord;
use crate::model::next_line_start;

const LABELS: [&str; 9] = ["total", "totals", "grand total", "sum", "summe", "gesamt", "合计", "总计", "汇总"];
/// No row of totals is longer.
const TAIL: usize = 16 << 10;

impl SourceFile {
    /// The offset of the last row, if it is labelled as a total and has the sum of some column.
    pub fn find_totals(&self) -> Option<usize> {
        let (syntax, rows) = (&self.shape.syntax, self.shape.header.end..self.text.len());
        let tail = next_line_start(&self.text, rows.end.saturating_sub(TAIL)).max(rows.start);
        let last = self.rows(if rows.len() > TAIL { tail..rows.end } else { rows.clone() }).last()?;
        let text = |row: &SourceRecord<'_>, index| {
            Some(String::from_utf8_lossy(&syntax.value(row.fields.as_ref().ok()?, index)?).trim().to_lowercase())
        };
        let label = (0..last.width()).filter_map(|index| text(&last, index)).find(|text| !text.is_empty())?;
        if self.shape.header.is_empty() || !LABELS.contains(&label.trim_end_matches([':', '：'])) {
            return None;
        }
        let mark = Some(if syntax.dialect.delimiter == b';' { b',' } else { b'.' });
        let number = |row: &SourceRecord<'_>, index| {
            let text = text(row, index)?;
            let plain = lenient::number(&text, None, false).or_else(|_| lenient::number(&text, mark, false));
            plain.ok()?.parse::<f64>().ok()
        };
        let mut rests: Vec<_> = (0..last.width()).filter_map(|index| Some((index, number(&last, index)?))).collect();
        rests.retain(|&(_, total)| total != 0.0);
        let mut count = 0;
        for row in self.rows(rows.start..last.offset) {
            count += 1;
            rests.iter_mut().for_each(|(index, rest)| *rest -= number(&row, *index).unwrap_or(0.0));
        }
        (count > 1 && rests.iter().any(|(_, rest)| rest.abs() < 0.02)).then_some(last.offset)
    }
}
