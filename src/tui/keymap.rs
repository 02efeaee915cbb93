//! Every key, once. Dispatch, the footer, the help, the palette and the manual's table all come from here.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::screens::Screen::{self, Days, Orders, Problems};
use super::widgets::Move;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Show(Screen),
    Move(Move),
    Sideways(isize),
    Pane(isize),
    Enter,
    Back,
    Zoom,
    Search,
    Filter,
    FilterOnValue,
    Sort,
    Frequencies,
    Flows,
    Columns,
    Hide,
    ShowAll,
    UseAsStatus,
    Mark,
    AsOf,
    Step(i64),
    Merge,
    Waive,
    Undo,
    Redo,
    Rollback,
    Repair,
    Copy,
    Export,
    Tables,
    About,
    Mouse,
    Palette,
    Help,
    Suspend,
    Quit,
}

pub struct Binding {
    pub keys: &'static [&'static str],
    pub action: Action,
    /// A word or two, for the footer.
    pub label: &'static str,
    pub help: &'static str,
    /// Where it works. With none, it belongs to the dialog of a refused merge.
    pub screens: &'static [Screen],
    /// Where the footer offers it.
    pub offered: &'static [Screen],
}

const ALL: &[Screen] = &[Orders, Days, Problems];

const fn key(keys: &'static [&'static str], action: Action, help: &'static str) -> Binding {
    Binding { keys, action, label: "", help, screens: ALL, offered: &[] }
}

impl Binding {
    /// Where it works, in words.
    fn place(&self) -> String {
        match self.screens {
            [] => "a refused merge".into(),
            [only] => format!("{only:?}"),
            _ => "anywhere".into(),
        }
    }

    const fn only(self, screens: &'static [Screen]) -> Self {
        Self { screens, ..self }
    }

    const fn offer(self, label: &'static str, offered: &'static [Screen]) -> Self {
        Self { label, offered, ..self }
    }
}

