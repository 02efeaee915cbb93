//! The change code: the md5 of the hashed columns joined with nothing, NULL written as `NULL`.

use std::fmt;

use md5::{Digest, Md5};

use super::{Fields, Schema};

/// Lower-case hex.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ChangeCode([u8; 32]);

impl ChangeCode {
    /// The code of a row under any recipe.
    #[inline]
    pub fn of(schema: &Schema, fields: &Fields<'_>, hashed: &[usize]) -> Self {
        let mut md5 = Md5::new();
        for &at in hashed {
            md5.update(schema.value(fields, at).as_deref().unwrap_or(b"NULL"));
        }
        let mut code = [0; 32];
        hex::encode_to_slice(md5.finalize(), &mut code).expect("16 bytes are 32 hex digits");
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
        ChangeCode::of(self, fields, self.recipe())
    }

    /// The exact text that [`Schema::code_of`] hashes.
    pub fn hashed_text(&self, fields: &Fields<'_>) -> String {
        self.recipe().iter().map(|&at| self.text(fields, at).unwrap_or("NULL".into())).collect()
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
        let code = ChangeCode::of(self, fields, self.code_at.and(self.hashed.as_deref())?);
        Some(fields.get(self.code_at?) == Some(code.as_bytes()))
    }
}
