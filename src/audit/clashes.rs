//! The rules for versions that claim the same time: copies, inherited starts, and overlaps.

use std::collections::BTreeMap;
use std::mem::take;

use super::Kind;
use super::exam::{Exam, Piece, Step, versions_of};
use crate::model::{Ends, Key, Moment};
use crate::wording::grouped;

impl Exam<'_, '_> {
    /// Among the versions of one day only neighbours are copies, since a value can come back. Empty ones are left
    /// to the rule for redundant versions.
    pub(super) fn find_duplicates(&mut self) {
        let (pieces, versions) = (take(&mut self.pieces), &self.chain.versions);
        for same_start in pieces.chunk_by(|a, b| versions[a.version].stored_start == versions[b.version].stored_start) {
            let (start, last_end) =
                (versions[same_start[0].version].stored_start, same_start[same_start.len() - 1].end);
            for same_span in same_start.chunk_by(|a, b| a.end == b.end) {
                let kept = match same_span[0].end {
                    end if end == start => same_span.to_vec(),
                    end if end == last_end => self.without_copies(same_span),
                    // The start is inherited, so all but the first began and ended on one day.
                    _ => {
                        let runs: Vec<&[Piece]> = same_span.chunk_by(|a, b| self.are_equal(a, b)).collect();
                        runs.into_iter().map(|copies| self.keep_one(copies)).collect()
                    }
                };
                self.pieces.extend(kept);
            }
        }
    }

    fn without_copies(&mut self, same_span: &[Piece]) -> Vec<Piece> {
        if same_span.len() == 1 {
            return same_span.to_vec();
        }
        let mut by_values = BTreeMap::<Vec<u8>, Vec<Piece>>::new();
        same_span.iter().for_each(|piece| by_values.entry(self.values_of(piece)).or_default().push(*piece));
        let mut groups: Vec<Vec<Piece>> = by_values.into_values().collect();
        groups.sort_unstable_by_key(|copies| copies[0].version);
        groups.iter().map(|copies| self.keep_one(copies)).collect()
    }

    /// Bytes that are equal for versions with equal values.
    fn values_of(&self, piece: &Piece) -> Vec<u8> {
        let (schema, mut bytes) = (self.auditor.schema, Vec::new());
        let fields = schema.split(self.stored(piece).row.text);
        for &at in &self.auditor.values {
            let value = schema.value(&fields, at);
            let mut ordered = Vec::new();
            let typed = value.as_ref().and_then(|text| schema.columns[at].kind.push_order(text, &mut ordered));
            Key::push_field(typed.map(|()| &ordered[..]).or(value.as_deref()), &mut bytes);
        }
        bytes
    }

    /// Reports copies of one version, and returns the one that stays: the first with nothing else wrong.
    pub(super) fn keep_one(&mut self, copies: &[Piece]) -> Piece {
        let (auditor, first) = (self.auditor, copies[0]);
        if copies.len() == 1 {
            return first;
        }
        let faults = |piece: &&Piece| {
            let version = self.stored(piece);
            let has_wrong_code = auditor.schema.code_verifies(&auditor.schema.split(version.row.text)) == Some(false);
            (!self.is_chosen(piece), has_wrong_code, auditor.is_misplaced(version))
        };
        let kept = Piece { start: first.start, ..*copies.iter().min_by_key(faults).unwrap_or(&first) };
        let file = |piece: &Piece| self.stored(piece).row.place.file();
        let following = &self.chain.versions[copies.iter().map(|piece| piece.version + 1).max().unwrap_or(0)..];
        let mut successors: Vec<&[u8]> = (following.iter().take(2 * copies.len()))
            .filter(|version| version.start == first.end && !version.is_empty())
            .map(|version| version.row.text)
            .collect();
        successors.dedup_by(|a, b| auditor.schema.same_values(a, b));
        let cause = match successors.len() {
            _ if copies.iter().any(|piece| file(piece) != file(&first)) => {
                "the copies are in different files: a file was loaded again, or a job appended what it should replace"
                    .into()
            }
            count if count == copies.len() => {
                format!("{}, and the join copied the old row for each", source_rows(count, first.end))
            }
            _ => format!("{}, or a merge that ran again", source_rows(copies.len(), first.start)),
        };
        let finding = self.report(Kind::DuplicateRow, versions_of(copies), cause, "keep one copy");
        let spare = copies.iter().filter(|piece| piece.version != kept.version);
        self.steps.extend(spare.map(|piece| (finding, piece.version, Step::Drop)));
        kept
    }

