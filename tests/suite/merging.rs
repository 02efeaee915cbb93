//! `merge`: its sources, rules, guards and refusals.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;

use lalian::extract::find_batches;
use lalian::merge::{MergeOptions, Planned, plan, plan_with};
use lalian::progress::Progress;
use lalian::sort::Sizes;
use lalian::store::{Disk, RealDisk, Step, Table, Writer};
use serde_json::json;

use crate::support::{Output, Sandbox, files_below};

fn table(options: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("init t --key id {options}"));
    sandbox
}

/// Merges headerless rows, written with spaces for tabs, as day `day` of January 2020.
#[track_caller]
pub fn merge(sandbox: &Sandbox, day: u32, rows: &[&str], options: &str) -> String {
    stage(sandbox, day, rows);
    sandbox.rows(&format!("merge t in/2020-01-{day:02}.tsv {options}")).concat()
}

pub fn stage(sandbox: &Sandbox, day: u32, rows: &[&str]) {
    sandbox.write(
        &format!("in/2020-01-{day:02}.tsv"),
        rows.iter().map(|row| row.replace(' ', "\t") + "\n").collect::<String>(),
    );
}

#[test]
fn the_json_of_a_merge_has_the_documented_fields() {
    let sandbox = table("--columns id,v --mode full");
    merge(&sandbox, 1, &["1 a", "2 a", "3 a"], "");
    stage(&sandbox, 2, &["1 a", "2 b", "4 a", "4 a"]);
    let counts = json!({"date": "2020-01-02", "mode": "full", "read": 4, "new": 1, "changed": 1, "unchanged": 1, "deleted": 1, "stale": 0});
    assert_eq!(sandbox.json("merge t in/2020-01-02.tsv"), [counts]);
}

#[test]
fn typed_columns_compare_by_value_and_ignored_ones_not_at_all() {
    let sandbox = table("--columns id,amount:double,price:decimal(10,2),loaded --ignore loaded");
    merge(&sandbox, 1, &["001 1500 2.5 x", "1 7  x"], "");
    assert_eq!(merge(&sandbox, 2, &["001 1500.0 2.50 y", r"1 7e0 \N y"], ""), "2020-01-02 incremental 2 0 0 2 0 0");
    assert_eq!(sandbox.rows("export t"), ["001 1500.0 2.50 x", r"1 7.0 \N x"]);
}

#[test]
fn composite_keys_come_in_order_with_integers_by_value() {
    let sandbox = Sandbox::new();
    sandbox.ok("init t --key region,id --columns v,id,region --layout by-end");
    merge(&sandbox, 1, &["a 10 us", "b 9 us", "c x eu", "d -1 eu"], "");
    merge(&sandbox, 2, &["e 9 us"], "");
    assert_eq!(sandbox.rows("export t"), ["d -1 eu", "c x eu", "e 9 us", "a 10 us"]);
    assert_eq!(sandbox.rows("history t us 9"), ["b 9 us 2020-01-01 2020-01-01", "e 9 us 2020-01-02 9999-12-31"]);
    assert_eq!(sandbox.rows("history t eu -1").len(), 1);
    assert!(sandbox.path("t/dt=2020-01-01").is_dir());
    sandbox.refused("history t us", &["region, id"]);
}

#[test]
fn a_tables_open_marker_and_date_spelling_are_kept() {
    for (open, closed, stored) in
        [("99991231", "20200101 20200101", "20200102 99991231"), ("NULL", "2020-01-01 2020-01-01", r"2020-01-02 \N")]
    {
        let sandbox = table(&format!("--columns id,v --layout flat --open {open} --start from --end to"));
        merge(&sandbox, 1, &["1 a"], "");
        merge(&sandbox, 2, &["1 b"], "");
        assert_eq!(sandbox.rows("export t --all"), [format!("1 a {closed}"), format!("1 b {stored}")]);
        assert_eq!(sandbox.rows("export t --as-of 2020-01-01"), ["1 a"]);
    }
}

