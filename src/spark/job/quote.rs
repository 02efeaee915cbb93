//! Names and values as SQL.
//!
//! Before a statement is parsed, the client cuts the file at semicolons and fills in `${…}`, and neither step
//! knows all of SQL's quoting. So a literal has none of those characters, and a name that has them is refused.

use std::str::FromStr;

use crate::error::{Error, Result};
use crate::model::{Column, ColumnType};
use crate::wording::quoted;

/// `table` or `database.table`.
#[derive(Clone, Debug)]
pub struct TableName {
    database: Option<String>,
    table: String,
}

impl FromStr for TableName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_word = |part: &str| !part.is_empty() && part.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_');
        let (database, table) = text.split_once('.').map_or((None, text), |(database, table)| (Some(database), table));
        if !is_word(table) || !database.is_none_or(is_word) {
            let name = quoted(text.as_bytes());
            return Err(Error::new(format!("{name} is not TABLE or DATABASE.TABLE in letters, digits and `_`")));
        }
        Ok(Self { database: database.map(Into::into), table: table.into() })
    }
}

impl TableName {
    pub(super) fn database(&self) -> Option<String> {
        self.database.as_ref().map(|database| format!("`{database}`"))
    }

    pub(super) fn sql(&self) -> String {
        format!("{}`{}`", self.database().map_or(String::new(), |database| database + "."), self.table)
    }

    /// For messages.
    pub(super) fn plain(&self) -> String {
        self.sql().replace('`', "")
    }

    pub(super) fn with_suffix(&self, suffix: &str) -> Self {
        Self { database: self.database.clone(), table: format!("{}{suffix}", self.table) }
    }
}

/// A column's name.
pub fn name(name: &str) -> Result<String> {
    let breaks = |c: char| c.is_control() || matches!(c, ';' | ',' | ':' | '\'' | '"' | '\\');
    if name.contains(breaks) || ["${", "--", "/*"].iter().any(|mark| name.contains(mark)) {
        return Err(Error::new(format!("the column name {} cannot be written in Hive's SQL", quoted(name.as_bytes())))
            .hint(r#"rename it, without ; , : ' " \ ${ -- /* or control characters"#));
    }
    Ok(format!("`{}`", name.replace('`', "``")))
}

/// A string literal, with the escapes that Hive and Spark share.
pub fn text(text: &str) -> String {
    let mut literal = String::from("'");
    for c in text.chars() {
        match c {
            '\\' | '\t' | '\n' => literal.extend(c.escape_default()),
            '\'' | '"' | ';' | '$' | '\0'..' ' | '\x7f' => literal += &format!("\\{:03o}", c as u32),
            c => literal.push(c),
        }
    }
    literal + "'"
}

pub fn literal(value: Option<&str>) -> String {
    value.map_or("NULL".into(), text)
}

/// SQL as a literal that can still be read. Its own literals are quoted already, so it has no `;` or `${`.
pub fn statement(sql: &str) -> String {
    format!("'{}'", sql.replace('\\', r"\\").replace('\'', r"\'"))
}

/// A column's type. Those that lalian only carries are as the user spelled them.
pub fn kind(column: &Column) -> Result<String> {
    let spelled = column.kind.to_string();
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_<>(),: ".contains(c);
    if matches!(column.kind, ColumnType::Other(_)) && (spelled.contains("opaque") || !spelled.chars().all(is_plain)) {
        let (name, kind) = (quoted(column.name.as_bytes()), quoted(spelled.as_bytes()));
        return Err(Error::new(format!("column {name} has the type {kind}, which Hive lacks"))
            .hint("give the table's types with `--ddl FILE`"));
    }
    Ok(spelled)
}
