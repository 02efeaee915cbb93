//! Some of a table's rows, from all over it, in a time that does not grow with the table.

use memchr::{memchr, memchr_iter, memrchr2};
use rayon::prelude::*;

use crate::error::Result;
use crate::format::{self, Text};
use crate::model::{Column, Dialect, FileFormat, lines, next_line_start};
use crate::store::{StoredFile, Table};

const DELIMITERS: [u8; 5] = [1, b'\t', b'|', b',', b';'];
/// Plain text is read in this many windows a file.
const WINDOWS: usize = 8;

/// How much may be spent on working a table out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effort {
    /// To tell a table from another directory.
    Glance,
    /// To read a table at once.
    Quick,
    /// For a definition that is stored, and that merges will write by.
    Thorough,
}

pub(super) struct Sample<'f> {
    pub format: FileFormat,
    /// Where the files name them. Of files that differ, the widest has its say.
    pub columns: Option<Vec<Column>>,
    /// Whole lines, each piece with its file.
    pieces: Vec<(&'f StoredFile, Vec<u8>)>,
}

impl<'f> Sample<'f> {
    pub fn of_table(table: &'f Table) -> Result<Self> {
        Self::take(table.files().iter().map(|file| &file.stored), Effort::Quick)
    }

    pub fn take(files: impl IntoIterator<Item = &'f StoredFile>, effort: Effort) -> Result<Self> {
        let (most_files, bytes) = match effort {
            Effort::Glance => (1, 32 << 10),
            Effort::Quick => (12, 3 << 20),
            Effort::Thorough => (48, 32 << 20),
        };
        let chosen = spread(&files.into_iter().filter(|file| file.stamp.size > 0).collect::<Vec<_>>(), most_files);
        let describe = |file: &&'f StoredFile| {
            let mut found = format::describe(&file.path, &file.bytes).map_err(|error| error.or_at(&file.path))?;
            let text = Text::new(file.bytes.clone());
            // Plain text can be read anywhere, and its first rows are often only its oldest.
            if found.format == FileFormat::Text && !found.sample.is_empty() && text.starts_with(&found.sample) {
                found.sample = windows(&text, bytes / chosen.len());
            }
            Ok((*file, found))
        };
        // Collected twice, so that the error is always the first file's.
        let described: Vec<Result<_>> = chosen.par_iter().map(describe).collect();
        let mut described = described.into_iter().collect::<Result<Vec<_>>>()?;
        // An empty ORC file from an old Hive has no columns at all.
        described.retain(|(_, found)| found.columns.as_ref().map_or(!found.sample.is_empty(), |it| !it.is_empty()));
        let format = most_common(described.iter().map(|(_, found)| found.format)).unwrap_or_default();
        described.retain(|(_, found)| (found.format == FileFormat::Text) == (format == FileFormat::Text));
        let columns = described.iter().filter_map(|(_, found)| found.columns.clone()).max_by_key(Vec::len);
        Ok(Self { format, columns, pieces: described.into_iter().map(|(file, found)| (file, found.sample)).collect() })
    }

    /// Each line that is not blank, with its file.
    pub fn lines(&self) -> impl Iterator<Item = (&'f StoredFile, &[u8])> {
        let all = self.pieces.iter().flat_map(|(file, text)| lines(text).map(|(_, line)| (*file, line)));
        all.filter(|(_, line)| !line.is_empty())
    }

    /// The dialects that the rows could be in, the usual one first.
    pub fn dialects(&mut self, files: &'f [StoredFile], effort: Effort) -> Vec<Dialect> {
        if self.format != FileFormat::Text {
            return vec![Dialect::escaped_tabs()];
        }
        let count = self.lines().count();
        let is_in_most =
            |byte: &u8| self.lines().filter(|(_, line)| memchr(*byte, line).is_some()).count() * 2 >= count;
        let plain = Dialect::plain(DELIMITERS.into_iter().find(is_in_most).unwrap_or(b'\t'));
        let escaped = Dialect { delimiter: plain.delimiter, ..Dialect::escaped_tabs() };
        // lalian says so in the names of the files that it writes with escapes.
        if files.iter().any(|file| file.path.ends_with("-escaped")) {
            return vec![escaped];
        }
        let has_escape = |sample: &Self| sample.pieces.iter().any(|(_, text)| line_with_escape(text).is_some());
        if effort == Effort::Thorough && !has_escape(self) {
            // A compressed file's bytes are no text.
            let is_text = |file: &&StoredFile| simdutf8::basic::from_utf8(&file.bytes).is_ok();
            let found =
                files.par_iter().filter(is_text).filter_map(|file| Some((file, line_with_escape(&file.bytes)?.into())));
            self.pieces.par_extend(found);
        }
        [plain].into_iter().chain(has_escape(self).then_some(escaped)).collect()
    }
}

/// The first line with a backslash that is not in `\N`.
fn line_with_escape(text: &[u8]) -> Option<&[u8]> {
    let at = memchr_iter(b'\\', text).find(|at| text.get(at + 1) != Some(&b'N'))?;
    Some(&text[memrchr2(b'\n', b'\r', &text[..at]).map_or(0, |end| end + 1)..next_line_start(text, at)])
}

/// At most `most` of the items, evenly spaced, the first and the last among them.
pub(super) fn spread<T: Copy>(items: &[T], most: usize) -> Vec<T> {
    match items.len() {
        count if count <= most => items.to_vec(),
        count => (0..most).map(|index| items[index * (count - 1) / (most - 1).max(1)]).collect(),
    }
}

/// About `size` bytes of whole lines, from the start to the end of the text.
fn windows(text: &[u8], size: usize) -> Vec<u8> {
    if text.len() <= size {
        return text.to_vec();
    }
    let (width, mut sample, mut end) = (size / WINDOWS, Vec::with_capacity(size), 0);
    for index in 0..WINDOWS {
        let start =
            if index == 0 { 0 } else { next_line_start(text, (text.len() - width) * index / (WINDOWS - 1)).max(end) };
        end = next_line_start(text, start + width);
        sample.extend_from_slice(&text[start..end]);
    }
    sample
}

/// Of items that are as common, the one that came first.
pub(super) fn most_common<T: PartialEq>(items: impl Iterator<Item = T>) -> Option<T> {
    /// The things that are counted have a few values, unless they are rubbish.
    const KINDS: usize = 64;
    let mut seen: Vec<(T, usize)> = Vec::new();
    for item in items {
        match seen.iter().position(|(known, _)| *known == item) {
            Some(at) => seen[at].1 += 1,
            None if seen.len() < KINDS => seen.push((item, 1)),
            None => {}
        }
    }
    seen.into_iter().rev().max_by_key(|(_, count)| *count).map(|(item, _)| item)
}
