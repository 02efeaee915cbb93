//! Spark and Hive. Tests that start real Spark, with two executor processes, are `#[ignore]`d, because they need
//! Java and `spark-sql` on PATH: `cargo test --test suite spark -- --ignored --test-threads 1`.

mod batches;
mod ddl;
mod engine;
mod job;
mod pipe;
mod script;
mod session;

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs};

use crate::support::{Output, Sandbox};

/// A cluster on loopback that writes only below `spark/` in a sandbox. Its Hive metastore outlasts a run.
pub struct Spark<'s> {
    sandbox: &'s Sandbox,
    /// For any command that starts Spark.
    pub environment: Vec<(&'static str, OsString)>,
}

impl<'s> Spark<'s> {
    pub fn new(sandbox: &'s Sandbox) -> Self {
        let root = sandbox.path("spark");
        let (home, scratch) = (root.join("home"), root.join("scratch"));
        // Executors work in `$SPARK_HOME/work`, so the home is made of links to the real one.
        let installed = installed_home();
        fs::create_dir_all(&home).unwrap();
        fs::create_dir_all(&scratch).unwrap();
        ["bin", "jars"].iter().for_each(|name| symlink(installed.join(name), home.join(name)).unwrap());

        let (at, tmp) = (root.display(), scratch.display());
        // Runs are short, so the optimising compiler costs more than it saves.
        let java = format!("-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Djava.io.tmpdir={tmp}");
        let defaults = format!(
            "spark.master local-cluster[2,1,1024]
             spark.ui.enabled false
             spark.driver.host 127.0.0.1
             spark.driver.bindAddress 127.0.0.1
             spark.driver.extraJavaOptions {java} -Dderby.system.home={at} -Dderby.system.durability=test
             spark.executor.extraJavaOptions {java}
             spark.local.dir {tmp}
             spark.sql.shuffle.partitions 3
             spark.sql.warehouse.dir {at}/warehouse
             spark.hadoop.javax.jdo.option.ConnectionURL jdbc:derby:;databaseName={at}/metastore;create=true
             spark.hadoop.hadoop.tmp.dir {tmp}
             spark.hadoop.hive.exec.scratchdir {tmp}/hive
             spark.hadoop.hive.exec.local.scratchdir {tmp}/hive-local
             spark.hadoop.hive.downloaded.resources.dir {tmp}/hive-resources
            "
        );
        sandbox.write("spark/conf/spark-defaults.conf", defaults);
        let environment = vec![
            ("SPARK_HOME", home.into()),
            ("SPARK_CONF_DIR", root.join("conf").into()),
            ("SPARK_LOCAL_IP", "127.0.0.1".into()),
            ("SPARK_LOCAL_HOSTNAME", "localhost".into()),
            ("TMPDIR", scratch.into()),
            ("LC_ALL", "C.UTF-8".into()),
        ];
        Self { sandbox, environment }
    }

    /// Runs `lalian` with this cluster as its Spark.
    pub fn lalian(&self, line: &str) -> Output {
        self.run(&mut self.sandbox.command(line))
    }

    /// Runs a command in the sandbox, with this cluster as its Spark.
    pub fn run(&self, command: &mut Command) -> Output {
        command.envs(self.environment.iter().cloned()).current_dir(self.sandbox.path("")).stdin(Stdio::null());
        command.output().unwrap().into()
    }
}

/// pip's `spark-sql` has a script beside it that finds the home. Any other lies in the home's `bin/`.
fn installed_home() -> PathBuf {
    let path = env::var_os("PATH").unwrap_or_default();
    let found = env::split_paths(&path).find_map(|directory| directory.join("spark-sql").canonicalize().ok());
    let program = found.expect("these tests need `spark-sql` on PATH: `pip install pyspark` brings it");
    let finder = program.with_file_name("find_spark_home.py");
    if !finder.exists() {
        return program.ancestors().nth(2).unwrap().into();
    }
    let output = Output::from(Command::new(finder).output().unwrap());
    assert_eq!(output.code, 0, "{}", output.stderr);
    output.stdout.trim_end().into()
}
