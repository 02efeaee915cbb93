//! An ORC or Parquet file as batches of Arrow arrays.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Decimal128Array};
use arrow::datatypes::{DataType, Field, Schema, TimeUnit, TimestampMicrosecondType, TimestampNanosecondType};
use orc_rust::ArrowReaderBuilder;
use orc_rust::schema::DataType as OrcType;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::basic::{Compression, Type as PhysicalType};

use super::exact::NOTE;
use crate::error::{Error, Result};
use crate::format::{Bytes, damaged};
use crate::model::{Column, ColumnType, FileFormat};

const BATCH_ROWS: usize = 2048;
/// Nanoseconds in 64 bits end in 2262, long before an open version does. So timestamps come as these.
const WIDE_NANOS: DataType = DataType::Decimal128(38, 9);

pub struct Source {
    pub columns: Vec<Column>,
    /// What lalian noted in a file that it wrote.
    pub note: Option<Vec<u8>>,
    pub batches: Box<dyn Iterator<Item = Result<Vec<ArrayRef>>>>,
}

impl Source {
    pub fn open(format: FileFormat, stored: &Bytes) -> Result<Self> {
        let bytes = bytes::Bytes::from_owner(stored.clone());
        if format == FileFormat::Orc { Self::orc(bytes) } else { Self::parquet(bytes) }
    }

    fn orc(bytes: bytes::Bytes) -> Result<Self> {
        let builder = ArrowReaderBuilder::try_new(bytes).map_err(|error| damaged("ORC", error))?;
        let (metadata, schema) = (builder.file_metadata(), builder.schema());
        let mut columns = columns_of(&schema);
        if columns
            .first()
            .zip(columns.get(1))
            .is_some_and(|(a, b)| a.name == "operation" && b.name == "originalTransaction")
        {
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
        let note = metadata.user_custom_metadata().get(NOTE).cloned();
        let schema = retyped(&schema, |_, kind| matches!(kind, DataType::Timestamp(..)).then_some(WIDE_NANOS));
        let reader = builder.with_schema(schema).with_batch_size(BATCH_ROWS).build();
        let batches = reader.map(|batch| Ok(batch.map_err(|error| damaged("ORC", error))?.columns().to_vec()));
        Ok(Self { columns, note, batches: Box::new(batches) })
    }

    fn parquet(bytes: bytes::Bytes) -> Result<Self> {
        fn failed(error: impl std::fmt::Display) -> Error {
            damaged("Parquet", error)
        }
        let open = |options| {
            let builder = ParquetRecordBatchReaderBuilder::try_new_with_options(bytes.clone(), options);
            builder.map(|builder| builder.with_batch_size(BATCH_ROWS)).map_err(failed)
        };
        let builder = open(ArrowReaderOptions::new().with_skip_arrow_metadata(true))?;
        let mut chunks = builder.metadata().row_groups().iter().flat_map(|group| group.columns());
        if chunks.any(|chunk| matches!(chunk.compression(), Compression::BROTLI(_) | Compression::LZO)) {
            return Err(Error::new("this Parquet file is compressed with Brotli or LZO, which lalian does not read")
                .hint("write it again with Snappy, gzip, zstd or LZ4"));
        }
        let columns = columns_of(builder.schema());
        let pairs = builder.metadata().file_metadata().key_value_metadata().into_iter().flatten();
        let note = pairs.filter(|pair| pair.key == NOTE).find_map(|pair| pair.value.clone()).map(String::into_bytes);

        // Hive's timestamps are read twice: microseconds reach any year, and nanoseconds have the last digits.
        let fields = builder.parquet_schema().root_schema().get_fields();
        let is_int96 = |&at: &usize| fields[at].is_primitive() && fields[at].get_physical_type() == PhysicalType::INT96;
        let int96: Vec<usize> = (0..fields.len()).filter(is_int96).collect();
        let mut coarse = None;
        if !int96.is_empty() {
            let micros = |at, _: &_| int96.contains(&at).then_some(DataType::Timestamp(TimeUnit::Microsecond, None));
            let only = ProjectionMask::roots(builder.parquet_schema(), int96.iter().copied());
            let again = open(ArrowReaderOptions::new().with_schema(retyped(builder.schema(), micros)))?;
            coarse = Some(again.with_projection(only).build().map_err(failed)?);
        }
        let batches = builder.build().map_err(failed)?.map(move |batch| {
            let mut arrays = batch.map_err(failed)?.columns().to_vec();
            if let Some(micros) = coarse.as_mut().and_then(Iterator::next).transpose().map_err(failed)? {
                int96
                    .iter()
                    .zip(micros.columns())
                    .for_each(|(&at, micros)| arrays[at] = wide_nanos(micros, &arrays[at]));
            }
            Ok(arrays)
        });
        Ok(Self { columns, note, batches: Box::new(batches) })
    }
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
