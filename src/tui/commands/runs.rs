//! Making a run. A preview is planned without the lock, and the commit refuses if the table has changed since.

use crate::error::{Error, Result};
use crate::merge::plan_rollback;
use crate::progress::Progress;
use crate::store::{Committed, Counts, Direction, Reversal, Table, Writer};
use crate::tui::app::App;
use crate::tui::jobs::Slot;
use crate::tui::overlays::Page;
use crate::tui::screens::effect_styles;
use crate::tui::text::{Spans, clip, plain, span};
use crate::tui::theme::Theme;
use crate::wording::{counted, grouped};

impl App {
    /// Says so if a run or an export is under way.
    pub(super) fn is_writing(&mut self) -> bool {
        let is_writing = self.jobs.is_running(Slot::Write);
        if is_writing {
            self.warn("wait for the work that is under way, or cancel it with Esc");
        }
        is_writing
    }

    /// Whether a run may be planned on the table as the explorer reads it, because its commit stores that definition.
    pub(super) fn can_change(&mut self) -> bool {
        let (table, path) = (self.session.table(), &self.session.path);
        let options = &self.options;
        let is_overridden = options.key.is_some()
            || options.start.is_some()
            || options.end.is_some()
            || options.ends.is_some()
            || options.ddl.is_some();
        let refusal = match () {
            () if path.is_file() => Error::new("a single file can be read, but not changed"),
            () if table.root() != path => {
                Error::new("only one partition of this directory is read as the table, so it cannot be changed")
                    .hint(format!("open that partition: {}", table.root().display()))
            }
            () if table.is_defined() && is_overridden => {
                Error::new("the table is being read by options in place of its definition")
                    .hint("open it without them, or change the definition with `lalian init`")
            }
            () => return !self.is_writing(),
        };
        self.fail(&refusal);
        false
    }

    /// Lets `Enter` on the page make a run, in the background, and shows the page. `done` says what the run did.
    pub(super) fn offer_run(
        &mut self,
        mut page: Page,
        verb: &'static str,
        done: String,
        commit: impl FnOnce(&Writer, &Progress) -> Result<Committed> + Send + 'static,
    ) {
        let (root, name) = (self.session.path.clone(), self.session.name.clone());
        if !self.session.table().is_defined() {
            page.gap();
            page.say(vec![
                span("! ", self.theme.warning()),
                plain(
                    "The table has no definition yet. This run stores the one that was assumed, which the key i lists.",
                ),
            ]);
        }
        page.on_enter(verb, move |app| {
            app.jobs.start(Slot::Write, move |job| {
                let Committed { run, new_partitions } = commit(&Writer::lock(&root, verb)?, &job.progress)?;
                job.post(move |app| {
                    app.confirm(format!("{done} · {}", if run.undone { "U redoes it" } else { "u undoes it" }));
                    let outside = run.outside_changes.first().filter(|_| !run.undone && verb != "redo");
                    let outside = outside
                        .map(|change| format!(" · another tool had {change}; the run took the rows as they were"));
                    app.message.extend(outside.map(|text| span(text, app.theme.warning())));
                    let repair =
                        (!new_partitions.is_empty()).then(|| format!(" · Hive needs MSCK REPAIR TABLE {name}"));
                    app.message.extend(repair.map(|text| span(text, app.theme.faint())));
                    app.reload(false);
                });
                Ok(())
            });
        });
        self.overlay = Some(page.into());
    }

    pub(in crate::tui) fn preview_reversal(&mut self, direction: Direction) {
        let (root, verb) = (self.session.path.clone(), direction.name());
        if !self.session.table().runs().iter().any(|run| run.undone == (direction == Direction::Redo)) {
            return self.warn(format!("there is no run to {verb}"));
        }
        if !self.can_change() {
            return;
        }
        self.wait_for(verb, move |_| {
            let table = Table::open(&root)?;
            let reversal = Reversal::plan(&table, direction)?;
            Ok(move |app: &mut Self| {
                let (run, theme, is_undo) = (&reversal.run, app.theme, direction == Direction::Undo);
                let mut page =
                    Page::new(format!("{} run {}, the {}", if is_undo { "Undo" } else { "Redo" }, run.id, run.action));
                page.row(clip(vec![span(format!("Made at {} UTC by {}", run.at, run.user), theme.faint())], 70));
                if let Some(batch) = run.batch() {
                    page.say(vec![span(
                        format!("{}, {}", batch.mode, counted(batch.counts.read, "row")),
                        theme.faint(),
                    )]);
                    page.gap();
                    page.say(counts_line(&batch.counts, theme));
                }
                let (taken, put) =
                    if is_undo { (run.rows_added, run.rows_removed) } else { (run.rows_removed, run.rows_added) };
                page.gap();
                page.say(vec![plain(format!(
                    "This takes out {} and puts back {}, so that the table is exactly as it was {} the run.",
                    counted(taken, "row"),
                    grouped(put),
                    if is_undo { "before" } else { "after" }
                ))]);
                let done = format!("{} run {}, the {}", if is_undo { "undid" } else { "redid" }, run.id, run.action);
                app.offer_run(page, verb, done, move |writer, progress| writer.reverse(&table, &reversal, progress));
            })
        });
    }

    pub(in crate::tui) fn preview_rollback(&mut self) {
        let Some(date) = self.days.selected(&self.session).map(|row| row.date()).filter(|_| self.can_change()) else {
            return;
        };
        let catalog = self.session.catalog.clone();
        self.wait_for("roll back", move |job| {
            let plan = plan_rollback(catalog.table(), date, &job.progress)?;
            Ok(move |app: &mut Self| {
                if plan.changes_nothing() {
                    return app.warn(format!("nothing happened after {date}"));
                }
                let mut page = Page::new(format!("Roll back to the end of {date}"));
                let figures = [
                    (plan.keys, "key", "change"),
                    (plan.versions_removed(), "later version", "go"),
                    (plan.versions_reopened(), "version", "be open again"),
                    (plan.cancels().len() as u64, "batch", "be waiting again"),
                ];
                for (count, noun, what) in figures {
                    page.row(vec![
                        span(counted(count, noun), app.theme.accent().bold()),
                        plain(format!(" will {what}")),
                    ]);
                }
                let done = format!("rolled back to {date}");
                app.offer_run(page, "roll back", done, move |writer, progress| {
                    plan.commit(writer, catalog.table(), progress)
                });
            })
        });
    }
}

/// Such as `12 new  3 changed  0 deleted`, with the other counts if there are any.
pub fn counts_line(counts: &Counts, theme: Theme) -> Spans {
    let [new, changed, deleted] = effect_styles(theme);
    let always = [(counts.new, "new", new), (counts.changed, "changed", changed), (counts.deleted, "deleted", deleted)];
    let others = [(counts.unchanged, "unchanged", theme.faint()), (counts.stale, "stale", theme.warning())];
    let figures = always.into_iter().chain(others.into_iter().filter(|figure| figure.0 > 0));
    let figures = figures
        .flat_map(|(count, name, style)| [span(grouped(count), style.bold()), plain(format!(" {name}")), plain("   ")]);
    let mut spans: Spans = [plain("")].into_iter().chain(figures).collect();
    spans.pop();
    spans
}
