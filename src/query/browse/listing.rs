//! The chains that a view found, in the order in which they are shown.

use std::sync::Arc;

use super::catalog::CHAINS_AT_ONCE;
use super::{Catalog, ChainId};
use crate::error::Result;
use crate::model::{Chain, Key, Place};
use crate::parallel;
use crate::progress::Progress;

/// It grows a piece at a time, and a clone shares the pieces.
#[derive(Clone)]
pub struct Listing {
    catalog: Arc<Catalog>,
    pieces: Vec<Piece>,
    /// For each piece, how many chains there are up to its end.
    ends: Vec<usize>,
}

#[derive(Clone)]
pub struct Piece {
    /// A piece is shown after all those of its own rank or a lower one.
    rank: u8,
    chains: Chains,
}

#[derive(Clone)]
enum Chains {
    Listed(Arc<[ChainId]>),
    /// Read straight from the files, without waiting for the catalog.
    Loose(Arc<[Vec<Place>]>),
}

impl Piece {
    pub fn listed(rank: u8, ids: impl Into<Arc<[ChainId]>>) -> Self {
        Self { rank, chains: Chains::Listed(ids.into()) }
    }

    pub fn loose(chains: Vec<Vec<Place>>) -> Self {
        Self { rank: 0, chains: Chains::Loose(chains.into()) }
    }

    fn len(&self) -> usize {
        match &self.chains {
            Chains::Listed(ids) => ids.len(),
            Chains::Loose(chains) => chains.len(),
        }
    }

    #[inline]
    fn places<'a>(&'a self, catalog: &'a Catalog, index: usize) -> &'a [Place] {
        match &self.chains {
            Chains::Listed(ids) => catalog.places(ids[index]),
            Chains::Loose(chains) => &chains[index],
        }
    }
}

impl Listing {
    pub fn new(catalog: Arc<Catalog>) -> Self {
        Self { catalog, pieces: Vec::new(), ends: Vec::new() }
    }

    pub fn catalog(&self) -> &Arc<Catalog> {
        &self.catalog
    }

    pub fn len(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Adds a piece, and returns the positions that it took.
    pub fn add(&mut self, piece: Piece) -> std::ops::Range<usize> {
        let at = self.pieces.partition_point(|other| other.rank <= piece.rank);
        let (start, count) = (self.start_of(at), piece.len());
        if count > 0 {
            self.pieces.insert(at, piece);
            self.ends.insert(at, start);
            self.ends[at..].iter_mut().for_each(|end| *end += count);
        }
        start..start + count
    }

    fn start_of(&self, piece: usize) -> usize {
        piece.checked_sub(1).map_or(0, |before| self.ends[before])
    }

    /// The rows of the chain at a position. There is at least one.
    pub fn places(&self, position: usize) -> Option<&[Place]> {
        let at = self.ends.partition_point(|&end| end <= position);
        Some(self.pieces.get(at)?.places(&self.catalog, position - self.start_of(at)))
    }

    pub fn key(&self, position: usize) -> Option<Key> {
        self.places(position).map(|places| self.catalog.key_at(places[0]))
    }

    /// In a listing that is in key order, the first position whose key is not below this one.
    pub fn seek(&self, key: &Key) -> Option<usize> {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low + (high - low) / 2;
            if self.key(middle)? < *key { low = middle + 1 } else { high = middle }
        }
        (low < self.len()).then_some(low)
    }

    /// Where a key is, in whatever order the listing has.
    pub fn position(&self, key: &Key) -> Option<usize> {
        let id = self.catalog.find(key);
        self.pieces.iter().enumerate().find_map(|(at, piece)| {
            let index = match &piece.chains {
                Chains::Listed(ids) => id.and_then(|id| ids.iter().position(|&listed| listed == id)),
                Chains::Loose(chains) => chains.iter().position(|places| self.catalog.key_at(places[0]) == *key),
            };
            Some(self.start_of(at) + index?)
        })
    }

    /// Folds each piece's chains into a `T` in parallel, and hands those to `sink` in the listing's order.
    pub fn each_chain<'a, T: Send>(
        &'a self,
        stage: &'static str,
        progress: &Progress,
        start: impl Fn() -> T + Sync,
        visit: impl Fn(&mut T, &Chain<'a>) + Sync,
        mut sink: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let fold = |at: usize| {
            let (piece, mut folded, mut chain) = (&self.pieces[at], start(), Chain::default());
            for first in (0..piece.len()).step_by(CHAINS_AT_ONCE) {
                let chains = (first..piece.len().min(first + CHAINS_AT_ONCE)).map(|at| piece.places(&self.catalog, at));
                self.catalog.fetch(chains.clone());
                for places in chains {
                    self.catalog.read(places, &mut chain);
                    visit(&mut folded, &chain);
                }
            }
            Ok(folded)
        };
        progress.begin(stage, self.pieces.len());
        parallel::in_order(self.pieces.len(), fold, |folded| progress.step().and_then(|()| sink(folded)))
    }
}
