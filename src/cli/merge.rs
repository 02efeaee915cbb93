use std::path::PathBuf;

use super::Exit;
use super::args::{self, EngineArgs, ExtractArgs, MODES, OutputArgs, one_of};
use super::console::Console;
use super::printer::Printer;
use crate::error::{ErrorKind, Result};
use crate::extract::{Batch, ReadOptions, find_batches};
use crate::merge::{self, MergeOptions, Plan, Planned};
use crate::model::{Mode, Moment};
use crate::output::{Cell, Encoding, Format};
use crate::spark::engine::Spark;
use crate::store::{Committed, Counts, Table, Writer};
use crate::wording::counted;

const COLUMNS: [&str; 8] = ["date", "mode", "read", "new", "changed", "unchanged", "deleted", "stale"];

/// Merge batches into a table, oldest first, each as its own run
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lalian merge ods.db/orders                                  every waiting batch
  lalian merge ods.db/orders orders_20190203.csv --dry-run    see what it would do
  lalian merge ods.db/orders stg.db/orders --date 2019-02-03 --mode full
  lalian merge ods.db/orders fixed.csv --date 2019-02-03 --replace")]
pub struct Args {
    /// The table's directory
    table: PathBuf,
    /// Files or directories, or - for standard input [default: the waiting batches in the table's source]
    #[arg(value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// The batch's date [default: the one in the source's name, else yesterday]
    #[arg(long, value_name = "D", value_parser = args::date)]
    date: Option<Moment>,
    /// Whether a key that the batch lacks was deleted [default: the table's mode]
    #[arg(long, value_parser = one_of(MODES))]
    mode: Option<Mode>,
    /// Show the counts, some changes and any guard that would refuse, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Take the place of all that was merged for this date
    #[arg(long)]
    replace: bool,
    /// Pass the guards, and merge a repeated batch again
    #[arg(long)]
    force: bool,
    /// Take a key's rows in file order where nothing else orders them
    #[arg(long, value_name = "WINNER", value_parser = ["last"])]
    on_conflict: Option<String>,
    /// Keep bad rows with the run, and merge the rest
    #[arg(long)]
    skip_bad_rows: bool,
    /// Append the extract's new columns to the table, and read absent ones as NULL
    #[arg(long)]
    evolve: bool,
    #[command(flatten)]
    extract: ExtractArgs,
    #[command(flatten)]
    engine: EngineArgs,
    #[command(flatten)]
    output: OutputArgs,
}

struct Merger<'a> {
    console: &'a Console,
    options: MergeOptions,
    spark: Option<Spark>,
    /// `None` in a dry run.
    writer: Option<Writer>,
    table: Table,
    commits: Vec<Committed>,
    /// From the first row of counts on, so that a command that merges nothing prints no header.
    printer: Option<Printer<'a>>,
    encoding: &'a Encoding,
    /// A dry run of many batches shows the changes of the first alone: the others' would change with it.
    has_shown_samples: bool,
}

pub fn run(args: Args, console: &Console) -> Result<Exit> {
    let read = args.extract.options(args.sources.first().map(PathBuf::as_path))?;
    let read = ReadOptions { skip_bad_rows: args.skip_bad_rows, evolve: args.evolve, ..read };
    let spark = args.engine.spark()?;
    let options = MergeOptions {
        mode: args.mode,
        replace: args.replace,
        force: args.force,
        last_wins: args.on_conflict.is_some(),
        read,
    };
    let writer = (!args.dry_run).then(|| Writer::lock_defined(&args.table, "merge")).transpose()?;
    let table = Table::open(&args.table)?;
    let found = match (&args.sources[..], args.date) {
        ([], None) => merge::waiting(&table)?,
        ([], Some(date)) => merge::batch_in_source(&table, date)?,
        (sources, date) => find_batches(sources, date)?,
    };
    for path in &found.passed_over {
        console.say(format!("passed over {}: it is not a dated extract", path.display()));
    }
    if found.batches.is_empty() {
        console.say("no batch is waiting");
    }
    if args.dry_run && found.batches.len() > 1 {
        console.say("dry run: each batch is compared with the table as it is now, without those before it");
    }

    let encoding = &args.output.encoding(COLUMNS);
    let commits = Vec::new();
    let mut merger =
        Merger { console, options, spark, writer, table, commits, printer: None, encoding, has_shown_samples: false };
    let is_lone_preview = args.dry_run && found.batches.len() == 1;
    // People are given one table, at the end. Programs get each row as its batch is done.
    let prints_at_once = encoding.format != Format::Table || is_lone_preview;
    let merged = found.batches.iter().try_for_each(|batch| merger.merge(batch, prints_at_once));
    if let (Err(_), Some(_), Some(writer)) = (&merged, &merger.spark, &merger.writer) {
        // Spark's executors may have staged files for a run that was then refused.
        let _ = writer.recover();
    }
    let printed = merger.printer.map_or(Ok(()), |mut printer| printer.finish());
    console.tell_of_neighbours(&merger.table, &merger.commits);
    merger.table.close();
    merged.and(printed).map(|()| Exit::Done)
}

