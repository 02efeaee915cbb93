//! The explorer's state, and the messages that change it.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use ratatui::layout::Rect;

use super::jobs::{Jobs, Message, Slot};
use super::loading::Watch;
use super::overlays::{Overlay, Page};
use super::screens::{Days, Orders, Problems, Screen};
use super::session::Session;
use super::text::{Spans, span};
use super::theme::Theme;
use super::widgets::Target;
use crate::define::Options;
use crate::error::{Error, Result};
use crate::query::browse::{find_tables, most_used_first};
use crate::wording::for_table;

/// What the explorer asks of its terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    Quit,
    Suspend,
    Signal(i32),
    Mouse,
    Copy(String),
}

pub struct App {
    pub(super) theme: Theme,
    pub has_mouse: bool,
    /// Where the paths that the user types start from.
    pub directory: PathBuf,
    pub requests: Vec<Request>,
    pub(super) jobs: Jobs,
    messages: Receiver<Message>,
    pub(super) options: Options,
    /// All those in the warehouse.
    pub(super) tables: Vec<PathBuf>,
    pub(super) session: Session,
    pub(super) screen: Screen,
    /// Where `Esc` leads back to, after `Enter` has led to a key's timeline.
    pub(super) came_from: Option<Screen>,
    /// Each screen's focused pane.
    pub(super) panes: [usize; 3],
    pub(super) is_zoomed: bool,
    pub(super) orders: Orders,
    pub(super) days: Days,
    pub(super) problems: Problems,
    pub(super) overlay: Option<Overlay>,
    /// Shown until the next key.
    pub(super) message: Spans,
    /// As last drawn.
    pub(super) targets: Vec<(Rect, Target)>,
    pub(super) watch: Watch,
}

impl App {
    /// Opens a table, or the most used one in a warehouse, and starts to read it.
    pub fn open(path: &Path, options: Options, theme: Theme) -> Result<Self> {
        let mut tables = find_tables(path);
        let session = if tables.is_empty() {
            tables.push(path.into());
            open_unrecognised(path, &options)?
        } else {
            open_first(&most_used_first(&tables), &options)?
        };
        let (sender, messages) = channel();
        let mut app = Self {
            theme,
            has_mouse: true,
            directory: PathBuf::new(),
            requests: Vec::new(),
            jobs: Jobs::new(sender),
            messages,
            options,
            tables,
            screen: Screen::Orders,
            came_from: None,
            panes: [0; 3],
            is_zoomed: false,
            orders: Orders::new(&session),
            days: Days::default(),
            problems: Problems::default(),
            session,
            overlay: None,
            message: Spans::new(),
            targets: Vec::new(),
            watch: Watch::new(),
        };
        app.start_afresh();
        Ok(app)
    }

    /// Waits for one message, or for `tick` if work is under way. Returns whether there may be something new to draw.
    pub(super) fn wait(&mut self, tick: Duration) -> bool {
        let is_idle = self.jobs.is_idle();
        let timeout = if is_idle { self.watch.pause() } else { tick };
        match self.messages.recv_timeout(timeout) {
            Ok(message) => self.receive(message),
            Err(_) if is_idle => {
                self.look_for_changes();
                false
            }
            Err(_) => self.jobs.progress().is_some(),
        }
    }

    /// Takes a message if one is there.
    pub(super) fn take_message(&mut self) -> bool {
        self.messages.try_recv().map(|message| self.receive(message)).is_ok()
    }

    /// Takes messages until all background work is done.
    pub fn settle(&mut self) {
        while !self.jobs.is_idle() {
            self.wait(Duration::from_secs(1));
        }
    }

    /// Stops a run or an export that is under way, and waits for it to clear up.
    pub(super) fn finish_writing(&mut self) {
        self.jobs.cancel(Slot::Write);
        while self.jobs.is_running(Slot::Write) {
            if let Ok(message @ Message::Ended(..)) = self.messages.recv() {
                self.receive(message);
            }
        }
    }

    fn receive(&mut self, message: Message) -> bool {
        match message {
            Message::Input(event) => return self.handle(&event),
            Message::Signal(signal) => self.requests.push(Request::Signal(signal)),
            Message::Panicked(panic) => std::panic::resume_unwind(panic),
            Message::Update(slot, id, _) | Message::Ended(slot, id) if !self.jobs.is_current(slot, id) => return false,
            Message::Update(_, _, update) => update(self),
            Message::Ended(Slot::Watch, _) => {
                self.jobs.abandon(Slot::Watch);
                self.watch.rest();
                return false;
            }
            Message::Ended(slot, _) => self.jobs.abandon(slot),
        }
        true
    }

    pub(super) fn fail(&mut self, error: &Error) {
        self.close_overlay();
        self.overlay = Some(Page::of_error(&for_table(error, &self.session.path), self.theme).into());
    }

    pub(super) fn warn(&mut self, text: impl AsRef<str>) {
        self.message = vec![span(format!("! {}", text.as_ref()), self.theme.warning())];
    }

    pub(super) fn confirm(&mut self, text: impl AsRef<str>) {
        self.message = vec![span(format!("✓ {}", text.as_ref()), self.theme.good())];
    }

    /// The focused pane of the screen that is shown.
    pub(super) fn pane(&mut self) -> &mut usize {
        &mut self.panes[self.screen as usize]
    }
}

/// The first of some tables that opens, or else why the very first does not.
fn open_first(tables: &[PathBuf], options: &Options) -> Result<Session> {
    Session::open(&tables[0], options)
        .or_else(|error| tables[1..].iter().find_map(|table| Session::open(table, options).ok()).ok_or(error))
}

/// A file, or a directory that may be a table by what the user says of it.
fn open_unrecognised(path: &Path, options: &Options) -> Result<Session> {
    let opened = Session::open(path, options);
    if opened.is_ok() || !path.is_dir() || is_described(options) {
        return opened;
    }
    Err(Error::new("there is no zipper table in this directory, or below it").at(path.display()).hint(
        "try `lalian demo`, name a table's columns with --key, --start and --end, or define one with `lalian init`",
    ))
}

/// Whether the command line says how to read the table.
pub(super) fn is_described(options: &Options) -> bool {
    let Options { key, start, end, ends, ddl, .. } = options;
    key.is_some() || start.is_some() || end.is_some() || ends.is_some() || ddl.is_some()
}
