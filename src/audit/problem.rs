//! What a check finds.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::Place;
use crate::store::RunId;
use crate::wording::key_label;

/// In the order in which they are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Kind {
    DuplicateRow,
    MultipleOpen,
    InheritedStart,
    Overlap,
    Inverted,
    Redundant,
    WrongCode,
    Misplaced,
    Malformed,
    Gap,
    ChangedOutside,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub kind: Kind,
    /// A value for each key column, and none for `changed-outside`.
    pub key: Vec<Option<String>>,
    /// Every row involved, oldest first.
    pub rows: Vec<Place>,
    /// For `changed-outside`, the file that a run wrote, relative to the table. It may be gone.
    pub file: Option<String>,
    pub cause: String,
    /// The merge that wrote the newest of the rows, where that is known.
    pub run: Option<RunId>,
    /// What a repair does or, if it is undecided, what the user can choose.
    pub repair: String,
    /// A repair leaves it alone until one of its rows is chosen, to keep or to drop.
    pub undecided: bool,
}

/// Problems counted by kind, with the first few of each.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    counts: [u64; Kind::ALL.len()],
    examples: [Vec<Problem>; Kind::ALL.len()],
    pub undecided: u64,
    rows_open_at_once: usize,
}

impl Kind {
    pub const ALL: [Self; 11] = [
        Self::DuplicateRow,
        Self::MultipleOpen,
        Self::InheritedStart,
        Self::Overlap,
        Self::Inverted,
        Self::Redundant,
        Self::WrongCode,
        Self::Misplaced,
        Self::Malformed,
        Self::Gap,
        Self::ChangedOutside,
    ];

    pub fn name(self) -> &'static str {
        self.words().0
    }

    /// What is wrong, in a few words.
    pub fn meaning(self) -> &'static str {
        self.words().1
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::DuplicateRow => ("duplicate-row", "the same version is stored twice"),
            Self::MultipleOpen => ("multiple-open", "a key has different open versions"),
            Self::InheritedStart => ("inherited-start", "versions share the first one's start"),
            Self::Overlap => ("overlap", "versions are valid at once"),
            Self::Inverted => ("inverted", "a version ends before it starts"),
            Self::Redundant => ("redundant", "touching versions have equal values"),
            Self::WrongCode => ("wrong-code", "the change code is not the row's md5"),
            Self::Misplaced => ("misplaced", "the partition disagrees with the row"),
            Self::Malformed => ("malformed", "a row cannot be read"),
            Self::Gap => ("gap", "no recorded delete explains a hole in a chain"),
            Self::ChangedOutside => ("changed-outside", "rows that a run wrote were altered or lost"),
        }
    }

    /// A sound table can have these too.
    pub fn is_warning(self) -> bool {
        matches!(self, Self::Gap | Self::ChangedOutside)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Problem {
    /// The key in one piece of text, such as `001` or `eu, 17`.
    pub fn key_label(&self) -> String {
        key_label(&self.key)
    }
}

impl Tally {
    const EXAMPLES: usize = 5;

    pub fn add(&mut self, problem: Problem) {
        let kind = problem.kind as usize;
        self.counts[kind] += 1;
        self.undecided += u64::from(problem.undecided);
        if problem.kind == Kind::MultipleOpen {
            self.rows_open_at_once += problem.rows.len();
        }
        if self.examples[kind].len() < Self::EXAMPLES {
            self.examples[kind].push(problem);
        }
    }

    /// Each kind that occurs, with its count and its first problems.
    pub fn by_kind(&self) -> impl Iterator<Item = (Kind, u64, &[Problem])> {
        let of_kind = |kind: Kind| (kind, self.counts[kind as usize], &self.examples[kind as usize][..]);
        Kind::ALL.into_iter().map(of_kind).filter(|(_, count, _)| *count > 0)
    }

    /// Whether over half of the keys have more than one open version, as when the key lacks a column.
    pub fn suggests_wrong_key(&self, keys: u64) -> bool {
        /// A handful of rows is no evidence.
        const FEWEST_ROWS: usize = 20;
        self.rows_open_at_once >= FEWEST_ROWS && self.counts[Kind::MultipleOpen as usize] * 2 > keys
    }

    pub fn total(&self) -> u64 {
        self.counts.iter().sum()
    }

    pub fn warnings(&self) -> u64 {
        self.by_kind().filter(|(kind, ..)| kind.is_warning()).map(|(_, count, _)| count).sum()
    }

    pub fn errors(&self) -> u64 {
        self.total() - self.warnings()
    }
}
