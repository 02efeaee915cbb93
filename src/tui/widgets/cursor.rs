//! A place in a list, and the part of the list that is in sight.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    By(isize),
    Pages(isize),
    To(usize),
    First,
    Last,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    pub index: usize,
    top: usize,
    /// As last drawn.
    height: usize,
}

impl Cursor {
    pub fn go(&mut self, step: Move, len: usize) {
        let index = match step {
            Move::By(rows) => self.index.saturating_add_signed(rows),
            Move::Pages(pages) => self.index.saturating_add_signed(pages * self.height.max(1) as isize),
            Move::To(index) => index,
            Move::First => 0,
            Move::Last => len,
        };
        self.index = index.min(len.saturating_sub(1));
    }

    /// Moves to where the selected item now is, which keeps its row on the screen.
    pub fn follow(&mut self, index: usize) {
        self.top = index.saturating_sub(self.index.saturating_sub(self.top));
        self.index = index;
    }

    /// Stays on its item when others are put in before it. At the very top it stays there, to show the best.
    pub fn make_room(&mut self, inserted: Range<usize>, len: usize) {
        if self.index > 0 && inserted.start <= self.index && inserted.end < len {
            self.follow(self.index + inserted.len());
        }
    }

    /// The items to draw, with the selected one among them.
    pub fn window(&mut self, len: usize, height: u16) -> Range<usize> {
        self.height = height.into();
        self.index = self.index.min(len.saturating_sub(1));
        let margin = usize::from(height > 6);
        self.top =
            self.top.min(self.index.saturating_sub(margin)).max((self.index + 1 + margin).saturating_sub(self.height));
        self.top = self.top.min(len.saturating_sub(self.height)).min(self.index);
        self.top..len.min(self.top + self.height)
    }

    /// The lines to draw of a text that has no selection, so that the index is its first line.
    pub fn page(&mut self, len: usize, height: u16) -> Range<usize> {
        self.height = height.into();
        self.index = self.index.min(len.saturating_sub(self.height));
        self.index..len.min(self.index + self.height)
    }
}
