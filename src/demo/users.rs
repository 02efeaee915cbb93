//! A flat table of users with inclusive ends, from two daily increments.

use std::path::Path;

use super::{create, merge, write};
use crate::error::Result;
use crate::model::{Column, ColumnType, Definition, Layout, Mode};

const DAYS: [(&str, &str); 2] = [
    ("2020-01-01", include_str!("../../assets/demo/users-2020-01-01.tsv")),
    ("2020-01-02", include_str!("../../assets/demo/users-2020-01-02.tsv")),
];

pub fn build(warehouse: &Path) -> Result<()> {
    let (root, source) = (warehouse.join("user.db/dwd_dim_user_info"), warehouse.join("user.db/ods_user_info"));
    for (date, rows) in DAYS {
        write(&source.join(format!("dt={date}/000000_0")), rows)?;
    }
    let mut columns = ["id", "name", "banlance", "create_time", "modify_time"].map(Column::text);
    (columns[0].kind, columns[2].kind) = (ColumnType::Integer(64), ColumnType::Double);
    let definition = Definition {
        source: Some("../ods_user_info".into()),
        ..Definition::new(columns.into(), vec!["id".into()], Layout::Flat)
    };
    merge(&create(&root, definition)?, &root, &source, Mode::Incremental)
}
