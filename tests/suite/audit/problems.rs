//! Each kind of problem, found and repaired through the commands.

use std::fs;

use super::{assert_finds, found, place, write_rows};
use crate::support::{Sandbox, files_below};

fn sandbox_with(fixture: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy_fixture(fixture, "t");
    sandbox
}

/// A key's versions as `status start end`, with only the day of each date.
fn chain(sandbox: &Sandbox, key: &str) -> String {
    let version = |row: &String| {
        let fields: Vec<&str> = row.split(' ').rev().collect();
        format!("{} {} {}", fields[3], &fields[2][8..], &fields[1][8..])
    };
    sandbox.rows("export t --all").iter().filter(|row| row.starts_with(key)).map(version).collect::<Vec<_>>().join(", ")
}

#[test]
fn each_decided_kind_is_found_alone_repaired_and_undone() {
    for (kind, mended) in [
        ("duplicate-row", "created 02 04, paid 04 31"),
        ("multiple-open", "created 02 04, paid 04 31"),
        ("inherited-start", "created 02 04, paid 04 06, done 06 31"),
        ("overlap", "created 02 04, paid 04 31"),
        ("redundant", "created 02 31"),
        ("wrong-code", "created 02 31"),
        ("misplaced", "created 02 04, paid 04 31"),
    ] {
        let sandbox = sandbox_with(&format!("problems/{kind}"));
        let (files, rows) = (files_below(&sandbox.path("t")), sandbox.rows("export t --all"));
        assert_eq!(found(&sandbox, "t"), (vec![format!("{kind} 007")], 1));
        assert!(sandbox.ok("repair t --dry-run").stdout.contains(kind));
        assert!(files == files_below(&sandbox.path("t")), "looking writes nothing");

        sandbox.ok("repair t");
        assert_eq!((chain(&sandbox, "007"), found(&sandbox, "t --strict")), (mended.into(), (vec![], 0)), "{kind}");
        assert!(sandbox.ok("repair t").stderr.contains("nothing to mend"));
        sandbox.ok("undo t");
        assert_eq!(sandbox.rows("export t --all"), rows);
    }
}

#[test]
fn a_gap_is_a_warning_and_is_mended_only_when_asked() {
    let sandbox = sandbox_with("problems/gap");
    assert_eq!(found(&sandbox, "t"), (vec!["gap 007".into()], 0));
    assert_eq!(found(&sandbox, "t --strict").1, 1);
    sandbox.ok("repair t");
    assert!(!sandbox.path("t/_lalian").exists());
    sandbox.ok("repair t --kind gap");
    assert_eq!(chain(&sandbox, "007"), "created 02 06, paid 06 31");
}

#[test]
fn an_inverted_version_waits_for_a_choice() {
    for (choice, after, left) in [
        ("keep", "created 02 03, paid 03 06, done 06 31", &[][..]),
        ("drop", "created 02 03, done 06 31", &["gap 007"]),
    ] {
        let sandbox = sandbox_with("problems/inverted");
        assert_finds(&sandbox, "t", &["inverted 007"]);
        assert_eq!(sandbox.run("repair t").code, 1);
        let row = place(&sandbox.run("check t --format json").objects()[0], 0);
        sandbox.ok(&format!("repair t --{choice} {row}"));
        assert_eq!(chain(&sandbox, "007"), after);
        assert_finds(&sandbox, "t", left);
    }
}

#[test]
fn malformed_rows_have_their_lines_and_outlive_every_write() {
    let sandbox = sandbox_with("problems/malformed");
    let mut text = fs::read(sandbox.path("t/dp=active/end_date=9999-12-31/000000_0")).unwrap();
    text.extend(b"\n\\N\tx\ty\t2019-02-02\tc\n008\tx\ty\t2019-02-30\tc\n009\tx\t\xb6\xa9\t2019-02-02\tc\n");
    sandbox.write("t/dp=active/end_date=9999-12-31/000000_0", text);
    sandbox.ok("init t --key id --columns id,day,status --hash id,day,status");
    let problems = sandbox.run("check t --format json").objects();
    let lines_and_causes: Vec<_> =
        problems.iter().map(|it| (it["rows"][0]["line"].as_u64().unwrap(), it["cause"].as_str().unwrap())).collect();
    for (line, cause) in
        [(4, "3 fields"), (5, "blank"), (6, "key is NULL"), (7, "`2019-02-30`"), (8, "status is not UTF-8")]
    {
        assert!(lines_and_causes.iter().any(|it| it.0 == line && it.1.contains(cause)), "{lines_and_causes:?}");
    }

    sandbox.write("batch.tsv", "002\t2019-02-09\tpaid\n");
    ["compact t", "merge t batch.tsv --date 2019-02-09"].into_iter().for_each(|line| drop(sandbox.ok(line)));
    assert_eq!(sandbox.run("repair t").code, 1);
    let problems = sandbox.run("check t --format json").objects();
    assert_eq!(problems.len(), 5);
    sandbox.refused(&format!("repair t --keep {}", place(&problems[0], 0)), &["can only be dropped"]);
    let drops: String = problems.iter().map(|problem| format!(" --drop {}", place(problem, 0))).collect();
    sandbox.ok(&format!("repair t{drops}"));
    assert_finds(&sandbox, "t", &[]);
}

