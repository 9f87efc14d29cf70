//! Turns slots that are accessed only at constant offsets into SSA values.
//!
//! A slot is cut into cells, each a variable. Any cut is correct, since an access can be put together from parts of
//! cells; a good one makes most accesses whole cells.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_entity::{EntitySet, SecondaryMap};
use davit_ir::{Binary, Builder, Function, Op, Scalar, Slot, Space, Type, Value};

use super::Editor;
use super::rewrite::rewrite;
use super::ssa::{Variable, Variables};

/// A larger slot stays in memory if it is copied or cleared, which would take an instruction for each cell.
const MAX_BULK_BYTES: u32 = 1024;

#[derive(Clone, Copy)]
struct Cell {
    offset: u64,
    ty: Type,
    variable: Variable,
}

/// The start and end of a range that is copied or cleared, and for a copy between slots, where the other range starts.
type Bulk = (u64, u64, Option<(Slot, u64)>);

#[derive(Default)]
struct Survey {
    addresses: SecondaryMap<Value, Option<(Slot, u64)>>,
    escaped: EntitySet<Slot>,
    accesses: SecondaryMap<Slot, BTreeSet<(u64, Type)>>,
    bulk: SecondaryMap<Slot, Vec<Bulk>>,
    used: BTreeSet<Slot>,
}

/// Returns whether any slot was promoted, which may make others promotable.
pub fn run(function: &mut Function) -> bool {
    if function.slots.is_empty() {
        return false;
    }
    let mut survey = Survey::of(function);
    survey.used.retain(|&slot| !survey.escaped.contains(slot));
    if survey.used.is_empty() {
        return false;
    }
    survey.share_types_across_copies();
    let mut pass = Promotion { variables: Variables::default(), cells: SecondaryMap::new() };
    for &slot in &survey.used {
        let cells = survey.cut(slot).into_iter();
        pass.cells[slot] =
            cells.map(|(offset, ty)| Cell { offset, ty, variable: pass.variables.declare(ty) }).collect();
    }
    let mut promoted = SecondaryMap::new();
    for inst in function.insts() {
        let at =
            |arg: usize| survey.addresses[*function[inst].args.get(arg)?].filter(|at| !survey.escaped.contains(at.0));
        promoted[inst] = [at(0), at(1)];
    }
    rewrite(function, |editor, inst| pass.replace(editor, inst, promoted[inst]));
    pass.variables.finish(function);
    true
}

impl Survey {
    fn of(function: &Function) -> Self {
        let mut survey = Self::default();
        for block in function.reverse_postorder() {
            for &inst in &function[block].insts {
                survey.note(function, inst);
            }
            function[block].terminator.uses().for_each(|value| survey.escape(value));
        }
        survey
    }

    fn escape(&mut self, value: Value) {
        if let Some((slot, _)) = self.addresses[value] {
            self.escaped.insert(slot);
        }
    }

    fn note(&mut self, function: &Function, inst: Value) {
        let args = &function[inst].args;
        match function[inst].op {
            Op::SlotAddr(slot) => self.addresses[inst] = Some((slot, 0)),
            Op::PtrAdd if let Some(bytes) = function.as_constant(args[1]) => {
                self.addresses[inst] = self.addresses[args[0]].map(|(slot, offset)| (slot, offset.wrapping_add(bytes)));
            }
            Op::Load(_) => self.note_access(function, args[0], function.ty(inst)),
            Op::Store(_) => {
                self.note_access(function, args[0], function.ty(args[1]));
                self.escape(args[1]);
            }
            Op::Copy { bytes, .. } => {
                self.note_bulk(function, args[0], bytes, self.addresses[args[1]]);
                self.note_bulk(function, args[1], bytes, self.addresses[args[0]]);
            }
            Op::Zero { bytes, .. } => self.note_bulk(function, args[0], bytes, None),
            _ => args.iter().for_each(|&arg| self.escape(arg)),
        }
    }

    fn inside(&mut self, function: &Function, pointer: Value, bytes: u32) -> Option<(Slot, u64)> {
        let (slot, offset) = self.addresses[pointer]?;
        self.used.insert(slot);
        if offset.saturating_add(bytes.into()) > function[slot].bytes {
            self.escaped.insert(slot);
            return None;
        }
        Some((slot, offset))
    }

    fn note_access(&mut self, function: &Function, pointer: Value, ty: Type) {
        if let Some((slot, offset)) = self.inside(function, pointer, ty.bytes()) {
            self.accesses[slot].insert((offset, ty));
        }
    }

    fn note_bulk(&mut self, function: &Function, pointer: Value, bytes: u32, other: Option<(Slot, u64)>) {
        match self.inside(function, pointer, bytes) {
            Some(_) if bytes > MAX_BULK_BYTES => self.escape(pointer),
            Some((slot, offset)) => self.bulk[slot].push((offset, offset + u64::from(bytes), other)),
            None => {}
        }
    }

