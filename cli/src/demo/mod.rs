//! `davit demo`, which calls the runtime directly and so needs no ICD loader.

mod examples;

use std::io::{Write, stdout};
use std::sync::Arc;
use std::time::Instant;

use davit_runtime::{Context, Device, Kernel, Memory, NdRange, Order, Program, Queue};

use self::examples::{EXAMPLES, Example};
use crate::Outcome;

const LAUNCHES: usize = 10;

pub fn demo() -> Outcome<()> {
    let started = Instant::now();
    let device = Device::root();
    let context = Context::new(device);
    let program = Program::from_source(&context, include_bytes!("kernels.cl").into());
    program.build(&[], "")?;
    let built = milliseconds_since(started);
    let bench = Bench { queue: Queue::new(&context, device, 0)?, context, program };

    let mut out = stdout();
    writeln!(out, "{}, with {} compute units", device.name(), device.units())?;
    writeln!(out, "The program built in {built:.1} ms. A kernel's first launch also makes its machine code.\n")?;
    writeln!(out, "{:<16}{:>12}{:>12}  speed", "kernel", "first, ms", "best, ms")?;
    for example in EXAMPLES {
        let (first, best) = bench.time(example)?;
        let speed = example.work * example.elements() as f64 / best * 1e3;
        writeln!(out, "{:<16}{first:>12.2}{best:>12.2}  {speed:.1} {}", example.kernel, example.unit)?;
    }
    Ok(writeln!(out, "\nEvery kernel's results match plain Rust's.")?)
}

fn milliseconds_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1e3
}

struct Bench {
    context: Arc<Context>,
    queue: Arc<Queue>,
    program: Arc<Program>,
}

impl Bench {
    /// Checks a kernel, and gives the times of its first launch and its fastest.
    fn time(&self, example: &Example) -> Outcome<(f64, f64)> {
        let (kernel, inputs) = (Kernel::new(&self.program, example.kernel)?, example.make_inputs());
        let mut output = vec![f32::NAN; example.elements()];
        let buffers = [&output].into_iter().chain(&inputs).map(|contents| self.buffer(contents));
        let buffers = buffers.collect::<Outcome<Vec<_>>>()?;
        for (index, buffer) in (0..).zip(&buffers) {
            kernel.set_memory(index, Some(buffer))?;
        }
        kernel.set_bytes(buffers.len() as _, &(example.n as i32).to_ne_bytes())?;

        let global = [0, 1, 2].map(|dimension| if dimension < example.dimensions { example.n as u64 } else { 1 });
        let range = NdRange { dimensions: example.dimensions, offset: [0; 3], global, local: example.local };
        let launch = || -> Outcome<f64> {
            let started = Instant::now();
            // SAFETY: every buffer has an element for each work-item, and no kernel goes beyond that.
            self.queue.enqueue(unsafe { self.queue.launch(&kernel, &range) }?, Order::default())?;
            self.queue.finish()?;
            Ok(milliseconds_since(started))
        };
        let times = (0..LAUNCHES).map(|_| launch()).collect::<Outcome<Vec<_>>>()?;
        self.queue.read(&buffers[0], 0, bytemuck::cast_slice_mut(&mut output))?;
        example.check(&inputs, &output)?;
        Ok((times[0], times.into_iter().fold(f64::INFINITY, f64::min)))
    }

    fn buffer(&self, contents: &[f32]) -> Outcome<Arc<Memory>> {
        let buffer = Memory::buffer(&self.context, size_of_val(contents))?;
        self.queue.write(&buffer, 0, bytemuck::cast_slice(contents))?;
        Ok(buffer)
    }
}

impl Example {
    fn elements(&self) -> usize {
        self.n.pow(self.dimensions)
    }

    /// Numbers scattered between 0 and 1.
    fn make_inputs(&self) -> Vec<Vec<f32>> {
        let mut numbers = (0_u32..).map(|index| (index.wrapping_mul(2_654_435_761) >> 8) as f32 / (1 << 24) as f32);
        (0..self.inputs).map(|_| numbers.by_ref().take(self.elements()).collect()).collect()
    }

    fn check(&self, inputs: &[Vec<f32>], output: &[f32]) -> Result<(), String> {
        let is_right = |&(index, got): &(usize, &f32)| {
            let expected = (self.expected)(inputs, self.n, index);
            (got - expected).abs() <= 1e-4 * expected.abs().max(1.0)
        };
        let wrong = output.len() - output.iter().enumerate().filter(is_right).count();
        if wrong as f64 > self.outliers * output.len() as f64 {
            return Err(format!("{} gave {wrong} wrong values of {}", self.kernel, output.len()));
        }
        Ok(())
    }
}
