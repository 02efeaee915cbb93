//! Text for a pane that scrolls, wrapped as it is written.

use ratatui::text::Line;

use crate::tui::text::{Spans, span, wrap};
use crate::tui::theme::Theme;

pub struct Sheet {
    pub room: usize,
    pub theme: Theme,
    pub lines: Vec<Line<'static>>,
}

impl Sheet {
    pub fn new(room: usize, theme: Theme) -> Self {
        Self { room, theme, lines: Vec::new() }
    }

    /// If there are several spans, the first is a label, and later lines start after it.
    pub fn say(&mut self, spans: Spans) {
        let indent = if spans.len() > 1 { spans[0].width() } else { 0 };
        self.hang(spans, indent);
    }

    pub fn hang(&mut self, spans: Spans, indent: usize) {
        self.lines.extend(wrap(spans, self.room, indent));
    }

    /// A line that is cut, not wrapped.
    pub fn row(&mut self, spans: Spans) {
        self.lines.push(spans.into());
    }

    /// A rule with a name.
    pub fn section(&mut self, name: &str) {
        let name = span(format!("{name} "), self.theme.accent());
        let rule = span("─".repeat(self.room.saturating_sub(name.width())), self.theme.frame());
        self.row(vec![name, rule]);
    }
}
