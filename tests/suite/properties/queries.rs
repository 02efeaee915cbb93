//! Filters, `diff` and `days` against the model's chains.

use std::collections::BTreeSet;

use lalian::model::Moment;
use lalian::output::{Encoding, Format};
use lalian::progress::Progress;
use lalian::query::days::{Day, days};
use lalian::query::diff;
use lalian::query::export::{Which, column_names, export};
use lalian::query::filter::Filter;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::model::{Batch, Chains, Rules, Version, valid_on};
use super::rig::{DAYS, Rig, Shape, batches, date, key_texts, shapes, value_text};
use super::seeded;

#[derive(Clone, Debug)]
enum Term {
    Value(u8, u8),
    Contains,
    SeqAbove(u8),
    SeqIsNull,
    Versions(usize),
    Changed(i64),
    Was(u8, u8),
    Deleted,
}

fn terms() -> impl Strategy<Value = Vec<(Term, bool)>> {
    let term = prop_oneof![
        (0..3_u8, 0..3_u8).prop_map(|(a, b)| Term::Value(a, b)),
        Just(Term::Contains),
        (0..3_u8).prop_map(Term::SeqAbove),
        Just(Term::SeqIsNull),
        (1..5_usize).prop_map(Term::Versions),
        (0..DAYS).prop_map(Term::Changed),
        (0..3_u8, 0..3_u8).prop_map(|(a, b)| Term::Was(a, b)),
        Just(Term::Deleted),
    ];
    proptest::collection::vec((term, proptest::bool::weighted(0.7)), 0..3)
}

fn was_changed(chain: &[Version], day: i64) -> bool {
    valid_on(chain, day - 1).is_some() && valid_on(chain, day).is_some_and(|version| version.start == day)
}

impl Term {
    fn text(&self) -> String {
        let quoted = |value: &u8| format!("\"{}\"", value_text(*value).replace('"', "\"\""));
        match self {
            Self::Value(a, b) => format!("value={}|{}", quoted(a), quoted(b)),
            Self::Contains => "Value ~ SLASH".into(),
            Self::SeqAbove(seq) => format!("seq>{seq}.0"),
            Self::SeqIsNull => "seq=null".into(),
            Self::Versions(count) => format!("versions>={count}"),
            Self::Changed(day) => format!("changed:{}", date(*day)),
            Self::Was(a, b) => format!("value:{}->{}", quoted(a), quoted(b)),
            Self::Deleted => "is:deleted".into(),
        }
    }

    fn holds(&self, chain: &[Version], shown: &Version, day: i64) -> bool {
        match *self {
            Self::Value(a, b) => shown.value == a || shown.value == b,
            Self::Contains => value_text(shown.value).contains("slash"),
            Self::SeqAbove(seq) => shown.seq > Some(seq),
            Self::SeqIsNull => shown.seq.is_none(),
            Self::Versions(count) => chain.len() >= count,
            Self::Changed(day) => was_changed(chain, day),
            Self::Was(a, b) => {
                (0..chain.len()).any(|at| chain[at].value == a && chain[at + 1..].iter().any(|later| later.value == b))
            }
            Self::Deleted => valid_on(chain, day).is_none(),
        }
    }
}

fn merged(shape: Shape, batches: &[Batch]) -> (Rig, Chains) {
    let rig = Rig::new(Shape { rules: Rules::default(), ..shape });
    let merged: Vec<_> =
        batches.iter().filter(|batch| rig.merge(&rig.writer(), batch, false).unwrap().is_some()).cloned().collect();
    let chains = rig.rules.table(&merged);
    (rig, chains)
}

fn objects(text: &[u8]) -> Vec<Value> {
    serde_json::Deserializer::from_slice(text).into_iter().map(Result::unwrap).collect()
}

fn object(key: u8, version: &Version) -> Value {
    let [region, id] = key_texts(key);
    json!({"region": region, "id": id, "value": value_text(version.value), "seq": version.seq.map(|seq| seq.to_string()), "op": "U"})
}

