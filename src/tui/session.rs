//! The open table, as all the screens see it.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ratatui::style::Style;

use super::text::{Spans, value};
use super::theme::Theme;
use crate::define::{self, Options};
use crate::error::Result;
use crate::extract::Batch;
use crate::format::digest;
use crate::model::Moment;
use crate::query::browse::Catalog;
use crate::query::days::status_column;
use crate::store::Table;
use crate::wording::counted;

/// Statuses beyond these take their colour from their text.
const REMEMBERED: usize = 64;

pub struct Session {
    /// As it was found or given.
    pub path: PathBuf,
    pub name: String,
    pub catalog: Arc<Catalog>,
    pub assumed: Vec<String>,
    /// The column that colours the timelines.
    pub status: Option<usize>,
    /// [`Moment::OPEN`] for now.
    pub as_of: Moment,
    pub waiting: Vec<Batch>,
    /// In the order in which they first appeared, which gives each its colour.
    statuses: RefCell<Vec<String>>,
}

impl Session {
    pub fn open(path: &Path, options: &Options) -> Result<Self> {
        let opened = define::open(path, options)?;
        let status = status_column(&opened.table);
        let statuses = stages_in(&opened.table, status).into();
        Ok(Self {
            path: path.into(),
            name: Table::name_of(path),
            status,
            catalog: Arc::new(Catalog::new(opened.table)),
            assumed: opened.assumed,
            as_of: Moment::OPEN,
            waiting: Vec::new(),
            statuses,
        })
    }

    pub fn table(&self) -> &Table {
        self.catalog.table()
    }

    /// Takes over what the user has chosen or seen in an earlier state of the table.
    pub fn follow(&mut self, earlier: &Self) {
        self.status = earlier.status;
        self.as_of = earlier.as_of;
        self.waiting = earlier.waiting.clone();
        self.statuses = earlier.statuses.clone();
    }

    /// What one key stands for: `order`, if the key column is `order_id`.
    fn noun(&self) -> String {
        let schema = self.table().schema();
        let name = if let [at] = schema.key_at[..] { schema.name(at).to_lowercase() } else { String::new() };
        let stem = ["_id", "_no", "_key", "_code"].iter().find_map(|ending| name.strip_suffix(ending));
        // Only where adding an s makes the plural.
        let is_regular = |stem: &&str| {
            (3..=12).contains(&stem.len())
                && stem.bytes().all(|byte| byte.is_ascii_lowercase())
                && !stem.ends_with(['s', 'y', 'x', 'h'])
        };
        stem.filter(is_regular).unwrap_or("key").into()
    }

    /// Such as `9,214 orders`.
    pub fn count(&self, keys: usize) -> String {
        counted(keys as u64, &self.noun())
    }

    /// Such as `Orders`.
    pub fn heading(&self) -> String {
        let noun = self.noun();
        format!("{}{}s", noun[..1].to_uppercase(), &noun[1..])
    }

    /// The date of [`Session::as_of`], with its time unless that is the end of the day.
    pub fn as_of_label(&self) -> String {
        match self.as_of {
            moment if moment.is_open() => "now".into(),
            moment if moment == moment.end_of_day() => moment.date().to_string(),
            moment => moment.to_string(),
        }
    }

    /// The lifecycle's stages, and the other statuses that have been shown.
    pub fn statuses(&self) -> Vec<String> {
        self.statuses.borrow().clone()
    }

    /// Forgets the statuses of the column before.
    pub fn set_status(&mut self, at: usize) {
        self.status = Some(at);
        self.statuses = stages_in(self.table(), self.status).into();
    }

    pub fn colour_of(&self, status: &str, theme: Theme) -> Style {
        let mut statuses = self.statuses.borrow_mut();
        let place = statuses.iter().position(|known| known == status).unwrap_or(statuses.len());
        if place == REMEMBERED {
            return theme.series(digest(status.as_bytes()) as usize);
        }
        if place == statuses.len() {
            statuses.push(status.into());
        }
        theme.series(place)
    }

    /// `None` in a table without a status column.
    pub fn status_of(&self, row: &[u8]) -> Option<String> {
        let schema = self.table().schema();
        Some(schema.text(&schema.split(row), self.status?).unwrap_or("NULL".into()).into_owned())
    }

    /// A version's colour: its status's or, without a status column, one that its neighbours do not have.
    pub fn colour(&self, row: &[u8], version: usize, theme: Theme) -> Style {
        match self.status_of(row) {
            _ if self.table().schema().marks_delete(row) => theme.faint(),
            Some(status) => self.colour_of(&status, theme),
            None => theme.series(version % 4),
        }
    }

    /// A row's value in a column, in its colour if it is the status.
    pub fn cell(&self, row: &[u8], at: usize, theme: Theme) -> Spans {
        let schema = self.table().schema();
        let style = if self.status == Some(at) { self.colour(row, 0, theme) } else { Style::new() };
        value(schema.text(&schema.split(row), at).as_deref(), style, theme)
    }
}

fn stages_in(table: &Table, column: Option<usize>) -> Vec<String> {
    let lifecycle = table.schema().lifecycle.as_ref().filter(|_| table.schema().lifecycle_at == column);
    lifecycle.map(|lifecycle| lifecycle.stages.clone()).unwrap_or_default()
}
