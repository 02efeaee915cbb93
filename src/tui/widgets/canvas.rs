//! Drawing lines and panes at any size, and remembering what a click on them means.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Widget};

use super::Cursor;
use crate::tui::keymap::Action;
use crate::tui::text::{Spans, clip, plain, span, width, wrap};
use crate::tui::theme::Theme;

/// What lies under the pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Action(Action),
    Pane(usize),
    Row { pane: usize, index: usize },
    Column(usize),
    Dialog,
}

pub struct Canvas<'b> {
    pub buffer: &'b mut Buffer,
    pub theme: Theme,
    /// Later ones lie on top.
    pub targets: Vec<(Rect, Target)>,
    pub caret: Option<Position>,
}

/// The first `rows` rows, and the rest.
pub fn split_top(area: Rect, rows: usize) -> (Rect, Rect) {
    let height = rows.min(area.height.into()) as u16;
    (Rect { height, ..area }, Rect { y: area.y + height, height: area.height - height, ..area })
}

/// The first `cells` columns, and the rest.
pub fn split_left(area: Rect, cells: usize) -> (Rect, Rect) {
    let width = cells.min(area.width.into()) as u16;
    (Rect { width, ..area }, Rect { x: area.x + width, width: area.width - width, ..area })
}

/// Without a cell at either side.
pub fn inset(area: Rect) -> Rect {
    area.inner(Margin::new(1, 0))
}

pub fn row_of(area: Rect, row: usize) -> Rect {
    split_top(split_top(area, row).1, 1).0
}

impl Canvas<'_> {
    /// One row of an area, cut to its width.
    pub fn line(&mut self, area: Rect, row: usize, spans: Spans) {
        let area = row_of(area, row);
        Line::from(clip(spans, area.width.into())).render(area, self.buffer);
    }

    pub fn right(&mut self, area: Rect, spans: Spans) {
        self.line(split_left(area, usize::from(area.width).saturating_sub(width(&spans))).1, 0, spans);
    }

    pub fn target(&mut self, area: Rect, target: Target) {
        self.targets.push((area, target));
    }

    /// Pieces side by side in one row, of which some can be clicked.
    pub fn buttons(&mut self, mut area: Rect, pieces: Vec<(Spans, Option<Target>)>) {
        for (spans, target) in pieces {
            let (own, rest) = split_left(area, width(&spans));
            self.line(own, 0, spans);
            self.targets.extend(target.map(|target| (own, target)));
            area = rest;
        }
    }

    /// Draws a border with a title, and returns what is inside it. A focused pane's title is marked.
    pub fn pane(&mut self, area: Rect, target: Target, is_focused: bool, title: Spans) -> Rect {
        let style = if is_focused { self.theme.accent() } else { self.theme.frame() };
        self.boxed(area, target, style, if is_focused { Style::new().bold() } else { Style::new() }, title)
    }

    pub fn boxed(&mut self, area: Rect, target: Target, border: Style, heading: Style, title: Spans) -> Rect {
        Clear.render(area, self.buffer);
        Block::bordered().border_type(BorderType::Rounded).border_style(border).render(area, self.buffer);
        let title = title.into_iter().map(|span| Span { style: heading.patch(span.style), ..span }).collect();
        self.label(row_of(area, 0), title, false);
        self.target(area, target);
        area.inner(Margin::new(1, 1))
    }

    /// Words at the right of a pane's lower border.
    pub fn note(&mut self, pane: Rect, spans: Spans) {
        self.label(row_of(pane, usize::from(pane.height).saturating_sub(1).max(1)), spans, true);
    }

    fn label(&mut self, border: Rect, spans: Spans, at_right: bool) {
        if !spans.is_empty() {
            let inner = inset(border);
            let spans =
                [vec![plain(" ")], clip(spans, usize::from(inner.width).saturating_sub(2)), vec![plain(" ")]].concat();
            let start = if at_right { usize::from(inner.width).saturating_sub(width(&spans)) } else { 0 };
            let area = split_left(split_left(inner, start).1, width(&spans)).0;
            Clear.render(area, self.buffer);
            self.line(area, 0, spans);
        }
    }

    /// Draws the rows of a list that are in sight, with a pointer at the selected one.
    pub fn list(
        &mut self,
        area: Rect,
        (pane, is_focused): (usize, bool),
        cursor: &mut Cursor,
        len: usize,
        mut row: impl FnMut(usize) -> Spans,
    ) {
        let window = cursor.window(len, area.height);
        for (y, index) in window.clone().enumerate() {
            let (line, is_selected) = (row_of(area, y), index == cursor.index);
            if is_selected {
                self.buffer.set_style(line, self.theme.selected(is_focused));
            }
            let pointer = match (is_selected, is_focused) {
                (false, _) => " ",
                (true, true) => "▶",
                (true, false) => "▷",
            };
            self.line(line, 0, [vec![span(pointer, self.theme.accent())], row(index)].concat());
            self.target(line, Target::Row { pane, index });
        }
        self.scrollbar(area, window, len);
    }

    /// Draws the lines of a text that are in sight, with a margin.
    pub fn page(&mut self, area: Rect, cursor: &mut Cursor, lines: &[Line<'static>]) {
        let window = cursor.page(lines.len(), area.height);
        for (y, line) in lines[window.clone()].iter().enumerate() {
            self.line(inset(area), y, line.spans.clone());
        }
        self.scrollbar(area, window, lines.len());
    }

    /// On the border to the right of `area`.
    fn scrollbar(&mut self, area: Rect, window: Range<usize>, len: usize) {
        let height = usize::from(area.height);
        if len > window.len() && !area.is_empty() {
            let size = (height * window.len() / len).max(1);
            let start = ((height - size) * window.start).div_ceil(len - window.len());
            for y in start..start + size {
                if let Some(cell) = self.buffer.cell_mut((area.right(), area.y + y as u16)) {
                    cell.set_symbol("┃");
                }
            }
        }
    }

    /// What an empty pane says: how things are, and what to do about it.
    pub fn notice(&mut self, area: Rect, heading: Span<'static>, advice: &str) {
        let (area, advice) = (inset(area), vec![span(advice, self.theme.faint())]);
        let room = usize::from(area.width).min(60);
        let lines = [wrap(vec![heading], room, 0), wrap(advice, room, 0)].concat();
        let top = usize::from(area.height).saturating_sub(lines.len()) / 3;
        for (y, line) in lines.into_iter().enumerate() {
            let indent = usize::from(area.width).saturating_sub(line.width()) / 2;
            self.line(split_left(area, indent).1, top + y, line.spans);
        }
    }
}
