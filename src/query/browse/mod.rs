//! The engine behind the explorer, and behind what the commands print for people.
//!
//! A [`Catalog`] knows where every chain's rows lie. A [`View`] picks and orders chains from it, and streams them
//! into a [`Listing`], from which any one is read in constant time.

mod catalog;
mod column;
mod completion;
mod day;
mod findings;
mod first_rows;
mod flows;
mod frequencies;
mod fuzzy;
mod history;
mod lanes;
mod listing;
mod order;
mod records;
mod search;
mod view;
mod warehouse;

pub use catalog::{Catalog, ChainId, Period};
pub use column::{Column, Shown};
pub use completion::completions;
pub use findings::Findings;
pub use first_rows::provisional_rows;
pub use flows::{Flows, Stay};
pub use frequencies::Frequencies;
pub use fuzzy::Fuzzy;
pub use history::{History, Stint};
pub use lanes::{Lane, Lanes, request_for, telling_columns};
pub use listing::{Listing, Piece};
pub use records::{DAY_COLUMNS, Records, day_cells, days_as_csv, locations, versions_as_csv};
pub use search::Search;
pub use view::{Sort, View};
pub use warehouse::{ensure_read_whole, find_tables, most_used_first, names_of};
