//! Change feeds: each row has its own time, so a key's chain is all its rows, from every batch, in time order.
//!
//! A note is one row, tagged with the run that brought it. The first load's rows need none while they are versions.

use std::collections::HashMap;

use super::rule::{Sent, Timeline};
use super::zip::Meeting;
use crate::model::{Chain, Moment, Place, Row, Schema, Version};
use crate::sort::Record;
use crate::store::{Edits, RunId, Table};

/// The owner of what another tool wrote.
const OUTSIDE: RunId = 0;

pub struct Feed {
    /// Each run whose rows count, with its date, and whether it still counts after this change.
    runs: HashMap<RunId, (Moment, bool)>,
    /// The owner of the versions that have no note.
    implicit: RunId,
    /// The run that is being planned, and whether it is the first load.
    arriving: (RunId, bool),
    /// Another tool's changes after this are taken back.
    outside_until: Moment,
}

#[derive(Clone, Copy)]
struct Event<'a> {
    at: Moment,
    /// `None` where another tool ended the chain.
    text: Option<&'a [u8]>,
    owner: RunId,
    is_noted: bool,
    origin: Option<Version<'a>>,
    /// In the arriving batch.
    place: Option<Place>,
}

impl Feed {
    pub fn new(table: &Table, cancelled: &[RunId], outside_until: Moment) -> Self {
        let (signature, mut merges) = (table.key_signature(), table.merges_in_effect());
        merges.retain(|(_, merged)| merged.key_signature == signature);
        let implicit = merges.iter().find(|(_, merged)| merged.implicit).map_or(OUTSIDE, |&(run, _)| run);
        let mut runs: HashMap<_, _> =
            merges.iter().map(|&(run, merged)| (run, (merged.date, !cancelled.contains(&run)))).collect();
        let has_rows = table.files().iter().any(|file| file.stored.stamp.size > 0);
        let is_first_load =
            if implicit == OUTSIDE { !has_rows && runs.is_empty() } else { cancelled.contains(&implicit) };
        runs.insert(OUTSIDE, (Moment::EARLIEST, true));
        Self { runs, implicit, arriving: (table.next_run_id(), is_first_load), outside_until }
    }

    pub fn with_batch(mut self, date: Moment) -> Self {
        self.runs.insert(self.arriving.0, (date, true));
        self
    }

    pub fn is_first_load(&self) -> bool {
        self.arriving.1
    }

    /// Builds the key's chain anew in `timeline`, and makes the edits and notes for it.
    /// Returns a row of the batch whose order is undecided, if there is one, and the other row's place.
    pub fn rebuild<'a>(
        &self,
        table: &Table,
        meeting: &Meeting<'_, 'a>,
        chain: &Chain<'a>,
        timeline: &mut Timeline<'a>,
        edits: &mut Edits<'_>,
    ) -> Option<(Row<'a>, Option<Place>)> {
        let schema = table.schema();
        let mut events = self.recorded_events(schema, meeting.notes, &chain.versions);
        events.retain(|event| self.runs[&event.owner].1 && (event.owner != OUTSIDE || event.at <= self.outside_until));
        let arriving = meeting.sent.iter().filter_map(|row| {
            Some(Event { place: Some(row.place), ..Event::of_row(schema, row.text, self.arriving.0)? })
        });
        events.extend(arriving);
        if events.len() > 1 {
            events.sort_by_key(|event| (event.at, self.runs[&event.owner].0, event.owner));
        }

        let mut undecided = None;
        timeline.drafts.clear();
        for tied in events.chunk_by_mut(|a, b| a.at == b.at) {
            if tied.len() > 1 {
                // Noted in the order that they came in, which is what settles a tie.
                tied.iter().for_each(|event| event.note(meeting.key, edits));
                undecided = undecided.or(settle(schema, tied));
            }
            for event in tied.iter() {
                let Some(text) = event.text else {
                    timeline.close(event.at);
                    continue;
                };
                let row = event.origin.map_or(Sent { text, origin: None }, Sent::from);
                let is_version = timeline.accept(schema, &row, event.at);
                let is_implied = is_version
                    && if event.place.is_some() { self.is_first_load() } else { event.owner == self.implicit };
                if tied.len() == 1 && !is_implied {
                    event.note(meeting.key, edits);
                }
            }
        }
        edits.replace_versions(&chain.versions, &timeline.drafts);
        undecided
    }

    /// The rows that the runs in effect brought, and whatever else the chain shows. In time order.
    fn recorded_events<'a>(&self, schema: &Schema, notes: &[Record<'a>], versions: &[Version<'a>]) -> Vec<Event<'a>> {
        let in_effect = notes.iter().filter(|note| self.runs.contains_key(&(note.tag as RunId)));
        let noted = in_effect
            .filter_map(|note| Some(Event { is_noted: true, ..Event::of_row(schema, note.text, note.tag as RunId)? }));
        let mut events: Vec<Event<'a>> = noted.collect();
        events.sort_by_key(|event| event.at);
        let mut unnoted = Vec::new();
        for (index, &version) in versions.iter().enumerate() {
            let mut is_claimed = false;
            for event in at_moment(&mut events, version.start) {
                if event.text.is_some_and(|text| schema.changed_columns(text, version.row.text).is_empty()) {
                    (event.origin, is_claimed) = (Some(version), true);
                }
            }
            let event = Event {
                at: version.start,
                text: None,
                owner: self.implicit,
                is_noted: false,
                origin: None,
                place: None,
            };
            unnoted.extend((!is_claimed).then_some(Event {
                text: Some(version.row.text),
                origin: Some(version),
                ..event
            }));
            let is_delete = !version.is_open() && versions.get(index + 1).is_none_or(|next| next.start != version.end);
            if is_delete
                && !at_moment(&mut events, version.end)
                    .iter()
                    .any(|event| event.text.is_some_and(|text| schema.marks_delete(text)))
            {
                unnoted.push(Event { at: version.end, owner: OUTSIDE, ..event });
            }
        }
        events.extend(unnoted);
        events
    }
}

impl<'a> Event<'a> {
    fn of_row(schema: &Schema, text: &'a [u8], owner: RunId) -> Option<Self> {
        let at = Moment::parse(&schema.value(&schema.split(text), schema.valid_from_at?)?)?;
        Some(Self { at, text: Some(text), owner, is_noted: false, origin: None, place: None })
    }

    fn note(&self, key: &[u8], edits: &mut Edits<'_>) {
        if let Some(text) = self.text.filter(|_| !self.is_noted) {
            edits.notes.push(Record { key, text, tag: self.owner.into() });
        }
    }
}

fn at_moment<'e, 'a>(events: &'e mut [Event<'a>], at: Moment) -> &'e mut [Event<'a>] {
    let span = events.partition_point(|event| event.at < at)..events.partition_point(|event| event.at <= at);
    &mut events[span]
}

/// Puts the rows of one moment in source order. A tie that earlier batches made was accepted then.
fn settle<'a>(schema: &Schema, tied: &mut [Event<'a>]) -> Option<(Row<'a>, Option<Place>)> {
    let text = |event: &Event<'a>| event.text.unwrap_or_default();
    let (a, b) = schema.sort_in_source_order(tied, text)?;
    let is_news = |event: &&Event<'a>| {
        event.place.is_some()
            && !tied.iter().any(|known| known.place.is_none() && schema.same_values(text(known), text(event)))
    };
    let news = [&a, &b].into_iter().find(is_news).or_else(|| tied.iter().find(is_news))?;
    let other = [a, b].into_iter().find(|other| !schema.same_values(text(other), text(news)))?;
    Some((Row { text: text(news), place: news.place? }, other.place))
}
