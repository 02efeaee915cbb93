//! What a table's directories tell of its layout.

use std::collections::BTreeSet;

use super::sample::most_common;
use crate::model::{DateStyle, Layout, Moment, NULL_PARTITION, Spelled, partition_pairs};

#[derive(Clone)]
pub(super) enum Partitioning {
    /// Two levels: a state, and then an end. `open` is `None` where no directory shows the marker.
    ActiveExpire { layout: Layout, end: String, open: Option<Option<String>> },
    /// One level of dates. They are ends if one is `open`, and else the rows must tell.
    Dated { key: String, open: Option<String>, dates: Option<DateStyle> },
    /// None, or by something that is no date.
    Other,
}

/// The keys and values of `key=value` directories, outermost first.
type Pairs = Vec<(String, Option<String>)>;

/// Those that a file is in.
pub(super) fn pairs(path: &str) -> Pairs {
    partition_pairs(path.rsplit_once('/').map_or("", |(directory, _)| directory))
}

/// A date so far off that it stands for no end at all, such as 9999-12-31, 9999-99-99 or 4712-12-31.
pub(super) fn is_far_off(text: &[u8]) -> bool {
    const NEAREST_YEAR: i32 = 2099;
    match Moment::parse(text) {
        Some(moment) => moment.ymd().0 >= NEAREST_YEAR,
        None => [&b"9999-99-99"[..], b"9999/99/99", b"99999999", b"infinity", b"+10000"]
            .iter()
            .any(|marker| text.starts_with(marker)),
    }
}

pub(super) fn style_of(text: &[u8]) -> Option<DateStyle> {
    Spelled::parse(text).map(|spelled| spelled.style)
}

impl Partitioning {
    /// Goes by the keys that most directories have, so that a stray file decides nothing.
    pub fn of<'p>(paths: impl Iterator<Item = &'p str>) -> Self {
        let mut directories: BTreeSet<_> = paths.map(pairs).filter(|pairs| !pairs.is_empty()).collect();
        let keys_of = |pairs: &Pairs| pairs.iter().map(|pair| pair.0.clone()).collect::<Vec<_>>();
        let keys = most_common(directories.iter().map(keys_of)).unwrap_or_default();
        directories.retain(|pairs| keys_of(pairs) == keys);
        let last_values = || directories.iter().filter_map(|pairs| pairs.last()).map(|pair| &pair.1);
        let open = last_values().filter(|value| is_open(value)).max().cloned();
        let dates = last_values().flatten().find_map(|value| style_of(value.as_bytes()));
        match &keys[..] {
            _ if open.is_none() && dates.is_none() => Self::Other,
            [key] => {
                let is_word = |value: &&String| ["active", "current", "open"].contains(&&*value.to_lowercase());
                let open = open.map(|value| value.unwrap_or(NULL_PARTITION.into()));
                Self::Dated { key: key.clone(), open: open.or(last_values().flatten().find(is_word).cloned()), dates }
            }
            [key, end] => match states_of(&directories) {
                Some((active, expire)) => {
                    let layout = Layout::ActiveExpire { key: key.clone(), active, expire };
                    Self::ActiveExpire { layout, end: end.clone(), open }
                }
                None => Self::Other,
            },
            _ => Self::Other,
        }
    }
}

fn is_open(value: &Option<String>) -> bool {
    value.as_ref().is_none_or(|value| is_far_off(value.as_bytes()))
}

/// What the outer of two levels calls the open versions and the closed ones, if it divides them so.
fn states_of(directories: &BTreeSet<Pairs>) -> Option<(String, String)> {
    let states = |open: bool| -> Vec<&String> {
        let matching = directories.iter().filter(|pairs| is_open(&pairs[1].1) == open);
        matching.filter_map(|pairs| pairs[0].1.as_ref()).collect()
    };
    let (open, closed) = (states(true), states(false));
    let called = |word| open.iter().chain(&closed).copied().find(|state| state.to_lowercase().starts_with(word));
    let (active, expire) = (called("activ"), called("expir"));
    // Dates below regions, say, have every state on both sides, or no open side at all.
    let are_divided = !open.is_empty() && open.iter().all(|state| !closed.contains(state));
    if active.is_none() && expire.is_none() && !are_divided {
        return None;
    }
    let active = active.or_else(|| open.iter().copied().find(|&state| Some(state) != expire));
    let expire = expire.or_else(|| most_common(closed.iter().copied().filter(|&state| Some(state) != active)));
    let is_upper = active.iter().chain(&expire).all(|state| **state == state.to_uppercase());
    let or_word = |state: Option<&String>, word: &str| {
        state.cloned().unwrap_or_else(|| if is_upper { word.to_uppercase() } else { word.into() })
    };
    Some((or_word(active, "active"), or_word(expire, "expire")))
}
