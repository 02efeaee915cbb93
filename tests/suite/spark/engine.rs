//! `--engine spark` gives what the native engine gives.

use std::os::unix::fs::PermissionsExt;

use super::Spark;
use crate::support::{ORDER_COLUMNS, Output, Sandbox, copy, files_below};

/// Quotes, spaces, a comma and a substitution, which must all stay text.
const TABLE: &str = "it's a \"table\", ${x}; 订单";

/// The same table twice: one for each engine.
struct Pair<'s> {
    sandbox: &'s Sandbox,
    spark: Spark<'s>,
}

fn quoted_table() -> String {
    shlex::try_quote(TABLE).unwrap().into_owned()
}

impl<'s> Pair<'s> {
    fn new(sandbox: &'s Sandbox) -> Self {
        copy(&sandbox.path("native"), &sandbox.path(TABLE));
        Self { sandbox, spark: Spark::new(sandbox) }
    }

    #[track_caller]
    fn run(&self, command: &str, arguments: &str) -> Output {
        let native = self.sandbox.run(&format!("{command} native {arguments} --format json"));
        let output =
            self.spark.lalian(&format!("{command} {} {arguments} --format json --engine spark", quoted_table()));
        assert_eq!((output.code, &output.stdout), (native.code, &native.stdout), "{}", output.stderr);
        self.assert_same_rows();
        output
    }

    #[track_caller]
    fn assert_same_rows(&self) {
        let [native, spark] =
            ["native".into(), quoted_table()].map(|table| self.sandbox.ok(&format!("export {table} --all")).stdout);
        assert!(native == spark, "the rows differ");
    }

    #[track_caller]
    fn undo(&self) {
        ["native".into(), quoted_table()].iter().for_each(|table| drop(self.sandbox.ok(&format!("undo {table}"))));
        self.assert_same_rows();
    }

    fn is_sorted(&self) -> bool {
        self.sandbox.ok(&format!("compact {} --dry-run", quoted_table())).stderr.contains("already sorted")
    }
}

#[test]
#[ignore = "needs Spark"]
fn both_articles_give_the_native_rows() {
    let orders = Sandbox::new();
    orders.copy_fixture("articles", ".");
    orders.ok(&format!("init native {ORDER_COLUMNS}"));
    let pair = Pair::new(&orders);
    pair.run("merge", "orders-first.tsv --date 2019-02-23 --mode full");
    pair.run("merge", "orders-increment.tsv --date 2019-02-23");
    assert_eq!(orders.rows("export native --all").len(), 12);

    let users = Sandbox::new();
    users.copy_fixture("hive/a2_ods_user_info/ods_user_info", "ods");
    users.ok("init native --key id --columns id:bigint,name,banlance:double,create_time,modify_time --layout flat");
    users.ok("merge native ods --date 2020-01-01");
    Pair::new(&users).run("merge", "ods");
    assert_eq!(users.rows("export native --all").len(), 4);
}

