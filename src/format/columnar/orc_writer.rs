//! Writes an ORC file of one stripe, in the encodings that every Hive version reads.
//! orc-rust's own writer has no decimal, varchar or char, and no place for metadata.

use std::borrow::Cow;

use orc_rust::proto::stream::Kind as Stream;
use orc_rust::proto::r#type::Kind;
use orc_rust::proto::{self, CompressionKind};
use prost::Message;
use zlib_rs::{DeflateConfig, ReturnCode, Strategy};

use super::cells::{Block, Cells, Storage, is_noise};
use super::exact::NOTE;
use crate::error::{Error, Result};
use crate::model::ColumnType;

const MAGIC: &str = "ORC";
const COMPRESSION_BLOCK: usize = 256 << 10;
/// The usual window, which zlib takes as a negative number to leave out its header.
const NO_ZLIB_HEADER: i32 = -15;
/// ORC counts seconds from 2015.
const EPOCH: i128 = 1_420_070_400;
/// The first whose files name their columns, which is what readers ask of this number.
const WRITER_VERSION: u32 = 4;

pub fn write(block: &Block, note: Option<String>) -> Result<Vec<u8>> {
    let (mut file, mut streams) = (MAGIC.as_bytes().to_vec(), Vec::new());
    for (column, cells) in (1..).zip(&block.columns) {
        let present = cells.present.contains(&false).then(|| (Stream::Present, bits(&cells.present).into()));
        for (kind, bytes) in present.into_iter().chain(streams_of(cells)?) {
            let length = Some(compress(&bytes, &mut file));
            streams.push(proto::Stream { kind: Some(kind.into()), column: Some(column), length });
        }
    }
    let (header_length, number_of_rows) = (Some(MAGIC.len() as u64), Some(block.rows as u64));
    let data_length = Some((file.len() - MAGIC.len()) as u64);
    let direct =
        proto::ColumnEncoding { kind: Some(proto::column_encoding::Kind::Direct.into()), ..Default::default() };
    let (columns, writer_timezone) = (vec![direct; block.columns.len() + 1], Some("UTC".into()));
    let stripe_footer = proto::StripeFooter { streams, columns, writer_timezone, ..Default::default() };
    let stripe = proto::StripeInformation {
        offset: header_length,
        index_length: Some(0),
        data_length,
        footer_length: Some(compress(&stripe_footer.encode_to_vec(), &mut file)),
        number_of_rows,
        ..Default::default()
    };
    let root = proto::Type {
        kind: Some(Kind::Struct.into()),
        subtypes: (1..=block.columns.len() as u32).collect(),
        field_names: block.columns.iter().map(|cells| cells.column.name.clone()).collect(),
        ..Default::default()
    };
    let counts = std::iter::once(block.rows).chain(block.columns.iter().map(|cells| cells.numbers.len()));
    let statistics = counts.map(|count| proto::ColumnStatistics {
        number_of_values: Some(count as u64),
        has_null: Some(count < block.rows),
        ..Default::default()
    });
    let item = |note: String| proto::UserMetadataItem { name: Some(NOTE.into()), value: Some(note.into()) };
    let footer = proto::Footer {
        header_length,
        content_length: Some(file.len() as u64),
        stripes: vec![stripe],
        types: std::iter::once(root).chain(block.columns.iter().map(type_of)).collect(),
        metadata: note.map(item).into_iter().collect(),
        number_of_rows,
        statistics: statistics.collect(),
        row_index_stride: Some(0),
        calendar: Some(proto::CalendarKind::ProlepticGregorian.into()),
        ..Default::default()
    };
    let postscript = proto::PostScript {
        footer_length: Some(compress(&footer.encode_to_vec(), &mut file)),
        compression: Some(CompressionKind::Zlib.into()),
        compression_block_size: Some(COMPRESSION_BLOCK as u64),
        version: vec![0, 12],
        metadata_length: Some(0),
        writer_version: Some(WRITER_VERSION),
        magic: Some(MAGIC.into()),
        ..Default::default()
    };
    file.extend(postscript.encode_to_vec());
    file.push(postscript.encoded_len() as u8);
    Ok(file)
}

fn type_of(cells: &Cells) -> proto::Type {
    let plain = |kind: Kind| proto::Type { kind: Some(kind.into()), ..Default::default() };
    match (&cells.column.kind, cells.storage) {
        (_, Storage::Boolean) => plain(Kind::Boolean),
        (_, Storage::Binary) => plain(Kind::Binary),
        (ColumnType::Text, _) => plain(Kind::String),
        (ColumnType::Varchar(limit), _) => proto::Type { maximum_length: Some(*limit as u32), ..plain(Kind::Varchar) },
        (kind @ ColumnType::Other(_), _) => {
            proto::Type { maximum_length: kind.char_length().map(|length| length as u32), ..plain(Kind::Char) }
        }
        (ColumnType::Date, _) => plain(Kind::Date),
        (ColumnType::Timestamp, _) => plain(Kind::Timestamp),
        (ColumnType::Integer(8), _) => plain(Kind::Byte),
        (ColumnType::Integer(16), _) => plain(Kind::Short),
        (ColumnType::Integer(32), _) => plain(Kind::Int),
        (ColumnType::Integer(_), _) => plain(Kind::Long),
        (ColumnType::Float, _) => plain(Kind::Float),
        (ColumnType::Double, _) => plain(Kind::Double),
        (&ColumnType::Decimal { precision, scale }, _) => {
            proto::Type { precision: Some(precision as u32), scale: Some(scale as u32), ..plain(Kind::Decimal) }
        }
    }
}

