//! Blocks, declarations and the statements that change memory.

use super::bounded::Bounded;
use super::place::{Access, Index, Layout, Object};
use super::types::{Kind, Ty};
use super::{Generator, Want};
use crate::marked::removable;

/// A kind of statement gives nothing where it cannot stand.
type Make = fn(&mut Generator) -> Option<String>;

/// Each kind of statement, its weight, and the percentage of programs that have it. Programs that lack most kinds find
/// more faults than programs that have them all.
pub const KINDS: &[(Make, u32, u32)] = &[
    (Generator::variable, 14, 100),
    (Generator::assignment, 22, 100),
    (Generator::observation, 4, 100),
    (Generator::identity, 50, 100),
    (Generator::counter_variable, 4, 60),
    (Generator::cursor, 10, 35),
    (Generator::flag, 8, 30),
    (Generator::array, 5, 45),
    (Generator::union, 3, 15),
    (Generator::pointer, 5, 25),
    (Generator::lasting_pointer, 8, 70),
    (Generator::brief_pointer, 8, 70),
    (Generator::vector_store, 4, 30),
    (Generator::row_steps, 14, 100),
    (Generator::atomic, 5, 20),
    (Generator::call, 8, 100),
    (Generator::branch, 12, 90),
    (Generator::guard, 6, 50),
    (Generator::any_walk, 20, 100),
    (Generator::switch, 5, 30),
    (Generator::counted_loop, 9, 75),
    (Generator::window_loop, 5, 35),
    (Generator::conditional_loop, 5, 40),
    (Generator::striding_loop, 4, 25),
    (Generator::jump, 12, 75),
    (Generator::forward_goto, 5, 20),
    (Generator::irreducible_loop, 5, 8),
    (Generator::barrier, 8, 80),
    (Generator::exchange, 10, 80),
    (Generator::reduction, 3, 30),
    (Generator::few_items, 40, 75),
    (Generator::retry, 5, 20),
    (Generator::scattered_update, 10, 40),
];

/// Each operation has its own four counters, so that their order cannot matter.
pub const ATOMICS: &[&str] = &["add", "sub", "and", "or", "xor", "min", "max"];

impl Generator {
    pub fn statement(&mut self) -> String {
        self.budget -= 1;
        loop {
            let make = self.kinds[self.rng.usize(..self.kinds.len())];
            if let Some(text) = KINDS[make].0(self) {
                return removable(text);
            }
        }
    }

    /// Up to so many statements, and then a look at what they declared.
    pub fn statements(&mut self, most: usize) -> String {
        let known = self.scope.objects.len();
        let mut text = self.statement();
        for _ in 1..most {
            text += &if self.budget > 0 { self.statement() } else { String::new() };
        }
        let declared = self.scope.objects[known..].to_vec();
        text.extend(declared.iter().map(|object| self.observe(object)));
        text
    }

    /// Braces around a few statements.
    pub fn block(&mut self) -> String {
        let most = self.pick(&[1, 1, 2, 2, 3, 4, 6]);
        format!("{{\n{}}}\n", removable(self.nested(|this| this.statements(most))))
    }

    /// Mixes part of an object into `h`, which every function has and which ends up in a buffer.
    pub fn observe(&mut self, object: &Object) -> String {
        let want = Want { depth: 1, ..self.want() };
        let Object { text, ty, .. } = self.part(object, want);
        removable(format!("h = h * 31u + {}({text});\n", self.fold_function(ty)))
    }

    fn observation(&mut self) -> Option<String> {
        let object = self.object(|_| true)?;
        Some(self.observe(&object))
    }

    fn access_for(&mut self, want: Want) -> Access {
        if want.uniform && self.chance(60) { Access::Uniform(self.scope.level) } else { Access::Varying }
    }

    pub fn variable(&mut self) -> Option<String> {
        let (ty, name, want) = (self.any_type_or_record(), self.name("v"), self.want());
        let (value, access) = (self.value(ty, want, false), self.access_for(want));
        self.scope.objects.push(Object::private(&name, ty, access));
        Some(format!("{ty} {name} = {value};\n"))
    }

