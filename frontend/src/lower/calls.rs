//! Calls, intrinsics and `printf`.

use davit_ir::abi::{PRINT_TRAP, PrintArgument};
use davit_ir::annotations::Meaning;
use davit_ir::{self as ir, Builder, Op, Space, Value, Values};

use super::{Lowerer, memory, result_type};
use crate::sema::tree::{FunctionId, IntrinsicCall, Node};
use crate::sema::types::{Element, Type};
use crate::source::Span;

impl<'t> Lowerer<'_, '_, 't> {
    /// Gives the result, or the address of an aggregate one.
    #[inline(never)]
    pub(super) fn call(&mut self, callee: FunctionId, args: &[Node<'t>], result: Type<'t>, span: Span) -> Value {
        let pointer = result.is_aggregate().then(|| memory::temporary(&mut self.cursor, result));
        let values: Values = pointer.into_iter().chain(args.iter().map(|arg| self.argument(arg))).collect();
        let callee = self.ids.functions[callee].expect("whatever a used function calls is used");
        let call = self.cursor.emit(Op::Call(callee), result_type(result), &values);
        self.note(call, Meaning::Call, span);
        self.resume_statement();
        pointer.unwrap_or(call)
    }

    fn argument(&mut self, arg: Node<'t>) -> Value {
        match arg.ty.is_aggregate().then(|| self.aggregate(arg)) {
            None => self.value(arg),
            Some((address, Space::Private)) => address,
            Some(object) => memory::private_copy(&mut self.cursor, arg.ty, object),
        }
    }

    #[inline(never)]
    pub(super) fn intrinsic(&mut self, call: &IntrinsicCall<'t>) -> Value {
        let mut args = self.values(call.args);
        self.note_vector_alignment(call, &mut args);
        let first = self.cursor.function[self.cursor.block].insts.len();
        let result = call.intrinsic.lower(&mut self.cursor, call.types, &args, call.ordering);
        self.note_intrinsic(call, &args, first);
        result.unwrap_or_else(|| self.nothing())
    }

    pub(super) fn trap(&mut self, args: &[Node<'t>], span: Span) -> Value {
        self.print(args, PRINT_TRAP, span);
        self.terminate(ir::Terminator::Unreachable);
        self.reopen();
        self.nothing()
    }

    #[inline(never)]
    pub(super) fn print(&mut self, args: &[Node<'t>], flags: u32, span: Span) -> Value {
        let values = self.values(args);
        let mut words = Vec::new();
        for (arg, &value) in args.iter().zip(&values).skip(1) {
            let (kind, wide) = match arg.ty.pointee() {
                Some(pointee) if is_text(pointee.ty) && pointee.qualifiers.space() == Space::Constant => {
                    (PrintArgument::STRING, arg.ty)
                }
                Some(_) => (PrintArgument::POINTER, arg.ty),
                None if arg.ty.is_float() => (PrintArgument::FLOAT, Type::Number(Element::Double, arg.ty.lanes())),
                None => (PrintArgument::INTEGER, Type::Number(Element::Long, arg.ty.lanes())),
            };
            words.push(self.cursor.constant(ir::Type::I64, u64::from(kind) | u64::from(arg.ty.lanes()) << 32));
            let mut wide = self.convert(value, arg.ty, wide);
            if kind == PrintArgument::STRING {
                wide = self.noted_pointer(wide, Meaning::Text, span);
            }
            words.extend((0..arg.ty.lanes()).map(|lane| self.cursor.extract(wide, lane.into())));
        }
        let slot = self.cursor.function.add_slot(8 * words.len().max(1) as u64, 8);
        let records = self.cursor.slot_addr(slot);
        for (offset, word) in (0..).step_by(8).zip(words) {
            let address = self.cursor.ptr_offset(records, offset);
            self.cursor.store(Space::Private.into(), address, word);
        }
        let count = self.cursor.constant(ir::Type::I32, (args.len() as u64 - 1) | u64::from(flags));
        let format = self.noted_pointer(values[0], Meaning::Text, span);
        self.cursor.emit(Op::Print, ir::Type::I32, &[format, records, count])
    }
}

fn is_text(ty: Type) -> bool {
    matches!(ty, Type::Number(Element::Char | Element::SChar | Element::UChar, 1))
}
