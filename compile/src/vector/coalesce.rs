//! Joins a work-item's accesses to neighbouring elements, where the lanes' addresses are not consecutive.
//!
//! The fields of `p[i]` then take one access for each lane, or none but a transposition, rather than one for each field.

use cranelift_entity::{EntitySet, SecondaryMap};
use davit_ir::{Access, Builder, Function, Op, Scalar, Type, Value};

use super::access::Spread;
use super::shapes::Shapes;
use crate::analysis::alias::{Aliases, Place, strip_offset};
use crate::opt::Editor;
use crate::opt::rewrite::rewrite;
use crate::opt::scalarise::{as_words, components, regroup};

/// The longest record that is gathered. One that fills its stride may be longer, since it is loaded without gaps.
const MAX_GATHERED_BYTES: i64 = 16;
const MAX_RECORD_BYTES: i64 = 64;
/// How many runs are followed at once, which keeps the pass linear.
const MAX_OPEN: usize = 16;

/// Accesses of one kind and size, at constant offsets from one address, that nothing comes between.
struct Run {
    op: Op,
    base: Value,
    element: Scalar,
    /// Each access's place in the block, its offset, and itself.
    members: Vec<(usize, i64, Value)>,
    /// Anywhere in the object.
    place: Place,
}

#[derive(Clone)]
struct Record {
    base: Value,
    start: i64,
    ty: Type,
    /// Each access with its element, in the order in which they run.
    members: Vec<(u16, Value)>,
}

/// Returns whether anything was joined.
pub fn run(function: &mut Function, shapes: &Shapes, aliases: &Aliases) -> bool {
    let stride = |inst: Value| Spread::stride_of(function, shapes, inst);
    let mut runs = Vec::new();
    for block in function.blocks.values() {
        let mut open: Vec<Run> = Vec::new();
        for (position, &inst) in block.insts.iter().enumerate().filter(|&(_, &inst)| !function[inst].op.is_pure()) {
            let candidate = Run::of(function, aliases, position, inst)
                .filter(|run| stride(inst).is_none_or(|it| it.abs() > run.element.bytes().into()));
            let (changes, read) = (aliases.changes(function, inst), aliases.read(function, inst));
            let is_plain = matches!(function[inst].op, Op::Load(access) | Op::Store(access) if !access.volatile);
            let interrupts = |run: &mut Run| {
                let overlaps = |place: &Place| aliases.may_overlap(place, &run.place);
                let disturbs = changes.iter().any(overlaps) || run.op.has_effect() && read.iter().any(overlaps);
                !is_plain || disturbs && !candidate.as_ref().is_some_and(|it| run.accepts(it))
            };
            runs.extend(open.extract_if(.., interrupts));
            let Some(candidate) = candidate else { continue };
            match open.iter_mut().find(|run| run.accepts(&candidate)) {
                Some(run) => run.members.extend(candidate.members),
                None => open.push(candidate),
            }
            runs.extend(open.drain(..open.len().saturating_sub(MAX_OPEN)));
        }
        runs.extend(open);
    }
    // A joined load goes where the first was, and a joined store where the last was.
    let (mut records, mut joined) = (SecondaryMap::<Value, Option<Record>>::new(), EntitySet::new());
    for run in runs {
        for record in run.records(stride(run.members[0].2)) {
            record.members.iter().for_each(|member| _ = joined.insert(member.1));
            let anchor = record.members[if run.op.has_effect() { record.members.len() - 1 } else { 0 }].1;
            records[anchor] = Some(record);
        }
    }
    if joined.is_empty() {
        return false;
    }
    let mut loaded = SecondaryMap::<Value, Option<Value>>::new();
    rewrite(function, |editor, inst| {
        match (&records[inst], editor.function[inst].op) {
            (Some(record), Op::Load(access)) => record.load(editor, access, &mut loaded),
            (Some(record), Op::Store(access)) => record.store(editor, access),
            _ => {}
        }
        joined.contains(inst).then(|| loaded[inst].unwrap_or(inst))
    });
    true
}

impl Run {
    fn of(function: &Function, aliases: &Aliases, position: usize, inst: Value) -> Option<Self> {
        let (op, args) = (function[inst].op, &function[inst].args);
        let (Op::Load(access) | Op::Store(access)) = op else { return None };
        let (ty, (base, offset)) = (function.ty(args.get(1).copied().unwrap_or(inst)), strip_offset(function, args[0]));
        let place = aliases.place(function, access.space, args[0], None);
        let run = Self { op, base, element: ty.scalar.as_int(), members: vec![(position, offset, inst)], place };
        (!access.volatile && !ty.is_vector() && i32::try_from(offset).is_ok()).then_some(run)
    }

    fn accepts(&self, other: &Self) -> bool {
        let (offset, size) = (other.members[0].1, i64::from(self.element.bytes()));
        (self.op, self.base, self.element) == (other.op, other.base, other.element)
            && (offset - self.members[0].1) % size == 0
            && self.members.len() < 64
            && self.members.iter().all(|member| member.1 != offset)
    }

    fn records(&self, stride: Option<i64>) -> Vec<Record> {
        let (size, mut members) = (i64::from(self.element.bytes()), self.members.clone());
        members.sort_by_key(|member| member.1);
        let is_whole = stride == Some(members.len() as i64 * size) && stride <= Some(MAX_RECORD_BYTES);
        let limit = if is_whole { MAX_RECORD_BYTES } else { MAX_GATHERED_BYTES };
        let (mut records, mut rest) = (Vec::new(), &members[..]);
        while let Some(&(_, start, _)) = rest.first() {
            // A load may span a gap; a store may not.
            let fits = |(at, member): &(i64, &(usize, i64, Value))| {
                member.1 + size - start <= limit
                    && (member.1 == start + at * size || !self.op.has_effect() && size >= 4)
            };
            let (taken, others) = rest.split_at((0..).zip(rest).take_while(fits).count());
            let ty = Type::new(self.element, ((taken[taken.len() - 1].1 - start) / size + 1) as u16);
            let mut taken = taken.to_vec();
            taken.sort();
            let members = taken.iter().map(|member| (((member.1 - start) / size) as u16, member.2)).collect();
            records.extend(ty.is_vector().then_some(Record { base: self.base, start, ty, members }));
            rest = others;
        }
        records
    }
}

impl Record {
    fn load(&self, editor: &mut Editor, access: Access, loaded: &mut SecondaryMap<Value, Option<Value>>) {
        let (pointer, words) = (editor.ptr_offset(self.base, self.start), as_words(self.ty));
        let whole = editor.load(words.unwrap_or(self.ty), access, pointer);
        let elements = if words.is_some() { regroup(editor, whole, self.ty) } else { components(editor, whole) };
        for &(element, load) in &self.members {
            loaded[load] = Some(editor.bitcast(editor.ty(load), elements[usize::from(element)]));
        }
    }

    fn store(&self, editor: &mut Editor, access: Access) {
        let mut members = self.members.clone();
        members.sort();
        let element = |&(_, store): &(u16, Value)| editor.bitcast(self.ty.lane(), editor.function[store].args[1]);
        let elements: Vec<Value> = members.iter().map(element).collect();
        let mut whole = editor.concat(&elements);
        if let Some(words) = as_words(self.ty) {
            let words = regroup(editor, whole, words);
            whole = editor.concat(&words);
        }
        let pointer = editor.ptr_offset(self.base, self.start);
        editor.store(access, pointer, whole);
    }
}
