//! Values as a product reads them, and as they wait in memory between sweeps.
//!
//! In half precision a 32-bit lane holds two bf16 values, which one instruction multiplies by two
//! others and sums. In full precision packing is a copy.

use super::{
    PANEL,
    buffer::{LINE, Scratch},
    vector::{Lanes, Simd, Vector, with_simd},
};
use crate::device::Precision;

const HIGH_HALF: u32 = 0xffff_0000;

/// Padded rows of values.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Floats(&'a [f32]),
    /// One bit a value, and the value of a clear bit. A set one is 1.
    Bits(&'a [u32], f32),
}

impl Source<'_> {
    /// The values from `at` on, which is a multiple of [`PANEL`].
    pub fn from(self, at: usize) -> Self {
        match self {
            Self::Floats(values) => Self::Floats(&values[at..]),
            Self::Bits(words, clear) => Self::Bits(&words[at / 32..], clear),
        }
    }

    /// The vector at `offset` within the `panel`th [`PANEL`] of values.
    #[inline(always)]
    fn read<S: Simd>(self, simd: S, panel: usize, offset: usize) -> Vector<S> {
        const MASKS: [u32; 32] = {
            let (mut masks, mut bit) = ([0; 32], 0);
            while bit < 32 {
                masks[bit] = 1 << bit;
                bit += 1;
            }
            masks
        };
        match self {
            Self::Floats(values) => simd.load(&values.as_chunks::<PANEL>().0[panel], offset),
            Self::Bits(words, clear) => {
                let masks = S::as_simd_u32s(&MASKS[offset..]).0[0];
                let is_set = simd.equal_u32s(simd.and_u32s(simd.splat_u32s(words[panel]), masks), masks);
                Vector(simd.select_f32s(is_set, simd.splat_f32s(1.0), simd.splat_f32s(clear)), simd)
            }
        }
    }
}

/// Rounds both to bf16, and puts `low` in the low half of each lane.
#[inline(always)]
fn pair<S: Simd>(low: Vector<S>, high: Vector<S>) -> Vector<S> {
    let (simd, half_step) = (low.1, low.1.splat_u32s(0x8000));
    let low = simd.wrapping_dyn_shr_u32s(simd.add_u32s(low.bits(), half_step), simd.splat_u32s(16));
    let high = simd.and_u32s(simd.add_u32s(high.bits(), half_step), simd.splat_u32s(HIGH_HALF));
    Vector::from_bits(simd, simd.or_u32s(low, high))
}

/// Packed rows, `stride` lanes apart.
pub struct Packed {
    pub lanes: Scratch,
    pub stride: usize,
}

impl Packed {
    fn new(rows: usize, len: usize) -> Self {
        // Rows that lie a multiple of 1 KiB apart would compete for a few sets of the cache.
        let stride = len + if len.is_multiple_of(256) { LINE } else { 0 };
        Self { lanes: Scratch::new(rows * stride), stride }
    }

    /// For a sum along each of the `rows` of `len` values.
    pub fn along(source: Source, rows: usize, len: usize, precision: Precision) -> Self {
        let lanes = len / precision.per_lane();
        let mut packed = Self::new(rows, lanes);
        if packed.stride == lanes {
            pack(source, precision, &mut packed.lanes);
        } else {
            for (row, target) in packed.lanes.chunks_mut(packed.stride).enumerate() {
                pack(source.from(row * len), precision, &mut target[..lanes]);
            }
        }
        packed
    }

    /// For a sum over the rows: in half precision, each two rows become one.
    pub fn across(source: Source, rows: usize, len: usize, precision: Precision) -> Self {
        if precision == Precision::Full {
            return Self::along(source, rows, len, precision);
        }
        let mut packed = Self::new(rows.div_ceil(2), len);
        let (stride, panels) = (packed.stride, len / PANEL);
        with_simd!(simd => for (target, row) in packed.lanes.chunks_mut(stride).zip((0..).step_by(2)) {
                    let (source, rows, panels) = (source, rows, panels);
        for (target, panel) in target[..len].as_chunks_mut::<PANEL>().0.iter_mut().zip(row * panels..) {
                        for at in simd.starts(PANEL) {
                            let second = if row + 1 < rows { source.read(simd, panel + panels, at) } else { simd.splat(0.0) };
                            pair(source.read(simd, panel, at), second).store(target, at);
                        }
                    }
                });
        packed
    }
}

