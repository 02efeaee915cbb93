//! Keys as bytes that sort in key order: integers by value, then all other text by its bytes.

use std::cmp::Ordering;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

use super::lanes::{append_start, contains, eight_digits, word_at};

/// The encoded values of a row's key columns. Two keys are equal only if their text is.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Key(Vec<u8>);

// A field's first byte. Integers add their byte length to it, or subtract it if they are negative.
const NULL: u8 = 0x00;
const HUGE_NEGATIVE: u8 = 0x01;
const NEGATIVE: u8 = 0x10;
const INTEGER: u8 = 0x20;
const HUGE_INTEGER: u8 = 0x30;
const TEXT: u8 = 0x40;
/// Any number of this many digits fits in 64 bits.
const SHORT_DIGITS: usize = 19;

impl Key {
    pub fn from_values<T: AsRef<[u8]>>(values: impl IntoIterator<Item = T>) -> Self {
        let mut bytes = Vec::new();
        values.into_iter().for_each(|value| Self::push_field(Some(value.as_ref()), &mut bytes));
        Self(bytes)
    }

    /// Appends one field. No field's bytes begin another's, so fields can follow each other.
    #[inline(always)]
    pub fn push_field(value: Option<&[u8]>, out: &mut Vec<u8>) {
        match value {
            None => out.push(NULL),
            Some(text @ [b'1'..=b'9', ..]) if text.len() <= SHORT_DIGITS => match read_digits(text) {
                Some(number) => push_short_integer(false, number, 0, out),
                None => push_text(text, out),
            },
            Some(text @ [b'-' | b'0'..=b'9', ..]) => push_any_integer_or_text(text, out),
            Some(text) => push_text(text, out),
        }
    }

    /// The value of each field, with U+FFFD for bytes that are not UTF-8. `None` if these bytes are no key.
    pub fn values(&self) -> Option<Vec<Option<String>>> {
        let (mut rest, mut values) = (&self[..], Vec::new());
        while let Some(&first) = rest.split_off_first() {
            values.push(match first {
                NULL => None,
                TEXT => Some(take_text(&mut rest)?),
                _ => Some(take_integer(first, &mut rest)?),
            });
        }
        Some(values)
    }
}

/// For text that may have a sign, leading zeros or many digits.
fn push_any_integer_or_text(text: &[u8], out: &mut Vec<u8>) {
    let (negative, digits) = text.strip_prefix(b"-").map_or((false, text), |digits| (true, digits));
    let zeros = digits.iter().take_while(|&&digit| digit == b'0').count();
    let digits = &digits[zeros..];
    let number = read_digits(digits).filter(|_| zeros > 0 || !digits.is_empty());
    let (Some(number), Ok(zeros), Ok(length)) = (number, u8::try_from(zeros), u8::try_from(digits.len())) else {
        return push_text(text, out);
    };
    if digits.len() <= SHORT_DIGITS {
        return push_short_integer(negative, number, zeros, out);
    }
    let flip = if negative { u8::MAX } else { 0 };
    out.push(if negative { HUGE_NEGATIVE } else { HUGE_INTEGER });
    out.extend([length].iter().chain(digits).map(|byte| byte ^ flip).chain([!zeros]));
}

/// The count of leading zeros ends it. So `001` is not `1`: it comes just before, as it does in plain text order.
#[inline(always)]
fn push_short_integer(negative: bool, number: u64, zeros: u8, out: &mut Vec<u8>) {
    let width = 8 - number.leading_zeros() as usize / 8;
    let (first, body) = if negative { (NEGATIVE - width as u8, !number) } else { (INTEGER + width as u8, number) };
    if width > 6 {
        out.push(first);
        append_start::<8>(&(body << (64 - 8 * width)).to_be_bytes(), width, out);
        return out.push(!zeros);
    }
    // Written as one word, because the key is read again at once, and the processor stalls on a word made of bytes.
    let word = u64::from(first) << 56 | (body << 8 | u64::from(!zeros)) << (56 - 8 * width) >> 8;
    append_start::<8>(&word.to_be_bytes(), width + 2, out);
}

/// As the bytes compare. Most keys need only their first word, and no call.
#[inline(always)]
pub fn key_order(a: &[u8], b: &[u8]) -> Ordering {
    word_at(a, 0).cmp(&word_at(b, 0)).then_with(|| if a.len() <= 8 { a.len().cmp(&b.len()) } else { a.cmp(b) })
}

/// Roughly where a key lies among those with its first `shared` bytes, as a share of all 64-bit numbers.
#[inline(always)]
pub fn key_position(key: &[u8], shared: usize) -> u64 {
    if key.first() == Some(&TEXT) { text_position(key.get(shared..).unwrap_or_default()) } else { word_at(key, shared) }
}

/// Text uses few of a byte's values, so each byte gets only the bits that digits, hex or UTF-8 vary in.
fn text_position(text: &[u8]) -> u64 {
    let (mut position, mut bits_left) = (0, u64::BITS);
    for &byte in text.iter().take(10) {
        let (bits, rank) = match byte {
            b'0'..=b'9' | 0xC0.. => (4, byte & 15),
            b'A'..=b'Z' | b'a'..=b'z' => (4, ((byte & 31) + 9).min(15)),
            0x80..0xC0 => (6, byte & 63),
            _ => continue,
        };
        bits_left -= bits;
        position |= u64::from(rank) << bits_left;
    }
    position
}

