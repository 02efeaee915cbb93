//! Reading a date or a timestamp as tables store them.

use std::str::FromStr;

use super::{DAY, DateStyle, FOUR_DIGIT_YEARS, Moment, SECOND};
use crate::error::Error;
use crate::model::lanes::digit_pairs;

/// A moment as some text spelled it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spelled {
    pub moment: Moment,
    pub style: DateStyle,
    /// The last digit's worth in microseconds: a day for a date.
    unit: i64,
    /// What a timestamp had beyond microseconds.
    nanos: u16,
}

impl Spelled {
    /// Reads a date in any [`DateStyle`], then an optional time with an optional offset.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let (moment, style, rest) = read_date(text)?;
        let date = Self { moment, style, unit: DAY, nanos: 0 };
        match rest {
            [] => Some(date),
            [b' ' | b'T', time @ ..] => date.with_time(time),
            _ => None,
        }
    }

    fn with_time(mut self, text: &[u8]) -> Option<Self> {
        let below = |limit, digits: [u8; 2]| number(&digits).filter(|&n| n < limit);
        let [h, i, b':', m, n, ref rest @ ..] = *text else { return None };
        let (mut micros, mut rest) = ((below(24, [h, i])? * 60 + below(60, [m, n])?) * 60 * SECOND, rest);
        self.unit = 60 * SECOND;
        if let [b':', s, t, ref after @ ..] = *rest {
            micros += below(60, [s, t])? * SECOND;
            (self.unit, rest) = (SECOND, after);
            if let [b'.', after @ ..] = after {
                let digits = after.iter().take_while(|byte| byte.is_ascii_digit()).count();
                let scale = 10_i64.pow(9_u32.checked_sub(digits as u32).filter(|_| digits > 0)?);
                let nanos = number(&after[..digits])? * scale;
                micros += nanos / 1000;
                (self.unit, self.nanos, rest) = ((scale / 1000).max(1), (nanos % 1000) as u16, &after[digits..]);
            }
        }
        let (sign, hours, minutes) = match *rest.trim_ascii_start() {
            [] | [b'Z'] | [b'U', b'T', b'C'] => (b'+', *b"00", *b"00"),
            [sign @ (b'+' | b'-'), h, i] => (sign, [h, i], *b"00"),
            [sign @ (b'+' | b'-'), h, i, b':', m, n] | [sign @ (b'+' | b'-'), h, i, m, n] => (sign, [h, i], [m, n]),
            _ => return None,
        };
        let offset = (below(24, hours)? * 60 + below(60, minutes)?) * 60 * SECOND;
        self.moment.0 += micros + if sign == b'+' { -offset } else { offset };
        FOUR_DIGIT_YEARS.contains(&self.moment.day_number()).then_some(self)
    }

    pub fn has_time(self) -> bool {
        self.unit != DAY
    }

    /// The first moment after the day, second or fraction that was spelled: an inclusive end's real one.
    pub fn next(self) -> Moment {
        Moment(self.moment.0 + self.unit)
    }

    /// The last instant that the spelling covers if it is a date, and the instant itself otherwise.
    pub fn as_of(self) -> Moment {
        if self.has_time() { self.moment } else { self.moment.end_of_day() }
    }

    /// Appends Hive's spelling of a timestamp, in UTC.
    pub fn spell_timestamp(self, out: &mut Vec<u8>) {
        self.moment.spell_date(DateStyle::Dashes, out);
        self.moment.spell_time(self.nanos, out);
    }
}

#[inline]
fn number(digits: &[u8]) -> Option<i64> {
    digits.iter().try_fold(0, |sum, digit| digit.is_ascii_digit().then(|| sum * 10 + i64::from(digit - b'0')))
}

/// The date that the text starts with, and what follows it.
#[inline(always)]
pub(super) fn read_date(text: &[u8]) -> Option<(Moment, DateStyle, &[u8])> {
    let start = u64::from_le_bytes(*text.first_chunk()?);
    // `2019-02-` and `03` to `20190203`, with the first byte lowest.
    let (year, month) = (start & 0xFFFF_FFFF, (start >> 40) & 0xFFFF);
    let without_marks = |day: [u8; 2]| year | (month << 32) | (u64::from(u16::from_le_bytes(day)) << 48);
    let (style, digits, rest) = match *text {
        [_, _, _, _, b'-', _, _, b'-', d, e, ref rest @ ..] => (DateStyle::Dashes, without_marks([d, e]), rest),
        [_, _, _, _, b'/', _, _, b'/', d, e, ref rest @ ..] => (DateStyle::Slashes, without_marks([d, e]), rest),
        _ => (DateStyle::Compact, start, &text[8..]),
    };
    let [century, year, month, day] = digit_pairs(digits.to_le_bytes())?.map(u32::from);
    let moment = Moment::from_ymd((century * 100 + year) as i32, month, day)?;
    Some((moment, style, rest))
}

impl FromStr for Spelled {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::parse(text.trim().as_bytes())
            .ok_or_else(|| Error::new(format!("`{text}` is not a date such as 2019-02-03")))
    }
}
