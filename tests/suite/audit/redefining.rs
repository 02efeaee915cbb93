//! `init` on a table that has a definition.

use super::{assert_finds, write_rows};
use crate::support::Sandbox;

fn merged() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok("init t --key id --columns id,day,amount --order-by day");
    write_rows(&sandbox, "in/2020-01-01.tsv", "01 2020-01-01 5; 02 2020-01-01 7");
    write_rows(&sandbox, "in/2020-01-02.tsv", "01 2020-01-02 6");
    sandbox.ok("merge t in");
    sandbox
}

#[test]
fn options_change_and_the_journal_stays() {
    let sandbox = merged();
    let rows = sandbox.rows("export t --all");
    sandbox.ok("init t --mode full --ignore amount --columns key,changed:date,amount:int --start since");
    assert_eq!(sandbox.json("export t --all")[0]["since"], "2020-01-01");
    assert_eq!((sandbox.rows("export t --all"), sandbox.json("log t").len()), (rows, 2));
    assert_finds(&sandbox, "t", &[]);
    sandbox.ok("undo t");
    assert_eq!(sandbox.json("export t")[0]["changed"], "2020-01-01");
}

#[test]
fn what_would_misread_stored_rows_is_refused() {
    let sandbox = merged();
    for (options, phrase) in [
        ("--layout flat", "active-expire layout"),
        ("--ends inclusive", "a day off"),
        ("--open 4712-12-31", "9999-12-31"),
        ("--columns id,amount,day", "in that order"),
        ("--columns id,day", "in that order"),
        ("--columns id,day,amount,more", "--evolve"),
        ("--columns id:int,day,amount", "`01`"),
        ("--columns id,day,amount:date", "column amount"),
        ("--start day", "start_date"),
        ("--end until", "end_date"),
        ("--valid-from day", "merges so far"),
    ] {
        sandbox.refused(&format!("init t {options}"), &[phrase]);
    }
    sandbox.ok("init t --key id --columns id,day,amount --layout active-expire --ends exclusive --open 9999-12-31");
}

#[test]
fn a_table_with_no_rows_and_no_runs_can_become_anything() {
    let sandbox = Sandbox::new();
    sandbox.ok("init t --key id --columns id,a --mode full");
    assert!(sandbox.ok("init t --columns id,b,c --layout by-end --end until").stderr.contains("by-end layout, full"));
    write_rows(&sandbox, "batch", "1 x y");
    sandbox.ok("merge t batch --date 2020-01-01");
    assert_eq!(sandbox.json("export t --all")[0]["until"], "9999-12-31");
}

#[test]
fn a_wrong_guess_at_the_ends_can_be_corrected_until_a_run_writes() {
    let sandbox = Sandbox::new();
    write_rows(&sandbox, "t/0", "1 a 2020-01-01 2020-01-03; 2 a 2020-01-01 9999-12-31");
    sandbox.ok("init t --key id");
    assert_eq!(sandbox.rows("export t --as-of 2020-01-03").len(), 2);
    sandbox.ok("init t --ends exclusive");
    assert_eq!(sandbox.rows("export t --as-of 2020-01-03").len(), 1);
}

#[test]
fn a_feeds_time_column_is_found_in_any_letter_case() {
    let made = Sandbox::new().ok("init t --key id --columns id,at:timestamp --valid-from AT");
    assert!(made.stderr.contains("flat layout"), "{}", made.stderr);
}
