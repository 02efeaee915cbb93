//! A temporary directory to run `lalian` in.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const ORDER_COLUMNS: &str =
    "--key order_id --columns order_id,create_date,modify_date,status --hash order_id,modify_date,status";

pub struct Sandbox(TempDir);

#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(path)
}

/// Copies a file or a directory. As with `cp -r`, the copies have new modification times.
pub fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(if from.is_dir() { to } else { to.parent().unwrap() }).unwrap();
    if from.is_dir() {
        fs::read_dir(from)
            .unwrap()
            .map(|entry| entry.unwrap().file_name())
            .for_each(|name| copy(&from.join(&name), &to.join(&name)));
    } else {
        fs::copy(from, to).unwrap();
    }
}

/// Every file below a directory, hidden ones too, by relative path.
pub fn files_below(directory: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(directory).unwrap().map(Result::unwrap) {
        let (name, path) = (PathBuf::from(entry.file_name()), entry.path());
        if path.is_dir() {
            files.extend(files_below(&path).into_iter().map(|(below, bytes)| (name.join(below), bytes)));
        } else {
            files.insert(name, fs::read(path).unwrap());
        }
    }
    files
}

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn copy_fixture(&self, from: &str, to: &str) {
        copy(&fixture(from), &self.path(to));
    }

    /// `line` is split as a shell would split it.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lalian"));
        command.args(shlex::split(line).unwrap()).current_dir(self.0.path()).stdin(Stdio::null());
        command
    }

    pub fn run(&self, line: &str) -> Output {
        self.command(line).output().unwrap().into()
    }

    /// Runs a command that must succeed.
    #[track_caller]
    pub fn ok(&self, line: &str) -> Output {
        let output = self.run(line);
        assert_eq!(output.code, 0, "lalian {line}\n{}{}", output.stdout, output.stderr);
        output
    }

    /// Runs a command that must be refused with all of `phrases` in its message, and must change no file.
    #[track_caller]
    pub fn refused(&self, line: &str, phrases: &[&str]) -> Output {
        let before = files_below(self.0.path());
        let output = self.run(line);
        assert_eq!(output.code, 2, "lalian {line}\n{}{}", output.stdout, output.stderr);
        for phrase in phrases {
            assert!(output.stderr.contains(phrase), "lalian {line}\nexpected `{phrase}` in: {}", output.stderr);
        }
        assert!(before == files_below(self.0.path()), "lalian {line} was refused, but changed a file");
        output
    }

    /// The objects that a command prints with `--format json`.
    #[track_caller]
    pub fn json(&self, line: &str) -> Vec<Value> {
        self.ok(&format!("{line} --format json")).objects()
    }

    /// The lines that a command prints as TSV, with a space for each tab.
    #[track_caller]
    pub fn rows(&self, line: &str) -> Vec<String> {
        self.ok(&format!("{line} --format tsv --no-header")).stdout.lines().map(|row| row.replace('\t', " ")).collect()
    }
}

impl Output {
    pub fn objects(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}
