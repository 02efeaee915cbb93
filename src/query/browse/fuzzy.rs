//! Fuzzy matching. The only module that sees fuzzy-matcher, which is too slow to be given more than candidates.

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;

/// Longer text is matched greedily, and not scored cell by cell.
const LARGEST_TABLE: usize = 16 << 10;

pub struct Fuzzy(SkimMatcherV2);

impl Default for Fuzzy {
    fn default() -> Self {
        Self(SkimMatcherV2::default().ignore_case().element_limit(LARGEST_TABLE))
    }
}

impl Fuzzy {
    /// Higher for a better match. `None` unless the text has the pattern's characters in order.
    pub fn score(&self, text: &str, pattern: &str) -> Option<i64> {
        self.0.fuzzy_match(text, pattern)
    }

    /// Which of the text's characters match.
    pub fn matched(&self, text: &str, pattern: &str) -> Vec<usize> {
        self.0.fuzzy_indices(text, pattern).map(|(_, characters)| characters).unwrap_or_default()
    }
}
