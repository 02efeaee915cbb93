//! Faithful, repeatable, order-free and reversible: after any operations, the table is the model's.

use lalian::merge::plan_rollback;
use lalian::progress::Progress;
use lalian::store::{Direction, Reversal};
use proptest::prelude::*;

use super::model::{Batch, Chains, Rules, valid_on};
use super::rig::{DAYS, Rig, Shape, batches, date, shapes, stored_rows};
use super::seeded;

#[derive(Clone, Debug)]
enum Operation {
    Merge(Batch),
    Replace(Batch),
    /// One of the batches in effect, again.
    Repeat(usize),
    Rollback(i64),
    Reverse(Direction),
    Move,
}

fn operations(is_feed: bool) -> impl Strategy<Value = Vec<Operation>> {
    let operation = prop_oneof![
        12 => batches(is_feed).prop_map(Operation::Merge),
        2 => batches(is_feed).prop_map(Operation::Replace),
        1 => (0..20_usize).prop_map(Operation::Repeat),
        1 => (-1..DAYS).prop_map(Operation::Rollback),
        2 => Just(Operation::Reverse(Direction::Undo)),
        1 => Just(Operation::Reverse(Direction::Redo)),
        1 => Just(Operation::Move),
    ];
    proptest::collection::vec(operation, 1..16)
}

/// The batches in effect, and the rows as stored, after each run.
struct History {
    states: Vec<(Vec<Batch>, Vec<String>)>,
    at: usize,
}

fn without_ignored(rules: Rules, mut chains: Chains) -> Chains {
    chains.values_mut().flatten().filter(|_| rules.ignores_seq).for_each(|version| version.seq = None);
    chains
}

fn reverse(rig: &Rig, history: &mut History, direction: Direction) -> bool {
    let next = if direction == Direction::Undo { history.at.wrapping_sub(1) } else { history.at + 1 };
    let table = rig.table();
    let reversal = Reversal::plan(&table, direction);
    assert_eq!(reversal.is_ok(), next < history.states.len(), "{:?}", reversal.err());
    let Ok(reversal) = reversal else { return false };
    rig.writer().reverse(&table, &reversal, &Progress::default()).unwrap();
    history.at = next;
    assert_eq!(stored_rows(&rig.root), history.states[next].1);
    true
}

/// Returns the batches in effect afterwards, if it made a run.
fn perform(rig: &mut Rig, history: &mut History, operation: Operation) -> Option<Vec<Batch>> {
    let mut in_effect = history.states[history.at].0.clone();
    match operation {
        Operation::Merge(batch) => {
            let counts = rig.merge(&rig.writer(), &batch, false).unwrap();
            assert!(
                counts.is_some() || in_effect.iter().any(|merged| merged.day == batch.day),
                "only a repeat is skipped"
            );
            assert_eq!(counts?.read as usize, batch.rows.len() + usize::from(batch.has_garbage));
            in_effect.push(batch);
        }
        Operation::Replace(batch) => {
            rig.merge(&rig.writer(), &batch, true).unwrap()?;
            in_effect.retain(|merged| merged.day != batch.day);
            in_effect.push(batch);
        }
        Operation::Repeat(index) => {
            assert_eq!(rig.merge(&rig.writer(), in_effect.get(index % in_effect.len().max(1))?, false).unwrap(), None);
            return None;
        }
        Operation::Rollback(day) => {
            let table = rig.table();
            plan_rollback(&table, date(day), &Progress::default())
                .unwrap()
                .commit(&rig.writer(), &table, &Progress::default())
                .unwrap();
            in_effect.retain(|merged| merged.day <= day);
        }
        Operation::Reverse(direction) => {
            reverse(rig, history, direction);
            return None;
        }
        Operation::Move => {
            rig.move_table();
            return None;
        }
    }
    Some(in_effect)
}

fn follows_the_model(shape: Shape, operations: Vec<Operation>) {
    let (mut rig, rules) = (Rig::new(shape), shape.rules);
    let mut history = History { states: vec![Default::default()], at: 0 };
    for operation in operations {
        if let Some(in_effect) = perform(&mut rig, &mut history, operation) {
            history.at += 1;
            history.states.truncate(history.at);
            history.states.push((in_effect, stored_rows(&rig.root)));
        }
        assert_eq!(
            without_ignored(rules, rig.chains()),
            without_ignored(rules, rules.table(&history.states[history.at].0))
        );
    }
    while reverse(&rig, &mut history, Direction::Undo) {}
    rig.move_table();
    while reverse(&rig, &mut history, Direction::Redo) {}
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn batches_in_any_order_give_the_models_table(shape in shapes(false), operations in operations(false)) {
        follows_the_model(shape, operations);
    }

    #[test]
    fn a_feed_in_any_order_gives_the_models_table(shape in shapes(true), operations in operations(true)) {
        follows_the_model(shape, operations);
    }

    #[test]
    fn a_full_batch_is_the_table_as_of_its_date(shape in shapes(false), batches in proptest::collection::vec(batches(false), 1..6)) {
        let rig = Rig::new(Shape { rules: Rules::default(), ..shape });
        let merged: Vec<_> = batches.iter().filter(|batch| rig.merge(&rig.writer(), batch, false).unwrap().is_some()).collect();
        let chains = rig.chains();
        let last_of_each_day = (0..DAYS).filter_map(|day| merged.iter().rfind(|batch| batch.day == day));
        for batch in last_of_each_day.filter(|batch| batch.is_full && !batch.has_garbage) {
            for key in (0..super::rig::KEYS).filter(|&key| !batch.rows.iter().any(|row| row.key == key && row.is_bad)) {
                let sent = batch.rows.iter().rfind(|row| row.key == key).filter(|row| !rig.rules.deletes(row));
                let stored = chains.get(&key).and_then(|chain| valid_on(chain, batch.day));
                prop_assert_eq!(stored.map(|version| (version.value, version.seq)), sent.map(|row| (row.value, row.seq)));
            }
        }
    }
}
