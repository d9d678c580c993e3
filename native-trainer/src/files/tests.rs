//! Properties of every reader: what is written is read back, and no damage makes one panic.
//!
//! `PROPTEST_CASES` and `PROPTEST_RNG_SEED` turn these into a longer search.

use std::{
    io::{Cursor, Read, Write},
    path::Path,
};

use ndlab_core::{
    device::Device,
    experiment::{Difference, Experiment},
    model_file::Model,
    plan::{Plan, Settings},
    samples::{Generator, Pairs, Samples, Stream},
    target::{Spec, TARGETS, mask},
    training::{Control, Host, Progress, Run},
};
use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
    test_runner::RngSeed,
};
use serde_json::{Value, json};

use super::{npz, resume, samples::SampleFile, sheet};

const PLAN: &str = "target = 'simon32-64'\nrounds = 9\ndiff = '0x0,0x40'\npairs = 8\nnet = 'se-resnet'\nfilters = 16\n\
    samples = 1e6\nlr = '1e-4..2e-3'\nseed = 3\n[[stages]]\nrounds = 8\nepochs = 2\n[[stages]]\ntime = '10s'\n";
const SPLINTERS: [&str; 16] = [
    "",
    "0",
    "-1",
    "9999999999999999999",
    "1e999",
    "nan",
    "..",
    ",",
    ";",
    ":",
    "0x",
    "\"",
    "\n",
    "é",
    "[[stages]]\n",
    "2^64",
];

fn config() -> ProptestConfig {
    let given = ProptestConfig { failure_persistence: None, ..ProptestConfig::default() };
    if given.rng_seed == RngSeed::Random {
        ProptestConfig { rng_seed: RngSeed::Fixed(0), ..given }
    } else {
        given
    }
}

/// Places, how many bytes to take out there, and what to put in.
type Damage = Vec<(Index, usize, Vec<u8>)>;

fn damage() -> impl Strategy<Value = Damage> {
    let splinter = prop_oneof![select(&SPLINTERS[..]).prop_map(Vec::from), vec(any::<u8>(), 1..3)];
    vec((any::<Index>(), 0..3usize, splinter), 1..4)
}

fn damaged(bytes: &[u8], damage: &Damage) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for (place, length, splinter) in damage {
        let at = place.index(bytes.len() + 1);
        bytes.splice(at..bytes.len().min(at + length), splinter.iter().copied());
    }
    bytes
}

fn specs() -> impl Strategy<Value = Spec> {
    select(TARGETS.iter().map(|target| target.spec()).collect::<Vec<_>>())
}

fn generator(spec: &Spec, pairs: u64, seed: u64) -> Generator {
    let settings =
        Settings::from_flags([("target", spec.name), ("rounds", "3"), ("pairs", &pairs.to_string())])
            .unwrap();
    Generator::new(&Experiment::new(&settings.experiment).unwrap(), seed, Stream::Test)
}

fn written(generator: &Generator, extension: &str) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    if extension == "npz" {
        npz::write(&mut file, generator, 5)
    } else {
        sheet::write(&mut file, generator, 5)
    }
    .unwrap();
    file.into_inner()
}

fn read(bytes: &[u8], extension: &str, spec: Spec) -> anyhow::Result<Samples> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("samples").with_extension(extension);
    std::fs::write(&path, bytes)?;
    let mut file = SampleFile::open(&path, None)?;
    let mut reader = file.reader(spec, true)?;
    let mut all =
        Samples { pairs: Pairs { words: spec.output_words, ..Pairs::default() }, labels: Vec::new() };
    while let Some(pairs) = reader.next_pairs(4)? {
        all.extend(Samples { pairs, labels: Vec::new() });
    }
    all.labels = reader.next_labels(reader.shape()[0] as usize)?;
    assert_eq!(all.pairs.len() as u64, reader.shape().iter().product::<u64>());
    Ok(all)
}

fn model_file(network: &str) -> Vec<u8> {
    std::fs::read(
        Path::new(&std::env::var("CARGO_MANIFEST_DIR").unwrap())
            .join(format!("../tests/fixtures/{network}.safetensors")),
    )
    .unwrap()
}

fn leaves(value: &mut Value) -> Vec<&mut Value> {
    match value {
        Value::Object(map) => map.values_mut().flat_map(leaves).collect(),
        // Two checkpoints stand for the whole history.
        Value::Array(list) => list.iter_mut().take(2).flat_map(leaves).collect(),
        leaf => vec![leaf],
    }
}

