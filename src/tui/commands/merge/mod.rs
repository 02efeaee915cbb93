//! Choosing the batches to merge.

mod attempt;
mod preview;

use std::path::PathBuf;
use std::sync::Arc;

use self::attempt::Attempt;
use crate::error::{AtPath, Error, Result};
use crate::extract::{Batch, find_batches};
use crate::merge;
use crate::model::Moment;
use crate::tui::app::App;
use crate::tui::keymap::Action;
use crate::tui::overlays::{Item, Page, Picker, Purpose};
use crate::tui::screens::Screen;
use crate::tui::text::{Spans, plain, span};
use crate::tui::widgets::figures::describe_batch;
use crate::wording::{counted, for_table};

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
        let row = self.days.selected(&self.session).filter(|_| self.screen == Screen::Days);
        let date = row.filter(|row| row.wants_merge()).map(|row| row.date());
        let catalog = Arc::clone(&self.session.catalog);
        self.wait_for("Merge", move |_| {
            let waiting = match catalog.table().schema().source {
                Some(_) => merge::waiting(catalog.table()).map(|found| found.batches),
                None => Ok(Vec::new()),
            };
            Ok(move |app: &mut Self| app.choose_among_waiting(waiting, date))
        });
    }

    fn choose_among_waiting(&mut self, waiting: Result<Vec<Batch>>, date: Option<Moment>) {
        self.set_waiting(waiting.clone().unwrap_or_default());
        match (waiting, date) {
            (Ok(batches), None) => self.pick_batch(batches, None),
            (Ok(batches), Some(_)) => match batches.into_iter().find(|batch| Some(batch.date) == date) {
                Some(batch) => self.preview_merge(Attempt::new(vec![batch], None)),
                None => self.ask(Purpose::Extract(date)),
            },
            (Err(error), _) => {
                let mut page = Page::new("The table's source cannot be read");
                page.refuse(&for_table(&error, &self.session.path), self.theme);
                page.offer(Action::Enter, "merge another file", move |app| app.ask(Purpose::Extract(date)));
                self.overlay = Some(page.into());
            }
        }
    }

    /// `source` is where the user said that they are, unless they are the waiting ones.
    fn pick_batch(&mut self, batches: Vec<Batch>, source: Option<PathBuf>) {
        let theme = self.theme;
        let newest = self.session.table().merges_in_effect().last().map(|(_, merged)| merged.date);
        let item = |label: Spans, detail: String, batches: &[Batch]| {
            let attempt = Attempt::new(batches.to_vec(), source.clone());
            Item::new(label, vec![span(detail, theme.faint())], |app| app.preview_merge(attempt))
        };
        let mut items = Vec::new();
        for (index, batch) in batches.iter().enumerate() {
            let late = if Some(batch.date) < newest { " late" } else { "" };
            let label = vec![plain(batch.date.to_string()), span(late, theme.warning())];
            items.push(item(label, describe_batch(batch), &batches[index..=index]));
        }
        // Where the list is long, this must be in sight. The cursor still starts on the oldest batch.
        let has_all = batches.len() > 1;
        if has_all {
            items.insert(0, item(vec![plain("All of them")], "oldest first, each as its own run".into(), &batches));
        }
        items.push(Item::new(vec![plain("Another file…")], Spans::new(), |app| app.ask(Purpose::Extract(None))));
        let title = match batches.len() {
            0 => "Merge: no batch is waiting".into(),
            count => format!("Merge: {}", counted(count as u64, "batch")),
        };
        self.overlay = Some(Picker::new(title, "preview", items).starting_at(has_all.into()).into());
    }

    pub(in crate::tui) fn preview_extract(&mut self, path: PathBuf, date: Option<Moment>) -> Result<()> {
        // Standard input is the terminal here, and a pipe would be read twice.
        if path.as_os_str() == "-" || !(path.metadata().at_path(&path)?.is_file() || path.is_dir()) {
            return Err(Error::new("the explorer cannot read a pipe or a device").hint("name a file or a directory"));
        }
        self.wait_for("Merge", move |_| {
            let batches = find_batches(std::slice::from_ref(&path), date)?.batches;
            Ok(move |app: &mut Self| match batches.len() {
                1 => app.preview_merge(Attempt::new(batches, Some(path))),
                _ => app.pick_batch(batches, Some(path)),
            })
        });
        Ok(())
    }
}
