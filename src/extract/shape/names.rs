//! Column names as people spell them.

use std::collections::HashMap;

use crate::model::Schema;

/// Finds the table's data columns among a file's names.
pub struct Names<'a> {
    schema: &'a Schema,
    exact: HashMap<String, usize>,
    loose: HashMap<String, usize>,
}

impl<'a> Names<'a> {
    pub fn of(schema: &'a Schema) -> Self {
        // Reversed, so that the first of two like names wins.
        let by = |spelling: fn(&str) -> String| {
            schema.data.iter().rev().map(|&at| (spelling(schema.name(at)), at)).collect()
        };
        Self { schema, exact: by(str::to_lowercase), loose: by(loose) }
    }

    pub fn schema(&self) -> &'a Schema {
        self.schema
    }

    /// Whether any of these names means a column.
    pub fn knows_any(&self, names: &[impl AsRef<str>]) -> bool {
        self.find(names).iter().any(Option::is_some)
    }

    /// The position of the column that each name means. No column is meant twice.
    pub fn find(&self, names: &[impl AsRef<str>]) -> Vec<Option<usize>> {
        let (mut found, mut is_taken) = (vec![None; names.len()], vec![false; self.schema.columns.len()]);
        // Hive's own headers say `orders.order_id`.
        let table = names.first().and_then(|name| name.as_ref().split_inclusive('.').next());
        let table =
            table.filter(|table| table.ends_with('.') && names.iter().all(|name| name.as_ref().starts_with(table)));
        let mut find_by = |meaning: &dyn Fn(&str) -> Option<usize>| {
            for (name, found) in names.iter().zip(&mut found).filter(|(_, found)| found.is_none()) {
                *found = meaning(name.as_ref()).filter(|&at| !std::mem::replace(&mut is_taken[at], true));
            }
        };
        find_by(&|name| self.exact.get(&name.to_lowercase()).copied());
        find_by(&|name| self.loose.get(&loose(name)).copied());
        find_by(&|name| self.loose.get(&loose(name.strip_prefix(table?)?)).copied());
        found
    }
}

/// `Order ID`, `OrderId` and `order_id` are one name.
pub fn loose(name: &str) -> String {
    name.chars().filter(|&c| !c.is_whitespace() && !matches!(c, '_' | '-')).flat_map(char::to_lowercase).collect()
}
