//! Results as text: for people, for programs and for spreadsheets.

use std::borrow::Cow;

use crate::model::{Dialect, Value, contains, prefetch_room};
use crate::wording::{grouped, visible};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Visible text with tabs between the cells, for the face to align.
    Table,
    /// Exact: NULL is `\N`, and text is quoted as CSV is.
    Tsv,
    /// For spreadsheets: NULL is empty, and no text is a formula.
    Csv,
    /// Exact: an object a line.
    Json,
    /// Hive text with escapes, which is what the writers of other file formats take.
    Stored,
}

#[derive(Clone, Debug)]
pub enum Cell<'a> {
    Text(Value<'a>),
    Number(i64),
    /// Nested in JSON, and its JSON text in the other formats. Boxed, to keep all cells small.
    Json(Box<serde_json::Value>),
}

/// The format and the columns of some results.
#[derive(Clone, Debug)]
pub struct Encoding {
    pub format: Format,
    pub header: bool,
    names: Vec<String>,
    /// `"name":` for each column.
    json_names: Vec<String>,
    dialect: Dialect,
}

/// Encoded rows. Each core can fill its own.
pub struct Encoder<'a> {
    encoding: &'a Encoding,
    out: Vec<u8>,
    csv: Option<csv::Writer<Vec<u8>>>,
}

impl Encoding {
    pub fn new(format: Format, header: bool, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let names: Vec<String> = names.into_iter().map(Into::into).collect();
        let json_names = names.iter().map(|name| format!("{}:", serde_json::Value::from(&**name))).collect();
        Self { format, header: header && format != Format::Json, names, json_names, dialect: Dialect::escaped_tabs() }
    }

    /// The header line, or nothing.
    pub fn head(&self) -> Vec<u8> {
        let mut encoder = self.encoder();
        if self.header {
            encoder.row(self.names.iter().map(|name| Cell::from(&**name)));
        }
        encoder.finish()
    }

    pub fn encoder(&self) -> Encoder<'_> {
        let csv =
            (self.format == Format::Csv).then(|| csv::WriterBuilder::new().flexible(true).from_writer(Vec::new()));
        Encoder { encoding: self, out: Vec::new(), csv }
    }
}

impl Encoder<'_> {
    #[inline]
    pub fn row<'c>(&mut self, cells: impl IntoIterator<Item = Cell<'c>>) {
        if let Some(csv) = &mut self.csv {
            let written = csv.write_record(cells.into_iter().map(|cell| defuse(cell.into_text().unwrap_or_default())));
            return written.expect("a flexible writer to memory cannot fail");
        }
        let (Encoding { format, header, json_names, .. }, out) = (self.encoding, &mut self.out);
        for (index, cell) in cells.into_iter().enumerate() {
            match (format, index) {
                (Format::Json, _) => {
                    out.push(if index == 0 { b'{' } else { b',' });
                    out.extend_from_slice(json_names[index].as_bytes());
                }
                (_, 0) => {}
                _ => out.push(b'\t'),
            }
            match (format, cell) {
                (Format::Json, cell) => write_json(cell, out),
                (Format::Table, Cell::Number(number)) => {
                    out.extend((number < 0).then_some(b'-'));
                    out.extend_from_slice(grouped(number.unsigned_abs()).as_bytes());
                }
                (_, cell) => match cell.into_text() {
                    None => out.extend_from_slice(br"\N"),
                    Some(text) if *format == Format::Stored => {
                        self.encoding.dialect.encode(Some(&text), out).expect("escapes let any text be stored");
                    }
                    Some(text) if *format == Format::Tsv => write_tsv(&text, *header, out),
                    Some(text) => out.extend_from_slice(visible(&String::from_utf8_lossy(&text)).as_bytes()),
                },
            }
        }
        out.extend_from_slice(if *format == Format::Json { b"}\n" } else { b"\n" });
    }

    /// Takes a row in parts that are fields with tabs between them and `\N` for NULL, if it has all its parts and
    /// this format needs no more than that.
    #[inline(always)]
    pub fn plain_row<'p>(&mut self, parts: impl Iterator<Item = Option<&'p [u8]>>) -> bool {
        let needs_care = match self.encoding.format {
            Format::Tsv => b'"',
            Format::Stored => b'\\',
            _ => return false,
        };
        let start = self.out.len();
        prefetch_room(&self.out);
        for part in parts {
            let Some(part) = part.filter(|part| !contains(part, [needs_care])) else {
                self.out.truncate(start);
                return false;
            };
            self.out.extend_from_slice(part);
            self.out.push(b'\t');
        }
        self.out.last_mut().into_iter().for_each(|last| *last = b'\n');
        true
    }

    pub fn finish(self) -> Vec<u8> {
        self.csv.map_or(self.out, |csv| csv.into_inner().expect("a writer to memory cannot fail"))
    }
}

