//! The ways in which a filter that is being typed can go on.

use crate::model::Schema;
use crate::query::filter::Filter;

const TESTS: [&str; 8] =
    ["versions", "changed:", "new:", "deleted:", "touched:", "is:open", "is:deleted", "has:problem"];

/// The text with its last word made each column or test that begins so. After the name of the column `status` and an
/// operator, the word is made each of `statuses`.
pub fn completions(text: &str, schema: &Schema, status: Option<usize>, statuses: &[String]) -> Vec<String> {
    let name_of = |at: usize| Filter::term_for(schema, at, None).trim_end_matches("=NULL").to_owned();
    let (head, word) = text.split_at(text.rfind([' ', '!', '=', ':', '|', '>']).map_or(0, |at| at + 1));
    let words: Vec<String> = match status.filter(|&at| is_operand_of(head, &name_of(at))) {
        Some(at) => {
            let spelled = |value: &String| Filter::term_for(schema, at, Some(value)).split_off(name_of(at).len() + 1);
            statuses.iter().map(spelled).collect()
        }
        None if head.is_empty() || head.ends_with([' ', '!']) => {
            schema.data.iter().map(|&at| name_of(at)).chain(TESTS.map(Into::into)).collect()
        }
        None => {
            let rest = |test: &str| Some(test.strip_prefix(head.rsplit([' ', '!']).next()?)?.to_owned());
            TESTS.into_iter().filter_map(rest).collect()
        }
    };
    let unquoted = |word: &str| word.trim_start_matches('"').to_lowercase();
    let fitting = words.iter().filter(|whole| unquoted(whole).starts_with(&unquoted(word)));
    fitting.map(|whole| format!("{head}{whole}")).collect()
}

/// Whether what follows `head` is a value of a term that starts with this name.
fn is_operand_of(head: &str, name: &str) -> bool {
    let Some((before, operators)) = head.rsplit_once(name) else { return false };
    let is_in_quotes = |at: usize| operators[..at].matches('"').count() % 2 == 1;
    (before.is_empty() || before.ends_with([' ', '!']))
        && operators.starts_with(['=', '!', ':'])
        && operators.match_indices(' ').all(|(at, _)| is_in_quotes(at))
}
