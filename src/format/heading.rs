//! A row of text that is taken as a header, and how to find one when no names are known.

use std::collections::HashSet;

use super::{SourceRecord, Syntax, Text, limits};
use crate::error::{Error, Result};
use crate::model::{ColumnType, Spelled};
use crate::wording::quoted;

/// Where several fit, the one that text is less likely to hold by chance comes first.
pub const SEPARATORS: [u8; 5] = [1, b'\t', b';', b'|', b','];
/// A header is looked for in this many rows.
const TOP_ROWS: usize = 40;
const NOT_UTF8: &str = "name the file's encoding, as in `--encoding gbk`";

#[derive(Clone, Debug)]
pub struct Heading {
    pub syntax: Syntax,
    /// One for each field, trimmed. Some may be empty.
    pub names: Vec<String>,
    pub offset: usize,
    pub end: usize,
    /// Whether a field is a number, a date or NULL, as in a row.
    pub has_values: bool,
}

/// The first rows that are not blank.
pub fn top_rows<'a>(syntax: &'a Syntax, text: &'a [u8]) -> Vec<SourceRecord<'a>> {
    syntax.records(text, 0..text.len()).filter(|record| !syntax.is_blank(record)).take(TOP_ROWS).collect()
}

/// Whether some text is a number or a date, which a name seldom is.
pub fn is_value(text: &[u8]) -> bool {
    text.iter().any(u8::is_ascii_digit) && text.iter().all(|byte| byte.is_ascii_digit() || b"+-./:, TZ".contains(byte))
}

impl Heading {
    pub fn read(syntax: &Syntax, text: &[u8], record: &SourceRecord<'_>) -> Self {
        // Spaces in a header alone say nothing of the rows.
        let is_padded = |record: &SourceRecord<'_>| {
            let mut fields = record.fields.iter().flat_map(|fields| fields.iter().skip(1));
            record.width() > 1 && fields.all(|raw| raw.first().is_none_or(|&byte| byte == b' '))
        };
        let next_is_padded = || {
            syntax
                .records(text, record.end()..text.len())
                .next()
                .is_some_and(|next| next.raw.windows(2).any(|pair| pair == [syntax.dialect.delimiter, b' ']))
        };
        let padded = Syntax { is_padded: true, ..syntax.clone() };
        let again = padded.records(text, record.offset..text.len()).next().and_then(|again| again.fields.ok());
        let values: Vec<_> = match &again {
            Some(fields) => {
                (0..fields.count().min(limits::MOST_COLUMNS + 1)).map(|i| padded.value(fields, i)).collect()
            }
            None => Vec::new(),
        };
        let name = |value: &[u8]| String::from_utf8_lossy(value).replace('\u{feff}', "").trim().to_owned();
        Self {
            syntax: Syntax { is_padded: is_padded(record) && next_is_padded(), ..syntax.clone() },
            names: values.iter().map(|value| name(value.as_deref().unwrap_or_default())).collect(),
            offset: record.offset,
            end: record.end(),
            has_values: values.iter().any(|value| value.as_deref().is_none_or(is_value)),
        }
    }

    /// The first row that is as wide as most are, and has more in it than a title. `None` if there are no rows.
    pub fn first(text: &[u8], separator: Option<u8>) -> Option<Self> {
        let usual_width = |rows: &[SourceRecord<'_>]| {
            let share = |width: usize| rows.iter().filter(|row| row.width() == width).count();
            rows.iter().map(|row| (share(row.width()), row.width())).filter(|&(_, width)| width > 1).max()
        };
        let fit = |&separator: &u8| {
            let syntax = Syntax::csv(separator);
            let rows = top_rows(&syntax, text);
            usual_width(&rows).filter(|&(share, _)| share * 3 >= rows.len())
        };
        let best = || SEPARATORS.into_iter().rev().max_by_key(fit).filter(|best| fit(best).is_some());
        let syntax = Syntax::csv(separator.or_else(best).unwrap_or(b','));
        let rows = top_rows(&syntax, text);
        let width = usual_width(&rows).filter(|_| fit(&syntax.dialect.delimiter).is_some()).map_or(1, |usual| usual.1);
        let read = |row| Self::read(&syntax, text, row);
        let mut headings = rows.iter().map(read);
        headings.find(|heading| heading.named() * 2 > width).or_else(|| rows.first().map(read))
    }

    pub fn named(&self) -> usize {
        self.names.iter().filter(|name| !name.is_empty()).count()
    }

    /// Refuses a header whose names cannot all be columns.
    pub fn check(&self, text: &Text) -> Result<()> {
        let record = self.syntax.records(text, self.offset..self.end).next();
        limits::check_columns(record.as_ref().map_or(0, SourceRecord::width))?;
        if let Some(cause) = record.and_then(|record| record.fields.err()) {
            return Err(Error::new(cause).hint("mend the header"));
        }
        if str::from_utf8(&text[self.offset..self.end]).is_err() {
            return Err(Error::new("the header is not UTF-8").hint(NOT_UTF8));
        }
        let mut seen = HashSet::new();
        match self.names.iter().find(|name| !name.is_empty() && !seen.insert(name.to_lowercase())) {
            Some(name) => Err(Error::new(format!("the header names {} twice", quoted(name.as_bytes())))
                .hint("rename or remove one of the two columns")),
            None => Ok(()),
        }
    }

    /// The type of each field below the header: text, unless it holds only ISO dates or timestamps.
    pub fn kinds<'a>(&self, records: impl Iterator<Item = SourceRecord<'a>>) -> Vec<ColumnType> {
        let mut kinds: Vec<Option<ColumnType>> = vec![None; self.names.len()];
        for fields in records.filter(|record| !self.syntax.is_blank(record)).filter_map(|record| record.fields.ok()) {
            for (index, kind) in kinds.iter_mut().enumerate().filter(|(_, kind)| **kind != Some(ColumnType::Text)) {
                let Some(value) = self.syntax.value(&fields, index).filter(|value| !value.is_empty()) else { continue };
                *kind = Some(match Spelled::parse(&value).filter(|_| value[4] == b'-') {
                    Some(spelled) if spelled.has_time() => ColumnType::Timestamp,
                    Some(_) => kind.take().unwrap_or(ColumnType::Date),
                    None => ColumnType::Text,
                });
            }
        }
        kinds.into_iter().map(Option::unwrap_or_default).collect()
    }
}
