//! The explorer: driven in this process on a screen in memory, and as the real binary in a pseudo-terminal.

mod analysis;
mod browse;
mod changes;
mod pictures;
mod random;
#[cfg(target_os = "linux")]
mod terminal;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use lalian::define::Options;
use lalian::tui::{App, Theme};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use unicode_width::UnicodeWidthStr;

use crate::support::Sandbox;

const ORDERS: &str = "warehouse/shop.db/orders";
const HEADER: &str = "order_id,modify_date,status,note\n";
/// The batch of the 5th is late, and that of the 8th is new. Both are waiting.
const BATCHES: [(u32, bool, &str); 8] = [
    (1, true, "001,订单创建,\n002,订单创建,🎁 gift\n003,订单创建,\\N\n004,订单创建,=1+1\n"),
    (2, true, "001,订单支付,\n005,订单创建,a\n005,订单支付,a\n005,订单完成,a\n"),
    (3, true, "002,订单支付,🎁 gift \n003,订单取消,NULL\n010,订单创建,\x1b[31mred\n"),
    (4, true, "001,订单完成,\n"),
    (5, false, "002,订单完成,🎁 gift \n010,订单支付,late\n"),
    (6, true, "004,订单支付,=1+1\n9,订单创建,nine\n"),
    (7, true, "010,订单完成,done\n003,订单创建,again\n"),
    (8, false, "9,订单支付,nine\n011,订单创建,新\n"),
];

/// A warehouse with the orders above, and two tables that Hive damaged.
fn warehouse() -> Sandbox {
    let sandbox = Sandbox::new();
    let path = |day: u32| format!("staging/2019-02-{day:02}.csv");
    let dated = |day: u32, rows: &str| -> String {
        rows.lines().map(|row| row.replacen(',', &format!(",2019-02-{day:02},"), 1) + "\n").collect()
    };
    BATCHES.iter().for_each(|&(day, _, rows)| sandbox.write(&path(day), HEADER.to_owned() + &dated(day, rows)));
    sandbox.ok(&format!(
        "init {ORDERS} --key order_id --columns order_id,modify_date,status,note --hash order_id,modify_date,status \
         --order-by modify_date --lifecycle status=订单创建,订单支付,订单完成,订单取消 --source staging"
    ));
    let merge = |days: &[u32]| {
        sandbox.ok(&format!("merge {ORDERS} {}", days.iter().map(|&day| path(day)).collect::<Vec<_>>().join(" ")))
    };
    merge(&[1, 2, 3, 4]);
    // A full extract without the cancelled order deletes it.
    let open = sandbox.ok(&format!("export {ORDERS} --format tsv --where status!=订单取消")).stdout;
    sandbox.write("full.tsv", open);
    sandbox.ok(&format!("merge {ORDERS} full.tsv --date 2019-02-04 --mode full"));
    merge(&[6, 7]);
    sandbox.copy_fixture("hive/a1_overlap/ods_order_tb", "warehouse/hive.db/overlap");
    sandbox.copy_fixture("hive/hive_a1_duplicate_staging/ods_order_tb", "warehouse/hive.db/duplicates");
    sandbox
}

struct Explorer {
    app: App,
    size: (u16, u16),
}

impl Explorer {
    fn open(sandbox: &Sandbox, path: &str) -> Self {
        Self::in_theme(sandbox, path, Theme::Dark)
    }

    fn in_theme(sandbox: &Sandbox, path: &str, theme: Theme) -> Self {
        let mut app = App::open(&sandbox.path(path), Options::default(), theme).unwrap();
        app.directory = sandbox.path("");
        app.settle();
        Self { app, size: (80, 24) }
    }

    fn send(&mut self, event: Event) {
        self.app.handle(&event);
        self.app.settle();
    }

    /// Words such as `Enter` are those keys, and any other word is typed.
    fn press(&mut self, keys: &str) -> &mut Self {
        for word in keys.split_whitespace() {
            self.buffer();
            let named = [
                ("Enter", KeyCode::Enter),
                ("Esc", KeyCode::Esc),
                ("Tab", KeyCode::Tab),
                ("Down", KeyCode::Down),
                ("Up", KeyCode::Up),
                ("Space", KeyCode::Char(' ')),
            ];
            let named = named.into_iter().find(|key| key.0 == word).map(|key| vec![key.1]);
            for code in named.unwrap_or_else(|| word.chars().map(KeyCode::Char).collect()) {
                self.send(Event::Key(KeyEvent::from(code)));
            }
        }
        self
    }

    /// Clicks on the first place that shows this text.
    fn click(&mut self, text: &str) -> &mut Self {
        let screen = self.screen();
        let found = screen.lines().enumerate().find_map(|(row, line)| Some((line[..line.find(text)?].width(), row)));
        let (column, row) = found.unwrap_or_else(|| panic!("no `{text}` in\n{screen}"));
        self.send(mouse(MouseEventKind::Down(MouseButton::Left), column as u16, row as u16));
        self
    }

    fn buffer(&mut self) -> Buffer {
        let mut terminal = Terminal::new(TestBackend::new(self.size.0, self.size.1)).unwrap();
        terminal.draw(|frame| self.app.draw(frame)).unwrap().buffer.clone()
    }

    /// A wide character takes two cells, and is written once.
    fn screen(&mut self) -> String {
        let (buffer, mut text) = (self.buffer(), String::new());
        for row in buffer.content.chunks(buffer.area.width.into()) {
            let mut x = 0;
            while let Some(cell) = row.get(x) {
                text.push_str(cell.symbol());
                x += cell.symbol().width().max(1);
            }
            text.truncate(text.trim_end_matches(' ').len());
            text.push('\n');
        }
        text
    }

    #[track_caller]
    fn shows(&mut self, phrases: &[&str]) -> &mut Self {
        let screen = self.screen();
        phrases.iter().for_each(|phrase| assert!(screen.contains(phrase), "no `{phrase}` in\n{screen}"));
        self
    }

    /// The keys in the first screen's list.
    fn keys(&mut self) -> Vec<String> {
        let screen = self.screen();
        let rows = screen.lines().skip_while(|line| !line.starts_with("│  order_id")).skip(1);
        let cells =
            rows.take_while(|line| line.starts_with('│')).map(|line| line.chars().skip(3).take(8).collect::<String>());
        cells.map(|cell| cell.trim().to_owned()).filter(|key| !key.is_empty()).collect()
    }
}

fn mouse(kind: MouseEventKind, column: u16, row: u16) -> Event {
    Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE })
}

#[test]
fn the_manual_has_the_keymaps_table() {
    let table = lalian::tui::key_table();
    assert!(include_str!("../../../docs/explorer.md").contains(&table), "docs/explorer.md should have:\n{table}");
}
