//! What passes between the SQL and `lalian pipe`.
//!
//! Spark's pipe has tabs between fields and no escapes, so a value is its bytes in hex, or `-` for NULL.
//!
//! | Line | Fields |
//! |---|---|
//! | In | `stored` or `source`; the key's plain spelling; the partition's values; every stored column |
//! | Out | `open`, `closed` or `tally`; a note; every stored column; the line's number |

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::merge::Evidence;
use crate::model::{Definition, Mode};
use crate::store::Counts;

pub const NULL: &str = "-";
/// Changes whenever a printed job would no longer work with this program.
const PROTOCOL: u32 = 1;

/// All that an executor must know of the job, but for the date.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rules {
    pub definition: Definition,
    pub mode: Mode,
    pub force: bool,
    pub last_wins: bool,
}

/// What one task did, or several together.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    pub counts: Counts,
    pub evidence: Evidence,
    /// How many rows it printed.
    pub rows: u64,
    /// Whether they differ from the stored ones.
    pub writes: bool,
    pub refusal: Option<String>,
}

impl Rules {
    /// As one word of a command.
    pub(super) fn encode(&self) -> Result<String> {
        Ok(format!("{PROTOCOL}.{}", const_hex::encode(serde_json::to_vec(self).map_err(Error::new)?)))
    }
}

impl FromStr for Rules {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        let json = word.strip_prefix(&format!("{PROTOCOL}.")).and_then(|digits| const_hex::decode(digits).ok());
        json.and_then(|json| serde_json::from_slice(&json).ok()).ok_or_else(|| {
            Error::new("the job was edited, or printed by another version of lalian")
                .hint("print it again with `lalian sql TABLE merge`")
        })
    }
}

impl Tally {
    pub fn extend(&mut self, other: Self) {
        self.counts += other.counts;
        self.evidence.extend(other.evidence);
        self.rows += other.rows;
        self.writes |= other.writes;
        self.refusal = self.refusal.take().or(other.refusal);
    }
}

pub fn decode(field: &[u8]) -> Result<Option<Vec<u8>>> {
    (field != NULL.as_bytes()).then(|| const_hex::decode(field).map_err(|_| not_from_spark())).transpose()
}

/// Appends a tab, and then the value.
pub fn push_field(value: Option<&[u8]>, out: &mut Vec<u8>) {
    out.push(b'\t');
    let Some(bytes) = value else { return out.extend_from_slice(NULL.as_bytes()) };
    let start = out.len();
    out.resize(start + bytes.len() * 2, 0);
    const_hex::encode_to_slice(bytes, &mut out[start..]).expect("there are two digits for each byte");
}

pub fn not_from_spark() -> Error {
    Error::new("the input is not what the job sends").hint("`pipe` is only for the job that `lalian sql` prints")
}

/// An error as the text that the job raises. Hints that name flags of `lalian merge` are put in the job's terms.
pub fn refusal(error: &Error) -> String {
    let hint = error.next_step().map(|hint| match hint {
        _ if ["--skip-bad-rows", "--dates", "--decimal"].iter().any(|flag| hint.contains(flag)) => {
            "mend the row in the source table".into()
        }
        _ if hint.contains("--") => format!("{hint} (print the job again for that)"),
        _ => hint.to_owned(),
    });
    format!("lalian: {error}{}", hint.map_or(String::new(), |hint| format!(". Hint: {hint}")))
}
