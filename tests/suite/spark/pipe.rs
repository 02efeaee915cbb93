//! `lalian pipe`, with the test in Spark's place.

use std::fs::{self, File};

use serde_json::Value;

use super::batches::{as_csv, rows};
use crate::support::{Output, Sandbox};

const DATE: &str = "2019-02-03";

/// The job of an `active-expire` table with the columns `id` and `v`.
struct Pipe {
    sandbox: Sandbox,
    rules: String,
}

/// A line that Spark would send, from its side and its values with `|` between them.
fn line(side: &str, values: &str) -> String {
    let fields =
        values.split('|').map(|value| if value == r"\N" { "-".into() } else { const_hex::encode_upper(value) });
    format!("{side}\t{}\n", fields.collect::<Vec<_>>().join("\t"))
}

fn source(id: &str, v: &str) -> String {
    line("source", &format!(r"{}|\N|\N|{id}|{v}|\N|\N", id.trim_start_matches('0')))
}

fn stored(id: &str, partition: &str, start: &str) -> String {
    line("stored", &format!("{}|{partition}|{id}|old|{start}|code", id.trim_start_matches('0')))
}

fn open(id: &str) -> String {
    stored(id, "active|9999-12-31", "2019-02-01")
}

impl Pipe {
    fn new(options: &str, flags: &str) -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("plain.sql", "create table t (id string, v varchar(3), start_date string, change_code string) partitioned by (dp string, end_date string)");
        sandbox.ok(&format!("init t --key id {options}"));
        let job = sandbox.ok(&format!("sql t merge {flags}")).stdout;
        let rules = job.split_once("pipe merge ${hivevar:date} ").unwrap().1.split_once('\'').unwrap().0.into();
        Self { sandbox, rules }
    }

    fn run(&self, step: &str, input: &str) -> Output {
        self.sandbox.write("input", input);
        let mut command = self.sandbox.command(&format!("pipe {step} {DATE} {}", self.rules));
        command.stdin(File::open(self.sandbox.path("input")).unwrap()).output().unwrap().into()
    }

    /// Each task's lines go through a pipe of their own. Gives the rows that are kept, and the verdict.
    fn merge(&self, block_size: usize, tasks: &[String]) -> (Vec<String>, Value) {
        let (mut kept, mut tallies) = (Vec::new(), String::new());
        for task in tasks {
            let output = self.run(&format!("merge --block-size {block_size}"), task);
            assert_eq!((output.code, &*output.stderr), (0, ""));
            for fields in output.stdout.lines().map(|line| line.split('\t').collect::<Vec<_>>()) {
                let text =
                    |field: &&str| const_hex::decode(field).map_or(r"\N".into(), |it| String::from_utf8(it).unwrap());
                match fields[..] {
                    ["tally", tally, ..] => tallies += &format!(" {tally}"),
                    _ => kept.push(format!(
                        "{} {}",
                        fields[0],
                        fields[2..6].iter().map(text).collect::<Vec<_>>().join(" ")
                    )),
                }
            }
        }
        let names = fs::read_dir(self.sandbox.path("")).unwrap().map(|entry| entry.unwrap().file_name());
        assert_eq!(names.filter(|name| name.to_string_lossy().starts_with('.')).count(), 0);
        let verdict = self.run("judge", &format!("{}\t{tallies}\n", kept.len())).objects().remove(0);
        (kept, verdict)
    }

    #[track_caller]
    fn refuses(&self, tasks: &[String], cause: &str) {
        let (_, verdict) = self.merge(1, tasks);
        let refusal = verdict["refusal"].as_str().unwrap_or_default();
        assert!(refusal.contains(cause) && verdict["write"] == false, "expected `{cause}` in {verdict}");
        assert!(!refusal.contains("lalian-block") && !refusal.contains("--skip-bad-rows"), "{refusal}");
    }
}

