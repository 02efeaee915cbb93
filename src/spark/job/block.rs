//! Some keys' rows as a small table and extract on the executor's disk, merged as any others are.

use std::borrow::Cow;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};

use super::ddl::partition;
use super::wire::{self, Rules, Tally};
use crate::error::{AtPath, Error, Result};
use crate::extract::{ReadOptions, find_batches};
use crate::format::write_rows;
use crate::merge::{self, MergeOptions, Planned};
use crate::model::{Dialect, Moment, Partition, Place, Row, Schema, Version, lines};
use crate::progress::Progress;
use crate::store::{Disk, RealDisk, Snapshot, Step, Table, Writer};
use crate::wording::quoted;

type Values = Vec<Option<Vec<u8>>>;

/// The name of each file that is written for the merge.
const FILE: &str = "lalian-block";

pub struct Block<'s> {
    schema: &'s Schema,
    date: Moment,
    /// The open partition and the one that this date closes versions into. A flat table has only the first.
    written: Vec<Stored>,
    source: Vec<u8>,
    source_dialect: Dialect,
}

/// A partition that the job may overwrite, with its rows in this block.
struct Stored {
    partition: Partition,
    values: Vec<(String, Option<String>)>,
    text: Vec<u8>,
}

#[derive(Default)]
pub struct Merged {
    pub lines: Vec<u8>,
    pub tally: Tally,
}

/// Nothing in a block has to outlast a power cut.
struct Unsynced;

impl Disk for Unsynced {
    fn perform(&self, step: Step<'_>) -> io::Result<()> {
        if matches!(step, Step::Sync(_)) { Ok(()) } else { RealDisk.perform(step) }
    }
}

impl<'s> Block<'s> {
    pub fn new(schema: &'s Schema, date: Moment) -> Self {
        let stored = |end| Stored {
            partition: schema.partition(&schema.directory_for(end)),
            values: partition(schema, end),
            text: Vec::new(),
        };
        let mut written = vec![stored(Moment::OPEN), stored(date)];
        written.dedup_by(|a, b| a.partition == b.partition);
        Self { schema, date, written, source: Vec::new(), source_dialect: Dialect::escaped_tabs() }
    }

    /// The number of fields in a line of input.
    pub fn width(&self) -> usize {
        1 + self.schema.key_at.len() + self.written[0].values.len() + self.schema.columns.len()
    }

    pub fn size(&self) -> usize {
        self.source.len() + self.written.iter().map(|stored| stored.text.len()).sum::<usize>()
    }

    /// Takes a line of input, or refuses it.
    pub fn add(&mut self, fields: &[&[u8]]) -> Result<()> {
        let mut plain_key = fields[1..].iter().map(|field| wire::decode(field)).collect::<Result<Values>>()?;
        let row = plain_key.split_off(plain_key.len() - self.schema.columns.len());
        let partition = plain_key.split_off(self.schema.key_at.len());
        let (side, added) = match fields[0] {
            b"source" => ("source", self.add_source(&plain_key, &row)),
            _ => ("stored", self.add_stored(&partition, &row)),
        };
        added.map_err(|error| error.at(describe(side, row.iter().flatten().map(Vec::as_slice))))
    }

    fn add_source(&mut self, plain_key: &Values, row: &Values) -> Result<()> {
        for (&at, sorted_as) in self.schema.key_at.iter().zip(plain_key) {
            let (kind, Some(text)) = (&self.schema.columns[at].kind, &row[at]) else { continue };
            // If Spark reads another value in a key than lalian does, the row has not met its stored versions.
            let is_same = |sorted_as: &Vec<u8>| kind.same_value(sorted_as, text.trim_ascii());
            if kind.is_typed() && !text.is_empty() && !sorted_as.as_ref().is_some_and(is_same) {
                return Err(Error::new(format!("the key {} is not a {kind} as Hive spells it", quoted(text)))
                    .hint("mend the row in the source table"));
            }
        }
        self.source.extend(self.line(&self.source_dialect, self.schema.data.iter().copied(), row)?);
        self.source.push(b'\n');
        Ok(())
    }

