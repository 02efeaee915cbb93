//! The real binary in a pseudo-terminal.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};

use super::{ORDERS, warehouse};
use crate::support::Sandbox;

/// Only a test that is about to fail waits this long.
const PATIENCE: Duration = Duration::from_secs(60);
const PANIC_HERE: &str = "LALIAN_TEST_PANIC";

struct Terminal {
    child: Child,
    master: File,
    /// Held open, so that its modes outlast the child.
    slave: File,
    parser: vt100::Parser,
    output: Vec<u8>,
}

impl Terminal {
    fn run(program: &Path, arguments: &str, directory: &Path, variable: &str) -> Self {
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let slave = File::from(rustix::fs::open(ptsname(&master, []).unwrap(), flags, Mode::empty()).unwrap());
        tcsetwinsize(&master, Winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
        let [stdin, stdout, stderr] = [(); 3].map(|()| slave.try_clone().unwrap());
        let mut command = Command::new("setsid");
        command.arg("--ctty").arg(program).args(arguments.split(' ')).current_dir(directory);
        command.env("TERM", "xterm-256color").env_remove("NO_COLOR").env(variable, "1");
        let child = command.stdin(stdin).stdout(stdout).stderr(stderr).spawn().unwrap();
        Self { child, master: master.into(), slave, parser: vt100::Parser::default(), output: Vec::new() }
    }

    fn lalian(sandbox: &Sandbox, arguments: &str, variable: &str) -> Self {
        Self::run(Path::new(env!("CARGO_BIN_EXE_lalian")), arguments, &sandbox.path(""), variable)
    }

    fn explore(sandbox: &Sandbox) -> Self {
        let mut terminal = Self::lalian(sandbox, "warehouse --theme dark", "LALIAN_TEST");
        terminal.expect("2 batches waiting").expect("Problems ✓");
        assert!(!terminal.is_restored());
        terminal
    }

    #[track_caller]
    fn until(&mut self, what: &str, mut holds: impl FnMut(&mut Self) -> bool) -> &mut Self {
        let (started, mut bytes) = (Instant::now(), [0; 4096]);
        while !holds(self) {
            assert!(started.elapsed() < PATIENCE, "no {what} in\n{}", self.parser.screen().contents());
            let pause = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };
            if poll(&mut [PollFd::new(&self.master, PollFlags::IN)], Some(&pause)).is_ok_and(|ready| ready > 0) {
                let count = self.master.read(&mut bytes).unwrap();
                self.parser.process(&bytes[..count]);
                self.output.extend(&bytes[..count]);
            }
        }
        self
    }

    #[track_caller]
    fn expect(&mut self, text: &str) -> &mut Self {
        self.until(text, |terminal| terminal.parser.screen().contents().contains(text))
    }

    fn has_written(&self, text: &str) -> bool {
        String::from_utf8_lossy(&self.output).contains(text)
    }

    fn send(&mut self, keys: &str) -> &mut Self {
        self.master.write_all(keys.as_bytes()).unwrap();
        self
    }

    fn signal(&mut self, signal: Signal) -> &mut Self {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
        self
    }

    fn is_restored(&self) -> bool {
        let (screen, modes) = (self.parser.screen(), tcgetattr(&self.slave).unwrap().local_modes);
        modes.contains(LocalModes::ECHO | LocalModes::ICANON)
            && !(screen.alternate_screen() || screen.hide_cursor() || screen.bracketed_paste())
            && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
    }

    #[track_caller]
    fn end(&mut self) -> ExitStatus {
        self.until("exit", |terminal| terminal.child.try_wait().unwrap().is_some());
        self.until("restored terminal", |terminal| terminal.is_restored()).child.wait().unwrap()
    }

    /// The fields of the kernel's record of the process, from its state on.
    fn stat(&self) -> Vec<String> {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.child.id())).unwrap();
        stat.rsplit_once(") ").unwrap().1.split(' ').map(Into::into).collect()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[test]
fn search_merge_copy_and_quit() {
    let sandbox = warehouse();
    let mut terminal = Terminal::explore(&sandbox);
    terminal.send("/nine\r").expect("9 · 1 version").send("m").expect("Another file");
    terminal
        .send("\x1b[B\r")
        .expect("1 new   1 changed")
        .send("\r")
        .expect("merged 2019-02-08")
        .expect("9 · 2 versions");
    terminal.send("y\r").until("copy", |terminal| terminal.has_written("\x1b]52;c;OQ=="));
    assert!(terminal.send("q").end().success());
    assert_eq!(sandbox.rows(&format!("history {ORDERS} 011")).len(), 1);
}

#[test]
fn the_terminal_is_restored_after_ctrl_c_and_signals() {
    use std::os::unix::process::ExitStatusExt;
    let sandbox = warehouse();
    assert!(Terminal::explore(&sandbox).send("/\x03").end().success());
    for signal in [Signal::TERM, Signal::INT, Signal::HUP] {
        assert_eq!(Terminal::explore(&sandbox).signal(signal).end().signal(), Some(signal.as_raw()));
    }
}

