//! The results as a page of Markdown.

use std::cmp::Ordering;

use anyhow::Result;
use ndlab_core::{evaluation::Verdict, experiment::Experiment, notation::grouped};

use super::{
    ledger::{Entry, Ledger},
    tasks::Task,
};

pub const TITLE: &str = "# Results\n\n`ndlab results` writes this page";

const INTRODUCTION: &str = ", from the ledger beside it. Each row is a published figure: the same target, rounds,
start, differences and pairs. Our figure is that of the default network and view, from seed 0, on test samples
that nothing was chosen on. Accuracies are in percent, with 95% intervals. The network is `table` where training
switched it off, and the counts alone are the model. Where a row says `pooled or table`, its ledger entry does not
tell which.

Both figures have errors, so a row is won or lost only by a two-sample test at 95%, which takes the paper's own
test size and allows for its rounding. The sponge paper tests on 1e5 samples, and on 1e6 at 4 rounds; Lu et al. on
2e6, and on 2^23 after training in stages; and Gohr on 1e6. Where a paper itself calls its figure chance, the row
says so, and unless ours is above chance neither side has a distinguisher.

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

/// How our figure stands to a published one.
#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Won,
    Level,
    Lost,
    BothChance,
    NotRun,
}

impl Outcome {
    const ALL: [Self; 5] = [Self::Won, Self::Level, Self::Lost, Self::BothChance, Self::NotRun];

    pub fn name(self) -> &'static str {
        ["won", "level", "lost", "chance on both sides", "not run"][self as usize]
    }
}

/// `None` where nothing is published.
pub fn outcome(task: &Task, ledger: &Ledger) -> Option<Outcome> {
    let (_, theirs) = task.published?;
    let Some(Entry { test, .. }) = ours(task, ledger) else { return Some(Outcome::NotRun) };
    Some(match theirs.compare(test) {
        _ if theirs.is_chance && test.verdict == Verdict::Chance => Outcome::BothChance,
        Ordering::Greater => Outcome::Won,
        Ordering::Equal => Outcome::Level,
        Ordering::Less => Outcome::Lost,
    })
}

/// The outcomes of the tasks. A keyless target's rows on more pairs are sums of one model's scores, so
/// only the first row of each model counts.
fn summary(tasks: &[Task], ledger: &Ledger) -> Result<String> {
    let (mut counted, mut lessons) = (Vec::new(), Vec::new());
    for (task, outcome) in tasks.iter().filter_map(|task| Some((task, outcome(task, ledger)?))) {
        if !lessons.contains(&task.lesson()?) {
            lessons.push(task.lesson()?);
            counted.push((outcome, ours(task, ledger).is_some_and(|entry| entry.seconds < 60.0)));
        }
    }
    let count = |kind: Outcome| counted.iter().filter(|(outcome, _)| *outcome == kind).count();
    let kinds = Outcome::ALL.into_iter().filter(|kind| count(*kind) > 0);
    let counts: Vec<_> = kinds.map(|kind| format!("{} {}", count(kind), kind.name())).collect();
    let mut text = format!(
        "A task is one model, and counts once, by its first row. The papers have {} tasks: **{}**.\n",
        counted.len(),
        counts.join(", ")
    );
    let brief = counted.iter().filter(|task| **task == (Outcome::Lost, true)).count();
    if brief > 0 {
        text += &format!(
            "Of the lost, {brief} have had under a minute of training: each row's command gives its time.\n"
        );
    }
    Ok(text)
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
    cells.extend(
        task.published.map(|(_, theirs)| {
            percent(theirs.accuracy) + if theirs.is_chance { ", called chance" } else { "" }
        }),
    );
    cells.push(ours.map_or("not run".into(), accuracy));
    cells.extend(outcome(task, ledger).map(|outcome| match outcome {
        Outcome::Lost => "**lost**".into(),
        other => other.name().into(),
    }));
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
    let mut devices: Vec<_> = tasks.iter().filter_map(|task| Some(&ours(task, ledger)?.device[..])).collect();
    devices.sort_unstable();
    devices.dedup();
    let mut page = format!("{TITLE}{INTRODUCTION}\n{}", summary(tasks, ledger)?);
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
