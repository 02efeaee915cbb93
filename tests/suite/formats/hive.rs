//! Tables that real Hive and Spark wrote, against what they read back.

use std::fs;
use std::path::Path;

use lalian::define::Ddl;
use lalian::format::{self, Bytes};
use lalian::model::{Column, Definition, Dialect, FileFormat, Layout, Schema, lines, partition_pair};
use lalian::store::list_data_files;
use serde_json::{Map, Value};

use crate::support::{Sandbox, fixture};

/// Hive's client prints these columns in another form than it stores them: base64, and nested values.
const PRINTED_OTHERWISE: [&str; 3] = ["bi", "ar", "m"];

fn stored_rows(sample: &Path) -> (Vec<Column>, Vec<Map<String, Value>>) {
    let mut entries = fs::read_dir(sample).unwrap().map(|entry| entry.unwrap().path());
    let root = entries.find(|path| path.is_dir()).unwrap();
    let ddl = Ddl::read(&sample.join("ddl.sql"), &root).unwrap();
    // Most samples are no zipper tables, so they get a start and an end that their rows lack.
    let mut definition = Definition::new(ddl.columns.clone(), vec![ddl.columns[0].name.clone()], Layout::Flat);
    (definition.start, definition.end, definition.dialect) = ("from".into(), "until".into(), ddl.dialect);
    definition.columns = [&ddl.columns[..], &["from", "until"].map(Column::text)].concat();
    let (schema, mut rows) = (Schema::new(definition).unwrap(), Vec::new());
    for file in list_data_files(&root).unwrap() {
        let text = format::read_rows(&file.path, &fs::read(root.join(&file.path)).unwrap().into(), &schema).unwrap();
        for (_, line) in lines(&text) {
            let fields = schema.split(line);
            let value = |(at, column): (usize, &Column)| (column.name.clone(), schema.text(&fields, at).into());
            let in_partition = |(key, value): (String, Option<String>)| {
                (key, value.unwrap_or("__HIVE_DEFAULT_PARTITION__".into()).into())
            };
            let partition = file.path.split('/').filter_map(partition_pair).map(in_partition);
            rows.push(ddl.columns.iter().enumerate().map(value).chain(partition).collect());
        }
    }
    (ddl.columns, rows)
}

/// Typed values count by value: a file may have `1000` where Hive prints `1000.0`.
fn comparable(columns: &[Column], rows: Vec<Map<String, Value>>) -> Vec<String> {
    let line = |mut row: Map<String, Value>| {
        for Column { name, kind } in columns.iter().filter(|column| column.kind.is_typed()) {
            row[name] = row[name].as_str().and_then(|text| kind.number(text.as_bytes())).map(|n| n.to_string()).into();
        }
        let kept = row.iter().filter(|(name, _)| !PRINTED_OTHERWISE.contains(&name.as_str()));
        kept.map(|(name, value)| format!("{}={value} ", name.to_lowercase())).collect()
    };
    let mut lines: Vec<String> = rows.into_iter().map(line).collect();
    lines.sort();
    lines
}