/// `None` unless all are digits. A number beyond 64 bits wraps round.
#[inline(always)]
fn read_digits(digits: &[u8]) -> Option<u64> {
    let Some(first) = digits.first_chunk() else {
        return digits.iter().try_fold(0, |sum, byte| byte.is_ascii_digit().then(|| sum * 10 + u64::from(byte - b'0')));
    };
    // The digits that whole words leave over come first, and zeros make a word of them.
    let odd = (digits.len() - 1) % 8 + 1;
    let zeros = u64::from_le_bytes(*b"00000000") >> 8 >> (8 * (odd - 1));
    let number = eight_digits(u64::from_le_bytes(*first) << (8 * (8 - odd)) | zeros)?;
    digits[odd..].as_chunks().0.iter().try_fold(number, |sum, word| {
        Some(sum.wrapping_mul(100_000_000).wrapping_add(eight_digits(u64::from_le_bytes(*word))?))
    })
}

/// The text ends with 0, so the bytes 0 and 1 in it are written as two.
fn push_text(text: &[u8], out: &mut Vec<u8>) {
    out.push(TEXT);
    if contains(text, [0, 1]) {
        for &byte in text {
            if byte < 2 { out.extend([1, byte + 1]) } else { out.push(byte) }
        }
    } else {
        out.extend_from_slice(text);
    }
    out.push(0);
}

fn take_text(rest: &mut &[u8]) -> Option<String> {
    let mut text = Vec::new();
    loop {
        match *rest.split_off_first()? {
            0 => return Some(String::from_utf8_lossy_owned(text)),
            1 => text.push(rest.split_off_first()?.wrapping_sub(1)),
            byte => text.push(byte),
        }
    }
}

fn take_integer(first: u8, rest: &mut &[u8]) -> Option<String> {
    let (sign, flip) = if first < INTEGER { ("-", u8::MAX) } else { ("", 0) };
    let mut take = |size: u8| Some(rest.split_off(..size.into())?.iter().map(|byte| byte ^ flip).collect::<Vec<_>>());
    let digits = if matches!(first, HUGE_NEGATIVE | HUGE_INTEGER) {
        String::from_utf8(take(1).and_then(|length| take(length[0]))?).ok()?
    } else {
        let body = take(first.abs_diff(if first < INTEGER { NEGATIVE } else { INTEGER }))?;
        let number = body.into_iter().fold(0, |number, byte| number << 8 | u64::from(byte));
        if number == 0 { String::new() } else { number.to_string() }
    };
    Some(format!("{sign}{}{digits}", "0".repeat((!rest.split_off_first()?).into())))
}

impl Deref for Key {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl From<&[u8]> for Key {
    fn from(encoded: &[u8]) -> Self {
        Self(encoded.to_vec())
    }
}

impl From<Key> for String {
    fn from(key: Key) -> Self {
        const_hex::encode(key.0)
    }
}

impl TryFrom<String> for Key {
    type Error = const_hex::FromHexError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        const_hex::decode(text).map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_sort_by_value_and_before_text_and_all_are_read_back() {
        let order = [
            "-100000000000000000000",
            "-99999999999999999999",
            "-300",
            "-2",
            "-0",
            "00",
            "0",
            "001",
            "1",
            "9",
            "10",
            "255",
            "256",
            "281474976710655",
            "281474976710656",
            "72057594037927935",
            "72057594037927936",
            "9999999999999999999",
            "18446744073709551616",
            "100000000000000000000",
            "",
            "\0",
            "\x01",
            "-",
            "1.5",
            "A",
            "a",
            "a\0",
            "ab",
            "订单",
        ];
        for pair in order.windows(2) {
            let [a, b] = [pair[0], pair[1]].map(|text| Key::from_values([text]));
            assert!(a < b, "{pair:?}");
            assert_eq!([key_order(&a, &b), key_order(&a, &a), key_order(&b, &a)].map(|order| order as i8), [-1, 0, 1]);
        }
        assert_eq!(Key::from_values(order).values(), Some(order.map(|text| Some(text.into())).into()));
    }

    #[test]
    fn a_null_is_read_back_and_a_key_that_is_cut_short_is_not() {
        assert_eq!(Key::from(&[NULL][..]).values(), Some(vec![None]));
        for key in ["-007", "300", "-00100000000000000000000", "a\x01"].map(|text| Key::from_values([text])) {
            assert!((1..key.len()).all(|size| Key::from(&key[..size]).values().is_none()), "{key:?}");
        }
    }

    /// Files record their keys, so these bytes are part of the format.
    #[test]
    fn keys_keep_their_bytes() {
        let hex_of = |text| String::from(Key::from_values([text]));
        let texts = ["0", "007", "-300", "12345678", "100000000", "9999999999999999999", "123456789a"];
        let expected = [
            "20fe",
            "2107fd",
            "0efed3ff",
            "23bc614eff",
            "2405f5e100ff",
            "288ac7230489e7ffffff",
            "403132333435363738396100",
        ];
        assert_eq!(texts.map(hex_of), expected);
        let mut random = fastrand::Rng::with_seed(9);
        for number in (0..2000).map(|_| random.u64(..10_u64.pow(19)) >> random.u32(..64)) {
            assert_eq!(read_digits(number.to_string().as_bytes()), Some(number));
        }
    }

    #[test]
    fn hex_and_chinese_keys_lie_as_far_apart_as_their_values() {
        let position = |text| key_position(&Key::from_values([text]), 1);
        assert_eq!(position("a0-00") - position("9f-ff"), position("a0-01") - position("a0-00"));
        assert_eq!(position("\u{4e40}") - position("\u{4e3f}"), position("\u{4e41}") - position("\u{4e40}"));
    }

    #[test]
    fn composite_keys_sort_column_by_column() {
        assert!(Key::from_values(["a", "9"]) < Key::from_values(["a", "10"]));
        assert!(Key::from_values(["a", "z"]) < Key::from_values(["ab", "a"]));
        assert_ne!(Key::from_values(["ab", "c"]), Key::from_values(["a", "bc"]));
    }
}
