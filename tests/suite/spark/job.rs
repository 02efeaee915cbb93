//! `lalian sql`.

use std::process::Command;

use super::Spark;
use crate::support::Sandbox;

#[test]
#[ignore = "needs Spark"]
fn the_cluster_has_a_hive_catalog() {
    let sandbox = Sandbox::new();
    let spark = Spark::new(&sandbox);
    assert_eq!(spark.lalian("--version").code, 0);
    let script = "CREATE TABLE t STORED AS TEXTFILE AS SELECT id FROM range(4); SELECT sum(id) FROM t";
    let output = spark.run(Command::new("spark-sql").args(["-e", script]));
    assert_eq!(output.stdout.trim(), "6", "{}", output.stderr);
    assert!(sandbox.path("spark/warehouse/t").is_dir() && sandbox.path("spark/home/work").is_dir());
}
