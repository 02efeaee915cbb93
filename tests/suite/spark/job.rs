//! The job of `lalian sql TABLE merge`, on real Spark with a Hive catalog. Each table in `job.db/` has a twin in
//! `native/`, into which `lalian merge` takes the same batches.

use std::fs;

use serde_json::{Value, json};

use super::Spark;
use super::batches::{TYPED_COLUMNS, TYPED_NAMES, TYPED_ROWS, as_csv, awkward, rows};
use super::session::Session;
use crate::support::{ORDER_COLUMNS, Sandbox, files_below, fixture};

const ORDERS: &str = "order_id,create_date,modify_date,status";

struct Twins<'s> {
    sandbox: &'s Sandbox,
    session: Session<'s>,
    table: &'static str,
    columns: &'static str,
}

impl Twins<'_> {
    fn create(&mut self, table: &'static str, columns: &'static str, options: &str) {
        (self.table, self.columns) = (table, columns);
        self.sandbox.ok(&format!("init native/{table} {options}"));
        self.sandbox.ok(&format!("init job.db/{table} {options}"));
        self.session.ok(&self.sandbox.ok(&format!("sql job.db/{table} ddl")).stdout);
    }

    /// The job, after what a scheduler would do: load the source, and set the variables.
    fn job(&self, date: &str, batch: &[Value], flags: &str) -> String {
        self.sandbox.write("batch.json", batch.iter().map(|row| format!("{row}\n")).collect::<String>());
        let columns: Vec<_> =
            self.columns.split(',').map(|name| format!("`{}` string", name.replace('`', "``"))).collect();
        let (columns, path) = (columns.join(", "), self.sandbox.path("batch.json"));
        format!(
            "CREATE OR REPLACE TEMPORARY VIEW batch ({columns}) USING json OPTIONS (path '{}');
             SET hivevar:date={date};\nSET hivevar:source=batch;\n{}",
            path.display(),
            self.sandbox.ok(&format!("sql job.db/{} merge {flags}", self.table)).stdout
        )
    }

    /// Returns the counts.
    fn merge_natively(&self, database: &str, date: &str, batch: &[Value], flags: &str) -> Value {
        self.sandbox.write("batch.csv", as_csv(self.columns, batch));
        self.sandbox.json(&format!("merge {database}/{} batch.csv --date {date} {flags}", self.table)).remove(0)
    }

    fn load(&self, date: &str, batch: &[Value]) {
        ["native", "job.db"].iter().for_each(|database| drop(self.merge_natively(database, date, batch, "")));
    }

    #[track_caller]
    fn merge(&mut self, date: &str, batch: &[Value], flags: &str) {
        let counts = self.merge_natively("native", date, batch, flags);
        let printed = self.session.ok(&self.job(date, batch, flags));
        self.assert_equal();
        assert!(printed.contains(&counts.to_string()), "{counts}\n{printed}");
    }

    #[track_caller]
    fn merge_twice(&mut self, date: &str, batch: &[Value], flags: &str) {
        self.merge(date, batch, flags);
        assert!(self.leaving_the_files(date, batch, flags).is_ok());
    }

    #[track_caller]
    fn refused(&mut self, date: &str, batch: &[Value], flags: &str, cause: &str) {
        let printed = self.leaving_the_files(date, batch, flags).unwrap_err();
        assert!(printed.contains(cause), "expected `{cause}` in: {printed}");
    }

    #[track_caller]
    fn leaving_the_files(&mut self, date: &str, batch: &[Value], flags: &str) -> Result<String, String> {
        let directory = self.sandbox.path(&format!("job.db/{}", self.table));
        let before = files_below(&directory);
        let result = self.session.run(&self.job(date, batch, flags));
        assert!(before == files_below(&directory), "the job changed a file: {result:?}");
        result
    }

    /// In order, which for the versions of one day is file order.
    #[track_caller]
    fn assert_equal(&self) {
        let export = |database| self.sandbox.json(&format!("export {database}/{} --all", self.table));
        assert_eq!(export("job.db"), export("native"), "{}", self.table);
        assert!(self.sandbox.path(&format!("job.db/{}/_lalian/table.json", self.table)).exists());
        assert!(!self.sandbox.path(&format!("spark/warehouse/job.db/{}__lalian_ready", self.table)).exists());
    }
}

