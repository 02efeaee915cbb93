//! Problems in a table, and their repairs.
