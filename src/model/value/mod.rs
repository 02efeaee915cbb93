//! Column types, and how Hive spells and orders their values.

mod digits;

use core::fmt::NumBuffer;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use self::digits::{float, float_order, plain_digits, scaled, spell_day, spell_decimal, spell_like_java, spell_nanos};
use super::{Key, Moment, Spelled};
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
    /// Any other Hive type, or `opaque` for a file's type that Hive lacks. Its values are carried as text.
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

    /// The `n` of `char(n)`.
    pub fn char_length(&self) -> Option<usize> {
        let Self::Other(name) = self else { return None };
        name.strip_prefix("char")?.trim_matches(['(', ')', ' ']).parse().ok()
    }

    /// Appends the value as Hive spells it. `None` if it is no value of this type, or would lose something.
    #[inline]
    pub fn spell(&self, text: &[u8], out: &mut Vec<u8>) -> Option<()> {
        match self.ending_for(text) {
            Some((kept, ending)) => {
                out.extend_from_slice(&text[..kept]);
                out.extend_from_slice(ending);
            }
            None if self.is_typed() => self.spell_number(self.number(text)?, out),
            None => return None,
        }
        Some(())
    }

    /// True only if the text is a value as Hive spells it. It is quick, and says false of some that are.
    #[inline]
    pub fn is_spelled(&self, text: &[u8]) -> bool {
        self.ending_for(text).is_some_and(|(kept, ending)| kept == text.len() && ending.is_empty())
    }

    /// Most values need no arithmetic: Hive's spelling is the start of the text, and at most some zeros.
    #[inline]
    fn ending_for(&self, text: &[u8]) -> Option<(usize, &'static [u8])> {
        const ZEROS: &[u8] = b".00000000000000000000000000000000000000";
        let fits = match *self {
            Self::Text => true,
            Self::Varchar(limit) => is_within(text, limit),
            // Spaces at the end of a `char` are only padding.
            Self::Other(_) => self.char_length().is_none_or(|limit| {
                is_within(&text[..text.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1)], limit)
            }),
            Self::Date => text.len() == 10 && text[4] == b'-' && Spelled::parse(text).is_some(),
            Self::Timestamp => {
                matches!(text, [_, _, _, _, b'-', _, _, _, _, _, b' ', _, _, _, _, _, b':', _, _])
                    && Spelled::parse(text).is_some()
            }
            Self::Integer(bits) => matches!(plain_digits(text)?, (whole, 0) if whole <= (bits as usize - 1) * 3 / 10),
            Self::Decimal { precision, scale } => {
                let (whole, fraction) = plain_digits(text)?;
                let ending = if scale == 0 { &[] } else { ZEROS.get(fraction + usize::from(fraction > 0)..=scale)? };
                return (whole + scale <= precision && fraction <= scale).then_some((text.len(), ending));
            }
            Self::Double => {
                // Any 15 digits survive a double. Below 0.01 and from 10^7 on, Java may use an exponent.
                let (whole, fraction) = plain_digits(text)?;
                let zeros = text.iter().rev().take(fraction.saturating_sub(1)).take_while(|&&d| d == b'0').count();
                let ending = if fraction == 0 { &ZEROS[..2] } else { &[] };
                let is_plain = whole <= 7 && whole + fraction <= 15 && !text.starts_with(b"0.00");
                return is_plain.then_some((text.len() - zeros, ending));
            }
            Self::Float => false,
        };
        fits.then_some((text.len(), &[]))
    }

    /// A typed value as a whole number: days or nanoseconds since 1970, a decimal's digits, or a float's bits.
    pub fn number(&self, text: &[u8]) -> Option<i128> {
        match *self {
            Self::Text | Self::Varchar(_) | Self::Other(_) => None,
            Self::Date => Some(Moment::parse(text).filter(|moment| moment.is_date())?.day_number().into()),
            Self::Timestamp => {
                let micros = Moment::parse(text)?.micros();
                let fraction = text.splitn(2, |&byte| byte == b'.').nth(1).unwrap_or_default();
                let digits = fraction.iter().take_while(|byte| byte.is_ascii_digit()).skip(6).chain(b"000").take(3);
                Some(digits.fold(micros.into(), |sum, digit| sum * 10 + i128::from(digit - b'0')))
            }
            Self::Integer(bits) => scaled(text, 0).filter(|n| (-(1 << (bits - 1))..1 << (bits - 1)).contains(n)),
            Self::Decimal { precision, scale } => {
                scaled(text, scale).filter(|n| n.unsigned_abs() < 10_u128.pow(precision as u32))
            }
            Self::Float => Some(float::<f32>(text)?.to_bits().into()),
            Self::Double => Some(float::<f64>(text)?.to_bits().into()),
        }
    }

    /// Appends Hive's spelling of a [`ColumnType::number`].
    pub fn spell_number(&self, number: i128, out: &mut Vec<u8>) {
        match *self {
            Self::Date => spell_day(number, out),
            Self::Timestamp => spell_nanos(number, out),
            Self::Decimal { scale, .. } => spell_decimal(number, scale, out),
            Self::Float => spell_like_java(f32::from_bits(number as u32), out),
            Self::Double => spell_like_java(f64::from_bits(number as u64), out),
            _ => out.extend_from_slice((number as i64).format_into(&mut NumBuffer::new()).as_bytes()),
        }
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
        // Hive has one spelling for each value, and testing for it is quicker than reading the value.
        let may_be_respelled = || self.is_typed() && !(self.is_spelled(a) && self.is_spelled(b));
        a == b || may_be_respelled() && order(a).is_some_and(|a| Some(a) == order(b))
    }
}

