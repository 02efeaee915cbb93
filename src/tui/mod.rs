//! The explorer. `docs/explorer.md` is its manual.
//!
//! [`App`] holds all state and never waits: it takes input and the results of [`jobs`] from one channel, and draws.
//! Each of the [`screens`] and [`commands`] adds its own actions to it. Those two draw with [`widgets`] and
//! [`overlays`], and share nothing else. Only [`terminal`] touches the terminal.

mod app;
mod chrome;
mod commands;
mod input;
mod jobs;
mod keymap;
mod loading;
mod overlays;
mod screens;
mod session;
mod terminal;
mod text;
mod theme;
mod widgets;

pub use app::{App, Request};
pub use keymap::key_table;
pub use terminal::{FullScreen, detect_theme, run};
pub use theme::Theme;
