//! Which directory a version belongs in, and what a directory says about its rows.

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use super::{DateStyle, Definition, Moment};

/// The value in a directory's name that stands for NULL and for empty text.
pub const NULL_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";
/// Besides control characters, Hive writes these as `%XX` in a partition's name.
const ESCAPED: &str = "\"#%'*/:=?\\{[]^";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Layout {
    /// `KEY=ACTIVE/END=open marker` and `KEY=EXPIRE/END=date`. The end is not in the row.
    ActiveExpire { key: String, active: String, expire: String },
    /// No partitions.
    Flat,
    /// `KEY=OPEN` and `KEY=date of the row's end`.
    ByEnd { key: String, open: String, dates: DateStyle },
}

/// A directory of data files, and what its name claims.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partition {
    /// Relative to the table, and empty for a flat one.
    pub directory: String,
    /// The end as the directory spells it. `None` is NULL, or a directory that names no end.
    pub end_text: Option<String>,
    /// The end that the directory names, if it names a valid one.
    pub end: Option<Moment>,
}

impl Layout {
    pub fn active_expire() -> Self {
        Self::ActiveExpire { key: "dp".into(), active: "active".into(), expire: "expire".into() }
    }

    pub fn by_end(open: Option<&str>, dates: DateStyle) -> Self {
        Self::ByEnd { key: "dt".into(), open: open.unwrap_or("9999-12-31").into(), dates }
    }

    /// As `--layout` spells it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::ActiveExpire { .. } => "active-expire",
            Self::Flat => "flat",
            Self::ByEnd { .. } => "by-end",
        }
    }

    pub fn stores_end_in_row(&self) -> bool {
        !matches!(self, Self::ActiveExpire { .. })
    }
}

/// The key and the value of a `key=value` directory name. The value is `None` for NULL.
pub fn partition_pair(name: &str) -> Option<(String, Option<String>)> {
    let (key, value) = name.split_once('=')?;
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    Some((decode(key), (value != NULL_PARTITION).then(|| decode(value))))
}

/// Those of the partitions that a relative directory starts with, outermost first.
pub fn partition_pairs(directory: &str) -> Vec<(String, Option<String>)> {
    directory.split('/').map_while(partition_pair).collect()
}

fn partition_name(key: &str, value: Option<&str>) -> String {
    let escape =
        |c: char| if c.is_ascii_control() || ESCAPED.contains(c) { format!("%{:02X}", c as u8) } else { c.into() };
    let [key, value] = [key, value.filter(|value| !value.is_empty()).unwrap_or(NULL_PARTITION)]
        .map(|text| text.chars().map(escape).collect::<String>());
    format!("{key}={value}")
}

impl Definition {
    /// Reads a partition's directory, given relative to the table.
    pub fn partition(&self, directory: &str) -> Partition {
        let end_key = match &self.layout {
            Layout::ActiveExpire { .. } => Some(&self.end),
            Layout::ByEnd { key, .. } => Some(key),
            Layout::Flat => None,
        };
        let mut pairs = directory.split('/').filter_map(partition_pair);
        let value = end_key.and_then(|wanted| pairs.find(|(key, _)| key.eq_ignore_ascii_case(wanted))).map(|p| p.1);
        let end = value.as_ref().and_then(|value| match &self.layout {
            Layout::ByEnd { open, .. } if value.as_ref() == Some(open) => Some(Moment::OPEN),
            _ => self.read_end(value.as_deref().map(str::as_bytes)),
        });
        Partition { directory: directory.into(), end_text: value.flatten(), end }
    }

    /// The directory where a version that ends at `end` belongs.
    pub fn directory_for(&self, end: Moment) -> String {
        match &self.layout {
            Layout::Flat => String::new(),
            Layout::ActiveExpire { key, active, expire } => {
                let value = self.end_text(end).map(|text| String::from_utf8_lossy(&text).into_owned());
                let state = partition_name(key, Some(if end.is_open() { active } else { expire }));
                format!("{state}/{}", partition_name(&self.end.to_lowercase(), value.as_deref()))
            }
            Layout::ByEnd { key, open, .. } if end.is_open() => partition_name(key, Some(open)),
            Layout::ByEnd { key, dates, .. } => {
                let mut text = Vec::new();
                self.ends.written(end).date().spell(*dates, &mut text);
                partition_name(key, Some(&String::from_utf8_lossy(&text)))
            }
        }
    }

    /// The latest end that a row in this partition can have, if it lies where it belongs.
    pub fn latest_end(&self, partition: &Partition) -> Moment {
        match (partition.end, &self.layout) {
            // A day's partition also holds the timestamps of that day.
            (Some(end), Layout::ByEnd { .. }) if self.has_timestamps() => end.end_of_day(),
            (end, _) => end.unwrap_or(Moment::OPEN),
        }
    }
}
