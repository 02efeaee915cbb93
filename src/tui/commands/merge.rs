//! Choosing a batch, and the preview of its merge.

use std::path::PathBuf;

use super::runs::counts_line;
use crate::error::{Error, Result};
use crate::extract::{Batch, find_batches};
use crate::merge::{self, Effect, FieldChange, MergeOptions, Plan, Planned, Sample};
use crate::model::Moment;
use crate::store::Table;
use crate::tui::app::App;
use crate::tui::overlays::{Item, Page, Picker, Purpose};
use crate::tui::screens::{DayRow, Screen, effect_styles};
use crate::tui::text::{Spans, clip, differing, fit, plain, span, value};
use crate::tui::theme::Theme;
use crate::wording::{counted, grouped};

/// Of each effect, so that a preview fits on a small screen.
const SAMPLES: usize = 3;

/// Such as `stg_order_tb/dt=2019-03-01 · 12 kB`.
pub fn describe_batch(batch: &Batch) -> String {
    let mut names: Vec<_> = batch.path().iter().rev().take(2).map(|name| name.to_string_lossy()).collect();
    names.reverse();
    let size = batch.stamp().size;
    let (unit, name) = [(1_000_000_000, "GB"), (1_000_000, "MB"), (1_000, "kB")]
        .into_iter()
        .find(|unit| size >= 2 * unit.0)
        .unwrap_or((1, "B"));
    format!("{} · {} {name}", names.join("/"), grouped(size / unit))
}

impl App {
    /// On a waiting batch or a missing day, that one. Anywhere else, the user picks.
    pub(in crate::tui) fn choose_batch(&mut self) {
        if !self.can_change() {
            return;
        }
        if !self.session.table().is_defined() {
            let error = Error::new("the table has no definition, so the rules of its merges are unknown");
            return self.fail(&error.hint("adopt it with `lalian init TABLE --key COLUMN`"));
        }
        let date = match self.days.selected(&self.session).filter(|_| self.screen == Screen::Days) {
            Some(DayRow::Waiting(batch)) => Some(batch.date),
            Some(DayRow::Day(day)) if day.is_missing() => Some(day.date),
            _ => None,
        };
        let catalog = self.session.catalog.clone();
        self.wait_for("merge", move |_| {
            let table = catalog.table();
            let waiting = table.schema().source.as_ref().map(|_| merge::waiting(table)).transpose();
            Ok(move |app: &mut Self| {
                let (waiting, failure) = waiting.map_or_else(|error| (None, Some(error)), |found| (found, None));
                app.set_waiting(waiting.map(|found| found.batches).unwrap_or_default());
                match (date, app.session.waiting.iter().find(|batch| Some(batch.date) == date), failure) {
                    (_, Some(batch), _) => app.preview_merge(batch.clone()),
                    (_, _, Some(error)) => {
                        let mut page = Page::new("The table's source cannot be read");
                        page.refuse(&error, app.theme);
                        page.on_enter("merge another file", move |app| app.ask(Purpose::Extract(date)));
                        app.overlay = Some(page.into());
                    }
                    (Some(_), ..) => app.ask(Purpose::Extract(date)),
                    (None, ..) => app.pick_batch("Merge", app.session.waiting.clone()),
                }
            })
        });
    }

    fn pick_batch(&mut self, title: &str, batches: Vec<Batch>) {
        let (theme, newest) =
            (self.theme, self.session.table().merges_in_effect().last().map(|(_, merged)| merged.date));
        let title = if batches.is_empty() {
            format!("{title}: no batch is waiting")
        } else {
            format!("{title}: {}", counted(batches.len() as u64, "batch"))
        };
        let item = |batch: Batch| {
            let mut label = vec![plain(batch.date.to_string())];
            label.extend((Some(batch.date) < newest).then(|| span(" late", theme.warning())));
            Item::new(label, vec![span(describe_batch(&batch), theme.faint())], |app| app.preview_merge(batch))
        };
        let other = Item::new(vec![plain("Another file…")], Spans::new(), |app| app.ask(Purpose::Extract(None)));
        self.overlay =
            Some(Picker::new(title, "preview", batches.into_iter().map(item).chain([other]).collect()).into());
    }

