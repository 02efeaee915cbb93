//! One day: its runs, its balance, its transitions, and each key before and after.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::{Days, Detail, KEYS, Row, SUMMARY, effect_styles};
use crate::extract::Batch;
use crate::model::{Place, Version};
use crate::query::days::{Day, DayEffect, key_day};
use crate::tui::commands::{describe_batch, transition_rows};
use crate::tui::screens::Focus;
use crate::tui::session::Session;
use crate::tui::text::{Spans, differing, fit, plain, span, width};
use crate::tui::theme::Theme;
use crate::tui::widgets::{Canvas, Sheet, Target, inset, split_top};
use crate::wording::{counted, grouped};

/// A key's sign and name, the columns shown of it, and their values before and after.
pub struct Change {
    key: Spans,
    columns: String,
    /// As far as each column, so that a narrow pane leaves out whole values.
    sides: Vec<[Spans; 2]>,
}

impl Change {
    fn within(&self, room: usize) -> [Spans; 2] {
        let fitting = self.sides.iter().take_while(|sides| sides.iter().all(|side| width(side) <= room)).count();
        self.sides[fitting.max(1) - 1].clone()
    }
}

impl Days {
    pub(super) fn draw_summary(&mut self, canvas: &mut Canvas<'_>, area: Rect, focus: Focus, session: &Session) {
        let row = self.selected(session);
        let title = row.map_or("Day".into(), |row| {
            let weekday = ["Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday"];
            format!("{} · {}", row.date(), weekday[row.date().day_number().rem_euclid(7) as usize])
        });
        let inner = canvas.pane(area, Target::Pane(SUMMARY), focus.pane == SUMMARY, vec![plain(title)]);
        let mut sheet = Sheet::new(inset(inner).width.into(), canvas.theme);
        match row {
            Some(Row::Waiting(batch)) => write_batch(batch, &mut sheet),
            Some(Row::Day(day)) => write_day(day, self.detail.as_ref(), session, &mut sheet),
            None => {}
        }
        canvas.page(inner, &mut self.cursors[SUMMARY], &sheet.lines);
    }

    pub(super) fn draw_keys(&mut self, canvas: &mut Canvas<'_>, area: Rect, focus: Focus, session: &Session) {
        let theme = canvas.theme;
        let title = self.detail.as_ref().map_or("Changes".into(), |detail| {
            format!("{}{}", session.count(detail.keys.len()), if detail.is_complete { "" } else { " so far" })
        });
        let inner = canvas.pane(area, Target::Pane(KEYS), focus.pane == KEYS, vec![plain(title)]);
        let Some(detail) = self.detail.as_mut().filter(|detail| !detail.keys.is_empty()) else {
            let heading = match &self.detail {
                Some(detail) if detail.is_complete => "No key changed on this day",
                Some(_) => "Reading…",
                None if self.selected(session).is_some() => "Enter shows what it would change",
                None => "",
            };
            return canvas.notice(inner, span(heading, theme.faint()), "");
        };
        let ((header, list), cursor) = (split_top(inner, 1), &mut self.cursors[KEYS]);
        let window = cursor.window(detail.keys.len(), list.height);
        let (mut known, chains) =
            (std::mem::take(&mut detail.changes), window.clone().filter_map(|at| detail.keys.places(at)));
        let read =
            |rows: &[Place]| Some((rows[0], known.remove(&rows[0]).or_else(|| detail.change(rows, session, theme))?));
        let (firsts, changes): (Vec<Place>, Vec<Change>) = chains.filter_map(read).unzip();
        let room = usize::from(list.width).saturating_sub(1);
        let keys = changes.iter().map(|change| width(&change.key)).max().unwrap_or(0).max(5).min(room / 3) + 1;
        let names = changes.iter().map(|change| plain(&change.columns).width()).max().unwrap_or(0);
        let names = if room >= 70 { names.clamp(7, room / 3 - 4) + 2 } else { 0 };
        let most = room.saturating_sub(keys + names + 4) / 2;
        let widest = changes.iter().map(|change| width(&change.within(most)[0])).max().unwrap_or(0);
        let side = most.min(widest.max(6));
        let lay_out = |key: Spans, columns: Spans, [before, after]: [Spans; 2], between: &str| {
            let columns =
                [fit(columns, names.saturating_sub(2)), vec![plain(if names > 0 { "  " } else { "" })]].concat();
            [fit(key, keys), vec![plain(" ")], columns, fit(before, side), vec![span(between, theme.faint())], after]
                .concat()
        };
        let [key, columns, before, after] =
            ["  key", "columns", "before", "after"].map(|name| vec![span(name, theme.faint().bold())]);
        canvas.line(header, 0, [vec![plain(" ")], lay_out(key, columns, [before, after], "   ")].concat());
        canvas.list(list, focus.on(KEYS), cursor, detail.keys.len(), |position| {
            changes.get(position - window.start).map_or(Spans::new(), |change| {
                lay_out(change.key.clone(), vec![span(&change.columns, theme.faint())], change.within(most), " → ")
            })
        });
        if let Some(change) = changes.get(cursor.index - window.start).filter(|_| names == 0) {
            canvas.note(area, vec![span(&change.columns, theme.faint())]);
        }
        detail.changes = firsts.into_iter().zip(changes).collect();
    }
}

