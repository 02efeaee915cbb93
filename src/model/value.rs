//! Column types, and how Hive spells and orders their values.

use std::fmt;
use std::io::Write;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{DateStyle, Key, Moment, Spelled};
use crate::error::Error;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum ColumnType {
    #[default]
    Text,
    Varchar(usize),
    Date,
    Timestamp,
    /// `tinyint`, `smallint`, `int` or `bigint`, by its number of bits.
    Integer(u32),
    Float,
    Double,
    Decimal {
        precision: usize,
        scale: usize,
    },
    /// Any other Hive type. Its values are carried as text.
    Other(String),
}

const INTEGERS: [(&str, u32); 4] = [("tinyint", 8), ("smallint", 16), ("int", 32), ("bigint", 64)];
const MAX_PRECISION: usize = 38;

impl ColumnType {
    /// Typed values compare by value, and an empty field is NULL.
    pub fn is_typed(&self) -> bool {
        !matches!(self, Self::Text | Self::Varchar(_) | Self::Other(_))
    }

    pub fn is_number(&self) -> bool {
        self.is_typed() && !self.is_time()
    }

    pub fn is_time(&self) -> bool {
        matches!(self, Self::Date | Self::Timestamp)
    }

    /// Appends the value as Hive spells it. `None` if it is no value of this type, or would lose something.
    pub fn spell(&self, text: &[u8], out: &mut Vec<u8>) -> Option<()> {
        match *self {
            Self::Text | Self::Other(_) => out.extend_from_slice(text),
            Self::Varchar(limit) => {
                let fits = text.len() <= limit || String::from_utf8_lossy(text).chars().count() <= limit;
                fits.then(|| out.extend_from_slice(text))?;
            }
            Self::Date => Moment::parse(text).filter(|moment| moment.is_date())?.spell(DateStyle::Dashes, out),
            Self::Timestamp => Spelled::parse(text)?.spell_timestamp(out),
            Self::Integer(bits) => {
                let number = scaled(text, 0).filter(|n| (-(1 << (bits - 1))..1 << (bits - 1)).contains(n))?;
                out.extend_from_slice(itoa::Buffer::new().format(number as i64).as_bytes());
            }
            Self::Decimal { precision, scale } => {
                let number = scaled(text, scale).filter(|n| n.unsigned_abs() < 10_u128.pow(precision as u32))?;
                spell_decimal(number, scale, out);
            }
            Self::Float => spell_like_java(float::<f32>(text)?, out),
            Self::Double => spell_like_java(float::<f64>(text)?, out),
        }
        Some(())
    }

    /// Appends bytes that order as the values do, and are equal for equal values.
    /// Untyped values order as keys. `None` if the text is no value of this type.
    pub fn push_order(&self, text: &[u8], out: &mut Vec<u8>) -> Option<()> {
        let mut signed = |number: i128| out.extend((number as u128 ^ 1 << 127).to_be_bytes());
        match *self {
            Self::Text | Self::Varchar(_) | Self::Other(_) => Key::push_field(Some(text), out),
            Self::Date | Self::Timestamp => Spelled::parse(text)?.spell_timestamp(out),
            Self::Integer(_) => signed(scaled(text, 0)?),
            Self::Decimal { scale, .. } => signed(scaled(text, scale)?),
            Self::Float => signed(float_order(float::<f32>(text)?.into())),
            Self::Double => signed(float_order(float(text)?)),
        }
        Some(())
    }

    /// Whether two different spellings are one value.
    pub fn same_value(&self, a: &[u8], b: &[u8]) -> bool {
        let order = |text| {
            let mut bytes = Vec::new();
            self.push_order(text, &mut bytes).map(|()| bytes)
        };
        a == b || self.is_typed() && order(a).is_some_and(|a| Some(a) == order(b))
    }
}

