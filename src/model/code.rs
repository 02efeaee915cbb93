//! The change code: the md5 of the hashed columns joined with nothing, NULL written as `NULL`.

use std::borrow::Cow;
use std::fmt;

use super::hasher::{ABREAST, Hasher};
use super::{ColumnType, Fields, Schema};

/// Lower-case hex.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ChangeCode([u8; Self::LENGTH]);

/// Makes the codes of many rows, which is faster than one at a time.
pub struct Coder<'s> {
    schema: &'s Schema,
    hasher: Hasher,
}

/// How a decimal is spelled in the hashed text. The engine that hashed it may not be the one that stored it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Decimals {
    AsStored,
    /// Spark: `1000.00`.
    Padded,
    /// Hive: `1000`.
    Trimmed,
}

impl<'s> Coder<'s> {
    /// Enough rows to hash well, and few enough to stay in the nearest cache.
    pub const BATCH: usize = 64;

    pub fn new(schema: &'s Schema) -> Self {
        Self { schema, hasher: Hasher::default() }
    }

    #[inline(always)]
    pub fn push(&mut self, fields: &Fields<'_>) {
        let schema = self.schema;
        self.hasher.push(
            #[inline(always)]
            |out| write_hashed(schema, fields, schema.recipe(), Decimals::AsStored, out),
        );
    }

    /// Gives `take` the code of each row that was pushed since the last time.
    #[inline]
    pub fn finish(&mut self, take: impl FnMut(ChangeCode)) {
        spell_codes(&mut self.hasher, take);
    }
}

#[inline(always)]
fn spell_codes(hasher: &mut Hasher, mut take: impl FnMut(ChangeCode)) {
    let mut codes = [[0; ChangeCode::LENGTH]; ABREAST];
    hasher.finish(|md5s| {
        let codes = &mut codes[..md5s.len()];
        const_hex::encode_to_slice(md5s.as_flattened(), codes.as_flattened_mut()).expect("a byte has two digits");
        codes.iter().for_each(|&code| take(ChangeCode(code)));
    });
}

impl ChangeCode {
    pub const LENGTH: usize = 32;

    fn of(schema: &Schema, fields: &Fields<'_>, hashed: &[usize], decimals: Decimals) -> Self {
        let (mut hasher, mut code) = (Hasher::default(), Self([0; Self::LENGTH]));
        hasher.push(|out| write_hashed(schema, fields, hashed, decimals, out));
        spell_codes(&mut hasher, |spelled| code = spelled);
        code
    }

    #[inline]
    pub fn as_bytes(&self) -> &[u8; Self::LENGTH] {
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

    pub fn code_of(&self, fields: &Fields<'_>) -> ChangeCode {
        ChangeCode::of(self, fields, self.recipe(), Decimals::AsStored)
    }

    /// The exact text whose md5 is the stored code or, if there is none such, that [`Schema::code_of`] hashes.
    pub fn hashed_text(&self, fields: &Fields<'_>) -> String {
        let decimals = self.spelling_that_fits(fields, self.recipe()).unwrap_or(Decimals::AsStored);
        let mut text = Vec::new();
        write_hashed(self, fields, self.recipe(), decimals, &mut text);
        String::from_utf8_lossy_owned(text)
    }

    /// The stored code, or the computed one where the table stores none.
    pub fn shown_code(&self, fields: &Fields<'_>) -> String {
        match self.code_at {
            Some(at) => self.text(fields, at).unwrap_or("NULL".into()).into_owned(),
            None => self.code_of(fields).to_string(),
        }
    }

    /// The position of the stored code, if there is one and its recipe is known.
    #[inline]
    pub fn verifiable_code_at(&self) -> Option<usize> {
        self.code_at.filter(|_| self.hashed.is_some())
    }

    /// Whether the stored code is the row's md5. `None` where it cannot be verified.
    pub fn code_verifies(&self, fields: &Fields<'_>) -> Option<bool> {
        self.verifiable_code_at().map(|_| self.code_fits(fields, self.recipe()))
    }

    /// Whether the stored code is the md5 of these columns.
    pub fn code_fits(&self, fields: &Fields<'_>, hashed: &[usize]) -> bool {
        self.spelling_that_fits(fields, hashed).is_some()
    }

    /// Whether the stored code, which is not [`Schema::code_of`] the row, is that of its decimals in another spelling.
    pub fn code_fits_respelled(&self, fields: &Fields<'_>) -> bool {
        self.respelling_that_fits(fields, self.recipe()).is_some()
    }

    fn spelling_that_fits(&self, fields: &Fields<'_>, hashed: &[usize]) -> Option<Decimals> {
        let as_stored = Some(Decimals::AsStored).filter(|&decimals| self.fits(fields, hashed, decimals));
        as_stored.or_else(|| self.respelling_that_fits(fields, hashed))
    }

    fn respelling_that_fits(&self, fields: &Fields<'_>, hashed: &[usize]) -> Option<Decimals> {
        hashed.iter().find(|&&at| is_decimal(&self.columns[at].kind, fields.get(at).unwrap_or_default()))?;
        [Decimals::Trimmed, Decimals::Padded].into_iter().find(|&decimals| self.fits(fields, hashed, decimals))
    }

    fn fits(&self, fields: &Fields<'_>, hashed: &[usize], decimals: Decimals) -> bool {
        let stored = self.code_at.and_then(|at| fields.get(at));
        stored.is_some_and(|stored| ChangeCode::of(self, fields, hashed, decimals).as_bytes() == stored)
    }
}

#[inline(always)]
fn write_hashed(schema: &Schema, fields: &Fields<'_>, hashed: &[usize], decimals: Decimals, out: &mut Vec<u8>) {
    let is_as_stored = decimals == Decimals::AsStored && !fields.has_escapes();
    for &at in hashed {
        // Most fields are their own value, and this is the inner loop of both `check` and a first load.
        let is_own_value = |raw: &[u8]| is_as_stored && !raw.is_empty() && !schema.dialect.is_null(raw);
        if !fields.append(at, is_own_value, out) {
            out.extend_from_slice(&hashed_value(schema, fields, at, decimals));
        }
    }
}

#[inline(never)]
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
