//! A data file on its way to the stage. Text is written a piece at a time, while each is still in the cache.

use std::borrow::Cow;
use std::hash::Hasher;
use std::path::Path;

use twox_hash::XxHash3_64;

use super::intent::Addition;
use super::patch::Content;
use super::stage::{Stage, StagedFile};
use super::state::{FileRecord, Starts};
use crate::error::Result;
use crate::format;
use crate::model::{FileFormat, Key, first_line, line_start};

pub const PIECE: usize = 256 << 10;

pub struct NewFile<'a> {
    stage: &'a Stage<'a>,
    /// Its name in `_lalian/`.
    staged: String,
    file: StagedFile<'a>,
    /// All the text so far, where the format cannot take it in pieces.
    held: Option<Vec<u8>>,
    hasher: XxHash3_64,
    size: usize,
    rows: u64,
    first: Key,
    last: Key,
}

impl<'a> NewFile<'a> {
    /// Here and in [`NewFile::append`], `text` is one or more whole lines in key order.
    pub fn start(stage: &'a Stage<'a>, text: &[u8]) -> Result<Self> {
        let (schema, staged) = (stage.table.schema(), stage.next_name());
        let mut file = Self {
            stage,
            file: stage.file(&staged),
            staged,
            held: (!format::is_stored_as_it_is(text, schema)).then(Vec::new),
            hasher: XxHash3_64::new(),
            size: 0,
            rows: 0,
            first: schema.key_of(first_line(text).0),
            last: Key::default(),
        };
        file.append(text).map(|()| file)
    }

    pub fn append(&mut self, text: &[u8]) -> Result<()> {
        // Text that is a little over a piece is not worth a second write.
        for piece in text.chunks(text.len().div_ceil((text.len() / PIECE).max(1))) {
            self.hasher.write(piece);
            self.rows += bytecount::count(piece, b'\n') as u64;
            match &mut self.held {
                Some(held) => held.extend_from_slice(piece),
                None => self.file.append(piece)?,
            }
            self.size += piece.len();
        }
        self.last = self.stage.table.schema().key_of(first_line(&text[line_start(text, text.len() - 1)..]).0);
        Ok(())
    }

    /// Of its text.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The file is named after its content, so a name never comes to mean other rows.
    pub fn finish(self, directory: &str, starts: Starts) -> Result<Content> {
        let Self { stage, staged, file, held, hasher, size, rows, first, last } = self;
        let (schema, digest) = (stage.table.schema(), hasher.finish());
        let mut ending = "";
        if let Some(text) = &held {
            let bytes: Cow<'_, [u8]>;
            (bytes, ending) = format::write_rows(text, schema)?;
            file.append(&bytes)?;
        }
        // Rows with no backslash do not show that their table has escapes, so the name says it.
        let escaped =
            if schema.format == FileFormat::Text && schema.dialect.escape.is_some() { "-escaped" } else { "" };
        let name = format!("part-{digest:016x}{escaped}{ending}");
        let path = Path::new(directory).join(name).to_string_lossy().into_owned();
        let (stamp, key_signature) = (file.close()?, stage.key_signature);
        let record = FileRecord { path: path.clone(), stamp, digest, rows, first, last, starts, key_signature };
        stage.staged().additions.push((Addition { staged, path }, record));
        Ok(Content { digest, size, starts })
    }
}
