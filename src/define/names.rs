//! What columns are called, by people and by the tools that keep history tables.

use crate::model::Column;

/// A word in a start column's name, and the word in its place in the end column's.
const START_AND_END: [(&str, &str); 10] = [
    ("start", "end"),
    ("begin", "end"),
    ("from", "to"),
    ("from", "until"),
    ("effective", "end"),
    ("effective", "expiry"),
    ("effective", "expiration"),
    ("effective", "expire"),
    ("eff", "exp"),
    ("开始", "结束"),
];

/// The column in which dbt marks the versions that stand for a delete.
pub(super) const DBT_IS_DELETED: &str = "dbt_is_deleted";

fn is_among(name: &str, known: &[&str]) -> bool {
    known.iter().any(|known| known.eq_ignore_ascii_case(name))
}

/// Whether a tool added this column for its own use, so that it says nothing of the key.
pub fn is_bookkeeping(name: &str) -> bool {
    is_among(name, &["dbt_scd_id", "dbt_updated_at", "_dlt_id", "_dlt_load_id"])
}

/// A tool's own start column, beside which a `start_date` is only data.
pub(super) fn is_tools_start(name: &str) -> bool {
    is_among(name, &["dbt_valid_from", "_dlt_valid_from"])
}

pub(super) fn is_code(name: &str) -> bool {
    is_among(name, &["change_code", "change_hash", "row_hash", "row_md5", "hash_diff", "hashdiff"])
}

/// Whether a partition key is named as one of days is, such as `dt` or `end_date`.
pub(super) fn is_of_days(name: &str) -> bool {
    let name = name.to_lowercase();
    let ends = START_AND_END.iter().map(|(_, end)| *end);
    let words: Vec<&str> = ["dt", "ds", "pt", "ymd", "time"].into_iter().chain(ends).collect();
    name.split('_').any(|word| words.contains(&word)) || name.contains("date") || name.contains("day")
}

/// What the end may be called, in lower case, where this is the start's name.
pub(super) fn ends_for(start: &str) -> Vec<String> {
    let start = start.to_lowercase();
    let pairs = START_AND_END.iter().filter(|(first, _)| start.contains(first));
    pairs.map(|(first, last)| start.replacen(first, last, 1)).collect()
}

pub(super) fn are_start_and_end(start: &str, end: &str) -> bool {
    ends_for(start).contains(&end.to_lowercase())
}

/// The position of the column with this name. As in Hive, its case does not matter.
pub(super) fn find(columns: &[Column], name: &str) -> Option<usize> {
    columns.iter().position(|column| column.name.eq_ignore_ascii_case(name))
}

/// The name of a column in files that have no names.
pub(super) fn by_position(at: usize) -> String {
    format!("col{}", at + 1)
}

/// The position that `col3` or `3` means.
pub(super) fn position(name: &str) -> Option<usize> {
    name.to_lowercase().trim_start_matches("col").parse::<usize>().ok()?.checked_sub(1)
}
