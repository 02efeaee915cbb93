use std::path::{Path, PathBuf};

use super::Exit;
use super::args::{ExtractArgs, MODES, TableArgs, one_of};
use super::console::Console;
use crate::define::{self, LayoutKind, Opened, Options};
use crate::error::{AtPath, Error, Result};
use crate::extract::{find_batches, guess_columns};
use crate::merge::portable_path;
use crate::model::{Column, DeleteMarker, Lifecycle, Mode};
use crate::store::{Snapshot, Writer};

const LAYOUTS: &[(&str, LayoutKind)] =
    &[("active-expire", LayoutKind::ActiveExpire), ("flat", LayoutKind::Flat), ("by-end", LayoutKind::ByEnd)];

/// Define a new table, adopt existing files, or change a table's options
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lalian init ods.db/orders --key order_id --columns order_id,modify_date:date,status
  lalian init ods.db/orders --key order_id --from orders_20190201.csv --mode full
  lalian init ods.db/orders --key order_id --ddl orders.sql      adopt a Hive table
  lalian init ods.db/orders --order-by modify_date --source stg.db/orders")]
pub struct Args {
    /// The table's directory
    table: PathBuf,
    /// The data columns, each with an optional type: a,b:date,c:decimal(10,2)
    #[arg(long, value_name = "COLS", conflicts_with_all = ["from", "ddl"])]
    columns: Option<String>,
    /// Take the columns from an extract's header
    #[arg(long, value_name = "EXTRACT", conflicts_with = "ddl")]
    from: Option<PathBuf>,
    /// The columns whose md5 is the change code [default: those that fit the stored codes, or all]
    #[arg(long, value_name = "COLS", value_delimiter = ',')]
    hash: Option<Vec<String>>,
    /// The column that says which of a key's rows is later
    #[arg(long, value_name = "COL")]
    order_by: Option<String>,
    /// The order of a column's values, for rows that --order-by leaves tied
    #[arg(long, value_name = "COL=FIRST,SECOND,...", value_parser = lifecycle)]
    lifecycle: Option<Lifecycle>,
    /// Columns whose changes make no version
    #[arg(long, value_name = "COLS", value_delimiter = ',')]
    ignore: Option<Vec<String>>,
    /// How the table is partitioned [default: active-expire]
    #[arg(long, value_parser = one_of(LAYOUTS))]
    layout: Option<LayoutKind>,
    /// Whether batches have every row, or only new and changed ones [default: incremental]
    #[arg(long, value_parser = one_of(MODES))]
    mode: Option<Mode>,
    /// Where `merge` and the explorer look for batches
    #[arg(long, value_name = "PATH")]
    source: Option<PathBuf>,
    /// The end of an open version, or NULL [default: 9999-12-31]
    #[arg(long, value_name = "MARKER")]
    open: Option<String>,
    /// Follow a change feed: a version starts at this column's date or timestamp
    #[arg(long, value_name = "COL")]
    valid_from: Option<String>,
    /// A row with this value says that its key was deleted
    #[arg(long, value_name = "COL=VALUE", value_parser = delete_marker)]
    deleted_when: Option<DeleteMarker>,
    #[command(flatten)]
    shape: TableArgs,
    #[command(flatten)]
    extract: ExtractArgs,
}

pub fn run(args: Args, console: &Console) -> Result<Exit> {
    let Args { table: root, hash, order_by, lifecycle, ignore, layout, mode, valid_from, deleted_when, .. } = args;
    let key = args.shape.key.clone().unwrap_or_default();
    let columns = match (args.columns, args.from) {
        (Some(list), _) => Some(columns(&list)?),
        (_, Some(extract)) => Some(columns_of(&extract, &key, args.extract)?),
        _ => None,
    };
    let is_null = |marker: &str| marker.eq_ignore_ascii_case("null") || marker == r"\N";
    let open = args.open.map(|marker| (!is_null(&marker)).then_some(marker));
    let source = args.source.map(|source| std::path::absolute(&source).at_path(&source)).transpose()?;
    let source = source.map(|source| portable_path(&root, &source));
    let options = Options {
        columns,
        hash,
        order_by,
        lifecycle,
        ignore,
        layout,
        mode,
        source,
        open,
        valid_from,
        deleted_when,
        ..args.shape.options()
    };

    let opened = adopt_in_new_directories(&root, &options)?;
    let is_misfit = options.hash.is_some() && define::recipe_fits(&opened.table)? == Some(false);
    let stored_key = Snapshot::take(&root)?.definition().map(|stored| stored.key.clone());
    let old_key = stored_key.filter(|key| *key != opened.table.schema().key && !opened.table.runs().is_empty());
    Writer::lock(&root, "init")?.define(&opened.table)?;
    console.tell_assumed(&opened.assumed);
    if let Some(key) = old_key {
        console.warn(format!(
            "the stored versions were merged by the key {}: `{}` shows whether they are sound by the new one",
            key.join(", "),
            console.command("check")
        ));
    }
    if is_misfit {
        console.warn(
            "most stored codes are not the md5 of the --hash columns: \
             `check` will report them, and `repair` will rewrite them",
        );
    }
    let schema = opened.table.schema();
    console.say(format!(
        "{}: key {}, {} layout, {} batches",
        opened.table.name(),
        schema.key.join(", "),
        schema.layout.name(),
        schema.mode
    ));
    Ok(Exit::Done)
}

/// A refusal leaves none of the directories that were made for the table.
fn adopt_in_new_directories(root: &Path, options: &Options) -> Result<Opened> {
    let new: Vec<&Path> = root.ancestors().take_while(|path| !path.as_os_str().is_empty() && !path.exists()).collect();
    std::fs::create_dir_all(root).at_path(root)?;
    let opened = define::adopt(root, options);
    if opened.is_err() {
        let _ = new.iter().try_for_each(std::fs::remove_dir);
    }
    opened
}

fn columns_of(extract: &Path, key: &[String], args: ExtractArgs) -> Result<Vec<Column>> {
    let files = find_batches(&[extract.into()], None)?.batches[0].open()?;
    let Some(file) = files.iter().find(|file| file.stamp.size > 0) else {
        return Err(Error::new("it is empty").at(extract.display()).hint("name an extract with a header"));
    };
    guess_columns(file, key, &args.options(Some(extract))?)
}

/// Commas inside a type's brackets do not end a column.
fn columns(list: &str) -> Result<Vec<Column>> {
    let mut depth = 0;
    let ends_column = |c: char| {
        depth += i32::from(matches!(c, '(' | '<')) - i32::from(matches!(c, ')' | '>'));
        c == ',' && depth == 0
    };
    let column = |text: &str| match text.split_once(':') {
        Some((name, kind)) => Ok(Column { name: name.trim().into(), kind: kind.parse()? }),
        None => Ok(Column::text(text.trim())),
    };
    list.split(ends_column).map(column).collect()
}

fn lifecycle(text: &str) -> Result<Lifecycle> {
    let (column, stages) = text.split_once('=').ok_or_else(|| Error::new("write it as status=created,paid,done"))?;
    Ok(Lifecycle { column: column.into(), stages: stages.split(',').map(Into::into).collect() })
}

fn delete_marker(text: &str) -> Result<DeleteMarker> {
    let (column, value) = text.split_once('=').ok_or_else(|| Error::new("write it as op=D"))?;
    Ok(DeleteMarker { column: column.into(), value: value.into() })
}
