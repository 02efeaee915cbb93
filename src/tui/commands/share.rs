//! Taking what is on the screen away: to the clipboard, or to a new file.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use crate::audit::{self, Problem};
use crate::error::{AtPath, Error, Result};
use crate::model::Chain;
use crate::output::{Cell, Encoder, Encoding, Format};
use crate::progress::Progress;
use crate::query::browse::{Catalog, Column, Listing, Shown, Stint};
use crate::query::days::Day;
use crate::query::export::{cells, column_names};
use crate::store::Table;
use crate::tui::app::{App, Request};
use crate::tui::jobs::Slot;
use crate::tui::overlays::{Item, Picker, Purpose};
use crate::tui::screens::{DayRow, Screen};
use crate::tui::text::{clip, plain, span};
use crate::wording::{counted, visible};

/// Terminals drop a longer OSC 52 sequence without a word.
const CLIPBOARD: usize = 74_000;
const FORMATS: [(&str, Format); 4] =
    [("csv", Format::Csv), ("tsv", Format::Tsv), ("json", Format::Json), ("jsonl", Format::Json)];
const DAY_COLUMNS: [&str; 6] = ["date", "open_before", "new", "changed", "deleted", "open_after"];

type Sink<'s> = &'s mut dyn FnMut(&[u8]) -> Result<()>;
/// Encodes a view, header first, and returns the number of its rows.
type Rows = Box<dyn FnOnce(Format, &Progress, Sink<'_>) -> Result<usize> + Send>;

impl App {
    pub(in crate::tui) fn choose_copy(&mut self) {
        let texts = match self.screen {
            Screen::Orders => self.texts_of_key(),
            Screen::Days => match self.days.selected(&self.session) {
                Some(DayRow::Day(day)) => vec![
                    ("date".into(), day.date.to_string()),
                    ("day, as CSV".into(), csv(DAY_COLUMNS, [day_cells(day)])),
                ],
                Some(DayRow::Waiting(batch)) => vec![("batch's path".into(), batch.path().display().to_string())],
                None => Vec::new(),
            },
            Screen::Problems => self.texts_of_problem(),
        };
        let theme = self.theme;
        let item = |(name, text): (String, String)| {
            let sample = text.lines().last().unwrap_or_default().chars().take(60).collect::<String>();
            Item::new(vec![plain(format!("The {name}"))], clip(vec![span(sample, theme.faint())], 44), move |app| {
                app.copy(&name, text)
            })
        };
        let view = Item::new(vec![plain("The whole view, as CSV")], Vec::new(), Self::copy_view);
        self.overlay = Some(Picker::new("Copy", "copy", texts.into_iter().map(item).chain([view]).collect()).into());
    }

    fn texts_of_key(&mut self) -> Vec<(String, String)> {
        let Some((history, version)) = self.orders.selected() else { return Vec::new() };
        let (table, column) = (self.orders.listing.catalog().table(), self.orders.columns.current());
        let (schema, Some(shown)) = (table.schema(), history.shown) else { return Vec::new() };
        let place = history.versions.get(version).map_or(shown.place, |stint| stint.place);
        let row = table.row_at(place).text;
        let as_csv = |stints: &[Stint]| {
            let versions =
                stints.iter().take(CLIPBOARD / 8).filter_map(|stint| table.version(table.row_at(stint.place)).ok());
            csv(column_names(schema, true), versions.map(|version| cells(table, &version, true).collect()))
        };
        vec![
            ("key".into(), schema.key_label(row)),
            (
                format!("value of {}", column.name(schema)),
                column.text(table, &Shown { place, ..shown }).unwrap_or_default(),
            ),
            ("change code".into(), schema.shown_code(&schema.split(row))),
            ("file and line".into(), table.locate(place).to_string()),
            ("version, as CSV".into(), as_csv(history.versions.get(version..=version).unwrap_or_default())),
            ("history, as CSV".into(), as_csv(&history.versions)),
        ]
    }

    fn texts_of_problem(&self) -> Vec<(String, String)> {
        let Some((found, problem)) = self.problems.found.as_ref().zip(self.problems.selected()) else {
            return Vec::new();
        };
        let (key, rows) = (problem.key_label(), locations(found.catalog.table(), problem).join("\n"));
        let report = format!("{rows}\n{} {key}: {}", problem.kind, problem.cause);
        vec![("problem".into(), report), ("key".into(), key), ("files and lines".into(), rows)]
    }

    fn copy(&mut self, name: &str, text: String) {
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
        let Some(rows) = self.rows() else { return };
        self.wait_for("Copy", move |job| {
            let mut text = Vec::new();
            let written = rows(Format::Csv, &job.progress, &mut |piece| {
                text.extend_from_slice(piece);
                if text.len() > CLIPBOARD { Err(Error::cancelled()) } else { Ok(()) }
            });
            if text.len() <= CLIPBOARD {
                written?;
            }
            Ok(move |app: &mut Self| app.copy("view", String::from_utf8_lossy(&text).into_owned()))
        });
    }

    /// What the screen lists, unless that is still being worked out.
    fn rows(&mut self) -> Option<Rows> {
        let fixed = |names: &'static [&'static str], rows: Vec<Vec<Cell<'static>>>| -> Rows {
            Box::new(move |format, _, sink| {
                sink(&encode(format, names.iter().copied(), rows.iter().cloned())).map(|()| rows.len())
            })
        };
        let rows = match self.screen {
            Screen::Orders => return self.whole_listing().map(|listing| self.rows_of_keys(listing)),
            Screen::Days => {
                self.days.days.as_ref().map(|days| fixed(&DAY_COLUMNS, days.iter().map(day_cells).collect()))
            }
            Screen::Problems => self.problems.found.as_ref().map(|found| problem_rows(Arc::clone(&found.catalog))),
        };
        if rows.is_none() {
            self.warn("the list is still being read: try again when it is whole");
        }
        rows
    }

    /// The version that is shown of each key. Its end tells a deleted key from an open one.
    fn rows_of_keys(&self, listing: Listing) -> Rows {
        let (moment, hidden) = (self.session.as_of, self.orders.columns.hidden.clone());
        Box::new(move |format, progress, sink| {
            let (table, schema) = (listing.catalog().table(), listing.catalog().table().schema());
            let is_kept = |index: usize| schema.data.get(index).is_none_or(|&at| !hidden.contains(&Column::Data(at)));
            let kept: Vec<bool> = (0..column_names(schema, true).len()).map(is_kept).collect();
            let encoding = Encoding::new(format, true, only(&kept, column_names(schema, true)));
            let visit = |(encoder, count): &mut (Encoder<'_>, usize), chain: &Chain<'_>| {
                if let Some(version) = Shown::of(schema, chain, moment).and_then(|shown| shown.version) {
                    encoder.row(only(&kept, cells(table, &chain.versions[version], true)));
                    *count += 1;
                }
            };
            let mut rows = 0;
            sink(&encoding.head())?;
            listing.each_chain(
                "exporting",
                progress,
                || (encoding.encoder(), 0),
                visit,
                |(encoder, count)| {
                    rows += count;
                    sink(&encoder.finish())
                },
            )?;
            Ok(rows)
        })
    }

    pub(in crate::tui) fn ask_for_export(&mut self) {
        if !self.is_writing() {
            self.ask(Purpose::Export);
        }
    }

    pub(in crate::tui) fn export_name(&self) -> String {
        let ending = match self.screen {
            Screen::Orders if self.session.as_of.is_open() => String::new(),
            Screen::Orders => format!("-{}", self.session.as_of.date()),
            Screen::Days => "-days".into(),
            Screen::Problems => "-problems".into(),
        };
        format!("{}{ending}.csv", self.session.name)
    }

    pub(in crate::tui) fn export(&mut self, typed: &str) -> Result<()> {
        let name = if typed.is_empty() { self.export_name() } else { typed.into() };
        let path = self.path_of(&name);
        let format =
            FORMATS.iter().find(|(ending, _)| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending)));
        let &(_, format) = format
            .ok_or_else(|| Error::new("the name's ending chooses the format").hint("end it in .csv, .tsv or .json"))?;
        let directory = path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
        let directory = directory.canonicalize().at_path(directory)?;
        if self.tables.iter().filter_map(|table| table.canonicalize().ok()).any(|table| directory.starts_with(table)) {
            return Err(Error::new("a file inside a table's directory would be read as its rows")
                .hint("give a path outside it"));
        }
        let Some(rows) = self.rows() else { return Ok(()) };
        let mut file = File::create_new(&path).map_err(|error| match error.kind() {
            std::io::ErrorKind::AlreadyExists => Error::new(format!("{name} already exists")).hint("give a new name"),
            _ => Error::from(error).at(&name),
        })?;
        self.jobs.start(Slot::Write, move |job| {
            let written = rows(format, &job.progress, &mut |piece| file.write_all(piece).at_path(&path));
            let count = written.inspect_err(|_| _ = fs::remove_file(&path))?;
            job.post(move |app| app.confirm(format!("exported {} to {name}", counted(count as u64, "row"))));
            Ok(())
        });
        Ok(())
    }
}