/// The number times 10^scale, if that is a whole number.
fn scaled(text: &[u8], scale: usize) -> Option<i128> {
    let (negative, text) = match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    };
    let (text, exponent) = match text.iter().position(|byte| matches!(byte, b'e' | b'E')) {
        Some(at) => (&text[..at], str::from_utf8(&text[at + 1..]).ok()?.parse::<i16>().ok()?),
        None => (text, 0),
    };
    let (whole, mut fraction) = match text.iter().position(|&byte| byte == b'.') {
        Some(at) => (&text[..at], &text[at + 1..]),
        None => (text, &[][..]),
    };
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    while let [rest @ .., b'0'] = fraction {
        fraction = rest;
    }
    let digits = whole.iter().chain(fraction).try_fold(0_u128, |sum, digit| {
        (digit.is_ascii_digit() && sum <= u128::MAX / 20).then(|| sum * 10 + u128::from(digit - b'0'))
    })?;
    let shift = scale as i64 + i64::from(exponent) - fraction.len() as i64;
    let factor = 10_u128.checked_pow(u32::try_from(shift.unsigned_abs()).ok()?)?;
    let size = match shift {
        0.. => digits.checked_mul(factor)?,
        _ => digits.is_multiple_of(factor).then(|| digits / factor)?,
    };
    i128::try_from(size).ok().map(|size| if negative { -size } else { size })
}

fn spell_decimal(number: i128, scale: usize, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(number.unsigned_abs()).as_bytes();
    if number < 0 {
        out.push(b'-');
    }
    out.extend(std::iter::repeat_n(b'0', (scale + 1).saturating_sub(digits.len())));
    out.extend_from_slice(digits);
    if scale > 0 {
        out.insert(out.len() - scale, b'.');
    }
}

/// Digits that overflow to infinity are refused; `Infinity` itself is a value.
fn float<F: FromStr + Into<f64> + Copy>(text: &[u8]) -> Option<F> {
    let number: F = str::from_utf8(text).ok()?.parse().ok()?;
    (number.into().is_finite() || !text.iter().any(u8::is_ascii_digit)).then_some(number)
}

fn float_order(number: f64) -> i128 {
    let size = i128::from(number.abs().to_bits());
    if number < 0.0 { -size } else { size }
}

fn spell_like_java<F: Into<f64> + Copy + fmt::Display + fmt::UpperExp>(number: F, out: &mut Vec<u8>) {
    let (wide, start) = (number.into(), out.len());
    let _ = match wide.abs() {
        size if size.is_nan() => return out.extend_from_slice(b"NaN"),
        f64::INFINITY => return out.extend_from_slice(if wide < 0.0 { b"-Infinity" } else { b"Infinity" }),
        0.0 | 1e-3..1e7 => write!(out, "{number}"),
        _ => write!(out, "{number:E}"),
    };
    if !out[start..].contains(&b'.') {
        let end = out[start..].iter().position(|&byte| byte == b'E').map_or(out.len(), |at| start + at);
        out.splice(end..end, *b".0");
    }
}

impl FromStr for ColumnType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let spelled = text.trim().to_lowercase();
        let (name, sizes) = spelled.split_once(['(', '<']).unwrap_or((&spelled, ""));
        let sizes: Vec<Option<usize>> =
            sizes.trim_end_matches(')').split_terminator(',').map(|size| size.trim().parse().ok()).collect();
        let decimal = |precision, scale| match (1..=MAX_PRECISION).contains(&precision) && scale <= precision {
            true => Ok(Self::Decimal { precision, scale }),
            false => Err(Error::new(format!("`{text}` is not a decimal that Hive has"))
                .hint("the precision is 1 to 38, and the scale at most the precision")),
        };
        match (name.trim(), &sizes[..]) {
            ("string" | "text" | "varchar", []) => Ok(Self::Text),
            ("varchar", &[Some(limit)]) => Ok(Self::Varchar(limit)),
            ("date", []) => Ok(Self::Date),
            ("timestamp", []) => Ok(Self::Timestamp),
            ("integer", []) => Ok(Self::Integer(32)),
            ("float", []) => Ok(Self::Float),
            ("double" | "double precision", []) => Ok(Self::Double),
            ("decimal" | "numeric", []) => decimal(10, 0),
            ("decimal" | "numeric", &[Some(precision)]) => decimal(precision, 0),
            ("decimal" | "numeric", &[Some(precision), Some(scale)]) => decimal(precision, scale),
            ("boolean" | "binary" | "char" | "array" | "map" | "struct" | "uniontype", _) => Ok(Self::Other(spelled)),
            (name, sizes) => match INTEGERS.iter().find(|integer| integer.0 == name && sizes.is_empty()) {
                Some(&(_, bits)) => Ok(Self::Integer(bits)),
                None => {
                    let others = ["string", "varchar(n)", "date", "timestamp", "float", "double", "decimal(p,s)"];
                    Err(Error::unknown("type", text, others.into_iter().chain(INTEGERS.map(|integer| integer.0))))
                }
            },
        }
    }
}

