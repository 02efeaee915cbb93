//! The five codecs of Hive's text files.

use std::io::{self, Read};

use bzip2::bufread::MultiBzDecoder;
use flate2::bufread::{MultiGzDecoder, ZlibDecoder};

use super::spool::Spool;
use super::{Bytes, damaged};
use crate::error::{Error, Result};

/// Hadoop's blocks are 256 KiB unless it is told otherwise.
const LARGEST_BLOCK: usize = 256 << 20;
/// No Snappy or LZ4 data unpacks to more than this many times its size.
const MOST_BLOCK_GROWTH: usize = 256;
/// A stream is unpacked this many bytes at a time.
const PIECE: u64 = 256 << 10;
/// The start of a file that is not read, its name, and what to do with it.
const UNREAD: [(&[u8], &str, &str); 9] = [
    (b"PK\x03\x04", "a zip archive or an Excel workbook", "unzip it, or save the sheet as CSV"),
    (b"\xD0\xCF\x11\xE0", "an Excel workbook", "save the sheet as CSV"),
    (b"\x28\xB5\x2F\xFD", "compressed with zstd", DECOMPRESS),
    (b"\xFD7zXZ\0", "compressed with xz", DECOMPRESS),
    (b"\x89LZO\0", "compressed with lzop", DECOMPRESS),
    (b"\x04\x22\x4D\x18", "compressed with the lz4 command, whose framing is not Hadoop's", DECOMPRESS),
    (b"SEQ\x06", "a SequenceFile", CONVERT),
    (b"RCF\x01\x01", "an RCFile", CONVERT),
    (b"Obj\x01\x04\x16avro.", "an Avro file", CONVERT),
];
const DECOMPRESS: &str = "decompress it first";
const CONVERT: &str = "copy the rows to a table that is stored as text, ORC or Parquet";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Codec {
    Gzip,
    Deflate,
    Bzip2,
    Snappy,
    Lz4,
}

impl Codec {
    /// Hive goes by the name. A pipe has none, so a signature counts too.
    fn of(name: &str, bytes: &[u8]) -> Option<Self> {
        match (name.rsplit_once('.').map_or("", |parts| parts.1), bytes) {
            (_, []) => None,
            (_, [0x1f, 0x8b, 8, ..]) | ("gz", _) => Some(Self::Gzip),
            (_, [b'B', b'Z', b'h', _, b'1', b'A', b'Y', b'&', b'S', b'Y', ..]) | ("bz2", _) => Some(Self::Bzip2),
            ("deflate", _) => Some(Self::Deflate),
            ("snappy", _) => Some(Self::Snappy),
            ("lz4", _) => Some(Self::Lz4),
            _ => None,
        }
    }

    fn damaged(self, error: io::Error) -> Error {
        damaged(&format!("{self:?}").to_lowercase(), error)
    }
}

/// Whether these bytes would be taken for something other than plain text.
pub fn has_signature(bytes: &[u8]) -> bool {
    Codec::of("", bytes).is_some() || UNREAD.iter().any(|(start, ..)| bytes.starts_with(start))
}

/// The file's bytes, decompressed if need be. That may stop once there are `wanted` of them.
pub fn decompress(name: &str, stored: &Bytes, wanted: usize) -> Result<Bytes> {
    if let Some((_, what, hint)) = UNREAD.iter().find(|(start, ..)| stored.starts_with(start)) {
        return Err(Error::new(format!("the file is {what}, which lalian does not read")).hint(hint));
    }
    let Some(codec) = Codec::of(name, stored) else { return Ok(stored.clone()) };
    let (mut rest, mut spool) = (&stored[..], Spool::new(stored.len()));
    // Files that were joined with `cat` are one stream after another.
    while !rest.is_empty() && spool.size() < wanted {
        let mut stream: Box<dyn Read> = match codec {
            Codec::Gzip => Box::new(MultiGzDecoder::new(&mut rest)),
            Codec::Deflate => Box::new(ZlibDecoder::new(&mut rest)),
            Codec::Bzip2 => Box::new(MultiBzDecoder::new(&mut rest)),
            Codec::Snappy | Codec::Lz4 => {
                read_block(codec, &mut rest, &mut spool.buffer).map_err(|error| codec.damaged(error))?;
                spool.drain()?;
                continue;
            }
        };
        while spool.size() < wanted {
            match (&mut stream).take(PIECE).read_to_end(&mut spool.buffer).map_err(|error| codec.damaged(error))? {
                0 => break,
                _ => spool.drain()?,
            }
        }
    }
    spool.finish()
}