#[test]
fn a_stale_row_is_kept_with_the_run() {
    let sandbox = table("--columns id,v,seq --order-by seq");
    merge(&sandbox, 1, &["1 a 10", "2 a 10"], "");
    assert_eq!(merge(&sandbox, 2, &["1 b 9", "2 b "], ""), "2020-01-02 incremental 2 0 1 0 0 1");
    assert_eq!(sandbox.rows("export t"), ["1 a 10", "2 b "]);
    let aside = &sandbox.json("log t 2")[0]["set_aside"][0];
    assert_eq!((&aside["line"], &aside["row"]), (&json!(1), &json!("1\tb\t9")));
}

#[test]
fn rows_before_the_open_version_do_not_count() {
    let sandbox = table("--columns id,v --lifecycle v=a,b,c");
    merge(&sandbox, 1, &["1 b"], "");
    merge(&sandbox, 2, &["1 c", "1 a", "1 b"], "");
    assert_eq!(sandbox.json("history t 1").iter().map(|row| row["v"].clone()).collect::<Vec<_>>(), ["b", "c"]);
}

#[test]
fn bad_input_names_its_place_and_changes_nothing() {
    let sandbox = table("--columns id,day:date");
    merge(&sandbox, 1, &["1 2020-01-01"], "");
    for (rows, phrases) in [
        (&b"1\t2020-01-01\n2\n"[..], &["bad.tsv:2", "1 field, not 2"][..]),
        (b"1\t2020-01-01\r\n2\t2020-02-30\r\n", &["bad.tsv:2", "column day", "`2020-02-30`"]),
        (b"\xff\t2020-01-01\n", &["bad.tsv:1", "UTF-8"]),
    ] {
        sandbox.write("bad.tsv", rows);
        sandbox.refused("merge t bad.tsv", phrases);
    }
    sandbox.refused("merge t absent.tsv", &["absent.tsv", "No such file"]);
    sandbox.refused("merge in t", &["not a table", "lalian init"]);
    sandbox.refused("merge t t", &["a zipper table, not an extract"]);
}

#[test]
fn skipped_rows_keep_their_keys_and_unreadable_ones_keep_all() {
    let sandbox = table("--columns id,n:int --mode full");
    merge(&sandbox, 1, &["1 1", "2 1", "3 1", "4 1", "5 1"], "");
    assert_eq!(merge(&sandbox, 2, &["1 2", "2 x", "3 1", "4 1"], "--skip-bad-rows"), "2020-01-02 full 4 0 1 2 1 0");
    assert_eq!(merge(&sandbox, 3, &["1 2", "what"], "--skip-bad-rows"), "2020-01-03 full 2 0 0 1 0 0");
    assert_eq!(sandbox.rows("export t"), ["1 2", "2 1", "3 1", "4 1"]);
    assert!(sandbox.ok("log t 2").stdout.contains("in/2020-01-02.tsv:2"));
}

#[test]
fn every_other_spelling_of_a_composite_key_is_found_in_sorted_files() {
    let mut random = fastrand::Rng::with_seed(9);
    let mut value = || match random.u8(..3) {
        0 => random.i32(-3..12).to_string(),
        _ => (0..random.usize(1..4)).map(|_| ["0", "7", "a", "b", "é", "订", "-"][random.usize(..7)]).collect(),
    };
    let keys: BTreeSet<[String; 2]> = (0..4000).map(|_| [value(), value()]).collect();
    let sandbox = Sandbox::new();
    sandbox.ok("init t --key shop,id --columns shop,id,status");
    sandbox.write("2020-01-01.tsv", keys.iter().map(|[a, b]| format!("{a}\t{b}\tv\n")).collect::<String>());
    sandbox.ok("merge t 2020-01-01.tsv");
    let table = Table::open(&sandbox.path("t")).unwrap();
    let respell = |value: &String| match value.bytes().all(|byte| byte.is_ascii_digit()) {
        true => format!("00{value}"),
        false => format!(" {}", value.to_uppercase()),
    };
    for key in keys.iter().step_by(7) {
        let found = table.keys_spelled_like(&key.each_ref().map(respell)).unwrap();
        assert!(found.contains(&key.join(", ")), "{key:?} is not among {found:?}");
    }
}

