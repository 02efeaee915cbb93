//! An ORC or Parquet file as lines, a batch of rows at a time.

use arrow::array::ArrayRef;

use super::exact::Exactness;
use super::source::Source;
use super::spell::SpelledColumn;
use crate::error::Result;
use crate::format::Arrangement;
use crate::model::{Column, Dialect};

pub struct Reader<'a> {
    /// All of the file's own.
    pub columns: Vec<Column>,
    /// The positions of those that are read, in order.
    chosen: Vec<usize>,
    /// For each field of a line, which of the chosen columns fills it.
    fields: Vec<Option<usize>>,
    exactness: Option<Exactness>,
    dialect: &'a Dialect,
}

pub struct Batch {
    arrays: Vec<ArrayRef>,
    rows: usize,
    rows_before: usize,
}

impl<'a> Reader<'a> {
    /// With the file's batches. Columns that fill no field are not decoded.
    pub fn new(
        source: Source,
        Arrangement(fields): Arrangement,
        dialect: &'a Dialect,
    ) -> Result<(Self, impl Iterator<Item = Result<Batch>> + Send + use<>)> {
        let mut chosen: Vec<usize> = fields.iter().flatten().copied().collect();
        chosen.sort_unstable();
        let columns = source.columns.clone();
        let is_as_written = fields.iter().copied().eq((0..columns.len()).map(Some));
        let fields = fields.iter().map(|field| chosen.binary_search(field.as_ref()?).ok()).collect();
        let exactness = source.note.as_deref().filter(|_| is_as_written).and_then(Exactness::read);
        // They end with the first error, because a decoder that goes on may panic, and hide it.
        let batches = source.batches(&chosen)?.scan(Some(0), |rows_read, arrays| {
            let rows_before = rows_read.take()?;
            Some(arrays.map(|arrays| {
                let rows = arrays.first().map_or(0, |array| array.len());
                *rows_read = Some(rows_before + rows);
                Batch { arrays, rows, rows_before }
            }))
        });
        Ok((Self { columns, chosen, fields, exactness, dialect }, batches.fuse()))
    }

    /// The batch's rows as whole lines.
    pub fn lines(&self, Batch { arrays, rows, rows_before }: Batch) -> Result<Vec<u8>> {
        let dialect = self.dialect;
        let spell = |(array, &at): (_, &usize)| SpelledColumn::new(array, &self.columns[at], dialect, rows_before);
        let spelled: Vec<SpelledColumn> = arrays.iter().zip(&self.chosen).map(spell).collect::<Result<_>>()?;
        let fields: Vec<Option<&SpelledColumn>> = self.fields.iter().map(|&field| Some(&spelled[field?])).collect();
        let size: usize = spelled.iter().map(SpelledColumn::size).sum();
        let mut text = Vec::with_capacity(size + rows * fields.len());
        let out = &mut text;
        for row in 0..rows {
            let start = out.len();
            for field in &fields {
                match field {
                    Some(column) => column.push_field(row, out),
                    None => out.extend_from_slice(dialect.null.as_bytes()),
                }
                out.push(dialect.delimiter);
            }
            out.pop();
            if let Some(exactness) = &self.exactness {
                exactness.restore(rows_before + row, &self.columns, dialect, out, start);
            }
            out.push(b'\n');
        }
        Ok(text)
    }
}
