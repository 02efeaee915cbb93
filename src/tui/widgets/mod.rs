//! The pieces that screens are drawn from.

mod canvas;
mod cursor;
pub mod figures;
mod sheet;
pub mod timeline;

pub use canvas::{Canvas, Target, inset, row_of, split_left, split_top};
pub use cursor::{Cursor, Move};
pub use sheet::Sheet;