#[test]
fn other_spellings_are_not_sought_in_a_file_whose_recorded_keys_rule_them_out() {
    let sandbox = table("--columns id,v");
    merge(&sandbox, 1, &["10 a", "20 a"], "");
    let path = Table::open(&sandbox.path("t")).unwrap().path_of(0);
    // It now starts as gzip does, so any read of it fails.
    let mut file = File::options().write(true).open(path).unwrap();
    let modified = file.metadata().unwrap().modified().unwrap();
    file.write_all(b"\x1f\x8b\x08\0\xff").and_then(|()| file.set_modified(modified)).unwrap();
    let table = Table::open(&sandbox.path("t")).unwrap();
    let is_read = |key: &str| table.keys_spelled_like(&[key.into()]).is_err();
    assert_eq!(["009", "010", "020", "021", "x"].map(is_read), [false, true, true, false, false]);
}

#[test]
fn a_key_that_was_deleted_earlier_is_respelled_by_none_in_any_layout() {
    for layout in ["active-expire", "flat", "by-end"] {
        let sandbox = table(&format!("--columns id,v --mode full --layout {layout}"));
        merge(&sandbox, 1, &["001 a", "x a", "y a"], "");
        merge(&sandbox, 2, &["x a", "y a"], "");
        merge(&sandbox, 9, &["1 a", "x a", "y a"], "");
        assert_eq!(sandbox.rows("export t"), ["1 a", "x a", "y a"]);
    }
}

#[test]
fn respelled_keys_and_future_dates_are_refused_until_forced() {
    let keys = |spell: fn(u32) -> String| (0..900).map(|key| format!("{}\tv\n", spell(key))).collect::<String>();
    type Spelling = fn(u32) -> String;
    let spellings: [[Spelling; 2]; 4] = [
        [|key| format!("{key:05}"), |key| key.to_string()],
        [|key| format!("Ord-{key}"), |key| format!("oRD-{key}")],
        [|key| format!(" 订单{key}"), |key| format!("订单{key} ")],
        [|key| key.to_string(), |key| format!(" {key}")],
    ];
    for [stored, respelled] in spellings {
        let sandbox = table("--columns id,v");
        sandbox.write("2020-01-01.tsv", keys(stored));
        sandbox.write("2020-01-02.tsv", keys(respelled));
        sandbox.ok("merge t 2020-01-01.tsv");
        sandbox.refused("merge t 2020-01-02.tsv", &["about 900 of 900 new keys only respell"]);
        sandbox.refused("merge t 2020-01-01.tsv --date 2999-01-01", &["after tomorrow"]);
        assert_eq!(sandbox.json("merge t 2020-01-02.tsv --force")[0]["new"], 900);
    }
}

#[test]
fn a_dry_run_shows_changes_and_guards_and_writes_nothing() {
    let sandbox = table("--columns id,v --mode full");
    merge(&sandbox, 1, &["1 a", "2 a", "3 a"], "");
    stage(&sandbox, 2, &["1 b", "2 a", "3 a"]);
    stage(&sandbox, 3, &["1 b"]);
    let before = files_below(&sandbox.path("t"));
    let output = sandbox.ok("merge t in/2020-01-02.tsv --dry-run --format json");
    assert!(output.stderr.contains("changed  1  v: a → b") && output.objects()[0]["changed"] == 1, "{output:?}");
    assert!(files_below(&sandbox.path("t")) == before);
    assert_eq!(
        sandbox.refused("merge t in/2020-01-03.tsv --dry-run --format json", &["would delete 2 of 3"]).objects()[0]["deleted"],
        2
    );
}

#[test]
fn catching_up_merges_the_waiting_batches_and_stops_at_a_refusal() {
    let sandbox = table("--columns id,v --source in");
    (1..=4).for_each(|day| stage(&sandbox, day, &[&format!("1 v{day}")]));
    stage(&sandbox, 3, &["no-value"]);
    sandbox.write("in/README.md", "Extracts");
    let output = sandbox.run("merge t --format json");
    assert_eq!((output.code, output.objects().len()), (2, 2));
    assert!(
        output.stderr.contains("README.md: it is not a dated extract") && output.stderr.contains("2020-01-03.tsv:1"),
        "{output:?}"
    );

    stage(&sandbox, 3, &["1 v3"]);
    assert_eq!(sandbox.json("merge t").len(), 2);
    stage(&sandbox, 4, &["1 v4"]);
    assert!(sandbox.ok("merge t").stderr.contains("no batch is waiting"), "only the content counts");
    assert_eq!(sandbox.json("log t").len(), 4);
}

