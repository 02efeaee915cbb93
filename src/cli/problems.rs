//! Problems as `check` and `repair` print them: as rows for programs, and as a summary for people.

use serde_json::json;

use super::printer::Aligner;
use crate::audit::{Kind, Problem, Request, Tally};
use crate::model::Place;
use crate::output::{Cell, Format};
use crate::query::browse::{Lane, Lanes, locations, telling_columns};
use crate::query::days::status_column;
use crate::store::{Location, Table};
use crate::wording::{counted, grouped, key_label, shown_value, visible};

/// A difference from an extract has the first four.
pub const COLUMNS: [&str; 8] = ["kind", "key", "rows", "cause", "run", "repair", "undecided", "warning"];
const MOST_ROWS: usize = 6;
const MOST_VALUES: usize = 3;

/// A problem as a result row with [`COLUMNS`].
pub fn cells<'p>(table: &Table, problem: &'p Problem, format: Format) -> Vec<Cell<'p>> {
    let rows = problem.rows.iter().map(|&place| table.locate(place));
    let mut cells =
        first_cells(problem.kind.name(), &problem.key, rows, problem.file.as_deref(), &problem.cause, format);
    cells.extend([problem.run.map(u64::from).into(), (&*problem.repair).into()]);
    cells.extend([problem.undecided, problem.kind.is_warning()].map(|flag| Cell::json(flag.into())));
    cells
}

/// What problems and differences have in common. A whole `file` has no line.
pub fn first_cells<'p>(
    kind: &'p str,
    key: &[Option<String>],
    rows: impl Iterator<Item = Location>,
    file: Option<&str>,
    cause: &'p str,
    format: Format,
) -> Vec<Cell<'p>> {
    let [key, rows] = if format == Format::Json {
        let rows = rows.map(|row| json!({"file": row.file, "line": row.line}));
        [json!(key), rows.chain(file.map(|file| json!({"file": file, "line": null}))).collect()].map(Cell::json)
    } else {
        let rows: Vec<String> = rows.map(|row| row.to_string()).chain(file.map(Into::into)).collect();
        [key_label(key), rows.join(" ")].map(Cell::from)
    };
    vec![kind.into(), key, rows, cause.into()]
}

/// Each kind with its count and its first few problems. It is as long for a million problems as for a hundred.
/// With `preview`, each problem has its chain before and after that repair.
pub fn summary(table: &Table, tally: &Tally, preview: Option<&Request>) -> String {
    let describe = |problem: &Problem| {
        let run = problem.run.map_or(String::new(), |run| format!(" (run {run})"));
        let mut below = vec![format!("{}: {}", if problem.undecided { "undecided" } else { "repair" }, problem.repair)];
        below.extend(preview.and_then(|request| before_and_after(table, problem, request)).unwrap_or_default());
        entry(&problem.key, &format!("{}{run}", problem.cause), rows_of(table, problem), below)
    };
    let of_kind = |(kind, count, examples): (Kind, u64, &[Problem])| {
        let name = format!("{kind}{}", if kind.is_warning() { " (warning)" } else { "" });
        section(&name, kind.meaning(), count, examples.iter().map(describe).collect())
    };
    tally.by_kind().map(of_kind).collect()
}

pub fn section(name: &str, meaning: &str, count: u64, entries: Vec<String>) -> String {
    let more = match count - entries.len() as u64 {
        0 => String::new(),
        more => format!("  and {} more; --format json, tsv or csv lists them all\n", grouped(more)),
    };
    format!("{name} × {}: {meaning}\n{}{more}\n", grouped(count), entries.concat())
}

pub fn entry(key: &[Option<String>], cause: &str, mut rows: Vec<String>, below: Vec<String>) -> String {
    if rows.len() > MOST_ROWS {
        let more = rows.drain(MOST_ROWS - 1..).count();
        rows.push(format!("and {} more rows", grouped(more as u64)));
    }
    let first = if key.is_empty() { cause.into() } else { format!("{}: {cause}", key_label(key)) };
    let rest: String = rows.into_iter().chain(below).map(|line| format!("      {}\n", visible(&line))).collect();
    format!("  {}\n{rest}", visible(&first))
}

/// Where the user has to choose among the rows, each is followed by what tells it from the others.
fn rows_of(table: &Table, problem: &Problem) -> Vec<String> {
    let mut rows = locations(table, problem);
    let columns = telling_columns(table, problem, None);
    if problem.undecided && !columns.is_empty() {
        let describe = |place: Place| {
            let named = columns.iter().zip(values(table, table.row_at(place).text, &columns));
            named.map(|(&at, value)| format!("{}: {value}", table.schema().name(at))).collect::<Vec<_>>().join(", ")
        };
        for (row, &place) in rows.iter_mut().zip(&problem.rows).take(MOST_ROWS) {
            *row += &format!("  {}", describe(place));
        }
    }
    rows
}

fn values(table: &Table, row: &[u8], columns: &[usize]) -> Vec<String> {
    let (schema, fields) = (table.schema(), table.schema().split(row));
    columns.iter().take(MOST_VALUES).map(|&at| shown_value(schema.text(&fields, at).as_deref())).collect()
}

/// `None` if the repair moves no date and takes out no version.
fn before_and_after(table: &Table, problem: &Problem, request: &Request) -> Option<Vec<String>> {
    let key: Vec<String> = problem.key.iter().cloned().collect::<Option<_>>()?;
    let chain = table.history(&key).ok()?;
    let [before, after] = Lanes::before_and_after(table, problem, &chain, request);
    let dates =
        |lanes: &Lanes<'_>| lanes.shown.iter().map(|lane| (lane.stint.start, lane.stint.end)).collect::<Vec<_>>();
    if dates(&before) == dates(&after) {
        return None;
    }
    let columns = telling_columns(table, problem, status_column(table));
    let cells = |Lane { stint, text, .. }: &Lane<'_>| {
        let dates = format!("{} → {}", stint.start, table.schema().ends.written(stint.end));
        let mut values = values(table, text, &columns);
        values.extend((stint.start == stint.end).then(|| "(empty)".into()));
        format!("{dates}\t{}", values.join("  "))
    };
    let mut text = String::new();
    for (label, lanes) in [("before:", before), ("after:", after)] {
        let mut lines: Vec<String> = lanes.shown.iter().map(cells).collect();
        if lanes.left_out > 0 {
            lines.push(format!("and {}\t", counted(lanes.left_out as u64, "other version")));
        } else if lines.is_empty() {
            lines.push("no version\t".into());
        }
        for (index, line) in lines.iter().enumerate() {
            text += &format!("{}\t{line}\n", if index == 0 { label } else { "" });
        }
    }
    Some(Aligner::default().align(&text).lines().map(Into::into).collect())
}