#[test]
#[ignore = "needs Spark"]
fn a_table_of_many_ranges_that_hive_wrote_is_checked_merged_backfilled_and_undone() {
    const KEYS: usize = 24_000;
    let (sandbox, padding) = (Sandbox::new(), "x".repeat(700));
    let key = |n: usize| [["eu", "us", "中国"][n % 3].into(), (n * 7919 % KEYS).to_string()];
    let stored = |n: usize| format!("{}\tfirst\t{padding}\t2020-01-01\tcode\n", key(n).join("\t"));
    sandbox.write("native/dp=active/end_date=9999-12-31/000000_0", (0..KEYS).map(stored).collect::<String>());
    sandbox.write("native/dp=active/end_date=9999-12-31/000001_0", stored(5) + "eu\tmal\\\\formed\n");
    sandbox.ok("init native --key region,id --columns region,id,v,padding");
    let pair = Pair::new(&sandbox);
    assert_eq!(pair.run("check", "").objects().len(), 2);

    let values = ["first", "\\N", "", "订单", "back\\slash", "\"a \"\"quote\"\", and a comma\""];
    let sent = |n: usize, value: usize| {
        format!("{},{},{padding}\n", key(n).join(","), values[if n == 5 { 0 } else { value % values.len() }])
    };
    let batch = |rows: String| format!("region,id,v,padding\n{rows}");
    sandbox.write("2020-01-03.csv", batch((0..KEYS).filter(|n| n % 50 != 1).map(|n| sent(n, n % 20)).collect()));
    sandbox.write("2020-01-02.csv", batch((0..KEYS).step_by(11).map(|n| sent(n, n)).collect()));
    assert_eq!(pair.run("merge", "2020-01-03.csv --mode full").objects()[0]["deleted"], KEYS / 50);
    assert!(pair.is_sorted());
    assert!(pair.run("merge", "2020-01-02.csv").stderr.contains("also changes 1 later day"));
    pair.undo();
    pair.undo();
    assert_eq!(sandbox.rows("export native --all").len(), KEYS + 1);
}

#[test]
#[ignore = "needs Spark"]
fn a_refused_row_or_a_guard_leaves_the_table_untouched() {
    let sandbox = Sandbox::new();
    sandbox.ok("init native --key id --columns id,n:int --mode full");
    sandbox.write("2020-01-01.tsv", "1\t1\n2\t2\n3\t3\n");
    sandbox.ok("merge native 2020-01-01.tsv");
    let pair = Pair::new(&sandbox);
    let before = files_below(&sandbox.path(TABLE));
    for (rows, cause) in [("1\t1\n2\tx\n", "2020-01-02.tsv:2, column n"), ("1\t5\n", "would delete 2 of 3")] {
        sandbox.write("2020-01-02.tsv", rows);
        let output = pair.run("merge", "2020-01-02.tsv");
        assert!(output.code == 2 && output.stderr.contains(cause), "{output:?}");
        assert!(files_below(&sandbox.path(TABLE)) == before);
    }
}

#[test]
fn a_spark_that_is_missing_or_fails_is_named_with_its_cause() {
    let sandbox = Sandbox::new();
    sandbox.ok("init t --key id --columns id,v");
    sandbox.write("day.tsv", "1\ta\n");
    let before = files_below(&sandbox.path("t"));
    let lost = "echo 'SparkException: Job aborted due to stage failure: ExecutorLostFailure (executor 1 exited)' >&2; echo '  at Task.run' >&2";
    for (script, cause) in [
        (None, "cannot start spark-sql"),
        (Some("echo 'JAVA_HOME is not set' >&2; exit 1".into()), "Spark needs Java"),
        (Some(format!("touch \"$TABLE/_lalian/stage-2-half\"; {lost}; exit 1")), "ExecutorLostFailure"),
        (Some("exit 0".into()), "results for 0 of 1 ranges"),
    ] {
        if let Some(script) = script {
            sandbox.write("home/bin/spark-sql", format!("#!/bin/sh\n{script}\n"));
            std::fs::set_permissions(sandbox.path("home/bin/spark-sql"), PermissionsExt::from_mode(0o755)).unwrap();
        }
        let mut merge = sandbox.command("merge t day.tsv --engine spark");
        let output = Output::from(
            merge.env("SPARK_HOME", sandbox.path("home")).env("TABLE", sandbox.path("t")).output().unwrap(),
        );
        assert!(output.code == 2 && output.stderr.contains(cause), "{output:?}");
        assert!(files_below(&sandbox.path("t")) == before);
    }
    for (arguments, what) in
        [("day.tsv --skip-bad-rows", "--skip-bad-rows"), ("day.tsv --evolve", "--evolve"), ("-", "standard input")]
    {
        sandbox.refused(&format!("merge t {arguments} --engine spark"), &["does not cover", what]);
    }
}
