//! The kernel: its parameters, their data, its body and its launches.

use super::place::{Access, Index, Layout, Object, Ownership};
use super::shape::FEW;
use super::statement::ATOMICS;
use super::strip::Strip;
use super::types::{Kind, Ty};
use super::{Generator, Scope, Theme, Want};
use crate::case::{Buffer, Case, Launch, Value};
use crate::marked::removable;

const LEAVE: &str = "{\nhashes[id] ^= h;\nreturn;\n}\n";

type AddParams = fn(&mut Generator, &mut Interface);

/// The kernel's side of its arguments.
#[derive(Default)]
pub struct Interface {
    /// Each parameter's declaration, its usual argument, and one that some launches have instead.
    params: Vec<(String, [Value; 2])>,
    pub buffers: Vec<Buffer>,
    pub objects: Vec<Object>,
    pub strips: Vec<Strip>,
    /// Declares the pointers that objects and strips use.
    prologue: String,
    /// The declarations of shared arrays that are not parameters.
    shared: Vec<(Object, String)>,
}

impl Interface {
    pub fn declare(&mut self, declaration: String) {
        self.prologue += &removable(declaration);
    }

    pub fn add_fixed(&mut self, declaration: String, value: Value) {
        self.params.push((declaration, [value.clone(), value]));
    }

    fn add_buffer(&mut self, qualifiers: &str, ty: Ty, name: &str, contents: Vec<u8>) {
        self.add_fixed(format!("{qualifiers} {ty} *{name}"), Value::Buffer(self.buffers.len()));
        self.buffers.push(Buffer::whole(name, ty.size(), contents));
    }
}

fn array(name: &str, space: &'static str, ty: Ty, index: Index) -> Object {
    let access = if matches!(index, Index::Own(_)) { Access::Varying } else { Access::Constant };
    Object { text: format!("{name}[#]"), ty, space, index, access, is_exposed: true }
}

impl Generator {
    /// The case's source is marked.
    pub fn program(mut self, statements: i32) -> Case {
        let interface = self.interface();
        let shared = interface.shared.iter().map(|(object, _)| object);
        let owned = interface.objects.iter().chain(shared).filter(|object| matches!(object.index, Index::Own(_)));
        let targets: Vec<_> = owned.cloned().collect();
        for _ in 0..self.pick(&[0, 0, 0, 1, 1, 2, 3]) {
            self.define_helper(&targets);
        }
        let body = self.body(&interface, statements);

        let [usual, smaller] = self.shape.grids;
        let [x, y, z] = usual.local;
        let is_required = usual == smaller && self.chance(15);
        let attribute =
            if is_required { format!("__attribute__((reqd_work_group_size({x}, {y}, {z})))\n") } else { String::new() };
        let params = interface.params.iter().map(|(text, _)| &**text).collect::<Vec<_>>().join(", ");
        let pragma = if self.is_portable { "#pragma OPENCL FP_CONTRACT OFF\n" } else { "" };
        let definitions: String = self.definitions.iter().map(removable).collect();
        let source = format!("{pragma}{definitions}{}kernel void k({params}) {{\n{body}}}\n", removable(attribute));

        let any_local_size = !self.shape.sees_groups && !is_required && self.chance(60);
        let count = self.pick(&[1, 1, 2, 3]);
        let launch = |number| {
            let mut choose = || usize::from(number > 0 && self.chance(25));
            let arguments = interface.params.iter().map(|(_, values)| values[choose()].clone()).collect();
            Launch { grid: [usual, smaller][choose()], any_local_size, arguments }
        };
        let launches = (0..count).map(launch).collect();
        let mut options = String::from(if self.has_generic { "-w -cl-std=CL3.0" } else { "-w" });
        // Another driver may flush any denormals, or none.
        if self.theme == Theme::Denormals && !self.is_portable && self.chance(65) {
            options += " -cl-denorms-are-zero";
        }
        Case { source, options, buffers: interface.buffers, launches }
    }

