//! The merge rules again, as plainly as they can be said: sort the batches, and apply them one by one.

use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    pub key: u8,
    pub value: u8,
    /// The `--order-by` value, and in a feed the row's time.
    pub seq: Option<u8>,
    pub is_delete: bool,
    /// It has a typed value that is not valid.
    pub is_bad: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Batch {
    pub day: i64,
    pub is_full: bool,
    pub rows: Vec<Row>,
    /// It has a line whose fields cannot be told apart.
    pub has_garbage: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version {
    pub value: u8,
    pub seq: Option<u8>,
    pub start: i64,
    pub end: Option<i64>,
}

pub type Chains = BTreeMap<u8, Vec<Version>>;

#[derive(Clone, Copy, Debug, Default)]
pub struct Rules {
    pub is_ordered: bool,
    pub is_feed: bool,
    pub ignores_seq: bool,
    pub has_markers: bool,
}

impl Rules {
    pub fn deletes(self, row: &Row) -> bool {
        self.has_markers && row.is_delete
    }

    fn same(self, a: (u8, Option<u8>), b: (u8, Option<u8>)) -> bool {
        a.0 == b.0 && (self.ignores_seq || a.1 == b.1)
    }

    /// `batches` are in order of arrival.
    pub fn table(self, batches: &[Batch]) -> Chains {
        let mut batches = batches.to_vec();
        batches.sort_by_key(|batch| batch.day);
        let mut chains = Chains::new();
        if self.is_feed {
            let mut rows: Vec<&Row> =
                batches.iter().flat_map(|batch| &batch.rows).filter(|row| !row.is_bad && row.seq.is_some()).collect();
            rows.sort_by_key(|row| row.seq);
            rows.into_iter()
                .for_each(|row| self.accept(chains.entry(row.key).or_default(), row, row.seq.unwrap().into()));
        } else {
            for batch in &batches {
                let keys: BTreeSet<u8> = chains.keys().copied().chain(batch.rows.iter().map(|row| row.key)).collect();
                keys.into_iter().for_each(|key| self.merge(chains.entry(key).or_default(), key, batch));
            }
        }
        chains.retain(|_, chain| !chain.is_empty());
        chains
    }

    fn merge(self, chain: &mut Vec<Version>, key: u8, batch: &Batch) {
        let mut rows: Vec<&Row> = batch.rows.iter().filter(|row| row.key == key && !row.is_bad).collect();
        if batch.is_full && !batch.has_garbage && batch.rows.iter().all(|row| row.key != key) {
            close(chain, batch.day);
        }
        if self.is_ordered && rows.iter().all(|row| row.seq.is_some()) {
            rows.sort_by_key(|row| row.seq);
        }
        let open = chain.last().filter(|version| version.end.is_none()).map(|version| (version.value, version.seq));
        let among = rows
            .iter()
            .rposition(|row| !self.deletes(row) && open.is_some_and(|open| self.same(open, (row.value, row.seq))));
        for row in &rows[among.map_or(0, |at| at + 1)..] {
            let is_stale =
                self.is_ordered && !batch.is_full && row.seq.is_some() && row.seq < open.and_then(|open| open.1);
            if !is_stale {
                self.accept(chain, row, batch.day);
            }
        }
    }

    fn accept(self, chain: &mut Vec<Version>, row: &Row, at: i64) {
        let is_same = chain
            .last()
            .is_some_and(|last| last.end.is_none() && self.same((last.value, last.seq), (row.value, row.seq)));
        if self.deletes(row) || !is_same {
            close(chain, at);
        }
        if !self.deletes(row) && !is_same {
            chain.push(Version { value: row.value, seq: row.seq, start: at, end: None });
        }
    }
}

fn close(chain: &mut [Version], at: i64) {
    if let Some(last) = chain.last_mut() {
        last.end.get_or_insert(at);
    }
}

pub fn valid_on(chain: &[Version], day: i64) -> Option<&Version> {
    chain.iter().find(|version| version.start <= day && version.end.is_none_or(|end| day < end))
}
