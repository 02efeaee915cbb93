//! A list to pick from, which typing narrows.

use std::cmp::Reverse;

use crossterm::event::Event;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;
use tui_input::Input;

use super::{Deed, dialog, draw_input, edit};
use crate::query::browse::Fuzzy;
use crate::tui::app::App;
use crate::tui::text::{Spans, fit, plain, span, width};
use crate::tui::widgets::{Canvas, Cursor, Move, inset, split_left, split_top};

const TALLEST: usize = 30;

pub struct Picker {
    title: String,
    /// What `Enter` does.
    pub(super) verb: &'static str,
    items: Vec<Item>,
    /// The items that match what is typed, best first.
    matching: Vec<usize>,
    input: Input,
    cursor: Cursor,
}

pub struct Item {
    label: Spans,
    detail: Spans,
    deed: Deed,
}

impl Item {
    pub fn new(label: Spans, detail: Spans, deed: impl FnOnce(&mut App) + 'static) -> Self {
        Self { label, detail, deed: Box::new(deed) }
    }
}

impl Picker {
    pub fn new(title: impl Into<String>, verb: &'static str, items: Vec<Item>) -> Self {
        let matching = (0..items.len()).collect();
        Self { title: title.into(), verb, items, matching, input: Input::default(), cursor: Cursor::default() }
    }

    pub fn starting_at(mut self, index: usize) -> Self {
        self.go(Move::To(index));
        self
    }

    pub(super) fn go(&mut self, step: Move) {
        self.cursor.go(step, self.matching.len());
    }

    pub(super) fn edit(&mut self, event: &Event) {
        if edit(&mut self.input, event) {
            let fuzzy = Fuzzy::default();
            let score =
                |item: &Item| fuzzy.score(&Line::from(item.label.clone()).to_string(), self.input.value().trim());
            let scored = self.items.iter().enumerate().filter_map(|(index, item)| Some((Reverse(score(item)?), index)));
            let mut scored: Vec<_> = scored.collect();
            scored.sort_unstable();
            self.matching = scored.into_iter().map(|(_, index)| index).collect();
            self.cursor = Cursor::default();
        }
    }

    pub(super) fn into_deed(mut self) -> Option<Deed> {
        self.matching.get(self.cursor.index).map(|&index| self.items.swap_remove(index).deed)
    }

    pub(super) fn draw(&mut self, canvas: &mut Canvas<'_>, body: Rect) {
        let theme = canvas.theme;
        let widest = |part: fn(&Item) -> &Spans| self.items.iter().map(|item| width(part(item))).max().unwrap_or(0);
        let (labels, details) = (widest(|item| &item.label).min(60), widest(|item| &item.detail).min(80));
        let wanted = (labels + details + 5).max(plain(&self.title).width() + 4).max(44);
        let inner = dialog(canvas, body, (wanted, self.items.len().clamp(1, TALLEST) + 2), theme.accent(), &self.title);
        let (top, list) = split_top(inner, 2);
        draw_input(canvas, inset(top), "› ", &self.input, |_| Style::new());
        if self.input.value().is_empty() {
            canvas.line(split_left(top, 3).1, 0, vec![span("type to narrow", theme.faint())]);
        }
        canvas.line(top, 1, vec![span("─".repeat(top.width.into()), theme.frame())]);
        let room = usize::from(inner.width).saturating_sub(5);
        let labels = labels.min(room.saturating_sub(details).max(room * 2 / 5));
        canvas.list(list, (0, true), &mut self.cursor, self.matching.len(), |index| {
            let item = &self.items[self.matching[index]];
            [vec![plain(" ")], fit(item.label.clone(), labels), vec![plain("  ")], item.detail.clone()].concat()
        });
        if self.matching.is_empty() {
            canvas.line(inset(list), 0, vec![span("Nothing matches. Backspace widens it.", theme.faint())]);
        }
    }
}
