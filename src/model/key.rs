//! Keys as bytes that sort in key order: integers by value, then all other text by its bytes.

use std::ops::Deref;

use serde::{Deserialize, Serialize};

use super::lanes::digit_pairs;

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
            Some(text @ [b'-' | b'0'..=b'9', ..]) => Self::push_integer_or_text(text, out),
            Some(text) => push_text(text, out),
        }
    }

    #[inline(always)]
    fn push_integer_or_text(text: &[u8], out: &mut Vec<u8>) {
        let (negative, digits) = text.strip_prefix(b"-").map_or((false, text), |digits| (true, digits));
        let zeros = digits.iter().take_while(|&&digit| digit == b'0').count();
        let digits = &digits[zeros..];
        let number = read_digits(digits).filter(|_| zeros > 0 || !digits.is_empty());
        let (Some(number), Ok(zeros), Ok(length)) = (number, u8::try_from(zeros), u8::try_from(digits.len())) else {
            return push_text(text, out);
        };
        // `001` is not `1`: it comes just before, as it does in plain text order.
        let (last, flip) = (!zeros, if negative { u8::MAX } else { 0 });
        if digits.len() > SHORT_DIGITS {
            out.push(if negative { HUGE_NEGATIVE } else { HUGE_INTEGER });
            return out.extend([length].iter().chain(digits).map(|byte| byte ^ flip).chain([last]));
        }
        // Written as one word, because the key is read again at once, and the processor stalls on a word made of bytes.
        let width = 8 - number.leading_zeros() as u8 / 8;
        let first = if negative { NEGATIVE - width } else { INTEGER + width };
        let body = if negative { !number & !u64::MAX.unbounded_shl(8 * u32::from(width)) } else { number };
        let word = u128::from(first) << 120 | (u128::from(body) << 8 | u128::from(last)) << (112 - 8 * width);
        let end = out.len() + usize::from(width) + 2;
        out.extend_from_slice(&word.to_be_bytes());
        out.truncate(end);
    }
}

/// `None` unless all are digits. A number beyond 64 bits wraps round.
#[inline(always)]
fn read_digits(digits: &[u8]) -> Option<u64> {
    let (words, rest) = digits.as_chunks();
    let number = words.iter().try_fold(0_u64, |sum, word| {
        let [a, b, c, d] = digit_pairs(*word)?.map(u64::from);
        Some(sum.wrapping_mul(100_000_000).wrapping_add((a * 100 + b) * 10_000 + c * 100 + d))
    })?;
    rest.iter().try_fold(number, |sum, byte| {
        let digit = byte.wrapping_sub(b'0');
        (digit < 10).then(|| sum.wrapping_mul(10).wrapping_add(u64::from(digit)))
    })
}

/// The text ends with 0, so the bytes 0 and 1 in it are written as two.
fn push_text(text: &[u8], out: &mut Vec<u8>) {
    out.push(TEXT);
    if text.iter().fold(false, |found, &byte| found | (byte < 2)) {
        for &byte in text {
            if byte < 2 { out.extend([1, byte + 1]) } else { out.push(byte) }
        }
    } else {
        out.extend_from_slice(text);
    }
    out.push(0);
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
        hex::encode(key.0)
    }
}

impl TryFrom<String> for Key {
    type Error = hex::FromHexError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        hex::decode(text).map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_sort_by_value_and_before_text() {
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
            assert!(Key::from_values([pair[0]]) < Key::from_values([pair[1]]), "{pair:?}");
        }
    }

    #[test]
    fn composite_keys_sort_column_by_column() {
        assert!(Key::from_values(["a", "9"]) < Key::from_values(["a", "10"]));
        assert!(Key::from_values(["a", "z"]) < Key::from_values(["ab", "a"]));
        assert_ne!(Key::from_values(["ab", "c"]), Key::from_values(["a", "bc"]));
    }
}
