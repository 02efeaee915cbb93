//! Writes Parquet: a table's files as Hive reads them, and exports as newer tools prefer them.

use std::io::{self, Write};
use std::sync::Arc;

use parquet::basic::{Compression, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::column::writer::{ColumnCloseResult, ColumnWriter, get_column_writer};
use parquet::data_type::{ByteArray, Int96};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{WriterProperties, WriterPropertiesPtr};
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::types::{ColumnDescPtr, ColumnPath, Type};

use super::cells::{Block, Cells, Storage, is_noise};
use super::exact::NOTE;
use crate::error::{Error, Result};
use crate::model::{Column, ColumnType};

/// In bytes. A column with more distinct values, such as a key, gains little from a dictionary of them.
const LARGEST_DICTIONARY: usize = 64 << 10;
const NANOS_IN_DAY: i128 = 86_400_000_000_000;
const JULIAN_DAY_OF_1970: i128 = 2_440_588;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Readers {
    /// It knows timestamps only as `INT96`, and reads decimals only as bytes.
    Hive,
    Newer,
}

/// Encodes row groups for one file, on any thread.
#[derive(Clone)]
pub struct GroupEncoder {
    columns: Vec<ColumnDescPtr>,
    properties: WriterPropertiesPtr,
}

/// Each column's pages.
pub struct RowGroup(Vec<(bytes::Bytes, ColumnCloseResult)>);

pub fn write(block: &Block, note: Option<String>) -> Result<Vec<u8>> {
    let (mut file, encoder) = start(Vec::new(), block, Readers::Hive, note)?;
    encoder.encode(block)?.append_to(&mut file)?;
    Ok(file.into_inner()?)
}

/// For rows like those of `block`.
pub fn start<W: Write + Send>(
    out: W,
    block: &Block,
    readers: Readers,
    note: Option<String>,
) -> Result<(SerializedFileWriter<W>, GroupEncoder)> {
    let fields = block.columns.iter().map(|cells| type_of(cells, readers).map(Arc::new)).collect::<Result<_>>()?;
    let schema = Type::group_type_builder("hive_schema").with_fields(fields).build()?;
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_dictionary_page_size_limit(LARGEST_DICTIONARY)
        .set_key_value_metadata(note.map(|note| vec![KeyValue::new(NOTE.into(), note)]));
    for cells in block.columns.iter().filter(|cells| is_noise(&cells.texts)) {
        let path = ColumnPath::from(&*cells.column.name);
        properties = properties
            .set_column_compression(path.clone(), Compression::UNCOMPRESSED)
            .set_column_dictionary_enabled(path, false);
    }
    let file = SerializedFileWriter::new(out, Arc::new(schema), Arc::new(properties.build()))?;
    let encoder = GroupEncoder { columns: file.schema_descr().columns().into(), properties: file.properties().clone() };
    Ok((file, encoder))
}

impl GroupEncoder {
    pub fn encode(&self, block: &Block) -> Result<RowGroup> {
        let encode = |(column, cells): (&ColumnDescPtr, &Cells)| {
            let mut pages = TrackedWrite::new(Vec::new());
            let page_writer = Box::new(SerializedPageWriter::new(&mut pages));
            let mut writer = get_column_writer(column.clone(), self.properties.clone(), page_writer);
            write_column(&mut writer, cells)?;
            let closed = writer.close()?;
            Ok((pages.into_inner()?.into(), closed))
        };
        self.columns
            .iter()
            .zip(&block.columns)
            .filter(|_| block.rows > 0)
            .map(encode)
            .collect::<Result<_>>()
            .map(RowGroup)
    }
}

impl RowGroup {
    /// One with no rows is left out.
    pub fn append_to<W: Write + Send>(self, file: &mut SerializedFileWriter<W>) -> Result<()> {
        if !self.0.is_empty() {
            let mut group = file.next_row_group()?;
            self.0.into_iter().try_for_each(|(pages, closed)| group.append_column(&pages, closed))?;
            group.close()?;
        }
        Ok(())
    }
}

fn type_of(cells: &Cells, readers: Readers) -> Result<Type> {
    let of = |physical, logical| {
        let builder = Type::primitive_type_builder(&cells.column.name, physical);
        builder.with_repetition(Repetition::OPTIONAL).with_logical_type(logical)
    };
    let builder = match (&cells.column.kind, cells.storage) {
        (_, Storage::Boolean) => of(Physical::BOOLEAN, None),
        (_, Storage::Binary) => of(Physical::BYTE_ARRAY, None),
        (ColumnType::Date, _) => of(Physical::INT32, Some(LogicalType::Date)),
        (ColumnType::Timestamp, _) if readers == Readers::Hive => of(Physical::INT96, None),
        (ColumnType::Timestamp, _) => of(Physical::INT64, Some(LogicalType::timestamp(false, TimeUnit::MICROS))),
        (ColumnType::Integer(64), _) => of(Physical::INT64, None),
        (ColumnType::Integer(32), _) => of(Physical::INT32, None),
        (&ColumnType::Integer(bits), _) => of(Physical::INT32, Some(LogicalType::integer(bits as i8, true))),
        (ColumnType::Float, _) => of(Physical::FLOAT, None),
        (ColumnType::Double, _) => of(Physical::DOUBLE, None),
        (&ColumnType::Decimal { precision, scale }, _) => {
            let (length, precision, scale) = (decimal_length(precision) as i32, precision as i32, scale as i32);
            let builder = of(Physical::FIXED_LEN_BYTE_ARRAY, Some(LogicalType::decimal(scale, precision)));
            builder.with_length(length).with_precision(precision).with_scale(scale)
        }
        _ => of(Physical::BYTE_ARRAY, Some(LogicalType::String)),
    };
    Ok(builder.build()?)
}

/// The bytes that hold so many digits and a sign.
fn decimal_length(precision: usize) -> usize {
    (10_u128.pow(precision as u32).ilog2() as usize + 2).div_ceil(8)
}

fn write_column(writer: &mut ColumnWriter<'_>, cells: &Cells) -> Result<()> {
    fn each<T>(cells: &Cells, convert: impl FnMut(i128) -> T) -> Vec<T> {
        cells.numbers.iter().copied().map(convert).collect()
    }
    let levels: Vec<i16> = cells.present.iter().map(|&present| present.into()).collect();
    let (levels, Column { name, kind }) = (Some(&levels[..]), &cells.column);
    match writer {
        ColumnWriter::BoolColumnWriter(to) => to.write_batch(&each(cells, |number| number == 1), levels, None),
        ColumnWriter::Int32ColumnWriter(to) => to.write_batch(&each(cells, |number| number as i32), levels, None),
        ColumnWriter::Int64ColumnWriter(to) => {
            let unit = if *kind == ColumnType::Timestamp { 1000 } else { 1 };
            if cells.numbers.iter().any(|number| number % unit != 0) {
                return Err(Error::new(format!("column {name} has nanoseconds, and the export holds microseconds"))
                    .hint("export the rows as text, with --format tsv"));
            }
            to.write_batch(&each(cells, |number| (number / unit) as i64), levels, None)
        }
        ColumnWriter::Int96ColumnWriter(to) => to.write_batch(&each(cells, int96), levels, None),
        ColumnWriter::FloatColumnWriter(to) => to.write_batch(&each(cells, |n| f32::from_bits(n as u32)), levels, None),
        ColumnWriter::DoubleColumnWriter(to) => {
            to.write_batch(&each(cells, |n| f64::from_bits(n as u64)), levels, None)
        }
        ColumnWriter::ByteArrayColumnWriter(to) => {
            let mut rest = bytes::Bytes::copy_from_slice(&cells.texts);
            to.write_batch(&each(cells, |length| ByteArray::from(rest.split_to(length as usize))), levels, None)
        }
        ColumnWriter::FixedLenByteArrayColumnWriter(to) => {
            let skipped = size_of::<i128>() - to.get_descriptor().type_length() as usize;
            let digits = cells.numbers.iter().flat_map(|number| number.to_be_bytes().into_iter().skip(skipped));
            let mut rest: bytes::Bytes = digits.collect();
            let next = |_| ByteArray::from(rest.split_to(size_of::<i128>() - skipped)).into();
            to.write_batch(&each(cells, next), levels, None)
        }
    }?;
    Ok(())
}

fn int96(nanos: i128) -> Int96 {
    let (day, time) = (nanos.div_euclid(NANOS_IN_DAY) + JULIAN_DAY_OF_1970, nanos.rem_euclid(NANOS_IN_DAY));
    let mut value = Int96::new();
    value.set_data(time as u32, (time >> 32) as u32, day as u32);
    value
}

/// A closed pipe and a full disk stay what they are.
impl From<ParquetError> for Error {
    fn from(error: ParquetError) -> Self {
        match error {
            ParquetError::External(cause) => {
                cause.downcast::<io::Error>().map_or_else(Self::new, |cause| (*cause).into())
            }
            other => Self::new(other),
        }
    }
}
