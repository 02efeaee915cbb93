//! Frequencies and flows of the listed keys.

use ratatui::style::Style;
use ratatui::text::Span;

use crate::query::browse::{Column, Flows, Frequencies, Listing};
use crate::tui::app::App;
use crate::tui::overlays::{Item, Page, Picker};
use crate::tui::session::Session;
use crate::tui::text::{Spans, bar, clip, fit, fit_right, plain, span, value};
use crate::tui::theme::Theme;
use crate::tui::widgets::figures::{CHARTED, transition_rows};
use crate::wording::{counted, duration, grouped};

const BAR: usize = 20;
pub const STILL_READING: &str = "the list is still being read: try again when it is whole";

impl App {
    /// The listing, if it is whole. Figures for a part of it would mislead.
    pub(super) fn whole_listing(&mut self) -> Option<Listing> {
        if !self.orders.is_complete() {
            self.warn(STILL_READING);
        }
        self.orders.is_complete().then(|| self.orders.listing.clone())
    }

    pub(in crate::tui) fn show_frequencies(&mut self) {
        let Some(listing) = self.whole_listing() else { return };
        let (view, column) = (self.orders.view(&self.session), self.orders.columns.current());
        self.wait_for("Frequencies", move |job| {
            let frequencies = Frequencies::count(&listing, &view, column, &job.progress)?;
            Ok(move |app: &mut Self| app.overlay = Some(app.pick_value(&frequencies, column, listing.len()).into()))
        });
    }

    fn pick_value(&self, frequencies: &Frequencies, column: Column, keys: usize) -> Picker {
        let &Frequencies { ref top, distinct, deleted } = frequencies;
        let (theme, schema) = (self.theme, self.session.table().schema());
        let most = top.first().map_or(0, |&(_, count)| count).max(deleted);
        let item = |label: Spans, count: u64, style: Style, term: String| {
            let mut detail = fit_right(vec![plain(grouped(count))], grouped(most).len());
            detail.push(span(format!(" {:>5.1}% ", 100.0 * count as f64 / keys as f64), theme.faint()));
            detail.extend(fit(vec![span(bar(count as f64 / most as f64, BAR), style)], BAR));
            Item::new(clip(label, 40), detail, |app| app.add_filter(term))
        };
        let is_status = self.session.status.map(Column::Data) == Some(column);
        let mut items = Vec::new();
        for (text, count) in top {
            let colour = is_status.then(|| self.session.colour_of(text.as_deref().unwrap_or("NULL"), theme));
            let label = value(text.as_deref(), colour.unwrap_or_default(), theme);
            items.push(item(label, *count, colour.unwrap_or(theme.accent()), column.term(schema, text.as_deref())));
        }
        if deleted > 0 {
            items.push(item(
                vec![span("deleted", theme.faint().italic())],
                deleted,
                theme.faint(),
                "is:deleted".into(),
            ));
        }
        let values = counted(distinct as u64, "value");
        let mut title = format!("{} · {values} in {}", column.name(schema), self.session.count(keys));
        if top.len() < distinct {
            title += &format!(", the commonest {}", grouped(top.len() as u64));
        }
        Picker::new(title, "filter on it", items)
    }

    pub(in crate::tui) fn show_flows(&mut self) {
        let Some(at) = self.session.status else {
            return self.warn("no column looks like a status: choose one with S");
        };
        let Some(listing) = self.whole_listing() else { return };
        let moment = self.session.as_of;
        self.wait_for("Flows", move |job| {
            let flows = Flows::trace(&listing, at, moment, &job.progress)?;
            Ok(move |app: &mut Self| {
                let name = app.session.table().schema().name(at);
                let keys = app.session.count(listing.len());
                let mut page = Page::new(format!("{name} · {keys} as of {}", app.session.as_of_label()));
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
