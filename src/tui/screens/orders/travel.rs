//! Showing the table as of another moment.

use super::Landing;
use crate::error::Result;
use crate::model::{Moment, Spelled};
use crate::tui::app::App;

impl App {
    pub(in crate::tui) fn date_advice(&self) -> String {
        match self.session.catalog.period().days() {
            Some((first, last)) => format!("A date from {first} to {last}, or -7 for a week back. Enter alone is now"),
            None => "A date such as 2019-02-03. Enter alone is now".into(),
        }
    }

    /// The day that steps count from: the one shown, or else the table's last.
    fn day_shown(&self) -> Option<Moment> {
        let last = self.session.catalog.period().days().map(|days| days.1);
        Some(self.session.as_of.date()).filter(|day| !day.is_open()).or(last)
    }

    /// A date or a timestamp, one without its year, a number of days from the day shown, or nothing for now.
    pub(in crate::tui) fn read_date(&self, text: &str) -> Result<Moment> {
        let from = self.day_shown().unwrap_or_else(Moment::today);
        if text.is_empty() || text == "now" {
            return Ok(Moment::OPEN);
        }
        if let (true, Ok(days)) = (text.starts_with(['-', '+']), text.parse::<i16>()) {
            return Ok(from.plus_days(days.into()).end_of_day());
        }
        let in_that_year = format!("{}-{text}", from.ymd().0);
        text.parse().or_else(|error| in_that_year.parse().or(Err(error))).map(Spelled::as_of)
    }

    pub(in crate::tui) fn step_in_time(&mut self, days: i64) {
        let Some((day, (first, last))) = self.day_shown().zip(self.session.catalog.period().days()) else { return };
        match day.plus_days(days) {
            day if day > last && days > 0 => self.travel_to(Moment::OPEN),
            day if day < first && days < 0 => self.warn(format!("the table begins on {first}")),
            day => self.travel_to(day.clamp(first, last).end_of_day()),
        }
    }

    pub(in crate::tui) fn travel_to(&mut self, moment: Moment) {
        self.session.as_of = moment;
        self.relist(Landing::Kept);
        self.select_day(moment.date());
    }
}
