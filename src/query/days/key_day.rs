//! What one day did to one key.

use smallvec::SmallVec;

use crate::model::{Chain, Moment, Schema, Version};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DayEffect {
    New,
    Changed,
    Deleted,
}

#[derive(Clone, Copy, Debug)]
pub struct KeyDay<'c, 'a> {
    pub date: Moment,
    /// Valid at the end of the day before.
    pub before: Option<&'c Version<'a>>,
    /// Valid at the end of this day.
    pub after: Option<&'c Version<'a>>,
    /// The versions that began on this day, in order, empty ones included.
    pub began: &'c [Version<'a>],
    /// How many more versions are valid after the day than before it.
    pub opened: i64,
}

impl KeyDay<'_, '_> {
    pub fn has(&self, effect: DayEffect) -> bool {
        match effect {
            DayEffect::New => self.before.is_none() && !self.began.is_empty(),
            DayEffect::Changed => self.before.is_some() && self.after.is_some(),
            DayEffect::Deleted => self.after.is_none() && (self.before.is_some() || !self.began.is_empty()),
        }
    }

    /// For a key that came and went on this day, `Deleted`.
    pub fn effect(&self) -> DayEffect {
        [DayEffect::Deleted, DayEffect::New].into_iter().find(|&effect| self.has(effect)).unwrap_or(DayEffect::Changed)
    }
}

impl DayEffect {
    pub fn name(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Changed => "changed",
            Self::Deleted => "deleted",
        }
    }
}

/// Visits each day on which a version of the key began or ended, in order.
#[inline]
pub fn each_key_day<'c, 'a>(schema: &Schema, chain: &'c Chain<'a>, mut visit: impl FnMut(KeyDay<'c, 'a>)) {
    let versions = &chain.versions[..];
    let is_state = |version: &Version<'_>| version.start <= version.end && !schema.marks_delete(version.row.text);
    // Each is a day, whether a version began or ended on it, and which version.
    let mut events = SmallVec::<(Moment, bool, usize), 8>::new();
    for (index, version) in versions.iter().enumerate().filter(|(_, version)| is_state(version)) {
        events.push((version.start.date(), true, index));
        events.extend((!version.is_open()).then_some((version.end.date(), false, index)));
    }
    if !events.is_sorted_by_key(|event| event.0) {
        events.sort_by_key(|event| event.0);
    }
    // The versions that have begun, in chain order. Those that have ended are taken off only when they are last.
    let (mut begun, mut before) = (SmallVec::<usize, 8>::new(), None);
    for day in events.chunk_by(|a, b| a.0 == b.0) {
        let (date, began) = (day[0].0, day.iter().filter(|event| event.1).map(|event| event.2));
        let opened = 2 * began.clone().count() as i64 - day.len() as i64;
        let span = began.clone().min().zip(began.clone().max());
        for index in began {
            begun.insert(begun.partition_point(|&other| other < index), index);
        }
        while begun.last().is_some_and(|&index| !versions[index].is_valid_at(date.end_of_day())) {
            begun.pop();
        }
        let after = begun.last().map(|&index| &versions[index]);
        visit(KeyDay { date, before, after, began: span.map_or(&[], |(first, last)| &versions[first..=last]), opened });
        before = after;
    }
}

/// `None` if nothing happened to the key on that day.
#[inline]
pub fn key_day<'c, 'a>(schema: &Schema, chain: &'c Chain<'a>, date: Moment) -> Option<KeyDay<'c, 'a>> {
    let (mut found, day) = (None, date..=date.end_of_day());
    if chain.versions.iter().any(|version| day.contains(&version.start) || day.contains(&version.end)) {
        each_key_day(schema, chain, |day| found = found.or(Some(day).filter(|day| day.date == date)));
    }
    found
}
