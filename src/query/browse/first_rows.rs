//! Something to look at while a large table that is not in key order is sorted.

use std::collections::BTreeMap;

use super::Piece;
use crate::error::Result;
use crate::model::{Key, Moment, Place};
use crate::store::{Selection, Table};

const ROWS: usize = 500;

/// The first rows of a file of open versions, as chains that may lack their other rows.
/// `None` where the real first rows come just as soon.
pub fn provisional_rows(table: &Table) -> Result<Option<Piece>> {
    let size = |&id: &usize| table.files()[id].stored.stamp.size as usize;
    let unsorted = Selection::all(table).unsorted_size(table);
    let open = Selection::valid_at(table, Moment::OPEN);
    let file = open.files().iter().copied().find(|id| size(id) > 0).filter(|_| unsorted > table.sizes().range);
    let Some(id) = file else { return Ok(None) };
    let mut chains = BTreeMap::<Key, Vec<Place>>::new();
    for row in table.rows_in(id, 0..table.text(id)?.len())?.take(ROWS) {
        chains.entry(table.schema().key_of(row.text)).or_default().push(row.place);
    }
    Ok(Some(Piece::loose(chains.into_values().collect())))
}
