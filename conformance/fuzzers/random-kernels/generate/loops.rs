//! Kernels as people write them for a CPU: each work-item owns a row of each buffer, and loops along it.

use davit_ir::interpret::Grid;
use fastrand::Rng;

use crate::case::{Buffer, Case, Launch, Value};
use crate::marked::removable;

/// The most rounds of a loop. A row has room for three elements for each, and a margin at both ends.
const LENGTH: i32 = 160;
const MARGIN: i32 = 40;
const ROW: i32 = 3 * LENGTH + 2 * MARGIN;

const INTEGERS: [(&str, usize); 7] =
    [("uchar", 1), ("uchar", 1), ("char", 1), ("ushort", 2), ("short", 2), ("uint", 4), ("ulong", 8)];
const FLOATS: [(&str, usize); 2] = [("float", 4), ("double", 8)];

/// A variable, or a pointer to a row.
#[derive(Clone)]
struct Name {
    text: String,
    ty: &'static str,
}

struct Rows {
    rng: Rng,
    rows: Vec<Name>,
    /// What lasts from round to round.
    carried: Vec<Name>,
    /// What expressions may read.
    values: Vec<Name>,
    names: u32,
}

fn is_float(ty: &str) -> bool {
    FLOATS.iter().any(|it| it.0 == ty)
}

/// The source is marked.
pub fn generate(mut rng: Rng, is_portable: bool) -> Case {
    let items = [1, 1, 2, 3, 5, 40][rng.usize(..6)];
    let family: &[_] =
        [&INTEGERS[..], &INTEGERS[..5], &FLOATS, &[INTEGERS[0], INTEGERS[5], FLOATS[0], FLOATS[1]]][rng.usize(..4)];
    let mut this = Rows { rng, rows: Vec::new(), carried: Vec::new(), values: Vec::new(), names: 0 };
    let (mut buffers, mut arguments, mut params, mut body) = (Vec::new(), Vec::new(), String::new(), String::new());
    let mut types: Vec<(&str, usize)> = Vec::new();
    for number in 0..this.rng.usize(2..5) {
        // Sometimes two parameters are one buffer.
        let is_again = number > 0 && this.chance(15);
        let (ty, bytes) = if is_again { types[types.len() - 1] } else { this.pick(family) };
        if !is_again {
            buffers.push(Buffer::whole(&format!("all{number}"), bytes, this.data(ty, bytes, items * ROW as usize)));
        }
        types.push((ty, bytes));
        arguments.push(Value::Buffer(buffers.len() - 1));
        params += &format!("global {ty} *all{number}, ");
        let row = this.declare("row", ty);
        body += &format!("global {ty} *{} = all{number} + get_global_id(0) * {ROW} + {MARGIN};\n", row.text);
        this.rows.push(row);
    }
    if this.chance(35) {
        let (model, name) = (this.rows[0].clone(), this.name("line"));
        let Name { text, ty } = &model;
        body += &format!("{ty} {name}s[{ROW}], *{name} = {name}s + {MARGIN};\n");
        body += &format!("for (int i = -{MARGIN}; i < {ROW} - {MARGIN}; i++) {name}[i] = {text}[i];\n");
        this.rows.push(Name { text: name, ..model });
    }
    for _ in 0..this.rng.u8(1..4) {
        body += &removable(this.nest(family));
    }
    let pragma = if is_portable { "#pragma OPENCL FP_CONTRACT OFF\n" } else { "" };
    let source = format!("{pragma}kernel void k({params}int n, int shift) {{\n{body}}}\n");
    let launch = |_| {
        let (n, shift) = (this.rng.i32(0..=LENGTH / 2), this.rng.i32(-36..=36));
        let numbers = [
            this.pick(&[n, n, n, 32, 64, 65, LENGTH - n / 2, LENGTH - n / 4]),
            this.pick(&[shift, shift / 4, 0, 1, -1]),
        ];
        let arguments =
            arguments.iter().cloned().chain(numbers.map(|it| Value::Bytes(it.to_le_bytes().into()))).collect();
        let grid = Grid { dimensions: 1, offset: [0; 3], global: [items as u64, 1, 1], local: [1; 3] };
        Launch { grid, any_local_size: true, arguments }
    };
    Case { source, options: "-w".into(), buffers, launches: (0..3).map(launch).collect() }
}

impl Rows {
    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn declare(&mut self, prefix: &str, ty: &'static str) -> Name {
        Name { text: self.name(prefix), ty }
    }

    fn data(&mut self, ty: &str, bytes: usize, count: usize) -> Vec<u8> {
        let element = |_| match (ty, self.rng.f64() * 4.0 - 2.0) {
            ("float", number) => u64::from((number as f32).to_bits()),
            ("double", number) => number.to_bits(),
            _ => self.rng.u64(..),
        };
        (0..count).map(element).flat_map(|bits| bits.to_le_bytes().into_iter().take(bytes)).collect()
    }

