//! Which files make a batch, and what its date is.

mod dates;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use dates::date_in_name;

use self::dates::DatedPath;
use crate::error::{AtPath, Error, Result};
use crate::format::{Bytes, digest};
use crate::model::Moment;
use crate::store::{FileStamp, OWN_DIRECTORY, StoredFile, list_data_files};

const STANDARD_INPUT: &str = "-";

type Files = Vec<(PathBuf, FileStamp)>;

/// One extract with its date.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Batch {
    pub date: Moment,
    /// False where nothing gave a date, so that it is yesterday's.
    pub is_dated: bool,
    pub files: Vec<(PathBuf, FileStamp)>,
    /// The source that was named, for a batch with no file in it.
    source: PathBuf,
}

#[derive(Debug, Default)]
pub struct Found {
    /// Oldest first.
    pub batches: Vec<Batch>,
    /// Files among dated ones that are no extracts, such as a README or a download that is under way.
    pub passed_over: Vec<PathBuf>,
}

/// Groups the sources' files by date: `date` if it is given, else the one in each name, else yesterday.
pub fn find_batches(sources: &[PathBuf], date: Option<Moment>) -> Result<Found> {
    let (mut batches, mut passed_over) = (BTreeMap::<Moment, Batch>::new(), Vec::new());
    for source in sources {
        let mut by_date = files_by_date(source, &mut passed_over)?;
        if by_date.keys().any(Option::is_some) {
            passed_over.extend(by_date.remove(&None).into_iter().flatten().map(|(path, _)| path));
        } else if date.is_none() {
            check_is_undated(source, by_date.values().flatten())?;
        }
        if let Some(date) = date.filter(|_| by_date.len() > 1) {
            by_date.retain(|named, _| *named == Some(date));
            if by_date.is_empty() {
                return Err(Error::new(format!("it holds batches of several dates, and none of {date}"))
                    .at(source.display())
                    .hint("leave out --date to merge them all, or name the one file or partition"));
            }
        }
        for (named, files) in by_date {
            let (is_dated, source) = (date.or(named).is_some(), source.clone());
            let date = date.or(named).unwrap_or_else(|| Moment::today().plus_days(-1));
            batches.entry(date).or_insert(Batch { date, is_dated, files: Vec::new(), source }).files.extend(files);
        }
    }
    Ok(Found { batches: batches.into_values().collect(), passed_over })
}

/// Refuses a source that seems to have no date only because its date is impossible.
fn check_is_undated<'f>(source: &Path, files: impl Iterator<Item = &'f (PathBuf, FileStamp)>) -> Result<()> {
    let mut paths = files.map(|(path, _)| &**path).chain([source]);
    match paths.find(|path| dated(source, path).has_impossible_date()) {
        Some(path) => Err(Error::new("the date in the name is no day of the calendar")
            .at(path.display())
            .hint("give the batch's date with --date")),
        None => Ok(()),
    }
}

/// `path` is the source, or a file below it.
fn dated(source: &Path, path: &Path) -> DatedPath {
    match path.strip_prefix(source).map_or(0, |below| below.iter().count()) {
        0 if path.is_dir() => DatedPath::of_directory(path),
        depth => DatedPath::of_file(path, depth),
    }
}

fn files_by_date(source: &Path, passed_over: &mut Vec<PathBuf>) -> Result<BTreeMap<Option<Moment>, Files>> {
    if source == Path::new(STANDARD_INPUT) {
        return Ok([(None, vec![(source.into(), FileStamp::default())])].into());
    }
    let metadata = fs::metadata(source).at_path(source)?;
    if !metadata.is_dir() {
        return Ok([(dated(source, source).date(), vec![(source.into(), FileStamp::of(&metadata))])].into());
    }
    if source.join(OWN_DIRECTORY).exists() {
        return Err(Error::new("this is a zipper table, not an extract")
            .at(source.display())
            .hint("name the table first, and then the extract: `lalian merge TABLE SOURCE`"));
    }
    let mut by_date = BTreeMap::<_, Files>::new();
    for file in list_data_files(source)? {
        let path = source.join(file.path);
        match is_side_file(&path) {
            true => passed_over.push(path),
            false => by_date.entry(dated(source, &path).date()).or_default().push((path, file.stamp)),
        }
    }
    if by_date.is_empty() {
        by_date.insert(dated(source, source).date(), Vec::new());
    }
    Ok(by_date)
}

