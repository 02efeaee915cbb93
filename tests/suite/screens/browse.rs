//! The explorer's engine against a naive model, on a table that is cut into many segments.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use lalian::model::{Key, Moment};
use lalian::progress::Progress;
use lalian::query::browse::{Catalog, Column, Flows, Frequencies, Listing, Search, Sort, View, provisional_rows};
use lalian::query::filter::Filter;
use lalian::sort::Sizes;
use lalian::store::Table;

use crate::support::Sandbox;

const STATUSES: [&str; 3] = ["new", "paid", "done"];
const AMOUNTS: [&str; 7] = ["-2.5", "0.25", "9", "10", "1e3", "n/a", "nothing to be paid here"];

struct Version {
    status: &'static str,
    /// A position in `AMOUNTS`, which are in order.
    amount: Option<usize>,
    start: i64,
    end: Option<i64>,
}

type Model = BTreeMap<u32, Vec<Version>>;

fn day(number: i64) -> Moment {
    Moment::from_day_number(18_000 + number)
}

/// Not loaded yet. Its rows are in no order, as Hive leaves them.
fn random_table(sandbox: &Sandbox, range: usize) -> (Model, Arc<Catalog>) {
    let (mut random, mut model, mut rows) = (fastrand::Rng::with_seed(7), Model::new(), Vec::new());
    for key in 1..300 {
        let (mut start, count) = (random.i64(..=10).rem_euclid(10), random.usize(1..5));
        for left in (0..count).rev() {
            let end = (left > 0 || random.u8(..4) == 0).then(|| start + random.i64(1..5));
            let (status, amount) =
                (random.choice(STATUSES).unwrap(), random.bool().then(|| random.usize(..AMOUNTS.len())));
            let stored_end = end.map_or("9999-12-31".into(), |end| day(end).to_string());
            rows.push(format!(
                "{key}\t{status}\t{}\t{}\t{stored_end}\n",
                amount.map_or("\\N", |at| AMOUNTS[at]),
                day(start)
            ));
            model.entry(key).or_default().push(Version { status, amount, start, end });
            start = end.unwrap_or(0) + i64::from(random.u8(..6) == 0);
        }
    }
    random.shuffle(&mut rows);
    sandbox.ok("init t --key id --columns id,status,amount --layout flat --ends exclusive");
    sandbox.write("t/000000_0", rows.concat());
    let table = Table::open(&sandbox.path("t")).unwrap().with_sizes(Sizes { range, ..Sizes::default() });
    (model, Arc::new(Catalog::new(table)))
}

fn list(catalog: &Arc<Catalog>, view: &View) -> Listing {
    let mut listing = Listing::new(Arc::clone(catalog));
    view.list(catalog, &Progress::default(), |piece| _ = listing.add(piece)).unwrap();
    listing
}

fn keys(listing: &Listing) -> Vec<u32> {
    let table = listing.catalog().table();
    let key = |at| table.schema().key_label(table.row_at(listing.places(at).unwrap()[0]).text).parse().unwrap();
    (0..listing.len()).map(key).collect()
}

#[test]
fn many_short_segments_agree_with_a_model() {
    assert_agrees_with_a_model(2_000);
}

#[test]
fn one_long_segment_agrees_with_a_model() {
    assert_agrees_with_a_model(1 << 20);
}

