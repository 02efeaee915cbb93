//! Text that is made from a file. Unless it is small, it goes to a temporary file and is mapped, as plain files are.

use std::fs::File;
use std::io::{self, Seek, Write};

use memchr::memrchr2;

use super::bytes::SMALL;
use super::{Bytes, LONGEST_ROW, limits};
use crate::error::{Error, Result};

const BUFFER: usize = 1 << 20;

pub struct Spool {
    /// Append to this, and call [`Spool::drain`] now and then.
    pub buffer: Vec<u8>,
    /// It has no name, so it goes with the process however that ends.
    file: Option<File>,
    written: u64,
    last_line_length: usize,
    stored_size: usize,
}

impl Spool {
    /// For the text of a file of `stored_size` bytes.
    pub fn new(stored_size: usize) -> Self {
        Self { buffer: Vec::new(), file: None, written: 0, last_line_length: 0, stored_size }
    }

    pub fn size(&self) -> usize {
        self.written as usize + self.buffer.len()
    }

    /// Empties the buffer if it is full. Refuses text that is past a limit.
    #[inline]
    pub fn drain(&mut self) -> Result<()> {
        if self.buffer.len() < BUFFER { Ok(()) } else { self.write_out() }
    }

    fn write_out(&mut self) -> Result<()> {
        self.written += self.buffer.len() as u64;
        limits::check_growth(self.stored_size, self.written)?;
        self.last_line_length = match memrchr2(b'\n', b'\r', &self.buffer) {
            Some(end) => self.buffer.len() - end,
            None => self.last_line_length + self.buffer.len(),
        };
        if self.last_line_length > LONGEST_ROW {
            return Err(limits::long_row());
        }
        let file = self.file.take().map_or_else(tempfile::tempfile, Ok).map_err(no_room)?;
        self.file.insert(file).write_all(&self.buffer).map_err(no_room)?;
        self.buffer.clear();
        Ok(())
    }

    pub fn finish(mut self) -> Result<Bytes> {
        if self.size() as u64 > SMALL {
            self.write_out()?;
        }
        let Some(mut file) = self.file else {
            self.buffer.shrink_to_fit();
            return Ok(self.buffer.into());
        };
        file.rewind().and_then(|()| Bytes::of_file(&file, self.written)).map_err(no_room)
    }
}

fn no_room(error: io::Error) -> Error {
    Error::new(format!("cannot unpack it into {}: {error}", std::env::temp_dir().display()))
        .hint("set TMPDIR to a directory with room for its rows as text")
}
