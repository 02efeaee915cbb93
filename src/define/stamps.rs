//! Which fields of a row are its start, its end and its change code, by what they hold and what they are called.

use std::collections::{BTreeMap, HashMap};

use super::names;
use super::partitions::is_far_off;
use crate::model::{Column, Dialect, Fields, Moment};

/// What the fields at one position hold, counted over a sample.
#[derive(Clone, Copy, Default)]
struct Content {
    present: usize,
    dates: usize,
    far_off: usize,
    /// NULL or empty.
    blank: usize,
    md5: usize,
}

pub(super) struct Survey<'s> {
    contents: Vec<Content>,
    rows: usize,
    /// Empty where the files have no names.
    columns: &'s [Column],
}

#[derive(Clone, Copy)]
pub(super) struct StampColumns {
    pub start: usize,
    pub end: Option<usize>,
    /// Names or an open marker say so, and not only their being dates.
    pub is_evident: bool,
}

/// A column that may hold the change code.
#[derive(Clone, Copy)]
pub(super) struct CodeColumn {
    pub at: usize,
    /// Its name or its place says so, even if no recipe fits it.
    pub is_sure: bool,
}

impl StampColumns {
    pub fn last(self) -> usize {
        self.start.max(self.end.unwrap_or(0))
    }
}

impl<'s> Survey<'s> {
    pub fn of(rows: &[&Fields<'_>], dialect: &Dialect, columns: &'s [Column]) -> Self {
        let width =
            if columns.is_empty() { rows.iter().map(|row| row.count()).max().unwrap_or(0) } else { columns.len() };
        let mut contents = vec![Content::default(); width];
        for row in rows {
            for (content, field) in contents.iter_mut().zip(row.iter()) {
                content.present += 1;
                match field {
                    _ if field.is_empty() || dialect.is_null(field) => content.blank += 1,
                    _ if is_far_off(field) => content.far_off += 1,
                    _ if Moment::parse(field).is_some() => content.dates += 1,
                    _ => content.md5 += usize::from(field.len() == 32 && field.iter().all(u8::is_ascii_hexdigit)),
                }
            }
        }
        Self { contents, rows: rows.len(), columns }
    }

    pub fn width(&self) -> usize {
        self.contents.len()
    }

    fn name(&self, at: usize) -> &str {
        self.columns.get(at).map_or("", |column| &column.name)
    }

    fn mostly(&self, at: usize, count: impl Fn(&Content) -> usize) -> bool {
        self.contents.get(at).is_some_and(|content| count(content) * 2 >= self.rows)
    }

    fn holds_md5(&self, at: usize) -> bool {
        self.rows > 0 && self.mostly(at, |content| content.md5)
    }

    fn starts(&self, given: Option<usize>) -> impl Iterator<Item = usize> {
        (0..self.contents.len()).filter(move |&at| given.map_or(self.mostly(at, |it| it.dates), |given| at == given))
    }

    /// For a table whose end is the partition key `end`.
    pub fn start_alone(&self, given: Option<usize>, end: &str) -> Option<StampColumns> {
        let is_named = |at| names::are_start_and_end(self.name(at), end);
        let candidates = self.starts(given).filter(|&at| self.rows > 0 || given.is_some() || is_named(at));
        let start = candidates.max_by_key(|&at| (is_named(at), self.holds_md5(at + 1), at))?;
        Some(StampColumns { start, end: None, is_evident: true })
    }

    pub fn start_and_end(&self, given_start: Option<usize>, given_end: Option<usize>) -> Option<StampColumns> {
        let is_end = |at: usize| match given_end {
            Some(end) => at == end,
            None => self.mostly(at, |it| it.dates + it.far_off + it.blank),
        };
        let by_name: HashMap<String, usize> = self.columns.iter().map(|it| it.name.to_lowercase()).zip(0..).collect();
        // An end is given, follows its start, or is named after it.
        let pairs = self.starts(given_start).flat_map(|start| {
            let named = names::ends_for(self.name(start)).into_iter().filter_map(|name| by_name.get(&name).copied());
            named.chain(given_end).chain([start + 1]).filter(|&end| is_end(end)).map(move |end| (start, end))
        });
        let judge = |(start, end): (usize, usize)| {
            let is_named = names::are_start_and_end(self.name(start), self.name(end));
            let is_next = end == start + 1 && self.rows > 0;
            let has_marker = is_next && self.contents[end].far_off > 0;
            let is_last = is_next && (self.holds_md5(end + 1) || !self.mostly(end + 1, |it| it.present));
            let is_given =
                given_start.is_some() && given_end.is_some() || is_next && given_start.or(given_end).is_some();
            let rank = (is_named && names::is_tools_start(self.name(start)), is_named, has_marker, start, end);
            let stamps = StampColumns { start, end: Some(end), is_evident: is_named || has_marker || is_given };
            (start != end && (stamps.is_evident || is_last)).then_some((rank, stamps))
        };
        pairs.filter_map(judge).max_by_key(|(rank, _)| *rank).map(|(_, stamps)| stamps)
    }

    /// The likeliest first.
    pub fn codes(&self, stamps: StampColumns) -> Vec<CodeColumn> {
        let last = stamps.last();
        let is_sure = |at: usize| match self.columns.is_empty() {
            true => at == last + 1 && self.holds_md5(at),
            false => names::is_code(self.name(at)),
        };
        let is_possible =
            |&at: &usize| is_sure(at) || at > 0 && self.holds_md5(at) && !names::is_bookkeeping(self.name(at));
        let mut codes: Vec<_> =
            (0..self.contents.len()).filter(is_possible).map(|at| CodeColumn { at, is_sure: is_sure(at) }).collect();
        codes.sort_by_key(|code| (!code.is_sure, code.at.abs_diff(last + 1)));
        codes.truncate(2);
        codes
    }
}

/// How many fields a row has in files that do not say. Fewer rows may have more: they are either the newer ones,
/// after a column was added, or damaged.
pub(super) fn width(rows: &[&Fields<'_>], start_at: usize) -> usize {
    let mut starts_by_width = BTreeMap::<usize, Vec<Moment>>::new();
    for row in rows {
        if let Some(start) = row.get(start_at).and_then(Moment::parse) {
            starts_by_width.entry(row.count()).or_default().push(start);
        }
    }
    let most = starts_by_width.iter().rev().max_by_key(|(_, starts)| starts.len());
    let Some((&usual, usual_starts)) = most else { return rows.first().map_or(0, |row| row.count()) };
    let latest = usual_starts.iter().max();
    let is_added =
        |starts: &[Moment]| starts.len() > 1 && (starts.len() * 4 > rows.len() || starts.iter().min() >= latest);
    starts_by_width.range(usual..).rfind(|(_, starts)| is_added(starts)).map_or(usual, |(&width, _)| width)
}