fn article(file: &str) -> Vec<Value> {
    rows(ORDERS, &fs::read_to_string(fixture(&format!("articles/{file}"))).unwrap())
}

fn orders(twins: &mut Twins<'_>) {
    twins.create("increments", ORDERS, ORDER_COLUMNS);
    twins.merge("2019-02-02", &article("orders-first.tsv"), "");
    twins.merge_twice("2019-02-03", &article("orders-increment.tsv"), "");
    // A further batch adds to the day, and the versions of one day keep their order.
    let steps = |key| ["e", "a", "d", "a", "c", "b"].map(|status| format!("{key}|x|x|{status}\n")).concat();
    twins.merge_twice("2019-02-03", &rows(ORDERS, &["001", "100", "101"].map(steps).concat()), "--on-conflict last");

    twins.refused("2019-02-04", &rows(ORDERS, "1|x|x|x\n2|x|x|x"), "", "only respell stored ones");
    twins.refused("2019-02-04", &rows(ORDERS, "200|x|x|ok\n\\N|x|x|bad"), "", "column order_id: the key is NULL");
    twins.refused("2019-02-02", &rows(ORDERS, "200|x|x|ok"), "", "the batch of 2019-02-02 is late");
    twins.refused("2019-2-4", &[], "", "--hivevar date=YYYY-MM-DD");

    twins.create("wholes", ORDERS, &format!("{ORDER_COLUMNS} --mode full"));
    // The metastore does not know the partition that this makes, and the job must not overwrite it unread.
    twins.load("2019-02-02", &article("orders-first.tsv"));
    twins.load("2019-02-03", &article("orders-first.tsv")[1..]);
    twins.merge_twice("2019-02-03", &article("orders-full.tsv"), "");
    twins.refused("2019-02-04", &[], "", "would delete 9 of 9 open keys");
    twins.merge("2019-02-04", &[], "--force");
}

/// The metastore's table is stricter than the definition. A late failure would leave it half written.
fn a_value_that_only_spark_refuses(twins: &mut Twins<'_>) {
    (twins.table, twins.columns) = ("narrow", "id,v");
    twins.sandbox.ok("init job.db/narrow --key id --columns id,v");
    twins.merge_natively("job.db", "2019-02-02", &rows("id,v", "1|a"), "");
    twins.session.ok(&twins.sandbox.ok("sql job.db/narrow ddl").stdout.replace("`v` string", "`v` varchar(1)"));
    twins.refused("2019-02-03", &rows("id,v", "1|long"), "", "EXCEED_LIMIT_LENGTH");
}

fn awkward_text_in_composite_keys(twins: &mut Twins<'_>) {
    const COLUMNS: &str = "id,a`b c,订单";
    twins.create(
        "awkward",
        COLUMNS,
        &format!("--columns '{COLUMNS}' --key 'a`b c,id' --layout by-end --open 99991231"),
    );
    let texts: Vec<Value> = awkward().iter().map(|row| row["v"].clone()).collect();
    let batch = |shift: usize| {
        let keys = texts.iter().enumerate().filter(|(_, text)| text.as_str().is_some_and(|text| !text.is_empty()));
        let row = |(at, key): (usize, _), id: usize| json!({ "id": id.to_string(), "a`b c": key, "订单": texts[(at + id * shift) % texts.len()] });
        keys.flat_map(|key| [0, 1, 2].map(|id| row(key, id))).collect::<Vec<_>>()
    };
    twins.merge("2019-02-28", &batch(1), "");
    twins.merge_twice("2019-03-01", &batch(2)[4..], "--mode full");
}