/// Hadoop's framing: a block's size, and then compressed pieces, each after its own size, until the block is whole.
fn read_block(codec: Codec, rest: &mut &[u8], out: &mut Vec<u8>) -> io::Result<()> {
    let cut_short = || io::Error::other("a block ends early");
    let read_size = |rest: &mut &[u8]| {
        let mut size = [0; 4];
        rest.read_exact(&mut size).map(|()| u32::from_be_bytes(size) as usize).map_err(|_| cut_short())
    };
    let (size, mut filled) = (read_size(rest)?, out.len());
    if size > LARGEST_BLOCK.min(rest.len() * MOST_BLOCK_GROWTH) {
        return Err(io::Error::other("a block's size is impossible in Hadoop's framing"));
    }
    out.resize(filled + size, 0);
    while filled < out.len() {
        let length = read_size(rest)?;
        let piece = rest.split_off(..length).ok_or_else(cut_short)?;
        filled += match codec {
            Codec::Snappy => snap::raw::Decoder::new().decompress(piece, &mut out[filled..])?,
            _ => lz4_flex::block::decompress_into(piece, &mut out[filled..]).map_err(io::Error::other)?,
        };
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn some_text(random: &mut fastrand::Rng) -> Vec<u8> {
        (0..random.usize(1..600)).map(|_| b"ab\t\n"[random.usize(..4)]).collect()
    }

    #[test]
    fn hadoop_blocks_read_back_and_a_cut_is_never_silent_within_one() {
        let mut random = fastrand::Rng::with_seed(3);
        for name in ["x.snappy", "x.lz4"].repeat(100) {
            let (text, mut stored, mut block_ends) = (some_text(&mut random), Vec::new(), vec![0]);
            for block in text.chunks(random.usize(1..300)) {
                stored.extend((block.len() as u32).to_be_bytes());
                for piece in block.chunks(random.usize(1..200)) {
                    let packed = match name {
                        "x.snappy" => snap::raw::Encoder::new().compress_vec(piece).unwrap(),
                        _ => lz4_flex::block::compress(piece),
                    };
                    stored.extend((packed.len() as u32).to_be_bytes().into_iter().chain(packed));
                }
                block_ends.push(stored.len());
            }
            assert_eq!(*decompress(name, &stored.clone().into(), usize::MAX).unwrap(), text);
            let cut = random.usize(..stored.len());
            let read = decompress(name, &stored[..cut].to_vec().into(), usize::MAX);
            assert_eq!(read.is_ok(), block_ends.contains(&cut));
        }
    }

    #[test]
    fn joined_streams_are_read_whole_and_cut_ones_are_refused() {
        let text = some_text(&mut fastrand::Rng::with_seed(4));
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        let mut zlib = flate2::write::ZlibEncoder::new(Vec::new(), Default::default());
        let mut bzip2 = bzip2::write::BzEncoder::new(Vec::new(), Default::default());
        [&mut gzip as &mut dyn Write, &mut zlib, &mut bzip2].into_iter().for_each(|to| to.write_all(&text).unwrap());
        for (name, stored) in [("x.gz", gzip.finish()), ("x.deflate", zlib.finish()), ("x.bz2", bzip2.finish())] {
            let stored = stored.unwrap();
            assert_eq!(*decompress(name, &stored.repeat(2).into(), usize::MAX).unwrap(), text.repeat(2));
            for cut in 1..stored.len() {
                assert!(decompress(name, &stored[..cut].to_vec().into(), usize::MAX).is_err(), "{name} at {cut}");
            }
        }
    }
}
