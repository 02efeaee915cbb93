//! From a source's bytes to a batch's rows, in the table's own dialect and dealt out by key.

mod convert;
mod guess;
mod header;
mod lenient;
mod shape;
mod sources;
mod totals;
mod typed;

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use guess::guess_columns;
pub use sources::{Batch, Found, date_in_name, find_batches};

use self::convert::{BadRow, Converter};
use self::shape::Shape;
use self::typed::Habits;
use crate::error::{Error, Result};
use crate::format::{BOM, SourceRecord, Text, read_content};
use crate::model::{Column, Dialect, FileId, Key, Place, Row, Schema};
use crate::progress::Progress;
use crate::sort::{Dealer, Loaded, Part, Ranges, Scratch, Shuffle, Sorted};
use crate::store::{Location, SetAside, StoredFile};

const LEAST_CHUNKS: usize = 256;
const SMALLEST_CHUNK: usize = 16 << 10;

/// What the files of an extract cannot tell of themselves.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ReadOptions {
    pub encoding: Option<String>,
    pub delimiter: Option<u8>,
    pub header: Option<bool>,
    /// The dialect of headerless text, from the source's DDL.
    pub dialect: Option<Dialect>,
    /// The DDL declares a header, so the text is in that dialect below one too.
    pub is_hive_text: bool,
    /// The columns of a file that does not name them, from the source's DDL.
    pub columns: Option<Vec<Column>>,
    /// Whether `01/02/2019` is in February.
    pub day_first: Option<bool>,
    /// `.` or `,`.
    pub decimal_mark: Option<u8>,
    /// Keep bad rows with the run, and do not refuse the batch.
    pub skip_bad_rows: bool,
    /// Accept columns that the table lacks, and the absence of some that it has.
    pub evolve: bool,
}

impl ReadOptions {
    fn separator(&self) -> Option<u8> {
        self.delimiter.or(self.dialect.as_ref().map(|dialect| dialect.delimiter))
    }
}

/// A batch's files, with their headers read.
pub struct Extract {
    files: Vec<SourceFile>,
    chunks: Vec<(FileId, Range<usize>)>,
    skip_bad_rows: bool,
}

struct SourceFile {
    name: String,
    text: Text,
    shape: Shape,
    habits: Habits,
    /// The offset of a row that only sums up the others.
    totals: Option<usize>,
}

impl SourceFile {
    fn open(file: &StoredFile, schema: &Schema, options: &ReadOptions) -> Result<Self> {
        let content = read_content(&file.path, &file.bytes, options.encoding.as_deref())?;
        let shape = Shape::of(&file.path, &content, schema, options)?;
        // The numbers of ORC and Parquet are as Hive spells them, whatever the batch's text files have.
        let decimal_mark = options.decimal_mark.filter(|_| content.columns.is_none());
        let habits = Habits::of(shape.syntax.dialect.delimiter, options.day_first, decimal_mark);
        let file = Self { name: file.path.clone(), text: content.text, shape, habits, totals: None };
        Ok(Self { totals: file.find_totals(), ..file })
    }

    fn rows(&self, span: Range<usize>) -> impl Iterator<Item = SourceRecord<'_>> {
        self.shape.syntax.records(&self.text, span).filter(|record| self.is_row(record))
    }

    /// A blank line is no row, and nor is the header where it comes again, as in files that were joined.
    #[inline(always)]
    fn is_row(&self, record: &SourceRecord<'_>) -> bool {
        let Shape { syntax, header, width, .. } = &self.shape;
        let is_header = record.raw.len().wrapping_sub(header.len()) <= BOM.len()
            && *width > 1
            && *record.raw.trim_prefix(BOM) == self.text[header.clone()];
        !is_header && !syntax.is_blank(record)
    }
}

/// A batch's rows, each in the range of its key.
pub struct Dealt {
    pub rows: Shuffle,
    /// In file order.
    pub skipped: Vec<Skipped>,
}

pub struct Skipped {
    pub row: SetAside,
    pub key: SkippedKey,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SkippedKey {
    Known(Key),
    /// NULL or empty, so the row is no stored key's.
    Missing,
    /// The row could be any key's.
    Unreadable,
}

impl Extract {
    /// Reads the files' headers, and cuts them into chunks of at most about `chunk` bytes.
    pub fn open(files: &[StoredFile], schema: &Schema, options: &ReadOptions, chunk: usize) -> Result<Self> {
        let open = |file: &StoredFile| SourceFile::open(file, schema, options).map_err(|error| error.or_at(&file.path));
        let files: Vec<SourceFile> =
            files.par_iter().map(open).collect::<Vec<Result<_>>>().into_iter().collect::<Result<_>>()?;
        // A small batch still needs enough chunks, and so samples and ranges, to keep every core busy to its end.
        let size: usize = files.iter().map(|file| file.text.len()).sum();
        let chunk = chunk.min((size / LEAST_CHUNKS).max(SMALLEST_CHUNK));
        let chunks_of = |(id, file): (FileId, &SourceFile)| {
            file.shape.syntax.chunks(&file.text, file.shape.header.end, chunk).into_iter().map(move |span| (id, span))
        };
        let chunks = files.iter().enumerate().flat_map(chunks_of).collect();
        Ok(Self { files, chunks, skip_bad_rows: options.skip_bad_rows })
    }

