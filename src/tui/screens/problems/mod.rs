//! What the check found, by kind, and for one problem its cause, its rows and its repair.

mod actions;
mod detail;

use std::path::PathBuf;

use ratatui::layout::Rect;

use super::Focus;
use crate::audit::Problem;
use crate::model::Key;
use crate::query::browse::Findings;
use crate::tui::jobs::discard;
use crate::tui::session::Session;
use crate::tui::text::{fit, plain, span, spread};
use crate::tui::widgets::{Canvas, Cursor, Move, Sheet, Target, inset, row_of, split_left, split_top};
use crate::wording::{counted, grouped};

const LIST: usize = 0;
const DETAIL: usize = 1;

#[derive(Default)]
pub struct Problems {
    pub found: Option<Findings>,
    /// While this table has no problem, the other tables that have some.
    neighbours: Option<Vec<Neighbour>>,
    cursors: [Cursor; 2],
    /// The selected problem's index, and its text as last laid out.
    sheet: Option<(usize, Sheet)>,
}

struct Neighbour {
    path: PathBuf,
    name: String,
    problems: u64,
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

    /// Selects one of the key's problems, unless it has none or one is selected already.
    pub fn select_key(&mut self, key: &Key) {
        let Some(found) = &self.found else { return };
        let is_selected = self.selected().and_then(|problem| found.key_of(problem)).as_ref() == Some(key);
        if let Some(index) = found.position(key).filter(|_| !is_selected) {
            self.go(LIST, Move::To(index));
        }
    }

    pub fn step_kind(&mut self, step: isize) {
        let Some((found, current)) = self.found.as_ref().zip(self.selected()) else { return };
        let kind = match step {
            ..0 => found.kinds().filter(|&kind| kind < current.kind).last(),
            _ => found.kinds().find(|&kind| kind > current.kind),
        };
        self.go(LIST, Move::To(found.first_of(kind.unwrap_or(current.kind))));
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, focus: Focus, session: &Session) {
        let Some(found) = self.found.as_ref().filter(|found| !found.listed.is_empty()) else {
            return self.draw_nothing_wrong(canvas, area, session);
        };
        let (left, detail) = split_left(area, (usize::from(area.width) * 3 / 8).min(44));
        let [left, detail] = focus.share(area, [left, detail]);
        let (kinds, list) = split_top(left, (found.kinds().count() + 2).min(usize::from(left.height) / 2));
        draw_list(canvas, list, focus, found, &mut self.cursors[LIST]);
        let index = self.cursors[LIST].index;
        let problem = &found.listed[index];
        draw_kinds(canvas, kinds, found, problem);

        let theme = canvas.theme;
        let kind = span(problem.kind.name(), theme.problem(problem.kind).bold());
        let title = vec![kind, span(" · ", theme.faint()), plain(subject(problem))];
        let inner = canvas.pane(detail, Target::Pane(DETAIL), focus.pane == DETAIL, title);
        let room = usize::from(inset(inner).width);
        self.sheet.take_if(|(shown, sheet)| (*shown, sheet.room) != (index, room));
        let write = || (index, detail::write(problem, &found.catalog, session, Sheet::new(room, theme)));
        canvas.page(inner, &mut self.cursors[DETAIL], &self.sheet.get_or_insert_with(write).1.lines);
    }

    fn draw_nothing_wrong(&mut self, canvas: &mut Canvas<'_>, area: Rect, session: &Session) {
        let (theme, others) = (canvas.theme, self.neighbours.as_deref().unwrap_or_default());
        let below = if others.is_empty() { 0 } else { (others.len() + 2).min(usize::from(area.height) / 2) };
        let (own, below) = split_top(area, usize::from(area.height) - below);
        let inner = canvas.pane(own, Target::Pane(LIST), others.is_empty(), vec![plain("Problems")]);
        let Some(found) = &self.found else { return canvas.notice(inner, plain("Checking…"), "") };
        let advice = format!(
            "Checked {} of {} for duplicates, overlaps, gaps, wrong change codes, and misplaced or malformed rows.",
            counted(found.checked.rows, "row"),
            session.count(found.catalog.keys())
        );
        canvas.notice(inner, span("✓ No problems in this table", theme.good().bold()), &advice);
        let inner =
            canvas.pane(below, Target::Pane(LIST), true, vec![plain("Other tables have some: Enter opens them")]);
        canvas.list(inner, (LIST, true), &mut self.cursors[LIST], others.len(), |index| {
            let Neighbour { name, problems, .. } = &others[index];
            vec![plain(format!(" {name}  ")), span(counted(*problems, "problem"), theme.bad())]
        });
    }
}

/// The key, or the file for a problem that has none.
fn subject(problem: &Problem) -> String {
    problem.file.clone().unwrap_or_else(|| problem.key_label())
}

fn draw_kinds(canvas: &mut Canvas<'_>, area: Rect, found: &Findings, selected: &Problem) {
    let theme = canvas.theme;
    let totals = [(found.tally.errors(), "error"), (found.tally.warnings(), "warning")];
    let totals: Vec<String> =
        totals.into_iter().filter(|&(count, _)| count > 0).map(|(count, noun)| counted(count, noun)).collect();
    let inner = canvas.pane(area, Target::Pane(LIST), false, vec![plain(totals.join(" · "))]);
    for (row, (kind, count, _)) in found.tally.by_kind().enumerate() {
        let name = match kind == selected.kind {
            true => vec![span("▷ ", theme.accent()), span(kind.name(), theme.problem(kind).bold())],
            false => vec![plain("  "), span(kind.name(), theme.problem(kind))],
        };
        canvas.line(inner, row, spread(name, vec![plain(format!("{} ", grouped(count)))], inner.width.into()));
        canvas.target(row_of(inner, row), Target::Row { pane: LIST, index: found.first_of(kind) });
    }
}

fn draw_list(canvas: &mut Canvas<'_>, area: Rect, focus: Focus, found: &Findings, cursor: &mut Cursor) {
    let theme = canvas.theme;
    let listed = found.listed.len() as u64;
    let title = if listed < found.tally.total() { format!("The first {}", grouped(listed)) } else { "Problems".into() };
    let inner = canvas.pane(area, Target::Pane(LIST), focus.pane == LIST, vec![plain(title)]);
    let key_width = usize::from(inner.width).saturating_sub(19).max(6);
    canvas.list(inner, focus.on(LIST), cursor, found.listed.len(), |index| {
        let problem = &found.listed[index];
        let sign = span(if problem.undecided { "?" } else { " " }, theme.warning().bold());
        let key = fit(vec![plain(subject(problem))], key_width);
        [vec![sign], key, vec![plain(" "), span(problem.kind.name(), theme.faint())]].concat()
    });
    if found.tally.undecided > 0 {
        canvas.note(area, vec![span(format!("? {} undecided", grouped(found.tally.undecided)), theme.warning())]);
    }
}
