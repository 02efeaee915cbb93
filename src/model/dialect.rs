//! Hive's text format: fields in a line, NULL, and escapes.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use wide::u8x16;

/// A field's text, or `None` for NULL.
pub type Value<'a> = Option<Cow<'a, [u8]>>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dialect {
    pub delimiter: u8,
    /// The field that means NULL.
    pub null: String,
    /// Hive's `ESCAPED BY`.
    pub escape: Option<u8>,
    /// Hive's `serialization.escape.crlf`: line ends in a value are written as `\n` and `\r`.
    pub escape_crlf: bool,
}

/// A line cut at its delimiters. The fields are as stored: escapes and NULL markers are still in them.
pub struct Fields<'a> {
    line: &'a [u8],
    ends: SmallVec<[u32; 28]>,
    has_escapes: bool,
}

impl Dialect {
    /// What lalian creates: tabs, with the escapes that let any text survive.
    pub fn escaped_tabs() -> Self {
        Self { escape: Some(b'\\'), escape_crlf: true, ..Self::plain(b'\t') }
    }

    /// Hive's default rules, where a backslash is data.
    pub fn plain(delimiter: u8) -> Self {
        Self { delimiter, null: r"\N".into(), escape: None, escape_crlf: false }
    }

    #[inline]
    pub fn split<'a>(&self, line: &'a [u8]) -> Fields<'a> {
        const LANES: usize = 16;
        let mut fields = Fields { line, ends: SmallVec::new(), has_escapes: false };
        if line.len() < LANES {
            self.split_bytewise(&mut fields);
            return fields;
        }
        let (delimiter, escape) = (u8x16::splat(self.delimiter), u8x16::splat(self.escape.unwrap_or(b'\n')));
        let mut escapes = u8x16::splat(0);
        for wanted in (0..line.len()).step_by(LANES) {
            // The last block overlaps the one before, so that no load runs past the line.
            let start = wanted.min(line.len() - LANES);
            let block = u8x16::from_array(line[start..start + LANES].try_into().expect("a block is LANES long"));
            escapes |= block.simd_eq(escape);
            let mut found = block.simd_eq(delimiter).to_bitmask() >> (wanted - start);
            while found != 0 {
                fields.ends.push(wanted as u32 + found.trailing_zeros());
                found &= found - 1;
            }
        }
        fields.ends.push(line.len() as u32);
        if escapes.to_bitmask() != 0 {
            fields.has_escapes = true;
            // An escape matters to the split only right before a delimiter, which `\N` never is.
            let escaped = |&end: &u32| end > 0 && Some(line[end as usize - 1]) == self.escape;
            if fields.ends.iter().any(escaped) {
                self.split_bytewise(&mut fields);
            }
        }
        fields
    }

    fn split_bytewise(&self, fields: &mut Fields<'_>) {
        fields.ends.clear();
        let mut bytes = fields.line.iter().enumerate();
        while let Some((index, &byte)) = bytes.next() {
            if byte == self.delimiter {
                fields.ends.push(index as u32);
            } else if Some(byte) == self.escape {
                fields.has_escapes = true;
                bytes.next();
            }
        }
        fields.ends.push(fields.line.len() as u32);
    }

    /// The value of one field. A field that the line lacks is NULL.
    #[inline]
    pub fn value<'a>(&self, fields: &Fields<'a>, index: usize) -> Value<'a> {
        let raw = fields.get(index).filter(|raw| !self.is_null(raw))?;
        Some(if fields.has_escapes { self.unescape(raw) } else { Cow::Borrowed(raw) })
    }

    #[inline]
    pub fn is_null(&self, raw: &[u8]) -> bool {
        raw == self.null.as_bytes()
    }

    fn unescape<'a>(&self, raw: &'a [u8]) -> Cow<'a, [u8]> {
        let Some(escape) = self.escape.filter(|escape| raw.contains(escape)) else { return Cow::Borrowed(raw) };
        let mut text = Vec::with_capacity(raw.len());
        let mut bytes = raw.iter().copied();
        while let Some(byte) = bytes.next() {
            text.push(if byte != escape {
                byte
            } else {
                match bytes.next() {
                    Some(b'n') => b'\n',
                    Some(b'r') => b'\r',
                    other => other.unwrap_or(escape),
                }
            });
        }
        Cow::Owned(text)
    }

    /// Appends a value as a field, or says why this dialect cannot hold it.
    pub fn encode(&self, value: Option<&[u8]>, out: &mut Vec<u8>) -> Result<(), &'static str> {
        let Some(text) = value else {
            out.extend_from_slice(self.null.as_bytes());
            return Ok(());
        };
        let start = out.len();
        let escape = self.escape.unwrap_or(b'\n');
        let special = |byte: u8| (byte == self.delimiter) | (byte == b'\n') | (byte == b'\r') | (byte == escape);
        if text.iter().fold(false, |found, &byte| found | special(byte)) {
            for &byte in text {
                match byte {
                    _ if !special(byte) => out.push(byte),
                    b'\n' | b'\r' if self.escape.is_none() || !self.escape_crlf => {
                        return Err("has a line break, which the table's format cannot hold");
                    }
                    _ if self.escape.is_none() => {
                        return Err("has the table's delimiter in it, and the table's format has no escapes");
                    }
                    b'\n' => out.extend([escape, b'n']),
                    b'\r' => out.extend([escape, b'r']),
                    _ => out.extend([escape, byte]),
                }
            }
        } else {
            out.extend_from_slice(text);
        }
        if self.is_null(&out[start..]) {
            Err("is the table's NULL marker, so it would read back as NULL")
        } else {
            Ok(())
        }
    }
}

