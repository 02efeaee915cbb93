//! ORC and Parquet files, as lines of text.

mod cells;
mod exact;
mod orc_writer;
mod parquet_writer;
mod source;
mod spell;

use std::thread;

pub use parquet_writer::ParquetWriter;

use self::cells::{Block, Storage};
use self::exact::Exactness;
use self::source::Source;
use self::spell::Speller;
use super::spool::Spool;
use super::{Arrangement, Bytes, READER_THREAD, Text, damaged, limits};
use crate::error::{Error, Result};
use crate::model::{Column, Dialect, FileFormat, Schema};

/// The file's own columns, and its rows. Reading may stop once there are `wanted` bytes of them.
pub fn read(
    format: FileFormat,
    stored: &Bytes,
    dialect: &Dialect,
    wanted: usize,
    arrange: impl FnOnce(&[Column]) -> Result<Arrangement> + Send,
) -> Result<(Vec<Column>, Text)> {
    let read = || {
        let source = Source::open(format, stored)?;
        limits::check_columns(source.columns.len())?;
        let (arrangement, mut spool) = (arrange(&source.columns)?, Spool::new(stored.len()));
        let is_as_written = arrangement.0.iter().copied().eq((0..source.columns.len()).map(Some));
        let exactness = source.note.filter(|_| is_as_written).and_then(|note| Exactness::read(&note));
        let (mut restorer, mut row_number) =
            (exactness.as_ref().map(|note| note.restorer(&source.columns, dialect)), 0);
        for arrays in source.batches {
            let arrays = arrays?;
            let speller = |index: usize| Speller::new(&arrays[index], &source.columns[index]);
            let spellers: Vec<_> =
                arrangement.0.iter().map(|index| index.map(speller).transpose()).collect::<Result<_>>()?;
            for row in 0..arrays.first().map_or(0, |array| array.len()) {
                let start = spool.buffer.len();
                row_number += 1;
                spell::write_line(&spellers, row, dialect, &mut spool.buffer).map_err(|cause| {
                    Error::new(format!("in row {row_number}, {cause}"))
                        .hint("keep files of one format in a table: this one is defined as text")
                })?;
                restorer.iter_mut().for_each(|restorer| restorer.restore(&mut spool.buffer, start));
                spool.buffer.push(b'\n');
                spool.drain()?;
            }
            if spool.size() >= wanted {
                break;
            }
        }
        Ok((source.columns, Text::of_rows(spool.finish()?, Vec::new())))
    };
    // The readers trust a file's own sizes and offsets, and panic where those are wrong.
    thread::scope(|scope| {
        let reader = thread::Builder::new().name(READER_THREAD.into()).spawn_scoped(scope, read)?;
        reader.join().unwrap_or_else(|_| Err(damaged(name_of(format), "its parts do not fit together")))
    })
}

/// A table's data file, which reads back as exactly this text.
pub fn write(text: &[u8], schema: &Schema) -> Result<Vec<u8>> {
    if let Some(column) = schema.columns.iter().find(|column| Storage::of(&column.kind).is_none()) {
        let (Column { name, kind }, format) = (column, name_of(schema.format));
        return Err(Error::new(format!("lalian reads the column `{name}`, but cannot write {kind} to {format}"))
            .hint("change this table with Hive or Spark"));
    }
    let (mut block, mut exactness) = (Block::new(&schema.columns), Exactness::default());
    block
        .add_lines(text, &schema.dialect, Some(&mut exactness))
        .map_err(|(row, error)| error.at(format!("key {}", schema.key_label(row))))?;
    match schema.format {
        FileFormat::Orc => orc_writer::write(&block, exactness.note()),
        _ => parquet_writer::write(&block, exactness.note()),
    }
}

fn name_of(format: FileFormat) -> &'static str {
    if format == FileFormat::Orc { "ORC" } else { "Parquet" }
}
