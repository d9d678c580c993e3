use pollster::block_on;

use super::*;
use crate::{
    device::Device,
    distinguisher::{Calibration, Distinguisher, Recording},
    plan::Plan,
    samples::{Generator, Stream},
};

fn untrained(settings: &str) -> (Distinguisher, Generator) {
    let plan = Plan::from_toml(&format!("target = 'simon48-72' \n rounds = 3 \n {settings}")).unwrap();
    let architecture = plan.jobs(None).unwrap()[0].architecture().clone();
    let (weights, generator) = (
        architecture.blueprint().initial_weights(0),
        Generator::new(architecture.experiment(), 0, Stream::Test),
    );
    (
        Distinguisher::new(architecture, &weights, Calibration { scale: 3.0, offset: 1.0 }, &Device::cpu()),
        generator,
    )
}

#[test]
fn the_attended_features_are_what_the_block_adds_to_its_input() {
    for (net, plain_share) in [("cbam-resnet", 1.0), ("se-resnet", 0.0)] {
        let (distinguisher, generator) = untrained(&format!("net = '{net}' \n depth = 2 \n pairs = 3"));
        let trace =
            block_on(distinguisher.trace(&generator.samples(0..2).pairs, Recording::Everything)).unwrap();
        let map = |name| trace.maps.iter().find(|map| map.name == name).unwrap().samples().nth(1).unwrap();
        let Attended { before, after, .. } = Attended::of(&trace, 1).unwrap();
        for (at, (x, y)) in map("block1.attention").iter().zip(map("block2.attention")).enumerate() {
            assert!((y - x - plain_share * before.values[at] - after.values[at]).abs() < 1e-5, "{net}");
        }
    }
}

#[test]
fn a_survey_averages_each_class_on_its_own() {
    let ((distinguisher, generator), mut survey) = (untrained("net = 'cbam-resnet'"), Survey::default());
    while block_on(survey.extend(&distinguisher, &generator, 200)).unwrap() {}
    let samples = generator.samples(0..200);
    let trace = block_on(distinguisher.trace(&samples.pairs, Recording::Attention)).unwrap();
    let maps = trace.spatial_attention().unwrap().samples().zip(samples.labels);
    let real: Vec<f32> = maps.filter(|(_, real)| *real).map(|(map, _)| map[5]).collect();
    assert_eq!(survey.counts, [200 - real.len() as u64, real.len() as u64]);
    let mean = real.iter().sum::<f32>() / real.len() as f32;
    assert!((survey.means[1].as_ref().unwrap().spatial[5] - mean).abs() < 1e-6);
}

/// In the view `pair`, an input bit is an output bit, so flipping that must give the same score.
#[test]
fn occlusion_flips_the_bit_that_it_names_in_every_network() {
    for net in ["cbam-resnet", "gohr-resnet", "se-resnet", "dbitnet", "pooled"] {
        let (distinguisher, generator) = untrained(&format!("net = '{net}' \n view = 'pair' \n pairs = 2"));
        let (pairs, mut occlusion) = (generator.samples(0..1).pairs, Occlusion::default());
        block_on(occlusion.add(&distinguisher, &pairs)).unwrap();
        assert_eq!(occlusion.words, ["c0[0]", "c0[1]", "c1[0]", "c1[1]"]);

        let with_bit = |set: bool| {
            let mut pairs = pairs.clone();
            pairs.c1[0] = pairs.c1[0] & !(1 << 7) | u64::from(set) << 7;
            block_on(distinguisher.log_odds(&pairs)).unwrap()[0]
        };
        let (weight, own) = (with_bit(true) - with_bit(false), with_bit(pairs.c1[0] >> 7 & 1 == 1));
        assert!(
            weight.abs() > 1e-5 && (occlusion.weights[2 * 24 + 7] - weight).abs() < 2e-6,
            "{net} {weight}"
        );
        assert!((occlusion.losses[2 * 24 + 7] - own + (with_bit(true) + with_bit(false)) / 2.0).abs() < 2e-6);
    }
}
