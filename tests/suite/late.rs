//! Late batches, corrected days, rollbacks and change feeds, as a user meets them.

use serde_json::json;

use crate::merging::{merge, stage};
use crate::support::{ORDER_COLUMNS, Sandbox};

fn flat(options: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("init t --key id --layout flat --ends exclusive {options}"));
    sandbox
}

/// With January 2020's dates cut to their days.
fn versions(sandbox: &Sandbox) -> Vec<String> {
    sandbox
        .rows("export t --all")
        .iter()
        .map(|row| row.replace("2020-01-0", "").replace("9999-12-31", "open"))
        .collect()
}

/// A table that another tool merged up to day 5.
fn adopted(options: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(
        "t/000000_0",
        "1\ta\t2020-01-01\t9999-12-31\n2\ta\t2020-01-01\t2020-01-05\n2\tb\t2020-01-05\t9999-12-31\n",
    );
    sandbox.ok(&format!("init t --key id --columns id,v --layout flat --ends exclusive {options}"));
    sandbox
}

#[test]
fn a_backfill_splits_a_version_that_was_sent_again_later() {
    for mode in ["incremental", "full"] {
        let sandbox = flat(&format!("--columns id,v --mode {mode}"));
        merge(&sandbox, 1, &["1 a"], "");
        merge(&sandbox, 3, &["1 a"], "");
        stage(&sandbox, 2, &["1 b"]);
        assert!(
            sandbox.ok("merge t in/2020-01-02.tsv").stderr.contains("also changes 1 later day: 2020-01-03 (1 key)")
        );
        assert_eq!(versions(&sandbox), ["1 a 1 2", "1 b 2 3", "1 a 3 open"]);
    }
}

#[test]
fn a_backfill_judges_stale_rows_anew() {
    let sandbox = flat("--columns id,v,seq --order-by seq --ignore seq");
    merge(&sandbox, 1, &["1 a 1", "2 a 1"], "");
    merge(&sandbox, 3, &["1 b 2", "2 a 5"], "");
    merge(&sandbox, 2, &["1 c 3", "2 b 3"], "");
    assert_eq!(versions(&sandbox), ["1 a 1 1 2", "1 c 3 2 open", "2 a 1 1 2", "2 b 3 2 3", "2 a 5 3 open"]);
    merge(&sandbox, 2, &[], "--replace");
    assert_eq!(versions(&sandbox), ["1 a 1 1 3", "1 b 2 3 open", "2 a 1 1 open"]);
}

#[test]
fn a_replaced_batch_is_not_waiting_but_one_that_was_rolled_back_is() {
    let sandbox = flat("--columns id,v --source in");
    (1..=3).for_each(|day| stage(&sandbox, day, &[&format!("{day} a")]));
    sandbox.ok("merge t");
    sandbox.write("fixed.tsv", "9\tz\n");
    assert!(
        sandbox
            .ok("merge t fixed.tsv --date 2020-01-02 --replace")
            .stderr
            .contains("replaces run 2, so it takes out 1 stored row and writes 1")
    );
    assert_eq!(sandbox.json("merge t").len(), 0);
    assert_eq!(versions(&sandbox), ["1 a 1 open", "3 a 3 open", "9 z 2 open"]);

    assert_eq!(sandbox.rows("rollback t 2020-01-02 --dry-run"), sandbox.rows("rollback t 2020-01-02"));
    let statuses: Vec<_> = sandbox.json("log t").iter().map(|run| run["status"].clone()).collect();
    assert_eq!(statuses, ["in effect", "replaced by 4", "rolled back by 5", "in effect", "in effect"]);
    assert_eq!(sandbox.rows("merge t"), ["2020-01-03 incremental 1 1 0 0 0 0"]);
}

#[test]
fn a_rollback_works_on_history_that_hive_wrote() {
    let sandbox = Sandbox::new();
    sandbox.copy_fixture("hive/a1_overlap/ods_order_tb", "t");
    sandbox.ok(&format!("init t {ORDER_COLUMNS}"));
    let (all, then) = (sandbox.rows("export t --all"), sandbox.rows("export t --as-of 2019-02-02"));
    assert_eq!(sandbox.rows("rollback t 2019-02-02"), ["2019-02-02 6 7 3 0"]);
    assert_eq!((sandbox.rows("export t"), sandbox.rows("export t --all").len()), (then, 6));
    sandbox.ok("undo t");
    assert_eq!(sandbox.rows("export t --all"), all);
}

