//! A real table, driven through the library with tiny files and ranges, and read back in the model's terms.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use lalian::error::Result;
use lalian::extract::{ReadOptions, find_batches};
use lalian::merge::{self, MergeOptions, Planned};
use lalian::model::{Column, ColumnType, DateStyle, Definition, DeleteMarker, Ends, Layout, Mode, Moment};
use lalian::progress::Progress;
use lalian::sort::Sizes;
use lalian::store::{Counts, Disk, RealDisk, Scan, Selection, Snapshot, SplitChain, Step, Table, Writer};
use proptest::prelude::*;

use super::model::{Batch, Chains, Row, Rules, Version};
use crate::support::Sandbox;

pub const TINY: Sizes = Sizes { file: 150, range: 200, memory: 2000, cached: 600 };
pub const KEYS: u8 = 8;
pub const DAYS: i64 = 6;
const VALUES: [&str; 3] = ["订单创建", "back\\slash \"and\"\ttab\nline", ""];

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub layout: u8,
    pub is_inclusive: bool,
    pub rules: Rules,
}

pub struct Rig {
    pub sandbox: Sandbox,
    pub root: PathBuf,
    pub rules: Rules,
}

/// Syncing is checked by the crash tests, and would only make these slow.
pub struct Unsynced;

impl Disk for Unsynced {
    fn perform(&self, step: Step<'_>) -> io::Result<()> {
        if matches!(step, Step::Sync(_)) { Ok(()) } else { RealDisk.perform(step) }
    }
}

pub fn shapes(is_feed: bool) -> impl Strategy<Value = Shape> {
    (0..3_u8, any::<[bool; 4]>()).prop_map(move |(layout, [is_inclusive, is_ordered, ignores_seq, has_markers])| {
        // What an ignored column decides is outside the properties, so an order column is never ignored here.
        let rules = Rules {
            is_ordered: is_ordered && !is_feed,
            is_feed,
            has_markers,
            ignores_seq: ignores_seq && (is_feed || !is_ordered),
        };
        Shape { layout, is_inclusive, rules }
    })
}

pub fn batches(is_feed: bool) -> impl Strategy<Value = Batch> {
    let (seq, rarely) =
        (proptest::option::weighted(0.9, 0..if is_feed { 8 } else { 3_u8 }), || proptest::bool::weighted(0.06));
    let row = (0..KEYS, 0..VALUES.len() as u8, seq, rarely(), rarely())
        .prop_map(|(key, value, seq, is_delete, is_bad)| Row { key, value, seq, is_delete, is_bad });
    (0..DAYS, proptest::bool::weighted(0.4), proptest::collection::vec(row, 0..12), rarely()).prop_map(
        move |(day, is_full, rows, has_garbage)| Batch { day, is_full: is_full && !is_feed, rows, has_garbage },
    )
}

pub fn date(day: i64) -> Moment {
    Moment::from_ymd(2019, 12, 29).unwrap().plus_days(day)
}

pub fn value_text(value: u8) -> &'static str {
    VALUES[usize::from(value)]
}

/// Two columns, so that both parts of a key matter: keys sort as their numbers do.
pub fn key_texts(key: u8) -> [String; 2] {
    [["eu", "us"][usize::from(key / 4)].into(), ["9", "010", "10", "x"][usize::from(key % 4)].into()]
}

impl Rig {
    pub fn new(Shape { layout, is_inclusive, rules }: Shape) -> Self {
        let mut columns = ["region", "id", "value", "seq", "op"].map(Column::text);
        columns[3].kind = if rules.is_feed { ColumnType::Timestamp } else { ColumnType::Integer(32) };
        let layout = [Layout::active_expire(), Layout::Flat, Layout::by_end(None, DateStyle::Dashes)]
            [usize::from(layout)]
        .clone();
        let definition = Definition {
            ends: if is_inclusive { Ends::Inclusive } else { Ends::Exclusive },
            order_by: rules.is_ordered.then(|| "seq".into()),
            valid_from: rules.is_feed.then(|| "seq".into()),
            ignore: rules.ignores_seq.then(|| "seq".into()).into_iter().collect(),
            deleted_when: rules.has_markers.then(|| DeleteMarker { column: "op".into(), value: "D".into() }),
            ..Definition::new(columns.into(), vec!["region".into(), "id".into()], layout)
        };
        let sandbox = Sandbox::new();
        let rig = Self { root: sandbox.path("table"), sandbox, rules };
        rig.writer().define(&Table::new(Snapshot::take(&rig.root).unwrap(), definition).unwrap()).unwrap();
        rig
    }

    pub fn writer(&self) -> Writer {
        Writer::lock_on(&self.root, "test", Arc::new(Unsynced)).unwrap()
    }

    pub fn table(&self) -> Table {
        Table::open(&self.root).unwrap().with_sizes(TINY)
    }