/// Fills `lanes`. In half precision a value shares its lane with the one half a [`PANEL`] later.
pub fn pack(source: Source, precision: Precision, lanes: &mut [f32]) {
    with_simd!(simd => {
        #[expect(clippy::redundant_locals, reason = "a copy lets the compiler tell its kind outside the loops")]
        let source = source;
        if precision == Precision::Full {
            for (panel, target) in lanes.as_chunks_mut::<PANEL>().0.iter_mut().enumerate() {
                for at in simd.starts(PANEL) {
                    source.read(simd, panel, at).store(target, at);
                }
            }
        } else {
            for (panel, target) in lanes.as_chunks_mut::<{ PANEL / 2 }>().0.iter_mut().enumerate() {
                for at in simd.starts(PANEL / 2) {
                    pair(source.read(simd, panel, at), source.read(simd, panel, at + PANEL / 2)).store(target, at);
                }
            }
        }
    });
}

/// Rows that [`pack`] made.
#[derive(Clone, Copy)]
pub struct Stored<'a> {
    pub lanes: &'a [f32],
    pub precision: Precision,
}

impl<'a> Stored<'a> {
    /// The number of values.
    pub fn len(self) -> usize {
        self.lanes.len() * self.precision.per_lane()
    }

    /// The vector at `at` of each row of `width` values.
    #[inline(always)]
    pub fn column<S: Simd>(self, simd: S, width: usize, at: usize) -> Column<'a, S> {
        let (at, factor, mask) = match self.precision {
            Precision::Full => (at, 1, u32::MAX),
            Precision::Half => (
                at / PANEL * (PANEL / 2) + at % (PANEL / 2),
                if at % PANEL < PANEL / 2 { 1 << 16 } else { 1 },
                HIGH_HALF,
            ),
        };
        let rows = self.lanes.chunks_exact(width / self.precision.per_lane());
        Column { simd, rows, at, factor: simd.splat_u32s(factor), mask: simd.splat_u32s(mask) }
    }

    pub fn unpack(self) -> Scratch {
        let mut values = Scratch::new(self.len());
        with_simd!(simd => for at in simd.starts(PANEL) {
            let mut column = self.column(simd, PANEL, at);
            for row in values.as_chunks_mut::<PANEL>().0 {
                let Some(value) = column.next() else { break };
                value.store(row, at);
            }
        });
        values
    }
}

/// Loops call `next` themselves: `zip` would not be inlined, and so lose the wider instructions.
pub struct Column<'a, S: Simd> {
    simd: S,
    rows: std::slice::ChunksExact<'a, f32>,
    at: usize,
    /// These two take a lane's low half, its high half or all of it, without a branch.
    factor: S::u32s,
    mask: S::u32s,
}

impl<S: Simd> Iterator for Column<'_, S> {
    type Item = Vector<S>;

    #[inline(always)]
    fn next(&mut self) -> Option<Vector<S>> {
        let (simd, lanes) = (self.simd, self.simd.load(self.rows.next()?, self.at));
        Some(Vector::from_bits(simd, simd.and_u32s(simd.mul_u32s(lanes.bits(), self.factor), self.mask)))
    }
}

/// The lanes of a packed row that hold any of its `channels`.
pub fn depth(channels: usize, precision: Precision) -> usize {
    let each = PANEL / precision.per_lane();
    channels / PANEL * each + (channels % PANEL).min(each)
}

/// Packs one [`PANEL`] of a matrix's columns, from column `first`, to be the right-hand factor of
/// rows that [`pack`] made. The matrix's rows are `columns` long.
pub fn pack_panel(matrix: &[f32], columns: usize, first: usize, precision: Precision, lanes: &mut [f32]) {
    let width = PANEL.min(columns - first);
    let row = |index: usize| {
        let values = matrix.get(index * columns + first..index * columns + first + width).unwrap_or_default();
        values
            .try_into()
            .unwrap_or_else(|_| std::array::from_fn(|at| values.get(at).map_or(0.0, |value| *value)))
    };
    with_simd!(simd => for (lane, target) in lanes.as_chunks_mut::<PANEL>().0.iter_mut().enumerate() {
        if precision == Precision::Full {
            *target = row(lane);
            continue;
        }
        let index = lane / (PANEL / 2) * PANEL + lane % (PANEL / 2);
        let (low, high): ([f32; PANEL], [f32; PANEL]) = (row(index), row(index + PANEL / 2));
        for at in simd.starts(PANEL) {
            pair(simd.load(&low, at), simd.load(&high, at)).store(target, at);
        }
    });
}
