//! Reading the table, and keeping up with it when it changes on disk.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::app::App;
use super::jobs::{Slot, discard};
use super::screens::{Days, Landing, Orders, Problems};
use super::session::Session;
use super::text::span;
use crate::error::Error;
use crate::extract::{Batch, find_batches};
use crate::merge;
use crate::query::browse::provisional_rows;
use crate::wording::CUT_SHORT;

/// Between looks at whether another process has changed the table.
const PAUSE: Duration = Duration::from_secs(1);
/// Where a look is slow, the pause is this many times as long.
const PAUSE_RATIO: u32 = 200;

pub struct Watch {
    /// When the next look is due or, during one, when that began.
    look_at: Instant,
    /// Every batch in the source when the waiting ones were last worked out, which may mean reading them all.
    source: Option<Vec<Batch>>,
    /// Why the table could not be read again, so that it is said once.
    failure: Option<String>,
}

impl Watch {
    pub fn new() -> Self {
        Self { look_at: Instant::now(), source: None, failure: None }
    }

    /// How long it is until the next look.
    pub fn pause(&self) -> Duration {
        self.look_at.saturating_duration_since(Instant::now())
    }

    /// Sets the time of the next look, now that one has ended.
    pub fn rest(&mut self) {
        self.look_at = Instant::now() + (self.look_at.elapsed() * PAUSE_RATIO).clamp(PAUSE, PAUSE * 10);
    }
}

impl App {
    pub(super) fn switch_to(&mut self, session: Session) {
        discard(std::mem::replace(&mut self.session, session).catalog);
        self.jobs.abandon(Slot::Reload);
        self.orders.release();
        self.orders = Orders::new(&self.session);
        self.days = Days::default();
        self.problems = Problems::default();
        self.panes = [0; 3];
        self.came_from = None;
        self.start_afresh();
    }

    pub(super) fn start_afresh(&mut self) {
        self.load(Landing::Top);
        if self.session.table().is_interrupted() {
            self.warn(CUT_SHORT);
        } else if !self.session.assumed.is_empty() {
            let schema = self.session.table().schema();
            let key = schema.key.join(", ");
            let text = format!("no definition: assumed the key {key} and {} ends · i tells more", schema.ends);
            self.message = vec![span(text, self.theme.faint())];
        }
    }

    fn load(&mut self, landing: Landing) {
        for slot in [Slot::Days, Slot::Day, Slot::Check, Slot::Neighbours] {
            self.jobs.abandon(slot);
        }
        let catalog = Arc::clone(&self.session.catalog);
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
        self.relist(landing);
        self.problems.forget();
        self.days.is_stale = true;
        self.watch.source = None;
        self.show(self.screen);
        self.look_for_changes();
    }

    /// Reads the table again, keeps the user's place, and goes on with `then`.
    pub(super) fn reload(&mut self, then: impl FnOnce(&mut Self) + Send + 'static) {
        let (path, options) = (self.session.path.clone(), self.options.clone());
        self.jobs.abandon(Slot::Watch);
        self.jobs.start(Slot::Reload, move |job| {
            let opened = Session::open(&path, &options);
            job.post(move |app| match opened {
                Ok(session) => {
                    app.take_newer(session);
                    then(app);
                }
                Err(error) => app.keep_older(&error),
            });
            Ok(())
        });
    }

    fn take_newer(&mut self, mut session: Session) {
        let [old, new] = [&self.session, &session].map(|session| session.table().schema());
        if (&old.columns, &old.key_at, &old.dialect) == (&new.columns, &new.key_at, &new.dialect) {
            session.follow(&self.session);
            discard(std::mem::replace(&mut self.session, session).catalog);
            self.load(Landing::Kept);
        } else {
            // Filters and dialogs hold the positions of columns that may be gone.
            let key = self.orders.selected_key().filter(|_| old.key == new.key);
            self.close_overlay();
            self.switch_to(session);
            self.relist(key.map_or(Landing::Top, Landing::At));
        }
        self.watch.failure = None;
    }

    fn keep_older(&mut self, error: &Error) {
        let failure = Some(error.to_string());
        if self.watch.failure != failure {
            self.warn(format!("the table has changed, and this is still its old state: {error}"));
        }
        self.watch.failure = failure;
    }

    /// Looks, in the background, for a newer state of the table and for waiting batches.
    pub fn look_for_changes(&mut self) {
        let (catalog, known) = (Arc::clone(&self.session.catalog), self.watch.source.clone());
        self.watch.look_at = Instant::now();
        self.jobs.start(Slot::Watch, move |job| {
            if !catalog.table().is_current().unwrap_or(false) {
                job.post(Self::follow_other_process);
                return Ok(());
            }
            // If the source cannot be read, `m` says why.
            let source = merge::source_of(catalog.table()).and_then(|source| find_batches(&[source], None));
            let source = Some(source.unwrap_or_default().batches);
            if source != known {
                let waiting = merge::waiting(catalog.table()).unwrap_or_default().batches;
                job.post(|app| {
                    app.watch.source = source;
                    app.set_waiting(waiting);
                });
            }
            Ok(())
        });
    }

    fn follow_other_process(&mut self) {
        if !self.jobs.is_running(Slot::Write) {
            let news = span("↻ reloaded: another process changed the table", self.theme.accent());
            self.reload(|app| app.message = vec![news]);
        }
    }
}
