//! A page to read: a preview, a chart, the help or an error.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use super::{Deed, dialog};
use crate::error::Error;
use crate::tui::app::App;
use crate::tui::keymap::{Action, key_of};
use crate::tui::text::{Spans, clip, fit, plain, span, width, wrap};
use crate::tui::theme::Theme;
use crate::tui::widgets::{Canvas, Cursor};

/// Prose is wrapped to this, unless a row is wider.
const MEASURE: usize = 74;
const GUTTER: usize = 3;

#[derive(Default)]
pub struct Page {
    title: String,
    /// Each with whether it wraps.
    lines: Vec<(Spans, bool)>,
    is_error: bool,
    /// Whether it is set in two columns where one is too long and there is room.
    may_fold: bool,
    offers: Vec<Offer>,
    pub(super) cursor: Cursor,
}

/// What a key does on the page, which it also closes.
struct Offer {
    action: Action,
    verb: String,
    deed: Deed,
}

impl Page {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    pub fn folding(title: impl Into<String>) -> Self {
        Self { may_fold: true, ..Self::new(title) }
    }

    pub fn of_error(error: &Error, theme: Theme) -> Self {
        let mut page = Self::new("Nothing was changed");
        page.refuse(error, theme);
        page
    }

    /// Prose, which wraps.
    pub fn say(&mut self, spans: Spans) {
        self.lines.push((spans, true));
    }

    /// A row of a table, which is cut where it does not fit.
    pub fn row(&mut self, spans: Spans) {
        self.lines.push((spans, false));
    }

    /// An empty line, unless there is one already.
    pub fn gap(&mut self) {
        if self.lines.last().is_some_and(|line| !line.0.is_empty()) {
            self.row(Spans::new());
        }
    }

    pub fn heading(&mut self, text: impl AsRef<str>, theme: Theme) {
        self.gap();
        self.row(vec![span(text, theme.accent().bold())]);
    }

    pub fn warn(&mut self, text: impl AsRef<str>, theme: Theme) {
        self.say(vec![span("! ", theme.warning()), span(text, theme.warning())]);
    }

    pub fn refuse(&mut self, error: &Error, theme: Theme) {
        self.is_error = true;
        self.gap();
        self.say(vec![span("✗ ", theme.bad().bold()), span(error.to_string(), Style::new().bold())]);
        if let Some(step) = error.next_step() {
            self.say(vec![span("→ ", theme.accent()), plain(step)]);
        }
    }

    /// The first offer is also written on the border.
    pub fn offer(&mut self, action: Action, verb: impl Into<String>, deed: impl FnOnce(&mut App) + 'static) {
        self.offers.push(Offer { action, verb: verb.into(), deed: Box::new(deed) });
    }

    pub(super) fn offers(&self) -> impl Iterator<Item = (Action, &str)> {
        self.offers.iter().map(|offer| (offer.action, &*offer.verb))
    }

    pub(super) fn has(&self, action: Action) -> bool {
        self.offers.iter().any(|offer| offer.action == action)
    }

    pub(super) fn into_deed(self, action: Action) -> Option<Deed> {
        self.offers.into_iter().find(|offer| offer.action == action).map(|offer| offer.deed)
    }

    /// Returns whether some of it is out of sight.
    pub(super) fn draw(&mut self, canvas: &mut Canvas<'_>, body: Rect) -> bool {
        let theme = canvas.theme;
        let (room, lines) = self.lay_out(body);
        let border = if self.is_error { theme.bad() } else { theme.accent() };
        let inner = dialog(canvas, body, (room + 2, lines.len()), border, &self.title);
        canvas.page(inner, &mut self.cursor, &lines);
        if let Some((action, verb)) = self.offers().next() {
            let key = |action| span(key_of(action), theme.accent().bold());
            let keys = vec![key(action), plain(format!(" {verb}  ")), key(Action::Back), plain(" cancel")];
            let with_borders = Rect { height: inner.height + 2, y: inner.y.saturating_sub(1), ..inner };
            canvas.note(with_borders.intersection(body), keys);
        }
        lines.len() > inner.height.into()
    }

    /// The lines, after their width.
    fn lay_out(&self, body: Rect) -> (usize, Vec<Line<'static>>) {
        let widest = usize::from(body.width).saturating_sub(4);
        let wanted =
            self.lines.iter().map(|(spans, wraps)| width(spans).min(if *wraps { MEASURE } else { 2 * MEASURE }));
        let room = wanted.max().unwrap_or(0).max(44).min(widest);
        let set = |(spans, wraps): &(Spans, bool)| match wraps {
            true => wrap(spans.clone(), room, if spans.len() > 1 { spans[0].width() } else { 0 }),
            false => vec![clip(spans.clone(), room).into()],
        };
        let lines: Vec<_> = self.lines.iter().flat_map(set).collect();
        if self.may_fold && lines.len() + 2 > body.height.into() && 2 * room + GUTTER <= widest {
            return (2 * room + GUTTER, folded(&lines, room + GUTTER));
        }
        (room, lines)
    }
}

/// In two columns, broken at the empty line that is nearest the middle.
fn folded(lines: &[Line<'static>], first_width: usize) -> Vec<Line<'static>> {
    let gaps = (0..lines.len()).filter(|&at| lines[at].width() == 0);
    let Some(gap) = gaps.min_by_key(|at| at.abs_diff(lines.len() / 2)) else { return lines.to_vec() };
    let (left, right) = (&lines[..gap], &lines[gap + 1..]);
    let spans =
        |column: &[Line<'static>], row: usize| column.get(row).map(|line| line.spans.clone()).unwrap_or_default();
    let row = |row: usize| [fit(spans(left, row), first_width), spans(right, row)].concat().into();
    (0..left.len().max(right.len())).map(row).collect()
}
