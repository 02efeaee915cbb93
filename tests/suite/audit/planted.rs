//! Faults planted in sound tables, and chains of no sense at all.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use lalian::audit::{self, Kind, Problem, Request};
use lalian::model::{Column, DateStyle, Definition, Ends, Layout, Moment, Schema, Stamper, Stamps};
use lalian::progress::Progress;
use lalian::store::{Snapshot, Table, Writer};

use super::problems_of;
use crate::properties::rig::{TINY, Unsynced, date, stored_rows};
use crate::support::Sandbox;

const OPEN: i64 = 99;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Version {
    value: u8,
    start: i64,
    end: i64,
    /// Done to the row as it is written.
    harm: Option<Kind>,
}

struct Planted {
    sandbox: Sandbox,
}

impl Planted {
    /// `shape` chooses the layout and the ends.
    fn new(shape: u64, chains: &[Vec<Version>]) -> Self {
        let layouts = [Layout::active_expire(), Layout::Flat, Layout::by_end(None, DateStyle::Dashes)];
        let columns = ["id", "value"].map(Column::text).into();
        let mut definition = Definition::new(columns, vec!["id".into()], layouts[shape as usize % 3].clone());
        definition.ends = [Ends::Exclusive, Ends::Inclusive][shape as usize % 2];
        let (schema, mut files) = (Schema::new(definition.clone()).unwrap(), BTreeMap::<String, Vec<u8>>::new());
        for (key, version) in chains.iter().enumerate().rev().flat_map(|(key, it)| it.iter().map(move |it| (key, it))) {
            let end = if version.end == OPEN { Moment::OPEN } else { date(version.end) };
            let directory = match (version.harm, schema.directory_for(end)) {
                (Some(Kind::Misplaced), it) if it.starts_with("dt") => schema.directory_for(date(50)),
                (Some(Kind::Misplaced), it) if end.is_open() => it.replace("active", "expire"),
                (Some(Kind::Misplaced), it) => it.replace("expire", "active"),
                (_, it) => it,
            };
            let text = files.entry(directory).or_default();
            let stamps = Stamps { start: Some(date(version.start)), end: Some(end), recode: true };
            Stamper::new(&schema, text).stamp(format!("{key}\t{}", version.value).as_bytes(), stamps);
            match version.harm {
                Some(Kind::WrongCode) => text.extend(b"0\n"),
                Some(Kind::Malformed) => text.extend(b"\textra\n"),
                _ => text.push(b'\n'),
            }
        }
        let planted = Self { sandbox: Sandbox::new() };
        files.iter().for_each(|(directory, text)| planted.sandbox.write(&format!("t/{directory}/0"), text));
        let table = Table::new(Snapshot::take(&planted.sandbox.path("t")).unwrap(), definition).unwrap();
        planted.writer().define(&table).unwrap();
        planted
    }

    fn writer(&self) -> Writer {
        Writer::lock_on(&self.sandbox.path("t"), "test", std::sync::Arc::new(Unsynced)).unwrap()
    }

    fn table(&self) -> Table {
        Table::open(&self.sandbox.path("t")).unwrap().with_sizes(TINY)
    }

    fn problems(&self) -> Vec<Problem> {
        problems_of(&self.table())
    }

    /// Returns how many problems it mended.
    fn repair(&self, request: &Request) -> u64 {
        let (table, progress) = (self.table(), Progress::default());
        let repair = audit::plan_repair(&table, request, &progress).unwrap();
        if !repair.changes_nothing() {
            repair.commit(&self.writer(), &table, &progress).unwrap();
        }
        repair.mended.total()
    }

    fn rows(&self) -> Vec<String> {
        stored_rows(&self.sandbox.path("t"))
    }

    /// Each key with each of its values.
    fn values(&self) -> BTreeSet<Vec<String>> {
        self.rows().iter().map(|row| row.split([' ', '\t']).skip(1).take(2).map(Into::into).collect()).collect()
    }
}

/// At least three versions that last, with empty ones between them, and values that come back.
fn sound_chain(random: &mut Rng) -> Vec<Version> {
    let (mut chain, mut start, mut value) = (Vec::new(), random.i64(0..3), 0);
    for _ in 0..random.usize(3..6) {
        for length in [0, 0, 0].into_iter().take(random.usize(..8).saturating_sub(4)).chain([random.i64(3..6)]) {
            value = (value + random.u8(1..3)) % 3;
            chain.push(Version { value, start, end: start + length, harm: None });
            start += length;
        }
    }
    chain.last_mut().unwrap().end = OPEN;
    chain
}

