//! The real terminal: taking it, giving it back whatever happens, and the loop that waits on it.

use std::io::{self, BufWriter, Write};
use std::time::{Duration, Instant};
use std::{panic, thread};

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{self, DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture};
use crossterm::terminal::{EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode};
use crossterm::{cursor, execute};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;
use terminal_colorsaurus::{QueryOptions, ThemeMode, theme_mode};

use super::app::{App, Request};
use super::jobs::Message;
use super::theme::Theme;
use crate::error::Result;
use crate::format::catches_panics;

/// Between frames while a progress bar moves.
const TICK: Duration = Duration::from_millis(80);
/// The longest that a stream of results can hold up a frame.
const FRAME: Duration = Duration::from_millis(8);

/// The terminal in raw mode, on its alternate screen, until this is dropped or any thread panics.
pub struct FullScreen(());

impl FullScreen {
    pub fn enter(mouse: bool) -> io::Result<Self> {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !catches_panics() {
                give_back();
                report(panic);
            }
        }));
        let screen = Self(());
        take(mouse).map(|()| screen)
    }
}

impl Drop for FullScreen {
    fn drop(&mut self) {
        give_back();
    }
}

fn take(mouse: bool) -> io::Result<()> {
    enable_raw_mode()?;
    execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste)?;
    set_mouse(mouse)
}

fn set_mouse(on: bool) -> io::Result<()> {
    if on { execute!(io::stdout(), EnableMouseCapture) } else { execute!(io::stdout(), DisableMouseCapture) }
}

/// Only once: leaving the alternate screen again would move the cursor back over a panic's message.
fn give_back() {
    if crossterm::terminal::is_raw_mode_enabled().unwrap_or(true) {
        let _ = execute!(io::stdout(), DisableMouseCapture, DisableBracketedPaste, LeaveAlternateScreen, cursor::Show);
        let _ = disable_raw_mode();
    }
}

/// `NO_COLOR`, or else what the terminal says of its background.
pub fn detect_theme() -> Theme {
    if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
        return Theme::Mono;
    }
    if theme_mode(QueryOptions::default()).is_ok_and(|mode| mode == ThemeMode::Light) {
        Theme::Light
    } else {
        Theme::Dark
    }
}

/// Runs the explorer until the user quits or a signal ends it.
pub fn run(mut app: App) -> Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP])?;
    let (for_signals, for_input) = (app.jobs.sender(), app.jobs.sender());
    // With `NO_COLOR`, crossterm would write each colour as a reset, which also clears bold and reverse.
    crossterm::style::force_color_output(true);
    let screen = FullScreen::enter(app.has_mouse)?;
    thread::spawn(move || signals.forever().try_for_each(|signal| for_signals.send(Message::Signal(signal)).ok()));
    thread::spawn(move || {
        while event::read().is_ok_and(|event| for_input.send(Message::Input(event)).is_ok()) {}
        for_input.send(Message::Signal(SIGHUP)).ok()
    });
    let ended = serve(&mut app);
    drop(screen);
    app.finish_writing();
    // The process is about to end, which frees a large table faster than dropping it would.
    std::mem::forget(app);
    ended?.map_or(Ok(()), |signal| Ok(emulate_default_handler(signal)?))
}

/// Returns the signal that ended it, if one did.
fn serve(app: &mut App) -> Result<Option<i32>> {
    // ratatui writes to standard error if it cannot show the cursor again, which panics once the terminal has gone.
    let backend = CrosstermBackend::new(BufWriter::with_capacity(64 << 10, io::stdout()));
    let mut terminal = std::mem::ManuallyDrop::new(Terminal::new(backend)?);
    loop {
        terminal.draw(|frame| app.draw(frame))?;
        while !app.wait(TICK) {}
        let started = Instant::now();
        while started.elapsed() < FRAME && app.requests.is_empty() && app.take_message() {}
        for request in std::mem::take(&mut app.requests) {
            match request {
                Request::Quit => return Ok(None),
                Request::Signal(SIGTSTP) | Request::Suspend => {
                    give_back();
                    emulate_default_handler(SIGTSTP)?;
                    take(app.has_mouse)?;
                    let area = terminal.size()?.into();
                    terminal.resize(area)?;
                }
                Request::Signal(signal) => return Ok(Some(signal)),
                Request::Mouse => set_mouse(app.has_mouse)?,
                Request::Copy(text) => execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))?,
            }
        }
        io::stdout().flush()?;
    }
}
