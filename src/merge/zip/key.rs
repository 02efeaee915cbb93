//! One key's part of a merge: rewind its chain to the batch's date, apply the batch, and replay what came later.

use super::resent::is_resent;
use super::{Meeting, Zip};
use crate::error::Result;
use crate::merge::backfill::Event;
use crate::merge::feed::Feed;
use crate::merge::rule::{Outcome, Said, Sent, Timeline, is_stale};
use crate::merge::{Effect, Report};
use crate::model::{Chain, Draft, Mode, Moment, Row, Schema};
use crate::sort::Record;
use crate::store::{Edits, Sealed, SetAside};

/// Merges the keys of one range, in order.
pub struct KeyMerger<'z, 'a> {
    zip: &'z Zip<'z>,
    schema: &'z Schema,
    run: u64,
    /// The last moment before the batch: the end of its day or, if it replaces that day, of the day before.
    cut: Moment,
    trusts_equal_bytes: bool,
    edits: Edits<'z>,
    report: Report,
    // Kept from key to key for their memory.
    chain: Chain<'a>,
    timeline: Timeline<'a>,
    rows: Vec<Row<'a>>,
    note: Vec<u8>,
}

impl<'z, 'a> KeyMerger<'z, 'a> {
    pub fn new(zip: &'z Zip<'z>) -> Self {
        let schema = zip.table.schema();
        let trusts_equal_bytes = zip.trusts_equal_bytes();
        let (report, chain, timeline, rows, note) = Default::default();
        let sources = zip.sources.can_keep_rows().then_some(&zip.sources);
        let (run, edits) = (zip.table.next_run_id().into(), Edits::leaving_rows_in(sources, zip.table));
        let cut = zip.date.plus_days(-i64::from(zip.options.replace)).end_of_day();
        Self { zip, schema, run, cut, trusts_equal_bytes, edits, report, chain, timeline, rows, note }
    }

    pub fn finish(mut self, rows_read: usize, resent: u64) -> Result<(Sealed, Report)> {
        self.report.counts.read = rows_read as u64;
        self.report.counts.unchanged += resent;
        self.report.open_before += resent;
        Ok((self.edits.seal()?, self.report))
    }

    #[inline(always)]
    pub fn merge(&mut self, meeting: &Meeting<'_, 'a>) -> Result<()> {
        if self.trusts_equal_bytes
            && matches!(meeting.stored, [stored] if is_resent(self.zip.table, *stored, meeting.sent))
        {
            self.report.open_before += 1;
            self.report.count(self.schema, Effect::Unchanged, None, None);
            return Ok(());
        }
        self.zip.table.read_chain(meeting.stored.iter().copied(), &mut self.chain);
        match &self.zip.feed {
            Some(feed) => self.merge_into_feed(feed, meeting),
            None => self.merge_into_chain(meeting),
        }
    }

    #[inline(always)]
    fn merge_into_chain(&mut self, meeting: &Meeting<'_, 'a>) -> Result<()> {
        let (zip, schema) = (self.zip, self.schema);
        let mut said = self.said(meeting)?;
        self.chain.versions.retain(|version| version.end >= zip.date);
        self.chain.forget_nested_empties();
        let mut outcome = self.apply(&said);
        let before = self.open_before();
        let is_different = outcome.changes_rows() || zip.options.replace;
        let mut events = Vec::new();
        if is_different || self.timeline.drafts.iter().filter(|draft| draft.end.is_open()).count() > 1 {
            zip.check_chain(&self.chain, &said)?;
        }
        if is_different
            && (!zip.later.is_empty() || self.chain.versions.iter().any(|version| zip.reaches_past(version)))
        {
            events = zip.later.events(zip.date, &self.chain.versions, meeting.notes);
            if !self.is_certain(&events) {
                self.leave_uncertain(meeting)?;
                (said, events) = (Said::Nothing, Vec::new());
                self.timeline.rewind(&self.chain.versions, Moment::OPEN);
                let is_open = self.chain.valid_at(zip.end_of_day).next().is_some();
                outcome = Outcome { was_open: is_open, is_open, ..Outcome::default() };
            }
        }

        let open = self.timeline.open().map(|draft| draft.text);
        self.record(meeting, &said, &outcome, before);
        zip.speaker.write_note(schema, &said, &outcome, open, &mut self.note);
        if !self.note.is_empty() {
            self.edits.notes.push(Record { key: meeting.key, text: &self.note, tag: self.run });
        }
        if is_different {
            if !events.is_empty() {
                self.replay(meeting.key, events);
            }
            self.edits.replace_versions(&self.chain.versions, &self.timeline.drafts);
        }
        Ok(())
    }

