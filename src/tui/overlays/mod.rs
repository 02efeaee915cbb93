//! What can lie over a screen and take the keys: a prompt, a list to pick from, a page to read, or a wait.

mod page;
mod picker;
mod prompt;

use crossterm::event::{Event, KeyCode};
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use tui_input::backend::crossterm::EventHandler;
use tui_input::{Input, InputRequest};

pub use page::Page;
pub use picker::{Item, Picker};
pub use prompt::{Prompt, Purpose};

use super::app::App;
use super::jobs::{Job, Slot};
use super::keymap::{Action, key_of};
use super::text::{Spans, plain, span, width};
use super::widgets::figures::{key_hint, progress_bar};
use super::widgets::{Canvas, Move, Target, inset, split_left};
use crate::error::Result;

/// No key or filter is longer, and every character is drawn anew in each frame.
const LONGEST_INPUT: usize = 2_000;

type Deed = Box<dyn FnOnce(&mut App)>;

pub enum Overlay {
    Prompt(Prompt),
    Picker(Picker),
    Page(Page),
    /// It takes the keys, so that none meant for the screen can confirm the preview that follows.
    Wait(String),
}

impl From<Page> for Overlay {
    fn from(page: Page) -> Self {
        Self::Page(page)
    }
}

impl From<Picker> for Overlay {
    fn from(picker: Picker) -> Self {
        Self::Picker(picker)
    }
}

impl Overlay {
    pub fn draw(&mut self, canvas: &mut Canvas<'_>, body: Rect, footer: Rect, progress: Option<(Slot, &str, f64)>) {
        let theme = canvas.theme;
        let cancel = ("Esc", "cancel", Action::Back);
        let keys = match self {
            Self::Prompt(prompt) => return prompt.draw(canvas, footer, progress),
            Self::Picker(picker) => {
                picker.draw(canvas, body);
                vec![("Enter", picker.verb, Action::Enter), ("↑↓", "move", Action::Move(Move::By(1))), cancel]
            }
            Self::Page(page) => {
                let scrolls = page.draw(canvas, body);
                let mut keys: Vec<_> = page.offers().map(|(action, verb)| (key_of(action), verb, action)).collect();
                let leave = if keys.is_empty() { ("Esc", "close", Action::Back) } else { cancel };
                keys.extend(scrolls.then_some(("↑↓", "scroll", Action::Move(Move::Pages(1)))));
                keys.push(leave);
                keys
            }
            Self::Wait(title) => {
                if let Some((Slot::Dialog, stage, done)) = progress {
                    let inner = dialog(canvas, body, (52, 3), theme.accent(), title);
                    canvas.line(inset(inner), 1, progress_bar(stage, done, 28, theme));
                }
                vec![cancel]
            }
        };
        let button = |(key, label, action)| (key_hint(key, label, theme), Some(Target::Action(action)));
        canvas.buttons(footer, keys.into_iter().map(button).collect());
    }
}

/// Fades the screen, draws a box with this much room inside if there is that much, and returns the inside.
fn dialog(canvas: &mut Canvas<'_>, body: Rect, (width, height): (usize, usize), border: Style, title: &str) -> Rect {
    canvas.buffer.set_style(body, Style::reset().patch(canvas.theme.frame()));
    canvas.targets.clear();
    let [width, height] =
        [(width, body.width), (height, body.height)].map(|(inner, most)| (inner + 2).min(most.into()) as u16);
    let area = Rect::new(body.x + (body.width - width) / 2, body.y + (body.height - height) / 3, width, height);
    // Half of a wide character would otherwise cover the left border.
    for y in area.top()..area.bottom() {
        let beside = area.x.checked_sub(1).and_then(|x| canvas.buffer.cell_mut((x, y)));
        if let Some(cell) = beside.filter(|cell| plain(cell.symbol()).width() > 1) {
            cell.set_symbol(" ");
        }
    }
    canvas.boxed(area, Target::Dialog, border, border.bold(), vec![plain(title)])
}

/// A line of typed text after a sign, scrolled so that the caret is in sight.
fn draw_input(canvas: &mut Canvas<'_>, area: Rect, sign: &str, input: &Input, style_at: impl Fn(usize) -> Style) {
    let sign = span(sign, canvas.theme.accent().bold());
    let field = split_left(area, sign.width()).1;
    canvas.line(area, 0, vec![sign]);
    let text = input.value();
    let mut characters: Spans = text.char_indices().map(|(at, c)| span(c.to_string(), style_at(at))).collect();
    let (mut caret, mut hidden) = (width(&characters[..input.cursor()]), 0);
    while caret >= usize::from(field.width).max(1) {
        caret -= characters[hidden].width();
        hidden += 1;
    }
    canvas.line(field, 0, characters.split_off(hidden));
    canvas.caret = (!field.is_empty()).then(|| Position::new(field.x + caret as u16, field.y));
}