    /// A struct that is only copied gets its fields from the copies of it that are used.
    fn share_types_across_copies(&mut self) {
        let of_slot = |&slot: &Slot| self.accesses[slot].iter().map(move |&access| (slot, access));
        let mut pending: Vec<_> = self.used.iter().flat_map(of_slot).collect();
        while let Some((slot, (offset, ty))) = pending.pop() {
            for &(start, end, other) in &self.bulk[slot] {
                if let Some((other, other_start)) = other.filter(|other| !self.escaped.contains(other.0))
                    && start <= offset
                    && offset + u64::from(ty.bytes()) <= end
                    && self.accesses[other].insert((offset - start + other_start, ty))
                {
                    pending.push((other, (offset - start + other_start, ty)));
                }
            }
        }
    }

    /// Cells that cover every access without overlapping.
    fn cut(&self, slot: Slot) -> Vec<(u64, Type)> {
        let accesses = &self.accesses[slot];
        let ranges = accesses.iter().map(|&(offset, ty)| (offset, offset + u64::from(ty.bytes())));
        let ranges: BTreeSet<_> = ranges.chain(self.bulk[slot].iter().map(|range| (range.0, range.1))).collect();
        let cuts: BTreeSet<u64> = ranges.iter().flat_map(|range| [range.0, range.1]).collect();
        let mut candidates = Vec::new();
        for &(offset, ty) in accesses {
            let is_cut = cuts.range(offset + 1..offset + u64::from(ty.bytes())).next().is_some();
            let piece = match ty.scalar.bytes() {
                _ if !is_cut => ty,
                8 if ty.is_vector() => ty.lane(),
                8 => Type::I32,
                _ => ty.lane(),
            };
            let step = piece.bytes() as usize;
            candidates.extend((offset..offset + u64::from(ty.bytes())).step_by(step).map(|at| (at, piece)));
        }
        // Wide lanes first: bytes are cheaper to take out of a word than a word is to build from bytes.
        candidates.sort_by_key(|&(_, ty)| std::cmp::Reverse(ty.scalar.bytes().min(4)));
        let mut cells = BTreeMap::new();
        let mut claim = |offset: u64, ty: Type| {
            let before = cells.range(..offset + u64::from(ty.bytes())).next_back();
            let is_free = before.is_none_or(|(&start, &other): (_, &Type)| start + u64::from(other.bytes()) <= offset);
            is_free && cells.insert(offset, ty).is_none()
        };
        for (offset, ty) in candidates {
            claim(offset, ty);
        }
        for (start, end) in ranges {
            for offset in start..end {
                let fits = |ty: &&Type| offset % u64::from(ty.bytes()) == 0 && offset + u64::from(ty.bytes()) <= end;
                [Type::I32, Type::I16, Type::I8].iter().filter(fits).any(|&ty| claim(offset, ty));
            }
        }
        cells.into_iter().collect()
    }
}

struct Promotion {
    variables: Variables,
    cells: SecondaryMap<Slot, Vec<Cell>>,
}

impl Promotion {
    fn replace(&mut self, editor: &mut Editor, inst: Value, at: [Option<(Slot, u64)>; 2]) -> Option<Value> {
        let davit_ir::Inst { op, ty, args } = editor.function[inst].clone();
        match (op, at) {
            (Op::Load(_), [Some((slot, offset)), _]) => return Some(self.read(editor, slot, offset, ty)),
            (Op::Store(_), [Some((slot, offset)), _]) => self.write(editor, slot, offset, args[1]),
            (Op::Zero { bytes, .. }, [Some((slot, offset)), _]) => {
                for (within, ty) in self.pieces(slot, offset, bytes) {
                    let zero = editor.constant(ty, 0);
                    self.write(editor, slot, offset + within, zero);
                }
            }
            (Op::Copy { bytes, to, from }, [target, source]) if let Some((slot, offset)) = target.or(source) => {
                let pieces = self.pieces(slot, offset, bytes);
                let read = |(within, ty)| (within, self.read_any(editor, source, (from, args[1]), within, ty));
                for (within, value) in pieces.into_iter().map(read).collect::<Vec<_>>() {
                    match target {
                        Some((slot, offset)) => self.write(editor, slot, offset + within, value),
                        None => {
                            let pointer = editor.ptr_offset(args[0], within as i64);
                            editor.store(to.into(), pointer, value);
                        }
                    }
                }
            }
            _ => return None,
        }
        Some(inst)
    }

    fn read_any(
        &mut self,
        editor: &mut Editor,
        promoted: Option<(Slot, u64)>,
        (space, pointer): (Space, Value),
        within: u64,
        ty: Type,
    ) -> Value {
        if let Some((slot, offset)) = promoted {
            return self.read(editor, slot, offset + within, ty);
        }
        let pointer = editor.ptr_offset(pointer, within as i64);
        editor.load(ty, space.into(), pointer)
    }

