//! The journal, and living beside other tools.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::merging::{merge, stage};
use crate::support::{ORDER_COLUMNS, Sandbox, copy, files_below};

const ACTIVE: &str = "t/dp=active/end_date=9999-12-31";

fn two_days() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok("init t --key id --columns id,v");
    merge(&sandbox, 1, &["1 a", "2 a"], "");
    merge(&sandbox, 2, &["1 b", "3 a"], "");
    sandbox
}

fn own_size(sandbox: &Sandbox) -> usize {
    files_below(&sandbox.path("t/_lalian")).values().map(Vec::len).sum()
}

#[test]
fn the_log_says_who_merged_what_and_whether_it_stands() {
    let sandbox = two_days();
    assert_eq!(sandbox.json("undo t --dry-run")[0]["status"], "in effect");
    sandbox.ok("undo t");
    let runs = sandbox.json("log t");
    assert_eq!(
        (&runs[0]["status"], &runs[1]["status"], &runs[1]["changed"]),
        (&"in effect".into(), &"undone".into(), &1.into())
    );
    assert!(
        runs[0]["who"].as_str().unwrap().contains('@')
            && runs[0]["source"].as_str().unwrap().ends_with("in/2020-01-01.tsv")
    );
    assert_ne!(runs[0]["fingerprint"], runs[1]["fingerprint"]);
    sandbox.refused("log t 9", &["no run 9"]);
}

#[test]
fn a_new_run_ends_the_chance_to_redo() {
    let sandbox = two_days();
    sandbox.refused("redo t", &["no run to redo"]);
    sandbox.ok("undo t");
    merge(&sandbox, 3, &["2 b"], "");
    sandbox.refused("redo t", &["no run to redo"]);
    sandbox.ok("undo t");
    sandbox.ok("undo t");
    sandbox.refused("undo t", &["no run to undo"]);
    assert_eq!(sandbox.rows("export t --all").len(), 0);
}

#[test]
fn a_copied_table_has_its_own_working_journal() {
    let sandbox = two_days();
    copy(&sandbox.path("t"), &sandbox.path("copy"));
    fs::remove_dir_all(sandbox.path("t")).unwrap();
    sandbox.ok("undo copy");
    assert_eq!(sandbox.rows("export copy"), ["1 a", "2 a"]);
}

#[test]
fn the_journal_copies_neither_a_first_load_nor_a_full_extract() {
    let sandbox = Sandbox::new();
    sandbox.ok("init t --key id --columns id,v");
    let rows: Vec<String> = (0..5000).map(|key| format!("{key} some-value")).collect();
    let mut rows: Vec<&str> = rows.iter().map(String::as_str).collect();
    merge(&sandbox, 2, &rows, "");
    rows[7] = "7 other";
    merge(&sandbox, 3, &rows, "--mode full");
    assert!(own_size(&sandbox) < 5000, "{}", own_size(&sandbox));
}

#[test]
fn what_another_tool_did_is_kept_by_a_merge_and_never_undone_over() {
    for outside in ["added", "altered", "removed"] {
        let sandbox = two_days();
        let own = fs::read_dir(sandbox.path(ACTIVE)).unwrap().next().unwrap().unwrap().path();
        match outside {
            "added" => sandbox.write(&format!("{ACTIVE}/000000_0"), "9\tz\t2020-01-02\tcode\n"),
            "altered" => fs::write(&own, fs::read_to_string(&own).unwrap().replace("3\ta", "9\tz")).unwrap(),
            _ => fs::remove_file(&own).unwrap(),
        }
        sandbox.refused("undo t", &["cannot undo run 2", &format!("another tool has {outside}")]);
        let rows = sandbox.rows("export t --all");
        stage(&sandbox, 3, &["5 a"]);
        assert!(sandbox.ok("merge t in/2020-01-03.tsv").stderr.contains(&format!("another tool had {outside}")));
        assert_eq!(sandbox.rows("export t --all").len(), rows.len() + 1);
        sandbox.ok("undo t");
        assert_eq!(sandbox.rows("export t --all"), rows);
        sandbox.refused("undo t", &["cannot undo run 2"]);
    }
}

#[test]
fn a_hive_table_is_left_with_no_stale_checksum_and_its_own_permissions() {
    let sandbox = Sandbox::new();
    sandbox.copy_fixture("hive/a1_incremental/ods_order_tb", "t");
    for path in files_below(&sandbox.path("t")).keys() {
        fs::set_permissions(sandbox.path("t").join(path), fs::Permissions::from_mode(0o640)).unwrap();
    }
    sandbox.ok(&format!("init t {ORDER_COLUMNS}"));
    sandbox.write("day.tsv", "004\t2019-02-02\t2019-02-24\t订单支付\n");
    assert!(sandbox.ok("merge t day.tsv --date 2019-02-24").stderr.contains("MSCK REPAIR TABLE t"));
    let names: Vec<_> = files_below(&sandbox.path(ACTIVE)).into_keys().map(|path| path.display().to_string()).collect();
    assert!(
        matches!(&names[..], [a, b, data] if a == "._SUCCESS.crc" && b == "_SUCCESS" && data.starts_with("part-")),
        "{names:?}"
    );
    for (path, _) in files_below(&sandbox.path("t")).into_iter().filter(|(_, bytes)| !bytes.is_empty()) {
        assert_eq!(sandbox.path("t").join(&path).metadata().unwrap().permissions().mode() & 0o777, 0o640, "{path:?}");
    }
}

#[test]
fn a_damaged_or_newer_journal_gives_a_message_and_no_damage() {
    let sandbox = two_days();
    let own = files_below(&sandbox.path("t/_lalian"));
    let (patch, bytes) = own.iter().find(|(path, _)| path.to_string_lossy().starts_with("run-3")).unwrap();
    fs::write(sandbox.path("t/_lalian").join(patch), &bytes[..bytes.len() - 3]).unwrap();
    sandbox.refused("undo t", &["run-3.patch", "damaged"]);

    let state = fs::read_to_string(sandbox.path("t/_lalian/table.json")).unwrap();
    for (text, cause) in [
        (&state[..state.len() / 2], "damaged"),
        ("", "damaged"),
        (&state.replace("\"format\": 1", "\"format\": 2"), "newer lalian"),
    ] {
        sandbox.write("t/_lalian/table.json", text);
        for line in ["export t", "merge t in/2020-01-01.tsv --force", "undo t", "init t --key id"] {
            sandbox.refused(line, &["table.json", cause]);
        }
    }
}

#[test]
fn without_its_own_files_a_table_can_be_adopted_again() {
    let sandbox = two_days();
    let rows = sandbox.rows("export t --all");
    fs::remove_dir_all(sandbox.path("t/_lalian")).unwrap();
    sandbox.ok("init t --key id --columns id,v");
    sandbox.ok("compact t");
    assert_eq!(sandbox.rows("export t --all"), rows);
    assert_eq!(merge(&sandbox, 3, &["1 c", "2 a"], ""), "2020-01-03 incremental 2 0 1 1 0 0");
}
