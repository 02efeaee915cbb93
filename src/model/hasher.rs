//! The md5 of many short texts at once.

use md5::block_api::compress;
use multiversion::multiversion;
use smallvec::SmallVec;

const BLOCK: usize = 64;
/// As many texts as the widest vectors hash side by side.
pub const ABREAST: usize = 16;
const FIRST_STATE: State = [0x6745_2301, 0xefcd_ab89, 0x98ba_dcfe, 0x1032_5476];

type State = [u32; 4];
type Block = [u8; BLOCK];

/// Never written. `md-5` is inlined only at link time, and only into a lone caller. Being public and mutable, this
/// keeps [`compress_each`] that one caller until then, when it is copied for each kind of processor.
pub static mut COMPRESS_EACH: fn(&mut [State], &[Block]) = compress_each;

#[derive(Default)]
pub struct Hasher {
    /// Each text, padded to whole blocks.
    blocks: Vec<u8>,
    /// The block after each text's last.
    ends: SmallVec<usize, 1>,
}

impl Hasher {
    /// Adds the text that `write` appends.
    #[inline(always)]
    pub fn push(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.blocks.len();
        self.blocks.reserve(2 * BLOCK);
        write(&mut self.blocks);
        let (length, mut padding) = (self.blocks.len() - start, [0; BLOCK + 8]);
        padding[0] = 0x80;
        self.blocks.extend_from_slice(&padding);
        let end = start + (length + 9).next_multiple_of(BLOCK);
        self.blocks.truncate(end);
        self.blocks[end - 8..].copy_from_slice(&(length as u64 * 8).to_le_bytes());
        self.ends.push(end / BLOCK);
    }

    /// Gives `take` the texts' md5s in order, up to [`ABREAST`] at a time, and forgets the texts.
    #[inline]
    pub fn finish(&mut self, mut take: impl FnMut(&[[u8; 16]])) {
        let last_texts = self.ends.len() % ABREAST;
        self.blocks.resize(self.blocks.len() + (lanes_for(last_texts) - last_texts) * BLOCK, 0);
        let (all_blocks, mut start) = (self.blocks.as_chunks::<BLOCK>().0, 0);
        for ends in self.ends.chunks(ABREAST) {
            let (mut states, end) = ([FIRST_STATE; ABREAST], ends[ends.len() - 1]);
            if end - start == ends.len() {
                compress_abreast(&mut states[..lanes_for(ends.len())], &all_blocks[start..]);
            } else {
                compress_in_turns(&mut states, all_blocks, start, ends);
            }
            let bytes = states.map(|state| state.map(u32::to_le_bytes));
            take(bytes[..ends.len()].as_flattened().as_flattened().as_chunks().0);
            start = end;
        }
        self.blocks.clear();
        self.ends.clear();
    }
}

/// A whole vector takes less time than a few texts one by one, so its spare lanes hash whatever is there.
#[inline]
fn lanes_for(texts: usize) -> usize {
    if texts > ABREAST / 4 { ABREAST } else { texts }
}

/// For texts of several blocks: all their first blocks, then all second ones, and so on.
fn compress_in_turns(states: &mut [State], all_blocks: &[Block], mut start: usize, ends: &[usize]) {
    let blocks_of = |&end: &usize| &all_blocks[std::mem::replace(&mut start, end)..end];
    let texts: SmallVec<_, ABREAST> = ends.iter().map(blocks_of).collect();
    let (mut running, mut blocks) = ([FIRST_STATE; ABREAST], [[0; BLOCK]; ABREAST]);
    for turn in 0..texts.iter().map(|text| text.len()).max().unwrap_or(0) {
        let unfinished = || texts.iter().enumerate().filter(|(_, text)| turn < text.len());
        for (lane, (index, text)) in unfinished().enumerate() {
            (running[lane], blocks[lane]) = (states[index], text[turn]);
        }
        compress_abreast(&mut running[..lanes_for(unfinished().count())], &blocks);
        unfinished().zip(running).for_each(|((index, _), state)| states[index] = state);
    }
}

/// With `lto = "fat"`, the compiler makes each version into code for as many blocks at once as its vectors hold.
#[multiversion(targets("x86_64+avx512f+avx512vl", "x86_64+avx2"))]
fn compress_abreast(states: &mut [State], blocks: &[Block]) {
    // SAFETY: nothing writes it.
    #[allow(unsafe_code)]
    let compress_each = unsafe { COMPRESS_EACH };
    compress_each(states, blocks);
}

/// Keep this the program's only call of `compress`.
#[inline(always)]
fn compress_each(states: &mut [State], blocks: &[Block]) {
    for (state, block) in states.iter_mut().zip(blocks) {
        compress(state, std::slice::from_ref(block));
    }
}

#[cfg(test)]
mod tests {
    use md5::{Digest, Md5};

    use super::*;

    #[test]
    fn any_texts_get_the_md5_that_each_has_alone() {
        let (mut random, mut hasher) = (fastrand::Rng::with_seed(8), Hasher::default());
        for longest in [0, 55, 56, 64, 130, 400].repeat(20) {
            let text = |_| (0..random.usize(..=longest)).map(|_| random.u8(..)).collect();
            let texts: Vec<Vec<u8>> = (0..longest % 7 * 9 + 1).map(text).collect();
            texts.iter().for_each(|text| hasher.push(|out| out.extend_from_slice(text)));
            let mut found = Vec::new();
            hasher.finish(|md5s| found.extend(md5s.iter().map(|md5| md5.to_vec())));
            assert_eq!(found, texts.iter().map(|text| Md5::digest(text).to_vec()).collect::<Vec<_>>());
        }
    }
}
