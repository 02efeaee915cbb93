//! The `CREATE TABLE` with which Hive and Spark read a table's files as lalian does.

use super::quote::{self, TableName};
use crate::error::{AtPath, Error, Result};
use crate::model::{Definition, Dialect, FileFormat, Moment, partition_pairs};
use crate::store::Table;
use crate::wording::quoted;

const TEXT_SERDE: &str = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe";

/// `location` is where the cluster sees the table's directory, if that is not where this machine does.
pub fn create_table(table: &Table, name: &TableName, location: Option<&str>) -> Result<String> {
    let schema = table.schema();
    let storage = match schema.format {
        _ if table.root().is_file() => return Err(no_hive_table()),
        FileFormat::Csv => return Err(no_hive_table()),
        FileFormat::Text => text_storage(&schema.dialect),
        FileFormat::Orc => "STORED AS ORC".into(),
        FileFormat::Parquet => "STORED AS PARQUET".into(),
    };
    let columns = schema.columns.iter().map(|it| Ok(format!("  {} {}", quote::name(&it.name)?, quote::kind(it)?)));
    let columns = columns.collect::<Result<Vec<_>>>()?.join(",\n");
    // A table that is partitioned by something other than its end has only its directories to tell by.
    let keys = match partition(schema, Moment::OPEN) {
        none if none.is_empty() => table.partitions().last().map_or(none, |last| partition_pairs(&last.directory)),
        keys => keys,
    };
    let keys = keys.iter().map(|(key, _)| Ok(format!("{} string", quote::name(key)?))).collect::<Result<Vec<_>>>()?;
    let location = location.map_or_else(|| own_location(table), |given| Ok(given.into()))?;
    if location.contains(['*', '?', '[', ']', '{', '}', '\\']) {
        return Err(Error::new(format!("Hadoop would read the location {} as a pattern", quoted(location.as_bytes())))
            .hint(r"give --location a path without * ? [ ] { } or \, such as a link to the directory"));
    }

    let (mut sql, target) = (String::new(), name.sql());
    sql.extend(name.database().map(|database| format!("CREATE DATABASE IF NOT EXISTS {database};\n")));
    sql += &format!("CREATE EXTERNAL TABLE {target} (\n{columns}\n)\n");
    sql.extend((!keys.is_empty()).then(|| format!("PARTITIONED BY ({})\n", keys.join(", "))));
    sql += &format!("{storage}\nLOCATION {};\n", quote::text(&location));
    sql.extend((!keys.is_empty()).then(|| format!("MSCK REPAIR TABLE {target};\n")));
    Ok(sql)
}

pub(super) fn no_hive_table() -> Error {
    Error::new("an exported file is not a table that Hive can read exactly")
        .hint("name the directory of the table that it was exported from")
}

/// The keys and values of the partition for versions that end at `end`. A flat table has none.
pub(super) fn partition(definition: &Definition, end: Moment) -> Vec<(String, Option<String>)> {
    partition_pairs(&definition.directory_for(end))
}

/// With its scheme, because a cluster's default file system is seldom the local one.
fn own_location(table: &Table) -> Result<String> {
    let path = table.root().canonicalize().at_path(table.root())?;
    let not_text = || Error::new("the table's path is not UTF-8").hint("give --location another path to it");
    Ok(format!("file://{}", path.to_str().ok_or_else(not_text)?))
}

fn text_storage(Dialect { delimiter, null, escape, escape_crlf }: &Dialect) -> String {
    // Hive reads a number as the byte with that value. A digit needs that, as do bytes that a metastore cannot store.
    let byte = |byte: u8| match byte {
        0 | b'0'..=b'9' | 0x80.. => byte.cast_signed().to_string(),
        _ => char::from(byte).into(),
    };
    let properties = [
        ("field.delim", Some(byte(*delimiter))),
        ("escape.delim", escape.map(byte)),
        ("serialization.escape.crlf", escape_crlf.then(|| "true".into())),
        ("serialization.null.format", (null != r"\N").then(|| null.clone())),
    ];
    let set = |(key, value): (&str, Option<String>)| Some(format!("  '{key}' = {}", quote::text(&value?)));
    let properties: Vec<String> = properties.into_iter().filter_map(set).collect();
    format!(
        "ROW FORMAT SERDE '{TEXT_SERDE}'\nWITH SERDEPROPERTIES (\n{}\n)\nSTORED AS TEXTFILE",
        properties.join(",\n")
    )
}
