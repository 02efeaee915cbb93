//! What a merge would do, the way on if it is refused, and running it.

use ratatui::style::Style;
use ratatui::text::Line;

use super::attempt::{Attempt, Waiver};
use crate::error::{Error, ErrorKind};
use crate::merge::{Effect, FieldChange, Plan, Planned, Sample};
use crate::store::Table;
use crate::tui::app::App;
use crate::tui::commands::runs::Outcome;
use crate::tui::keymap::Action;
use crate::tui::overlays::Page;
use crate::tui::text::{Spans, clip, differing, fit, plain, span, value};
use crate::tui::theme::Theme;
use crate::tui::widgets::figures::{counts_line, describe_batch};
use crate::wording::{counted, for_table, some_of};

/// Of each effect, so that a preview fits on a small screen.
const SAMPLES: usize = 3;
const SAMPLE_FIELDS: usize = 12;

impl App {
    pub(super) fn preview_merge(&mut self, mut attempt: Attempt) {
        let root = self.session.path.clone();
        self.wait_for(format!("Merge {}", attempt.batches[0].date), move |job| {
            let table = Table::open(&root)?;
            let mut planned = attempt.plan_first(&table, &job.progress);
            while matches!(planned, Ok(Planned::Repeat(_))) && attempt.advance() {
                planned = attempt.plan_first(&table, &job.progress);
            }
            Ok(move |app: &mut Self| match planned {
                Ok(Planned::Repeat(run)) => app.warn(format!("run {run} already merged this batch")),
                Ok(Planned::Merge(plan)) => app.show_plan(attempt, table, *plan),
                Err(error) => app.show_refusal(attempt, error),
            })
        });
    }

    fn show_plan(&mut self, attempt: Attempt, table: Table, mut plan: Plan) {
        let theme = self.theme;
        let mut page = Page::new(format!("Merge {} into {}", plan.batch.date, self.session.name));
        write_plan(&plan, &attempt, &mut page, theme);
        if !attempt.has(Waiver::Force) && !plan.refusals.is_empty() {
            plan.refusals.iter().for_each(|refusal| page.refuse(refusal, theme));
            self.offer_way_on(&mut page, attempt, &plan.refusals[0]);
            write_samples(&plan, &mut page, theme);
            self.overlay = Some(page.into());
            return;
        }
        for refusal in plan.refusals.drain(..) {
            page.warn(format!("Forced: {}", refusal.message()), theme);
        }
        write_samples(&plan, &mut page, theme);
        self.offer_merge(page, attempt, table, plan);
    }

    fn show_refusal(&mut self, attempt: Attempt, refusal: Error) {
        let mut page = Page::new(format!("The batch of {} was not merged", attempt.batches[0].date));
        let refusal = for_table(&refusal, &self.session.path);
        page.refuse(&refusal, self.theme);
        self.offer_way_on(&mut page, attempt, &refusal);
        self.overlay = Some(page.into());
    }

    /// A waiver has a key of its own, and leads to another preview, so that no run of `Enter`s can force a merge.
    fn offer_way_on(&self, page: &mut Page, mut attempt: Attempt, refusal: &Error) {
        let waiver = attempt.waiver_for(refusal);
        attempt.waivers.extend(waiver);
        let command = attempt.command(&self.session.path);
        page.gap();
        page.say(vec![span("$ ", self.theme.faint()), span(&command, self.theme.faint())]);
        if let Some(waiver) = waiver {
            page.offer(Action::Waive, format!("preview with {}", waiver.flag()), |app| app.preview_merge(attempt));
        }
        page.offer(Action::Copy, "copy the command", move |app| app.copy("command", &command));
    }

