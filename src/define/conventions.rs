//! How a table's rows write their times: the open marker, and what an end means.

use std::collections::HashMap;

use super::partitions::{is_far_off, pairs};
use super::sample::most_common;
use crate::model::{Ends, Fields, Key, Moment, Schema, Spelled, Value};
use crate::store::StoredFile;

/// A sampled row, with its file.
pub(super) type Sampled<'a> = (&'a StoredFile, Fields<'a>);

fn stored_end<'a>(schema: &Schema, (file, fields): &Sampled<'a>) -> Value<'a> {
    match schema.end_at {
        Some(at) => schema.value(fields, at),
        None => pairs(&file.path).pop()?.1.map(|end| end.into_bytes().into()),
    }
}

fn is_open(end: &Value<'_>) -> bool {
    end.as_ref().is_none_or(|end| end.is_empty() || is_far_off(end))
}

/// The usual end of the open rows, if any row is open. `Some(None)` is NULL.
pub(super) fn open_marker(schema: &Schema, rows: &[Sampled<'_>]) -> Option<Option<String>> {
    let whole = rows.iter().filter(|(_, fields)| fields.count() >= schema.required_fields);
    let open = whole.map(|row| stored_end(schema, row)).filter(is_open);
    most_common(open).map(|end| end.map(|end| String::from_utf8_lossy(&end).into_owned()))
}

/// Whether more closed versions are followed by one that starts on their end, or by one that starts just after it.
pub(super) fn ends(schema: &Schema, rows: &[Sampled<'_>]) -> Option<Ends> {
    let (mut starts, mut closed) = (HashMap::<(Key, Moment), usize>::new(), Vec::new());
    for row in rows {
        let Some(start) = row.1.get(schema.start_at).and_then(Moment::parse) else { continue };
        let key = schema.key_of(row.1.line());
        let end = stored_end(schema, row).filter(|end| !is_far_off(end)).and_then(|end| Spelled::parse(&end));
        closed.extend(end.map(|end| (key.clone(), start, end)));
        *starts.entry((key, start)).or_default() += 1;
    }
    let lead = |(key, start, end): &(Key, Moment, Spelled)| {
        let another_starts =
            |at: Moment| starts.get(&(key.clone(), at)).is_some_and(|&count| count > usize::from(at == *start));
        i64::from(another_starts(end.moment)) - i64::from(another_starts(end.next()))
    };
    let is_last_second = |end: &Spelled| end.has_time() && end.next().is_date();
    match closed.iter().map(lead).sum::<i64>() {
        1.. => Some(Ends::Exclusive),
        ..0 => Some(Ends::Inclusive),
        0 => (!closed.is_empty() && closed.iter().all(|(_, _, end)| is_last_second(end))).then_some(Ends::Inclusive),
    }
}

/// The newest partition, if each date's partition is a whole copy of the table on that date.
pub(super) fn newest_copy(schema: &Schema, rows: &[Sampled<'_>]) -> Option<String> {
    let dated = |row: &Sampled<'_>| {
        let day = Moment::parse(pairs(&row.0.path).first()?.1.as_ref()?.as_bytes())?;
        let start = Moment::parse(row.1.get(schema.start_at)?)?;
        is_open(&stored_end(schema, row)).then_some((day, start.date()))
    };
    let open: Vec<(Moment, Moment)> = rows.iter().filter_map(dated).collect();
    let (oldest, newest) = (open.iter().min()?.0, open.iter().max()?.0);
    // In a table that is partitioned by some date of its rows, a version can start after its partition's.
    let are_copies = oldest < newest
        && open.iter().all(|&(day, start)| start <= day.plus_days(1))
        && open.iter().any(|&(day, start)| day == newest && start <= oldest);
    let row = rows.iter().find(|row| dated(row).is_some_and(|(day, _)| day == newest)).filter(|_| are_copies)?;
    row.0.path.split('/').next().map(Into::into)
}
