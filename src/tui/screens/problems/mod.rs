//! What the check found, by kind, and for one problem its cause, its rows and its repair.

mod detail;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use ratatui::layout::Rect;
use ratatui::style::Style;

pub use detail::differing_columns;

use super::Focus;
use crate::audit::{self, Kind, Problem, Tally};
use crate::model::{Key, Moment};
use crate::query::browse::Catalog;
use crate::tui::app::App;
use crate::tui::jobs::{Slot, discard};
use crate::tui::session::Session;
use crate::tui::text::{fit, plain, span, spread};
use crate::tui::theme::Theme;
use crate::tui::widgets::{Canvas, Cursor, Move, Sheet, Target, inset, split_left, split_top};
use crate::wording::{counted, grouped};

const LIST: usize = 0;
const DETAIL: usize = 1;
/// Problems of one kind beyond these are counted, and not listed.
const LISTED: usize = 20_000;
/// Other tables are checked unasked only up to this size in all.
const NEIGHBOURS_BYTES: u64 = 1 << 30;

#[derive(Default)]
pub struct Problems {
    pub found: Option<Found>,
    /// While this table has none, the other tables that have problems: each one's path, name and count.
    neighbours: Option<Vec<(PathBuf, String, u64)>>,
    cursors: [Cursor; 2],
    /// The selected problem's index, and its text as last laid out.
    sheet: Option<(usize, Sheet)>,
}

pub struct Found {
    /// The state of the table that the problems' rows are in.
    pub catalog: Arc<Catalog>,
    pub tally: Tally,
    /// By kind, and then in key order.
    pub listed: Vec<Problem>,
    rows: u64,
}

pub fn kind_style(kind: Kind, theme: Theme) -> Style {
    if kind.is_warning() { theme.warning() } else { theme.bad() }
}

impl Problems {
    /// Errors and warnings, once the check is done.
    pub fn totals(&self) -> Option<(u64, u64)> {
        self.found.as_ref().map(|found| (found.tally.errors(), found.tally.warnings()))
    }

    /// Keeps only the user's place.
    pub fn forget(&mut self) {
        discard(self.found.take());
        (self.neighbours, self.sheet) = (None, None);
    }

    fn listed(&self) -> &[Problem] {
        self.found.as_ref().map_or(&[], |found| &found.listed)
    }

    pub fn selected(&self) -> Option<&Problem> {
        self.listed().get(self.cursors[LIST].index)
    }

    pub fn go(&mut self, pane: usize, step: Move) {
        let len = self.listed().len() + self.neighbours.as_ref().map_or(0, Vec::len);
        self.cursors[pane].go(step, [len, usize::MAX][pane]);
        if pane == LIST {
            self.cursors[DETAIL] = Cursor::default();
        }
    }

    /// Selects the key's first problem, unless it has none or one is selected already.
    pub fn select_key(&mut self, key: &Key) {
        let Some(found) = &self.found else { return };
        let key_of = |problem: &Problem| problem.rows.first().map(|&row| found.catalog.key_at(row));
        let in_kind = |(kind, ..): (Kind, u64, &[Problem])| {
            let wanted = (kind, Some(key.clone()));
            found.listed.binary_search_by_key(&wanted, |problem| (problem.kind, key_of(problem))).ok()
        };
        let index = found.tally.by_kind().find_map(in_kind);
        if let Some(index) = index.filter(|_| self.selected().and_then(key_of).as_ref() != Some(key)) {
            self.go(LIST, Move::To(index));
        }
    }

    fn first_of(&self, kind: Kind) -> usize {
        self.listed().partition_point(|problem| problem.kind < kind)
    }

