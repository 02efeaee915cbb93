//! The two reference jobs, and each fault that their SQL has and lalian has not.

use serde_json::json;

use crate::support::{ORDER_COLUMNS, Sandbox, fixture};

fn orders(options: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy_fixture("articles", ".");
    sandbox.ok(&format!("init t {ORDER_COLUMNS} {options}"));
    sandbox.ok("merge t orders-first.tsv --date 2019-02-02");
    sandbox
}

/// The rows that Spark read from the table that the article's SQL wrote.
fn expected(sample: &str) -> Vec<serde_json::Value> {
    let text = std::fs::read_to_string(fixture(&format!("hive/{sample}/expected.jsonl"))).unwrap();
    let mut rows: Vec<serde_json::Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    rows.iter_mut().for_each(|row| drop(row.as_object_mut().unwrap().shift_remove("dp")));
    rows.sort_by_key(|row| {
        (row.as_object().unwrap().values().next().unwrap().to_string(), row["end_date"].to_string())
    });
    rows
}

#[test]
fn both_order_jobs_give_the_twelve_printed_rows() {
    for (mode, second, sample) in
        [("incremental", "orders-increment.tsv", "a1_incremental"), ("full", "orders-full.tsv", "a1_full")]
    {
        let sandbox = Sandbox::new();
        sandbox.copy_fixture("articles", ".");
        sandbox.ok(&format!("init t {ORDER_COLUMNS} --mode {mode}"));
        sandbox.ok("merge t orders-first.tsv --date 2019-02-23");
        sandbox.ok(&format!("merge t {second} --date 2019-02-23"));
        assert_eq!(sandbox.json("export t --all"), expected(sample));
        assert_eq!(expected(sample).len(), 12);
        assert!(
            sandbox.path("t/dp=expire/end_date=2019-02-23").is_dir()
                && sandbox.path("t/dp=active/end_date=9999-12-31").is_dir()
        );
    }
}

#[test]
fn the_users_job_gives_its_four_rows() {
    let sandbox = Sandbox::new();
    sandbox.copy_fixture("hive/a2_ods_user_info/ods_user_info", "ods");
    sandbox.ok("init t --key id --columns id:bigint,name,banlance:double,create_time,modify_time --layout flat");
    assert_eq!(
        sandbox.rows("merge t ods"),
        ["2020-01-01 incremental 2 2 0 0 0 0", "2020-01-02 incremental 2 1 1 0 0 0"]
    );
    assert_eq!(sandbox.json("export t --all"), expected("a2_dwd_orc_lzo"));
}

#[test]
fn a_new_version_starts_on_the_merge_date() {
    let sandbox = orders("");
    sandbox.ok("merge t orders-increment.tsv --date 2019-02-03");
    let spans: Vec<_> =
        sandbox.json("history t 001").iter().map(|row| json!([row["start_date"], row["end_date"]])).collect();
    assert_eq!(spans, [json!(["2019-02-02", "2019-02-03"]), json!(["2019-02-03", "9999-12-31"])]);
}

#[test]
fn a_repeat_changes_nothing_and_a_further_batch_adds_to_the_day() {
    let sandbox = orders("");
    sandbox.ok("merge t orders-increment.tsv --date 2019-02-03");
    let rows = sandbox.rows("export t --all");
    assert!(sandbox.ok("merge t orders-increment.tsv --date 2019-02-03").stderr.contains("skipped, because run 2"));
    assert_eq!(
        sandbox.rows("merge t orders-increment.tsv --date 2019-02-03 --force"),
        ["2019-02-03 incremental 6 0 0 6 0 0"]
    );
    assert_eq!(sandbox.rows("export t --all"), rows);

    sandbox.write("later.tsv", "004\t2019-02-02\t2019-02-03\t订单取消\n");
    sandbox.ok("merge t later.tsv --date 2019-02-03");
    assert_eq!(sandbox.rows("export t --all --where end_date=2019-02-03").len(), 4);
}

