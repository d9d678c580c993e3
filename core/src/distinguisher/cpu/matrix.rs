//! A safe face for `gemm`.

/// A dense matrix, or its transpose.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    values: &'a [f32],
    /// Rows and columns. Their product is the number of values.
    shape: [usize; 2],
    strides: [isize; 2],
}

impl<'a> Matrix<'a> {
    /// `values` as rows of `columns`.
    pub fn new(values: &'a [f32], columns: usize) -> Self {
        assert!(values.len().is_multiple_of(columns));
        Self { values, shape: [values.len() / columns, columns], strides: [columns as isize, 1] }
    }

    /// The same values, with rows and columns exchanged.
    pub fn transposed(mut self) -> Self {
        self.shape.reverse();
        self.strides.reverse();
        self
    }

    /// Writes `self × right` row by row to `product`, or adds it there. It runs on this thread.
    #[expect(unsafe_code)]
    pub fn multiply(self, right: Matrix, product: &mut [f32], add: bool) {
        let ([rows, depth], [right_rows, columns]) = (self.shape, right.shape);
        assert!(depth == right_rows && product.len() == rows * columns);
        // SAFETY: a `Matrix`'s shape and strides cover exactly its slice, the assertion shows the
        // same of `product`, and the exclusive borrow keeps `product` apart from the factors.
        unsafe {
            gemm::gemm(
                rows,
                columns,
                depth,
                product.as_mut_ptr(),
                1,
                columns as isize,
                add,
                self.values.as_ptr(),
                self.strides[1],
                self.strides[0],
                right.values.as_ptr(),
                right.strides[1],
                right.strides[0],
                1.0,
                1.0,
                false,
                false,
                false,
                gemm::Parallelism::None,
            );
        }
    }
}

/// Writes the transpose of `source`, whose rows are `columns` long.
pub fn transpose(source: &[f32], columns: usize, target: &mut [f32]) {
    // Bands of one cache line, so that each line of the target is written once.
    const BAND: usize = 16;
    let rows = source.len() / columns;
    for (band, first) in source.chunks(BAND * columns).zip((0..).step_by(BAND)) {
        for column in 0..columns {
            for (value, row) in target[column * rows + first..].iter_mut().zip(band.chunks_exact(columns)) {
                *value = row[column];
            }
        }
    }
}
