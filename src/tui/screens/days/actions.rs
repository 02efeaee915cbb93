//! Counting the days, and moving among them.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Bookmark, DayRow, Days, Detail, KEYS, LIST, SUMMARY};
use crate::extract::Batch;
use crate::model::Moment;
use crate::query::browse::{Listing, Piece};
use crate::query::days::{Transitions, key_day};
use crate::tui::app::App;
use crate::tui::jobs::{Slot, discard};
use crate::tui::widgets::{Cursor, Move};

impl App {
    /// Counts the days, unless that is done or under way.
    pub(in crate::tui) fn count_days(&mut self) {
        if !std::mem::take(&mut self.days.is_stale) {
            return;
        }
        let catalog = Arc::clone(&self.session.catalog);
        self.jobs.start(Slot::Days, move |job| {
            let days = catalog.days(&job.progress)?;
            job.post(|app| {
                let bookmark = app.days.bookmark(&app.session).unwrap_or(Bookmark::Day(app.session.as_of));
                app.days.days = Some(days);
                app.days.return_to(bookmark, &app.session);
                app.read_day();
            });
            Ok(())
        });
    }

    pub(in crate::tui) fn set_waiting(&mut self, waiting: Vec<Batch>) {
        let bookmark = self.days.bookmark(&self.session);
        self.session.waiting = waiting;
        if let Some(bookmark) = bookmark {
            self.days.return_to(bookmark, &self.session);
        }
        self.read_day_if_other();
    }

    pub(in crate::tui) fn select_day(&mut self, date: Moment) {
        self.days.return_to(Bookmark::Day(date), &self.session);
        self.read_day_if_other();
    }

    fn selected_day(&self) -> Option<Moment> {
        self.days.selected(&self.session)?.days().first().map(|day| day.date)
    }

    fn read_day_if_other(&mut self) {
        if self.selected_day() != self.days.detail.as_ref().map(|detail| detail.date) {
            self.days.cursors[SUMMARY..].fill(Cursor::default());
            self.read_day();
        }
    }

    pub(in crate::tui) fn read_day(&mut self) {
        self.jobs.abandon(Slot::Day);
        discard(self.days.detail.take());
        let Some(date) = self.selected_day() else { return };
        let (catalog, status) = (Arc::clone(&self.session.catalog), self.session.status);
        self.days.detail = Some(Detail {
            date,
            keys: Listing::new(Arc::clone(&catalog)),
            transitions: Transitions::default(),
            is_complete: false,
            changes: HashMap::new(),
        });
        self.jobs.start(Slot::Day, move |job| {
            catalog.touched_on(date, status, &job.progress, |pieces, transitions| {
                job.post(|app| app.days.take(pieces, transitions));
            })?;
            job.post(|app| {
                if let Some(detail) = &mut app.days.detail {
                    detail.is_complete = true;
                }
            });
            Ok(())
        });
    }

    pub(in crate::tui) fn go_in_days(&mut self, pane: usize, step: Move) {
        let len = match pane {
            LIST => self.days.rows(&self.session).len(),
            KEYS => self.days.detail.as_ref().map_or(0, |detail| detail.keys.len()),
            _ => usize::MAX,
        };
        self.days.cursors[pane].go(step, len);
        self.read_day_if_other();
    }

    pub(in crate::tui) fn enter_day(&mut self) {
        match self.days.selected(&self.session) {
            None => {}
            Some(DayRow::Spell(days)) => {
                let dates: Vec<Moment> = days.iter().map(|day| day.date).collect();
                self.days.unfolded.extend(dates);
                self.read_day_if_other();
            }
            Some(row) if row.wants_merge() => self.choose_batch(),
            Some(_) if self.panes[self.screen as usize] != KEYS => *self.pane() = KEYS,
            Some(_) => self.enter_changed_key(),
        }
    }

    fn enter_changed_key(&mut self) {
        let Some(Detail { date, keys, .. }) = &self.days.detail else { return };
        let chain = keys.catalog().chain(keys.places(self.days.cursors[KEYS].index).unwrap_or_default());
        let day = key_day(keys.catalog().table().schema(), &chain, *date);
        if let Some(place) = day.and_then(|day| Some(day.began.last().or(day.before)?.row.place)) {
            self.go_to_key(keys.catalog().key_at(place), place, *date);
        }
    }
}

impl Days {
    /// Takes the next part of the selected day.
    fn take(&mut self, pieces: Vec<Piece>, transitions: Transitions) {
        let Some(detail) = &mut self.detail else { return };
        for piece in pieces {
            self.cursors[KEYS].make_room(detail.keys.add(piece), detail.keys.len());
        }
        detail.transitions.extend(transitions);
    }
}
