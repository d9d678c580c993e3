//! Each bit's bias as a grid of words by bit positions: in characters, and as SVG.

use anyhow::Result;
use ndlab_core::{
    analysis::{Bias, BitBias},
    experiment::Experiment,
};
use plotters::{
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};

use crate::plot::{FAINT, FONT, INK};

/// Each shade stands for biases this many times those of the one before.
const SHADE_STEP: f64 = 4.0;
const SHADES: [char; 4] = ['░', '▒', '▓', '█'];
// Green and purple, since blue and orange stand for the classes.
const MORE: RGBColor = RGBColor(0, 120, 88);
const LESS: RGBColor = RGBColor(118, 42, 131);
const CELL: i32 = 14;
const MARGIN: (i32, i32) = (70, 90);

/// The least bias of each shade, down from the largest that there is.
fn steps(bias: &Bias) -> [f64; 4] {
    let largest =
        bias.bits.iter().filter(|bit| bit.significant).map(|bit| bit.bias.abs()).fold(0.0, f64::max);
    [0.0, largest / SHADE_STEP.powi(3), largest / SHADE_STEP.powi(2), largest / SHADE_STEP]
}

fn shade(bit: &BitBias, steps: [f64; 4]) -> Option<usize> {
    steps.iter().rposition(|least| bit.significant && bit.bias.abs() >= *least)
}

/// Each word's bits, the most significant first.
fn words(bias: &Bias) -> impl Iterator<Item = impl Iterator<Item = &BitBias>> {
    bias.bits.chunk_by(|a, b| a.word == b.word).map(|word| word.iter().rev())
}

fn width(bias: &Bias) -> usize {
    bias.bits.last().map_or(0, |last| last.bit + 1)
}

fn legend(steps: [f64; 4]) -> [String; 4] {
    steps.map(|least| if least > 0.0 { format!("≥ {least:.1e}") } else { "biased".into() })
}

pub fn text(bias: &Bias) -> String {
    let steps = steps(bias);
    let ruler: String = (0..width(bias)).step_by(8).rev().map(|bit| format!("{bit:>8}")).collect();
    let rows = words(bias).enumerate().map(|(index, word)| {
        let cells: String = word.map(|bit| shade(bit, steps).map_or('·', |shade| SHADES[shade])).collect();
        format!("{index:>6}  {cells}\n")
    });
    let shades = SHADES.iter().zip(legend(steps)).map(|(shade, label)| format!("  {shade} {label}"));
    let key: String = shades.filter(|_| steps[3] > 0.0).collect();
    format!("  word  {ruler}  bit\n{}        · noise{key}", rows.collect::<String>())
}

pub fn svg(experiment: &Experiment, bias: &Bias, summary: &str) -> Result<String> {
    let (steps, columns, rows) = (steps(bias), width(bias) as i32, words(bias).count() as i32);
    let (mut svg, bottom) = (String::new(), MARGIN.1 + rows * CELL);
    {
        let root = SVGBackend::with_string(&mut svg, (1000, bottom as u32 + 70)).into_drawing_area();
        root.fill(&WHITE)?;
        let write = |text: &str, size: u32, align, at| {
            root.draw_text(text, &(FONT, size).into_font().color(&INK).pos(Pos::new(align, VPos::Center)), at)
        };
        let cell = |(x, y): (i32, i32), paint: Option<(RGBColor, usize)>| {
            let colour = paint.map_or(FAINT.mix(0.6), |(hue, shade)| hue.mix((shade + 1) as f64 / 4.0));
            root.draw(&Rectangle::new([(x, y), (x + CELL - 1, y + CELL - 1)], colour.filled()))
        };
        write(&experiment.to_string(), 20, HPos::Left, (20, 24))?;
        write(summary, 16, HPos::Left, (20, 48))?;
        for bit in (0..columns).step_by(8).chain([columns - 1]) {
            write(
                &format!("bit {bit}"),
                14,
                HPos::Center,
                (MARGIN.0 + (columns - bit) * CELL - CELL / 2, MARGIN.1 - 12),
            )?;
        }
        for (word, y) in words(bias).zip((MARGIN.1..).step_by(CELL as usize)) {
            write(&format!("word {}", (y - MARGIN.1) / CELL), 14, HPos::Right, (MARGIN.0 - 8, y + CELL / 2))?;
            for (bit, x) in word.zip((MARGIN.0..).step_by(CELL as usize)) {
                cell(
                    (x, y),
                    shade(bit, steps).map(|shade| (if bit.bias > 0.0 { MORE } else { LESS }, shade)),
                )?;
            }
        }
        for (hue, meaning, y) in
            [(MORE, "set more often:", bottom + 16), (LESS, "set less often:", bottom + 38)]
        {
            write(meaning, 14, HPos::Left, (MARGIN.0, y + CELL / 2))?;
            let shades = legend(steps).into_iter().zip(0..).map(|(label, shade)| (label, Some((hue, shade))));
            let keys = [("noise".into(), None)].into_iter().chain(shades.filter(|_| steps[3] > 0.0));
            for ((label, paint), x) in keys.zip((MARGIN.0 + 110..).step_by(100)) {
                cell((x, y), paint)?;
                write(&label, 14, HPos::Left, (x + CELL + 5, y + CELL / 2))?;
            }
        }
        root.present()?;
    }
    Ok(svg)
}