/// A download under way, a backup or a checksum beside a dated extract. In a partition, as in Hive, every name is data.
fn is_side_file(path: &Path) -> bool {
    const ENDINGS: [&str; 17] = [
        ".part",
        ".partial",
        ".filepart",
        ".crdownload",
        "._copying_",
        ".tmp",
        ".temp",
        ".bak",
        ".orig",
        "~",
        ".md5",
        ".sha1",
        ".sha256",
        ".done",
        ".ok",
        ".flg",
        ".lock",
    ];
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_in_partition =
        path.parent().and_then(Path::file_name).is_some_and(|parent| parent.to_string_lossy().contains('='));
    !is_in_partition && date_in_name(&name).is_some() && ENDINGS.iter().any(|ending| name.ends_with(ending))
}

impl Batch {
    /// Its one file, or the directory that all its files are in.
    pub fn path(&self) -> &Path {
        let Some((first, _)) = self.files.first() else { return &self.source };
        let holds_all = |directory: &&Path| self.files.iter().all(|(path, _)| path.starts_with(directory));
        first.ancestors().find(holds_all).filter(|path| !path.as_os_str().is_empty()).unwrap_or(first)
    }

    /// The files' total size, and their latest change.
    pub fn stamp(&self) -> FileStamp {
        let add = |sum: FileStamp, (_, file): &(PathBuf, FileStamp)| FileStamp {
            size: sum.size + file.size,
            modified: sum.modified.max(file.modified),
        };
        self.files.iter().fold(FileStamp::default(), add)
    }

    /// Maps the files. A pipe is first copied to a temporary file, so it can be opened only once.
    pub fn open(&self) -> Result<Vec<StoredFile>> {
        let open = |(path, _): &(PathBuf, FileStamp)| {
            if path == Path::new(STANDARD_INPUT) {
                spool("standard input".into(), &mut io::stdin().lock()).at_path(path)
            } else if path.is_file() {
                StoredFile::open(path.display().to_string(), path)
            } else {
                File::open(path).and_then(|mut pipe| spool(path.display().to_string(), &mut pipe)).at_path(path)
            }
        };
        self.files.iter().map(open).collect()
    }

    /// Rows are read from the files again after they are checked, so nothing may have written there since `opened`.
    pub fn check_unchanged(&self, opened: &[StoredFile]) -> Result<()> {
        let has_changed = |((path, _), file): &(&(PathBuf, FileStamp), &StoredFile)| {
            let now = fs::metadata(path).ok().filter(|now| now.is_file() && path != Path::new(STANDARD_INPUT));
            now.is_some_and(|now| FileStamp::of(&now) != file.stamp)
        };
        match self.files.iter().zip(opened).find(has_changed) {
            Some((_, file)) => Err(Error::new("the file changed while it was being read, so nothing was written")
                .at(&file.path)
                .hint("run it again when the file is whole")),
            None => Ok(()),
        }
    }

    /// Tells this content from any other, whatever the files are called.
    pub fn fingerprint(files: &[StoredFile]) -> u64 {
        const PIECE: usize = 4 << 20;
        let pieces: Vec<&[u8]> = files.iter().flat_map(|file| file.bytes.chunks(PIECE)).collect();
        digest(pieces.into_par_iter().map(|piece| digest(piece).to_le_bytes()).collect::<Vec<_>>().as_flattened())
    }
}

fn spool(name: String, pipe: &mut impl io::Read) -> io::Result<StoredFile> {
    let mut file = tempfile::tempfile()?;
    let size = io::copy(pipe, &mut file)?;
    file.rewind()?;
    Ok(StoredFile { path: name, stamp: FileStamp { size, modified: 0 }, bytes: Bytes::of_file(&file, size)? })
}
