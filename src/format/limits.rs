//! The stated limits. `docs/formats.md` lists them.

use memchr::memchr2;

use crate::error::{Error, Result};
use crate::wording::grouped;

/// In bytes.
pub const LONGEST_ROW: usize = 64 << 20;
pub const MOST_COLUMNS: usize = 10_000;
/// Any file may hold this much text. A larger text must be within [`MOST_GROWTH`] times the file's size.
const ALWAYS_ALLOWED: u64 = 1 << 30;
const MOST_GROWTH: u64 = 500;

pub const LONG_ROW: &str = "the row is longer than the limit of 64 MiB";

pub fn long_row() -> Error {
    Error::new(LONG_ROW).hint("check that the file is text, with a line for each row")
}

/// A file with no line ends is refused before anything tries to split it.
pub fn check_first_line(text: &[u8]) -> Result<()> {
    match text.get(..=LONGEST_ROW) {
        Some(start) if memchr2(b'\n', b'\r', start).is_none() => Err(long_row()),
        _ => Ok(()),
    }
}

pub fn check_columns(count: usize) -> Result<()> {
    if count <= MOST_COLUMNS {
        return Ok(());
    }
    let (count, most) = (grouped(count as u64), grouped(MOST_COLUMNS as u64));
    Err(Error::new(format!("there are {count} columns, over the limit of {most}"))
        .hint("check that the file has a line for each row"))
}

pub fn check_growth(stored: usize, text: u64) -> Result<()> {
    if text <= ALWAYS_ALLOWED.max(stored as u64 * MOST_GROWTH) {
        return Ok(());
    }
    Err(Error::new(format!("the file unpacks to over 1 GiB and over {MOST_GROWTH} times its size, which is the limit"))
        .hint("if that is right, decompress it or split it first"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_large_and_absurd_growth_is_refused() {
        assert!(check_growth(100, 1 << 30).is_ok());
        assert!(check_growth(100 << 20, 20 << 30).is_ok());
        assert!(check_growth(1 << 20, (1 << 30) + 1).unwrap_err().message().contains("500 times"));
    }
}
