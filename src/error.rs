//! The one error type: what went wrong, where, and what to do next.

use std::fmt::{self, Display};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    /// Refused or failed.
    Failed,
    /// The user stopped the work.
    Cancelled,
    /// Whoever read the output has gone.
    ClosedPipe,
}

/// Boxed, so that a `Result` stays small in loops that run once a row.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Details {
    kind: ErrorKind,
    place: Option<String>,
    message: String,
    hint: Option<String>,
}

impl Error {
    pub fn new(message: impl Display) -> Self {
        Self::of_kind(ErrorKind::Failed, message)
    }

    pub fn cancelled() -> Self {
        Self::of_kind(ErrorKind::Cancelled, "stopped before it finished")
    }

    fn of_kind(kind: ErrorKind, message: impl Display) -> Self {
        let message = message.to_string();
        Self(Box::new(Details { kind, place: None, message, hint: None }))
    }

    /// Says where: a path, `file:line`, or `file:line, column name`.
    pub fn at(mut self, place: impl Display) -> Self {
        self.0.place = Some(place.to_string());
        self
    }

    /// Says where, unless the error already does.
    pub fn or_at(self, place: impl Display) -> Self {
        if self.0.place.is_some() { self } else { self.at(place) }
    }

    /// Says what to do next. In a `lalian COMMAND TABLE`, the faces put the table's path in place of `TABLE`.
    pub fn hint(mut self, hint: impl Display) -> Self {
        self.0.hint = Some(hint.to_string());
        self
    }

    /// An unknown name, with the nearest known one or else all of them.
    pub fn unknown<S: AsRef<str>>(what: &str, name: &str, known: impl IntoIterator<Item = S>) -> Self {
        let known: Vec<String> = known.into_iter().map(|name| name.as_ref().to_owned()).collect();
        let error = Self::new(format!("there is no {what} `{name}`"));
        match nearest(name, &known) {
            Some(nearest) => error.hint(format!("did you mean `{nearest}`?")),
            None if known.is_empty() => error,
            None => error.hint(format!("choose from: {}", known.join(", "))),
        }
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    pub fn is_at(&self, path: &Path) -> bool {
        self.0.place.as_ref().is_some_and(|place| Path::new(place) == path)
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn next_step(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }
}

/// The place and the cause. The faces show [`Error::next_step`] on a line of its own.
impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0.place {
            Some(place) => write!(f, "{place}: {}", self.0.message),
            None => f.write_str(&self.0.message),
        }
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let hint = match error.kind() {
            io::ErrorKind::BrokenPipe => return Self::of_kind(ErrorKind::ClosedPipe, error),
            io::ErrorKind::NotFound => "check the path",
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                "check the permissions, or work on a copy"
            }
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => "free some space and run it again",
            io::ErrorKind::IsADirectory => "name a file",
            io::ErrorKind::NotADirectory => "name a directory",
            io::ErrorKind::AlreadyExists => "give another name, or move what is in the way",
            io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof => {
                "check that the file is whole, and of the kind that its name says"
            }
            io::ErrorKind::OutOfMemory => "free some memory and run it again",
            _ => "check that the file can be read and written, and run it again",
        };
        // The number adds nothing to the system's words.
        let text = error.to_string();
        Self::new(text.split_once(" (os error").map_or(&*text, |(words, _)| words)).hint(hint)
    }
}

/// Names the file in an I/O error.
pub trait AtPath<T> {
    fn at_path(self, path: &Path) -> Result<T>;
}

impl<T> AtPath<T> for io::Result<T> {
    fn at_path(self, path: &Path) -> Result<T> {
        self.map_err(|error| {
            let meant = (error.kind() == io::ErrorKind::NotFound).then(|| path_meant(path)).flatten();
            let error = Error::from(error).at(path.display());
            match meant {
                Some(meant) => error.hint(format!("did you mean `{}`?", meant.display())),
                None => error,
            }
        })
    }
}

/// The name that is spelled most like this one or, failing that, the only one that has it as a part.
pub fn nearest<'a>(name: &str, known: &'a [String]) -> Option<&'a String> {
    let name = name.to_lowercase();
    let likeness = |other: &String| strsim::jaro(&name, &other.to_lowercase());
    let alike = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).filter(|other| likeness(other) > 0.8);
    let longer: Vec<_> = known.iter().filter(|other| other.to_lowercase().contains(&name)).collect();
    alike.or_else(|| (name.len() >= 3 && longer.len() == 1).then(|| longer[0]))
}

/// The path with its first missing part replaced by the nearest name there, or `db.table` as Hive stores it.
pub fn path_meant(path: &Path) -> Option<PathBuf> {
    let missing = path.ancestors().take_while(|part| !part.as_os_str().is_empty() && !part.exists()).last()?;
    let (name, directory) = (missing.file_name()?.to_str()?, missing.parent()?);
    let in_database =
        name.split_once('.').map(|(database, table)| missing.with_file_name(format!("{database}.db/{table}")));
    let by_likeness = || {
        let entries = Path::new(".").join(directory).read_dir().ok()?;
        let names: Vec<String> = entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect();
        let parts = directory.iter().chain([nearest(name, &names)?.as_ref()]).chain(path.strip_prefix(missing).ok()?);
        Some(parts.collect())
    };
    in_database.filter(|path| path.exists()).or_else(by_likeness).filter(|path| path.exists())
}
