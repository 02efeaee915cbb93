//! Filters on values that a float cannot tell apart, and on each way to write an open end.

use super::with_table;
use crate::support::Sandbox;

#[track_caller]
fn ids(sandbox: &Sandbox, filter: &str) -> String {
    let rows = sandbox.json(&format!("export t --all --where '{filter}'"));
    rows.iter().map(|row| row["id"].as_str().unwrap()).collect()
}

#[test]
fn numbers_compare_to_their_last_digit() {
    let sandbox = with_table("id,amount:decimal(22,2),ratio:double,note");
    sandbox.write(
        "2020-01-01.tsv",
        "a\t12345678901234567.01\tInfinity\tNaN\n\
         b\t12345678901234567.02\t1e23\t7\n\
         c\t-12345678901234567.01\tNaN\t\n\
         d\t0\t-0.0\t\n",
    );
    sandbox.ok("merge t 2020-01-01.tsv");
    for (filter, expected) in [
        ("amount=12345678901234567.010", "a"),
        ("amount>12345678901234567.01", "b"),
        ("amount>-12345678901234567.02 amount<0", "c"),
        ("amount=0 ratio=0", "d"),
        ("ratio=100000000000000000000000", "b"),
        ("ratio>5", "abc"),
        ("ratio=infinity|NaN", "ac"),
        ("note>5", "b"),
    ] {
        assert_eq!(ids(&sandbox, filter), expected, "{filter}");
    }
}

#[test]
fn the_tables_own_marker_finds_its_open_versions() {
    for marker in ["4712-12-31", "9999-99-99", "99991231"] {
        let sandbox = Sandbox::new();
        sandbox.ok(&format!("init t --key id --columns id,v --layout flat --mode full --open {marker}"));
        sandbox.write("in/2020-01-01.tsv", "a\t1\nb\t1\nc\t1\n");
        sandbox.write("in/2020-01-05.tsv", "a\t1\nc\t1\n");
        sandbox.ok("merge t in");
        let found = ["=", "<", "<="].map(|operator| ids(&sandbox, &format!("end_date{operator}{marker}")));
        assert_eq!(found, ["ac", "b", "abc"], "{marker}");
    }
}