fn streams_of(cells: &Cells) -> Result<Vec<(Stream, Cow<'_, [u8]>)>> {
    let numbers = || cells.numbers.iter().copied();
    let (data, secondary) = match (&cells.column.kind, cells.storage) {
        (_, Storage::Boolean) => (bits(&numbers().map(|number| number == 1).collect::<Vec<_>>()), None),
        (_, Storage::Text | Storage::Binary) => {
            let lengths = integers(&cells.numbers, |length| length as u128);
            return Ok(vec![(Stream::Data, Cow::Borrowed(&cells.texts)), (Stream::Length, lengths.into())]);
        }
        (ColumnType::Integer(8), _) => (bytes(&numbers().map(|number| number as u8).collect::<Vec<_>>()), None),
        (ColumnType::Float, _) => (numbers().flat_map(|bits| (bits as u32).to_le_bytes()).collect(), None),
        (ColumnType::Double, _) => (numbers().flat_map(|bits| (bits as u64).to_le_bytes()).collect(), None),
        (&ColumnType::Decimal { scale, .. }, _) => {
            let mut digits = Vec::new();
            numbers().for_each(|number| push_varint(zigzag(number), &mut digits));
            (digits, Some(integers(&vec![scale as i128; cells.numbers.len()], zigzag)))
        }
        (ColumnType::Timestamp, _) => {
            let (seconds, nanos): (Vec<_>, Vec<_>) = numbers().map(seconds_and_nanos).collect::<Result<_>>()?;
            (integers(&seconds, zigzag), Some(integers(&nanos, |nanos| nanos as u128)))
        }
        _ => (integers(&cells.numbers, zigzag), None),
    };
    let secondary = secondary.map(|bytes| (Stream::Secondary, bytes.into()));
    Ok([(Stream::Data, data.into())].into_iter().chain(secondary).collect())
}

/// Before 1970, ORC rounds the seconds towards zero. The low three bits of the nanoseconds count dropped zeros: none.
fn seconds_and_nanos(number: i128) -> Result<(i128, i128)> {
    let (seconds, nanos) = (number.div_euclid(1_000_000_000), number.rem_euclid(1_000_000_000));
    let is_rounded = seconds < 0 && nanos >= 1_000_000;
    if is_rounded && seconds == -1 {
        return Err(Error::new("ORC cannot hold a timestamp within the last second of 1969").hint("drop its fraction"));
    }
    Ok((seconds + i128::from(is_rounded) - EPOCH, nanos << 3))
}

fn zigzag(number: i128) -> u128 {
    (number << 1 ^ number >> 127) as u128
}

fn push_varint(mut number: u128, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

/// Run-length encoding, version 1: up to 128 numbers as they are, or as the first and an even step.
fn integers(numbers: &[i128], unsigned: impl Fn(i128) -> u128) -> Vec<u8> {
    let mut out = Vec::new();
    for group in numbers.chunks(128) {
        let step = group.get(2).and_then(|third| i8::try_from(third - group[1]).ok());
        if let Some(step) = step.filter(|&step| group.array_windows().all(|[a, b]| b - a == step.into())) {
            out.extend([group.len() as u8 - 3, step as u8]);
            push_varint(unsigned(group[0]), &mut out);
        } else {
            out.push((group.len() as u8).wrapping_neg());
            group.iter().for_each(|&number| push_varint(unsigned(number), &mut out));
        }
    }
    out
}

/// With no runs: the compression finds those.
fn bytes(values: &[u8]) -> Vec<u8> {
    values
        .chunks(128)
        .flat_map(|group| [(group.len() as u8).wrapping_neg()].into_iter().chain(group.iter().copied()))
        .collect()
}

fn bits(values: &[bool]) -> Vec<u8> {
    let byte = |eight: &[bool]| eight.iter().enumerate().map(|(index, &bit)| u8::from(bit) << (7 - index)).sum();
    bytes(&values.chunks(8).map(byte).collect::<Vec<_>>())
}

/// Appends blocks, each after its length and whether it was left as it is. Returns how many bytes that took.
fn compress(bytes: &[u8], out: &mut Vec<u8>) -> u64 {
    let (start, mut buffer) = (out.len(), vec![0; zlib_rs::compress_bound(bytes.len().min(COMPRESSION_BLOCK))]);
    for block in bytes.chunks(COMPRESSION_BLOCK) {
        // Searching hashes for repeats takes three times as long, and packs them worse.
        let strategy = if is_noise(block) { Strategy::HuffmanOnly } else { Strategy::Default };
        let config = DeflateConfig { level: 2, window_bits: NO_ZLIB_HEADER, strategy, ..Default::default() };
        let (packed, outcome) = zlib_rs::compress_slice(&mut buffer, block, config);
        let is_original = outcome != ReturnCode::Ok || packed.len() >= block.len();
        let kept = if is_original { block } else { packed };
        out.extend_from_slice(&(kept.len() << 1 | usize::from(is_original)).to_le_bytes()[..3]);
        out.extend_from_slice(kept);
    }
    (out.len() - start) as u64
}