#[test]
fn a_backfill_into_another_tools_history_does_only_what_is_certain() {
    let sandbox = adopted("");
    assert_eq!(merge(&sandbox, 4, &["1 a", "2 c", "3 a"], ""), "2020-01-04 incremental 3 1 1 1 0 0");
    assert_eq!(versions(&sandbox), ["1 a 1 open", "2 a 1 4", "2 c 4 5", "2 b 5 open", "3 a 4 open"]);
    stage(&sandbox, 2, &["4 a", "1 b"]);
    sandbox.refused(
        "merge t in/2020-01-02.tsv",
        &["2020-01-02.tsv:2", "key `1`", "up to 2020-01-05", "rollback t 2020-01-01"],
    );
    assert_eq!(merge(&sandbox, 2, &["4 a", "1 b"], "--skip-bad-rows"), "2020-01-02 incremental 2 1 0 0 0 0");
    assert_eq!(sandbox.json("log t 2")[0]["set_aside"][0]["row"], "1\tb");
    assert_eq!(sandbox.rows("export t"), ["1 a", "2 b", "3 a", "4 a"]);
}

#[test]
fn the_day_before_another_tools_full_merge_can_be_filled() {
    let sandbox = adopted("--mode full");
    stage(&sandbox, 3, &["1 b", "2 a"]);
    sandbox.refused("merge t in/2020-01-03.tsv", &["no record of whether"]);
    merge(&sandbox, 4, &["1 b", "2 a", "3 a"], "");
    assert_eq!(versions(&sandbox), ["1 a 1 4", "1 b 4 5", "1 a 5 open", "2 a 1 5", "2 b 5 open", "3 a 4 5"]);
}

#[test]
fn a_feed_makes_chains_from_instants_in_any_order() {
    let sandbox = Sandbox::new();
    sandbox.ok("init t --key id --columns id,v,at:timestamp,op --valid-from at --deleted-when op=D");
    merge(&sandbox, 1, &["1 - 2020-01-01T12:00:00Z D", "2 a 2020-01-01T01:00:00Z U"], "");
    assert_eq!(sandbox.run("history t 1").code, 1);
    merge(&sandbox, 2, &["1 b 2020-01-01T18:00:00+08:00 U", "1 a 2020-01-01T09:00:00Z U"], "");
    let spans: Vec<_> =
        sandbox.json("history t 1").iter().map(|row| json!([row["v"], row["start_date"], row["end_date"]])).collect();
    assert_eq!(
        spans,
        [
            json!(["a", "2020-01-01 09:00:00", "2020-01-01 10:00:00"]),
            json!(["b", "2020-01-01 10:00:00", "2020-01-01 12:00:00"])
        ]
    );
    assert_eq!(sandbox.json("export t --as-of '2020-01-01 09:30:00'").len(), 2);

    stage(&sandbox, 3, &["2 b 2020-01-01T09:00:00+08:00 U"]);
    sandbox.refused("merge t in/2020-01-03.tsv", &["2020-01-03.tsv:1", "an earlier batch", "--on-conflict last"]);
    sandbox.refused("merge t in/2020-01-03.tsv --mode full", &["no full batches"]);
    for row in ["2 b  U", "2 b 9999-12-31 U"] {
        stage(&sandbox, 3, &[row]);
        sandbox.refused("merge t in/2020-01-03.tsv", &["column at", "no start"]);
    }
}

#[test]
fn a_full_batch_that_could_delete_nothing_says_nothing_of_keys_filled_in_later() {
    let sandbox = flat("--columns id,v");
    merge(&sandbox, 3, &["garbage"], "--mode full --skip-bad-rows");
    merge(&sandbox, 1, &["1 a"], "");
    merge(&sandbox, 2, &[], "--mode full --force");
    assert_eq!(versions(&sandbox), ["1 a 1 2"]);
}

#[test]
fn an_empty_version_inside_another_does_not_stop_a_backfill() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "t/000000_0",
        "1\ta\t2020-01-01\t2020-01-05\n1\tx\t2020-01-04\t2020-01-04\n1\tb\t2020-01-05\t9999-12-31\n",
    );
    sandbox.ok("init t --key id --columns id,v --layout flat --ends exclusive");
    merge(&sandbox, 4, &["1 c"], "");
    assert_eq!(versions(&sandbox), ["1 a 1 4", "1 x 4 4", "1 c 4 5", "1 b 5 open"]);
}

#[test]
fn a_feed_of_timestamps_writes_midnight_with_its_time() {
    for (ends, end) in [("inclusive", "2020-01-01 23:59:59.999999"), ("exclusive", "2020-01-02 00:00:00")] {
        let sandbox = Sandbox::new();
        sandbox.ok(&format!("init t --key id --columns id,at:timestamp --valid-from at --ends {ends}"));
        merge(&sandbox, 2, &["1 2020-01-01T12:00:00", "1 2020-01-02"], "");
        let chain = sandbox.json("history t 1");
        assert_eq!((&chain[0]["end_date"], &chain[1]["start_date"]), (&json!(end), &json!("2020-01-02 00:00:00")));
    }
}
