//! What a plan found, for its preview and its guards.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::format::digest;
use crate::model::{Moment, Schema};
use crate::store::Counts;
use crate::wording::counted;

/// Changes of each kind that a preview shows.
const SAMPLES: usize = 5;
/// New keys that are tested for being stored ones in another spelling.
const NEW_KEYS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Effect {
    New,
    Changed,
    Deleted,
    Stale,
    Unchanged,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub counts: Counts,
    /// The first few keys of each effect, by effect and then by key.
    pub samples: Vec<Sample>,
    /// For a late batch, the later days on which something is now different, and for how many keys.
    pub later_days: BTreeMap<Moment, u64>,
    /// The keys that were open before a full batch.
    pub(super) open_before: u64,
    /// The new rows whose keys hash lowest, which is a fair sample however the ranges are cut.
    pub(super) new_rows: BTreeSet<(u64, Vec<u8>)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sample {
    pub effect: Effect,
    pub key: String,
    /// What differs or, for a new or a deleted key, its other columns.
    pub fields: Vec<FieldChange>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FieldChange {
    pub column: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Effect {
    pub fn name(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Changed => "changed",
            Self::Deleted => "deleted",
            Self::Stale => "stale",
            Self::Unchanged => "unchanged",
        }
    }
}

impl Report {
    /// Counts a key, given its row before the batch and the one that the batch had.
    #[inline(always)]
    pub(super) fn count(&mut self, schema: &Schema, effect: Effect, before: Option<&[u8]>, after: Option<&[u8]>) {
        let count = match effect {
            Effect::New => &mut self.counts.new,
            Effect::Changed => &mut self.counts.changed,
            Effect::Deleted => &mut self.counts.deleted,
            Effect::Stale => &mut self.counts.stale,
            Effect::Unchanged => return self.counts.unchanged += 1,
        };
        *count += 1;
        if *count <= SAMPLES as u64 {
            self.samples.push(Sample::new(schema, effect, before, after));
        }
    }

    #[inline]
    pub(super) fn offer_new_row(&mut self, key: &[u8], row: &[u8]) {
        let hash = digest(key);
        if self.new_rows.len() < NEW_KEYS || self.new_rows.last().is_some_and(|highest| hash < highest.0) {
            self.new_rows.insert((hash, row.to_vec()));
            self.trim_new_rows();
        }
    }

    fn trim_new_rows(&mut self) {
        while self.new_rows.len() > NEW_KEYS {
            self.new_rows.pop_last();
        }
    }

    /// Such as `2 later days: 2019-02-03 (1 key), 2019-02-04 (12 keys)`, if any change.
    pub fn describe_later_days(&self) -> Option<String> {
        const LISTED: usize = 8;
        let days = self.later_days.iter().take(LISTED).map(|(day, &keys)| format!("{day} ({})", counted(keys, "key")));
        let days: Vec<String> = days.chain((self.later_days.len() > LISTED).then(|| "…".into())).collect();
        (!days.is_empty())
            .then(|| format!("{}: {}", counted(self.later_days.len() as u64, "later day"), days.join(", ")))
    }

    /// Takes the next range's report.
    pub fn extend(&mut self, next: Self) {
        self.counts += next.counts;
        self.open_before += next.open_before;
        for sample in next.samples {
            if self.samples.iter().filter(|kept| kept.effect == sample.effect).count() < SAMPLES {
                self.samples.push(sample);
            }
        }
        self.samples.sort_by_key(|sample| sample.effect);
        for (day, keys) in next.later_days {
            *self.later_days.entry(day).or_default() += keys;
        }
        self.new_rows.extend(next.new_rows);
        self.trim_new_rows();
    }
}

impl Sample {
    #[cold]
    fn new(schema: &Schema, effect: Effect, before: Option<&[u8]>, after: Option<&[u8]>) -> Self {
        let columns = match before.zip(after) {
            Some((before, after)) => schema.changed_columns(before, after),
            None => schema.data.iter().copied().filter(|at| !schema.key_at.contains(at)).collect(),
        };
        let value = |row: Option<&[u8]>, at| schema.text(&schema.split(row?), at).map(Into::into);
        let change =
            |at| FieldChange { column: schema.name(at).into(), before: value(before, at), after: value(after, at) };
        let key = schema.key_label(after.or(before).unwrap_or_default());
        Self { effect, key, fields: columns.into_iter().map(change).collect() }
    }

    /// Such as `status: 订单创建 → 订单支付`. The text is the user's, and may have control characters.
    pub fn summary(&self) -> String {
        let describe = |FieldChange { column, before, after }: &FieldChange| {
            let [before, after] = [before, after].map(|value| match value.as_deref() {
                Some("") => "\"\"",
                other => other.unwrap_or("NULL"),
            });
            match self.effect {
                Effect::New => format!("{column}: {after}"),
                Effect::Deleted => format!("{column}: {before}"),
                _ => format!("{column}: {before} → {after}"),
            }
        };
        self.fields.iter().map(describe).collect::<Vec<_>>().join(", ")
    }
}