impl Merger<'_> {
    fn merge(&mut self, batch: &Batch, prints_at_once: bool) -> Result<()> {
        let progress = self.console.progress();
        // While the stage is still the last batch's commit, Ctrl-C would wait for a pipe that never ends.
        progress.begin("opening", 0);
        if self.commits.last().is_some_and(|last| last.run.id == self.table.next_run_id()) {
            self.table = Table::open(self.table.root())?;
        }
        if !batch.is_dated {
            self.console.say(format!("{} has no date in its name, so it is yesterday's batch", batch.path().display()));
        }
        let planned = match &self.spark {
            Some(spark) => spark.plan(&self.table, batch, &self.options, self.writer.is_none(), progress),
            None => merge::plan(&self.table, batch, &self.options, progress),
        };
        let plan = match planned? {
            Planned::Merge(plan) => plan,
            Planned::Repeat(run) => {
                self.console.say(format!(
                    "{}: skipped, because run {run} already merged this batch (--force merges it again)",
                    batch.date
                ));
                return Ok(());
            }
        };
        if let Some(writer) = &self.writer {
            self.commits.push(plan.commit(writer, &self.table, progress)?);
        }
        self.print_counts(&plan, prints_at_once)?;
        self.explain(&plan);
        // Only a dry run gets here with refusals, and it names them all.
        let Some((last, others)) = plan.refusals.split_last() else { return Ok(()) };
        others.iter().for_each(|refusal| self.console.error(refusal));
        Err(last.clone())
    }

    fn print_counts(&mut self, plan: &Plan, at_once: bool) -> Result<()> {
        let Counts { read, new, changed, unchanged, deleted, stale, .. } = plan.batch.counts;
        let mut cells = vec![Cell::shown(plan.batch.date), Cell::shown(plan.batch.mode)];
        cells.extend([read, new, changed, unchanged, deleted, stale].map(Cell::from));
        let printer = self.printer.get_or_insert_with(|| Printer::new(self.console, self.encoding));
        printer.row(cells)?;
        match if at_once { printer.finish() } else { Ok(()) } {
            // Nobody reading the counts is no reason to leave batches unmerged.
            Err(error) if error.kind() == ErrorKind::ClosedPipe => Ok(()),
            printed => printed,
        }
    }

    /// What the counts do not say.
    fn explain(&mut self, plan: &Plan) {
        let say = |message: String| self.console.say(format!("{}: {message}", plan.batch.date));
        let listed = |items: Vec<String>| items.join(", ");
        if self.writer.is_none() && !self.has_shown_samples {
            self.has_shown_samples = true;
            say("dry run, so nothing was written".into());
            for sample in &plan.report.samples {
                self.console.say(format!("  {:<8} {}  {}", sample.effect.name(), sample.key, sample.summary()));
            }
        }
        if !plan.added_columns.is_empty() {
            let names = listed(plan.added_columns.iter().map(|column| column.name.clone()).collect());
            say(format!("adds the columns {names}; in Hive, add them with ALTER TABLE … ADD COLUMNS … CASCADE"));
        }
        if self.options.replace {
            let runs = listed(plan.change.cancels.iter().map(|run| format!("run {run}")).collect());
            let (removed, added) = (counted(plan.change.rows_removed, "stored row"), plan.change.rows_added);
            say(format!(
                "replaces {}, so it takes out {removed} and writes {added}",
                if runs.is_empty() { "the day" } else { &runs }
            ));
        }
        if let Some(days) = plan.report.describe_later_days() {
            say(format!("also changes {days}"));
        }
        if plan.batch.counts.skipped > 0 {
            let rows = counted(plan.batch.counts.skipped, "bad row");
            say(match self.commits.last() {
                Some(last) => format!("skips {rows}; `{} {}` lists them", self.console.command("log"), last.run.id),
                None => format!("skips {rows}"),
            });
        }
        if plan.batch.spared_all {
            say("deletes no key, because the keys of some bad rows could not be read".into());
        }
    }
}
