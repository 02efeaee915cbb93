//! Tables with no definition: what is worked out, and what `init` then stores.

use std::collections::BTreeSet;
use std::fs;

use lalian::define::{self, Ddl, Options};
use lalian::model::{Dialect, Ends, FileFormat};
use md5::{Digest, Md5};
use serde_json::{Value, json};

use super::{assert_finds, found, write_rows};
use crate::support::{Sandbox, files_below, fixture};

fn md5(text: &str) -> String {
    const_hex::encode(Md5::digest(text))
}

#[test]
fn a_table_that_lost_its_definition_is_adopted_as_it_was() {
    let shapes = [
        "",
        "--ends inclusive",
        "--open NULL",
        "--open 9999-99-99",
        "--layout flat",
        "--layout flat --ends exclusive --open NULL",
        "--layout by-end --open 99991231",
        "--layout by-end --ends exclusive --open 4712-12-31",
    ];
    for (shape, note) in shapes.iter().zip(["plain", "\"C:\\new\ttab\nline\""].iter().cycle()) {
        let sandbox = Sandbox::new();
        let hash = if shape.contains("layout") { "" } else { "--hash id,day" };
        sandbox.ok(&format!("init t --key id --columns id,note,day {hash} {shape}"));
        sandbox.write("in/2020-01-01.csv", format!("id,note,day\n1,{note},2019-01-01\n2,b,2019-01-02\n"));
        sandbox.write("in/2020-01-05.csv", "id,note,day\n2,c,2019-01-03\n");
        sandbox.ok("merge t in");
        let definition =
            || define::open(&sandbox.path("t"), &Options::default()).unwrap().table.schema().definition().clone();
        let (created, rows) = (definition(), sandbox.rows("export t --all"));
        fs::remove_dir_all(sandbox.path("t/_lalian")).unwrap();
        assert_eq!(sandbox.rows("export t --all"), rows, "{shape}");
        sandbox.ok("init t --key id --columns id,note,day");
        assert_eq!(definition(), created, "{shape}");
    }
}

#[test]
fn an_adopted_table_is_merged_in_its_own_conventions() {
    let sandbox = Sandbox::new();
    let row = |id: &str, status: &str| format!("{id}\x01{status}\x0120190201\x01{}\n", md5(&format!("{status}{id}")));
    sandbox.write("t/state=ACTIVE/until=47121231/0", row("1", "a") + &row("2", "C:\\temp"));
    assert!(sandbox.ok("init t --key id").stderr.contains("the md5 of col2, id"));
    write_rows(&sandbox, "batch", "1 b");
    sandbox.ok("merge t batch --date 2019-02-03");
    assert_eq!(
        Vec::from_iter(files_below(&sandbox.path("t/state=EXPIRE/until=20190203")).into_values()),
        [row("1", "a").as_bytes()]
    );
    assert_eq!(sandbox.rows("history t 1")[1], format!("1 b 20190203 47121231 {}", md5("b1")));
    assert_eq!(sandbox.rows("export t")[1], "2 C:\\temp");
}

#[test]
fn field_counts_or_codes_tell_whether_another_tool_escaped() {
    for (stored, read) in [("a\\\tb\\\\", "a\tb\\"), (r"C:\new\\", r"C:\new\\")] {
        let sandbox = Sandbox::new();
        sandbox.write("t/0", format!("1\t{stored}\t2020-01-01\t9999-12-31\n2\t\\N\t2020-01-01\t9999-12-31\n"));
        assert_eq!(sandbox.json("export t")[0]["col2"], read);
    }
    for hashed in ["a\nb", r"a\nb"] {
        let sandbox = Sandbox::new();
        let rows = format!("1 a\\nb 2020-01-01 {}; 2 c 2020-01-01 {}", md5(&format!("1{hashed}")), md5("2c"));
        write_rows(&sandbox, "t/dp=active/end_date=9999-12-31/0", &rows);
        assert_eq!(sandbox.json("export t")[0]["col2"], hashed);
    }
}

