//! Dates and timestamps. The only module that sees chrono.

mod spelled;

use std::fmt;
use std::io::Write;
use std::ops::RangeInclusive;
use std::str::FromStr;

use chrono::{Datelike, Local, NaiveDate, Utc};
use serde::{Deserialize, Serialize};

pub use spelled::Spelled;

use self::spelled::read_date;
use crate::error::Error;

const SECOND: i64 = 1_000_000;
const DAY: i64 = 86_400 * SECOND;
/// chrono counts days from 0001-01-01.
const DAYS_BEFORE_1970: i64 = 719_163;

/// The day numbers from 0000-01-01 to 9999-12-31.
pub(super) const FOUR_DIGIT_YEARS: RangeInclusive<i64> = -719_528..=2_932_896;

/// Each month's length, and the days from the first of March to its first.
const MONTHS: [(u32, u32); 12] = [
    (31, 306),
    (28, 337),
    (31, 0),
    (30, 31),
    (31, 61),
    (30, 92),
    (31, 122),
    (31, 153),
    (30, 184),
    (31, 214),
    (30, 245),
    (31, 275),
];

/// An instant, in microseconds since 1970 UTC. A date is its midnight.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Moment(i64);

/// How a table spells the date part.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DateStyle {
    /// `2019-02-01`
    #[default]
    Dashes,
    /// `2019/02/01`
    Slashes,
    /// `20190201`
    Compact,
}

impl Moment {
    /// The end of an open version: later than every other moment.
    pub const OPEN: Self = Self(i64::MAX);
    /// Earlier than every other moment.
    pub const EARLIEST: Self = Self(i64::MIN);

    /// Counted here, because this runs for every row and chrono's calendar takes several times as long.
    #[inline(always)]
    pub fn from_ymd(year: i32, month: u32, day: u32) -> Option<Self> {
        let year = u32::try_from(year).ok().filter(|&year| year <= 9999)?;
        let is_leap_day = (month, day) == (2, 29) && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        let (length, days_since_march) = *MONTHS.get(month.checked_sub(1)? as usize)?;
        // Years start in March, so that a leap day is a year's last, and 400 early, so that none is negative.
        let years = year + 400 - u32::from(month < 3);
        let days = years * 365 + years / 4 - years / 100 + years / 400 + days_since_march + day;
        ((1..=length).contains(&day) || is_leap_day).then(|| Self((i64::from(days) - 865_566) * DAY))
    }

    pub fn from_micros(micros: i64) -> Self {
        Self(micros)
    }

    pub fn from_day_number(days: i64) -> Self {
        Self(days.saturating_mul(DAY))
    }

    #[inline(always)]
    pub fn parse(text: &[u8]) -> Option<Self> {
        match read_date(text)? {
            (date, _, []) => Some(date),
            _ => Spelled::parse(text).map(|spelled| spelled.moment),
        }
    }

    /// This second, in UTC.
    pub fn now() -> Self {
        Self(Utc::now().timestamp() * SECOND)
    }

    /// The date on the user's calendar.
    pub fn today() -> Self {
        Self::from_day_number(i64::from(Local::now().num_days_from_ce()) - DAYS_BEFORE_1970)
    }

    pub fn micros(self) -> i64 {
        self.0
    }

    /// Days since 1970.
    pub fn day_number(self) -> i64 {
        self.0.div_euclid(DAY)
    }

    pub fn is_open(self) -> bool {
        self == Self::OPEN
    }

    pub fn is_date(self) -> bool {
        self.0.rem_euclid(DAY) == 0
    }

    pub fn date(self) -> Self {
        if self.is_open() { self } else { Self::from_day_number(self.day_number()) }
    }

    pub fn plus_days(self, days: i64) -> Self {
        Self(self.0.saturating_add(days.saturating_mul(DAY)))
    }

    /// The last instant of this moment's day, which is what "as of" a date means.
    pub fn end_of_day(self) -> Self {
        Self(self.date().0.saturating_add(DAY - 1))
    }

    /// What an inclusive end says for a version that ends here: the day or the microsecond before.
    pub fn just_before(self) -> Self {
        Self(self.0 - if self.is_date() { DAY } else { 1 })
    }

