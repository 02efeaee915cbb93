//! One partition's edits, packed into small blocks.
//!
//! Rows are kept without their stamps, which are written only when the change is applied, and where the page cache
//! allows they are left in their files. So a plan takes less memory than its batch, and a preview hashes nothing.

use super::{Sources, Table};
use crate::error::Result;
use crate::model::{Key, Moment, Place, Stamps};
use crate::sort::{Held, Record, Records, SMALL_BLOCK, Scratch, read_records};

/// The tag of a row to add, and of the stamps for those that follow. Any other tag is a row's place. With no text, that
/// row is to be removed. With its length for text, it is to be added: from the table, if the length is negative.
const ADD: u64 = u64::MAX;
const STAMPS: u64 = u64::MAX - 1;

/// Where a row to add is until it is written.
#[derive(Clone, Copy)]
pub enum Kept {
    Copied,
    InSources(Place),
    InTable(Place),
}

/// Edits in key order. A key's edits are all in one block.
pub struct Block {
    pub first: Key,
    pub last: Key,
    pub records: Held,
    /// The size of the records, and of the rows that they left in files.
    pub weight: usize,
}

#[derive(Clone, Copy)]
pub enum Edit<'a> {
    Remove(Place),
    Add(&'a [u8], PackedStamps<'a>),
}

/// The start, the end and whether to recode, left in their block because an edit is then cheap to move.
/// [`Moment::EARLIEST`] stands for a stamp that is not given.
#[derive(Clone, Copy)]
pub struct PackedStamps<'a>(&'a [u8; PackedStamps::SIZE]);

#[derive(Default)]
pub struct BlockWriter {
    full: Vec<Filling>,
    open: Filling,
}

#[derive(Default)]
struct Filling {
    records: Records,
    /// The offset of the last edit.
    last: usize,
    left_in_files: usize,
    /// `None` at the start of a block, so that blocks can be joined.
    stamps: Option<Stamps>,
}

impl Edit<'_> {
    pub fn removed(&self) -> Option<Place> {
        if let Self::Remove(place) = *self { Some(place) } else { None }
    }

    pub fn added(&self) -> Option<&[u8]> {
        if let Self::Add(row, _) = *self { Some(row) } else { None }
    }
}

impl BlockWriter {
    pub fn remove(&mut self, key: &[u8], place: Place) {
        self.block_for(key).records.push(Record { key, text: &[], tag: place.to_bits() });
    }

    #[inline(always)]
    pub fn add(&mut self, key: &[u8], text: &[u8], kept: Kept, stamps: Stamps) {
        let block = self.block_for(key);
        if block.stamps != Some(stamps) {
            block.records.push(Record { key, text: &PackedStamps::pack(stamps), tag: STAMPS });
            block.stamps = Some(stamps);
        }
        let (place, length) = match (kept, i32::try_from(text.len())) {
            (Kept::InSources(place), Ok(length)) => (place, length),
            (Kept::InTable(place), Ok(length @ 1..)) => (place, -length),
            _ => return block.records.push(Record { key, text, tag: ADD }),
        };
        block.records.push(Record { key, text: &length.to_le_bytes(), tag: place.to_bits() });
        block.left_in_files += text.len();
    }

    #[inline(always)]
    fn block_for(&mut self, key: &[u8]) -> &mut Filling {
        // Room is left for the rest of this key's edits, so that a block seldom has to grow.
        if self.open.records.size() > SMALL_BLOCK - SMALL_BLOCK / 16
            && key_at(&self.open.records, self.open.last) != key
        {
            let next = Filling { records: Records::with_capacity(SMALL_BLOCK), ..Filling::default() };
            self.full.push(std::mem::replace(&mut self.open, next));
        }
        self.open.last = self.open.records.size();
        &mut self.open
    }

    pub fn finish(mut self, scratch: &Scratch) -> Result<Vec<Block>> {
        self.full.push(self.open);
        let hold = |Filling { records, last, left_in_files, .. }| {
            let [first, last] = [0, last].map(|offset| Key::from(key_at(&records, offset)));
            let weight = records.size() + left_in_files;
            Ok(Block { first, last, weight, records: scratch.hold(records.into_bytes())? })
        };
        self.full.into_iter().map(hold).collect()
    }
}

/// The edits of a loaded block, with their keys.
pub fn edits<'a>(block: &'a [u8], table: &'a Table, sources: &'a Sources) -> Result<Vec<(&'a [u8], Edit<'a>)>> {
    const SHORT_EDIT: usize = 24;
    let (mut edits, mut stamps) = (Vec::with_capacity(block.len() / SHORT_EDIT), None);
    for Record { key, text, tag } in read_records(block) {
        let place = Place::from_bits(tag);
        let row = match (tag, text.first_chunk().map(|length| i32::from_le_bytes(*length))) {
            (STAMPS, _) => {
                stamps = text.first_chunk().map(PackedStamps);
                continue;
            }
            (ADD, _) => text,
            (_, Some(length)) => {
                let file = match length {
                    ..0 => table.text(place.file())?,
                    _ => sources.text(place.file()),
                };
                &file[place.offset()..][..length.unsigned_abs() as usize]
            }
            (_, None) => {
                edits.push((key, Edit::Remove(place)));
                continue;
            }
        };
        edits.push((key, Edit::Add(row, stamps.expect("a block's stamps come before its first row"))));
    }
    Ok(edits)
}

fn key_at(records: &Records, offset: usize) -> &[u8] {
    read_records(&records.as_bytes()[offset..]).next().map_or(&[], |record| record.key)
}

impl PackedStamps<'_> {
    const SIZE: usize = 17;

    fn pack(Stamps { start, end, recode }: Stamps) -> Vec<u8> {
        let [start, end] = [start, end].map(|moment| moment.unwrap_or(Moment::EARLIEST).micros().to_le_bytes());
        [&start[..], &end, &[recode.into()]].concat()
    }

    #[inline(always)]
    pub fn unpack(self) -> Stamps {
        let moment = |index: usize| {
            let moment = Moment::from_micros(i64::from_le_bytes(self.0.as_chunks().0[index]));
            (moment != Moment::EARLIEST).then_some(moment)
        };
        Stamps { start: moment(0), end: moment(1), recode: self.0[Self::SIZE - 1] != 0 }
    }
}
