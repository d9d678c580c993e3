use super::*;
use crate::{
    experiment::ExperimentSettings,
    samples::{Generator, Stream},
    target::Lane,
};

fn experiment(target: &str, rounds: u32) -> Experiment {
    Experiment::new(&ExperimentSettings {
        target: Some(target.into()),
        rounds: Some(rounds.into()),
        ..Default::default()
    })
    .unwrap()
}

#[test]
fn a_keccak_cell_is_one_row_of_both_outputs() {
    let experiment = experiment("keccak-p", 3);
    let pairs = Generator::new(&experiment, 0, Stream::Test).samples(0..5).pairs;
    let cells = Grid::new(&experiment).read(&pairs, 2..5, 1, 2);
    assert_eq!(cells.shape, [3, 1, 320]);
    for (index, pattern) in cells.patterns.iter().enumerate() {
        let (pair, y, z) = (2 + index / 320, index % 320 / 64, index % 64);
        let row = |lanes: &[u64]| (0..5).map(|x| (lanes[25 * pair + 5 * y + x] >> z & 1) << x).sum::<u64>();
        assert_eq!(u64::from(*pattern), row(&pairs.c0) | row(&pairs.c1) << 5);
    }
}

#[test]
fn the_links_and_the_true_key_give_the_difference_two_rounds_back() {
    let related =
        experiment("simon64-128", 9).with(|settings| settings.key_diff = Some("1,0,8,40".into())).unwrap();
    let single =
        ["simon32-64", "simon48-72", "simeck64-128", "simon128-128"].map(|target| experiment(target, 9));
    for experiment in single.into_iter().chain([related]) {
        let (spec, generator) = (experiment.spec(), Generator::new(&experiment, 0, Stream::Test));
        let Family::Feistel(round) = spec.family else { unreachable!() };
        let ([a, b, _], bits) = (round.rotations(), spec.word_bits);
        for sample in 0..20 {
            let (inputs, pairs) =
                (generator.inputs(sample..sample + 1), generator.samples(sample..sample + 1).pairs);
            let [first, second] = [(&inputs.p0, &inputs.key0), (&inputs.p1, &inputs.key1)]
                .map(|(input, key)| experiment.target().trace(experiment.reduction(), input, key));
            let key = first[8].state[0] ^ first[7].state[1] ^ round.f(first[7].state[0], bits);
            let (expected, parities) =
                (first[6].state[1] ^ second[6].state[1], key.rotl(a, bits) ^ key.rotl(b, bits));

            let cells = Grid::new(&experiment).read(&pairs, 0..1, 1, 1);
            for (j, (link, pattern)) in cells.links.iter().zip(&cells.patterns).enumerate() {
                let unknown = (u128::from(parities) << bits | u128::from(key)) >> link.unknown & 1 == 1;
                let bit = if link.sign == 0 { pattern >> 3 & 1 == 1 } else { (link.sign > 0) != unknown };
                assert_eq!(bit, expected >> j & 1 == 1, "{experiment}, bit {j}");
            }
        }
    }
}
