//! What each day did to the table, worked out from the rows, and the batches that are waiting.

mod chart;
mod detail;

use std::collections::HashMap;
use std::sync::Arc;

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use super::{Focus, Screen};
use crate::extract::Batch;
use crate::model::{Moment, Place};
use crate::query::browse::Listing;
use crate::query::days::{Day, Transitions, key_day};
use crate::tui::app::App;
use crate::tui::jobs::{Slot, discard};
use crate::tui::session::Session;
use crate::tui::text::{Spans, fit, fit_right, plain, span, width};
use crate::tui::theme::Theme;
use crate::tui::widgets::{Canvas, Cursor, Move, Target, split_left, split_top};
use crate::wording::{counted, grouped};

const LIST: usize = 0;
const SUMMARY: usize = 1;
const KEYS: usize = 2;

#[derive(Default)]
pub struct Days {
    /// Oldest first. `None` until they are first counted.
    pub days: Option<Vec<Day>>,
    /// The table has changed since they were.
    pub is_stale: bool,
    /// One for each pane. The list has the waiting batches, and then the days, each newest first.
    cursors: [Cursor; 3],
    detail: Option<Detail>,
}

/// The keys that one day touched.
struct Detail {
    date: Moment,
    keys: Listing,
    transitions: Transitions,
    is_complete: bool,
    /// Those in sight, by each chain's first row. A long chain is too slow to read for every frame.
    changes: HashMap<Place, detail::Change>,
}

#[derive(Clone, Copy)]
pub enum Row<'a> {
    Waiting(&'a Batch),
    Day(&'a Day),
}

impl Row<'_> {
    pub fn date(self) -> Moment {
        match self {
            Self::Waiting(batch) => batch.date,
            Self::Day(day) => day.date,
        }
    }
}

impl Days {
    fn rows<'a>(&'a self, session: &'a Session) -> impl Iterator<Item = Row<'a>> {
        session.waiting.iter().rev().map(Row::Waiting).chain(self.days.iter().flatten().rev().map(Row::Day))
    }

    fn len(&self, session: &Session) -> usize {
        session.waiting.len() + self.days.as_ref().map_or(0, Vec::len)
    }

    pub fn selected<'a>(&'a self, session: &'a Session) -> Option<Row<'a>> {
        self.days.as_ref().and(self.rows(session).nth(self.cursors[LIST].index))
    }

    /// The selected row's date, and whether it is a waiting batch.
    fn place(&self, session: &Session) -> Option<(Moment, bool)> {
        self.selected(session).map(|row| (row.date(), matches!(row, Row::Waiting(_))))
    }

    /// Selects that batch if it still waits, and else the last day that is not after it.
    fn return_to(&mut self, (date, is_waiting): (Moment, bool), session: &Session) {
        let is_it = |row: Row<'_>| match row {
            Row::Waiting(batch) => is_waiting && batch.date == date,
            Row::Day(day) => day.date <= date,
        };
        let index = self.rows(session).position(is_it);
        self.cursors[LIST].index = index.unwrap_or(self.len(session).saturating_sub(1));
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect, focus: Focus, session: &Session) {
        let is_tall = area.height >= 30;
        let (chart, rest) = split_top(area, if is_tall { usize::from(area.height) / 4 + 1 } else { 0 });
        let (left, right) = split_left(rest, (usize::from(area.width) / 2).min(58));
        let (chart, list) =
            if is_tall { (chart, left) } else { split_top(left, if area.height >= 18 { 8 } else { 0 }) };
        let (summary, keys) = split_top(right, (usize::from(right.height) * 5 / 9).min(15));
        let [list, summary, keys] = focus.share(area, [list, summary, keys]);
        if !focus.is_alone {
            self.draw_chart(canvas, chart, session);
        }
        self.draw_list(canvas, list, focus, session);
        self.draw_summary(canvas, summary, focus, session);
        self.draw_keys(canvas, keys, focus, session);
    }

    fn draw_list(&mut self, canvas: &mut Canvas<'_>, area: Rect, focus: Focus, session: &Session) {
        let (theme, len) = (canvas.theme, self.len(session));
        let title = self.days.as_ref().map_or("Days".into(), |days| counted(days.len() as u64, "day"));
        let inner = canvas.pane(area, Target::Pane(LIST), focus.pane == LIST, vec![plain(title)]);
        let Some(days) = self.days.as_ref().filter(|_| len > 0) else {
            let (heading, advice) =
                if self.days.is_some() { ("No days yet", "m merges the first batch.") } else { ("Counting…", "") };
            return canvas.notice(inner, span(heading, Style::new().bold()), advice);
        };
        let titles =
            if inner.width < 44 { ["new", "chg", "del", "open"] } else { ["new", "changed", "deleted", "open"] };
        let figures = |day: &Day| [day.new, day.changed, day.deleted, day.open_after];
        let most = days.iter().map(figures).fold([0; 4], |most, day| std::array::from_fn(|at| most[at].max(day[at])));
        let widths: [usize; 4] = std::array::from_fn(|at| {
            grouped(most[at]).len().max(titles[at].len()) + 1 + usize::from(inner.width >= 50)
        });
        let count = if 14 + widths.iter().sum::<usize>() > inner.width.into() { 3 } else { 4 };
        let (header, list) = split_top(inner, 1);
        let heading = (0..count).flat_map(|at| fit_right(vec![span(titles[at], theme.faint().bold())], widths[at]));
        canvas.line(
            header,
            0,
            fit(vec![span("   date", theme.faint().bold())], 13).into_iter().chain(heading).collect(),
        );

        let mut cursor = self.cursors[LIST];
        let mut rows = self.rows(session).skip(cursor.window(len, list.height).start);
        canvas.list(list, focus.on(LIST), &mut cursor, len, |_| match rows.next() {
            None => Spans::new(),
            Some(Row::Waiting(batch)) => {
                vec![span(format!("◷ {}", batch.date), theme.warning()), span("  waiting · m merges it", theme.faint())]
            }
            Some(Row::Day(day)) => {
                let ink = if day.date > session.as_of { theme.faint() } else { Style::new() };
                let (sign, note) = flag(day, theme);
                let mut spans = vec![sign, plain(" "), span(day.date.to_string(), ink)];
                if day.is_missing() {
                    return [spans, vec![plain("  "), note]].concat();
                }
                for (at, (figure, style)) in
                    figures(day).into_iter().zip(effect_styles(theme).into_iter().chain([ink])).enumerate().take(count)
                {
                    let cell = if figure == 0 { span("·", theme.frame()) } else { span(grouped(figure), style) };
                    spans.extend(fit_right(vec![cell], widths[at]));
                }
                if width(&spans) + note.width() + 3 <= list.width.into() {
                    spans.extend([plain("  "), note]);
                }
                spans
            }
        });
        drop(rows);
        self.cursors[LIST] = cursor;
    }
}

