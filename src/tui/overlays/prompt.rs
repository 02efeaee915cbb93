//! A line to type into. A search or a filter takes effect as it is typed, and a mistake is explained in place.

use std::path::PathBuf;
use std::sync::Arc;

use crossterm::event::Event;
use ratatui::layout::Rect;
use ratatui::style::Style;
use tui_input::Input;

use super::{Overlay, draw_input, edit};
use crate::error::Error;
use crate::model::Moment;
use crate::query::browse::{Search, completions};
use crate::query::filter::{Filter, Mistake};
use crate::tui::app::App;
use crate::tui::jobs::Slot;
use crate::tui::screens::{Landing, Screen};
use crate::tui::text::{Spans, plain, span, width};
use crate::tui::widgets::figures::progress_bar;
use crate::tui::widgets::{Canvas, Target, inset, split_left};

pub struct Prompt {
    purpose: Purpose,
    input: Input,
    mistake: Option<Mistake>,
    /// `Enter` was pressed on the mistake, so it is more than unfinished typing.
    is_refused: bool,
    /// What `Tab` goes through, next first, until something else is typed.
    completions: Vec<String>,
}

pub enum Purpose {
    /// With the search to go back to.
    Search(Option<Arc<Search>>),
    Filter,
    AsOf,
    Export,
    /// The path of an extract to merge, for this date if there is one.
    Extract(Option<Moment>),
}

impl Prompt {
    pub(super) fn draw(&self, canvas: &mut Canvas<'_>, area: Rect, progress: Option<(Slot, &str, f64)>) {
        let theme = canvas.theme;
        let sign = match self.purpose {
            Purpose::Search(_) => "/ ",
            Purpose::Filter => "& ",
            Purpose::AsOf => "as of ",
            Purpose::Export => "export to ",
            Purpose::Extract(_) => "merge ",
        };
        let progress = progress.map(|(_, stage, done)| progress_bar(stage, done, 10, theme)).unwrap_or_default();
        let (field, rest) = split_left(inset(area), usize::from(area.width).saturating_sub(width(&progress) + 2));
        let is_wrong = |at: usize| self.mistake.as_ref().is_some_and(|mistake| mistake.span.contains(&at));
        let wrong = if self.is_refused { theme.bad() } else { Style::new() }.underlined();
        draw_input(canvas, field, sign, &self.input, |at| if is_wrong(at) { wrong } else { Style::new() });
        canvas.right(rest, progress);
        canvas.target(area, Target::Dialog);
    }
}

impl App {
    pub(in crate::tui) fn ask(&mut self, purpose: Purpose) {
        let prompt =
            Prompt { purpose, input: Input::default(), mistake: None, is_refused: false, completions: Vec::new() };
        self.overlay = Some(Overlay::Prompt(prompt));
    }

    /// What stands above the prompt.
    pub(in crate::tui) fn advice(&self, prompt: &Prompt) -> Spans {
        let theme = self.theme;
        if let Some(Mistake { error, .. }) = &prompt.mistake {
            let (sign, style) = if prompt.is_refused { ("✗", theme.bad()) } else { ("…", theme.warning()) };
            let step = error.next_step().map(|step| span(format!(" · {step}"), theme.faint()));
            return [span(format!("{sign} {error}"), style)].into_iter().chain(step).collect();
        }
        let advice = match prompt.purpose {
            Purpose::Search(_) | Purpose::Filter if !prompt.input.value().trim().is_empty() => {
                let found = plain(self.orders.count(&self.session));
                return vec![found, span(" · Enter keeps it · Esc drops it", theme.faint())];
            }
            Purpose::Search(_) => "A key, any value that it ever had, or a change code".into(),
            Purpose::Filter => {
                let schema = self.session.table().schema();
                let column = schema.name(self.session.status.unwrap_or(schema.key_at[0]));
                format!("{column}=a|b  {column}:a->b  versions>=3  is:deleted  has:problem · Tab completes")
            }
            Purpose::AsOf => self.date_advice(),
            Purpose::Export => format!("A new .csv, .tsv or .json file. Enter alone writes {}", self.export_name()),
            Purpose::Extract(Some(date)) => format!("The file or directory with the extract of {date}"),
            Purpose::Extract(None) => "A file or directory. Its date is the one in its name, or else yesterday".into(),
        };
        vec![span(advice, theme.faint())]
    }

