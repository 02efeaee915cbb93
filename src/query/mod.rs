//! Questions about a table's rows. Nothing here changes one.

pub mod browse;
pub mod export;