#[test]
fn every_sample_reads_as_hive_read_it() {
    let samples: Vec<_> = fs::read_dir(fixture("hive")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(samples.len() > 25);
    for sample in samples {
        let ddl = fs::read_to_string(sample.join("ddl.sql")).unwrap();
        if !cfg!(feature = "columnar") && (ddl.contains("as orc") || ddl.contains("as parquet")) {
            continue;
        }
        let expected = fs::read_to_string(sample.join("expected.jsonl")).unwrap();
        let expected = expected.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let (columns, rows) = stored_rows(&sample);
        assert_eq!(comparable(&columns, rows), comparable(&columns, expected), "{}", sample.display());
    }
}

#[test]
fn every_codec_serves_as_a_staging_table() {
    let mut tables = ["gzip", "deflate", "bzip2", "snappy", "lz4"].into_iter().map(|codec| {
        let sandbox = super::with_table("id:int,v,tail");
        sandbox.copy_fixture(&format!("hive/text_codec_{codec}/c_{codec}"), "stage");
        sandbox.ok("merge t stage --date 2019-03-01");
        sandbox.rows("export t")
    });
    let first = tables.next().unwrap();
    assert_eq!(first[..2], ["1 订单创建1 end", r"2 \N end"]);
    assert!(tables.all(|other| other == first));
}

#[test]
fn rows_that_hive_garbled_are_reported_by_line() {
    let sandbox = super::with_table("id:int,v,tail");
    sandbox.copy_fixture("hive/text_special_unescaped/special", "stage");
    sandbox.refused("merge t stage --date 2019-03-01", &["c000:18", "4 fields, not 3"]);
}

#[test]
fn a_compressed_file_in_a_table_is_merged_into_and_undone() {
    let sandbox = Sandbox::new();
    sandbox.write("t/000000_0.gz", super::gzip(b"1\ta\t2019-01-01\t9999-12-31\n2\tb\t2019-01-01\t9999-12-31\n"));
    sandbox.ok("init t --key id --columns id,v --layout flat");
    sandbox.write("new.tsv", "2\tc\n");
    sandbox.ok("merge t new.tsv --date 2019-03-01");
    assert_eq!(sandbox.rows("export t"), ["1 a", "2 c"]);
    sandbox.ok("undo t");
    assert_eq!(sandbox.rows("export t"), ["1 a", "2 b"]);
}

#[test]
fn a_first_key_that_looks_like_a_signature_survives() {
    let schema = Schema::new(Definition::new(vec![Column::text("id")], vec!["id".into()], Layout::Flat)).unwrap();
    for key in ["ORC", "PAR1", "PAR1\x15", "\u{feff}a", "BZh91AY&SY", "PK\x03\x04"] {
        let text = format!("{key}\t2019-01-01\t9999-12-31\n");
        let (stored, _) = format::write_rows(text.as_bytes(), &schema).unwrap();
        assert_eq!(*format::read_rows("part-0", &stored.to_vec().into(), &schema).unwrap(), *text.as_bytes());
    }
}

#[test]
fn an_export_keeps_its_own_line_numbers() {
    let csv =
        "History\r\n\r\nto,id,note,from\r\n,1,\"two\nlines\",2019-01-01\r\n,,,\r\n,2,\"\",2019-01-01\r\n,3,,2019-01-02";
    let stored = Bytes::from(csv.as_bytes().to_vec());
    let described = format::describe("t.csv", &stored).unwrap();
    let columns = described.columns.unwrap();
    assert_eq!(described.format, FileFormat::Csv);
    assert_eq!(
        columns.iter().map(|column| column.kind.to_string()).collect::<Vec<_>>(),
        ["string", "string", "string", "date"]
    );
    let definition = Definition::new(vec![], vec!["id".into()], Layout::Flat);
    let (start, end, format, dialect) = ("from".into(), "to".into(), FileFormat::Csv, Dialect::escaped_tabs());
    let schema = Schema::new(Definition { columns, start, end, format, dialect, ..definition }).unwrap();
    let text = format::read_rows("t.csv", &stored, &schema).unwrap();
    assert_eq!(*text, *b"\\N\t1\ttwo\\nlines\t2019-01-01\n\\N\t2\t\t2019-01-01\n\\N\t3\t\\N\t2019-01-02\n");
    assert_eq!(*text, described.sample);
    assert_eq!(lines(&text).map(|(offset, _)| text.line_at(offset)).collect::<Vec<_>>(), [4, 7, 8]);
    assert!(format::write_rows(&text, &schema).is_err());
}

#[test]
fn large_unpacked_text_reads_whole() {
    let rows: String = (0..60_000).map(|id| format!("{id}\tsome words to fill the line\n")).collect();
    let content = format::read_content("x.gz", &super::gzip(rows.as_bytes()).into(), None).unwrap();
    assert!(*content.text == *rows.as_bytes());
}
