//! The one test binary. Most tests run the real `lalian` in a temporary directory.

mod audit;
mod formats;
mod screens;
mod support;
