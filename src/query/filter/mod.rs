//! The filter language of `&`, `@` and `--where`. `docs/filters.md` describes it.

mod compare;
mod parse;

use std::ops::{Range, RangeInclusive};

use self::compare::{Comparison, Operator};
use super::days::{DayEffect, each_key_day};
use crate::error::Error;
use crate::model::{Chain, Moment, Schema, Version};

/// Terms that must all hold. The default has none, and matches everything.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Each with whether it must hold or must not.
    terms: Vec<(Term, bool)>,
}

#[derive(Clone, Debug)]
enum Term {
    /// Of the version shown.
    Column(usize, Comparison),
    Start(Comparison),
    End(Comparison),
    Versions(Operator, usize),
    /// Some version passed each test, in this order.
    Ever(usize, Vec<Comparison>),
    /// Any effect, if `None`.
    On(Option<DayEffect>, RangeInclusive<Moment>),
    Deleted,
    Problem,
}

/// A key, as a filter sees it.
pub struct Subject<'s, 'a> {
    pub chain: &'s Chain<'a>,
    /// The version that column tests apply to. For a deleted key, its last.
    pub shown: &'s Version<'a>,
    /// When the key is looked at: [`Moment::OPEN`] for now.
    pub moment: Moment,
    /// Called only if the filter asks.
    pub has_problem: &'s dyn Fn() -> bool,
}

/// A mistake, and the bytes of the filter's text that it is in.
#[derive(Clone, Debug)]
pub struct Mistake {
    pub span: Range<usize>,
    pub error: Error,
}

impl Filter {
    pub fn parse(text: &str, schema: &Schema) -> Result<Self, Mistake> {
        parse::terms(text, schema).map(|terms| Self { terms })
    }

    /// The text of a term that matches this value of this column, whatever characters they have.
    pub fn term_for(schema: &Schema, at: usize, value: Option<&str>) -> String {
        format!("{}={}", parse::quote(schema.name(at)), value.map_or("NULL".into(), parse::quote))
    }

    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    /// Whether it looks at more than the version shown.
    pub fn needs_whole_chain(&self) -> bool {
        self.terms.iter().any(|(term, _)| !matches!(term, Term::Column(..) | Term::End(_)))
    }

    pub fn needs_problems(&self) -> bool {
        self.terms.iter().any(|(term, _)| matches!(term, Term::Problem))
    }

    /// Whether it asks for keys that have no version to show but their last.
    pub fn asks_for_deleted(&self) -> bool {
        self.terms.iter().any(|term| matches!(term, (Term::Deleted | Term::On(Some(DayEffect::Deleted), _), true)))
    }

    #[inline]
    pub fn matches(&self, schema: &Schema, subject: &Subject<'_, '_>) -> bool {
        self.matches_version(schema, subject) && self.matches_key(schema, subject)
    }

    /// Whether the terms about the version shown hold.
    #[inline]
    pub fn matches_version(&self, schema: &Schema, subject: &Subject<'_, '_>) -> bool {
        self.terms.iter().all(|(term, wanted)| !term.is_of_version() || term.holds(schema, subject) == *wanted)
    }

    /// Whether the other terms hold. They read the whole chain, and give one answer whichever version is shown.
    #[inline]
    pub fn matches_key(&self, schema: &Schema, subject: &Subject<'_, '_>) -> bool {
        self.terms.iter().all(|(term, wanted)| term.is_of_version() || term.holds(schema, subject) == *wanted)
    }
}

impl Term {
    fn is_of_version(&self) -> bool {
        matches!(self, Self::Column(..) | Self::Start(_) | Self::End(_))
    }

    fn holds(&self, schema: &Schema, &Subject { chain, shown, moment, has_problem }: &Subject<'_, '_>) -> bool {
        let passes = |version: &Version<'_>, at: usize, test: &Comparison| {
            schema.with_fields(version.row.text, |fields| test.holds(schema.value(fields, at).as_deref()))
        };
        match self {
            Self::Column(at, test) => passes(shown, *at, test),
            Self::Start(test) => test.holds_of_moment(shown.start),
            Self::End(test) => test.holds_of_moment(schema.ends.written(shown.end)),
            Self::Versions(operator, count) => operator.accepts(chain.versions.len().cmp(count)),
            Self::Ever(at, steps) => {
                let mut versions = chain.versions.iter();
                steps.iter().all(|test| versions.any(|version| passes(version, *at, test)))
            }
            Self::On(effect, days) => {
                let mut found = false;
                each_key_day(schema, chain, |day| {
                    found |= days.contains(&day.date) && effect.is_none_or(|effect| day.has(effect))
                });
                found
            }
            Self::Deleted => schema.states_at(chain, moment).next().is_none(),
            Self::Problem => has_problem(),
        }
    }
}

impl From<Mistake> for Error {
    fn from(mistake: Mistake) -> Self {
        mistake.error.at("in the filter")
    }
}
