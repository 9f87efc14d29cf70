//! Shows how build time grows with the size of a source, by building generated ones at two sizes.
//!
//! `cargo run --release -p davit-conformance --bin scaling [SIZE [SHAPE…]]`
//!
//! The times are the process's CPU time, each the best of a few tries.

use std::time::Duration;

use davit_conformance::{Program, args};

const GROWTH: usize = 10;
const TRIES: usize = 3;

/// Makes the text before a kernel, and statements that update its `x` and `y`, from a number of repetitions.
type Shape = fn(usize) -> (String, String);

const SHAPES: &[(&str, Shape)] = &[
    ("functions", |count| {
        let function = |i| format!("uint f{i}(uint x, uint y) {{ return x > {i}u ? x * y + {i}u : x ^ y; }}\n");
        (repeat(count, function), repeat(count, |i| format!("x = f{i}(x, y);\n")))
    }),
    ("kernels", |count| {
        let kernel = |i| format!("kernel void k{i}(global uint *p) {{ p[get_global_id(0)] += {i}; }}\n");
        (repeat(count, kernel), String::new())
    }),
    ("arithmetic", |count| statements(count, |i| format!("x = x * {i}u + (y >> 3); y ^= x + {i}u;\n"))),
    ("variables", |count| {
        statements(count, |i| format!("uint v{i} = x * y + {i}u; if (v{i} & 4) v{i} ^= y; x += v{i};\n"))
    }),
    ("branches", |count| statements(count, |i| format!("if (x & {i}u) p[id] = y += x; else x = x * 3 + {i}u;\n"))),
    ("loops", |count| statements(count, |i| format!("for (uint i = 0; i < (x & 3); i++) y = y * 5 + {i}u; x += y;\n"))),
    ("memory", |count| statements(count, |i| format!("x += p[(y + {i}u) & 63]; p[id] = x; y ^= x;\n"))),
    ("built-ins", |count| {
        statements(count, |i| format!("x = rotate(x, y) + (uint)sqrt((float)y); y += min(x, {i}u);\n"))
    }),
    ("barriers", |count| {
        statements(count, |i| {
            format!("p[id] = x + {i}u; barrier(CLK_GLOBAL_MEM_FENCE); x += p[id ^ 1]; barrier(CLK_GLOBAL_MEM_FENCE);\n")
        })
    }),
    ("cases", |count| {
        let cases = repeat(count, |i| format!("case {i}: x = x * {i}u + y; break;\n"));
        (String::new(), format!("switch (y) {{ {cases} }}"))
    }),
];

fn repeat(count: usize, text: impl Fn(usize) -> String) -> String {
    (1..=count).map(text).collect()
}

fn statements(count: usize, text: impl Fn(usize) -> String) -> (String, String) {
    (String::new(), repeat(count, text))
}

fn cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for the one write that the call makes.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Milliseconds in `clBuildProgram`, and from then to the first result, which includes making the machine code.
fn measure(shape: Shape, count: usize) -> [f64; 2] {
    let (before, body) = shape(count);
    let once = |_| {
        // A constant that differs each time defeats any cache.
        let salt = cpu_time().subsec_nanos();
        let source = format!(
            "{before}kernel void k(global uint *p) {{
                uint id = get_global_id(0), x = p[id], y = id + {salt}u;
                {body}
                p[id] = x + y;
            }}"
        );
        let start = cpu_time();
        let program = Program::build(&source);
        let built = cpu_time();
        program.run("k", davit_conformance::Range::new(64).local(64), args![&mut [1_u32; 64]]);
        [built - start, cpu_time() - built].map(|time| time.as_secs_f64() * 1e3)
    };
    (0..TRIES).map(once).fold([f64::INFINITY; 2], |best, time| [best[0].min(time[0]), best[1].min(time[1])])
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let size = arguments.first().map_or(500, |size| size.parse().expect("the size is a number"));
    let chosen = arguments.get(1..).unwrap_or_default();
    println!("{size} and {} repetitions, in ms", size * GROWTH);
    println!("{:12}{:>28}{:>28}{:>12}", "shape", "build", "first launch", "both");
    for &(name, shape) in SHAPES.iter().filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|c| c == name)) {
        let (small, large) = (measure(shape, size), measure(shape, size * GROWTH));
        let [build, launch] = [0, 1].map(|i| format!("{:.1} {:8.1} {:5.1}x", small[i], large[i], large[i] / small[i]));
        println!("{name:12}{build:>28}{launch:>28}{:11.1}x", (large[0] + large[1]) / (small[0] + small[1]));
    }
}
