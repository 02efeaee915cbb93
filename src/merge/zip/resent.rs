//! Most of a full batch is the open rows again. Equal bytes need no parsing, so those are sifted out before the zip.

use crate::model::{Moment, Row, key_order};
use crate::sort::{Group, Sorted, Sorter};
use crate::store::Table;

/// Whether `stored` is an open version with just the values of `sent`.
#[inline(always)]
pub fn is_resent(table: &Table, stored: Row<'_>, sent: &[Row<'_>]) -> bool {
    let ([sent], schema) = (sent, table.schema()) else { return false };
    let width = schema.data[schema.data.len() - 1] + 1;
    if width > schema.data.len() {
        // A column was added after the start, so the two rows differ in the middle.
        return schema.same_values(stored.text, sent.text) && table.version(stored).is_ok_and(|it| it.is_open());
    }
    let Some([delimiter, stamps @ ..]) = stored.text.strip_prefix(sent.text) else { return false };
    let end = match schema.end_at {
        None => table.partition_at(stored.place).end,
        Some(at) => schema
            .with_fields(stamps, |fields| fields.get(at - width))
            .and_then(|raw| schema.read_end(Some(raw).filter(|raw| !schema.dialect.is_null(raw)))),
    };
    *delimiter == schema.dialect.delimiter && end == Some(Moment::OPEN)
}

/// What is left of both sides without the keys whose only stored row was sent again, and how many those were.
/// `stored` is in key order.
pub fn sift<'a>(
    table: &Table,
    stored: impl Iterator<Item = Row<'a>>,
    batch: &Sorted<'a>,
) -> (Sorted<'a>, Sorted<'a>, u64) {
    let (mut stored_left, mut sent_left, mut resent) = (Sorter::default(), Sorter::default(), 0);
    let mut keep = |group: Group<'_, 'a>| {
        group.rows.iter().for_each(|&row| sent_left.push(row, |key| key.extend_from_slice(group.key)))
    };
    let mut groups = batch.groups();
    let mut next = groups.next();
    // A pair that matches, unless the next stored row has its key too.
    let (mut pair, mut key): (Option<(Row<'a>, Group<'_, 'a>)>, _) = (None, Vec::new());
    for row in stored {
        if let Some(group) = next.filter(|group| is_resent(table, row, group.rows)) {
            resent += u64::from(pair.replace((row, group)).is_some());
            next = groups.next();
            continue;
        }
        key.clear();
        table.schema().push_key_of(row.text, &mut key);
        match pair.take() {
            Some((paired, group)) if key_order(group.key, &key).is_eq() => {
                stored_left.push(paired, |out| out.extend_from_slice(&key));
                keep(group);
            }
            other => resent += u64::from(other.is_some()),
        }
        while let Some(group) = next.filter(|group| key_order(group.key, &key).is_le()) {
            keep(group);
            next = groups.next();
        }
        stored_left.push(row, |out| out.extend_from_slice(&key));
    }
    next.into_iter().chain(groups).for_each(keep);
    (stored_left.sort(), sent_left.sort(), resent + u64::from(pair.is_some()))
}
