//! The engine behind the explorer.
//!
//! A [`Catalog`] knows where every chain's rows lie. A [`View`] picks and orders chains from it, and streams them
//! into a [`Listing`], from which any one is read in constant time.

mod catalog;
mod column;
mod day;
mod first_rows;
mod flows;
mod frequencies;
mod fuzzy;
mod history;
mod listing;
mod search;
mod view;
mod warehouse;

pub use catalog::{Catalog, ChainId, Period};
pub use column::{Column, Shown};
pub use first_rows::provisional_rows;
pub use flows::{Flows, Stay};
pub use frequencies::Frequencies;
pub use fuzzy::Fuzzy;
pub use history::{History, Stint};
pub use listing::{Listing, Piece};
pub use search::Search;
pub use view::{Sort, View};
pub use warehouse::{find_tables, most_used_first};
