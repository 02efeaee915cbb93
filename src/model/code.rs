//! The change code: the md5 of the hashed columns joined with nothing, NULL written as `NULL`.

use std::borrow::Cow;
use std::fmt;

use md5::{Digest, Md5};

use super::{ColumnType, Fields, Schema};

/// Lower-case hex.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ChangeCode([u8; 32]);

/// How a decimal is spelled in the hashed text. The engine that hashed it may not be the one that stored it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Decimals {
    AsStored,
    /// Spark: `1000.00`.
    Padded,
    /// Hive: `1000`.
    Trimmed,
}

impl ChangeCode {
    #[inline]
    fn of(schema: &Schema, fields: &Fields<'_>, hashed: &[usize], decimals: Decimals) -> Self {
        let mut md5 = Md5::new();
        let is_as_stored = decimals == Decimals::AsStored && !fields.has_escapes();
        for &at in hashed {
            // Most fields are their own value, and this is the inner loop of both `check` and a first load.
            match fields.get(at).filter(|raw| is_as_stored && !raw.is_empty() && !schema.dialect.is_null(raw)) {
                Some(raw) => md5.update(raw),
                None => md5.update(hashed_value(schema, fields, at, decimals)),
            }
        }
        // In place, because `finalize` moves the hasher, and that copy stalls on the bytes just written.
        let mut code = [0; 32];
        for (digits, byte) in code.as_chunks_mut().0.iter_mut().zip(md5.finalize_reset()) {
            *digits = [byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[usize::from(digit)]);
        }
        Self(code)
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for ChangeCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&String::from_utf8_lossy(&self.0))
    }
}

impl Schema {
    /// The columns that new codes are made from: the recipe, or every data column if it is unknown.
    pub fn recipe(&self) -> &[usize] {
        self.hashed.as_deref().unwrap_or(&self.data)
    }

    #[inline]
    pub fn code_of(&self, fields: &Fields<'_>) -> ChangeCode {
        ChangeCode::of(self, fields, self.recipe(), Decimals::AsStored)
    }

    /// The exact text whose md5 is the stored code or, if there is none such, that [`Schema::code_of`] hashes.
    pub fn hashed_text(&self, fields: &Fields<'_>) -> String {
        let decimals = self.spelling_that_fits(fields, self.recipe()).unwrap_or(Decimals::AsStored);
        let values = self.recipe().iter().map(|&at| hashed_value(self, fields, at, decimals));
        values.map(|value| String::from_utf8_lossy(&value).into_owned()).collect()
    }

    /// The stored code, or the computed one where the table stores none.
    pub fn shown_code(&self, fields: &Fields<'_>) -> String {
        match self.code_at {
            Some(at) => self.text(fields, at).unwrap_or("NULL".into()).into_owned(),
            None => self.code_of(fields).to_string(),
        }
    }

    /// Whether the stored code is the row's md5. `None` where there is no code, or no known recipe.
    #[inline]
    pub fn code_verifies(&self, fields: &Fields<'_>) -> Option<bool> {
        Some(self.code_fits(fields, self.code_at.and(self.hashed.as_deref())?))
    }

    /// Whether the stored code is the md5 of these columns.
    #[inline]
    pub fn code_fits(&self, fields: &Fields<'_>, hashed: &[usize]) -> bool {
        self.spelling_that_fits(fields, hashed).is_some()
    }

    #[inline]
    fn spelling_that_fits(&self, fields: &Fields<'_>, hashed: &[usize]) -> Option<Decimals> {
        let stored = fields.get(self.code_at?)?;
        let fits = |decimals: &Decimals| ChangeCode::of(self, fields, hashed, *decimals).as_bytes() == stored;
        let has_decimal =
            || hashed.iter().any(|&at| is_decimal(&self.columns[at].kind, fields.get(at).unwrap_or_default()));
        Some(Decimals::AsStored)
            .filter(fits)
            .or_else(|| has_decimal().then(|| [Decimals::Trimmed, Decimals::Padded].into_iter().find(fits))?)
    }
}

fn hashed_value<'a>(schema: &Schema, fields: &Fields<'a>, at: usize, decimals: Decimals) -> Cow<'a, [u8]> {
    let (Some(value), kind) = (schema.value(fields, at), &schema.columns[at].kind) else { return b"NULL".into() };
    let mut spelled = Vec::new();
    if decimals == Decimals::AsStored || !is_decimal(kind, &value) || kind.spell(&value, &mut spelled).is_none() {
        return value;
    }
    if decimals == Decimals::Trimmed && spelled.contains(&b'.') {
        while spelled.pop_if(|digit| *digit == b'0').is_some() {}
        spelled.pop_if(|point| *point == b'.');
    }
    spelled.into()
}

/// Without the table's DDL, a decimal is text that looks like one.
fn is_decimal(kind: &ColumnType, text: &[u8]) -> bool {
    match kind {
        ColumnType::Text => text.contains(&b'.') && text.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'-')),
        kind => matches!(kind, ColumnType::Decimal { .. }),
    }
}
