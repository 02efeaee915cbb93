//! Which files make a batch, and what its date is.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::{AtPath, Error, Result};
use crate::format::digest;
use crate::model::{Moment, partition_pair};
use crate::store::{OWN_DIRECTORY, Stamp, StoredFile, list_data_files};

const STANDARD_INPUT: &str = "-";

/// One extract with its date.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Batch {
    pub date: Moment,
    /// False where nothing gave a date, so that it is yesterday's.
    pub is_dated: bool,
    pub files: Vec<(PathBuf, Stamp)>,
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
        } else if date.is_none() && source.file_name().is_some_and(|name| has_impossible_date(&name.to_string_lossy()))
        {
            return Err(Error::new("the date in the name is no day of the calendar")
                .at(source.display())
                .hint("give the batch's date with --date"));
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

type Files = Vec<(PathBuf, Stamp)>;

fn files_by_date(source: &Path, passed_over: &mut Vec<PathBuf>) -> Result<BTreeMap<Option<Moment>, Files>> {
    if source == Path::new(STANDARD_INPUT) {
        return Ok([(None, vec![(source.into(), Stamp::default())])].into());
    }
    let metadata = fs::metadata(source).at_path(source)?;
    if !metadata.is_dir() {
        return Ok([(date_of(source, 1, true), vec![(source.into(), Stamp::of(&metadata))])].into());
    }
    if source.join(OWN_DIRECTORY).exists() {
        return Err(Error::new("this is a zipper table, not an extract")
            .at(source.display())
            .hint("name the table first, and then the extract: `lalian merge TABLE SOURCE`"));
    }
    let mut by_date = BTreeMap::<_, Files>::new();
    for file in list_data_files(source)? {
        let (depth, path) = (file.path.split('/').count(), source.join(file.path));
        match is_side_file(&path) {
            true => passed_over.push(path),
            false => by_date.entry(date_of(&path, depth + 1, true)).or_default().push((path, file.stamp)),
        }
    }
    if by_date.is_empty() {
        by_date.insert(date_of(source, 1, false), Vec::new());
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

/// A partition's date counts first, wherever in the path it is. Then come the last `named` parts, innermost first,
/// and last a directory that is nothing but a date.
fn date_of(path: &Path, named: usize, is_file: bool) -> Option<Moment> {
    let parts: Vec<_> = path.iter().rev().map(|part| part.to_string_lossy()).collect();
    let directories = &parts[usize::from(is_file).min(parts.len())..];
    // Hive's unions, among others, leave directories inside a partition.
    let is_inside =
        |depth: usize, name: &str| depth + 2 < named && !name.contains('=') || name.starts_with("HIVE_UNION_");
    let inside = directories.iter().enumerate().take_while(|(depth, name)| is_inside(*depth, name)).count();
    let partitions: Vec<_> = directories[inside..].iter().map_while(|name| partition_pair(name)).collect();
    let part = |keys: [&str; 3]| {
        partitions.iter().find(|(key, _)| keys.contains(&&*key.to_lowercase())).and_then(|(_, value)| value.as_deref())
    };
    let in_parts = || {
        let year = part(["year", "y", "yyyy"]).unwrap_or_default();
        date_in_name(&format!("{year}-{}-{}", part(["month", "m", "mm"])?, part(["day", "d", "dd"])?))
    };
    (partitions.iter().find_map(|(_, value)| date_in_name(value.as_deref()?)))
        .or_else(in_parts)
        .or_else(|| parts.iter().take(named).find_map(|name| date_in_name(name)))
        .or_else(|| Moment::parse(directories.first()?.as_bytes()))
}

/// The last date in a name such as `2020-01-02.txt` or `orders_20200102.csv`.
pub fn date_in_name(name: &str) -> Option<Moment> {
    last_date_in(name, Moment::from_ymd)
}

/// Such as the 31st of February, which must not pass for a name with no date.
fn has_impossible_date(name: &str) -> bool {
    last_date_in(name, |year, month, day| Moment::from_ymd(year, month, 1).filter(|_| day <= 39)).is_some()
}

fn last_date_in(name: &str, calendar: impl Fn(i32, u32, u32) -> Option<Moment>) -> Option<Moment> {
    // Spark's names hold a UUID, which may look like a date by chance.
    if name.starts_with("part-") {
        return None;
    }
    let numbers: Vec<&str> = name.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty()).collect();
    let date = |year: &str, month: &str, day: &str| {
        calendar(year.parse().ok().filter(|year| (1900..3000).contains(year))?, month.parse().ok()?, day.parse().ok()?)
    };
    (0..numbers.len()).rev().find_map(|at| match numbers[at..] {
        // With or without the time of day.
        [digits, ..] if matches!(digits.len(), 8 | 12 | 14) => date(&digits[..4], &digits[4..6], &digits[6..8]),
        [year, month, day, ..] if year.len() == 4 && month.len() <= 2 && day.len() <= 2 => date(year, month, day),
        _ => None,
    })
}

impl Batch {
    /// Its one file, or the directory that all its files are in.
    pub fn path(&self) -> &Path {
        let Some((first, _)) = self.files.first() else { return &self.source };
        let holds_all = |directory: &&Path| self.files.iter().all(|(path, _)| path.starts_with(directory));
        first.ancestors().find(holds_all).filter(|path| !path.as_os_str().is_empty()).unwrap_or(first)
    }

    /// The files' total size, and their latest change.
    pub fn stamp(&self) -> Stamp {
        let add = |sum: Stamp, (_, file): &(PathBuf, Stamp)| Stamp {
            size: sum.size + file.size,
            modified: sum.modified.max(file.modified),
        };
        self.files.iter().fold(Stamp::default(), add)
    }

    /// Maps the files. A pipe is first copied to a temporary file, so it can be opened only once.
    pub fn open(&self) -> Result<Vec<StoredFile>> {
        let open = |(path, _): &(PathBuf, Stamp)| {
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
    Ok(StoredFile {
        path: name,
        stamp: Stamp { size, modified: 0 },
        bytes: crate::format::Bytes::of_file(&file, size)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_are_found_in_names() {
        for name in
            ["2020-01-02.txt", "orders_20200102.csv", "订单2020年1月2日.csv", "v2_2020_01_02", "x20200102235959.tsv"]
        {
            assert_eq!(date_in_name(name), Moment::from_ymd(2020, 1, 2), "{name}");
        }
        for name in ["000000_0", "part-00000-20200102-aaaa.c000", "orders_12345678.csv", "2020-13-02.csv"] {
            assert_eq!(date_in_name(name), None, "{name}");
        }
    }

    #[test]
    fn a_partitions_date_counts_before_its_files() {
        assert_eq!(date_of(Path::new("t/dt=2020-01-02/hr=3/20991231_0001"), 1, true), Moment::from_ymd(2020, 1, 2));
        for path in ["t/year=2020/month=1/day=02/000000_0", "t/month=2020-01/day=2/x"] {
            assert_eq!(date_of(Path::new(path), 1, true), Moment::from_ymd(2020, 1, 2), "{path}");
        }
        assert_eq!(date_of(Path::new("backup_20200102/orders.tsv"), 1, true), None);
    }
}
