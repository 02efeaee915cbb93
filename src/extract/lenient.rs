//! Dates and numbers as people and spreadsheets write them. These run only where Hive's own spelling fails.

use crate::model::Moment;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unread {
    Invalid,
    /// It has two readings.
    Ambiguous,
}

/// Trimmed, with full-width digits and signs as ASCII.
fn narrow(text: &str) -> String {
    let narrow = |c| match c {
        '！'..='～' => char::from((c as u32 - '！' as u32) as u8 + b'!'),
        '−' => '-',
        other => other,
    };
    text.trim().chars().map(narrow).collect()
}

/// A date, with any time of day, in ISO's spelling. `day_first` settles `01/02/2019`.
pub fn moment(text: &str, day_first: Option<bool>) -> Result<String, Unread> {
    let text = narrow(text).to_lowercase();
    // The time starts with the digits before its first mark.
    let date_end = text
        .find([':', '时'])
        .map_or(text.len(), |mark| text[..mark].trim_end_matches(|c: char| c.is_ascii_digit()).len());
    let (date, time) = text.split_at(date_end);
    let date = date.trim_end_matches([' ', ',']);
    let date = date.strip_suffix('t').filter(|_| !time.is_empty()).unwrap_or(date);
    let date = day(date, day_first)?;
    Ok(if time.is_empty() { date.to_string() } else { format!("{date} {}", time_of_day(time).ok_or(Unread::Invalid)?) })
}

fn day(text: &str, day_first: Option<bool>) -> Result<Moment, Unread> {
    let parts: Vec<&str> =
        text.split(['-', '/', '.', ',', ' ', '年', '月', '日']).filter(|part| !part.is_empty()).collect();
    let small = |part: &str| part.parse::<u32>().ok().filter(|_| part.len() <= 2 && !part.starts_with('+'));
    let named =
        |part: &str| (1..).zip(MONTHS).find(|(_, name)| part.len() >= 3 && name.starts_with(part)).map(|month| month.0);
    let date = |year: &str, month: Option<u32>, day: &str| {
        let year = year.parse().ok().filter(|_| year.len() == 4 && !year.starts_with('+'))?;
        Moment::from_ymd(year, month?, small(day)?)
    };
    let found = match parts[..] {
        [compact] => Moment::parse(compact.as_bytes()),
        [year, month, day] if year.len() == 4 && small(&year[..year.ceil_char_boundary(1)]).is_some() => {
            date(year, small(month).or(named(month)), day)
        }
        [day, month, year] | [month, day, year] if named(month).is_some() => date(year, named(month), day),
        [first, second, year] => {
            let (as_day_first, as_month_first) = (date(year, small(second), first), date(year, small(first), second));
            // No country that writes dates with dots puts the month first.
            match (day_first.or(text.contains('.').then_some(true)), as_day_first, as_month_first) {
                (Some(true), date, _) | (Some(false), _, date) => date,
                (None, Some(one), Some(other)) if one != other => return Err(Unread::Ambiguous),
                (None, one, other) => one.or(other),
            }
        }
        _ => None,
    };
    found.ok_or(Unread::Invalid)
}

/// Whatever follows the minutes is left for the strict reader to judge.
fn time_of_day(text: &str) -> Option<String> {
    let text = text.replace(['时', '分'], ":").replace('秒', "").replace(',', ".");
    let half = [("am", 0), ("pm", 12)].into_iter().find_map(|(word, hours)| Some((text.strip_suffix(word)?, hours)));
    let (hour, rest) = half.map_or(&*text, |half| half.0).trim_end().trim_end_matches(':').split_once(':')?;
    let hour = match (hour.parse::<u32>().ok()?, half) {
        (hour @ 1..=12, Some((_, hours))) => hour % 12 + hours,
        (hour, None) => hour,
        _ => return None,
    };
    let padded = |part: &str| format!("{}{part}", if part.len() == 1 { "0" } else { "" });
    Some(format!("{hour:02}:{}", rest.split(':').map(padded).collect::<Vec<_>>().join(":").to_uppercase()))
}

/// A number with no groups, and a point for its decimal mark. `mark` settles `1,234`.
pub fn number(text: &str, mark: Option<u8>, is_integer: bool) -> Result<String, Unread> {
    let text = narrow(text);
    // Ledgers write a negative number as `(3)` or `3-`.
    let negative = text.strip_circumfix('(', ')').or(text.strip_suffix('-'));
    let text = negative.map_or(text.clone(), |size| format!("-{size}"));
    let read = |mark: u8| with_mark(&text, mark.into());
    match mark.map_or_else(|| [read(b'.'), read(b',')], |mark| [read(mark), None]) {
        [Some(one), Some(other)] if one != other && is_integer => Ok(if one.contains('.') { other } else { one }),
        [Some(one), Some(other)] if one != other => Err(Unread::Ambiguous),
        [one, other] => one.or(other).ok_or(Unread::Invalid),
    }
}

