//! The three screens. Each has its state, its drawing, and the actions that only it has.

mod days;
mod orders;
mod problems;

use ratatui::layout::Rect;

pub use days::{DayRow, Days};
pub use orders::{Landing, Orders};
pub use problems::Problems;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Screen {
    Orders,
    Days,
    Problems,
}

#[derive(Clone, Copy)]
pub struct Focus {
    pub pane: usize,
    /// The focused pane has the whole screen.
    pub is_alone: bool,
}

impl Screen {
    pub fn panes(self) -> usize {
        if self == Self::Problems { 2 } else { 3 }
    }
}

impl Focus {
    /// The panes' areas, unless the focused one takes the `whole` and leaves the others none.
    fn share<const N: usize>(self, whole: Rect, areas: [Rect; N]) -> [Rect; N] {
        if self.is_alone {
            std::array::from_fn(|pane| if pane == self.pane { whole } else { Rect::ZERO })
        } else {
            areas
        }
    }

    /// A pane's number, and whether it has the focus.
    fn on(self, pane: usize) -> (usize, bool) {
        (pane, self.pane == pane)
    }
}