    fn overlapping(&self, slot: Slot, offset: u64, bytes: u32) -> Vec<Cell> {
        let cells = &self.cells[slot];
        let first = cells.partition_point(|cell| cell.offset + u64::from(cell.ty.bytes()) <= offset);
        cells[first..].iter().take_while(|cell| cell.offset < offset + u64::from(bytes)).copied().collect()
    }

    /// A range as whole cells where it can be, and as bytes where it cannot, relative to its start.
    fn pieces(&self, slot: Slot, offset: u64, bytes: u32) -> Vec<(u64, Type)> {
        let end = offset + u64::from(bytes);
        let of_cell = |cell: Cell| {
            let covered = cell.offset.max(offset)..(cell.offset + u64::from(cell.ty.bytes())).min(end);
            let ty = if covered.end - covered.start == cell.ty.bytes().into() { cell.ty } else { Type::I8 };
            covered.step_by(ty.bytes() as usize).map(move |at| (at - offset, ty))
        };
        self.overlapping(slot, offset, bytes).into_iter().flat_map(of_cell).collect()
    }

    fn read(&mut self, editor: &mut Editor, slot: Slot, offset: u64, ty: Type) -> Value {
        let (block, cells) = (editor.block(), self.overlapping(slot, offset, ty.bytes()));
        if let [cell] = cells[..]
            && is_whole(cell, offset, ty)
        {
            let content = self.variables.read(editor.function, block, cell.variable);
            return editor.bitcast(ty, content);
        }
        if ty.is_vector() {
            let lane_bytes = u64::from(ty.scalar.bytes());
            let lane = |lane| self.read(editor, slot, offset + lane * lane_bytes, ty.lane());
            let lanes: Vec<_> = (0..ty.lanes.into()).map(lane).collect();
            return editor.concat(&lanes);
        }
        let mut bits = editor.constant(ty.as_int(), 0);
        for cell in cells {
            let content = self.variables.read(editor.function, block, cell.variable);
            for (lane, start) in lanes_within(cell, offset, ty) {
                let part = editor.extract(content, lane);
                let part = reposition(editor, part, start as i64 - offset as i64, ty.scalar.as_int());
                bits = editor.binary(Binary::Or, bits, part);
            }
        }
        editor.bitcast(ty, bits)
    }

    fn write(&mut self, editor: &mut Editor, slot: Slot, offset: u64, value: Value) {
        let (block, ty) = (editor.block(), editor.ty(value));
        let cells = self.overlapping(slot, offset, ty.bytes());
        if let [cell] = cells[..]
            && is_whole(cell, offset, ty)
        {
            return self.variables.write(block, cell.variable, editor.bitcast(cell.ty, value));
        }
        if ty.is_vector() {
            for lane in 0..ty.lanes {
                let part = editor.extract(value, lane);
                self.write(editor, slot, offset + u64::from(lane) * u64::from(ty.scalar.bytes()), part);
            }
            return;
        }
        for cell in cells {
            let mut content = self.variables.read(editor.function, block, cell.variable);
            for (lane, start) in lanes_within(cell, offset, ty) {
                let (shift, int) = (offset as i64 - start as i64, cell.ty.scalar.as_int());
                let ones = editor.constant(ty.as_int(), u64::MAX);
                let [new, mask] = [value, ones].map(|bits| reposition(editor, bits, shift, int));
                let (old, kept) = (editor.extract(content, lane), editor.not(mask));
                let old = editor.bitcast(int.into(), old);
                let old = editor.binary(Binary::And, old, kept);
                let merged = editor.binary(Binary::Or, old, new);
                let merged = editor.bitcast(cell.ty.lane(), merged);
                content = editor.insert(content, lane, merged);
            }
            self.variables.write(block, cell.variable, content);
        }
    }
}

fn is_whole(cell: Cell, offset: u64, ty: Type) -> bool {
    let has_pointer = [cell.ty.scalar, ty.scalar].contains(&Scalar::Ptr);
    cell.offset == offset && cell.ty.bytes() == ty.bytes() && (cell.ty.lanes == ty.lanes || !has_pointer)
}

/// The lanes of a cell that an access overlaps, with their offsets.
fn lanes_within(cell: Cell, offset: u64, ty: Type) -> impl Iterator<Item = (u16, u64)> {
    let size = u64::from(cell.ty.scalar.bytes());
    let lanes = (0..cell.ty.lanes).map(move |lane| (lane, cell.offset + u64::from(lane) * size));
    lanes.filter(move |&(_, start)| start < offset + u64::from(ty.bytes()) && offset < start + size)
}

/// The bytes of a scalar, moved up by `shift` bytes (or down), as an integer of another size.
fn reposition(editor: &mut Editor, scalar: Value, shift: i64, to: Scalar) -> Value {
    let bits = editor.bitcast(editor.ty(scalar).as_int(), scalar);
    let bits = editor.binary_const(Binary::LShr, bits, 8 * (-shift).max(0) as u64);
    let bits = editor.resize(to, false, bits);
    editor.binary_const(Binary::Shl, bits, 8 * shift.max(0) as u64)
}