#[test]
fn codes_that_no_recipe_gives_are_mentioned_once_and_not_flagged() {
    let sandbox = Sandbox::new();
    write_rows(
        &sandbox,
        "t/dp=active/end_date=9999-12-31/0",
        &format!("1 a 2020-01-01 {}; 2 b 2020-01-01 {}", md5("1|a"), md5("2|b")),
    );
    assert_eq!(sandbox.ok("init t --key id --columns id,v").stderr.matches("no choice of columns").count(), 1);
    assert_finds(&sandbox, "t", &[]);
    assert!(sandbox.ok("init t --hash id,v").stderr.contains("warning: most stored codes"));
    assert_finds(&sandbox, "t", &["wrong-code 1", "wrong-code 2"]);
}

#[test]
fn a_decimal_verifies_as_either_engine_hashed_it() {
    for (columns, stored) in
        [("id,amount", "1000.00"), ("id,amount:decimal(10,2)", "1000.00"), ("id,amount:decimal(10,2)", "1000")]
    {
        let sandbox = Sandbox::new();
        let rows = [(1, "1000"), (2, "1000.00"), (3, "100")]
            .map(|(id, hashed)| format!("{id} {stored} 2020-01-01 {}", md5(&format!("{id}{hashed}"))));
        write_rows(&sandbox, "t/dp=active/end_date=9999-12-31/0", &rows.join(";"));
        sandbox.ok(&format!("init t --key id --columns {columns}"));
        assert_finds(&sandbox, "t", &["wrong-code 3"]);
    }
}

#[test]
fn added_columns_are_told_from_a_row_with_too_many_fields() {
    let sandbox = Sandbox::new();
    let old: String = (1..9).map(|id| format!("{id} a 2020-01-01 9999-12-31;")).collect();
    write_rows(&sandbox, "added/0", &format!("{old} 10 a 2020-01-02 9999-12-31 x; 11 a 2020-01-03 9999-12-31 y"));
    assert_eq!(sandbox.json("export added")[9]["col5"], "y");
    write_rows(&sandbox, "broken/0", &format!("{old} 10 a b 2020-01-02 9999-12-31"));
    assert_finds(&sandbox, "broken", &["malformed 10"]);
}

#[test]
fn the_ends_of_a_large_unsorted_table_are_found_from_a_sample() {
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(1));
    let versions =
        |id| [format!("{id}\t{id:0150}\t2020-01-01\t2020-01-05\n"), format!("{id}\t\t2020-01-05\t9999-12-31\n")];
    let mut rows: Vec<String> = (0..40_000).flat_map(versions).collect();
    random.shuffle(&mut rows);
    sandbox.write("t/0", rows.concat());
    assert_eq!(define::open(&sandbox.path("t"), &Options::default()).unwrap().table.schema().ends, Ends::Exclusive);
}

#[test]
fn a_copy_of_the_table_for_each_day_is_read_at_the_newest() {
    let sandbox = Sandbox::new();
    write_rows(&sandbox, "t/dt=2020-01-01/0", "1 a 2020-01-01 9999-12-31; 2 a 2020-01-01 9999-12-31");
    write_rows(
        &sandbox,
        "t/dt=2020-01-02/0",
        "1 a 2020-01-01 9999-12-31; 2 a 2020-01-01 2020-01-01; 2 b 2020-01-02 9999-12-31",
    );
    assert!(sandbox.ok("check t --strict").stderr.contains("only dt=2020-01-02 is read"));
    assert_eq!(sandbox.rows("export t"), ["1 a", "2 b"]);
    for line in ["init t --key id", "repair t", "compact t"] {
        sandbox.refused(line, &["cop"]);
    }
}

