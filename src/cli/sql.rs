use super::Exit;
use super::console::Console;
use crate::error::{Error, Result};

#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {}

pub fn run(_: Args, _: &Console) -> Result<Exit> {
    Err(Error::new("`sql` is not built yet"))
}
