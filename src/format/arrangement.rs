//! Which of a file's own columns is which of the table's.

use std::collections::HashMap;

use crate::error::{Error, Result};
use crate::model::{Column, partition_pair};

/// For each field of a line, the file's column that fills it. Columns that a file lacks at the end have no field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Arrangement(pub Vec<Option<usize>>);

impl Arrangement {
    pub fn same(columns: &[Column]) -> Result<Self> {
        Ok(Self((0..columns.len()).map(Some).collect()))
    }

    /// By name. Where names differ, as after Hive renames a column, by position, unless some name speaks against that.
    pub fn of(path: &str, own: &[Column], table: &[Column]) -> Result<Self> {
        let places: HashMap<String, usize> =
            table.iter().enumerate().map(|(at, column)| (column.name.to_lowercase(), at)).collect();
        // Some tools also store the partition's values in its files.
        let is_partition_key =
            |name: &str| path.split('/').filter_map(partition_pair).any(|(key, _)| key.eq_ignore_ascii_case(name));
        let found = own.iter().enumerate().map(|(index, column)| (index, places.get(&column.name.to_lowercase())));
        let found: Vec<_> = found.filter(|(index, at)| at.is_some() || !is_partition_key(&own[*index].name)).collect();
        if found.iter().enumerate().all(|(position, (_, at))| at.is_none_or(|&at| at == position)) {
            return Ok(Self(found.iter().map(|&(index, _)| Some(index)).collect()));
        }
        let mut fields = vec![None; found.iter().filter_map(|(_, at)| at.copied()).max().map_or(0, |last| last + 1)];
        for (index, at) in found {
            if at.is_none_or(|&at| fields[at].replace(index).is_some()) {
                return Err(Error::new(format!("the table has no place for the file's column `{}`", own[index].name))
                    .hint("give the table's columns with --ddl, or move the file out of the table"));
            }
        }
        Ok(Self(fields))
    }

    /// Lines that have only the fields at these positions, and NULL in those between.
    #[cfg(feature = "columnar")]
    pub fn only(self, kept: &[usize]) -> Self {
        let fields = self.0.into_iter().take(kept.iter().max().map_or(0, |last| last + 1));
        Self(fields.enumerate().map(|(at, field)| field.filter(|_| kept.contains(&at))).collect())
    }
}

/// Old Hive versions name an ORC file's columns `_col0`, `_col1` and so on.
pub fn are_placeholders(columns: &[Column]) -> bool {
    columns.iter().enumerate().all(|(index, column)| column.name == format!("_col{index}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn arrange(own: &str) -> Option<Vec<Option<usize>>> {
        let columns = |names: &str| names.split(' ').map(Column::text).collect::<Vec<_>>();
        Some(Arrangement::of("dt=1/file", &columns(own), &columns("a b c")).ok()?.0)
    }

    #[test]
    fn names_decide_and_then_positions() {
        assert_eq!(arrange("C a"), Some(vec![Some(1), None, Some(0)]));
        assert_eq!(arrange("dt a b"), Some(vec![Some(1), Some(2)]));
        assert_eq!(arrange("_col0 _col1"), Some(vec![Some(0), Some(1)]));
        assert_eq!(arrange("a renamed c"), Some(vec![Some(0), Some(1), Some(2)]));
        assert_eq!(arrange("a extra b c"), None);
        assert_eq!(arrange("a a"), None);
    }
}