    /// A loop in which `i` goes through some of `0..n`, with what it carries.
    fn nest(&mut self, family: &[(&'static str, usize)]) -> String {
        let (mut before, mut after, mut updates) = (String::new(), String::new(), Vec::new());
        (self.carried, self.values) = Default::default();
        for place in 1..=self.pick(&[0, 0, 1, 1, 2, 3]) {
            let (ty, row) = (self.pick(family).0, self.rows[0].clone());
            let variable = self.declare("kept", ty);
            before += &format!("{ty} {} = {};\n", variable.text, self.pick(&[0, 0, 1, 7]));
            after += &removable(format!("{}[-{place}] = {};\n", row.text, convert(&variable.text, ty, row.ty)));
            if self.chance(25) {
                self.values.push(variable.clone());
            }
            self.carried.push(variable);
        }
        for variable in self.carried.clone() {
            updates.push(self.update(&variable));
        }
        if self.chance(20) {
            let (best, row) = (self.name("best"), self.rows[0].clone());
            let (term, op) = (self.expression(row.ty, 1), self.pick(&["<", ">", ">="]));
            before += &format!("{} {best} = 1;\nint {best}_at = 0;\n", row.ty);
            updates.push(format!("{{\n{} x = {term};\nif (x {op} {best}) {best} = x, {best}_at = i;\n}}\n", row.ty));
            after += &format!("{0}[-4] = {best}, {0}[-5] = {best}_at % 3;\n", row.text);
        }
        updates.extend((0..self.rng.u8(u8::from(updates.is_empty())..3)).map(|_| self.assignment()));
        self.rng.shuffle(&mut updates);
        let mut body: String = updates.into_iter().map(|it| removable(self.guarded(it))).collect();
        if self.chance(25) {
            let (sum, row) = (self.name("sum"), self.rng.choice(&self.rows).cloned().expect("there are rows"));
            let (ty, reach) = (wide(row.ty), self.pick(&["3", "(shift & 7)", "(i & 3)", "i * 7 % 11 - 3"]));
            let index = self.pick(&["i + k", "clamp(i + k, 0, n - 1)", "k"]);
            let (so_far, term) = (self.pick(&["", " / 2 * 3"]), format!("{}[{index}]", row.text));
            let chain =
                format!("{ty} {sum} = 0;\nfor (int k = -2; k < {reach}; k++) {sum} = {sum}{so_far} + {term};\n");
            body = if self.chance(50) { body + &chain } else { chain + &body };
            self.values.push(Name { text: sum, ty });
            body += &self.assignment();
        }
        let (ty, step) =
            (self.pick(&["int", "int", "uint", "size_t", "long", "short", "uchar"]), self.pick(&[1, 1, 1, 2, 3]));
        let header = match self.rng.u8(..10) {
            0 => format!("for (int j = n - 1; j >= 0; j -= {step})"),
            1 => format!("for ({ty} j = n; j-- != 0;)"),
            2 => format!("for ({ty} j = 0; j != n; j++)"),
            3 => format!("for (int j = 1; j <= n - 2; j += {step})"),
            4 => format!("for ({ty} j = 0; j < (size_t)n; j += {step})"),
            5 => format!("for (int j = max(0, -shift); j < n && j + shift < {LENGTH} / 2; j++)"),
            _ => format!("for ({ty} j = 0; j < n; j += {step})"),
        };
        format!("{{\n{before}{header} {{\nint i = j;\n{body}}}\n{after}}}\n")
    }

    fn guarded(&mut self, statement: String) -> String {
        match self.rng.u8(..8) {
            0 | 1 => format!("if ({}) {statement}", self.condition()),
            2 => format!("if ({}) {statement}else {}", self.condition(), self.assignment()),
            _ => statement,
        }
    }

    fn condition(&mut self) -> String {
        let ty = self.rows[0].ty;
        match self.rng.u8(..2) {
            0 => {
                self.pick(&["i > 0", "i < n - 1", "i != shift", "i + shift >= 0", "i % 3", "i & 8", "shift > 0"]).into()
            }
            _ => format!("{} {} {}", self.expression(ty, 1), self.pick(&["<", ">=", "=="]), self.expression(ty, 0)),
        }
    }

    fn update(&mut self, Name { text, ty }: &Name) -> String {
        let term = self.expression(ty, 2);
        let value = match self.rng.u8(..8) {
            0 => term,
            1 if is_float(ty) => format!("{text} * 0.5f + 0.3f"),
            1 => format!("{text} * 1103515245u + 12345u"),
            2 => format!("{text} + (shift + 0u) % 5"),
            3 => format!("{term} > {text} ? {term} : {text}"),
            4 if !is_float(ty) => format!("{}({text}, ({ty})({term}))", self.pick(&["min", "max"])),
            5 if !is_float(ty) => format!("({}){text} {} ({term})", wide(ty), self.pick(&["^", "|", "&", "*"])),
            _ => format!("{text} {} ({term})", self.pick(&["+", "+", "-"])),
        };
        format!("{text} = {value};\n")
    }

    /// Floats stay small, so none becomes a NaN.
    fn assignment(&mut self) -> String {
        let Name { text, ty } = self.rng.choice(&self.rows).cloned().expect("there are rows");
        let (index, value) = (self.index(), self.expression(ty, 3));
        if is_float(ty) {
            format!("{text}[{index}] = clamp(({ty})({value}), ({ty})-3, ({ty})3);\n")
        } else {
            format!("{text}[{index}] = {value};\n")
        }
    }

    fn index(&mut self) -> String {
        match self.rng.u8(..20) {
            0..9 => "i".into(),
            9..12 => format!("i + {}", self.pick(&[-33, -16, -8, -4, -2, -1, -1, 1, 1, 2, 5, 32])),
            12 | 13 => "i + shift".into(),
            14 => format!("{} * i + {}", self.rng.u8(2..4), self.rng.u8(..2)),
            15 | 16 => self.pick(&["n - 1 - i", "shift", "i + n", "n + n - i"]).into(),
            _ => {
                self.pick(&["max(i - 1, 0)", "min(i + 1, n - 1)", "(i + 1) % n", "i / 2", "i * i & 63", "i ^ 1"]).into()
            }
        }
    }

    /// Some bits of neighbouring bytes, joined in either order.
    fn word(&mut self, row: &str) -> String {
        let ((ty, count), index) = (self.pick(&[("uint", 4), ("uint", 4), ("ulong", 8)]), self.index());
        let (flip, join) = (self.pick(&[0, 0, count - 1, count - 1, 1]), self.pick(&[" | ", " + "]));
        let bytes = (0..count).map(|at| format!("(({ty}){row}[({index}) + {}] << {})", (at ^ flip) - 4, 8 * at));
        format!("(uint)(({}) % 65521)", bytes.collect::<Vec<_>>().join(join))
    }

    /// Integers that are narrower than `int` are promoted, and stay far from overflow.
    fn expression(&mut self, ty: &'static str, depth: u32) -> String {
        if depth == 0 || self.chance(15) {
            let row = self.rng.choice(&self.rows).cloned().expect("there are rows");
            return match (self.rng.u8(..10), self.rng.choice(&self.values).cloned()) {
                (0, _) => convert(self.pick(&["i", "shift", "3", "200"]), "int", ty),
                (1..4, Some(value)) => convert(&value.text, value.ty, ty),
                (4 | 5, _) if row.ty == "uchar" => convert(&self.word(&row.text), "uint", ty),
                _ => convert(&format!("{}[{}]", row.text, self.index()), row.ty, ty),
            };
        }
        let [x, y] = [(); 2].map(|()| self.expression(ty, depth - 1));
        let (count, number) = (self.rng.u8(1..9), self.pick(&[2, 3, 9, 27, 128, 255]));
        let promoted = if wide(ty) == ty { ty } else { "int" };
        match self.rng.u8(..14) {
            0..4 => format!("({x} {} {y})", self.pick(&["+", "+", "-"])),
            4 => format!("({x} < {y} ? {x} : {number})"),
            5 if is_float(ty) => format!("sqrt(fabs(({ty}){x}))"),
            6 if is_float(ty) => format!("({x} / {number})"),
            _ if is_float(ty) => format!("({x} * {y})"),
            5 => format!("({x} {} {y})", self.pick(&["^", "|", "&"])),
            6 | 7 => format!("({x} >> {count})"),
            8 => format!("(({ty}){x} * {number})"),
            9 => format!("({x} {} {number})", self.pick(&["/", "%", "&"])),
            10 => format!("{}(({promoted}){x}, ({promoted}){y})", self.pick(&["min", "max"])),
            11 => format!("({promoted})abs({x} - {y})"),
            12 => format!("({ty})((uint){x} << {count})"),
            _ => format!("clamp(({promoted}){x}, ({promoted})0, ({promoted}){number})"),
        }
    }
}

/// The type in which sums of `ty` cannot overflow, or wrap.
fn wide(ty: &'static str) -> &'static str {
    if ty.ends_with("char") || ty.ends_with("short") { "uint" } else { ty }
}

/// A conversion that is defined, and gives only small floats.
fn convert(text: &str, from: &str, to: &str) -> String {
    match (is_float(from), is_float(to)) {
        (true, false) => format!("convert_{to}_sat({text})"),
        (false, true) => format!("({to})({text} & 7)"),
        (true, true) if text.starts_with("kept") => format!("({to})clamp({text}, ({from})-999, ({from})999)"),
        _ => format!("({to}){text}"),
    }
}
