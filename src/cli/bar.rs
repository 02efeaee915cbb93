//! The progress bar on standard error.

use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use indicatif::{ProgressBar, ProgressStyle};

const STEPS: u64 = 1000;

#[derive(Default)]
pub struct Bar(Mutex<State>);

#[derive(Default)]
struct State {
    drawn: Option<ProgressBar>,
    /// For good.
    is_hidden: bool,
}

impl Bar {
    /// `done` runs from 0 to 1.
    pub fn draw(&self, stage: &'static str, done: f64) {
        let mut state = self.lock();
        if state.is_hidden {
            return;
        }
        let bar = state.drawn.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{msg:>10} {bar:40.cyan/dim} {percent:>3}%");
            ProgressBar::new(STEPS).with_style(style.expect("the template is valid").progress_chars("━╸─"))
        });
        let position = (done * STEPS as f64) as u64;
        if bar.message() == stage && bar.position() == position {
            return;
        }
        bar.set_position(position);
        bar.set_message(stage);
        if !bar.is_hidden() {
            // indicatif leaves the cursor at the line's end, where an echoed ^C would wrap and strand the bar.
            let _ = io::stderr().write_all(b"\r");
        }
    }

    /// Erases the bar, and keeps it away until `print` is done.
    pub fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        let _erased = self.erase();
        print()
    }

    pub fn hide(&self) {
        self.erase().is_hidden = true;
    }

    fn erase(&self) -> MutexGuard<'_, State> {
        let mut state = self.lock();
        if let Some(bar) = state.drawn.take() {
            bar.finish_and_clear();
        }
        state
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