    fn add_stored(&mut self, values: &Values, row: &Values) -> Result<()> {
        let (schema, date) = (self.schema, self.date);
        let text = self.line(&schema.dialect, 0..row.len(), row)?;
        let is_in = |stored: &Stored| {
            let own = stored.values.iter().map(|(_, value)| value.as_ref().map(String::as_bytes));
            own.eq(values.iter().map(Option::as_deref))
        };
        let slot = self.written.iter().position(is_in);
        let partition = slot.map_or_else(
            || Cow::Owned(self.other_partition(values)),
            |slot| Cow::Borrowed(&self.written[slot].partition),
        );
        let stored = Row { text: &text, place: Place::default() };
        let version = Version::read(schema, stored, &schema.split(&text), &partition).ok();
        let changed = version.map(|it| if it.is_open() { it.start } else { it.start.max(it.end) });
        if let Some(changed) = changed.filter(|&changed| changed > date.end_of_day()) {
            let cause = format!("it changed on {changed}, so the batch of {date} is late, and the job takes none");
            return Err(Error::new(cause).hint("check the date, or merge a late batch with `lalian merge`"));
        }
        if slot != Some(0) && version.map(|it| it.end).or(partition.end).is_none_or(Moment::is_open) {
            let open = &self.written[0].partition.directory;
            return Err(Error::new(format!("it has not ended, but is not in the partition {open}"))
                .hint("`lalian check` explains it, and `lalian repair` mends it"));
        }
        // Rows of any other partition have ended, and stay where they are.
        if let Some(slot) = slot {
            self.written[slot].text.extend(text.into_iter().chain(*b"\n"));
        }
        Ok(())
    }

    /// Only its end matters, and the last value names that.
    fn other_partition(&self, values: &Values) -> Partition {
        let key = self.written[0].values.last().map_or("", |(key, _)| key);
        let end = values.last().and_then(Option::as_deref).unwrap_or_default();
        self.schema.partition(&format!("{key}={}", percent_encode(end, NON_ALPHANUMERIC)))
    }

    fn line(&self, dialect: &Dialect, columns: impl Iterator<Item = usize>, row: &Values) -> Result<Vec<u8>> {
        let mut line = Vec::new();
        for at in columns {
            let value = row[at].as_deref();
            // Spark would write other bytes back.
            let is_text = value.is_none_or(|value| str::from_utf8(value).is_ok());
            let encoded = if is_text { dialect.encode(value, &mut line) } else { Err("is not UTF-8") };
            encoded
                .map_err(|cause| Error::new(format!("column {} {cause}", self.schema.name(at))).hint("mend the row"))?;
            line.push(dialect.delimiter);
        }
        line.pop();
        Ok(line)
    }

    /// The lines of output are numbered from `first` on.
    pub fn merge(self, rules: &Rules, first: u64) -> Result<Merged> {
        // Spark clears away a task's directory, even after a kill.
        let scratch = tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir_in(".");
        let scratch = scratch.at_path(Path::new("."))?;
        let (root, source) = (scratch.path().join("table"), scratch.path().join(FILE));
        let write = |directory: &Path, text: &[u8]| {
            let (bytes, _) = write_rows(text, self.schema)?;
            fs::create_dir_all(directory).and_then(|()| fs::write(directory.join(FILE), bytes)).at_path(directory)
        };
        write(scratch.path(), &self.source)?;
        for stored in &self.written {
            write(&root.join(&stored.partition.directory), &stored.text)?;
        }

        let (writer, progress) = (Writer::lock_on(&root, "pipe", Arc::new(Unsynced))?, Progress::default());
        let table = Table::new(Snapshot::take(&root)?, self.schema.definition().clone())?;
        let read =
            ReadOptions { header: Some(false), dialect: Some(self.source_dialect.clone()), ..ReadOptions::default() };
        let Rules { mode, force, last_wins, .. } = *rules;
        let options = MergeOptions { mode: Some(mode), force, last_wins, read, ..MergeOptions::default() };
        let batches = find_batches(std::slice::from_ref(&source), Some(self.date))?.batches;
        let mut plan = match merge::plan(&table, &batches[0], &options, &progress) {
            Ok(Planned::Merge(plan)) => plan,
            Ok(Planned::Repeat(_)) => unreachable!("the table has had no run"),
            Err(error) => return Ok(Merged::refused(self.explain(&error, &root, &source))),
        };
        // The guards judge the whole batch, not a block.
        plan.refusals.clear();
        let run = plan.commit(&writer, &table, &progress)?.run;
        let writes = run.rows_added + run.rows_removed > 0;
        let tally = Tally { counts: plan.batch.counts, evidence: plan.evidence, writes, ..Tally::default() };
        self.read_back(&Table::open(&root)?, first, tally)
    }