    fn counter_variable(&mut self) -> Option<String> {
        let (ty, name, want) = (self.index_type(), self.name("i"), self.want());
        let value = Some(self.bounded(ty, want)).filter(|value| value.low >= 0 || ty.kind == Kind::Signed)?;
        self.scope.counters.push(Bounded { text: name.clone(), ..value });
        Some(format!("{ty} {name} = {};\n", value.text))
    }

    /// An index that moves, so that its stride across work-items depends on the path taken.
    fn cursor(&mut self) -> Option<String> {
        let (known, want) = (self.rng.choice(&self.scope.cursors).cloned().filter(|_| self.chance(80)), self.want());
        let ty = known.as_ref().map_or_else(|| self.index_type(), |&(_, ty)| ty);
        let value = Some(self.bounded(ty, Want { depth: want.depth.min(1), ..want }));
        let value = value.filter(|value| value.low >= 0 && value.high < 1000)?;
        let Some((name, _)) = known else {
            let name = self.name("at");
            self.scope.cursors.push((name.clone(), ty));
            // No program has enough steps to go further.
            self.scope.counters.push(Bounded::new(&name, 0, 1_000_000, false));
            return Some(format!("{ty} {name} = {};\n", value.text));
        };
        Some(match self.rng.u8(..3) {
            0 => format!("{name} = {};\n", value.text),
            1 if value.high < 20 => format!("{name} += {};\n", value.text),
            _ => format!("{name}++;\n"),
        })
    }

    fn flag(&mut self) -> Option<String> {
        let want = self.want();
        let condition = self.condition(want);
        if let Some(name) = self.rng.choice(&self.scope.flags).cloned().filter(|_| self.chance(75)) {
            return Some(format!("{name} {} {condition};\n", self.pick(&["=", "|=", "&=", "^="])));
        }
        let name = self.name("is");
        self.scope.flags.push(name.clone());
        Some(format!("bool {name} = {condition};\n"))
    }

    fn array(&mut self) -> Option<String> {
        let (ty, name, want) = (self.any_type_or_record(), self.name("a"), Want { depth: 1, ..self.want() });
        let length = self.pick(&[2, 3, 4, 4, 5, 8, 16, 21]);
        let text = if ty.kind == Kind::Record || self.can_repeat(length) && self.chance(50) {
            let counter = self.name("i");
            let value = self.nested(|this| {
                this.scope.counters.push(Bounded::new(&counter, 0, length as i64 - 1, true));
                this.value(ty, want, false)
            });
            format!(
                "{ty} {name}[{length}];\nfor (int {counter} = 0; {counter} < {length}; {counter}++) {name}[{counter}] = {value};\n"
            )
        } else {
            format!("{ty} {name}[{length}] = {{{}}};\n", self.list(length.min(4), |this| this.expression(ty, want)))
        };
        let object = Object::private(format!("{name}[#]"), ty, self.access_for(want));
        self.scope.objects.push(Object { index: Index::of_length(length), ..object });
        Some(text)
    }

    fn union(&mut self) -> Option<String> {
        let (name, want) = (self.name("u"), self.want());
        let (mut members, value) = (String::new(), self.expression(Ty::UINT.with_lanes(4), want));
        for (number, ty) in [Ty::UCHAR, Ty::FLOAT, Ty::LONG, self.any_type().unpadded()].into_iter().enumerate() {
            if ty.size() <= 16 {
                members += &format!("{ty} m{number}[{}]; ", 16 / ty.size());
                let object = Object::private(format!("{name}.m{number}[#]"), ty, Access::Varying);
                self.scope.objects.push(Object { index: Index::of_length(16 / ty.size()), is_exposed: true, ..object });
            }
        }
        Some(format!("union {{ uint4 all; {members}}} {name} = {{{value}}};\n"))
    }

