//! Seeded property tests of the engine against a plain model.

mod merges;
mod model;
mod queries;
pub mod rig;

use proptest::test_runner::{Config, RngSeed};

/// `PROPTEST_CASES` asks for more.
fn seeded(cases: u32) -> Config {
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() { Config::default().cases } else { cases };
    Config { cases, rng_seed: RngSeed::Fixed(2019), failure_persistence: None, ..Config::default() }
}
