//! `check`, `repair`, `init`, and tables that have no definition.

mod adopting;
mod against;
mod planted;
mod problems;
mod redefining;
mod sound;

use lalian::audit::{self, Problem};
use lalian::progress::Progress;
use lalian::store::Table;
use serde_json::Value;

use crate::support::Sandbox;

/// Each problem or difference as `kind key`, and the exit code.
#[track_caller]
fn found(sandbox: &Sandbox, arguments: &str) -> (Vec<String>, i32) {
    let output = sandbox.run(&format!("check {arguments} --format json"));
    assert!(output.code < 2, "{}", output.stderr);
    (output.objects().iter().map(label).collect(), output.code)
}

fn label(problem: &Value) -> String {
    let key = problem["key"].as_array().unwrap().iter().map(|value| value.as_str().unwrap_or("NULL"));
    [problem["kind"].as_str().unwrap()].into_iter().chain(key).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_finds(sandbox: &Sandbox, arguments: &str, expected: &[&str]) {
    assert_eq!(found(sandbox, arguments).0, expected, "check {arguments}");
}

/// A problem's row as `file:line`.
fn place(problem: &Value, row: usize) -> String {
    format!("{}:{}", problem["rows"][row]["file"].as_str().unwrap(), problem["rows"][row]["line"])
}

/// Writes rows that are given with a space between their fields and `;` between them.
fn write_rows(sandbox: &Sandbox, path: &str, rows: &str) {
    sandbox.write(path, rows.split(';').map(|row| row.trim().replace(' ', "\t") + "\n").collect::<String>());
}

fn problems_of(table: &Table) -> Vec<Problem> {
    let mut problems = Vec::new();
    let keep = |problem| {
        problems.push(problem);
        Ok(())
    };
    audit::check(table, &Progress::default(), keep).unwrap();
    problems
}