impl Detail {
    fn change(&self, rows: &[Place], session: &Session, theme: Theme) -> Option<Change> {
        let (catalog, schema) = (self.keys.catalog(), self.keys.catalog().table().schema());
        let chain = catalog.chain(rows);
        let day = key_day(schema, &chain, self.date)?;
        let before = day.before.or(day.began.last().filter(|_| day.after.is_none()));
        let mut columns = match before.zip(day.after) {
            Some((before, after)) => schema.changed_columns(before.row.text, after.row.text),
            None => schema.data.iter().copied().filter(|at| !schema.key_at.contains(at)).collect(),
        };
        columns.sort_by_key(|&at| Some(at) != session.status);
        columns.truncate(12);
        let (mut sides, mut growing) = ([Spans::new(), Spans::new()], Vec::new());
        for (index, &at) in columns.iter().enumerate() {
            let text = |version: &Version<'_>| schema.text(&schema.split(version.row.text), at).map(String::from);
            let cell = |version: Option<&Version<'_>>| version.map(|version| session.cell(version.row.text, at, theme));
            let cells = match before.zip(day.after).filter(|_| Some(at) != session.status) {
                Some((before, after)) => differing(text(before).as_deref(), text(after).as_deref(), theme).map(Some),
                None => [cell(before), cell(day.after)],
            };
            for (side, cell) in sides.iter_mut().zip(cells).filter_map(|(side, cell)| Some((side, cell?))) {
                side.extend((index > 0).then(|| span(", ", theme.faint())).into_iter().chain(cell));
            }
            growing.push(sides.clone());
        }
        let (sign, empty) = match day.effect() {
            DayEffect::New => ("+ ", ["new", ""]),
            DayEffect::Changed => ("~ ", ["the same", "the same"]),
            DayEffect::Deleted => ("- ", ["", "deleted"]),
        };
        growing.extend(columns.is_empty().then_some(sides));
        for (side, words) in
            growing.iter_mut().flat_map(|sides| sides.iter_mut().zip(empty)).filter(|(side, _)| side.is_empty())
        {
            side.push(span(words, theme.faint().italic()));
        }
        let key = vec![
            span(sign, effect_styles(theme)[day.effect() as usize].bold()),
            plain(schema.key_label(chain.any_row()?.text)),
        ];
        Some(Change {
            key,
            columns: columns.iter().map(|&at| schema.name(at)).collect::<Vec<_>>().join(", "),
            sides: growing,
        })
    }
}

fn write_batch(batch: &Batch, sheet: &mut Sheet) {
    sheet.say(vec![
        span("◷ ", sheet.theme.warning()),
        span("This batch is waiting to be merged", sheet.theme.warning()),
    ]);
    sheet.say(vec![plain(describe_batch(batch))]);
}

fn write_day(day: &Day, detail: Option<&Detail>, session: &Session, sheet: &mut Sheet) {
    let (theme, [new, _, deleted]) = (sheet.theme, effect_styles(sheet.theme));
    if day.is_missing() {
        let has_batch = session.waiting.iter().any(|batch| batch.date == day.date);
        let step = if has_batch { "Its batch is waiting: m fills the day" } else { "m fills it from an extract" };
        sheet.say(vec![span("× ", theme.bad().bold()), span("No merge, and no row changed", theme.bad())]);
        sheet.say(vec![plain("  "), span(step, theme.faint())]);
    } else if day.is_unusual {
        sheet.say(vec![span("! ", theme.warning().bold()), span("An unusual volume for these days", theme.warning())]);
    }
    let words = |long: &'static str| span(if sheet.room >= 64 { long } else { "" }, theme.faint());
    let figure = |count: u64, style: Style| span(grouped(count), style);
    let mut balance = vec![
        span(
            if day.is_balanced() { "✓ " } else { "≠ " },
            if day.is_balanced() { theme.good() } else { theme.bad() }.bold(),
        ),
        span(if sheet.room >= 64 { "" } else { "open " }, theme.faint()),
        figure(day.open_before, Style::new()),
        words(" open before"),
        plain(" + "),
        figure(day.new, new),
        words(" new"),
        plain(" − "),
        figure(day.deleted, deleted),
        words(" deleted"),
    ];
    balance.extend([
        plain(if day.is_balanced() { " = " } else { " ≠ " }),
        figure(day.open_after, Style::new().bold()),
        words(" open after"),
    ]);
    sheet.say(balance);
    if !day.is_balanced() {
        sheet.say(vec![plain("  "), span("Some keys have versions that overlap: 3 explains", theme.bad())]);
    }
    for run in day.runs.iter().filter_map(|&id| session.table().run(id).ok()) {
        let Some(batch) = run.batch() else { continue };
        let counts =
            [(batch.counts.unchanged, "unchanged"), (batch.counts.stale, "stale"), (batch.counts.skipped, "skipped")];
        let rest: String = counts
            .iter()
            .filter(|count| count.0 > 0)
            .map(|(count, name)| format!(", {} {name}", grouped(*count)))
            .collect();
        let text = format!(
            "{}{}, {}{rest}",
            if batch.late { "late, " } else { "" },
            batch.mode,
            counted(batch.counts.read, "row")
        );
        sheet.say(vec![span(format!("run {} ", run.id), theme.accent()), plain(text)]);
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
