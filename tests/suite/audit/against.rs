//! `check --against`.

use super::{assert_finds, found, place, write_rows};
use crate::support::Sandbox;

fn merged() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok("init t --key id --columns id,seq:int,amount:double,note --order-by seq --ignore note --mode full");
    write_rows(&sandbox, "in/dt=2020-01-01/0", "1 1 10 x; 2 1 20 x; 3 1 30 x");
    write_rows(&sandbox, "in/dt=2020-01-02/0", "1 2 11 x; 2 1 20 x; 4 1 40 x");
    sandbox.ok("merge t in");
    sandbox
}

#[test]
fn each_day_agrees_with_its_own_extract() {
    let sandbox = merged();
    for arguments in ["in/dt=2020-01-01", "in --date 2020-01-01", "in --date 2020-01-02"] {
        assert!(sandbox.ok(&format!("check t --against {arguments}")).stderr.contains("3 keys the same"));
    }
    sandbox.refused("check t --against in", &["several dates", "--date"]);
}

#[test]
fn missing_extra_and_different_keys_are_listed_with_their_lines() {
    let sandbox = merged();
    let arguments = "t --against in/dt=2020-01-01 --date 2020-01-02";
    assert_eq!(found(&sandbox, arguments), (["different 1", "missing 3", "extra 4"].map(Into::into).into(), 1));
    let differences = sandbox.run(&format!("check {arguments} --format json")).objects();
    assert!(
        differences[0]["cause"].as_str().unwrap().contains("amount is `11.0` in the table and `10.0` in the extract")
    );
    assert_eq!(place(&differences[1], 0), "in/dt=2020-01-01/0:3");
}

#[test]
fn the_last_row_in_source_order_counts_and_ignored_columns_do_not() {
    let sandbox = merged();
    sandbox.write("now.csv", "id,seq,amount,note\n1,2,11.00,y\n1,1,10,y\n2,1,20,y\n4,1,4e1,y\n");
    assert_finds(&sandbox, "t --against now.csv", &[]);
}
