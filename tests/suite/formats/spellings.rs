//! Each of these files gives the same table as a clean one.

use super::{gzip, merged, with_table};
use crate::support::Sandbox;

const COLUMNS: &str = "id,order_date:date,amount:decimal(10,2),note";
const ROWS: [&str; 2] = ["001 2019-02-01 1234.50 订单", "NA 2019-02-13 -3.00 "];
const CLEAN: &str = "id,order_date,amount,note\n001,2019-02-01,1234.50,订单\nNA,2019-02-13,-3,\n";

#[test]
fn separators_line_ends_and_wrappings() {
    let utf16 = |order: fn(u16) -> [u8; 2]| format!("\u{feff}{CLEAN}").encode_utf16().flat_map(order).collect();
    let texts = ["\t", ";", "|", "\x01", ", "].map(|separator| CLEAN.replace(',', separator));
    let texts = texts
        .into_iter()
        .chain(["\r\n", "\r", "\n\n", "\n,,,\n", "\n \n", "\n\"\",\"\"\n", ",,\n"].map(|end| CLEAN.replace('\n', end)));
    let others = [
        gzip(CLEAN.as_bytes()),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        format!("\u{feff}{CLEAN}").repeat(2).into(),
    ];
    for content in texts.map(String::into_bytes).chain(others) {
        assert_eq!(merged(COLUMNS, "x", &content, ""), ROWS, "{:?}", String::from_utf8_lossy(&content));
    }
    assert_eq!(merged(COLUMNS, "x", encoding_rs::GBK.encode(CLEAN).0, "--encoding gbk"), ROWS);
}

#[test]
fn headers_titles_and_values() {
    for content in [
        "Orders, all of them\nExported,2019-03-01,,\n\n Note ,Order Date,AMOUNT,\u{feff}Id\n订单,2019/2/1,\"1,234.5\",001\n,2019年2月13日,(3),NA",
        "sep=;\nid;OrderDate;amount;note\n001;01.02.2019;1.234,50;订单\nNA;13.02.2019;-3,0;\n",
        "o.id\to.order_date\to.amount\to.note\n001\t20190201\t 1234.5 \t订单\nNA\t13-FEB-2019\t-3\t\n",
        "\"id\", \"order_date\", \"amount\", \"note\"\n\"001\", \"Feb 1, 2019\", 1 234.5, \"订单\"\n\"NA\", 2/13/2019 0:00, -3, \"\"\n",
        "001\t2019-02-01\t1234.5\t订单\n\t\t\t\nNA\t2019-02-13\t-3\t\n",
    ] {
        assert_eq!(merged(COLUMNS, "x", content, ""), ROWS, "{content}");
    }
}

#[test]
fn any_header_is_found_below_any_titles() {
    let (mut random, sandbox) = (fastrand::Rng::with_seed(10), with_table("id,order_date,note"));
    let titles = ["Report", "Orders; by id, and note", "id", "", "Date:|2019-03-01", "\"Unclosed", "# 3 rows"];
    for day in 1..=40 {
        let separator = random.choice(["\t", ",", ";", "|", "\x01"]).unwrap();
        let mut columns =
            [["id", "ID", " Id"], ["order_date", "Order Date", "orderDate"], ["note", "NOTE ", "\"Note\""]]
                .map(|spellings| random.choice(spellings).unwrap())
                .into_iter()
                .zip([format!("k{day}"), "a,b;c|d".into(), "note".into()])
                .collect::<Vec<_>>();
        random.shuffle(&mut columns);
        let (names, values): (Vec<_>, Vec<_>) =
            columns.into_iter().map(|(name, value)| (name, format!("\"{value}\""))).unzip();
        let above: String = (0..random.usize(..4)).map(|_| format!("{}\n", random.choice(titles).unwrap())).collect();
        sandbox.write(&format!("in/{day}"), format!("{above}{}\n{}\n", names.join(separator), values.join(separator)));
    }
    sandbox.ok("merge t in --date 2019-03-01");
    let rows = sandbox.rows("export t");
    assert_eq!(rows.len(), 40);
    assert!(rows.iter().all(|row| row.starts_with('k') && row.ends_with(" a,b;c|d note")), "{rows:?}");
}