    pub(super) fn find_inherited_starts(&mut self) {
        let (versions, mut rows, mut starts) = (&self.chain.versions, Vec::new(), Vec::new());
        let stored_start = |piece: &Piece| versions[piece.version].stored_start;
        for group in self.pieces.chunk_by_mut(|a, b| stored_start(a) == stored_start(b)) {
            let (start, last_end) = (stored_start(&group[0]), group[group.len() - 1].end);
            // Rows with one start and one end do not tell which came first. They overlap.
            if group.iter().all(|piece| piece.end == start || piece.end == last_end) {
                group.iter_mut().for_each(|piece| piece.start = start);
                continue;
            }
            rows.extend(group.iter().filter(|piece| piece.end != start).map(|piece| piece.version));
            starts.extend(group.iter().filter(|piece| piece.start != start).map(|piece| (piece.version, piece.start)));
        }
        if let Some(&first) = rows.first() {
            let cause = format!("new versions keep the old start date, {}", versions[first].stored_start);
            let finding = self.report(Kind::InheritedStart, rows, cause, "start each where the one before ended");
            self.steps.extend(starts.into_iter().map(|(version, start)| (finding, version, Step::Start(start))));
        }
    }

    /// Ends each version where the next one starts. Leaves the pieces in time order.
    pub(super) fn find_overlaps(&mut self) {
        self.pieces.sort_by_key(|piece| (piece.start, piece.end));
        let lasting: Vec<Piece> = self.pieces.extract_if(.., |piece| !piece.is_empty()).collect();
        // A mended start can show one more copy.
        let spans = lasting.chunk_by(|a, b| (a.start, a.end) == (b.start, b.end));
        let mut lasting: Vec<Piece> = spans.flat_map(|same_span| self.without_copies(same_span)).collect();
        let open: Vec<Piece> = lasting.iter().copied().filter(|piece| piece.end.is_open()).collect();
        let (mut of_open, mut of_run, mut from) = (None, None, 0);
        while let Some(&first) = lasting.get(from) {
            let count = lasting[from..].iter().take_while(|it| (it.start, it.end) == (first.start, first.end)).count();
            let (tied, later) = lasting[from..].split_at_mut(count);
            from += count;
            let next = later.first().copied().filter(|next| next.start < first.end);
            let is_multiple_open = first.end.is_open() && open.len() > 1;
            // Versions that the next one leaves no time need no order.
            let is_ordered = self.put_in_order(tied) || next.is_some_and(|next| next.start == first.start);
            if !is_ordered {
                tied.iter_mut().for_each(|piece| piece.is_contested = true);
                let kind = if is_multiple_open { Kind::MultipleOpen } else { Kind::Overlap };
                let cause = format!("{}, and nothing says which came last", source_rows(count, first.start));
                let choices = "choose the row that holds, and the others become empty versions before it";
                self.ask(kind, versions_of(tied), cause, choices);
            }
            let superseded = if is_ordered { count - 1 } else { 0 };
            if superseded == 0 && next.is_none() {
                of_run = None;
                continue;
            }
            let finding = match is_multiple_open {
                true => *of_open.get_or_insert_with(|| self.report_multiple_open(&open)),
                false => *of_run.get_or_insert_with(|| self.report_overlap(tied, next)),
            };
            self.findings[finding].rows.extend(tied.iter().chain(&next).map(|piece| piece.version));
            // Only the empty versions are in `self.pieces` now, and one of them may have replaced an open version first.
            let empty = self.pieces.get(self.pieces.partition_point(|empty| empty.start <= first.start));
            let empty = empty.filter(|_| first.end.is_open());
            let replaced = next.map(|next| empty.map_or(next.start, |empty| empty.start.min(next.start)));
            for (index, piece) in tied.iter_mut().enumerate() {
                if let Some(end) = if index < superseded { Some(first.start) } else { replaced } {
                    self.set_end(finding, piece, end);
                }
            }
            let is_last_inside = later.get(1).is_none_or(|after| after.start >= first.end);
            if let Some(inner) = later.first_mut().filter(|inner| inner.end < first.end && is_last_inside) {
                self.settle_tail(finding, &tied[count - 1], first.end, inner);
            }
            of_run = of_run.filter(|_| next.is_some() && !is_multiple_open);
        }
        self.pieces.extend(lasting);
        self.pieces.sort_by_key(|piece| (piece.start, piece.end));
    }