fn assert_agrees_with_a_model(range: usize) {
    let (sandbox, progress) = (Sandbox::new(), Progress::default());
    let (model, catalog) = random_table(&sandbox, range);
    catalog.load(&progress).unwrap();
    for today in -1..32 {
        let mut touched = Listing::new(Arc::clone(&catalog));
        let take = |pieces: Vec<_>, _| pieces.into_iter().for_each(|piece| _ = touched.add(piece));
        catalog.touched_on(day(today), None, &progress, take).unwrap();
        let mut touched = keys(&touched);
        touched.sort_unstable();
        let expected =
            model.iter().filter(|(_, chain)| chain.iter().any(|it| it.start == today || it.end == Some(today)));
        assert_eq!(touched, Vec::from_iter(expected.map(|(&key, _)| key)), "day {today}");
    }
    for today in [-1, 3, 8, 14, 40] {
        let view = View { moment: day(today).end_of_day(), filters: Vec::new(), search: None, sort: None };
        let shown: Vec<(u32, &Version)> =
            model.iter().filter_map(|(&key, chain)| Some((key, chain.iter().rfind(|it| it.start <= today)?))).collect();
        let listing = list(&catalog, &view);
        assert_eq!(keys(&listing), shown.iter().map(|it| it.0).collect::<Vec<_>>());
        for (position, (key, _)) in shown.iter().enumerate() {
            let key = Key::from_values([key.to_string()]);
            assert_eq!((listing.seek(&key), listing.position(&key)), (Some(position), Some(position)));
        }

        for descending in [false, true] {
            let mut sorted = shown.clone();
            sorted.sort_by_key(|(_, it)| it.amount.map_or(i64::MAX, |at| at as i64 * if descending { -1 } else { 1 }));
            let view = View { sort: Some(Sort { column: Column::Data(2), descending }), ..view.clone() };
            assert_eq!(keys(&list(&catalog, &view)), sorted.iter().map(|it| it.0).collect::<Vec<_>>());
        }

        let open =
            |status| shown.iter().filter(move |(_, it)| it.status == status && it.end.is_none_or(|end| end > today));
        let counted = Frequencies::count(&listing, &view, Column::Data(1), &progress).unwrap();
        assert_eq!(
            counted.deleted as usize,
            shown.len() - STATUSES.map(|status| open(status).count()).iter().sum::<usize>()
        );
        assert!(counted.top.is_sorted_by_key(|value| Reverse(value.1)));
        for (status, count) in &counted.top {
            let filter =
                Filter::parse(&format!("status={}", status.as_ref().unwrap()), catalog.table().schema()).unwrap();
            let expected: Vec<u32> = open(status.as_ref().unwrap()).map(|it| it.0).collect();
            assert_eq!(keys(&list(&catalog, &View { filters: vec![filter], ..view.clone() })), expected);
            assert_eq!(*count as usize, expected.len());
        }

        for stay in Flows::trace(&listing, 1, view.moment, &progress).unwrap().stays {
            let stays =
                model.values().flat_map(|chain| chain.chunk_by(|a, b| a.status == b.status && a.end == Some(b.start)));
            let length = |run: &[Version]| Some(run[run.len() - 1].end.filter(|end| *end <= today)? - run[0].start);
            let mut lengths: Vec<i64> = stays.filter(|run| run[0].status == stay.status).filter_map(length).collect();
            lengths.sort_unstable();
            let percentile = |percent: usize| lengths[(lengths.len() * percent).div_ceil(100) - 1] * 86_400_000_000;
            assert_eq!(stay.lengths, Some((percentile(50), percentile(95))));
            let ongoing = STATUSES.into_iter().filter(|status| *status == stay.status).flat_map(open).count();
            assert_eq!((stay.ended as usize, stay.ongoing as usize), (lengths.len(), ongoing));
        }
    }
}

#[test]
fn an_exact_key_and_provisional_rows_come_before_the_table_is_loaded() {
    let (sandbox, progress) = (Sandbox::new(), Progress::default());
    let (model, catalog) = random_table(&sandbox, 2_000);
    assert!(provisional_rows(catalog.table()).unwrap().is_some());
    let view = View { moment: Moment::OPEN, filters: Vec::new(), search: Search::new("27").map(Arc::new), sort: None };
    let mut listing = Listing::new(Arc::clone(&catalog));
    let take = |piece| {
        if listing.add(piece) == (0..1) && !catalog.is_loaded() {
            assert_eq!(listing.places(0).unwrap().len(), model[&27].len());
            catalog.load(&progress).unwrap();
        }
    };
    view.list(&catalog, &progress, take).unwrap();
    let ranked: Vec<u32> = [27].into_iter().chain(270..280).chain([127, 227]).collect();
    let found = keys(&listing);
    assert_eq!(found[..ranked.len()], ranked);
    let mut fuzzy = found[ranked.len()..].to_vec();
    fuzzy.sort_unstable();
    assert_eq!(fuzzy, [207, 217, 237, 247, 257, 267, 287, 297]);
}

#[test]
fn a_cancelled_load_ends_the_passes_that_wait_on_it() {
    let (sandbox, progress) = (Sandbox::new(), Progress::default());
    let catalog = random_table(&sandbox, 2_000).1;
    std::thread::scope(|scope| {
        let days = scope.spawn(|| catalog.days(&Progress::default()));
        progress.cancel();
        assert!(catalog.load(&progress).is_err());
        assert!(days.join().unwrap().is_err());
    });
}
