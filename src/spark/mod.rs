//! The same work on Spark, for tables that outgrow one machine. `docs/spark.md` has the two ways.

pub mod engine;
pub mod job;

/// How `TRANSFORM` writes a pipe's lines. The default depends on the catalog.
const TABS: &str = r"ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t'";
