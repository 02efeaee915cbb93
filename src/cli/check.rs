use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::json;

use super::Exit;
use super::args::{EngineArgs, ExtractArgs, OutputArgs, TableArgs, date};
use super::console::Console;
use super::printer::Printer;
use crate::audit::{self, Difference, Kind, Mismatch, Problem, Tally};
use crate::error::{Error, Result};
use crate::extract::{Batch, ReadOptions, find_batches};
use crate::model::Moment;
use crate::output::{Cell, Format};
use crate::spark::engine::refuse_if;
use crate::store::{Location, Table};
use crate::wording::{counted, grouped, key_label, visible};

pub const PROBLEM_COLUMNS: [&str; 8] = ["kind", "key", "rows", "cause", "run", "repair", "undecided", "warning"];

/// Find duplicate, overlapping and damaged versions, or compare the table with an extract
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lalian check ods.db/orders
  lalian check ods.db/orders --kind overlap --format json
  lalian check snapshot.csv --key order_id
  lalian check ods.db/orders --against orders.csv --date 2019-02-03

Exit status: 0 clean, 1 errors or differences, 2 refused or failed.")]
pub struct Args {
    /// The table's directory, or an exported file
    table: PathBuf,
    /// Exit with 1 for warnings too
    #[arg(long)]
    strict: bool,
    /// Report only these kinds of problem
    #[arg(long, value_name = "KINDS", value_delimiter = ',', value_parser = kinds(), conflicts_with = "against")]
    kind: Vec<Kind>,
    /// List the keys that are missing, extra or different, by a full extract
    #[arg(long, value_name = "EXTRACT")]
    against: Option<PathBuf>,
    /// The extract's date [default: the one in its name, or else the open versions are compared]
    #[arg(long, value_name = "D", value_parser = date, requires = "against")]
    date: Option<Moment>,
    #[command(flatten)]
    shape: TableArgs,
    #[command(flatten)]
    extract: ExtractArgs,
    #[command(flatten)]
    engine: EngineArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn kinds() -> impl TypedValueParser<Value = Kind> {
    PossibleValuesParser::new(Kind::ALL.map(Kind::name))
        .map(|word| Kind::ALL.into_iter().find(|kind| kind.name() == word).expect("clap has checked the word"))
}

pub fn run(args: Args, console: &Console) -> Result<Exit> {
    let (is_key_given, spark) = (args.shape.key.is_some(), args.engine.spark()?);
    let table = args.shape.open(&args.table, console)?;
    if let Some(extract) = &args.against {
        refuse_if(spark.is_some(), "--against")?;
        let batch = batch_of(extract, args.date)?;
        let date = args.date.or(batch.is_dated.then_some(batch.date));
        return compare(&table, &batch, &args.extract.options(Some(extract))?, date, &args.output, console);
    }
    let (encoding, mut tally) = (args.output.encoding(PROBLEM_COLUMNS), Tally::default());
    let mut printer = (encoding.format != Format::Table).then(|| Printer::new(console, &encoding));
    let report = |problem: Problem| {
        if args.kind.is_empty() || args.kind.contains(&problem.kind) {
            printer.iter_mut().try_for_each(|printer| printer.row(cells(&table, &problem, encoding.format)))?;
            tally.add(problem);
        }
        Ok(())
    };
    let checked = match spark {
        Some(spark) => spark.check(&table, console.progress(), report)?,
        None => audit::check(&table, console.progress(), report)?,
    };
    printer.map_or_else(|| console.write(summary(&table, &tally).as_bytes()), |mut printer| printer.finish())?;

    let found = match tally.total() {
        0 => "no problems".into(),
        _ => format!("{} and {}", counted(tally.errors(), "error"), counted(tally.warnings(), "warning")),
    };
    let (rows, keys) = (counted(checked.rows, "row"), counted(checked.keys, "key"));
    console.say(format!("{}: {found} in {rows} of {keys}", table.name()));
    if !table.is_defined() && !is_key_given && tally.suggests_wrong_key(checked.keys) {
        console.warn("most keys have several open versions, so the key is probably not the first column alone: name it with --key");
    } else if tally.errors() > tally.undecided && table.root().is_dir() {
        console.say("`lalian repair TABLE --dry-run` shows what a repair would do");
    } else if tally.undecided > 0 && table.root().is_dir() {
        console.say("choose rows with `lalian repair TABLE --keep FILE:LINE` or `--drop FILE:LINE`");
    }
    table.close();
    Ok(if tally.errors() > 0 || args.strict && tally.total() > 0 { Exit::Negative } else { Exit::Done })
}

/// A problem as a result row with [`PROBLEM_COLUMNS`].
pub fn cells<'p>(table: &Table, problem: &'p Problem, format: Format) -> Vec<Cell<'p>> {
    let (rows, file) = (problem.rows.iter().map(|&place| table.locate(place)), problem.file.as_deref());
    let mut cells = first_cells(problem.kind.name(), &problem.key, rows, file, &problem.cause, format);
    cells.extend([problem.run.map(u64::from).into(), (&*problem.repair).into()]);
    cells.extend([problem.undecided, problem.kind.is_warning()].map(|flag| Cell::Json(flag.into())));
    cells
}

