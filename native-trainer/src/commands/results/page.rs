//! The results as a page of Markdown.

use anyhow::Result;
use ndlab_core::{experiment::Experiment, notation::grouped};

use super::{
    ledger::{Entry, Ledger},
    tasks::Task,
};

pub const TITLE: &str = "# Results\n\n`ndlab results` writes this page";

const INTRODUCTION: &str = ", from the ledger beside it. Each row is a published task: the same target, rounds,
start, differences and pairs. Our figure is that of the default network and view, from seed 0, on test samples
that nothing was chosen on. Accuracies are in percent, with 95% intervals. A row is won or lost only where the
published figure, as it was rounded, lies outside ours; near 50% that often means that neither shows anything.

**None of this threatens the full ciphers.** Keccak has 24 rounds, Ascon 12, and these block ciphers 22 or more.
The `unmixed` view is classical differential-linear analysis, and no new attack. A distinguisher that sees a bare
permutation's whole output can learn to undo its last S-box, so the hashes and the block ciphers are the real
tests.

A keyless target's model trains on one pair, and more pairs add up its log-odds. For a block cipher, *Summed* is
such a sum beside the model that sees all the pairs. `ndlab eval MODEL --pairs N` gives either.
";

fn percent(fraction: f64) -> String {
    format!("{:.2}", 100.0 * fraction)
}

fn accuracy(entry: &Entry) -> String {
    format!("{} ({})", percent(entry.test.accuracy), entry.test.interval.map(percent).join(" to "))
}

/// The flags that name the task.
fn flags(experiment: &Experiment) -> String {
    let (spec, reduction) = (experiment.spec(), experiment.reduction());
    let mut flags = format!("{} -r {} --diff {}", spec.name, reduction.rounds, experiment.diff().brief());
    flags.extend(experiment.key_diff().map(|diff| format!(" --key-diff {}", diff.brief())));
    flags.extend(
        reduction
            .init_rounds
            .filter(|init| Some(*init) != spec.init_rounds)
            .map(|init| format!(" --init-rounds {init}")),
    );
    flags.extend((experiment.pairs() > 1).then(|| format!(" --pairs {}", experiment.pairs())));
    flags
}

/// Our measurement of `task`, if there is one.
pub fn ours<'a>(task: &Task, ledger: &'a Ledger) -> Option<&'a Entry> {
    ledger.find(&task.lesson().ok()?, task.experiment.pairs())
}

fn outcome(task: &Task, ledger: &Ledger) -> &'static str {
    /// Half of the last digit that the papers give.
    const ROUNDING: f64 = 5e-5;
    match (ours(task, ledger), task.published) {
        (None, _) => "not run",
        (_, None) => "",
        (Some(ours), Some((_, theirs))) if ours.test.interval[0] > theirs + ROUNDING => "won",
        (Some(ours), Some((_, theirs))) if ours.test.interval[1] < theirs - ROUNDING => "**lost**",
        _ => "level",
    }
}

fn row(task: &Task, ledger: &Ledger) -> Result<String> {
    let (experiment, lesson) = (&task.experiment, task.lesson()?);
    let ours = ours(task, ledger);
    let of_ours = |cell: fn(&Entry) -> String| ours.map(cell).unwrap_or_default();
    let mut cells = vec![
        experiment.spec().name.into(),
        experiment.reduction().rounds.to_string(),
        grouped(experiment.pairs() as u64),
    ];
    cells.extend(task.published.map(|(_, published)| percent(published)));
    cells.push(ours.map_or("not run".into(), accuracy));
    cells.extend(task.published.map(|_| outcome(task, ledger).into()));
    if lesson.pairs() > 1 {
        let summed = ledger.find(&task.single()?, experiment.pairs());
        cells.push(
            summed.map_or("not run".into(), |entry| format!("{}, {} s", accuracy(entry), entry.seconds)),
        );
    }
    let time = of_ours(|entry| format!(" --time {}s", entry.seconds));
    cells.extend([
        of_ours(|entry| format!("{}, {}", entry.network, entry.test.view)),
        format!("`{}{time}`", flags(&lesson)),
    ]);
    Ok(format!("| {} |\n", cells.join(" | ")))
}

pub fn render(tasks: &[Task], ledger: &Ledger) -> Result<String> {
    let outcomes: Vec<_> =
        tasks.iter().filter(|task| task.published.is_some()).map(|task| outcome(task, ledger)).collect();
    let [won, level, lost, open] = ["won", "level", "**lost**", "not run"]
        .map(|kind| outcomes.iter().filter(|outcome| **outcome == kind).count());
    let mut devices: Vec<_> = tasks.iter().filter_map(|task| Some(&ours(task, ledger)?.device[..])).collect();
    devices.sort_unstable();
    devices.dedup();
    let mut page = format!(
        "{TITLE}{INTRODUCTION}\nOf {} published tasks, {won} are won, {level} level, {lost} lost, and {open} not run.\n",
        outcomes.len()
    );
    let is_brief = |task: &&Task| ours(task, ledger).is_some_and(|entry| entry.seconds < 60.0);
    let brief = tasks.iter().filter(is_brief).filter(|task| outcome(task, ledger) == "**lost**").count();
    if brief > 0 {
        page += &format!(
            "Of the lost, {brief} have had under a minute of training: each row's command gives its time.\n"
        );
    }
    if !devices.is_empty() {
        let which = if devices.len() > 1 { ": the ledger says which" } else { "" };
        page += &format!("The times are on {}{which}.\n", devices.join(" or ").escape_debug());
    }
    let source = |task: &Task| task.published.map(|(source, _)| source);
    for section in tasks.chunk_by(|a, b| source(a) == source(b)) {
        let heading =
            source(&section[0]).unwrap_or("Better differences, more rounds, and the standard start");
        let results = if source(&section[0]).is_some() { "Published | Ours | Outcome" } else { "Ours" };
        let summed = if section[0].lesson()?.pairs() > 1 { " | Summed" } else { "" };
        let header =
            format!("| Target | Rounds | Pairs | {results}{summed} | Network, view | `ndlab train` … |");
        page += &format!("\n## {heading}\n\n{header}\n|{}\n", "---|".repeat(header.matches('|').count() - 1));
        page += &section.iter().map(|task| row(task, ledger)).collect::<Result<String>>()?;
    }
    Ok(page)
}
