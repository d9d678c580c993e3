//! Adam with Keras's constants, on all of a network's weights as one vector.

use burn::tensor::Tensor;

const BETA_1: f64 = 0.9;
const BETA_2: f64 = 0.999;
const EPSILON: f64 = 1e-7;

#[derive(Debug)]
pub struct Adam {
    /// The running means of the gradient and of its square.
    moments: Option<[Tensor<1>; 2]>,
    steps: f64,
}

impl Adam {
    pub fn new() -> Self {
        Self { moments: None, steps: 0.0 }
    }

    /// What to subtract from the weights.
    pub fn change(&mut self, gradient: Tensor<1>, rate: f64) -> Tensor<1> {
        // Taking the moments leaves them unshared, so that they are updated in place.
        let [mean, square] =
            self.moments.take().unwrap_or_else(|| [gradient.zeros_like(), gradient.zeros_like()]);
        let square = square * BETA_2 + gradient.clone().square() * (1.0 - BETA_2);
        let mean = mean * BETA_1 + gradient * (1.0 - BETA_1);
        self.moments = Some([mean.clone(), square.clone()]);
        self.steps += 1.0;
        let unbiased = rate * (1.0 - BETA_2.powf(self.steps)).sqrt() / (1.0 - BETA_1.powf(self.steps));
        mean * unbiased / (square.sqrt() + EPSILON)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_steps_follow_the_formula() {
        let (mut adam, device) = (Adam::new(), burn::tensor::Device::flex());
        let mut step =
            |gradient: f32| adam.change(Tensor::from_floats([gradient], &device), 0.1).into_scalar::<f32>();
        assert!((step(3.0) - 0.1).abs() < 1e-6);
        // The moments are 0.17 / 0.19 and 0.009991 / 0.001999.
        assert!((step(-1.0) - 0.040_021_9).abs() < 1e-6);
    }
}