    /// A pointer that the path taken decides. Shared memory is not always this work-item's, so none points there.
    fn pointer(&mut self) -> Option<String> {
        let Object { ty, space, .. } = self.object(|object| object.access == Access::Varying && !object.is_shared())?;
        let mut address = || self.address(|object| (object.ty, object.space) == (ty, space) && !object.is_shared());
        let (first, second, name, want) = (address()?, address()?, self.name("p"), self.want());
        let (condition, is_select) = (self.condition(want), self.chance(50));
        let text = if is_select {
            format!("{space} {ty} *{name} = {condition} ? {first} : {second};\n")
        } else {
            format!("{space} {ty} *{name} = {first};\nif ({condition}) {{\nh++;\n{name} = {second};\n}}\n")
        };
        self.scope.objects.push(Object::behind(&name, space, ty));
        Some(text)
    }

    pub fn assignment(&mut self) -> Option<String> {
        let object = self.writable_object(|_| true)?;
        let want = self.want_for(&object);
        let is_whole = object.ty.kind == Kind::Record && self.chance(40);
        let mut place = if is_whole { self.element(&object, want) } else { self.part(&object, want) };
        if place.ty.lanes > 1 && self.chance(35) {
            let mut lanes: Vec<_> = (0..place.ty.lanes).map(|lane| format!("{lane:x}")).collect();
            self.rng.shuffle(&mut lanes);
            lanes.truncate(self.pick(&[1, 1, 2, 3, 4]));
            (place.text, place.ty) = (format!("{}.s{}", place.text, lanes.concat()), place.ty.with_lanes(lanes.len()));
        }
        let operator = self.pick(match place.ty {
            Ty { kind: Kind::Unsigned, bytes: 4.., .. } => &["=", "=", "+=", "+=", "-=", "*=", "^=", "|=", "<<="],
            Ty { kind: Kind::Unsigned, .. } => &["=", "+=", "-=", "^="],
            Ty { kind: Kind::Signed, .. } => &["=", "=", "^=", "^=", "&=", ">>="],
            Ty { kind: Kind::Float, .. } if !place.is_exposed => &["=", "+=", "+=", "-=", "*="],
            _ => &["="],
        });
        Some(format!("{} {operator} {};\n", place.text, self.value(place.ty, want, place.is_exposed)))
    }

    fn want_for(&mut self, target: &Object) -> Want {
        let want = self.want();
        Want { uniform: want.uniform || target.is_uniform(), ..want }
    }

    fn vector_store(&mut self) -> Option<String> {
        let object = self.writable_object(|object| object.scalar_array().is_some())?;
        let (array, want) = (object.scalar_array()?, self.want_for(&object));
        let (lanes, position) = match object.index {
            Index::Any { least, .. } => {
                let lanes = Some(self.pick(&[2, 3, 4, 8])).filter(|&lanes| lanes <= least)?;
                (lanes, self.vector_position(array, least, lanes, want))
            }
            Index::Own(own) if own.layout == Layout::Strided && [2, 3, 4, 8].contains(&own.slots) => {
                (own.slots, format!("{}, {array}", if own.is_shared { "lid" } else { "id" }))
            }
            _ => return None,
        };
        Some(format!("vstore{lanes}({}, {position});\n", self.value(object.ty.with_lanes(lanes), want, true)))
    }

    fn atomic(&mut self) -> Option<String> {
        let (want, number) = (self.want(), self.rng.usize(..ATOMICS.len()));
        let (value, index) = (self.expression(Ty::UINT, want), self.below("4", 4, want));
        Some(match self.rng.u8(..12) {
            // The tickets are drawn in any order, but the same ones are.
            0 | 1 => format!(
                "atomic_add(tally, rotate(atomic_inc(&tally[{} + ({index})]), 29u) * 77u);\n",
                4 * ATOMICS.len()
            ),
            2 => format!(
                "{{\nvolatile global uint *at = &tally[{index}];\nuint old, more = {value};\n\
                 do old = *at; while (atomic_cmpxchg(at, old, old + more) != old);\n}}\n"
            ),
            3 | 4 => {
                let own =
                    self.address(|object| object.ty == Ty::UINT && ["global", "local"].contains(&object.space))?;
                let operation = self.pick(&["xchg", "add", "max", "xor"]);
                format!("h += atomic_{operation}({own}, {value});\n")
            }
            _ => format!("atomic_{}(&tally[{} + ({index})], {value});\n", ATOMICS[number], 4 * number),
        })
    }
}
