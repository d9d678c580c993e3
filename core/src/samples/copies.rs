//! Finds the samples of a file that are copies of others. One in the test and another in training
//! would let a network score by memory.

use std::collections::HashSet;

use super::{
    Dataset,
    sketch::{chance_of_repeat, hash, is_beyond_chance},
};
use crate::parallel;

/// Of a larger file, only about so many pairs are compared: those with the lowest hashes.
const COMPARED_PAIRS: u64 = 1 << 18;
/// The pairs that one job hashes.
const JOB_PAIRS: usize = 1 << 12;

/// The lowest hashes in rising order, each with its sample.
pub(super) fn lowest_hashes(data: &Dataset) -> Vec<(u64, usize)> {
    let pairs = data.samples() * data.pairs();
    let highest = (u64::MAX / pairs as u64).saturating_mul(COMPARED_PAIRS);
    let mut lowest = parallel::map(parallel::chunks(pairs, JOB_PAIRS), |range| {
        let read = data.read(range.clone());
        let hashes = read.iter(0..read.len()).map(hash).zip(range).filter(|(hash, _)| *hash <= highest);
        hashes.map(|(hash, pair)| (hash, pair / data.pairs())).collect::<Vec<_>>()
    })
    .concat();
    lowest.sort_unstable();
    lowest
}

/// Whether the `lowest` hashes repeat more often than those of independent samples would.
pub(super) fn are_present(data: &Dataset, lowest: &[(u64, usize)]) -> bool {
    let mut repeats = [0; 2];
    for [(first, a), (second, b)] in lowest.array_windows() {
        repeats[usize::from(data.label(*a) && data.label(*b))] += u64::from(first == second && a != b);
    }
    let comparisons = lowest.len() as f64 * (data.samples() * data.pairs()) as f64 / 2.0;
    let chances = chance_of_repeat(&data.target().spec()).map(|of_pairs| of_pairs + 1.0 / u64::MAX as f64);
    repeats.into_iter().zip(chances).any(|(repeats, chance)| is_beyond_chance(repeats, chance * comparisons))
}

/// For each sample, whether it shares no pair with one that comes before it in this `order`.
pub(super) fn originals(data: &Dataset, order: impl Iterator<Item = usize>) -> Vec<bool> {
    let (mut seen, mut is_original) = (HashSet::new(), vec![false; data.samples()]);
    for sample in order {
        let read = data.read(sample * data.pairs()..(sample + 1) * data.pairs());
        let hashes: Vec<_> = read.iter(0..read.len()).map(hash).collect();
        is_original[sample] = hashes.iter().all(|hash| !seen.contains(hash));
        seen.extend(hashes);
    }
    is_original
}
