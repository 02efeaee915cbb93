//! A key's versions in time order.

use std::fmt;

use super::{Fields, Moment, Partition, Row, Schema};

/// A stored row, valid on `[start, end)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version<'a> {
    pub row: Row<'a>,
    /// When it really began: later than `stored_start` if that was inherited from the version before.
    pub start: Moment,
    pub stored_start: Moment,
    pub end: Moment,
}

/// A version as a chain should have it, before it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Draft<'a> {
    pub text: &'a [u8],
    pub start: Moment,
    pub end: Moment,
    /// The stored version that `text` is the row of. Without one, the start, end and code are all written anew.
    pub origin: Option<Version<'a>>,
}

impl<'a> From<Version<'a>> for Draft<'a> {
    fn from(version: Version<'a>) -> Self {
        Self { text: version.row.text, start: version.start, end: version.end, origin: Some(version) }
    }
}

/// Why a row is not a version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    FieldCount { found: usize, expected: usize },
    NoKey,
    Start,
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Malformed<'a> {
    pub row: Row<'a>,
    pub flaw: Flaw,
}

/// Every row of one key, however sound.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Chain<'a> {
    /// By stored start, then end. Versions of one day are in file order, which is the order they happened in.
    pub versions: Vec<Version<'a>>,
    pub malformed: Vec<Malformed<'a>>,
}

impl<'a> Version<'a> {
    #[inline(always)]
    pub fn read(schema: &Schema, row: Row<'a>, fields: &Fields<'_>, partition: &Partition) -> Result<Self, Flaw> {
        let found = fields.count();
        if found < schema.required_fields || found > schema.columns.len() {
            return Err(Flaw::FieldCount {
                found,
                expected: found.clamp(schema.required_fields, schema.columns.len()),
            });
        }
        let present = |at: usize| fields.get(at).filter(|raw| !schema.dialect.is_null(raw));
        if schema.key_at.iter().any(|&at| present(at).is_none_or(<[u8]>::is_empty)) {
            return Err(Flaw::NoKey);
        }
        let start = present(schema.start_at).and_then(Moment::parse).ok_or(Flaw::Start)?;
        let end = schema.end_at.map_or(partition.end, |at| schema.read_end(present(at))).ok_or(Flaw::End)?;
        Ok(Self { row, start, stored_start: start, end })
    }

    pub fn is_open(&self) -> bool {
        self.end.is_open()
    }

    /// Replaced as it began: it is in the timeline, but no as-of query returns it.
    pub fn is_empty(&self) -> bool {
        self.start == self.end
    }

    pub fn is_valid_at(&self, moment: Moment) -> bool {
        self.start <= moment && (moment < self.end || self.is_open())
    }
}

impl<'a> Chain<'a> {
    /// Replaces the chain with one key's rows, each of which `read` makes a version of.
    #[inline(always)]
    pub fn fill(
        &mut self,
        rows: impl IntoIterator<Item = Row<'a>>,
        mut read: impl FnMut(Row<'a>) -> Result<Version<'a>, Flaw>,
    ) {
        self.versions.clear();
        self.malformed.clear();
        for row in rows {
            match read(row) {
                // Built anew from its parts, because a copy of it would wait for them to reach the cache.
                Ok(Version { start, end, .. }) => self.versions.push(Version { row, start, stored_start: start, end }),
                Err(flaw) => self.malformed.push(Malformed { row, flaw }),
            }
        }
        if self.versions.len() > 1 {
            self.versions.sort_unstable_by_key(|version| (version.stored_start, version.end, version.row.place));
            self.mend_inherited_starts();
        }
    }

    /// A job that copies the old start into each new version still records the ends, and those tell the truth.
    fn mend_inherited_starts(&mut self) {
        for later in 1..self.versions.len() {
            let (before, version) = (self.versions[later - 1], &mut self.versions[later]);
            if version.stored_start == before.stored_start {
                // Two open versions clash, but both began after the last closed one.
                version.start = version.start.max(if before.is_open() { before.start } else { before.end });
            }
        }
    }

    /// An empty version inside a longer one is harmless, but is no step in the chain. A rewrite leaves it as it is.
    #[inline]
    pub fn forget_nested_empties(&mut self) {
        let mut reach = Moment::EARLIEST;
        self.versions.retain(|version| {
            let is_nested = version.is_empty() && version.start < reach;
            reach = reach.max(version.end);
            !is_nested
        });
    }

    /// The versions valid at a moment, or the open ones at [`Moment::OPEN`]. A sound chain has at most one.
    pub fn valid_at(&self, moment: Moment) -> impl DoubleEndedIterator<Item = &Version<'a>> {
        self.versions.iter().filter(move |version| version.is_valid_at(moment))
    }

    /// The first two neighbours of which the later starts before the earlier ends.
    #[inline]
    pub fn first_overlap(&self) -> Option<&[Version<'a>; 2]> {
        self.versions.array_windows().find(|[earlier, later]| later.start < earlier.end)
    }

    /// Any row, to read the key from.
    pub fn any_row(&self) -> Option<Row<'a>> {
        self.versions.first().map(|version| version.row).or(self.malformed.first().map(|malformed| malformed.row))
    }

    pub fn is_empty(&self) -> bool {
        self.any_row().is_none()
    }
}

impl Schema {
    /// The versions valid at a moment, but for those that only mark a delete.
    #[inline]
    pub fn states_at<'c, 'a>(
        &self,
        chain: &'c Chain<'a>,
        moment: Moment,
    ) -> impl DoubleEndedIterator<Item = &'c Version<'a>> {
        chain.versions.iter().filter(move |version| self.is_state_at(version, moment))
    }

    #[inline(always)]
    pub fn is_state_at(&self, version: &Version<'_>, moment: Moment) -> bool {
        version.is_valid_at(moment) && !self.marks_delete(version.row.text)
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::FieldCount { found: 1, expected } => write!(f, "the row has 1 field, not {expected}"),
            Self::FieldCount { found, expected } => write!(f, "the row has {found} fields, not {expected}"),
            Self::NoKey => f.write_str("the key is NULL or empty"),
            Self::Start => f.write_str("the start is not a date"),
            Self::End => f.write_str("the end is not a date"),
        }
    }
}
