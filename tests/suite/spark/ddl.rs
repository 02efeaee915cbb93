//! `lalian sql TABLE ddl`.

use lalian::define::Ddl;
use lalian::model::{Column, Dialect};
use lalian::store::Table;
use serde_json::Value;

use super::Spark;
use super::batches::{TYPED_COLUMNS, TYPED_NAMES, TYPED_ROWS, as_csv, awkward, rows};
use super::session::Session;
use crate::support::{ORDER_COLUMNS, Sandbox, fixture};

const SERDE: &str = "row format serde 'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe' with serdeproperties";

/// Tables of every layout, format and kind of dialect, with two days merged. Each is a name and a directory.
fn tables(sandbox: &Sandbox) -> Vec<(String, String)> {
    let mut tables = Vec::new();
    let mut add = |name: &str, directory: &str, options: &str, columns: &str, first: Vec<Value>| {
        let path = shlex::try_quote(directory).unwrap();
        sandbox.ok(&format!("init {path} --key id {options}"));
        sandbox.write("day.csv", as_csv(columns, &first));
        sandbox.ok(&format!("merge {path} day.csv --date 2019-02-02"));
        sandbox.write("day.csv", as_csv(columns, &first[1..]));
        sandbox.ok(&format!("merge {path} day.csv --date 2019-02-03 --mode full"));
        tables.push((name.into(), directory.into()));
    };
    add("plain", "d.db/plain", "--columns id,v,tail", "id,v,tail", awkward());
    add("null_end", "it's $a; \"b\" -- `c` 100% 订单/t", "--columns id,v,tail --open NULL", "id,v,tail", awkward());
    add("by_end", "by_end", "--columns id,v,tail --layout by-end --open 9999/12/31", "id,v,tail", awkward());
    add("names", "names", "--columns 'id,a`b c,订单,select' --layout flat", "id,a`b c,订单,select", {
        rows("id,a`b c,订单,select", "1|a|b|c\n2|d|e|f")
    });
    let (typed, tame) = (|| rows(TYPED_NAMES, TYPED_ROWS), || rows("id,v,tail", "1|a|b\n2|\\N|C:\\temp\n3|\"q\"|订单"));
    let text = |properties| format!("{SERDE} ({properties})");
    let (words, types) = ("id string, v string, tail string", &*TYPED_COLUMNS.replace(':', " "));
    let mut storages = vec![
        ("hives", words, String::new(), tame()),
        ("digit", words, text("'field.delim'='55', 'serialization.null.format'=''"), tame()),
        ("high", words, text(r"'field.delim'='-2', 'serialization.null.format'='it\'s;${x}'"), tame()),
        (
            "semi",
            words,
            text(
                "'field.delim'=';', 'escape.delim'='#', 'serialization.null.format'='#N', 'serialization.escape.crlf'='true'",
            ),
            awkward(),
        ),
        ("types", types, text(r"'field.delim'='\t'"), typed()),
    ];
    if cfg!(feature = "columnar") {
        storages.extend([
            ("orc_words", words, "stored as orc".into(), awkward()),
            ("orc_types", types, "stored as orc".into(), typed()),
            ("parquet_words", words, "stored as parquet".into(), awkward()),
            ("parquet_types", types, "stored as parquet".into(), typed()),
        ]);
    }
    for (name, columns, storage, first) in storages {
        let partitions = if columns == words { "partitioned by (dt string)" } else { "" };
        let ddl = format!("create table t ({columns}, start_date string, end_date string) {partitions} {storage}");
        sandbox.write("t.sql", ddl);
        add(name, name, "--ddl t.sql", if columns == words { "id,v,tail" } else { TYPED_NAMES }, first);
    }
    if cfg!(feature = "columnar") {
        sandbox.copy_fixture("hive/a2_ods_user_info/ods_user_info", "ods");
        sandbox.ok(&format!("init users --key id --ddl {}", fixture("hive/a2_dwd_orc_lzo/ddl.sql").display()));
        sandbox.ok("merge users ods");
        tables.push(("users".into(), "users".into()));
    }
    tables
}

fn ddl_of(sandbox: &Sandbox, name: &str, directory: &str) -> String {
    sandbox.ok(&format!("sql {} ddl --name d.{name}", shlex::try_quote(directory).unwrap())).stdout
}

#[test]
fn the_orders_table_is_printed_whole() {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("init ods.db/orders {ORDER_COLUMNS}"));
    let expected = r"CREATE DATABASE IF NOT EXISTS `ods`;
