//! Annotations for checked mode. Unless they are asked for, nothing here emits or records anything.

use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use davit_ir::annotations::{Annotations, Meaning, Note, Position, Role};
use davit_ir::{self as ir, Builder, GlobalId, Op, Value};
use rustc_hash::FxHashMap;

use super::Lowerer;
use crate::Session;
use crate::sema::tree::{Function, IntrinsicCall, Kind, Place};
use crate::sema::types::Type;
use crate::source::Span;

/// Built-ins that are more than their code shows, by the start of their names.
const ROLES: [(&str, Role); 4] = [
    ("read_image", Role::ImageRead),
    ("write_image", Role::ImageWrite),
    ("get_image", Role::ImageQuery),
    ("async_work_group", Role::GroupCopy),
];

pub struct Annotator<'s> {
    session: &'s Session,
    /// The file's name and the text of each line that has been quoted, by the line's start.
    lines: FxHashMap<Span, (Arc<str>, Arc<str>)>,
    /// For the function that is being lowered.
    current: Annotations,
}

impl<'s> Annotator<'s> {
    pub fn new(session: &'s Session) -> Self {
        Self { session, lines: FxHashMap::default(), current: Annotations::default() }
    }

    /// A `const` table is read from its copy in constant memory, which should go by the same name.
    pub fn name_constant_copies(&self, function: &Function, globals: &mut PrimaryMap<GlobalId, ir::Global>) {
        for local in function.body.iter().flat_map(|body| body.locals.values()).filter(|it| it.ty.is_aggregate()) {
            if let (Some(name), Some(Kind::Global(copy))) = (local.name, local.constant.map(|node| node.kind)) {
                globals[copy].name = format!("{}.{}", self.session.symbols.text(name), copy.as_u32());
            }
        }
    }

    pub fn begin(&mut self, function: &Function) {
        let special = ROLES.iter().find(|(start, _)| function.name.starts_with(start));
        self.current.role = match function.overload {
            Some(_) => special.map_or(Role::Builtin, |&(_, role)| role),
            None => Role::Program,
        };
    }

    fn note(&mut self, value: Value, meaning: Meaning, span: Span) {
        let position = self.session.sources.position(span).filter(|_| self.current.role == Role::Program).map(|at| {
            let start = at.file.start.advanced(at.line_range.start);
            let (file, text) = self.lines.entry(start).or_insert_with(|| ((**at.name).into(), at.text().into()));
            Position { file: file.clone(), line: at.line, column: at.column() as u32, text: text.clone() }
        });
        self.current.notes.insert(value, Note { meaning, position });
    }
}

impl<'t> Lowerer<'_, '_, 't> {
    pub(super) fn annotates(&self) -> bool {
        self.annotator.is_some()
    }

    /// Whether the code must read only what the source reads.
    pub(super) fn is_literal(&self) -> bool {
        self.annotator.as_ref().is_some_and(|annotator| annotator.current.role == Role::Program)
    }

    pub(super) fn note(&mut self, value: Value, meaning: Meaning, span: Span) {
        if let Some(annotator) = &mut self.annotator {
            annotator.note(value, meaning, span);
        }
    }

    /// The same pointer, as a value of its own.
    pub(super) fn noted_pointer(&mut self, pointer: Value, meaning: Meaning, span: Span) -> Value {
        if !self.annotates() {
            return pointer;
        }
        let zero = self.cursor.constant(ir::Type::I64, 0);
        let copy = self.cursor.ptr_add(pointer, zero);
        self.note(copy, meaning, span);
        copy
    }

    /// An address in `place`, for an access that needs no more alignment than `most`.
    pub(super) fn noted_address(&mut self, place: &Place<'t>, address: Value, most: u32) -> Value {
        if !self.annotates() {
            return address;
        }
        let align = place.object.align().min(place.most_align).min(most);
        self.noted_pointer(address, Meaning::Address { align }, place.span)
    }

    /// The aligned forms of `vload_half` and `vstore_half` need their whole vector's alignment.
    pub(super) fn note_vector_alignment(&mut self, call: &IntrinsicCall<'t>, args: &mut [Value]) {
        let name = &self.cursor.function.name;
        if self.annotates()
            && ["vloada", "vstorea"].iter().any(|start| name.starts_with(start))
            && let Some(Type::Pointer(_)) = call.args.first().map(|arg| arg.ty)
        {
            let lanes = call.args.get(1).map_or(self.result.lanes(), |stored| stored.ty.lanes());
            let align = 2 * u32::from(lanes).next_power_of_two();
            args[0] = self.noted_pointer(args[0], Meaning::Address { align }, call.span);
        }
    }

    /// Notes the effects that an intrinsic has just been lowered to, from the block's `first` instruction on.
    pub(super) fn note_intrinsic(&mut self, call: &IntrinsicCall<'t>, args: &[Value], first: usize) {
        let Some(annotator) = &mut self.annotator else { return };
        let reads_descriptor = call.args.first().is_some_and(|arg| matches!(arg.ty, Type::Image(..)));
        for &inst in &self.cursor.function[self.cursor.block].insts[first..] {
            match self.cursor.function[inst].op {
                Op::Barrier => {
                    let waits_for_events = call.args.iter().any(|arg| arg.ty.pointee().is_some());
                    let flags = args.first().copied().filter(|_| !waits_for_events);
                    annotator.note(inst, Meaning::Barrier(flags), call.span);
                }
                Op::Load(_) if reads_descriptor => annotator.note(inst, Meaning::ImageField, call.span),
                Op::Atomic(..) | Op::SubGroup(ir::SubGroup::Barrier) => annotator.note(inst, Meaning::Call, call.span),
                _ => {}
            }
        }
    }

    pub(super) fn finish_annotations(&mut self) {
        let Some(annotator) = &mut self.annotator else { return };
        for (local, &slot) in self.slots.iter() {
            if let Some((slot, name)) = slot.and_then(|slot| Some((slot, self.body.locals[local].name?))) {
                annotator.current.names.insert(slot, annotator.session.symbols.text(name).into());
            }
        }
        self.cursor.function.annotations = Some(Arc::new(std::mem::take(&mut annotator.current)));
    }
}
