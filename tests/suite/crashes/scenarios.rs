//! One run of each kind, on a table with history and with another tool's files in it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use lalian::error::Result;
use lalian::extract::find_batches;
use lalian::merge::{self, MergeOptions, Planned};
use lalian::model::{Mode, Moment};
use lalian::progress::Progress;
use lalian::sort::Sizes;
use lalian::store::{Action, Change, Direction, Disk, Reversal, Table, Writer};

use crate::properties::rig::{Unsynced, stored_rows};
use crate::support::{Sandbox, copy, files_below};

const ACTIVE: &str = "t/dp=active/end_date=9999-12-31";

#[derive(Clone, Copy, Debug)]
pub enum Scenario {
    Merge,
    Backfill,
    Replace,
    Rollback,
    Compact,
    Reverse(Direction),
}

pub const SCENARIOS: [Scenario; 7] = [
    Scenario::Merge,
    Scenario::Backfill,
    Scenario::Replace,
    Scenario::Rollback,
    Scenario::Compact,
    Scenario::Reverse(Direction::Undo),
    Scenario::Reverse(Direction::Redo),
];

/// The rows and the journal, which must change together.
pub type Observed = (Vec<String>, Vec<(u32, bool)>);

pub struct Prepared {
    sandbox: Sandbox,
    scenario: Scenario,
    pub before: Observed,
    pub after: Observed,
}

pub fn observe(root: &Path) -> Observed {
    (stored_rows(root), Table::open(root).unwrap().runs().iter().map(|run| (run.id, run.undone)).collect())
}

impl Scenario {
    pub fn prepare(self) -> Prepared {
        let sandbox = Sandbox::new();
        sandbox.ok("init t --key id --columns id,v");
        let extract = |keys: std::ops::Range<u32>, version: u32| {
            keys.map(|key| format!("{key}\tv{}\n", version * (key % 2))).collect::<String>()
        };
        (1..=5).for_each(|day| sandbox.write(&format!("2020-01-0{day}.tsv"), extract(day..day + 6, day)));
        sandbox.ok("merge t 2020-01-01.tsv 2020-01-03.tsv --mode full");
        match self {
            Self::Reverse(Direction::Undo) => {}
            Self::Reverse(Direction::Redo) => drop(sandbox.ok("undo t")),
            _ => {
                sandbox.write(&format!("{ACTIVE}/HIVE_UNION_SUBDIR_1/000000_0"), "0\tv0\t2020-01-01\tcode\n");
                sandbox.write(&format!("{ACTIVE}/HIVE_UNION_SUBDIR_1/.000000_0.crc"), "crc");
            }
        }
        let before = observe(&sandbox.path("t"));
        let mut prepared = Prepared { sandbox, scenario: self, after: before.clone(), before };
        let root = prepared.fresh_copy("whole");
        prepared.run(&root, Arc::new(Unsynced)).unwrap();
        prepared.after = observe(&root);
        assert_ne!(prepared.before, prepared.after);
        prepared
    }
}

impl Prepared {
    pub fn fresh_copy(&self, name: &str) -> PathBuf {
        self.copy_of(&self.sandbox.path("t"), name)
    }

    pub fn copy_of(&self, table: &Path, name: &str) -> PathBuf {
        let root = self.sandbox.path(name);
        let _ = std::fs::remove_dir_all(&root);
        copy(table, &root);
        root
    }

    fn merge(&self, writer: &Writer, table: &Table, file: &str, date: &str, replace: bool) -> Result<()> {
        let found = find_batches(&[self.sandbox.path(file)], Some(date.parse()?))?;
        let options = MergeOptions { mode: Some(Mode::Full), replace, force: true, ..MergeOptions::default() };
        let Planned::Merge(plan) = merge::plan(table, &found.batches[0], &options, &Progress::default())? else {
            panic!("it is forced")
        };
        plan.commit(writer, table, &Progress::default()).map(drop)
    }

    pub fn run(&self, root: &Path, disk: Arc<dyn Disk>) -> Result<()> {
        let (writer, progress) = (Writer::lock_on(root, "test", disk)?, Progress::default());
        let table = Table::open(root)?.with_sizes(Sizes { file: 150, ..Sizes::default() });
        match self.scenario {
            Scenario::Merge => self.merge(&writer, &table, "2020-01-04.tsv", "2020-01-04", false),
            Scenario::Backfill => self.merge(&writer, &table, "2020-01-02.tsv", "2020-01-02", false),
            Scenario::Replace => self.merge(&writer, &table, "2020-01-02.tsv", "2020-01-03", true),
            Scenario::Rollback => merge::plan_rollback(&table, "2020-01-02".parse::<Moment>()?, &progress)?
                .commit(&writer, &table, &progress)
                .map(drop),
            Scenario::Compact => {
                writer.commit(&table, &Change::compaction(&table), Action::Compact, Instant::now(), &progress).map(drop)
            }
            Scenario::Reverse(direction) => {
                writer.reverse(&table, &Reversal::plan(&table, direction)?, &progress).map(drop)
            }
        }
    }

    /// What a reader sees must be whole, and at no moment may a file be there that would trip Hive.
    #[track_caller]
    pub fn assert_whole(&self, root: &Path, context: &str) -> Observed {
        let seen = observe(root);
        assert!(seen == self.before || seen == self.after, "{:?} {context}: {seen:#?}", self.scenario);
        for path in files_below(root).keys() {
            assert!(path.starts_with("_lalian") || path.components().count() > 2, "{context}: stray {path:?}");
        }
        seen
    }

    /// The next writer leaves exactly the rows that the reader saw in the visible files, and can merge.
    #[track_caller]
    pub fn assert_recovers(&self, root: &Path, seen: &Observed, context: &str) {
        let writer = Writer::lock_on(root, "test", Arc::new(Unsynced)).unwrap();
        let (table, files) = (Table::open(root).unwrap(), files_below(root));
        assert_eq!(observe(root), *seen, "{:?} {context}", self.scenario);
        assert!(!table.is_interrupted());
        let litter = files
            .keys()
            .find(|path| ["stage-", "commit-"].iter().any(|prefix| path.to_string_lossy().contains(prefix)));
        assert_eq!(litter, None, "{context}");
        self.merge(&writer, &table, "2020-01-05.tsv", "2020-01-05", false).unwrap();
        assert_eq!(stored_rows(root).iter().filter(|row| row.starts_with("dp=active")).count(), 6, "{context}");
    }
}

/// A checksum whose file is gone would fail whoever next writes a file of that name.
pub fn stale_checksum(root: &Path) -> Option<PathBuf> {
    let is_stale = |path: &PathBuf| {
        let name =
            path.file_name().unwrap().to_str().unwrap().strip_prefix('.').and_then(|name| name.strip_suffix(".crc"));
        name.is_some_and(|name| !root.join(path.with_file_name(name)).exists())
    };
    files_below(root).into_keys().find(is_stale)
}
