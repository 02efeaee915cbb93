//! What a `CREATE TABLE` statement says of a table's files.

mod statement;

use std::path::Path;

use self::statement::{Statement, statements};
use crate::error::{AtPath, Error, Result};
use crate::extract::ReadOptions;
use crate::model::{Column, Dialect, FileFormat};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ddl {
    /// The fields of a stored row.
    pub columns: Vec<Column>,
    /// The partition keys, outermost first.
    pub partitions: Vec<String>,
    pub format: FileFormat,
    pub dialect: Dialect,
    /// How many lines Hive skips at the start of each text file, and at its end.
    header_lines: usize,
    footer_lines: usize,
    /// That of the text files, unless it is UTF-8.
    encoding: Option<String>,
    is_bucketed: bool,
}

impl Ddl {
    /// Reads a file's only `CREATE TABLE` or, where it has several, the one for the table in the directory `table`.
    pub fn read(path: &Path, table: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).at_path(path)?;
        let table = table.canonicalize().unwrap_or_else(|_| table.into());
        let name = table.file_name().unwrap_or_default().to_string_lossy();
        Self::parse(&encoding_rs::UTF_8.decode(&bytes).0, &name).map_err(|error| error.or_at(path.display()))
    }

    pub fn parse(sql: &str, table: &str) -> Result<Self> {
        const HINT: &str = "give a file with the table's CREATE TABLE statement, as SHOW CREATE TABLE prints it";
        let found = statements(sql).map_err(|cause| Error::new(cause).hint(HINT))?;
        let named = found.iter().rfind(|statement| statement.name.eq_ignore_ascii_case(table));
        match (named, &found[..]) {
            (Some(statement), _) | (None, [statement]) => Self::of(statement),
            (None, []) => Err(Error::new("it has no CREATE TABLE with a list of columns").hint(HINT)),
            (None, _) => {
                let names: Vec<&str> = found.iter().map(|statement| &*statement.name).collect();
                Err(Error::new(format!("it creates {}, and none of them is `{table}`", names.join(", ")))
                    .hint("give a file with only this table's statement"))
            }
        }
    }

    fn of(statement: &Statement) -> Result<Self> {
        let formats: Vec<FileFormat> = statement.storage.iter().map(|it| format_of(it)).collect::<Result<_>>()?;
        if statement.is_on("transactional") {
            return Err(unreadable("transactional (ACID)"));
        }
        let format = formats.first().copied().unwrap_or_default();
        let of_text = |name| statement.property(name).filter(|_| format == FileFormat::Text);
        let count = |name| of_text(name).and_then(|count| count.trim().parse().ok()).unwrap_or(0);
        let is_utf8 = |label: &str| encoding_rs::Encoding::for_label(label.as_bytes()) == Some(encoding_rs::UTF_8);
        // Spark's own tables list their partition keys among the columns.
        let stored = statement.columns.iter().filter(|(name, _)| !statement.partitions.contains(&name.to_lowercase()));
        Ok(Self {
            columns: stored.map(|(name, kind)| column(name, kind)).collect::<Result<_>>()?,
            partitions: statement.partitions.clone(),
            format,
            dialect: dialect_of(statement),
            header_lines: count("skip.header.line.count"),
            footer_lines: count("skip.footer.line.count"),
            encoding: of_text("serialization.encoding").filter(|label| !is_utf8(label)).map(Into::into),
            is_bucketed: statement.is_bucketed,
        })
    }

    /// How to read a source that has this DDL. What the user has `given` comes first.
    pub fn read_options(self, given: ReadOptions) -> Result<ReadOptions> {
        if self.header_lines > 1 && given.header.is_none() {
            return Err(Error::new(format!("the source's DDL has {} lines of header", self.header_lines))
                .hint("add `--header yes` if the last of them names the columns; otherwise remove all but that one"));
        }
        if self.footer_lines > 0 {
            return Err(Error::new("the source's DDL has a footer, whose lines would be merged as rows")
                .hint("remove the footer from the files, and skip.footer.line.count from the DDL"));
        }
        Ok(ReadOptions {
            is_hive_text: self.header_lines > 0,
            header: given.header.or((self.header_lines > 0).then_some(true)),
            encoding: given.encoding.or(self.encoding),
            dialect: Some(self.dialect),
            columns: Some(self.columns),
            ..given
        })
    }

    /// Refuses a table in which Hive would misread the files that lalian writes.
    pub(super) fn check_writable(&self) -> Result<()> {
        let (cause, hint) = if self.header_lines > 0 || self.footer_lines > 0 {
            (
                "Hive would skip the first or the last rows of each file that lalian wrote",
                "copy the rows to a table with no skip.header.line.count or skip.footer.line.count",
            )
        } else if self.encoding.is_some() {
            (
                "the table's text is not UTF-8, and lalian's is",
                "copy the rows to a table with no serialization.encoding",
            )
        } else if self.is_bucketed {
            (
                "the table is bucketed, and Hive would take each file that lalian wrote for a bucket",
                "run ALTER TABLE … NOT CLUSTERED, and give the DDL that it has then",
            )
        } else {
            return Ok(());
        };
        Err(Error::new(cause).hint(hint))
    }
}

fn unreadable(what: &str) -> Error {
    Error::new(format!("the table is {what}, which lalian cannot read"))
        .hint("copy it to a table that is stored as delimited text, ORC or Parquet")
}

/// `storage` is a word such as `orc`, or the name of a Java class.
fn format_of(storage: &str) -> Result<FileFormat> {
    match storage.rsplit('.').next().unwrap_or(storage) {
        name if name.contains("storagehandler") => Err(unreadable(&format!("stored by {name}"))),
        name if name.contains("orc") => Ok(FileFormat::Orc),
        name if name.contains("parquet") => Ok(FileFormat::Parquet),
        name if ["text", "lazysimple", "hive"].iter().any(|word| name.starts_with(word)) => Ok(FileFormat::Text),
        name => Err(unreadable(&format!("stored as {name}"))),
    }
}

fn dialect_of(statement: &Statement) -> Dialect {
    // Hive reads a number as the byte with that value, and anything else as the low byte of its first character.
    let byte = |name| {
        let text = statement.property(name)?;
        text.parse().map(i8::cast_unsigned).ok().or(text.chars().next().map(|first| first as u8))
    };
    Dialect {
        delimiter: byte("field.delim").or(byte("serialization.format")).unwrap_or(1),
        null: statement.property("serialization.null.format").unwrap_or(r"\N").into(),
        escape: byte("escape.delim"),
        escape_crlf: statement.is_on("serialization.escape.crlf"),
    }
}

fn column(name: &str, kind: &str) -> Result<Column> {
    let kind = match &*kind.to_lowercase() {
        "long" => "bigint",
        "timestamp_ltz" => "timestamp",
        _ => kind,
    };
    Ok(Column { name: name.into(), kind: kind.parse()? })
}
