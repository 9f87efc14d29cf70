//! Rewrites each near address as `object + index * scale + constant`, with a 32-bit index, and marks its
//! access. It also moves slots into the frame.
//!
//! An offset into an object of less than 2 GiB is decided by its low 32 bits, however the source computed it. So
//! indices of any type wrap harmlessly here, and keep their strides.

use cranelift_entity::{EntitySet, SecondaryMap};
use davit_abi::Needs;
use davit_ir::{Binary, Builder, Cast, Function, Op, Query, Scalar, Slot, Type, Value};
use smallvec::SmallVec;

use super::Hidden;
use crate::analysis::address::{MAX_CONSTANT, indexed_address};
use crate::analysis::alias::{Root, roots};
use crate::analysis::bits::trailing_zeros;
use crate::analysis::extents::Extents;
use crate::analysis::loops::Loops;
use crate::analysis::patterns::cast_operand;
use crate::opt::Editor;
use crate::opt::rewrite::rewrite;

/// How deep sums are taken apart.
const DEPTH: u32 = 4;
/// A longer chain of additions to a pointer is cut, which keeps the pass linear.
const MAX_TERMS: usize = 8;

/// An offset, modulo 2³² times the scale.
#[derive(Clone, Default)]
struct Sum {
    terms: SmallVec<[(Value, i64); 4]>,
    constant: i64,
    /// The bits of the factors that were applied in 64 bits: any power of two that divides them can be the scale.
    factors: i64,
}

#[derive(Clone)]
struct Form {
    object: Value,
    offset: Sum,
}

/// Where a slot is in the frame.
#[derive(Clone, Copy, Default)]
struct Placement {
    start: u64,
    /// Each work-item's bytes come in pieces of this size, taking turns with the other work-items'. Work-items that use
    /// the same index then use consecutive addresses.
    piece: u64,
    /// Otherwise a piece is the whole slot.
    is_interleaved: bool,
}

pub fn run(function: &mut Function, hidden: Hidden, width: u16, extents: Extents) -> Needs {
    let roots = roots(function, true);
    let is_wanted = |value: Value| extents.is_near(roots[value]);
    let pixels = extents.near_pixels(function);
    let mut pass = Pass { hidden, width: width.into(), forms: SecondaryMap::new(), ranks: ranks(function) };
    pass.find_forms(function, &roots, is_wanted);
    let (placements, needs) = pass.place_slots(function, &roots);
    rewrite(function, |editor, inst| {
        let davit_ir::Inst { op, ty, args } = editor.function[inst].clone();
        if let Op::SlotAddr(slot) = op {
            let address = pass.in_frame(editor, placements[slot], &Sum::default());
            editor.function[inst].op = Op::PtrAdd;
            editor.function[inst].args = [address, editor.constant(Type::I64, 0)].into_iter().collect();
            return None;
        }
        let (Op::Load(_) | Op::Store(_) | Op::Atomic(..)) = op else { return None };
        if let Op::Load(access) | Op::Store(access) = &mut editor.function[inst].op {
            access.near = !access.is_near() && (pass.forms[args[0]].is_some() || pixels.contains(args[0]));
        }
        let form = pass.forms[args[0]].as_ref()?;
        let Root::Slot(slot) = roots[args[0]] else {
            editor.function[inst].args[0] = pass.address(editor, form.object, &form.offset);
            return None;
        };
        let accessed = args.get(1).map_or(ty, |&stored| editor.ty(stored));
        let parts = if placements[slot].is_interleaved { accessed.lanes } else { 1 };
        let part = |part: u16| {
            let constant = form.offset.constant.wrapping_add(i64::from(part) * i64::from(accessed.scalar.bytes()));
            let mut args = args.clone();
            args[0] = pass.in_frame(editor, placements[slot], &Sum { constant, ..form.offset.clone() });
            if let (Some(stored), 2..) = (args.get_mut(1), parts) {
                *stored = editor.extract(*stored, part);
            }
            editor.emit(op, ty.with_lanes(ty.lanes / parts), &args)
        };
        let parts: Vec<Value> = (0..parts).map(part).collect();
        Some(if ty.is_void() { inst } else { editor.concat(&parts) })
    });
    needs
}

