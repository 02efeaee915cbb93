//! Small pieces of English, and users' text made safe to show.

use std::borrow::Cow;
use std::path::Path;

use crate::error::Error;

pub const WRONG_KEY: &str = "most keys have several open versions, so the key is probably not the first column alone";
pub const CUT_SHORT: &str =
    "a commit was cut short. This is the whole table, but other tools may misread it until the next run";

/// `1234567` as `1,234,567`.
pub fn grouped(number: u64) -> String {
    let digits = number.to_string();
    let mut text = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// `1 row`, `1,200 rows`, `2 batches`.
pub fn counted(number: u64, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with("ch") || noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", grouped(number))
}

/// `12 kB`, in the largest unit of which there are two.
pub fn size(bytes: u64) -> String {
    let units = [(1_000_000_000, "GB"), (1_000_000, "MB"), (1_000, "kB")];
    let (unit, name) = units.into_iter().find(|&(unit, _)| bytes >= 2 * unit).unwrap_or((1, "B"));
    format!("{} {name}", grouped(bytes / unit))
}

/// A length of time in its largest unit, such as `3 days`.
pub fn duration(micros: i64) -> String {
    let seconds = micros.unsigned_abs() / 1_000_000;
    match seconds {
        _ if micros == 0 => counted(0, "day"),
        86_400.. => counted(seconds / 86_400, "day"),
        3_600.. => counted(seconds / 3_600, "hour"),
        60.. => counted(seconds / 60, "minute"),
        _ => counted(seconds, "second"),
    }
}

/// The first few items, and how many others there are.
pub fn some_of(items: &[String], most: usize) -> String {
    match items.split_at_checked(most) {
        Some((first, rest)) if !rest.is_empty() => {
            format!("{} and {} more", first.join(", "), grouped(rest.len() as u64))
        }
        _ => items.join(", "),
    }
}

/// Text that a shell reads as one word, and runs no part of.
pub fn shell_word(text: &str) -> String {
    let is_plain = !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_-./,:=+@".contains(c));
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

pub fn shell_path(path: &Path) -> String {
    shell_word(&path.to_string_lossy())
}

/// The error, with commands in its hint that can be pasted into a shell.
pub fn for_table(error: &Error, table: &Path) -> Error {
    let Some(hint) = error.next_step() else { return error.clone() };
    let fill = |piece: &str| match piece.splitn(4, ' ').collect::<Vec<_>>()[..] {
        ["lalian", _, "TABLE", ..] => piece.replacen("TABLE", &shell_path(table), 1),
        _ => piece.to_owned(),
    };
    error.clone().hint(hint.split('`').map(fill).collect::<Vec<_>>().join("`"))
}

/// What a run found that another tool had done.
pub fn outside_change(change: &str) -> String {
    format!("another tool had {change}; the run took the rows as they were")
}

/// Text with every character that would steer a terminal spelled out instead.
pub fn visible(text: &str) -> Cow<'_, str> {
    let steers = |c: char| {
        c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{200b}' | '\u{feff}')
    };
    if !text.contains(steers) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::new();
    for c in text.chars() {
        match c {
            '\t' | '\n' | '\r' => shown.extend(c.escape_default()),
            c if c.is_ascii_control() => shown.push_str(&format!("\\x{:02x}", c as u32)),
            c if steers(c) => shown.extend(c.escape_unicode()),
            c => shown.push(c),
        }
    }
    Cow::Owned(shown)
}

/// A key in one piece of text, such as `001` or `eu, 17`.
pub fn key_label(key: &[Option<String>]) -> String {
    let values = key.iter().map(|value| match value.as_deref() {
        None => "NULL",
        Some("") => "\"\"",
        Some(text) => text,
    });
    values.collect::<Vec<_>>().join(", ")
}

/// A value in a line of text, where NULL, empty text and the text `NULL` must all look different.
pub fn shown_value(value: Option<&str>) -> String {
    match value {
        None => "NULL".into(),
        Some(text @ ("" | "NULL")) => format!("\"{text}\""),
        Some(text) => visible(text).into_owned(),
    }
}

/// A value for a message: in backticks, visible, and cut to a readable length.
pub fn quoted(value: &[u8]) -> String {
    const LONGEST: usize = 60;
    let text = String::from_utf8_lossy(&value[..value.len().min(LONGEST * 4 + 4)]);
    match text.char_indices().nth(LONGEST) {
        Some((cut, _)) => format!("`{}…`", visible(&text[..cut])),
        None => format!("`{}`", visible(&text)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_as_english() {
        assert_eq!(counted(1, "row"), "1 row");
        assert_eq!(counted(1_234_567, "batch"), "1,234,567 batches");
        assert_eq!(grouped(100), "100");
        assert_eq!([1_999, 15_400].map(size), ["1,999 B", "15 kB"]);
        assert_eq!([0, 1, 7_200_000_000].map(duration), ["0 days", "0 seconds", "2 hours"]);
    }

    #[test]
    fn a_shell_reads_any_text_as_one_word() {
        for text in ["ods.db/订单", "", "a b", "it's $(rm x) `y` \\ *"] {
            assert_eq!(shlex::split(&shell_word(text)).unwrap(), [text]);
        }
    }

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(visible("a\x1b[31m\t\u{9b}\u{202e}订单"), "a\\x1b[31m\\t\\u{9b}\\u{202e}订单");
    }
}
