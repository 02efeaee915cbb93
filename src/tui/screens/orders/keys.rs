//! The list of keys.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::columns::GAP;
use super::{KEYS, Orders};
use crate::query::browse::{Column, History, Period, Shown};
use crate::tui::screens::Focus;
use crate::tui::session::Session;
use crate::tui::text::{Spans, fit, joined, marked, plain, span, width};
use crate::tui::theme::Theme;
use crate::tui::widgets::timeline::{Axis, Track};
use crate::tui::widgets::{Canvas, Target, inset, split_left, split_top};
use crate::wording::grouped;

/// The pointer, and the mark of a problem.
const MARGIN: usize = 2;

impl Orders {
    pub(super) fn draw_keys(&mut self, canvas: &mut Canvas<'_>, area: Rect, focus: Focus, session: &Session) {
        let (theme, catalog) = (canvas.theme, self.listing.catalog().clone());
        let inner = canvas.pane(area, Target::Pane(KEYS), focus.pane == KEYS, vec![plain(self.count(session))]);
        let chips = self.chips(session, theme);
        let (top, inner) = split_top(inner, usize::from(!chips.is_empty()));
        canvas.line(inset(top), 0, chips);
        if self.listing.is_empty() {
            let (heading, advice) = self.emptiness(session);
            return canvas.notice(inner, span(heading, Style::new().bold()), advice);
        }
        let (header, list) = split_top(inner, 1);
        let window = self.cursors[KEYS].window(self.listing.len(), list.height);
        let histories = self.histories(window.clone());

        let room = usize::from(inner.width).saturating_sub(MARGIN + 1);
        let least_timeline = if room < 30 { 0 } else { (room / 3).min(32) };
        let mut columns = std::mem::take(&mut self.columns);
        let laid = columns.lay_out(room - least_timeline, |column| {
            let cells = histories.iter().filter_map(|history| Some(self.cell(column, &history.shown?, session, theme)));
            cells.map(|cell| width(&cell)).fold(width(&self.title(column, Style::new(), session)), usize::max)
        });
        self.columns = columns;
        let timeline = room.saturating_sub(laid.iter().map(|(_, width)| width + GAP).sum());
        let in_sight =
            histories.iter().flat_map(|history| history.versions.first().into_iter().chain(history.versions.last()));
        let period = catalog.period().with(Period::of(in_sight.flat_map(|stint| [stint.start, stint.end])));
        let axis = Axis::over(period, if least_timeline > 0 { timeline } else { 0 });

        let mut titles = self.titles(&laid, session, theme);
        titles.push((axis.heading(theme), None));
        canvas.buttons(split_left(header, MARGIN).1, titles);

        let mut cursor = self.cursors[KEYS];
        canvas.list(list, focus.on(KEYS), &mut cursor, self.listing.len(), |position| {
            self.row(&histories[position - window.start], &laid, axis, session, theme)
        });
        let mut note = format!("{}/{}", grouped(cursor.index as u64 + 1), grouped(self.listing.len() as u64));
        if !self.columns.hidden.is_empty() {
            note = format!("{} hidden · {note}", self.columns.hidden.len());
        }
        canvas.note(area, vec![span(note, theme.faint())]);
    }

    /// Each column's title and the gap after it. An arrow in a gap says that more columns lie that way.
    fn titles(&self, laid: &[(usize, usize)], session: &Session, theme: Theme) -> Vec<(Spans, Option<Target>)> {
        let (more_left, more_right) = self.columns.more(laid);
        let frozen = self.listing.catalog().table().schema().key_at.len();
        let mut titles = Vec::new();
        for (number, &(index, width)) in (1..).zip(laid) {
            let style = if index == self.columns.cursor { theme.accent().underlined() } else { theme.faint() };
            let title = self.title(self.columns.all[index], style.bold(), session);
            let gap = match number {
                _ if more_right && number == laid.len() => "› ",
                _ if more_left && number == frozen => " ‹",
                _ => "",
            };
            titles.push((fit(title, width), Some(Target::Column(index))));
            titles.push((fit(vec![span(gap, theme.accent())], GAP), None));
        }
        titles
    }

    fn row(&self, history: &History, laid: &[(usize, usize)], axis: Axis, session: &Session, theme: Theme) -> Spans {
        let table = self.listing.catalog().table();
        let mut spans = vec![match history.problems.first() {
            None => plain(" "),
            Some(&kind) => span(if kind.is_warning() { "?" } else { "!" }, theme.problem(kind).bold()),
        }];
        for &(index, width) in laid {
            let cell = history.shown.map(|shown| self.cell(self.columns.all[index], &shown, session, theme));
            spans.extend(fit(cell.unwrap_or_default(), width).into_iter().chain([plain(" ".repeat(GAP))]));
        }
        let colour = |version: usize| session.colour(history.row(table, version), version, theme);
        spans.extend(Track::new(axis, &history.versions).thin(self.moment, theme, colour));
        spans
    }

    fn title(&self, column: Column, style: Style, session: &Session) -> Spans {
        let arrow =
            self.sort.filter(|sort| sort.column == column).map_or("", |sort| if sort.descending { "↓" } else { "↑" });
        vec![span(column.name(session.table().schema()), style), span(arrow, style)]
    }

    fn cell(&self, column: Column, shown: &Shown, session: &Session, theme: Theme) -> Spans {
        let table = self.listing.catalog().table();
        let at = if let Column::Data(at) = column { Some(at) } else { None };
        let is_key = at.is_some_and(|at| table.schema().key_at.contains(&at));
        let is_status = at.is_some() && at == session.status;
        let text = column.text(table, shown);
        let style = match (shown.is_deleted, is_status) {
            (true, true) => return vec![span("deleted", theme.faint().italic())],
            (true, false) => theme.faint(),
            (false, true) => session.colour(table.row_at(shown.place).text, 0, theme),
            (false, false) => Style::new(),
        };
        let search = self.search.as_ref().zip(text.as_ref()).filter(|_| at.is_some());
        let found = search.map(|(search, text)| search.matched(text, is_key)).unwrap_or_default();
        marked(text.as_deref(), &found, style, theme.found(), theme)
    }

    /// What narrows and orders the list.
    fn chips(&self, session: &Session, theme: Theme) -> Spans {
        let filters = self.filters.iter().map(|(text, _)| ("&", text.as_str()));
        let search = self.search.as_ref().map(|search| ("/", search.text()));
        let sort =
            self.sort.map(|sort| (if sort.descending { "↓" } else { "↑" }, sort.column.name(session.table().schema())));
        let chip = |(sign, text)| vec![span(format!("{sign} "), theme.accent().bold()), span(text, theme.warning())];
        joined(filters.chain(search).chain(sort).map(chip), "  ")
    }

    fn emptiness(&self, session: &Session) -> (String, &'static str) {
        if !self.is_complete() {
            ("Reading…".into(), "")
        } else if self.listing.catalog().keys() == 0 {
            ("The table has no rows yet".into(), "m merges its first batch.")
        } else if self.search.is_some() {
            ("Nothing matches the search".into(), "Esc drops it.")
        } else if !self.filters.is_empty() || self.draft.is_some() {
            ("Nothing passes the filter".into(), "Esc drops it. Deleted keys pass only with is:deleted.")
        } else {
            (format!("Nothing had begun by {}", session.as_of_label()), "] steps a day on, and Esc returns to now.")
        }
    }
}
