//! Refuses to test a model on samples that it has learnt from.

use crate::{
    Error,
    device::Device,
    evaluation::{Figures, Tally, Verdict},
    model_file::Model,
    samples::{Overlap, Samples, Sketch},
};

/// Checks that `model` has not learnt from the samples that `next` gives, whole and in parts.
///
/// Where they are the test part of a file, `own` is the sketch of its other parts, which an earlier
/// run on that file may have learnt from.
pub async fn screen<E: From<Error>>(
    model: &Model,
    device: &Device,
    own: Option<&Sketch>,
    mut next: impl FnMut() -> Result<Option<Samples>, E>,
) -> Result<(), E> {
    let (card, lineage) = (&model.card, model.card.lineage());
    let others = lineage.sketches.iter().filter(|sketch| own.is_none_or(|own| !sketch.is_from(own)));
    let mut overlap = Overlap::new(others, &card.experiment.spec());
    let unsketched = (!lineage.is_sketched()).then(|| model.distinguisher(device));
    let (mut tally, mut samples) = (Tally::default(), 0);
    while lineage.has_seen_files()
        && let Some(part) = next()?
    {
        overlap.add(&part);
        if let Some(distinguisher) = &unsketched {
            let log_odds = distinguisher.answers(&part.pairs).await?;
            let pieces = log_odds.len() / part.labels.len();
            let labels: Vec<_> =
                part.labels.iter().flat_map(|real| std::iter::repeat_n(*real, pieces)).collect();
            tally.add(&log_odds, &labels);
            samples += part.labels.len() as u64;
        }
    }

    if overlap.is_found() {
        let advice =
            "so they are no test of it: make new ones, with another --seed if `ndlab data` wrote them";
        return Err(
            Error::Invalid(format!("the model has learnt from some of these samples, {advice}")).into()
        );
    }
    if samples > 0 {
        let measured =
            Figures { effective_samples: Some(samples), ..tally.figures_of_given_data(&card.experiment) };
        check_is_supported(&card.test, &measured)?;
    }
    Ok(())
}

/// Without a sketch, memory shows only as a score that the model's own test does not bear out.
fn check_is_supported(claim: &Figures, measured: &Figures) -> Result<(), Error> {
    let is_a_discovery = claim.verdict == Verdict::Chance && measured.verdict != Verdict::Chance;
    if is_a_discovery || measured.accuracy - claim.accuracy > claim.margin(measured) {
        return Err(Error::Invalid(
            "the model scores higher on these samples than its own test bears out, and it keeps no record of \
             the files that it learnt from, so it may have learnt from them: test it on generated samples, or \
             train it again as `ndlab inspect` shows"
                .into(),
        ));
    }
    Ok(())
}
