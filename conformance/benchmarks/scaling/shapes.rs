//! Sources that grow in one way each.

/// Statements that update `x` and `y`, in a kernel that also has `p`, `id`, `limit` and a local `row`.
#[derive(Default)]
pub struct Source {
    /// The text before the kernel.
    pub before: String,
    pub body: String,
    /// How many more kernels, from `k1` on, are launched too.
    pub others: usize,
}

/// A name, the smaller number of repetitions, and what makes the source.
pub type Shape = (&'static str, usize, fn(usize) -> Source);

const BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE);";

pub const SHAPES: &[Shape] = &[
    ("functions", 500, |count| {
        let function = |i| format!("uint f{i}(uint x, uint y) {{ return x > {i}u ? x * y + {i}u : x ^ y; }}\n");
        Source { before: repeat(count, function), ..statements(count, |i| format!("x = f{i}(x, y);\n")) }
    }),
    ("kernels", 500, |count| {
        let kernel = |i| format!("kernel void k{i}(global uint *p) {{ p[get_global_id(0)] += {i}; }}\n");
        Source { before: repeat(count, kernel), ..Source::default() }
    }),
    ("shared-table", 30, |count| {
        let table = format!("constant uint table[] = {{ {} }};\n", repeat(1000 * count, |i| format!("{i},")));
        let kernel = |i| format!("kernel void k{i}(global uint *p) {{ *p = table[*p + {i} & 1023]; }}\n");
        Source { before: table + &repeat(count, kernel), body: String::new(), others: count }
    }),
    ("arithmetic", 500, |count| statements(count, |i| format!("x = x * {i}u + (y >> 3); y ^= x + {i}u;\n"))),
    ("variables", 500, |count| {
        statements(count, |i| format!("uint v{i} = x * y + {i}u; if (v{i} & 4) v{i} ^= y; x += v{i};\n"))
    }),
    ("branches", 500, |count| statements(count, |i| format!("if (x & {i}u) p[id] = y += x; else x = x * 3 + {i}u;\n"))),
    ("uniform-ifs", 300, |count| {
        statements(count, |i| format!("if (limit > {i}) {{ x = x * 3 + p[id + {} & 63]; p[id] = x; }}\n", i % 7))
    }),
    ("else-ifs", 300, |count| else_ifs(count, "y")),
    ("uniform-else-ifs", 300, |count| else_ifs(count, "limit")),
    ("loops", 500, |count| {
        statements(count, |i| format!("for (uint i = 0; i < (x & 3); i++) y = y * 5 + {i}u; x += y;\n"))
    }),
    ("memory", 500, |count| statements(count, |i| format!("x += p[(y + {i}u) & 63]; p[id] = x; y ^= x;\n"))),
    ("built-ins", 500, |count| {
        statements(count, |i| format!("x = rotate(x, y) + (uint)sqrt((float)y); y += min(x, {i}u);\n"))
    }),
    ("barriers", 500, |count| statements(count, exchange)),
    ("barrier-loops", 30, barrier_loops),
    ("barrier-ifs", 30, |count| statements(count, |i| format!("if (limit > {i}) {{ {} }}\n", exchange(i)))),
    ("return-then-loops", 30, |count| Source {
        body: "if (x == 9) return;\n".to_owned() + &barrier_loops(count).body,
        ..Source::default()
    }),
    ("grid-stride-loops", 30, |count| {
        statements(count, |i| {
            format!("for (uint i = id; i < limit; i += get_global_size(0)) p[i] = p[i] * 3 + {i}u;\n")
        })
    }),
    ("live-values", 50, |count| live_values(count, 2)),
    ("live-and-barriers", 50, |count| live_values(count, count)),
    ("cases", 500, |count| {
        let cases = repeat(count, |i| format!("case {i}: x = x * {i}u + y; break;\n"));
        Source { body: format!("switch (y) {{ {cases} }}"), ..Source::default() }
    }),
];

fn repeat(count: usize, text: impl Fn(usize) -> String) -> String {
    (1..=count).map(text).collect()
}

fn statements(count: usize, text: impl Fn(usize) -> String) -> Source {
    Source { body: repeat(count, text), ..Source::default() }
}

fn exchange(step: usize) -> String {
    format!("row[id] = x; {BARRIER} x += row[(id + {step}) & 63]; {BARRIER}\n")
}

fn barrier_loops(count: usize) -> Source {
    statements(count, |i| format!("for (uint i = 0; i < limit; i++) {{ {} }}\n", exchange(i)))
}

fn else_ifs(count: usize, tested: &str) -> Source {
    let arms = repeat(count, |i| format!("if ({tested} < {i}u) {{ x = x * {i}u + p[id ^ 1]; p[id] = x; }} else "));
    Source { body: arms + "x++;", ..Source::default() }
}

fn live_values(values: usize, steps: usize) -> Source {
    let made = repeat(values, |i| format!("uint v{i} = x = x * {i}u + p[(x + {i}) & 63];\n"));
    let used = repeat(values, |i| format!("x = x * 3 + v{i};\n"));
    Source { body: made + &repeat(steps, exchange) + &used, ..Source::default() }
}
