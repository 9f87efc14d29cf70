//! Branches, loops and jumps. Every loop has a counter that ends it.

use super::bounded::Bounded;
use super::place::{Access, Index, Layout, Object};
use super::types::{Kind, Ty};
use super::{Generator, Want};
use crate::marked::removable;

/// How many times a statement may run in one work-item.
const MOST_REPEATS: usize = 48;
const DEEPEST: u32 = 5;

impl Generator {
    pub fn can_repeat(&self, times: usize) -> bool {
        self.scope.repeats * times <= MOST_REPEATS
    }

    /// A statement with others inside, which runs them up to `times` times. `make` is told what its conditions need be.
    pub fn compound(&mut self, times: usize, make: impl FnOnce(&mut Self, Want) -> Option<String>) -> Option<String> {
        if self.budget <= 0 || self.scope.depth >= DEEPEST || !self.can_repeat(times) {
            return None;
        }
        self.nested(|this| {
            let uniform = this.chance(if this.may_wait() { 65 } else { 40 });
            // Uniform conditions may still surround jumps that only some work-items take.
            if !uniform || this.chance(25) {
                this.diverge();
            }
            this.scope.depth += 1;
            this.scope.repeats *= times;
            make(this, Want { uniform, depth: 2 })
        })
    }

    pub fn branch(&mut self) -> Option<String> {
        self.compound(1, |this, want| {
            let text = format!("if ({}) {}", this.condition(want), this.block());
            Some(if this.chance(45) { text + &removable(format!("else {}", this.block())) } else { text })
        })
    }

    /// Tests an index once, and then uses it with no further check.
    pub fn guard(&mut self) -> Option<String> {
        self.compound(1, |this, want| {
            let array =
                this.object(|object| object.access == Access::Constant && matches!(object.index, Index::Any { .. }))?;
            let Index::Any { limit, .. } = &array.index else { return None };
            let (ty, name) = (this.index_type(), this.name("i"));
            let value = this.bounded(ty, Want { depth: 1, ..want });
            let index = Bounded { text: name.clone(), ..value };
            let condition = this.is_below(ty, &index, limit);
            let element = this.read_only_element(&array, &name, want);
            let body = this.observe(&element) + &this.block();
            let declaration = format!("{ty} {name} = {};\n", value.text);
            Some(match this.any_jump().filter(|_| this.chance(40)) {
                Some(jump) => format!("{{\n{declaration}if (!({condition})) {jump}{body}}}\n"),
                None => format!("{{\n{declaration}if ({condition}) {{\n{body}}}\n}}\n"),
            })
        })
    }

    fn read_only_element(&mut self, array: &Object, index: &str, want: Want) -> Object {
        let element = Object { access: if want.uniform { Access::Constant } else { Access::Fixed }, ..array.at(index) };
        self.scope.objects.push(element.clone());
        element
    }

    pub fn switch(&mut self) -> Option<String> {
        self.compound(1, |this, want| {
            let (spread, count) = (this.pick(&[1, 1, 1, 37, -1000]), this.rng.i32(2..6));
            let mut text = format!("switch ((int)({}) * {spread}) {{\n", this.below("6", 6, want));
            let mut labels: Vec<_> = (0..count).map(|case| format!("case {}", case * spread)).collect();
            labels.extend(this.chance(70).then(|| "default".into()));
            this.rng.shuffle(&mut labels);
            this.scope.jumps.push("break;\n".into());
            for label in labels {
                let body = if this.chance(80) { this.block() } else { ";\n".into() };
                text += &removable(format!("{label}: {body}{}", this.pick(&["break;\n", "break;\n", ""])));
            }
            Some(text + "}\n")
        })
    }

    fn loop_body(&mut self) -> String {
        self.scope.jumps.extend(["break;\n".into(), "continue;\n".into()]);
        self.block()
    }

    pub fn counted_loop(&mut self) -> Option<String> {
        let trips = self.pick(&[1, 2, 3, 4, 4, 5, 8, 11, 16]);
        self.compound(trips, |this, want| {
            let (ty, i) = (this.pick(&[Ty::INT, Ty::INT, Ty::INT, Ty::UINT, Ty::ULONG, Ty::UCHAR]), this.name("i"));
            let count = if this.chance(40) {
                trips.to_string()
            } else {
                format!("(int)({})", this.below(&(trips + 1).to_string(), trips + 1, want))
            };
            let (header, high) = match this.rng.u8(..8) {
                0 => (format!("{ty} {i} = {count}; {i} > 0; {i}--"), trips),
                1 => (format!("{ty} {i} = {count}; {i} < {trips}; {i}++"), trips - 1),
                2 => (format!("{ty} {i} = 1, end = {count}; {i} <= end; {i} *= 2"), trips),
                3 => (format!("{ty} {i} = 0, end = 3 * {count}; {i} != end; {i} += 3"), 3 * trips - 3),
                4 => (format!("{ty} {i} = 0; {i} < {count}; {i}++"), trips - 1),
                _ => (format!("{ty} {i} = 0, end = {count}; {i} < end; {i}++"), trips - 1),
            };
            this.scope.counters.push(Bounded::new(&i, 0, high as i64, want.uniform || this.scope.level > 0));
            let pragma = this.pick(&["", "", "", "", "#pragma unroll\n", "#pragma unroll 2\n"]);
            Some(format!("\n{pragma}for ({header}) {}", this.loop_body()))
        })
    }

