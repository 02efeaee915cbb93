use std::path::PathBuf;

use super::Exit;
use super::args::{MODES, TableArgs, one_of};
use super::console::Console;
use crate::error::{Error, Result};
use crate::model::{Definition, Mode};
use crate::spark::job::{Job, Rules, Source, TableName, create_table};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Statement {
    Ddl,
    Merge,
}

/// Print the table's CREATE TABLE for Hive and Spark, or its merge as a Spark job
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lalian sql ods.db/orders ddl
  lalian sql ods.db/orders ddl --location hdfs:///warehouse/ods.db/orders
  lalian sql ods.db/orders merge --source-table stg.orders > merge.sql
  lalian sql dwd.db/users merge --source-table ods.users --source-partition dt > merge.sql")]
pub struct Args {
    /// The table's directory
    table: PathBuf,
    /// What to print
    #[arg(value_parser = one_of(&[("ddl", Statement::Ddl), ("merge", Statement::Merge)]))]
    statement: Statement,
    /// The table's name in the metastore [default: ods.orders for ods.db/orders]
    #[arg(long, value_name = "DB.TABLE")]
    name: Option<TableName>,
    /// Where the cluster sees the table's directory [default: its path here]
    #[arg(long, value_name = "URI", help_heading = "For ddl")]
    location: Option<String>,
    #[command(flatten)]
    job: JobArgs,
    #[command(flatten)]
    shape: TableArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "For merge")]
struct JobArgs {
    /// The table or view with the batch [default: the job's variable `source`]
    #[arg(long, value_name = "DB.TABLE")]
    source_table: Option<TableName>,
    /// The source's column of batch dates, if it holds many batches
    #[arg(long, value_name = "COL")]
    source_partition: Option<String>,
    /// Whether a key that the batch lacks was deleted [default: the table's mode]
    #[arg(long, value_parser = one_of(MODES))]
    mode: Option<Mode>,
    /// Take a key's rows in file order where nothing else orders them
    #[arg(long, value_name = "WINNER", value_parser = ["last"])]
    on_conflict: Option<String>,
    /// Pass the guards
    #[arg(long)]
    force: bool,
}

pub fn run(args: Args, console: &Console) -> Result<Exit> {
    let JobArgs { source_table, source_partition, mode, on_conflict, force } = args.job;
    let source = Source { table: source_table, partition: source_partition };
    let has_job_flag = source.table.is_some() || source.partition.is_some() || mode.is_some() || on_conflict.is_some();
    let misplaced = match args.statement {
        Statement::Ddl => (has_job_flag || force).then_some("`sql TABLE ddl` takes none of the merge's flags"),
        Statement::Merge => args.location.as_ref().map(|_| "the job has no --location: the metastore knows it"),
    };
    if let Some(cause) = misplaced {
        return Err(Error::new(cause).hint("`lalian sql --help` lists the flags of each"));
    }
    let table = args.shape.open(&args.table, console)?;
    let own_name = || table.name().parse().map_err(|error: Error| error.hint("name the table with --name"));
    let name = args.name.map_or_else(own_name, Ok)?;
    let sql = match args.statement {
        Statement::Ddl => create_table(&table, &name, args.location.as_deref()),
        // A guess at the key or the ends is good enough to read by, but not to schedule.
        Statement::Merge if !table.is_defined() => Err(Error::new("the job needs a table that has a definition")
            .hint("define it with `lalian init TABLE --key COLUMN --ddl FILE`")),
        Statement::Merge => {
            let definition = Definition { source: None, ..table.schema().definition().clone() };
            let (mode, last_wins) = (mode.unwrap_or(definition.mode), on_conflict.is_some());
            let rules = Rules { definition, mode, force, last_wins };
            Job { name, source, rules, program: std::env::current_exe()? }.script(&table)
        }
    };
    console.write(sql.map_err(|error| error.or_at(args.table.display()))?.as_bytes()).map(|()| Exit::Done)
}