    fn read_back(&self, table: &Table, first: u64, mut tally: Tally) -> Result<Merged> {
        let (schema, mut out) = (self.schema, Vec::new());
        for (id, file) in table.files().iter().enumerate() {
            let directory = &table.partitions()[file.partition].directory;
            let Some(slot) = self.written.iter().position(|stored| stored.partition.directory == *directory) else {
                let cause = format!("a version would end in {directory}, and the job writes no partition for a time");
                return Ok(Merged::refused(wire::refusal(&Error::new(cause).hint("merge it with `lalian merge`"))));
            };
            for (_, row) in lines(table.text(id)?) {
                let fields = schema.split(row);
                out.extend_from_slice(["open", "closed"][slot].as_bytes());
                wire::push_field(None, &mut out);
                for at in 0..schema.columns.len() {
                    wire::push_field(schema.value(&fields, at).as_deref(), &mut out);
                }
                out.extend_from_slice(format!("\t{}\n", first + tally.rows).as_bytes());
                tally.rows += 1;
            }
        }
        Ok(Merged { lines: out, tally })
    }

    /// The block's files mean nothing to the user, so each `file:line` gives way to the row that is there.
    fn explain(&self, error: &Error, root: &Path, source: &Path) -> String {
        let message = wire::refusal(error).replace(&format!("{}: ", root.display()), "");
        let mut message = with_rows_for_places(&message, source, "source", &self.source_dialect, &self.source);
        for Stored { partition, text, .. } in &self.written {
            let file = Path::new(&partition.directory).join(FILE);
            message = with_rows_for_places(&message, &file, "stored", &self.schema.dialect, text);
        }
        message
    }
}

impl Merged {
    fn refused(refusal: String) -> Self {
        Self { tally: Tally { refusal: Some(refusal), ..Tally::default() }, ..Self::default() }
    }
}

/// Replaces each `file:line` in a message with the row that is on that line of `text`.
fn with_rows_for_places(message: &str, file: &Path, side: &str, dialect: &Dialect, text: &[u8]) -> String {
    let place = format!("{}:", file.display());
    let mut pieces = message.split(&place);
    let mut replaced = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let rest = piece.trim_start_matches(|c: char| c.is_ascii_digit());
        let line = piece[..piece.len() - rest.len()].parse::<usize>().ok();
        let row = line.and_then(|line| lines(text).nth(line.checked_sub(1)?)).map_or(&[][..], |(_, row)| row);
        let fields = dialect.split(row);
        let values: Vec<_> = (0..fields.count()).filter_map(|at| dialect.value(&fields, at)).collect();
        replaced += &describe(side, values.iter().map(|value| &**value));
        replaced += rest;
    }
    replaced
}

/// A row, by those of its values that are not NULL.
fn describe<'v>(side: &str, values: impl Iterator<Item = &'v [u8]>) -> String {
    const SHOWN: usize = 12;
    format!("the {side} row ({})", values.take(SHOWN).map(quoted).collect::<Vec<_>>().join(", "))
}
