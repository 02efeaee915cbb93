use std::io::{self, IsTerminal};
use std::path::PathBuf;

use unicode_width::UnicodeWidthStr;

use super::Exit;
use super::args::{OutputArgs, TableArgs};
use super::console::Console;
use super::printer::{Aligner, Printer};
use crate::error::{Error, Result};
use crate::model::{Chain, Moment};
use crate::output::{Cell, Format};
use crate::query::browse::{History, Stint};
use crate::query::export::{Doubts, cells, column_names};
use crate::store::Table;
use crate::wording::{quoted, shell_path, shown_value, some_of, visible};

/// The code's first digits leave the timeline room on the line.
const CODE_DIGITS: usize = 8;

/// Print one key's versions, oldest first, with their changes marked
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lalian history ods.db/orders 001
  lalian history ods.db/stock eu 17 --format json     a key of two columns")]
pub struct Args {
    /// The table's directory, or an exported file
    table: PathBuf,
    /// A value for each key column
    #[arg(value_name = "KEY", required = true, allow_negative_numbers = true)]
    values: Vec<String>,
    #[command(flatten)]
    shape: TableArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args, console: &Console) -> Result<Exit> {
    let table = args.shape.open(&args.table, console)?;
    let chain = table.history(&args.values)?;
    if chain.is_empty() {
        console.say_with_hint(&no_such_key(&table, &args.values));
        return Ok(Exit::Negative);
    }
    let history = History::of(table.schema(), &chain, Moment::OPEN, Vec::new());
    let timeline = Timeline { table: &table, chain: &chain, history };
    if args.output.format == Format::Table && io::stdout().is_terminal() {
        console.write(timeline.for_terminal(&args.output).as_bytes())?;
    } else {
        timeline.print_rows(&args.output, console)?;
    }

    let mut doubts = Doubts::default();
    doubts.note_malformed(&chain);
    if chain.first_overlap().is_some() {
        doubts.note_ambiguous(table.schema(), &chain);
    }
    console.tell_doubts(&table, &doubts);
    if let Some(version) = chain.versions.iter().rfind(|version| version.start != version.stored_start) {
        console.say(format!(
            "versions repeat the start {}; each began when the one before it ended, the last on {}",
            version.stored_start, version.start
        ));
    }
    table.close();
    Ok(Exit::Done)
}

/// With the stored keys that are only spelled differently, if there are any.
pub fn no_such_key(table: &Table, values: &[String]) -> Error {
    let error = Error::new(format!("{} has no key `{}`", table.name(), values.join(", ")));
    let alike = table.keys_spelled_like(values).unwrap_or_default();
    let alike: Vec<String> = alike.iter().map(|key| quoted(key.as_bytes())).collect();
    if alike.is_empty() {
        return error.hint(format!("in `lalian {}`, / searches keys and values", shell_path(table.root())));
    }
    error.hint(format!("did you mean {}? Leading zeros, letter case and spaces count", some_of(&alike, 5)))
}

struct Timeline<'a> {
    table: &'a Table,
    chain: &'a Chain<'a>,
    history: History,
}