#[test]
fn headerless_text_is_split_by_the_separator_that_fits_all_lines() {
    assert_eq!(merged("id,v", "x", "1\x01a\tb\n2\x01c\n", ""), ["1 \"a b\"", "2 c"]);
    assert_eq!(merged("id,v", "x", "1;a,b\n2;c\n", "--header no"), ["1 a,b", "2 c"]);
    assert_eq!(merged("id", "x", "a,b\nc;d\n", ""), ["a,b", "c;d"]);
    // In Hive's text, quotes and backslashes are data, and so is a column's name in a row.
    assert_eq!(merged("id,v", "x", "1\tv\n2\t5\"\\\n", ""), ["1 v", "2 5\"\\"]);
    assert_eq!(merged("id,v", "x", "编号,值\n1,a\n", "--header yes"), ["1 a"]);
}

#[test]
fn an_export_merges_back_with_no_change() {
    let sandbox = with_table("id,v,n:double");
    let values = [
        "\\N",
        "\"\\N\"",
        "",
        "NULL",
        "\"a\tb\"",
        "\"x\r\ny\"",
        "\"\"\"q\"",
        "a\\",
        " a ",
        "\"id\tv\tn\"",
        "\"a\t\\N\tb\"",
    ];
    let rows: String = values.iter().enumerate().map(|(id, value)| format!("\"k\\{id}\"\t{value}\t{id}e7\n")).collect();
    sandbox.write("in.tsv", format!("id\tv\tn\n{rows}"));
    sandbox.ok("merge t in.tsv --date 2019-03-01");
    let texts: Vec<_> = sandbox.json("export t").iter().map(|row| row["v"].clone()).collect();
    assert!(
        [serde_json::Value::Null, "\\N".into(), "x\r\ny".into(), "\"q".into()]
            .iter()
            .all(|value| texts.contains(value))
    );
    sandbox.write("out.tsv", sandbox.ok("export t --format tsv").stdout);
    assert_eq!(sandbox.json("merge t out.tsv --date 2019-03-02 --mode full")[0]["unchanged"], values.len());
}

#[test]
fn partitions_of_year_month_and_day_are_batches() {
    let sandbox = with_table("id,v");
    sandbox.write("stage/year=2019/month=2/day=9/HIVE_UNION_SUBDIR_1/000000_0", "1\ta\n");
    sandbox.write("stage/year=2019/month=2/day=10/000000_0.gz", gzip(b"1\tb\n"));
    sandbox.write("stage/year=2019/month=2/day=10/_SUCCESS", "no rows");
    let dates: Vec<_> = sandbox.json("merge t stage").iter().map(|batch| batch["date"].clone()).collect();
    assert_eq!(dates, ["2019-02-09", "2019-02-10"]);
    assert_eq!(sandbox.rows("export t"), ["1 b"]);
}

#[test]
fn hourly_partitions_and_nested_directories_are_batches_of_their_days() {
    for paths in [["dt=2019020923", "dt=2019021000", "dt=2019021001"], ["2019/02/09", "2019/02/10/00", "2019/02/10/01"]]
    {
        let sandbox = with_table("id,v");
        for (id, path) in paths.iter().enumerate() {
            sandbox.write(&format!("stage/{path}/rows"), format!("{id}\ta\n"));
        }
        let batches = sandbox.json("merge t stage");
        let dates: Vec<_> = batches.iter().map(|batch| format!("{} {}", batch["date"], batch["read"])).collect();
        assert_eq!(dates, [r#""2019-02-09" 1"#, r#""2019-02-10" 2"#]);
    }
}

#[test]
fn an_impossible_date_anywhere_in_a_path_is_not_taken_for_yesterday() {
    let sandbox = with_table("id,v");
    for (source, file) in [("a", "a/dt=2019-02-30/0"), ("b", "b/2019-02-30.tsv"), ("c", "c/2019/02/30/0")] {
        sandbox.write(file, "1\ta\n");
        for source in [source, file] {
            sandbox.refused(&format!("merge t {source}"), &[file, "no day of the calendar"]);
        }
    }
}

#[test]
fn a_table_is_defined_from_an_extract_as_it_was_saved() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "x.csv.gz",
        gzip("Orders;;;\n\nOrder ID;day;note;\n2019-01-01;2019-02-01;a,b;\n;;;\n2019-01-02;;c;\n".as_bytes()),
    );
    sandbox.ok("init t --key order_id --from x.csv.gz");
    sandbox.write("y.csv", "order_id,day,note\n2019/1/1,2019/2/1,001\n");
    sandbox.ok("merge t y.csv --date 2019-03-01");
    assert_eq!(sandbox.rows("export t"), ["2019/1/1 2019-02-01 001"]);
    sandbox.write("rows", "001\t2019-02-01\n");
    sandbox.refused("init u --key id --from rows", &["rows:1", "not a header", "--columns"]);
}

