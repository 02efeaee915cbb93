use std::io::{self, IsTerminal};
use std::path::PathBuf;

use super::Exit;
use super::args::{TableArgs, one_of};
use super::console::Console;
use crate::error::{Error, Result};
use crate::tui::{self, App, Theme};

const THEMES: &[(&str, Theme)] = &[("dark", Theme::Dark), ("light", Theme::Light), ("mono", Theme::Mono)];

#[derive(clap::Args, Default)]
pub struct Args {
    /// A warehouse or a table to explore [default: .]
    path: Option<PathBuf>,
    /// A key to open at, with a value for each key column
    #[arg(value_name = "KEY", allow_negative_numbers = true)]
    values: Vec<String>,
    /// Leave the mouse to the terminal
    #[arg(long)]
    no_mouse: bool,
    /// The explorer's colours [default: by the terminal's background, or mono if NO_COLOR is set]
    #[arg(long, value_parser = one_of(THEMES))]
    theme: Option<Theme>,
    #[command(flatten)]
    shape: TableArgs,
}

impl Args {
    pub fn at(path: PathBuf) -> Self {
        Self { path: Some(path), ..Self::default() }
    }
}

pub fn run(args: Args, _: &Console) -> Result<Exit> {
    let path = args.path.unwrap_or(".".into());
    if let Err(error) = path.metadata() {
        // Anything that is no command is taken for a path, so a mistyped command ends up here.
        let (name, commands) = (path.to_string_lossy(), super::definitions());
        return Err(match error.kind() {
            io::ErrorKind::NotFound if !name.contains('/') => {
                Error::unknown("command or path", &name, commands.get_subcommands().map(clap::Command::get_name))
            }
            _ => Error::from(error).at(name),
        });
    }
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Err(Error::new("the explorer needs a terminal").hint(
            "in a script or a pipe, use `lalian history`, `lalian export`, `lalian diff`, `lalian days` or `lalian check`",
        ));
    }
    let mut app = App::open(&path, args.shape.options())?;
    if !args.values.is_empty() {
        app.search(&args.values.join(", "));
    }
    app.has_mouse = !args.no_mouse;
    app.theme = args.theme.unwrap_or_else(tui::detect_theme);
    tui::run(app).map(|()| Exit::Done)
}
