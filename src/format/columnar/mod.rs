//! ORC and Parquet files, as lines of text.

mod cells;
mod exact;
mod export;
mod orc_writer;
mod parquet_writer;
mod reader;
mod source;
mod spell;

use std::iter::from_fn;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

pub use export::ParquetWriter;

use self::cells::{Block, Storage};
use self::exact::Exactness;
use self::reader::Reader;
use self::source::Source;
use super::spool::Spool;
use super::{Arrangement, Bytes, READER_THREAD, Text, damaged};
use crate::error::{Error, Result};
use crate::model::{Column, Dialect, FileFormat, Schema, lines};
use crate::parallel;

/// A large file's batches are decoded in turns and spelled side by side. Small files are read side by side as wholes.
const BYTES_PER_WORKER: usize = 4 << 20;
/// More would only wait for their turns.
const MOST_WORKERS: usize = 4;

/// The file's own columns, and its rows. Reading may stop once there are `wanted` bytes of them.
pub fn read(
    format: FileFormat,
    stored: &Bytes,
    dialect: &Dialect,
    wanted: usize,
    arrange: impl FnOnce(&[Column]) -> Result<Arrangement> + Send,
) -> Result<(Vec<Column>, Text)> {
    catching_panics(format, || {
        let source = Source::open(format, stored)?;
        let arrangement = arrange(&source.columns)?;
        let ((reader, mut batches), mut spool) = (Reader::new(source, arrangement, dialect)?, Spool::new(stored.len()));
        let is_enough = AtomicBool::new(false);
        let batches = from_fn(|| if is_enough.load(Relaxed) { None } else { batches.next() });
        let workers = rayon::current_num_threads().min(MOST_WORKERS).min(stored.len().min(wanted) / BYTES_PER_WORKER);
        let take = |lines: Vec<u8>| {
            spool.buffer.extend_from_slice(&lines);
            is_enough.store(spool.size() >= wanted, Relaxed);
            spool.drain()
        };
        parallel::each_in_order(batches, workers, |batch| reader.lines(batch?), take)?;
        Ok((reader.columns, Text::of_rows(spool.finish()?, Vec::new())))
    })
}

/// Whether a table's data file has a row of this key. Only the key's columns are decoded.
pub fn has_key(format: FileFormat, name: &str, stored: &Bytes, schema: &Schema, key: &[u8]) -> Result<bool> {
    catching_panics(format, || {
        let source = Source::open(format, stored)?;
        let arrangement = Arrangement::of(name, &source.columns, &schema.columns)?.only(&schema.key_at);
        let ((reader, batches), mut found) = (Reader::new(source, arrangement, &schema.dialect)?, Vec::new());
        for batch in batches {
            for (_, line) in lines(&reader.lines(batch?)?) {
                found.clear();
                schema.push_key_of(line, &mut found);
                if found == key {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    })
}

/// The libraries trust a file's own sizes and offsets, and panic where those are wrong.
fn catching_panics<T: Send>(format: FileFormat, read: impl FnOnce() -> Result<T> + Send) -> Result<T> {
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
