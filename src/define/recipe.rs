//! Which columns a table's change codes are the md5 of.

use rayon::prelude::*;

use super::sample::{Effort, Sample, spread};
use crate::error::Result;
use crate::model::{Fields, Schema};
use crate::store::Table;

/// A recipe that fits over half of all rows is all but sure to fit one of these.
const PROBES: usize = 8;
const JUDGES: usize = 1000;
/// Up to this many columns, other orders than the table's are tried too.
const REORDERED: usize = 7;

/// Whether the table's recipe gives over half of a sample of its stored codes. `None` if there is nothing to tell by.
pub fn recipe_fits(table: &Table) -> Result<Option<bool>> {
    let schema = table.schema();
    let Some(recipe) = schema.code_at.and(schema.hashed.as_ref()) else { return Ok(None) };
    let sample = Sample::of_table(table)?;
    let rows: Vec<Fields<'_>> = sample.lines().map(|(_, line)| schema.split(line)).collect();
    Ok((!rows.is_empty()).then(|| fits(schema, &Vec::from_iter(&rows), recipe)))
}

/// Whether the recipe gives over half of these rows' stored codes.
fn fits(schema: &Schema, rows: &[&Fields<'_>], recipe: &[usize]) -> bool {
    let judges = spread(rows, JUDGES);
    judges.iter().filter(|row| schema.code_fits(row, recipe)).count() * 2 > judges.len()
}

/// The recipe that fits the most rows, if that is over half. A wrong one can fit most: an order that was never
/// modified has the same code by its creation date. So the search goes on among the rows that the best so far misses.
pub(super) fn find(schema: &Schema, rows: &[&Fields<'_>], effort: Effort) -> Option<Vec<usize>> {
    const BATCH: usize = 1000;
    let most = match effort {
        Effort::Glance => 0,
        Effort::Quick => 20_000,
        Effort::Thorough => 500_000,
    };
    let (mut candidates, mut best, mut missed) = (candidates(&schema.data).take(most), None, rows.to_vec());
    while !missed.is_empty() {
        let batch: Vec<Vec<usize>> = candidates.by_ref().take(BATCH).collect();
        if batch.is_empty() {
            break;
        }
        let probes = spread(&missed, PROBES);
        let is_likely =
            |recipe: &Vec<usize>| probes.iter().any(|row| schema.code_fits(row, recipe)) && fits(schema, rows, recipe);
        for recipe in batch.into_par_iter().filter(is_likely).collect::<Vec<_>>() {
            let misses: Vec<_> = rows.par_iter().copied().filter(|row| !schema.code_fits(row, &recipe)).collect();
            if misses.len() < missed.len() {
                (best, missed) = (Some(recipe), misses);
            }
        }
    }
    best
}

/// Takes the later of two columns that are equal in every row, since a modification date follows a creation date.
/// Returns the one that was passed over, and the one that was taken.
pub(super) fn settle_twins(schema: &Schema, rows: &[&Fields<'_>], recipe: &mut [usize]) -> Option<(usize, usize)> {
    let unhashed: Vec<usize> = schema.data.iter().copied().filter(|at| !recipe.contains(at)).collect();
    recipe.iter_mut().find_map(|at| {
        let twin = *unhashed.iter().rfind(|&&twin| rows.iter().all(|row| row.get(twin) == row.get(*at)))?;
        let other = twin.min(*at);
        *at = twin.max(*at);
        Some((other, *at))
    })
}

/// The likeliest first: all columns, then all but a few or only a few, and then the same in other orders.
fn candidates(columns: &[usize]) -> impl Iterator<Item = Vec<usize>> {
    let count = columns.len();
    let sizes = (0..count).map(move |step| if step % 2 == 0 { count - step / 2 } else { 1 + step / 2 });
    let in_order = move || sizes.clone().flat_map(move |size| subsets(columns, size));
    let reordered = in_order().take_while(move |_| count <= REORDERED).flat_map(|subset| orders(&subset).split_off(1));
    in_order().chain(reordered)
}

fn subsets(items: &[usize], size: usize) -> impl Iterator<Item = Vec<usize>> {
    let advance = move |picks: &Vec<usize>| {
        let moved = (0..size).rfind(|&index| picks[index] < items.len() - size + index)?;
        Some(picks[..moved].iter().copied().chain(picks[moved] + 1..).take(size).collect())
    };
    std::iter::successors(Some((0..size).collect()), advance).map(|picks| picks.iter().map(|&at| items[at]).collect())
}

/// The given order is the first.
fn orders(items: &[usize]) -> Vec<Vec<usize>> {
    if items.len() <= 1 {
        return vec![items.to_vec()];
    }
    let starting_with = |first: usize| {
        let rest = [&items[..first], &items[first + 1..]].concat();
        orders(&rest).into_iter().map(move |rest| [&items[first..=first], &rest].concat())
    };
    (0..items.len()).flat_map(starting_with).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_choice_and_order_of_a_few_columns_is_tried_once() {
        let all: Vec<_> = candidates(&[0, 1, 2, 5]).collect();
        assert_eq!(all[0], [0, 1, 2, 5]);
        assert_eq!((all.len(), all.iter().collect::<HashSet<_>>().len()), (4 + 12 + 24 + 24, 64));
    }
}
