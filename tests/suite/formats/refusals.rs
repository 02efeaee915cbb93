//! Files that are broken or have two readings: each refusal says where, why, and what settles it.

use super::{gzip, merged, refused, with_table};

const COLUMNS: &str = "id,day:date,note";

#[test]
fn a_header_never_becomes_a_row_nor_a_row_a_title() {
    for (content, phrases) in [
        ("1,2019-02-01,a\n", ["x:1", "--header no"]),
        ("编号\t日期\t备注\n1\t2019-02-01\ta\n", ["x:1", "may be a header"]),
        ("key\twhen\tnote\n", ["x:1", "--header yes"]),
        ("1,2019-02-01,a\nid,day,note\n2,2019-02-01,b\n", ["x:1", "on line 2"]),
        ("\nid,day,note,Note\n", ["x:2", "`Note` twice"]),
        ("id\tdate\tremark\n1\t2019-02-01\ta\n", ["new: `date`, `remark`; absent: `day`, `note`", "--evolve"]),
        ("id,day,note,\n1,2019-02-01,a,b\n", ["x:2", "field 4 holds `b`"]),
    ] {
        refused(COLUMNS, "x", content, "", &phrases);
    }
    refused("id,v", "x", "编号\t状态\n001\t创建\n", "", &["x:1", "may be a header"]);
    refused("id,v", "x", "id,v\n1,a\n\"v\",id\nb,2\n", "", &["x:3", "second header"]);
    refused("id,v,w", "x", "key,,\n1,a,b\n2,a,b\n", "--header yes", &["x:2", "looks like a row"]);
}

#[test]
fn broken_rows_are_named_by_line() {
    for (rows, phrases) in [
        ("1,,\"open\n2,,b\n", ["x:2", "never closes"]),
        ("1,,\"open\n2,,\"b\"\n", ["x:2", "does not close"]),
        ("1,,\"a\nb\"\n2,2019-0", ["x:4", "2 fields, not 3"]),
        ("1,\"open,\n2,,5\"\n", ["x:2", "takes in the next 1 line"]),
        ("1,2019-02-30,a\n", ["x:2, column day", "not a valid date"]),
        ("1,01/02/2019,a\n", ["x:2, column day", "--dates dmy"]),
        (",2019-02-01,a\n", ["x:2, column id", "NULL or empty"]),
    ] {
        refused(COLUMNS, "x", format!("id,day,note\n{rows}"), "", &phrases);
    }
    assert_eq!(merged(COLUMNS, "x", "id,day,note\n1,,\"open\n2,,b\n", "--skip-bad-rows"), [r"2 \N b"]);
}

#[test]
fn a_number_is_never_guessed_rounded_or_cut() {
    refused("id,n:double", "x", "id;n\n1;1.234\n", "", &["x:2, column n", "--decimal comma"]);
    refused("id,n:double", "x", "id,n\n1,\"1,234\"\n", "", &["x:2, column n", "--decimal point"]);
    refused("id,n:double", "x", "id\tn\n1\t1.234\n2\t0,5\n", "", &["x:2, column n", "--decimal comma"]);
    refused("id,n:int", "x", "id,n\n1,35.000\n", "", &["x:2, column n", "--decimal comma"]);
    assert_eq!(merged("id,n:int,m:double", "x", "id\tn\tm\n1\t35.000\t0,5\n", ""), ["1 35000 0.5"]);
    assert_eq!(merged("id,n:double", "x", "id;n\n1;1.234\n2;0.5\n", ""), ["1 1.234", "2 0.5"]);
    refused("id,n:int,m:double", "x", "id,n,m\n1,1.200,0.5\n", "", &["x:2, column n", "not a valid int"]);
    refused("id:bigint,n", "x", "id,n\n1.23457E+11,a\n", "", &["x:2, column id", "lost digits"]);
    refused("id:varchar(3),n", "x", "id,n\n0010,a\n", "", &["x:2, column id", "too long for varchar(3)"]);
    assert_eq!(merged("id,n:int,m:int", "x", "id;n;m\n1;1.000;NULL\n", ""), [r"1 1000 \N"]);
}

#[test]
fn a_row_of_totals_is_no_key() {
    let rows = "id,n\nShell,1.5\nBP,\"1,000.25\"\n";
    refused("id,n", "x", format!("{rows}Total,1001.75\n,\n"), "", &["x:4", "total of those above"]);
    assert_eq!(merged("id,n", "x", format!("{rows}合计：,1001.75\n"), "--skip-bad-rows").len(), 2);
    assert_eq!(merged("id,n", "x", format!("{rows}Total,7\n"), "").len(), 3);
}

#[test]
fn bytes_that_are_no_text_never_become_replacement_characters() {
    let gbk = encoding_rs::GBK.encode("id,day,note\n1,,订单\n").0;
    refused(COLUMNS, "x", &gbk, "", &["x:2, column note", "--encoding"]);
    refused(COLUMNS, "x", [&gbk[..], b"2,,\x81\n"].concat(), "--encoding gbk", &["x:3, column note"]);
    refused("id,备注", "x", encoding_rs::GBK.encode("id,备注\n1,a\n").0, "--evolve", &["x:1", "--encoding"]);
    refused(COLUMNS, "x", &gbk, "--encoding klingon", &["no encoding `klingon`"]);
    let utf16: Vec<u8> = "1\t2019-02-01\ta\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    refused(COLUMNS, "x", &utf16, "", &["--encoding utf-16le"]);
    assert_eq!(merged(COLUMNS, "x", &utf16, "--encoding utf-16le"), ["1 2019-02-01 a"]);
}

#[test]
fn files_that_are_cut_or_of_another_kind() {
    let whole = gzip(b"1\t2019-02-01\ta\n");
    refused(COLUMNS, "x.gz", &whole[..whole.len() - 3], "", &["x.gz", "cut short"]);
    refused(COLUMNS, "x.xlsx", b"PK\x03\x04\x14\0", "", &["x.xlsx", "save the sheet as CSV"]);
    let sandbox = with_table(COLUMNS);
    sandbox.write("acid/delta_0000001_0000001/bucket_00000", "");
    sandbox.refused("merge t acid", &["transactional"]);
}

#[test]
fn input_past_a_limit() {
    let names: Vec<String> = (0..10_001).map(|index| format!("c{index}")).collect();
    refused("id", "x", format!("id,{}\n", names.join(",")), "--evolve", &["x:1", "limit of 10,000"]);
    let megabyte = gzip(&[b'a'; 1 << 20]);
    refused("id", "x.gz", megabyte.repeat(2000), "", &["x.gz", "limit of 64 MiB"]);
}

#[test]
fn the_guards_stop_what_a_spreadsheet_or_a_slip_did() {
    let sandbox = with_table("id,v");
    sandbox.write("a.csv", "id,v\n001,a\n002,b\n003,c\n");
    sandbox.ok("merge t a.csv --date 2019-03-01");
    sandbox.write("b.csv", "id,v\n1,a\n2,b\n3,c\n");
    sandbox.refused("merge t b.csv --date 2019-03-02", &["respell", "for `00", "--force"]);
    sandbox.refused("merge t a.csv --date 2919-03-02", &["after tomorrow", "--force"]);
    sandbox.write("c.csv", "id,v\n");
    sandbox.refused("merge t c.csv --date 2019-03-02 --mode full", &["delete 3 of 3", "--force"]);
}

#[test]
fn a_key_that_hive_would_cut_to_its_char_type_is_a_bad_row() {
    refused("id:char(3),v", "x.tsv", "001\ta\n0002\tb\n", "", &["x.tsv:2, column id", "too long for char(3)"]);
}