/// The type's name in Hive.
impl fmt::Display for ColumnType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text => f.write_str("string"),
            Self::Varchar(limit) => write!(f, "varchar({limit})"),
            Self::Date => f.write_str("date"),
            Self::Timestamp => f.write_str("timestamp"),
            Self::Integer(bits) => f.write_str(INTEGERS.iter().find(|i| i.1 == *bits).map_or("bigint", |i| i.0)),
            Self::Float => f.write_str("float"),
            Self::Double => f.write_str("double"),
            Self::Decimal { precision, scale } => write!(f, "decimal({precision},{scale})"),
            Self::Other(name) => f.write_str(name),
        }
    }
}

impl TryFrom<String> for ColumnType {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<ColumnType> for String {
    fn from(kind: ColumnType) -> Self {
        kind.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spell(kind: &str, text: &str) -> Option<String> {
        let mut out = Vec::new();
        kind.parse::<ColumnType>().unwrap().spell(text.as_bytes(), &mut out)?;
        String::from_utf8(out).ok()
    }

    #[test]
    fn values_are_spelled_as_hive_spells_them() {
        for (kind, text, stored) in [
            ("double", "1000", "1000.0"),
            ("double", "9999999", "9999999.0"),
            ("double", "1e7", "1.0E7"),
            ("double", "12345678.9", "1.23456789E7"),
            ("double", "0.001", "0.001"),
            ("double", "0.0001", "1.0E-4"),
            ("double", "-0", "-0.0"),
            ("double", "-inf", "-Infinity"),
            ("float", "1.10", "1.1"),
            ("bigint", "+007", "7"),
            ("int", "1500.0", "1500"),
            ("decimal(10,2)", "1e3", "1000.00"),
            ("decimal(10,2)", "-.5", "-0.50"),
            ("timestamp", "2019-02-23T10:00:00.120", "2019-02-23 10:00:00.12"),
            ("timestamp", "2019-02-23 10:00:00.123456789", "2019-02-23 10:00:00.123456789"),
            ("date", "20190223", "2019-02-23"),
            ("varchar(2)", "订单", "订单"),
        ] {
            assert_eq!(spell(kind, text).as_deref(), Some(stored), "{text} as {kind}");
        }
    }

    #[test]
    fn a_value_that_would_lose_something_is_refused() {
        for (kind, text) in [
            ("tinyint", "128"),
            ("int", "1.5"),
            ("int", "."),
            ("decimal(4,2)", "1.005"),
            ("decimal(4,2)", "100"),
            ("double", "1e999"),
            ("date", "2019-02-23 10:00:00"),
            ("varchar(3)", "0010"),
        ] {
            assert_eq!(spell(kind, text), None, "{text} as {kind}");
        }
    }

    #[test]
    fn only_typed_values_compare_by_value() {
        assert!(ColumnType::Double.same_value(b"1500", b"1500.0"));
        assert!(!ColumnType::Double.same_value(b"x", b"y"));
        assert!(!ColumnType::Text.same_value(b"001", b"1"));
    }
}
