//! The close look at a chain that is not plainly sound.
//!
//! Each rule mends a working copy before the next one looks, so that a cause is reported once. Every step of
//! that mending is kept with its finding, so that a repair can take some findings and leave others.

use super::auditor::is_utf8;
use super::{Auditor, Kind, Problem, Request};
use crate::model::{Chain, Flaw, Malformed, Moment, Version};
use crate::wording::quoted;

pub(super) struct Exam<'e, 'a> {
    pub auditor: &'e Auditor<'e>,
    pub chain: &'e Chain<'a>,
    pub request: &'e Request,
    /// The working copy.
    pub pieces: Vec<Piece>,
    pub findings: Vec<Finding>,
    /// In the order in which they were taken, each with its finding and its version.
    pub steps: Vec<(usize, usize, Step)>,
}

/// A version as the rules so far have left it.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    /// Its position in the chain.
    pub version: usize,
    pub start: Moment,
    pub end: Moment,
    /// The finding that moved its end.
    pub ended_by: Option<usize>,
    /// It shares its span with another, and nothing says which holds.
    pub is_contested: bool,
}

pub(super) struct Finding {
    pub kind: Kind,
    /// Positions in the chain's versions, followed by those of its malformed rows.
    pub rows: Vec<usize>,
    pub cause: String,
    pub repair: String,
    pub undecided: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Step {
    Drop,
    Start(Moment),
    End(Moment),
    Recode,
    Move,
}

impl<'e, 'a> Exam<'e, 'a> {
    pub fn of(auditor: &'e Auditor<'e>, chain: &'e Chain<'a>, request: &'e Request) -> Self {
        let piece =
            |(version, &Version { start, end, .. })| Piece { version, start, end, ended_by: None, is_contested: false };
        let pieces = chain.versions.iter().enumerate().map(piece).collect();
        let mut exam = Self { auditor, chain, request, pieces, findings: Vec::new(), steps: Vec::new() };
        exam.find_duplicates();
        let inverted: Vec<Piece> = exam.pieces.extract_if(.., |piece| piece.end < piece.start).collect();
        exam.find_inherited_starts();
        exam.find_overlaps();
        exam.find_inverted_and_gaps(&inverted);
        exam.find_redundant();
        exam.find_bad_rows();
        exam
    }

    /// By kind, and then by time.
    pub fn problems(&self) -> Vec<Problem> {
        let mut problems: Vec<Problem> = self.findings.iter().map(|finding| self.problem(finding)).collect();
        problems.sort_by_key(|problem| problem.kind);
        problems
    }

    pub fn problem(&self, finding: &Finding) -> Problem {
        let Chain { versions, malformed } = self.chain;
        let mut rows = finding.rows.clone();
        rows.sort_unstable();
        rows.dedup();
        let row = |&at: &usize| versions.get(at).map_or_else(|| malformed[at - versions.len()].row, |it| it.row);
        Problem {
            kind: finding.kind,
            key: self.auditor.schema.key_values(row(&rows[0]).text),
            file: None,
            cause: finding.cause.clone(),
            run: rows.last().and_then(|&at| self.auditor.run_that_wrote(versions.get(at)?)),
            repair: finding.repair.clone(),
            undecided: finding.undecided,
            rows: rows.iter().map(|at| row(at).place).collect(),
        }
    }

    /// Returns the finding's number.
    pub fn report(&mut self, kind: Kind, rows: Vec<usize>, cause: String, repair: impl Into<String>) -> usize {
        self.findings.push(Finding { kind, rows, cause, repair: repair.into(), undecided: false });
        self.findings.len() - 1
    }

    pub fn ask(&mut self, kind: Kind, rows: Vec<usize>, cause: String, choices: impl Into<String>) {
        let finding = self.report(kind, rows, cause, choices);
        self.findings[finding].undecided = true;
    }

    pub fn set_end(&mut self, finding: usize, piece: &mut Piece, end: Moment) {
        (piece.end, piece.ended_by) = (end, Some(finding));
        self.steps.push((finding, piece.version, Step::End(end)));
    }