/// Orders the terms of a sum so that those that change least often are added first, and their sum is hoisted.
fn ranks(function: &Function) -> SecondaryMap<Value, u32> {
    let (loops, mut ranks) = (Loops::new(function), SecondaryMap::new());
    for &block in loops.dominators.order() {
        let here = 4 * loops.depth(block);
        function[block].params.iter().for_each(|&param| ranks[param] = here);
        for &inst in &function[block].insts {
            let own = match function[inst].op {
                Op::WorkItem(Query::LocalId | Query::GlobalId, dimension) => 3 - u32::from(dimension),
                op if op.is_pure() => 0,
                _ => here + 3,
            };
            ranks[inst] = function[inst].args.iter().map(|&arg| ranks[arg]).fold(own, u32::max);
        }
    }
    ranks
}

impl Sum {
    fn of(index: Value) -> Self {
        Self { terms: smallvec::smallvec![(index, 1)], constant: 0, factors: 1 }
    }

    fn add(&mut self, function: &Function, value: Value, factor: i64, depth: u32) {
        let inst = &function[value];
        let is_wide = inst.ty == Type::I64;
        let constant = |arg: usize| function.as_constant(inst.args[arg]).map(|bits| inst.ty.scalar.signed(bits));
        let extended = cast_operand(function, Cast::SExt, value).or(cast_operand(function, Cast::ZExt, value));
        match inst.op {
            Op::Const(bits) => {
                self.constant = self.constant.wrapping_add(inst.ty.scalar.signed(bits).wrapping_mul(factor))
            }
            _ if let Some(narrow) = extended.filter(|&narrow| function.ty(narrow) == Type::I32) => {
                self.factors |= factor;
                self.add(function, narrow, factor, depth);
            }
            Op::Binary(op) if depth > 0 && matches!(op.wrapping(), Binary::Add | Binary::Sub) => {
                self.add(function, inst.args[0], factor, depth - 1);
                let factor = if op.wrapping() == Binary::Sub { factor.wrapping_neg() } else { factor };
                self.add(function, inst.args[1], factor, depth - 1);
            }
            Op::Binary(Binary::Mul | Binary::MulNsw)
                if depth > 0
                    && let Some(c) = constant(1) =>
            {
                self.add(function, inst.args[0], factor.wrapping_mul(c), depth - 1);
            }
            Op::Binary(Binary::Shl)
                if depth > 0
                    && let Some(count @ 0..32) = constant(1) =>
            {
                self.add(function, inst.args[0], factor << count, depth - 1);
            }
            _ => {
                self.factors |= if is_wide { factor } else { 0 };
                match self.terms.iter_mut().find(|term| term.0 == value) {
                    Some(term) => term.1 = term.1.wrapping_add(factor),
                    None => self.terms.push((value, factor)),
                }
            }
        }
    }

    /// The largest power of two, up to 8, that surely divides the offset.
    fn alignment(&self, function: &Function) -> u64 {
        let zeros = self.terms.iter().map(|&(term, factor)| trailing_zeros(function, term) + factor.trailing_zeros());
        1 << zeros.fold(self.constant.trailing_zeros().min(3), u32::min)
    }
}

struct Pass {
    hidden: Hidden,
    width: u64,
    forms: SecondaryMap<Value, Option<Form>>,
    ranks: SecondaryMap<Value, u32>,
}

