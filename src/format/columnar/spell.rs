//! Arrow arrays to the fields of lines, with each value spelled as Hive spells it.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Decimal128Type, Float32Type, Float64Type, Int64Type, TimeUnit};
use arrow::error::ArrowError;
use arrow::util::display::{ArrayFormatter, FormatOptions};

use crate::error::{Error, Result};
use crate::model::{Column, ColumnType, Dialect, append_start};

/// A field of up to this many bytes is copied as this many, which takes no call.
const SHORT: usize = 32;
/// How many recent numbers keep their spelling.
const REMEMBERED: usize = 1024;

/// One column of a batch, as it stands in lines.
pub struct SpelledColumn {
    /// The NULL marker, the fields, and then [`SHORT`] bytes of padding.
    text: Vec<u8>,
    /// Each row's field in the text.
    spans: Vec<Range<usize>>,
}

enum Values {
    /// See [`ColumnType::number`].
    Numbers(Vec<i128>),
    Texts(BinaryArray),
}

impl SpelledColumn {
    /// `rows_before` is how many rows of the file came before these.
    pub fn new(array: &ArrayRef, column: &Column, dialect: &Dialect, rows_before: usize) -> Result<Self> {
        let values = values_of(array, &column.kind).map_err(|error| {
            Error::new(format!("cannot read the column `{}`: {error}", column.name))
                .hint("write the file again with that column cast to a string")
        })?;
        let mut spelled = Self { text: dialect.null.as_bytes().into(), spans: Vec::with_capacity(array.len()) };
        match values {
            Values::Numbers(numbers) => spelled.add_numbers(&numbers, &column.kind),
            Values::Texts(texts) => spelled.add_texts(&texts, dialect).map_err(|cause| {
                let row = rows_before + spelled.spans.len() + 1;
                Error::new(format!("in row {row}, column {} {cause}", column.name))
                    .hint("keep files of one format in a table: this one is defined as text")
            })?,
        }
        if let Some(nulls) = array.logical_nulls() {
            for row in (!nulls.inner()).set_indices() {
                spelled.spans[row] = 0..dialect.null.len();
            }
        }
        spelled.text.extend([0; SHORT]);
        Ok(spelled)
    }

    /// Dates and codes repeat, so a number that came lately is not spelled again.
    fn add_numbers(&mut self, numbers: &[i128], kind: &ColumnType) {
        let mut recent_rows = [0; REMEMBERED];
        for (row, &number) in numbers.iter().enumerate() {
            let recent = std::mem::replace(&mut recent_rows[number as usize % REMEMBERED], row);
            let span = if recent < row && numbers[recent] == number {
                self.spans[recent].clone()
            } else {
                let start = self.text.len();
                kind.spell_number(number, &mut self.text);
                start..self.text.len()
            };
            self.spans.push(span);
        }
    }

    fn add_texts(&mut self, texts: &BinaryArray, dialect: &Dialect) -> Result<(), &'static str> {
        // Mostly no value needs an escape, and then all of them are encoded at once.
        let (start, joined) = (self.text.len(), texts.value_data());
        let is_plain = dialect.encode(Some(joined), &mut self.text).is_ok()
            && self.text.len() == start + joined.len()
            && !texts.iter().flatten().any(|text| dialect.is_null(text));
        if is_plain {
            let ends = texts.value_offsets().array_windows();
            self.spans.extend(ends.map(|&[from, to]| start + from as usize..start + to as usize));
            return Ok(());
        }
        self.text.truncate(start);
        for text in texts {
            let start = self.text.len();
            dialect.encode(text, &mut self.text)?;
            self.spans.push(start..self.text.len());
        }
        Ok(())
    }

    /// The room that pushing all its fields takes.
    pub fn size(&self) -> usize {
        self.spans.iter().map(Range::len).sum::<usize>() + SHORT
    }

    #[inline]
    pub fn push_field(&self, row: usize, out: &mut Vec<u8>) {
        let Range { start, end } = self.spans[row];
        append_start::<SHORT>(&self.text[start..], end - start, out);
    }
}

fn values_of(array: &ArrayRef, kind: &ColumnType) -> Result<Values, ArrowError> {
    let times = |factor: i128| -> Result<Vec<i128>, ArrowError> {
        let integers = cast(array, &DataType::Int64)?;
        Ok(integers.as_primitive::<Int64Type>().values().iter().map(|&n| i128::from(n) * factor).collect())
    };
    Ok(Values::Numbers(match array.data_type() {
        DataType::Utf8 => return Ok(Values::Texts(array.as_string().clone().into())),
        DataType::Binary => return Ok(Values::Texts(array.as_binary().clone())),
        _ if !kind.is_typed() => {
            let formatter = ArrayFormatter::try_new(array, &FormatOptions::new().with_null("null"))?;
            let texts = (0..array.len()).map(|row| formatter.value(row).try_to_string().map(Some));
            return Ok(Values::Texts(texts.collect::<Result<_, _>>()?));
        }
        DataType::UInt64 => return values_of(&cast(array, &DataType::Decimal128(20, 0))?, kind),
        DataType::Decimal128(..) => array.as_primitive::<Decimal128Type>().values().to_vec(),
        DataType::Float32 => array.as_primitive::<Float32Type>().values().iter().map(|n| n.to_bits().into()).collect(),
        DataType::Float64 => array.as_primitive::<Float64Type>().values().iter().map(|n| n.to_bits().into()).collect(),
        DataType::Timestamp(TimeUnit::Second, _) => times(1_000_000_000)?,
        DataType::Timestamp(TimeUnit::Millisecond, _) => times(1_000_000)?,
        DataType::Timestamp(TimeUnit::Microsecond, _) => times(1000)?,
        _ => times(1)?,
    }))
}
