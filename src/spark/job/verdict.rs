//! The guards, on the sum of all tasks' tallies.

use serde_json::json;

use super::wire::{self, Rules, Tally};
use crate::error::{Error, Result};
use crate::model::Moment;
use crate::store::Counts;

/// `line` has the number of rows that Spark kept, and then each task's tally, with white space between.
/// The verdict is a line of JSON: the `refusal` if there is one, whether to `write`, and the `counts`.
pub fn judge(rules: &Rules, date: Moment, line: &str) -> Result<String> {
    let mut fields = line.split_ascii_whitespace();
    let kept: u64 = fields.next().and_then(|count| count.parse().ok()).ok_or_else(wire::not_from_spark)?;
    let mut sum = Tally::default();
    for tally in fields {
        let json = wire::decode(tally.as_bytes())?.unwrap_or_default();
        sum.extend(serde_json::from_slice(&json).map_err(|_| wire::not_from_spark())?);
    }
    let mut refusals = if rules.force { Vec::new() } else { sum.evidence.refusals(date, rules.mode, "the source") };
    if kept != sum.rows {
        let cause = format!("the merge gave {} rows, but Spark kept {kept}", sum.rows);
        refusals = vec![Error::new(cause).hint("run it again, with no other job on this table")];
    }
    // Once a task has refused, the sum is of only part of the batch.
    let refusal = sum.refusal.or_else(|| refusals.iter().map(wire::refusal).reduce(|all, next| all + "\n" + &next));
    let Counts { read, new, changed, unchanged, deleted, stale, .. } = sum.counts;
    let counts = json!({
        "date": date.to_string(), "mode": rules.mode, "read": read,
        "new": new, "changed": changed, "unchanged": unchanged, "deleted": deleted, "stale": stale,
    });
    let write = refusal.is_none() && sum.writes;
    Ok(format!("{}\n", json!({ "refusal": refusal, "write": write, "counts": counts })))
}
