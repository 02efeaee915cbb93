//! `history`, `export`, `diff`, `days` and `demo`, and what all commands say to people.

use std::process::Stdio;

use serde_json::json;

use crate::support::{ORDER_COLUMNS, Output, Sandbox, files_below};

fn hive(sample: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy_fixture(&format!("hive/{sample}/ods_order_tb"), "t");
    sandbox.ok(&format!("init t {ORDER_COLUMNS}"));
    sandbox
}

#[test]
fn history_marks_what_changed_and_exits_1_for_no_such_key() {
    let sandbox = hive("a1_incremental");
    let expected = "\
order_id  create_date  modify_date  status    start_date  end_date    change_code                       changed
001       2019-02-01   2019-02-01   订单创建  2019-02-23  2019-02-23  2db049a78acd53d290c3694a46201d2a  (new)
001       2019-02-01   2019-02-03   订单支付  2019-02-23  9999-12-31  afd73500929403c17bc3078a4467c266  modify_date, status
";
    assert_eq!(sandbox.ok("history t 001").stdout, expected);
    let missing = sandbox.run("history t 1");
    assert_eq!((missing.code, &*missing.stdout), (1, ""));
}

#[test]
fn a_key_that_is_only_spelled_differently_is_suggested() {
    let sandbox = Sandbox::new();
    sandbox.ok("init t --key region,id --columns region,id,status --mode full");
    sandbox.write("2020-01-01.csv", "region,id,status\nEU,001,new\nus, 7,new\nus,8,new\n");
    sandbox.write("2020-01-02.csv", "region,id,status\nus, 7,new\nus,8,new\n");
    sandbox.ok("merge t 2020-01-01.csv 2020-01-02.csv");
    for (key, hint) in [("eu 1", "did you mean `EU, 001`?"), ("us 7", "did you mean `us,  7`?"), ("us 9", "`lalian t`")]
    {
        let missing = sandbox.run(&format!("history t {key}"));
        assert!(missing.code == 1 && missing.stderr.contains(hint), "{missing:?}");
    }
    sandbox.refused("repair t us 8 eu 1", &["no key `eu, 1`", "did you mean `EU, 001`?"]);
}

#[test]
fn a_repairs_preview_has_each_chain_before_and_after() {
    let preview = hive("a1_overlap").ok("repair t 002 --dry-run").stdout;
    let expected = "
      before:  2019-02-02 → 2019-02-03  订单创建  2019-02-01
               2019-02-02 → open        订单支付  2019-02-03
      after:   2019-02-02 → 2019-02-03  订单创建  2019-02-01
               2019-02-03 → open        订单支付  2019-02-03
";
    assert!(preview.contains(expected), "{preview}");
    let undecided = hive("hive_a1_duplicate_staging").run("check t").stdout;
    assert!(undecided.contains("000000_0:1  status: 订单完成\n"), "{undecided}");
}

#[test]
fn a_suggested_command_can_be_pasted_as_it_is() {
    let sandbox = Sandbox::new();
    sandbox.copy_fixture("hive/a1_overlap/ods_order_tb", "it's here/t");
    let pasted = |output: Output| {
        let command = output.stderr.split('`').find_map(|piece| piece.strip_prefix("lalian ")).unwrap().to_owned();
        sandbox.ok(&command);
        command
    };
    let table = r#""it's here/t""#;
    assert!(pasted(sandbox.run(&format!("check {table} --key order_id"))).ends_with(" --key order_id --dry-run"));
    assert!(pasted(sandbox.ok(&format!("repair {table}"))).starts_with("undo "));
    assert!(pasted(sandbox.ok(&format!("rollback {table} 2019-02-03"))).starts_with("undo "));
    sandbox.refused(&format!("merge {table}"), &[r"`lalian merge 'it'\''s here/t' FILE`"]);
}

#[test]
fn a_dry_run_of_many_batches_shows_the_changes_of_the_first() {
    let sandbox = Sandbox::new();
    sandbox.ok("init t --key id --columns id,status");
    sandbox.write("in/2020-01-01.csv", "id,status\n1,first\n");
    sandbox.write("in/2020-01-02.csv", "id,status\n1,second\n");
    let preview = sandbox.ok("merge t in --dry-run");
    assert_eq!(preview.stdout.lines().count(), 3);
    assert!(preview.stderr.contains("status: first") && !preview.stderr.contains("second"), "{preview:?}");
}

#[test]
fn days_works_from_the_rows_of_a_table_that_hive_merged() {
    let sandbox = hive("a1_overlap");
    let figures: Vec<_> = sandbox.rows("days t");
    assert_eq!(
        figures,
        [
            "2019-02-02 0 6 0 0 6 true false false []",
            "2019-02-03 6 3 3 0 9 true false false []",
            "2019-02-04 9 0 1 0 9 true false false []"
        ]
    );
    let transitions =
        json!([{"from": null, "to": "订单创建", "count": 3}, {"from": "订单创建", "to": "订单支付", "count": 3}]);
    assert_eq!(sandbox.json("days t 2019-02-03")[0]["transitions"], transitions);
    assert_eq!(sandbox.json("days t 2019-02-09")[0]["missing"], true);
}

#[test]
fn duplicates_upset_the_balance_and_make_an_export_ambiguous() {
    let sandbox = hive("hive_a1_duplicate_staging");
    assert_eq!(sandbox.json("days t 2019-02-03")[0]["balanced"], false);
    let output = sandbox.ok("export t");
    assert!(output.stderr.contains("ambiguous for 2 keys") && output.stdout.lines().count() == 10, "{output:?}");
}

