//! ORC and Parquet, as tables and as sources.

use std::fs;

use lalian::format::{self, ParquetWriter};
use lalian::model::{Column, ColumnType, Definition, Dialect, FileFormat, Layout, Moment, Schema};

use crate::support::{Sandbox, files_below, fixture};

const TYPES: &str = "string varchar(9) char(2) boolean binary tinyint smallint int bigint float double \
    decimal(5,2) decimal(38,6) date timestamp";

fn schema(format: FileFormat, types: &str) -> Schema {
    let column = |(at, kind): (usize, &str)| Column { name: format!("c{at}"), kind: kind.parse().unwrap() };
    let columns = types.split(' ').enumerate().map(column).collect();
    Schema::new(Definition { format, ..Definition::new(columns, vec!["c0".into()], Layout::Flat) }).unwrap()
}

/// Mostly as Hive spells it, and now and then not.
fn some_field(kind: &str, random: &mut fastrand::Rng) -> String {
    let day = Moment::from_day_number(random.i64(-719_000..2_932_896));
    let choices = match kind {
        "boolean" => "true|false|TRUE".into(),
        "tinyint" => format!("{}|007", random.i8(..)),
        "smallint" => format!("{}|1.0", random.i16(..)),
        "int" => format!("{}|+1", random.i32(..)),
        "bigint" => format!("{}|{}|{}", random.i64(..), i64::MIN, i64::MAX),
        "float" | "double" => format!("{}|NaN|-Infinity|-0.0|1.0E-4|1500", random.f32()),
        "decimal(5,2)" => "-999.99|999.99|0.00|1.5".into(),
        "decimal(38,6)" => format!("{}.000001|-{}.999999", random.i64(..), "9".repeat(32)),
        "date" => format!("{day}|20190201|9999-12-31"),
        "timestamp" => format!(
            "{day} 01:02:03.{}|{day}|9999-12-31 23:59:59.999999999|{day} 10:00:00.499990",
            random.u32(..1_000_000_000)
        ),
        _ => "a|订单|\\\\N|a\\\t|\\n|\\q|\u{feff}".into(),
    };
    random.choice(choices.split('|').chain(["", r"\N"]).collect::<Vec<_>>()).unwrap().into()
}

#[test]
fn any_lines_read_back_exactly() {
    let mut random = fastrand::Rng::with_seed(9);
    for (format, rows) in
        [FileFormat::Orc, FileFormat::Parquet].into_iter().flat_map(|f| [1, 2, 9, 130, 2100].map(|n| (f, n)))
    {
        let schema = schema(format, TYPES);
        let mut line = |_| {
            let width = if random.bool() { schema.columns.len() } else { random.usize(1..schema.columns.len()) };
            let kinds = schema.columns[..width].iter().map(|column| column.kind.to_string());
            kinds.map(|kind| some_field(&kind, &mut random)).collect::<Vec<_>>().join("\t") + "\n"
        };
        let text: String = (0..rows).map(&mut line).collect();
        let stored = format::write_rows(text.as_bytes(), &schema).unwrap().0.to_vec().into();
        let read = format::read_rows("000000_0", &stored, &schema).unwrap();
        assert_eq!(String::from_utf8_lossy(&read), text, "{format:?}");
        assert_eq!(format::describe("000000_0", &stored).unwrap().format, format);
    }
}

#[test]
fn a_key_is_looked_for_in_its_own_columns_alone() {
    for format in [FileFormat::Orc, FileFormat::Parquet] {
        let definition = schema(format, "string timestamp double bigint timestamp").definition().clone();
        let schema = Schema::new(Definition { key: vec!["c4".into(), "c3".into()], ..definition }).unwrap();
        let time = |n: i64| format!("{} 10:00:00.000000001", Moment::from_day_number(n * 100));
        let text: String = (0..9000).map(|n| format!("x\t\\N\t1.5\t{n:03}\t{}\t2019-02-01\t\\N\n", time(n))).collect();
        let stored = format::write_rows(text.as_bytes(), &schema).unwrap().0.to_vec().into();
        let lacks = |day, id| format::lacks_key("f", &stored, &schema, &schema.key_from(&[&*time(day), id]).unwrap());
        assert_eq!(
            [lacks(7, "7"), lacks(8999, "8999"), lacks(7, "8"), lacks(9000, "9000")],
            [false, false, true, true]
        );
        assert!(!format::lacks_key("f", &stored[..stored.len() / 2].to_vec().into(), &schema, b"k"));
    }
}