#[test]
fn the_tables_that_hive_and_spark_wrote_soundly_are_clean() {
    for name in ["a1_full", "a1_incremental", "a1_rerun_lost_history", "hive_a1_incremental"] {
        let output = sandbox_with(&format!("hive/{name}/ods_order_tb")).ok("check t --strict");
        assert!(output.stderr.contains("change_code is the md5 of col1, col3, col4"), "{}", output.stderr);
    }
}

#[test]
fn inherited_starts_read_the_same_before_and_after_their_repair() {
    let sandbox = sandbox_with("hive/a1_overlap/ods_order_tb");
    assert_finds(&sandbox, "t", &["inherited-start 001", "inherited-start 002", "inherited-start 003"]);
    assert!(sandbox.run("check t").stdout.contains("new versions keep the old start date"));
    let days = || [2, 3, 4].map(|day| sandbox.rows(&format!("export t --as-of 2019-02-0{day}")));
    let before = days();
    sandbox.refused("repair t 002 004x", &["lacks 1 key"]);
    sandbox.ok("repair t 002");
    assert_finds(&sandbox, "t", &["inherited-start 001", "inherited-start 003"]);
    sandbox.ok("repair t");
    assert_finds(&sandbox, "t", &[]);
    assert_eq!(days(), before);
}

#[test]
fn duplicate_staging_rows_are_explained_and_not_guessed_at() {
    let sandbox = sandbox_with("hive/hive_a1_duplicate_staging/ods_order_tb");
    assert_finds(
        &sandbox,
        "t",
        &["duplicate-row 001", "multiple-open 001", "inherited-start 001", "multiple-open 007"],
    );
    assert_eq!(sandbox.run("repair t --kind duplicate-row").code, 1);
    assert_finds(&sandbox, "t", &["multiple-open 001", "inherited-start 001", "multiple-open 007"]);
    assert_eq!(sandbox.run("repair t").code, 1);
    let problems = sandbox.run("check t --format json").objects();
    assert_eq!(problems.len(), 2);
    for problem in &problems {
        assert!(problem["cause"].as_str().unwrap().starts_with("two source rows for this key on 2019-02-03"));
        assert_eq!(problem["undecided"], true);
    }

    sandbox.ok(&format!("repair t 001 --keep {}", place(&problems[0], 0)));
    assert_eq!(chain(&sandbox, "001"), "订单创建 02 03, 订单支付 03 03, 订单完成 03 31");
    sandbox.refused(&format!("repair t --keep {}", place(&problems[1], 0)), &["no such file"]);
    sandbox.ok("init t --lifecycle col4=订单创建,订单支付,订单完成");
    sandbox.ok("repair t");
    assert_eq!(chain(&sandbox, "007"), "订单创建 03 03, 订单支付 03 31");
}

#[test]
fn a_day_of_many_states_is_no_problem_even_after_compact() {
    let sandbox = Sandbox::new();
    let states = ["A", "B", "A"].map(|state| format!("1 {state} 2020-01-02 2020-01-01")).join(";");
    write_rows(&sandbox, "t/0", &format!("2 A 2020-01-01 9999-12-31; 1 C 2020-01-02 9999-12-31; {states}"));
    let rows = sandbox.rows("export t --all");
    assert_finds(&sandbox, "t", &[]);
    assert!(sandbox.ok("compact t").stderr.contains("sorted 1 partition"));
    assert!(sandbox.ok("compact t").stderr.contains("already sorted"));
    assert_finds(&sandbox, "t", &[]);
    assert_eq!(sandbox.rows("export t --all"), rows);
    sandbox.ok("undo t");
    assert_eq!(sandbox.rows("export t --all"), rows);
}

#[test]
fn a_delete_and_return_is_sound_only_while_it_is_on_record() {
    let sandbox = Sandbox::new();
    sandbox.ok("init t --key id --columns id,v --mode full");
    for (index, (day, rows)) in
        [(1, "1 a; 2 a; 3 a"), (2, "3 a"), (2, "2 a; 3 a"), (4, "1 a; 2 a; 3 a")].iter().enumerate()
    {
        write_rows(&sandbox, &format!("batch{index}"), rows);
        sandbox.ok(&format!("merge t batch{index} --date 2020-01-0{day} --force"));
    }
    assert_finds(&sandbox, "t", &[]);
    fs::remove_dir_all(sandbox.path("t/_lalian")).unwrap();
    assert_finds(&sandbox, "t", &["gap 1", "redundant 2"]);
}

