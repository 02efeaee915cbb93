//! A page to read: a preview, a chart, the help or an error.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::{Deed, dialog};
use crate::error::Error;
use crate::tui::app::App;

use crate::tui::text::{Spans, clip, plain, span, width, wrap};
use crate::tui::theme::Theme;
use crate::tui::widgets::{Canvas, Cursor};

/// Prose is wrapped to this, unless a row is wider.
const MEASURE: usize = 74;

#[derive(Default)]
pub struct Page {
    title: String,
    /// Each with whether it wraps.
    lines: Vec<(Spans, bool)>,
    is_error: bool,
    /// What `Enter` does.
    deed: Option<(&'static str, Deed)>,
    pub(super) cursor: Cursor,
}

impl Page {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    pub fn of_error(error: &Error, theme: Theme) -> Self {
        let mut page = Self::new("Nothing was changed");
        page.refuse(error, theme);
        page
    }

    /// Prose, which wraps.
    pub fn say(&mut self, spans: Spans) {
        self.lines.push((spans, true));
    }

    /// A row of a table, which is cut where it does not fit.
    pub fn row(&mut self, spans: Spans) {
        self.lines.push((spans, false));
    }

    /// An empty line, unless there is one already.
    pub fn gap(&mut self) {
        if self.lines.last().is_some_and(|line| !line.0.is_empty()) {
            self.row(Spans::new());
        }
    }

    pub fn heading(&mut self, text: impl AsRef<str>, theme: Theme) {
        self.gap();
        self.row(vec![span(text, theme.accent().bold())]);
    }

    pub fn refuse(&mut self, error: &Error, theme: Theme) {
        self.is_error = true;
        self.gap();
        self.say(vec![span("✗ ", theme.bad().bold()), span(error.to_string(), Style::new().bold())]);
        error.next_step().into_iter().for_each(|step| self.say(vec![span("→ ", theme.accent()), plain(step)]));
    }

    pub fn on_enter(&mut self, verb: &'static str, deed: impl FnOnce(&mut App) + 'static) {
        self.deed = Some((verb, Box::new(deed)));
    }

    pub(super) fn verb(&self) -> Option<&'static str> {
        self.deed.as_ref().map(|deed| deed.0)
    }

    pub(super) fn into_deed(self) -> Option<Deed> {
        self.deed.map(|deed| deed.1)
    }

    /// Returns whether some of it is out of sight.
    pub(super) fn draw(&mut self, canvas: &mut Canvas<'_>, body: Rect) -> bool {
        let theme = canvas.theme;
        let wanted =
            self.lines.iter().map(|(spans, wraps)| width(spans).min(if *wraps { MEASURE } else { 2 * MEASURE }));
        let room = wanted.max().unwrap_or(0).max(44).min(usize::from(body.width).saturating_sub(4));
        let lay_out = |(spans, wraps): &(Spans, bool)| match wraps {
            true => wrap(spans.clone(), room, if spans.len() > 1 { spans[0].width() } else { 0 }),
            false => vec![clip(spans.clone(), room).into()],
        };
        let lines: Vec<_> = self.lines.iter().flat_map(lay_out).collect();
        let border = if self.is_error { theme.bad() } else { theme.accent() };
        let inner = dialog(canvas, body, (room + 2, lines.len()), border, &self.title);
        canvas.page(inner, &mut self.cursor, &lines);
        if let Some(verb) = self.verb() {
            let keys = [("Enter", format!(" {verb}  ")), ("Esc", " cancel".into())]
                .into_iter()
                .flat_map(|(key, label)| [span(key, theme.accent().bold()), plain(label)])
                .collect();
            canvas.note(
                Rect { height: inner.height + 2, y: inner.y.saturating_sub(1), ..inner }.intersection(body),
                keys,
            );
        }
        lines.len() > inner.height.into()
    }
}