#[test]
fn hashes_are_packed_and_read_back() {
    let mut random = fastrand::Rng::with_seed(14);
    let text: String = (0..20_000).map(|n| format!("{n}\t{:032x}\t2019-02-01\t\\N\n", random.u128(..))).collect();
    for (format, most_per_row) in [(FileFormat::Orc, 18), (FileFormat::Parquet, 44)] {
        let schema = schema(format, "bigint string");
        let stored = format::write_rows(text.as_bytes(), &schema).unwrap().0.to_vec();
        assert!(stored.len() < 20_000 * most_per_row, "{format:?} takes {}", stored.len());
        assert!(*format::read_rows("f", &stored.into(), &schema).unwrap() == *text.as_bytes());
    }
}

#[test]
fn a_text_table_refuses_a_value_that_its_dialect_cannot_hold() {
    let columnar = schema(FileFormat::Parquet, "string");
    let plain = Schema::new(Definition { dialect: Dialect::plain(b'\t'), ..columnar.definition().clone() }).unwrap();
    for (field, cause) in [("a\\\tb", "has the table's delimiter"), (r"\\N", "is the table's NULL marker")] {
        let text = "k\t2019-02-01\t\\N\n".repeat(9000) + field + "\n";
        let stored = format::write_rows(text.as_bytes(), &columnar).unwrap().0.to_vec().into();
        let error = format::read_rows("f", &stored, &plain).unwrap_err();
        assert!(error.message().starts_with(&format!("in row 9001, column c0 {cause}")), "{error}");
    }
}

#[test]
fn a_value_that_the_file_cannot_hold_is_refused() {
    for format in [FileFormat::Orc, FileFormat::Parquet] {
        for (types, line, phrase) in [
            ("string date", &b"k\t9999-99-99\n"[..], "key k: in column c1, `9999-99-99` is not a valid date"),
            ("string string", b"k\t\xff\n", "is not a valid string"),
            ("string", b"k\ta\tb\textra\n", "4 fields"),
            ("string array<int>", b"k\t[1]\n", "cannot write array<int>"),
        ] {
            let error = format::write_rows(line, &schema(format, types)).unwrap_err().to_string();
            assert!(error.contains(phrase), "{error}");
        }
    }
}

#[test]
fn an_export_streams_to_parquet() {
    let (columns, mut file) =
        (schema(FileFormat::Parquet, "string decimal(5,2) timestamp").columns[..3].to_vec(), Vec::new());
    let blocks = ["a\\\tb\t1.50\t9999-12-31 00:00:00\n", "\t\\N\t1960-01-01 10:00:00.25\n"];
    let mut writer = ParquetWriter::new(&mut file, &columns, usize::MAX).unwrap();
    blocks.iter().for_each(|block| writer.write(block.as_bytes()).unwrap());
    writer.finish().unwrap();
    let described = format::describe("x", &file.into()).unwrap();
    assert_eq!((described.columns, described.sample), (Some(columns), blocks.concat().into_bytes()));
}

#[test]
fn a_large_export_keeps_its_order_through_groups_that_are_written_and_read_side_by_side() {
    let (columns, mut file) = (schema(FileFormat::Parquet, "int string").columns[..2].to_vec(), Vec::new());
    let mut random = fastrand::Rng::with_seed(13);
    let noise: String = std::iter::repeat_with(|| random.alphanumeric()).take(200_000).collect();
    let row = |row: usize| format!("{row}\t{}\n", &noise[row * 4001 % 190_000..][..4000]);
    let rows: Vec<String> = (0..10_000).map(row).collect();
    let mut writer = ParquetWriter::new(&mut file, &columns, usize::MAX).unwrap();
    rows.chunks(100).for_each(|rows| writer.write(rows.concat().as_bytes()).unwrap());
    writer.finish().unwrap();
    assert!(file.len() > 20 << 20, "it is too small to be read on several cores");
    let file = file.into();
    assert!(*format::read_content("x", &file, None).unwrap().text == *rows.concat().as_bytes());
    assert!(format::describe("x", &file).unwrap().sample.len() < 2 << 20);
}