#[test]
fn the_terminal_is_restored_before_a_panic_is_reported() {
    if std::env::var_os(PANIC_HERE).is_some() {
        let screen = lalian::tui::FullScreen::enter(true).unwrap();
        // Only the panic itself may restore the terminal.
        std::mem::forget(screen);
        panic!("a bug on the full screen");
    }
    let arguments = "--exact screens::terminal::the_terminal_is_restored_before_a_panic_is_reported --nocapture";
    let mut terminal = Terminal::run(&std::env::current_exe().unwrap(), arguments, Path::new("."), PANIC_HERE);
    assert!(!terminal.end().success());
    terminal.until("message", |terminal| terminal.has_written("a bug on the full screen"));
    let output = String::from_utf8_lossy(&terminal.output);
    assert!(output.rsplit_once("\x1b[?1049l").unwrap().1.contains("a bug on the full screen"), "{output:?}");
}

#[test]
fn it_suspends_and_resumes() {
    let sandbox = warehouse();
    let mut terminal = Terminal::explore(&sandbox);
    terminal.send("\x1a").until("stop", |terminal| terminal.is_restored() && terminal.stat()[0] == "T");
    terminal.signal(Signal::CONT).expect("7 orders").send("j").expect("002 · 2 versions");
    assert!(!terminal.is_restored());
}

#[test]
fn idle_it_draws_nothing_and_still_notices_a_merge() {
    let sandbox = warehouse();
    let mut terminal = Terminal::explore(&sandbox);
    terminal.send("2").expect("new      → ").send("?").expect("Esc close");
    let pause = |terminal: &mut Terminal, millis| {
        let started = Instant::now();
        terminal.until("pause", |_| started.elapsed() > Duration::from_millis(millis));
        let stat = terminal.stat();
        (terminal.output.len(), stat[11].parse::<u64>().unwrap() + stat[12].parse::<u64>().unwrap())
    };
    let (before, after) = (pause(&mut terminal, 500), pause(&mut terminal, 1_500));
    assert_eq!(after.0, before.0);
    // A loop that spins would take all of them.
    assert!(after.1 - before.1 < 15, "{} hundredths of a second of CPU", after.1 - before.1);
    sandbox.ok(&format!("merge {ORDERS}"));
    terminal.expect("another process changed the table");
}

#[test]
fn the_command_line_chooses_the_key_the_mouse_and_the_colours() {
    let sandbox = warehouse();
    let mut terminal = Terminal::lalian(&sandbox, &format!("{ORDERS} 010 --no-mouse"), "NO_COLOR");
    terminal.expect("010 · 2 versions");
    assert_eq!(terminal.parser.screen().mouse_protocol_mode(), vt100::MouseProtocolMode::None);
    assert!(!terminal.has_written("38;5;"));

    let mut terminal = Terminal::lalian(&sandbox, "warehouse", "LALIAN_TEST");
    terminal.until("question", |terminal| terminal.has_written("\x1b[c"));
    terminal.send("\x1b]10;rgb:0/0/0\x07\x1b]11;rgb:f/f/f\x07\x1b[?62c").expect("7 orders");
    assert_eq!(terminal.parser.screen().cell(1, 0).unwrap().fgcolor(), vt100::Color::Idx(26));
}

#[test]
fn with_no_terminal_or_no_table_it_says_what_to_do() {
    let sandbox = warehouse();
    sandbox.refused("warehouse", &["needs a terminal", "lalian history", "lalian export"]);
    sandbox.refused("marge", &["did you mean `merge`"]);
    let mut terminal = Terminal::lalian(&sandbox, "staging", "LALIAN_TEST");
    assert_eq!(terminal.expect("no zipper table").expect("lalian demo").end().code(), Some(2));
}

#[test]
fn ctrl_c_leaves_nothing_of_the_progress_bar() {
    let sandbox = Sandbox::new();
    sandbox.ok("init t --key id --columns id,status");
    sandbox.write("2019-02-01.csv", "id,status\n1,new\n");
    // The second batch never comes, so the bar stays.
    let fifo = sandbox.path("2019-02-02.csv");
    rustix::fs::mkfifoat(rustix::fs::CWD, fifo, Mode::RUSR | Mode::WUSR).unwrap();
    let mut terminal = Terminal::lalian(&sandbox, "merge t 2019-02-01.csv 2019-02-02.csv", "LALIAN_TEST");
    terminal.expect("opening").until("whole bar", |terminal| terminal.output.ends_with(b"\r"));
    assert_eq!(terminal.send("\x03").end().code(), Some(130));
    terminal.until("clear screen", |terminal| !terminal.parser.screen().contents().contains(['%', '^']));
}

#[test]
fn a_history_that_is_wider_than_the_terminal_is_a_block_for_each_version() {
    let sandbox = warehouse();
    let mut terminal = Terminal::lalian(&sandbox, &format!("history {ORDERS} 003"), "LALIAN_TEST");
    terminal.expect("v3  2019-02-07 → open").expect("(returned)").expect("note         NULL → \"NULL\"");
    sandbox.ok("init t --key id --columns id,s --layout flat");
    sandbox.write("t/000000_0", "1\ta\t2019-02-01\t9999-12-31\n");
    Terminal::lalian(&sandbox, "history t 1", "LALIAN_TEST").expect("id  s  start_date  end_date    timeline");
}
