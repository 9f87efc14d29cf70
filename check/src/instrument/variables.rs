//! Private variables whose addresses go nowhere, and the inline checks of them.

use cranelift_entity::{EntitySet, SecondaryMap};
use davit_abi::hooks::{Hook, Shape};
use davit_compile::opt::Editor;
use davit_ir::annotations::{Annotations, Meaning};
use davit_ir::{Binary, Builder, Compare, Function, Op, Slot, Space, Type, Value};

use super::Home;
use super::context::usually;
use super::function::Pass;

#[derive(Default)]
pub struct Variables {
    /// The slot of each pointer that is a slot's address plus offsets.
    slots: SecondaryMap<Value, Option<Slot>>,
    /// Those offsets, added up.
    offsets: SecondaryMap<Value, Option<Value>>,
    escaped: EntitySet<Slot>,
    /// For a variable that starts with no value, a slot whose bytes are all ones where the variable's are written.
    shadows: SecondaryMap<Slot, Option<Slot>>,
    /// The object of each slot that has needed one, and its offset in the frame.
    objects: SecondaryMap<Slot, Option<(usize, u64)>>,
}

impl Variables {
    pub fn survey(function: &mut Function, annotations: &Annotations) -> Self {
        let (mut this, mut declared) = (Self::default(), Vec::new());
        let (mut holds_pointer, mut gives_number) = (EntitySet::new(), Vec::new());
        for block in function.reverse_postorder() {
            for &inst in &function[block].insts {
                let args = &function[inst].args[..];
                let escaping = match function[inst].op {
                    Op::SlotAddr(slot) => {
                        this.slots[inst] = Some(slot);
                        let note = annotations.notes.get(&inst).filter(|note| note.meaning == Meaning::Declaration);
                        declared.extend(note.map(|_| slot));
                        &[]
                    }
                    Op::PtrAdd => {
                        this.slots[inst] = this.slots[args[0]];
                        &[]
                    }
                    Op::Print => &args[..1],
                    Op::Load(_) => {
                        gives_number.extend(this.slots[args[0]].filter(|_| function.ty(inst) != Type::PTR));
                        &[]
                    }
                    Op::Store(_) => {
                        holds_pointer.extend(this.slots[args[0]].filter(|_| function.ty(args[1]) == Type::PTR));
                        &args[1..]
                    }
                    Op::Zero { .. } => &[],
                    _ => args,
                };
                this.escaped.extend(escaping.iter().filter_map(|&arg| this.slots[arg]));
            }
            this.escaped.extend(function[block].terminator.uses().filter_map(|value| this.slots[value]));
        }
        // Only the monitor can hide a tag from a read of a pointer's bytes.
        this.escaped.extend(gives_number.into_iter().filter(|&slot| holds_pointer.contains(slot)));
        for slot in declared.into_iter().filter(|&slot| !this.escaped.contains(slot)) {
            this.shadows[slot] = Some(function.slots.push(function[slot]));
        }
        this
    }

    /// The variable that a pointer is into, if it is checked inline.
    pub fn inline(&self, pointer: Value) -> Option<Slot> {
        self.slots[pointer].filter(|&slot| !self.escaped.contains(slot))
    }

    fn offset(&self, editor: &mut Editor, pointer: Value) -> Value {
        self.offsets[pointer].unwrap_or_else(|| editor.constant(Type::I64, 0))
    }

    pub fn note_addition(&mut self, editor: &mut Editor, sum: Value) {
        if self.inline(sum).is_some() {
            let (base, bytes) = (editor.function[sum].args[0], editor.function[sum].args[1]);
            let offset = self.offset(editor, base);
            self.offsets[sum] = Some(editor.binary(Binary::Add, offset, bytes));
        }
    }
}

impl Pass<'_, '_> {
    fn object(&mut self, function: &Function, slot: Slot) -> (usize, u64) {
        let (name, data) = (self.annotations.names.get(&slot).map_or("", String::as_str), function[slot]);
        *self.variables.objects[slot].get_or_insert_with(|| {
            if self.variables.escaped.contains(slot) {
                self.kernel.add_to_frame(name, data.bytes, data.align)
            } else {
                (self.kernel.add_object(name, Home::Inline { bytes: data.bytes }), 0)
            }
        })
    }

