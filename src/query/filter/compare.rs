//! Testing one value, as its column's type would have it.

use std::cmp::Ordering;

use memchr::memmem;

use crate::error::{Error, Result};
use crate::model::{ColumnType, Key, Moment, Spelled};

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
    operands: Vec<Operand>,
}

#[derive(Clone, Debug)]
enum Operand {
    Null,
    Text(Vec<u8>),
    /// With its text, which tells apart integers that are too long for a float.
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
    pub fn new(operator: Operator) -> Self {
        Self { operator, operands: Vec::new() }
    }

    /// Adds an operand; `None` is NULL. Text is equal only to the same text, but `>` compares numbers and dates in it.
    pub fn or(&mut self, kind: &ColumnType, operand: Option<&str>) -> Result<()> {
        let Some(text) = operand else {
            if self.operator != Operator::Equal {
                return Err(Error::new("NULL can only be tested with = or !=").hint("for the text, write \"NULL\""));
            }
            self.operands.push(Operand::Null);
            return Ok(());
        };
        let as_number = || number(text.as_bytes()).map(|number| Operand::Number(number, text.into()));
        let as_time = || Spelled::parse(text.as_bytes()).map(Operand::Time);
        let unfit =
            |example| Error::new(format!("`{text}` is not a {kind}")).hint(format!("write one such as {example}"));
        self.operands.push(match self.operator {
            Operator::Contains => Operand::Fragment(text.to_lowercase()),
            _ if kind.is_number() => as_number().ok_or_else(|| unfit("1500.5"))?,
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
                    number(value).map(|number| match number.total_cmp(operand) {
                        Ordering::Equal => compare_long_integers(value, text.as_bytes()),
                        order => order,
                    })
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

fn compare_long_integers(a: &[u8], b: &[u8]) -> Ordering {
    let is_long = |text: &[u8]| {
        text.len() > 15 && text.strip_prefix(b"-").unwrap_or(text).iter().all(u8::is_ascii_digit) && text[0] != b'0'
    };
    if is_long(a) && is_long(b) { Key::from_values([a]).cmp(&Key::from_values([b])) } else { Ordering::Equal }
}

fn compare_times(moment: Moment, time: Spelled) -> Ordering {
    (if time.has_time() { moment } else { moment.date() }).cmp(&time.moment)
}

fn contains(value: &[u8], fragment: &str) -> bool {
    let has_case = fragment.chars().any(char::is_lowercase);
    memmem::find(value, fragment.as_bytes()).is_some()
        || has_case && String::from_utf8_lossy(value).to_lowercase().contains(fragment)
}