#[test]
fn an_option_settles_what_has_two_readings() {
    let (columns, content) = ("id,day:date,n:double", "id;day;n\n1;01/02/2019;1.234\n");
    assert_eq!(merged(columns, "x", content, "--dates dmy --decimal comma"), ["1 2019-02-01 1234.0"]);
    assert_eq!(merged(columns, "x", content, "--dates mdy --decimal point"), ["1 2019-01-02 1.234"]);
}

#[test]
fn a_staging_tables_ddl_says_that_it_has_a_header_and_in_which_encoding() {
    let sandbox = with_table("id,v");
    let properties = "'field.delim'='\\t', 'skip.header.line.count'='1', 'serialization.encoding'='GBK'";
    sandbox.write("s.sql", format!("create table s (v string, id string) tblproperties ({properties})"));
    sandbox.write("s/0", encoding_rs::GBK.encode("值\t编号\n订单\t1\n").0);
    sandbox.ok("merge t s --date 2019-03-01 --source-ddl s.sql");
    assert_eq!(sandbox.rows("export t"), ["1 订单"]);
    sandbox.write("s.sql", "create table s (id string, v string) tblproperties ('skip.header.line.count'='2')");
    sandbox.refused("merge t s --date 2019-03-02 --source-ddl s.sql", &["2 lines of header", "--header yes"]);
    sandbox.write("s.sql", "create table s (id string, v string) tblproperties ('skip.footer.line.count'='1')");
    sandbox.refused("merge t s --date 2019-03-02 --source-ddl s.sql", &["has a footer"]);
}

#[test]
fn below_a_declared_header_the_text_is_still_hives() {
    let sandbox = with_table("id,v");
    let properties = r"'field.delim'=',', 'escape.delim'='\\', 'skip.header.line.count'='1'";
    sandbox.write("s.sql", format!("create table s (id string, v string) tblproperties ({properties})"));
    sandbox.write("s/0", "id,v\n1,a\\,b\n2,\"c\"\n");
    sandbox.ok("merge t s --date 2019-03-01 --source-ddl s.sql");
    let values: Vec<_> = sandbox.json("export t").iter().map(|row| row["v"].clone()).collect();
    assert_eq!(values, ["a,b", "\"c\""]);
}

#[test]
fn a_partition_key_is_taken_for_the_end_only_if_it_is_named_like_a_day() {
    let sandbox = Sandbox::new();
    for key in ["region", "p_dt"] {
        let columns = "id string, start_date string, end_date string";
        sandbox.write(&format!("{key}.sql"), format!("create table t ({columns}) partitioned by ({key} string)"));
    }
    sandbox.refused("init a --key id --ddl region.sql", &["partitioned by region", "--layout by-end"]);
    sandbox.ok("init a --key id --ddl region.sql --layout by-end");
    sandbox.ok("init b --key id --ddl p_dt.sql");
}

#[test]
fn a_staging_tables_ddl_gives_its_escapes_and_its_columns() {
    let sandbox = with_table("tail,id:int");
    sandbox.copy_fixture("hive/text_special_escaped_crlf", "s");
    let merge = "merge t s/special_crlf --date 2019-03-01 --source-ddl s/ddl.sql";
    sandbox.refused(merge, &["new: `v`"]);
    sandbox.ok(&format!("{merge} --evolve"));
    let inserted = std::fs::read_to_string(sandbox.path("s/inserted.jsonl")).unwrap();
    let (rows, inserted): (_, Vec<serde_json::Value>) =
        (sandbox.json("export t"), inserted.lines().map(|line| serde_json::from_str(line).unwrap()).collect());
    assert!(rows.len() == inserted.len() && inserted.iter().all(|row| rows.contains(row)), "{rows:?}");
}
