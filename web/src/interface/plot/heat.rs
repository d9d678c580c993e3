//! A grid of values, shaded by size. Cells of one shade share a path, which keeps a redraw quick.

use std::fmt::Write;

use super::{Axis, Cell, Drawing, GUTTER, Ink, Key, Plot, Spot, short};

const SHADES: usize = 12;
const MAX_HEIGHT: f64 = 256.0;
const LABEL_HEIGHT: f64 = 13.0;
/// A Keccak lane as 8 × 8 cells, and one more between lanes.
const LANE: usize = 9;

#[derive(Clone, Copy, PartialEq)]
pub enum Shading {
    /// What a set and a clear bit mean.
    Bits(&'static str, &'static str),
    /// The colour and the meaning of positive values, and of negative ones.
    Signed([(Ink, &'static str); 2]),
}

#[derive(PartialEq)]
pub struct Heat {
    /// What a row, a column and a value are.
    pub names: [&'static str; 3],
    /// Each row's label.
    pub rows: Vec<String>,
    /// Row after row.
    pub values: Vec<f64>,
    pub shading: Shading,
    /// The size that gets the full shade.
    pub reach: f64,
    /// Whether a shade grows with the root of its value, so that faint ones show.
    pub by_root: bool,
    /// Whether the rows are Keccak's lanes, drawn in their 5 × 5 square.
    pub as_lanes: bool,
    /// Values that are listed, but left blank.
    pub blank: Vec<bool>,
}

impl Heat {
    pub fn new(names: [&'static str; 3], rows: Vec<String>, values: Vec<f64>, shading: Shading) -> Box<Self> {
        let reach = values.iter().fold(0.0, |reach: f64, value| reach.max(value.abs()));
        Box::new(Self {
            names,
            rows,
            values,
            shading,
            reach,
            by_root: true,
            as_lanes: false,
            blank: Vec::new(),
        })
    }

    fn width(&self) -> usize {
        self.values.len() / self.rows.len().max(1)
    }

    /// The column and row of a value's cell.
    fn cell(&self, index: usize) -> [usize; 2] {
        let (row, column) = (index / self.width(), index % self.width());
        if self.as_lanes { [row % 5 * LANE + column % 8, row / 5 * LANE + column / 8] } else { [column, row] }
    }

    /// Draws the cells alone, in a box of left, top, width and height.
    pub fn draw_cells(&self, drawing: &mut Drawing, [left, top, width, height]: [f64; 4]) {
        let counts = self.cell(self.values.len().max(1) - 1).map(|last| last + 1);
        let size = [width / counts[0] as f64, height / counts[1] as f64];
        // Whole units of about a pixel are quicker to write and to parse.
        let [across, down] = size.map(|size| size.round().max(1.0) as usize);
        let gap = usize::from(across >= 5 && down >= 5);
        let square = format!("h{0}v{1}h-{0}z", across - gap, down - gap);
        let mut paths = vec![String::new(); 2 * SHADES + 1];
        let is_solid = gap == 0 && !self.as_lanes;
        if is_solid {
            paths[0] = format!("M0 0H{}V{}H0z", counts[0] * across, counts[1] * down);
        }
        for (index, value) in self.values.iter().enumerate() {
            let [column, row] = self.cell(index);
            let share = (value.abs() / self.reach).min(1.0);
            let shade = (if self.by_root { share.sqrt() } else { share } * SHADES as f64).round() as usize;
            let is_blank = shade == 0 || *value == 0.0 || self.blank.get(index) == Some(&true);
            let path = if is_blank { 0 } else { shade + if *value < 0.0 { SHADES } else { 0 } };
            if path > 0 || !is_solid {
                _ = write!(paths[path], "M{} {}{square}", column * across, row * down);
            }
            let corner = [left + column as f64 * size[0], top + row as f64 * size[1]];
            drawing.spots.push(Spot([corner[0], corner[1], size[0] - gap as f64, size[1] - gap as f64]));
        }
        let inks = match self.shading {
            Shading::Bits(..) => [Ink::Plain, Ink::Faint],
            Shading::Signed(sides) => sides.map(|(ink, _)| ink),
        };
        let transform = format!(
            "matrix({:.4} 0 0 {:.4} {left:.1} {top:.1})",
            size[0] / across as f64,
            size[1] / down as f64
        );
        for (path, d) in paths.into_iter().enumerate() {
            let (ink, opacity) = match path.checked_sub(1) {
                None => (Ink::Faint, 0.7),
                Some(path) => (inks[path / SHADES], 0.08 + 0.92 * (path % SHADES + 1) as f64 / SHADES as f64),
            };
            drawing.scaled_path(ink, "cells", opacity, d, Some(transform.clone()));
        }
    }

    fn draw_rows(&self, drawing: &mut Drawing) {
        let (width, rows) = (drawing.width - GUTTER, self.rows.len() as f64);
        let row = (width / self.width() as f64)
            .max(width / 9.0 / rows)
            .clamp(LABEL_HEIGHT, 26.0)
            .min(MAX_HEIGHT / rows);
        self.draw_cells(drawing, [GUTTER, 0.0, width, row * rows]);
        let every = ((LABEL_HEIGHT / row).ceil() as usize).next_power_of_two();
        for (index, label) in self.rows.iter().enumerate().step_by(every) {
            drawing.label([GUTTER - 6.0, ((index as f64 + 0.5) * row).max(5.0)], "end", label);
        }
        let axis = Axis::whole(self.names[1], 0, self.width().max(1) - 1);
        for (value, label) in axis.ticks(drawing.width / 64.0) {
            drawing.label([GUTTER + axis.share(value) * width, row * rows + 11.0], "middle", &label);
        }
        let names = format!("across: {} · down: {}", self.names[1], self.names[0]);
        drawing.label([GUTTER + width / 2.0, row * rows + 27.0], "middle", &names);
        drawing.height = row * rows + 33.0;
    }

    fn draw_lanes(&self, drawing: &mut Drawing) {
        let side = (drawing.width - GUTTER).min(400.0);
        self.draw_cells(drawing, [GUTTER, 0.0, side, side]);
        for lane in 0..5 {
            let middle = side * (lane * LANE + 4) as f64 / (5 * LANE - 1) as f64;
            drawing.label([GUTTER - 6.0, middle], "end", &format!("y = {lane}"));
            drawing.label([GUTTER + middle, side + 11.0], "middle", &format!("x = {lane}"));
        }
        drawing.height = side + 18.0;
    }
}

impl Plot for Heat {
    fn draw(&self, drawing: &mut Drawing) {
        if self.as_lanes {
            self.draw_lanes(drawing)
        } else {
            self.draw_rows(drawing)
        }
        let keys: Vec<_> = match self.shading {
            Shading::Bits(set, clear) => {
                vec![(Key::Block(Ink::Plain), set.into()), (Key::Block(Ink::Faint), clear.into())]
            }
            Shading::Signed(sides) => (sides.into_iter().zip([self.reach, -self.reach]))
                .map(|((ink, meaning), end)| (Key::Ramp(ink), format!("{meaning}, to {}", short(end, 2))))
                .chain(self.blank.contains(&true).then(|| (Key::Block(Ink::Faint), "within noise".into())))
                .collect(),
        };
        drawing.legend(GUTTER, keys);
    }

    fn columns(&self) -> Vec<&str> {
        self.names.into()
    }

    fn row(&self, spot: usize) -> Vec<Cell> {
        let Some(value) = self.values.get(spot) else { return Vec::new() };
        let (row, column) = (spot / self.width(), spot % self.width());
        vec![Cell::Text(self.rows[row].clone()), Cell::Number(column as f64), Cell::Number(*value)]
    }
}
