//! The order of a sorted column.

use smallvec::SmallVec;

use crate::model::ColumnType;

/// Bytes that compare as a value sorts. The first few, as a number, decide most comparisons.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Order([u64; 2], SmallVec<u8, 16>);

impl Order {
    /// In a text column, numbers sort by value and before other text, in which `eBay` is before `Xerox`.
    #[inline]
    pub fn of(kind: &ColumnType, value: Option<&[u8]>, descending: bool, bytes: &mut Vec<u8>) -> Self {
        let Some(text) = value.filter(|text| !text.is_empty()) else {
            return Self([u64::MAX, u64::from(value.is_none())], SmallVec::new());
        };
        let is_number = !kind.is_typed() && text.last().is_some_and(u8::is_ascii_digit);
        bytes.clear();
        bytes.push(1);
        let has_order = if is_number { ColumnType::Double.push_order(text, bytes) } else { None };
        if has_order.is_some() {
            // The first half only extends the sign.
            bytes.drain(2..9);
        } else if !kind.is_typed() || kind.push_order(text, bytes).is_none() {
            bytes.splice(.., [2]);
        }
        let start = bytes.len();
        ColumnType::Text.push_order(text, bytes);
        if has_order.is_none() {
            bytes[start..].make_ascii_lowercase();
        }
        if descending {
            bytes.iter_mut().for_each(|byte| *byte = !*byte);
        }
        bytes.resize(bytes.len().max(16), 0);
        let (words, _) = bytes.as_chunks();
        Self([words[0], words[1]].map(u64::from_be_bytes), bytes[16..].into())
    }
}