    /// `outer` ran until `end`, past the version inside it. With equal values that time is kept, and otherwise its loss is told.
    fn settle_tail(&mut self, finding: usize, outer: &Piece, end: Moment, inner: &mut Piece) {
        if self.are_equal(outer, inner) {
            self.findings[finding].repair = "keep the version that covers the other".into();
            self.set_end(finding, inner, end);
        } else {
            let lost = if end.is_open() { "deleted".into() } else { format!("with no version until {end}") };
            self.findings[finding].repair += &format!("; from {}, that leaves the key {lost}", inner.end);
        }
    }

    /// Sorts versions of one span by source order, with the user's choice last. Returns whether that is decided.
    fn put_in_order(&self, tied: &mut [Piece]) -> bool {
        if tied.len() == 1 {
            return true;
        }
        let undecided = self.auditor.schema.sort_in_source_order(tied, |piece| self.stored(piece).row.text);
        tied.sort_by_key(|piece| self.is_chosen(piece));
        undecided.is_none() || tied.iter().filter(|piece| self.is_chosen(piece)).count() == 1
    }

    fn report_multiple_open(&mut self, open: &[Piece]) -> usize {
        let (first, last) = (open[0], open[open.len() - 1]);
        let (cause, repair) = match first.start == last.start {
            true => (source_rows(open.len(), first.start), "keep the last open, and the others as empty versions"),
            false => (
                format!("a version was opened on {}, and the one of {} was not closed", last.start, first.start),
                "end each where the next one starts",
            ),
        };
        self.report(Kind::MultipleOpen, versions_of(open), cause, repair)
    }

    fn report_overlap(&mut self, tied: &[Piece], next: Option<Piece>) -> usize {
        let first = tied[0];
        let Some(next) = next.filter(|_| tied.len() == 1) else {
            let repair = "keep the last for that time, and the others as empty versions";
            return self.report(Kind::Overlap, Vec::new(), source_rows(tied.len(), first.start), repair);
        };
        let (start, end) = (next.start, self.written(first.end));
        let cause = if first.end.is_open() {
            format!("a version began on {start}, and the one of {} was not closed", first.start)
        } else if end == start && self.auditor.schema.ends == Ends::Inclusive {
            format!("a version's last day is the next one's first, {start}: a job wrote an exclusive end")
        } else if self.are_equal(&first, &next) {
            format!("the same values were merged again on {start}, while their version ran until {end}")
        } else {
            format!("a version began on {start}, and the one before runs until {end}: a late row, or two clocks")
        };
        self.report(Kind::Overlap, Vec::new(), cause, "end the earlier version where the later one starts")
    }
}

fn source_rows(count: usize, moment: Moment) -> String {
    let count = match count {
        2 => "two".into(),
        3 => "three".into(),
        4 => "four".into(),
        _ => grouped(count as u64),
    };
    format!("{count} source rows for this key on {moment}")
}
