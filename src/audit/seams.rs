//! The rules for where one version meets the next: holes, inverted versions that leave them, and needless seams.

use std::mem::take;

use super::Kind;
use super::exam::{Exam, Piece, Step, versions_of};
use crate::model::{Ends, Moment};

/// A time with no version, between the pieces at these positions.
struct Hole {
    before: usize,
    after: usize,
    is_explained: bool,
}

impl Exam<'_, '_> {
    /// A hole where an inverted or a malformed row belongs is that row's problem, and no gap.
    pub(super) fn find_inverted_and_gaps(&mut self, inverted: &[Piece]) {
        let (mut holes, mut kept) = (self.holes(), Vec::new());
        for &piece in inverted {
            let at = holes.partition_point(|hole| self.pieces[hole.after].start < piece.start);
            let hole = holes.get_mut(at).filter(|hole| self.pieces[hole.before].end <= piece.start);
            let span = hole.filter(|hole| !hole.is_explained).map(|hole| {
                hole.is_explained = true;
                (self.pieces[hole.before].end, self.pieces[hole.after].start)
            });
            kept.extend(self.report_inverted(piece, span));
        }
        for hole in holes.iter().filter(|hole| !hole.is_explained) {
            self.report_gap(hole);
        }
        if !kept.is_empty() {
            self.pieces.extend(kept);
            self.pieces.sort_by_key(|piece| (piece.start, piece.end));
        }
    }

    fn holes(&self) -> Vec<Hole> {
        let (mut holes, mut before) = (Vec::new(), 0);
        for (after, piece) in self.pieces.iter().enumerate() {
            let latest = &self.pieces[before];
            if latest.end < piece.start {
                let is_explained = !self.chain.malformed.is_empty()
                    || self.auditor.may_have_deleted(latest.end)
                    || self.auditor.schema.marks_delete(self.stored(latest).row.text);
                holes.push(Hole { before, after, is_explained });
            }
            if latest.end <= piece.end {
                before = after;
            }
        }
        holes
    }

    /// Returns the version as it is kept, if the user chose that.
    fn report_inverted(&mut self, mut piece: Piece, hole: Option<(Moment, Moment)>) -> Option<Piece> {
        let (start, end) = hole.unwrap_or((piece.start, piece.start));
        let reason = match hole == Some((piece.end, piece.start)) {
            true => "its dates are swapped",
            false => "an older batch was merged after a newer one",
        };
        let cause = format!("it starts on {} and ends on {}: {reason}", piece.start, self.written(piece.end));
        let keeping = match hole {
            Some(_) => format!("keep it from {start} to {}, where the key has no version", self.written(end)),
            None => format!("keep it as an empty version on {start}"),
        };
        if !self.is_chosen(&piece) {
            self.ask(Kind::Inverted, vec![piece.version], cause, format!("drop the row, or {keeping}"));
            return None;
        }
        let finding = self.report(Kind::Inverted, vec![piece.version], cause, keeping);
        piece.start = start;
        self.steps.push((finding, piece.version, Step::Start(start)));
        self.set_end(finding, &mut piece, end);
        Some(piece)
    }

    fn report_gap(&mut self, hole: &Hole) {
        let (mut before, after) = (self.pieces[hole.before], self.pieces[hole.after]);
        let is_one_day = after.start == before.end.plus_days(1) && self.auditor.schema.ends == Ends::Exclusive;
        let reason = if is_one_day { "a job wrote an inclusive end" } else { "a version was lost" };
        let cause = format!(
            "no version from {} until {}: the key was deleted and came back, or {reason}",
            before.end, after.start
        );
        let repair = "none; if asked to mend gaps, let the earlier version run until the later one starts";
        let finding = self.report(Kind::Gap, vec![before.version, after.version], cause, repair);
        if self.request.takes(Kind::Gap) && !before.is_contested {
            self.findings[finding].repair = "let the earlier version run until the later one starts".into();
            self.set_end(finding, &mut before, after.start);
            self.pieces[hole.before] = before;
        }
    }

    /// This is the last rule that needs the pieces, and it uses them up.
    pub(super) fn find_redundant(&mut self) {
        let pieces = take(&mut self.pieces);
        let is_needless = |a: &Piece, b: &Piece| {
            a.end == b.start
                && !(a.is_contested || b.is_contested || self.auditor.may_have_returned(a.end))
                && self.are_equal(a, b)
        };
        let runs: Vec<&[Piece]> = pieces.chunk_by(is_needless).filter(|run| run.len() > 1).collect();
        for run in runs {
            let (first, seams) = (run[0], &run[..run.len() - 1]);
            let kept = run.iter().rfind(|piece| !piece.is_empty());
            let finding = match (seams.iter().find(|piece| piece.ended_by.is_none()), first.ended_by) {
                // Another repair made these seams, so joining is a part of it.
                (None, Some(finding)) => finding,
                _ if kept.is_none() => {
                    self.keep_one(run);
                    continue;
                }
                (seam, _) => {
                    let cause = match run.iter().find(|piece| piece.is_empty() && piece.ended_by.is_none()) {
                        Some(empty) => format!("the merge ran twice on {}", empty.start.date()),
                        None => format!("an unchanged row made a new version on {}", seam.unwrap_or(&first).end),
                    };
                    self.report(Kind::Redundant, versions_of(run), cause, "join them into one version")
                }
            };
            let kept = kept.unwrap_or(&first);
            let spare = run.iter().filter(|piece| piece.version != kept.version);
            self.steps.extend(spare.map(|piece| (finding, piece.version, Step::Drop)));
            if kept.start != first.start {
                self.steps.push((finding, kept.version, Step::Start(first.start)));
            }
        }
    }
}
