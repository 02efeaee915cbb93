//! The md5 of many short texts at once.

use md5::block_api::compress;
use smallvec::SmallVec;

const BLOCK: usize = 64;
/// Texts that are hashed side by side.
const ABREAST: usize = 16;
const FIRST_STATE: [u32; 4] = [0x6745_2301, 0xefcd_ab89, 0x98ba_dcfe, 0x1032_5476];

#[derive(Default)]
pub struct Hasher {
    /// Each text, padded to whole blocks.
    blocks: Vec<u8>,
    /// The block after each text's last.
    ends: SmallVec<[usize; 1]>,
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

    /// Gives `take` each text's md5 in order, and forgets the texts.
    #[inline]
    pub fn finish(&mut self, mut take: impl FnMut([u32; 4])) {
        let (all_blocks, mut start) = (self.blocks.as_chunks::<BLOCK>().0, 0);
        for ends in self.ends.chunks(ABREAST) {
            let mut states = [FIRST_STATE; ABREAST];
            let (states, end) = (&mut states[..ends.len()], ends[ends.len() - 1]);
            if end - start == ends.len() {
                compress_each(states, &all_blocks[start..end]);
            } else {
                compress_in_turns(states, all_blocks, start, ends);
            }
            states.iter().for_each(|state| take(*state));
            start = end;
        }
        self.blocks.clear();
        self.ends.clear();
    }
}

/// For texts of several blocks: all their first blocks, then all second ones, and so on.
fn compress_in_turns(states: &mut [[u32; 4]], all_blocks: &[[u8; BLOCK]], mut start: usize, ends: &[usize]) {
    let blocks_of = |&end: &usize| &all_blocks[std::mem::replace(&mut start, end)..end];
    let texts: SmallVec<[_; ABREAST]> = ends.iter().map(blocks_of).collect();
    let (mut running, mut blocks) = ([FIRST_STATE; ABREAST], [[0; BLOCK]; ABREAST]);
    for turn in 0..texts.iter().map(|text| text.len()).max().unwrap_or(0) {
        let unfinished = || texts.iter().enumerate().filter(|(_, text)| turn < text.len());
        for (lane, (index, text)) in unfinished().enumerate() {
            (running[lane], blocks[lane]) = (states[index], text[turn]);
        }
        compress_each(&mut running[..unfinished().count()], &blocks);
        unfinished().zip(running).for_each(|((index, _), state)| states[index] = state);
    }
}

/// Keep this the program's only call of `compress`. With `lto = "fat"` it is then inlined, and the compiler turns
/// this loop into vector code that hashes several blocks at once.
#[inline(never)]
fn compress_each(states: &mut [[u32; 4]], blocks: &[[u8; BLOCK]]) {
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
            hasher.finish(|words| found.push(words.map(u32::to_le_bytes).concat()));
            assert_eq!(found, texts.iter().map(|text| Md5::digest(text).to_vec()).collect::<Vec<_>>());
        }
    }
}