impl Pass {
    /// A pointer that is chosen at run time gets an object and an offset that are chosen in the same way.
    fn find_forms(
        &mut self,
        function: &mut Function,
        roots: &SecondaryMap<Value, Root>,
        is_wanted: impl Fn(Value) -> bool,
    ) {
        let mut chosen = SecondaryMap::<davit_ir::Block, Vec<usize>>::new();
        for block in function.blocks.keys() {
            for (position, param) in function[block].params.clone().into_iter().enumerate() {
                if function.ty(param) == Type::PTR && is_wanted(param) {
                    let mut form = Form { object: param, offset: Sum::default() };
                    if block != Function::ENTRY {
                        let [object, offset] = [Type::PTR, Type::I32].map(|ty| function.add_param(block, ty));
                        (form, self.ranks[offset]) = (Form { object, offset: Sum::of(offset) }, self.ranks[param]);
                        chosen[block].push(position);
                    }
                    self.forms[param] = Some(form);
                }
            }
        }
        rewrite(function, |editor, inst| {
            if editor.ty(inst) == Type::PTR && is_wanted(inst) {
                self.forms[inst] = Some(self.form_of(editor, inst));
            }
            None
        });
        let mut editor = Editor::new(function, Function::ENTRY);
        for block in editor.function.blocks.keys() {
            editor.move_to(block);
            let mut terminator = std::mem::take(&mut editor.function[block].terminator);
            for edge in terminator.edges_mut() {
                for &position in &chosen[edge.to] {
                    let pair = self.as_pair(&mut editor, edge.args[position]);
                    edge.args.extend(pair);
                }
            }
            editor.function[block].terminator = terminator;
        }
        // Most such pointers stay within one object, which is then the same for every work-item.
        let mut objects = rustc_hash::FxHashMap::default();
        for (pointer, form) in self.forms.iter_mut() {
            let object = |editor: &mut Editor| match roots[pointer] {
                Root::Argument(position) => Some(editor.function.params()[position as usize]),
                Root::Global(global) => {
                    let address = editor.function.add_value(Op::GlobalAddr(global), Type::PTR, &[]);
                    editor.function[Function::ENTRY].insts.insert(0, address);
                    Some(address)
                }
                _ => None,
            };
            if let Some(form) = form {
                form.object =
                    objects.entry(roots[pointer]).or_insert_with(|| object(&mut editor)).unwrap_or(form.object);
            }
        }
    }

    fn form_of(&mut self, editor: &mut Editor, pointer: Value) -> Form {
        let args = editor.function[pointer].args.clone();
        match editor.function[pointer].op {
            Op::PtrAdd => {
                let mut form = self.form(args[0]);
                if form.offset.terms.len() > MAX_TERMS {
                    form.offset = Sum::of(self.as_pair(editor, args[0])[1]);
                }
                form.offset.add(editor.function, args[1], 1, DEPTH + 2);
                form
            }
            Op::Select => {
                let [x, y] = [args[1], args[2]].map(|arm| self.as_pair(editor, arm));
                let [object, offset] = [0, 1].map(|part| editor.select(args[0], x[part], y[part]));
                self.ranks[offset] = self.ranks[pointer];
                Form { object, offset: Sum::of(offset) }
            }
            _ => Form { object: pointer, offset: Sum::default() },
        }
    }

    /// A null or undefined pointer is its own object.
    fn form(&self, pointer: Value) -> Form {
        self.forms[pointer].clone().unwrap_or(Form { object: pointer, offset: Sum::default() })
    }

    /// The object, and the offset in bytes.
    fn as_pair(&self, editor: &mut Editor, pointer: Value) -> [Value; 2] {
        let Form { object, offset } = self.form(pointer);
        let index = self.index(editor, &offset, 1);
        [object, editor.binary_const(Binary::Add, index, offset.constant as u64)]
    }

    /// The terms, added up and divided by `scale`.
    fn index(&self, editor: &mut Editor, sum: &Sum, scale: i64) -> Value {
        let mut terms = sum.terms.clone();
        terms.sort_by_key(|&(term, _)| (self.ranks[term], term));
        terms.into_iter().fold(editor.constant(Type::I32, 0), |index, (term, factor)| {
            let term = editor.resize(Scalar::I32, true, term);
            let product = editor.binary_const(Binary::Mul, term, (factor / scale).unsigned_abs());
            editor.binary(if factor < 0 { Binary::Sub } else { Binary::Add }, index, product)
        })
    }