impl<'a> Fields<'a> {
    /// A line that was cut by other rules than Hive's. Each field ends at one of `ends`, and one byte divides them.
    #[inline]
    pub fn cut_at(line: &'a [u8], ends: SmallVec<[u32; 28]>) -> Self {
        Self { line, ends, has_escapes: false }
    }

    /// Never zero: an empty line has one empty field.
    #[inline]
    pub fn count(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn line(&self) -> &'a [u8] {
        self.line
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<&'a [u8]> {
        self.span(index, index)
    }

    /// The fields from `first` to `last`, with the delimiters between them.
    #[inline]
    pub fn span(&self, first: usize, last: usize) -> Option<&'a [u8]> {
        let end = *self.ends.get(last)? as usize;
        let start = first.checked_sub(1).map_or(0, |before| self.ends[before] as usize + 1);
        self.line.get(start..end)
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &'a [u8]> {
        let mut next = 0;
        self.ends.iter().map(move |&end| &self.line[std::mem::replace(&mut next, end as usize + 1)..end as usize])
    }

    /// Whether the dialect's escape byte occurs anywhere in the line.
    #[inline]
    pub fn has_escapes(&self) -> bool {
        self.has_escapes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_values_survive_the_escaped_dialect() {
        let dialect = Dialect::escaped_tabs();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let values: Vec<Option<Vec<u8>>> = (0..random.usize(1..40))
                .map(|_| {
                    let text = (0..random.usize(..6)).map(|_| b"\t\n\r\\Nnt\x01a"[random.usize(..9)]).collect();
                    (random.u8(..8) > 0).then_some(text)
                })
                .collect();
            let mut line = Vec::new();
            for value in &values {
                dialect.encode(value.as_deref(), &mut line).unwrap();
                line.push(b'\t');
            }
            line.pop();
            assert!(!line.contains(&b'\n') && !line.contains(&b'\r'));
            let fields = dialect.split(&line);
            let read: Vec<_> = (0..fields.count()).map(|i| dialect.value(&fields, i).map(Cow::into_owned)).collect();
            assert_eq!(read, values);
        }
    }

    #[test]
    fn a_plain_dialect_refuses_what_it_would_corrupt() {
        let plain = Dialect::plain(b'\t');
        for text in ["a\tb", "a\nb", "a\rb", r"\N"] {
            assert!(plain.encode(Some(text.as_bytes()), &mut Vec::new()).is_err(), "{text:?}");
        }
        let fields = plain.split(b"C:\\temp\\\tlong enough for a block");
        assert_eq!(plain.value(&fields, 0).as_deref(), Some(&b"C:\\temp\\"[..]));
    }
}