    fn interface(&mut self) -> Interface {
        let mut interface = Interface::default();
        interface.add_buffer("global", Ty::UINT, "hashes", vec![0; 4 * self.shape.items()]);
        interface.add_buffer("global", Ty::UINT, "tally", self.data(Ty::UINT, 4 * (ATOMICS.len() + 1)));
        let few = [self.few, self.rng.i32(0..=FEW)].map(|few| Value::Bytes(few.to_le_bytes().into()));
        interface.params.push(("int few".into(), few));
        let shared = if self.shape.has_barriers { 0..3 } else { 0..1 };
        let kinds: [(AddParams, _); 4] =
            [(Self::add_value, 0..3), (Self::add_input, 1..4), (Self::add_output, 0..3), (Self::add_shared, shared)];
        for (add, counts) in kinds {
            (0..self.rng.u8(counts)).for_each(|_| add(self, &mut interface));
        }
        if self.chance(30) {
            self.add_rows(&mut interface);
        }
        if self.theme == Theme::Denormals {
            let floats = self.palette.clone().into_iter().filter(|ty| ty.kind == Kind::Float);
            floats.for_each(|ty| self.add_input_of(&mut interface, ty));
        }
        if self.theme == Theme::Addresses {
            let hides_huge = self.chance(45);
            (0..self.rng.u8(1..4)).for_each(|_| self.add_strip(&mut interface, hides_huge));
        }
        interface
    }

    fn add_value(&mut self, interface: &mut Interface) {
        let (name, ty) = (self.name("x"), self.any_type_or_record());
        interface.params.push((format!("{ty} {name}"), [(); 2].map(|()| Value::Bytes(self.data(ty, 1)))));
        interface.objects.push(Object::private(
            name,
            ty,
            self.pick(&[Access::Uniform(0), Access::Uniform(0), Access::Varying]),
        ));
    }

    fn add_input(&mut self, interface: &mut Interface) {
        let ty = self.any_type_or_record();
        self.add_input_of(interface, ty);
    }

    fn add_input_of(&mut self, interface: &mut Interface, ty: Ty) {
        let (name, items) = (self.name("in"), self.shape.items());
        if self.chance(15) && ty != self.record() {
            let length = self.pick(&[2, 4, 7, 16]);
            let values = self.list(length, |this| this.constant(ty));
            self.define(format!("constant {ty} {name}[] = {{{values}}};\n"));
            return interface.objects.push(array(&name, "constant", ty, Index::of_length(length)));
        }
        let short = items.saturating_sub(self.rng.usize(..10)).max(1);
        let length = self.pick(&[short, short, items, items + 9, 2 * items, 4 * items + 3, 256]);
        let (space, qualifiers) =
            self.pick(&[("global", "global const"), ("global", "global"), ("constant", "constant")]);
        interface.add_buffer(qualifiers, ty, &name, self.data(ty, length));
        self.maybe_restrict(interface);
        interface.add_fixed(format!("int {name}_count"), Value::Bytes((length as i32).to_le_bytes().into()));
        interface.objects.push(array(&name, space, ty, Index::Any { limit: format!("{name}_count"), least: length }));
    }

    fn ownership(&mut self, is_shared: bool) -> Ownership {
        use Layout::*;
        let layout = self.pick(&[Contiguous, Contiguous, Contiguous, Strided, Strided, Reversed, Scrambled]);
        Ownership {
            layout,
            slots: self.pick(if layout == Strided { &[2, 2, 3, 4, 4, 5, 8] } else { &[1, 1, 2, 3] }),
            is_shared,
        }
    }

