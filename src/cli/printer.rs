//! Prints results, and aligns them in the table format.

use unicode_width::UnicodeWidthStr;

use super::console::Console;
use crate::error::Result;
use crate::output::{Cell, Encoding, Format};

/// Columns are sized by this much of the output. A wider cell after that widens its column from there on.
const SIZED_BY: usize = 1 << 20;
/// One long value does not push a whole column out.
const WIDEST: usize = 60;

pub struct Printer<'a> {
    console: &'a Console,
    encoding: &'a Encoding,
    pending: Vec<u8>,
    aligner: Aligner,
}

/// Lines up text that has tabs between its cells. Columns never get narrower from one call to the next.
#[derive(Default)]
pub struct Aligner {
    widths: Vec<usize>,
    /// The columns of numbers.
    right_aligned: Vec<bool>,
}

impl<'a> Printer<'a> {
    /// Prints nothing, not even the header, until it has rows or is finished.
    pub fn new(console: &'a Console, encoding: &'a Encoding) -> Self {
        Self { console, encoding, pending: encoding.head(), aligner: Aligner::default() }
    }

    /// Prints a whole small result.
    pub fn print<'c>(
        console: &Console,
        encoding: &Encoding,
        rows: impl IntoIterator<Item = Vec<Cell<'c>>>,
    ) -> Result<()> {
        let mut printer = Printer::new(console, encoding);
        rows.into_iter().try_for_each(|cells| printer.row(cells))?;
        printer.finish()
    }

    pub fn row(&mut self, cells: Vec<Cell<'_>>) -> Result<()> {
        let right_aligned = &mut self.aligner.right_aligned;
        right_aligned.resize(cells.len(), false);
        right_aligned.iter_mut().zip(&cells).for_each(|(right, cell)| *right |= matches!(cell, Cell::Number(_)));
        let mut encoder = self.encoding.encoder();
        encoder.row(cells);
        self.pending.extend(encoder.finish());
        if self.pending.len() > SIZED_BY { self.finish() } else { Ok(()) }
    }

    /// Takes rows that an [`crate::output::Encoder`] made.
    pub fn encoded(&mut self, rows: &[u8]) -> Result<()> {
        if self.encoding.format != Format::Table {
            return self.finish().and_then(|()| self.console.write(rows));
        }
        self.pending.extend_from_slice(rows);
        if self.pending.len() > SIZED_BY { self.finish() } else { Ok(()) }
    }

    /// Prints whatever is held back.
    pub fn finish(&mut self) -> Result<()> {
        let pending = std::mem::take(&mut self.pending);
        match self.encoding.format {
            _ if pending.is_empty() => Ok(()),
            Format::Table => self.console.write(self.aligner.align(&String::from_utf8_lossy(&pending)).as_bytes()),
            _ => self.console.write(&pending),
        }
    }
}

impl Aligner {
    pub fn align(&mut self, text: &str) -> String {
        let cell_widths: Vec<usize> =
            text.lines().flat_map(|line| line.split('\t')).map(UnicodeWidthStr::width).collect();
        let columns = text.lines().next().map_or(1, |line| line.split('\t').count());
        self.widths.resize(columns, 0);
        for row in cell_widths.chunks(columns) {
            self.widths.iter_mut().zip(row).for_each(|(width, &cell)| *width = cell.min(WIDEST).max(*width));
        }
        let mut aligned = String::with_capacity(text.len() * 2);
        for (line, cell_widths) in text.lines().zip(cell_widths.chunks(columns)) {
            let mut owed = 0;
            for (index, (cell, &width)) in line.split('\t').zip(cell_widths).enumerate() {
                let padding = self.widths[index].saturating_sub(width);
                let before = if self.right_aligned.get(index) == Some(&true) { padding } else { 0 };
                // Spaces are written only before text, so that no line ends in them.
                owed += before;
                if !cell.is_empty() {
                    aligned.extend(std::iter::repeat_n(' ', std::mem::take(&mut owed)));
                    aligned.push_str(cell);
                }
                owed += padding - before + 2;
            }
            aligned.push('\n');
        }
        aligned
    }
}