    pub fn ymd(self) -> (i32, u32, u32) {
        let days = i32::try_from(self.day_number() + DAYS_BEFORE_1970).ok();
        let date = days.and_then(NaiveDate::from_num_days_from_ce_opt);
        date.map_or((9999, 12, 31), |date| (date.year(), date.month(), date.day()))
    }

    /// Appends the date, and the time unless it is midnight.
    pub fn spell(self, style: DateStyle, out: &mut Vec<u8>) {
        self.spell_date(style, out);
        if !self.is_date() {
            self.spell_time(0, out);
        }
    }

    fn spell_date(self, style: DateStyle, out: &mut Vec<u8>) {
        let (year, month, day) = self.ymd();
        let year = year.unsigned_abs();
        let [c, y, m, d] = [year / 100, year, month, day].map(two_digits);
        match style {
            DateStyle::Dashes => out.extend([c[0], c[1], y[0], y[1], b'-', m[0], m[1], b'-', d[0], d[1]]),
            DateStyle::Slashes => out.extend([c[0], c[1], y[0], y[1], b'/', m[0], m[1], b'/', d[0], d[1]]),
            DateStyle::Compact => out.extend([c, y, m, d].as_flattened()),
        }
    }

    fn spell_time(self, nanos: u16, out: &mut Vec<u8>) {
        let seconds = (self.0.rem_euclid(DAY) / SECOND) as u32;
        let [h, m, s] = [seconds / 3600, seconds / 60 % 60, seconds % 60].map(two_digits);
        out.extend([b' ', h[0], h[1], b':', m[0], m[1], b':', s[0], s[1]]);
        let fraction = self.0.rem_euclid(SECOND) * 1000 + i64::from(nanos);
        if fraction != 0 {
            let _ = write!(out, ".{fraction:09}");
            while out.pop_if(|digit| *digit == b'0').is_some() {}
        }
    }
}

fn two_digits(number: u32) -> [u8; 2] {
    [b'0' + (number / 10 % 10) as u8, b'0' + (number % 10) as u8]
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_open() {
            return f.pad("open");
        }
        let mut text = Vec::new();
        self.spell(DateStyle::Dashes, &mut text);
        f.pad(&String::from_utf8_lossy(&text))
    }
}

impl fmt::Debug for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Moment {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        text.parse().map(|spelled: Spelled| spelled.moment)
    }
}

impl TryFrom<String> for Moment {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        if text == "open" { Ok(Self::OPEN) } else { text.parse() }
    }
}

impl From<Moment> for String {
    fn from(moment: Moment) -> Self {
        moment.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Option<String> {
        Moment::parse(text.as_bytes()).map(String::from)
    }

    #[test]
    fn every_style_reads_as_the_same_day() {
        for text in ["2019-02-03", "2019/02/03", "20190203", "2019-02-03 00:00:00", "2019-02-03T08:00+08:00"] {
            assert_eq!(read(text).as_deref(), Some("2019-02-03"), "{text}");
        }
    }

    #[test]
    fn the_calendar_is_chronos() {
        for year in (0..=2400).chain([9999]) {
            for (month, day) in (0..=13).flat_map(|month| [0, 1, 28, 29, 30, 31, 32].map(|day| (month, day))) {
                let expected = NaiveDate::from_ymd_opt(year, month, day).map(|_| (year, month, day));
                assert_eq!(Moment::from_ymd(year, month, day).map(Moment::ymd), expected);
            }
        }
    }

    #[test]
    fn offsets_are_instants() {
        assert_eq!(read("2024-03-01 01:05:00.250-0130").as_deref(), Some("2024-03-01 02:35:00.25"));
        assert_eq!(read("1969-12-31 23:59:59.5Z").as_deref(), Some("1969-12-31 23:59:59.5"));
    }

    #[test]
    fn impossible_moments_are_refused() {
        for text in [
            "2019-02-30",
            "2019-0:-03",
            "20/9-02-03",
            "9999-99-99",
            "2019-02-03 24:00:00",
            "2019-02-03x",
            "2019-02-03 10:00:00.",
            "",
        ] {
            assert_eq!(read(text), None, "{text}");
        }
    }

    #[test]
    fn an_inclusive_end_covers_its_last_digit() {
        for text in ["2019-02-03", "2019-02-03 23:59:59", "2019-02-03 23:59:59.999"] {
            assert_eq!(text.parse::<Spelled>().unwrap().next().to_string(), "2019-02-04");
        }
    }
}
