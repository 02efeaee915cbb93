//! The merge rule: what one batch does to one key's chain. It is the same for a daily merge, a backfill's
//! replay of later batches, and a partition on Spark.

use std::cmp::Ordering;

use smallvec::SmallVec;

use crate::model::{Draft, Mode, Moment, Schema, Version};

/// What a batch says of a key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Said<'a> {
    /// The key stays as it is.
    Nothing,
    /// A full batch lacks it.
    Absent,
    /// In source order, with no two neighbours the same.
    Rows(SmallVec<Sent<'a>, 1>),
}

/// A row of a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sent<'a> {
    pub text: &'a [u8],
    /// For an earlier batch that is replayed, the version in which the row is stored.
    pub origin: Option<Version<'a>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    pub was_open: bool,
    pub is_open: bool,
    /// How many versions began.
    pub opened: usize,
    /// Whether any row came before the open version in source order.
    pub has_stale: bool,
}

/// A chain as far as the batches so far have built it. Only its last version can be open.
#[derive(Debug, Default)]
pub struct Timeline<'a> {
    pub drafts: Vec<Draft<'a>>,
    /// The positions of the stale rows among those that were applied last.
    pub stale: Vec<usize>,
}

impl<'a> From<Version<'a>> for Sent<'a> {
    fn from(version: Version<'a>) -> Self {
        Self { text: version.row.text, origin: Some(version) }
    }
}

impl Outcome {
    pub fn changes_rows(&self) -> bool {
        self.opened > 0 || self.was_open != self.is_open
    }
}

impl<'a> Timeline<'a> {
    /// Starts from a stored chain as it stood at `moment`: later versions are gone, and later ends are not yet set.
    #[inline(always)]
    pub fn rewind(&mut self, versions: &[Version<'a>], moment: Moment) {
        self.drafts.clear();
        for &version in versions.iter().filter(|version| version.start <= moment) {
            self.drafts
                .push(Draft { end: if version.end > moment { Moment::OPEN } else { version.end }, ..version.into() });
        }
        // In a damaged chain, a closed version can start after the open one.
        if self.drafts.len() > 1 {
            self.drafts.sort_by_key(|draft| draft.end.is_open());
        }
    }

    #[inline]
    pub fn open(&self) -> Option<&Draft<'a>> {
        self.drafts.last().filter(|draft| draft.end.is_open())
    }

    #[inline(always)]
    pub fn apply(&mut self, schema: &Schema, said: &Said<'a>, mode: Mode, date: Moment) -> Outcome {
        let open = self.open().map(|draft| draft.text);
        let mut outcome = Outcome { was_open: open.is_some(), ..Outcome::default() };
        self.stale.clear();
        match said {
            Said::Nothing => {}
            Said::Absent => self.close(date),
            Said::Rows(rows) => {
                let among = open.and_then(|open| rows.iter().rposition(|row| schema.same_values(row.text, open)));
                for (index, row) in rows.iter().enumerate().skip(among.map_or(0, |at| at + 1)) {
                    if mode == Mode::Incremental && open.is_some_and(|open| is_stale(schema, row.text, open)) {
                        self.stale.push(index);
                    } else {
                        // These rows all differ from the version that was open, so only a later one can be repeated.
                        outcome.opened += usize::from(self.take(schema, row, date, outcome.opened > 0));
                    }
                }
            }
        }
        Outcome { is_open: self.open().is_some(), has_stale: !self.stale.is_empty(), ..outcome }
    }

    /// Makes `row` the key's state from `moment` on. Returns whether that opened a version.
    pub fn accept(&mut self, schema: &Schema, row: &Sent<'a>, moment: Moment) -> bool {
        self.take(schema, row, moment, true)
    }

    #[inline(always)]
    fn take(&mut self, schema: &Schema, row: &Sent<'a>, moment: Moment, may_repeat: bool) -> bool {
        // A table may store its delete markers as versions, and those stay.
        if row.origin.is_none() && schema.marks_delete(row.text) {
            self.close(moment);
            return false;
        }
        if may_repeat && self.open().is_some_and(|open| schema.same_values(open.text, row.text)) {
            return false;
        }
        self.close(moment);
        let start = self.drafts.last().map_or(moment, |last| last.end.max(moment));
        self.drafts.push(Draft { text: row.text, start, end: Moment::OPEN, origin: None });
        // Few rows have an origin, and copying the lack of one would wait for it to reach the cache.
        if let (Some(origin), Some(draft)) = (&row.origin, self.drafts.last_mut()) {
            draft.origin = Some(*origin);
        }
        true
    }

    /// A version that another tool began later in the day cannot end at midnight.
    #[inline]
    pub fn close(&mut self, moment: Moment) {
        if let Some(open) = self.drafts.last_mut().filter(|draft| draft.end.is_open()) {
            open.end = moment.max(open.start);
        }
    }
}

/// Only an `--order-by` value makes a row stale. The lifecycle settles a tie.
pub fn is_stale(schema: &Schema, row: &[u8], open: &[u8]) -> bool {
    schema.order_at.is_some() && {
        let (row, open) = (schema.rank(row), schema.rank(open));
        row.order.is_some() && open.order.is_some() && row.compare(&open) == Some(Ordering::Less)
    }
}
