//! The keys that a merge will not touch, and what it says of them.

use super::{Meeting, Zip};
use crate::error::{Error, Result};
use crate::merge::rule::Said;
use crate::model::{Chain, Malformed, Place, Row, Version};
use crate::wording::quoted;

impl Zip<'_> {
    /// Whether a version began or ended after the batch's day.
    pub(super) fn reaches_past(&self, version: &Version<'_>) -> bool {
        version.start.max(if version.is_open() { version.start } else { version.end }) > self.end_of_day
    }

    /// A batch in date order needs only a clear open version. One that rewrites history needs all of that sound.
    #[inline]
    pub(super) fn check_chain(&self, chain: &Chain<'_>, said: &Said<'_>) -> Result<()> {
        if chain.versions.len() <= 1 && chain.malformed.is_empty() {
            return Ok(());
        }
        if self.options.replace || chain.versions.iter().any(|version| self.reaches_past(version)) {
            return self.check_sound(chain);
        }
        let schema = self.table.schema();
        let may_be_open = |malformed: &&Malformed<'_>| {
            let stored_end =
                |at| schema.read_end(schema.dialect.value(&schema.split(malformed.row.text), at).as_deref());
            let end = self.table.partition_at(malformed.row.place).end.or_else(|| stored_end(schema.end_at?));
            end.is_none_or(|end| end.is_open())
        };
        if let Some(malformed) = chain.malformed.iter().find(may_be_open) {
            return Err(self.damaged(malformed.row, None, &format!("a malformed row ({})", malformed.flaw)));
        }
        let open: Vec<_> = chain.versions.iter().filter(|version| version.is_open()).collect();
        let is_left_alone = match said {
            Said::Rows(rows) => {
                rows.len() == 1 && open.iter().all(|version| schema.same_values(version.row.text, rows[0].text))
            }
            other => *other == Said::Nothing,
        };
        match open[..] {
            [first, second, ..] if !is_left_alone => {
                Err(self.damaged(first.row, Some(second.row), "more than one open version"))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn check_sound(&self, chain: &Chain<'_>) -> Result<()> {
        if let Some(malformed) = chain.malformed.first() {
            return Err(self.damaged(malformed.row, None, &format!("a malformed row ({})", malformed.flaw)));
        }
        if let Some(version) = chain.versions.iter().find(|version| version.end < version.start) {
            return Err(self.damaged(version.row, None, "a version that ends before it starts"));
        }
        match chain.first_overlap() {
            Some([earlier, later]) => Err(self.damaged(earlier.row, Some(later.row), "versions that overlap")),
            None => Ok(()),
        }
    }

    fn key_in(&self, row: Row<'_>) -> String {
        quoted(self.table.schema().key_label(row.text).as_bytes())
    }

    #[cold]
    fn damaged(&self, row: Row<'_>, other: Option<Row<'_>>, what: &str) -> Error {
        let places: Vec<_> =
            [Some(row), other].into_iter().flatten().map(|row| self.table.locate(row.place).to_string()).collect();
        Error::new(format!(
            "key {} has {what}, so the merge cannot tell what to change: {}",
            self.key_in(row),
            places.join(" and ")
        ))
        .at(self.table.root().display())
        .hint("`lalian check` explains it, and `lalian repair` mends it")
    }

    /// `other` is `None` for a row that an earlier batch brought.
    #[cold]
    pub(super) fn conflict(&self, row: Row<'_>, other: Option<Place>) -> Error {
        let first = other.map_or(row.place, |other| other.min(row.place));
        let second =
            other.map_or("an earlier batch".into(), |other| self.extract.locate(other.max(row.place)).to_string());
        Error::new(format!("key {} has a different row in {second}, and nothing says which came first", self.key_in(row)))
            .at(self.extract.locate(first))
            .hint("give the table an order with `lalian init --order-by COLUMN` or `--lifecycle`, or take them in file order with `--on-conflict last`")
    }

    #[cold]
    pub(super) fn uncertain(&self, meeting: &Meeting<'_, '_>) -> Error {
        let (row, place) = match (meeting.sent.first(), meeting.stored.first()) {
            (Some(&row), _) => (Some(row), self.extract.locate(row.place)),
            (None, row) => (row.copied(), self.table.locate(row.map_or(Place::default(), |row| row.place))),
        };
        let key = row.map_or_else(String::new, |row| self.key_in(row));
        let (date, until) = (self.date, self.later.outside_until.unwrap_or(self.date));
        Error::new(format!(
            "key {key} changes on {date}, but another tool merged later batches, up to {until}, and there is no record of whether they changed it back"
        ))
        .at(place)
        .hint(format!(
            "go back with `lalian rollback TABLE {}` and merge the batches from there in order, or merge only what is certain with --skip-bad-rows",
            date.plus_days(-1)
        ))
    }
}
