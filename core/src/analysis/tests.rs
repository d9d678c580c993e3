use super::{candidates::Candidates, *};
use crate::{
    experiment::{Experiment, ExperimentSettings},
    samples::{Generator, Stream},
    target,
};

fn experiment(target: &str, rounds: u32, key_diff: Option<&str>) -> Experiment {
    let settings = ExperimentSettings {
        target: Some(target.into()),
        rounds: Some(rounds.into()),
        key_diff: key_diff.map(Into::into),
        ..Default::default()
    };
    let experiment = Experiment::new(&settings).unwrap();
    experiment.with(|settings| settings.view = Some(experiment.view().for_single_bits().name.into())).unwrap()
}

#[test]
fn the_census_counts_what_one_pair_at_a_time_would() {
    for experiment in
        [experiment("simon48-72", 7, Some("0x1,0x0,0x40")), experiment("ascon-hash256", 3, None)]
    {
        let (spec, target) = (experiment.spec(), experiment.target());
        let key_diff = experiment.key_diff().map_or(&[][..], |diff| diff.words());
        let words = [experiment.diff().words(), key_diff].concat();
        let counted = Census::new(&experiment, 4, Stream::Test)
            .unwrap()
            .count(&[Change::Real(&words), Change::Random], 2..5);

        let mut expected = vec![vec![0; counted[0].ones.len()]; 2];
        for pair in 2 * Census::BLOCK_PAIRS..5 * Census::BLOCK_PAIRS {
            let [p0, fresh, key0] = Generator::new(&experiment, 4, Stream::Test).draws(pair..pair + 1);
            let xor = |a: &[u64], b: &[u64]| a.iter().zip(b).map(|(a, b)| a ^ b).collect::<Vec<_>>();
            for (p1, ones) in [xor(&p0, &words), fresh].iter().zip(&mut expected) {
                let [c0, c1] = [(&p0, &key0), (p1, &xor(&key0, key_diff))]
                    .map(|(p, key)| target.run(experiment.reduction(), p, key));
                let (mut viewed, bits) = (Vec::new(), spec.word_bits as usize);
                experiment.view().apply(&spec, &c0, &c1, &mut viewed);
                ones.iter_mut()
                    .enumerate()
                    .for_each(|(at, ones)| *ones += viewed[at / bits] >> (at % bits) & 1);
            }
        }
        assert_eq!([&counted[0].ones, &counted[1].ones], [&expected[0], &expected[1]]);
        assert_eq!(counted[0].pairs, 3 * Census::BLOCK_PAIRS);
    }
}

#[test]
fn full_rounds_show_no_bias_and_few_rounds_do() {
    let measure = |rounds| Bias::measure(&experiment("ascon-p", rounds, None), 0, 50_000, drop).unwrap();
    assert_eq!((measure(12).strength(), measure(12).pairs_for_99()), (0.0, None));
    assert!(measure(4).pairs_for_99().is_some_and(|pairs| pairs < 5));
}

#[test]
fn a_bias_that_random_pairs_share_is_none() {
    let counts = |ones: [u64; 2]| BitCounts { ones: ones.into(), pairs: 10_000 };
    let bias = Bias::new(&counts([4000, 5500]), &counts([4020, 5000]), 2, 1);
    assert_eq!(bias.bits.iter().map(BitBias::pairs_for_99).collect::<Vec<_>>(), [None, Some(2154)]);
}

#[test]
fn rotations_count_once_only_where_the_target_is_symmetric() {
    let count = |name: &str| {
        let mut candidates = Candidates::new(target::find(name).unwrap().spec(), false, 0);
        candidates.columns().len() + candidates.light().len()
    };
    // One bit in either word; two in one word, 1 to 8 apart; one in each.
    assert_eq!(count("simon32-64"), 2 + 2 * 8 + 16);
    assert_eq!(count("speck32-64"), 32 + 32 * 31 / 2);
}

/// With a clock that ticks at each reading, so that the search is the same on any machine.
fn search(target: &str, rounds: u32, related_key: bool) -> Vec<Finding> {
    let mut now = 0.0;
    let clock = || {
        now += 0.01;
        now
    };
    Search::new(&experiment(target, rounds, None), related_key, 0, 1.0, clock).unwrap().run().unwrap()
}

#[test]
fn the_search_finds_gohrs_difference() {
    assert_eq!(search("speck32-64", 5, false)[0].diff, "0x0040,0x0000");
}

#[test]
fn related_keys_reach_further_and_full_rounds_give_nothing() {
    let found = &search("simon32-64", 13, true)[0];
    assert!(found.key_diff.is_some() && found.biased_bits > 0, "{found:?}");
    assert!(search("simon32-64", 32, false).iter().all(|finding| finding.biased_bits == 0));
}