    pub fn step_kind(&mut self, step: isize) {
        let Some((found, current)) = self.found.as_ref().zip(self.selected()) else { return };
        let kinds = || found.tally.by_kind().map(|(kind, ..)| kind);
        let kind = if step < 0 {
            kinds().filter(|&kind| kind < current.kind).last()
        } else {
            kinds().find(|&kind| kind > current.kind)
        };
        self.go(LIST, Move::To(self.first_of(kind.unwrap_or(current.kind))));
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, focus: Focus, session: &Session) {
        let Some(found) = self.found.as_ref().filter(|found| !found.listed.is_empty()) else {
            return self.draw_nothing_wrong(canvas, area, session);
        };
        let (theme, errors, warnings) = (canvas.theme, found.tally.errors(), found.tally.warnings());
        let (left, detail) = split_left(area, (usize::from(area.width) * 3 / 8).min(44));
        let [left, detail] = focus.share(area, [left, detail]);
        let (kinds, list) = split_top(left, (found.tally.by_kind().count() + 2).min(usize::from(left.height) / 2));
        let counts = [(errors, "error"), (warnings, "warning")].into_iter().filter(|count| count.0 > 0);
        let title: Vec<String> = counts.map(|(count, noun)| counted(count, noun)).collect();
        let inner = canvas.pane(kinds, Target::Pane(LIST), false, vec![plain(title.join(" · "))]);
        for (row, (kind, count, _)) in found.tally.by_kind().enumerate() {
            let is_selected = self.selected().is_some_and(|problem| problem.kind == kind);
            let name =
                span(kind.name(), if is_selected { kind_style(kind, theme).bold() } else { kind_style(kind, theme) });
            let name = vec![span(if is_selected { "▷ " } else { "  " }, theme.accent()), name];
            canvas.line(inner, row, spread(name, vec![plain(format!("{} ", grouped(count)))], inner.width.into()));
            canvas.target(
                split_top(split_top(inner, row).1, 1).0,
                Target::Row { pane: LIST, index: self.first_of(kind) },
            );
        }

        let unlisted = found.tally.total() > found.listed.len() as u64;
        let title =
            if unlisted { format!("The first {}", grouped(found.listed.len() as u64)) } else { "Problems".into() };
        let inner = canvas.pane(list, Target::Pane(LIST), focus.pane == LIST, vec![plain(title)]);
        let keys = usize::from(inner.width).saturating_sub(19).max(6);
        canvas.list(inner, focus.on(LIST), &mut self.cursors[LIST], found.listed.len(), |index| {
            let problem = &found.listed[index];
            let sign = span(if problem.undecided { "?" } else { " " }, theme.warning().bold());
            let key = fit(vec![plain(problem.file.clone().unwrap_or_else(|| problem.key_label()))], keys);
            [vec![sign], key, vec![plain(" "), span(problem.kind.name(), theme.faint())]].concat()
        });
        if found.tally.undecided > 0 {
            canvas.note(list, vec![span(format!("? {} undecided", grouped(found.tally.undecided)), theme.warning())]);
        }

        let index = self.cursors[LIST].index.min(found.listed.len() - 1);
        let problem = &found.listed[index];
        let title = vec![
            span(problem.kind.name(), kind_style(problem.kind, theme).bold()),
            span(" · ", theme.faint()),
            plain(problem.key_label()),
        ];
        let inner = canvas.pane(detail, Target::Pane(DETAIL), focus.pane == DETAIL, title);
        let room = usize::from(inset(inner).width);
        self.sheet.take_if(|(shown, sheet)| (*shown, sheet.room) != (index, room));
        let (_, sheet) = self
            .sheet
            .get_or_insert_with(|| (index, detail::write(problem, &found.catalog, session, Sheet::new(room, theme))));
        canvas.page(inner, &mut self.cursors[DETAIL], &sheet.lines);
    }