/// Does all that the commands do with a model.
fn exercise(file: &[u8]) {
    let Ok(model) = Model::from_bytes(file) else { return };
    let card = &model.card;
    drop((
        card.commands(),
        Plan::of_card(card).to_toml(),
        ndlab_core::verification::samples_to_decide(&model),
        model.to_onnx(),
    ));
    assert_eq!(&Model::from_bytes(&model.to_bytes()).unwrap().card, card);
    if card.experiment.pairs() < 1000 && card.experiment.check_runs().is_ok() {
        let pairs = Generator::new(&card.experiment, 0, Stream::Test).samples(0..2).pairs;
        drop(pollster::block_on(model.distinguisher(&Device::cpu()).log_odds(&pairs)));
    }
}

fn saved_run() -> Vec<u8> {
    std::fs::read(
        Path::new(&std::env::var("CARGO_MANIFEST_DIR").unwrap()).join("../tests/fixtures/run.resume"),
    )
    .unwrap()
}

/// The saved run with one part changed, under a checksum that fits.
fn with_part(name: &str, change: impl Fn(Vec<u8>) -> Vec<u8>) -> Vec<u8> {
    let mut whole = zip::ZipArchive::new(Cursor::new(saved_run())).unwrap();
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for part in ["run.json", "state.msgpack", "start.safetensors"] {
        let mut bytes = Vec::new();
        whole.by_name(part).unwrap().read_to_end(&mut bytes).unwrap();
        let options =
            zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        archive.start_file(part, options).unwrap();
        archive.write_all(&if part == name { change(bytes) } else { bytes }).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// Stops a run at once, on a clock that hurries its test.
struct Impatient(std::cell::Cell<f64>);

impl Host for Impatient {
    fn seconds(&self) -> f64 {
        self.0.replace(self.0.get() + 2.0)
    }

    async fn after_step(&mut self, _: Progress<'_>) -> Control {
        Control::Stop
    }
}

/// Goes on with a saved run, and says whether that gave a model, which must then be a whole one.
fn goes_on(file: &[u8]) -> bool {
    let go_on = || {
        let saved = resume::parse(file)?;
        let jobs = Plan::from_toml(&saved.run.plan)?.jobs(None)?;
        let job = jobs.get(saved.stage).ok_or(anyhow::anyhow!("it is past its last stage"))?;
        let mut run = Run::new(job, saved.start.as_ref(), &Device::cpu())?;
        run.resume(saved.snapshot)?;
        anyhow::Ok(pollster::block_on(run.complete(&mut Impatient(0.0.into())))?)
    };
    go_on().map(|model| Model::from_bytes(&model.to_bytes()).unwrap()).is_ok()
}

#[test]
fn the_saved_run_that_the_properties_damage_goes_on() {
    assert!(goes_on(&with_part("state.msgpack", |state| {
        rmp_serde::to_vec_named(&rmp_serde::from_slice::<Value>(&state).unwrap()).unwrap()
    })));
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_difference_is_read_as_it_is_printed(spec in specs(), words in vec(any::<u64>(), 25), damage in damage()) {
        let words: Vec<_> = words[..spec.input_words].iter().map(|word| word >> (word % 64) & mask(spec.word_bits)).collect();
        let text = words.iter().map(|word| format!("{word:X}")).collect::<Vec<_>>().join(" , ");
        let difference = Difference::of_input(&text, &spec).unwrap();
        prop_assert_eq!(difference.words(), words);
        for printed in [difference.to_string(), difference.brief()] {
            prop_assert_eq!(&Difference::of_input(&printed, &spec).unwrap(), &difference);
            if let Ok(other) = Difference::of_input(&String::from_utf8_lossy(&damaged(printed.as_bytes(), &damage)), &spec) {
                prop_assert!(other.words().len() == spec.input_words && other.words().iter().all(|word| *word <= mask(spec.word_bits)));
            }
        }
    }

    #[test]
    fn an_experiment_file_is_refused_or_is_read_as_it_is_written(damage in damage()) {
        if let Ok(plan) = Plan::from_toml(&String::from_utf8_lossy(&damaged(PLAN.as_bytes(), &damage))) {
            prop_assert_eq!(&Plan::from_toml(&plan.to_toml()).unwrap(), &plan);
            drop(plan.jobs(None));
        }
    }

    #[test]
    fn samples_come_back_whole_and_a_damaged_archive_never_gives_others(
        spec in specs(), pairs in 1..4u64, seed: u64, extension in select(&["npz", "csv"][..]), damage in damage()
    ) {
        let generator = generator(&spec, pairs, seed);
        let (file, samples) = (written(&generator, extension), generator.samples(0..5));
        prop_assert_eq!(&read(&file, extension, spec).unwrap(), &samples);
        // CSV has no checksum, so a changed digit is another valid file.
        if let (Ok(other), "npz") = (read(&damaged(&file, &damage), extension, spec), extension) {
            prop_assert_eq!(other, samples);
        }
    }

    #[test]
    fn a_damaged_array_in_a_whole_archive_is_refused_or_fits_its_shape(fortran: bool, damage in damage()) {
        let spec = ndlab_core::target::find("speck48-72").unwrap().spec();
        let mut whole = zip::ZipArchive::new(Cursor::new(written(&generator(&spec, 2, 0), "npz"))).unwrap();
        let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for name in ["c0.npy", "c1.npy", "y.npy"] {
            let mut array = Vec::new();
            whole.by_name(name).unwrap().read_to_end(&mut array).unwrap();
            let flag = array.windows(5).position(|word| word == b"False").unwrap();
            array[flag..flag + 5].copy_from_slice(if fortran { b"True " } else { b"False" });
            let mut changed = if name == "y.npy" { array.clone() } else { damaged(&array, &damage) };
            changed.resize(array.len(), 0);
            archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
            archive.write_all(&changed).unwrap();
        }
        drop(read(archive.finish().unwrap().get_ref(), "npz", spec));
    }

    #[test]
    fn a_damaged_saved_run_is_refused_or_is_read_as_it_was_written(damage in damage(), end: Index) {
        let (file, state) = (saved_run(), |saved: resume::Saved| rmp_serde::to_vec(&(saved.stage, saved.run, saved.snapshot)).unwrap());
        if let Ok(saved) = resume::parse(&damaged(&file, &damage)) {
            prop_assert_eq!(state(saved), state(resume::parse(&file).unwrap()));
        }
        prop_assert!(resume::parse(&file[..end.index(file.len())]).is_err());
    }

    #[test]
    fn a_saved_run_with_absurd_contents_is_refused_or_goes_on(
        place: Index,
        value in select(vec![json!(null), json!(0), json!(-1), json!(1), json!(1e300), json!(-1e30), json!(u64::MAX), json!(1 << 20), json!(""), json!([])]),
        part in select(&["run.json", "state.msgpack"][..]),
        damage in damage(),
    ) {
        goes_on(&with_part("state.msgpack", |state| {
            let mut state: Value = rmp_serde::from_slice(&state).unwrap();
            **place.get_mut(&mut leaves(&mut state)) = value.clone();
            rmp_serde::to_vec_named(&state).unwrap()
        }));
        drop(resume::parse(&with_part(part, |bytes| damaged(&bytes, &damage))));
    }

    #[test]
    fn a_model_with_absurd_metadata_is_refused_or_works(
        network in select(&["cbam-resnet", "se-resnet", "gohr-resnet", "pooled", "table"][..]),
        place: Index,
        value in select(vec![json!(null), json!(0), json!(-1), json!(2), json!(1e300), json!(u64::MAX), json!(1 << 20), json!(""), json!("\u{1b}"), json!([])]),
        damage in damage(),
    ) {
        let file = model_file(network);
        let end = 8 + u64::from_le_bytes(*file.first_chunk().unwrap()) as usize;
        let with_header = |header: &[u8]| [&(header.len() as u64).to_le_bytes(), header, &file[end..]].concat();
        let mut header: Value = serde_json::from_slice(&file[8..end]).unwrap();
        let mut card: Value = serde_json::from_str(header["__metadata__"]["ndlab"].as_str().unwrap()).unwrap();
        **place.get_mut(&mut leaves(&mut card)) = value;
        header["__metadata__"]["ndlab"] = card.to_string().into();
        exercise(&with_header(header.to_string().as_bytes()));
        exercise(&with_header(&damaged(&file[8..end], &damage)));
        prop_assert!(Model::from_bytes(&file[..place.index(file.len())]).is_err());
    }
}
