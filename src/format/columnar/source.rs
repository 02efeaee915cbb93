//! An ORC or Parquet file as batches of Arrow arrays.

use std::fmt::Display;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Decimal128Array};
use arrow::datatypes::{DataType, Field, Schema, TimeUnit, TimestampMicrosecondType, TimestampNanosecondType};
use orc_rust::ArrowReaderBuilder;
use orc_rust::projection::ProjectionMask as OrcProjection;
use orc_rust::schema::DataType as OrcType;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::basic::{Compression, Type as PhysicalType};

use super::exact::NOTE;
use crate::error::{Error, Result};
use crate::format::{Bytes, damaged, limits};
use crate::model::{Column, ColumnType, FileFormat};

/// A batch has about this many values, so that it stays in a core's cache.
const BATCH_VALUES: usize = 16 << 10;
/// Or about this many bytes of the file, if its values are long.
const BATCH_BYTES: usize = 256 << 10;
/// Nanoseconds in 64 bits end in 2262, long before an open version does. So timestamps come as these.
const WIDE_NANOS: DataType = DataType::Decimal128(38, 9);

pub type Batches = Box<dyn Iterator<Item = Result<Vec<ArrayRef>>> + Send>;

pub struct Source {
    pub columns: Vec<Column>,
    /// What lalian noted in a file that it wrote.
    pub note: Option<Vec<u8>>,
    file: File,
    /// In the file, on average.
    row_size: usize,
}

enum File {
    Orc(ArrowReaderBuilder<bytes::Bytes>),
    Parquet(bytes::Bytes, ArrowReaderMetadata),
}

impl Source {
    pub fn open(format: FileFormat, stored: &Bytes) -> Result<Self> {
        let bytes = bytes::Bytes::from_owner(stored.clone());
        let source = if format == FileFormat::Orc { Self::orc(bytes) } else { Self::parquet(bytes) }?;
        limits::check_columns(source.columns.len())?;
        Ok(source)
    }

    /// The columns at these positions, which are in order.
    pub fn batches(self, chosen: &[usize]) -> Result<Batches> {
        let rows = (BATCH_VALUES / chosen.len().max(1)).max(64).min(BATCH_BYTES.div_ceil(self.row_size.max(1)));
        match self.file {
            File::Orc(builder) => Ok(orc_batches(builder, chosen, rows)),
            File::Parquet(bytes, metadata) => parquet_batches(&bytes, metadata, chosen, rows),
        }
    }

    fn orc(bytes: bytes::Bytes) -> Result<Self> {
        let (size, builder) = (bytes.len(), ArrowReaderBuilder::try_new(bytes).map_err(damaged_orc)?);
        let (metadata, mut columns) = (builder.file_metadata(), columns_of(&builder.schema()));
        if columns.iter().map(|column| &column.name).take(2).eq(["operation", "originalTransaction"]) {
            return Err(Error::new("this file is of a transactional (ACID) Hive table, and holds no plain rows")
                .hint("copy it to a table that is not transactional, with CREATE EXTERNAL TABLE … AS SELECT"));
        }
        for (column, own) in columns.iter_mut().zip(metadata.root_data_type().children()) {
            match own.data_type() {
                OrcType::Varchar { max_length, .. } => column.kind = ColumnType::Varchar(*max_length as usize),
                OrcType::Char { max_length, .. } => column.kind = ColumnType::Other(format!("char({max_length})")),
                _ => {}
            }
        }
        let (note, row_size) =
            (metadata.user_custom_metadata().get(NOTE).cloned(), size / metadata.number_of_rows().max(1) as usize);
        Ok(Self { columns, note, row_size, file: File::Orc(builder) })
    }

    fn parquet(bytes: bytes::Bytes) -> Result<Self> {
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let metadata = ArrowReaderMetadata::load(&bytes, options).map_err(damaged_parquet)?;
        let mut chunks = metadata.metadata().row_groups().iter().flat_map(|group| group.columns());
        if chunks.any(|chunk| matches!(chunk.compression(), Compression::BROTLI(_) | Compression::LZO)) {
            return Err(Error::new("this Parquet file is compressed with Brotli or LZO, which lalian does not read")
                .hint("write it again with Snappy, gzip, zstd or LZ4"));
        }
        let pairs = metadata.metadata().file_metadata().key_value_metadata().into_iter().flatten();
        let note = pairs.filter(|pair| pair.key == NOTE).find_map(|pair| pair.value.clone()).map(String::into_bytes);
        let row_size = bytes.len() / metadata.metadata().file_metadata().num_rows().max(1) as usize;
        Ok(Self { columns: columns_of(metadata.schema()), note, row_size, file: File::Parquet(bytes, metadata) })
    }
}

fn damaged_orc(cause: impl Display) -> Error {
    damaged("ORC", cause)
}

fn damaged_parquet(cause: impl Display) -> Error {
    damaged("Parquet", cause)
}

fn orc_batches(builder: ArrowReaderBuilder<bytes::Bytes>, chosen: &[usize], rows: usize) -> Batches {
    let root = builder.file_metadata().root_data_type();
    let projection =
        OrcProjection::roots(root, chosen.iter().map(|&at| root.children()[at].data_type().column_index()));
    let builder = builder.with_projection(projection).with_batch_size(rows);
    let schema = retyped(&builder.schema(), |_, kind| matches!(kind, DataType::Timestamp(..)).then_some(WIDE_NANOS));
    Box::new(builder.with_schema(schema).build().map(|batch| Ok(batch.map_err(damaged_orc)?.columns().to_vec())))
}