#[test]
fn a_table_exports_the_same_values_as_parquet_whatever_its_escapes() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "t/000000_0",
        "1\tC:\\new\t2019-02-01\t9999-12-31\n2\t\\N\t2019-02-01\t9999-12-31\n3\t\"a\"\t2019-02-01\t9999-12-31\n",
    );
    sandbox.ok("init t --key id --columns id,v");
    let file = sandbox.command("export t --format parquet").output().unwrap().stdout;
    assert_eq!(format::describe("x", &file.into()).unwrap().sample, b"1\tC:\\\\new\n2\t\\N\n3\t\"a\"\n");
}

#[test]
fn the_users_article_runs_into_its_own_orc_table() {
    let sandbox = Sandbox::new();
    sandbox.copy_fixture("hive/a2_ods_user_info/ods_user_info", "ods");
    sandbox.copy_fixture("hive/a2_dwd_orc_lzo/ddl.sql", "ddl.sql");
    sandbox.ok("init dwd_dim_user_info --key id --ddl ddl.sql");
    sandbox.ok("merge dwd_dim_user_info ods");
    let expected = fs::read_to_string(fixture("hive/a2_dwd_orc_lzo/expected.jsonl")).unwrap();
    let expected: Vec<serde_json::Value> = expected.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let mut rows = sandbox.json("export dwd_dim_user_info --all");
    rows.iter_mut().for_each(|row| drop(row.as_object_mut().unwrap().remove("change_code")));
    assert_eq!(rows.len(), expected.len());
    assert!(expected.iter().all(|row| rows.contains(row)), "{rows:?}");
    let files = files_below(&sandbox.path("dwd_dim_user_info"));
    assert!(files.iter().filter(|(path, _)| !path.starts_with("_lalian")).all(|(_, bytes)| bytes.starts_with(b"ORC")));
}

#[test]
fn hives_tables_are_merged_into_evolved_and_undone_in_their_own_format() {
    for (sample, magic) in [("hive_a2_dwd_orc_lzo/dwd_dim_user_info", "ORC"), ("a2_dwd_parquet/dwd_parquet", "PAR1")] {
        let sandbox = Sandbox::new();
        sandbox.copy_fixture(&format!("hive/{sample}"), "t");
        sandbox.ok("init t --key id");
        let before = sandbox.rows("export t --all");
        sandbox.write("a.csv", "id,name,banlance,create_time,modify_time,city\n1,\"t\tm\",1e3,2020-01-01,,Oslo\n");
        sandbox.write("b.csv", "id,name,banlance,create_time,modify_time,city\n9,new,,2020-01-01,,\n");
        sandbox.ok("merge t a.csv --date 2020-01-05 --evolve");
        sandbox.ok("merge t b.csv --date 2020-01-06");
        let open = sandbox.json("export t");
        assert_eq!([&open[0]["name"], &open[0]["banlance"], &open[0]["city"]], ["t\tm", "1000.0", "Oslo"]);
        sandbox.ok("check t --strict");
        let is_data = |path: &std::path::Path| !path.to_string_lossy().starts_with(['_', '.']);
        let files = files_below(&sandbox.path("t"));
        assert!(files.iter().filter(|file| is_data(file.0)).all(|file| file.1.starts_with(magic.as_bytes())));
        let after = sandbox.rows("export t --all");
        ["undo t", "undo t"].iter().for_each(|line| drop(sandbox.ok(line)));
        assert_eq!(sandbox.rows("export t --all"), before);
        ["redo t", "redo t"].iter().for_each(|line| drop(sandbox.ok(line)));
        assert_eq!(sandbox.rows("export t --all"), after);
    }
}

#[test]
fn a_damaged_orc_table_is_repaired_as_orc() {
    let sandbox = Sandbox::new();
    sandbox.copy_fixture("hive/a2_dwd_rerun_inverted/dwd_dim_user_info", "t");
    assert_eq!(sandbox.run("check t").code, 1);
    sandbox.ok("repair t");
    sandbox.ok("check t");
    assert!(files_below(&sandbox.path("t")).keys().any(|path| path.to_string_lossy().ends_with(".zlib.orc")));
}

