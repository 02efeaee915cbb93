//! Finding, filtering, travelling, and taking a view away.

use std::fs;

use crossterm::event::{Event, MouseEventKind};
use lalian::tui::Request;

use super::{Explorer, HEADER, ORDERS, mouse, warehouse};
use crate::support::files_below;

#[test]
fn search_ranks_exact_then_prefix_then_fuzzy_and_looks_into_the_past() {
    let sandbox = warehouse();
    let mut explorer = Explorer::open(&sandbox, ORDERS);
    assert_eq!(explorer.keys(), ["001", "002", "003", "004", "005", "9", "010"]);
    assert_eq!(explorer.press("/ a Enter").keys(), ["005", "003"]);
    assert_eq!(explorer.press("/ GFT Enter").keys(), ["002"]);
    assert_eq!(explorer.press("/ 订单取消 Enter").keys(), ["003"]);
    explorer.shows(&["v1 → v2"]).press("/ nine Esc").shows(&["/ 订单取消"]).press("Esc").shows(&["7 orders", "▶ 003"]);
}

#[test]
fn a_pasted_change_code_finds_its_version_and_is_never_taken_for_keys() {
    let sandbox = warehouse();
    let code = sandbox.json(&format!("history {ORDERS} 010"))[0]["change_code"].as_str().unwrap().to_owned();
    let mut explorer = Explorer::open(&sandbox, ORDERS);
    explorer.send(Event::Paste(format!("{code}\n")));
    assert_eq!(explorer.shows(&["▷ v1"]).keys(), ["010"]);
    explorer.press("Esc").send(Event::Paste("q\nu\n\n".into()));
    assert_eq!(explorer.app.requests, []);
}

#[test]
fn filters_stack_and_esc_drops_the_last() {
    let sandbox = warehouse();
    let mut explorer = Explorer::open(&sandbox, ORDERS);
    explorer.press("& ver Tab >=3").shows(&["& versions>=3", "3 of 7 orders"]).press("Enter");
    assert_eq!(explorer.press("@").keys(), ["001", "005"]);
    assert_eq!(explorer.press("Esc").keys(), ["001", "003", "005"]);
    assert_eq!(explorer.press("Esc F 支付 Enter").keys(), ["002", "004"]);
    assert_eq!(explorer.press("Esc & status:订单取消->订单创建 Enter").keys(), ["003"]);
}

#[test]
fn tab_goes_through_names_tests_and_statuses() {
    let sandbox = warehouse();
    let mut explorer = Explorer::open(&sandbox, ORDERS);
    explorer.press("& is: Tab").shows(&["& is:open"]).press("Tab").shows(&["& is:deleted"]);
    assert_eq!(explorer.press("Esc & sta Tab = Tab Tab").shows(&["& status=订单支付"]).keys(), ["002", "004"]);
    assert_eq!(explorer.press("Esc & status:订单取 Tab -> Tab Enter").keys(), ["003"]);
    explorer.press("Esc & note= Tab").shows(&["& note=\n"]);
}

#[test]
fn a_number_finds_its_zero_padded_key_first() {
    let sandbox = warehouse();
    sandbox.write("2019-02-09.csv", format!("{HEADER}100,2019-02-09,订单创建,\n"));
    sandbox.ok(&format!("merge {ORDERS} 2019-02-09.csv"));
    assert_eq!(Explorer::open(&sandbox, ORDERS).press("/ 1 Enter").keys()[..2], ["001", "100"]);
}

#[test]
fn tables_of_one_name_are_told_apart() {
    let sandbox = warehouse();
    for copy in ["warehouse/test/t", "warehouse/live/t"] {
        sandbox.copy_fixture("hive/a1_overlap/ods_order_tb", copy);
    }
    Explorer::open(&sandbox, "warehouse").press("T").shows(&["live/t", "test/t", "hive.overlap"]);
}

#[test]
fn time_travel_shows_the_table_of_that_day_and_keeps_the_place() {
    let sandbox = warehouse();
    let mut explorer = Explorer::open(&sandbox, ORDERS);
    explorer.press("j j [").shows(&["as of 2019-02-06", "▶ 003       deleted"]);
    explorer.press("t 2019-02-01 Enter").shows(&["▶ 003       订单创建", "4 of 7 orders"]);
    explorer.press("[").shows(&["the table begins on 2019-02-01"]).press("t 02-30 Enter").shows(&["is not a date"]);
    explorer.press("Esc t +6 Enter ]").shows(&["7 orders"]);
    assert!(!explorer.screen().contains("as of 2019"));
}

#[test]
fn sorting_runs_both_ways_and_the_mouse_does_what_keys_do() {
    let sandbox = warehouse();
    let mut explorer = Explorer::open(&sandbox, ORDERS);
    assert_eq!(explorer.press("c versions Enter s").keys(), ["9", "002", "004", "010", "001", "003", "005"]);
    assert_eq!(explorer.click("versions↑").keys(), ["001", "003", "005", "002", "004", "010", "9"]);
    explorer.click("004").shows(&["004 · 2 versions"]).send(mouse(MouseEventKind::ScrollUp, 5, 5));
    explorer.shows(&["003 · 3 versions"]).click("Days").shows(&["7 days"]);
}

#[test]
fn a_sort_ignores_letter_case() {
    let sandbox = warehouse();
    let mut explorer = Explorer::open(&sandbox, ORDERS);
    // Their notes were `a` and the text `NULL`.
    assert_eq!(explorer.press("t 02-03 Enter & note~a|n Enter c note Enter s").keys(), ["005", "003"]);
}

#[test]
fn an_export_is_the_view_and_never_overwrites_or_lands_in_a_table() {
    let sandbox = warehouse();
    let mut explorer = Explorer::open(&sandbox, ORDERS);
    explorer.press("/ 004 Enter l - e out.csv Enter").shows(&["exported 1 row to out.csv"]);
    let csv = fs::read_to_string(sandbox.path("out.csv")).unwrap();
    assert!(
        csv.starts_with("order_id,status,note,start_date,end_date,change_code\n004,订单支付,'=1+1,2019-02-06,"),
        "{csv}"
    );
    explorer.press("e out.json Enter");
    assert!(fs::read_to_string(sandbox.path("out.json")).unwrap().contains(r#""note":"=1+1""#));

    let before = files_below(&sandbox.path(""));
    explorer.press("e out.csv Enter").shows(&["already exists"]);
    explorer.press(&format!("Esc e {ORDERS}/out.csv Enter")).shows(&["inside a table's directory"]);
    explorer.press("Esc e staging/2019-02-09.csv Enter").shows(&["could be merged as a batch"]);
    explorer.press("Esc e out.xlsx Enter").shows(&[".csv, .tsv or .json"]);
    assert!(before == files_below(&sandbox.path("")));
}

#[test]
fn a_copy_has_no_control_characters() {
    let sandbox = warehouse();
    let mut explorer = Explorer::open(&sandbox, ORDERS);
    explorer.press("/ red Enter y Enter c note Enter y Down Enter");
    assert_eq!(explorer.app.requests, ["010", "\\x1b[31mred"].map(|text| Request::Copy(text.into())));
}

#[test]
fn a_days_key_leads_to_its_timeline_and_back() {
    let sandbox = warehouse();
    let mut explorer = Explorer::open(&sandbox, ORDERS);
    explorer.press("/ nine Enter 2 j j j Enter j Enter").shows(&["▷ 003", "▶ v2", "then deleted, on 2019-02-04"]);
    explorer.press("Esc").shows(&["2019-02-04 · Monday", "open 6 + 0 − 1 = 5"]);
}