fn parquet_batches(
    bytes: &bytes::Bytes,
    metadata: ArrowReaderMetadata,
    chosen: &[usize],
    rows: usize,
) -> Result<Batches> {
    let read = |metadata: ArrowReaderMetadata, columns: &[usize]| {
        let projection = ProjectionMask::roots(metadata.parquet_schema(), columns.iter().copied());
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(bytes.clone(), metadata);
        builder.with_projection(projection).with_batch_size(rows).build().map_err(damaged_parquet)
    };
    // Hive's timestamps are read twice: microseconds reach any year, and nanoseconds have the last digits.
    let fields = metadata.parquet_schema().root_schema().get_fields();
    let is_int96 = |at: usize| fields[at].is_primitive() && fields[at].get_physical_type() == PhysicalType::INT96;
    let (slots, int96): (Vec<usize>, Vec<usize>) = (0..).zip(chosen).filter(|(_, at)| is_int96(**at)).unzip();
    let mut coarse = None;
    if !int96.is_empty() {
        let micros = |at, _: &_| is_int96(at).then_some(DataType::Timestamp(TimeUnit::Microsecond, None));
        let options = ArrowReaderOptions::new().with_schema(retyped(metadata.schema(), micros));
        let in_micros = ArrowReaderMetadata::try_new(metadata.metadata().clone(), options).map_err(damaged_parquet)?;
        coarse = Some(read(in_micros, &int96)?);
    }
    Ok(Box::new(read(metadata, chosen)?.map(move |batch| {
        let mut arrays = batch.map_err(damaged_parquet)?.columns().to_vec();
        if let Some(micros) = coarse.as_mut().and_then(Iterator::next).transpose().map_err(damaged_parquet)? {
            for (&slot, micros) in slots.iter().zip(micros.columns()) {
                arrays[slot] = wide_nanos(micros, &arrays[slot]);
            }
        }
        Ok(arrays)
    })))
}

fn wide_nanos(micros: &ArrayRef, wrapped_nanos: &ArrayRef) -> ArrayRef {
    let pairs = micros.as_primitive::<TimestampMicrosecondType>().iter();
    let pairs = pairs.zip(wrapped_nanos.as_primitive::<TimestampNanosecondType>().values());
    let join =
        |micros: i64, nanos: i64| i128::from(micros) * 1000 + i128::from(nanos.wrapping_sub(micros.wrapping_mul(1000)));
    Arc::new(pairs.map(|(micros, &nanos)| Some(join(micros?, nanos))).collect::<Decimal128Array>())
}

fn retyped(schema: &Schema, new_type: impl Fn(usize, &DataType) -> Option<DataType>) -> Arc<Schema> {
    let retype = |(at, field): (usize, &Arc<Field>)| {
        Field::clone(field).with_data_type(new_type(at, field.data_type()).unwrap_or_else(|| field.data_type().clone()))
    };
    Arc::new(Schema::new(schema.fields().iter().enumerate().map(retype).collect::<Vec<_>>()))
}

fn columns_of(schema: &Schema) -> Vec<Column> {
    schema
        .fields()
        .iter()
        .map(|field| Column { name: field.name().clone(), kind: kind_of(field.data_type()) })
        .collect()
}

fn kind_of(kind: &DataType) -> ColumnType {
    let other = |name: &str| ColumnType::Other(name.into());
    match kind {
        DataType::Utf8 | DataType::Null => ColumnType::Text,
        DataType::Int8 => ColumnType::Integer(8),
        DataType::Int16 | DataType::UInt8 => ColumnType::Integer(16),
        DataType::Int32 | DataType::UInt16 => ColumnType::Integer(32),
        DataType::Int64 | DataType::UInt32 => ColumnType::Integer(64),
        DataType::UInt64 => ColumnType::Decimal { precision: 20, scale: 0 },
        DataType::Float32 => ColumnType::Float,
        DataType::Float64 => ColumnType::Double,
        &DataType::Decimal128(precision @ 1..=38, scale @ 0..) => {
            ColumnType::Decimal { precision: precision.into(), scale: scale as usize }
        }
        DataType::Date32 => ColumnType::Date,
        DataType::Timestamp(..) => ColumnType::Timestamp,
        DataType::Boolean => other("boolean"),
        DataType::Binary => other("binary"),
        DataType::List(item) => other(&format!("array<{}>", kind_of(item.data_type()))),
        DataType::Map(entries, _) => match entries.data_type() {
            DataType::Struct(pair) if pair.len() == 2 => {
                other(&format!("map<{},{}>", kind_of(pair[0].data_type()), kind_of(pair[1].data_type())))
            }
            _ => other("opaque"),
        },
        DataType::Struct(fields) => {
            let members: Vec<_> =
                fields.iter().map(|field| format!("{}:{}", field.name(), kind_of(field.data_type()))).collect();
            other(&format!("struct<{}>", members.join(",")).to_lowercase())
        }
        _ => other("opaque"),
    }
}
