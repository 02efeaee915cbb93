//! The date that a path gives its batch.

use std::path::Path;

use crate::model::{Moment, partition_pair};

/// Makes a day of a year, a month and a day.
type Calendar = fn(i32, u32, u32) -> Option<Moment>;

/// The part of a path that may say when its file is of.
pub struct DatedPath {
    /// Innermost first.
    parts: Vec<String>,
    /// How many of those are in or below the source that the user named.
    named: usize,
    is_file: bool,
}

impl DatedPath {
    /// A file that is `depth` levels below the source, which is zero if it is the source.
    pub fn of_file(path: &Path, depth: usize) -> Self {
        let parts = path.iter().rev().map(|part| part.to_string_lossy().into_owned()).collect();
        Self { parts, named: depth + 1, is_file: true }
    }

    pub fn of_directory(path: &Path) -> Self {
        Self { is_file: false, ..Self::of_file(path, 0) }
    }

    pub fn date(&self) -> Option<Moment> {
        self.date_by(Moment::from_ymd)
    }

    /// Such as the 31st of February, which must not pass for no date.
    pub fn has_impossible_date(&self) -> bool {
        let any_day: Calendar = |year, month, day| Moment::from_ymd(year, month, 1).filter(|_| day <= 39);
        self.date().is_none() && self.date_by(any_day).is_some()
    }

    /// A partition's date counts first, wherever in the path it is. Then come the named parts, innermost first,
    /// and last the directories that are nothing but a date.
    fn date_by(&self, calendar: Calendar) -> Option<Moment> {
        self.in_partitions(calendar)
            .or_else(|| self.parts.iter().take(self.named).find_map(|name| last_date_in(name, calendar)))
            .or_else(|| Moment::parse(self.directories().first()?.as_bytes()))
            .or_else(|| self.in_nested_directories(calendar))
    }

    fn directories(&self) -> &[String] {
        self.parts.get(usize::from(self.is_file)..).unwrap_or_default()
    }

    /// `dt=2020-01-02`, `dt=2020010213` or `year=2020/month=1/day=2`.
    fn in_partitions(&self, calendar: Calendar) -> Option<Moment> {
        // Hive's unions, among others, leave directories inside a partition.
        let is_inside = |&(depth, name): &(usize, &String)| {
            depth + 2 < self.named && !name.contains('=') || name.starts_with("HIVE_UNION_")
        };
        let outer = self.directories().iter().enumerate().skip_while(is_inside);
        let partitions: Vec<_> = outer.map_while(|(_, name)| partition_pair(name)).collect();
        let mut values = partitions.iter().filter_map(|(_, value)| value.as_deref());
        let value_of = |keys: [&str; 3]| {
            let (_, value) = partitions.iter().find(|(key, _)| keys.contains(&&*key.to_lowercase()))?;
            value.as_deref()
        };
        values.find_map(|value| last_date_in(without_hour(value), calendar)).or_else(|| {
            let year = value_of(["year", "y", "yyyy"]).unwrap_or_default();
            let (month, day) = (value_of(["month", "m", "mm"])?, value_of(["day", "d", "dd"])?);
            last_date_in(&format!("{year}-{month}-{day}"), calendar)
        })
    }

    /// `2020/01/02/`, with or without a directory for the hour.
    fn in_nested_directories(&self, calendar: Calendar) -> Option<Moment> {
        let is_number = |name: &&String| name.bytes().all(|byte| byte.is_ascii_digit());
        let numbers: Vec<&String> = self.directories().iter().take_while(is_number).collect();
        numbers.windows(3).take(2).find_map(|nested| match nested {
            [day, month, year] => date_of(year, month, day, calendar),
            _ => None,
        })
    }
}

/// In a file's name, ten digits may as well be a serial number, so only a partition's value is read so.
fn without_hour(value: &str) -> &str {
    let is_hourly = value.len() == 10 && value.parse().is_ok_and(|number: u64| number % 100 < 24);
    if is_hourly { &value[..8] } else { value }
}

/// The last date in a name such as `2020-01-02.txt` or `orders_20200102.csv`.
pub fn date_in_name(name: &str) -> Option<Moment> {
    last_date_in(name, Moment::from_ymd)
}

fn last_date_in(name: &str, calendar: Calendar) -> Option<Moment> {
    // Spark's names hold a UUID, which may look like a date by chance.
    if name.starts_with("part-") {
        return None;
    }
    let numbers: Vec<&str> = name.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty()).collect();
    (0..numbers.len()).rev().find_map(|at| match numbers[at..] {
        // With or without the time of day.
        [digits, ..] if matches!(digits.len(), 8 | 12 | 14) => {
            date_of(&digits[..4], &digits[4..6], &digits[6..8], calendar)
        }
        [year, month, day, ..] => date_of(year, month, day, calendar),
        _ => None,
    })
}

fn date_of(year: &str, month: &str, day: &str, calendar: Calendar) -> Option<Moment> {
    if year.len() != 4 || month.len() > 2 || day.len() > 2 {
        return None;
    }
    calendar(year.parse().ok().filter(|year| (1900..3000).contains(year))?, month.parse().ok()?, day.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_are_found_in_names() {
        for name in
            ["2020-01-02.txt", "orders_20200102.csv", "订单2020年1月2日.csv", "v2_2020_01_02", "x20200102235959.tsv"]
        {
            assert_eq!(date_in_name(name), Moment::from_ymd(2020, 1, 2), "{name}");
        }
        for name in ["000000_0", "part-00000-20200102-aaaa.c000", "orders_12345678.csv", "2020-13-02.csv"] {
            assert_eq!(date_in_name(name), None, "{name}");
        }
    }

    #[test]
    fn directories_give_the_date_of_a_file() {
        let date = |path| DatedPath::of_file(Path::new(path), 0).date();
        for path in [
            "t/dt=2020-01-02/hr=3/20991231_0001",
            "t/dt=2020010223/000000_0",
            "t/year=2020/month=1/day=02/000000_0",
            "t/month=2020-01/day=2/x",
            "t/20200102/x",
            "t/2020/01/02/x",
            "t/2020/01/02/13/x",
        ] {
            assert_eq!(date(path), Moment::from_ymd(2020, 1, 2), "{path}");
        }
        for path in ["backup_20200102/orders.tsv", "t/shop=2020010224/x", "2020010212.csv", "2020/01/02/t/x"] {
            assert_eq!(date(path), None, "{path}");
        }
    }
}
