//! One partition's edits, packed into small blocks.
//!
//! Rows are kept without their stamps, which are written only when the change is applied, and where the page cache
//! allows they are left in their files. So a plan takes less memory than its batch, and a preview hashes nothing.

use serde::{Deserialize, Serialize};

use super::state::Starts;
use super::{Sources, Table};
use crate::error::Result;
use crate::model::{Key, Moment, Place, Stamps, prefetch_beyond};
use crate::sort::{Bounds, Held, SMALL_BLOCK};

/// An entry starts with a place (8 bytes), a length (4) and its kind (1), little-endian.
const HEADER: usize = 13;
// The kinds. The last three are followed by as many bytes as their length.
const ADD_FROM_TABLE: u8 = 0;
const ADD_FROM_SOURCES: u8 = 1;
const ADD_COPY: u8 = 2;
/// With its key, because another machine may not have the row's file unpacked.
const REMOVE: u8 = 3;
/// For the rows that follow.
const STAMPS: u8 = 4;

/// Where a row to add is until it is written.
#[derive(Clone, Copy)]
pub enum Kept {
    Copied,
    InSources(Place),
    InTable(Place),
}

/// Edits in key order. A key's are all in one block: its removals in file order, and then its additions.
pub struct Block {
    pub first: Key,
    pub last: Key,
    pub entries: Held,
    pub added: Added,
}

/// What is known of the rows that some edits add, before they are stamped.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Added {
    /// Roughly, and seldom too much.
    pub size: usize,
    pub starts: Starts,
}

#[derive(Clone, Copy)]
pub enum Edit<'a> {
    /// With the row's key.
    Remove(Place, &'a [u8]),
    Add(&'a [u8], PackedStamps<'a>),
}

/// The start, the end and whether to recode, left in their block because an edit is then cheap to move.
/// [`Moment::EARLIEST`] stands for a stamp that is not given.
#[derive(Clone, Copy)]
pub struct PackedStamps<'a>(&'a [u8; PackedStamps::SIZE]);

/// The files that edits refer to. An addition has no key of its own, but that of its row.
#[derive(Clone, Copy)]
pub struct Origins<'a> {
    pub table: &'a Table,
    pub sources: &'a Sources,
}

