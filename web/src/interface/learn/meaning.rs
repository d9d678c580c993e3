//! Chapter 7: accuracy against rounds, beside the full number.

use ndlab_core::{Result, evaluation::Figures, target};
use yew::prelude::*;

use crate::{
    interface::{
        address::{Address, use_setup},
        jobs::use_job,
        plot::{Axis, Chart, Ink, Point, Series, Style},
        widgets::{Chips, Figure, exercise, prose},
    },
    protocol::Sweep,
};

/// The real test, and an easier one beside it.
struct Comparison {
    name: &'static str,
    title: &'static str,
    /// Each series' name, target and key difference.
    series: [(&'static str, &'static str, Option<&'static str>); 2],
    lesson: &'static str,
}

const BARE: &str = "A distinguisher that sees a permutation's *whole* output can learn to undo its last \
                    nonlinear step, and anyone could undo every round, since there is no key. So the bare \
                    permutation is only an exercise. The hash, which hides most of its state, is the real \
                    test.";

static COMPARISONS: [Comparison; 3] = [
    Comparison {
        name: "sha3",
        title: "SHA-3",
        series: [("SHA3-256", "sha3-256", None), ("the bare permutation", "keccak-p", None)],
        lesson: BARE,
    },
    Comparison {
        name: "ascon",
        title: "Ascon",
        series: [("Ascon-Hash256", "ascon-hash256", None), ("the bare permutation", "ascon-p", None)],
        lesson: BARE,
    },
    Comparison {
        name: "simon",
        title: "Simon",
        series: [("one key", "simon32-64", None), ("related keys", "simon32-64", Some("0,0,0,0x40"))],
        lesson: "With *related keys*, the attacker also chooses a difference between two secret keys. Here \
                 it cancels the input difference in the first round, so the next rounds come free. That is a \
                 much stronger attacker, whom a sound protocol rules out: never compare such a result with \
                 one under a single key.",
    },
];

fn read(address: &Address) -> Result<(&'static Comparison, u64)> {
    let name = address.choice("cipher", &COMPARISONS.each_ref().map(|comparison| comparison.name))?;
    Ok((
        COMPARISONS.iter().find(|comparison| comparison.name == name).unwrap_or(&COMPARISONS[0]),
        address.seed()?,
    ))
}

fn series(name: &str, ink: Ink, style: Style, tests: &[Figures]) -> Series {
    let point = |(test, rounds): (&Figures, u32)| Point {
        x: rounds.into(),
        y: 100.0 * test.accuracy,
        interval: Some(test.interval.map(|end| 100.0 * end)),
    };
    Series { name: name.into(), ink, style, points: tests.iter().zip(1..).map(point).collect() }
}

fn figure(comparison: &Comparison, last: u32, [real, easier]: [&[Figures]; 2]) -> Html {
    let all = vec![
        series(comparison.series[0].0, Ink::Plain, Style::Line, real),
        series(comparison.series[1].0, Ink::Muted, Style::Dashes, easier),
    ];
    let mut chart =
        Chart::new(Axis::whole("rounds", 1, last as usize), Axis::new("accuracy, %", 46.0, 101.0), all);
    (chart.level, chart.height) = (Some((50.0, "chance")), 260.0);
    chart.boundary = Some((last.into(), format!("the full {last} rounds")));
    let note = "Each table counts 100,000 single pairs, and is tested on 10,000 others. By chance alone, one \
                interval in 20 misses 50%.";
    html!(<Figure id="rounds" title="Accuracy against rounds, with 95% intervals" plot={chart} {note} />)
}

#[component]
pub fn Meaning() -> Html {
    let ((comparison, seed), problem) = use_setup(read);
    let last = target::find(comparison.series[0].1).map_or(1, |target| target.spec().full_rounds);
    let [first, second] = comparison.series.map(|(_, target, key_diff)| {
        let seed = seed.to_string();
        let flags = [
            ("target", target),
            ("net", "table"),
            ("samples", "1e5"),
            ("test-samples", "1e4"),
            ("seed", &seed),
        ];
        let flags = flags.into_iter().chain(key_diff.map(|diff| ("key-diff", diff)));
        Some(Sweep { flags: flags.map(|(name, value)| (name.into(), value.into())).collect(), last })
    });
    let (real, easier) = (use_job(first), use_job(second));
    let easier_tests = easier.update.as_deref().map_or(&[][..], Vec::as_slice);
    let options: Vec<_> =
        COMPARISONS.iter().map(|comparison| (comparison.name.into(), comparison.title.into())).collect();
    html! {
        <>
            { prose("Every result so far was on a cipher cut down to a few rounds. Here your browser counts \
                     a new table for *each* number of rounds, up to the full cipher, and tests it. The \
                     accuracy does not fade slowly. It falls off a cliff.") }
            <div class="controls">
                <Chips label="Cipher" name="cipher" value={comparison.name} {options} />
            </div>
            { problem }
            { real.show(|tests| figure(comparison, last, [tests, easier_tests])) }
            { easier.show(|_| Html::default()) }
            { prose("More samples, more pairs and better differences move the cliff by a few rounds. The \
                     rest is the designers' safety margin. *SHA-3 is not broken*, and neither are the \
                     others: these results measure that margin, and recover no message or key.") }
            { prose(comparison.lesson) }
            { exercise("Switch to Simon. How many rounds do related keys buy? A headline says “AI breaks \
                        SHA-3 with 89% accuracy”: write down the three questions that you would ask its \
                        author.") }
        </>
    }
}
