use anyhow::Result;
use ndlab_core::{
    analysis::{Finding, Search},
    experiment::{Experiment, ExperimentSettings},
    notation::{Seconds, grouped},
};
use serde_json::json;

use crate::{
    STARTED,
    options::{Json, Threads},
    progress::Bar,
    terminal,
};

const EXAMPLES: &str = "Examples:
  ndlab search speck32-64 --rounds 6
  ndlab search sha3-256 --rounds 4 --time 2m
  ndlab search simon32-64 --rounds 12 --related-key

A difference's strength is the sum of (2 × bias)² over its biased bits, on fresh pairs.";

/// Search for the input differences that leave the output most biased
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub struct Args {
    /// The primitive, such as sha3-256 or simon32-64 (see `ndlab list`)
    target: String,
    /// Rounds to run
    #[arg(long, short, value_name = "R")]
    rounds: Option<u32>,
    /// Rounds of ascon-hash256's initialisation (12 in the standard)
    #[arg(long, value_name = "R")]
    init_rounds: Option<u32>,
    /// The words whose bits count (the target's own unless given; `pair` and `triplet` mean `diff`)
    #[arg(long)]
    view: Option<String>,
    /// Search for a key difference too
    #[arg(long)]
    related_key: bool,
    /// The most time to take; a clear winner needs less
    #[arg(long, value_name = "T", default_value = "60s")]
    time: Seconds,
    /// Decides the samples and the mutations
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    json: Json,
}

pub fn run(args: Args) -> Result<()> {
    let Args { target, rounds, init_rounds, view, time: Seconds(seconds), .. } = args;
    let asked = ExperimentSettings {
        target: Some(target.clone()),
        rounds: rounds.map(Into::into),
        init_rounds,
        view,
        ..Default::default()
    };
    let asked = Experiment::new(&asked)?;
    let (view, reduction) = (asked.view().for_single_bits().name, asked.reduction());
    let experiment = asked.with(|settings| settings.view = Some(view.into()))?;
    args.threads.start()?;

    let bar = Bar::new();
    let clock = move || {
        let now = STARTED.elapsed().as_secs_f64();
        bar.show(now / seconds, "searching".into());
        now
    };
    let mut search = Search::new(&experiment, args.related_key, args.seed, seconds, clock)?;
    let (mut findings, tried) = (search.run()?, search.tried);
    drop(search);
    let (pairs, taken) = (findings[0].pairs, STARTED.elapsed().as_secs_f64());
    findings.retain(|finding| finding.biased_bits > 0);

    let object = json!({
        "target": target,
        "rounds": reduction.rounds,
        "init_rounds": reduction.init_rounds,
        "view": view,
        "seed": args.seed,
        "tried": tried,
        "pairs": pairs,
        "seconds": taken,
        "significant": !findings.is_empty(),
        "candidates": findings,
    });
    let (tried, pairs) = (grouped(tried as u64), grouped(pairs));
    let head = terminal::fields([
        (
            "searched",
            format!(
                "{target}, {} rounds, view {view}: {tried} differences in {}",
                reduction.rounds,
                terminal::duration(taken)
            ),
        ),
        ("checked", format!("the best again, on {pairs} fresh pairs each")),
    ]);
    terminal::result(args.json, &object, format!("{head}\n\n{}", describe(&findings)))
}

fn describe(findings: &[Finding]) -> String {
    if findings.is_empty() {
        return "No difference beats noise. Try more --time, or fewer rounds.".into();
    }
    let row = |finding: &Finding| {
        let key = finding.key_diff.as_ref().map(|diff| format!(" --key-diff {diff}")).unwrap_or_default();
        [
            format!("{:.3e}", finding.strength),
            finding.biased_bits.to_string(),
            format!("{:+.5}", finding.largest_bias),
            grouped(finding.pairs_for_99.unwrap_or_default()),
            format!("--diff {}{key}", finding.diff),
        ]
    };
    let header = ["strength", "biased bits", "largest bias", "pairs for 99%", "flags"].map(String::from);
    terminal::table([header].into_iter().chain(findings.iter().map(row)))
}
