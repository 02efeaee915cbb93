//! The list of waiting batches and days.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::{DayRow, Days, LIST, flag};
use crate::model::Moment;
use crate::query::days::Day;
use crate::tui::screens::Focus;
use crate::tui::session::Session;
use crate::tui::text::{Spans, fit, fit_right, plain, span, width};
use crate::tui::theme::Theme;
use crate::tui::widgets::{Canvas, Target, split_top};
use crate::wording::{counted, grouped};

/// The pointer, the sign and the date.
const DATE_WIDTH: usize = 13;

/// The figures that there is room for, each with its title and its width.
struct Columns {
    figures: Vec<(&'static str, usize)>,
    room: usize,
}

impl Days {
    pub(super) fn draw_list(&mut self, canvas: &mut Canvas<'_>, area: Rect, focus: Focus, session: &Session) {
        let theme = canvas.theme;
        let title = self.days.as_ref().map_or("Days".into(), |days| counted(days.len() as u64, "day"));
        let inner = canvas.pane(area, Target::Pane(LIST), focus.pane == LIST, vec![plain(title)]);
        let Some(days) = &self.days else { return canvas.notice(inner, span("Counting…", Style::new().bold()), "") };
        let rows = self.rows(session);
        if rows.is_empty() {
            return canvas.notice(inner, span("No days yet", Style::new().bold()), "m merges the first batch.");
        }
        let columns = Columns::new(days, inner.width.into());
        let (header, list) = split_top(inner, 1);
        canvas.line(header, 0, columns.heading(theme));
        let mut cursor = self.cursors[LIST];
        canvas.list(list, focus.on(LIST), &mut cursor, rows.len(), |index| match rows[index] {
            DayRow::Waiting(batch) => {
                vec![span(format!("◷ {}", batch.date), theme.warning()), span("  waiting · m merges it", theme.faint())]
            }
            DayRow::Day(day) => columns.row(day, session.as_of, theme),
            DayRow::Spell(days) => {
                let mut row = columns.row(&days[0], session.as_of, theme);
                row.push(span(format!(" for {}", counted(days.len() as u64, "day")), theme.bad()));
                row
            }
        });
        self.cursors[LIST] = cursor;
    }
}

impl Columns {
    fn new(days: &[Day], room: usize) -> Self {
        let titles = if room < 44 { ["new", "chg", "del", "open"] } else { ["new", "changed", "deleted", "open"] };
        let gap = if room < 50 { 1 } else { 2 };
        let column = |(at, title): (usize, &'static str)| {
            let most = days.iter().map(|day| figures_of(day)[at]).max().unwrap_or(0);
            (title, gap + grouped(most).len().max(title.len()))
        };
        let mut figures: Vec<_> = titles.into_iter().enumerate().map(column).collect();
        if DATE_WIDTH + figures.iter().map(|&(_, width)| width).sum::<usize>() >= room {
            figures.pop();
        }
        Self { figures, room }
    }

    fn heading(&self, theme: Theme) -> Spans {
        let style = theme.faint().bold();
        let titles = self.figures.iter().flat_map(|&(title, width)| fit_right(vec![span(title, style)], width));
        fit(vec![span("   date", style)], DATE_WIDTH).into_iter().chain(titles).collect()
    }

    fn row(&self, day: &Day, as_of: Moment, theme: Theme) -> Spans {
        let ink = if day.date > as_of { theme.faint() } else { Style::new() };
        let (sign, note) = flag(day, theme);
        let mut spans = vec![sign, plain(" "), span(day.date.to_string(), ink)];
        if !day.is_missing() {
            let styles = theme.effects().into_iter().chain([ink]);
            for ((figure, style), &(_, width)) in figures_of(day).into_iter().zip(styles).zip(&self.figures) {
                let cell = if figure == 0 { span("·", theme.frame()) } else { span(grouped(figure), style) };
                spans.extend(fit_right(vec![cell], width));
            }
        }
        if day.is_missing() || width(&spans) + note.width() + 3 <= self.room {
            spans.extend([plain("  "), note]);
        }
        spans
    }
}

fn figures_of(day: &Day) -> [u64; 4] {
    [day.new, day.changed, day.deleted, day.open_after]
}