#[test]
fn the_rows_and_counts_are_the_native_ones_however_the_keys_are_cut() {
    for (seed, mode) in [(1, "full"), (2, "incremental")] {
        let flags = format!("--mode {mode} --on-conflict last");
        let (pipe, mut random) = (Pipe::new("--columns id,v", &flags), fastrand::Rng::with_seed(seed));
        let mut merge = |date: &str| {
            let row = |_| format!("{}|{}\n", random.u8(1..30), ["a", "b", "", r"\N"][random.usize(..4)]);
            let batch = (0..60).map(row).collect::<String>();
            pipe.sandbox.write("day.csv", as_csv("id,v", &rows("id,v", &batch)));
            (batch, pipe.sandbox.json(&format!("merge t day.csv --date {date} {flags}")).remove(0))
        };
        let export = || {
            let text = |value: &Value| value.as_str().unwrap_or(r"\N").to_owned();
            let values =
                |row: &Value| ["id", "v", "start_date", "change_code", "end_date"].map(|name| text(&row[name]));
            pipe.sandbox.json("export t --all").iter().map(values).collect::<Vec<_>>()
        };
        merge("2019-02-02");
        merge(DATE);
        let mut input: Vec<(String, String)> = Vec::new();
        for [id, v, start, code, end] in export() {
            let state = if end == "9999-12-31" { "active" } else { "expire" };
            input.push((id.clone(), line("stored", &format!("{id}|{state}|{end}|{id}|{v}|{start}|{code}"))));
        }
        let (batch, counts) = merge(DATE);
        input.extend(batch.lines().filter_map(|row| row.split_once('|')).map(|(id, v)| (id.into(), source(id, v))));
        input.sort_by(|a, b| a.0.cmp(&b.0));
        let task = |length| input.iter().filter(|(id, _)| id.len() == length).map(|(_, line)| &**line).collect();

        // Stable, so that the order of a day's versions counts.
        let by_key = |mut rows: Vec<String>| {
            rows.sort_by_key(|row| row.split(' ').take(2).collect::<String>());
            rows
        };
        let written = export().into_iter().filter(|row| *row[4] >= *DATE);
        let expected =
            written.map(|row| format!("{} {}", if row[4] == DATE { "closed" } else { "open" }, row[..4].join(" ")));
        let expected = by_key(expected.collect());
        for block_size in [1, 500, 1 << 20] {
            let (kept, verdict) = pipe.merge(block_size, &[task(1), task(2)]);
            assert_eq!(
                (by_key(kept), &verdict["counts"], &verdict["write"]),
                (expected.clone(), &counts, &true.into())
            );
        }
    }
}

#[test]
fn the_guards_judge_the_whole_batch_and_not_a_block() {
    let pipe = Pipe::new("--columns id,v --mode full", "");
    let kept = |id| open(id) + &source(id, "old");
    assert_eq!(pipe.merge(1, &[open("1"), kept("2") + &kept("3")]).1["write"], true);
    let unchanged = pipe.merge(1, &[kept("2")]).1;
    assert_eq!((&unchanged["write"], &unchanged["refusal"]), (&false.into(), &Value::Null));
    let deletes = [open("1"), open("2") + &kept("3")];
    pipe.refuses(&deletes, "would delete 2 of 3 open keys");
    pipe.refuses(&[open("001") + &source("1", "x")], "such as `1` for `001`");
    assert_eq!(Pipe::new("--columns id,v --mode full", "--force").merge(1, &deletes).1["write"], true);
    assert!(pipe.run("judge", "7\t\n").stdout.contains("gave 0 rows, but Spark kept 7"));
}

#[test]
fn a_refusal_shows_the_row_and_not_the_blocks_files() {
    let pipe = Pipe::new("--ddl plain.sql", "");
    let cases = [
        (
            source("1", "a") + &source("1", "b"),
            "the source row (`1`, `a`): key `1` has a different row in the source row (`1`, `b`)",
        ),
        (
            source("1", "a") + &source("2", "long") + &source("3", "a"),
            "the source row (`2`, `long`), column v: `long` is too long",
        ),
        (source("1", "a\nb"), "has a line break"),
        // Spark sorts NULL before the empty text that is the plain spelling of 0.
        (source(r"\N", "a") + &source("0", "a"), "the key is NULL or empty"),
        (source("", "a"), "the key is NULL or empty"),
        (source("1", "a").replace("\t61\t", "\tFF\t"), "column v is not UTF-8"),
        (
            open("1") + &open("1") + &source("1", "a"),
            "more than one open version, so the merge cannot tell what to change: the stored row (`1`, `old`",
        ),
        (
            stored("1", "active|9999-12-31", "2019-02-04"),
            "it changed on 2019-02-04, so the batch of 2019-02-03 is late",
        ),
        (stored("1", "expire|2019-02-05", "2019-02-01"), "it changed on 2019-02-05"),
        (stored("1", "active|junk", "2019-02-01"), "it has not ended"),
        (stored("1", "ACTIVE|9999-12-31", "2019-02-01"), "is not in the partition dp=active/end_date=9999-12-31"),
        (stored("1", "active|9999-12-31", "2019-02-03 10:00:00") + &source("1", "a"), "no partition for a time"),
    ];
    cases.into_iter().for_each(|(input, cause)| pipe.refuses(&[input], cause));
    // Spark could not read this key as a number, so it would not have met the stored 1000.
    let grouped = line("source", r"\N|\N|\N|1,000|a|\N|\N");
    Pipe::new("--columns id:bigint,v", "").refuses(&[grouped], "`1,000` is not a bigint");
}

#[test]
fn input_that_the_job_would_not_send_fails_the_task() {
    let mut pipe = Pipe::new("--columns id,v", "");
    for input in [source("2", "a") + &source("1", "a"), "source\t31\n".into()] {
        let output = pipe.run("merge", &input);
        assert!(output.code == 2 && output.stderr.contains("not what the job sends"), "{output:?}");
    }
    pipe.rules.replace_range(..1, "0");
    assert!(pipe.run("merge", "").stderr.contains("another version of lalian"));
}
