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
}
