//! One consistent state of a table: its schema, partitions and files.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rayon::prelude::*;

use super::intent::Removal;
use super::listing::partition_of;
use super::state::{FileRecord, State};
use super::{Snapshot, StoredFile};
use crate::error::{Error, Result};
use crate::format::{self, Text, digest};
use crate::model::{Chain, Definition, FileId, Flaw, Moment, Partition, Place, Row, Schema, Version, lines};
use crate::sort::{Scratch, Sizes};

#[derive(Clone)]
pub struct Table {
    root: PathBuf,
    schema: Schema,
    partitions: Vec<Partition>,
    files: Vec<DataFile>,
    pub(super) state: State,
    interrupted: bool,
    pub(super) outside_until: OnceLock<Option<Moment>>,
    sizes: Sizes,
    scratch: Scratch,
}

#[derive(Clone, Debug)]
pub struct DataFile {
    pub stored: StoredFile,
    pub partition: usize,
    /// Present while the file is still what lalian wrote.
    pub(super) record: Option<FileRecord>,
    text: OnceLock<Result<Text>>,
    stored_digest: OnceLock<String>,
}

/// Where a row is, for people.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// Relative to the table.
    pub file: String,
    pub line: u64,
}

impl Table {
    /// Opens a table that has a definition.
    pub fn open(root: &Path) -> Result<Self> {
        let snapshot = Snapshot::take(root)?;
        let definition = snapshot.definition().cloned().ok_or_else(|| Self::undefined(root))?;
        Self::new(snapshot, definition)
    }

    pub(super) fn undefined(root: &Path) -> Error {
        Error::new("this is not a table that lalian has a definition for")
            .at(root.display())
            .hint("define it, or adopt its files, with `lalian init TABLE --key COLUMN …`")
    }

    /// Reads the files by this definition, which a commit then stores.
    pub fn new(snapshot: Snapshot, definition: Definition) -> Result<Self> {
        let Snapshot { root, state, files, interrupted } = snapshot;
        let state = state.unwrap_or_else(|| State::new(definition.clone()));
        let schema = Schema::new(definition)?;
        let (mut partitions, mut known) = (Vec::new(), HashMap::new());
        let into_data_file = |stored: StoredFile| {
            let partition = *known.entry(partition_of(&stored.path).to_owned()).or_insert_with_key(|directory| {
                partitions.push(schema.partition(directory));
                partitions.len() - 1
            });
            DataFile { stored, partition, record: None, text: OnceLock::new(), stored_digest: OnceLock::new() }
        };
        let files = files.into_iter().map(into_data_file).collect();
        let sizes = Sizes::default();
        let (outside_until, scratch) = (OnceLock::new(), Scratch::new(sizes));
        let mut table = Self { root, schema, partitions, files, state, interrupted, outside_until, sizes, scratch };
        table.attach_records();
        Ok(table)
    }

    /// The same files, read by another definition.
    pub fn redefined(&self, definition: Definition) -> Result<Self> {
        let files = self.files.iter().map(|file| file.stored.clone()).collect();
        let snapshot =
            Snapshot { root: self.root.clone(), state: Some(self.state.clone()), files, interrupted: self.interrupted };
        Ok(Self::new(snapshot, definition)?.with_sizes(self.sizes))
    }

    pub fn with_sizes(mut self, sizes: Sizes) -> Self {
        (self.sizes, self.scratch) = (sizes, Scratch::new(sizes));
        self
    }

    /// A record holds while its file has the same stamp or, as after a copy, the same content.
    fn attach_records(&mut self) {
        let records: HashMap<&str, &FileRecord> =
            self.state.files.iter().map(|record| (&*record.path, record)).collect();
        let holding = |id: FileId| {
            let stamp = self.files[id].stored.stamp;
            let record = *records.get(&*self.files[id].stored.path)?;
            let same_content = || self.text(id).is_ok_and(|text| digest(text) == record.digest);
            let holds = record.stamp == stamp || record.stamp.size == stamp.size && same_content();
            holds.then(|| FileRecord { stamp, ..record.clone() })
        };
        let held: Vec<_> = (0..self.files.len()).into_par_iter().map(holding).collect();
        self.files.iter_mut().zip(held).for_each(|(file, record)| file.record = record);
    }

