//! Finding one's way: the help, the palette, the table switcher, and what is known of a table.

use std::path::PathBuf;

use crate::query::browse::names_of;
use crate::store::{OWN_DIRECTORY, Table};
use crate::tui::app::App;
use crate::tui::keymap::{Action, Binding, GROUPS, bindings};
use crate::tui::overlays::{Item, Page, Picker};
use crate::tui::session::Session;
use crate::tui::text::{fit, plain, span};
use crate::wording::counted;

const SIGNS: [(&str, &str); 7] = [
    ("●━━▶", "A version begins, lasts, and is still open"),
    ("○", "An empty version: replaced as it began"),
    ("┄┄", "A gap, in which the key had no version"),
    ("×", "The key was deleted"),
    ("▒▒", "Versions that are valid at once"),
    ("! ?", "The key has an error, or a warning"),
    ("␣ \"\"", "A space at a value's edge, and empty text"),
];

impl App {
    pub(in crate::tui) fn show_help(&mut self) {
        let (mut page, theme) = (Page::folding("Keys"), self.theme);
        let row = |keys: &str, help: &str| [fit(vec![span(keys, theme.warning())], 13), vec![plain(help)]].concat();
        for (name, group) in GROUPS {
            page.heading(name, theme);
            for binding in *group {
                if binding.screens.contains(&self.screen) {
                    page.row(row(&binding.keys.join(" "), binding.help));
                }
            }
        }
        page.heading("Signs", theme);
        SIGNS.iter().for_each(|(sign, meaning)| page.row(row(sign, meaning)));
        self.overlay = Some(page.into());
    }

    pub(in crate::tui) fn show_palette(&mut self) {
        let is_command = |binding: &&Binding| match binding.action {
            Action::Move(_) | Action::Sideways(_) | Action::Pane(_) => false,
            Action::Enter | Action::Back | Action::Palette => false,
            _ => binding.screens.contains(&self.screen),
        };
        let item = |binding: &'static Binding| {
            Item::new(vec![plain(binding.help)], vec![span(binding.keys[0], self.theme.warning())], |app| {
                app.act(binding.action)
            })
        };
        self.overlay = Some(Picker::new("Commands", "run", bindings().filter(is_command).map(item).collect()).into());
    }

    pub(in crate::tui) fn pick_table(&mut self) {
        let item = |(path, name): (&PathBuf, String)| {
            let note = match path.join(OWN_DIRECTORY).is_dir() {
                _ if *path == self.session.path => "open now",
                true => "",
                false => "no definition",
            };
            let path = path.clone();
            Item::new(vec![plain(name)], vec![span(note, self.theme.faint())], |app| app.open_table(path))
        };
        let items = self.tables.iter().zip(names_of(&self.tables)).map(item).collect();
        let picker = Picker::new(counted(self.tables.len() as u64, "table"), "open", items);
        let current = self.tables.iter().position(|path| *path == self.session.path);
        self.overlay = Some(picker.starting_at(current.unwrap_or(0)).into());
    }

    pub(in crate::tui) fn open_table(&mut self, path: PathBuf) {
        if path != self.session.path && !self.is_writing() {
            let options = self.options.clone();
            self.wait_for(Table::name_of(&path), move |_| {
                Session::open(&path, &options).map(|session| |app: &mut Self| app.switch_to(session))
            });
        }
    }

    pub(in crate::tui) fn show_about(&mut self) {
        let (session, theme, table) = (&self.session, self.theme, self.session.table());
        let (schema, mut page) = (table.schema(), Page::new(&session.name));
        let names = |columns: &[usize]| columns.iter().map(|&at| schema.name(at)).collect::<Vec<_>>().join(", ");
        let files = counted(table.files().len() as u64, "file");
        let facts = [
            ("key", Some(names(&schema.key_at))),
            ("versions", Some(format!("from {} to {}, {}", schema.start, schema.end, schema.ends))),
            ("open marker", Some(schema.open.clone().unwrap_or("NULL".into()))),
            ("layout", Some(schema.layout.name().into())),
            ("hashed", Some(schema.hashed.as_deref().map_or("unknown".into(), names))),
            ("ignored", Some(schema.ignore.join(", ")).filter(|names| !names.is_empty())),
            ("status", session.status.map(|at| schema.name(at).into())),
            ("lifecycle", schema.lifecycle.as_ref().map(|lifecycle| lifecycle.stages.join(" → "))),
            ("order by", schema.order_by.clone()),
            ("valid from", schema.valid_from.clone()),
            ("batches", table.is_defined().then(|| schema.mode.to_string())),
            ("source", schema.source.as_ref().map(|source| source.display().to_string())),
            ("stored in", Some(format!("{files}, {}", counted(table.partitions().len() as u64, "partition")))),
            ("journal", table.is_defined().then(|| counted(table.runs().len() as u64, "run"))),
        ];
        for (name, fact) in facts.into_iter().filter_map(|(name, fact)| Some((name, fact?))) {
            page.say(vec![span(format!("{name:13}"), theme.faint()), plain(fact)]);
        }
        if !session.assumed.is_empty() {
            page.heading("Assumed from the files", theme);
            session.assumed.iter().for_each(|assumption| page.say(vec![span("· ", theme.faint()), plain(assumption)]));
            page.say(vec![span("--key, --start, --end, --ends and --ddl say otherwise.", theme.faint())]);
        }
        self.overlay = Some(page.into());
    }
}
