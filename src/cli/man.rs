use std::path::PathBuf;

use super::console::Console;
use super::{Exit, definitions};
use crate::error::{AtPath, Result};

/// Print the man page, or write one for each command
#[derive(clap::Args)]
#[command(after_help = "Examples:
  lalian man | man -l -
  lalian man ~/.local/share/man/man1")]
pub struct Args {
    /// Where to write lalian.1, lalian-merge.1 and the others
    dir: Option<PathBuf>,
}

pub fn run(args: Args, console: &Console) -> Result<Exit> {
    match args.dir {
        Some(dir) => {
            std::fs::create_dir_all(&dir).and_then(|()| clap_mangen::generate_to(definitions(), &dir)).at_path(&dir)?
        }
        None => {
            let mut page = Vec::new();
            clap_mangen::Man::new(definitions()).render(&mut page)?;
            console.write(&page)?;
        }
    }
    Ok(Exit::Done)
}
