//! Arrow arrays to lines, with each value spelled as Hive spells it.

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray};
use arrow::buffer::NullBuffer;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Decimal128Type, Float32Type, Float64Type, Int64Type, TimeUnit};
use arrow::error::ArrowError;
use arrow::util::display::{ArrayFormatter, FormatOptions};

use crate::error::{Error, Result};
use crate::model::{Column, Dialect};

/// One column of a batch.
pub struct Speller<'a> {
    column: &'a Column,
    nulls: Option<NullBuffer>,
    values: Values,
}

enum Values {
    /// See [`crate::model::ColumnType::number`].
    Numbers(Vec<i128>),
    Texts(BinaryArray),
}

impl<'a> Speller<'a> {
    pub fn new(array: &ArrayRef, column: &'a Column) -> Result<Self> {
        let values = values_of(array, column).map_err(|error| {
            Error::new(format!("cannot read the column `{}`: {error}", column.name))
                .hint("write the file again with that column cast to a string")
        })?;
        Ok(Self { column, nulls: array.logical_nulls(), values })
    }
}

fn values_of(array: &ArrayRef, column: &Column) -> Result<Values, ArrowError> {
    let times = |factor: i128| {
        let integers = cast(array, &DataType::Int64)?;
        Ok::<_, ArrowError>(
            integers.as_primitive::<Int64Type>().values().iter().map(|&n| i128::from(n) * factor).collect(),
        )
    };
    Ok(Values::Numbers(match array.data_type() {
        DataType::Utf8 | DataType::Binary => {
            return Ok(Values::Texts(cast(array, &DataType::Binary)?.as_binary().clone()));
        }
        _ if !column.kind.is_typed() => {
            let formatter = ArrayFormatter::try_new(array, &FormatOptions::new().with_null("null"))?;
            let texts = (0..array.len()).map(|row| formatter.value(row).try_to_string().map(Some));
            return Ok(Values::Texts(texts.collect::<Result<_, _>>()?));
        }
        DataType::UInt64 => return values_of(&cast(array, &DataType::Decimal128(20, 0))?, column),
        DataType::Decimal128(..) => array.as_primitive::<Decimal128Type>().values().to_vec(),
        DataType::Float32 => array.as_primitive::<Float32Type>().values().iter().map(|n| n.to_bits().into()).collect(),
        DataType::Float64 => array.as_primitive::<Float64Type>().values().iter().map(|n| n.to_bits().into()).collect(),
        DataType::Timestamp(TimeUnit::Second, _) => times(1_000_000_000)?,
        DataType::Timestamp(TimeUnit::Millisecond, _) => times(1_000_000)?,
        DataType::Timestamp(TimeUnit::Microsecond, _) => times(1000)?,
        _ => times(1)?,
    }))
}

/// Appends one row, with no line end. A field with no speller is NULL.
#[inline]
pub fn write_line(
    spellers: &[Option<Speller<'_>>],
    row: usize,
    dialect: &Dialect,
    out: &mut Vec<u8>,
) -> Result<(), String> {
    for (at, speller) in spellers.iter().enumerate() {
        if at > 0 {
            out.push(dialect.delimiter);
        }
        match speller.as_ref().filter(|speller| speller.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row))) {
            Some(Speller { column, values: Values::Numbers(numbers), .. }) => {
                column.kind.spell_number(numbers[row], out)
            }
            Some(Speller { column, values: Values::Texts(texts), .. }) => {
                dialect
                    .encode(Some(texts.value(row)), out)
                    .map_err(|cause| format!("column {} {cause}", column.name))?;
            }
            None => out.extend_from_slice(dialect.null.as_bytes()),
        }
    }
    Ok(())
}
