//! Real processes: killed at random moments, racing each other, and interrupted.

use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Instant;

use lalian::store::Writer;
use rustix::process::{Pid, Signal, kill_process};

use crate::properties::rig::stored_rows;
use crate::support::{Output, Sandbox, files_below};

const KEYS: usize = 300;

/// Every key has the value `version`, so a mix of two batches shows.
fn write_batch(sandbox: &Sandbox, name: &str, version: usize) {
    sandbox.write(name, (0..KEYS).map(|key| format!("{key}\tv{version}\n")).collect::<String>());
}

fn loaded() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok("init t --key id --columns id,v --mode full");
    write_batch(&sandbox, "2020-01-01.tsv", 1);
    sandbox.ok("merge t 2020-01-01.tsv");
    sandbox
}

/// `LALIAN_KILLS=1000` makes it the long version.
#[test]
fn kills_at_random_moments_lose_nothing_and_duplicate_nothing() {
    let kills = std::env::var("LALIAN_KILLS").map_or(30, |kills| kills.parse().unwrap());
    let (sandbox, mut random) = (loaded(), fastrand::Rng::with_seed(9));
    write_batch(&sandbox, "2020-01-02.tsv", 2);
    let (root, started) = (sandbox.path("t"), Instant::now());
    let before = stored_rows(&root);
    sandbox.ok("merge t 2020-01-02.tsv");
    let (mut lifetime, after, mut killed) = (started.elapsed(), stored_rows(&root), 0);
    let mut is_merged = true;
    while killed < kills {
        let line = if is_merged { "undo t" } else { "merge t 2020-01-02.tsv" };
        let mut child = sandbox.command(line).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        thread::sleep(lifetime.mul_f64(random.f64()));
        child.kill().unwrap();
        let output = Output::from(child.wait_with_output().unwrap());
        assert!(matches!(output.code, -1 | 0), "{output:?}");
        // The moments follow how long the command takes, so that a few runs end and most are cut short.
        lifetime = lifetime.mul_f64(if output.code == 0 { 0.9 } else { 1.02 });
        killed += usize::from(output.code == -1);
        let rows = stored_rows(&root);
        is_merged = rows == after;
        assert!(is_merged || rows == before, "after {killed} kills");
    }
    sandbox.ok("merge t 2020-01-02.tsv");
    assert_eq!(stored_rows(&root), after);
    let visible = files_below(&root).into_iter().filter(|(path, _)| !path.starts_with("_lalian"));
    assert_eq!(visible.map(|(_, bytes)| bytes.iter().filter(|&&byte| byte == b'\n').count()).sum::<usize>(), 2 * KEYS);
}

#[test]
fn four_writers_take_turns_and_a_reader_sees_whole_states() {
    let (sandbox, is_done) = (loaded(), AtomicBool::new(false));
    let write = |writer: usize| {
        for day in [2 + writer, 6 + writer] {
            let name = format!("2020-01-0{day}.tsv");
            write_batch(&sandbox, &name, day);
            while let Output { code: 1.., stderr, .. } = sandbox.run(&format!("merge t {name}")) {
                assert!(stderr.contains("is being written by"), "{stderr}");
            }
        }
    };
    thread::scope(|scope| {
        let reader = scope.spawn(|| {
            while !is_done.load(SeqCst) {
                let rows = sandbox.rows("export t");
                assert_eq!(rows.len(), KEYS);
                assert!(rows.iter().all(|row| row.ends_with(&rows[0][1..])), "{rows:?}");
            }
        });
        let writers: Vec<_> = (0..4).map(|writer| scope.spawn(move || write(writer))).collect();
        let results: Vec<_> = writers.into_iter().map(|writer| writer.join()).collect();
        is_done.store(true, SeqCst);
        assert!(results.iter().all(Result::is_ok) && reader.join().is_ok());
    });
    let values: Vec<_> = sandbox.json("history t 7").iter().map(|version| version["v"].clone()).collect();
    assert_eq!(values, (1..=9).map(|day| format!("v{day}")).collect::<Vec<_>>());
    assert_eq!(sandbox.rows("export t --all").len(), 9 * KEYS);
}

#[test]
fn a_second_writer_is_told_who_the_first_is() {
    let sandbox = loaded();
    let _first = Writer::lock(&sandbox.path("t"), "merge").unwrap();
    sandbox.refused("undo t", &["is being written by lalian merge", &format!("pid {}", std::process::id())]);
    assert_eq!(sandbox.rows("export t").len(), KEYS);
}

#[test]
fn ctrl_c_stops_a_merge_and_leaves_the_table_as_it_was() {
    let sandbox = loaded();
    let before = files_below(&sandbox.path("t"));
    let mut child =
        sandbox.command("merge t - --date 2020-01-02").stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // More than a pipe holds, so the merge is reading by the time that this returns.
    let mut stdin = child.stdin.take().unwrap();
    std::io::Write::write_all(&mut stdin, "1\tv2\n".repeat(100_000).as_bytes()).unwrap();
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    drop(stdin);
    let output = Output::from(child.wait_with_output().unwrap());
    assert_eq!((output.code, output.stderr.trim()), (130, "error: stopped before it finished"));
    assert!(files_below(&sandbox.path("t")) == before);
}
