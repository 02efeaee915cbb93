use std::io::{self, IsTerminal};
use std::path::PathBuf;

use super::console::Console;
use super::{Exit, explore};
use crate::demo;
use crate::error::Result;
use crate::wording::shell_path;

/// Build a demo warehouse and, on a terminal, open it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lalian demo
  lalian demo /tmp/warehouse")]
pub struct Args {
    /// A new or empty directory. A demo that is already there is opened as you left it
    #[arg(default_value = "lalian-demo")]
    dir: PathBuf,
}

pub fn run(args: Args, console: &Console) -> Result<Exit> {
    demo::build(&args.dir)?;
    if io::stdin().is_terminal() && io::stdout().is_terminal() {
        return explore::run(explore::Args::at(args.dir));
    }
    console.say(format!("the demo is in {}; explore it with `lalian {}`", args.dir.display(), shell_path(&args.dir)));
    Ok(Exit::Done)
}
