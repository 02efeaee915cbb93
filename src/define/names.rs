//! What columns are called, by people and by the tools that keep history tables.

/// Whether a tool added this column for its own use, so that it says nothing of the key.
pub fn is_bookkeeping(name: &str) -> bool {
    ["dbt_scd_id", "dbt_updated_at", "_dlt_id", "_dlt_load_id"].iter().any(|known| known.eq_ignore_ascii_case(name))
}
