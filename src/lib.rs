//! lalian explores and maintains zipper tables (SCD type 2) in a Hive warehouse's own files.
//!
//! A module imports only from those listed below it. Only the two faces print.
//!
//! | Module | Job |
//! |---|---|
//! | [`cli`] | The commands: a face |
//! | [`tui`] | The explorer: a face |
//! | [`demo`] | The demo warehouse |
//! | [`spark`] | The merge and the check on Spark, and as SQL |
//! | [`merge`] | The merge rule, its guards, backfills and rollbacks |
//! | [`query`] | Exports, diffs, days, filters and search |
//! | [`audit`] | Problems and their repairs |
//! | [`define`] | A table's definition, from options, DDL and its files |
//! | [`extract`] | A source's bytes to a batch |
//! | [`store`] | Tables on disk: ordered reads, the commit path, the journal |
//! | [`sort`] | Rows into key order, in bounded memory |
//! | [`format`](mod@format) | Files to lines of text and back |
//! | [`output`] | Results as text |
//! | [`model`] | Moments, keys, values, versions, chains, definitions |
//! | [`parallel`], [`progress`], [`wording`], [`error`] | Plumbing |

pub mod audit;
pub mod cli;
pub mod define;
pub mod demo;
pub mod error;
pub mod extract;
pub mod format;
pub mod merge;
pub mod model;
pub mod output;
pub mod parallel;
pub mod progress;
pub mod query;
pub mod sort;
pub mod spark;
pub mod store;
pub mod tui;
pub mod wording;
