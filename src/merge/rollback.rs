//! Taking a table back to how it stood at the end of a date.

use std::time::Instant;

use super::feed::Feed;
use super::notes::Notebook;
use super::rule::Timeline;
use super::zip::meet;
use crate::error::Result;
use crate::model::{Chain, Draft, Moment};
use crate::parallel;
use crate::progress::Progress;
use crate::sort::Sorter;
use crate::store::{Action, Change, Committed, Edits, RunId, Scan, Selection, Table, Writer};

/// What a rollback would do.
pub struct Rollback {
    pub date: Moment,
    /// The keys whose chains change.
    pub keys: u64,
    change: Change,
    started: Instant,
}

pub fn plan_rollback(table: &Table, date: Moment, progress: &Progress) -> Result<Rollback> {
    let (started, cut, mut change, mut keys) = (Instant::now(), date.end_of_day(), Change::default(), 0);
    change.cancels =
        table.merges_in_effect().iter().filter(|(_, merged)| merged.date > date).map(|&(run, _)| run).collect();
    // A feed's later batches may have brought rows of any time, so its chains are built anew without them.
    let feed = table.schema().valid_from_at.map(|_| Feed::new(table, &change.cancels, cut));
    let notebook = Notebook::load(table, |_| feed.is_some())?;
    let scan = Scan::new(
        table,
        &Selection::ending_from(table, if feed.is_some() { Moment::EARLIEST } else { date }),
        progress,
    )?;
    let roll_back = |range: usize| {
        let notes = notebook.within(scan.ranges().bounds(range), None);
        scan.read(range, None, |stored| {
            let (mut edits, mut chain, mut timeline, mut keys) =
                (Edits::new(table), Chain::default(), Timeline::default(), 0);
            meet(stored.groups(), Sorter::default().sort().groups(), &notes, &[], |meeting| {
                table.read_chain(meeting.stored.iter().copied(), &mut chain);
                if let Some(feed) = &feed {
                    feed.rebuild(table, &meeting, &chain, &mut timeline, &mut edits);
                } else {
                    timeline.rewind(&chain.versions, cut);
                    edits.replace_versions(&chain.versions, &timeline.drafts);
                }
                let is_kept = |draft: &Draft<'_>| draft.origin.is_some_and(|origin| *draft == origin.into());
                keys +=
                    u64::from(timeline.drafts.len() != chain.versions.len() || !timeline.drafts.iter().all(is_kept));
                Ok(())
            })?;
            Ok((edits.seal()?, keys))
        })
    };
    progress.begin("comparing", scan.ranges().count());
    parallel::in_order(scan.ranges().count(), roll_back, |(edits, changed)| {
        change.extend(edits);
        keys += changed;
        progress.step()
    })?;
    Ok(Rollback { date, keys, change, started })
}

impl Rollback {
    /// The merges that would be waiting again.
    pub fn cancels(&self) -> &[RunId] {
        &self.change.cancels
    }

    /// The versions that began later, and would go.
    pub fn versions_removed(&self) -> u64 {
        self.change.rows_removed.saturating_sub(self.change.rows_added)
    }

    /// The versions that ended later, and would be open again.
    pub fn versions_reopened(&self) -> u64 {
        self.change.rows_added
    }

    pub fn changes_nothing(&self) -> bool {
        self.keys == 0 && self.cancels().is_empty()
    }

    pub fn commit(&self, writer: &Writer, table: &Table, progress: &Progress) -> Result<Committed> {
        writer.commit(table, &self.change, Action::Rollback { date: self.date }, self.started, progress)
    }
}
