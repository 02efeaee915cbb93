//! From keys, clicks and pasted text to actions, and from actions to the code that does them.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::app::{App, Request};
use super::jobs::Slot;
use super::keymap::{Action, Binding, binding_for};
use super::overlays::Purpose;
use super::screens::Screen;
use super::widgets::{Move, Target};
use crate::store::Direction;

const WHEEL_ROWS: isize = 3;

impl App {
    /// Returns whether there may be something new to draw.
    pub fn handle(&mut self, event: &Event) -> bool {
        let binding = match event {
            // Esc and a key that arrive together, as they do over a slow link, read as that key with Alt.
            Event::Key(KeyEvent { code: code @ KeyCode::Char(_), modifiers, .. })
                if modifiers.contains(KeyModifiers::ALT) =>
            {
                self.handle(&Event::Key(KeyCode::Esc.into()));
                return self.handle(&Event::Key(KeyEvent::new(*code, *modifiers - KeyModifiers::ALT)));
            }
            Event::Key(key) if key.kind != KeyEventKind::Release => binding_for(*key),
            Event::Mouse(mouse) => return self.point(*mouse),
            Event::Paste(_) => None,
            _ => return matches!(event, Event::Resize(..)),
        };
        self.message.clear();
        let has_control = event.as_key_event().is_some_and(|key| key.modifiers.contains(KeyModifiers::CONTROL));
        match (binding, event) {
            (Some(Binding { action: Action::Quit, .. }), _) if has_control => self.requests.push(Request::Quit),
            (Some(Binding { action: Action::Suspend, .. }), _) => self.act(Action::Suspend),
            _ if self.overlay.is_some() => self.type_into_overlay(event, binding.map(|binding| binding.action)),
            (Some(binding), _) => self.press(binding),
            // Pasted text is never taken for keys. It is most likely something to look for.
            (None, Event::Paste(_)) => {
                self.act(Action::Search);
                self.type_into_overlay(event, None);
            }
            (None, _) => {}
        }
        true
    }

    fn press(&mut self, binding: &Binding) {
        match binding.screens {
            [only] if *only != self.screen => {
                self.warn(format!("{} works on screen {}", binding.keys[0], *only as usize + 1));
            }
            _ => self.act(binding.action),
        }
    }

    pub(super) fn act(&mut self, action: Action) {
        match action {
            Action::Show(screen) => {
                if (self.screen, screen) == (Screen::Orders, Screen::Problems)
                    && let Some(key) = self.orders.chosen_key()
                {
                    self.problems.select_key(&key);
                }
                self.came_from = None;
                self.show(screen);
            }
            Action::Move(step) => self.go(self.panes[self.screen as usize], step),
            Action::Sideways(step) => match self.screen {
                Screen::Orders => self.step_sideways(step),
                Screen::Days => self.go(0, Move::By(-step)),
                Screen::Problems => self.problems.step_kind(step),
            },
            Action::Pane(step) => {
                *self.pane() = (*self.pane() as isize + step).rem_euclid(self.screen.panes() as isize) as usize;
            }
            Action::Enter => match self.screen {
                Screen::Orders => *self.pane() = (*self.pane() + 1).min(Screen::Orders.panes() - 1),
                Screen::Days => self.enter_day(),
                Screen::Problems => self.enter_problem(),
            },
            Action::Back => self.go_back(),
            Action::Zoom => self.is_zoomed = !self.is_zoomed,
            Action::Search => self.ask_for_search(),
            Action::Filter => self.ask_for_filter(),
            Action::FilterOnValue => self.filter_on_value(),
            Action::Sort => self.cycle_sort(),
            Action::Frequencies => self.show_frequencies(),
            Action::Flows => self.show_flows(),
            Action::Columns => self.pick_column(),
            Action::Hide => self.hide_column(),
            Action::ShowAll => self.orders.columns.show_all(),
            Action::UseAsStatus => self.use_as_status(),
            Action::Mark => self.mark_version(),
            Action::AsOf => self.ask(Purpose::AsOf),
            Action::Step(days) => self.step_in_time(days),
            Action::Merge => self.choose_batch(),
            Action::Waive => self.warn("that key works where a merge was refused"),
            Action::Undo => self.preview_reversal(Direction::Undo),
            Action::Redo => self.preview_reversal(Direction::Redo),
            Action::Rollback => self.preview_rollback(),
            Action::Repair => self.choose_repair(),
            Action::Copy => self.choose_copy(),
            Action::Export => self.ask_for_export(),
            Action::Tables => self.pick_table(),
            Action::About => self.show_about(),
            Action::Mouse => {
                self.has_mouse = !self.has_mouse;
                self.requests.push(Request::Mouse);
                self.confirm(if self.has_mouse { "the mouse is on" } else { "the mouse is off, so it selects text" });
            }
            Action::Palette => self.show_palette(),
            Action::Help => self.show_help(),
            Action::Suspend => self.requests.push(Request::Suspend),
            Action::Quit if self.jobs.is_running(Slot::Write) => {
                self.warn("still writing: wait, or Ctrl-C cancels it and quits")
            }
            Action::Quit => self.requests.push(Request::Quit),
        }
    }

