//! Every screen and dialog, on a small terminal and a large one.

use lalian::tui::Theme;
use ratatui::style::Color;

use super::{Explorer, ORDERS, warehouse};

const DUPLICATES: &str = "warehouse/hive.db/duplicates";
const OVERLAP: &str = "warehouse/hive.db/overlap";
/// Each with its table, and the keys that lead to it.
const SCREENS: [(&str, &str, &str); 26] = [
    ("orders", "warehouse", ""),
    ("days", "warehouse", "2 j j j"),
    ("problems", OVERLAP, "3"),
    ("odd_values", ORDERS, "j Enter Esc l l"),
    ("marked_version", ORDERS, "Space j j"),
    ("gap", ORDERS, "j j Enter"),
    ("search", ORDERS, "/ 支付"),
    ("nothing_found", ORDERS, "/ zzz Enter"),
    ("filter_mistake", ORDERS, "& statu=1 Enter"),
    ("as_of", ORDERS, "t 02-02 Enter"),
    ("frequencies", ORDERS, "F"),
    ("flows", ORDERS, "w"),
    ("columns", ORDERS, "- c"),
    ("copy", ORDERS, "y"),
    ("export", ORDERS, "e"),
    ("batches", ORDERS, "m"),
    ("late_merge", ORDERS, "2 j j Enter"),
    ("undo", ORDERS, "u"),
    ("rollback", ORDERS, "2 j j j b"),
    ("no_problems", "warehouse", "3"),
    ("undecided", DUPLICATES, "3 r"),
    ("repair", OVERLAP, "r Enter"),
    ("tables", "warehouse", "T"),
    ("about", OVERLAP, "i"),
    ("palette", ORDERS, ": ta"),
    ("help", ORDERS, "?"),
];

/// Blanks out the time and the user of a run.
fn timeless(screen: &str) -> String {
    let blank =
        |line: &str| match line.split_once("Made at").and_then(|(start, rest)| Some((start, rest.split_once('│')?))) {
            Some((start, (made, end))) => format!("{start}Made at{:1$}│{end}\n", " …", made.chars().count()),
            None => format!("{line}\n"),
        };
    screen.lines().map(blank).collect()
}

#[test]
fn every_screen_and_dialog() {
    let sandbox = warehouse();
    for (index, (name, table, keys)) in SCREENS.into_iter().enumerate() {
        let sizes = [(80, 24), (120, 36), (160, 48)].into_iter().filter(|size| size.0 != 120 || index < 3);
        let screens =
            sizes.map(|size| timeless(&Explorer { size, ..Explorer::open(&sandbox, table) }.press(keys).screen()));
        let screens = screens.collect::<Vec<_>>().join("\n");
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name, screens);
        });
    }
}

#[test]
fn an_empty_table_says_what_to_do() {
    let sandbox = crate::support::Sandbox::new();
    sandbox.ok("init empty --key id --columns id,name");
    let mut explorer = Explorer::open(&sandbox, "empty");
    explorer.shows(&["The table has no rows yet", "m merges its first batch"]);
    explorer.press("2").shows(&["No days yet"]).press("m").shows(&["no batch is waiting", "Another file"]);
}

#[test]
fn without_colour_no_cell_has_any() {
    let sandbox = warehouse();
    for (name, table, keys) in SCREENS.into_iter().chain([("what was assumed", OVERLAP, "")]) {
        let cells = Explorer::in_theme(&sandbox, table, Theme::Mono).press(keys).buffer().content;
        assert!(cells.iter().all(|cell| (cell.fg, cell.bg) == (Color::Reset, Color::Reset)), "{name}");
    }
}

#[test]
fn escape_sequences_in_data_are_shown_as_text() {
    let sandbox = warehouse();
    Explorer::open(&sandbox, ORDERS).press("/ red Enter").shows(&["\\x1b[31mred"]);
}
