use std::io::IsTerminal;
use std::path::PathBuf;

use super::Exit;
use super::args::{OutputArgs, TableArgs};
use super::console::Console;
use super::printer::Printer;
use crate::error::Result;
use crate::model::{Chain, Moment, Schema, Version};
use crate::output::{Cell, Format};
use crate::query::export::{Doubts, cells, column_names};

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
    let (schema, chain) = (table.schema(), table.history(&args.values)?);
    if chain.is_empty() {
        console.say(format!("{} has no key `{}`", table.name(), args.values.join(", ")));
        return Ok(Exit::Negative);
    }
    let is_for_people = args.output.format == Format::Table;
    let has_timeline = is_for_people && std::io::stdout().is_terminal();
    let extra_names = [has_timeline.then_some("timeline"), is_for_people.then_some("changed")].into_iter().flatten();
    let names = column_names(schema, true).into_iter().chain(extra_names.map(Into::into));
    let axis = Axis::of(&chain);
    let row = |index: usize| {
        let version = &chain.versions[index];
        let timeline = has_timeline.then(|| axis.bar(version).into());
        let changes = is_for_people.then(|| changes(schema, &chain.versions, index).into());
        let mut cells: Vec<_> = cells(&table, version, true).collect();
        // The code's first digits leave the timeline room on the line.
        if let Some(Cell::Text(Some(code))) = cells.last_mut().filter(|_| has_timeline && schema.code_at.is_some()) {
            code.to_mut().truncate(8);
        }
        cells.into_iter().chain(timeline).chain(changes).collect()
    };
    Printer::print(console, &args.output.encoding(names), (0..chain.versions.len()).map(row))?;

    let mut doubts = Doubts::default();
    doubts.note_malformed(&chain);
    if chain.versions.windows(2).any(|pair| pair[1].start < pair[0].end) {
        doubts.note_ambiguous(schema, &chain);
    }
    doubts.sentences(&table).iter().for_each(|doubt| console.warn(doubt));
    if let Some(version) = chain.versions.iter().rfind(|version| version.start != version.stored_start) {
        let Version { start, stored_start, .. } = version;
        console.say(format!(
            "versions repeat the start {stored_start}; each began when the one before it ended, the last on {start}"
        ));
    }
    table.close();
    Ok(Exit::Done)
}

/// What sets a version apart from the one before it, and how it ended if no other follows.
fn changes(schema: &Schema, versions: &[Version<'_>], index: usize) -> String {
    let (version, before) = (&versions[index], index.checked_sub(1).map(|before| &versions[before]));
    let columns = before.map(|before| schema.changed_columns(before.row.text, version.row.text)).unwrap_or_default();
    let mut marks: Vec<&str> = columns.iter().map(|&at| schema.name(at)).collect();
    match before {
        None => marks.push("(new)"),
        Some(before) if before.end < version.start => marks.push("(returned)"),
        Some(_) if marks.is_empty() => marks.push("(nothing)"),
        Some(_) => {}
    }
    if !version.is_open() && versions.get(index + 1).is_none_or(|next| next.start > version.end) {
        marks.push("(then deleted)");
    }
    marks.join(", ")
}

/// The chain's time, from its first start to a little past its last change.
struct Axis {
    first: i64,
    length: i128,
}

impl Axis {
    const WIDTH: usize = 24;

    fn of(chain: &Chain<'_>) -> Self {
        let moments =
            chain.versions.iter().flat_map(|version| [version.start, version.end]).filter(|moment| !moment.is_open());
        let [first, last] = [moments.clone().min(), moments.max()].map(|moment| moment.map_or(0, Moment::micros));
        Self { first, length: (i128::from(last - first) * 6 / 5).max(1) }
    }

    fn bar(&self, version: &Version<'_>) -> String {
        let column = |moment: Moment| {
            ((i128::from(moment.micros()) - i128::from(self.first)) * Self::WIDTH as i128 / self.length)
                .min(Self::WIDTH as i128) as usize
        };
        let (start, end) = (column(version.start), column(version.end));
        let mark = |at: usize| match at {
            _ if at == start && version.is_empty() => '◆',
            _ if at == Self::WIDTH - 1 && version.is_open() => '▶',
            _ if at == start || (start..end).contains(&at) => '█',
            _ => '·',
        };
        (0..Self::WIDTH).map(mark).collect()
    }
}