    /// Unmaps the files on all cores, which is slow on one. The last to hold a replaced file pays for freeing its pages.
    pub fn close(self) {
        // Cores that unmap at once interrupt each other for each file, so those with no pages are left to one.
        let read: Vec<_> = self.files.into_iter().filter(|file| file.text.get().is_some()).collect();
        read.par_iter().for_each(|file| file.stored.bytes.release_pages());
        read.into_par_iter().for_each(drop);
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// As Hive would call it: `ods.ods_order_tb` for `ods.db/ods_order_tb`.
    pub fn name(&self) -> String {
        Self::name_of(&self.root)
    }

    pub fn name_of(root: &Path) -> String {
        let root = root.canonicalize().unwrap_or_else(|_| root.into());
        let mut names = root.iter().rev().map(|name| name.to_string_lossy());
        let table = names.next().unwrap_or_default();
        match names.next().as_ref().and_then(|parent| parent.strip_suffix(".db")) {
            Some(database) => format!("{database}.{table}"),
            None => table.into_owned(),
        }
    }

    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Whether the table has a stored definition.
    pub fn is_defined(&self) -> bool {
        self.state.generation > 0
    }

    /// Whether a commit was cut short. lalian reads the table whole, but other tools may not until the next write.
    pub fn is_interrupted(&self) -> bool {
        self.interrupted
    }

    pub fn sizes(&self) -> Sizes {
        self.sizes
    }

    pub fn scratch(&self) -> &Scratch {
        &self.scratch
    }

    /// Those that have files.
    pub fn partitions(&self) -> &[Partition] {
        &self.partitions
    }

    /// In order of path. A [`FileId`] is a position in this.
    pub fn files(&self) -> &[DataFile] {
        &self.files
    }

    #[inline]
    pub fn partition_at(&self, place: Place) -> &Partition {
        &self.partitions[self.files[place.file()].partition]
    }

    /// Changes with the key and the start column, so that what is recorded of them is never trusted for others.
    pub fn key_signature(&self) -> u64 {
        let Schema { key_at, start_at, .. } = &self.schema;
        let spelling = |&at: &usize| {
            let kind = &self.schema.columns[at].kind;
            if kind.is_typed() { format!("{at}:{kind},") } else { format!("{at},") }
        };
        let dialect = &self.schema.dialect;
        let key: String = key_at.iter().map(spelling).chain([start_at.to_string()]).collect();
        digest(&[key.as_bytes(), &[dialect.delimiter, dialect.escape.unwrap_or(0)], dialect.null.as_bytes()].concat())
    }

    /// Each file's record, if the file is in key order.
    pub(super) fn sorted_record<'t>(&'t self) -> impl Fn(FileId) -> Option<&'t FileRecord> {
        let signature = self.key_signature();
        move |id| self.files[id].record.as_ref().filter(|record| record.key_signature == signature)
    }

    /// A file's rows as lines in the table's dialect.
    #[inline]
    pub fn text(&self, id: FileId) -> Result<&Text> {
        let DataFile { stored, text, .. } = &self.files[id];
        let read = || format::read_rows(&stored.path, &stored.bytes, &self.schema);
        text.get_or_init(|| read().map_err(|error| error.or_at(self.path_of(id).display())))
            .as_ref()
            .map_err(Error::clone)
    }

    /// True only of a file that has no row of this key, where that is quicker to learn than its text.
    pub(super) fn lacks_key(&self, id: FileId, key: &[u8]) -> bool {
        let DataFile { stored, text, .. } = &self.files[id];
        text.get().is_none() && format::lacks_key(&stored.path, &stored.bytes, &self.schema, key)
    }

    pub fn path_of(&self, id: FileId) -> PathBuf {
        if self.root.is_file() { self.root.clone() } else { self.root.join(&self.files[id].stored.path) }
    }

    /// The row at a place that a read of this table gave.
    #[inline]
    pub fn row_at(&self, place: Place) -> Row<'_> {
        let rest = self.text(place.file()).map_or(&[][..], |text| &text[place.offset()..]);
        Row { text: lines(rest).next().map_or(&[], |(_, line)| line), place }
    }

    pub fn locate(&self, place: Place) -> Location {
        let line = self.text(place.file()).map_or(0, |text| text.line_at(place.offset()));
        Location { file: self.files[place.file()].stored.path.clone(), line }
    }

    /// The opposite of [`Table::locate`]. The file may be given by the end of its path.
    pub fn place_of(&self, row: &str) -> Result<Place> {
        let refusal =
            |cause: &str| Error::new(cause).at(row).hint("give a row as `lalian check` lists it now, FILE:LINE");
        let parts = row.rsplit_once(':').and_then(|(file, line)| Some((Path::new(file), line.parse::<usize>().ok()?)));
        let (file, line) = parts.ok_or_else(|| refusal("it has no line number"))?;
        let is_it = |id: &usize| self.path_of(*id).ends_with(file);
        let id = match (0..self.files().len()).filter(is_it).collect::<Vec<_>>()[..] {
            [id] => id,
            [] => return Err(refusal("the table has no such file")),
            _ => return Err(refusal("the table has several files of that name")),
        };
        let text = self.text(id)?;
        let found = line.checked_sub(1).and_then(|before| lines(text).nth(before));
        found.map(|(offset, _)| Place::new(id, offset)).ok_or_else(|| refusal("the file has no such line"))
    }

    #[inline(always)]
    pub fn version<'a>(&self, row: Row<'a>) -> Result<Version<'a>, Flaw> {
        self.schema.with_fields(
            row.text,
            #[inline(always)]
            |fields| Version::read(&self.schema, row, fields, self.partition_at(row.place)),
        )
    }

    /// Makes `chain` the chain of these rows, which are one key's.
    #[inline]
    pub fn read_chain<'a>(&self, rows: impl IntoIterator<Item = Row<'a>>, chain: &mut Chain<'a>) {
        chain.fill(
            rows,
            #[inline(always)]
            |row| self.version(row),
        );
    }
}

impl DataFile {
    /// What an intent to remove it knows it by, if another tool wrote it.
    pub(super) fn foreign_digest(&self) -> Option<&String> {
        self.record.is_none().then(|| self.stored_digest.get_or_init(|| Removal::digest_of(&self.stored.bytes)))
    }

    /// Whether the file has rows that lalian did not write there.
    pub fn is_foreign(&self) -> bool {
        self.record.is_none() && self.stored.stamp.size > 0
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}
