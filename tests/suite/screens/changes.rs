//! Changing a table from the explorer, and noticing when another process does.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use lalian::tui::Request;

use super::{Explorer, HEADER, ORDERS, warehouse};
use crate::support::files_below;

#[test]
fn a_preview_writes_nothing_and_enter_merges_and_undoes() {
    let sandbox = warehouse();
    let (files, rows) = (files_below(&sandbox.path("")), || sandbox.rows(&format!("export {ORDERS} --all")));
    let (before, mut explorer) = (rows(), Explorer::open(&sandbox, ORDERS));
    explorer.press("G m Down Enter").shows(&["1 new   1 changed   0 deleted"]).press("Esc u Esc 2 G b Esc 1");
    assert!(files == files_below(&sandbox.path("")));

    explorer.press("m Down Enter Enter").shows(&[
        "merged 2019-02-08: 1 new, 1 changed",
        "8 orders",
        "▶ 010",
        "1 batch waiting",
    ]);
    let after = rows();
    assert_eq!(after.len(), before.len() + 2);
    explorer.press("u Enter").shows(&["undid run 8", "7 orders", "2 batches waiting"]);
    assert_eq!(rows(), before);
    explorer.press("U Enter").shows(&["redid run 8"]);
    assert_eq!(rows(), after);
}

#[test]
fn a_missing_day_is_filled_and_the_preview_names_later_days() {
    let sandbox = warehouse();
    sandbox.write("staging/2019-02-05.csv", format!("{HEADER}010,2019-02-05,订单支付,\n9,2019-02-06,订单创建,nine\n"));
    let mut explorer = Explorer::open(&sandbox, ORDERS);
    explorer.press("2 j j").shows(&["× 2019-02-05  no merge"]).press("m").shows(&["1 later day: 2019-02-06 (1 key)"]);
    explorer.press("Enter").shows(&["▶  2019-02-05", "run 8 late, incremental, 2 rows"]);
    assert_eq!(sandbox.rows(&format!("history {ORDERS} 010")).len(), 3);
}

#[test]
fn bad_input_appears_on_the_screen_and_changes_nothing() {
    let sandbox = warehouse();
    sandbox.write("bad_2019-02-09.csv", format!("{HEADER}001,2019-02-09,订单完成,\n002,short\n"));
    let before = files_below(&sandbox.path(""));
    let mut explorer = Explorer { size: (160, 48), ..Explorer::open(&sandbox, ORDERS) };
    explorer.press("m another Enter nowhere.csv Enter").shows(&["No such file", "check the path"]);
    explorer
        .press("Esc m another Enter bad_2019-02-09.csv Enter")
        .shows(&["2019-02-09 was not merged", "bad_2019-02-09.csv:3"]);
    explorer.press("Enter j").shows(&["▶ 002"]);
    assert!(before == files_below(&sandbox.path("")));
}

#[test]
fn a_guard_refuses_in_the_preview() {
    let sandbox = warehouse();
    sandbox.ok(&format!("init {ORDERS} --mode full"));
    let before = files_below(&sandbox.path(""));
    Explorer::open(&sandbox, ORDERS).press("m Down Enter").shows(&["6 deleted", "✗", "--force"]).press("Enter");
    assert!(before == files_below(&sandbox.path("")));
}

#[test]
fn a_waived_guard_is_previewed_again_and_holds_for_the_next_batch() {
    let sandbox = warehouse();
    sandbox.ok(&format!("init {ORDERS} --mode full"));
    sandbox.write("staging/2019-02-05.csv", format!("{HEADER}010,2019-02-05,订单支付,late\n"));
    sandbox.write("staging/2019-02-08.csv", format!("{HEADER}011,2019-02-08,订单创建,\n"));
    let before = files_below(&sandbox.path(""));
    let mut explorer = Explorer { size: (120, 36), ..Explorer::open(&sandbox, ORDERS) };
    explorer.press("m Up Enter").shows(&["! preview with --force"]);
    explorer.press("!").shows(&["Forced: this full batch would delete", "Then 1 more batch", "Enter merge"]);
    assert!(before == files_below(&sandbox.path("")));
    explorer.press("Enter").shows(&["merged 2019-02-05", "2019-02-08 was not merged", "would delete"]);
    assert_eq!(sandbox.rows(&format!("log {ORDERS}")).len(), 8);
}

#[test]
fn all_waiting_batches_are_merged_and_each_refusal_has_a_way_on() {
    let sandbox = warehouse();
    sandbox.write("staging/2019-02-09.csv", "order_id,modify_date,status,note,coupon\n012,2019-02-09,订单创建,,A\n");
    sandbox.write("staging/2019-02-10.csv", format!("{HEADER}013,2019-02-10,订单创建,\n,2019-02-10,订单创建,\n"));
    sandbox.write("staging/2019-02-11.csv", format!("{HEADER}014,2019-02-11,订单创建,a\n014,2019-02-11,订单创建,b\n"));
    let mut explorer = Explorer { size: (120, 36), ..Explorer::open(&sandbox, ORDERS) };
    explorer.press("m all Enter").shows(&["Merge 2019-02-05", "Then 4 more batches, up to 2019-02-11"]);
    explorer.press("Enter").shows(&["merged 2 batches, 2019-02-05 to 2019-02-08", "! preview with --evolve"]);
    explorer.press("!").shows(&["adds the columns coupon"]).press("Enter").shows(&["! preview with --skip-bad-rows"]);
    explorer.press("!").shows(&["1 skipped"]).press("Enter").shows(&["! preview with --on-conflict last"]);

    explorer.press("y");
    let [Request::Copy(command)] = &explorer.app.requests[..] else { panic!("{:?}", explorer.app.requests) };
    assert!(command.ends_with("--date 2019-02-11 --evolve --skip-bad-rows --on-conflict last"), "{command}");
    sandbox.ok(command.strip_prefix("lalian ").unwrap());
    assert!(sandbox.ok(&format!("merge {ORDERS}")).stderr.contains("no batch is waiting"));
    assert_eq!(sandbox.rows(&format!("export {ORDERS} --where order_id>11")).len(), 3);
}

