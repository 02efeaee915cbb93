//! After any merges, replacements and rollbacks, `check` finds nothing.

use lalian::merge::plan_rollback;
use lalian::model::Definition;
use lalian::progress::Progress;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::problems_of;
use crate::properties::rig::{Rig, batches, date, shapes};

proptest! {
    #![proptest_config(Config { cases: 120, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() })]

    #[test]
    fn whatever_lalian_writes_is_sound(
        (shape, steps) in any::<bool>().prop_flat_map(|is_feed| {
            (shapes(is_feed), proptest::collection::vec((batches(is_feed), 0..10_u8), 1..12))
        }),
        has_delete_marker in proptest::bool::weighted(0.4),
    ) {
        let rig = Rig::new(shape);
        let (writer, progress) = (rig.writer(), Progress::default());
        if !has_delete_marker {
            let definition = Definition { deleted_when: None, ..rig.table().schema().definition().clone() };
            writer.define(&rig.table().redefined(definition).unwrap()).unwrap();
        }
        for (batch, choice) in steps {
            if choice == 0 {
                let table = rig.table();
                plan_rollback(&table, date(batch.day), &progress).unwrap().commit(&writer, &table, &progress).unwrap();
            } else {
                rig.merge(&writer, &batch, choice == 1).unwrap();
            }
            prop_assert_eq!(problems_of(&rig.table()), []);
        }
    }
}