#[test]
fn only_zipper_tables_look_like_tables() {
    let sandbox = Sandbox::new();
    write_rows(&sandbox, "flat/0", "1 a 2020-01-01 9999-12-31");
    write_rows(&sandbox, "by_end/dt=9999-12-31/0", "1 a 2020-01-01 9999-12-31");
    write_rows(&sandbox, "staging/0", "1 a 2020-01-01 2020-01-02; 2 b 2020-01-01 \\N");
    sandbox.ok("init empty --key id --columns id");
    let orders = fixture("hive/a1_full/ods_order_tb");
    for table in ["flat", "by_end", "empty"].map(|name| sandbox.path(name)).iter().chain([&orders]) {
        assert!(define::looks_like_table(table), "{table:?}");
    }
    let others = ["", "staging", "by_end/dt=9999-12-31", "absent"].map(|name| sandbox.path(name));
    for other in others.iter().chain(&[
        orders.join("dp=active"),
        fixture("hive/a1_full"),
        fixture("hive/a2_ods_user_info/ods_user_info"),
    ]) {
        assert!(!define::looks_like_table(other), "{other:?}");
    }
    sandbox.copy_fixture("hive/a2_ods_user_info/ods_user_info", "users");
    sandbox.refused("check users", &["does not look like a zipper table", "--start"]);
    sandbox.refused("check .", &["not a table"]);
}

#[test]
fn every_way_to_show_a_table_gives_one_definition() {
    let read = |path: &str| Ddl::read(&fixture(&format!("hive/{path}.sql")), "any".as_ref()).unwrap();
    let written = read("a1_incremental/ddl");
    assert_eq!(
        (&written.partitions[..], &written.dialect),
        (&["dp", "end_date"].map(String::from)[..], &Dialect::plain(b'\t'))
    );
    assert_eq!(read("a1_incremental/show_create_as_serde"), written);
    assert_eq!(read("hive_a1_incremental/show_create_hive"), written);
    let orc = read("a2_dwd_orc_lzo/ddl");
    assert_eq!((orc.format, orc.columns.len()), (FileFormat::Orc, 7));
    assert_eq!(read("a2_dwd_orc_lzo/show_create_as_serde"), orc);
    assert_eq!(read("hive_a2_dwd_orc_lzo/show_create_hive"), orc);
    assert_eq!(read("text_special_escaped_crlf/ddl").dialect, Dialect::escaped_tabs());
    assert_eq!(read("text_null_format_empty/ddl").dialect.null, "");
    assert_eq!(read("text_ctrl_a/ddl").dialect, Dialect::plain(1));
    assert_eq!(read("text_types/ddl").columns[9].kind.to_string(), "map<string,int>");
}

#[test]
fn ddl_is_read_past_comments_and_clauses_that_do_not_matter() {
    let sql = r#"set a=b; -- create table no (x int);
        CREATE TABLE other (x int);
        CREATE EXTERNAL TABLE IF NOT EXISTS db.t (`order` int NOT NULL COMMENT 'it\'s, (odd', `状态` map<string,array<int>>,
          d decimal(10, 2), PRIMARY KEY (d) DISABLE) COMMENT "stored as avro" CLUSTERED BY (d) INTO 4 BUCKETS
        ROW FORMAT DELIMITED FIELDS TERMINATED BY '\002' ESCAPED BY '\\' COLLECTION ITEMS TERMINATED BY ','
        NULL DEFINED AS '' STORED AS TEXTFILE LOCATION '/x'"#;
    let ddl = Ddl::parse(sql, "T").unwrap();
    let columns: Vec<String> = ddl.columns.iter().map(|column| format!("{} {}", column.name, column.kind)).collect();
    assert_eq!(columns, ["order int", "状态 map<string,array<int>>", "d decimal(10,2)"]);
    assert_eq!(ddl.dialect, Dialect { delimiter: 2, null: String::new(), escape: Some(b'\\'), escape_crlf: false });
    for (sql, cause) in [
        (sql, "none of them"),
        ("select 1", "no CREATE TABLE"),
        ("create table x (a int) stored as avro", "avro"),
        ("create table x (a int) stored by iceberg", "iceberg"),
        ("create table x (a int) stored by 'org.apache.iceberg.mr.hive.HiveIcebergStorageHandler'", "iceberg"),
        ("create table x (a int", "Expected"),
    ] {
        assert!(Ddl::parse(sql, "x").unwrap_err().message().contains(cause), "{sql}");
    }

    let mut random = fastrand::Rng::with_seed(6);
    let pieces: Vec<&str> = sql.split_inclusive([' ', '\\', '(', '\'']).collect();
    let accepted = (0..3000).filter(|_| {
        let mut damaged = pieces.clone();
        (0..3).for_each(|_| damaged[random.usize(..pieces.len())] = pieces[random.usize(..pieces.len())]);
        Ddl::parse(&damaged.concat(), "t").is_ok()
    });
    assert!((100..2900).contains(&accepted.count()), "damage is met with an answer or an error, and never a panic");
}

