//! Choosing what to repair, and the preview of that.

use std::sync::Arc;

use crate::audit::{Kind, Problem, Repair, Request, plan_repair};
use crate::model::Place;
use crate::query::browse::Catalog;
use crate::tui::app::App;
use crate::tui::overlays::{Item, Page, Picker};
use crate::tui::screens::{Screen, differing_columns, kind_style};
use crate::tui::text::{Spans, clip, plain, span, value};
use crate::tui::theme::Theme;
use crate::wording::{counted, grouped};

/// The most rows of an undecided problem that are offered.
const CHOICES: usize = 12;

impl App {
    pub(in crate::tui) fn choose_repair(&mut self) {
        match self.problems.totals() {
            None => return self.warn("the check is still running"),
            Some((0, 0)) => return self.confirm("there is nothing to repair"),
            Some(_) if !self.can_change() => return,
            Some(_) => {}
        }
        let Some(found) = &self.problems.found else { return };
        let (theme, catalog) = (self.theme, &found.catalog);
        let item = |label: Spans, detail: Spans, request: Request| {
            let catalog = Arc::clone(catalog);
            Item::new(label, detail, move |app| app.preview_repair(catalog, request))
        };
        let count = |count: u64| vec![span(counted(count, "problem"), theme.faint())];
        let selected =
            self.problems.selected().filter(|problem| self.screen == Screen::Problems && !problem.rows.is_empty());
        let keys = || selected.map(|problem| catalog.key_at(problem.rows[0])).into_iter().collect::<Vec<_>>();
        let mut items = Vec::new();
        if let Some(problem) = selected.filter(|problem| problem.undecided) {
            let verbs: &[_] = if problem.kind == Kind::Malformed { &["Drop"] } else { &["Keep", "Drop"] };
            for (verb, (number, &row)) in
                verbs.iter().flat_map(|verb| (1..).zip(&problem.rows).take(CHOICES).map(move |row| (verb, row)))
            {
                let (keep, drop) = if *verb == "Keep" { (vec![row], vec![]) } else { (vec![], vec![row]) };
                let label = vec![plain(format!("{verb} row ")), span(format!("#{number}"), theme.warning())];
                let request = Request { keys: keys(), keep, drop, ..Request::default() };
                items.push(item(label, self.tell_apart(problem, catalog, row), request));
            }
        }
        let decided = found.tally.errors().saturating_sub(found.tally.undecided);
        if decided > 0 {
            items.push(item(vec![plain("All that the data decides")], count(decided), Request::default()));
        }
        let kinds = found.tally.by_kind().filter(|(kind, ..)| *kind != Kind::ChangedOutside);
        for (kind, problems, _) in
            kinds.filter(|(kind, problems, _)| kind.is_warning() || *problems < found.tally.errors())
        {
            let label = vec![plain("Every "), span(kind.name(), kind_style(kind, theme))];
            items.push(item(label, count(problems), Request { kinds: vec![kind], ..Request::default() }));
        }
        if let Some(problem) = selected.filter(|problem| !problem.undecided) {
            let kinds = if problem.kind.is_warning() { vec![problem.kind] } else { Vec::new() };
            let label = vec![plain(format!("Only {}", problem.key_label()))];
            items.push(item(label, Spans::new(), Request { kinds, keys: keys(), ..Request::default() }));
        }
        if items.is_empty() && found.tally.undecided > 0 {
            return self.warn("the data decides none of the problems: select one on screen 3, and r offers its rows");
        } else if items.is_empty() {
            return self.warn("no repair can bring back rows that another tool altered: restore the files");
        }
        self.overlay = Some(Picker::new("Repair", "preview", items).into());
    }

    /// What one of a problem's rows has that the others may not.
    fn tell_apart(&self, problem: &Problem, catalog: &Catalog, place: Place) -> Spans {
        let (row, theme) = (catalog.table().row_at(place), self.theme);
        let Ok(version) = catalog.table().version(row) else {
            return clip(value(Some(&String::from_utf8_lossy(row.text)), theme.faint(), theme), 60);
        };
        let cells = differing_columns(problem, catalog, &self.session)
            .into_iter()
            .map(|at| self.session.cell(row.text, at, theme));
        let dates = span(
            format!("{} → {}", version.stored_start, catalog.table().schema().ends.written(version.end)),
            theme.faint(),
        );
        clip(cells.flat_map(|cell| cell.into_iter().chain([plain("  ")])).chain([dates]).collect(), 60)
    }

    fn preview_repair(&mut self, catalog: Arc<Catalog>, request: Request) {
        self.wait_for("Repair", move |job| {
            let repair = plan_repair(catalog.table(), &request, &job.progress)?;
            Ok(move |app: &mut Self| {
                let mut page = Page::new(format!("Repair {}", app.session.name));
                write_repair(&repair, &mut page, app.theme);
                if repair.changes_nothing() {
                    return app.overlay = Some(page.into());
                }
                let done = format!("repaired {}", counted(repair.mended.total(), "problem"));
                app.offer_run(page, "repair", done, move |writer, progress| {
                    repair.commit(writer, catalog.table(), progress)
                });
            })
        });
    }
}

fn write_repair(repair: &Repair, page: &mut Page, theme: Theme) {
    let (added, removed) = repair.rows_added_and_removed();
    page.say(vec![plain(match repair.mended.total() {
        0 => "The data decides none of these. Select a problem, and r offers its rows to choose from.".into(),
        mended => format!(
            "Mends {}: takes out {} and writes {}.",
            counted(mended, "problem"),
            counted(removed, "row"),
            grouped(added)
        ),
    })]);
    for (tally, heading, examples) in [(&repair.mended, "Mended", 2), (&repair.left, "Left as they are", 0)] {
        if tally.total() > 0 {
            page.heading(heading, theme);
        }
        for (kind, count, problems) in tally.by_kind() {
            page.row(vec![span(kind.name(), kind_style(kind, theme)), plain(format!(" {}", grouped(count)))]);
            for problem in problems.iter().take(examples) {
                page.say(vec![plain(format!("  {}  ", problem.key_label())), span(&problem.repair, theme.faint())]);
            }
        }
    }
}