enum Entry<'a> {
    Remove(Place, &'a [u8]),
    Add(&'a [u8]),
    Stamps(PackedStamps<'a>),
}

#[derive(Default)]
pub struct BlockWriter {
    full: Vec<Filling>,
    open: Filling,
    /// That of the last edit's key.
    turn: u64,
}

struct Filling {
    entries: Vec<u8>,
    /// The offset of the last edit.
    last: usize,
    added: Added,
    /// `None` at the start of a block, so that blocks can be joined.
    stamps: Option<Stamps>,
}

impl Added {
    pub const NONE: Self = Self { size: 0, starts: Starts::NONE };

    pub fn by(blocks: &[Block]) -> Self {
        blocks.iter().fold(Self::NONE, |added, block| added.join(block.added))
    }

    #[inline(always)]
    fn join(self, other: Self) -> Self {
        Self { size: self.size + other.size, starts: self.starts.join(other.starts) }
    }
}

impl Edit<'_> {
    pub fn removed(&self) -> Option<Place> {
        if let Self::Remove(place, _) = *self { Some(place) } else { None }
    }

    pub fn added(&self) -> Option<&[u8]> {
        if let Self::Add(row, _) = *self { Some(row) } else { None }
    }
}

impl BlockWriter {
    /// Here and in [`BlockWriter::add`], `turn` is a number that differs from that of the key before.
    pub fn remove(&mut self, turn: u64, place: Place, key: &[u8]) {
        self.block_for(turn).push_bytes(REMOVE, place, key);
    }

    #[inline(always)]
    pub fn add(&mut self, turn: u64, text: &[u8], kept: Kept, stamps: Stamps, added: Added) {
        let block = self.block_for(turn);
        if block.stamps != Some(stamps) {
            block.push_bytes(STAMPS, Place::default(), &PackedStamps::pack(stamps));
            block.stamps = Some(stamps);
        }
        block.added = block.added.join(added);
        match kept {
            Kept::Copied => block.push_bytes(ADD_COPY, Place::default(), text),
            Kept::InSources(place) => block.push(ADD_FROM_SOURCES, place, text.len()),
            Kept::InTable(place) => block.push(ADD_FROM_TABLE, place, text.len()),
        }
    }

    #[inline(always)]
    fn block_for(&mut self, turn: u64) -> &mut Filling {
        // Room is left for the rest of this key's edits, so that a block seldom has to grow.
        if std::mem::replace(&mut self.turn, turn) != turn && self.open.entries.len() > SMALL_BLOCK - SMALL_BLOCK / 16 {
            let next = Filling { entries: Vec::with_capacity(SMALL_BLOCK), ..Filling::default() };
            self.full.push(std::mem::replace(&mut self.open, next));
        }
        &mut self.open
    }

    pub fn finish(mut self, origins: Origins<'_>) -> Result<Vec<Block>> {
        self.full.push(self.open);
        let hold = |Filling { entries, last, added, .. }| {
            let (first, last) = (origins.first_key(&entries)?, origins.first_key(&entries[last..])?);
            Ok(Block { first, last, added, entries: origins.table.scratch().hold(entries)? })
        };
        self.full.into_iter().map(hold).collect()
    }
}

impl Filling {
    #[inline(always)]
    fn push(&mut self, kind: u8, place: Place, length: usize) {
        let header = u128::from(place.to_bits()) | u128::from(length as u32) << 64 | u128::from(kind) << 96;
        self.last = self.entries.len();
        self.entries.extend_from_slice(&header.to_le_bytes()[..HEADER]);
    }

    #[inline]
    fn push_bytes(&mut self, kind: u8, place: Place, bytes: &[u8]) {
        self.push(kind, place, bytes.len());
        self.entries.extend_from_slice(bytes);
    }
}

impl Default for Filling {
    fn default() -> Self {
        Self { entries: Vec::new(), last: 0, added: Added::NONE, stamps: None }
    }
}

impl<'a> Origins<'a> {
    /// The edits of a block, loaded as `entries`, whose keys are within `bounds`.
    pub fn edits(self, block: &Block, mut entries: &'a [u8], bounds: Bounds<'_>) -> Result<Vec<Edit<'a>>> {
        let (mut edits, mut stamps) = (Vec::with_capacity(entries.len() / HEADER), None);
        while let Some(entry) = self.take_entry(&mut entries)? {
            match entry {
                Entry::Remove(place, key) => edits.push(Edit::Remove(place, key)),
                Entry::Add(row) => edits.push(Edit::Add(row, stamps.expect("stamps come before a block's first row"))),
                Entry::Stamps(next) => stamps = Some(next),
            }
        }
        let key_of = |edit: &Edit<'_>| match *edit {
            Edit::Remove(_, key) => Key::from(key),
            Edit::Add(row, _) => self.table.schema().key_of(row),
        };
        let Bounds { low, high } = bounds.cutting(&block.first, &block.last);
        if let Some(high) = high {
            edits.truncate(edits.partition_point(|edit| *key_of(edit) < *high));
        }
        if let Some(low) = low {
            edits.drain(..edits.partition_point(|edit| *key_of(edit) < *low));
        }
        Ok(edits)
    }

    fn first_key(self, mut entries: &'a [u8]) -> Result<Key> {
        Ok(match self.take_entry(&mut entries)? {
            Some(Entry::Remove(_, key)) => Key::from(key),
            Some(Entry::Add(row)) => self.table.schema().key_of(row),
            Some(Entry::Stamps(_)) => self.first_key(entries)?,
            None => Key::default(),
        })
    }

    #[inline(always)]
    fn take_entry(self, entries: &mut &'a [u8]) -> Result<Option<Entry<'a>>> {
        let Some((header, rest)) = entries.split_first_chunk::<HEADER>() else { return Ok(None) };
        prefetch_beyond(header);
        let &[ref place @ .., a, b, c, d, kind] = header;
        let (place, length) = (Place::from_bits(u64::from_le_bytes(*place)), u32::from_le_bytes([a, b, c, d]) as usize);
        *entries = rest;
        let row_in = |file: &'a [u8]| Some(Entry::Add(&file[place.offset()..][..length]));
        Ok(match kind {
            REMOVE => entries.split_off(..length).map(|key| Entry::Remove(place, key)),
            ADD_FROM_TABLE => row_in(self.table.text(place.file())?),
            ADD_FROM_SOURCES => row_in(self.sources.text(place.file())),
            ADD_COPY => entries.split_off(..length).map(Entry::Add),
            _ => entries.split_off(..length).and_then(<[u8]>::first_chunk).map(PackedStamps).map(Entry::Stamps),
        })
    }
}

impl PackedStamps<'_> {
    const SIZE: usize = 17;

    fn pack(Stamps { start, end, recode }: Stamps) -> [u8; PackedStamps::SIZE] {
        let mut packed = [recode.into(); PackedStamps::SIZE];
        for (word, moment) in packed.as_chunks_mut().0.iter_mut().zip([start, end]) {
            *word = moment.unwrap_or(Moment::EARLIEST).micros().to_le_bytes();
        }
        packed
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
