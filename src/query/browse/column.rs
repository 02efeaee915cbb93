//! What a list shows of a key: one of its versions, and columns of that.

use std::borrow::Cow;

use crate::model::{Chain, ColumnType, Moment, Place, Schema, Value};
use crate::query::filter::Filter;
use crate::store::Table;

/// How a key stands at a moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shown {
    /// The version valid then or, for a deleted key, its last. `None` if the key has only malformed rows.
    pub version: Option<usize>,
    pub place: Place,
    pub is_deleted: bool,
    pub versions: usize,
    pub changed: Option<Moment>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Column {
    Data(usize),
    Versions,
    /// When the key last began, changed or ended.
    Changed,
}

impl Shown {
    /// `None` for a key that began later.
    #[inline]
    pub fn of(schema: &Schema, chain: &Chain<'_>, moment: Moment) -> Option<Self> {
        let valid = schema.states_at(chain, moment).next_back();
        let Some(version) = valid.or_else(|| chain.versions.iter().rfind(|version| version.start <= moment)) else {
            let place = chain.malformed.first().filter(|_| chain.versions.is_empty())?.row.place;
            return Some(Self { version: None, place, is_deleted: false, versions: 0, changed: None });
        };
        let has_ended = version.end <= moment && !version.is_open();
        Some(Self {
            version: chain.versions.iter().rposition(|other| other.row.place == version.row.place),
            place: version.row.place,
            is_deleted: valid.is_none(),
            versions: chain.versions.len(),
            changed: Some(if has_ended { version.end } else { version.start }),
        })
    }
}

impl Column {
    /// The key, then the status, then the other data columns, then those that are worked out.
    pub fn all(schema: &Schema, status: Option<usize>) -> Vec<Self> {
        let mut data = schema.key_at.clone();
        for at in status.iter().chain(&schema.data) {
            if !data.contains(at) {
                data.push(*at);
            }
        }
        data.into_iter().map(Self::Data).chain([Self::Versions, Self::Changed]).collect()
    }

    pub fn name(self, schema: &Schema) -> &str {
        match self {
            Self::Data(at) => schema.name(at),
            Self::Versions => "versions",
            Self::Changed => "changed",
        }
    }

    pub fn kind(self, schema: &Schema) -> &ColumnType {
        match self {
            Self::Data(at) => &schema.columns[at].kind,
            Self::Versions | Self::Changed => &ColumnType::Text,
        }
    }

    #[inline]
    pub fn value<'a>(self, table: &'a Table, shown: &Shown) -> Value<'a> {
        let schema = table.schema();
        match self {
            Self::Data(at) => schema.value(&schema.split(table.row_at(shown.place).text), at),
            Self::Versions => Some(Cow::Owned(shown.versions.to_string().into_bytes())),
            Self::Changed => shown.changed.map(|moment| Cow::Owned(moment.date().to_string().into_bytes())),
        }
    }

    pub fn text(self, table: &Table, shown: &Shown) -> Option<String> {
        self.value(table, shown).map(|value| String::from_utf8_lossy(&value).into_owned())
    }

    /// A filter for the keys with this value. For a date in `Changed`, all those that changed on it.
    pub fn term(self, schema: &Schema, value: Option<&str>) -> String {
        match (self, value) {
            (Self::Data(at), _) => Filter::term_for(schema, at, value),
            (Self::Changed, Some(date)) => format!("touched:{date}"),
            _ => format!("versions={}", value.unwrap_or("0")),
        }
    }
}