    /// Where the key has several rows, it leaves them in `self.rows` too, in source order.
    #[inline(always)]
    fn said(&mut self, meeting: &Meeting<'_, 'a>) -> Result<Said<'a>> {
        let sent = |row: &Row<'a>| Sent { text: row.text, origin: None };
        Ok(match meeting.sent {
            [] if self.zip.speaker.mode == Mode::Full && !meeting.is_spared && !self.zip.spared_all => Said::Absent,
            [] => Said::Nothing,
            [row] => Said::Rows([sent(row)].into()),
            _ => {
                self.order_rows(meeting.sent)?;
                Said::Rows(self.rows.iter().map(sent).collect())
            }
        })
    }

    fn order_rows(&mut self, rows: &[Row<'a>]) -> Result<()> {
        rows.clone_into(&mut self.rows);
        let undecided = self.schema.sort_in_source_order(&mut self.rows, |row| row.text);
        if let Some((a, b)) = undecided.filter(|_| !self.zip.options.last_wins) {
            return Err(self.zip.conflict(a, Some(b.place)));
        }
        // Of rows that differ only in ignored columns, the last is kept.
        self.rows.reverse();
        self.rows.dedup_by(|a, b| self.schema.same_values(a.text, b.text));
        self.rows.reverse();
        Ok(())
    }

    fn open_before(&self) -> Option<&'a [u8]> {
        self.chain.valid_at(self.cut).next_back().map(|version| version.row.text)
    }

    #[inline(always)]
    fn apply(&mut self, said: &Said<'a>) -> Outcome {
        self.timeline.rewind(&self.chain.versions, self.cut);
        self.timeline.apply(self.schema, said, self.zip.speaker.mode, self.zip.date)
    }

    /// Whether the result is the same whatever another tool's later batches said without changing a row.
    fn is_certain(&self, events: &[Event<'a>]) -> bool {
        let (zip, schema) = (self.zip, self.schema);
        let stored = self.chain.valid_at(zip.end_of_day).next().map(|version| version.row.text);
        let now = self.timeline.open().map(|draft| draft.text);
        let speaks = |event: &&Event<'_>| !matches!(event, Event::Batch { said: Said::Nothing, .. });
        zip.later.outside_until.is_none()
            || events.iter().find(speaks).is_some_and(|event| event.date() == zip.date.plus_days(1))
            || match (stored, now) {
                (None, None) => true,
                (Some(stored), Some(now)) if schema.same_values(stored, now) => true,
                _ if schema.mode == Mode::Full => false,
                // An increment can have hidden only the stored values again, and those would now be stale.
                (Some(stored), now) => now.is_some_and(|now| is_stale(schema, stored, now)),
                (None, Some(_)) => true,
            }
    }

    #[cold]
    fn leave_uncertain(&mut self, meeting: &Meeting<'_, 'a>) -> Result<()> {
        let refusal = self.zip.uncertain(meeting);
        if !self.zip.options.read.skip_bad_rows || self.zip.options.replace {
            return Err(refusal);
        }
        for &row in meeting.sent {
            self.set_aside(row, refusal.message());
            self.report.counts.skipped += 1;
        }
        Ok(())
    }

    #[inline(always)]
    fn record(&mut self, meeting: &Meeting<'_, 'a>, said: &Said<'a>, outcome: &Outcome, before: Option<&[u8]>) {
        self.report.open_before += u64::from(outcome.was_open);
        for at in (0..self.timeline.stale.len()).filter(|_| outcome.has_stale) {
            let row = if let [only] = *meeting.sent { only } else { self.rows[self.timeline.stale[at]] };
            self.set_aside(row, "stale: the table has a later state of this key");
        }
        let after = if let Said::Rows(rows) = said { rows.last().map(|row| row.text) } else { None };
        let effect = match (outcome.was_open, outcome.is_open) {
            (false, true) => Effect::New,
            (true, false) => Effect::Deleted,
            _ if outcome.opened > 0 => Effect::Changed,
            _ if outcome.has_stale => Effect::Stale,
            _ if after.is_some() => Effect::Unchanged,
            _ => return,
        };
        self.count(meeting, effect, before, after);
    }

    #[inline(always)]
    fn count(&mut self, meeting: &Meeting<'_, 'a>, effect: Effect, before: Option<&[u8]>, after: Option<&[u8]>) {
        self.report.count(self.schema, effect, before, after.filter(|_| effect != Effect::Deleted));
        if let Some(row) = after.filter(|_| effect == Effect::New && !self.zip.table.files().is_empty()) {
            self.report.offer_new_row(meeting.key, row);
        }
    }

    fn set_aside(&mut self, row: Row<'_>, reason: &str) {
        let location = self.zip.extract.locate(row.place);
        self.edits.set_aside(&SetAside {
            file: location.file,
            line: location.line,
            reason: reason.into(),
            row: row.text.to_vec(),
        });
    }

    /// Applies the later events to the timeline again, and notes anew whatever the new chain no longer tells.
    fn replay(&mut self, key: &[u8], events: Vec<Event<'a>>) {
        let mut last_changed = None;
        for event in events {
            let (date, was_open) = (event.date(), self.timeline.open().is_some());
            let is_different = match event {
                Event::Began(version) => !self.timeline.accept(self.schema, &version.into(), version.start),
                Event::Ended(moment) => {
                    self.timeline.close(moment);
                    !was_open
                }
                Event::Batch { batch, said, outcome: stored, note } => {
                    let outcome = self.timeline.apply(self.schema, &said, batch.speaker.mode, batch.date);
                    let open = self.timeline.open().map(|draft| draft.text);
                    batch.speaker.write_note(self.schema, &said, &outcome, open, &mut self.note);
                    if let Some(run) = batch.run.filter(|_| self.note != note) {
                        self.edits.notes.push(Record { key, text: &self.note, tag: run.into() });
                    }
                    let summary = |of: &Outcome| of.changes_rows().then_some((of.was_open, of.opened, of.is_open));
                    summary(&outcome) != summary(&stored)
                }
            };
            if is_different && last_changed.replace(date) != Some(date) {
                *self.report.later_days.entry(date).or_default() += 1;
            }
        }
        // An inherited start is read from the version before, which may now be another one.
        for origin in self.timeline.drafts.iter_mut().filter_map(|draft| draft.origin.as_mut()) {
            origin.start = origin.stored_start;
        }
    }

    fn merge_into_feed(&mut self, feed: &Feed, meeting: &Meeting<'_, 'a>) -> Result<()> {
        let zip = self.zip;
        self.chain.forget_nested_empties();
        zip.check_sound(&self.chain)?;
        let undecided = feed.rebuild(zip.table, meeting, &self.chain, &mut self.timeline, &mut self.edits);
        if let Some((row, other)) = undecided.filter(|_| !zip.options.last_wins) {
            return Err(zip.conflict(row, other));
        }
        let (versions, drafts) = (&self.chain.versions, &self.timeline.drafts);
        let before = self.chain.valid_at(Moment::OPEN).next().map(|version| version.row.text);
        let after = self.timeline.open().map(|draft| draft.text);
        let effect = match (before, after) {
            (None, Some(_)) => Effect::New,
            (Some(_), None) => Effect::Deleted,
            _ if versions.iter().map(|&version| Draft::from(version)).eq(drafts.iter().copied()) => Effect::Unchanged,
            _ => Effect::Changed,
        };
        if effect != Effect::Unchanged || !meeting.sent.is_empty() {
            let after = after.or(meeting.sent.last().map(|row| row.text)).or(self.chain.any_row().map(|row| row.text));
            self.count(meeting, effect, before, after);
        }
        Ok(())
    }
}
