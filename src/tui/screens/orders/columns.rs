//! Which columns the list of keys shows, and how wide. The key's stay put while the others scroll.

use std::collections::{HashMap, HashSet};

use crate::query::browse::Column;
use crate::tui::session::Session;

pub const GAP: usize = 2;
const WIDEST: usize = 28;
/// A column with less room than this is left for scrolling to.
const NARROWEST: usize = 9;
/// Nor is one as narrow as this shown in part: half a date or a number says nothing.
const NEVER_CUT: usize = 14;

#[derive(Default)]
pub struct Columns {
    pub all: Vec<Column>,
    /// A position in `all`, and never of a hidden column.
    pub cursor: usize,
    frozen: usize,
    /// The first column after the frozen ones that is in sight.
    scrolled: usize,
    pub hidden: HashSet<Column>,
    /// They only grow, so that the list does not shift as it scrolls.
    widths: HashMap<Column, usize>,
}

impl Columns {
    pub fn new(session: &Session) -> Self {
        let schema = session.table().schema();
        let (all, frozen) = (Column::all(schema, session.status), schema.key_at.len());
        Self { all, cursor: frozen, frozen, scrolled: frozen, hidden: HashSet::new(), widths: HashMap::new() }
    }

    pub fn current(&self) -> Column {
        self.all[self.cursor]
    }

    fn shown(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.all.len()).filter(|&index| !self.hidden.contains(&self.all[index]))
    }

    pub fn step(&mut self, step: isize) {
        let before = self.shown().rfind(|&index| index < self.cursor);
        let after = self.shown().find(|&index| index > self.cursor);
        self.cursor = if step < 0 { before } else { after }.unwrap_or(self.cursor);
    }

    /// Returns false for a key column, which cannot be hidden.
    pub fn hide(&mut self) -> bool {
        let cursor = self.cursor;
        if cursor < self.frozen {
            return false;
        }
        self.hidden.insert(self.current());
        self.step(1);
        if self.cursor == cursor {
            self.step(-1);
        }
        true
    }

    pub fn show_all(&mut self) {
        self.hidden.clear();
    }

    /// The columns that fit in `room`, each as its position and its width. `measure` gives the width that one needs.
    pub fn lay_out(&mut self, room: usize, measure: impl Fn(Column) -> usize) -> Vec<(usize, usize)> {
        let (shown, mut widths): (Vec<usize>, _) = (self.shown().collect(), std::mem::take(&mut self.widths));
        let mut measured = HashSet::new();
        let mut width_of = |index: usize| {
            let (column, is_key) = (self.all[index], index < self.frozen);
            let width = widths.entry(column).or_default();
            if measured.insert(index) {
                *width = measure(column).max(*width);
            }
            if is_key { (*width).min(room * 3 / 5 / self.frozen) } else { (*width).min(WIDEST) }
        };
        let mut laid: Vec<(usize, usize)> = (0..self.frozen).map(|index| (index, width_of(index))).collect();
        let mut room = room.saturating_sub(laid.iter().map(|(_, width)| width + GAP).sum());
        if self.cursor >= self.frozen {
            // The leftmost column from which the cursor's is still in sight.
            let (mut leftmost, mut used) = (self.cursor, 0);
            for &index in shown.iter().rev().filter(|&&index| (self.frozen..=self.cursor).contains(&index)) {
                used += width_of(index) + GAP;
                if used > room {
                    break;
                }
                leftmost = index;
            }
            self.scrolled = self.scrolled.clamp(leftmost, self.cursor);
        }
        for &index in shown.iter().filter(|&&index| index >= self.scrolled) {
            let (wanted, left) = (width_of(index), room.saturating_sub(GAP));
            let is_cramped = left < wanted && (left < NARROWEST || wanted <= NEVER_CUT);
            if left == 0 || is_cramped && index != self.cursor {
                break;
            }
            laid.push((index, wanted.min(left)));
            room = left.saturating_sub(wanted);
        }
        self.widths = widths;
        laid
    }

    /// Whether there are columns out of sight to the left, and to the right.
    pub fn more(&self, laid: &[(usize, usize)]) -> (bool, bool) {
        let last = laid.last().map_or(0, |column| column.0);
        (
            self.shown().any(|index| (self.frozen..self.scrolled).contains(&index)),
            self.shown().any(|index| index > last),
        )
    }
}
