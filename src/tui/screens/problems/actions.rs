//! Checking the table and its neighbours in the background.

use std::sync::Arc;

use super::{LIST, Neighbour};
use crate::audit;
use crate::define;
use crate::model::Moment;
use crate::query::browse::{Findings, names_of};
use crate::tui::app::App;
use crate::tui::jobs::Slot;
use crate::tui::widgets::Move;
use crate::wording::WRONG_KEY;

/// Other tables are checked unasked only up to this size in all.
const NEIGHBOURS_BYTES: u64 = 1 << 30;

impl App {
    pub(in crate::tui) fn check(&mut self) {
        let catalog = Arc::clone(&self.session.catalog);
        self.jobs.start(Slot::Check, move |job| {
            let found = Findings::check(catalog, &job.progress)?;
            job.post(|app| app.take_findings(found));
            Ok(())
        });
    }

    fn take_findings(&mut self, found: Findings) {
        let is_key_assumed = !self.session.table().is_defined() && self.options.key.is_none();
        if is_key_assumed && found.tally.suggests_wrong_key(found.checked.keys) {
            self.warn(format!("{WRONG_KEY}: name it with --key"));
        }
        self.problems.found = Some(found);
        // The list may be shorter than it was.
        self.problems.go(LIST, Move::By(0));
        self.count_days();
        self.show(self.screen);
    }

    /// Someone who looks for problems in a sound table is told where in the warehouse there are some.
    pub(in crate::tui) fn check_neighbours(&mut self) {
        if self.problems.totals() != Some((0, 0)) || self.problems.neighbours.is_some() {
            return;
        }
        self.problems.neighbours = Some(Vec::new());
        let (tables, own, options) = (self.tables.clone(), self.session.path.clone(), self.options.clone());
        self.jobs.start(Slot::Neighbours, move |job| {
            let mut budget = NEIGHBOURS_BYTES;
            for (name, path) in names_of(&tables).into_iter().zip(tables).filter(|(_, path)| *path != own) {
                let Ok(opened) = define::open(&path, &options) else { continue };
                let size = opened.table.files().iter().map(|file| file.stored.stamp.size).sum();
                let Some(rest) = budget.checked_sub(size) else { continue };
                budget = rest;
                let mut problems = 0;
                let checked = audit::check(&opened.table, &job.progress, |_| {
                    problems += 1;
                    Ok(())
                });
                job.progress.check()?;
                if checked.is_ok() && problems > 0 {
                    let neighbour = Neighbour { path, name, problems };
                    job.post(|app| app.problems.neighbours.get_or_insert_default().push(neighbour));
                }
            }
            Ok(())
        });
    }

    pub(in crate::tui) fn enter_problem(&mut self) {
        let index = self.problems.cursors[LIST].index;
        if let Some(neighbour) = self.problems.neighbours.as_ref().and_then(|others| others.get(index)) {
            self.open_table(neighbour.path.clone());
        } else if let Some(found) = &self.problems.found
            && let Some(&row) = self.problems.selected().and_then(|problem| problem.rows.last())
        {
            self.go_to_key(found.catalog.key_at(row), row, Moment::OPEN);
        }
    }
}
