//! What each day did to the table, worked out from the rows, and the batches that are waiting.

mod actions;
mod chart;
mod keys;
mod list;
mod summary;

use std::collections::{BTreeSet, HashMap};

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use self::keys::KeyChange;
use super::Focus;
use crate::extract::Batch;
use crate::model::{Moment, Place};
use crate::query::browse::Listing;
use crate::query::days::{Day, Transitions};
use crate::tui::session::Session;
use crate::tui::text::span;
use crate::tui::theme::Theme;
use crate::tui::widgets::{Canvas, Cursor, split_left, split_top};

const LIST: usize = 0;
const SUMMARY: usize = 1;
const KEYS: usize = 2;
/// So many days in a row with no merge share one row of the list.
const SHORTEST_SPELL: usize = 3;

#[derive(Default)]
pub struct Days {
    /// Oldest first. `None` until they are first counted.
    pub days: Option<Vec<Day>>,
    /// The table has changed since they were.
    pub is_stale: bool,
    /// The days with no merge that the user has asked to see one by one.
    unfolded: BTreeSet<Moment>,
    /// One for each pane.
    cursors: [Cursor; 3],
    detail: Option<Detail>,
}

/// The keys that one day touched.
struct Detail {
    date: Moment,
    keys: Listing,
    transitions: Transitions,
    is_complete: bool,
    /// Those in sight, by each chain's first row. A long chain is too slow to read for every frame.
    changes: HashMap<Place, KeyChange>,
}

#[derive(Clone, Copy)]
pub enum DayRow<'a> {
    Waiting(&'a Batch),
    Day(&'a Day),
    /// Days in a row with no merge, oldest first.
    Spell(&'a [Day]),
}

/// The selected row, in a form that outlasts a change of the list.
#[derive(Clone, Copy)]
enum Bookmark {
    Waiting(Moment),
    Day(Moment),
}

impl<'a> DayRow<'a> {
    /// A spell's is its first.
    pub fn date(self) -> Moment {
        match self {
            Self::Waiting(batch) => batch.date,
            Self::Day(day) => day.date,
            Self::Spell(days) => days[0].date,
        }
    }

    pub fn wants_merge(self) -> bool {
        self.days().iter().all(Day::is_missing)
    }

    fn days(self) -> &'a [Day] {
        match self {
            Self::Waiting(_) => &[],
            Self::Day(day) => std::slice::from_ref(day),
            Self::Spell(days) => days,
        }
    }
}

impl Days {
    /// The waiting batches and then the days, each newest first.
    fn rows<'a>(&'a self, session: &'a Session) -> Vec<DayRow<'a>> {
        let mut rows: Vec<_> = session.waiting.iter().rev().map(DayRow::Waiting).collect();
        let folds = |day: &Day| day.is_missing() && !self.unfolded.contains(&day.date);
        for days in self.days.as_deref().unwrap_or_default().chunk_by(|a, b| folds(a) && folds(b)).rev() {
            if days.len() >= SHORTEST_SPELL {
                rows.push(DayRow::Spell(days));
            } else {
                rows.extend(days.iter().rev().map(DayRow::Day));
            }
        }
        rows
    }

    pub fn selected<'a>(&'a self, session: &'a Session) -> Option<DayRow<'a>> {
        self.days.as_ref()?;
        self.rows(session).get(self.cursors[LIST].index).copied()
    }

    fn bookmark(&self, session: &Session) -> Option<Bookmark> {
        Some(match self.selected(session)? {
            DayRow::Waiting(batch) => Bookmark::Waiting(batch.date),
            row => Bookmark::Day(row.date()),
        })
    }

    /// Selects that batch if it still waits, and else the last day that is not after it.
    fn return_to(&mut self, bookmark: Bookmark, session: &Session) {
        let is_it = |row: &DayRow<'_>| match (row, bookmark) {
            (DayRow::Waiting(batch), Bookmark::Waiting(date)) => batch.date == date,
            (DayRow::Waiting(_), Bookmark::Day(_)) => false,
            (_, Bookmark::Waiting(date) | Bookmark::Day(date)) => row.date() <= date,
        };
        let rows = self.rows(session);
        self.cursors[LIST].index = rows.iter().position(is_it).unwrap_or(rows.len().saturating_sub(1));
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, focus: Focus, session: &Session) {
        let is_tall = area.height >= 30;
        let (chart, rest) = split_top(area, if is_tall { usize::from(area.height) / 4 + 1 } else { 0 });
        let (left, right) = split_left(rest, (usize::from(area.width) / 2).min(58));
        let (chart, list) =
            if is_tall { (chart, left) } else { split_top(left, if area.height >= 18 { 8 } else { 0 }) };
        let (summary, keys) = split_top(right, (usize::from(right.height) * 5 / 9).min(15));
        let [list, summary, keys] = focus.share(area, [list, summary, keys]);
        if !focus.is_alone {
            self.draw_chart(canvas, chart, session);
        }
        self.draw_list(canvas, list, focus, session);
        self.draw_summary(canvas, summary, focus, session);
        self.draw_keys(canvas, keys, focus, session);
    }
}

/// A sign and a few words for a day that stands out.
fn flag(day: &Day, theme: Theme) -> (Span<'static>, Span<'static>) {
    let (sign, words, style) = match day {
        day if !day.is_balanced() => ("≠", "unbalanced", theme.bad()),
        day if day.is_missing() => ("×", "no merge", theme.bad()),
        day if day.is_unusual => ("!", "unusual", theme.warning()),
        _ => (" ", "", Style::new()),
    };
    (span(sign, style.bold()), span(words, style))
}
