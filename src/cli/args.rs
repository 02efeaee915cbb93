//! Arguments that several commands take.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::console::Console;
use crate::audit::Kind;
use crate::define::{self, Ddl, Options};
use crate::error::{Error, Result};
use crate::extract::ReadOptions;
use crate::model::{Ends, Mode, Moment};
use crate::output::{Encoding, Format};
use crate::query::browse::ensure_read_whole;
use crate::spark::engine::Spark;
use crate::store::{OWN_DIRECTORY, Table, Writer};
use crate::wording::{CUT_SHORT, shell_path, shell_word};

/// A parser for one of a few words.
pub fn one_of<T: Copy + Send + Sync + 'static>(
    choices: &'static [(&'static str, T)],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.iter().map(|choice| choice.0))
        .map(|word| choices.iter().find(|choice| choice.0 == word).expect("clap has checked the word").1)
}

pub const FORMATS: &[(&str, Format)] =
    &[("table", Format::Table), ("tsv", Format::Tsv), ("csv", Format::Csv), ("json", Format::Json)];
pub const MODES: &[(&str, Mode)] = &[("incremental", Mode::Incremental), ("full", Mode::Full)];
const ENDS: &[(&str, Ends)] = &[("exclusive", Ends::Exclusive), ("inclusive", Ends::Inclusive)];

pub fn kinds() -> impl TypedValueParser<Value = Kind> {
    PossibleValuesParser::new(Kind::ALL.map(Kind::name))
        .map(|word| Kind::ALL.into_iter().find(|kind| kind.name() == word).expect("clap has checked the word"))
}

pub fn date(text: &str) -> Result<Moment> {
    match text.parse::<Moment>()? {
        moment if moment.ymd().0 == 9999 => {
            Err(Error::new("the year 9999 marks open versions, and is no date of a batch"))
        }
        moment if moment.is_date() => Ok(moment),
        _ => Err(Error::new("give a date, with no time of day")),
    }
}

