use std::io;

use super::Exit;
use super::args::{self, one_of};
use super::console::Console;
use crate::error::Result;
use crate::model::Moment;
use crate::spark::job::{judge, merge_rows};

#[derive(Clone, Copy)]
enum Step {
    Merge,
    Judge,
}

/// What the job of `lalian sql` runs on Spark's executors
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    #[arg(value_parser = one_of(&[("merge", Step::Merge), ("judge", Step::Judge)]))]
    step: Step,
    #[arg(value_parser = args::date)]
    date: Moment,
    rules: String,
    /// About how many bytes of rows are merged at once
    #[arg(long, default_value_t = 32 << 20)]
    block_size: usize,
}

pub fn run(Args { step, date, rules, block_size }: Args, console: &Console) -> Result<Exit> {
    let (rules, input) = (rules.parse()?, io::stdin().lock());
    match step {
        Step::Merge => merge_rows(&rules, date, block_size, input, |lines| console.write(lines))?,
        Step::Judge => console.write(judge(&rules, date, &io::read_to_string(input)?)?.as_bytes())?,
    }
    Ok(Exit::Done)
}
