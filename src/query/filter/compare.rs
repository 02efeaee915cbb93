//! Testing one value, as its column's type would have it.

use std::cmp::Ordering;

use memchr::memmem;

use crate::error::{Error, Result};
use crate::model::{ColumnType, Moment, Spelled};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Equal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Contains,
}

/// Holds if the value passes against any of the operands.
#[derive(Clone, Debug)]
pub struct Comparison {
    operator: Operator,
    kind: ColumnType,
    operands: Vec<Operand>,
}

#[derive(Clone, Debug)]
enum Operand {
    Null,
    Text(Vec<u8>),
    /// With its text, which tells apart numbers that are too long for a float.
    Number(f64, String),
    /// A date stands for its whole day.
    Time(Spelled),
    /// In lower case.
    Fragment(String),
}

impl Operator {
    pub fn accepts(self, order: Ordering) -> bool {
        match self {
            Self::Equal | Self::Contains => order.is_eq(),
            Self::Less => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::AtLeast => order.is_ge(),
        }
    }
}

impl Comparison {
    pub fn new(operator: Operator, kind: ColumnType) -> Self {
        Self { operator, kind, operands: Vec::new() }
    }

    /// Adds an operand; `None` is NULL. Text is equal only to the same text, but `>` compares numbers and dates in it.
    pub fn or(&mut self, operand: Option<&str>) -> Result<()> {
        let kind = &self.kind;
        let Some(text) = operand else {
            if self.operator != Operator::Equal {
                return Err(Error::new("NULL can only be tested with = or !=").hint("for the text, write \"NULL\""));
            }
            self.operands.push(Operand::Null);
            return Ok(());
        };
        let as_number = || number(text.as_bytes()).map(|number| Operand::Number(number, text.into()));
        let as_word = || special(text.as_bytes()).map(|number| Operand::Number(number, text.into()));
        let as_time = || Spelled::parse(text.as_bytes()).map(Operand::Time);
        let unfit =
            |example| Error::new(format!("`{text}` is not a {kind}")).hint(format!("write one such as {example}"));
        self.operands.push(match self.operator {
            Operator::Contains => Operand::Fragment(text.to_lowercase()),
            _ if kind.is_number() => as_number().or_else(as_word).ok_or_else(|| unfit("1500.5"))?,
            _ if kind.is_time() => as_time().ok_or_else(|| unfit("2019-02-03"))?,
            Operator::Equal => Operand::Text(text.into()),
            _ => as_number().or_else(as_time).unwrap_or_else(|| Operand::Text(text.into())),
        });
        Ok(())
    }

    #[inline]
    pub fn holds(&self, value: Option<&[u8]>) -> bool {
        self.operands.iter().any(|operand| {
            let order = match (operand, value) {
                (Operand::Null, _) | (_, None) => return matches!((operand, value), (Operand::Null, None)),
                (Operand::Fragment(fragment), Some(value)) => return contains(value, fragment),
                (Operand::Text(text), Some(value)) => Some(value.cmp(text)),
                (Operand::Number(operand, text), Some(value)) => {
                    let number = number(value).or_else(|| special(value).filter(|_| self.kind.is_typed()));
                    number.map(|number| number.total_cmp(operand).then_with(|| compare_digits(value, text.as_bytes())))
                }
                (Operand::Time(time), Some(value)) => Moment::parse(value).map(|moment| compare_times(moment, *time)),
            };
            order.is_some_and(|order| self.operator.accepts(order))
        })
    }

    /// An open end equals NULL, and any day in the year 9999.
    pub fn holds_of_moment(&self, moment: Moment) -> bool {
        self.operands.iter().any(|operand| match operand {
            Operand::Time(time) if moment.is_open() && time.moment.ymd().0 == 9999 => {
                self.operator.accepts(Ordering::Equal)
            }
            Operand::Time(time) => self.operator.accepts(compare_times(moment, *time)),
            Operand::Fragment(fragment) => moment.to_string().contains(fragment),
            _ => moment.is_open(),
        })
    }
}

/// Zero has one sign here, so that `-0.0` equals `0`.
fn number(text: &[u8]) -> Option<f64> {
    let number: f64 = str::from_utf8(text).ok()?.trim().parse().ok()?;
    text.iter().any(u8::is_ascii_digit).then_some(number + 0.0)
}

/// The floats that have no digits. As in Hive, NaN is above all others.
fn special(text: &[u8]) -> Option<f64> {
    let words = [("-Infinity", f64::NEG_INFINITY), ("Infinity", f64::INFINITY), ("NaN", f64::NAN.abs())];
    words.into_iter().find(|(word, _)| text.eq_ignore_ascii_case(word.as_bytes())).map(|(_, number)| number)
}

/// Orders two numbers that round to one float, so have one sign. Those with an exponent count as equal.
fn compare_digits(a: &[u8], b: &[u8]) -> Ordering {
    let order = digits(a).zip(digits(b)).map_or(Ordering::Equal, |(a, b)| a.cmp(&b));
    if a.trim_ascii().starts_with(b"-") { order.reverse() } else { order }
}

/// How many digits come before the point, those, and those after it, with no zeros at either end.
fn digits(text: &[u8]) -> Option<(usize, &str, &str)> {
    let unsigned = str::from_utf8(text).ok()?.trim().trim_start_matches(['-', '+', '0']);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let is_plain = !unsigned.contains(char::is_alphabetic);
    is_plain.then(|| (whole.len(), whole, fraction.trim_end_matches('0')))
}

fn compare_times(moment: Moment, time: Spelled) -> Ordering {
    (if time.has_time() { moment } else { moment.date() }).cmp(&time.moment)
}

fn contains(value: &[u8], fragment: &str) -> bool {
    let has_case = fragment.chars().any(char::is_lowercase);
    memmem::find(value, fragment.as_bytes()).is_some()
        || has_case && String::from_utf8_lossy(value).to_lowercase().contains(fragment)
}