fn with_mark(text: &str, mark: char) -> Option<String> {
    let unsigned = text.trim_prefix(['-', '+']);
    let (whole, fraction) = unsigned.split_at(unsigned.find([mark, 'e', 'E']).unwrap_or(unsigned.len()));
    let divider = whole.chars().find(|c| ",. '’\u{a0}\u{202f}".contains(*c));
    let groups: Vec<&str> = whole.split(|c| Some(c) == divider).collect();
    let are_sound = match &groups[..] {
        [first, middle @ .., last] => {
            // India groups by two above the thousands.
            let all_have = |digits: usize| middle.iter().all(|group| group.len() == digits);
            (1..=3).contains(&first.len()) && !first.starts_with('0') && (all_have(3) || all_have(2)) && last.len() == 3
        }
        _ => true,
    };
    let fraction = fraction.strip_prefix(mark).map_or((String::new(), fraction), |digits| (".".into(), digits));
    let number = [&text[..text.len() - unsigned.len()], &groups.concat(), &fraction.0, fraction.1].concat();
    (are_sound && !fraction.1.contains('.') && number.parse::<f64>().is_ok()).then_some(number)
}

/// Whether text such as `1.234` may be a thousand and more, as it is where the decimal mark is a comma.
#[inline]
pub fn may_be_grouped(text: &[u8]) -> bool {
    let digits = text.trim_prefix(b"-");
    matches!(digits, [b'1'..=b'9', .., b'.', _, _, _] if digits.len() <= 7 && digits[digits.len() - 1].is_ascii_digit())
}

/// Whether a spreadsheet has cut a long whole number to a few digits, as in `1.23457E+11`.
pub fn is_rounded_by_spreadsheet(text: &[u8]) -> bool {
    let rounded = |(digits, exponent): (&str, &str)| {
        exponent.parse().is_ok_and(|size: usize| size >= 11.max(digits.len() - digits.len().min(1)))
    };
    str::from_utf8(text).ok().and_then(|text| text.split_once("E+")).is_some_and(rounded)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ColumnType;

    #[test]
    fn every_usual_spelling_of_any_day_reads_as_that_day() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..500 {
            let date = Moment::from_day_number(random.i64(-300_000..2_900_000));
            let (y, m, d) = date.ymd();
            let name = MONTHS[m as usize - 1];
            for text in [
                format!("{y}/{m}/{d}"),
                format!(" {y}{m:02}{d:02} "),
                format!("{y}年{m}月{d}日"),
                format!("{y}.{m:02}.{d:02}"),
                format!("{d:02}.{m:02}.{y}"),
                format!("{d}-{}-{y}", name[..3].to_uppercase()),
                format!("{name} {d}, {y}"),
            ] {
                assert_eq!(moment(&text, None), Ok(date.to_string()), "{text}");
            }
            for (text, day_first) in [(format!("{d}/{m}/{y}"), true), (format!("{m:02}-{d:02}-{y}"), false)] {
                assert_eq!(moment(&text, Some(day_first)), Ok(date.to_string()), "{text}");
                let unsettled = if d <= 12 && d != m { Err(Unread::Ambiguous) } else { Ok(date.to_string()) };
                assert_eq!(moment(&text, None), unsettled, "{text}");
            }
        }
    }

    #[test]
    fn times_of_day_follow_any_date() {
        for (text, iso) in [
            ("2019/2/1 9:05", "2019-02-01 09:05"),
            ("2/13/2019 12:05:07 AM", "2019-02-13 00:05:07"),
            ("Feb 1, 2019, 1:05 pm", "2019-02-01 13:05"),
            ("2019年2月1日9时5分7秒", "2019-02-01 09:05:07"),
            ("2019-2-1T09:05:07,25z", "2019-02-01 09:05:07.25Z"),
        ] {
            assert_eq!(moment(text, None).as_deref(), Ok(iso));
        }
        for text in ["1/2/19", "2019-02", "43497", "02.13.2019", "2019/2/1 13:00 pm", "2019/2/30"] {
            assert_eq!(moment(text, None), Err(Unread::Invalid), "{text}");
        }
    }

    #[test]
    fn any_amount_reads_back_from_any_grouping() {
        let (mut random, kind) = (fastrand::Rng::with_seed(8), ColumnType::Decimal { precision: 20, scale: 2 });
        for (divider, mark) in [(",", '.'), (".", ','), (" ", ','), ("'", '.'), ("", ',')].repeat(300) {
            let cents = random.i64(..) >> random.u32(4..60);
            let whole = crate::wording::grouped(cents.unsigned_abs() / 100).replace(',', divider);
            let text = format!("{}{whole}{mark}{:02}", if cents < 0 { "-" } else { "" }, cents.abs() % 100);
            assert_eq!(kind.number(number(&text, None, false).unwrap().as_bytes()), Some(cents.into()), "{text}");
        }
    }

    #[test]
    fn a_number_with_two_readings_is_not_guessed() {
        assert_eq!(number("1,234", None, false), Err(Unread::Ambiguous));
        assert_eq!(number("1,234", Some(b','), false).as_deref(), Ok("1.234"));
        assert_eq!(number("1,000", None, true).as_deref(), Ok("1000"));
        assert_eq!(number("１２.５-", None, false).as_deref(), Ok("-12.5"));
        assert_eq!(number("0,125", None, false).as_deref(), Ok("0.125"));
        for text in ["1,23,4", "12.5", "$5", "5%", "1,2.3"] {
            assert_eq!(number(text, Some(b','), false), Err(Unread::Invalid), "{text}");
        }
    }
}
