//! The launch of each kernel in kernels.cl, and what it should give.

/// A kernel takes its output, then its inputs, then `n`.
pub struct Example {
    pub kernel: &'static str,
    pub n: usize,
    /// With two, the range is `n` by `n`.
    pub dimensions: u32,
    pub local: Option<[u64; 3]>,
    pub inputs: usize,
    /// One element of the output, given the inputs, `n` and its index.
    pub expected: fn(&[Vec<f32>], usize, usize) -> f32,
    /// The share of the elements that may be wrong, because rounding decides a branch.
    pub outliers: f64,
    /// How much work each element is, in millions or thousands of millions of what `unit` counts.
    pub work: f64,
    pub unit: &'static str,
}

pub const EXAMPLES: &[Example] = &[
    Example {
        kernel: "saxpy",
        n: 1 << 22,
        dimensions: 1,
        local: None,
        inputs: 2,
        expected: |inputs, _, i| 3.0 * inputs[0][i] + inputs[1][i],
        outliers: 0.0,
        work: 12e-9,
        unit: "GB/s",
    },
    Example {
        kernel: "mandelbrot",
        n: 768,
        dimensions: 2,
        local: None,
        inputs: 0,
        expected: escape_steps,
        outliers: 0.005,
        work: 1e-6,
        unit: "million pixels/s",
    },
    Example {
        kernel: "matrix_product",
        n: 512,
        dimensions: 2,
        local: Some([16, 16, 1]),
        inputs: 2,
        expected: |inputs, n, i| (0..n).map(|k| inputs[0][i / n * n + k] * inputs[1][k * n + i % n]).sum(),
        outliers: 0.0,
        work: 2.0 * 512e-9,
        unit: "GFLOP/s",
    },
    Example {
        kernel: "damped_wave",
        n: 1 << 21,
        dimensions: 1,
        local: None,
        inputs: 1,
        expected: |inputs, _, i| (-inputs[0][i]).exp() * (20.0 * inputs[0][i]).cos(),
        outliers: 0.0,
        work: 1e-6,
        unit: "million samples/s",
    },
];

fn escape_steps(_: &[Vec<f32>], n: usize, index: usize) -> f32 {
    let scale = 3.0 / n as f32;
    let c = ((index % n) as f32 * scale - 2.0, (index / n) as f32 * scale - 1.5);
    let orbit = std::iter::successors(Some((0.0, 0.0)), |(x, y)| Some((x * x - y * y + c.0, 2.0 * x * y + c.1)));
    orbit.take(256).take_while(|(x, y)| x * x + y * y <= 4.0).count() as f32
}