#[test]
fn a_columnar_source_is_matched_by_name_and_gives_its_types() {
    let sandbox = Sandbox::new();
    sandbox.copy_fixture("foreign/dbt_timestamp/table.parquet", "source");
    sandbox.ok("init t --key dbt_scd_id --from source");
    sandbox.ok("merge t source --date 2019-03-01");
    sandbox.copy_fixture("foreign/dbt_timestamp/table.csv", "same.csv");
    let again = &sandbox.json("merge t same.csv --date 2019-03-02")[0];
    assert_eq!([&again["read"], &again["new"]], [21, 0]);

    sandbox.copy_fixture("hive/a2_dwd_orc_snappy/dwd_orc_snappy", "orc");
    sandbox.ok("init u --key start_date,id --columns name,id,banlance:int,end_date,start_date,modify_time,create_time --start s --end e");
    sandbox.ok("merge u orc --date 2020-03-01");
    assert_eq!(sandbox.rows("export u")[0], "tom 1 1000 9999-12-31 2020-01-01  2020-01-01");
}

#[test]
fn a_cut_file_is_refused_and_never_read_as_text() {
    for sample in ["hive/hive_a2_dwd_orc_lzo/dwd_dim_user_info/000000_0", "foreign/dlt_scd2/table.parquet"] {
        let whole = fs::read(fixture(sample)).unwrap();
        for size in [whole.len() / 4, whole.len() / 2, whole.len() - 1] {
            let error = format::describe("000000_0", &whole[..size].to_vec().into()).unwrap_err();
            assert!(error.message().contains("cut short"), "{error}");
        }
    }
}

#[test]
fn an_export_reads_the_same_as_csv_and_as_parquet() {
    for tool in ["dbt_timestamp", "dbt_new_record", "dbt_duplicates"] {
        let sample = |name: &str| {
            format::describe(name, &fs::read(fixture(&format!("foreign/{tool}/{name}"))).unwrap().into())
                .unwrap()
                .sample
        };
        assert_eq!(String::from_utf8(sample("table.csv")), String::from_utf8(sample("table.parquet")), "{tool}");
    }
}

#[test]
fn the_types_of_newer_tools_read_as_hives() {
    let describe = |name: &str| format::describe(name, &fs::read(fixture(&format!("extracts/{name}"))).unwrap().into());
    let arrow = describe("pyarrow-types.parquet").unwrap();
    let kinds: Vec<_> = arrow.columns.unwrap().into_iter().map(|column| column.kind.to_string()).collect();
    let expected =
        "bigint decimal(20,0) string string string array<bigint> struct<a:bigint> opaque timestamp decimal(5,2)";
    assert_eq!(kinds[..10].join(" "), expected);
    assert!(kinds.iter().all(|kind| kind.parse::<ColumnType>().is_ok()));
    let first = "1|18446744073709551615|a|x|\\N|[1, null]|{a: 1}|01:02:00|2020-01-01 08:00:00|1.50|2020-01-01 00:00:00|9999-12-31 00:00:00\n";
    assert!(arrow.sample.starts_with(first.replace('|', "\t").as_bytes()));
    assert!(describe("duckdb-infinity.parquet").unwrap().sample.ends_with(b"\t2020-01-01\tinfinity\n"));
    assert_eq!(schema(FileFormat::Parquet, "string").read_end(Some(b"infinity")), Some(Moment::OPEN));
    assert!(describe("pyarrow-brotli.parquet").unwrap_err().message().contains("compressed with Brotli"));
}

#[test]
fn a_damaged_file_is_an_error_even_where_its_reader_panics() {
    let (whole, mut random) = (
        fs::read(fixture("hive/hive_a2_dwd_orc_lzo/dwd_dim_user_info/000000_0")).unwrap(),
        fastrand::Rng::with_seed(13),
    );
    let damage = |_| {
        let mut bytes = whole.clone();
        bytes[random.usize(3..whole.len() - 30)] ^= 0x55;
        format::describe("x", &bytes.into()).err()
    };
    let errors: Vec<_> = (0..60).filter_map(damage).collect();
    assert!(errors.iter().any(|error| error.message().contains("do not fit together")));
}

#[test]
fn a_readers_panic_is_not_shown() {
    let (sandbox, mut bytes) =
        (Sandbox::new(), fs::read(fixture("hive/hive_a2_dwd_orc_lzo/dwd_dim_user_info/000000_0")).unwrap());
    let rows = 3..bytes.len() / 2;
    bytes[rows].fill(0xFE);
    sandbox.write("t/000000_0", bytes);
    assert!(!sandbox.refused("export t", &["000000_0", "damaged"]).stderr.contains("panicked"));
}