fn delimiter(text: &str) -> Result<u8> {
    match (text, text.as_bytes()) {
        (r"\t" | "tab", _) => Ok(b'\t'),
        (r"\001" | r"\x01" | r"\u0001" | "^A", _) => Ok(1),
        (_, &[byte]) if !matches!(byte, b'"' | b'\n' | b'\r') => Ok(byte),
        _ => Err(Error::new(r"give one ASCII character, `\t` or `\001`")),
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// How to print results; json is one object a line
    #[arg(long, value_parser = one_of(FORMATS), default_value = "table")]
    pub format: Format,
    /// Leave out the line of column names
    #[arg(long)]
    pub no_header: bool,
}

impl OutputArgs {
    pub fn encoding(&self, names: impl IntoIterator<Item = impl Into<String>>) -> Encoding {
        Encoding::new(self.format, !self.no_header, names)
    }
}

/// What a table's files cannot tell.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Describing the table")]
pub struct TableArgs {
    /// The key columns [default: the first column]
    #[arg(long, value_name = "COLS", value_delimiter = ',')]
    pub key: Option<Vec<String>>,
    /// The column with each version's start
    #[arg(long, value_name = "COL")]
    pub start: Option<String>,
    /// The column with each version's end
    #[arg(long, value_name = "COL")]
    pub end: Option<String>,
    /// Whether an end is the first day after a version, or its last day
    #[arg(long, value_parser = one_of(ENDS))]
    pub ends: Option<Ends>,
    /// A file with the table's CREATE TABLE statement
    #[arg(long, value_name = "FILE")]
    pub ddl: Option<PathBuf>,
}

impl TableArgs {
    pub fn options(self) -> Options {
        let Self { key, start, end, ends, ddl } = self;
        Options { key, start, end, ends, ddl, ..Options::default() }
    }

    /// The flags that were given, each after a space, so that a suggested command reads the table in the same way.
    pub fn as_typed(&self) -> String {
        let flags = [
            ("key", self.key.as_ref().map(|columns| shell_word(&columns.join(",")))),
            ("start", self.start.as_deref().map(shell_word)),
            ("end", self.end.as_deref().map(shell_word)),
            ("ends", self.ends.map(|ends| ends.to_string())),
            ("ddl", self.ddl.as_deref().map(shell_path)),
        ];
        flags.into_iter().filter_map(|(name, value)| Some(format!(" --{name} {}", value?))).collect()
    }

    /// Opens a table to read it, and says what was assumed.
    pub fn open(self, root: &Path, console: &Console) -> Result<Table> {
        let opened = define::open(root, &self.options())?;
        console.tell_assumed(&opened.assumed);
        if opened.table.is_interrupted() {
            console.warn(format!("{CUT_SHORT}, such as `{}`", console.command("compact")));
        }
        Ok(opened.table)
    }

    /// As [`TableArgs::open`], and locks the table for the command `purpose`, unless that is `None` for a dry run.
    pub fn open_to_change(
        self,
        root: &Path,
        purpose: Option<&str>,
        console: &Console,
    ) -> Result<(Table, Option<Writer>)> {
        let Some(purpose) = purpose else { return Ok((self.open(root, console)?, None)) };
        // A table without a definition is read first, so that a wrong path is left untouched.
        let locked = root.join(OWN_DIRECTORY).is_dir().then(|| Writer::lock(root, purpose)).transpose()?;
        let table = self.open(root, console)?;
        ensure_read_whole(&table, root)?;
        let writer = locked.map_or_else(|| Writer::lock(root, purpose), Ok)?;
        Ok((table, Some(writer)))
    }
}

/// What an extract's files cannot tell.
#[derive(clap::Args)]
#[command(next_help_heading = "Reading extracts")]
pub struct ExtractArgs {
    /// The text's encoding, such as gbk [default: UTF-8, or what a BOM says]
    #[arg(long, value_name = "E")]
    encoding: Option<String>,
    /// The character between fields [default: tab, \001, comma, semicolon or pipe, as found]
    #[arg(long, value_name = "C", value_parser = delimiter)]
    delimiter: Option<u8>,
    /// Whether the first line is a header [default: yes if it names the table's columns]
    #[arg(long, value_name = "ANSWER", value_parser = one_of(&[("yes", true), ("no", false)]))]
    header: Option<bool>,
    /// The order of day and month in dates such as 01/02/2019
    #[arg(long, value_name = "ORDER", value_parser = one_of(&[("dmy", true), ("mdy", false)]))]
    dates: Option<bool>,
    /// The decimal mark in numbers such as 1,234
    #[arg(long, value_name = "MARK", value_parser = one_of(&[("point", b'.'), ("comma", b',')]))]
    decimal: Option<u8>,
    /// A file with the CREATE TABLE of a headerless extract: its columns, delimiter, escapes and NULL
    #[arg(long, value_name = "FILE")]
    source_ddl: Option<PathBuf>,
}

impl ExtractArgs {
    /// `source` chooses the table, if the DDL has several.
    pub fn options(self, source: Option<&Path>) -> Result<ReadOptions> {
        let Self { encoding, delimiter, header, dates: day_first, decimal: decimal_mark, source_ddl } = self;
        let given = ReadOptions { encoding, delimiter, header, day_first, decimal_mark, ..ReadOptions::default() };
        match source_ddl {
            Some(path) => Ddl::read(&path, source.unwrap_or(Path::new("")))?.read_options(given),
            None => Ok(given),
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Beyond one machine")]
pub struct EngineArgs {
    /// Where the work runs; spark needs a text table on a path that the executors share
    #[arg(long, value_parser = ["native", "spark"], default_value = "native")]
    engine: String,
    /// A Spark setting on top of your configuration; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    conf: Vec<String>,
}

impl EngineArgs {
    pub fn spark(self) -> Result<Option<Spark>> {
        match (&*self.engine, self.conf.is_empty()) {
            ("spark", _) => Ok(Some(Spark { conf: self.conf })),
            (_, true) => Ok(None),
            _ => Err(Error::new("--conf is a setting for Spark").hint("add `--engine spark`")),
        }
    }
}