    fn draw_nothing_wrong(&mut self, canvas: &mut Canvas<'_>, area: Rect, session: &Session) {
        let (theme, others) = (canvas.theme, self.neighbours.as_deref().unwrap_or_default());
        let below = if others.is_empty() { 0 } else { (others.len() + 2).min(usize::from(area.height) / 2) };
        let (own, below) = split_top(area, usize::from(area.height) - below);
        let inner = canvas.pane(own, Target::Pane(LIST), others.is_empty(), vec![plain("Problems")]);
        let Some(found) = &self.found else { return canvas.notice(inner, plain("Checking…"), "") };
        let advice = format!(
            "Checked {} of {} for duplicates, overlaps, gaps, wrong change codes, and misplaced or malformed rows.",
            counted(found.rows, "row"),
            session.count(found.catalog.keys())
        );
        canvas.notice(inner, span("✓ No problems in this table", theme.good().bold()), &advice);
        let inner =
            canvas.pane(below, Target::Pane(LIST), true, vec![plain("Other tables have some: Enter opens them")]);
        canvas.list(inner, (LIST, true), &mut self.cursors[LIST], others.len(), |index| {
            vec![plain(format!(" {}  ", others[index].1)), span(counted(others[index].2, "problem"), theme.bad())]
        });
    }
}

impl App {
    pub(in crate::tui) fn check(&mut self) {
        let catalog = Arc::clone(&self.session.catalog);
        self.jobs.start(Slot::Check, move |job| {
            let (mut tally, mut by_kind) = (Tally::default(), BTreeMap::<Kind, Vec<Problem>>::new());
            let checked = audit::check(catalog.table(), &job.progress, |problem| {
                let listed = by_kind.entry(problem.kind).or_default();
                listed.extend((listed.len() < LISTED).then(|| problem.clone()));
                tally.add(problem);
                Ok(())
            })?;
            let found = Found { catalog, tally, listed: by_kind.into_values().flatten().collect(), rows: checked.rows };
            job.post(move |app| {
                if !app.session.table().is_defined() && app.options.key.is_none() && found.tally.suggests_wrong_key(checked.keys) {
                    app.warn("most keys have several open versions, so the key is probably not the first column alone: name it with --key");
                }
                app.problems.found = Some(found);
                app.problems.go(LIST, Move::By(0));
                app.count_days();
                app.show(app.screen);
            });
            Ok(())
        });
    }

    /// Someone who looks for problems in a sound table is told where in the warehouse there are some.
    pub(in crate::tui) fn check_neighbours(&mut self) {
        if self.problems.totals() != Some((0, 0)) || self.problems.neighbours.is_some() {
            return;
        }
        self.problems.neighbours = Some(Vec::new());
        let others: Vec<PathBuf> = self.tables.iter().filter(|path| **path != self.session.path).cloned().collect();
        let options = self.options.clone();
        self.jobs.start(Slot::Neighbours, move |job| {
            let mut budget = NEIGHBOURS_BYTES;
            for Session { path, name, catalog, .. } in
                others.iter().filter_map(|path| Session::open(path, &options).ok())
            {
                let size = catalog.table().files().iter().map(|file| file.stored.stamp.size).sum();
                let (mut count, Some(rest)) = (0, budget.checked_sub(size)) else { continue };
                budget = rest;
                let checked = audit::check(catalog.table(), &job.progress, |_| {
                    count += 1;
                    Ok(())
                });
                job.progress.check()?;
                if checked.is_ok() && count > 0 {
                    job.post(move |app| app.problems.neighbours.get_or_insert_default().push((path, name, count)));
                }
            }
            Ok(())
        });
    }

    pub(in crate::tui) fn enter_problem(&mut self) {
        let (problems, index) = (&self.problems, self.problems.cursors[LIST].index);
        if let Some((path, ..)) = problems.neighbours.as_ref().and_then(|others| others.get(index)) {
            self.open_table(path.clone());
        } else if let Some((found, &row)) =
            problems.found.as_ref().zip(problems.selected().and_then(|problem| problem.rows.last()))
        {
            self.go_to_key(found.catalog.key_at(row), row, Moment::OPEN);
        }
    }
}