fn write_json(cell: Cell<'_>, out: &mut Vec<u8>) {
    let written = match cell {
        Cell::Text(text) => serde_json::to_writer(out, &text.as_deref().map(String::from_utf8_lossy)),
        Cell::Number(number) => serde_json::to_writer(out, &number),
        Cell::Json(value) => serde_json::to_writer(out, &value),
    };
    written.expect("JSON to memory cannot fail");
}

/// Headerless text is read as Hive's, where quotes are data, so there only a leading one is worth quoting.
#[inline]
fn write_tsv(text: &[u8], has_header: bool, out: &mut Vec<u8>) {
    let is_plain = !contains(text, [b'\t', b'\n', b'\r', if has_header { b'"' } else { b'\t' }]);
    if is_plain && text != br"\N" && !text.starts_with(b"\"") {
        return out.extend_from_slice(text);
    }
    out.push(b'"');
    for part in text.split_inclusive(|&byte| byte == b'"') {
        out.extend_from_slice(part);
        out.extend(part.ends_with(b"\"").then_some(b'"'));
    }
    out.push(b'"');
}

/// A spreadsheet runs a cell that starts like a formula. An apostrophe makes it text; a plain number needs none.
#[inline(always)]
fn defuse(text: Cow<'_, [u8]>) -> Cow<'_, [u8]> {
    let is_number =
        || text.iter().any(u8::is_ascii_digit) && str::from_utf8(&text).is_ok_and(|text| text.parse::<f64>().is_ok());
    let starts_formula = match text.trim_ascii_start() {
        [b'-', ..] => !is_number(),
        [b'=' | b'+' | b'@', ..] => true,
        rest => {
            ["＝", "＋", "－", "＠"].iter().any(|wide| rest.starts_with(wide.as_bytes()))
                || matches!(text.first(), Some(b'\t' | b'\r'))
        }
    };
    if starts_formula { [b"'", &*text].concat().into() } else { text }
}

impl<'a> Cell<'a> {
    pub const NULL: Self = Self::Text(None);

    pub fn json(value: serde_json::Value) -> Self {
        Self::Json(Box::new(value))
    }

    /// Anything that has a text form.
    pub fn shown(value: impl ToString) -> Self {
        value.to_string().into()
    }

    #[inline(always)]
    fn into_text(self) -> Value<'a> {
        match self {
            Self::Text(text) => text,
            Self::Number(number) => Some(number.to_string().into_bytes().into()),
            Self::Json(value) => Some(value.to_string().into_bytes().into()),
        }
    }
}

impl<'a> From<&'a str> for Cell<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(Some(text.as_bytes().into()))
    }
}

impl From<String> for Cell<'_> {
    fn from(text: String) -> Self {
        Self::Text(Some(text.into_bytes().into()))
    }
}

impl From<u64> for Cell<'_> {
    fn from(count: u64) -> Self {
        Self::Number(count as i64)
    }
}

impl<'a, T: Into<Cell<'a>>> From<Option<T>> for Cell<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::NULL, Into::into)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encode(format: Format, values: &[Option<&str>]) -> String {
        let encoding = Encoding::new(format, true, (0..values.len()).map(|index| format!("c{index}")));
        let mut encoder = encoding.encoder();
        encoder.row(values.iter().map(|&value| value.into()));
        String::from_utf8(encoder.finish()).unwrap()
    }

    #[test]
    fn null_empty_and_their_lookalikes_stay_apart() {
        let values = [None, Some(""), Some(r"\N"), Some("a\t\"b\"")];
        assert_eq!(encode(Format::Tsv, &values), "\\N\t\t\"\\N\"\t\"a\t\"\"b\"\"\"\n");
        assert_eq!(
            encode(Format::Json, &values),
            r#"{"c0":null,"c1":"","c2":"\\N","c3":"a\t\"b\""}"#.to_owned() + "\n"
        );
    }

    #[test]
    fn csv_text_is_never_a_formula() {
        let values = ["=1+1", " @x", "+86 10", "-2+3", "-inf", "-2.5", "a,b"].map(Some);
        assert_eq!(encode(Format::Csv, &values), "'=1+1,' @x,'+86 10,'-2+3,'-inf,-2.5,\"a,b\"\n");
    }

    #[test]
    fn a_table_sends_no_control_character() {
        assert_eq!(encode(Format::Table, &[Some("\x1b[2J\t"), None]), "\\x1b[2J\\t\t\\N\n");
    }
}
