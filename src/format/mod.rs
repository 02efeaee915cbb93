//! Files to text and back. Every format is read as lines of Hive text, so nothing above this module has a second path.

mod arrangement;
mod bytes;
mod codec;
#[cfg_attr(not(feature = "columnar"), path = "no_columnar.rs")]
mod columnar;
mod encoding;
mod exported;
mod heading;
mod limits;
mod quoted;
mod spool;
mod syntax;
mod text;

use std::borrow::Cow;

pub use arrangement::are_placeholders;
pub use bytes::{Bytes, digest};
pub use columnar::ParquetWriter;
pub use heading::{Heading, SEPARATORS, is_value, top_rows};
pub use syntax::{SourceRecord, Syntax};
pub use text::{BOM, Chunk, Text};

use self::arrangement::Arrangement;
use self::limits::LONGEST_ROW;
use crate::error::{Error, Result};
use crate::model::{Column, Dialect, FileFormat, Schema, next_line_start};

/// About this many bytes of a file's rows make its sample.
const SAMPLE: usize = 1 << 20;
const READER_THREAD: &str = "columnar reader";

/// What a file says of itself.
#[derive(Clone, Debug)]
pub struct Description {
    pub format: FileFormat,
    /// `None` for Hive text. An old ORC file has `_col0`, `_col1` and so on for names.
    pub columns: Option<Vec<Column>>,
    /// Its first rows as whole lines: Hive text as it is stored, and any other in [`Dialect::escaped_tabs`].
    pub sample: Vec<u8>,
}

/// All of a file, read with no table in mind.
pub struct Content {
    /// UTF-8, except for bytes that were no character in the file either.
    pub text: Text,
    /// An ORC or Parquet file's columns. The text is then in [`Dialect::escaped_tabs`].
    pub columns: Option<Vec<Column>>,
}

/// A table's data file as lines in the table's dialect. `name` is its path in the table.
pub fn read_rows(name: &str, stored: &Bytes, schema: &Schema) -> Result<Text> {
    if let Some(format) = columnar_format(stored)? {
        let arrange = |columns: &[Column]| Arrangement::of(name, columns, &schema.columns);
        return Ok(columnar::read(format, stored, &schema.dialect, usize::MAX, arrange)?.1);
    }
    let bytes = codec::decompress(name, stored, usize::MAX)?;
    if schema.format == FileFormat::Csv {
        return exported::read(name, &encoding::decode(bytes, None)?, schema);
    }
    let text = Text::new(bytes);
    limits::check_first_line(&text).map(|()| text)
}

/// True only of an ORC or Parquet file that has no row of this key, which is quicker to learn than its rows.
pub fn lacks_key(name: &str, stored: &Bytes, schema: &Schema, key: &[u8]) -> bool {
    // What is wrong with a file is reported when its rows are read.
    let Ok(Some(format)) = columnar_format(stored) else { return false };
    matches!(columnar::has_key(format, name, stored, schema, key), Ok(false))
}

/// Lines in the table's dialect as a data file, with the ending for its name.
/// [`read_rows`] gives exactly these lines back: the journal's patches are offsets into them.
pub fn write_rows<'a>(text: &'a [u8], schema: &Schema) -> Result<(Cow<'a, [u8]>, &'static str)> {
    match schema.format {
        // A reader skips one BOM, and other signatures count only at the very start.
        FileFormat::Text if text.starts_with(BOM) || has_signature(text) => Ok(([BOM, text].concat().into(), "")),
        FileFormat::Text => Ok((Cow::Borrowed(text), "")),
        FileFormat::Csv => Err(Error::new("an exported file with a header can be read, but not changed")
            .hint("change the table that it was exported from")),
        FileFormat::Orc => Ok((columnar::write(text, schema)?.into(), ".zlib.orc")),
        FileFormat::Parquet => Ok((columnar::write(text, schema)?.into(), ".snappy.parquet")),
    }
}

/// Whether [`write_rows`] changes nothing in text that starts like this, whatever follows.
pub fn is_stored_as_it_is(start: &[u8], schema: &Schema) -> bool {
    const LONGER_THAN_ANY_SIGNATURE: usize = 32;
    let may_need_bom = start.starts_with(BOM) || may_be_columnar(start) || codec::has_signature(start);
    schema.format == FileFormat::Text && start.len() >= LONGER_THAN_ANY_SIGNATURE && !may_need_bom
}

/// Reads no more of the file than its sample needs.
pub fn describe(name: &str, stored: &Bytes) -> Result<Description> {
    if let Some(format) = columnar_format(stored)? {
        let (columns, text) = columnar::read(format, stored, &Dialect::escaped_tabs(), SAMPLE, Arrangement::same)?;
        return Ok(Description { format, columns: Some(columns), sample: text.to_vec() });
    }
    let start = codec::decompress(name, stored, SAMPLE + LONGEST_ROW / 16)?;
    if let Some((columns, sample)) = exported::describe(name, &encoding::decode_start(&start, 2 * SAMPLE)?)? {
        return Ok(Description { format: FileFormat::Csv, columns: Some(columns), sample });
    }
    let text = Text::new(start);
    limits::check_first_line(&text)?;
    Ok(Description { format: FileFormat::Text, columns: None, sample: text[..next_line_start(&text, SAMPLE)].to_vec() })
}

/// `encoding` names the encoding of text that has no BOM.
pub fn read_content(name: &str, stored: &Bytes, encoding: Option<&str>) -> Result<Content> {
    if let Some(format) = columnar_format(stored)? {
        let (columns, text) = columnar::read(format, stored, &Dialect::escaped_tabs(), usize::MAX, Arrangement::same)?;
        return Ok(Content { text, columns: Some(columns) });
    }
    Ok(Content { text: encoding::decode(codec::decompress(name, stored, usize::MAX)?, encoding)?, columns: None })
}

/// Whether a panic on this thread becomes the error for a damaged file. A panic hook has nothing to do then.
pub fn catches_panics() -> bool {
    std::thread::current().name() == Some(READER_THREAD)
}

/// Hive gives these files no extension. Text may start with `ORC` or `PAR1` too, so both ends count.
fn columnar_format(bytes: &[u8]) -> Result<Option<FileFormat>> {
    let start = &bytes[..bytes.len().min(1024)];
    let is_binary = || start.contains(&0) && str::from_utf8(start).is_err_and(|error| error.error_len().is_some());
    let name = match bytes {
        _ if !may_be_columnar(bytes) => return Ok(None),
        [b'O', b'R', b'C', .., 3, b'O', b'R', b'C', _] => return Ok(Some(FileFormat::Orc)),
        [b'P', b'A', b'R', b'1', .., 0, b'P', b'A', b'R', b'1'] => return Ok(Some(FileFormat::Parquet)),
        [b'O', b'R', b'C', rest @ ..] if rest.is_empty() || is_binary() => "ORC",
        [b'P', b'A', b'R', b'1', 0x15, ..] => "Parquet",
        _ => return Ok(None),
    };
    Err(damaged(name, "its end is missing"))
}

fn may_be_columnar(start: &[u8]) -> bool {
    start.starts_with(b"ORC") || start.starts_with(b"PAR1")
}

fn has_signature(text: &[u8]) -> bool {
    !matches!(columnar_format(text), Ok(None)) || codec::has_signature(text)
}

fn damaged(format: &str, cause: impl std::fmt::Display) -> Error {
    Error::new(format!("this {format} file is damaged or cut short: {cause}"))
        .hint("if it is still being written or copied, wait; otherwise get it again")
}
