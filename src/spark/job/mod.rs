//! The table and its merge as SQL, for a table that lives in a metastore. `docs/spark-sql.md` is the manual.
//!
//! The SQL only moves rows. Spark pipes them through [`merge_rows`], which runs the ordinary merge on a block of
//! keys at a time, and then pipes the tallies through [`judge`], which applies the guards to their sum.

mod block;
mod ddl;
mod pipe;
mod quote;
mod ready;
mod rows;
mod script;
mod verdict;
mod wire;

pub use ddl::create_table;
pub use pipe::merge_rows;
pub use quote::TableName;
pub use script::{Job, Source};
pub use verdict::judge;
pub use wire::Rules;
