//! Rows that runs wrote, and that another tool has since altered or lost.
//!
//! Only a count and a digest of each file are on record. So rows that were moved to other files or put in another
//! order are known to be whole, but among rows that were added, an altered one cannot be told.

use std::hash::Hasher;

use twox_hash::XxHash3_64;

use super::{Kind, Problem};
use crate::error::Result;
use crate::progress::Progress;
use crate::sort::Sorted;
use crate::store::{OutsideChange, OutsideKind, Scan, Selection, Table};
use crate::wording::{counted, grouped};

pub fn problems(table: &Table, progress: &Progress) -> Result<Vec<Problem>> {
    let (mut changes, mut problems) = (table.outside_changes(), Vec::new());
    changes.retain(|change| change.kind != OutsideKind::Added);
    changes.sort_by(|a, b| a.partition().cmp(b.partition()));
    for in_partition in changes.chunk_by(|a, b| a.partition() == b.partition()) {
        for (change, (rows, digest)) in in_partition.iter().zip(rows_now(table, in_partition, progress)?) {
            let wrote = counted(change.recorded_rows, "row");
            let verb = if change.kind == OutsideKind::Removed { "removed" } else { "rewrote" };
            let cause = match (&change.recorded, change.recorded_rows.checked_sub(rows)) {
                (None, _) => format!("another tool {verb} this file, in which a run wrote {wrote}"),
                (Some(_), Some(lost @ 1..)) => {
                    format!("another tool {verb} this file, and {} of the {wrote} that a run wrote went", grouped(lost))
                }
                (Some((.., recorded)), Some(0)) if *recorded != digest => {
                    format!("another tool {verb} this file, and altered some of the {wrote} that a run wrote")
                }
                _ => continue,
            };
            problems.push(Problem {
                kind: Kind::ChangedOutside,
                key: Vec::new(),
                rows: Vec::new(),
                file: Some(change.path.clone()),
                cause,
                run: None,
                repair: "none; if that was not meant, restore the file or merge the batches again with --force".into(),
                undecided: false,
            });
        }
    }
    Ok(problems)
}

/// For each changed file of one partition, the count and the digest of the other tool's rows in its range of keys.
fn rows_now(table: &Table, changes: &[OutsideChange], progress: &Progress) -> Result<Vec<(u64, u64)>> {
    let is_in_their_place = |&id: &usize| {
        let file = &table.files()[id];
        file.is_foreign() && table.partitions()[file.partition].directory == changes[0].partition()
    };
    let selection = Selection::of_files((0..table.files().len()).filter(is_in_their_place).collect());
    // The files that lalian writes in one partition share no key.
    let mut ranges: Vec<(&[u8], &[u8], usize)> = (changes.iter().enumerate())
        .filter_map(|(at, change)| change.recorded.as_ref().map(|(first, last, _)| (&first[..], &last[..], at)))
        .collect();
    ranges.sort_unstable();
    let as_written = |sorted: &Sorted<'_>| {
        let mut found = vec![(0, Vec::new()); changes.len()];
        for group in sorted.groups() {
            let range = ranges.get(ranges.partition_point(|&(_, last, _)| last < group.key));
            let Some(&(.., at)) = range.filter(|&&(first, ..)| first <= group.key) else { continue };
            let (rows, text) = &mut found[at];
            *rows += group.rows.len() as u64;
            for row in group.rows {
                text.extend_from_slice(row.text);
                text.push(b'\n');
            }
        }
        Ok(found)
    };
    let mut totals: Vec<(u64, XxHash3_64)> = changes.iter().map(|_| (0, XxHash3_64::new())).collect();
    Scan::new(table, &selection, progress)?.each_range("comparing", progress, as_written, |found| {
        for ((total, hasher), (rows, text)) in totals.iter_mut().zip(found) {
            *total += rows;
            hasher.write(&text);
        }
        Ok(())
    })?;
    Ok(totals.into_iter().map(|(rows, hasher)| (rows, hasher.finish())).collect())
}
