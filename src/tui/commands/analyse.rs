//! Frequencies and flows of the listed keys.

use ratatui::style::Style;
use ratatui::text::Span;

use crate::query::browse::{Column, Flows, Frequencies, Listing};
use crate::query::days::Transition;
use crate::tui::app::App;
use crate::tui::overlays::{Item, Page, Picker};
use crate::tui::session::Session;
use crate::tui::text::{Spans, bar, clip, duration, fit, fit_right, plain, span, value, width};
use crate::tui::theme::Theme;
use crate::wording::{counted, grouped};

const BAR: usize = 20;
/// The most statuses, and the most steps between them, that are charted.
const CHARTED: usize = 40;

impl App {
    /// The listing, if it is whole. Figures for a part of it would mislead.
    pub(super) fn whole_listing(&mut self) -> Option<Listing> {
        if !self.orders.is_complete() {
            self.warn("the list is still being read: try again when it is whole");
        }
        self.orders.is_complete().then(|| self.orders.listing.clone())
    }

    pub(in crate::tui) fn show_frequencies(&mut self) {
        let Some(listing) = self.whole_listing() else { return };
        let (view, column) = (self.orders.view(&self.session), self.orders.columns.current());
        self.wait_for("Frequencies", move |job| {
            let Frequencies { top, distinct, deleted } = Frequencies::count(&listing, &view, column, &job.progress)?;
            Ok(move |app: &mut Self| {
                let (theme, session, schema) = (app.theme, &app.session, app.session.table().schema());
                let most = top.first().map_or(0, |value| value.1).max(deleted);
                let item = |label: Spans, count: u64, style: Style, term: String| {
                    let share = format!(" {:>5.1}% ", 100.0 * count as f64 / listing.len() as f64);
                    let figures =
                        [fit_right(vec![plain(grouped(count))], grouped(most).len()), vec![span(share, theme.faint())]];
                    let bar = fit(vec![span(bar(count as f64 / most as f64, BAR), style)], BAR);
                    Item::new(clip(label, 40), [figures.concat(), bar].concat(), |app| app.add_filter(term))
                };
                let is_status = session.status.map(Column::Data) == Some(column);
                let values = top.iter().map(|(text, count)| {
                    let colour = is_status.then(|| session.colour_of(text.as_deref().unwrap_or("NULL"), theme));
                    let label = value(text.as_deref(), colour.unwrap_or_default(), theme);
                    item(label, *count, colour.unwrap_or(theme.accent()), column.term(schema, text.as_deref()))
                });
                let deleted = (deleted > 0).then(|| {
                    item(vec![span("deleted", theme.faint().italic())], deleted, theme.faint(), "is:deleted".into())
                });
                let cut = if top.len() < distinct {
                    format!(", the commonest {}", grouped(top.len() as u64))
                } else {
                    String::new()
                };
                let title = format!(
                    "{} · {} in {}{cut}",
                    column.name(schema),
                    counted(distinct as u64, "value"),
                    session.count(listing.len())
                );
                app.overlay = Some(Picker::new(title, "filter on it", values.chain(deleted).collect()).into());
            })
        });
    }

    pub(in crate::tui) fn show_flows(&mut self) {
        let Some(at) = self.session.status else {
            return self.warn("no column looks like a status: choose one with S");
        };
        let (Some(listing), moment) = (self.whole_listing(), self.session.as_of) else { return };
        self.wait_for("Flows", move |job| {
            let flows = Flows::trace(&listing, at, moment, &job.progress)?;
            Ok(move |app: &mut Self| {
                let name = app.session.table().schema().name(at);
                let mut page = Page::new(format!(
                    "{name} · {} as of {}",
                    app.session.count(listing.len()),
                    app.session.as_of_label()
                ));
                write_flows(&flows, &app.session, &mut page, app.theme);
                app.overlay = Some(page.into());
            })
        });
    }
}

fn write_flows(flows: &Flows, session: &Session, page: &mut Page, theme: Theme) {
    let stays = &flows.stays[..flows.stays.len().min(CHARTED)];
    if stays.is_empty() {
        return page.say(vec![plain("No key is listed. Esc drops a filter.")]);
    }
    let names = stays.iter().map(|stay| plain(&stay.status).width()).max().unwrap_or(0).clamp(6, 22);
    let longest = stays.iter().filter_map(|stay| stay.lengths).map(|lengths| lengths.1).max().unwrap_or(0).max(1);
    let row = |name: Span<'static>, figures: [String; 4], style: Style, chart: Spans| {
        let figures = figures.into_iter().flat_map(|figure| fit_right(vec![span(figure, style)], 11));
        fit(vec![name], names).into_iter().chain(figures).chain([plain("  ")]).chain(chart).collect()
    };
    page.heading("Time in each status", theme);
    let legend = vec![span("■ median □ 95%", theme.faint())];
    page.row(row(plain(""), ["in it now", "have left", "median", "95%"].map(Into::into), theme.faint().bold(), legend));
    for stay in stays {
        let colour = session.colour_of(&stay.status, theme);
        let [median, high] =
            stay.lengths.map_or(["–".into(), "–".into()], |lengths| [lengths.0, lengths.1].map(duration));
        let cells = |length: i64| (length as f64 / longest as f64 * 16.0).ceil() as usize;
        let chart = stay
            .lengths
            .map(|(median, high)| span("■".repeat(cells(median)) + &"□".repeat(cells(high) - cells(median)), colour));
        let figures = [grouped(stay.ongoing), grouped(stay.ended), median, high];
        page.row(row(span(&stay.status, colour), figures, Style::new(), chart.into_iter().collect()));
    }
    page.heading("From one status to the next", theme);
    transition_rows(&flows.transitions.ranked(), names + 62, session, theme).into_iter().for_each(|row| page.row(row));
}

/// Each step with its count and a bar, the commonest first.
pub fn transition_rows(ranked: &[(&Transition, u64)], room: usize, session: &Session, theme: Theme) -> Vec<Spans> {
    let style = |status: &Option<String>| {
        status.as_ref().map_or(theme.faint().italic(), |status| session.colour_of(status, theme))
    };
    let name = |status: &Option<String>, otherwise| match status.as_deref() {
        Some("") => value(Some(""), Style::new(), theme),
        text => vec![span(text.unwrap_or(otherwise), style(status))],
    };
    let (shown, most) = (&ranked[..ranked.len().min(CHARTED)], ranked.first().map_or(1, |step| step.1));
    let counts = grouped(most).len() + 1;
    let widest = shown
        .iter()
        .flat_map(|(step, _)| [name(&step.from, "new"), name(&step.to, "deleted")])
        .map(|name| width(&name))
        .max();
    let names = widest.unwrap_or(0).min(room.saturating_sub(counts + 8) / 2);
    let row = |&(step, count): &(&Transition, u64)| {
        let bar =
            span(bar(count as f64 / most as f64, room.saturating_sub(2 * names + counts + 4).min(40)), style(&step.to));
        let (from, to) = (fit(name(&step.from, "new"), names), fit(name(&step.to, "deleted"), names));
        [
            from,
            vec![span(" → ", theme.faint())],
            to,
            fit_right(vec![plain(grouped(count))], counts),
            vec![plain(" "), bar],
        ]
        .concat()
    };
    let rest = (ranked.len() > CHARTED)
        .then(|| vec![span(format!("and {} more", grouped((ranked.len() - CHARTED) as u64)), theme.faint())]);
    shown.iter().map(row).chain(rest).collect()
}
