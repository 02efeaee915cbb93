//! The explorer's state, and how it keeps up with the table on disk.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use ratatui::layout::Rect;

use super::jobs::{Jobs, Message, Slot, discard};
use super::overlays::{Overlay, Page};
use super::screens::{Days, Orders, Place, Problems, Screen};
use super::session::Session;
use super::text::{Spans, span};
use super::theme::Theme;
use super::widgets::Target;
use crate::define::Options;
use crate::error::{Error, Result};
use crate::extract::{Batch, find_batches};
use crate::merge;
use crate::query::browse::{find_tables, most_used_first, provisional_rows};

/// Between looks at whether another process has changed the table.
const WATCH: Duration = Duration::from_secs(1);
/// Where a look is slow, the pause is this many times as long.
const WATCH_RATIO: u32 = 200;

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
    pub theme: Theme,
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
    next_look: Instant,
    /// Every batch in the source when the waiting ones were last worked out, which may mean reading them all.
    source: Option<Vec<Batch>>,
    /// Why the table could not be read again, so that it is said once.
    reload_failure: Option<String>,
}

impl App {
    /// Opens a table, or the most used one in a warehouse, and starts to read it.
    pub fn open(path: &Path, options: Options) -> Result<Self> {
        let mut tables = find_tables(path);
        let is_unrecognised = tables.is_empty();
        if is_unrecognised {
            tables.push(path.into());
        }
        let opened = most_used_first(&tables).into_iter().map(|table| Session::open(&table, &options));
        let mut failure = None;
        let session = opened.filter_map(|opened| opened.map_err(|error| _ = failure.get_or_insert(error)).ok()).next();
        let session = session.ok_or_else(|| match failure {
            Some(error) if !is_unrecognised || !path.is_dir() || options.start.is_some() || options.key.is_some() || options.ddl.is_some() => error,
            _ => Error::new("there is no zipper table in this directory, or below it").at(path.display()).hint(
                "try `lalian demo`, name a table's columns with --key, --start and --end, or define one with `lalian init`",
            ),
        })?;
        let (sender, messages) = channel();
        let mut app = Self {
            theme: Theme::Dark,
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
            next_look: Instant::now(),
            source: None,
            reload_failure: None,
        };
        app.start_afresh();
        Ok(app)
    }

    pub(super) fn switch_to(&mut self, session: Session) {
        discard(std::mem::replace(&mut self.session, session).catalog);
        self.jobs.abandon(Slot::Reload);
        self.orders.release();
        (self.orders, self.days, self.problems) = (Orders::new(&self.session), Days::default(), Problems::default());
        (self.panes, self.came_from) = ([0; 3], None);
        self.start_afresh();
    }

    fn start_afresh(&mut self) {
        self.load(Place::Top);
        if self.session.table().is_interrupted() {
            self.warn(
                "a commit was cut short. This is the whole table, but other tools may misread it until the next run",
            );
        } else if !self.session.assumed.is_empty() {
            let (schema, faint) = (self.session.table().schema(), self.theme.faint());
            let text = format!(
                "no definition: assumed the key {} and {} ends · i tells more",
                schema.key.join(", "),
                schema.ends
            );
            self.message = vec![span(text, faint)];
        }
    }

    fn load(&mut self, place: Place) {
        let catalog = Arc::clone(&self.session.catalog);
        [Slot::Days, Slot::Day, Slot::Check, Slot::Neighbours].into_iter().for_each(|slot| self.jobs.abandon(slot));
        self.jobs.start(Slot::Load, move |job| {
            // Whatever is wrong with the file, the load reports it.
            if let Ok(Some(rows)) = provisional_rows(catalog.table()) {
                job.post(|app| app.orders.show_provisional(rows));
            }
            catalog.load(&job.progress)?;
            catalog.count_lines(&job.progress)?;
            job.post(Self::check);
            Ok(())
        });
        self.relist(place);
        self.problems.forget();
        (self.days.is_stale, self.source) = (true, None);
        self.show(self.screen);
        self.look_for_changes();
    }

    /// Reads the table again, and keeps the user's place.
    pub(super) fn reload(&mut self, is_news: bool) {
        let (path, options) = (self.session.path.clone(), self.options.clone());
        self.jobs.abandon(Slot::Watch);
        self.jobs.start(Slot::Reload, move |job| {
            let opened = Session::open(&path, &options);
            job.post(move |app| match opened {
                Ok(session) => app.take_newer(session, is_news),
                Err(error) if app.reload_failure.replace(error.to_string()) != Some(error.to_string()) => {
                    app.warn(format!("the table has changed, and this is still its old state: {error}"));
                }
                Err(_) => {}
            });
            Ok(())
        });
    }

    fn take_newer(&mut self, mut session: Session, is_news: bool) {
        let [old, new] = [&self.session, &session].map(|session| session.table().schema());
        if (&old.columns, &old.key_at, &old.dialect) == (&new.columns, &new.key_at, &new.dialect) {
            session.follow(&self.session);
            discard(std::mem::replace(&mut self.session, session).catalog);
            self.load(Place::Kept);
        } else {
            // Filters and dialogs hold the positions of columns that may be gone.
            let key = self.orders.selected_key().filter(|_| old.key == new.key);
            self.close_overlay();
            self.switch_to(session);
            self.relist(key.map_or(Place::Top, Place::At));
        }
        self.reload_failure = None;
        if is_news {
            self.message = vec![span("↻ reloaded: another process changed the table", self.theme.accent())];
        }
    }

    /// Looks, in the background, for a newer state of the table and for waiting batches.
    pub fn look_for_changes(&mut self) {
        let (catalog, known) = (Arc::clone(&self.session.catalog), self.source.clone());
        self.next_look = Instant::now();
        self.jobs.start(Slot::Watch, move |job| {
            if !catalog.table().is_current().unwrap_or(false) {
                job.post(|app| {
                    if !app.jobs.is_running(Slot::Write) {
                        app.reload(true);
                    }
                });
                return Ok(());
            }
            // If the source cannot be read, `m` says why.
            let source = merge::source_of(catalog.table()).and_then(|source| find_batches(&[source], None));
            let source = Some(source.map(|found| found.batches).unwrap_or_default());
            if source != known {
                let waiting = merge::waiting(catalog.table()).map(|found| found.batches).unwrap_or_default();
                job.post(|app| {
                    app.source = source;
                    app.set_waiting(waiting);
                });
            }
            Ok(())
        });
    }

    /// Waits for one message, or for `tick` if work is under way. Returns whether there may be something new to draw.
    pub(super) fn wait(&mut self, tick: Duration) -> bool {
        let is_idle = self.jobs.is_idle();
        let timeout = if is_idle { self.next_look.saturating_duration_since(Instant::now()) } else { tick };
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
            self.wait(WATCH);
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
                self.next_look = Instant::now() + (self.next_look.elapsed() * WATCH_RATIO).clamp(WATCH, WATCH * 10);
                return false;
            }
            Message::Ended(slot, _) => self.jobs.abandon(slot),
        }
        true
    }

    pub(super) fn fail(&mut self, error: &Error) {
        self.close_overlay();
        self.overlay = Some(Page::of_error(error, self.theme).into());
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
