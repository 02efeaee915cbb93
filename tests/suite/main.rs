//! The one test binary. Most tests run the real `lalian` in a temporary directory.

mod articles;
mod audit;
mod crashes;
mod docs;
mod formats;
mod journal;
mod late;
mod merging;
mod properties;
mod reading;
mod screens;
mod sizes;
mod spark;
mod stored_formats;
mod support;
