//! How many of the listed keys have each value of a column.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::{Column, Listing, Shown, View};
use crate::error::Result;
use crate::model::{Chain, Value};
use crate::progress::Progress;

const KEPT: usize = 1_000;

#[derive(Debug, PartialEq, Eq)]
pub struct Frequencies {
    /// The commonest values, commonest first. `None` is NULL.
    pub top: Vec<(Option<String>, u64)>,
    pub distinct: usize,
    /// Deleted keys, whose last values are not counted unless the view asks for them.
    pub deleted: u64,
}

impl Frequencies {
    pub fn count<'a>(listing: &'a Listing, view: &View, column: Column, progress: &Progress) -> Result<Self> {
        let table = listing.catalog().table();
        let counts_deleted = view.asks_for_deleted() || !matches!(column, Column::Data(_));
        let (mut counts, mut deleted) = (HashMap::<Value<'a>, u64>::new(), 0);
        let visit = |(counts, deleted): &mut (HashMap<Value<'a>, u64>, u64), chain: &Chain<'a>| match Shown::of(
            table.schema(),
            chain,
            view.moment,
        ) {
            None | Some(Shown { version: None, .. }) => {}
            Some(shown) if shown.is_deleted && !counts_deleted => *deleted += 1,
            Some(shown) => *counts.entry(column.value(table, &shown)).or_default() += 1,
        };
        listing.each_chain("counting", progress, Default::default, visit, |part| {
            part.0.into_iter().for_each(|(value, count)| *counts.entry(value).or_default() += count);
            deleted += part.1;
            Ok(())
        })?;
        let mut ranked: Vec<_> = counts.into_iter().map(|(value, count)| (Reverse(count), value)).collect();
        let distinct = ranked.len();
        if distinct > KEPT {
            ranked.select_nth_unstable(KEPT);
            ranked.truncate(KEPT);
        }
        ranked.sort_unstable();
        let text = |value: Value<'_>| value.map(|value| String::from_utf8_lossy(&value).into_owned());
        Ok(Self { top: ranked.into_iter().map(|(count, value)| (text(value), count.0)).collect(), distinct, deleted })
    }
}
