//! One Spark task's rows, cut into blocks of whole keys.

use std::io::BufRead;

use super::block::Block;
use super::wire::{self, Rules, Tally};
use crate::error::Result;
use crate::model::{Definition, FileFormat, Moment, Schema};

/// Reads rows that are sorted by their keys' plain spelling, and prints the rows after the merge and then a tally.
/// A block ends with the first key after `block_size` bytes.
///
/// A refusal goes into the tally. Were the task to fail, Spark would try it again and bury the cause in a stack trace.
pub fn merge_rows(
    rules: &Rules,
    date: Moment,
    block_size: usize,
    mut input: impl BufRead,
    mut print: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let schema = Schema::new(Definition { format: FileFormat::Text, ..rules.definition.clone() })?;
    let (mut block, mut tally) = (Block::new(&schema, date), Tally::default());
    let (mut line, mut last_key) = (Vec::new(), Vec::new());
    loop {
        line.clear();
        let is_end = input.read_until(b'\n', &mut line)? == 0;
        let fields: Vec<&[u8]> = line.trim_suffix(b"\n").split(|&byte| byte == b'\t').collect();
        let key = fields.iter().skip(1).take(schema.key_at.len()).map(|field| wire::decode(field));
        let key = key.collect::<Result<Vec<_>>>()?;
        if !is_end && (fields.len() != block.width() || key < last_key) {
            return Err(wire::not_from_spark());
        }
        if tally.refusal.is_none() && (is_end || key != last_key && block.size() >= block_size) {
            let merged = std::mem::replace(&mut block, Block::new(&schema, date)).merge(rules, tally.rows)?;
            print(&merged.lines)?;
            tally.extend(merged.tally);
        }
        if is_end {
            break;
        }
        if tally.refusal.is_none() {
            tally.refusal = block.add(&fields).err().as_ref().map(wire::refusal);
        }
        last_key = key;
    }
    let mut line = b"tally".to_vec();
    wire::push_field(Some(&serde_json::to_vec(&tally).map_err(std::io::Error::from)?), &mut line);
    schema.columns.iter().for_each(|_| wire::push_field(None, &mut line));
    print(&[&line, &b"\t0\n"[..]].concat())
}
