//! What happened to a key after a late batch's date, read back from its chain and notes so that it can be replayed.

use rayon::prelude::*;

use super::notes::{Note, Saying, Speaker};
use super::rule::{Outcome, Said, Sent};
use crate::error::Result;
use crate::model::{Mode, Moment, Version};
use crate::sort::Record;
use crate::store::{RunId, Selection, Table};

/// The batches that are dated after the one being merged.
pub struct Later {
    /// By date, and then in order of arrival.
    batches: Vec<LaterBatch>,
    /// The last day that another tool merged, if that is later too.
    pub outside_until: Option<Moment>,
}

#[derive(Clone, Copy)]
pub struct LaterBatch {
    /// `None` for another tool's.
    pub run: Option<RunId>,
    pub date: Moment,
    pub speaker: Speaker,
    spared_all: bool,
}

pub enum Event<'a> {
    Batch {
        batch: LaterBatch,
        said: Said<'a>,
        /// What it did to the chain as that is stored.
        outcome: Outcome,
        note: &'a [u8],
    },
    /// Another tool began this version.
    Began(Version<'a>),
    /// Another tool deleted the key.
    Ended(Moment),
}

impl Later {
    pub fn than(table: &Table, date: Moment) -> Result<Self> {
        let (signature, mut outside_until, mut batches) = (table.key_signature(), table.outside_until()?, Vec::new());
        for (run, merged) in table.merges_in_effect().into_iter().filter(|(_, merged)| merged.date > date) {
            if merged.key_signature == signature {
                let speaker = Speaker { mode: merged.mode, implicit: merged.implicit };
                batches.push(LaterBatch { run: Some(run), date: merged.date, speaker, spared_all: merged.spared_all });
            } else {
                // Its notes are of another key, so it is known no better than another tool's merge.
                outside_until = outside_until.max(Some(merged.date));
            }
        }
        outside_until = outside_until.filter(|&until| until > date);
        // If a table of full extracts changed the next day, that day's extract is known: it is the table on that day.
        let next = date.plus_days(1);
        let is_unrecorded = batches.first().is_none_or(|first| first.date > next);
        if outside_until.is_some() && table.schema().mode == Mode::Full && is_unrecorded && changed_on(table, next)? {
            let speaker = Speaker { mode: Mode::Full, implicit: true };
            batches.insert(0, LaterBatch { run: None, date: next, speaker, spared_all: false });
        }
        Ok(Self { batches, outside_until })
    }

    pub fn is_empty(&self) -> bool {
        self.batches.is_empty() && self.outside_until.is_none()
    }

    /// A key's events after `date`, in order. `versions` must be sound.
    pub fn events<'a>(&self, date: Moment, versions: &[Version<'a>], notes: &[Record<'a>]) -> Vec<Event<'a>> {
        let moments =
            versions.iter().flat_map(|version| [version.start, version.end]).filter(|moment| !moment.is_open());
        let mut days: Vec<Moment> =
            moments.map(Moment::date).chain(self.batches.iter().map(|batch| batch.date)).collect();
        days.retain(|&day| day > date);
        days.sort();
        days.dedup();
        let mut notes = notes.to_vec();
        notes.sort_by_key(|note| note.tag);

        let mut events = Vec::new();
        for day in days {
            let batches = span_of(&self.batches, |batch| batch.date.cmp(&day));
            let began = span_of(versions, |version| version.start.date().cmp(&day));
            let earlier = &versions[..versions.partition_point(|version| version.start < day)];
            let before = earlier.last().filter(|version| version.end >= day);
            let first = events.len();
            read_day(day, batches, before, began, &notes, &mut events);
            events[first..].reverse();
        }
        events
    }
}

impl Event<'_> {
    pub fn date(&self) -> Moment {
        match self {
            Self::Batch { batch, .. } => batch.date,
            Self::Began(version) => version.start.date(),
            Self::Ended(moment) => moment.date(),
        }
    }
}

/// Appends one day's events, last first: each batch's note says what was there before it.
fn read_day<'a>(
    day: Moment,
    batches: &[LaterBatch],
    before: Option<&Version<'a>>,
    mut began: &[Version<'a>],
    notes: &[Record<'a>],
    events: &mut Vec<Event<'a>>,
) {
    let mut open = began.last().or(before).filter(|version| version.end > day.end_of_day());
    for &batch in batches.iter().rev() {
        let of_run = batch.run.and_then(|run| span_of(notes, |note| note.tag.cmp(&run.into())).last());
        let text = of_run.map_or(&[][..], |record| record.text);
        let note = Note::read(text);
        let (count, was_open) = match note {
            _ if batch.speaker.implicit => (began.len(), before.is_some()),
            Some(note) => (note.opened.min(began.len()), note.was_open),
            None => (0, open.is_some()),
        };
        let opened;
        (began, opened) = began.split_at(began.len() - count);
        let the_open_one = || open.map(|&version| Said::Rows([Sent::from(version)].into()));
        let said = match note.map_or(Saying::Implied, |note| note.saying) {
            Saying::Rows(rows) => Note::rows(rows),
            Saying::Spared => Said::Nothing,
            Saying::Same => the_open_one().unwrap_or(Said::Nothing),
            Saying::Implied if count > 0 => Said::Rows(opened.iter().map(|&version| version.into()).collect()),
            Saying::Implied if batch.speaker.mode == Mode::Incremental => Said::Nothing,
            Saying::Implied => the_open_one().unwrap_or(if batch.spared_all { Said::Nothing } else { Said::Absent }),
        };
        let outcome = Outcome { was_open, is_open: open.is_some(), opened: count, has_stale: false };
        // An incremental batch says nothing of most keys, and never deletes one by that.
        if said != Said::Nothing || batch.speaker.mode == Mode::Full || !text.is_empty() {
            events.push(Event::Batch { batch, said, outcome, note: text });
        } else if outcome.was_open && !outcome.is_open {
            events.extend(began.last().or(before).map(|version| Event::Ended(version.end)));
        }
        open = began.last().or(before).filter(|_| was_open);
    }
    // What no batch accounts for is another tool's doing.
    let mut next_start = open.map(|version| version.end);
    for (version, is_new) in
        began.iter().rev().map(|version| (version, true)).chain(before.map(|version| (version, false)))
    {
        if next_start != Some(version.end) {
            events.push(Event::Ended(version.end));
        }
        events.extend(is_new.then_some(Event::Began(*version)));
        next_start = Some(version.start);
    }
}

/// The items of a sorted slice that `compare` finds equal.
fn span_of<T>(sorted: &[T], compare: impl Fn(&T) -> std::cmp::Ordering) -> &[T] {
    let from = &sorted[sorted.partition_point(|item| compare(item).is_lt())..];
    &from[..from.partition_point(|item| compare(item).is_eq())]
}

fn changed_on(table: &Table, day: Moment) -> Result<bool> {
    let in_file = |&id: &usize| {
        let mut versions = table.rows_in(id, 0..table.text(id)?.len())?.filter_map(|row| table.version(row).ok());
        Ok(versions.any(|version| version.start.date() == day || version.end.date() == day))
    };
    let selection = Selection::ending_from(table, day);
    selection.files().par_iter().map(in_file).find_any(|found| !matches!(found, Ok(false))).unwrap_or(Ok(false))
}