fn tables() -> impl Strategy<Value = (Shape, Vec<Batch>)> {
    (shapes(false), proptest::collection::vec(batches(false), 1..6))
}

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn filters_choose_what_the_model_does((shape, batches) in tables(), questions in proptest::collection::vec((terms(), 0..DAYS), 8)) {
        let (rig, chains) = merged(shape, &batches);
        let table = rig.table();
        let encoding = Encoding::new(Format::Json, false, column_names(table.schema(), false));
        for (terms, day) in questions {
            let text: Vec<_> = terms.iter().map(|(term, wanted)| format!("{}{}", if *wanted { "" } else { "!" }, term.text())).collect();
            let (filter, mut found) = (Filter::parse(&text.join(" "), table.schema()).unwrap(), Vec::new());
            let which = Which::AsOf(date(day).end_of_day());
            export(&table, which, &filter, &encoding, &Progress::default(), |rows| Ok(std::io::Write::write_all(&mut found, rows)?)).unwrap();

            let asks_for_deleted = terms.iter().any(|term| matches!(term, (Term::Deleted, true)));
            let expected: Vec<_> = chains.iter().filter_map(|(&key, chain)| {
                let shown = valid_on(chain, day).or(chain.iter().rfind(|version| asks_for_deleted && version.start <= day))?;
                terms.iter().all(|(term, wanted)| term.holds(chain, shown, day) == *wanted).then(|| object(key, shown))
            }).collect();
            prop_assert_eq!(objects(&found), expected, "{:?}", text);
        }
    }

    #[test]
    fn a_diff_is_the_difference_of_two_days((shape, batches) in tables(), from in -1..DAYS, to in -1..DAYS) {
        let (rig, chains) = merged(shape, &batches);
        let (table, mut found) = (rig.table(), Vec::new());
        let encoding = Encoding::new(Format::Json, false, diff::column_names(table.schema(), Format::Json));
        let moments = [from, to].map(|day| date(day).end_of_day());
        diff::diff(&table, moments, &encoding, &Progress::default(), |rows| Ok(std::io::Write::write_all(&mut found, rows)?)).unwrap();

        let sides = |(&key, chain): (&u8, &Vec<Version>)| [from, to].map(|day| json!(valid_on(chain, day).map(|version| object(key, version))));
        let expected: Vec<_> = chains.iter().map(sides).filter(|[before, after]| before != after).collect();
        let found: Vec<_> = objects(&found).iter().map(|key| [key["before"].clone(), key["after"].clone()]).collect();
        prop_assert_eq!(found, expected);
    }

    #[test]
    fn every_day_balances_with_the_models_counts((shape, batches) in tables()) {
        let (rig, chains) = merged(shape, &batches);
        let (all, ..) = days(&rig.table(), None, &Progress::default()).unwrap();
        prop_assert!(all.iter().map(|day| day.date).collect::<BTreeSet<Moment>>().is_superset(&batches.iter().map(|batch| date(batch.day)).collect()));
        for number in 0..DAYS {
            let (day, count) = (Day::on(&all, date(number)), |test: &dyn Fn(&[Version]) -> bool| chains.values().filter(|chain| test(chain)).count() as u64);
            prop_assert!(day.is_balanced());
            prop_assert_eq!(day.open_after, count(&|chain| valid_on(chain, number).is_some()));
            prop_assert_eq!(day.changed, count(&|chain| was_changed(chain, number)));
            prop_assert_eq!(day.new, count(&|chain| valid_on(chain, number - 1).is_none() && chain.iter().any(|version| version.start == number)));
        }
    }

    #[test]
    fn a_term_made_for_any_value_matches_that_value(value in proptest::option::of("[\"'|:=>a -]{0,5}|(?i)null|\\PC{0,6}")) {
        let rig = Rig::new(Shape { layout: 0, is_inclusive: false, rules: Rules::default() });
        let table = rig.table();
        let (schema, mut text) = (table.schema(), b"eu\t1\t".to_vec());
        schema.dialect.encode(value.as_deref().map(str::as_bytes), &mut text).unwrap();
        let row = lalian::model::Row { text: &text, place: Default::default() };
        let shown = lalian::model::Version { row, start: date(0), stored_start: date(0), end: Moment::OPEN };
        let chain = lalian::model::Chain { versions: vec![shown], malformed: vec![] };
        let subject = lalian::query::filter::Subject { chain: &chain, shown: &shown, moment: Moment::OPEN, has_problem: &|| false };
        let matches = |value: Option<&str>| Filter::parse(&Filter::term_for(schema, 2, value), schema).unwrap().matches(schema, &subject);
        prop_assert!(matches(value.as_deref()));
        prop_assert!(!matches(Some("another value")));
    }
}
