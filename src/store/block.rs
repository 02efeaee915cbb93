//! One partition's edits, packed into small blocks.
//!
//! Rows are kept without their stamps, which are written only when the change is applied. So a plan takes no more
//! memory than the batch that it was made from, and a preview hashes nothing.

use crate::error::Result;
use crate::model::{Key, Moment, Place, Stamps};
use crate::sort::{BLOCK_SIZE, Held, Record, Records, Scratch, read_records};

/// The tag of a row to add, and of the stamps for those that follow. Any other tag is the place of a row to remove.
const ADD: u64 = u64::MAX;
const STAMPS: u64 = u64::MAX - 1;

/// Edits in key order. A key's edits are all in one block.
pub struct Block {
    pub first: Key,
    pub last: Key,
    pub records: Held,
}

#[derive(Clone, Copy)]
pub enum Edit<'a> {
    Remove(Place),
    Add(&'a [u8], Stamps),
}

#[derive(Default)]
pub struct BlockWriter {
    /// Each with the offset of its last record.
    full: Vec<(Records, usize)>,
    records: Records,
    last: usize,
    /// `None` at the start of a block, so that blocks can be joined.
    stamps: Option<Stamps>,
}

impl Edit<'_> {
    pub fn removed(&self) -> Option<Place> {
        if let Self::Remove(place) = *self { Some(place) } else { None }
    }
}

impl BlockWriter {
    #[inline]
    pub fn push(&mut self, key: &[u8], edit: Edit<'_>) {
        // Room is left for the rest of this key's edits, so that a block seldom has to grow.
        if self.records.size() > BLOCK_SIZE - BLOCK_SIZE / 16 && key_at(&self.records, self.last) != key {
            self.full.push((std::mem::replace(&mut self.records, Records::with_capacity(BLOCK_SIZE)), self.last));
            self.stamps = None;
        }
        self.last = self.records.size();
        match edit {
            Edit::Remove(place) => self.records.push(Record { key, text: &[], tag: place.to_bits() }),
            Edit::Add(text, stamps) => {
                if self.stamps.replace(stamps) != Some(stamps) {
                    self.records.push(Record { key, text: &write_stamps(stamps), tag: STAMPS });
                }
                self.records.push(Record { key, text, tag: ADD });
            }
        }
    }

    pub fn finish(mut self, scratch: &Scratch) -> Result<Vec<Block>> {
        self.full.push((self.records, self.last));
        let hold = |(records, last): (Records, usize)| {
            let [first, last] = [0, last].map(|offset| Key::from(key_at(&records, offset)));
            Ok(Block { first, last, records: scratch.hold(records.into_bytes())? })
        };
        self.full.into_iter().map(hold).collect()
    }
}

/// Each edit of a loaded block, with its key.
#[inline]
pub fn edits(block: &[u8]) -> impl Iterator<Item = (&[u8], Edit<'_>)> {
    let mut stamps = Stamps::default();
    read_records(block).filter_map(move |Record { key, text, tag }| match tag {
        STAMPS => {
            stamps = read_stamps(text)?;
            None
        }
        ADD => Some((key, Edit::Add(text, stamps))),
        place => Some((key, Edit::Remove(Place::from_bits(place)))),
    })
}

fn key_at(records: &Records, offset: usize) -> &[u8] {
    read_records(&records.as_bytes()[offset..]).next().map_or(&[], |record| record.key)
}

/// [`Moment::EARLIEST`] stands for a stamp that is not given.
fn write_stamps(Stamps { start, end, recode }: Stamps) -> Vec<u8> {
    let [start, end] = [start, end].map(|moment| moment.unwrap_or(Moment::EARLIEST).micros().to_le_bytes());
    [&start[..], &end, &[recode.into()]].concat()
}

fn read_stamps(text: &[u8]) -> Option<Stamps> {
    let (&[start, end], &[recode]) = text.as_chunks() else { return None };
    let moment =
        |bytes| Some(Moment::from_micros(i64::from_le_bytes(bytes))).filter(|&moment| moment != Moment::EARLIEST);
    Some(Stamps { start: moment(start), end: moment(end), recode: recode != 0 })
}
