//! What surrounds every screen: the tabs above, and messages, progress and keys below.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use super::app::App;
use super::jobs::Slot;
use super::keymap::{Action, Binding, bindings};
use super::overlays::Overlay;
use super::screens::{Focus, Screen};
use super::text::{Spans, clip, plain, span, width, wrap};
use super::widgets::figures::{key_hint, progress_bar};
use super::widgets::{Canvas, Target, inset, split_left, split_top};
use crate::wording::{counted, grouped};

type Button = (Spans, Option<Target>);

/// A narrower terminal shows one pane at a time.
const SIDE_BY_SIDE: u16 = 70;

impl App {
    pub fn draw(&mut self, frame: &mut Frame<'_>) {
        let area = frame.area();
        let mut canvas = Canvas { buffer: frame.buffer_mut(), theme: self.theme, targets: Vec::new(), caret: None };
        let (header, rest) = split_top(area, 1);
        let said = match &self.overlay {
            Some(Overlay::Prompt(prompt)) => self.advice(prompt),
            _ => self.message.clone(),
        };
        let said = if said.is_empty() { Vec::new() } else { wrap(said, inset(area).width.into(), 2) };
        let (body, below) = split_top(rest, usize::from(rest.height).saturating_sub(1 + said.len().min(4)));
        let (above_footer, footer) = split_top(below, usize::from(below.height).saturating_sub(1));

        let is_alone = self.is_zoomed || area.width < SIDE_BY_SIDE;
        let focus = Focus { pane: self.panes[self.screen as usize], is_alone };
        match (self.session.catalog.failure(), self.screen) {
            (Some(error), _) => {
                let inner = canvas.pane(body, Target::Dialog, false, Spans::new());
                let heading = span("✗ The table cannot be read", self.theme.bad().bold());
                canvas.notice(inner, heading, &format!("{error}. It is read again when its files change."));
            }
            (None, Screen::Orders) => self.orders.draw(&mut canvas, body, focus, &self.session),
            (None, Screen::Days) => self.days.draw(&mut canvas, body, focus, &self.session),
            (None, Screen::Problems) => self.problems.draw(&mut canvas, body, focus, &self.session),
        }
        self.draw_header(&mut canvas, header);
        said.into_iter().enumerate().for_each(|(row, line)| canvas.line(inset(above_footer), row, line.spans));
        let progress = self.jobs.progress();
        match &mut self.overlay {
            Some(overlay) => overlay.draw(&mut canvas, body, footer, progress),
            None => self.draw_footer(&mut canvas, footer),
        }
        self.targets = canvas.targets;
        if let Some(caret) = canvas.caret {
            frame.set_cursor_position(caret);
        }
    }

    /// Where room is short, the program's name goes first, then words on the right, and then the table's name.
    fn draw_header(&self, canvas: &mut Canvas<'_>, area: Rect) {
        let room = usize::from(area.width);
        let tabs = self.tabs();
        let name = vec![span(format!(" {} ", self.session.name), Style::new().bold())];
        let spare = room.saturating_sub(total(&tabs) + width(&name) + 1);
        let right = self.reminders(spare);

        let mut left = Vec::new();
        let brand = vec![span(" lalian ", self.theme.accent().bold())];
        if spare >= total(&right) + width(&brand) {
            left.push((brand, None));
        }
        left.push(button(clip(name, room.saturating_sub(total(&tabs) + total(&right) + 1)), Action::Tables));
        left.push((vec![plain(" ")], None));
        left.extend(tabs);
        let (near, far) = split_left(area, room.saturating_sub(total(&right)));
        canvas.buttons(near, left);
        canvas.buttons(far, right);
    }

    fn tabs(&self) -> Vec<Button> {
        let theme = self.theme;
        let problems = match self.problems.totals() {
            None => span(" …", theme.faint().bold()),
            Some((0, 0)) => span(" ✓", theme.good().bold()),
            Some((0, warnings)) => span(format!(" ({})", grouped(warnings)), theme.warning().bold()),
            Some((errors, warnings)) => span(format!(" ({})", grouped(errors + warnings)), theme.bad().bold()),
        };
        let tabs = [
            (Screen::Orders, self.session.heading(), plain("")),
            (Screen::Days, "Days".into(), plain("")),
            (Screen::Problems, "Problems".into(), problems),
        ];
        let tab = |(screen, name, count): (Screen, String, Span<'static>)| {
            let number = format!(" {} ", screen as usize + 1);
            let spans = match screen == self.screen {
                true => vec![span(format!("{number}{name}{count} "), theme.badge(theme.accent()).bold())],
                false => vec![span(number, theme.faint()), plain(name), count, plain(" ")],
            };
            button(spans, Action::Show(screen))
        };
        tabs.map(tab).into()
    }

    /// The moment that is shown and the waiting batches, in the longest wording that fits.
    fn reminders(&self, room: usize) -> Vec<Button> {
        let theme = self.theme;
        let is_now = self.session.as_of.is_open();
        let style = if is_now { theme.faint() } else { theme.badge(theme.warning()).bold() };
        let as_of = || Some(button(vec![span(format!(" as of {} ", self.session.as_of_label()), style)], Action::AsOf));
        let batches = self.session.waiting.len() as u64;
        let waiting = |count: String| {
            (batches > 0).then(|| button(vec![span(format!(" {count} waiting "), theme.warning())], Action::Merge))
        };
        let (long, short) = (waiting(counted(batches, "batch")), waiting(grouped(batches)));
        let wordings = match is_now {
            true => [[as_of(), long.clone()], [None, long], [None, short]],
            false => [[as_of(), long], [as_of(), short], [as_of(), None]],
        };
        let [longest, shorter, shortest] = wordings.map(|buttons| buttons.into_iter().flatten().collect::<Vec<_>>());
        [longest, shorter].into_iter().find(|buttons| total(buttons) <= room).unwrap_or(shortest)
    }

    /// Help and quit come last, but are the last to be left out.
    fn draw_footer(&self, canvas: &mut Canvas<'_>, area: Rect) {
        let mut progress = Spans::new();
        if let Some((slot, stage, done)) = self.jobs.progress() {
            progress = progress_bar(stage, done, 10, self.theme);
            progress.extend(if slot == Slot::Write { key_hint("Esc", "cancel", self.theme) } else { vec![plain(" ")] });
        }
        let mut room = usize::from(area.width).saturating_sub(width(&progress));
        canvas.right(area, progress);

        let offered = |binding: &&Binding| {
            binding.offered.contains(&self.screen) && (binding.action != Action::Tables || self.tables.len() > 1)
        };
        let as_button =
            |binding: &Binding| button(key_hint(binding.keys[0], binding.label, self.theme), binding.action);
        let (always, mut others): (Vec<_>, Vec<_>) =
            bindings().filter(offered).partition(|binding| matches!(binding.action, Action::Help | Action::Quit));
        others.sort_by_key(|binding| binding.action != Action::Enter);
        let mut takes_room = |(spans, _): &Button| {
            let fits = width(spans) <= room;
            room -= if fits { width(spans) } else { 0 };
            fits
        };
        let always: Vec<Button> = always.into_iter().map(as_button).filter(&mut takes_room).collect();
        canvas.buttons(area, others.into_iter().map(as_button).take_while(takes_room).chain(always).collect());
    }
}

fn button(spans: Spans, action: Action) -> Button {
    (spans, Some(Target::Action(action)))
}

fn total(buttons: &[Button]) -> usize {
    buttons.iter().map(|(spans, _)| width(spans)).sum()
}