    pub fn stored(&self, piece: &Piece) -> &'e Version<'a> {
        &self.chain.versions[piece.version]
    }

    pub fn is_chosen(&self, piece: &Piece) -> bool {
        self.request.keep.contains(&self.stored(piece).row.place)
    }

    pub fn are_equal(&self, a: &Piece, b: &Piece) -> bool {
        let [a, b] = [a, b].map(|piece| self.auditor.schema.split(self.stored(piece).row.text));
        self.auditor.are_equal(&a, &b)
    }

    /// An end as the table writes it, which is what the user sees in the row.
    pub fn written(&self, end: Moment) -> Moment {
        self.auditor.schema.ends.written(end)
    }

    /// What is wrong with single rows. A row that is to be dropped anyway is passed over.
    fn find_bad_rows(&mut self) {
        const DROP: &str = "correct the line in its file, or drop the row";
        let (Auditor { table, schema, .. }, chain) = (self.auditor, self.chain);
        let mut is_dropped = vec![false; chain.versions.len()];
        self.steps.iter().for_each(|&(_, version, step)| is_dropped[version] |= step == Step::Drop);
        for (at, version) in chain.versions.iter().enumerate().filter(|(at, _)| !is_dropped[*at]) {
            let fields = schema.split(version.row.text);
            if let Some(column) = (0..fields.count()).find(|&column| !is_utf8(fields.get(column).unwrap_or_default())) {
                let cause = format!("{} is not UTF-8: a file was loaded in another encoding", schema.name(column));
                self.ask(Kind::Malformed, vec![at], cause, DROP);
            } else if schema.code_verifies(&fields) == Some(false) {
                let hashed: Vec<&str> = schema.recipe().iter().map(|&column| schema.name(column)).collect();
                let cause = format!(
                    "the code is not the md5 of {}: the row was edited after its merge, or hashed another way",
                    hashed.join(", ")
                );
                let repair = format!("set the code to {}", schema.code_of(&fields));
                let finding = self.report(Kind::WrongCode, vec![at], cause, repair);
                self.steps.push((finding, at, Step::Recode));
            }
            if self.auditor.is_misplaced(version) {
                let state = match version.is_open() {
                    true => "is open".into(),
                    false => format!("ends on {}", self.written(version.end)),
                };
                let directory = &table.partition_at(version.row.place).directory;
                let directory = if directory.is_empty() { "no partition" } else { directory };
                let cause = format!("the version {state}, but was written to {directory}");
                let repair = format!("move it to {}", schema.directory_for(version.end));
                let finding = self.report(Kind::Misplaced, vec![at], cause, repair);
                self.steps.push((finding, at, Step::Move));
            }
        }
        for (at, malformed) in (chain.versions.len()..).zip(&chain.malformed) {
            self.ask(Kind::Malformed, vec![at], self.cause_of(malformed), DROP);
        }
    }

    fn cause_of(&self, &Malformed { row, flaw }: &Malformed<'_>) -> String {
        let schema = self.auditor.schema;
        let field = |at: usize| quoted(schema.split(row.text).get(at).unwrap_or_default());
        match (flaw, schema.end_at) {
            _ if row.text.is_empty() => "the line is blank".into(),
            (Flaw::FieldCount { found, expected }, _) if found > expected => {
                format!("{flaw}: a value may have the delimiter in it")
            }
            (Flaw::FieldCount { .. }, _) => format!("{flaw}: a value may have a line break in it, or the file was cut"),
            (Flaw::NoKey, _) => flaw.to_string(),
            (Flaw::Start, _) => format!("{flaw}: {}", field(schema.start_at)),
            (Flaw::End, Some(at)) => format!("{flaw}: {}", field(at)),
            (Flaw::End, None) => format!("the file's directory names no date as its {}", schema.end),
        }
    }
}

impl Piece {
    pub fn is_empty(&self) -> bool {
        self.start == self.end
    }
}

pub(super) fn versions_of(pieces: &[Piece]) -> Vec<usize> {
    pieces.iter().map(|piece| piece.version).collect()
}
