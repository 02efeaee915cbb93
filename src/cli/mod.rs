//! The commands. Each has a file with its arguments and a `run`.

mod against;
mod args;
mod bar;
mod check;
mod compact;
mod console;
mod days;
mod demo;
mod diff;
mod executor;
mod explore;
mod export;
mod history;
mod init;
mod log;
mod man;
mod merge;
mod pipe;
mod printer;
mod problems;
mod repair;
mod rollback;
mod sql;
mod undo;

use std::panic;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::console::Console;
use crate::error::{Error, ErrorKind, Result};
use crate::format;
use crate::query::browse::find_tables;
use crate::store::Direction;
use crate::wording::{shell_path, some_of};

/// Explore, merge and repair zipper tables (SCD type 2) in a Hive warehouse's own files.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true, max_term_width = 100)]
#[command(after_help = "Examples:
  lalian demo                          build a demo warehouse and open it
  lalian warehouse/                    explore its tables
  lalian ods.db/orders 001             open one order's timeline
  lalian merge ods.db/orders           merge the waiting batches
  lalian check ods.db/orders           look for duplicate versions

Exit status: 0 done or clean, 1 problems found or no such key, 2 refused or failed.")]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    explore: explore::Args,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Args),
    Init(Box<init::Args>),
    Merge(merge::Args),
    Log(log::Args),
    Days(days::Args),
    /// Take back the newest run
    #[command(after_help = "Examples:\n  lalian undo ods.db/orders --dry-run\n  lalian undo ods.db/orders")]
    Undo(undo::Args),
    /// Apply the run that was undone last again
    #[command(after_help = "Examples:\n  lalian redo ods.db/orders")]
    Redo(undo::Args),
    Rollback(rollback::Args),
    History(history::Args),
    Diff(diff::Args),
    Export(export::Args),
    Check(check::Args),
    Repair(repair::Args),
    Compact(compact::Args),
    Sql(sql::Args),
    Pipe(pipe::Args),
    Executor(executor::Args),
    Man(man::Args),
    /// Print a shell's completion script
    #[command(after_help = "Examples:\n  lalian completions bash > ~/.local/share/bash-completion/completions/lalian")]
    Completions {
        /// The shell to complete for
        shell: clap_complete::Shell,
    },
}

/// How a command that did its work ends.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Done = 0,
    /// It found problems, or no such key.
    Negative = 1,
}

/// The definitions of all commands, from which the help, the completions and the reference are made.
pub fn definitions() -> clap::Command {
    Cli::command()
}

pub fn run() -> ExitCode {
    // A library's panic on a damaged file becomes an ordinary error, which needs no second report.
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !format::catches_panics() {
            report(panic)
        }
    }));
    let matches = definitions().get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let table = matches.subcommand().and_then(|(_, args)| args.try_get_one::<PathBuf>("table").ok()?);
    let console = Console::new(table.map(PathBuf::as_path));
    let result = dispatch(cli, &console);
    console.stop_progress();
    ExitCode::from(match result {
        Ok(exit) => exit as u8,
        Err(error) if error.kind() == ErrorKind::ClosedPipe => 0,
        Err(error) => {
            let status = if error.kind() == ErrorKind::Cancelled { console::INTERRUPTED } else { 2 };
            console.error(&match table {
                Some(path) if error.is_at(path) => with_tables_below(error, path),
                _ => error,
            });
            status
        }
    })
}

/// Someone who gave a warehouse for a table is told which tables it has.
fn with_tables_below(error: Error, path: &Path) -> Error {
    let tables = find_tables(path);
    if tables.iter().all(|table| table == path) {
        return error;
    }
    let tables: Vec<String> = tables.iter().map(|table| shell_path(table)).collect();
    error.hint(format!(
        "name a table in it ({}), or explore it with `lalian {}`",
        some_of(&tables, 5),
        shell_path(path)
    ))
}

fn dispatch(cli: Cli, console: &Console) -> Result<Exit> {
    match cli.command {
        None => explore::run(cli.explore),
        Some(Command::Demo(args)) => demo::run(args, console),
        Some(Command::Init(args)) => init::run(*args, console),
        Some(Command::Merge(args)) => merge::run(args, console),
        Some(Command::Log(args)) => log::run(args, console),
        Some(Command::Undo(args)) => undo::run(args, Direction::Undo, console),
        Some(Command::Redo(args)) => undo::run(args, Direction::Redo, console),
        Some(Command::Rollback(args)) => rollback::run(args, console),
        Some(Command::History(args)) => history::run(args, console),
        Some(Command::Days(args)) => days::run(args, console),
        Some(Command::Diff(args)) => diff::run(args, console),
        Some(Command::Export(args)) => export::run(args, console),
        Some(Command::Check(args)) => check::run(args, console),
        Some(Command::Repair(args)) => repair::run(args, console),
        Some(Command::Compact(args)) => compact::run(args, console),
        Some(Command::Sql(args)) => sql::run(args, console),
        Some(Command::Pipe(args)) => pipe::run(args, console),
        Some(Command::Executor(args)) => executor::run(args),
        Some(Command::Man(args)) => man::run(args, console),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut definitions(), "lalian", &mut script);
            console.write(&script).map(|()| Exit::Done)
        }
    }
}
