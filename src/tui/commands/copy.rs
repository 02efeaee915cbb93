//! Taking what is on the screen to the clipboard.

use crate::error::Error;
use crate::output::Format;
use crate::query::browse::{Shown, days_as_csv, locations, versions_as_csv};
use crate::tui::app::{App, Request};
use crate::tui::overlays::{Item, Picker};
use crate::tui::screens::{DayRow, Screen};
use crate::tui::text::{clip, plain, span};
use crate::wording::visible;

/// Terminals drop a longer OSC 52 sequence without a word.
const CLIPBOARD: usize = 74_000;
/// More versions than these are surely too long for it.
const MOST_VERSIONS: usize = CLIPBOARD / 8;

/// What each text is called, and the text.
type Texts = Vec<(String, String)>;

impl App {
    pub(in crate::tui) fn choose_copy(&mut self) {
        let texts = match self.screen {
            Screen::Orders => self.texts_of_key(),
            Screen::Days => self.texts_of_day(),
            Screen::Problems => self.texts_of_problem(),
        };
        let item = |(name, text): (String, String)| {
            let sample: String = text.lines().last().unwrap_or_default().chars().take(60).collect();
            let sample = clip(vec![span(sample, self.theme.faint())], 44);
            Item::new(vec![plain(format!("The {name}"))], sample, move |app| app.copy(&name, &text))
        };
        let view = Item::new(vec![plain("The whole view, as CSV")], Vec::new(), Self::copy_view);
        let items = texts.unwrap_or_default().into_iter().map(item).chain([view]).collect();
        self.overlay = Some(Picker::new("Copy", "copy", items).into());
    }

    fn texts_of_key(&mut self) -> Option<Texts> {
        let (history, version) = self.orders.selected()?;
        let (table, column) = (self.orders.listing.catalog().table(), self.orders.columns.current());
        let (schema, versions, shown) = (table.schema(), &history.versions, history.shown?);
        let place = versions.get(version).map_or(shown.place, |stint| stint.place);
        let row = table.row_at(place).text;
        let value = column.text(table, &Shown { place, ..shown }).unwrap_or_default();
        Some(vec![
            ("key".into(), schema.key_label(row)),
            (format!("value of {}", column.name(schema)), value),
            ("change code".into(), schema.shown_code(&schema.split(row))),
            ("file and line".into(), table.locate(place).to_string()),
            ("version, as CSV".into(), versions_as_csv(table, versions.get(version..=version).unwrap_or_default())),
            ("history, as CSV".into(), versions_as_csv(table, &versions[..versions.len().min(MOST_VERSIONS)])),
        ])
    }

    fn texts_of_day(&self) -> Option<Texts> {
        let row = self.days.selected(&self.session)?;
        let date = ("date".into(), row.date().to_string());
        Some(match row {
            DayRow::Waiting(batch) => vec![("batch's path".into(), batch.path().display().to_string())],
            DayRow::Day(day) => vec![date, ("day, as CSV".into(), days_as_csv(std::slice::from_ref(day)))],
            DayRow::Spell(days) => vec![date, ("days, as CSV".into(), days_as_csv(days))],
        })
    }

    fn texts_of_problem(&self) -> Option<Texts> {
        let (found, problem) = self.problems.found.as_ref().zip(self.problems.selected())?;
        let (key, rows) = (problem.key_label(), locations(found.catalog.table(), problem).join("\n"));
        let report = format!("{rows}\n{} {key}: {}", problem.kind, problem.cause);
        Some(vec![("problem".into(), report), ("key".into(), key), ("files and lines".into(), rows)])
    }

    pub(super) fn copy(&mut self, name: &str, text: &str) {
        if text.len() > CLIPBOARD {
            return self.warn(format!("the {name} is too long for a terminal's clipboard: e exports to a file"));
        }
        // Pasted into a shell, a control character could end the paste and run the rest.
        let lines: Vec<_> =
            text.split('\n').map(|line| line.split('\t').map(visible).collect::<Vec<_>>().join("\t")).collect();
        self.requests.push(Request::Copy(lines.join("\n")));
        self.confirm(format!("copied the {name}"));
    }

    fn copy_view(&mut self) {
        let Some(records) = self.records() else { return };
        self.wait_for("Copy", move |job| {
            let mut text = Vec::new();
            let written = records.write(Format::Csv, &job.progress, |piece| {
                text.extend_from_slice(piece);
                if text.len() > CLIPBOARD { Err(Error::cancelled()) } else { Ok(()) }
            });
            if text.len() <= CLIPBOARD {
                written?;
            }
            Ok(move |app: &mut Self| app.copy("view", &String::from_utf8_lossy(&text)))
        });
    }
}
