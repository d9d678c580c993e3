//! The last attention block's work, on one sample and averaged over each class.

use serde::{Deserialize, Serialize};

use crate::distinguisher::{FeatureMap, Trace};

/// What an attention block was given, and what it made of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Attended {
    /// The features F.
    pub before: FeatureMap,
    /// The weight of each filter, Mc.
    pub channel: Vec<f32>,
    /// The weight of each position, Ms. Squeeze-and-excitation has none.
    pub spatial: Vec<f32>,
    /// F × Mc × Ms.
    pub after: FeatureMap,
    /// What Mc is computed from: each filter's mean of F, then each one's maximum.
    pub filter_pools: [Vec<f32>; 2],
    /// What Ms is computed from: each position's mean of F × Mc, then each one's maximum.
    pub position_pools: [Vec<f32>; 2],
}

impl Attended {
    /// For this `sample` of a trace of everything, or `None` for a network without attention.
    pub fn of(trace: &Trace, sample: usize) -> Option<Self> {
        let of_sample = |map: &FeatureMap| map.samples().nth(sample).map(<[f32]>::to_vec);
        // A block's maps are recorded straight after the features that they weigh.
        let place = trace.maps.iter().rposition(|map| map.name.ends_with(".channel"))?;
        let features = trace.maps.get(place.checked_sub(1)?)?;
        let (before, channel) = (of_sample(features)?, of_sample(&trace.maps[place])?);
        let spatial = trace.spatial_attention().and_then(of_sample).unwrap_or_default();

        let filters = channel.len();
        let gated: Vec<f32> =
            before.iter().zip(channel.iter().cycle()).map(|(f, weight)| f * weight).collect();
        let after = gated.iter().enumerate().map(|(at, g)| g * spatial.get(at / filters).unwrap_or(&1.0));
        let map = |name: &str, values| FeatureMap { name: name.into(), shape: features.shape, values };
        Some(Self {
            filter_pools: pools((0..filters).map(|filter| before[filter..].iter().step_by(filters))),
            position_pools: pools(gated.chunks(filters).map(<[f32]>::iter)),
            after: map("after", after.collect()),
            before: map("before", before),
            channel,
            spatial,
        })
    }

    /// Each value less the same of `other`.
    pub fn minus(&self, other: &Self) -> Self {
        let mut gap = self.clone();
        gap.combine(other.clone(), |own, other| own - other);
        gap
    }

    fn combine(&mut self, mut other: Self, combine: impl Fn(f32, f32) -> f32) {
        let pairs = self.parts().into_iter().flatten().zip(other.parts().into_iter().flatten());
        pairs.for_each(|(own, other)| *own = combine(*own, *other));
    }

    fn parts(&mut self) -> [&mut Vec<f32>; 8] {
        let Self { before, channel, spatial, after, filter_pools: [a, b], position_pools: [c, d] } = self;
        [&mut before.values, channel, spatial, &mut after.values, a, b, c, d]
    }
}

fn pools<'a>(lines: impl Iterator<Item = impl ExactSizeIterator<Item = &'a f32> + Clone>) -> [Vec<f32>; 2] {
    let pool = |line| {
        let values = Iterator::copied(line);
        (
            Clone::clone(&values).sum::<f32>() / ExactSizeIterator::len(&values) as f32,
            values.fold(f32::MIN, f32::max),
        )
    };
    <(Vec<f32>, Vec<f32>)>::into(lines.map(pool).unzip())
}

/// Attention, averaged over each class.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Survey {
    /// Over the random samples, and over the real ones. A network without attention has neither.
    pub means: [Option<Attended>; 2],
    /// The samples in each.
    pub counts: [u64; 2],
}

#[cfg(feature = "networks")]
impl Survey {
    /// Takes in a few more of the generator's samples, up to a `total`. Returns whether any are left.
    pub async fn extend(
        &mut self,
        distinguisher: &crate::distinguisher::Distinguisher,
        generator: &crate::samples::Generator,
        total: u64,
    ) -> crate::Result<bool> {
        const STEP_VALUES: u64 = 1 << 21;
        let (architecture, first) = (distinguisher.architecture(), self.counts.iter().sum::<u64>());
        if architecture.config().attention == crate::distinguisher::Attention::None {
            return Ok(false);
        }
        let end = total.min(first + (STEP_VALUES / architecture.activations()).clamp(1, 128));
        let samples = generator.samples(first..end);
        let trace = distinguisher.trace(&samples.pairs, crate::distinguisher::Recording::Everything).await?;
        for (sample, class) in samples.labels.into_iter().map(usize::from).enumerate() {
            self.counts[class] += 1;
            let share = 1.0 / self.counts[class] as f32;
            match (&mut self.means[class], Attended::of(&trace, sample)) {
                (Some(mean), Some(next)) => mean.combine(next, |mean, next| mean + share * (next - mean)),
                (mean, first) => *mean = first,
            }
        }
        Ok(end < total)
    }
}