    /// The columns that the files have and the table lacks. Without `evolve`, opening refuses those.
    pub fn new_columns(&self) -> Vec<Column> {
        let mut columns: Vec<Column> = Vec::new();
        for new in self.files.iter().flat_map(|file| &file.shape.unknown) {
            if !columns.iter().any(|column| column.name.eq_ignore_ascii_case(&new.name)) {
                columns.push(new.clone());
            }
        }
        columns
    }

    /// Leaves the other parts' rows to other machines.
    pub fn only(&mut self, part: Part) {
        part.keep(&mut self.chunks);
    }

    /// The key of each chunk's first row.
    pub fn samples(&self, schema: &Schema) -> Vec<Key> {
        let first_key = |(id, span): &(FileId, Range<usize>)| {
            let mut converter = Converter::new(schema, &self.files[*id], None);
            let record = self.files[*id].rows(span.clone()).next()?;
            converter.convert(&record).ok().map(|(key, _)| Key::from(key))
        };
        self.chunks.par_iter().filter_map(first_key).collect()
    }

    /// Checks and converts every row. The first bad one refuses the batch, unless bad rows are skipped.
    pub fn deal(&self, schema: &Schema, ranges: &Ranges, scratch: &Scratch, progress: &Progress) -> Result<Dealt> {
        let all_skipped = Mutex::new(Vec::new());
        let deal_chunk = |index: usize, dealer: &mut Dealer<'_>| {
            let (id, span) = self.chunks[index].clone();
            let file = &self.files[id];
            let (mut converter, mut skipped) =
                (Converter::new(schema, file, Some(&file.text[span.clone()])), Vec::new());
            let (text, mut span, record) = (&file.text[..], span, &mut SourceRecord::default());
            while file.shape.syntax.read_record(text, &mut span, record) {
                if !file.is_row(record) {
                    continue;
                }
                let place = Place::new(id, record.offset);
                match converter.convert(record) {
                    Ok((key, text)) if std::ptr::eq(text, record.raw) => dealer.deal(key, Row { text, place })?,
                    Ok((key, text)) => dealer.deal_copy(key, Row { text, place })?,
                    Err(bad) => skipped.push((place, self.skip(place, record.raw, *bad)?)),
                }
            }
            all_skipped.lock().unwrap_or_else(PoisonError::into_inner).extend(skipped);
            Ok(())
        };
        progress.begin("reading", self.chunks.len());
        let rows = Shuffle::new(ranges, scratch, self.size(), self.chunks.len(), progress, deal_chunk)?;
        let mut skipped = all_skipped.into_inner().unwrap_or_else(PoisonError::into_inner);
        skipped.sort_by_key(|(place, _)| *place);
        Ok(Dealt { rows, skipped: skipped.into_iter().map(|(_, skipped)| skipped).collect() })
    }

    /// Each file's, by its [`FileId`].
    pub fn texts(&self) -> Vec<Text> {
        self.files.iter().map(|file| file.text.clone()).collect()
    }

    fn size(&self) -> usize {
        self.chunks.iter().map(|(_, span)| span.len()).sum()
    }

    /// One range of the rows that [`Extract::deal`] dealt.
    pub fn sort<'a>(&'a self, loaded: &'a Loaded) -> Sorted<'a> {
        loaded.sorter(0, |file| &self.files[file].text).sort()
    }

    fn skip(&self, place: Place, raw: &[u8], bad: BadRow) -> Result<Skipped> {
        let location = self.locate(place);
        let column = bad.column.map(|name| format!("column {name}"));
        if !self.skip_bad_rows {
            let place = column.map_or(location.to_string(), |column| format!("{location}, {column}"));
            return Err(Error::new(bad.cause).at(place).hint(bad.hint));
        }
        let reason = column.map_or(bad.cause.clone(), |column| format!("{column}: {}", bad.cause));
        Ok(Skipped {
            row: SetAside { file: location.file, line: location.line, reason, row: raw.to_vec() },
            key: bad.key,
        })
    }

    pub fn locate(&self, place: Place) -> Location {
        let file = &self.files[place.file()];
        Location { file: file.name.clone(), line: file.text.line_at(place.offset()) }
    }
}
