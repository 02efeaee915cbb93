//! One `spark-sql` for many scripts, because it is slow to start.

use std::io::{self, BufRead, BufReader, Lines, PipeReader, Write};
use std::process::{Child, Command, Stdio};

use super::Spark;
use crate::support::Sandbox;

pub struct Session<'s> {
    sandbox: &'s Sandbox,
    client: Child,
    output: Lines<BufReader<PipeReader>>,
}

impl<'s> Session<'s> {
    pub fn start(spark: &Spark<'s>) -> Self {
        let (reader, writer) = io::pipe().unwrap();
        let client = Command::new("spark-sql")
            .args(["--files", env!("CARGO_BIN_EXE_lalian")])
            .envs(spark.environment.iter().cloned())
            .current_dir(spark.sandbox.path(""))
            // The client keeps a history in the home directory.
            .env("SPARK_SUBMIT_OPTS", format!("-Duser.home={}", spark.sandbox.path("spark").display()))
            .stdin(Stdio::piped())
            .stdout(writer.try_clone().unwrap())
            .stderr(writer)
            .spawn()
            .unwrap();
        Self { sandbox: spark.sandbox, client, output: BufReader::new(reader).lines() }
    }

    /// Runs a script as `spark-sql -f` does, up to its first error. Either way, it gives all that was printed.
    pub fn run(&mut self, script: &str) -> Result<String, String> {
        self.sandbox.write("spark/script.sql", format!("{script}\nSELECT upper('script ran');\n"));
        writeln!(self.client.stdin.as_ref().unwrap(), "source spark/script.sql;\nSELECT upper('script over');")
            .unwrap();
        let mut printed = String::new();
        while !printed.ends_with("SCRIPT OVER\n") {
            let line = self.output.next().unwrap_or_else(|| panic!("spark-sql ended:\n{printed}"));
            printed += &(line.unwrap() + "\n");
        }
        if printed.contains("SCRIPT RAN") { Ok(printed) } else { Err(printed) }
    }

    #[track_caller]
    pub fn ok(&mut self, script: &str) -> String {
        self.run(script).unwrap_or_else(|printed| panic!("{script}\n{printed}"))
    }
}

impl Drop for Session<'_> {
    /// The end of its input ends the client, and its executors with it.
    fn drop(&mut self) {
        drop(self.client.stdin.take());
        self.output.by_ref().for_each(drop);
        let _ = self.client.wait();
    }
}
