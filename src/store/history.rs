//! One key's rows, without a pass over the table.

use memchr::memmem::Finder;
use memchr::memrchr2;
use rayon::prelude::*;

use super::Table;
use super::seek::Seeker;
use crate::error::Result;
use crate::format::Chunk;
use crate::model::{Chain, ColumnType, FileId, Place, Row, next_line_start};

/// The part of an unsorted file that one core searches at a time.
const CHUNK: usize = 4 << 20;

impl Table {
    /// The chain of the key with these values, one for each key column.
    /// Sorted files are searched by halving, and the others are scanned.
    pub fn history(&self, values: &[impl AsRef<str>]) -> Result<Chain<'_>> {
        let (schema, record_of) = (self.schema(), self.sorted_record());
        let key = schema.key_from(values)?;
        let finder = Finder::new(&self.text_in_every_row(values)).into_owned();
        let search_file = |id: FileId| -> Result<Vec<Row<'_>>> {
            let record = record_of(id);
            if record.is_some_and(|record| key < record.first || key > record.last) || self.lacks_key(id, &key) {
                return Ok(Vec::new());
            }
            if record.is_some() {
                let mut rows = Vec::new();
                let add = |offset, text| rows.push(Row { text, place: Place::new(id, offset) });
                Seeker::new(schema, self.text(id)?).each_row_of(&key, add);
                return Ok(rows);
            }
            let text = self.text(id)?;
            let chunks: Vec<_> = text.chunks(CHUNK).collect();
            let search_chunk = |chunk: Chunk| {
                let chunk = text.lines_of(&chunk);
                let (mut rows, mut from, mut probed) = (Vec::new(), chunk.start, Vec::new());
                while let Some(hit) = finder.find(&text[from..chunk.end]).filter(|_| from < chunk.end) {
                    let start = memrchr2(b'\n', b'\r', &text[from..from + hit]).map_or(from, |end| from + end + 1);
                    let row = self.row_at(Place::new(id, start));
                    probed.clear();
                    schema.push_key_of(row.text, &mut probed);
                    rows.extend((probed == *key).then_some(row));
                    from = next_line_start(text, start);
                }
                rows
            };
            Ok(chunks.into_par_iter().flat_map_iter(search_chunk).collect())
        };
        let rows = (0..self.files().len()).into_par_iter().map(search_file).collect::<Result<Vec<_>>>()?;
        let mut chain = Chain::default();
        self.read_chain(rows.into_iter().flatten(), &mut chain);
        Ok(chain)
    }

    /// Bytes that any row of this key has in it, however it is escaped or spelled. There may be none.
    fn text_in_every_row(&self, values: &[impl AsRef<str>]) -> Vec<u8> {
        let (schema, dialect) = (self.schema(), &self.schema().dialect);
        let plain_part = |(&at, value): (&usize, &str)| {
            let (kind, mut spelled) = (&schema.columns[at].kind, Vec::new());
            match kind {
                ColumnType::Integer(_) => kind.spell(value.trim_start_matches('-').as_bytes(), &mut spelled)?,
                _ if kind.is_typed() => return None,
                _ => spelled.extend_from_slice(value.as_bytes()),
            }
            let is_special =
                |&byte: &u8| matches!(byte, b'\n' | b'\r') || byte == dialect.delimiter || Some(byte) == dialect.escape;
            spelled.split(is_special).max_by_key(|part| part.len()).map(<[u8]>::to_vec)
        };
        let values = schema.key_at.iter().zip(values.iter().map(AsRef::as_ref));
        values.filter_map(plain_part).max_by_key(Vec::len).unwrap_or_default()
    }
}
