//! A stacked bar for each day.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::{DayRow, Days, LIST, flag};
use crate::query::days::Day;
use crate::tui::session::Session;
use crate::tui::text::{Spans, fit, joined, plain, span, spread};
use crate::tui::theme::Theme;
use crate::tui::widgets::{Canvas, Target, inset, split_left};
use crate::wording::grouped;

const EIGHTHS: [&str; 9] = [" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];
/// For new, changed and deleted keys, where there is no colour.
const SHADES: [&str; 3] = ["█", "▒", "░"];

impl Days {
    pub(super) fn draw_chart(&self, canvas: &mut Canvas<'_>, area: Rect, session: &Session) {
        let theme = canvas.theme;
        let inner = inset(canvas.pane(area, Target::Pane(LIST), false, legend(theme)));
        let (days, height) = (self.days.as_deref().unwrap_or_default(), usize::from(inner.height).saturating_sub(2));
        if days.is_empty() || height == 0 || inner.width == 0 {
            return;
        }
        let pitch = (usize::from(inner.width) / days.len()).clamp(1, 6);
        let (fitting, thickness) = (usize::from(inner.width) / pitch, (pitch - 1).max(1));
        let selected = self.selected(session).map(DayRow::days).unwrap_or_default();
        let centre = selected.first().map_or(days.len(), |first| days.partition_point(|day| day.date < first.date));
        let first = centre.saturating_sub(fitting / 2).min(days.len().saturating_sub(fitting));
        let shown = &days[first..days.len().min(first + fitting)];

        let top = top_of(shown, first == 0);
        let eighths = |count: u64| (count as f64 / top.max(1) as f64 * (height * 8) as f64).ceil() as usize;
        for y in 0..height {
            let floor = (height - 1 - y) * 8;
            let cell = |day: &Day| {
                let tops = [day.new, day.new + day.changed, day.volume()].map(eighths);
                let (glyph, style) =
                    if y == 0 && day.volume() > top { ("▲", theme.good()) } else { slice(tops, floor, theme) };
                let is_later = day.date > session.as_of;
                let style =
                    if is_later { Style { bg: style.bg.and(theme.frame().fg), ..theme.frame() } } else { style };
                fit(vec![span(glyph.repeat(thickness), style)], pitch)
            };
            canvas.line(inner, y, shown.iter().flat_map(cell).collect());
        }
        let marker = |day: &Day| match flag(day, theme).0 {
            _ if selected.contains(day) => fit(vec![span("━".repeat(thickness), Style::new().bold())], pitch),
            sign => fit(vec![plain(" ".repeat((thickness - 1) / 2)), sign], pitch),
        };
        canvas.line(inner, height, shown.iter().flat_map(marker).collect());
        let [from, to] =
            [&shown[0], &shown[shown.len() - 1]].map(|day| vec![span(day.date.to_string(), theme.faint())]);
        canvas.line(inner, height + 1, spread(from, to, (shown.len() * pitch).saturating_sub(pitch - thickness)));
        canvas.note(area, vec![span(format!("up to {} a day", grouped(top)), theme.faint())]);
        for (index, row) in self.rows(session).into_iter().enumerate() {
            for x in row.days().iter().filter_map(|day| shown.binary_search_by_key(&day.date, |day| day.date).ok()) {
                canvas.target(split_left(split_left(inner, x * pitch).1, pitch).0, Target::Row { pane: LIST, index });
            }
        }
    }
}

fn legend(theme: Theme) -> Spans {
    let signs = if theme == Theme::Mono { SHADES } else { ["■"; 3] };
    let entry = |at: usize| vec![span(signs[at], theme.effects()[at]), plain([" new", " changed", " deleted"][at])];
    joined((0..3).map(entry), " ")
}

/// The volume of a full bar. A first load would flatten all the days after it, so its bar is cut short.
fn top_of(shown: &[Day], starts_with_load: bool) -> u64 {
    let first = shown[0].volume();
    let rest = shown[1..].iter().map(Day::volume).max().unwrap_or(0);
    if starts_with_load && rest > 0 && first > 2 * rest { rest } else { rest.max(first) }
}

/// The cell of a stacked bar that starts `floor` eighths up. `tops` are where its three parts end.
fn slice(tops: [usize; 3], floor: usize, theme: Theme) -> (&'static str, Style) {
    let (styles, filled) = (theme.effects(), tops[2].saturating_sub(floor).min(8));
    let part_at = |eighth: usize| tops.iter().position(|&top| top > floor + eighth).unwrap_or(0);
    let (lowest, middle, highest) = (part_at(0), part_at(filled / 2), part_at(7));
    match filled {
        // A part of a cell has no shade, and would pass for new keys.
        1.. if theme == Theme::Mono && middle > 0 => {
            (if filled >= 4 || floor == 0 { SHADES[middle] } else { " " }, Style::new())
        }
        8 if theme == Theme::Mono => (SHADES[0], Style::new()),
        8 if lowest != highest => (EIGHTHS[tops[lowest] - floor], Style { bg: styles[highest].fg, ..styles[lowest] }),
        _ => (EIGHTHS[filled], styles[middle]),
    }
}
