//! The functions that take a block as a kernel. `library/enqueue.cl` passes them on to the host.

use davit_ir::abi::BlockQuery;

use super::{Call, Checked, Checker, Node, Type};
use crate::sema::tree::Part;

#[derive(Clone, Copy)]
pub enum Form {
    Kernel,
    Marker,
    Query(BlockQuery),
}

impl Form {
    pub fn named(name: &str) -> Option<Self> {
        Some(Self::Query(match name {
            "enqueue_kernel" => return Some(Self::Kernel),
            "enqueue_marker" => return Some(Self::Marker),
            "get_kernel_work_group_size" => BlockQuery::LargestGroup,
            "get_kernel_preferred_work_group_size_multiple" => BlockQuery::PreferredMultiple,
            "get_kernel_sub_group_count_for_ndrange" => BlockQuery::SubGroupCount,
            "get_kernel_max_sub_group_size_for_ndrange" => BlockQuery::SubGroupSize,
            _ => return None,
        }))
    }
}

impl<'t> Checker<'t> {
    pub(super) fn enqueue_form(&mut self, form: Form, call: &mut Call<'_, 't>) -> Checked<Node<'t>> {
        let query = match form {
            Form::Kernel => return self.enqueue_kernel(call),
            Form::Marker => {
                let ([queue, count, list, event], zero) = (self.values(call)?, self.constant(Type::SIZE, 0));
                return self.enqueue(call, [queue, count, list, event], &[zero; 3]);
            }
            Form::Query(query) => query,
        };
        let (range, block) = match query {
            BlockQuery::SubGroupCount | BlockQuery::SubGroupSize => {
                self.values(call).map(|[range, block]| (range, block))?
            }
            _ => (self.constant(Type::ND_RANGE, 0), self.values::<1>(call)?[0]),
        };
        let (range, name) = (self.range_address(call, range)?, self.kernel_name(call, block)?);
        self.call_builtin("__ask_of_block", &[name, self.constant(Type::UINT, query as u64), range], call.span)
    }

    fn enqueue_kernel(&mut self, call: &mut Call<'_, 't>) -> Checked<Node<'t>> {
        let (args, span, zero) = (self.arguments(call.arguments)?, call.span, self.constant(Type::INT, 0));
        let ([queue, flags, range], [count, list, event], block, sizes) = match args[..] {
            [queue, flags, range, block, ref sizes @ ..] if block.ty.block().is_some() => {
                ([queue, flags, range], [zero; 3], block, sizes)
            }
            [queue, flags, range, count, list, event, block, ref sizes @ ..] => {
                ([queue, flags, range], [count, list, event], block, sizes)
            }
            _ => return self.fail(span, "'enqueue_kernel' needs a block as its fourth or its seventh argument"),
        };
        let name = self.kernel_name(call, block)?;
        let wanted = block.ty.block().map_or(0, |id| self.program.functions[id].signature.params.len() - 1);
        if sizes.len() != wanted {
            return self.fail(span, format!("the block needs {wanted} sizes of local memory, not {}", sizes.len()));
        }
        // A child always waits for its whole parent, which all the flags allow.
        call.steps.push(self.assigned(flags, Type::INT, span)?);
        let mut kernel = vec![name, self.range_address(call, range)?, self.temporary(block, span)?.address];
        for size in sizes {
            kernel.push(self.assigned(size, Type::SIZE, span)?);
        }
        self.enqueue(call, [queue, count, list, event], &kernel)
    }

    /// Passes an `abi::Enqueue` to the host. `kernel` has the words that follow the events.
    fn enqueue(
        &mut self,
        call: &Call,
        [queue, count, list, event]: [Node<'t>; 4],
        kernel: &[Node<'t>],
    ) -> Checked<Node<'t>> {
        let span = call.span;
        let list = self.assigned(list, self.generic_pointer_to(Type::SIZE, true), span)?;
        let event = self.assigned(event, self.generic_pointer_to(Type::SIZE, false), span)?;
        let (queue, count) = (self.assigned(queue, Type::SIZE, span)?, self.assigned(count, Type::UINT, span)?);
        let words = [&[queue, count, list, self.constant(Type::SIZE, 0)], kernel].concat();
        let word = |(&word, index)| Part::Value { offset: 8 * index, value: self.converted(word, Type::SIZE) };
        let parts: Vec<_> = words.iter().zip(0u64..).map(word).collect();
        let array = self.array_of(Type::SIZE, Some(parts.len() as u64), span)?;
        let record = self.unnamed_variable(array.into(), &parts, span).and_then(|place| self.load(place, span))?;
        let explains = self.constant(Type::INT, self.session.language.debug.into());
        self.call_builtin("__enqueue", &[record, event, explains], span)
    }

    /// The address of the name of a block's kernel, as a number.
    fn kernel_name(&mut self, call: &Call, block: Node<'t>) -> Checked<Node<'t>> {
        let id = self.block_kernel(block, call.span)?;
        let text = self.string(self.program.functions[id].name.into(), call.span)?;
        Ok(self.converted(text.address, Type::SIZE))
    }

    fn range_address(&mut self, call: &Call, range: Node<'t>) -> Checked<Node<'t>> {
        if range.ty != Type::ND_RANGE {
            return self.unfit(call, "an 'ndrange_t'", range.ty);
        }
        self.temporary(range, call.span).map(|place| self.converted(place.address, Type::SIZE))
    }
}
