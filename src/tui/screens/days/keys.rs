//! Each key that a day touched, before and after.

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::{Days, Detail, KEYS};
use crate::model::{Place, Version};
use crate::query::days::{DayEffect, key_day};
use crate::tui::screens::Focus;
use crate::tui::session::Session;
use crate::tui::text::{Spans, clip, differing, fit, plain, span, width};
use crate::tui::theme::Theme;
use crate::tui::widgets::{Canvas, Target, split_top};

const MOST_COLUMNS: usize = 12;

pub struct KeyChange {
    /// With the sign of its effect.
    key: Spans,
    /// The names of those that are shown.
    columns: String,
    /// Each column's value, before and after.
    sides: [Vec<Spans>; 2],
}

/// The widths of the list's columns.
struct Widths {
    key: usize,
    /// With the gap after it, and 0 where there is no room for it.
    names: usize,
    before: usize,
    /// What either side may take.
    most: usize,
}

impl Days {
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
        let (header, list) = split_top(inner, 1);
        let cursor = &mut self.cursors[KEYS];
        let window = cursor.window(detail.keys.len(), list.height);
        let mut known = std::mem::take(&mut detail.changes);
        let read =
            |rows: &[Place]| Some((rows[0], known.remove(&rows[0]).or_else(|| detail.change(rows, session, theme))?));
        let chains = window.clone().filter_map(|position| detail.keys.places(position));
        let (first_rows, changes): (Vec<Place>, Vec<KeyChange>) = chains.filter_map(read).unzip();

        let widths = Widths::of(&changes, usize::from(list.width).saturating_sub(1));
        let [key, columns, before, after] =
            ["  key", "columns", "before", "after"].map(|name| vec![span(name, theme.faint().bold())]);
        canvas.line(header, 0, [vec![plain(" ")], widths.row(key, columns, [before, after], plain("   "))].concat());
        canvas.list(list, focus.on(KEYS), cursor, detail.keys.len(), |position| {
            let Some(change) = changes.get(position - window.start) else { return Spans::new() };
            let columns = vec![span(&change.columns, theme.faint())];
            widths.row(change.key.clone(), columns, change.within(widths.most), span(" → ", theme.faint()))
        });
        if let Some(change) = changes.get(cursor.index - window.start).filter(|_| widths.names == 0) {
            canvas.note(area, vec![span(&change.columns, theme.faint())]);
        }
        detail.changes = first_rows.into_iter().zip(changes).collect();
    }
}

impl Widths {
    fn of(changes: &[KeyChange], room: usize) -> Self {
        let widest = |part: &dyn Fn(&KeyChange) -> usize| changes.iter().map(part).max().unwrap_or(0);
        let key = widest(&|change| width(&change.key)).max(5).min(room / 3) + 1;
        let names =
            if room < 70 { 0 } else { widest(&|change| plain(&change.columns).width()).clamp(7, room / 3 - 4) + 2 };
        let most = room.saturating_sub(key + names + 4) / 2;
        Self { key, names, before: widest(&|change| width(&change.within(most)[0])).max(6).min(most), most }
    }

    fn row(&self, key: Spans, columns: Spans, [before, after]: [Spans; 2], between: Span<'static>) -> Spans {
        let columns = fit(clip(columns, self.names.saturating_sub(2)), self.names);
        [fit(key, self.key), vec![plain(" ")], columns, fit(before, self.before), vec![between], after].concat()
    }
}

impl KeyChange {
    /// The two sides, with as many whole values as fit both, and at least one.
    fn within(&self, room: usize) -> [Spans; 2] {
        let first = |count: usize| self.sides.each_ref().map(|values| values[..count.min(values.len())].concat());
        let fits = |count: &usize| first(*count).iter().all(|side| width(side) <= room);
        first((2..=self.sides[0].len().max(self.sides[1].len())).take_while(fits).last().unwrap_or(1))
    }
}

impl Detail {
    fn change(&self, rows: &[Place], session: &Session, theme: Theme) -> Option<KeyChange> {
        let schema = self.keys.catalog().table().schema();
        let chain = self.keys.catalog().chain(rows);
        let day = key_day(schema, &chain, self.date)?;
        // A key that came and went on this day shows what it last had.
        let before = day.before.or(day.began.last().filter(|_| day.after.is_none()));
        let mut columns = match before.zip(day.after) {
            Some((before, after)) => schema.changed_columns(before.row.text, after.row.text),
            None => schema.data.iter().copied().filter(|at| !schema.key_at.contains(at)).collect(),
        };
        columns.sort_by_key(|&at| Some(at) != session.status);
        columns.truncate(MOST_COLUMNS);

        let mut sides = [Vec::new(), Vec::new()];
        for &at in &columns {
            let text = |version: &Version<'_>| schema.text(&schema.split(version.row.text), at).map(String::from);
            let cells = match before.zip(day.after).filter(|_| Some(at) != session.status) {
                Some((before, after)) => differing(text(before).as_deref(), text(after).as_deref(), theme).map(Some),
                None => [before, day.after].map(|version| Some(session.cell(version?.row.text, at, theme))),
            };
            for (side, cell) in sides.iter_mut().zip(cells) {
                let comma = span(if side.is_empty() { "" } else { ", " }, theme.faint());
                side.extend(cell.map(|cell| [vec![comma], cell].concat()));
            }
        }
        let (sign, in_place_of_values) = match day.effect() {
            DayEffect::New => ("+ ", ["new", ""]),
            DayEffect::Changed => ("~ ", ["the same", "the same"]),
            DayEffect::Deleted => ("- ", ["", "deleted"]),
        };
        for (side, words) in sides.iter_mut().zip(in_place_of_values) {
            if side.is_empty() {
                side.push(vec![span(words, theme.faint().italic())]);
            }
        }
        let sign = span(sign, theme.effects()[day.effect() as usize].bold());
        let names: Vec<&str> = columns.iter().map(|&at| schema.name(at)).collect();
        let key = vec![sign, plain(schema.key_label(chain.any_row()?.text))];
        Some(KeyChange { key, columns: names.join(", "), sides })
    }
}
