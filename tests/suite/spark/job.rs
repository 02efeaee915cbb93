//! `lalian sql`.
