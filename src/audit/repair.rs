//! From findings to a change of the table.

use std::time::{Duration, Instant};

use super::exam::{Exam, Step};
use super::{Auditor, Kind, Problem, Tally};
use crate::error::{Error, Result};
use crate::model::{Chain, Draft, Key, Moment, Place, Version};
use crate::parallel;
use crate::progress::Progress;
use crate::store::{Action, Change, Committed, Edits, Scan, Selection, Table, Writer};
use crate::wording::counted;

/// What to repair. The default is every error that the data decides.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Every kind but `gap`, if empty.
    pub kinds: Vec<Kind>,
    /// Every key, if empty.
    pub keys: Vec<Key>,
    /// Rows that settle their undecided problems by being the one that holds. Not for malformed rows.
    pub keep: Vec<Place>,
    /// Rows to take out of the table.
    pub drop: Vec<Place>,
}

/// What a repair would do.
#[derive(Default)]
pub struct Repair {
    pub mended: Tally,
    /// The problems that stay in the keys that were asked for: undecided ones, and those of other kinds.
    pub left: Tally,
    keys: u64,
    change: Change,
    planning: Duration,
}

/// One chain's part of a repair.
#[derive(Default)]
pub(super) struct Mending<'a> {
    pub drafts: Vec<Draft<'a>>,
    /// Each with whether it is mended.
    problems: Vec<(Problem, bool)>,
}

impl Request {
    pub(super) fn takes(&self, kind: Kind) -> bool {
        if self.kinds.is_empty() { !kind.is_warning() } else { self.kinds.contains(&kind) }
    }
}

/// Writes nothing.
pub fn plan_repair(table: &Table, request: &Request, progress: &Progress) -> Result<Repair> {
    plan_repair_with(table, request, progress, |_, _| Ok(()))
}

/// As [`plan_repair`], and hands `sink` each problem in key order, with whether it is mended.
pub fn plan_repair_with(
    table: &Table,
    request: &Request,
    progress: &Progress,
    mut sink: impl FnMut(&Problem, bool) -> Result<()>,
) -> Result<Repair> {
    let (started, auditor) = (Instant::now(), Auditor::new(table));
    let mut keys: Vec<&[u8]> = request.keys.iter().map(|key| &key[..]).collect();
    keys.sort_unstable();
    keys.dedup();
    let scan = Scan::new(table, &Selection::all(table), progress)?;
    let mend_range = |range: usize| {
        let bounds = scan.ranges().bounds(range);
        let only: Option<Vec<&[u8]>> =
            (!keys.is_empty()).then(|| keys.iter().copied().filter(|key| bounds.contains(key)).collect());
        scan.read(range, only.as_deref(), |sorted| {
            let (mut edits, mut problems, mut count) = (Edits::new(table), Vec::new(), 0);
            let asked = sorted.groups().filter(|group| keys.is_empty() || keys.binary_search(&group.key).is_ok());
            auditor.each_suspect(asked.inspect(|_| count += 1), |chain| {
                let mending = auditor.mend(chain, request);
                if mending.problems.iter().any(|(_, is_mended)| *is_mended) {
                    let dropped =
                        chain.malformed.iter().map(|it| it.row).filter(|row| request.drop.contains(&row.place));
                    edits.replace_rows(chain.versions.iter().map(|it| it.row).chain(dropped), &mending.drafts);
                }
                problems.extend(mending.problems);
            });
            Ok((edits.seal()?, problems, count))
        })
    };
    let mut repair = Repair::default();
    let mut unused: Vec<Place> = request.keep.iter().chain(&request.drop).copied().collect();
    progress.begin("checking", scan.ranges().count());
    parallel::in_order(scan.ranges().count(), mend_range, |(edits, problems, count)| {
        repair.change.extend(edits);
        repair.keys += count;
        for (problem, is_mended) in problems {
            sink(&problem, is_mended)?;
            unused.retain(|place| !is_mended || !problem.rows.contains(place));
            let tally = if is_mended { &mut repair.mended } else { &mut repair.left };
            tally.add(problem);
        }
        progress.step()
    })?;
    if let Some(&place) = unused.first() {
        return Err(Error::new("choosing this row settles no problem").at(table.locate(place)).hint(
            "keep one row of an undecided problem, or drop a row of any problem. A malformed row can only be dropped",
        ));
    }
    if repair.keys < keys.len() as u64 {
        let message = format!("the table lacks {} of those given", counted(keys.len() as u64 - repair.keys, "key"));
        return Err(Error::new(message).hint("give keys as `lalian check` lists them"));
    }
    Ok(Repair { planning: started.elapsed(), ..repair })
}

