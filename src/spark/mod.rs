//! The same work on Spark, for tables that outgrow one machine. `docs/spark.md` has the two ways.

pub mod engine;
pub mod job;