    /// Moves a variable to the frame if it must be there, and forgets its contents at its declaration.
    pub(super) fn variable_address(&mut self, editor: &mut Editor, inst: Value, slot: Slot) -> Option<Value> {
        let (is_declared, bytes) =
            (self.meaning(inst) == Some(Meaning::Declaration), editor.function[slot].bytes as u32);
        if self.variables.inline(inst).is_some() {
            if let Some(shadow) = self.variables.shadows[slot].filter(|_| is_declared) {
                let shadow = editor.slot_addr(shadow);
                editor.emit(Op::Zero { bytes, space: Space::Private }, Type::VOID, &[shadow]);
            }
            return None;
        }
        let (object, offset) = self.object(editor.function, slot);
        let address = editor.ptr_offset(self.context.frame, offset as i64);
        let pointer = super::pointers::tagged(editor, address, object);
        if is_declared {
            self.ask(
                editor,
                Hook::Forget,
                Type::VOID,
                pointer,
                self.context.actor,
                Shape::new(bytes, 1, Space::Private),
            );
        }
        Some(pointer)
    }

    /// Checks a load or a store. Most are of a whole variable that has an initialiser, and need nothing.
    pub(super) fn check_inline(&mut self, editor: &mut Editor, inst: Value, slot: Slot, shape: Shape) -> Option<Value> {
        let davit_ir::Inst { op, ty, args } = editor.function[inst].clone();
        let (offset, shadow) = (self.variables.offset(editor, args[0]), self.variables.shadows[slot]);
        let starts = (editor.function[slot].bytes + 1).saturating_sub(shape.bytes());
        let is_inside = editor.compare_const(Compare::ULt, offset, starts);
        let excess = editor.binary_const(Binary::And, offset, shape.align() - 1);
        let is_aligned = editor.compare_const(Compare::Eq, excess, 0);
        let is_valid = editor.binary(Binary::And, is_inside, is_aligned);
        let track = |editor: &mut Editor, otherwise| {
            let shadow = editor.slot_addr(shadow?);
            let shadow = editor.ptr_add(shadow, offset);
            if let Some(&stored) = args.get(1) {
                let ones = editor.constant(editor.ty(stored).as_int(), u64::MAX);
                editor.store(Space::Private.into(), shadow, ones);
            } else {
                let is_written = is_written(editor, shadow, ty, shape);
                editor.require(is_written, otherwise?);
            }
            Some(())
        };
        if editor.function.as_constant(is_valid) == Some(1) && (shadow.is_none() || ty.is_void()) {
            track(editor, None::<davit_ir::Block>);
            return None;
        }
        let (object, actor) = (self.object(editor.function, slot).0, self.actor(editor, args[0]));
        let access = |editor: &mut Editor, otherwise| {
            editor.require(is_valid, otherwise);
            track(editor, Some(otherwise));
            editor.emit(op, ty, &args)
        };
        Some(usually(editor, ty, access, |editor| {
            let blind = if ty.is_void() { Shape::BLIND } else { 0 };
            let [object, shape] = [object as u64, shape.0 | blind].map(|bits| editor.constant(Type::I64, bits));
            self.context.call(editor, Hook::Refuse, Type::VOID, &[object, actor, shape, offset]);
            if ty.is_void() { inst } else { editor.constant(ty, 0) }
        }))
    }
}

fn is_written(editor: &mut Editor, shadow: Value, ty: Type, shape: Shape) -> Value {
    let marks = editor.load(ty.as_int(), Space::Private.into(), shadow);
    let lanes: Vec<_> = (0..ty.lanes).map(|lane| editor.extract(marks, lane)).collect();
    let join = if shape.has(Shape::PARTIAL) { Binary::Or } else { Binary::And };
    let joined = lanes[1..].iter().fold(lanes[0], |joined, &lane| editor.binary(join, joined, lane));
    editor.compare_const(Compare::Eq, joined, u64::MAX)
}
