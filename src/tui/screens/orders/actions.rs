//! Narrowing and ordering the list of keys.

use std::sync::Arc;
use std::time::Instant;

use super::{Columns, KEYS, Landing, Next, VERSIONS};
use crate::model::{Key, Moment, Place};
use crate::query::browse::{Column, Listing, Search, Sort};
use crate::query::filter::Filter;
use crate::tui::app::App;
use crate::tui::jobs::Slot;
use crate::tui::overlays::{Item, Picker};
use crate::tui::screens::Screen;
use crate::tui::text::{clip, plain, span, value};
use crate::tui::widgets::Move;

impl App {
    /// Lists the keys anew, in the background. The old rows stay until the new ones have got to `landing`.
    pub(in crate::tui) fn relist(&mut self, landing: Landing) {
        let (view, catalog) = (self.orders.view(&self.session), Arc::clone(&self.session.catalog));
        // A place that the last listing never got to is still the user's.
        let landing = match (landing, self.orders.next.take()) {
            (Landing::Kept, Some(unfinished)) => unfinished.landing,
            (landing, _) => landing,
        };
        let listing = Listing::new(Arc::clone(&catalog));
        self.orders.next = Some(Next { listing, view: view.clone(), landing, since: Instant::now() });
        self.jobs.start(Slot::List, move |job| {
            let listed = view.list(&catalog, &job.progress, |piece| job.post(|app| app.orders.take(Some(piece))));
            job.post(|app| app.orders.take(None));
            listed
        });
    }

    pub fn search(&mut self, text: &str) {
        self.orders.search = Search::new(text).map(Arc::new);
        self.relist(Landing::Top);
    }

    pub(in crate::tui) fn add_filter(&mut self, text: String) {
        match Filter::parse(&text, self.session.table().schema()) {
            Ok(_) if self.orders.filters.iter().any(|(known, _)| *known == text) => {}
            Ok(filter) => {
                self.orders.filters.push((text, filter));
                self.relist(Landing::Kept);
            }
            Err(mistake) => self.fail(&mistake.into()),
        }
    }

    pub(in crate::tui) fn filter_on_value(&mut self) {
        let Some(shown) = self.orders.selected().and_then(|(history, _)| history.shown) else { return };
        let (table, column) = (self.orders.listing.catalog().table(), self.orders.columns.current());
        let term = column.term(table.schema(), column.text(table, &shown).as_deref());
        self.add_filter(match column {
            Column::Data(at) if shown.is_deleted && self.session.status == Some(at) => "is:deleted".into(),
            Column::Data(_) if shown.is_deleted => format!("is:deleted {term}"),
            _ => term,
        });
    }

    /// Drops the search, else the last filter, else the sort, and else returns to now.
    pub(in crate::tui) fn widen_view(&mut self) {
        let orders = &mut self.orders;
        if orders.search.take().is_some() || orders.filters.pop().is_some() || orders.sort.take().is_some() {
            self.relist(Landing::Kept);
        } else if !self.session.as_of.is_open() {
            self.travel_to(Moment::OPEN);
        }
    }

    pub(in crate::tui) fn cycle_sort(&mut self) {
        let column = self.orders.columns.current();
        self.orders.sort = match self.orders.sort.filter(|sort| sort.column == column) {
            None => Some(Sort { column, descending: false }),
            Some(sort) => (!sort.descending).then_some(Sort { column, descending: true }),
        };
        self.relist(Landing::Top);
    }

    /// Along the columns or, in the other panes, along the timeline.
    pub(in crate::tui) fn step_sideways(&mut self, step: isize) {
        if *self.pane() == KEYS { self.orders.columns.step(step) } else { self.orders.go(VERSIONS, Move::By(-step)) }
    }

    pub(in crate::tui) fn hide_column(&mut self) {
        if !self.orders.columns.hide() {
            self.warn("the key cannot be hidden");
        }
    }

    pub(in crate::tui) fn pick_column(&mut self) {
        let shown = self.orders.selected().and_then(|(history, _)| history.shown);
        let (table, columns, theme) = (self.orders.listing.catalog().table(), &self.orders.columns, self.theme);
        let item = |(index, &column): (usize, &Column)| {
            let mut label = vec![plain(column.name(table.schema()))];
            label.extend(columns.hidden.contains(&column).then(|| span(" (hidden)", theme.faint())));
            let example = shown.map(|shown| value(column.text(table, &shown).as_deref(), theme.faint(), theme));
            Item::new(label, clip(example.unwrap_or_default(), 32), move |app| {
                app.orders.columns.hidden.remove(&column);
                app.orders.columns.cursor = index;
                *app.pane() = KEYS;
            })
        };
        let items = columns.all.iter().enumerate().map(item).collect();
        self.overlay = Some(Picker::new("Columns", "go there", items).starting_at(columns.cursor).into());
    }

    pub(in crate::tui) fn use_as_status(&mut self) {
        let schema = self.session.table().schema();
        match self.orders.columns.current() {
            Column::Data(at) if !schema.key_at.contains(&at) => {
                self.confirm(format!(
                    "{} is now the status: it colours timelines, and flows follow it",
                    schema.name(at)
                ));
                self.session.set_status(at);
                let hidden = std::mem::take(&mut self.orders.columns.hidden);
                self.orders.columns = Columns::new(&self.session);
                self.orders.columns.hidden = hidden;
                self.read_day();
            }
            _ => self.warn("the status is a data column other than the key: → moves to one"),
        }
    }

    pub(in crate::tui) fn mark_version(&mut self) {
        let Some((_, version)) = self.orders.selected().filter(|(history, _)| history.versions.len() > 1) else {
            return self.warn("there is no other version to compare with");
        };
        self.orders.mark = (self.orders.mark != Some(version)).then_some(version);
        *self.pane() = (*self.pane()).max(VERSIONS);
        if self.orders.mark.is_some() {
            self.confirm(format!("marked v{}: ↑ and ↓ choose the version to compare it with", version + 1));
        }
    }

    /// Shows a key's timeline with this row's version selected, whatever was filtered out.
    pub(in crate::tui) fn go_to_key(&mut self, key: Key, row: Place, from: Moment) {
        self.orders.wanted = Some(row);
        self.orders.search = None;
        self.orders.sort = None;
        self.orders.filters.clear();
        if self.session.as_of < from {
            self.session.as_of = Moment::OPEN;
        }
        (self.came_from, self.screen) = (Some(self.screen), Screen::Orders);
        *self.pane() = VERSIONS;
        self.relist(Landing::At(key));
    }
}