fn only<T>(kept: &[bool], items: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
    items.into_iter().zip(kept).filter(|(_, is_kept)| **is_kept).map(|(item, _)| item)
}

fn encode<'c>(
    format: Format,
    names: impl IntoIterator<Item = impl Into<String>>,
    rows: impl IntoIterator<Item = Vec<Cell<'c>>>,
) -> Vec<u8> {
    let encoding = Encoding::new(format, true, names);
    let mut encoder = encoding.encoder();
    rows.into_iter().for_each(|row| encoder.row(row));
    [encoding.head(), encoder.finish()].concat()
}

fn csv<'c>(
    names: impl IntoIterator<Item = impl Into<String>>,
    rows: impl IntoIterator<Item = Vec<Cell<'c>>>,
) -> String {
    String::from_utf8_lossy(&encode(Format::Csv, names, rows)).into_owned()
}

fn day_cells(day: &Day) -> Vec<Cell<'static>> {
    let figures = [day.open_before, day.new, day.changed, day.deleted, day.open_after];
    [Cell::shown(day.date)].into_iter().chain(figures.map(Cell::from)).collect()
}

fn locations(table: &Table, problem: &Problem) -> Vec<String> {
    problem.file.iter().cloned().chain(problem.rows.iter().map(|&row| table.locate(row).to_string())).collect()
}

/// The table is checked again, because the screen lists only so many.
fn problem_rows(catalog: Arc<Catalog>) -> Rows {
    Box::new(move |format, progress, sink| {
        let (encoding, mut count) = (Encoding::new(format, true, ["kind", "key", "rows", "cause", "repair"]), 0);
        sink(&encoding.head())?;
        audit::check(catalog.table(), progress, |problem| {
            let (mut encoder, rows) = (encoding.encoder(), locations(catalog.table(), &problem).join(" "));
            encoder.row(
                [problem.kind.to_string(), problem.key_label(), rows, problem.cause, problem.repair].map(Cell::from),
            );
            count += 1;
            sink(&encoder.finish())
        })?;
        Ok(count)
    })
}
