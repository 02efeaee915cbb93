//! Choosing what to repair, and the preview of that.

use std::sync::Arc;

use super::runs::Outcome;
use crate::audit::{Kind, Problem, Repair, Request, plan_repair};
use crate::model::Place;
use crate::query::browse::{Catalog, Findings, Lanes, request_for, telling_columns};
use crate::store::Table;
use crate::tui::app::App;
use crate::tui::overlays::{Item, Page, Picker};
use crate::tui::screens::Screen;
use crate::tui::text::{Spans, clip, joined, plain, span, value};
use crate::tui::theme::Theme;
use crate::wording::{counted, grouped};

/// Of what tells a row apart.
const DETAIL_WIDTH: usize = 60;

/// A label, a detail, and what it asks for.
type Choice = (Spans, Spans, Request);

impl App {
    pub(in crate::tui) fn choose_repair(&mut self) {
        match self.problems.totals() {
            None => return self.warn("the check is still running"),
            Some((0, 0)) => return self.confirm("there is nothing to repair"),
            Some(_) if !self.can_change() => return,
            Some(_) => {}
        }
        let Some(found) = &self.problems.found else { return };
        let selected =
            self.problems.selected().filter(|problem| self.screen == Screen::Problems && !problem.rows.is_empty());
        let mut choices = self.choices_of_kinds(found);
        match selected {
            Some(problem) if problem.undecided => choices = [self.choices_of_rows(found, problem), choices].concat(),
            Some(problem) => {
                let request = Request { keys: found.key_of(problem).into_iter().collect(), ..request_for(problem) };
                choices.push((vec![plain(format!("Only {}", problem.key_label()))], Spans::new(), request));
            }
            None => {}
        }
        if choices.is_empty() && found.tally.undecided > 0 {
            return self.warn("the data decides none of the problems: select one on screen 3, and r offers its rows");
        } else if choices.is_empty() {
            return self.warn("no repair can bring back rows that another tool altered: restore the files");
        }
        let item = |(label, detail, request): Choice| {
            let catalog = Arc::clone(&found.catalog);
            Item::new(label, detail, move |app| app.preview_repair(catalog, request))
        };
        self.overlay = Some(Picker::new("Repair", "preview", choices.into_iter().map(item).collect()).into());
    }

    /// Every error that the data decides, and then each kind that is not the very same choice.
    fn choices_of_kinds(&self, found: &Findings) -> Vec<Choice> {
        let count = |count: u64| vec![span(counted(count, "problem"), self.theme.faint())];
        let errors: u64 = found.mendable.iter().filter(|(kind, _)| !kind.is_warning()).map(|(_, count)| count).sum();
        let mut choices = Vec::new();
        if errors > 0 {
            choices.push((vec![plain("All that the data decides")], count(errors), Request::default()));
        }
        for (&kind, &problems) in &found.mendable {
            if kind.is_warning() || problems < errors {
                let label = vec![plain("Every "), span(kind.name(), self.theme.problem(kind))];
                choices.push((label, count(problems), Request { kinds: vec![kind], ..Request::default() }));
            }
        }
        choices
    }

    /// Each of an undecided problem's rows to keep, and then each to drop.
    fn choices_of_rows(&self, found: &Findings, problem: &Problem) -> Vec<Choice> {
        let for_key = Request { keys: found.key_of(problem).into_iter().collect(), ..Request::default() };
        let (mut keeps, mut drops) = (Vec::new(), Vec::new());
        for (number, &row) in (1..=Lanes::MOST).zip(&problem.rows) {
            let label =
                |verb: &str| vec![plain(format!("{verb} row ")), span(format!("#{number}"), self.theme.warning())];
            let detail = clip(self.tell_apart(found.catalog.table(), problem, row), DETAIL_WIDTH);
            if problem.kind != Kind::Malformed {
                keeps.push((label("Keep"), detail.clone(), Request { keep: vec![row], ..for_key.clone() }));
            }
            drops.push((label("Drop"), detail, Request { drop: vec![row], ..for_key.clone() }));
        }
        [keeps, drops].concat()
    }

    /// What one of a problem's rows has that the others may not.
    fn tell_apart(&self, table: &Table, problem: &Problem, place: Place) -> Spans {
        let (row, theme) = (table.row_at(place), self.theme);
        let Ok(version) = table.version(row) else {
            return value(Some(&String::from_utf8_lossy(row.text)), theme.faint(), theme);
        };
        let columns = telling_columns(table, problem, self.session.status);
        let cells = columns.into_iter().map(|at| self.session.cell(row.text, at, theme));
        let dates = format!("{} → {}", version.stored_start, table.schema().ends.written(version.end));
        joined(cells.chain([vec![span(dates, theme.faint())]]), "  ")
    }

    fn preview_repair(&mut self, catalog: Arc<Catalog>, request: Request) {
        self.wait_for("Repair", move |job| {
            let repair = plan_repair(catalog.table(), &request, &job.progress)?;
            Ok(move |app: &mut Self| app.show_repair(catalog, repair))
        });
    }

    fn show_repair(&mut self, catalog: Arc<Catalog>, repair: Repair) {
        let mut page = Page::new(format!("Repair {}", self.session.name));
        write_repair(&repair, &mut page, self.theme);
        if repair.changes_nothing() {
            self.overlay = Some(page.into());
            return;
        }
        let done = format!("repaired {}", counted(repair.mended.total(), "problem"));
        self.offer_run(page, "repair", move |writer, progress| {
            Ok(Outcome::new(done, repair.commit(writer, catalog.table(), progress)?))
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
    for (tally, heading, examples) in [(&repair.mended, "To mend", 2), (&repair.left, "Left as they are", 0)] {
        if tally.total() > 0 {
            page.heading(heading, theme);
        }
        for (kind, count, problems) in tally.by_kind() {
            page.row(vec![span(kind.name(), theme.problem(kind)), plain(format!(" {}", grouped(count)))]);
            for problem in problems.iter().take(examples) {
                page.say(vec![plain(format!("  {}  ", problem.key_label())), span(&problem.repair, theme.faint())]);
            }
        }
    }
}
