//! Chapter 1: one difference, through each step of each round.

use ndlab_core::{
    Result,
    analysis::propagation,
    experiment::Experiment,
    target::{Family, Spec, Step},
};
use yew::prelude::*;

use crate::interface::{
    address::{Address, use_address, use_setup},
    figures::differences,
    plot::{Axis, Chart, Heat, Ink, Series, Style},
    widgets::{Chips, Figure, Stepper, exercise, prose},
};

/// Each with its name, and rounds enough to fill its state.
const TARGETS: [(&str, &str, u64); 5] = [
    ("keccak-p", "Keccak", 4),
    ("ascon-p", "Ascon", 5),
    ("simon32-64", "Simon", 12),
    ("simeck32-64", "Simeck", 12),
    ("speck32-64", "Speck", 8),
];

/// The experiment, its steps, and the one that is shown, from 1. Step 0 is the input.
fn read(address: &Address) -> Result<(Experiment, Vec<Step>, usize)> {
    let target = address.choice("target", &TARGETS.map(|target| target.0))?;
    let rounds = TARGETS.iter().find(|known| known.0 == target).map_or(1, |known| known.2);
    let experiment = address.experiment(target, rounds)?;
    let input = Step { round: 0, name: "input", state: experiment.diff().words().into() };
    let steps: Vec<_> = [input].into_iter().chain(propagation(&experiment, address.seed()?)).collect();
    let shown = address.number("step", 1, [0, steps.len() as u64 - 1])?;
    Ok((experiment, steps, shown as usize))
}

fn state(spec: &Spec, words: &[u64]) -> Box<Heat> {
    let label = |word: usize| match spec.family {
        Family::Keccak => format!("lane ({}, {})", word % 5, word / 5),
        Family::Ascon => format!("S{word}"),
        _ => ["left", "right"][word].into(),
    };
    let mut heat = differences((0..words.len()).map(label).collect(), words, spec.word_bits);
    heat.as_lanes = spec.family == Family::Keccak;
    heat
}

fn about(step: &str, family: Family) -> &'static str {
    match (step, family) {
        ("input", _) => "Nothing has happened yet.",
        ("θ", _) => {
            "θ adds the parities of two nearby columns to each bit. One difference becomes eleven, unless a \
             second in its column cancels the parity."
        }
        ("ρ", _) => "ρ rotates each lane by its own amount. Differences move, and their number stays.",
        ("π", _) => "π moves whole lanes around the square. Differences move, and their number stays.",
        ("χ", _) => {
            "χ mixes the five bits of each row, and is the only nonlinear step: what it does to a difference \
             depends on the input."
        }
        ("ι" | "constant", _) => {
            "A round constant is added to both states, so their difference does not change."
        }
        ("substitution", _) => {
            "A 5-bit S-box acts on each column. It is the only nonlinear step: what it does to a difference \
             depends on the input."
        }
        ("diffusion", _) => "Each word is added to two rotations of itself. One difference becomes three.",
        (_, Family::Feistel(_)) => {
            "The left word moves to the right. The new left word is the old right one, plus a key, plus a \
             function of the old left one with a single AND."
        }
        _ => {
            "The words are rotated, added with carries, and mixed with a key. The carries make the \
             difference depend on the input."
        }
    }
}

#[component]
pub fn Flip() -> Html {
    let (address, ((experiment, steps, shown), problem)) = (use_address(), use_setup(read));
    let (spec, step) = (experiment.spec(), &steps[shown]);
    let differing = |step: &Step| step.state.iter().map(|word| word.count_ones()).sum::<u32>();
    let (bits, word_bits) = (step.state.len() * spec.word_bits as usize, spec.word_bits as usize);

    let flip = {
        let (address, words) = (address.clone(), steps[0].state.clone());
        move |bit: usize| {
            let mut words = words.clone();
            words[bit / word_bits] ^= 1 << (bit % word_bits);
            let set: Vec<_> = words
                .iter()
                .enumerate()
                .filter(|(_, word)| **word != 0)
                .map(|(index, word)| format!("{index}:{word:#x}"))
                .collect();
            address.set(&[("diff", &if set.is_empty() { "0:0x0".into() } else { set.join(",") })]);
        }
    };
    let counts = steps.iter().zip(0..).map(|(step, index)| (f64::from(index), f64::from(differing(step))));
    let (x, y) =
        (Axis::whole("step", 0, steps.len() - 1), Axis::new("differing bits", 0.0, 0.7 * bits as f64));
    let mut growth = Chart::new(x, y, vec![Series::new("this pair", Ink::Muted, Style::Bars, counts)]);
    (growth.level, growth.boundary) =
        (Some((bits as f64 / 2.0, "two unrelated states")), Some((shown as f64, "shown".into())));
    growth.height = 130.0;

    // A round of one step needs no second row of choices.
    let each = (steps.len() - 1) / experiment.reduction().rounds as usize;
    let round = steps.iter().enumerate().skip(1).filter(|(_, other)| other.round == step.round);
    let round: Vec<_> = round.map(|(index, step)| (index.to_string(), step.name.to_owned())).collect();
    let place = match (shown, each) {
        (0, _) => "Before the first round".into(),
        (_, 1) => format!("After round {}", step.round + 1),
        _ => format!("After {} of round {}", step.name, step.round + 1),
    };
    let targets: Vec<_> =
        TARGETS.iter().map(|(name, title, _)| (name.to_string(), title.to_string())).collect();
    html! {
        <>
            { prose("Run a cipher on two inputs that differ in one bit, and watch where the two states \
                     differ. A good design soon makes about half of the bits differ, as they would for \
                     unrelated inputs. Until then, the *difference* leaves a trace that can be found.") }
            <div class="controls">
                <Chips
                    label="Primitive"
                    name="target"
                    value={spec.name}
                    options={targets}
                    clears={&["diff", "key-diff", "view", "step"][..]}
                />
                <Stepper label="Step" name="step" value={shown as u64} last={steps.len() as u64 - 1} />
                if each > 1 {
                    <Chips
                        label={format!("Round {}", step.round + 1)}
                        name="step"
                        value={shown.to_string()}
                        options={round}
                    />
                }
            </div>
            { problem }
            <div class={if spec.family == Family::Ascon { "stack" } else { "pair" }}>
                <Figure
                    id="input-difference"
                    title={format!("Input difference {}", experiment.diff().brief())}
                    plot={state(&spec, &steps[0].state)}
                    on_pick={flip}
                    note={if spec.family == Family::Keccak { "Click a bit to flip it. Each square is a lane: \
                        its 64 bits, row after row." } else { "Click a bit to flip it." }}
                />
                <Figure
                    id="state-difference"
                    title={format!("{place}: {} of {bits} bits differ", differing(step))}
                    plot={state(&spec, &step.state)}
                    note={about(step.name, spec.family)}
                />
            </div>
            <Figure
                id="diffusion"
                title="How the difference grows"
                plot={growth}
                note="Click a bar to go to its step."
                on_pick={move |step: usize| address.set(&[("step", &step.to_string())])}
            />
            { exercise("In Keccak, flip a second bit at the same place of a lane straight below the first. \
                        How many steps does that hold the difference back? Chapter 6 uses such tricks.") }
        </>
    }
}
