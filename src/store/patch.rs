//! Patches turn the files that a run wrote back into those that it replaced, and the other way round.
//!
//! A patch keeps only the rows that its source files lack, so a first load's is empty.

use serde::{Deserialize, Serialize};

use super::state::{Starts, as_hex};

/// Makes some files of a partition from others.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Patch {
    pub directory: String,
    pub from: Vec<Content>,
    pub to: Vec<Content>,
    pub script_size: usize,
}

/// A file, known by its rows as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Content {
    #[serde(with = "as_hex")]
    pub digest: u64,
    pub size: usize,
    pub starts: Starts,
}

/// Reads the source files as one text, from start to end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instruction<'a> {
    Keep(usize),
    Skip(usize),
    Insert(&'a [u8]),
}

/// Instructions, each a LEB128 number: its length times four, plus 0, 1 or 2. An insert's bytes follow it.
#[derive(Default)]
pub struct Script {
    bytes: Vec<u8>,
    /// Held back so that neighbouring skips become one.
    skipping: usize,
}

impl Script {
    pub fn with_capacity(bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), skipping: 0 }
    }

    #[inline]
    pub fn push(&mut self, instruction: Instruction<'_>) {
        match instruction {
            Instruction::Keep(0) => {}
            Instruction::Skip(length) => self.skipping += length,
            Instruction::Keep(length) => self.write(length << 2, &[]),
            Instruction::Insert(text) => self.write(text.len() << 2 | 2, text),
        }
    }

    fn write(&mut self, code: usize, text: &[u8]) {
        self.write_skip();
        self.write_number(code);
        self.bytes.extend_from_slice(text);
    }

    fn write_skip(&mut self) {
        if self.skipping > 0 {
            let length = std::mem::take(&mut self.skipping);
            self.write_number(length << 2 | 1);
        }
    }

    fn write_number(&mut self, mut number: usize) {
        while number >= 0x80 {
            self.bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.bytes.push(number as u8);
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.write_skip();
        self.bytes
    }
}

pub fn instructions(mut script: &[u8]) -> impl Iterator<Item = Instruction<'_>> {
    std::iter::from_fn(move || {
        let (number, rest) = script.split_at(script.iter().position(|byte| *byte < 0x80)? + 1);
        let code = number.iter().rev().fold(0, |code, byte| code << 7 | usize::from(byte & 0x7f));
        let (text, rest) = rest.split_at_checked(if code & 3 == 2 { code >> 2 } else { 0 })?;
        script = rest;
        Some([Instruction::Keep(code >> 2), Instruction::Skip(code >> 2), Instruction::Insert(text)][(code & 3).min(2)])
    })
}

/// A run's patch file: a line of JSON that lists the patches, then their scripts in that order.
pub fn read_patches(file: &[u8]) -> Option<Vec<(Patch, &[u8])>> {
    let (index, mut scripts) = file.split_at(memchr::memchr(b'\n', file)? + 1);
    let with_script = |patch: Patch| {
        let script;
        (script, scripts) = scripts.split_at_checked(patch.script_size)?;
        Some((patch, script))
    };
    serde_json::from_slice::<Vec<Patch>>(index).ok()?.into_iter().map(with_script).collect()
}
