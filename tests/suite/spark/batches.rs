//! Batches as JSON objects, for both lalian and Spark to read.

use std::fs;

use serde_json::Value;

use crate::support::fixture;

/// Rows of `columns` from a text of lines, with `|` or a tab between values. `\N` is NULL.
pub fn rows(columns: &str, text: &str) -> Vec<Value> {
    let row = |line: &str| {
        let values = line.split(['|', '\t']).map(|value| Value::from(Some(value).filter(|value| *value != r"\N")));
        Value::Object(columns.split(',').map(String::from).zip(values).collect())
    };
    text.lines().map(row).collect()
}

/// Rows of `id`, `v` and `tail`, with every kind of text in `v` that Hive's format has trouble with.
pub fn awkward() -> Vec<Value> {
    let text = fs::read_to_string(fixture("hive/text_special_escaped_crlf/inserted.jsonl")).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn as_csv(columns: &str, rows: &[Value]) -> String {
    let field =
        |value: &Value| value.as_str().map_or(r"\N".into(), |text| format!("\"{}\"", text.replace('"', "\"\"")));
    let line = |row: &Value| columns.split(',').map(|name| field(&row[name])).collect::<Vec<_>>().join(",") + "\n";
    format!("{columns}\n{}", rows.iter().map(line).collect::<String>())
}

pub const TYPED_COLUMNS: &str =
    "id:bigint,b:boolean,vc:varchar(4),t:tinyint,f:float,d:double,de:decimal(20,9),day:date,ts:timestamp";
pub const TYPED_NAMES: &str = "id,b,vc,t,f,d,de,day,ts";
pub const TYPED_ROWS: &str = r"1|true|订单😀!|-128|1.1|1e7|0.000000001|9999-12-31|2019-02-03 10:00:00.123456
2|false||127|NaN|0.0001|-99999999999.5|1900-01-01|1960-01-01 10:00:00.25
3|\N|\N|\N|\N|\N|\N|\N|\N
-4|true|x|0|0|1500|0|2019-02-03|2019-02-03 00:00:00";
