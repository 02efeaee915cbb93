//! How a table writes a version's start and end, and what a stored end means.

use super::{Column, ColumnType, Definition, Ends, Moment, Spelled};

impl Definition {
    /// Whether versions can start and end at a time of day.
    pub fn has_timestamps(&self) -> bool {
        self.valid_from.is_some() || is_timestamp(&self.columns, &self.start)
    }

    /// In a feed of timestamps, midnight is a time like any other, and is written as one.
    fn is_feed_of_timestamps(&self) -> bool {
        self.valid_from.as_ref().is_some_and(|name| is_timestamp(&self.columns, name))
    }

    /// The moment that a stored end means. NULL, empty, `infinity` and any day in 9999 are open, besides the table's marker.
    #[inline]
    pub fn read_end(&self, stored: Option<&[u8]>) -> Option<Moment> {
        match stored {
            Some(text) if !text.is_empty() && !self.is_open_marker(text) => {
                let spelled = Spelled::parse(text)?;
                Some(if self.ends == Ends::Inclusive { spelled.next() } else { spelled.moment })
            }
            _ => Some(Moment::OPEN),
        }
    }

    #[inline]
    fn is_open_marker(&self, text: &[u8]) -> bool {
        // In UTC, the last second of 9999 in the Americas is in the year after.
        text.starts_with(b"9999")
            || text.starts_with(b"+10000")
            || text == b"infinity"
            || self.open.as_ref().is_some_and(|marker| marker.as_bytes() == text)
    }

    /// A start as a row's field.
    pub(super) fn start_field(&self, start: Moment) -> Vec<u8> {
        let mut text = Vec::new();
        start.spell(self.dates, &mut text);
        with_time(text, self.is_feed_of_timestamps() || is_timestamp(&self.columns, &self.start), b" 00:00:00")
    }

    /// An end as a row's field.
    pub(super) fn end_field(&self, end: Moment) -> Vec<u8> {
        let Some(text) = self.end_text(end) else { return self.dialect.null.clone().into_bytes() };
        let needs_time = is_timestamp(&self.columns, &self.end) || (self.is_feed_of_timestamps() && !end.is_open());
        let is_end_of_day = self.ends == Ends::Inclusive && !end.is_open();
        with_time(text, needs_time, if is_end_of_day { b" 23:59:59" } else { b" 00:00:00" })
    }

    /// An end as a partition names it. `None` is NULL.
    pub(super) fn end_text(&self, end: Moment) -> Option<Vec<u8>> {
        if end.is_open() {
            return self.open.clone().map(String::into_bytes);
        }
        let mut text = Vec::new();
        if self.ends == Ends::Inclusive && (!end.is_date() || self.is_feed_of_timestamps()) {
            // Every digit is written, because the last one says how far an inclusive end reaches.
            let last = Moment::from_micros(end.micros() - 1);
            last.date().spell(self.dates, &mut text);
            let micros = last.micros() - last.date().micros();
            let (seconds, fraction) = (micros / 1_000_000, micros % 1_000_000);
            let (hour, minute, second) = (seconds / 3600, seconds / 60 % 60, seconds % 60);
            text.extend_from_slice(format!(" {hour:02}:{minute:02}:{second:02}.{fraction:06}").as_bytes());
        } else {
            self.ends.written(end).spell(self.dates, &mut text);
        }
        Some(text)
    }
}

fn with_time(mut text: Vec<u8>, is_needed: bool, time: &[u8]) -> Vec<u8> {
    if is_needed && !text.contains(&b':') {
        text.extend_from_slice(time);
    }
    text
}

impl Ends {
    /// The moment that is written for a version that ends at `end`.
    pub fn written(self, end: Moment) -> Moment {
        if self == Self::Inclusive && !end.is_open() { end.just_before() } else { end }
    }
}

pub fn is_timestamp(columns: &[Column], name: &str) -> bool {
    columns.iter().any(|column| column.name.eq_ignore_ascii_case(name) && column.kind == ColumnType::Timestamp)
}
