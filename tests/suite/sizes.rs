//! What depends on how large things are: how rows are sorted, how files are cut, and long chains.

use std::collections::BTreeSet;
use std::fs;
use std::sync::Arc;
use std::time::Instant;

use lalian::extract::find_batches;
use lalian::merge::{MergeOptions, Planned, plan};
use lalian::progress::Progress;
use lalian::sort::Sizes;
use lalian::store::{Action, Change, Edits, Sharer, Table, Writer};

use crate::properties::rig::{Unsynced, date};
use crate::support::{Sandbox, files_below};

const OPEN: &str = "t/dp=active/end_date=9999-12-31";

fn merge(sandbox: &Sandbox, day: i64, rows: &str, sizes: Sizes) {
    sandbox.write("batch/000000_0", rows);
    let (root, progress) = (sandbox.path("t"), Progress::default());
    let writer = Writer::lock_on(&root, "test", Arc::new(Unsynced)).unwrap();
    let table = Table::open(&root).unwrap().with_sizes(sizes);
    let batch = find_batches(&[sandbox.path("batch")], Some(date(day))).unwrap().batches.remove(0);
    let options = MergeOptions { last_wins: true, ..MergeOptions::default() };
    let Planned::Merge(plan) = plan(&table, &batch, &options, &progress).unwrap() else { panic!("a repeat") };
    plan.commit(&writer, &table, &progress).unwrap();
}

#[test]
fn rows_that_are_left_in_their_files_merge_as_copies_do() {
    let mut random = fastrand::Rng::with_seed(10);
    // Some rows are too long to be left, and some need an escape, so both kinds meet in one range.
    let mut value = |key: usize| match key % 100 {
        0 => "x".repeat(70_000),
        1..10 => format!(r"C:\{}", random.u8(..2)),
        _ => random.u8(..2).to_string(),
    };
    let stored: String = (0..400).rev().map(|key| format!("{key}\t{}\t2019-01-01\tcode\n", key % 2)).collect();
    let batch: String = (0..900).map(|row| row * 7 % 600).map(|key| format!("{key}\t{}\n", value(key))).collect();
    let exported = |cached, memory| {
        let sandbox = Sandbox::new();
        sandbox.ok("init t --key id --columns id,v");
        sandbox.write(&format!("{OPEN}/000000_0"), &stored);
        merge(&sandbox, 0, &batch, Sizes { range: 2000, cached, memory, ..Sizes::default() });
        sandbox.rows("export t --all")
    };
    let as_copies = exported(0, usize::MAX);
    assert!(as_copies.len() > 600);
    for (cached, memory) in [(usize::MAX, usize::MAX), (usize::MAX, 0), (0, 0)] {
        assert!(exported(cached, memory) == as_copies, "cached {cached}, memory {memory}");
    }
}

#[test]
fn new_keys_are_written_from_whichever_file_of_the_batch_has_them() {
    let value = |key: usize| if key.is_multiple_of(7) { format!(r"C:\{key}") } else { "v".repeat(key % 90) };
    let row = |key: usize| format!("{key}\t{}", value(key));
    let rows_of =
        |file| (0..9000).map(|n| n * 7919 % 9000).filter(move |key| key % 3 == file).map(|key| row(key) + "\n");
    for memory in [usize::MAX, 0] {
        let sandbox = Sandbox::new();
        sandbox.ok("init t --key id --columns id,v");
        sandbox.write("batch/000001_0", "");
        sandbox.write("batch/000002_0", "\u{feff}".to_owned() + &rows_of(1).collect::<String>());
        sandbox.write("batch/000003_0", rows_of(2).collect::<String>().trim_end_matches('\n'));
        let sizes = Sizes { file: 100_000, range: 200_000, cached: usize::MAX, memory };
        merge(&sandbox, 0, &rows_of(0).collect::<String>(), sizes);
        let expected: String = (0..9000).map(|key| row(key) + "\n").collect();
        assert!(sandbox.ok("export t --no-header").stdout == expected);
        sandbox.ok("check t --strict");
    }
}

#[test]
fn files_stay_within_their_bounds_as_rows_are_added_and_replaced() {
    const FILE: usize = 4000;
    const ROW: usize = 55;
    let sandbox = Sandbox::new();
    sandbox.ok("init t --key id --columns id,v");
    let mut small_before = 0;
    for day in 0..12 {
        // Even days replace every row, and odd ones add rows between the others.
        let keys = (0..20_000).filter(|key| key % 50 <= day / 2 * 2 && (day % 2 == 0 || key % 50 == day / 2 * 2));
        let rows: String = keys.map(|key| format!("{}\t{day}\n", key + day % 2)).collect();
        merge(&sandbox, day, &rows, Sizes { file: FILE, range: 1000, ..Sizes::default() });
        let (files, mut seen) = (files_below(&sandbox.path(OPEN)), BTreeSet::new());
        for text in files.values() {
            assert!(text.len() <= 3 * FILE + 3 * ROW, "day {day}: a file of {} bytes", text.len());
            let mut keys = str::from_utf8(text).unwrap().lines().map(|row| row.split('\t').next().unwrap());
            assert!(keys.all(|key| seen.insert(key)));
        }
        let small = files.values().filter(|text| text.len() < FILE / 2).count();
        assert!(day % 2 == 1 || day == 0 || small <= small_before, "day {day}: replacing rows left a sliver");
        assert!(files.len() * FILE <= files.values().map(Vec::len).sum(), "day {day}: {} files", files.len());
        small_before = small;
    }
    sandbox.ok("check t --strict");
}

#[test]
fn a_wrong_code_is_found_in_a_chain_of_any_length() {
    for length in [1, 64, 65, 1500] {
        let sandbox = Sandbox::new();
        sandbox.ok("init t --key id --columns id,v");
        let rows: String = (0..length).map(|version| format!("1\t{version}\n")).collect();
        merge(&sandbox, 0, &rows, Sizes::default());
        sandbox.ok("check t");
        let (path, text) = files_below(&sandbox.path(OPEN)).pop_first().unwrap();
        std::fs::write(sandbox.path(OPEN).join(path), [b"1\t9", &text[2..]].concat()).unwrap();
        let problems = sandbox.run("check t --format json").objects();
        assert_eq!(problems.iter().filter(|problem| problem["kind"] == "wrong-code").count(), 1, "{length}");
    }
}

#[test]
fn removals_that_another_machine_planned_leave_a_files_starts_as_they_were() {
    let sandbox = Sandbox::new();
    sandbox.ok("init t --key id --columns id,v");
    merge(&sandbox, 0, "1\ta\n2\tb\n", Sizes::default());
    let writer = Writer::lock_on(&sandbox.path("t"), "test", Arc::new(Unsynced)).unwrap();
    let table = Table::open(&sandbox.path("t")).unwrap();
    let mut edits = Edits::new(&table);
    edits.replace_versions(&table.history(&["1"]).unwrap().versions, &[]);
    let sent = serde_json::to_string(&Sharer::new(&table).share(&[edits.seal().unwrap().into()]).unwrap()).unwrap();
    let change = Change::of_shared(&table, &[serde_json::from_str(&sent).unwrap()]).unwrap();
    writer.commit(&table, &change, Action::Repair { problems: 1 }, Instant::now(), &Progress::default()).unwrap();
    assert_eq!(sandbox.ok("export t --no-header").stdout, "2\tb\n");
    let state: serde_json::Value =
        serde_json::from_slice(&fs::read(sandbox.path("t/_lalian/table.json")).unwrap()).unwrap();
    assert_eq!(state["files"][0]["starts"]["latest"], date(0).to_string());
}