impl Timeline<'_> {
    fn print_rows(&self, output: &OutputArgs, console: &Console) -> Result<()> {
        let is_for_people = output.format == Format::Table;
        let mut names = column_names(self.table.schema(), true);
        names.extend(is_for_people.then(|| "changed".into()));
        let rows = self.chain.versions.iter().enumerate().map(|(index, version)| {
            cells(self.table, version, true).chain(is_for_people.then(|| self.changes(index).into())).collect()
        });
        Printer::print(console, &output.encoding(names), rows)
    }

    /// A row for each version if those fit the terminal, and else a block.
    fn for_terminal(&self, output: &OutputArgs) -> String {
        let rows = self.rows_with_bars(output);
        let columns = crossterm::terminal::size().map_or(usize::MAX, |(columns, _)| columns.into());
        if rows.lines().all(|line| line.width() <= columns) { rows } else { self.blocks() }
    }

    fn rows_with_bars(&self, output: &OutputArgs) -> String {
        let (schema, axis) = (self.table.schema(), Axis::of(&self.history.versions));
        let names = column_names(schema, true).into_iter().chain(["timeline", "changed"].map(Into::into));
        let encoding = output.encoding(names);
        let mut encoder = encoding.encoder();
        for (index, version) in self.chain.versions.iter().enumerate() {
            let mut cells: Vec<_> = cells(self.table, version, true).collect();
            if let Some(Cell::Text(Some(code))) = cells.last_mut().filter(|_| schema.code_at.is_some()) {
                code.to_mut().truncate(CODE_DIGITS);
            }
            cells.extend([axis.bar(&self.history.versions[index]), self.changes(index)].map(Cell::from));
            encoder.row(cells);
        }
        Aligner::default().align(&String::from_utf8_lossy(&[encoding.head(), encoder.finish()].concat()))
    }

    /// The first version with all its values, and each later one with those that it changed.
    fn blocks(&self) -> String {
        let (schema, axis) = (self.table.schema(), Axis::of(&self.history.versions));
        let fields = |version: usize| schema.split(self.history.row(self.table, version));
        let value = |version: usize, at: usize| shown_value(schema.text(&fields(version), at).as_deref());
        let mut blocks = Vec::new();
        for (index, stint) in self.history.versions.iter().enumerate() {
            let code: String = schema.shown_code(&fields(index)).chars().take(CODE_DIGITS).collect();
            let end = schema.ends.written(stint.end).to_string();
            let mut block =
                format!("v{}  {} → {end:10}  {}  {}\n", index + 1, stint.start, axis.bar(stint), visible(&code));
            let marks = self.marks(index);
            if !marks.is_empty() {
                block += &format!("    {}\n", marks.join(", "));
            }
            let line = |at: usize| {
                let before = index.checked_sub(1).map(|before| value(before, at) + " → ").unwrap_or_default();
                format!("    {}\t{before}{}\n", visible(schema.name(at)), value(index, at))
            };
            let columns = if index == 0 { schema.data.clone() } else { self.history.changed_in(self.table, index) };
            let lines: String = columns.into_iter().map(line).collect();
            blocks.push(block + &Aligner::default().align(&lines));
        }
        blocks.join("\n")
    }

    /// The columns that set a version apart from the one before it, and then its marks.
    fn changes(&self, version: usize) -> String {
        let columns = self.history.changed_in(self.table, version).into_iter().map(|at| self.table.schema().name(at));
        columns.chain(self.marks(version)).collect::<Vec<_>>().join(", ")
    }

    /// How a version began, unless by a change, and how it ended if no other follows.
    fn marks(&self, version: usize) -> Vec<&'static str> {
        let began = match version {
            0 => Some("(new)"),
            _ if self.history.away_before(version).is_some() => Some("(returned)"),
            _ if self.history.changed_in(self.table, version).is_empty() => Some("(nothing)"),
            _ => None,
        };
        began.into_iter().chain(self.history.is_deleted_after(version).then_some("(then deleted)")).collect()
    }
}

/// The chain's time, from its first start to a little past its last change.
struct Axis {
    first: i128,
    length: i128,
}

impl Axis {
    const WIDTH: usize = 24;

    fn of(versions: &[Stint]) -> Self {
        let (first, last) = Stint::extent(versions);
        let [first, last] = [first, last].map(|moment| i128::from(moment.micros()));
        Self { first, length: ((last - first) * 6 / 5).max(1) }
    }

    fn column(&self, moment: Moment) -> usize {
        let width = Self::WIDTH as i128;
        ((i128::from(moment.micros()) - self.first) * width / self.length).min(width) as usize
    }

    fn bar(&self, version: &Stint) -> String {
        let (start, end) = (self.column(version.start), self.column(version.end));
        let mark = |at: usize| match at {
            _ if at == start && version.start == version.end => '○',
            _ if at == Self::WIDTH - 1 && version.end.is_open() => '▶',
            _ if at == start || (start..end).contains(&at) => '█',
            _ => '·',
        };
        (0..Self::WIDTH).map(mark).collect()
    }
}
