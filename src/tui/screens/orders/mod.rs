//! Keys with a small timeline each, the selected key's versions, and what one of them changed.

mod actions;
mod columns;
mod fields;
mod keys;
mod travel;
mod versions;

use std::cell::LazyCell;
use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ratatui::layout::Rect;

use self::columns::Columns;
use super::Focus;
use crate::audit::Auditor;
use crate::model::{Key, Moment, Place};
use crate::query::browse::{History, Listing, Piece, Search, Sort, View};
use crate::query::filter::Filter;
use crate::tui::jobs::discard;
use crate::tui::session::Session;
use crate::tui::widgets::{Canvas, Cursor, Move, split_left, split_top};
use crate::wording::grouped;

const KEYS: usize = 0;
const VERSIONS: usize = 1;
const FIELDS: usize = 2;
/// How long old rows stay while a new listing is still empty, so that typing does not make the list flash.
const PATIENCE: Duration = Duration::from_millis(100);
const CACHED_HISTORIES: usize = 1_000;

pub struct Orders {
    pub listing: Listing,
    /// The listing that takes over once it has got to the user's place.
    next: Option<Next>,
    state: State,
    pub search: Option<Arc<Search>>,
    /// Each with its text.
    pub filters: Vec<(String, Filter)>,
    /// The filter that is being typed.
    pub draft: Option<Filter>,
    sort: Option<Sort>,
    /// The key to go back to if the prompt is cancelled.
    pub before_prompt: Option<Key>,
    pub columns: Columns,
    /// One for each pane. Versions are listed newest first.
    cursors: [Cursor; 3],
    /// The key that the other panes' cursors belong to, and its number of versions.
    detailed: Option<(Key, usize)>,
    /// The row whose version is selected when its key next is.
    wanted: Option<Place>,
    /// The version that others are compared with.
    pub mark: Option<usize>,
    /// By each chain's first row.
    histories: HashMap<Place, Rc<History>>,
    /// The moment that the listing is of.
    moment: Moment,
}

/// Where the cursor is in a new listing.
#[derive(Clone)]
pub enum Landing {
    Top,
    Kept,
    At(Key),
}

struct Next {
    listing: Listing,
    view: View,
    landing: Landing,
    since: Instant,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// Some rows as they lie in one file, while the table is sorted.
    Provisional,
    Growing,
    Complete,
}

impl Orders {
    pub fn new(session: &Session) -> Self {
        Self {
            listing: Listing::new(Arc::clone(&session.catalog)),
            next: None,
            state: State::Growing,
            search: None,
            filters: Vec::new(),
            draft: None,
            sort: None,
            before_prompt: None,
            columns: Columns::new(session),
            cursors: Default::default(),
            detailed: None,
            wanted: None,
            mark: None,
            histories: HashMap::new(),
            moment: Moment::OPEN,
        }
    }

    /// Lets go of the table in the background.
    pub fn release(&self) {
        discard(self.listing.clone());
    }

    pub fn view(&self, session: &Session) -> View {
        let filters = self.filters.iter().map(|(_, filter)| filter).chain(&self.draft).cloned().collect();
        View { moment: session.as_of, filters, search: self.search.clone(), sort: self.sort }
    }

    /// Whether the listing is all that the view has.
    pub fn is_complete(&self) -> bool {
        self.state == State::Complete && self.next.is_none()
    }

    /// Such as `412 of 9,214 orders`.
    pub fn count(&self, session: &Session) -> String {
        let (listed, all) = (self.listing.len(), self.listing.catalog().keys());
        match self.state {
            State::Provisional => "first rows · provisional".into(),
            _ if !self.is_complete() => {
                format!("{} so far", session.count(self.next.as_ref().map_or(listed, |next| next.listing.len())))
            }
            _ if listed < all => format!("{} of {}", grouped(listed as u64), session.count(all)),
            _ => session.count(listed),
        }
    }

    pub fn show_provisional(&mut self, rows: Piece) {
        let is_unnarrowed = self.search.is_none() && self.filters.is_empty() && self.draft.is_none();
        if self.listing.is_empty() && self.state == State::Growing && is_unnarrowed {
            self.listing.add(rows);
            self.state = State::Provisional;
        }
    }

    /// Takes the listing's next piece, or `None` at its end.
    fn take(&mut self, piece: Option<Piece>) {
        let is_last = piece.is_none();
        match (&mut self.next, piece) {
            (Some(next), Some(piece)) => _ = next.listing.add(piece),
            (None, Some(piece)) => self.cursors[KEYS].make_room(self.listing.add(piece), self.listing.len()),
            (_, None) => {}
        }
        if let Some(index) = self.landing_in_next(is_last)
            && let Some(next) = self.next.take()
        {
            discard(std::mem::replace(&mut self.listing, next.listing));
            if self.moment != next.view.moment || next.view.search.is_some() || self.wanted.is_some() {
                self.detailed = None;
            }
            (self.state, self.moment) = (State::Growing, next.view.moment);
            self.histories.clear();
            self.cursors[KEYS].follow(index);
        }
        if is_last {
            self.state = State::Complete;
        }
    }