    /// A feed's times are half days, so that some are midnights.
    fn moment(&self, time: i64) -> Moment {
        Moment::from_micros(date(0).micros() + time * self.time_unit())
    }

    fn time_unit(&self) -> i64 {
        (date(1).micros() - date(0).micros()) / if self.rules.is_feed { 2 } else { 1 }
    }

    /// `None` if the batch was a repeat. Guards are passed, but a repeat is not forced.
    pub fn merge(&self, writer: &Writer, batch: &Batch, replace: bool) -> Result<Option<Counts>> {
        let line = |row: &Row| {
            let seq = match row.seq {
                _ if row.is_bad => "many".into(),
                Some(seq) if self.rules.is_feed => self.moment(seq.into()).to_string(),
                seq => seq.map_or(String::new(), |seq| seq.to_string()),
            };
            let (value, op) =
                (value_text(row.value).replace('"', "\"\""), if self.rules.deletes(row) { "D" } else { "U" });
            format!("{},\"{value}\",{seq},{op}\n", key_texts(row.key).join(","))
        };
        let lines: String = batch.rows.iter().map(line).chain(batch.has_garbage.then(|| "garbage\n".into())).collect();
        self.sandbox.write("batch.csv", format!("region,id,value,seq,op\n{lines}"));
        let found = find_batches(&[self.sandbox.path("batch.csv")], Some(date(batch.day)))?;
        let mode = Some(if batch.is_full { Mode::Full } else { Mode::Incremental });
        let read = ReadOptions { skip_bad_rows: true, ..ReadOptions::default() };
        let (table, options) = (self.table(), MergeOptions { mode, replace, force: false, last_wins: true, read });
        let Planned::Merge(mut plan) = merge::plan(&table, &found.batches[0], &options, &Progress::default())? else {
            return Ok(None);
        };
        plan.refusals.clear();
        plan.commit(writer, &table, &Progress::default()).map(|_| Some(plan.batch.counts))
    }

    pub fn move_table(&mut self) {
        let moved = self.root.with_file_name(format!("{}_", self.root.file_name().unwrap().display()));
        fs::rename(&self.root, &moved).unwrap();
        self.root = moved;
    }

    pub fn chains(&self) -> Chains {
        let (table, progress, mut chains) = (self.table(), Progress::default(), Chains::new());
        let schema = table.schema();
        let time = |moment: Moment| (moment.micros() - date(0).micros()) / self.time_unit();
        let visit = |found: &mut Vec<(u8, Vec<Version>)>, _: &[u8], chain: &SplitChain<'_>| {
            assert_eq!(chain.malformed, []);
            let version = |version: &lalian::model::Version<'_>| {
                let fields = schema.split(version.row.text);
                assert_ne!(schema.code_verifies(&fields), Some(false));
                assert_eq!(version.start, version.stored_start);
                assert_eq!(table.partition_at(version.row.place).directory, schema.directory_for(version.end));
                let as_it_began = Selection::valid_at(&table, version.start);
                assert!(as_it_began.files().contains(&version.row.place.file()), "its file's record hides it");
                let value =
                    VALUES.iter().position(|value| Some(*value) == schema.text(&fields, 2).as_deref()).unwrap() as u8;
                let seq =
                    schema.text(&fields, 3).map(|seq| seq.parse().unwrap_or_else(|_| time(seq.parse().unwrap()) as u8));
                Version { value, seq, start: time(version.start), end: (!version.is_open()).then(|| time(version.end)) }
            };
            let label = schema.key_label(chain.versions[0].row.text);
            let key = (0..KEYS).find(|&key| key_texts(key).join(", ") == label).unwrap();
            assert_eq!(table.history(&key_texts(key))?, **chain);
            found.push((key, chain.versions.iter().map(version).collect()));
            Ok(())
        };
        let add = |found: Vec<(u8, Vec<Version>)>| {
            for (key, chain) in found {
                assert!(chains.keys().all(|&earlier| earlier < key), "keys come in order, and once");
                chains.insert(key, chain);
            }
            Ok(())
        };
        Scan::new(&table, &Selection::all(&table), &progress)
            .unwrap()
            .each_chain("", &progress, Vec::new, visit, add)
            .unwrap();
        chains
    }
}

/// Every line of a table's data files as lalian reads them, with its partition, sorted.
pub fn stored_rows(root: &Path) -> Vec<String> {
    let (table, mut rows) = (Table::open(root).unwrap(), Vec::new());
    for id in 0..table.files().len() {
        let in_file = table.rows_in(id, 0..table.text(id).unwrap().len()).unwrap();
        rows.extend(
            in_file.map(|row| {
                format!("{} {}", table.partition_at(row.place).directory, String::from_utf8_lossy(row.text))
            }),
        );
    }
    rows.sort();
    rows
}