pub const GROUPS: &[(&str, &[Binding])] = &[
    (
        "Find",
        &[
            key(&["/"], Action::Search, "Search keys, values and change codes").offer("search", &[Orders]),
            key(&["&"], Action::Filter, "Add a filter").offer("filter", &[Orders]),
            key(&["@"], Action::FilterOnValue, "Filter on this value").only(&[Orders]),
            key(&["t"], Action::AsOf, "Time travel: the table as of a date").offer("time travel", &[Orders]),
            key(&["["], Action::Step(-1), "As of a day earlier"),
            key(&["]"], Action::Step(1), "As of a day later"),
            key(&["T"], Action::Tables, "Switch table").offer("tables", ALL),
        ],
    ),
    (
        "Change the table, after a preview",
        &[
            key(&["m"], Action::Merge, "Merge a batch, or fill a missing day").offer("merge", &[Orders, Days]),
            key(&["!"], Action::Waive, "Preview a merge again, with the flag that lets it go on").only(&[]),
            key(&["r"], Action::Repair, "Repair problems").offer("repair", &[Problems]),
            key(&["u"], Action::Undo, "Undo the newest run").offer("undo", &[Days, Problems]),
            key(&["U"], Action::Redo, "Redo the run that was undone last"),
            key(&["b"], Action::Rollback, "Roll back to this day").only(&[Days]).offer("roll back", &[Days]),
        ],
    ),
    (
        "Take away",
        &[
            key(&["y"], Action::Copy, "Copy to the clipboard").offer("copy", ALL),
            key(&["e"], Action::Export, "Export the view to a file").offer("export", ALL),
        ],
    ),
    (
        "Analyse",
        &[
            key(&["s"], Action::Sort, "Sort by this column: up, down, off").only(&[Orders]).offer("sort", &[Orders]),
            key(&["F"], Action::Frequencies, "Frequencies of this column")
                .only(&[Orders])
                .offer("frequencies", &[Orders]),
            key(&["w"], Action::Flows, "Flows between statuses, and time in each").offer("flows", &[Orders, Days]),
            key(&["Space"], Action::Mark, "Mark a version to compare with").only(&[Orders]).offer("compare", &[Orders]),
            key(&["c"], Action::Columns, "Go to a column").only(&[Orders]),
            key(&["-"], Action::Hide, "Hide this column").only(&[Orders]),
            key(&["+"], Action::ShowAll, "Show all columns").only(&[Orders]),
            key(&["S"], Action::UseAsStatus, "Use this column as the status").only(&[Orders]),
        ],
    ),
    (
        "Move",
        &[
            key(&["1"], Action::Show(Orders), "Keys and their timelines"),
            key(&["2"], Action::Show(Days), "Days"),
            key(&["3"], Action::Show(Problems), "Problems"),
            key(&["↓", "j"], Action::Move(Move::By(1)), "Down"),
            key(&["↑", "k"], Action::Move(Move::By(-1)), "Up"),
            key(&["←", "h"], Action::Sideways(-1), "The column, day or kind before"),
            key(&["→", "l"], Action::Sideways(1), "The column, day or kind after"),
            key(&["PgDn", "Ctrl-F"], Action::Move(Move::Pages(1)), "A page down"),
            key(&["PgUp", "Ctrl-B"], Action::Move(Move::Pages(-1)), "A page up"),
            key(&["g", "Home"], Action::Move(Move::First), "To the top"),
            key(&["G", "End"], Action::Move(Move::Last), "To the bottom"),
            key(&["Tab"], Action::Pane(1), "The next pane"),
            key(&["Shift-Tab"], Action::Pane(-1), "The pane before"),
            key(&["Enter"], Action::Enter, "Drill in").offer("drill in", &[Days, Problems]),
            key(&["Esc"], Action::Back, "Cancel, go back, or drop a filter"),
            key(&["z"], Action::Zoom, "Zoom this pane").offer("zoom", ALL),
        ],
    ),
    (
        "Explorer",
        &[
            key(&["i"], Action::About, "About this table, and what was assumed"),
            key(&["M"], Action::Mouse, "Mouse off or on, to select text"),
            key(&[":"], Action::Palette, "Command palette").offer("commands", ALL),
            key(&["?"], Action::Help, "Help").offer("help", ALL),
            key(&["Ctrl-Z"], Action::Suspend, "Suspend"),
            key(&["q", "Ctrl-C"], Action::Quit, "Quit").offer("quit", ALL),
        ],
    ),
];

pub fn bindings() -> impl Iterator<Item = &'static Binding> {
    GROUPS.iter().flat_map(|group| group.1)
}

pub fn key_of(action: Action) -> &'static str {
    bindings().find(|binding| binding.action == action).map_or("", |binding| binding.keys[0])
}

pub fn binding_for(event: KeyEvent) -> Option<&'static Binding> {
    let name = match event.code {
        _ if event.modifiers.contains(KeyModifiers::ALT) => return None,
        KeyCode::Char(c) if event.modifiers.contains(KeyModifiers::CONTROL) => &format!("Ctrl-{}", c.to_uppercase()),
        KeyCode::Char(' ') => "Space",
        KeyCode::Char(c) => &c.to_string(),
        KeyCode::Up => "↑",
        KeyCode::Down => "↓",
        KeyCode::Left => "←",
        KeyCode::Right => "→",
        KeyCode::PageUp => "PgUp",
        KeyCode::PageDown => "PgDn",
        KeyCode::Home => "Home",
        KeyCode::End => "End",
        KeyCode::Tab => "Tab",
        KeyCode::BackTab => "Shift-Tab",
        KeyCode::Enter => "Enter",
        KeyCode::Esc => "Esc",
        _ => return None,
    };
    bindings().find(|binding| binding.keys.contains(&name))
}

/// The keys as a Markdown table, as `docs/explorer.md` has it.
pub fn key_table() -> String {
    let mut table = String::from("| Key | Does | Where |\n|---|---|---|\n");
    for binding in bindings() {
        table += &format!("| `{}` | {} | {} |\n", binding.keys.join("` `"), binding.help, binding.place());
    }
    table
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_key_has_two_meanings() {
        let keys: Vec<_> = bindings().flat_map(|binding| binding.keys).collect();
        assert_eq!(keys.iter().collect::<std::collections::HashSet<_>>().len(), keys.len());
    }
}
