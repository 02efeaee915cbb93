//! Files to text and back. Every format is read as lines of Hive text, so nothing above this module has a second path.

mod bytes;
mod text;

use std::borrow::Cow;

pub use bytes::{Bytes, digest};
pub use text::Text;

use crate::error::Result;
use crate::model::{FileFormat, Schema};

/// A table's data file as lines in the table's dialect.
pub fn read_rows(_name: &str, stored: &Bytes, _schema: &Schema) -> Result<Text> {
    Ok(Text::new(stored.clone()))
}

/// Lines in the table's dialect as a data file, with the ending for its name.
/// [`read_rows`] must give exactly these lines back: the journal's patches are offsets into them.
pub fn write_rows<'a>(text: &'a [u8], schema: &Schema) -> Result<(Cow<'a, [u8]>, &'static str)> {
    match schema.format {
        FileFormat::Text => Ok((Cow::Borrowed(text), "")),
    }
}
