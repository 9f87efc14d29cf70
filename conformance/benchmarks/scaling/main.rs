//! Shows how the cost of a first result grows with the size of a source, by building generated ones at two sizes.
//!
//! Each measurement is a process of its own. Its figures are what it adds, in CPU time and in peak
//! memory, to a process that has already run a small kernel. Each is the least of a few tries.

mod shapes;

use std::env;

use clap::Parser;
use davit_conformance::platform::{cpu_time, peak_bytes};
use davit_conformance::{Program, Range, args, command, succeed};
use shapes::{SHAPES, Source};

const GROWTH: usize = 10;

#[derive(Parser)]
struct Options {
    /// The shapes to measure; by default, all.
    shapes: Vec<String>,
    #[arg(long, default_value_t = 3)]
    tries: usize,
    /// Measures the shapes once with so many repetitions, in this process.
    #[arg(long)]
    count: Option<usize>,
}

/// Milliseconds of CPU time and MiB at the peak, so far.
fn usage() -> [f64; 2] {
    [cpu_time().as_secs_f64() * 1e3, peak_bytes() as f64 / f64::from(1 << 20)]
}

/// Builds and launches the source, and gives the usage after the build.
fn first_result(Source { before, body, others }: &Source) -> [f64; 2] {
    // A constant that differs each time defeats the cache.
    let salt = std::process::id();
    let program = Program::build(&format!(
        "{before}kernel void k(global uint *p, uint limit) {{
            local uint row[64];
            uint id = get_global_id(0), x = p[id], y = id * id + {salt}u;
            {body}
            p[id] = x + y;
        }}"
    ));
    let built = usage();
    program.run("k", Range::new(64).local(64), args![&mut [1_u32; 64], 3]);
    (1..=*others).for_each(|i| program.run(&format!("k{i}"), 1, args![&mut [1_u32]]));
    built
}

/// The time to build, the time to the first result, and the memory.
fn measure(source: &Source) -> [f64; 3] {
    first_result(&Source::default());
    let (start, built, end) = (usage(), first_result(source), usage());
    [built[0] - start[0], end[0] - start[0], end[1] - start[1]]
}

fn measure_in_child(shape: &str, count: usize) -> [f64; 3] {
    let mut child = command(env::current_exe().expect("the program has a path"));
    let printed = succeed(child.args([shape, "--count", &count.to_string()]));
    let figures: Vec<f64> = printed.split_whitespace().flat_map(str::parse).collect();
    figures.try_into().expect("the child prints three figures")
}

fn main() {
    let options = Options::parse();
    let shapes =
        SHAPES.iter().filter(|shape| options.shapes.is_empty() || options.shapes.iter().any(|it| it == shape.0));
    if let Some(count) = options.count {
        for [build, result, memory] in shapes.map(|shape| measure(&shape.2(count))) {
            println!("{build} {result} {memory}");
        }
        return;
    }
    println!("{:18}{:>6}{:>24}{:>24}{:>24}", "shape", "count", "build, ms", "first result, ms", "memory, MiB");
    for &(name, count, _) in shapes {
        let tries = |count| (0..options.tries).map(move |_| measure_in_child(name, count));
        let least =
            |count| tries(count).fold([f64::INFINITY; 3], |best, new| [0, 1, 2].map(|at| best[at].min(new[at])));
        let (small, large) = (least(count), least(count * GROWTH));
        let [build, result, memory] =
            [0, 1, 2].map(|at| format!("{:.1} {:8.1} {:5.1}x", small[at], large[at], large[at] / small[at]));
        println!("{name:18}{count:6}{build:>24}{result:>24}{memory:>24}");
    }
}
