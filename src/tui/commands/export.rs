//! Writing what a screen lists to a new file.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use super::analyse::STILL_READING;
use crate::error::{AtPath, Error, Result};
use crate::merge::source_of;
use crate::output::Format;
use crate::query::browse::Records;
use crate::tui::app::App;
use crate::tui::jobs::Slot;
use crate::tui::overlays::Purpose;
use crate::tui::screens::Screen;
use crate::wording::counted;

impl App {
    /// What the screen lists, unless that is still being worked out.
    pub(super) fn records(&mut self) -> Option<Records> {
        let records = match self.screen {
            Screen::Orders => Some(Records::Keys {
                listing: self.whole_listing()?,
                moment: self.session.as_of,
                hidden: self.orders.columns.hidden.clone(),
            }),
            Screen::Days => self.days.days.clone().map(Records::Days),
            Screen::Problems => self.problems.found.as_ref().map(|found| Records::Problems(Arc::clone(&found.catalog))),
        };
        if records.is_none() {
            self.warn(STILL_READING);
        }
        records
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
        let format = format_of(&path)?;
        self.ensure_not_read_as_data(&path)?;
        let Some(records) = self.records() else { return Ok(()) };
        let mut file = File::create_new(&path).map_err(|error| match error.kind() {
            io::ErrorKind::AlreadyExists => Error::new(format!("{name} already exists")).hint("give a new name"),
            _ => Error::from(error).at(&name),
        })?;
        self.jobs.start(Slot::Write, move |job| {
            let written = records.write(format, &job.progress, |piece| file.write_all(piece).at_path(&path));
            if written.is_err() {
                let _ = fs::remove_file(&path);
            }
            let rows = counted(written?, "row");
            job.post(move |app| app.confirm(format!("exported {rows} to {name}")));
            Ok(())
        });
        Ok(())
    }

    fn ensure_not_read_as_data(&self, path: &Path) -> Result<()> {
        let directory = path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
        let directory = directory.canonicalize().at_path(directory)?;
        let is_inside = |outer: &Path| outer.canonicalize().is_ok_and(|outer| directory.starts_with(outer));
        let cause = if self.tables.iter().any(|table| is_inside(table)) {
            "a file inside a table's directory would be read as its rows"
        } else if source_of(self.session.table()).is_ok_and(|source| is_inside(&source)) {
            "a file inside the table's source could be merged as a batch"
        } else {
            return Ok(());
        };
        Err(Error::new(cause).hint("give a path outside it"))
    }
}

fn format_of(path: &Path) -> Result<Format> {
    match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("csv") => Ok(Format::Csv),
        Some("tsv") => Ok(Format::Tsv),
        Some("json" | "jsonl") => Ok(Format::Json),
        _ => Err(Error::new("the name's ending chooses the format").hint("end it in .csv, .tsv or .json")),
    }
}