/// Returns whether the text changed.
fn edit(input: &mut Input, event: &Event) -> bool {
    let before = input.value().to_owned();
    match event {
        Event::Paste(text) => {
            let characters = text.trim().chars().map(|c| if c.is_control() { ' ' } else { c });
            let room = LONGEST_INPUT.saturating_sub(before.len());
            characters.take(room).for_each(|c| _ = input.handle(InputRequest::InsertChar(c)));
        }
        _ => _ = input.handle_event(event),
    }
    input.value() != before
}

impl App {
    /// Waits for `work`, which gives what to do with its result. `Esc` cancels it.
    pub(super) fn wait_for<D>(
        &mut self,
        title: impl Into<String>,
        work: impl FnOnce(&Job) -> Result<D> + Send + 'static,
    ) where
        D: FnOnce(&mut Self) + Send + 'static,
    {
        self.overlay = Some(Overlay::Wait(title.into()));
        self.jobs.start(Slot::Dialog, |job| {
            let done = work(job);
            job.post(|app| {
                app.overlay = None;
                match done {
                    Ok(done) => done(app),
                    Err(error) => app.fail(&error),
                }
            });
            Ok(())
        });
    }

    pub(super) fn close_overlay(&mut self) {
        self.jobs.abandon(Slot::Dialog);
        if let Some(Overlay::Prompt(prompt)) = self.overlay.take() {
            self.cancel_prompt(prompt);
        }
    }

    /// `action` is what the key means on a screen. Where text is typed, only keys that type nothing keep it.
    pub(super) fn type_into_overlay(&mut self, event: &Event, action: Option<Action>) {
        let is_page = matches!(self.overlay, Some(Overlay::Page(_)));
        let edits = |code| matches!(code, KeyCode::Char(_) | KeyCode::Home | KeyCode::End);
        let action = action.filter(|_| is_page || !event.as_key_event().is_some_and(|key| edits(key.code)));
        match (&mut self.overlay, action) {
            (_, Some(Action::Back | Action::Quit | Action::Help)) => self.close_overlay(),
            (_, Some(Action::Enter)) => self.accept_overlay(Action::Enter),
            (Some(Overlay::Page(page)), Some(action)) if page.has(action) => self.accept_overlay(action),
            (_, Some(Action::Move(step))) => self.move_in_overlay(step),
            (Some(Overlay::Picker(picker)), _) => picker.edit(event),
            (Some(Overlay::Prompt(_)), _) => self.edit_prompt(event, action == Some(Action::Pane(1))),
            _ => {}
        }
    }

    pub(super) fn move_in_overlay(&mut self, step: Move) {
        match &mut self.overlay {
            Some(Overlay::Picker(picker)) => picker.go(step),
            Some(Overlay::Page(page)) => page.cursor.go(step, usize::MAX),
            Some(Overlay::Prompt(_)) => self.go(0, step),
            _ => {}
        }
    }

    pub(super) fn click_overlay(&mut self, target: Option<Target>) {
        match (&self.overlay, target) {
            (_, Some(Target::Dialog)) => {}
            (Some(Overlay::Picker(_)), Some(Target::Row { index, .. })) => {
                self.move_in_overlay(Move::To(index));
                self.accept_overlay(Action::Enter);
            }
            (_, Some(Target::Action(Action::Enter))) => self.accept_overlay(Action::Enter),
            (Some(Overlay::Page(page)), Some(Target::Action(action))) if page.has(action) => {
                self.accept_overlay(action)
            }
            (_, Some(Target::Action(Action::Move(step)))) => self.move_in_overlay(step),
            _ => self.close_overlay(),
        }
    }

    fn accept_overlay(&mut self, action: Action) {
        let deed = match self.overlay.take() {
            Some(Overlay::Prompt(prompt)) => return self.accept_prompt(prompt),
            Some(Overlay::Picker(picker)) => picker.into_deed(),
            Some(Overlay::Page(page)) => page.into_deed(action),
            waiting => return self.overlay = waiting,
        };
        if let Some(deed) = deed {
            deed(self);
        }
    }
}
