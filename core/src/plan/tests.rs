use super::{presets::PRESETS, *};
use crate::{
    device::Device,
    samples::{Generator, Stream},
    training::{Batch, Learner, Limit},
};

fn plan(lines: &str) -> Plan {
    Plan::from_toml(&lines.replace("; ", "\n")).unwrap()
}

fn outline(plan: &Plan) -> Vec<(u32, Limit, u64)> {
    let of_job = |job: &Job| {
        (job.architecture().experiment().reduction().rounds, job.budget().limit, job.recipe().cycles)
    };
    plan.jobs(None).unwrap().iter().map(of_job).collect()
}

#[test]
fn a_fault_in_a_file_is_named() {
    for (text, fault) in [
        ("roudns = 3", r#"unknown key "roudns": did you mean "rounds"?"#),
        ("key_diff = '0x1'", r#"did you mean "key-diff"?"#),
        ("[[stage]]\nrounds = 3", r#"did you mean "stages"?"#),
        ("[[stages]]\n[[stages]]\nepoch = 3", r#"stage 2: unknown key "epoch": did you mean "epochs"?"#),
        ("samples = 1.5", r#"the value of "samples": "1.5" is not a count"#),
        ("l2 = nan", r#"the value of "l2""#),
        ("loss = 'mes'", r#"unknown loss "mes""#),
        ("rounds = 3\ntime = 90s", "line 2 is not valid TOML"),
    ] {
        let message = Plan::from_toml(text).unwrap_err().to_string();
        assert!(message.contains(fault), "{message}");
    }
}

#[test]
fn a_file_from_windows_reads_like_a_clean_one() {
    assert_eq!(
        Plan::from_toml("\u{feff}rounds = 3\r\nsamples = '2^10'\r\n").unwrap(),
        plan("rounds = 3; samples = 1024")
    );
}

#[test]
fn flags_override_a_file_and_its_budget() {
    let file = plan("target = 'speck32-64'; rounds = 5; samples = 1e4; epochs = 6; cycles = 3");
    let under = |flags| outline(&file.under(&plan(flags).settings));
    assert_eq!(under("rounds = 6; samples = 50"), [(6, Limit::Samples { samples: 50, epochs: 6 }, 3)]);
    assert_eq!(under("time = '1m'"), [(5, Limit::Time { seconds: 60.0 }, 1)]);
}

#[test]
fn stages_share_the_time_and_only_the_last_takes_the_flags_rounds() {
    let file = plan(
        "target = 'speck32-64'; rounds = 8; samples = 10; [[stages]]; rounds = 5; [[stages]]; samples = 20; [[stages]]",
    );
    let samples = |samples| Limit::Samples { samples, epochs: 1 };
    assert_eq!(outline(&file), [(5, samples(10), 1), (8, samples(20), 1), (8, samples(10), 1)]);
    let third = Limit::Time { seconds: 30.0 };
    assert_eq!(
        outline(&file.under(&plan("rounds = 9; time = 90").settings)),
        [(5, third, 1), (8, third, 1), (9, third, 1)]
    );
}

#[test]
fn a_stage_that_changes_the_network_is_refused_before_any_runs() {
    let error = plan("target = 'speck32-64'; rounds = 5; [[stages]]; [[stages]]; filters = 8")
        .jobs(None)
        .unwrap_err();
    assert!(error.to_string().starts_with("stage 2: weights of"), "{error}");
}

#[test]
fn the_networks_have_their_published_sizes() {
    for (settings, values) in [
        ("target = 'simon32-64'; net = 'se-resnet'; pairs = 8", 229_313),
        ("target = 'speck32-64'; net = 'gohr-resnet'", 44_321),
        ("target = 'sha3-256'; net = 'cbam-resnet'", 277_976),
    ] {
        assert_eq!(
            plan(&format!("rounds = 3; {settings}")).jobs(None).unwrap()[0].architecture().blueprint().size(),
            values
        );
    }
}

#[test]
fn there_is_one_preset_for_each_published_cell() {
    let count = |prefix| PRESETS.iter().filter(|preset| preset.name.starts_with(prefix)).count();
    assert_eq!([count("cbam-"), count("lu-"), count("gohr-")], [34, 35 + 12, 4]);
    let names: std::collections::HashSet<_> = PRESETS.iter().map(|preset| &preset.name).collect();
    assert_eq!(names.len(), PRESETS.len());

    let staged = outline(&presets::find("lu-simeck64-128-18r-staged").unwrap().plan);
    let later = Limit::Samples { samples: 1 << 25, epochs: 30 };
    assert_eq!(
        staged,
        [(16, Limit::Samples { samples: 20_000_000, epochs: 120 }, 4), (15, later, 1), (18, later, 1)]
    );
}

#[test]
fn every_stage_of_every_preset_takes_a_step() {
    for preset in PRESETS.iter() {
        assert_eq!(Plan::from_toml(&preset.plan.to_toml()).unwrap(), preset.plan);
        for job in preset.plan.jobs(None).unwrap() {
            let architecture = job.architecture();
            let mut learner = Learner::new(
                architecture,
                &architecture.blueprint().initial_weights(0),
                job.recipe(),
                &Device::cpu(),
            );
            let batch = Generator::new(architecture.experiment(), 0, Stream::Training(0)).samples(0..8);
            let batch = Batch::new(architecture, batch);
            (0..2).for_each(|_| learner.step(&batch, 1e-4));
            let losses = pollster::block_on(learner.take_losses()).unwrap();
            assert!(losses[1] < losses[0], "{}: {losses:?}", preset.name);
        }
    }
}

#[test]
fn a_pinned_plan_gives_the_same_jobs() {
    let sweep = "target = 'ascon-hash256'\nrounds = '2..4'\n";
    let own = [sweep, &format!("{sweep}time = '10s'"), &format!("{sweep}samples = 1e4\nnet = 'table'")];
    let own = own.map(|text| Plan::from_toml(text).unwrap());
    for plan in own.iter().chain(presets::PRESETS.iter().map(|preset| &preset.plan)) {
        let jobs = plan.jobs(None).unwrap();
        let pinned = Plan::from_toml(&plan.pinned(&jobs).to_toml()).unwrap();
        assert!(pinned.to_toml().contains("\nbatch = ") && pinned.is_sweep() == plan.is_sweep());
        assert!(
            pinned.jobs(None).unwrap().iter().map(Settings::of_job).eq(jobs.iter().map(Settings::of_job))
        );
    }
}

#[test]
fn a_published_figure_has_an_error_and_a_rounding_too() {
    use std::cmp::Ordering::*;

    let compare = |preset: &str, accuracy: f64| {
        let preset = presets::find(preset).unwrap();
        let (mut tally, right) = (crate::evaluation::Tally::default(), (accuracy * 1e6) as usize);
        tally.add(&vec![1.0; 1_000_000], &(0..1_000_000).map(|sample| sample < right).collect::<Vec<_>>());
        preset
            .published
            .compare(&tally.figures(preset.plan.jobs(None).unwrap()[0].architecture().experiment()))
    };
    // 88.91% of 1e5 samples, and 92.9% of 1e6 to one decimal.
    assert_eq!([0.8905, 0.8915, 0.886].map(|ours| compare("cbam-sha3-256-3r", ours)), [Equal, Greater, Less]);
    assert_eq!([0.93, 0.9305].map(|ours| compare("gohr-speck32-64-5r", ours)), [Equal, Greater]);
    assert_eq!(compare("cbam-keccak-p-1r", 1.0), Equal);
}
