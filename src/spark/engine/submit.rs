//! Runs a job through the user's `spark-sql`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;
use std::{env, io, thread};

use rustix::process::{Pid, Signal, kill_process};

use super::Spark;
use super::message::{Done, JOB_FILE, Job, MARK, decode};
use crate::error::{AtPath, Error, Result};
use crate::progress::Progress;
use crate::spark::TABS;

/// The units that one task of the second stage does, if there are enough.
const UNITS_PER_TASK: usize = 16;

impl Spark {
    /// The results of all units, or the first error.
    pub(super) fn run(&self, job: Job, progress: &Progress) -> Result<Vec<Done>> {
        // Spark runs in a directory of its own, so its litter goes with that, and the shipped names are plain.
        let directory = tempfile::tempdir()?;
        let (place, program) = (|name: &str| directory.path().join(name), env::current_exe()?);
        fs::copy(&program, place("lalian")).at_path(&program)?;
        fs::write(place(JOB_FILE), serde_json::to_vec(&job).map_err(Error::new)?).at_path(directory.path())?;

        let mut command = Command::new(spark_sql());
        command.current_dir(directory.path()).args(["--name", "lalian", "--files", &format!("lalian,{JOB_FILE}")]);
        // The job names no table, so it need not reach or lock a metastore.
        let conf =
            ["spark.sql.catalogImplementation=in-memory"].into_iter().chain(self.conf.iter().map(String::as_str));
        command.args(conf.flat_map(|setting| ["--conf", setting])).args(["-e", &query(&job)]);
        command.stdin(Stdio::null()).stdout(File::create(place("results"))?).stderr(File::create(place("log"))?);
        let child = command.spawn().map_err(|cause| {
            Error::new(format!("cannot start spark-sql: {cause}"))
                .hint("put Spark's `bin` on PATH, or set SPARK_HOME; `pip install pyspark` brings it")
        })?;
        progress.begin("on Spark", 1);
        let status = wait(child, progress)?;
        progress.check()?;
        let read = |name| fs::read(place(name)).map(String::from_utf8_lossy_owned);
        if !status.success() {
            return Err(failure(status, &(read("results")? + &read("log")?)));
        }
        results_in(&read("results")?, job.units)
    }
}

/// What the executors said in Spark's output, if that covers all `units` and has no failure.
fn results_in(output: &str, units: usize) -> Result<Vec<Done>> {
    let (mut results, mut failures, mut finished) = (Vec::new(), Vec::new(), 0);
    for message in output.lines().filter_map(|line| line.strip_prefix(MARK)) {
        match decode(message.as_bytes())? {
            Done::Failed { order, error } => failures.push((order, error)),
            Done::Finished(count) => finished += count,
            result => results.push(result),
        }
    }
    if let Some((_, error)) = failures.into_iter().min_by_key(|(order, _)| *order) {
        return Err(error);
    }
    if finished != units {
        return Err(Error::new(format!("Spark returned results for {finished} of {units} ranges")).hint("run it again"));
    }
    Ok(results)
}

fn spark_sql() -> PathBuf {
    env::var_os("SPARK_HOME").map_or("spark-sql".into(), |home| Path::new(&home).join("bin/spark-sql"))
}

/// The number of tasks is given, because Spark would judge it by the shuffled bytes, and most rows are not shuffled.
fn query(job: &Job) -> String {
    let (parts, tasks) = (job.parts, job.units.div_ceil(UNITS_PER_TASK).max(job.units.min(4)));
    format!(
        "SELECT TRANSFORM(unit, side, block) {TABS} USING './lalian executor work' AS (line STRING) {TABS} FROM (
           SELECT * FROM (
             SELECT /*+ REPARTITION({tasks}, unit) */ * FROM (
               SELECT TRANSFORM(id) {TABS} USING './lalian executor deal' AS (unit INT, side INT, block STRING) {TABS}
               FROM range(0, {parts}, 1, {parts})))
           SORT BY unit, side)"
    )
}

fn wait(mut child: Child, progress: &Progress) -> io::Result<ExitStatus> {
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        if progress.check().is_err() {
            kill_process(Pid::from_child(&child), Signal::TERM)?;
            return child.wait();
        }
        thread::sleep(Duration::from_millis(50));
    }
}

/// Spark's log is long, and its cause is the line that says that the job was aborted, or else the last of its kind.
fn failure(status: ExitStatus, log: &str) -> Error {
    let mut lines = log
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with("at ") && !line.starts_with("..."));
    let is_error =
        |line: &&str| ["Exception", "Error", "ERROR", "JAVA_HOME", "java:"].iter().any(|word| line.contains(word));
    let aborted = lines.clone().find(|line| line.contains("Job aborted"));
    let cause =
        aborted.or_else(|| lines.clone().rfind(is_error)).or_else(|| lines.next_back()).unwrap_or("it printed nothing");
    let hint = match cause.contains("JAVA_HOME") || cause.contains("java:") {
        true => "Spark needs Java: install it, or set JAVA_HOME",
        false => "the table is untouched; run it again when the cause is mended",
    };
    Error::new(format!("spark-sql failed ({status}): {}", cause.chars().take(600).collect::<String>())).hint(hint)
}