/// Plants a fault in a version that lasts and is not the last.
fn plant(kind: Kind, chain: &mut Vec<Version>, at: usize) {
    let version = chain[at];
    match kind {
        Kind::DuplicateRow => chain.push(version),
        Kind::MultipleOpen => chain[at].end = OPEN,
        Kind::InheritedStart => chain[at..].iter_mut().for_each(|later| later.start = version.start),
        Kind::Overlap => chain[at].end += 1,
        Kind::Inverted => (chain[at].start, chain[at].end) = (version.end, version.start),
        Kind::Redundant => {
            chain[at].end = version.start + 1;
            chain.push(Version { start: version.start + 1, ..version });
        }
        Kind::Gap => chain[at].end -= 1,
        harm => chain[at].harm = Some(harm),
    }
}

#[test]
fn each_planted_fault_is_found_under_its_own_kind_and_mended_exactly() {
    let mut random = Rng::with_seed(4);
    for shape in 0..60 {
        let can_plant = |kind: &Kind| match kind {
            Kind::WrongCode => shape % 3 == 0,
            Kind::Misplaced => shape % 3 != 1,
            kind => *kind != Kind::ChangedOutside,
        };
        let kinds: Vec<Kind> = Kind::ALL.into_iter().filter(can_plant).collect();
        let mut mended: Vec<_> = (0..25).map(|_| sound_chain(&mut random)).collect();
        let (mut damaged, mut expected) = (mended.clone(), BTreeSet::new());
        for (key, chain) in damaged.iter_mut().enumerate() {
            let mut lasting: Vec<usize> = (0..chain.len() - 1).filter(|&at| chain[at].start < chain[at].end).collect();
            random.shuffle(&mut lasting);
            let mut chosen = random.choose_multiple(kinds.iter().copied(), key % 3);
            // These hide where a version begins, and so change what a second fault beside them would be.
            if chosen.iter().any(|kind| matches!(kind, Kind::InheritedStart | Kind::Malformed | Kind::Inverted)) {
                chosen.truncate(1);
            }
            for (kind, at) in chosen.into_iter().zip(lasting) {
                plant(kind, chain, at);
                expected.insert((key.to_string(), kind));
                if matches!(kind, Kind::Inverted | Kind::Malformed | Kind::Gap) {
                    plant(kind, &mut mended[key], at);
                }
            }
        }
        let table = Planted::new(shape, &damaged);
        let mut found: Vec<_> = table.problems().iter().map(|problem| (problem.key_label(), problem.kind)).collect();
        found.sort();
        let wrong = found.iter().zip(&expected).find(|(a, b)| a != b).map(|(a, b)| &a.min(b).0);
        assert_eq!(
            found,
            Vec::from_iter(expected.clone()),
            "{:?}",
            wrong.map(|key| &damaged[key.parse::<usize>().unwrap()])
        );
        table.repair(&Request::default());
        let (rows, sound) = (table.rows(), Planted::new(shape, &mended).rows());
        assert_eq!((rows.iter().zip(&sound).find(|(a, b)| a != b), rows.len()), (None, sound.len()), "{found:?}");
        assert_eq!(table.repair(&Request::default()), 0);
    }
}

#[test]
fn any_rows_at_all_are_repaired_once_and_lose_no_value() {
    let mut random = Rng::with_seed(5);
    for shape in 0..60 {
        let version = |random: &mut Rng| Version {
            value: random.u8(..3),
            start: random.i64(0..5),
            end: if random.u8(..4) == 0 { OPEN } else { random.i64(1..7) },
            harm: (random.u8(..10) == 0).then_some(if shape % 3 == 0 && random.bool() {
                Kind::WrongCode
            } else {
                Kind::Misplaced
            }),
        };
        let chains: Vec<Vec<Version>> =
            (0..60).map(|key| (0..=key % 6).map(|_| version(&mut random)).collect()).collect();
        let table = Planted::new(shape, &chains);
        let values = table.values();
        if shape % 4 == 0 {
            table.repair(&Request { kinds: random.choose_multiple(Kind::ALL, 3), ..Request::default() });
        }
        let settle = |request: &Request| {
            table.repair(request);
            assert_eq!(table.values(), values);
            let left = table.problems();
            let decided = left.iter().find(|problem| !problem.undecided && !problem.kind.is_warning());
            assert_eq!(decided.map(|it| (it, &chains[it.key_label().parse::<usize>().unwrap()], shape)), None);
            assert_eq!(table.repair(&Request::default()), 0);
            left.iter().filter(|problem| problem.undecided).map(|problem| problem.rows[0]).collect::<Vec<_>>()
        };
        let keep = settle(&Request::default());
        assert_eq!(settle(&Request { keep, ..Request::default() }), []);
        table.repair(&Request { kinds: vec![Kind::Gap], ..Request::default() });
        assert_eq!((table.problems(), table.values()), (Vec::new(), values));
    }
}