    fn address(&self, editor: &mut Editor, object: Value, sum: &Sum) -> Value {
        let folded = if (-MAX_CONSTANT..MAX_CONSTANT).contains(&sum.constant) { 0 } else { sum.constant };
        let scale = 1 << (sum.factors | folded).trailing_zeros().min(3);
        let index = self.index(editor, sum, scale);
        let index = editor.binary_const(Binary::Add, index, (folded / scale) as u64);
        let element = indexed_address(editor, object, index, scale as u32);
        editor.ptr_offset(element, sum.constant - folded)
    }

    fn place_slots(
        &self,
        function: &Function,
        roots: &SecondaryMap<Value, Root>,
    ) -> (SecondaryMap<Slot, Placement>, Needs) {
        let (mut pieces, mut in_one_piece) = (SecondaryMap::<Slot, u64>::new(), EntitySet::new());
        let mut escape = |value: Value| {
            if let Root::Slot(slot) = roots[value] {
                in_one_piece.insert(slot);
            }
        };
        let mut used = std::collections::BTreeSet::new();
        for inst in function.insts() {
            let args = &function[inst].args;
            match function[inst].op {
                Op::SlotAddr(slot) => drop(used.insert(slot)),
                Op::Load(_) | Op::Store(_) => {
                    let size = function.ty(args.get(1).copied().unwrap_or(inst)).scalar.bytes().into();
                    if let (Root::Slot(slot), Some(form)) = (roots[args[0]], &self.forms[args[0]]) {
                        pieces[slot] = pieces[slot].max(size);
                        (form.offset.alignment(function) < size).then(|| escape(args[0]));
                    }
                    args[1..].iter().for_each(|&stored| escape(stored));
                }
                // These may use the address that the slot would have in one piece.
                Op::PtrAdd | Op::Compare(_) => {}
                Op::Select if matches!(roots[inst], Root::Slot(_) | Root::None) => {}
                _ => args.iter().for_each(|&arg| escape(arg)),
            }
        }
        for edge in function.blocks.values().flat_map(|block| block.terminator.edges()) {
            let passed = function[edge.to].params.iter().zip(&edge.args);
            let mixed = passed.filter(|&(&param, _)| matches!(roots[param], Root::Several | Root::Opaque));
            mixed.for_each(|(_, &arg)| escape(arg));
        }
        let (mut placements, mut needs) = (SecondaryMap::new(), Needs { frame_align: 64, ..Needs::default() });
        for slot in used {
            let align = u64::from(function[slot].align).max(pieces[slot]);
            let bytes = function[slot].bytes.clamp(1, davit_abi::MAX_FRAME_BYTES + 1).next_multiple_of(align);
            let is_interleaved = !in_one_piece.contains(slot) && self.width > 1 && pieces[slot] > 0;
            let start = needs.frame_bytes.next_multiple_of(align.max(32));
            placements[slot] =
                Placement { start, piece: if is_interleaved { pieces[slot] } else { bytes }, is_interleaved };
            (needs.frame_bytes, needs.frame_align) = (start + bytes * self.width, needs.frame_align.max(align));
        }
        (placements, needs)
    }

    fn in_frame(&self, editor: &mut Editor, placement: Placement, offset: &Sum) -> Value {
        let (Placement { start, piece, is_interleaved }, mut sum) = (placement, offset.clone());
        if is_interleaved {
            let width = self.width as i64;
            if sum.alignment(editor.function) < piece {
                let bytes = self.index(editor, &sum, 1);
                let bytes = editor.binary_const(Binary::Add, bytes, sum.constant as u64);
                let [whole, within] =
                    [!(piece - 1), piece - 1].map(|bits| editor.binary_const(Binary::And, bytes, bits));
                sum = Sum::of(within);
                sum.terms.push((whole, width));
            } else {
                sum.terms.iter_mut().for_each(|term| term.1 = term.1.wrapping_mul(width));
                sum.constant = sum.constant.wrapping_mul(width);
            }
        }
        if self.width > 1 {
            sum.terms.push((self.hidden.lane, piece as i64));
            sum.factors |= piece as i64;
        }
        sum.constant = sum.constant.wrapping_add(start as i64);
        self.address(editor, self.hidden.frame, &sum)
    }
}