#[test]
fn days_in_a_row_with_no_merge_are_one_row_until_it_is_entered() {
    let sandbox = warehouse();
    sandbox.ok(&format!("merge {ORDERS} staging/2019-02-08.csv --date 2019-02-12"));
    let mut explorer = Explorer::open(&sandbox, ORDERS);
    explorer.press("2 j").shows(&["▶× 2019-02-08  no merge for 4 days", "2019-02-08 to 2019-02-11"]);
    explorer.press("j").shows(&["▶  2019-02-07"]).press("k Enter").shows(&["▶× 2019-02-11", " × 2019-02-08"]);
    explorer.press("j m").shows(&["the extract of 2019-02-10"]);
}

#[test]
fn a_repair_is_offered_only_for_kinds_that_it_can_mend() {
    let sandbox = warehouse();
    let mut explorer = Explorer::open(&sandbox, "warehouse/hive.db/duplicates");
    explorer.press("r").shows(&["All that the data decides", "Every duplicate-row"]);
    assert!(!explorer.screen().contains("Every multiple-open"));
}

#[test]
fn another_processs_merge_is_noticed_and_spoils_an_older_preview() {
    let sandbox = warehouse();
    let mut explorer = Explorer::open(&sandbox, ORDERS);
    explorer.press("& versions>=2 Enter G m Enter");
    sandbox.ok(&format!("merge {ORDERS} --date 2019-02-08"));
    explorer.press("Enter").shows(&["Nothing was changed"]).press("Esc");
    assert_eq!(sandbox.rows(&format!("log {ORDERS}")).len(), 8);
    explorer.app.look_for_changes();
    explorer.app.settle();
    explorer.shows(&["another process changed the table", "7 of 8 orders", "▶ 010"]);
}

#[test]
fn two_keys_from_launch_reach_a_duplicates_cause_and_lines() {
    let sandbox = warehouse();
    let problem = &sandbox.run("check warehouse/hive.db/duplicates --format json").objects()[0];
    let (cause, row) = (problem["cause"].as_str().unwrap(), &problem["rows"][0]);
    let location = format!("{}:{}", row["file"].as_str().unwrap(), row["line"]);
    let mut explorer = Explorer { size: (200, 48), ..Explorer::open(&sandbox, "warehouse") };
    explorer.press("3 Enter").shows(&[cause, &location]);
}

#[test]
fn a_repair_mends_what_the_data_decides_and_can_be_undone() {
    let (sandbox, table) = (warehouse(), "warehouse/hive.db/overlap");
    let mut explorer = Explorer::open(&sandbox, table);
    explorer.shows(&["▶!001", "inherited-start"]).press("j 3").shows(&["inherited-start · 002"]);
    explorer.press("r Enter Enter").shows(&["No problems in this table"]);
    sandbox.ok(&format!("check {table}"));
    explorer.press("u Enter").shows(&["inherited-start"]);
    assert_eq!(sandbox.run(&format!("check {table}")).code, 1);
}

#[test]
fn an_undecided_problem_is_settled_by_choosing_a_row() {
    let sandbox = crate::support::Sandbox::new();
    sandbox.ok("init t --key id --columns id,status --layout flat");
    sandbox.write("t/000000_0", "1\tpaid\t2019-02-01\t9999-12-31\n1\tlost\t2019-02-01\t9999-12-31\n2\tbroken\n");
    let mut explorer = Explorer::open(&sandbox, "t");
    explorer.press("3").shows(&["2 undecided"]).press("r Down Enter Enter").shows(&["1 undecided", "malformed"]);
    assert_eq!(sandbox.rows("export t"), ["1 lost"]);
    explorer.press("r").shows(&["Drop row #1"]).press("Enter Enter").shows(&["No problems"]);
}

#[test]
fn a_table_that_cannot_be_read_is_not_shown_as_empty() {
    let sandbox = warehouse();
    sandbox.write(&format!("{ORDERS}/dp=active/end_date=9999-12-31/000000_0.gz"), "not gzip");
    let mut explorer = Explorer { size: (200, 24), ..Explorer::open(&sandbox, ORDERS) };
    explorer.shows(&["000000_0.gz"]).press("Esc").shows(&["The table cannot be read"]);
    std::fs::remove_file(sandbox.path(&format!("{ORDERS}/dp=active/end_date=9999-12-31/000000_0.gz"))).unwrap();
    explorer.app.look_for_changes();
    explorer.app.settle();
    explorer.shows(&["7 orders"]);
}

#[test]
fn an_esc_that_arrives_with_the_next_key_still_closes_a_preview() {
    let sandbox = warehouse();
    let (files, mut explorer) = (files_below(&sandbox.path("")), Explorer::open(&sandbox, ORDERS));
    explorer.press("m Down Enter").send(Event::Key(KeyEvent::new(KeyCode::Char('2'), KeyModifiers::ALT)));
    explorer.press("Enter").shows(&["7 days", "2019-02-08  waiting"]);
    assert!(files == files_below(&sandbox.path("")));
}
