//! Hive's text format: fields in a line, NULL, and escapes.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{Fields, contains, find_any};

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

impl Dialect {
    /// What lalian creates: tabs, with the escapes that let any text survive.
    pub fn escaped_tabs() -> Self {
        Self { escape: Some(b'\\'), escape_crlf: true, ..Self::plain(b'\t') }
    }

    /// Hive's default rules, where a backslash is data.
    pub fn plain(delimiter: u8) -> Self {
        Self { delimiter, null: r"\N".into(), escape: None, escape_crlf: false }
    }

    #[inline(always)]
    pub fn split<'a>(&self, line: &'a [u8]) -> Fields<'a> {
        let mut fields = Fields::default();
        self.split_into(line, &mut fields);
        fields
    }

    #[inline(always)]
    pub fn split_into<'a>(&self, line: &'a [u8], fields: &mut Fields<'a>) {
        fields.split(line, self);
    }

    /// The first field, if it has no escape. Keys mostly are that, and then need no split.
    #[inline(always)]
    pub(super) fn plain_first_field<'a>(&self, line: &'a [u8]) -> Option<&'a [u8]> {
        let end = find_any(line, [self.delimiter, self.escape.unwrap_or(self.delimiter)])?;
        (line[end] == self.delimiter).then(|| &line[..end])
    }

    /// The value of one field. A field that the line lacks is NULL.
    #[inline(always)]
    pub fn value<'a>(&self, fields: &Fields<'a>, index: usize) -> Value<'a> {
        let raw = fields.get(index).filter(|raw| !self.is_null(raw))?;
        Some(if fields.has_escapes() { self.unescape(raw) } else { Cow::Borrowed(raw) })
    }

    #[inline(always)]
    pub fn is_null(&self, raw: &[u8]) -> bool {
        // The first test spares nearly every field a call to memcmp.
        raw.first() == self.null.as_bytes().first() && raw == self.null.as_bytes()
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
        let special = [self.delimiter, b'\n', b'\r', escape];
        if contains(text, special) {
            for &byte in text {
                match byte {
                    _ if !special.contains(&byte) => out.push(byte),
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
