//! A batch as the device holds it: in one buffer, since each upload has a fixed cost.
//!
//! The buffer has the packed bits, or else each cell's pattern and then each link, at 16 bits.
//! In training a byte for each label follows.

use burn::{
    cubecl::{self, bytes::Bytes, prelude::*},
    tensor::{Device, Tensor},
};

use super::launch::primitive;
use crate::distinguisher::input::Input;

#[derive(Debug, Clone)]
pub struct Packed {
    pub samples: usize,
    /// Its 32-bit words, which are not floats.
    pub words: Tensor<1>,
    /// For an input of bits, the value of a clear one.
    pub clear: Option<i8>,
    /// The byte at which the labels start.
    pub labels_at: usize,
}

impl Packed {
    pub fn upload(input: &Input, labels: &[bool], device: &Device) -> Self {
        let (bytes, labels_at) = pack(input, labels);
        let clear = if let Input::Bits(bits) = input { Some(bits.clear as i8) } else { None };
        let words = Tensor::empty([bytes.len() / 4], device);
        write(&words, bytes);
        Self { samples: input.samples(), words, clear, labels_at }
    }

    /// Overwrites the batch with another of its size.
    pub fn refill(&self, input: &Input, labels: &[bool]) {
        write(&self.words, pack(input, labels).0);
    }
}

fn write(tensor: &Tensor<1>, bytes: Vec<u8>) {
    let tensor = primitive(tensor);
    tensor.client.write(&tensor.handle, Bytes::from_bytes_vec(bytes));
}

/// The buffer, and where its labels start.
fn pack(input: &Input, labels: &[bool]) -> (Vec<u8>, usize) {
    let (values, links) = match input {
        Input::Bits(bits) => (u32::as_bytes(&bits.words), &[][..]),
        Input::Cells(cells) => (u16::as_bytes(&cells.patterns), &cells.links[..]),
    };
    let labels_at = values.len() + 2 * links.len();
    let len = (labels_at + labels.len()).next_multiple_of(4);
    let mut bytes = Vec::with_capacity(len);
    bytes.extend(values);
    bytes.extend(links.iter().flat_map(|link| [link.unknown, (link.sign + 1).cast_unsigned()]));
    bytes.extend(labels.iter().map(|real| u8::from(*real)));
    bytes.resize(len, 0);
    (bytes, labels_at)
}

/// Field `index` of the buffer, where each has so many `bits`.
#[cube]
pub fn field(words: &[u32], index: usize, #[comptime] bits: usize) -> usize {
    let each = comptime!(32 / bits);
    (words[index / each] as usize >> (index % each * bits)) & comptime!((1usize << bits) - 1)
}

/// The unknown and the sign of link `index`, in a batch of so many `cells`.
#[cube]
pub fn link(words: &[u32], cells: usize, index: usize) -> (usize, f32) {
    let both = field(words, cells + index, 16usize);
    (both % 256, (both / 256) as f32 - 1.0)
}
