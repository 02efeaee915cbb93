//! `check`, `repair`, and tables that have no definition.