    fn offer_merge(&mut self, page: Page, mut attempt: Attempt, table: Table, plan: Plan) {
        let first = plan.batch.date;
        let counts = Line::from(counts_line(&plan.batch.counts, ", ", self.theme)).to_string();
        self.offer_run(page, "merge", move |writer, progress| {
            let mut outcome = Outcome::new(format!("merged {first}: {counts}"), plan.commit(writer, &table, progress)?);
            while attempt.advance() {
                match attempt.merge_first(table.root(), writer, progress) {
                    Ok(None) => {}
                    Ok(Some(committed)) => {
                        outcome.commits.push(committed);
                        let batches = counted(outcome.commits.len() as u64, "batch");
                        outcome.done = format!("merged {batches}, {first} to {}", attempt.batches[0].date);
                    }
                    Err(error) if error.kind() == ErrorKind::Cancelled => {
                        outcome.done += ", and stopped there";
                        break;
                    }
                    Err(error) => {
                        outcome.then = Some(Box::new(|app| app.show_refusal(attempt, error)));
                        break;
                    }
                }
            }
            Ok(outcome)
        });
    }
}

fn write_plan(plan: &Plan, attempt: &Attempt, page: &mut Page, theme: Theme) {
    let batch = &attempt.batches[0];
    let rows = counted(plan.batch.counts.read, "row");
    let flags: String = attempt.waivers.iter().map(|waiver| format!(" · {}", waiver.flag())).collect();
    page.say(vec![span(format!("{} · {}, {rows}{flags}", describe_batch(batch), plan.batch.mode), theme.faint())]);
    if !batch.is_dated {
        page.warn("Its name has no date, so it is taken for yesterday's.", theme);
    }
    page.gap();
    page.row(counts_line(&plan.batch.counts, "   ", theme));
    if plan.batch.late {
        let later = plan.report.describe_later_days().map(|days| format!("It also changes {days}"));
        page.warn(format!("This batch is late. {}", later.as_deref().unwrap_or("No later day changes")), theme);
    }
    if !plan.added_columns.is_empty() {
        let names: Vec<String> = plan.added_columns.iter().map(|column| column.name.clone()).collect();
        page.warn(format!("It adds the columns {}; Hive needs an ALTER TABLE for them", some_of(&names, 6)), theme);
    }
    if plan.batch.counts.skipped > 0 {
        page.warn("The bad rows are kept with the run, where `lalian log` lists them", theme);
    }
    if plan.batch.spared_all {
        page.warn("It deletes no key, because the keys of some bad rows could not be read", theme);
    }
    if let [_, rest @ ..] = &attempt.batches[..]
        && let Some(last) = rest.last()
    {
        let more = counted(rest.len() as u64, "more batch");
        page.warn(format!("Then {more}, up to {}, with no preview. A refusal stops the rest.", last.date), theme);
    }
}

fn write_samples(plan: &Plan, page: &mut Page, theme: Theme) {
    page.gap();
    let samples = plan.report.samples.chunk_by(|a, b| a.effect == b.effect).flat_map(|same| same.iter().take(SAMPLES));
    let key_width = samples.clone().map(|sample| plain(&sample.key).width()).max().unwrap_or(0).min(20);
    samples.for_each(|sample| page.row(clip(sample_row(sample, key_width, theme), 100)));
}

fn sample_row(sample: &Sample, key_width: usize, theme: Theme) -> Spans {
    let [new, changed, deleted] = theme.effects();
    let (sign, style) = match sample.effect {
        Effect::New => ("+ ", new),
        Effect::Changed => ("~ ", changed),
        Effect::Deleted => ("- ", deleted),
        Effect::Stale | Effect::Unchanged => ("! ", theme.warning()),
    };
    let mut row = vec![span(sign, style.bold())];
    row.extend(fit(vec![plain(&sample.key)], key_width));
    if sample.effect == Effect::Stale {
        row.push(span("  stale, so kept out:", theme.warning()));
    }
    for FieldChange { column, before, after } in sample.fields.iter().take(SAMPLE_FIELDS) {
        let (before, after) = (before.as_deref(), after.as_deref());
        if matches!(sample.effect, Effect::New | Effect::Deleted) {
            row.push(plain("  "));
            row.extend(value(before.or(after), Style::new(), theme));
        } else {
            row.push(span(format!("  {column} "), theme.faint()));
            row.extend(differing(before, after, theme).join(&span(" → ", theme.faint())));
        }
    }
    row
}
