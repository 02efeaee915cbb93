//! Standard output for results; standard error for messages and progress; and Ctrl-C.

use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;
use std::thread;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::store::{Committed, Table};
use crate::wording::{counted, visible};

pub const INTERRUPTED: u8 = 130;
/// Work that ends sooner shows no bar.
const BAR_DELAY: Duration = Duration::from_millis(250);
/// How long interrupted work has to clear up after itself. It may be stuck on a pipe.
const GRACE: Duration = Duration::from_secs(2);
const BAR_STEPS: u64 = 1000;

#[derive(Default)]
pub struct Console {
    work: OnceLock<(Progress, ProgressBar)>,
}

impl Console {
    /// Where long work reports. From the first call on, a bar follows it and Ctrl-C cancels it.
    pub fn progress(&self) -> &Progress {
        let start = || {
            let progress = Progress::default();
            let style = ProgressStyle::with_template("{msg:>10} {bar:40.cyan/dim} {percent:>3}%")
                .expect("the template is valid");
            let bar = ProgressBar::with_draw_target(Some(BAR_STEPS), ProgressDrawTarget::stderr())
                .with_style(style.progress_chars("━╸─"));
            for signal in [SIGINT, SIGTERM] {
                // If this fails the signal just ends the process, which a table survives too.
                let _ = signal_hook::flag::register(signal, progress.cancel_flag());
            }
            let followed = (progress.clone(), bar.clone());
            thread::spawn(move || follow(&followed.0, &followed.1));
            (progress, bar)
        };
        &self.work.get_or_init(start).0
    }

    pub fn stop_progress(&self) {
        self.work.get().iter().for_each(|(_, bar)| bar.finish_and_clear());
    }

    fn without_bar<T>(&self, print: impl FnOnce() -> T) -> T {
        match self.work.get() {
            Some((_, bar)) if !bar.is_hidden() => bar.suspend(print),
            _ => print(),
        }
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
        Ok(self.without_bar(|| stdout.write_all(shown.as_bytes()).and_then(|()| stdout.flush()))?)
    }

    /// One line on standard error. Nobody may be reading it, which is no reason to fail.
    pub fn say(&self, message: impl AsRef<str>) {
        let _ = self.without_bar(|| writeln!(io::stderr(), "{}", visible(message.as_ref())));
    }

    pub fn warn(&self, message: impl AsRef<str>) {
        self.say(format!("warning: {}", message.as_ref()));
    }

    pub fn error(&self, error: &Error) {
        self.say(format!("error: {error}"));
        error.next_step().iter().for_each(|hint| self.say(format!(" hint: {hint}")));
    }

    /// What a commit means for the other tools that use the table.
    pub fn tell_of_neighbours(&self, table: &Table, commits: &[Committed]) {
        const LISTED: usize = 5;
        let changes: Vec<&String> =
            commits.iter().filter(|commit| !commit.run.undone).flat_map(|commit| &commit.run.outside_changes).collect();
        changes
            .iter()
            .take(LISTED)
            .for_each(|change| self.warn(format!("another tool had {change}; the run took the rows as they were")));
        if changes.len() > LISTED {
            self.warn(format!("and {} more; `lalian log TABLE RUN` lists them", changes.len() - LISTED));
        }
        let partitions = commits.iter().map(|commit| commit.new_partitions.len() as u64).sum();
        if partitions > 0 {
            let (new, them) = (counted(partitions, "new partition"), if partitions == 1 { "it" } else { "them" });
            self.say(format!("{new}: a Hive metastore sees {them} after MSCK REPAIR TABLE {}", table.name()));
        }
    }
}

fn follow(progress: &Progress, bar: &ProgressBar) {
    let mut interrupted: Option<Instant> = None;
    thread::sleep(BAR_DELAY);
    while !bar.is_finished() {
        let (stage, done) = progress.stage();
        if !stage.is_empty() {
            bar.set_message(stage);
            bar.set_position((done * BAR_STEPS as f64) as u64);
        }
        if progress.check().is_err()
            && interrupted.get_or_insert_with(Instant::now).elapsed() > GRACE
            && stage != Progress::COMMITTING
        {
            bar.finish_and_clear();
            std::process::exit(INTERRUPTED.into());
        }
        thread::sleep(Duration::from_millis(80));
    }
}
