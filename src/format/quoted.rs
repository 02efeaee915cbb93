//! Fields in quotes. The csv crate reads past a missing quote, which swallows rows, and cannot say
//! whether `\N` was in quotes, which is what tells that text from NULL.

use std::borrow::Cow;

use memchr::memrchr;
use smallvec::SmallVec;

use super::Syntax;
use super::limits::{LONG_ROW, LONGEST_ROW};
use crate::model::{Fields, contains, find_any};

impl Syntax {
    /// Cuts the row at the start of `text` into fields, which keep their quotes, and returns it. Or says why it is broken.
    #[inline]
    pub(super) fn split_quoted<'a>(&self, text: &'a [u8], fields: &mut Fields<'a>) -> Result<&'a [u8], &'static str> {
        let text = &text[..text.len().min(LONGEST_ROW + 1)];
        let (delimiter, mut ends, mut at) = (self.dialect.delimiter, SmallVec::<u32, 28>::new(), 0);
        let spaces = |at: usize| if self.is_padded { text[at..].iter().take_while(|&&b| b == b' ').count() } else { 0 };
        loop {
            at += spaces(at);
            if text.get(at) == Some(&b'"') {
                // A doubled quote closes the field and opens it again.
                while text.get(at) == Some(&b'"') {
                    at += find_any(&text[at + 1..], *b"\"").ok_or("a quote opens here and never closes")? + 2;
                }
                at += spaces(at);
            } else {
                at += find_any(&text[at..], [delimiter, b'\n', b'\r']).unwrap_or(text.len() - at);
            }
            ends.push(at as u32);
            match text.get(at) {
                None if at > LONGEST_ROW => return Err(LONG_ROW),
                None | Some(b'\n' | b'\r') => {
                    fields.cut_at(&text[..at], &ends);
                    return Ok(&text[..at]);
                }
                Some(&byte) if byte == delimiter => at += 1,
                Some(_) => return Err("a quote opens here and does not close at the end of a field"),
            }
        }
    }

    /// Whether rows may end inside quotes. Quotes come doubled there, so the last odd run of them would open a field.
    pub(super) fn may_end_in_quotes(&self, mut rows: &[u8]) -> bool {
        while let Some(last) = memrchr(b'"', rows) {
            let run = rows[..=last].iter().rev().take_while(|&&byte| byte == b'"').count();
            rows = &rows[..last + 1 - run];
            if run % 2 == 1 {
                return rows.last().is_none_or(|byte| [self.dialect.delimiter, b'\n', b'\r', b' '].contains(byte));
            }
        }
        false
    }
}

/// The text between a field's quotes, with doubled ones made single.
#[inline]
pub fn undouble(inner: &[u8]) -> Cow<'_, [u8]> {
    if !contains(inner, *b"\"") {
        return Cow::Borrowed(inner);
    }
    let mut is_first = false;
    let is_kept = |&byte: &u8| {
        is_first ^= byte == b'"';
        byte != b'"' || is_first
    };
    inner.iter().copied().filter(is_kept).collect()
}
