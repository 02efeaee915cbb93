//! Making a run. A preview is planned without the lock, and the commit refuses if the table has changed since.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::merge::{Rollback, plan_rollback};
use crate::model::Moment;
use crate::progress::Progress;
use crate::query::browse::{Catalog, ensure_read_whole};
use crate::store::{Committed, Direction, Reversal, Table, Writer};
use crate::tui::app::{App, is_described};
use crate::tui::jobs::{Slot, Update};
use crate::tui::keymap::Action;
use crate::tui::overlays::Page;
use crate::tui::text::{clip, plain, span};
use crate::tui::widgets::figures::counts_line;
use crate::wording::{counted, grouped, outside_change};

/// What came of the `Enter` on a preview.
pub struct Outcome {
    /// What the runs did, in a few words.
    pub done: String,
    /// At least one.
    pub commits: Vec<Committed>,
    /// A dialog to show once the table has been read again.
    pub then: Option<Update>,
}

impl Outcome {
    pub fn new(done: String, committed: Committed) -> Self {
        Self { done, commits: vec![committed], then: None }
    }
}

impl App {
    /// Says so if a run or an export is under way.
    pub(super) fn is_writing(&mut self) -> bool {
        let is_writing = self.jobs.is_running(Slot::Write);
        if is_writing {
            self.warn("wait for the work that is under way, or cancel it with Esc");
        }
        is_writing
    }

    /// Says why not, if a run cannot be planned now.
    pub(super) fn can_change(&mut self) -> bool {
        let allowed = self.ensure_changeable().inspect_err(|refusal| self.fail(refusal));
        allowed.is_ok() && !self.is_writing()
    }

    /// A commit stores the definition by which the explorer reads the table.
    fn ensure_changeable(&self) -> Result<()> {
        let (table, path) = (self.session.table(), &self.session.path);
        if path.is_file() {
            return Err(Error::new("a single file can be read, but not changed")
                .hint("change the table in the tool that it was exported from"));
        }
        ensure_read_whole(table, path)?;
        if table.is_defined() && is_described(&self.options) {
            return Err(Error::new("the table is being read by options in place of its definition")
                .hint("open it without them, or change the definition with `lalian init TABLE`"));
        }
        Ok(())
    }

    /// Shows the page, on which `Enter` calls `commit` in the background.
    pub(super) fn offer_run(
        &mut self,
        mut page: Page,
        verb: &'static str,
        commit: impl FnOnce(&Writer, &Progress) -> Result<Outcome> + Send + 'static,
    ) {
        if !self.session.table().is_defined() {
            page.gap();
            let text =
                "The table has no definition yet. This run stores the one that was assumed, which the key i lists.";
            page.warn(text, self.theme);
        }
        let root = self.session.path.clone();
        page.offer(Action::Enter, verb, move |app| {
            app.jobs.start(Slot::Write, move |job| {
                let outcome = commit(&Writer::lock(&root, verb)?, &job.progress)?;
                job.post(|app| app.report(outcome));
                Ok(())
            });
        });
        self.overlay = Some(page.into());
    }

    fn report(&mut self, Outcome { done, commits, then }: Outcome) {
        let way_back = match &commits[..] {
            [only] if only.run.undone => "U redoes it",
            [_] => "u undoes it",
            _ => "u undoes the last",
        };
        self.confirm(format!("{done} · {way_back}"));
        if let Some(change) = commits.iter().flat_map(|commit| &commit.run.outside_changes).next() {
            self.message.push(span(format!(" · {}", outside_change(change)), self.theme.warning()));
        }
        if commits.iter().any(|commit| !commit.new_partitions.is_empty()) {
            let text = format!(" · Hive needs MSCK REPAIR TABLE {}", self.session.name);
            self.message.push(span(text, self.theme.faint()));
        }
        self.reload(|app| {
            if let Some(then) = then.filter(|_| app.overlay.is_none()) {
                then(app);
            }
        });
    }

    pub(in crate::tui) fn preview_reversal(&mut self, direction: Direction) {
        if !self.session.table().runs().iter().any(|run| run.undone == (direction == Direction::Redo)) {
            return self.warn(format!("there is no run to {}", direction.name()));
        }
        if !self.can_change() {
            return;
        }
        let root = self.session.path.clone();
        self.wait_for(direction.name(), move |_| {
            let table = Table::open(&root)?;
            let reversal = Reversal::plan(&table, direction)?;
            Ok(move |app: &mut Self| app.show_reversal(table, reversal, direction))
        });
    }

    fn show_reversal(&mut self, table: Table, reversal: Reversal, direction: Direction) {
        let (run, theme) = (&reversal.run, self.theme);
        let (title, done, side, taken, put) = match direction {
            Direction::Undo => ("Undo", "undid", "before", run.rows_added, run.rows_removed),
            Direction::Redo => ("Redo", "redid", "after", run.rows_removed, run.rows_added),
        };
        let which = format!("run {}, the {}", run.id, run.action);
        let mut page = Page::new(format!("{title} {which}"));
        page.row(clip(vec![span(format!("Made at {} UTC by {}", run.at, run.user), theme.faint())], 70));
        if let Some(batch) = run.batch() {
            page.say(vec![span(format!("{}, {}", batch.mode, counted(batch.counts.read, "row")), theme.faint())]);
            page.gap();
            page.row(counts_line(&batch.counts, "   ", theme));
        }
        page.gap();
        let (taken, put) = (counted(taken, "row"), grouped(put));
        page.say(vec![plain(format!(
            "This takes out {taken} and puts back {put}, so that the table is exactly as it was {side} the run."
        ))]);
        self.offer_run(page, direction.name(), move |writer, progress| {
            let mut committed = writer.reverse(&table, &reversal, progress)?;
            // They were told of when the run was made.
            committed.run.outside_changes.clear();
            Ok(Outcome::new(format!("{done} {which}"), committed))
        });
    }

    pub(in crate::tui) fn preview_rollback(&mut self) {
        let Some(date) = self.days.selected(&self.session).map(|row| row.date()) else { return };
        if !self.can_change() {
            return;
        }
        let catalog = Arc::clone(&self.session.catalog);
        self.wait_for("Roll back", move |job| {
            let plan = plan_rollback(catalog.table(), date, &job.progress)?;
            Ok(move |app: &mut Self| app.show_rollback(catalog, plan, date))
        });
    }

    fn show_rollback(&mut self, catalog: Arc<Catalog>, plan: Rollback, date: Moment) {
        if plan.changes_nothing() {
            return self.warn(format!("nothing happened after {date}"));
        }
        let mut page = Page::new(format!("Roll back to the end of {date}"));
        let figures = [
            (plan.keys, "key", "change"),
            (plan.versions_removed(), "later version", "go"),
            (plan.versions_reopened(), "version", "be open again"),
            (plan.cancels().len() as u64, "batch", "be waiting again"),
        ];
        for (count, noun, what) in figures {
            page.row(vec![span(counted(count, noun), self.theme.accent().bold()), plain(format!(" will {what}"))]);
        }
        self.offer_run(page, "roll back", move |writer, progress| {
            Ok(Outcome::new(format!("rolled back to {date}"), plan.commit(writer, catalog.table(), progress)?))
        });
    }
}
