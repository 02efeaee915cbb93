//! Fails a commit at every one of its steps, and the recovery at every one of its own.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use lalian::store::{Disk, Step, Table, Writer};
use rayon::prelude::*;

use super::scenarios::{SCENARIOS, Scenario, stale_checksum};
use crate::properties::rig::Unsynced;

struct Failing {
    at: usize,
    /// Every later step fails too, as when the process is killed. Otherwise the disk was full for a moment.
    dies: bool,
    steps: AtomicUsize,
}

impl Failing {
    fn new(at: usize, dies: bool) -> Arc<Self> {
        Arc::new(Self { at, dies, steps: 0.into() })
    }

    fn has_failed(&self) -> bool {
        self.steps.load(SeqCst) > self.at
    }
}

impl Disk for Failing {
    fn perform(&self, step: Step<'_>) -> io::Result<()> {
        let number = self.steps.fetch_add(1, SeqCst);
        if number < self.at || number > self.at && !self.dies {
            return Unsynced.perform(step);
        }
        if let (Step::Append { path, bytes, mode, open }, true) = (step, number == self.at) {
            Unsynced.perform(Step::Append { path, bytes: &bytes[..bytes.len() / 2], mode, open })?;
        }
        Err(io::ErrorKind::StorageFull.into())
    }
}

fn fail_every_step(scenario: Scenario, dies: bool) {
    let (prepared, mut outcomes) = (scenario.prepare(), Vec::new());
    for at in 0.. {
        let (root, disk, context) = (prepared.fresh_copy("failed"), Failing::new(at, dies), format!("at step {at}"));
        let result = prepared.run(&root, disk.clone());
        let seen = prepared.assert_whole(&root, &context);
        let claims_commit = result.as_ref().err().is_none_or(|error| error.message().contains("is committed"));
        assert_eq!(claims_commit, seen == prepared.after, "{scenario:?} {context}: {result:?}");
        assert_eq!(stale_checksum(&root), None);
        prepared.assert_recovers(&root, &seen, &context);
        outcomes.push(seen == prepared.after);
        if !disk.has_failed() {
            break;
        }
    }
    assert!(outcomes.is_sorted() && outcomes.iter().filter(|&&after| !after).count() > 5, "{outcomes:?}");
}

#[test]
fn a_kill_at_any_step_leaves_the_table_whole() {
    SCENARIOS.into_par_iter().for_each(|scenario| fail_every_step(scenario, true));
}

#[test]
fn a_full_disk_at_any_step_leaves_the_table_whole() {
    SCENARIOS.into_par_iter().for_each(|scenario| fail_every_step(scenario, false));
}

#[test]
fn a_kill_at_any_step_of_a_recovery_leaves_the_table_whole() {
    let (prepared, mut interrupted) = (Scenario::Merge.prepare(), 0);
    for at in 0.. {
        let (crashed, disk) = (prepared.fresh_copy("crashed"), Failing::new(at, true));
        if prepared.run(&crashed, disk).is_ok() {
            break;
        }
        let seen = prepared.assert_whole(&crashed, "before recovery");
        interrupted += usize::from(Table::open(&crashed).unwrap().is_interrupted());
        for again in 0.. {
            let (root, context) = (prepared.copy_of(&crashed, "recovering"), format!("at step {at}, then {again}"));
            let recovered = Writer::lock_on(&root, "test", Failing::new(again, true)).is_ok();
            assert_eq!(prepared.assert_whole(&root, &context), seen);
            prepared.assert_recovers(&root, &seen, &context);
            if recovered {
                break;
            }
        }
    }
    assert!(interrupted > 5);
}