#[inline]
fn is_within(text: &[u8], characters: usize) -> bool {
    text.len() <= characters || String::from_utf8_lossy(text).chars().count() <= characters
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
            ("timestamp" | "timestamp_ntz", []) => Ok(Self::Timestamp),
            ("integer", []) => Ok(Self::Integer(32)),
            ("float", []) => Ok(Self::Float),
            ("double" | "double precision", []) => Ok(Self::Double),
            ("decimal" | "numeric", []) => decimal(10, 0),
            ("decimal" | "numeric", &[Some(precision)]) => decimal(precision, 0),
            ("decimal" | "numeric", &[Some(precision), Some(scale)]) => decimal(precision, scale),
            ("boolean" | "binary" | "char" | "array" | "map" | "struct" | "uniontype" | "opaque", _) => {
                Ok(Self::Other(spelled))
            }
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
            ("char(2)", "订单 ", "订单 "),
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
            ("char(3)", "0010"),
            ("char(2)", "ab\x0c"),
        ] {
            assert_eq!(spell(kind, text), None, "{text} as {kind}");
        }
    }

    #[test]
    fn the_quick_spelling_agrees_with_the_arithmetic() {
        let mut random = fastrand::Rng::with_seed(11);
        let kinds = ["tinyint", "int", "bigint", "double", "decimal(7,3)", "decimal(4,0)", "decimal(2,2)"];
        for kind in kinds.map(|kind| kind.parse::<ColumnType>().unwrap()) {
            for _ in 0..10_000 {
                let text: Vec<u8> = (0..random.usize(..22)).map(|_| b"000123456789.."[random.usize(..14)]).collect();
                let (mut quick, mut slow) = (Vec::new(), Vec::new());
                let by_arithmetic = kind.number(&text).map(|number| kind.spell_number(number, &mut slow));
                assert_eq!((kind.spell(&text, &mut quick), &quick), (by_arithmetic, &slow), "{text:?} as {kind}");
                assert!(!kind.is_spelled(&text) || text == slow);
            }
        }
    }

    #[test]
    fn any_instant_reads_back_from_its_spelling() {
        let mut random = fastrand::Rng::with_seed(12);
        for _ in 0..10_000 {
            let nanos = random.i128(-62_167_219_200_000_000_000..253_402_300_800_000_000_000);
            let (nanos, mut text) = (nanos - nanos.rem_euclid(10_i128.pow(random.u32(..11))), Vec::new());
            ColumnType::Timestamp.spell_number(nanos, &mut text);
            assert_eq!(ColumnType::Timestamp.number(&text), Some(nanos));
        }
    }

    #[test]
    fn only_typed_values_compare_by_value() {
        assert!(ColumnType::Double.same_value(b"1500", b"1500.0"));
        assert!(!ColumnType::Double.same_value(b"x", b"y"));
        assert!(!ColumnType::Text.same_value(b"001", b"1"));
    }
}