#[test]
fn files_of_one_date_and_a_staging_directory_are_each_one_batch() {
    let sandbox = table("--columns id,v --mode full");
    sandbox.write("a_20200101.csv", "v,id\na,1\n");
    sandbox.write("b_20200101.csv", "id,v\n2,a\n");
    assert_eq!(sandbox.rows("merge t a_20200101.csv b_20200101.csv"), ["2020-01-01 full 2 2 0 0 0 0"]);
    for (name, rows) in [
        ("000000_0", "1\x01a\n"),
        ("000001_0", "2\x01b\n"),
        ("000002_0", ""),
        ("_SUCCESS", "x"),
        (".000000_0.crc", "x"),
    ] {
        sandbox.write(&format!("stg/{name}"), rows);
    }
    let yesterday = lalian::model::Moment::today().plus_days(-1);
    assert_eq!(sandbox.rows("merge t stg"), [format!("{yesterday} full 2 0 1 1 0 0")]);
}

#[test]
fn any_text_survives_and_an_export_merges_back_unchanged() {
    let sandbox = table("--columns id,v");
    let values = [
        "a\tb",
        "line\nbreak\r\n",
        "back\\slash\\",
        "\\N",
        "",
        "NULL",
        "\"quoted\" 5\"",
        " 订单 ",
        "=1+1",
        "\x01\x1b[0m",
    ];
    let rows = values.iter().enumerate().map(|(id, value)| format!("{id},\"{}\"\n", value.replace('"', "\"\"")));
    sandbox.write("2020-01-01.csv", format!("id,v\n{}99,\\N\n", rows.collect::<String>()));
    sandbox.ok("merge t 2020-01-01.csv");
    let stored: Vec<_> = sandbox.json("export t").iter().map(|row| row["v"].clone()).collect();
    assert_eq!(stored, values.iter().map(|value| json!(value)).chain([json!(null)]).collect::<Vec<_>>());

    let mut merge = sandbox.command("merge t - --date 2020-01-02 --mode full --format json");
    let mut child = merge.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(sandbox.ok("export t --format tsv").stdout.as_bytes()).unwrap();
    assert_eq!(Output::from(child.wait_with_output().unwrap()).objects()[0]["unchanged"], 11);
}

#[test]
fn a_file_with_no_change_in_its_range_is_not_rewritten() {
    let sandbox = table("--columns id,v");
    merge(&sandbox, 1, &["1 a", "2 a"], "");
    merge(&sandbox, 2, &["1 b"], "");
    let before = files_below(&sandbox.path("t/dp=expire"));
    merge(&sandbox, 3, &["2 b"], "");
    let after = files_below(&sandbox.path("t/dp=expire"));
    assert!(after.len() == 2 && before.iter().all(|(path, bytes)| after.get(path) == Some(bytes)));
}

#[test]
fn any_name_for_the_end_gives_partitions_that_hive_reads() {
    let sandbox = table("--columns id,v --end '失效/day'");
    merge(&sandbox, 1, &["1 a"], "");
    merge(&sandbox, 2, &["1 b"], "");
    assert!(sandbox.path("t/dp=expire/失效%2Fday=2020-01-02").is_dir());
    assert_eq!(sandbox.json("history t 1")[0]["失效/day"], "2020-01-02");
    sandbox.refused("init u --key id --columns id,v --end _valid_to", &["Hive skips"]);
}

#[test]
fn a_download_under_way_is_no_batch_and_an_impossible_date_is_no_yesterday() {
    let sandbox = table("--columns id,v --source in");
    for name in [
        "o_20200101.tsv",
        "o_20200101.tsv.md5",
        "o_20200102.tsv.part",
        "o_20200103.done",
        "dt=2020-01-04/o_20200104.tmp",
    ] {
        sandbox.write(&format!("in/{name}"), "1\ta\n");
    }
    assert_eq!(
        sandbox.json("merge t").iter().map(|batch| &batch["date"]).collect::<Vec<_>>(),
        ["2020-01-01", "2020-01-04"]
    );
    sandbox.write("o_20200231.tsv", "1\tb\n");
    sandbox.refused("merge t o_20200231.tsv", &["no day of the calendar", "--date"]);
}