    fn add_output(&mut self, interface: &mut Interface) {
        let (ty, ownership) = (self.any_type_or_record().unpadded(), self.ownership(false));
        if self.has_generic && self.chance(50) {
            let name = self.program_variable(ty, self.shape.items() * ownership.slots);
            return interface.objects.push(array(&name, "global", ty, Index::Own(ownership)));
        }
        let first = Value::Buffer(interface.buffers.len());
        let count = self.pick(&[1, 1, 2]);
        for number in 0..count {
            let name = self.name("out");
            interface.add_buffer("global", ty, &name, self.data(ty, self.shape.items() * ownership.slots));
            interface.objects.push(array(&name, "global", ty, Index::Own(ownership)));
            // In some launches the second is the same buffer as the first.
            if let (1, Some((_, values))) = (number, interface.params.last_mut()) {
                values[self.rng.usize(..2)] = first.clone();
            }
        }
        if count == 1 {
            self.maybe_restrict(interface);
        }
    }

    /// For the newest parameter, whose buffer no other has.
    fn maybe_restrict(&mut self, interface: &mut Interface) {
        if let Some((declaration, _)) = interface.params.last_mut().filter(|_| self.chance(25)) {
            *declaration = declaration.replace('*', "*restrict ");
        }
    }

    fn add_shared(&mut self, interface: &mut Interface) {
        let (name, ty, ownership) = (self.name("shared"), self.any_type_or_record().unpadded(), self.ownership(true));
        let length = self.shape.group_sizes().1 * ownership.slots;
        let (space, declaration) = match self.rng.u8(..6) {
            0 => {
                interface.add_buffer(
                    "global",
                    ty,
                    &format!("all_{name}"),
                    self.data(ty, self.shape.items() * ownership.slots),
                );
                ("global", format!("global {ty} *{name} = all_{name} + group * lsize * {};\n", ownership.slots))
            }
            1 => {
                interface.add_fixed(format!("local {ty} *{name}"), Value::Local((length * ty.size()) as u64));
                ("local", String::new())
            }
            _ => ("local", format!("local {ty} {name}[{length}];\n")),
        };
        interface.shared.push((array(&name, space, ty, Index::Own(ownership)), declaration));
    }

    /// A part that the group runs together, then a part in which any work-item may return.
    fn body(&mut self, interface: &Interface, statements: i32) -> String {
        let (objects, strips) = (interface.objects.clone(), interface.strips.clone());
        self.scope = Scope { objects, strips, jumps: vec![LEAVE.into()], repeats: 1, ..Scope::default() };
        let mut text = self.declare_ids() + &interface.prologue + "uint h = 1;\n";
        for (object, declaration) in &interface.shared {
            let Index::Own(ownership) = object.index else { continue };
            let (place, slots) = (object.at(&ownership.index(Ty::INT, "slot")).text, ownership.slots);
            let value = self.value(object.ty, Want { uniform: false, depth: 1 }, true);
            let start = format!("{declaration}for (int slot = 0; slot < {slots}; slot++) {place} = {value};\n");
            text += &if declaration.is_empty() { start } else { removable(start) };
            self.scope.objects.push(object.clone());
        }
        text.extend((0..self.rng.u8(1..4)).filter_map(|_| self.variable()).map(removable));
        for strip in &interface.strips {
            self.budget = 1;
            text.extend(self.walk(strip.clone()).map(removable));
        }
        let outermost = self.scope.objects.clone();

        let together = self.pick(if self.shape.has_barriers { &[70, 100] } else { &[0, 30, 70] });
        self.budget = statements * together / 100;
        text += &self.statements(statements as usize);
        self.diverge();
        self.scope.jumps.push(LEAVE.into());
        self.budget = statements * (100 - together) / 100;
        text += &self.statements(statements as usize);
        let is_unseen = |object: &Object| object.space != "global" || object.text.contains("kept");
        let changed = outermost.iter().filter(|object| object.access != Access::Constant && is_unseen(object));
        text + &changed.map(|object| self.observe(object)).collect::<String>() + "hashes[id] ^= h;\n"
    }
}