    /// Where the cursor goes in the next listing, if that is ready to be shown.
    fn landing_in_next(&self, is_complete: bool) -> Option<usize> {
        let (next, index) = (self.next.as_ref()?, self.cursors[KEYS].index);
        let key = match &next.landing {
            Landing::Top => None,
            Landing::Kept => self.selected_key().filter(|_| self.state != State::Provisional),
            Landing::At(key) => Some(key.clone()),
        };
        match key {
            None => (is_complete || !next.listing.is_empty() || next.since.elapsed() > PATIENCE).then_some(0),
            Some(key) if next.view.is_in_key_order() => {
                next.listing.seek(&key).or(is_complete.then(|| next.listing.len().saturating_sub(1)))
            }
            Some(key) => is_complete
                .then(|| next.listing.position(&key).unwrap_or(index.min(next.listing.len().saturating_sub(1)))),
        }
    }

    /// The selected key, unless it is merely the first.
    pub fn chosen_key(&self) -> Option<Key> {
        self.selected_key().filter(|_| self.cursors[KEYS].index > 0 || self.search.is_some())
    }

    pub fn selected_key(&self) -> Option<Key> {
        self.listing.key(self.cursors[KEYS].index)
    }

    /// Of the keys at these positions.
    fn histories(&mut self, positions: Range<usize>) -> Vec<Rc<History>> {
        let catalog = self.listing.catalog();
        let auditor = LazyCell::new(|| Auditor::new(catalog.table()));
        if self.histories.len() > CACHED_HISTORIES {
            self.histories.clear();
        }
        let read = |places| {
            let chain = catalog.chain(places);
            let problems = if self.state == State::Provisional { Vec::new() } else { auditor.problems(&chain) };
            let kinds = problems.iter().map(|problem| problem.kind).collect();
            Rc::new(History::of(catalog.table().schema(), &chain, self.moment, kinds))
        };
        let chains = positions.filter_map(|position| self.listing.places(position));
        chains.map(|places| Rc::clone(self.histories.entry(places[0]).or_insert_with(|| read(places)))).collect()
    }

    /// The selected key's history, and its selected version, which is 0 if it has none.
    pub fn selected(&mut self) -> Option<(Rc<History>, usize)> {
        let position = self.cursors[KEYS].index;
        let history = self.histories(position..position + 1).pop()?;
        let newest = history.versions.len().saturating_sub(1);
        let detailed = Some((self.selected_key()?, history.versions.len()));
        if self.detailed != detailed {
            self.cursors[VERSIONS].index = newest - self.version_to_open(&history).unwrap_or(newest);
            self.cursors[FIELDS] = Cursor::default();
            self.wanted = self.wanted.filter(|_| self.next.is_some());
            self.mark = None;
            self.detailed = detailed;
        }
        Some((history, newest.saturating_sub(self.cursors[VERSIONS].index)))
    }

    /// The version that was asked for, else the newest that fits the search best, else the one that the list shows.
    fn version_to_open(&self, history: &History) -> Option<usize> {
        if let Some(wanted) = history.versions.iter().position(|stint| Some(stint.place) == self.wanted) {
            return Some(wanted);
        }
        let (table, shown) = (self.listing.catalog().table(), history.shown?.version?);
        let Some(search) = &self.search else { return Some(shown) };
        let fit = |version: usize| Some((search.fit(table.schema(), history.row(table, version))?, version));
        let best = (0..=shown).rev().filter_map(fit).min_by_key(|&(fit, _)| fit);
        Some(best.map_or(shown, |(_, version)| version))
    }

    pub fn go(&mut self, pane: usize, step: Move) {
        let versions = self.selected().map_or(0, |(history, _)| history.versions.len());
        self.cursors[pane].go(step, [self.listing.len(), versions, usize::MAX][pane]);
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, focus: Focus, session: &Session) {
        let (keys, right) =
            split_left(area, usize::from(area.width) / 2 + usize::from(area.width.saturating_sub(100)) / 8);
        let height = usize::from(area.height);
        let count = self.selected().map_or(0, |(history, _)| history.versions.len());
        let usual = (height / 6).clamp(4, 8);
        let (versions, fields) =
            split_top(right, 5 + if focus.pane == VERSIONS { count.min(height / 3).max(usual) } else { usual });
        let [keys, versions, fields] = focus.share(area, [keys, versions, fields]);
        self.draw_keys(canvas, keys, focus, session);
        self.draw_versions(canvas, versions, focus, session);
        self.draw_fields(canvas, fields, focus, session);
    }
}
