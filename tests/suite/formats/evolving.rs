//! Columns that come and go.

use super::with_table;
use crate::support::{Sandbox, files_below};

fn loaded() -> Sandbox {
    let sandbox = with_table("id,v");
    sandbox.write("first.csv", "id,v\n1,a\n2,b\n3,c\n");
    sandbox.ok("merge t first.csv --date 2019-03-01");
    sandbox
}

#[test]
fn a_new_column_versions_only_the_keys_that_have_a_value() {
    let sandbox = loaded();
    let before = sandbox.rows("export t --all");
    sandbox.write("x.csv", "city,id,v\nOslo,1,a\n,2,b\n\\N,3,c\n");
    sandbox.refused("merge t x.csv --date 2019-03-02", &["x.csv:1", "new: `city`", "--evolve"]);
    let counts = &sandbox.json("merge t x.csv --date 2019-03-02 --evolve")[0];
    assert_eq!([&counts["changed"], &counts["unchanged"]], [1, 2]);
    assert_eq!(sandbox.rows("export t"), ["1 a Oslo", r"2 b \N", r"3 c \N"]);
    sandbox.ok("check t --strict");
    sandbox.ok("undo t");
    assert_eq!(sandbox.rows("export t --all"), before);
}

#[test]
fn a_full_batch_tells_resent_rows_from_changed_ones_in_an_added_column() {
    let sandbox = loaded();
    sandbox.write("x.csv", "id,v,city\n1,a,Oslo\n2,b,Rome\n4,d,\n");
    sandbox.ok("merge t x.csv --date 2019-03-02 --evolve");
    sandbox.write("y.csv", "id,v,city\n1,a,Oslo\n2,b,Bern\n3,c,\n4,d,\\N\n");
    let counts = &sandbox.json("merge t y.csv --date 2019-03-03 --mode full")[0];
    assert_eq!([&counts["changed"], &counts["unchanged"]], [2, 2]);
    assert_eq!(sandbox.rows("export t"), ["1 a Oslo", "2 b Bern", r"3 c \N", r"4 d \N"]);
}

#[test]
fn an_empty_new_column_rewrites_no_file() {
    let sandbox = loaded();
    let before = files_below(&sandbox.path("t/dp=active"));
    sandbox.write("x.csv", "id,v,city\n1,a,\n");
    sandbox.ok("merge t x.csv --date 2019-03-02 --evolve");
    assert_eq!(files_below(&sandbox.path("t/dp=active")), before);
    assert_eq!(sandbox.rows("export t")[0], r"1 a \N");
}

#[test]
fn an_absent_column_reads_as_null_but_the_key_must_be_there() {
    let sandbox = loaded();
    sandbox.write("x.csv", "id\n1\n");
    sandbox.refused("merge t x.csv --date 2019-03-02", &["absent: `v`"]);
    sandbox.ok("merge t x.csv --date 2019-03-02 --evolve");
    assert_eq!(sandbox.rows("export t")[0], r"1 \N");
    sandbox.write("y.csv", "number,v\n1,a\n");
    sandbox
        .refused("merge t y.csv --date 2019-03-03 --evolve --header yes", &["no column for the key, `id`", "`number`"]);
    sandbox.write("z.csv", "id,v,start_date\n1,a,2019-01-01\n");
    sandbox.refused("merge t z.csv --date 2019-03-03 --evolve", &["z.csv:1", "already has a column `start_date`"]);
}

#[test]
fn with_no_header_only_added_columns_can_be_absent() {
    let sandbox = loaded();
    sandbox.write("wide", "1\ta\tOslo\n");
    sandbox.refused("merge t wide --date 2019-03-02 --evolve", &["wide:1", "3 fields", "--source-ddl"]);
    sandbox.write("x.csv", "id,v,city\n1,a,Oslo\n");
    sandbox.ok("merge t x.csv --date 2019-03-02 --evolve");
    sandbox.write("old", "2\tz\n");
    sandbox.refused("merge t old --date 2019-03-03", &["old:1", "2 fields, not 3"]);
    sandbox.ok("merge t old --date 2019-03-03 --evolve");
    assert_eq!(sandbox.json("merge t wide --date 2019-03-04")[0]["unchanged"], 1);
    assert_eq!(sandbox.rows("export t")[..2], ["1 a Oslo", r"2 z \N"]);
}

#[test]
fn a_column_that_most_rows_lack_is_not_taken_for_the_status() {
    let sandbox = with_table("id,note,step");
    sandbox.write("2019-03-01.csv", "id,note,step\n1,late,new\n2,lost,new\n3,,new\n4,,paid\n5,,paid\n");
    sandbox.ok("merge t 2019-03-01.csv");
    let table = lalian::store::Table::open(&sandbox.path("t")).unwrap();
    assert_eq!(lalian::query::days::status_column(&table), Some(2));
}