#[test]
fn a_key_missing_from_a_full_extract_is_expired_and_a_mass_delete_is_refused() {
    let sandbox = orders("--mode full");
    assert_eq!(sandbox.rows("merge t orders-increment.tsv --date 2019-02-03"), ["2019-02-03 full 6 3 3 0 3 0"]);
    assert_eq!(sandbox.json("history t 004")[0]["end_date"], "2019-02-03");
    sandbox.write("empty.tsv", "");
    sandbox.refused("merge t empty.tsv --date 2019-02-04", &["would delete 6 of 6 open keys", "--force"]);
    assert_eq!(
        sandbox.rows("merge t empty.tsv --date 2019-02-04 --mode incremental"),
        ["2019-02-04 incremental 0 0 0 0 0 0"]
    );
    sandbox.ok("merge t empty.tsv --date 2019-02-04 --force");
    assert_eq!((sandbox.rows("export t").len(), sandbox.rows("export t --all").len()), (0, 12));
}

#[test]
fn several_rows_for_a_key_are_put_in_order_or_refused() {
    let sandbox = orders("");
    let row = |status| format!("010\t2019-02-03\t2019-02-03\t{status}\n");
    sandbox.write("day.tsv", ["订单完成", "订单创建", "订单支付", "订单支付"].map(row).concat());
    sandbox.refused("merge t day.tsv --date 2019-02-03", &["day.tsv:1", "day.tsv:2", "`010`", "--on-conflict last"]);
    sandbox.ok("init t --order-by modify_date --lifecycle status=订单创建,订单支付,订单完成");
    assert_eq!(sandbox.rows("merge t day.tsv --date 2019-02-03"), ["2019-02-03 incremental 4 1 0 0 0 0"]);
    let chain: Vec<_> =
        sandbox.json("history t 010").iter().map(|row| json!([row["status"], row["end_date"]])).collect();
    assert_eq!(
        chain,
        [json!(["订单创建", "2019-02-03"]), json!(["订单支付", "2019-02-03"]), json!(["订单完成", "9999-12-31"])]
    );
    assert_eq!(sandbox.rows("export t --as-of 2019-02-03 --where order_id=010").len(), 1);
}

#[test]
fn a_change_that_the_hash_misses_makes_a_version() {
    let sandbox = orders("");
    for (day, create_date, status) in [(3, "2019-01-31", r"\N"), (4, "2019-01-30", r"\N"), (5, "2019-01-30", "NULL")] {
        sandbox.write("day.tsv", format!("001\t{create_date}\t2019-02-01\t{status}\n"));
        assert_eq!(sandbox.json(&format!("merge t day.tsv --date 2019-02-0{day}"))[0]["changed"], 1);
    }
    let chain = sandbox.json("history t 001");
    assert_eq!((chain.len(), &chain[2]["status"], &chain[3]["status"]), (4, &json!(null), &json!("NULL")));
    assert!(chain[1..].iter().all(|row| row["change_code"] == chain[1]["change_code"]));
}

#[test]
fn an_unchanged_row_sent_again_makes_no_version() {
    let sandbox = orders("");
    assert_eq!(sandbox.rows("merge t orders-first.tsv --date 2019-02-03"), ["2019-02-03 incremental 6 0 0 6 0 0"]);
    assert_eq!(sandbox.rows("export t --all").len(), 6);
}

#[test]
fn null_keys_and_long_keys_are_refused_with_their_line() {
    let sandbox = Sandbox::new();
    sandbox.ok("init t --key order_id --columns order_id:varchar(3),status");
    for (key, cause) in [(r"\N", "NULL or empty"), ("", "NULL or empty"), ("0010", "varchar(3)")] {
        sandbox.write("day.tsv", format!("001\tok\n{key}\tbad\n"));
        sandbox.refused("merge t day.tsv", &["day.tsv:2", "order_id", cause]);
    }
}