#[test]
fn diff_has_an_object_for_each_key() {
    let sandbox = hive("a1_overlap");
    let [changed] = &sandbox.json("diff t 2019-02-03 2019-02-04")[..] else { panic!() };
    assert_eq!(
        (&changed["key"], &changed["change"], &changed["columns"]),
        (&json!(["001"]), &json!("changed"), &json!(["modify_date", "status"]))
    );
    assert_eq!((&changed["before"]["status"], &changed["after"]["status"]), (&json!("订单支付"), &json!("订单完成")));
    assert_eq!(sandbox.rows("diff t 2019-02-03 2019-02-04")[1], "001 changed status 订单支付 订单完成");
}

#[test]
fn a_filter_compares_by_type_and_explains_a_mistake() {
    let sandbox = Sandbox::new();
    sandbox.ok("init t --key id --columns 'id,unit price,at:timestamp'");
    sandbox.write(
        "2020-01-01.tsv",
        "1\t99.5\t2020-01-01 10:00:00\n2\t100.5\t2020-01-02 00:00:00\n9007199254740993\tn/a\t\n",
    );
    sandbox.ok("merge t 2020-01-01.tsv");
    for (filter, ids) in [
        ("\"unit price\">100", &["2"][..]),
        ("at=2020-01-01", &["1"]),
        ("at>2020-01-01", &["2"]),
        ("at!=NULL and not id=1", &["2"]),
        ("id>9007199254740992", &["9007199254740993"]),
        ("end_date=9999-12-31 new:2020-01-01..", &["1", "2", "9007199254740993"]),
    ] {
        let found: Vec<_> =
            sandbox.json(&format!("export t --where '{filter}'")).iter().map(|row| row["id"].clone()).collect();
        assert_eq!(found, ids, "{filter}");
    }
    sandbox.refused("export t --where 'unit_price>1'", &["did you mean `unit price`?"]);
    sandbox.refused("export t --where 'at>soon'", &["`soon` is not a timestamp"]);
    sandbox.refused("export t --where 'id=\"1'", &["never closed"]);
}

#[test]
fn the_demo_is_the_same_each_time_and_reading_it_writes_nothing() {
    let (sandbox, orders) = (Sandbox::new(), "ods.db/ods_order_tb");
    sandbox.ok("demo a");
    sandbox.ok("demo b");
    let before = files_below(&sandbox.path("a"));
    assert_eq!(sandbox.rows(&format!("export a/{orders} --all")), sandbox.rows(&format!("export b/{orders} --all")));
    let codes: Vec<_> =
        sandbox.json(&format!("history a/{orders} 001")).iter().map(|row| row["change_code"].clone()).collect();
    assert_eq!(codes[..2], ["2db049a78acd53d290c3694a46201d2a", "afd73500929403c17bc3078a4467c266"]);
    assert_eq!(sandbox.rows("export a/user.db/dwd_dim_user_info --all").len(), 4);
    let days = sandbox.json(&format!("days a/{orders}"));
    let dates_where =
        |field: &str| days.iter().filter(|day| day[field] == true).map(|day| day["date"].clone()).collect::<Vec<_>>();
    assert!(dates_where("missing") == ["2019-02-19"] && dates_where("unusual").contains(&json!("2019-02-14")));
    assert!(days.iter().any(|day| day["deleted"] != 0) && days.last().unwrap()["open_after"].as_u64() > Some(2000));

    let mut child = sandbox
        .command(&format!("export a/{orders} --all"))
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let closed = Output::from(child.wait_with_output().unwrap());
    assert_eq!((closed.code, &*closed.stderr), (0, ""));
    sandbox.ok("demo a");
    assert!(files_below(&sandbox.path("a")) == before);
    assert_eq!(sandbox.json(&format!("merge b/{orders}")).len(), 3);
    sandbox.refused("demo a/ods.db", &["other files"]);
}

#[test]
fn a_mistyped_table_or_column_gets_a_suggestion() {
    let sandbox = Sandbox::new();
    sandbox.ok("init ods.db/orders --key id --columns id,status");
    for path in ["ods.db/order", "osd.db/orders", "ods.orders"] {
        sandbox.refused(&format!("history {path} 1"), &["did you mean `ods.db/orders`?"]);
    }
    sandbox.refused("init ods.db/orders --order-by stauts", &["did you mean `status`?"]);
    sandbox.refused("init ods.db/orders --order-by tus", &["did you mean `status`?"]);
    sandbox.refused("ods.orders", &["did you mean `ods.db/orders`?"]);
    for command in ["check", "log", "undo", "merge"] {
        sandbox.refused(&format!("{command} ods.db"), &["name a table in it (ods.db/orders)"]);
    }
    assert!(!sandbox.refused("nothing", &["choose from: demo, init"]).stderr.contains("executor"));
}

#[test]
fn completions_and_man_pages_come_from_the_commands() {
    let sandbox = Sandbox::new();
    assert!(sandbox.ok("completions bash").stdout.contains("--skip-bad-rows"));
    assert!(sandbox.ok("man").stdout.contains(".TH lalian 1"));
    sandbox.ok("man pages");
    assert!(sandbox.path("pages/lalian-merge.1").exists() && !sandbox.path("pages/lalian-executor.1").exists());
}

#[test]
fn no_example_in_a_help_is_wrapped() {
    for command in lalian::cli::definitions().get_subcommands() {
        let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        assert!(examples.lines().all(|line| line.len() <= 100), "{examples}");
    }
}