CREATE EXTERNAL TABLE `ods`.`orders` (
  `order_id` string,
  `create_date` string,
  `modify_date` string,
  `status` string,
  `start_date` string,
  `change_code` string
)
PARTITIONED BY (`dp` string, `end_date` string)
ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe'
WITH SERDEPROPERTIES (
  'field.delim' = '\t',
  'escape.delim' = '\\',
  'serialization.escape.crlf' = 'true'
)
STORED AS TEXTFILE
LOCATION 'hdfs:///it\047s\073\044x\n';
MSCK REPAIR TABLE `ods`.`orders`;
";
    assert_eq!(sandbox.ok("sql ods.db/orders ddl --location \"hdfs:///it's;\\$x\n\"").stdout, expected);
}

#[test]
fn the_ddl_reads_back_as_the_same_table() {
    let sandbox = Sandbox::new();
    for (name, directory) in tables(&sandbox) {
        let ddl = Ddl::parse(&ddl_of(&sandbox, &name, &directory), &name).unwrap();
        let table = Table::open(&sandbox.path(&directory)).unwrap();
        let (schema, directory) = (table.schema(), &table.partitions()[0].directory);
        let keys: Vec<&str> = directory.split('/').filter_map(|pair| Some(pair.split_once('=')?.0)).collect();
        let dialect = if name.contains("orc") || name.contains("parquet") || name == "users" {
            Dialect::escaped_tabs()
        } else {
            ddl.dialect
        };
        let read: (&[Column], _, _) = (&ddl.columns, ddl.format, &dialect);
        assert_eq!(read, (&schema.columns[..], schema.format, &schema.dialect), "{name}");
        assert_eq!(ddl.partitions, keys, "{name}");
    }
}

#[test]
fn what_hive_cannot_be_told_is_refused() {
    let sandbox = Sandbox::new();
    for (table, columns, cause) in
        [("a", "id,a;b", "`a;b`"), ("b", "id,${x}", "`${x}`"), ("c", "id,v:array<x>;drop", "Hive lacks")]
    {
        sandbox.ok(&format!("init {table} --key id --columns '{columns}'"));
        sandbox.refused(&format!("sql {table} ddl"), &[cause]);
    }
    sandbox.ok("init 'my [t]' --key id --columns id");
    sandbox.refused("sql 'my [t]' ddl", &["`my [t]`", "--name"]);
    sandbox.refused("sql 'my [t]' ddl --name 'a`; drop'", &["letters, digits"]);
    sandbox.refused("sql 'my [t]' ddl --name t", &["pattern", "--location"]);
    sandbox.refused("sql 'my [t]' ddl --force", &["merge's flags"]);
    sandbox.write("t.csv", "id,start_date,end_date\n1,2019-01-01,9999-12-31\n");
    sandbox.refused("sql t.csv ddl", &["exported file"]);
}

#[test]
#[ignore = "needs Spark"]
fn spark_reads_what_lalian_wrote() {
    let sandbox = Sandbox::new();
    let (tables, spark) = (tables(&sandbox), Spark::new(&sandbox));
    let mut session = Session::start(&spark);
    for (name, directory) in tables {
        let exported = sandbox.json(&format!("export {} --all", shlex::try_quote(&directory).unwrap()));
        let columns = exported[0].as_object().unwrap().keys();
        let values: Vec<_> = columns.map(|name| format!("CAST(`{}` AS string)", name.replace('`', "``"))).collect();
        let select = format!("SELECT 'row ' || hex(to_json(array({}))) FROM d.{name};", values.join(", "));
        let printed = session.ok(&(ddl_of(&sandbox, &name, &directory) + &select));
        let decode =
            |line: &str| serde_json::from_slice::<Value>(&const_hex::decode(line.strip_prefix("row ")?).ok()?).ok();
        // Spark gives a text table's NULL partition by its directory's name.
        let spelled = |row: Value| row.to_string().replace("\"__HIVE_DEFAULT_PARTITION__\"", "null");
        let mut read: Vec<String> = printed.lines().filter_map(decode).map(spelled).collect();
        let as_array = |row: &Value| row.as_object().unwrap().values().cloned().collect::<Value>().to_string();
        let mut expected: Vec<String> = exported.iter().map(as_array).collect();
        read.sort();
        expected.sort();
        assert_eq!(read, expected, "{name}");
    }
}
