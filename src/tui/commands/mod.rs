//! The actions that open a dialog, whichever screen is shown.

mod analyse;
mod guide;
mod merge;
mod repair;
mod runs;
mod share;

pub use analyse::transition_rows;
pub use merge::describe_batch;
