use std::rc::Rc;

use yew::prelude::*;

use super::column_axis;
use crate::interface::state::Shown;

/// A sample of many pairs shows as many whole pairs as fit in this many rows.
const MAX_ROWS: usize = 16;

#[derive(Properties, PartialEq)]
pub struct Props {
    pub shown: Rc<Shown>,
    pub index: usize,
}

/// The XOR of a sample's outputs: a row for each word, and a column for each bit position.
#[component]
pub fn Difference(props: &Props) -> Html {
    let experiment = &props.shown.model.card.experiment;
    let (spec, pairs) = (experiment.spec(), experiment.pairs());
    let (first, drawn) = (props.index * pairs, (MAX_ROWS / spec.output_words).clamp(1, pairs));
    let words: Vec<u64> = props
        .shown
        .samples
        .pairs
        .iter(first..first + drawn)
        .flat_map(|(c0, c1)| c0.iter().zip(c1).map(|(a, b)| a ^ b))
        .collect();

    // Rows are twice as tall as wide where there are few, and a gap parts the pairs.
    let height = if words.len() * 8 <= spec.word_bits as usize { 20 } else { 10 };
    let top = |row: usize| row * height + row / spec.output_words * 3;
    let cells = |set: bool| -> String {
        let all = words
            .iter()
            .enumerate()
            .flat_map(|(row, word)| (0..spec.word_bits).map(move |bit| (row, bit, word >> bit & 1 == 1)));
        all.filter(|cell| cell.2 == set)
            .map(|(row, bit, _)| format!("M{} {}h8v{}h-8z", 10 * bit + 1, top(row) + 1, height - 2))
            .collect()
    };
    let differing: u32 = words.iter().map(|word| word.count_ones()).sum();
    let summary = format!("{differing} of {} bits differ", words.len() * spec.word_bits as usize);
    let part = if drawn < pairs {
        format!(" These are the first {drawn} of its {pairs} pairs.")
    } else {
        String::new()
    };
    html! {
        <figure class="difference">
            <figcaption><h3>{ "Output difference" }</h3><span class="note">{ summary.clone() }</span></figcaption>
            <svg role="img" aria-label={summary} viewBox={format!("0 0 {} {}", 10 * spec.word_bits, top(words.len() - 1) + height)} preserveAspectRatio="none">
                <path class="same" d={cells(false)} /><path class="differs" d={cells(true)} />
            </svg>
            { column_axis(spec.word_bits as usize) }
            <p class="note"><i class="key differs" />{ "differs " }<i class="key same" />{ format!("same. A row is a word, and a column a bit position.{part}") }</p>
        </figure>
    }
}
