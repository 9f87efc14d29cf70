//! `__builtin_alloca`. A function that uses it has one private block, from which each call takes the next part.

use davit_ir::{Binary, Compare};

use super::Call;
use crate::limits::{ALLOCA_ALIGNMENT, ALLOCA_BYTES};
use crate::sema::tree::{Kind, LocalId, Node, Operation, Place, Stmt};
use crate::sema::types::Type;
use crate::sema::{Checked, Checker};

/// The alignment in bytes when none is asked for.
const USUAL_ALIGNMENT: u64 = 16;

#[derive(Clone, Copy)]
pub struct Heap<'t> {
    block: LocalId,
    /// How many bytes have been taken.
    used: &'t Place<'t>,
}

impl<'t> Checker<'t> {
    /// With `has_alignment`, the second argument is that, in bits.
    pub(super) fn alloca(&mut self, call: &mut Call<'_, 't>, has_alignment: bool) -> Checked<Node<'t>> {
        let span = call.span;
        self.require_count(call, 1 + usize::from(has_alignment))?;
        let args = self.arguments(call.arguments)?;
        let align = args.get(1).map_or(Some(USUAL_ALIGNMENT), |bits| u64::try_from(self.as_integer(bits)? / 8).ok());
        let Some(align) = align.filter(|&bytes| bytes.is_power_of_two() && bytes <= ALLOCA_ALIGNMENT.into()) else {
            return self
                .fail(span, format!("the alignment must be a power of 2 from 8 to {} bits", 8 * ALLOCA_ALIGNMENT));
        };
        let bytes = self.assigned(args[0], Type::SIZE, span).and_then(|bytes| self.kept(call, bytes))?;
        if self.as_integer(bytes).is_some_and(|bytes| bytes > ALLOCA_BYTES.into()) {
            return self.fail(span, format!("a function cannot allocate more than {ALLOCA_BYTES} bytes"));
        }
        let Heap { block, used } = self.heap(call)?;
        let start = self.with_constant(Binary::Add, self.node(Type::SIZE, Kind::Load(used)), align - 1);
        let start = self.kept(call, self.with_constant(Binary::And, start, !(align - 1)))?;
        let room = self.plain(Binary::Sub, self.constant(Type::SIZE, ALLOCA_BYTES), start);
        let trap = self.trap(span)?;
        call.steps.push(self.either(self.test(Compare::ULt, room, bytes), trap, self.constant(Type::Void, 0)));
        call.steps.push(self.stored(*used, self.plain(Binary::Add, start, bytes)));
        let base = self.node(Type::ADDRESS, Kind::Local(block));
        Ok(self.node(Type::ADDRESS, Kind::Binary(Operation::Offset(1), base, self.converted(start, Type::LONG))))
    }

    fn heap(&mut self, call: &Call) -> Checked<Heap<'t>> {
        if let Some(heap) = self.frame(call.span)?.heap {
            return Ok(heap);
        }
        let ty = self.array_of(Type::CHAR, Some(ALLOCA_BYTES), call.span)?;
        let block = self.add_local(ty, ALLOCA_ALIGNMENT, call.span)?;
        let heap = Heap { block, used: self.unnamed_local(Type::SIZE, call.span)? };
        Ok(*self.frame(call.span)?.heap.insert(heap))
    }

    /// What a function that has a heap starts with.
    pub(in crate::sema) fn empty_heap(&self, heap: Heap<'t>) -> Stmt<'t> {
        Stmt::Eval(self.stored(*heap.used, self.constant(Type::SIZE, 0)))
    }
}