#[test]
fn an_extract_that_is_written_while_it_is_read_is_refused() {
    let sandbox = table("--columns id,v");
    stage(&sandbox, 1, &["1 a"]);
    let (table, path) = (Table::open(&sandbox.path("t")).unwrap(), sandbox.path("in/2020-01-01.tsv"));
    let batch = find_batches(&[path], None).unwrap().batches.remove(0);
    let planned = plan_with(&table, &batch, &MergeOptions::default(), |_| {
        stage(&sandbox, 1, &["1 a", "2 b"]);
        Ok(Default::default())
    });
    let refusal = planned.err().unwrap().to_string();
    assert!(refusal.contains("2020-01-01.tsv") && refusal.contains("changed while it was being read"), "{refusal}");
}

/// Writes these bytes over the start of the extract whenever a file is staged.
struct Meddler(PathBuf, Vec<u8>);

impl Disk for Meddler {
    fn perform(&self, step: Step<'_>) -> io::Result<()> {
        if matches!(step, Step::Append { .. }) {
            File::options().write(true).open(&self.0)?.write_all(&self.1)?;
        }
        RealDisk.perform(step)
    }
}

#[test]
fn an_extract_whose_keys_change_while_its_rows_are_written_is_refused() {
    let (all_one, falling) =
        ("99999\tb\n".repeat(10_001), String::from_iter((20_000..30_001).rev().map(|key| format!("{key}\tb\n"))));
    for (meddled, is_loaded) in [(&*all_one, true), (&falling, true), (&falling, false)] {
        let sandbox = table("--columns id,v");
        // Large enough to be mapped, and not read.
        let rows = |value: &str| (10_000..20_000).map(|key| format!("{key}\t{value}\n")).collect::<String>();
        sandbox.write("2020-01-01.tsv", rows("a"));
        sandbox.write("2020-01-02.tsv", rows("b"));
        if is_loaded {
            sandbox.ok("merge t 2020-01-01.tsv");
        }
        let (root, path, progress) = (sandbox.path("t"), sandbox.path("2020-01-02.tsv"), Progress::default());
        let meddler = Arc::new(Meddler(path.clone(), meddled.into()));
        let writer = Writer::lock_on(&root, "test", meddler).unwrap();
        let table = Table::open(&root).unwrap().with_sizes(Sizes { file: 10_000, ..Sizes::default() });
        let (batch, before) = (find_batches(&[path], None).unwrap().batches.remove(0), files_below(&root));
        let Planned::Merge(plan) = plan(&table, &batch, &MergeOptions::default(), &progress).unwrap() else {
            panic!("a repeat")
        };
        let refusal = plan.commit(&writer, &table, &progress).unwrap_err().to_string();
        assert!(refusal.contains("2020-01-02.tsv") && refusal.contains("nothing was written"), "{refusal}");
        assert_eq!(files_below(&root), before);
    }
}

#[test]
fn an_extract_that_is_written_after_its_preview_is_refused() {
    for is_during_commit in [false, true] {
        let sandbox = table("--columns id,v");
        stage(&sandbox, 1, &["1 a"]);
        let (root, path, progress) = (sandbox.path("t"), sandbox.path("in/2020-01-01.tsv"), Progress::default());
        let disk: Arc<dyn Disk> =
            if is_during_commit { Arc::new(Meddler(path.clone(), b"1\ta\n2\tb\n".into())) } else { Arc::new(RealDisk) };
        let (writer, table) = (Writer::lock_on(&root, "test", disk).unwrap(), Table::open(&root).unwrap());
        let (batch, before) = (find_batches(&[path], None).unwrap().batches.remove(0), files_below(&root));
        let Planned::Merge(plan) = plan(&table, &batch, &MergeOptions::default(), &progress).unwrap() else {
            panic!("a repeat")
        };
        if !is_during_commit {
            stage(&sandbox, 1, &[]);
        }
        let refusal = plan.commit(&writer, &table, &progress).unwrap_err().to_string();
        assert!(refusal.contains("2020-01-01.tsv") && refusal.contains("nothing was written"), "{refusal}");
        assert_eq!(files_below(&root), before);
    }
}