/// What problems and differences have in common. A whole `file` has no line.
fn first_cells<'p>(
    kind: &'p str,
    key: &[Option<String>],
    rows: impl Iterator<Item = Location>,
    file: Option<&str>,
    cause: &'p str,
    format: Format,
) -> Vec<Cell<'p>> {
    let [key, rows] = if format == Format::Json {
        let rows = rows.map(|row| json!({"file": row.file, "line": row.line}));
        [json!(key), rows.chain(file.map(|file| json!({"file": file, "line": null}))).collect()].map(Cell::Json)
    } else {
        let rows: Vec<String> = rows.map(|row| row.to_string()).chain(file.map(Into::into)).collect();
        [key_label(key), rows.join(" ")].map(Cell::from)
    };
    vec![kind.into(), key, rows, cause.into()]
}

/// Each kind with its count and its first few problems. It is as long for a million problems as for a hundred.
pub fn summary(table: &Table, tally: &Tally) -> String {
    let of_kind = |(kind, count, examples): (Kind, u64, &[Problem])| {
        let entry = |problem: &Problem| {
            let run = problem.run.map_or(String::new(), |run| format!(" (run {run})"));
            let rows = problem.rows.iter().map(|&place| table.locate(place).to_string()).chain(problem.file.clone());
            let repair = format!("{}: {}", if problem.undecided { "undecided" } else { "repair" }, problem.repair);
            entry(&problem.key, &format!("{}{run}", problem.cause), rows.collect(), Some(repair))
        };
        let name = format!("{kind}{}", if kind.is_warning() { " (warning)" } else { "" });
        section(&name, kind.meaning(), count, examples.iter().map(entry).collect())
    };
    tally.by_kind().map(of_kind).collect()
}

fn section(name: &str, meaning: &str, count: u64, entries: Vec<String>) -> String {
    let more = match count - entries.len() as u64 {
        0 => String::new(),
        more => format!("  and {} more; --format json, tsv or csv lists them all\n", grouped(more)),
    };
    format!("{name} × {}: {meaning}\n{}{more}\n", grouped(count), entries.concat())
}

fn entry(key: &[Option<String>], cause: &str, mut rows: Vec<String>, last: Option<String>) -> String {
    const MOST_ROWS: usize = 6;
    if rows.len() > MOST_ROWS {
        let more = rows.drain(MOST_ROWS - 1..).count();
        rows.push(format!("and {} more rows", grouped(more as u64)));
    }
    let first = if key.is_empty() { cause.into() } else { format!("{}: {cause}", key_label(key)) };
    let below: String = rows.into_iter().chain(last).map(|line| format!("      {}\n", visible(&line))).collect();
    format!("  {}\n{below}", visible(&first))
}

/// Of a directory of dated extracts, the one of that date.
fn batch_of(extract: &Path, date: Option<Moment>) -> Result<Batch> {
    let mut batches = find_batches(&[extract.into()], None)?.batches;
    if batches.len() > 1 {
        batches.retain(|batch| Some(batch.date) == date);
    }
    batches.pop().ok_or_else(|| {
        Error::new(
            date.map_or("it has extracts of several dates".into(), |date| format!("it has no extract of {date}")),
        )
        .at(extract.display())
        .hint("name one extract, or choose one with --date")
    })
}

fn compare(
    table: &Table,
    batch: &Batch,
    options: &ReadOptions,
    date: Option<Moment>,
    output: &OutputArgs,
    console: &Console,
) -> Result<Exit> {
    const EXAMPLES: usize = 10;
    let (encoding, moment) =
        (output.encoding(PROBLEM_COLUMNS.into_iter().take(4)), date.map_or(Moment::OPEN, Moment::end_of_day));
    let (mut printer, mut found) = (Printer::new(console, &encoding), Mismatch::ALL.map(|kind| (kind, 0, Vec::new())));
    let agreeing = audit::compare(table, batch, options, moment, console.progress(), |difference| {
        let Difference { kind, key, rows, cause } = difference;
        let (_, count, entries) = &mut found[kind as usize];
        *count += 1;
        if encoding.format != Format::Table {
            printer.row(first_cells(kind.name(), &key, rows.into_iter(), None, &cause, encoding.format))?;
        } else if entries.len() < EXAMPLES {
            entries.push(entry(&key, &cause, rows.iter().map(Location::to_string).collect(), None));
        }
        Ok(())
    })?;
    let counts = found.each_ref().map(|(kind, count, _)| format!("{} {}", grouped(*count), kind.name())).join(", ");
    let differing: Vec<_> = found.into_iter().filter(|(_, count, _)| *count > 0).collect();
    let exit = if differing.is_empty() { Exit::Done } else { Exit::Negative };
    if encoding.format == Format::Table {
        let sections =
            differing.into_iter().map(|(kind, count, entries)| section(kind.name(), kind.meaning(), count, entries));
        console.write(sections.collect::<String>().as_bytes())?;
    } else {
        printer.finish()?;
    }
    let when = date.map_or("now".into(), |date| format!("on {date}"));
    console.say(format!("{} {when}: {} the same, {counts}", table.name(), counted(agreeing, "key")));
    Ok(exit)
}