    pub(super) fn show(&mut self, screen: Screen) {
        self.screen = screen;
        match screen {
            Screen::Orders => {}
            Screen::Days => self.count_days(),
            Screen::Problems => self.check_neighbours(),
        }
    }

    pub(super) fn go(&mut self, pane: usize, step: Move) {
        match self.screen {
            Screen::Orders => self.orders.go(pane, step),
            Screen::Days => self.go_in_days(pane, step),
            Screen::Problems => self.problems.go(pane, step),
        }
    }

    /// Undoes the last thing that narrowed the user's view.
    fn go_back(&mut self) {
        if self.jobs.is_running(Slot::Write) {
            self.jobs.cancel(Slot::Write);
        } else if self.is_zoomed {
            self.is_zoomed = false;
        } else if let Some(screen) = self.came_from.take() {
            *self.pane() = 0;
            self.show(screen);
        } else if self.screen == Screen::Orders && self.orders.mark.is_some() {
            self.orders.mark = None;
        } else if *self.pane() > 0 {
            *self.pane() -= 1;
        } else if self.screen != Screen::Orders {
            self.show(Screen::Orders);
        } else {
            self.widen_view();
        }
    }

    fn point(&mut self, mouse: MouseEvent) -> bool {
        let under = self.targets.iter().rev().filter(|(area, _)| area.contains(Position::new(mouse.column, mouse.row)));
        let under: Vec<Target> = under.map(|&(_, target)| target).collect();
        let pane = under.iter().find_map(|target| if let Target::Pane(pane) = target { Some(*pane) } else { None });
        let rows = match mouse.kind {
            MouseEventKind::Down(MouseButton::Left) => 0,
            MouseEventKind::ScrollDown => WHEEL_ROWS,
            MouseEventKind::ScrollUp => -WHEEL_ROWS,
            _ => return false,
        };
        self.message.clear();
        match (under.first().copied(), pane) {
            (target, _) if self.overlay.is_some() && rows == 0 => self.click_overlay(target),
            _ if self.overlay.is_some() => self.move_in_overlay(Move::By(rows)),
            (_, Some(pane)) if rows != 0 => self.go(pane, Move::By(rows)),
            (Some(Target::Action(action)), _) if rows == 0 => self.act(action),
            (Some(target), Some(pane)) => {
                *self.pane() = pane;
                match target {
                    Target::Row { pane, index } => self.go(pane, Move::To(index)),
                    Target::Column(index) if self.orders.columns.cursor == index => self.cycle_sort(),
                    Target::Column(index) => self.orders.columns.cursor = index,
                    _ => {}
                }
            }
            _ => {}
        }
        true
    }
}