    /// A loop whose counter starts at an index, which is often different in each work-item.
    pub fn window_loop(&mut self) -> Option<String> {
        let trips = self.pick(&[2, 3, 4, 7]);
        self.compound(trips, |this, want| {
            let (ty, i, step) = (this.index_type(), this.name("i"), this.pick(&[1, 1, 2, 16]));
            let start = Some(this.bounded(ty, want)).filter(|start| start.low >= 0 || ty.kind == Kind::Signed)?;
            let length = trips as i64 * step;
            let end = format!("{i} + ({ty})({})", this.below(&(length + 1).to_string(), length as usize + 1, want));
            this.scope.counters.push(Bounded::new(&i, start.low, start.high + length, start.is_uniform));
            Some(format!("for ({ty} {i} = {}, end = {end}; {i} < end; {i} += {step}) {}", start.text, this.loop_body()))
        })
    }

    /// A loop that its data ends, and whose counter is used after it.
    pub fn conditional_loop(&mut self) -> Option<String> {
        let trips = self.pick(&[2, 3, 6, 12]);
        self.compound(trips, |this, want| {
            let i = this.name("i");
            this.scope.counters.push(Bounded::new(&i, 0, trips as i64 + 1, true));
            let (condition, body) = (this.condition(want), this.loop_body());
            let text = match this.rng.u8(..3) {
                0 => format!("while (++{i} <= {trips} && {condition}) {body}"),
                1 => format!("do {body}while (++{i} < {trips} && {condition});\n"),
                _ => format!("for (;;) {{\nif (++{i} > {trips}) break;\n{body}if ({condition}) break;\n}}\n"),
            };
            Some(format!("{{\nint {i} = 0;\n{text}{}}}\n", removable(format!("h += {i};\n"))))
        })
    }

    /// Covers an array with the whole launch, by index or by pointer.
    pub fn striding_loop(&mut self) -> Option<String> {
        let array =
            self.object(|object| object.space == "global" && object.text.ends_with("[#]") && !object.is_shared())?;
        let (limit, length) = match &array.index {
            Index::Any { limit, least } if array.access == Access::Constant => (limit.clone(), *least),
            Index::Own(own) if own.layout == Layout::Contiguous => {
                (format!("total * {} - few", own.slots), self.shape.items() * own.slots)
            }
            _ => return None,
        };
        self.compound(length.div_ceil(self.shape.items()), |this, _| {
            this.diverge();
            let (ty, i, base) = (this.index_type(), this.name("i"), array.text.strip_suffix("[#]")?);
            if array.access == Access::Varying {
                this.scope.objects.push(array.at(&i));
                return Some(format!("for ({ty} {i} = id; (int){i} < {limit}; {i} += total) {}", this.loop_body()));
            }
            let want = Want { uniform: false, depth: 1 };
            let (header, element) = if ty.kind == Kind::Signed && this.chance(40) {
                let header =
                    format!("global const {} *{i} = {base} + id; {i} - {base} < {limit}; {i} += total", array.ty);
                (header, this.read_only_element(&Object { text: format!("{i}[#]"), ..array.clone() }, "0", want))
            } else {
                (format!("{ty} {i} = id; {i} < {limit}; {i} += total"), this.read_only_element(&array, &i, want))
            };
            Some(format!("for ({header}) {{\n{}{}}}\n", this.observe(&element), this.loop_body()))
        })
    }

    fn any_jump(&mut self) -> Option<String> {
        self.rng.choice(&self.scope.jumps).cloned()
    }

    pub fn jump(&mut self) -> Option<String> {
        let (jump, want) = (self.any_jump()?, self.want());
        let condition = self.condition(Want { uniform: want.uniform || self.scope.level == 0, ..want });
        // The second test makes the jump rarer, so that what follows it still runs.
        let rarely = self.condition(Want { uniform: self.scope.level == 0, depth: 0 });
        Some(format!("if ({condition} && {rarely}) {jump}"))
    }

    pub fn forward_goto(&mut self) -> Option<String> {
        self.compound(1, |this, want| {
            let label = this.name("out");
            this.scope.jumps.push(format!("goto {label};\n"));
            let (first, condition, second) = (this.block(), this.condition(want), this.block());
            Some(format!("{first}if ({condition}) goto {label};\n{second}{label}:;\n"))
        })
    }

    /// A loop with two entries.
    pub fn irreducible_loop(&mut self) -> Option<String> {
        self.compound(4, |this, want| {
            let [i, top, middle] = ["i", "top", "middle"].map(|prefix| this.name(prefix));
            let [enter, again] = [(); 2].map(|()| this.condition(want));
            let text = if this.chance(40) {
                let [first, second] = [(); 2].map(|()| this.loop_body());
                format!("switch ({enter}) {{\ncase 0: do {{\n{first}case 1: {second}}} while (++{i} < 4);\n}}\n")
            } else {
                let [first, second] = [(); 2].map(|()| this.block());
                format!(
                    "if ({enter}) goto {middle};\n{top}: {first}{middle}: {second}\
                     if (++{i} < 4) {{\nif ({again}) goto {top};\nif ({i} & 1) goto {middle};\n}}\n"
                )
            };
            Some(format!("{{\nint {i} = 0;\n{text}}}\n"))
        })
    }
}
