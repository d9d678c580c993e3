//! The manual's examples, run as they are written, on small budgets.

use std::path::Path;

use crate::{
    browser::Server,
    support::{Sandbox, repository},
};

/// Each flag that costs time, and what it is cut to.
const BUDGETS: [(&str, &str); 4] =
    [("--time", "0.4s"), ("--samples", "2000"), ("--trials", "2"), ("--repeats", "1")];

fn pages() -> Vec<(String, String)> {
    let docs = repository("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let pages = docs
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .chain([repository("README.md")]);
    pages
        .map(|path| {
            (path.file_name().unwrap().to_str().unwrap().into(), std::fs::read_to_string(path).unwrap())
        })
        .collect()
}

fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    page.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
        .collect()
}

/// A command's arguments, with a budget that a test can afford.
fn shortened(command: &str) -> String {
    let mut words: Vec<_> = command.split_whitespace().map(|word| word.trim_matches('\'')).collect();
    for (flag, value) in BUDGETS {
        if let Some(at) = words.iter().position(|word| *word == flag) {
            words[at + 1] = value;
        }
    }
    let has_budget =
        words.iter().any(|word| ["--time", "--samples", "--epochs", "--report", "--resume"].contains(word));
    match words[0] {
        "train" | "search" | "reproduce" if !has_budget => words.extend(["--time", "0.4s"]),
        "eval" | "bias" | "verify" if !has_budget && !words.contains(&"--data") => {
            words.extend(["--samples", "2000"])
        }
        _ => {}
    }
    words.join(" ")
}

#[test]
#[ignore = "needs the built page, and Python with NumPy and ONNX Runtime"]
fn every_command_in_the_manual_runs() {
    let mut count = 0;
    for (name, page) in pages() {
        let sandbox = Sandbox::new();
        blocks(&page, "toml").iter().for_each(|file| sandbox.write("experiment.toml", file));
        for line in blocks(&page, "sh").concat().lines().map(|line| line.split(" #").next().unwrap()) {
            println!("{name}: {line}");
            match line.split_once(' ') {
                Some(("python", rest)) => rest
                    .split_once(' ')
                    .or(Some((rest, "")))
                    .into_iter()
                    .for_each(|(script, rest)| sandbox.python(&repository(script), rest)),
                Some(("ndlab", serve)) if serve.starts_with("serve") => {
                    drop(Server::ndlab(&sandbox, &serve["serve".len()..]))
                }
                // These need the authors' files, or go through dozens of published cells. Their flags must still parse.
                Some(("ndlab", rest))
                    if ["import", "*", "--estimate"].iter().any(|sign| rest.contains(sign)) =>
                {
                    sandbox.text(&format!("{rest} --help"));
                }
                // So few samples may leave a claim undecided.
                Some(("ndlab", rest)) if rest.starts_with("verify") => {
                    let verdict = sandbox.outcome(&shortened(rest)).1["verdict"].take();
                    assert!(verdict == "consistent" || verdict == "inconclusive", "{verdict}");
                }
                Some(("ndlab", rest)) => _ = sandbox.text(&shortened(rest)),
                _ => continue,
            }
            count += 1;
        }
    }
    assert!(count > 25, "only {count} commands were found");
}

#[test]
fn the_manual_quotes_the_examples_whole_and_its_links_lead_somewhere() {
    let pages = pages();
    for example in repository("examples").read_dir().unwrap() {
        let code = std::fs::read_to_string(example.unwrap().path()).unwrap();
        assert!(pages.iter().any(|(_, page)| page.contains(&code)), "no page quotes {code}");
    }
    for (name, page) in &pages {
        let folder = repository(if name == "README.md" { "" } else { "docs" });
        for link in page
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split([')', '#']).next())
            .filter(|link| !link.starts_with("http"))
        {
            assert!(folder.join(Path::new(link)).exists(), "{name} links to {link}");
        }
    }
}

#[test]
fn the_man_pages_and_completions_know_every_command() {
    let sandbox = Sandbox::new();
    sandbox.text("manual out");
    for (file, text) in [
        ("man/ndlab.1", "verify"),
        ("man/ndlab-train.1", "resume"),
        ("completions/ndlab.bash", "--word-bits"),
        ("completions/_ndlab", "export"),
    ] {
        assert!(String::from_utf8(sandbox.read(&format!("out/{file}"))).unwrap().contains(text), "{file}");
    }
}
