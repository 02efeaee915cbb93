//! Cuts sorted lines into files of bounded size, never inside a key.

use super::new_file::{NewFile, PIECE};
use super::patch::Content;
use super::seek::Seeker;
use super::stage::Stage;
use super::state::Starts;
use crate::error::Result;
use crate::model::{Stamper, Stamps, first_line, line_start, next_line_start};

pub struct Cutter<'a> {
    /// Has the lines that are not yet written.
    stamper: Stamper<'a>,
    piece: usize,
    files: Files<'a>,
}

struct Files<'a> {
    stage: &'a Stage<'a>,
    directory: &'a str,
    /// Of all the rows, which is close enough for any one file.
    starts: Starts,
    /// Into how many files the lines are meant to go, and the size of each.
    planned: usize,
    share: usize,
    open: Option<NewFile<'a>>,
    finished: Vec<Content>,
}

impl<'a> Cutter<'a> {
    /// `starts` covers all the lines, and `expected` is roughly the size of all, or less.
    /// `buffer` is empty.
    pub fn new(
        stage: &'a Stage<'a>,
        directory: &'a str,
        starts: Starts,
        expected: usize,
        buffer: &'a mut Vec<u8>,
    ) -> Self {
        let file_size = stage.table.sizes().file;
        let planned = (expected / file_size).max(1);
        let (share, open, finished) = (expected / planned, None, Vec::new());
        let piece = PIECE.min(file_size);
        buffer.reserve(2 * piece.min(expected));
        let stamper = Stamper::new(stage.table.schema(), buffer);
        Self { stamper, piece, files: Files { stage, directory, starts, planned, share, open, finished } }
    }

    /// Takes whole lines as they are.
    #[inline]
    pub fn copy(&mut self, lines: &[u8]) -> Result<()> {
        if lines.len() >= self.piece {
            self.flush()?;
            return self.files.write(lines);
        }
        self.stamper.copy(lines);
        if self.stamper.size() >= self.piece { self.flush() } else { Ok(()) }
    }

    /// Takes a row with these stamps, and returns the size of its line.
    #[inline(always)]
    pub fn add(&mut self, row: &[u8], stamps: Stamps) -> Result<usize> {
        let before = self.stamper.size();
        self.stamper.stamp(row, stamps);
        let size = self.stamper.size() - before + 1;
        self.copy(b"\n").map(|()| size)
    }

    fn flush(&mut self) -> Result<()> {
        let text = self.stamper.text();
        self.files.write(text)?;
        text.clear();
        Ok(())
    }

    pub fn finish(mut self) -> Result<Vec<Content>> {
        self.flush()?;
        self.files.close()?;
        Ok(self.files.finished)
    }
}

impl Files<'_> {
    fn write(&mut self, mut lines: &[u8]) -> Result<()> {
        while !lines.is_empty() {
            let (now, later) = lines.split_at(self.fitting(lines));
            match &mut self.open {
                Some(file) => file.append(now)?,
                None => self.open = Some(NewFile::start(self.stage, now)?),
            }
            if !later.is_empty() {
                self.close()?;
            }
            lines = later;
        }
        Ok(())
    }

    /// How much of `lines` goes into the open file: all, or up to the end of the key that fills it.
    fn fitting(&self, lines: &[u8]) -> usize {
        let table = self.stage.table;
        // The last file takes whatever was not expected, so that a sliver is seldom left. Its next rewrite divides it.
        let limit = if self.finished.len() + 1 < self.planned { self.share } else { 3 * table.sizes().file };
        let room = limit.saturating_sub(self.open.as_ref().map_or(0, NewFile::size));
        if room >= lines.len() {
            return lines.len();
        }
        let key = table.schema().key_of(first_line(&lines[line_start(lines, room)..]).0);
        // The seek falls short only where an extract is changing, which the commit refuses.
        Seeker::new(table.schema(), lines).seek_past(&key).max(next_line_start(lines, room))
    }

    fn close(&mut self) -> Result<()> {
        if let Some(file) = self.open.take() {
            self.finished.push(file.finish(self.directory, self.starts)?);
        }
        Ok(())
    }
}