/// For new, changed and deleted keys.
pub fn effect_styles(theme: Theme) -> [Style; 3] {
    [theme.good(), theme.accent(), theme.bad()]
}

/// A sign and a few words for a day that stands out.
fn flag(day: &Day, theme: Theme) -> (Span<'static>, Span<'static>) {
    let (sign, words, style) = match () {
        () if !day.is_balanced() => ("≠", "unbalanced", theme.bad()),
        () if day.is_missing() => ("×", "no merge", theme.bad()),
        () if day.is_unusual => ("!", "unusual", theme.warning()),
        () => (" ", "", Style::new()),
    };
    (span(sign, style.bold()), span(words, style))
}

impl App {
    /// Counts the days, unless that is done or under way.
    pub(in crate::tui) fn count_days(&mut self) {
        if std::mem::take(&mut self.days.is_stale) {
            let catalog = Arc::clone(&self.session.catalog);
            self.jobs.start(Slot::Days, move |job| {
                let days = catalog.days(&job.progress)?;
                job.post(|app| {
                    let place = app.days.place(&app.session).unwrap_or((app.session.as_of, false));
                    app.days.days = Some(days);
                    app.days.return_to(place, &app.session);
                    app.read_day();
                });
                Ok(())
            });
        }
    }

    pub(in crate::tui) fn set_waiting(&mut self, waiting: Vec<Batch>) {
        let place = self.days.place(&self.session);
        self.session.waiting = waiting;
        place.into_iter().for_each(|place| self.days.return_to(place, &self.session));
        self.read_day_if_other();
    }

    pub(in crate::tui) fn select_day(&mut self, date: Moment) {
        self.days.return_to((date, false), &self.session);
        self.read_day_if_other();
    }

    fn read_day_if_other(&mut self) {
        let date = self.days.place(&self.session).filter(|place| !place.1).map(|place| place.0);
        if date != self.days.detail.as_ref().map(|detail| detail.date) {
            self.days.cursors[SUMMARY..].fill(Cursor::default());
            self.read_day();
        }
    }

    pub(in crate::tui) fn read_day(&mut self) {
        self.jobs.abandon(Slot::Day);
        discard(self.days.detail.take());
        let Some(Row::Day(&Day { date, .. })) = self.days.selected(&self.session) else { return };
        let (catalog, status) = (Arc::clone(&self.session.catalog), self.session.status);
        let keys = Listing::new(Arc::clone(&catalog));
        self.days.detail = Some(Detail {
            date,
            keys,
            transitions: Transitions::default(),
            is_complete: false,
            changes: HashMap::new(),
        });
        self.jobs.start(Slot::Day, move |job| {
            catalog.touched_on(date, status, &job.progress, |pieces, transitions| {
                job.post(|app| {
                    if let Some(detail) = &mut app.days.detail {
                        pieces.into_iter().for_each(|piece| {
                            app.days.cursors[KEYS].make_room(detail.keys.add(piece), detail.keys.len())
                        });
                        detail.transitions.extend(transitions);
                    }
                });
            })?;
            job.post(|app| app.days.detail.iter_mut().for_each(|detail| detail.is_complete = true));
            Ok(())
        });
    }

    pub(in crate::tui) fn go_in_days(&mut self, pane: usize, step: Move) {
        let keys = self.days.detail.as_ref().map_or(0, |detail| detail.keys.len());
        let len = [self.days.len(&self.session), usize::MAX, keys][pane];
        self.days.cursors[pane].go(step, len);
        self.read_day_if_other();
    }

    pub(in crate::tui) fn enter_day(&mut self) {
        match self.days.selected(&self.session) {
            Some(Row::Day(day)) if !day.is_missing() => {}
            Some(_) => return self.choose_batch(),
            None => return,
        }
        if self.panes[Screen::Days as usize] != KEYS {
            return *self.pane() = KEYS;
        }
        let Some(Detail { date, keys, .. }) = &self.days.detail else { return };
        let chain = keys.catalog().chain(keys.places(self.days.cursors[KEYS].index).unwrap_or_default());
        let day = key_day(keys.catalog().table().schema(), &chain, *date);
        if let Some(place) = day.and_then(|day| Some(day.began.last().or(day.before)?.row.place)) {
            self.go_to_key(keys.catalog().key_at(place), place, *date);
        }
    }
}
