//! Thousands of random keys, clicks, pastes and sizes.

use crossterm::event::{Event, KeyCode, KeyEvent, MouseButton, MouseEventKind};

use super::{Explorer, mouse, warehouse};

/// With no `/` or `.`, so that no typed path leads out of the sandbox. A paste opens the search.
const CHARACTERS: &str = "123123&@t[]mruUbyesFw c-+SjjjkhllgGzTiM:?0=>订";
const CODES: [KeyCode; 12] = [
    KeyCode::Enter,
    KeyCode::Enter,
    KeyCode::Enter,
    KeyCode::Esc,
    KeyCode::Esc,
    KeyCode::Tab,
    KeyCode::BackTab,
    KeyCode::Down,
    KeyCode::Down,
    KeyCode::Left,
    KeyCode::PageDown,
    KeyCode::Backspace,
];
const PASTES: [&str; 7] = ["001", "订单", "versions>1", "has:problem", "2019-02-03", "\x1b[2J👨‍👩‍👧\u{301}İ", "note=\""];

fn wander(seed: u64) {
    let (sandbox, mut random) = (warehouse(), fastrand::Rng::with_seed(seed));
    sandbox.ok("init warehouse/odd --key a,b --columns a,b,at:timestamp --layout flat");
    sandbox.write(
        "warehouse/odd/000000_0",
        b"x\t1\t\\N\t0001-01-01\t2019-01-01 10:00:00\nx\t1\t\xff\t2019-03-01\t2019-02-01\n\n\\N\t\x07\n".as_slice(),
    );
    let mut explorer = Explorer::open(&sandbox, ["warehouse", "warehouse/odd", "warehouse/hive.db"][seed as usize % 3]);
    for _ in 0..1_200 {
        let (width, height) = explorer.size;
        let event = match random.u8(..20) {
            0 => {
                let most = *random.choice(&[(3, 3), (20, 8), (100, 32), (130, 40)]).unwrap();
                explorer.size = (random.u16(1..=most.0), random.u16(1..=most.1));
                Event::Resize(explorer.size.0, explorer.size.1)
            }
            1 => Event::Paste(random.choice(PASTES).unwrap().into()),
            2 | 3 => {
                let kinds = [MouseEventKind::Down(MouseButton::Left), MouseEventKind::ScrollDown];
                mouse(random.choice(kinds).unwrap(), random.u16(..width), random.u16(..height))
            }
            4..=11 => Event::Key(KeyEvent::from(random.choice(CODES).unwrap())),
            _ => Event::Key(KeyCode::Char(random.choice(CHARACTERS.chars().collect::<Vec<_>>()).unwrap()).into()),
        };
        explorer.app.handle(&event);
        // Frames are drawn while work is under way, too.
        let busy = explorer.screen();
        if random.u8(..4) > 0 {
            explorer.app.settle();
        }
        assert!(!busy.contains(|c: char| c.is_control() && c != '\n'), "{busy:?}");
    }
    explorer.app.settle();
    sandbox.ok(&format!("check {}", super::ORDERS));
}

#[test]
fn no_keys_at_any_size_cause_a_panic_or_damage() {
    let seeds = std::env::var("LALIAN_TEST_SEEDS").map_or(3, |seeds| seeds.parse().unwrap());
    (0..seeds).for_each(wander);
}
