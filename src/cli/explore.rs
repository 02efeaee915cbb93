use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use super::Exit;
use super::args::{TableArgs, one_of};
use crate::error::{AtPath, Error, Result, nearest, path_meant};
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

pub fn run(args: Args) -> Result<Exit> {
    let path = args.path.unwrap_or(".".into());
    ensure_exists(&path)?;
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Err(Error::new("the explorer needs a terminal")
            .hint("in a script or a pipe, use `lalian history`, `lalian export`, `diff`, `days` or `check`"));
    }
    let theme = args.theme.unwrap_or_else(tui::detect_theme);
    let mut app = App::open(&path, args.shape.options(), theme)?;
    if !args.values.is_empty() {
        app.search(&args.values.join(", "));
    }
    app.has_mouse = !args.no_mouse;
    tui::run(app).map(|()| Exit::Done)
}

/// Anything that is no command is taken for a path, so a mistyped command ends up here.
fn ensure_exists(path: &Path) -> Result<()> {
    let name = path.to_string_lossy();
    if !path.exists() && !name.contains('/') {
        let root = super::definitions();
        let offered = root.get_subcommands().filter(|command| !command.is_hide_set());
        let commands: Vec<String> = offered.map(|command| command.get_name().into()).collect();
        if nearest(&name, &commands).is_some() || path_meant(path).is_none() {
            return Err(Error::unknown("command or path", &name, commands));
        }
    }
    path.metadata().at_path(path).map(drop)
}