#[test]
fn only_lost_or_altered_rows_are_changed_outside() {
    let (old, new) = ("1\ta\t2020-01-01\t9999-12-31\n", "2\tb\t2020-01-01\t9999-12-31\n");
    for (name, text, cause) in [
        (None, format!("{old}{new}3\tc\t2020-01-02\t9999-12-31\n"), None),
        (Some("000000_0"), format!("{new}{old}"), None),
        (None, format!("{old}{}", new.replace('b', "edited")), Some("altered some of the 2 rows")),
        (Some("000000_0"), old.into(), Some("1 of the 2 rows")),
    ] {
        let sandbox = Sandbox::new();
        sandbox.ok("init t --key id --columns id,v --layout flat");
        write_rows(&sandbox, "batch", "1 a; 2 b");
        sandbox.ok("merge t batch --date 2020-01-01");
        let written = files_below(&sandbox.path("t")).into_keys().find(|path| !path.starts_with("_lalian")).unwrap();
        fs::remove_file(sandbox.path("t").join(&written)).unwrap();
        sandbox.write(&format!("t/{}", name.unwrap_or(written.to_str().unwrap())), text);
        let problems = sandbox.json("check t");
        assert_eq!(problems.len(), cause.iter().len(), "{problems:?}");
        for (problem, cause) in problems.iter().zip(cause) {
            assert_eq!(
                (&problem["kind"], &problem["rows"][0]["file"]),
                (&"changed-outside".into(), &written.to_str().into())
            );
            assert!(problem["cause"].as_str().unwrap().contains(cause), "{problem}");
        }
    }
}

#[test]
fn a_row_in_another_days_partition_is_moved() {
    let sandbox = Sandbox::new();
    write_rows(&sandbox, "t/dt=20200101/0", "1 a 20200101 20200101; 2 a 20200101 99991231");
    write_rows(&sandbox, "t/dt=99991231/0", "1 b 20200102 99991231; 3 a 20200101 20200104");
    assert_finds(&sandbox, "t", &["misplaced 2", "misplaced 3"]);
    sandbox.ok("repair t");
    assert_finds(&sandbox, "t", &[]);
    assert_eq!(
        files_below(&sandbox.path("t/dt=20200104")).into_values().collect::<Vec<_>>(),
        [b"3\ta\t20200101\t20200104\n"]
    );
}

#[test]
fn the_summary_stays_short_and_json_has_every_problem() {
    let sandbox = Sandbox::new();
    let rows: String = (0..2000).map(|key| format!("{}\t\x1b[2J\t2020-01-01\t9999-12-31\n", key / 2)).collect();
    sandbox.write("t/0", rows);
    let summary = sandbox.run("check t").stdout;
    assert!(summary.starts_with("duplicate-row × 1,000") && summary.lines().count() < 25, "{summary}");
    assert_eq!(found(&sandbox, "t").0.len(), 1000);
    assert_eq!(found(&sandbox, "t --kind overlap"), (vec![], 0));
}

#[test]
fn a_repair_does_not_trust_a_guessed_key_that_most_rows_contradict() {
    let sandbox = Sandbox::new();
    let row = |id: usize| format!("{} {id} 2020-01-{:02} 9999-12-31", ["eu", "us"][id % 2], id + 1);
    write_rows(&sandbox, "t/0", &(0..24).map(row).collect::<Vec<_>>().join(";"));
    sandbox.refused("repair t", &["--key"]);
    assert_finds(&sandbox, "t --key col1,col2", &[]);
}

#[test]
fn the_demo_has_one_damaged_table() {
    let sandbox = Sandbox::new();
    sandbox.ok("demo d");
    assert_finds(&sandbox, "d/ods.db/ods_order_tb", &[]);
    let summary = sandbox.run("check d/ods.db/ods_order_tb_by_script").stdout;
    for kind in ["duplicate-row", "multiple-open", "inherited-start", "wrong-code", "malformed"] {
        assert!(summary.contains(&format!("{kind} ×")), "{summary}");
    }
}

#[test]
fn mending_an_overlap_takes_no_time_from_a_key_without_saying_so() {
    let sandbox = Sandbox::new();
    let rows = ["1 a 01 open", "1 a 03 05", "2 a 01 06", "2 b 03 03", "2 c 05 open", "3 a 01 open", "3 b 03 05"];
    let spell = |row: &str| row.replace(" 0", " 2020-01-0").replace("open", "9999-12-31");
    sandbox.write("t/000000_0", rows.map(|row| spell(row).replace(' ', "\t") + "\n").concat());
    sandbox.ok("init t --key k --columns k,v --layout flat --ends exclusive");
    let problems = sandbox.run("check t --format json").objects();
    assert_eq!(problems.iter().map(|problem| &problem["kind"]).collect::<Vec<_>>(), ["overlap"; 3]);
    assert!(problems[2]["repair"].as_str().unwrap().ends_with("from 2020-01-05, that leaves the key deleted"));
    sandbox.ok("repair t");
    let mended = ["1 a 01 open", "2 a 01 05", "2 b 03 03", "2 c 05 open", "3 a 01 03", "3 b 03 05"];
    assert_eq!(sandbox.rows("export t --all"), mended.map(spell));
}
