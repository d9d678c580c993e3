use super::*;
use crate::{
    experiment::{Experiment, ExperimentSettings},
    notation::Count,
    target::TARGETS,
};

fn experiment(target: &str, pairs: u64) -> Experiment {
    Experiment::new(&ExperimentSettings {
        target: Some(target.into()),
        rounds: Some(5.into()),
        pairs: Some(Count(pairs)),
        ..Default::default()
    })
    .unwrap()
}

/// The values come from a separate ChaCha8, following `docs/formats.md`. Links and stored seeds
/// depend on them: they must never change.
#[test]
fn the_generator_is_pinned() {
    let inputs = Generator::new(&experiment("speck32-64", 1), 7, Stream::Test).inputs(3..4);
    assert_eq!((inputs.labels, inputs.key0), (vec![false], vec![0x3eec, 0x83cb, 0x622, 0x31a0]));
    assert_eq!((inputs.p0, inputs.p1), (vec![0xff4d, 0x69b9], vec![0x3dc1, 0x9ac7]));

    let inputs = Generator::new(&experiment("simon48-72", 1), (1 << 40) + 1, Stream::Validation)
        .inputs(1_000_000_000..1_000_000_001);
    assert_eq!((inputs.labels, inputs.key0), (vec![true], vec![0xfca7a1, 0xf7b422, 0x5bfbbe]));
    assert_eq!((inputs.p0, inputs.p1), (vec![0x9b3014, 0x206c6d], vec![0x9b3014, 0x206c2d]));

    let inputs = Generator::new(&experiment("ascon-hash256", 2), 0, Stream::Training(1)).inputs(10..12);
    assert_eq!((inputs.labels, inputs.p0), (vec![true], vec![0xcc41_2777_b3ed_400d, 0xa8e7_1a3a_dee1_19dd]));
}

/// This also tests the wide path against the plain one, with a partly filled last lane.
#[test]
fn outputs_are_the_targets_on_the_stated_inputs_and_keys() {
    const PAIRS: usize = 3;
    for target in TARGETS {
        let spec = target.spec();
        let key_diff = spec.is_keyed().then(|| "1:0x21".into());
        let experiment =
            experiment(spec.name, PAIRS as u64).with(|settings| settings.key_diff = key_diff).unwrap();
        let generator = Generator::new(&experiment, 9, Stream::Test);
        let (samples, inputs) = (generator.samples(0..21), generator.inputs(0..63));
        assert_eq!(samples.labels, inputs.labels);
        assert!(samples.labels.contains(&true) && samples.labels.contains(&false));

        let xor = |a: &[u64], b: &[u64]| a.iter().zip(b).map(|(a, b)| a ^ b).collect::<Vec<_>>();
        for (pair, (c0, c1)) in samples.pairs.iter(0..63).enumerate() {
            let [p0, p1] =
                [&inputs.p0, &inputs.p1].map(|words| &words[pair * spec.input_words..][..spec.input_words]);
            let [k0, k1] = [&inputs.key0, &inputs.key1]
                .map(|words| &words[pair / PAIRS * spec.key_words..][..spec.key_words]);
            assert_eq!(
                xor(p0, p1) == experiment.diff().words(),
                samples.labels[pair / PAIRS],
                "{}",
                spec.name
            );
            assert_eq!(xor(k0, k1), experiment.key_diff().map_or(&[][..], |diff| diff.words()));
            assert_eq!(
                [c0, c1],
                [(p0, k0), (p1, k1)].map(|(p, k)| target.run(experiment.reduction(), p, k)),
                "{}",
                spec.name
            );
        }
    }
}

#[test]
fn any_cut_of_the_stream_gives_the_same_samples() {
    for (target, pairs) in [("speck32-64", 1), ("simon48-96", 7), ("sha3-256", 700)] {
        let generator = Generator::new(&experiment(target, pairs), 3, Stream::Test);
        let mut parts = generator.pairs(0..0);
        for range in [0..1, 1..14, 14..699, 699..700, 700..1500, 1500..2100] {
            parts.extend(generator.pairs(range));
        }
        assert_eq!(parts, generator.samples(0..2100 / pairs));
    }
}

#[test]
fn seeds_and_streams_share_no_output() {
    let sources = [
        (0, Stream::Test),
        (1, Stream::Test),
        (0, Stream::Reserve),
        (0, Stream::Validation),
        (0, Stream::Training(0)),
        (0, Stream::Training(1)),
    ];
    let words = sources.map(|(seed, stream)| {
        Generator::new(&experiment("ascon-p", 1), seed, stream).samples(0..100).pairs.c0
    });
    assert_eq!(words.concat().into_iter().collect::<std::collections::HashSet<_>>().len(), 6 * 100 * 5);
}

/// The real pairs of a 16-bit block repeat by chance, and those of a 32-bit one now and then.
#[test]
fn chance_repeats_are_not_taken_for_copies_and_a_few_copies_are_found() {
    use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};

    for bits in [16, 32] {
        let (target, mut rng) = (crate::target::custom(bits, 1).unwrap(), ChaCha8Rng::seed_from_u64(0));
        let mut draw = |count: usize| {
            let labels: Vec<bool> = (0..count).map(|_| rng.random()).collect();
            let [c0, fresh] =
                [(); 2].map(|()| (0..count).map(|_| rng.random_range(0..1 << bits)).collect::<Vec<u64>>());
            let c1 = (0..count).map(|at| if labels[at] { c0[at] ^ 1 } else { fresh[at] }).collect();
            Samples { pairs: Pairs { c0, c1, words: 1 }, labels }
        };
        let collect = |samples: &Samples| {
            let (shape, mut once) = ([samples.labels.len() as u64, 1], Some(samples.clone()));
            Dataset::collect::<crate::Error>(Origin::default(), target, shape, || Ok(once.take())).unwrap()
        };
        let (first, mut second) = (draw(300_000), draw(300_000));
        let overlaps = |samples: &Samples| {
            let mut overlap = Overlap::new([collect(&first).sketch()], &target.spec());
            overlap.add(samples);
            overlap.is_found()
        };
        assert!(collect(&first).warnings().is_empty() && !overlaps(&second), "{bits}");

        let some: Vec<usize> = (0..1000).collect();
        let copies = Samples { pairs: first.pairs.select(&some, 1), labels: first.labels[..1000].into() };
        let mut doubled = first.clone();
        [&mut doubled, &mut second].into_iter().for_each(|samples| samples.extend(copies.clone()));
        assert!(collect(&doubled).warnings().concat().contains("duplicates") && overlaps(&second), "{bits}");
    }
}
