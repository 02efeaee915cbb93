//! The two programs that Spark's `TRANSFORM` runs.
//!
//! Between them, a line is a unit, a side and a block of records in hex. A refusal travels as a line too:
//! Spark would answer a failed task by trying it again, and bury the message in its log.

use std::fs;
use std::io::{BufRead, Write};
use std::path::Path;

use super::message::{Done, JOB_FILE, Job, MARK, Side, Work, decode, encode};
use crate::audit::Auditor;
use crate::error::{AtPath, Error, Result};
use crate::extract::Extract;
use crate::merge::Zip;
use crate::progress::Progress;
use crate::sort::{Part, Shuffle, Sizes};
use crate::store::{Change, Rewrite, Scan, Sharer, Table};

/// The side of the line that every unit has, so that one with no unsorted rows is done too.
const PRESENT: i32 = -1;
const FAILED: i32 = -2;

fn read_job() -> Result<Job> {
    let path = Path::new(JOB_FILE);
    serde_json::from_slice(&fs::read(path).at_path(path)?).map_err(|cause| Error::new(cause).at(JOB_FILE))
}

fn open_extract(job: &Job, table: &Table) -> Result<Option<Extract>> {
    let Work::Zip { batch, options, .. } = &job.work else { return Ok(None) };
    let files = batch.open()?;
    if let Some((file, _)) = files.iter().zip(&batch.files).find(|(file, (_, stamp))| file.stamp.size != stamp.size) {
        return Err(Error::new("the file changed while the job ran")
            .at(&file.path)
            .hint("run it again when it is whole"));
    }
    Extract::open(&files, table.schema(), &options.read, table.sizes().chunk()).map(Some)
}

/// Deals out the parts whose numbers are the lines of `input`.
pub fn deal(input: impl BufRead, mut out: impl Write) -> Result<()> {
    let job = read_job()?;
    for line in input.lines() {
        let index = line?.trim().parse().map_err(Error::new)?;
        if index == 0 {
            (0..job.units).try_for_each(|unit| writeln!(out, "{unit}\t{PRESENT}\t00"))?;
        }
        if let Err(error) = deal_part(&job, Part { index, of: job.parts }, &mut out) {
            writeln!(out, "0\t{FAILED}\t{}", encode(&Done::Failed { order: (0, index), error })?)?;
        }
    }
    Ok(out.flush()?)
}

fn deal_part(job: &Job, part: Part, out: &mut impl Write) -> Result<()> {
    // Another machine sorts these rows, so they travel as copies.
    let (table, progress) =
        (job.open_table()?.with_sizes(Sizes { cached: 0, ..Sizes::default() }), Progress::default());
    let mut extract = open_extract(job, &table)?;
    for (side, Side { selection, ranges }) in job.sides.iter().enumerate() {
        let shuffle = match (selection, &mut extract) {
            (Some(selection), _) => Scan::deal(&table, selection, ranges, part, &progress)?,
            (None, Some(extract)) => {
                extract.only(part);
                extract.deal(table.schema(), ranges, table.scratch(), &progress)?.rows
            }
            (None, None) => continue,
        };
        for unit in 0..ranges.count() {
            let blocks = shuffle.load(unit)?.into_copies().into_iter();
            blocks.map(const_hex::encode).try_for_each(|block| writeln!(out, "{unit}\t{side}\t{block}"))?;
        }
    }
    Ok(())
}

/// Does the units whose lines are `input`, which Spark has sorted by unit.
pub fn work(input: impl BufRead, mut out: impl Write) -> Result<()> {
    let (job, mut input) = (read_job()?, Units { lines: input.split(b'\n'), next: None, unit: 0, count: 0 });
    let mut tell = |done: Done| Ok(writeln!(out, "{MARK}{}", encode(&done)?)?);
    if let Err(error) = work_units(&job, &mut input, &mut tell) {
        tell(Done::Failed { order: (1, input.unit), error })?;
        // Spark takes a pipe that closes early for a crash. An earlier stage's failure comes first.
        while let Some((_, side, block)) = input.read_line()? {
            if side == FAILED {
                tell(decode(&block)?)?;
            }
        }
    }
    Ok(out.flush()?)
}

