//! The table and its merge as SQL, for a table that lives in a metastore.
