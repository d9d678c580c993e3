//! Figures as data. Each draws itself as SVG for a given width, and lists its values.

mod chart;
mod drawing;
mod heat;
mod intervals;
mod scale;

use std::rc::Rc;

pub use chart::{Chart, Point, Series, Style};
pub use drawing::{Drawing, Ink, Key, Spot};
pub use heat::{Heat, Shading};
pub use intervals::Intervals;
pub use scale::{Axis, short};

/// Room for the labels at the left. It is the same in every plot, so that their columns line up.
const GUTTER: f64 = 46.0;

pub trait Plot {
    /// Adds its marks, its legend, and one spot for each of its values.
    fn draw(&self, drawing: &mut Drawing);
    /// The names of what [`Self::row`] gives.
    fn columns(&self) -> Vec<&str>;
    /// The value at a spot, and what it is a value of.
    fn row(&self, spot: usize) -> Vec<Cell>;
}

pub enum Cell {
    Text(String),
    Number(f64),
}

/// A plot as a component's property. An equal one is not drawn again.
#[derive(Clone, PartialEq)]
pub enum Shared {
    Chart(Rc<Chart>),
    Heat(Rc<Heat>),
    Intervals(Rc<Intervals>),
}

macro_rules! as_property {
    ($($plot:ident),+) => {
        $(impl yew::html::IntoPropValue<Shared> for Box<$plot> {
            fn into_prop_value(self) -> Shared {
                Shared::$plot(self.into())
            }
        })+

        impl std::ops::Deref for Shared {
            type Target = dyn Plot;
            fn deref(&self) -> &Self::Target {
                match self { $(Self::$plot(plot) => &**plot,)+ }
            }
        }
    };
}
as_property!(Chart, Heat, Intervals);

impl Shared {
    /// One spot in words.
    pub fn describe(&self, spot: usize) -> String {
        let named = self.columns().into_iter().zip(self.row(spot)).map(|(name, cell)| match cell {
            Cell::Text(text) if text.is_empty() => None,
            Cell::Text(text) => Some(format!("{name}: {text}")),
            Cell::Number(number) => Some(format!("{name}: {}", short(number, 4))),
        });
        named.flatten().collect::<Vec<_>>().join(" · ")
    }

    /// So many spots as CSV.
    pub fn csv(&self, spots: usize) -> String {
        let field = |cell: Cell| match cell {
            Cell::Number(number) => number.to_string(),
            Cell::Text(text) => ndlab_core::notation::csv_text(&text),
        };
        let header = self.columns().into_iter().map(|name| Cell::Text(name.into())).collect();
        let rows = [header].into_iter().chain((0..spots).map(|spot| self.row(spot)));
        rows.map(|row: Vec<_>| row.into_iter().map(field).collect::<Vec<_>>().join(",") + "\n").collect()
    }
}
