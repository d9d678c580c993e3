//! Builds a graph with Rust's operators. The first axis of every value is the free one of samples.

use std::{
    cell::RefCell,
    ops::{Add, Mul, Sub},
};

use prost::Message;

use super::messages::{
    self, Attribute, Dimension, FLOAT, INT64, Node, Shape, Tensor, TensorType, Type, ValueInfo,
};

/// ONNX 1.12's, which runtimes since 2022 read.
const IR_VERSION: i64 = 8;
const OPERATOR_SET: i64 = 17;

#[derive(Default)]
pub struct Graph {
    message: RefCell<messages::Graph>,
    names: RefCell<Vec<String>>,
}

#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub graph: &'a Graph,
    index: usize,
}

pub fn int(name: &str, value: i64) -> Attribute {
    Attribute { name: name.into(), i: Some(value), ints: Vec::new(), kind: messages::INT_ATTRIBUTE }
}

pub fn ints(name: &str, values: &[i64]) -> Attribute {
    Attribute { name: name.into(), i: None, ints: values.into(), kind: messages::INTS_ATTRIBUTE }
}

fn floats_per_sample(name: &str, shape: &[usize]) -> ValueInfo {
    let fixed = shape.iter().map(|size| Dimension { dim_value: Some(*size as i64), dim_param: None });
    let dim =
        [Dimension { dim_value: None, dim_param: Some("samples".into()) }].into_iter().chain(fixed).collect();
    let tensor_type = Some(TensorType { elem_type: FLOAT, shape: Some(Shape { dim }) });
    ValueInfo { name: name.into(), kind: Some(Type { tensor_type }) }
}

impl Graph {
    fn value(&self, name: impl FnOnce(usize) -> String) -> Value<'_> {
        let index = self.names.borrow().len();
        self.names.borrow_mut().push(name(index));
        Value { graph: self, index }
    }

    pub fn input(&self, name: &str, shape: &[usize]) -> Value<'_> {
        self.message.borrow_mut().input.push(floats_per_sample(name, shape));
        self.value(|_| name.into())
    }

    fn constant(&self, shape: &[usize], tensor: Tensor) -> Value<'_> {
        let (value, dims) =
            (self.value(|index| format!("constant{index}")), shape.iter().map(|size| *size as i64).collect());
        self.message.borrow_mut().initializer.push(Tensor { name: value.name(), dims, ..tensor });
        value
    }

    pub fn floats(&self, shape: &[usize], values: impl IntoIterator<Item = f32>) -> Value<'_> {
        self.constant(
            shape,
            Tensor { data_type: FLOAT, float_data: values.into_iter().collect(), ..Tensor::default() },
        )
    }

    pub fn integers(&self, values: impl IntoIterator<Item = i64>) -> Value<'_> {
        let int64_data: Vec<_> = values.into_iter().collect();
        self.constant(&[int64_data.len()], Tensor { data_type: INT64, int64_data, ..Tensor::default() })
    }

    pub fn node(&self, operator: &str, inputs: &[Value], attribute: Vec<Attribute>) -> Value<'_> {
        let (value, input) = (
            self.value(|index| format!("{operator}{index}")),
            inputs.iter().map(|input| input.name()).collect(),
        );
        self.message.borrow_mut().node.push(Node {
            input,
            output: value.name(),
            op_type: operator.into(),
            attribute,
        });
        value
    }

    pub fn concat(&self, axis: i64, parts: &[Value]) -> Value<'_> {
        self.node("Concat", parts, vec![int("axis", axis)])
    }

    /// The file, with these named `outputs`, and the model's `card` in its metadata.
    pub fn finish(&self, outputs: &[(&str, Value)], title: &str, card: String) -> Vec<u8> {
        let mut graph = messages::Graph { name: title.into(), ..self.message.take() };
        for (name, value) in outputs {
            graph.node.push(Node {
                input: vec![value.name()],
                output: (*name).into(),
                op_type: "Identity".into(),
                attribute: Vec::new(),
            });
            graph.output.push(floats_per_sample(name, &[]));
        }
        let model = messages::Model {
            ir_version: IR_VERSION,
            producer_name: "ndlab".into(),
            producer_version: env!("CARGO_PKG_VERSION").into(),
            graph: Some(graph),
            opset_import: Some(messages::OperatorSet { version: OPERATOR_SET }),
            metadata_props: Some(messages::Entry { key: "ndlab".into(), value: card }),
        };
        model.encode_to_vec()
    }
}

impl Value<'_> {
    fn name(self) -> String {
        self.graph.names.borrow()[self.index].clone()
    }

    /// An operator of one operand.
    pub fn apply(self, operator: &str) -> Self {
        self.graph.node(operator, &[self], Vec::new())
    }

    /// To this shape after the first axis, which takes up the rest.
    pub fn reshape(self, shape: &[usize]) -> Self {
        let shape = self.graph.integers([-1].into_iter().chain(shape.iter().map(|size| *size as i64)));
        self.graph.node("Reshape", &[self, shape], Vec::new())
    }

    /// With the last two of three axes swapped.
    pub fn transposed(self) -> Self {
        self.graph.node("Transpose", &[self], vec![ints("perm", &[0, 2, 1])])
    }

    pub fn gather(self, axis: i64, indices: Self) -> Self {
        self.graph.node("Gather", &[self, indices], vec![int("axis", axis)])
    }

    pub fn pick(self, axis: i64, indices: impl Iterator<Item = usize>) -> Self {
        self.gather(axis, self.graph.integers(indices.map(|index| index as i64)))
    }

    /// A word's so many `bits`, along the last axis, rotated to the left.
    pub fn rotated(self, by: u32, bits: usize) -> Self {
        self.pick(-1, (0..bits).map(|bit| (bit + bits - by as usize) % bits))
    }

    pub fn matmul(self, other: Self) -> Self {
        self.graph.node("MatMul", &[self, other], Vec::new())
    }

    pub fn sum(self, axis: i64) -> Self {
        self.graph.node("ReduceSum", &[self, self.graph.integers([axis])], Vec::new())
    }

    pub fn mean(self, axis: i64) -> Self {
        self.graph.node("ReduceMean", &[self], vec![ints("axes", &[axis])])
    }

    pub fn max(self, axis: i64) -> Self {
        self.graph.node("ReduceMax", &[self], vec![ints("axes", &[axis])])
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident),+) => {$(
        impl $trait for Value<'_> {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                self.graph.node(stringify!($trait), &[self, other], Vec::new())
            }
        }

        impl $trait<f32> for Value<'_> {
            type Output = Self;
            fn $method(self, other: f32) -> Self {
                self.$method(self.graph.floats(&[], [other]))
            }
        }
    )+};
}
operators!(Add add, Sub sub, Mul mul);
