//! Writes an export as Parquet while its rows come, in bounded memory. Row groups are encoded side by side.

use std::collections::VecDeque;
use std::io::Write;
use std::panic::resume_unwind;
use std::thread::{self, JoinHandle};

use parquet::file::writer::SerializedFileWriter;

use super::cells::Block;
use super::parquet_writer::{GroupEncoder, Readers, RowGroup, start};
use crate::error::{Error, Result};
use crate::model::{Column, Dialect};

/// A row group ends when encoding it would take this much memory: its lines twice, and so much for each value.
const ROW_GROUP: usize = 32 << 20;
const VALUE: usize = 24;

pub struct ParquetWriter<W: Write + Send> {
    file: SerializedFileWriter<W>,
    encoder: GroupEncoder,
    columns: Vec<Column>,
    lines: Vec<u8>,
    values: usize,
    /// How many groups are left to be encoded while the next one fills.
    at_once: usize,
    encoding: VecDeque<JoinHandle<Result<RowGroup>>>,
}

impl<W: Write + Send> ParquetWriter<W> {
    /// A column of a nested type is written as its text. Groups are encoded in about `memory` bytes.
    pub fn new(out: W, columns: &[Column], memory: usize) -> Result<Self> {
        let (file, encoder) = start(out, &Block::new(columns), Readers::Newer, None)?;
        let at_once = rayon::current_num_threads().min((memory / ROW_GROUP).saturating_sub(1));
        let (lines, values, encoding) = Default::default();
        Ok(Self { file, encoder, columns: columns.into(), lines, values, at_once, encoding })
    }

    /// Takes whole lines in [`Dialect::escaped_tabs`].
    pub fn write(&mut self, lines: &[u8]) -> Result<()> {
        self.lines.extend_from_slice(lines);
        self.values += bytecount::count(lines, b'\n') * self.columns.len();
        if 2 * self.lines.len() + VALUE * self.values < ROW_GROUP { Ok(()) } else { self.end_group(self.at_once) }
    }

    pub fn finish(mut self) -> Result<()> {
        self.end_group(0)?;
        self.file.finish()?;
        Ok(self.file.inner_mut().flush()?)
    }

    /// Starts to encode the lines so far, and writes groups until no more than `left` are being encoded.
    fn end_group(&mut self, left: usize) -> Result<()> {
        let (lines, encoder, mut block) =
            (std::mem::take(&mut self.lines), self.encoder.clone(), Block::new(&self.columns));
        self.values = 0;
        self.encoding.push_back(thread::Builder::new().spawn(move || {
            let unfit = |(_, error): (_, Error)| error.hint("export the rows as text, with --format tsv");
            block.add_lines(&lines, &Dialect::escaped_tabs(), None).map_err(unfit)?;
            encoder.encode(&block)
        })?);
        let done = self.encoding.len().saturating_sub(left);
        let mut groups =
            self.encoding.drain(..done).map(|group| group.join().unwrap_or_else(|panic| resume_unwind(panic)));
        groups.try_for_each(|group| group?.append_to(&mut self.file))
    }
}
