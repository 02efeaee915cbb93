//! The actions that open a dialog, whichever screen is shown.

mod analyse;
mod copy;
mod export;
mod guide;
mod merge;
mod repair;
mod runs;
