//! One day's balance, runs and transitions.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::{DayRow, Days, Detail, SUMMARY};
use crate::model::Moment;
use crate::query::days::Day;
use crate::store::MergedBatch;
use crate::tui::screens::Focus;
use crate::tui::session::Session;
use crate::tui::text::{plain, span};
use crate::tui::widgets::figures::{describe_batch, transition_rows};
use crate::tui::widgets::{Canvas, Sheet, Target, inset};
use crate::wording::{counted, grouped};

/// From that of day 0, the 1st of January 1970.
const WEEKDAYS: [&str; 7] = ["Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday"];

impl Days {
    pub(super) fn draw_summary(&mut self, canvas: &mut Canvas<'_>, area: Rect, focus: Focus, session: &Session) {
        let theme = canvas.theme;
        let row = self.selected(session);
        let title = match row {
            None => "Day".into(),
            Some(DayRow::Spell([first, .., last])) => format!("{} to {}", first.date, last.date),
            Some(row) => format!("{} · {}", row.date(), weekday(row.date())),
        };
        let inner = canvas.pane(area, Target::Pane(SUMMARY), focus.pane == SUMMARY, vec![plain(title)]);
        let mut sheet = Sheet::new(inset(inner).width.into(), theme);
        match row {
            Some(DayRow::Waiting(batch)) => {
                sheet.say(vec![
                    span("◷ ", theme.warning()),
                    span("This batch is waiting to be merged", theme.warning()),
                ]);
                sheet.say(vec![plain(describe_batch(batch))]);
            }
            Some(DayRow::Spell(_)) => write_missing("Enter lists the days, and m fills the first", &mut sheet),
            Some(DayRow::Day(day)) => write_day(day, self.detail.as_ref(), session, &mut sheet),
            None => {}
        }
        canvas.page(inner, &mut self.cursors[SUMMARY], &sheet.lines);
    }
}

fn weekday(date: Moment) -> &'static str {
    WEEKDAYS[date.day_number().rem_euclid(7) as usize]
}

fn write_missing(step: &str, sheet: &mut Sheet) {
    let theme = sheet.theme;
    sheet.say(vec![span("× ", theme.bad().bold()), span("No merge, and no row changed", theme.bad())]);
    sheet.say(vec![plain("  "), span(step, theme.faint())]);
}

fn write_day(day: &Day, detail: Option<&Detail>, session: &Session, sheet: &mut Sheet) {
    let theme = sheet.theme;
    if day.is_missing() {
        let has_batch = session.waiting.iter().any(|batch| batch.date == day.date);
        write_missing(
            if has_batch { "Its batch is waiting: m fills the day" } else { "m fills it from an extract" },
            sheet,
        );
    } else if day.is_unusual {
        sheet.say(vec![span("! ", theme.warning().bold()), span("An unusual volume for these days", theme.warning())]);
    }
    write_balance(day, sheet);
    for &id in &day.runs {
        if let Some(batch) = session.table().run(id).ok().and_then(|run| run.batch()) {
            sheet.say(vec![span(format!("run {id} "), theme.accent()), plain(describe_run(batch))]);
        }
    }
    if day.runs.is_empty() && !day.is_missing() {
        sheet.say(vec![span("No run has this date: these are the rows' own figures", theme.faint())]);
    }
    let transitions = detail.map(|detail| detail.transitions.ranked()).unwrap_or_default();
    if let Some(at) = session.status.filter(|_| !transitions.is_empty()) {
        sheet.section(session.table().schema().name(at));
        transition_rows(&transitions, sheet.room, session, theme).into_iter().for_each(|row| sheet.row(row));
    }
}

/// A narrow pane has the figures without their names.
fn write_balance(day: &Day, sheet: &mut Sheet) {
    let theme = sheet.theme;
    let [new, _, deleted] = theme.effects();
    let is_wide = sheet.room >= 64;
    let (verdict, relation) = match day.is_balanced() {
        true => (span("✓ ", theme.good().bold()), " = "),
        false => (span("≠ ", theme.bad().bold()), " ≠ "),
    };
    let terms = [
        ("", day.open_before, Style::new(), " open before"),
        (" + ", day.new, new, " new"),
        (" − ", day.deleted, deleted, " deleted"),
        (relation, day.open_after, Style::new().bold(), " open after"),
    ];
    let mut line = vec![verdict, span(if is_wide { "" } else { "open " }, theme.faint())];
    for (operator, count, style, name) in terms {
        line.extend([
            plain(operator),
            span(grouped(count), style),
            span(if is_wide { name } else { "" }, theme.faint()),
        ]);
    }
    sheet.say(line);
    if !day.is_balanced() {
        sheet.say(vec![plain("  "), span("Some keys have versions that overlap: 3 explains", theme.bad())]);
    }
}

/// Such as `late, incremental, 400 rows, 3 stale`.
fn describe_run(batch: &MergedBatch) -> String {
    let counts = batch.counts;
    let mut text = format!("{}{}, {}", if batch.late { "late, " } else { "" }, batch.mode, counted(counts.read, "row"));
    for (count, name) in [(counts.unchanged, "unchanged"), (counts.stale, "stale"), (counts.skipped, "skipped")] {
        if count > 0 {
            text += &format!(", {} {name}", grouped(count));
        }
    }
    text
}
