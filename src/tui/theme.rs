//! Colours, from the 256 that every terminal has. Nothing is told by colour alone, so they can all be off.

use ratatui::style::{Color, Style};

use crate::audit::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Theme {
    Dark,
    Light,
    Mono,
}

impl Theme {
    fn pick(self, dark: u8, light: u8) -> Color {
        match self {
            Self::Dark => Color::Indexed(dark),
            Self::Light => Color::Indexed(light),
            Self::Mono => Color::Reset,
        }
    }

    fn ink(self, dark: u8, light: u8) -> Style {
        Style::new().fg(self.pick(dark, light))
    }

    pub fn accent(self) -> Style {
        self.ink(75, 26)
    }

    pub fn faint(self) -> Style {
        if self == Self::Mono { Style::new().dim() } else { self.ink(245, 242) }
    }

    /// Borders and rules.
    pub fn frame(self) -> Style {
        if self == Self::Mono { Style::new().dim() } else { self.ink(239, 250) }
    }

    pub fn good(self) -> Style {
        self.ink(114, 28)
    }

    pub fn warning(self) -> Style {
        self.ink(221, 130)
    }

    pub fn bad(self) -> Style {
        self.ink(203, 160)
    }

    /// For new, changed and deleted keys.
    pub fn effects(self) -> [Style; 3] {
        [self.good(), self.accent(), self.bad()]
    }

    pub fn problem(self, kind: Kind) -> Style {
        if kind.is_warning() { self.warning() } else { self.bad() }
    }

    /// The row under a cursor.
    pub fn selected(self, is_focused: bool) -> Style {
        match (self, is_focused) {
            (Self::Mono, true) => Style::new().bold(),
            (Self::Mono, false) => Style::new(),
            (_, true) => Style::new().bg(self.pick(238, 189)),
            (_, false) => Style::new().bg(self.pick(236, 254)),
        }
    }

    /// Characters that a search matched.
    pub fn found(self) -> Style {
        self.warning().bold().underlined()
    }

    /// Characters that only the older value has.
    pub fn removed(self) -> Style {
        self.ink(217, 124).bg(self.pick(52, 224)).underlined()
    }

    /// Characters that only the newer value has.
    pub fn added(self) -> Style {
        self.ink(157, 22).bg(self.pick(22, 194)).underlined()
    }

    /// Text on a ground of this style's colour.
    pub fn badge(self, style: Style) -> Style {
        match style.fg.filter(|_| self != Self::Mono) {
            Some(ground) => Style::new().bg(ground).fg(self.pick(234, 231)),
            None => Style::new().reversed(),
        }
    }

    /// The colour of the `n`th of some values that have no meaning of their own.
    pub fn series(self, n: usize) -> Style {
        const SERIES: [(u8, u8); 10] = [
            (74, 25),
            (179, 130),
            (114, 28),
            (175, 126),
            (141, 91),
            (80, 30),
            (209, 166),
            (149, 64),
            (111, 61),
            (181, 95),
        ];
        let (dark, light) = SERIES[n % SERIES.len()];
        self.ink(dark, light)
    }
}