    pub(in crate::tui) fn preview_extract(&mut self, path: PathBuf, date: Option<Moment>) -> Result<()> {
        // Standard input is the terminal here, and a pipe would be read twice.
        if !path.is_file() && !path.is_dir() || path.as_os_str() == "-" {
            return Err(Error::new("there is no such file or directory"));
        }
        self.wait_for("merge", move |_| {
            let mut batches = find_batches(&[path], date)?.batches;
            Ok(
                move |app: &mut Self| {
                    if batches.len() == 1 {
                        app.preview_merge(batches.remove(0))
                    } else {
                        app.pick_batch("Merge", batches)
                    }
                },
            )
        });
        Ok(())
    }

    fn preview_merge(&mut self, batch: Batch) {
        let root = self.session.path.clone();
        self.wait_for(format!("Merge {}", batch.date), move |job| {
            let table = Table::open(&root)?;
            let planned = merge::plan(&table, &batch, &MergeOptions::default(), &job.progress)?;
            Ok(move |app: &mut Self| match planned {
                Planned::Repeat(run) => app.warn(format!("run {run} already merged this batch")),
                Planned::Merge(plan) => {
                    let mut page = Page::new(format!("Merge {} into {}", batch.date, app.session.name));
                    write_plan(&plan, &batch, &mut page, app.theme);
                    if !plan.refusals.is_empty() {
                        return app.overlay = Some(page.into());
                    }
                    let counts = ratatui::text::Line::from(counts_line(&plan.batch.counts, app.theme)).to_string();
                    let done = format!("merged {}: {}", batch.date, counts.replace("   ", ", "));
                    app.offer_run(page, "merge", done, move |writer, progress| plan.commit(writer, &table, progress));
                }
            })
        });
    }
}

fn write_plan(plan: &Plan, batch: &Batch, page: &mut Page, theme: Theme) {
    let source = format!("{} · {}, {}", describe_batch(batch), plan.batch.mode, counted(plan.batch.counts.read, "row"));
    page.say(vec![span(source, theme.faint())]);
    if !batch.is_dated {
        page.say(vec![span("! ", theme.warning()), plain("Its name has no date, so it is taken for yesterday's.")]);
    }
    page.gap();
    page.say(counts_line(&plan.batch.counts, theme));
    plan.refusals.iter().for_each(|refusal| page.refuse(refusal, theme));
    if plan.batch.late {
        let later = plan
            .report
            .describe_later_days()
            .map_or("No later day changes".into(), |days| format!("It also changes {days}"));
        page.say(vec![span("! ", theme.warning()), span(format!("This batch is late. {later}"), theme.warning())]);
    }
    page.gap();
    let samples = plan.report.samples.chunk_by(|a, b| a.effect == b.effect).flat_map(|same| same.iter().take(SAMPLES));
    let keys = samples.clone().map(|sample| plain(&sample.key).width()).max().unwrap_or(0).min(20);
    samples.for_each(|sample| page.row(clip(sample_row(sample, keys, theme), 100)));
}

fn sample_row(sample: &Sample, keys: usize, theme: Theme) -> Spans {
    let [new, changed, deleted] = effect_styles(theme);
    let (sign, style) = match sample.effect {
        Effect::New => ("+ ", new),
        Effect::Changed => ("~ ", changed),
        Effect::Deleted => ("- ", deleted),
        Effect::Stale | Effect::Unchanged => ("! ", theme.warning()),
    };
    let field = |FieldChange { column, before, after }: &FieldChange| match sample.effect {
        Effect::New | Effect::Deleted => {
            [vec![plain("  ")], value(before.as_deref().or(after.as_deref()), Default::default(), theme)].concat()
        }
        _ => {
            let [before, after] = differing(before.as_deref(), after.as_deref(), theme);
            [vec![span(format!("  {column} "), theme.faint())], before, vec![span(" → ", theme.faint())], after]
                .concat()
        }
    };
    let stale = (sample.effect == Effect::Stale).then(|| span("  stale, so kept out:", theme.warning()));
    [span(sign, style.bold())]
        .into_iter()
        .chain(fit(vec![plain(&sample.key)], keys))
        .chain(stale)
        .chain(sample.fields.iter().take(12).flat_map(field))
        .collect()
}
