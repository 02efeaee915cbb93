//! The selected key's chain on a time axis, and its versions.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::{Orders, State, VERSIONS};
use crate::model::Moment;
use crate::query::browse::History;
use crate::tui::screens::Focus;
use crate::tui::session::Session;
use crate::tui::text::{Spans, fit, plain, span, width};
use crate::tui::theme::Theme;
use crate::tui::widgets::timeline::{Axis, Track};
use crate::tui::widgets::{Canvas, Target, inset, split_top};
use crate::wording::{counted, duration};

/// A version's number, dates, status, length and code, and the columns that it changed.
type Cells = [Spans; 6];

/// The length and the code, which are left out sooner than cut.
const NEVER_CUT: [usize; 2] = [3, 4];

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
        let (versions, row) = (&history.versions, |version: usize| history.row(table, version));
        let key = history.shown.map(|shown| table.schema().key_label(table.row_at(shown.place).text));
        let count = match self.state {
            State::Provisional => "more to come".into(),
            _ => counted(versions.len() as u64, "version"),
        };
        let title =
            vec![span(key.unwrap_or_default(), Style::new().bold()), span(format!(" · {count}"), theme.faint())];
        let inner = canvas.pane(area, Target::Pane(VERSIONS), focus.pane == VERSIONS, title);
        if let Some(&worst) = history.problems.first() {
            let kinds: Vec<_> = history.problems.iter().map(|kind| kind.name()).collect();
            let style = theme.problem(worst);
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
            rows.next().map(|cells| in_columns(cells, widths, list.width.into())).unwrap_or_default()
        });
        self.cursors[VERSIONS] = cursor;
    }

    fn version_cells(&self, history: &History, number: usize, room: usize, session: &Session, theme: Theme) -> Cells {
        let (table, versions, stint) = (self.listing.catalog().table(), &history.versions, history.versions[number]);
        let (schema, row) = (table.schema(), table.row_at(stint.place).text);
        let colour = session.colour(row, number, theme);
        let mark = span(if self.mark == Some(number) { "◆" } else { " " }, theme.warning());
        let ink = if stint.start > self.moment { theme.faint() } else { Style::new() };

        // A narrow pane leaves out a year that all the versions start in.
        let year = |moment: Moment| moment.ymd().0;
        let omits_year = room < 56 && year(versions[0].start) == year(versions[versions.len() - 1].start);
        let text = |moment: Moment| {
            let skipped = if omits_year && year(moment) == year(stint.start) { "2019-".len() } else { 0 };
            moment.to_string().split_off(skipped)
        };
        let mut dates = vec![span(text(stint.start), ink)];
        if stint.start.is_date() || room >= 72 {
            let end = if stint.start == stint.end { stint.end } else { schema.ends.written(stint.end) };
            dates.extend([
                span(" → ", theme.faint()),
                if end.is_open() { span("open", theme.good()) } else { span(text(end), ink) },
            ]);
        }
        if history.is_deleted_after(number) {
            dates.push(span(" ×", theme.bad()));
        }

        let length = match stint.end {
            end if end.is_open() => String::new(),
            end if end < stint.start => "inverted".into(),
            end if end == stint.start => "empty".into(),
            end => duration(end.micros() - stint.start.micros()),
        };
        let changed: Vec<_> = history.changed_in(table, number).into_iter().map(|at| schema.name(at)).collect();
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

/// As many of the cells as there is room for.
fn in_columns(cells: Cells, widths: [usize; 6], room: usize) -> Spans {
    let mut spans = Spans::new();
    for (at, cell) in cells.into_iter().enumerate() {
        let left = room.saturating_sub(width(&spans) + 2);
        let least = if NEVER_CUT.contains(&at) { widths[at] } else { widths[at].min(6) };
        if widths[at] > 0 && left >= least {
            spans.extend(fit(cell, widths[at].min(left)));
            spans.push(plain(if at == 0 { " " } else { "  " }));
        }
    }
    spans.pop();
    spans
}
