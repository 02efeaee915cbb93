//! The selected key's chain on a time axis, and its versions.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::{Orders, VERSIONS};
use crate::model::Moment;
use crate::query::browse::History;
use crate::tui::screens::Focus;
use crate::tui::session::Session;
use crate::tui::text::{Spans, duration, fit, plain, span, width};
use crate::tui::theme::Theme;
use crate::tui::widgets::timeline::{Axis, Track};
use crate::tui::widgets::{Canvas, Target, inset, split_top};
use crate::wording::counted;

impl Orders {
    /// The version that the selected one is compared with: the marked one, or else the one before.
    pub(super) fn compared_with(&self, version: usize) -> Option<usize> {
        self.mark.filter(|mark| *mark != version).or(version.checked_sub(1))
    }

    pub(super) fn draw_versions(&mut self, canvas: &mut Canvas<'_>, area: Rect, focus: Focus, session: &Session) {
        let selected = &self.selected();
        let (theme, table) = (canvas.theme, self.listing.catalog().table());
        let Some((history, version)) = selected else {
            canvas.pane(area, Target::Pane(VERSIONS), focus.pane == VERSIONS, vec![plain("Versions")]);
            return;
        };
        let (versions, row) = (&history.versions, |version: usize| table.row_at(history.versions[version].place).text);
        let key = history.shown.map(|shown| table.schema().key_label(table.row_at(shown.place).text));
        let count = match self.state {
            super::State::Provisional => "more to come".into(),
            _ => counted(versions.len() as u64, "version"),
        };
        let title =
            vec![span(key.unwrap_or_default(), Style::new().bold()), span(format!(" · {count}"), theme.faint())];
        let inner = canvas.pane(area, Target::Pane(VERSIONS), focus.pane == VERSIONS, title);
        if let Some(worst) = history.problems.first() {
            let kinds: Vec<_> = history.problems.iter().map(|kind| kind.name()).collect();
            let style = if worst.is_warning() { theme.warning() } else { theme.bad() };
            canvas.note(area, vec![span(kinds.join(", "), style.bold()), span(" · 3 explains", theme.faint())]);
        }
        if versions.is_empty() {
            return canvas.notice(inner, plain("This key has only malformed rows"), "3 explains them.");
        }
        let (top, list) = split_top(inner, 3);
        let top = inset(top);
        let track = Track::new(Axis::around(versions, top.width.into()), versions);
        let colour = |version: usize| match versions[version].start > self.moment {
            true => theme.faint(),
            false => session.colour(row(version), version, theme),
        };
        canvas.line(top, 0, track.dates(theme));
        canvas.line(top, 1, track.bands(theme, colour, |version| session.status_of(row(version))));
        canvas.line(top, 2, track.underline(*version, self.compared_with(*version), theme));

        let mut cursor = self.cursors[VERSIONS];
        let numbers = cursor.window(versions.len(), list.height).map(|index| versions.len() - 1 - index);
        let rows: Vec<_> =
            numbers.map(|number| self.version_cells(history, number, list.width.into(), session, theme)).collect();
        let widths: [usize; 6] =
            std::array::from_fn(|at| rows.iter().map(|cells| width(&cells[at])).max().unwrap_or(0).min(42));
        let mut rows = rows.into_iter();
        canvas.list(list, focus.on(VERSIONS), &mut cursor, versions.len(), |_| {
            let mut spans = Spans::new();
            for (at, cell) in rows.next().into_iter().flatten().enumerate().filter(|(at, _)| widths[*at] > 0) {
                let room = usize::from(list.width).saturating_sub(width(&spans) + 2);
                // The code and the length are left out sooner than cut.
                if room >= if matches!(at, 3 | 4) { widths[at] } else { widths[at].min(6) } {
                    spans.extend(fit(cell, widths[at].min(room)).into_iter().chain([plain(if at == 0 {
                        " "
                    } else {
                        "  "
                    })]));
                }
            }
            spans.pop();
            spans
        });
        self.cursors[VERSIONS] = cursor;
    }

    /// Its number, dates, status, length and code, and the columns that it changed.
    fn version_cells(
        &self,
        history: &History,
        number: usize,
        room: usize,
        session: &Session,
        theme: Theme,
    ) -> [Spans; 6] {
        let (table, versions, stint) = (self.listing.catalog().table(), &history.versions, history.versions[number]);
        let (schema, row) = (table.schema(), table.row_at(stint.place).text);
        let colour = session.colour(row, number, theme);
        let mark = span(if self.mark == Some(number) { "◆" } else { " " }, theme.warning());
        let ink = if stint.start > self.moment { theme.faint() } else { Style::new() };

        let skipped =
            if room < 56 && versions[0].start.ymd().0 == versions[versions.len() - 1].start.ymd().0 { 5 } else { 0 };
        let text = |moment: Moment| {
            moment.to_string()[if moment.ymd().0 == stint.start.ymd().0 { skipped } else { 0 }..].to_owned()
        };
        let mut dates = vec![span(text(stint.start), ink)];
        if stint.start.is_date() || room >= 72 {
            let end = if stint.start == stint.end { stint.end } else { schema.ends.written(stint.end) };
            dates.extend([
                span(" → ", theme.faint()),
                if end.is_open() { span("open", theme.good()) } else { span(text(end), ink) },
            ]);
        }
        let leaves = !stint.end.is_open() && versions.get(number + 1).is_none_or(|next| next.start > stint.end);
        dates.extend(leaves.then(|| span(" ×", theme.bad())));

        let length = match () {
            _ if stint.end.is_open() => String::new(),
            _ if stint.end < stint.start => "inverted".into(),
            _ if stint.end == stint.start => "empty".into(),
            _ => duration(stint.end.micros() - stint.start.micros()),
        };
        let changed =
            number.checked_sub(1).map(|before| schema.changed_columns(table.row_at(versions[before].place).text, row));
        let changed: Vec<_> = changed.into_iter().flatten().map(|at| schema.name(at)).collect();
        let code: String = schema.shown_code(&schema.split(row)).chars().take(8).collect();
        [
            vec![mark, span(format!("v{}", number + 1), colour.bold())],
            dates,
            session.status.map(|at| session.cell(row, at, theme)).unwrap_or_default(),
            vec![span(length, theme.faint())],
            vec![span(code, theme.faint())],
            vec![span(changed.join(", "), theme.faint().italic())],
        ]
    }
}
