//! The table's days, and the keys that one of them touched.

use super::catalog::Reading;
use super::{Catalog, Piece};
use crate::error::Result;
use crate::model::Moment;
use crate::progress::Progress;
use crate::query::days::{Day, Tally, Transitions, key_day};

impl Catalog {
    /// Oldest first.
    pub fn days(&self, progress: &Progress) -> Result<Vec<Day>> {
        let mut tally = Tally::default();
        self.pass(
            "counting",
            Reading::All,
            progress,
            Tally::default,
            |part, entry, chain| {
                self.read(entry.places, chain);
                part.add(self.table().schema(), chain);
            },
            |part| {
                tally.extend(&part);
                Ok(())
            },
        )?;
        Ok(tally.days(self.table()))
    }

    /// Hands over the keys that a day touched, by effect, with the steps that they took in the column `status`.
    pub fn touched_on(
        &self,
        date: Moment,
        status: Option<usize>,
        progress: &Progress,
        mut sink: impl FnMut(Vec<Piece>, Transitions),
    ) -> Result<()> {
        let schema = self.table().schema();
        self.pass(
            "reading the day",
            Reading::Around(date),
            progress,
            <([Vec<_>; 3], Transitions)>::default,
            |(ids, transitions), entry, chain| {
                self.read(entry.places, chain);
                if let Some(day) = key_day(schema, chain, date) {
                    ids[day.effect() as usize].push(entry.id);
                    if let Some(at) = status {
                        transitions.add(schema, at, &day);
                    }
                }
            },
            |([new, changed, deleted], transitions)| {
                let pieces = vec![Piece::listed(0, changed), Piece::listed(1, deleted), Piece::listed(2, new)];
                sink(pieces, transitions);
                Ok(())
            },
        )
    }
}
