//! Questions about a table's rows. Nothing here changes one.

pub mod browse;
pub mod days;
pub mod diff;
pub mod export;
pub mod filter;
