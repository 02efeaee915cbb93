//! Standard output for results; standard error for messages and progress; and Ctrl-C.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM};

use super::bar::Bar;
use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::query::export::Doubts;
use crate::store::{Committed, Table};
use crate::wording::{counted, for_table, outside_change, shell_path, visible};

pub const INTERRUPTED: u8 = 130;
/// Work that ends sooner shows no bar.
const BAR_DELAY: Duration = Duration::from_millis(250);
const BAR_TICK: Duration = Duration::from_millis(80);
/// How long interrupted work has to clear up after itself. It may be stuck on a pipe.
const GRACE: Duration = Duration::from_secs(2);

pub struct Console {
    /// As it was typed, for the commands that messages suggest.
    table: PathBuf,
    bar: Arc<Bar>,
    progress: OnceLock<Progress>,
}

impl Console {
    pub fn new(table: Option<&Path>) -> Self {
        let table = table.unwrap_or(Path::new("TABLE")).into();
        Self { table, bar: Arc::default(), progress: OnceLock::new() }
    }

    /// Where long work reports. From the first call on, a bar follows it and Ctrl-C cancels it.
    pub fn progress(&self) -> &Progress {
        self.progress.get_or_init(|| {
            let progress = Progress::default();
            for signal in [SIGINT, SIGTERM] {
                // If this fails the signal just ends the process, which a table survives too.
                let _ = signal_hook::flag::register(signal, progress.cancel_flag());
            }
            let (followed, bar) = (progress.clone(), Arc::clone(&self.bar));
            thread::spawn(move || follow(&followed, &bar));
            progress
        })
    }

    pub fn stop_progress(&self) {
        self.bar.hide();
    }

    /// Another command for the same table, such as `lalian undo ods.db/orders`.
    pub fn command(&self, name: &str) -> String {
        format!("lalian {name} {}", shell_path(&self.table))
    }

    /// Writes results. A terminal is sent no control character but tab and newline.
    pub fn write(&self, text: &[u8]) -> Result<()> {
        let mut stdout = io::stdout().lock();
        if !stdout.is_terminal() {
            return Ok(stdout.write_all(text).and_then(|()| stdout.flush())?);
        }
        let mut shown = String::new();
        for piece in String::from_utf8_lossy(text).split_inclusive(['\t', '\n']) {
            let content = piece.trim_end_matches(['\t', '\n']);
            shown.extend([&*visible(content), &piece[content.len()..]]);
        }
        Ok(self.bar.suspend(|| stdout.write_all(shown.as_bytes()).and_then(|()| stdout.flush()))?)
    }

    /// One line on standard error. Nobody may be reading it, which is no reason to fail.
    pub fn say(&self, message: impl AsRef<str>) {
        let _ = self.bar.suspend(|| writeln!(io::stderr(), "{}", visible(message.as_ref())));
    }

    pub fn warn(&self, message: impl AsRef<str>) {
        self.say(format!("warning: {}", message.as_ref()));
    }

    pub fn error(&self, error: &Error) {
        self.say(format!("error: {error}"));
        self.hint(error);
    }

    /// For an answer that is no failure, but has a next step.
    pub fn say_with_hint(&self, answer: &Error) {
        self.say(answer.to_string());
        self.hint(answer);
    }

    fn hint(&self, error: &Error) {
        if let Some(hint) = for_table(error, &self.table).next_step() {
            self.say(format!(" hint: {hint}"));
        }
    }

    pub fn tell_assumed(&self, assumptions: &[String]) {
        assumptions.iter().for_each(|assumption| self.say(format!("assumed: {assumption}")));
    }

    pub fn tell_doubts(&self, table: &Table, doubts: &Doubts) {
        doubts.sentences(table).iter().for_each(|doubt| self.warn(doubt));
    }

    /// What a commit means for the other tools that use the table.
    pub fn tell_of_neighbours(&self, table: &Table, commits: &[Committed]) {
        const LISTED: usize = 5;
        let changes: Vec<&String> =
            commits.iter().filter(|commit| !commit.run.undone).flat_map(|commit| &commit.run.outside_changes).collect();
        changes.iter().take(LISTED).for_each(|change| self.warn(outside_change(change)));
        if changes.len() > LISTED {
            self.warn(format!("and {} more; `{} RUN` lists them", changes.len() - LISTED, self.command("log")));
        }
        let partitions = commits.iter().map(|commit| commit.new_partitions.len() as u64).sum();
        if partitions > 0 {
            let (new, them) = (counted(partitions, "new partition"), if partitions == 1 { "it" } else { "them" });
            self.say(format!("{new}: a Hive metastore sees {them} after MSCK REPAIR TABLE {}", table.name()));
        }
    }
}

/// Draws the bar until the process ends, and ends it if cancelled work does not stop.
fn follow(progress: &Progress, bar: &Bar) {
    let mut interrupted: Option<Instant> = None;
    thread::sleep(BAR_DELAY);
    loop {
        let (stage, done) = progress.stage();
        if !stage.is_empty() {
            bar.draw(stage, done);
        }
        let is_stuck = progress.check().is_err() && interrupted.get_or_insert_with(Instant::now).elapsed() > GRACE;
        if is_stuck && stage != Progress::COMMITTING {
            bar.hide();
            std::process::exit(INTERRUPTED.into());
        }
        thread::sleep(BAR_TICK);
    }
}