#[test]
fn a_delimiter_is_the_byte_that_hive_makes_of_it() {
    for (literal, byte) in [(r"\u00FE", 0xFE), ("þ", 0xFE), ("-2", 0xFE), ("||", b'|'), (r"\t", b'\t')] {
        let sql = format!("create table t (a int) row format delimited fields terminated by '{literal}'");
        assert_eq!(Ddl::parse(&sql, "t").unwrap().dialect.delimiter, byte, "{literal}");
    }
}

#[test]
fn a_table_in_which_hive_would_misread_lalians_files_can_only_be_read() {
    for (clause, phrase) in [
        ("tblproperties ('skip.header.line.count'='1')", "would skip"),
        ("tblproperties ('skip.footer.line.count'='2')", "would skip"),
        ("tblproperties ('serialization.encoding'='GBK')", "not UTF-8"),
        ("clustered by (id) into 8 buckets", "bucketed"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("zipper.sql", format!("create table t (id int, start_date date, end_date date) {clause}"));
        sandbox.write("t/000000_0", "1\x012020-01-01\x019999-12-31\n");
        assert_eq!(sandbox.rows("export t --ddl zipper.sql"), ["1"]);
        for command in ["init t", "init new", "repair t"] {
            sandbox.refused(&format!("{command} --key id --ddl zipper.sql"), &[phrase]);
        }
        sandbox.write("source.sql", format!("create table s (id int, name string) {clause}"));
        sandbox.ok("init new --key id --ddl source.sql");
    }
}

#[test]
fn ddl_adopts_a_table_or_makes_the_same_one_anew() {
    let sandbox = Sandbox::new();
    sandbox.copy_fixture("hive/hive_a1_incremental", "h");
    let before = files_below(&sandbox.path("h/ods_order_tb/dp=active"));
    let adopted = sandbox.ok("init h/ods_order_tb --key order_id --ddl h/show_create_hive.sql");
    assert!(adopted.stderr.contains("the md5 of order_id, modify_date, status"), "{}", adopted.stderr);
    assert!(before == files_below(&sandbox.path("h/ods_order_tb/dp=active")));
    sandbox.ok("init new --key order_id --ddl h/ddl.sql --hash order_id,modify_date,status");
    let [adopted, new] = ["h/ods_order_tb", "new"].map(|name| lalian::store::Table::open(&sandbox.path(name)).unwrap());
    assert_eq!(adopted.schema().definition(), new.schema().definition());
    sandbox.copy_fixture("hive/a1_full/ods_order_tb", "t");
    sandbox.refused("init t --key id --columns id,status", &["2 data columns", "have 4"]);
    sandbox.refused("init t --key id --layout flat", &["active-expire layout"]);
}

#[cfg(feature = "columnar")]
#[test]
fn orc_and_parquet_tables_open_with_no_set_up() {
    for table in [
        "a2_dwd_orc_default/dwd_orc_default",
        "a2_dwd_orc_lzo/dwd_dim_user_info",
        "a2_dwd_orc_snappy/dwd_orc_snappy",
        "a2_dwd_parquet/dwd_parquet",
        "hive_a2_dwd_orc_lzo/dwd_dim_user_info",
    ] {
        let sandbox = Sandbox::new();
        sandbox.copy_fixture(&format!("hive/{table}"), "t");
        assert!(define::looks_like_table(&sandbox.path("t")));
        assert!(sandbox.ok("check t --strict").stderr.contains("ends are inclusive, as the versions show"), "{table}");
        sandbox.copy_fixture(&format!("hive/{}/ddl.sql", table.split('/').next().unwrap()), "ddl.sql");
        sandbox.ok("init t --key id --ddl ddl.sql");
        assert_eq!(sandbox.json("export t --as-of 2020-01-01")[1]["banlance"], "1000.0");
    }
}

#[cfg(feature = "columnar")]
#[test]
fn a_merge_that_ran_twice_is_named_and_its_orc_table_repaired() {
    let sandbox = Sandbox::new();
    sandbox.copy_fixture("hive/a2_dwd_rerun_inverted/dwd_dim_user_info", "t");
    sandbox.copy_fixture("hive/a2_dwd_orc_lzo/dwd_dim_user_info", "sound");
    assert_finds(&sandbox, "t", &["redundant 2", "redundant 3"]);
    assert_eq!(sandbox.run("check t --format json").objects()[0]["cause"], "the merge ran twice on 2020-01-02");
    sandbox.ok("repair t");
    assert_eq!(sandbox.rows("export t --all"), sandbox.rows("export sound --all"));
}

#[test]
fn what_dbt_and_dlt_wrote_agrees_with_its_facts() {
    let formats = ["csv", "parquet"].into_iter().take(if cfg!(feature = "columnar") { 2 } else { 1 });
    let names = ["dbt_timestamp", "dbt_new_record", "dbt_duplicates", "dlt_scd2"];
    for (name, format) in formats.flat_map(|format| names.map(|name| (name, format))) {
        let sandbox = Sandbox::new();
        sandbox.copy_fixture(&format!("foreign/{name}"), ".");
        let facts: Value = serde_json::from_slice(&fs::read(sandbox.path("facts.json")).unwrap()).unwrap();
        let table = format!("table.{format} --key order_id");
        let (problems, code) = found(&sandbox, &table);
        let keys_with = |kinds: &[&str]| {
            let parts = problems.iter().filter_map(|problem| problem.split_once(' '));
            Value::from_iter(
                parts.filter(|(kind, _)| kinds.contains(kind)).map(|(_, key)| key).collect::<BTreeSet<_>>(),
            )
        };
        let clashes = ["duplicate-row", "multiple-open", "overlap"];
        assert_eq!(keys_with(&clashes), facts["keys_with_overlapping_ranges"], "{name}.{format}");
        assert_eq!(keys_with(&clashes[..1]), facts["keys_with_exact_duplicate_rows"], "{name}.{format}");
        assert_eq!(keys_with(&["gap"]), facts["keys_with_gaps"], "{name}.{format}");
        assert_eq!(keys_with(&["inherited-start", "inverted", "redundant", "wrong-code", "malformed"]), json!([]));
        assert_eq!(code, i32::from(facts["keys_with_overlapping_ranges"] != json!([])));
        assert_eq!(facts["rows"], sandbox.json(&format!("export {table} --all")).len());
        let now = sandbox.json(&format!("export table.{format}"));
        assert!(now.iter().all(|row| row["order_id"] != "004"), "{name}.{format}: 004 was deleted");
    }
}

#[test]
fn a_transactional_table_is_refused_by_name_however_old() {
    for directory in ["base_0000001", "base_1234567", "delta_12345678_12345678"] {
        let sandbox = Sandbox::new();
        sandbox.write(&format!("t/{directory}/bucket_00000"), "x");
        sandbox.refused("check t", &["transactional"]);
    }
}

#[test]
fn a_ddl_that_is_partitioned_as_no_layout_is_says_so() {
    let sandbox = Sandbox::new();
    sandbox.write("t.sql", "create table t (id int, start_date date, end_date date) partitioned by (a int, b int)");
    sandbox.refused("init t --key id --ddl t.sql", &["partitioned by a, b", "by the end alone"]);
}
