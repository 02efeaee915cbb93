//! Every parser that lalian has of its own. The first byte picks one, and the second its options.

#![no_main]

use lalian::define::Ddl;
use lalian::extract::{Extract, ReadOptions, date_in_name, guess_columns};
use lalian::format::{self, Syntax};
use lalian::model::{Column, ColumnType, Definition, Dialect, FileFormat, Layout, Schema, Spelled, lines};
use lalian::progress::Progress;
use lalian::query::filter::Filter;
use lalian::sort::{Ranges, Scratch};
use lalian::store::StoredFile;

const TYPES: [&str; 8] = ["date", "timestamp", "tinyint", "bigint", "float", "double", "decimal(9,2)", "varchar(3)"];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [parser, choice, bytes @ ..] = input else { return };
    let (choice, text) = (usize::from(*choice), String::from_utf8_lossy(bytes));
    match parser % 10 {
        0 => quoted_rows(bytes, choice),
        1 => hive_lines(bytes),
        2 => value(bytes, choice),
        3 => drop(format::describe(["x.snappy", "x.lz4", "x.csv"][choice % 3], &bytes.to_vec().into())),
        4 => drop(format::read_rows("x.csv", &bytes.to_vec().into(), &schema(choice, FileFormat::Csv))),
        5 => extract(bytes.into(), choice),
        6 => extract([b"id;v;note\n1;", bytes, b";x\n"].concat(), choice),
        7 => drop(Filter::parse(&text, &schema(choice, FileFormat::Text))),
        8 => drop(Ddl::parse(&text, "t")),
        _ => drop((date_in_name(&text), text.parse::<ColumnType>(), Spelled::parse(bytes).map(Spelled::next))),
    }
});

fn kind(choice: usize) -> ColumnType {
    TYPES[choice % TYPES.len()].parse().unwrap()
}

fn schema(choice: usize, format: FileFormat) -> Schema {
    let columns = vec![Column::text("id"), Column { name: "v".into(), kind: kind(choice) }, Column::text("note")];
    Schema::new(Definition { format, ..Definition::new(columns, vec!["id".into()], Layout::Flat) }).unwrap()
}

fn quoted_rows(bytes: &[u8], choice: usize) {
    let syntax = Syntax { is_padded: choice & 1 == 1, ..Syntax::csv(b',') };
    let rows = |span| syntax.records(bytes, span).map(|record| (record.offset, record.raw, record.width()));
    assert!(syntax.chunks(bytes, 0, choice / 2 + 1).into_iter().flat_map(rows).eq(rows(0..bytes.len())));
}

fn hive_lines(bytes: &[u8]) {
    let dialect = Dialect::escaped_tabs();
    for (_, line) in lines(bytes) {
        let fields = dialect.split(line);
        for value in (0..fields.count()).map(|index| dialect.value(&fields, index)) {
            let mut field = Vec::new();
            dialect.encode(value.as_deref(), &mut field).unwrap();
            assert_eq!(dialect.value(&dialect.split(&field), 0), value);
        }
    }
}

fn value(bytes: &[u8], choice: usize) {
    let (kind, mut spelled, mut by_arithmetic) = (kind(choice), Vec::new(), Vec::new());
    if kind.spell(bytes, &mut spelled).is_some() && kind.is_typed() {
        kind.spell_number(kind.number(bytes).unwrap(), &mut by_arithmetic);
        assert_eq!(spelled, by_arithmetic);
    }
}

fn extract(bytes: Vec<u8>, choice: usize) {
    let file = StoredFile { path: "x".into(), stamp: Default::default(), bytes: bytes.into() };
    let options = ReadOptions {
        header: [None, None, Some(true), Some(false)][choice >> 3 & 3],
        evolve: choice & 32 != 0,
        encoding: (choice >> 6 == 3).then(|| "gbk".into()),
        skip_bad_rows: true,
        ..ReadOptions::default()
    };
    drop(guess_columns(&file, &["id".into()], &options));
    let schema = schema(choice, FileFormat::Text);
    if let Ok(extract) = Extract::open(&[file], &schema, &options, 1 << 20) {
        let ranges = Ranges::from_samples(Vec::new());
        extract.deal(&schema, &ranges, &Scratch::new(1 << 30), &Progress::default()).unwrap();
    }
}
