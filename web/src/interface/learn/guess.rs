//! Chapter 2: the reader against a network, on SHA3-256.

use ndlab_core::{
    Error, Result,
    evaluation::Scored,
    experiment::Experiment,
    samples::{Generator, Stream},
};
use yew::prelude::*;

use crate::{
    interface::{
        address::{Address, use_address, use_setup},
        figures::{self, class_name, class_word},
        jobs::use_model_job,
        library::use_library,
        widgets::{Chips, Figure, exercise, options, prose},
    },
    protocol::Test,
};

const TURNS: usize = 10;
const MAX_ROUNDS: u64 = 4;
const TEST_SAMPLES: u64 = 4000;

#[derive(Clone)]
struct Setup {
    experiment: Experiment,
    seed: u64,
    /// `1` for real and `0` for random, sample after sample.
    guesses: String,
}

fn read(address: &Address) -> Result<Setup> {
    let guesses = address.get("guesses").unwrap_or_default();
    if guesses.len() > TURNS || !guesses.chars().all(|guess| "01".contains(guess)) {
        return Err(Error::Invalid(format!("guesses takes up to {TURNS} digits 0 and 1, not {guesses:?}")));
    }
    let experiment =
        Address::default().experiment("sha3-256", address.number("rounds", 1, [1, MAX_ROUNDS])?)?;
    Ok(Setup { experiment, seed: address.seed()?, guesses })
}

/// Each player's answers so far, right and wrong.
fn scoreboard(guesses: &[bool], truth: &Scored) -> Html {
    let network: Vec<bool> =
        truth.log_odds.iter().take(guesses.len()).map(|log_odds| *log_odds > 0.0).collect();
    let row = |player: &'static str, answers: &[bool]| {
        let marks: Vec<bool> =
            answers.iter().zip(&truth.labels).map(|(answer, real)| answer == real).collect();
        html! {
            <tr>
                <th scope="row">{ player }</th>
                for turn in 0..TURNS {
                    <td class={marks.get(turn).map(|right| if *right { "right" } else { "wrong" })}>
                        { marks.get(turn).map(|right| if *right { "✓" } else { "✗" }) }
                    </td>
                }
                <td
                    class="total"
                >
                    { format!("{} of {}", marks.iter().filter(|right| **right).count(), marks.len()) }
                </td>
            </tr>
        }
    };
    html! {
        <>
            <table class="scoreboard" aria-label="Right and wrong answers">
                { row("You", guesses) }
                { row("Network", &network) }
            </table>
            <p class="verdict" role="status">
                if let Some(last) = guesses.len().checked_sub(1) {
                    { format!("Pair {} was ", last + 1) }
                    { class_word(truth.labels[last]) }
                    { ". " }
                    { figures::score(truth.log_odds[last]) }
                } else {
                    { "The network answers after you do." }
                }
            </p>
        </>
    }
}

#[component]
pub fn Guess() -> Html {
    let (address, (Setup { experiment, seed, guesses }, problem)) = (use_address(), use_setup(read));
    let rounds = u64::from(experiment.reduction().rounds);
    let opponent = use_library().gallery(&format!("sha3-256-{rounds}r-small"));
    let test = use_model_job(Some(Test { seed, samples: TEST_SAMPLES, pairs: 1 }), Some(opponent));

    let (turn, is_over) = (guesses.len().min(TURNS - 1), guesses.len() == TURNS);
    let pair = Generator::new(&experiment, seed, Stream::Test).samples(turn as u64..turn as u64 + 1).pairs;
    let words: Vec<u64> = pair.c0.iter().zip(&pair.c1).map(|(a, b)| a ^ b).collect();
    let differing: u32 = words.iter().map(|word| word.count_ones()).sum();
    let difference =
        figures::differences((0..words.len()).map(|word| format!("Δ[{word}]")).collect(), &words, 64);

    let answer = |real: bool| {
        let (address, guesses) = (address.clone(), format!("{guesses}{}", u8::from(real)));
        let onclick = move |_| {
            if !is_over {
                address.replace(&address.with(&[("guesses", &guesses)]))
            }
        };
        html!(
            <button
                class={classes!("answer", class_name(real))}
                aria-disabled={is_over.to_string()}
                {onclick}
            >
                { if real { "Real" } else { "Random" } }
            </button>
        )
    };
    let answers: Vec<bool> = guesses.chars().map(|guess| guess == '1').collect();
    html! {
        <>
            { prose("Here are the bits in which two SHA3-256 digests differ, with the hash cut down to a few \
                     of its 24 rounds. In a *real* pair, the two messages differed in their first bit alone. \
                     In a *random* pair they were unrelated. A coin chose which you get. Anything that tells \
                     them apart is a *distinguisher*.") }
            <div class="controls">
                <Chips
                    label="Rounds"
                    name="rounds"
                    value={rounds.to_string()}
                    options={options(1..=MAX_ROUNDS)}
                    clears={&["guesses"][..]}
                />
            </div>
            { problem }
            <Figure
                id="output-difference"
                title={format!("Pair {} of {TURNS}: {differing} of 256 bits differ", turn + 1)}
                plot={difference}
            />
            <div class="controls">
                { answer(true) }
                { answer(false) }
                if is_over && rounds < MAX_ROUNDS {
                    <a
                        class="button"
                        href={address.with(&[("rounds", &(rounds + 1).to_string()), ("guesses", "")])}
                    >
                        { "One more round →" }
                    </a>
                }
            </div>
            { test.show(|tested| html! {
                <>
                    { scoreboard(&answers, &tested.first) }
                    if is_over {
                        { figures::accuracy("Ten pairs prove little. The network, on many more:", &tested.figures) }
                        <Figure id="scores" title="The network's scores" plot={figures::histogram(&tested.histogram)} />
                    }
                </>
            }) }
            { exercise("Play all four levels. Each has its own small network, trained for that many rounds. \
                        At which one do you stop beating a coin, and at which one does the network?") }
        </>
    }
}
