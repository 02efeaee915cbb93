//! How the listed keys moved between statuses, and how long they stayed in each.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use super::Listing;
use crate::error::Result;
use crate::model::{Chain, Moment, Schema, Value, Version};
use crate::progress::Progress;
use crate::query::days::{Transitions, each_key_day};

pub struct Flows {
    pub transitions: Transitions,
    /// In the lifecycle's order, and then the most often entered first.
    pub stays: Vec<Stay>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Stay {
    pub status: String,
    /// Stays that have ended. Only these have a length.
    pub ended: u64,
    pub ongoing: u64,
    /// The median and the 95th percentile, in microseconds.
    pub lengths: Option<(i64, i64)>,
}

/// For each status, how many stays had each length. An ongoing one has none.
type Lengths<'a> = HashMap<Value<'a>, BTreeMap<Option<i64>, u64>>;

impl Flows {
    /// Of the column at `at`, up to `moment`.
    pub fn trace<'a>(listing: &'a Listing, at: usize, moment: Moment, progress: &Progress) -> Result<Self> {
        let schema = listing.catalog().table().schema();
        let visit = |(transitions, lengths): &mut (Transitions, Lengths<'a>), chain: &Chain<'a>| {
            each_key_day(schema, chain, |day| {
                if day.date <= moment {
                    transitions.add(schema, at, &day);
                }
            });
            add_stays(schema, chain, at, moment, lengths);
        };
        let (mut transitions, mut lengths) = (Transitions::default(), Lengths::new());
        listing.each_chain("tracing", progress, Default::default, visit, |part| {
            transitions.extend(part.0);
            for (status, counts) in part.1 {
                let sums = lengths.entry(status).or_default();
                counts.into_iter().for_each(|(length, count)| *sums.entry(length).or_default() += count);
            }
            Ok(())
        })?;
        let mut stays: Vec<Stay> = lengths.into_iter().map(|(status, counts)| Stay::new(&status, counts)).collect();
        let stages = schema.lifecycle.as_ref().filter(|_| schema.lifecycle_at == Some(at));
        stays.sort_by_cached_key(|stay| {
            let stage = stages.and_then(|lifecycle| lifecycle.stages.iter().position(|stage| *stage == stay.status));
            (stage.unwrap_or(usize::MAX), Reverse(stay.ended + stay.ongoing), stay.status.clone())
        });
        Ok(Self { transitions, stays })
    }
}

/// Touching versions with one status are one stay.
fn add_stays<'a>(schema: &Schema, chain: &Chain<'a>, at: usize, moment: Moment, lengths: &mut Lengths<'a>) {
    let status = |version: &Version<'a>| schema.value(&schema.split(version.row.text), at);
    for stay in chain.versions.chunk_by(|a, b| a.end >= b.start && status(a) == status(b)) {
        let (first, end) = (&stay[0], stay[stay.len() - 1].end);
        if first.start <= moment.min(end) && !schema.marks_delete(first.row.text) {
            let length = (end <= moment && !end.is_open()).then(|| end.micros() - first.start.micros());
            *lengths.entry(status(first)).or_default().entry(length).or_default() += 1;
        }
    }
}

impl Stay {
    fn new(status: &Value<'_>, mut counts: BTreeMap<Option<i64>, u64>) -> Self {
        let ongoing = counts.remove(&None).unwrap_or(0);
        let ended: u64 = counts.values().sum();
        let percentile = |percent: u64| {
            let mut seen = 0;
            for (&length, count) in &counts {
                seen += count;
                if seen * 100 >= ended * percent {
                    return length;
                }
            }
            None
        };
        let status = String::from_utf8_lossy(status.as_deref().unwrap_or(b"NULL")).into_owned();
        Self { status, ended, ongoing, lengths: percentile(50).zip(percentile(95)) }
    }
}
