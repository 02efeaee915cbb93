//! A chain that keeps its rows' fields, so that whoever reads it splits no row again.

use std::ops::Deref;

use super::Table;
use crate::model::{Chain, Fields, Row, Version};

/// It is filled again for each key, and keeps its memory.
#[derive(Default)]
pub struct SplitChain<'a> {
    chain: Chain<'a>,
    rows: &'a [Row<'a>],
    /// Each row's, and then some that an earlier key left.
    fields: Vec<Fields<'a>>,
}

impl<'a> SplitChain<'a> {
    /// Takes one key's rows, in file order.
    #[inline(always)]
    pub fn read(&mut self, table: &Table, rows: &'a [Row<'a>]) {
        if self.fields.len() < rows.len() {
            self.fields.resize_with(rows.len(), Fields::default);
        }
        let (schema, mut next) = (table.schema(), 0);
        self.rows = rows;
        self.chain.fill(
            rows.iter().copied(),
            #[inline(always)]
            |row| {
                let fields = &mut self.fields[next];
                next += 1;
                schema.dialect.split_into(row.text, fields);
                Version::read(schema, row, fields, table.partition_at(row.place))
            },
        );
    }

    /// Those of every row, malformed or not, in file order.
    #[inline]
    pub fn fields(&self) -> &[Fields<'a>] {
        &self.fields[..self.rows.len()]
    }

    #[inline]
    pub fn fields_of(&self, version: &Version<'_>) -> &Fields<'a> {
        &self.fields[self.rows[1..].partition_point(|row| row.place <= version.row.place)]
    }
}

impl<'a> Deref for SplitChain<'a> {
    type Target = Chain<'a>;

    fn deref(&self) -> &Chain<'a> {
        &self.chain
    }
}
