//! A power cut keeps what was synced, and any part of the rest. A commit's steps are recorded, and replayed so.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::{fs, io};

use lalian::store::{Disk, Step};
use rayon::prelude::*;

use super::scenarios::{SCENARIOS, Scenario};
use crate::properties::rig::Unsynced;

/// Paths are relative to the table.
#[derive(Clone, Debug, PartialEq)]
enum Recorded {
    Append(PathBuf, Vec<u8>),
    Sync(PathBuf),
    Rename(PathBuf, PathBuf),
    Remove(PathBuf),
    MakeDirectory(PathBuf),
}

struct Recorder {
    root: PathBuf,
    steps: Mutex<Vec<Recorded>>,
}

impl Disk for Recorder {
    fn perform(&self, step: Step<'_>) -> io::Result<()> {
        let relative = |path: &Path| path.strip_prefix(&self.root).unwrap().components().collect::<PathBuf>();
        self.steps.lock().unwrap().push(match step {
            Step::Append { path, bytes, .. } => Recorded::Append(relative(path), bytes.to_vec()),
            Step::Sync(path) => Recorded::Sync(relative(path)),
            Step::Rename { from, to } => Recorded::Rename(relative(from), relative(to)),
            Step::Remove(path) | Step::RemoveDirectory(path) => Recorded::Remove(relative(path)),
            Step::MakeDirectory(path) => Recorded::MakeDirectory(relative(path)),
        });
        Unsynced.perform(step)
    }
}

/// A name survives once its directory is synced, and bytes once their file is. `keeps` decides all else.
fn replay(steps: &[Recorded], root: &Path, mut keeps: impl FnMut(usize) -> bool) {
    for (index, step) in steps.iter().enumerate() {
        let is_synced = |path: &Path| steps[index..].contains(&Recorded::Sync(path.into()));
        let mut name_survives = |path: &Path| is_synced(path.parent().unwrap()) || keeps(index);
        // A step whose file or directory was lost fails, and is lost with it.
        let _ = match step {
            Recorded::Append(path, bytes) if name_survives(path) => {
                let bytes = if is_synced(path) { &bytes[..] } else { &bytes[..bytes.len() / 2] };
                Unsynced.perform(Step::Append { path: &root.join(path), bytes, mode: None, open: &Default::default() })
            }
            Recorded::Rename(from, to) if name_survives(to) => {
                fs::rename(root.join(from), root.join(to)).or_else(|_| fs::remove_file(root.join(from)))
            }
            Recorded::Remove(path) if name_survives(path) => {
                fs::remove_file(root.join(path)).or_else(|_| fs::remove_dir_all(root.join(path)))
            }
            Recorded::MakeDirectory(path) if name_survives(path) => fs::create_dir(root.join(path)),
            _ => Ok(()),
        };
    }
}

fn cut_after_every_step(scenario: Scenario) {
    let (prepared, mut random) = (scenario.prepare(), fastrand::Rng::with_seed(6));
    let recorder = Arc::new(Recorder { root: prepared.fresh_copy("recorded"), steps: Mutex::default() });
    prepared.run(&recorder.root, recorder.clone()).unwrap();
    let steps = recorder.steps.lock().unwrap();
    for done in 0..=steps.len() {
        // Of the unsynced steps, none survives, or only the newest does, or any do.
        for keeping in 0..3 {
            let (root, context) = (prepared.fresh_copy("cut"), format!("after {:#?}", &steps[..done]));
            replay(&steps[..done], &root, |index| [false, index + 1 == done, random.bool()][keeping]);
            let seen = prepared.assert_whole(&root, &context);
            assert!(done < steps.len() || seen == prepared.after, "a finished run is durable");
            prepared.assert_recovers(&root, &seen, &context);
        }
    }
}

#[test]
fn a_power_cut_after_any_step_leaves_the_table_whole() {
    SCENARIOS.into_par_iter().for_each(cut_after_every_step);
}
