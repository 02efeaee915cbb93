//! What a build without the `columnar` feature says to ORC and Parquet.

use std::io::Write;
use std::marker::PhantomData;

use super::{Arrangement, Bytes, Text};
use crate::error::{Error, Result};
use crate::model::{Column, Dialect, FileFormat, Schema};

pub struct ParquetWriter<W>(PhantomData<W>);

fn refusal<T>() -> Result<T> {
    Err(Error::new("this lalian was built without ORC and Parquet")
        .hint("build it with its default features, which include `columnar`"))
}

pub fn read(
    _: FileFormat,
    _: &Bytes,
    _: &Dialect,
    _: usize,
    _: impl FnOnce(&[Column]) -> Result<Arrangement>,
) -> Result<(Vec<Column>, Text)> {
    refusal()
}

pub fn has_key(_: FileFormat, _: &str, _: &Bytes, _: &Schema, _: &[u8]) -> Result<bool> {
    refusal()
}

pub fn write(_: &[u8], _: &Schema) -> Result<Vec<u8>> {
    refusal()
}

impl<W: Write + Send> ParquetWriter<W> {
    pub fn new(_: W, _: &[Column], _: usize) -> Result<Self> {
        refusal()
    }

    pub fn write(&mut self, _: &[u8]) -> Result<()> {
        refusal()
    }

    pub fn finish(self) -> Result<()> {
        refusal()
    }
}
