//! Keys from all over some files, which tell how their rows are spread.

use rayon::prelude::*;

use crate::format::Text;
use crate::model::{Key, Schema, lines, next_line_start};

/// Enough for the end of one row and the whole of the next, in most tables.
const SAMPLED_BYTES: usize = 1 << 10;

/// A key from every `chunk` bytes of all the texts together, so that small files have their say too.
/// Each comes after the position of its text.
pub fn sample_keys(schema: &Schema, texts: &[&Text], chunk: usize) -> Vec<(usize, Key)> {
    let (mut points, mut next, mut random) = (Vec::new(), chunk / 2, fastrand::Rng::with_seed(0));
    for (position, text) in texts.iter().enumerate() {
        while next < text.len() {
            points.push((position, next));
            // An even step could fall on the same spot of every file.
            next += random.usize(chunk.div_ceil(2)..=chunk + chunk / 2);
        }
        next -= text.len();
    }
    let key_at = |&(position, offset): &(usize, usize)| {
        let text = texts[position];
        lines(&text[next_line_start(text, offset)..]).next().map(|(_, row)| (position, schema.key_of(row)))
    };
    // Otherwise the kernel reads far beyond each of these, and so reads the whole table once for its samples.
    points.par_iter().for_each(|&(position, offset)| texts[position].read_ahead(offset..offset + SAMPLED_BYTES));
    points.par_iter().filter_map(key_at).collect()
}