impl Repair {
    pub fn changes_nothing(&self) -> bool {
        self.mended.total() == 0
    }

    /// See [`Tally::suggests_wrong_key`].
    pub fn suggests_wrong_key(&self) -> bool {
        self.mended.suggests_wrong_key(self.keys) || self.left.suggests_wrong_key(self.keys)
    }

    /// How many rows it writes, and how many it takes out. A row that is altered counts in both.
    pub fn rows_added_and_removed(&self) -> (u64, u64) {
        (self.change.rows_added, self.change.rows_removed)
    }

    /// Applies the repair to the table that it was planned for.
    pub fn commit(&self, writer: &Writer, table: &Table, progress: &Progress) -> Result<Committed> {
        let started = Instant::now().checked_sub(self.planning).unwrap_or_else(Instant::now);
        writer.commit(table, &self.change, Action::Repair { problems: self.mended.total() }, started, progress)
    }
}

impl Auditor<'_> {
    pub(super) fn mend<'a>(&self, chain: &Chain<'a>, request: &Request) -> Mending<'a> {
        let is_dropped = |place: &Place| request.drop.contains(place);
        let mut mended = if request.drop.is_empty() { Vec::new() } else { self.problems(chain) };
        mended.retain(|problem| problem.rows.iter().any(is_dropped));
        if mended.is_empty() {
            return self.mend_findings(chain, request);
        }
        for problem in &mut mended {
            (problem.repair, problem.undecided) = ("drop the chosen row".into(), false);
        }
        // Read anew, because a dropped row no longer passes its end on as the next one's start.
        let rows = chain.versions.iter().map(|it| it.row).chain(chain.malformed.iter().map(|it| it.row));
        let mut rest = Chain::default();
        self.table.read_chain(rows.filter(|row| !is_dropped(&row.place)), &mut rest);
        let mut mending = self.mend_findings(&rest, request);
        mending.problems.extend(mended.into_iter().map(|problem| (problem, true)));
        mending
    }

    fn mend_findings<'a>(&self, chain: &Chain<'a>, request: &Request) -> Mending<'a> {
        let exam = Exam::of(self, chain, request);
        let mut is_taken = vec![false; exam.findings.len()];
        let mut moves_dates = false;
        for &(at, _, step) in &exam.steps {
            is_taken[at] = request.takes(exam.findings[at].kind);
            moves_dates |= is_taken[at] && matches!(step, Step::Start(_) | Step::End(_));
        }
        let mut mending = Mending::default();
        for (finding, is_taken) in exam.findings.iter().zip(&mut is_taken) {
            // An inherited start is read from its neighbours' dates, so it must be written before those move.
            *is_taken |= moves_dates && finding.kind == Kind::InheritedStart;
            mending.problems.push((exam.problem(finding), *is_taken));
        }

        let taken = exam.steps.iter().filter(|(finding, ..)| is_taken[*finding]);
        mending.drafts = take_steps(&chain.versions, taken.map(|&(_, version, step)| (version, step)));
        mending
    }
}

/// A draft is written anew wherever it differs from its origin.
fn take_steps<'a>(versions: &[Version<'a>], steps: impl Iterator<Item = (usize, Step)>) -> Vec<Draft<'a>> {
    // Each starts as it is stored, so that only a step writes a start. The number orders the versions of one span.
    let as_stored = |version: &Version<'a>| Draft::from(Version { start: version.stored_start, ..*version });
    let mut drafts: Vec<Option<(Draft<'a>, usize)>> = versions.iter().map(as_stored).zip(0..).map(Some).collect();
    for (later, (version, step)) in (drafts.len()..).zip(steps) {
        let Some((draft, order)) = &mut drafts[version] else { continue };
        match step {
            Step::Drop => drafts[version] = None,
            Step::Start(start) => draft.start = start,
            Step::End(end) => (draft.end, *order) = (end, later),
            Step::Recode => draft.origin = None,
            // An origin with another end makes the row go to the partition for its own.
            Step::Move => draft.origin = draft.origin.map(|origin| Version { end: Moment::EARLIEST, ..origin }),
        }
    }
    let mut drafts: Vec<(Draft<'a>, usize)> = drafts.into_iter().flatten().collect();
    drafts.sort_unstable_by_key(|&(draft, order)| (draft.start, draft.end, order));
    drafts.into_iter().map(|(draft, _)| draft).collect()
}
