//! Whatever a released lalian stored opens whole in every later one.

use crate::support::Sandbox;

/// Without the change codes, and with February 2019's dates cut to their days.
fn versions(sandbox: &Sandbox) -> Vec<String> {
    let rows = sandbox.rows("export t --all");
    rows.iter()
        .map(|row| row.rsplit_once(' ').unwrap().0.replace("2019-02-0", "").replace("9999-12-31", "open"))
        .collect()
}

#[test]
fn a_table_in_format_1_opens_merges_and_undoes() {
    let sandbox = Sandbox::new();
    sandbox.copy_fixture("format-1/orders", "t");
    let stored = [
        r"1 创建 1 \N 1 5",
        r"1 创建 1 gift 5 open",
        r"2 创建 1 \N 1 3",
        r"2 取消 2 \N 3 4",
        r"2 支付 3 \N 4 open",
        r"3 back\slash 1 \N 1 5",
    ];
    assert_eq!(versions(&sandbox), stored);
    sandbox.ok("check t --strict");
    assert_eq!(sandbox.json("log t 2")[0]["set_aside"].as_array().unwrap().len(), 2);
    sandbox.ok("redo t");
    assert_eq!(versions(&sandbox)[6], "5 创建 1  6 open");

    // Only the stored notes know that day 4 sent order 1 again.
    sandbox.write("2019-02-02.tsv", "1\t支付\t1\t\\N\n");
    sandbox.ok("merge t 2019-02-02.tsv");
    assert_eq!(versions(&sandbox)[..3], [r"1 创建 1 \N 1 2", r"1 支付 1 \N 2 4", r"1 创建 1 \N 4 5"]);

    (0..2).for_each(|_| drop(sandbox.ok("undo t")));
    assert_eq!(versions(&sandbox), stored);
    (0..3).for_each(|_| drop(sandbox.ok("undo t")));
    assert_eq!(versions(&sandbox), ["1 创建 1 1 open", "2 创建 1 1 open", r"3 back\slash 1 1 open"]);
}
