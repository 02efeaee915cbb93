//! Bytes to UTF-8, by a BOM or by the encoding that the user names. Nothing is guessed.

use encoding_rs::{DecoderResult, Encoding, UTF_8};

use super::spool::Spool;
use super::{Bytes, Text, limits};
use crate::error::{Error, Result};

/// Stands for bytes that are no character. It is not UTF-8, so the row that has it is reported, where U+FFFD would pass.
const NO_CHARACTER: u8 = 0xFF;

pub fn decode(bytes: Bytes, label: Option<&str>) -> Result<Text> {
    let named = |label: &str| {
        Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
            Error::new(format!("there is no encoding `{label}`")).hint("use a name such as gbk, big5 or windows-1252")
        })
    };
    let encoding = Encoding::for_bom(&bytes).map(|bom| bom.0).or(label.map(named).transpose()?).unwrap_or(UTF_8);
    let text = Text::new(if encoding == UTF_8 { bytes } else { transcode(&bytes, encoding)? });
    limits::check_first_line(&text).map(|()| text)
}

/// The first `size` bytes, which may end within a row.
pub fn decode_start(bytes: &[u8], size: usize) -> Result<Text> {
    decode(bytes[..size.min(bytes.len())].to_vec().into(), None)
}

fn transcode(mut bytes: &[u8], encoding: &'static Encoding) -> Result<Bytes> {
    let (mut decoder, mut spool) = (encoding.new_decoder_without_bom_handling(), Spool::new(bytes.len()));
    let mut piece = vec![0; 64 << 10];
    loop {
        let (result, read, written) = decoder.decode_to_utf8_without_replacement(bytes, &mut piece, true);
        bytes = &bytes[read..];
        spool.buffer.extend_from_slice(&piece[..written]);
        match result {
            DecoderResult::InputEmpty => return spool.finish(),
            DecoderResult::Malformed(..) => spool.buffer.push(NO_CHARACTER),
            DecoderResult::OutputFull => {}
        }
        spool.drain()?;
    }
}
