use std::path::PathBuf;

use super::Exit;
use super::console::Console;
use crate::error::{Error, Result};

#[derive(clap::Args, Default)]
pub struct Args {
    /// A warehouse or a table to explore [default: .]
    pub path: Option<PathBuf>,
}

impl Args {
    pub fn at(path: PathBuf) -> Self {
        Self { path: Some(path) }
    }
}

pub fn run(_: Args, _: &Console) -> Result<Exit> {
    Err(Error::new("the explorer is not built yet"))
}
