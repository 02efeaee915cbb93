//! On real Spark, with two executor processes. These run only with `--ignored`.

mod job;
