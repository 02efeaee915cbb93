//! What surrounds every screen: the tabs above, and messages, progress and keys below.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::app::App;
use super::jobs::Slot;
use super::keymap::{Action, Binding, bindings};
use super::overlays::Overlay;
use super::screens::{Focus, Screen};
use super::text::{Spans, clip, plain, span, width, wrap};
use super::theme::Theme;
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
        let failure = self.session.catalog.failure();
        match self.screen {
            _ if failure.is_some() => {
                let inner = canvas.pane(body, Target::Dialog, false, Spans::new());
                let why = failure.map(|error| format!("{error}. It is read again when its files change."));
                canvas.notice(
                    inner,
                    span("✗ The table cannot be read", self.theme.bad().bold()),
                    &why.unwrap_or_default(),
                );
            }
            Screen::Orders => self.orders.draw(&mut canvas, body, focus, &self.session),
            Screen::Days => self.days.draw(&mut canvas, body, focus, &self.session),
            Screen::Problems => self.problems.draw(&mut canvas, body, focus, &self.session),
        }
        self.draw_header(&mut canvas, header);
        said.into_iter().enumerate().for_each(|(row, line)| canvas.line(inset(above_footer), row, line.spans));
        let progress = self.jobs.progress();
        match &mut self.overlay {
            Some(overlay) => overlay.draw(&mut canvas, body, footer, progress),
            None => self.draw_footer(&mut canvas, footer),
        }
        self.targets = canvas.targets;
        canvas.caret.into_iter().for_each(|caret| frame.set_cursor_position(caret));
    }

    fn draw_header(&self, canvas: &mut Canvas<'_>, area: Rect) {
        let (theme, session, room) = (self.theme, &self.session, usize::from(area.width));
        let button = |spans: Spans, action| (spans, Some(Target::Action(action)));
        let (count, count_style) = match self.problems.totals() {
            None => (" …".into(), theme.faint()),
            Some((0, 0)) => (" ✓".into(), theme.good()),
            Some((errors, warnings)) => {
                (format!(" ({})", grouped(errors + warnings)), if errors > 0 { theme.bad() } else { theme.warning() })
            }
        };
        let tabs =
            [(Screen::Orders, session.heading()), (Screen::Days, "Days".into()), (Screen::Problems, "Problems".into())];
        let tabs = tabs.map(|(screen, name)| {
            let count = if screen == Screen::Problems { &*count } else { "" };
            let number = format!(" {} ", screen as usize + 1);
            let spans = match screen == self.screen {
                true => vec![span(format!("{number}{name}{count} "), theme.badge(theme.accent()).bold())],
                false => vec![span(number, theme.faint()), plain(name), span(count, count_style.bold()), plain(" ")],
            };
            button(spans, Action::Show(screen))
        });

        let as_of = format!(" as of {} ", session.as_of_label());
        let is_now = session.as_of.is_open();
        let as_of = button(
            vec![span(as_of, if is_now { theme.faint() } else { theme.badge(theme.warning()).bold() })],
            Action::AsOf,
        );
        let batches = session.waiting.len() as u64;
        let waiting = |text: String| {
            (batches > 0).then(|| button(vec![span(format!(" {text} waiting "), theme.warning())], Action::Merge))
        };
        let name = vec![span(format!(" {} ", session.name), Style::new().bold())];
        let total = |buttons: &[Button]| buttons.iter().map(|button| width(&button.0)).sum::<usize>();
        let spare = room.saturating_sub(total(&tabs) + width(&name) + 1);
        let choices = [
            [Some(as_of.clone()), waiting(counted(batches, "batch"))],
            [Some(as_of.clone()), waiting(grouped(batches))].map(|button| button.filter(|_| !is_now)),
            if is_now { [None, waiting(counted(batches, "batch"))] } else { [None, None] },
        ];
        let mut choices = choices.into_iter().map(|choice| choice.into_iter().flatten().collect::<Vec<_>>());
        let least = if is_now { waiting(grouped(batches)) } else { Some(as_of) };
        let right = choices.find(|choice| (1..=spare).contains(&total(choice))).unwrap_or(least.into_iter().collect());

        let brand = vec![span(" lalian ", theme.accent().bold())];
        let brand = (spare >= total(&right) + width(&brand)).then_some((brand, None));
        let name = button(clip(name, room.saturating_sub(total(&tabs) + total(&right) + 1)), Action::Tables);
        let (left, far) = split_left(area, room.saturating_sub(total(&right)));
        canvas.buttons(left, brand.into_iter().chain([name, (vec![plain(" ")], None)]).chain(tabs).collect());
        canvas.buttons(far, right);
    }

    fn draw_footer(&self, canvas: &mut Canvas<'_>, area: Rect) {
        let progress = self.jobs.progress().map(|(slot, stage, done)| {
            let cancel = if slot == Slot::Write { hint("Esc", "cancel", self.theme) } else { vec![plain(" ")] };
            [progress_bar(stage, done, 10, self.theme), cancel].concat()
        });
        let progress = progress.unwrap_or_default();
        let mut room = usize::from(area.width).saturating_sub(width(&progress));
        canvas.right(area, progress);

        let offered = |binding: &&Binding| {
            binding.offered.contains(&self.screen) && (binding.action != Action::Tables || self.tables.len() > 1)
        };
        let as_button = |binding: &Binding| {
            (hint(binding.keys[0], binding.label, self.theme), Some(Target::Action(binding.action)))
        };
        let (always, mut others): (Vec<_>, Vec<_>) =
            bindings().filter(offered).partition(|binding| matches!(binding.action, Action::Help | Action::Quit));
        others.sort_by_key(|binding| binding.action != Action::Enter);
        let mut fits = |button: &Button| room.checked_sub(width(&button.0)).map(|rest| room = rest).is_some();
        let always: Vec<Button> = always.into_iter().map(as_button).filter(&mut fits).collect();
        canvas.buttons(area, others.into_iter().map(as_button).take_while(fits).chain(always).collect());
    }
}

/// A key and what it does.
pub fn hint(key: &str, label: &str, theme: Theme) -> Spans {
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
