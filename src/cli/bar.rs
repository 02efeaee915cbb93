//! The progress bar on standard error.

use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crossterm::style::Stylize;
use crossterm::terminal::{self, Clear, ClearType};

const LONGEST: usize = 40;
/// For the stage, the percentage, and a `^C` that the terminal echoes. If that wrapped, the bar could not be erased.
const BESIDE: usize = 26;

pub struct Bar(Mutex<State>);

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Blank,
    Drawn,
    /// For good.
    Hidden,
}

impl Bar {
    pub fn new() -> Self {
        let can_draw = io::stderr().is_terminal() && std::env::var_os("TERM").is_some_and(|name| name != "dumb");
        Self(Mutex::new(if can_draw { State::Blank } else { State::Hidden }))
    }

    /// `done` runs from 0 to 1.
    pub fn draw(&self, stage: &str, done: f64) {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if *state == State::Hidden {
            return;
        }
        let columns = terminal::size().map_or(0, |(columns, _)| usize::from(columns));
        let Some(cells) = columns.checked_sub(BESIDE).map(|cells| cells.min(LONGEST)) else { return };
        let filled = (done * cells as f64) as usize;
        let (behind, ahead) = ("━".repeat(filled).cyan(), "─".repeat(cells - filled).dim());
        send(&format!("\r{stage:>10} {behind}{ahead} {:>3.0}%", done * 100.0));
        *state = State::Drawn;
    }

    /// Erases the bar, and keeps it away until `print` is done.
    pub fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        let _erased = self.erase();
        print()
    }

    pub fn hide(&self) {
        *self.erase() = State::Hidden;
    }

    fn erase(&self) -> MutexGuard<'_, State> {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if *state == State::Drawn {
            send("\r");
            *state = State::Blank;
        }
        state
    }
}

/// Writes the text, and clears the rest of the line. A terminal that has gone is no reason to fail.
fn send(text: &str) {
    let _ = io::stderr().write_all(format!("{text}{}", Clear(ClearType::UntilNewLine)).as_bytes());
}
