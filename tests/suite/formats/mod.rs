//! Extracts as people save them, and tables as other tools write them.

#[cfg(feature = "columnar")]
mod columnar;
mod evolving;
mod filters;
mod hive;
mod refusals;
mod spellings;

use crate::support::Sandbox;

/// A sandbox with the empty table `t`, whose key is `id`.
fn with_table(columns: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("init t --key id --columns '{columns}'"));
    sandbox
}

/// The open rows of a new table after merging one file, with a space between the fields.
#[track_caller]
fn merged(columns: &str, name: &str, content: impl AsRef<[u8]>, flags: &str) -> Vec<String> {
    let sandbox = with_table(columns);
    sandbox.write(name, content);
    sandbox.ok(&format!("merge t {name} --date 2019-03-01 {flags}"));
    sandbox.rows("export t")
}

#[track_caller]
fn refused(columns: &str, name: &str, content: impl AsRef<[u8]>, flags: &str, phrases: &[&str]) {
    let sandbox = with_table(columns);
    sandbox.write(name, content);
    sandbox.refused(&format!("merge t {name} --date 2019-03-01 {flags}"), phrases);
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, bytes).unwrap();
    encoder.finish().unwrap()
}
