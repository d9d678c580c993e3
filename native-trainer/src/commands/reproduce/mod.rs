mod estimate;
mod results;
mod table;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use ndlab_core::{
    notation::{Count, Seconds, counted},
    plan::{
        Settings,
        presets::{self, PRESETS, Preset},
    },
    training::{Job, TrainingSettings},
};
use results::{Folder, Row};
use serde_json::json;
use table::Format;
use wildmatch::WildMatch;

use crate::{
    files::Output,
    memory,
    options::{Force, Json, Machine},
    session::Session,
    terminal,
};

const EXAMPLES: &str = "Examples:
  ndlab reproduce --estimate
  ndlab reproduce cbam-sha3-256-3r
  ndlab reproduce 'lu-simon32-64-*' --time 5m --repeats 3
  ndlab reproduce 'lu-*' --shard $SLURM_ARRAY_TASK_ID/47
  ndlab reproduce --report --format latex";

/// Rerun published cells, and print their figures beside ours
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A preset's name, a part of some names, or a pattern with * and ? (all unless given)
    pattern: Option<String>,
    /// Time for each run, in place of the paper's budget
    #[arg(long, value_name = "T")]
    time: Option<Seconds>,
    /// Fresh samples for each stage, seen once, in place of the paper's budget
    #[arg(long, value_name = "N", conflicts_with = "time")]
    samples: Option<Count>,
    /// Runs of each preset, with consecutive seeds
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..=1000))]
    repeats: u64,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The folder of results. A run whose model is there is not repeated
    #[arg(long, value_name = "FOLDER", default_value = "reproduced")]
    dir: PathBuf,
    /// Take only every Nth run, from the Ith, counted from 0
    #[arg(long, value_name = "I/N", value_parser = shard, default_value = "0/1", hide_default_value = true)]
    shard: (usize, usize),
    /// Only estimate the time
    #[arg(long, conflicts_with = "report")]
    estimate: bool,
    /// Run nothing: print every matching result in the folder, of any budget and seed
    #[arg(long)]
    report: bool,
    /// The table's format
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    machine: Machine,
    #[command(flatten)]
    json: Json,
    #[command(flatten)]
    force: Force,
}

fn shard(text: &str) -> Result<(usize, usize)> {
    let parts = text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
    parts.filter(|(index, count)| index < count).context("give I/N with I from 0 to N-1, such as 3/8")
}

/// One preset with one seed.
struct Task {
    preset: &'static Preset,
    seed: u64,
    jobs: Vec<Job>,
    path: PathBuf,
}

pub async fn run(args: Args) -> Result<()> {
    let presets = matching(args.pattern.as_deref().unwrap_or("*"))?;
    let folder = Folder(&args.dir);
    if args.report {
        let rows = folder.rows(&presets, |_| true)?;
        ensure!(!rows.is_empty(), "{} holds no result that matches", args.dir.display());
        return print(&args, &rows);
    }

    let tasks = tasks(&args, &presets, &folder)?;
    let pending: Vec<_> = tasks.iter().filter(|task| args.force.force || !task.path.exists()).collect();
    let mut outputs = Vec::new();
    if !args.estimate {
        std::fs::create_dir_all(&args.dir)
            .with_context(|| format!("cannot make the folder {}", args.dir.display()))?;
        outputs = pending.iter().map(|task| Output::check(&task.path, args.force)).collect::<Result<_>>()?;
        // A damaged result must show now, not after the other runs.
        folder.rows(&presets, |path| tasks.iter().any(|task| task.path == path && !args.force.force))?;
    }
    let device = args.machine.open().await?;
    let seconds = estimate::seconds(pending.iter().map(|task| &task.jobs[..]), &device).await?;
    let total = seconds.iter().fold(0.0, |total, seconds| total + seconds);
    let (runs, done) = (counted(pending.len() as u64, "run"), tasks.len() - pending.len());
    let outlook = format!("{runs} to do and {done} done: about {} on {device}.", terminal::duration(total));
    if args.estimate {
        let timed = || pending.iter().zip(&seconds);
        let runs: Vec<_> = timed().map(|(task, seconds)| json!({ "preset": task.preset.name, "seed": task.seed, "seconds": seconds })).collect();
        let table = terminal::table(timed().map(|(task, seconds)| {
            [task.preset.name.clone(), format!("seed {}", task.seed), terminal::duration(*seconds)]
        }));
        return terminal::result(
            args.json,
            &json!({ "seconds": total, "runs": runs, "device": device.api() }),
            format!("{table}\n{outlook}"),
        );
    }

    memory::check(pending.iter().flat_map(|task| &task.jobs), &device)?;
    terminal::note(outlook);
    for (index, (task, output)) in pending.iter().zip(outputs).enumerate() {
        let (name, time) = (&task.preset.name, terminal::duration(seconds[index]));
        terminal::note(format!("[{}/{}] {name}, seed {}, about {time}", index + 1, pending.len(), task.seed));
        let mut session = Session::new(&device, None);
        output.write(&session.train_stages(&task.jobs).await?.model.to_bytes())?;
    }
    print(&args, &folder.rows(&presets, |path| tasks.iter().any(|task| task.path == path))?)
}

fn matching(pattern: &str) -> Result<Vec<&'static Preset>> {
    let exact = presets::find(pattern).map(|preset| vec![preset]);
    let wildcard =
        WildMatch::new(&if pattern.contains(['*', '?']) { pattern.into() } else { format!("*{pattern}*") });
    let found: Vec<_> = PRESETS.iter().filter(|preset| wildcard.matches(&preset.name)).collect();
    Ok(if exact.is_ok() || found.is_empty() { exact? } else { found })
}

fn tasks(args: &Args, presets: &[&'static Preset], folder: &Folder) -> Result<Vec<Task>> {
    let budget = match (args.time, args.samples) {
        (Some(time), _) => time.to_string(),
        (_, Some(Count(samples))) => format!("{samples}-samples"),
        _ => "full".into(),
    };
    let runs = presets
        .iter()
        .flat_map(|preset| (0..args.repeats).map(|repeat| (*preset, args.seed.wrapping_add(repeat))));
    let task = |(preset, seed): (&'static Preset, u64)| {
        let training = TrainingSettings {
            time: args.time,
            samples: args.samples,
            epochs: args.samples.map(|_| Count(1)),
            seed: Some(seed),
            ..Default::default()
        };
        let jobs = preset.plan.under(&Settings { training, ..Settings::default() }).jobs(None)?;
        Ok(Task { preset, seed, jobs, path: folder.path(preset, &budget, seed) })
    };
    runs.skip(args.shard.0).step_by(args.shard.1).map(task).collect()
}

fn print(args: &Args, rows: &[Row]) -> Result<()> {
    terminal::result(args.json, &json!({ "rows": rows }), args.format.render(rows)?.trim_end())
}
