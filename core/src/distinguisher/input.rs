//! What a network's first layer reads.

use super::{bits::Bits, cells::Cells};

#[derive(Debug, Clone)]
pub enum Input {
    Bits(Bits),
    Cells(Cells),
}

impl Input {
    pub fn samples(&self) -> usize {
        match self {
            Self::Bits(Bits { shape, .. }) | Self::Cells(Cells { shape, .. }) => shape[0],
        }
    }

    pub fn bits(&self) -> &Bits {
        let Self::Bits(bits) = self else { unreachable!("a network reads either bits or cells") };
        bits
    }

    pub fn cells(&self) -> &Cells {
        let Self::Cells(cells) = self else { unreachable!("a network reads either bits or cells") };
        cells
    }

    /// Every bit or pattern, sample after sample.
    pub fn values(&self) -> Vec<f32> {
        match self {
            Self::Bits(bits) => bits.values(),
            Self::Cells(cells) => cells.patterns.iter().map(|pattern| f32::from(*pattern)).collect(),
        }
    }

    /// Appends blank samples, up to this many.
    #[cfg(feature = "wgpu")]
    pub fn grow(&mut self, samples: usize) {
        fn stretch<T: Clone + Default>(values: &mut Vec<T>, from: usize, to: usize) {
            values.resize(values.len() / from * to, T::default());
        }
        match self {
            Self::Bits(Bits { words, shape, .. }) => {
                stretch(words, std::mem::replace(&mut shape[0], samples), samples)
            }
            Self::Cells(Cells { patterns, links, shape }) => {
                stretch(patterns, shape[0], samples);
                stretch(links, std::mem::replace(&mut shape[0], samples), samples);
            }
        }
    }
}
