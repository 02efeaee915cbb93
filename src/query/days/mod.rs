//! What happened on each day, worked out from the rows, so that it holds whoever merged them.

mod key_day;
mod status;

use std::collections::BTreeMap;

pub use key_day::{DayEffect, KeyDay, each_key_day, key_day};
pub use status::{Transition, Transitions, status_column};

use crate::error::Result;
use crate::model::{Chain, Moment, Schema};
use crate::progress::Progress;
use crate::query::export::Doubts;
use crate::store::{RunId, Scan, Selection, SplitChain, Table};

/// A longer quiet spell is not a row of missed merges, and its days are not listed.
const LONGEST_GAP: i64 = 62;
/// Days on each side that a day's volume is judged against.
const NEIGHBOURS: usize = 7;
/// With fewer days than this, none is unusual.
const FEWEST_JUDGED: usize = 5;
/// Days are counted in pages, because a stray date can lie centuries from the rest.
const PAGE: i64 = 128;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Day {
    pub date: Moment,
    /// Counted in keys. One that came and went on this day is both new and deleted.
    pub new: u64,
    pub changed: u64,
    pub deleted: u64,
    /// Counted in versions, so that duplicates upset the balance.
    pub open_before: u64,
    pub open_after: u64,
    /// The merges in effect for this date.
    pub runs: Vec<RunId>,
    /// Far more or far less happened than on the days around it.
    pub is_unusual: bool,
}

/// Counts of some chains. Tallies of different keys add up.
#[derive(Clone, Debug, Default)]
pub struct Tally(BTreeMap<i64, Box<[Counted; PAGE as usize]>>);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Counted {
    new: u64,
    changed: u64,
    deleted: u64,
    opened: i64,
}

impl Day {
    pub fn is_balanced(&self) -> bool {
        self.open_before + self.new == self.open_after + self.deleted
    }

    /// No row changed, and lalian merged nothing.
    pub fn is_missing(&self) -> bool {
        self.volume() == 0 && self.runs.is_empty() && self.is_balanced()
    }

    pub fn volume(&self) -> u64 {
        self.new + self.changed + self.deleted
    }

    /// Finds `date` among all `days`, or makes the quiet day that it was.
    pub fn on(days: &[Self], date: Moment) -> Self {
        match days[..days.partition_point(|day| day.date <= date)].last() {
            Some(day) if day.date == date => day.clone(),
            last => Self::quiet(date, last.map_or(0, |day| day.open_after)),
        }
    }

    fn quiet(date: Moment, open: u64) -> Self {
        Self {
            date,
            new: 0,
            changed: 0,
            deleted: 0,
            open_before: open,
            open_after: open,
            runs: Vec::new(),
            is_unusual: false,
        }
    }
}

impl Tally {
    #[inline]
    pub fn add(&mut self, schema: &Schema, chain: &Chain<'_>) {
        each_key_day(schema, chain, |day| {
            let counted = self.on(day.date.day_number());
            counted.new += u64::from(day.has(DayEffect::New));
            counted.changed += u64::from(day.has(DayEffect::Changed));
            counted.deleted += u64::from(day.has(DayEffect::Deleted));
            counted.opened += day.opened;
        });
    }

    #[inline]
    fn on(&mut self, day: i64) -> &mut Counted {
        let page = self.0.entry(day.div_euclid(PAGE)).or_insert_with(|| Box::new([Counted::default(); PAGE as usize]));
        &mut page[day.rem_euclid(PAGE) as usize]
    }

    fn counted(&self) -> impl Iterator<Item = (i64, Counted)> {
        let all = self.0.iter().flat_map(|(page, days)| (page * PAGE..).zip(days.iter().copied()));
        all.filter(|(_, counted)| *counted != Counted::default())
    }

    pub fn extend(&mut self, other: &Self) {
        for (day, Counted { new, changed, deleted, opened }) in other.counted() {
            let sum = self.on(day);
            sum.new += new;
            sum.changed += changed;
            sum.deleted += deleted;
            sum.opened += opened;
        }
    }

    /// Every day from the first to the last, oldest first, given the tally of all the table's chains.
    pub fn days(&self, table: &Table) -> Vec<Day> {
        let mut known: BTreeMap<i64, (Counted, Vec<RunId>)> =
            self.counted().map(|(day, counted)| (day, (counted, Vec::new()))).collect();
        for (run, batch) in table.merges_in_effect() {
            known.entry(batch.date.day_number()).or_default().1.push(run);
        }
        let (mut days, mut open) = (Vec::<Day>::new(), 0_u64);
        for (number, (Counted { new, changed, deleted, opened }, runs)) in known {
            let next = days.last().map_or(number, |last| last.date.day_number() + 1);
            if number - next <= LONGEST_GAP {
                days.extend((next..number).map(|quiet| Day::quiet(Moment::from_day_number(quiet), open)));
            }
            let before = Day::quiet(Moment::from_day_number(number), open);
            open = open.saturating_add_signed(opened);
            days.push(Day { new, changed, deleted, open_after: open, runs, ..before });
        }
        mark_unusual(&mut days);
        days
    }
}

/// Over twice or under a third of the median around it, and by more than chance makes of small numbers.
/// The first load is not judged.
fn mark_unusual(days: &mut [Day]) {
    let mut merged: Vec<&mut Day> = days.iter_mut().filter(|day| !day.is_missing()).skip(1).collect();
    let volumes: Vec<u64> = merged.iter().map(|day| day.volume()).collect();
    if volumes.len() < FEWEST_JUDGED {
        return;
    }
    for (index, day) in merged.iter_mut().enumerate() {
        let mut around = volumes[index.saturating_sub(NEIGHBOURS)..volumes.len().min(index + NEIGHBOURS + 1)].to_vec();
        around.sort_unstable();
        let (median, volume) = (around[around.len() / 2], day.volume());
        day.is_unusual = volume.abs_diff(median) >= 20 && (volume > 2 * median || 3 * volume < median);
    }
}

/// A table's days and, for the one day `detailed`, how its status column's values moved.
pub fn days(table: &Table, detailed: Option<Moment>, progress: &Progress) -> Result<(Vec<Day>, Transitions, Doubts)> {
    let (schema, status) = (table.schema(), detailed.and_then(|date| Some((date, status_column(table)?))));
    let visit = |(tally, transitions, doubts): &mut (Tally, Transitions, Doubts), _: &[u8], chain: &SplitChain<'_>| {
        tally.add(schema, chain);
        doubts.note_malformed(chain);
        if let Some((date, at)) = status
            && let Some(day) = key_day(schema, chain, date)
        {
            transitions.add(schema, at, &day);
        }
        Ok(())
    };
    let (mut tally, mut transitions, mut doubts) = (Tally::default(), Transitions::default(), Doubts::default());
    let add_up = |(more_days, more_transitions, more_doubts): (Tally, Transitions, Doubts)| {
        tally.extend(&more_days);
        transitions.extend(more_transitions);
        doubts.extend(more_doubts);
        Ok(())
    };
    let scan = Scan::new(table, &Selection::all(table), progress)?;
    scan.each_chain("counting", progress, Default::default, visit, add_up)?;
    Ok((tally.days(table), transitions, doubts))
}
