//! ORC and Parquet files, as lines of text.

mod cells;
mod exact;
mod orc_writer;
mod parquet_writer;
mod reader;
mod source;
mod spell;

use std::thread;

pub use parquet_writer::ParquetWriter;

use self::cells::{Block, Storage};
use self::exact::Exactness;
use self::reader::Reader;
use self::source::Source;
use super::spool::Spool;
use super::{Arrangement, Bytes, READER_THREAD, Text, damaged};
use crate::error::{Error, Result};
use crate::model::{Column, Dialect, FileFormat, Schema, lines};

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
        let (mut reader, mut spool) = (Reader::new(source, arrangement, dialect)?, Spool::new(stored.len()));
        while spool.size() < wanted && reader.read_batch(&mut spool.buffer)? {
            spool.drain()?;
        }
        Ok((reader.columns, Text::of_rows(spool.finish()?, Vec::new())))
    })
}

/// Whether a table's data file has a row of this key. Only the key's columns are decoded.
pub fn has_key(format: FileFormat, name: &str, stored: &Bytes, schema: &Schema, key: &[u8]) -> Result<bool> {
    catching_panics(format, || {
        let source = Source::open(format, stored)?;
        let arrangement = Arrangement::of(name, &source.columns, &schema.columns)?.only(&schema.key_at);
        let (mut reader, mut text, mut found) = (Reader::new(source, arrangement, &schema.dialect)?, vec![], vec![]);
        while reader.read_batch(&mut text)? {
            for (_, line) in lines(&text) {
                found.clear();
                schema.push_key_of(line, &mut found);
                if found == key {
                    return Ok(true);
                }
            }
            text.clear();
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