fn types_and_a_job_that_died(twins: &mut Twins<'_>) {
    twins.create("typed", TYPED_NAMES, &format!("--key id --columns '{TYPED_COLUMNS}' --open NULL --order-by ts"));
    twins.load("2019-02-02", &rows(TYPED_NAMES, TYPED_ROWS));
    // Other spellings of a key and a value, a stale row, and a change.
    let next = TYPED_ROWS.replace("-4|", "-04|").replace("1500", "1.5e3").replace("1960", "1959").replace("-128", "5");
    let batch = rows(TYPED_NAMES, &next);
    let job = twins.job("2019-02-03", &batch, "");
    let (between_overwrites, _) = job.rsplit_once("EXECUTE IMMEDIATE").unwrap();
    twins.session.ok(between_overwrites);
    assert_eq!(twins.sandbox.run("check job.db/typed").code, 1);
    twins.refused("2019-02-04", &batch, "", "the merge of 2019-02-03 has not finished");
    // The source has grown since.
    let more = rows(TYPED_NAMES, &format!("{next}\n5|false|x|1|1|1|1|2019-02-03|2019-02-03 10:00:00"));
    twins.merge_natively("native", "2019-02-03", &more, "");
    twins.session.ok(&twins.job("2019-02-03", &more, ""));
    twins.assert_equal();

    twins.session.ok("ALTER TABLE job.typed ADD COLUMNS (added string);");
    twins.refused("2019-02-04", &batch, "", "added:string>, not struct<id:bigint");
}

#[test]
#[ignore = "needs Spark"]
fn the_job_gives_the_native_rows_or_leaves_the_table_untouched() {
    let sandbox = Sandbox::new();
    let spark = Spark::new(&sandbox);
    let mut twins = Twins { sandbox: &sandbox, session: Session::start(&spark), table: "", columns: "" };
    types_and_a_job_that_died(&mut twins);
    awkward_text_in_composite_keys(&mut twins);
    a_value_that_only_spark_refuses(&mut twins);
    orders(&mut twins);
}

/// Article 2 as it stands: its own DDL for both tables, a partitioned source, and an ORC table that Spark manages.
#[test]
#[ignore = "needs Spark"]
#[cfg(feature = "columnar")]
fn the_printed_command_line_runs_the_users_job() {
    use std::process::Command;

    let sandbox = Sandbox::new();
    let (spark, ddl) = (Spark::new(&sandbox), |sample| fixture(&format!("hive/{sample}/ddl.sql")));
    let table = "spark/warehouse/user.db/dwd_dim_user_info";
    let mut session = Session::start(&spark);
    session.ok(&["a2_ods_user_info", "a2_dwd_orc_lzo"].map(|sample| fs::read_to_string(ddl(sample)).unwrap()).concat());
    sandbox.copy_fixture("hive/a2_ods_user_info/ods_user_info", "spark/warehouse/user.db/ods_user_info");
    session.ok("MSCK REPAIR TABLE `user`.ods_user_info;");
    for directory in [table, "native"] {
        sandbox.ok(&format!("init {directory} --key id --ddl {}", ddl("a2_dwd_orc_lzo").display()));
    }
    sandbox.ok("merge native spark/warehouse/user.db/ods_user_info");

    // The program's path needs quoting for the shell, for `--files` and for the SQL client.
    let program = sandbox.path("it's a; $c #1/lalian");
    crate::support::copy(env!("CARGO_BIN_EXE_lalian").as_ref(), &program);
    let print = |flags: &[&str]| {
        spark
            .run(
                Command::new(&program)
                    .args(["sql", table, "merge", "--source-table", "user.ods_user_info"])
                    .args(flags),
            )
            .stdout
    };
    let job = print(&["--source-partition", "dt"]);
    let mut run = |job: &str, date| session.run(&format!("SET hivevar:date={date};\n{job}"));
    assert!(run(&print(&[]), "2020-01-01").unwrap_err().contains("columns that the table lacks: struct<dt:string>"));
    assert!(run(&job, "2019-12-31").unwrap_err().contains("no row of 2019-12-31"));
    run(&job, "2020-01-01").unwrap();
    run(&job, "2020-01-02").unwrap();
    drop(session);
    assert_eq!(sandbox.json(&format!("export {table} --all")), sandbox.json("export native --all"));

    sandbox.write("merge.sql", &job);
    let line = job.lines().find_map(|line| line.strip_prefix("--   ")).unwrap().replace("YYYY-MM-DD", "2020-01-02");
    let output = spark.run(Command::new("sh").args(["-c", &line]));
    assert_eq!(output.code, 0, "{}", output.stderr);
    let counts: Value = serde_json::from_str(output.stdout.lines().last().unwrap()).unwrap();
    assert_eq!((&counts["read"], &counts["unchanged"]), (&json!(2), &json!(2)));
    assert_eq!(sandbox.json(&format!("export {table} --all")), sandbox.json("export native --all"));
    assert!(sandbox.path(table).join("_lalian/table.json").exists());
}