    pub(super) fn edit_prompt(&mut self, event: &Event, completes: bool) {
        let Some(Overlay::Prompt(mut prompt)) = self.overlay.take() else { return };
        let has_changed = if completes { self.complete(&mut prompt) } else { edit(&mut prompt.input, event) };
        if has_changed {
            if !completes {
                prompt.completions.clear();
            }
            prompt.is_refused = false;
            prompt.mistake = self.try_out(&prompt).err();
        }
        self.overlay = Some(Overlay::Prompt(prompt));
    }

    /// Lets a search or a filter take effect.
    fn try_out(&mut self, prompt: &Prompt) -> Result<(), Mistake> {
        match prompt.purpose {
            Purpose::Search(_) => self.search(prompt.input.value()),
            Purpose::Filter => {
                let filter = Filter::parse(prompt.input.value(), self.session.table().schema())?;
                self.orders.draft = Some(filter).filter(|filter| !filter.is_empty());
                self.relist(Landing::Top);
            }
            _ => {}
        }
        Ok(())
    }

    /// Returns whether there was anything to complete.
    fn complete(&self, prompt: &mut Prompt) -> bool {
        if prompt.completions.is_empty() && matches!(prompt.purpose, Purpose::Filter) {
            let (schema, statuses) = (self.session.table().schema(), self.session.statuses());
            prompt.completions = completions(prompt.input.value(), schema, self.session.status, &statuses);
        }
        let Some(next) = prompt.completions.first() else { return false };
        prompt.input = Input::new(next.clone());
        prompt.completions.rotate_left(1);
        true
    }

    pub(super) fn cancel_prompt(&mut self, prompt: Prompt) {
        match prompt.purpose {
            Purpose::Search(earlier) => self.orders.search = earlier,
            Purpose::Filter => self.orders.draft = None,
            _ => return,
        }
        self.relist(self.orders.before_prompt.clone().map_or(Landing::Top, Landing::At));
    }

    pub(super) fn accept_prompt(&mut self, mut prompt: Prompt) {
        let text = prompt.input.value().trim();
        let in_place = |error: Error| Mistake { span: 0..prompt.input.value().len(), error };
        let accepted = match prompt.purpose {
            Purpose::Search(_) => Ok(()),
            Purpose::Filter => match prompt.mistake.take() {
                Some(mistake) => Err(mistake),
                None => {
                    self.orders.filters.extend(self.orders.draft.take().map(|filter| (text.to_owned(), filter)));
                    Ok(())
                }
            },
            Purpose::AsOf => self.read_date(text).map(|moment| self.travel_to(moment)).map_err(in_place),
            Purpose::Export => self.export(text).map_err(in_place),
            Purpose::Extract(_) if text.is_empty() => Ok(()),
            Purpose::Extract(date) => self.preview_extract(self.path_of(text), date).map_err(in_place),
        };
        if let Err(mistake) = accepted {
            self.overlay = Some(Overlay::Prompt(Prompt { mistake: Some(mistake), is_refused: true, ..prompt }));
        }
    }

    pub(in crate::tui) fn ask_for_search(&mut self) {
        self.ask_on_orders(Purpose::Search(self.orders.search.clone()));
    }

    pub(in crate::tui) fn ask_for_filter(&mut self) {
        self.ask_on_orders(Purpose::Filter);
    }

    fn ask_on_orders(&mut self, purpose: Purpose) {
        self.screen = Screen::Orders;
        self.came_from = None;
        self.orders.before_prompt = self.orders.selected_key();
        *self.pane() = 0;
        self.ask(purpose);
    }

    /// A typed path, with `~` as a shell would read it.
    pub(in crate::tui) fn path_of(&self, text: &str) -> PathBuf {
        let in_home = text.strip_prefix("~/").zip(std::env::home_dir());
        in_home.map_or_else(|| self.directory.join(text), |(rest, home)| home.join(rest))
    }
}
