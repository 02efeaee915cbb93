//! Source order: which of a key's rows happened first, by `--order-by` and then by `--lifecycle`.

use std::cmp::Ordering;

use super::Schema;

/// What a row tells of its place in source order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rank {
    /// `None` for a NULL or empty `--order-by` value.
    pub order: Option<Vec<u8>>,
    /// `None` for a value that is not in the lifecycle.
    pub stage: Option<usize>,
}

impl Rank {
    /// `None` if the two rows leave their order undecided.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        let by_order = self.order.as_ref().zip(other.order.as_ref()).map(|(a, b)| a.cmp(b));
        let by_stage = self.stage.zip(other.stage).map(|(a, b)| a.cmp(&b));
        by_order.into_iter().chain(by_stage).find(|order| order.is_ne())
    }
}

impl Schema {
    pub fn rank(&self, row: &[u8]) -> Rank {
        let fields = self.split(row);
        let order = self.order_at.and_then(|at| {
            let text = self.value(&fields, at).filter(|text| !text.is_empty())?;
            let mut bytes = Vec::new();
            self.columns[at].kind.push_order(&text, &mut bytes).map(|()| bytes)
        });
        let stage = self.lifecycle_at.zip(self.lifecycle.as_ref()).and_then(|(at, lifecycle)| {
            let text = self.value(&fields, at)?;
            lifecycle.stages.iter().position(|stage| self.columns[at].kind.same_value(stage.as_bytes(), &text))
        });
        Rank { order, stage }
    }

    /// Puts one key's rows in source order, and keeps their given order where that decides nothing.
    /// Returns two different rows whose order is undecided, if there are any.
    pub fn sort_in_source_order<'a, T: Copy>(&self, rows: &mut [T], text: impl Fn(&T) -> &'a [u8]) -> Option<(T, T)> {
        let mut ranked: Vec<(Rank, T)> = rows.iter().map(|row| (self.rank(text(row)), *row)).collect();
        // A row without a value could go anywhere, so a column sorts only rows that all have one.
        if ranked.iter().all(|(rank, _)| rank.order.is_some()) {
            ranked.sort_by(|a, b| a.0.order.cmp(&b.0.order));
            ranked.chunk_by_mut(|a, b| a.0.order == b.0.order).for_each(sort_by_stage);
        } else {
            sort_by_stage(&mut ranked);
        }
        rows.iter_mut().zip(&ranked).for_each(|(row, ranked)| *row = ranked.1);

        let differ = |a: &T, b: &T| !self.same_values(text(a), text(b));
        let neighbours = ranked.iter().zip(ranked.iter().skip(1));
        let mut undecided = neighbours.filter(|(a, b)| a.0.compare(&b.0) != Some(Ordering::Less) && differ(&a.1, &b.1));
        let ordered = || ranked.iter().filter(|(rank, _)| rank.order.is_some());
        let mut contradicted =
            ordered().zip(ordered().skip(1)).filter(|(a, b)| a.0.order > b.0.order && differ(&a.1, &b.1));
        undecided.next().or_else(|| contradicted.next()).map(|(a, b)| (a.1, b.1))
    }
}

fn sort_by_stage<T>(ranked: &mut [(Rank, T)]) {
    if ranked.iter().all(|(rank, _)| rank.stage.is_some()) {
        ranked.sort_by_key(|(rank, _)| rank.stage);
    }
}