fn work_units(job: &Job, input: &mut Units<impl BufRead>, tell: &mut impl FnMut(Done) -> Result<()>) -> Result<()> {
    let table = job.open_table()?;
    let received = |side: &Side| Shuffle::empty(&side.ranges);
    let scan_of = |side: &Side| Some(Scan::of(&table, side.selection.as_ref()?, side.ranges.clone(), received(side)));
    let scans: Vec<Scan<'_>> = job.sides.iter().filter_map(scan_of).collect();
    let sent = job.sides.iter().find(|side| side.selection.is_none()).map(received);
    let shuffles: Vec<&Shuffle> = scans.iter().map(Scan::shuffle).chain(&sent).collect();
    let extract = open_extract(job, &table)?;
    match (&job.work, &extract, &sent) {
        (Work::Zip { batch, options, dry_run }, Some(extract), Some(sent)) => {
            let (zip, mut changes) = (Zip::new(&table, extract, batch.date, options)?, Vec::new());
            while let Some(unit) = input.receive(&table, &shuffles, tell)? {
                let (edits, report) = zip.range(&scans[0], sent, unit)?;
                if !dry_run {
                    changes.push(Change::from(edits));
                }
                tell(Done::Zipped { unit, report })?;
            }
            if !changes.is_empty() {
                tell(Done::Shared(Sharer::new(&table).share(&changes)?))?;
            }
        }
        (Work::Rewrite { edits }, ..) => {
            let (change, sharer) = (Change::of_shared(&table, edits)?, Sharer::new(&table));
            let rewrite = Rewrite::of(&table, &change);
            while let Some(unit) = input.receive(&table, &shuffles, tell)? {
                rewrite.unit(&sharer, &scans, unit)?;
            }
            tell(Done::Staged(sharer.finish()?))?;
        }
        _ => {
            let auditor = Auditor::new(&table);
            while let Some(unit) = input.receive(&table, &shuffles, tell)? {
                let (problems, read) = scans[0].read(unit, None, |sorted| Ok(auditor.check_range(sorted)))?;
                tell(Done::Checked { unit, problems, read })?;
            }
        }
    }
    tell(Done::Finished(input.count))
}

type Line = (usize, i32, Vec<u8>);

struct Units<R> {
    lines: std::io::Split<R>,
    /// The first line of the next unit.
    next: Option<Line>,
    unit: usize,
    count: usize,
}

impl<R: BufRead> Units<R> {
    fn read_line(&mut self) -> Result<Option<Line>> {
        if self.next.is_some() {
            return Ok(self.next.take());
        }
        let Some(line) = self.lines.next().transpose()? else { return Ok(None) };
        let parse = || {
            let (unit, rest) = str::from_utf8(&line).ok()?.split_once('\t')?;
            let (side, block) = rest.split_once('\t')?;
            Some((unit.parse().ok()?, side.parse().ok()?, block.into()))
        };
        parse().map(Some).ok_or_else(|| Error::new("a line from Spark is not one that lalian dealt"))
    }

    /// Puts the next unit's rows in their shuffles, and returns its number.
    fn receive(
        &mut self,
        table: &Table,
        shuffles: &[&Shuffle],
        tell: &mut impl FnMut(Done) -> Result<()>,
    ) -> Result<Option<usize>> {
        let mut current = None;
        while let Some((unit, side, block)) = self.read_line()? {
            if *current.get_or_insert(unit) != unit {
                self.next = Some((unit, side, block));
                break;
            }
            match usize::try_from(side).ok().and_then(|side| shuffles.get(side)) {
                Some(shuffle) => shuffle.add(unit, const_hex::decode(block).map_err(Error::new)?, table.scratch())?,
                None if side == FAILED => tell(decode(&block)?)?,
                None => self.count += 1,
            }
            self.unit = unit;
        }
        Ok(current)
    }
}
