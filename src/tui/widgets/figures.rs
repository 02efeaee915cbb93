//! Small pieces that several screens and dialogs show.

use ratatui::style::Style;

use crate::extract::Batch;
use crate::query::days::Transition;
use crate::store::Counts;
use crate::tui::session::Session;
use crate::tui::text::{Spans, bar, fit, fit_right, joined, plain, span, value, width};
use crate::tui::theme::Theme;
use crate::wording::{grouped, size};

/// The most statuses, and the most steps between them, that are charted.
pub const CHARTED: usize = 40;

/// A key and what it does.
pub fn key_hint(key: &str, label: &str, theme: Theme) -> Spans {
    vec![span(format!(" {key} "), theme.accent().bold()), span(format!("{label} "), theme.faint())]
}

pub fn progress_bar(stage: &str, done: f64, cells: usize, theme: Theme) -> Spans {
    let filled = (done * cells as f64) as usize;
    vec![
        span(format!("{stage} "), theme.accent()),
        span("━".repeat(filled), theme.accent()),
        span("─".repeat(cells - filled), theme.frame()),
        span(format!(" {:>3.0}%", done * 100.0), theme.faint()),
    ]
}

/// Such as `stg_order_tb/dt=2019-03-01 · 12 kB`.
pub fn describe_batch(batch: &Batch) -> String {
    let mut names: Vec<_> = batch.path().iter().rev().take(2).map(|name| name.to_string_lossy()).collect();
    names.reverse();
    format!("{} · {}", names.join("/"), size(batch.stamp().size))
}

/// Such as `12 new`, `3 changed` and `0 deleted`, and the other counts if there are any, with `gap` between them.
pub fn counts_line(counts: &Counts, gap: &str, theme: Theme) -> Spans {
    let [new, changed, deleted] = theme.effects();
    let always = [(counts.new, "new", new), (counts.changed, "changed", changed), (counts.deleted, "deleted", deleted)];
    let others = [
        (counts.unchanged, "unchanged", theme.faint()),
        (counts.stale, "stale", theme.warning()),
        (counts.skipped, "skipped", theme.warning()),
    ];
    let figures = always.into_iter().chain(others.into_iter().filter(|&(count, ..)| count > 0));
    let figure =
        |(count, name, style): (u64, &str, Style)| vec![span(grouped(count), style.bold()), plain(format!(" {name}"))];
    joined(figures.map(figure), gap)
}

/// Each step with its count and a bar, the commonest first.
pub fn transition_rows(ranked: &[(&Transition, u64)], room: usize, session: &Session, theme: Theme) -> Vec<Spans> {
    let style = |status: &Option<String>| match status {
        Some(status) => session.colour_of(status, theme),
        None => theme.faint().italic(),
    };
    let name = |status: &Option<String>, otherwise| match status.as_deref() {
        Some("") => value(Some(""), Style::new(), theme),
        text => vec![span(text.unwrap_or(otherwise), style(status))],
    };
    let (shown, rest) = ranked.split_at(ranked.len().min(CHARTED));
    let most = ranked.first().map_or(1, |&(_, count)| count);
    let names: Vec<[Spans; 2]> =
        shown.iter().map(|(step, _)| [name(&step.from, "new"), name(&step.to, "deleted")]).collect();

    let count_width = grouped(most).len() + 1;
    let widest = names.iter().flatten().map(|name| width(name)).max().unwrap_or(0);
    let name_width = widest.min(room.saturating_sub(count_width + 8) / 2);
    let bar_width = room.saturating_sub(2 * name_width + count_width + 4).min(40);
    let mut rows = Vec::new();
    for (&(step, count), [from, to]) in shown.iter().zip(names) {
        let mut row = fit(from, name_width);
        row.push(span(" → ", theme.faint()));
        row.extend(fit(to, name_width));
        row.extend(fit_right(vec![plain(grouped(count))], count_width));
        row.extend([plain(" "), span(bar(count as f64 / most as f64, bar_width), style(&step.to))]);
        rows.push(row);
    }
    if !rest.is_empty() {
        rows.push(vec![span(format!("and {} more", grouped(rest.len() as u64)), theme.faint())]);
    }
    rows
}
