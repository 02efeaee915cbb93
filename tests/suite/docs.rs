//! The docs say what the program does. `LALIAN_UPDATE_DOCS=1` writes their generated parts anew.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use crate::support::{Sandbox, files_below};

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(project("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.chain(["README.md", "README.zh-CN.md", "CHANGELOG.md"].map(project));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn assert_current(path: &Path, expected: &str) {
    if env::var_os("LALIAN_UPDATE_DOCS").is_some() {
        fs::write(path, expected).unwrap();
    }
    let found = fs::read_to_string(path).unwrap();
    assert!(
        found == expected,
        "{} is out of date:\n{}",
        path.display(),
        similar::TextDiff::from_lines(&*found, expected).unified_diff()
    );
}

/// Runs each `$ ` line of the page's `console` blocks, and puts what it printed below it.
fn with_real_output(page: &str) -> String {
    let (sandbox, mut result, mut is_console) = (Sandbox::new(), String::new(), false);
    let program = Path::new(env!("CARGO_BIN_EXE_lalian")).parent().unwrap();
    let (path, mut directory) = (format!("{}:{}", program.display(), env::var("PATH").unwrap()), sandbox.path(""));
    for line in page.split_inclusive('\n') {
        is_console = if line.starts_with("```") { line == "```console\n" } else { is_console };
        match line.strip_prefix("$ ").filter(|_| is_console) {
            Some(command) if command.starts_with("cd ") => directory.push(command[3..].trim()),
            Some(command) => {
                let mut shell = Command::new("sh");
                shell
                    .args(["-c", &format!("exec 2>&1; {command}")])
                    .env("PATH", &path)
                    .current_dir(&directory)
                    .stdin(Stdio::null());
                result.extend([line, &String::from_utf8(shell.output().unwrap().stdout).unwrap()]);
                continue;
            }
            None if is_console && !line.starts_with("```") => continue,
            None => {}
        }
        result.push_str(line);
    }
    result
}

#[test]
fn the_walk_throughs_show_real_output() {
    for (path, page) in pages().iter().filter(|(_, page)| page.contains("```console")) {
        assert_current(path, &with_real_output(page));
    }
}

#[test]
fn the_command_reference_is_the_help() {
    let mut reference = "# Commands\n\nThis page is each command's `--help`.\n".to_owned();
    let mut root = lalian::cli::definitions();
    root.build();
    let commands = [&root].into_iter().chain(root.get_subcommands());
    for command in commands.filter(|command| !command.is_hide_set() && command.get_name() != "help") {
        let help = command.clone().term_width(100).render_help().to_string();
        assert!(help.contains("Examples:"), "`{}` has no examples", command.get_name());
        let lines: Vec<&str> = help.lines().map(str::trim_end).collect();
        reference += &format!("\n## {}\n\n```text\n{}\n```\n", command.get_name(), lines.join("\n"));
    }
    assert_current(&project("docs/commands.md"), &reference);
}

#[test]
fn every_documented_command_line_parses() {
    let mut parsed = 0;
    for (path, page) in pages() {
        let page = page.replace("\\\n", " ");
        let in_blocks =
            page.split("```").skip(1).step_by(2).filter(|block| !block.starts_with("console")).flat_map(str::lines);
        for line in in_blocks.map(str::trim).filter(|line| line.starts_with("lalian ") && !line.contains(['<', '['])) {
            // What follows a wide gap is a comment.
            let command = line.split("   ").next().unwrap().split(" > ").next().unwrap().split(" | ").next().unwrap();
            let matches = lalian::cli::definitions().try_get_matches_from(shlex::split(command).unwrap());
            assert!(matches.is_ok(), "{}: {line}\n{}", path.display(), matches.unwrap_err());
            parsed += 1;
        }
    }
    assert!(parsed > 30);
}

#[test]
fn every_link_leads_somewhere_and_every_page_is_in_the_readme() {
    let readme = fs::read_to_string(project("README.md")).unwrap();
    for (path, page) in pages() {
        let targets = page.split("](").skip(1).map(|rest| rest.split([')', '#']).next().unwrap());
        for target in targets.filter(|target| !target.starts_with("http")) {
            assert!(path.parent().unwrap().join(target).exists(), "{}: {target}", path.display());
        }
        let name = path.file_name().unwrap().to_str().unwrap();
        assert!(name == "README.md" || readme.contains(name), "the README does not lead to {name}");
    }
}

#[test]
fn imports_run_downwards() {
    let map = fs::read_to_string(project("src/lib.rs")).unwrap();
    let layers: Vec<&str> = map
        .lines()
        .filter(|line| line.starts_with("//! | ["))
        .flat_map(|line| line.split('`').skip(1).step_by(2))
        .collect();
    let layer = |name: &str| layers.iter().position(|layer| *layer == name);
    for (path, source) in files_below(&project("src")) {
        let Some(own) = layer(path.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs")) else { continue };
        let source = String::from_utf8(source).unwrap();
        let code: String = source.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        for used in code.split("crate::").skip(1).map(|rest| rest.split(|c: char| !c.is_alphanumeric()).next().unwrap())
        {
            assert!(used.is_empty() || layer(used) >= Some(own), "{} imports {used}", path.display());
        }
    }
}
