//! Makes a kernel one function, apart from rare slow paths and what would grow too large.

use std::collections::VecDeque;

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use davit_ir::abi::PRINT_POLL;
use davit_ir::debug::Scopes;
use davit_ir::{
    Binary, Block, Builder, Function, FunctionId, Inlining, Kernel, Module, Op, Space, Terminator, Type, Value, Values,
};
use davit_target::Target;
use rustc_hash::FxHashMap;

use super::copier::{has_trap, splice};
use super::rewrite::rewrite;
use super::scalarise::{components, split_block_params};
use super::spaces::{self, Inference, Origins, Spaces};
use super::{Editor, Substitution, provenance};
use crate::Error;
use crate::analysis::alias::Callee;
use crate::analysis::calls::{InlinedSum, callees, reachable};
use crate::analysis::recurrence::Recurrences;
use crate::analysis::values::{homes, size};

/// Functions up to this size are inlined before their caller is, so that their own tidying is not repeated.
const SMALL: usize = 200;
/// Beyond this size, the largest functions that are called more than once stay out of line.
const COMFORTABLE: usize = 200_000;
/// The most instructions that inlining may add to a kernel.
pub const MAX_GROWTH: usize = 2_000_000;

/// A kernel with everything that it calls.
#[derive(Clone)]
pub struct Unit {
    /// The kernel is the first, and calls refer to these.
    pub functions: PrimaryMap<FunctionId, Function>,
    pub callees: SecondaryMap<FunctionId, Callee>,
    pub argument_spaces: Vec<Spaces>,
    /// Those that its positions name.
    pub scopes: Scopes,
}

type Functions = FxHashMap<FunctionId, Function>;

pub fn run(module: &Module, kernel: &Kernel, target: Target) -> Result<Unit, Error> {
    let (argument_spaces, kernel) = (Spaces::of_arguments(kernel), kernel.function);
    let (order, mut scopes) = (reachable(module, kernel), module.debug.scopes.clone());
    let (mut functions, mut small, mut in_step) = (Functions::default(), EntitySet::new(), EntitySet::new());
    for &id in &order {
        let mut function = module.functions[id].clone();
        decide_instructions(&mut function, target);
        if super::convergence::mark(&mut function, |callee| in_step.contains(callee)) {
            in_step.insert(id);
        }
        expand(&mut function, &functions, &mut scopes, |callee| small.contains(callee));
        super::promote(&mut function);
        let is_leaf = callees(&function).all(|callee| functions[&callee].inlining == Inlining::Cold);
        if is_leaf && function.inlining == Inlining::Normal && size(&function) <= SMALL {
            small.insert(id);
        }
        functions.insert(id, function);
    }
    let outlined = choose_outlined(module, &order, |id| &functions[&id])?;
    let mut unit = Unit { functions: PrimaryMap::new(), callees: SecondaryMap::new(), argument_spaces, scopes };
    let (mut pending, mut numbers) = (VecDeque::from([kernel]), FxHashMap::default());
    while let Some(id) = pending.pop_front() {
        let mut function = functions[&id].clone();
        if expand(&mut function, &functions, &mut unit.scopes, |callee| !outlined.contains(callee)) {
            super::promote(&mut function);
        }
        rewrite(&mut function, |editor, inst| {
            let Op::Call(callee) = editor.function[inst].op else { return None };
            let next = FunctionId::from_u32(numbers.len() as u32 + 1);
            let number = *numbers.entry(callee).or_insert_with(|| {
                pending.push_back(callee);
                next
            });
            Some(call_with_scalars(editor, number, inst))
        });
        if id == kernel {
            finish_traps(&mut function);
        } else {
            take_scalars(&mut function);
        }
        unit.functions.push(function);
    }
    let out_of_line: Vec<_> = order.iter().filter_map(|id| numbers.get(id).copied()).collect();
    let calls_expose = unit.functions.values().skip(1).any(provenance::exposes_addresses);
    unit.functions.iter_mut().for_each(|(id, function)| provenance::run(function, id.as_u32() == 0, calls_expose));
    if unit.functions.values().any(spaces::has_generic) {
        name_spaces(module, &mut unit, &out_of_line);
    }
    for id in out_of_line {
        unit.callees[id] = describe(&unit.functions[id], &unit.callees);
    }
    Ok(unit)
}

/// A function's argument may be in any space that one of its calls passes. `out_of_line` has callees first.
fn name_spaces(module: &Module, unit: &mut Unit, out_of_line: &[FunctionId]) {
    let (kernel, mut passed) = (FunctionId::from_u32(0), SecondaryMap::<FunctionId, Vec<Spaces>>::new());
    passed[kernel] = unit.argument_spaces.clone();
    for &id in out_of_line.iter().chain([&kernel]).rev() {
        let (function, is_kernel) = (&mut unit.functions[id], id == kernel);
        let inference =
            Inference::new(function, Origins { is_kernel, arguments: &passed[id], globals: &module.globals });
        for inst in function.insts().map(|inst| &function[inst]) {
            let Op::Call(callee) = inst.op else { continue };
            passed[callee].resize(inst.args.len(), Spaces::default());
            for (spaces, &arg) in passed[callee].iter_mut().zip(&inst.args) {
                *spaces = *spaces | inference.of(function, arg);
            }
        }
        inference.apply(function);
    }
}

/// It is done first, so that nothing that is learned later can change a result's bits.
fn decide_instructions(function: &mut Function, target: Target) {
    let has_fma = target.has_fma();
    rewrite(function, |editor, inst| match (editor.function[inst].op, &editor.function[inst].args[..]) {
        (Op::HasFma, _) => Some(editor.constant(Type::BOOL, has_fma.into())),
        (Op::MulAdd, &[x, y, z]) if has_fma => Some(editor.emit(Op::Fma, editor.ty(x), &[x, y, z])),
        (Op::MulAdd, &[x, y, z]) => {
            let product = editor.binary(Binary::FMul, x, y);
            Some(match editor.function[z].op {
                Op::Unary(davit_ir::Unary::FNeg) => editor.binary(Binary::FSub, product, editor.function[z].args[0]),
                _ => editor.binary(Binary::FAdd, product, z),
            })
        }
        _ => None,
    });
    super::simplify_cfg::renumber(function);
}

pub fn check_growth(module: &Module) -> Result<(), Error> {
    // Nearly every kernel is within the limit even with nothing left out of line, which one sweep shows.
    let mut sizes = InlinedSum::new(size);
    for kernel in module.kernels.iter().filter(|kernel| sizes.of(module, kernel.function) > MAX_GROWTH) {
        choose_outlined(module, &reachable(module, kernel.function), |id| &module.functions[id])?;
    }
    Ok(())
}

/// Chooses the functions that stay out of line. `order` has callees first.
fn choose_outlined<'f>(
    module: &Module,
    order: &[FunctionId],
    function: impl Fn(FunctionId) -> &'f Function,
) -> Result<EntitySet<FunctionId>, Error> {
    let (mut calls, mut needs_group) = (SecondaryMap::<FunctionId, usize>::new(), EntitySet::new());
    for &id in order {
        callees(function(id)).for_each(|callee| calls[callee] += 1);
        let needs = |inst: Value| match function(id)[inst].op {
            // A trap is a `Print` too, and can leave the kernel only from the kernel's own code.
            Op::Barrier | Op::SubGroup(_) | Op::WorkItem(..) | Op::Print => true,
            Op::GlobalAddr(global) => module.globals[global].space == Space::Local,
            // With its callers inlined too, it never meets a variable on the stack.
            Op::IsIn(_) => true,
            // The vectoriser must see a loop that waits for other work-items.
            Op::Atomic(..) | Op::Load(davit_ir::Access { volatile: true, .. }) => true,
            Op::Call(callee) => needs_group.contains(callee),
            _ => false,
        };
        if function(id).insts().any(needs) {
            needs_group.insert(id);
        }
    }
    let written: usize = order.iter().map(|&id| size(function(id))).sum();
    let attempt = |threshold: usize| {
        let (mut sizes, mut outlined, mut total) = (SecondaryMap::new(), EntitySet::new(), 0usize);
        for &id in order {
            let own = callees(function(id)).fold(size(function(id)), |sum, callee| sum.saturating_add(sizes[callee]));
            let is_wanted = function(id).inlining == Inlining::Cold || calls[id] > 1 && own > threshold;
            if Some(&id) == order.last() || is_wanted && !needs_group.contains(id) && outlined.insert(id) {
                total = total.saturating_add(own);
            } else {
                sizes[id] = own;
            }
        }
        (total.saturating_sub(written), outlined)
    };
    let comfortable = [usize::MAX, 20_000, 4000, 1000].into_iter().map(attempt).find(|found| found.0 <= COMFORTABLE);
    let (growth, outlined) = comfortable.unwrap_or_else(|| attempt(SMALL));
    if growth > MAX_GROWTH {
        let name = &function(order[order.len() - 1]).name;
        return Err(Error::TooLarge(format!("inlining adds more than {MAX_GROWTH} instructions to `{name}`")));
    }
    Ok(outlined)
}

/// Inlines the chosen callees, and theirs in turn. Returns whether there were any.
fn expand(
    function: &mut Function,
    functions: &Functions,
    scopes: &mut Scopes,
    is_chosen: impl Fn(FunctionId) -> bool,
) -> bool {
    if !callees(function).any(&is_chosen) {
        return false;
    }
    let mut substitution = Substitution::default();
    let mut pending: Vec<_> = function.reverse_postorder().into_iter().rev().collect();
    let mut editor = Editor::new(function, Function::ENTRY);
    while let Some(block) = pending.pop() {
        let is_call = |op| matches!(op, Op::Call(callee) if is_chosen(callee));
        if !editor.function[block].insts.iter().any(|&inst| is_call(editor.function[inst].op)) {
            continue;
        }
        editor.move_to(block);
        let terminator = std::mem::take(&mut editor.function[block].terminator);
        let start_block = |editor: &mut Editor| {
            let next = editor.add_block();
            editor.jump(next, &[]);
            editor.descend_to(next);
        };
        for inst in std::mem::take(&mut editor.function[block].insts) {
            substitution.apply_to(editor.function, inst);
            let (op, args) = (editor.function[inst].op, editor.function[inst].args.clone());
            match op {
                Op::Call(callee) if is_call(op) => {
                    // The callee's blocks are visited again, so they hold nothing of the caller's.
                    start_block(&mut editor);
                    let (call, first) = (editor.function.position(inst), editor.function.values.len());
                    let (result, blocks) = editor.at(call, |editor| splice(editor, &functions[&callee], &args));
                    super::scopes::nest(editor.function, first, call, scopes);
                    start_block(&mut editor);
                    result.inspect(|&result| substitution.replace(inst, result));
                    pending.extend(blocks.into_iter().rev());
                }
                _ => substitution.replace(inst, editor.place(inst)),
            }
        }
        let last = editor.block();
        editor.function[last].terminator = terminator;
    }
    substitution.apply(function);
    true
}

/// Each trap returns from the kernel, and no loop waits for ever for a work-item that has reached one.
fn finish_traps(kernel: &mut Function) {
    let is_trap = |&block: &Block| kernel[block].terminator == Terminator::Unreachable && has_trap(kernel, block);
    let traps: Vec<_> = kernel.blocks.keys().filter(is_trap).collect();
    for &block in &traps {
        (kernel[block].terminator, kernel[block].cold) = (Terminator::Return(None), block != Function::ENTRY);
    }
    if !traps.is_empty() {
        add_polls(kernel);
    }
}

/// The host gets a chance to stop the launch wherever a loop with no count reads what another thread may write.
fn add_polls(kernel: &mut Function) {
    let (loops, homes, mut open) = (super::loop_simplify::run(kernel), homes(kernel), EntitySet::new());
    let is_counted = |id| loops.is_reducible && Recurrences::new(kernel, &loops, &homes, id).is_counted(kernel);
    open.extend(loops.all.keys().filter(|&id| !is_counted(id)));
    let (null, count) = (kernel.constant(Type::PTR, 0), kernel.constant(Type::I32, PRINT_POLL.into()));
    for block in kernel.reverse_postorder() {
        let is_shared_read = |&inst: &Value| match kernel[inst].op {
            Op::Load(access) if !access.volatile => false,
            Op::Load(davit_ir::Access { space, .. }) | Op::Atomic(_, space, _) => {
                matches!(space, Space::Global | Space::Generic)
            }
            _ => false,
        };
        if kernel[block].insts.iter().any(is_shared_read)
            && (!loops.is_reducible || loops.around(block).any(|id| open.contains(id)))
        {
            let poll = kernel.add_value(Op::Print, Type::I32, &[null, null, count]);
            kernel[block].insts.insert(0, poll);
        }
    }
}

/// Back ends pass scalars only: a vector argument is its lanes, and a vector result comes back through memory.
fn call_with_scalars(editor: &mut Editor, callee: FunctionId, call: Value) -> Value {
    let (ty, args) = (editor.ty(call), editor.function[call].args.clone());
    let mut args: Values = args.into_iter().flat_map(|arg| components(editor, arg)).collect();
    if !ty.is_vector() {
        return editor.emit(Op::Call(callee), ty, &args);
    }
    let slot = editor.function.add_slot(ty.bytes().into(), ty.scalar.bytes());
    let result = editor.slot_addr(slot);
    args.push(result);
    editor.emit(Op::Call(callee), Type::VOID, &args);
    editor.load(ty, Space::Private.into(), result)
}

/// The callee's side of [`call_with_scalars`].
fn take_scalars(function: &mut Function) {
    let mut substitution = Substitution::default();
    split_block_params(function, Function::ENTRY, &mut substitution);
    substitution.apply(function);
    if !function.result.is_vector() {
        return;
    }
    function.result = Type::VOID;
    let destination = function.add_param(Function::ENTRY, Type::PTR);
    for block in function.blocks.keys() {
        if let Terminator::Return(Some(result)) = function[block].terminator {
            davit_ir::Cursor::new(function, block).store(Space::Private.into(), destination, result);
            function[block].terminator = Terminator::Return(None);
        }
    }
}

fn describe(function: &Function, callees: &SecondaryMap<FunctionId, Callee>) -> Callee {
    let is_shared = |inst: Value| match function[inst].op {
        Op::Store(davit_ir::Access { space, .. }) | Op::Copy { to: space, .. } | Op::Zero { space, .. } => {
            space != Space::Private
        }
        op => crate::analysis::alias::is_observable(op, callees),
    };
    // A generic pointer to the caller's variable may arrive through any memory.
    let may_be_private = |inst: Value| match function[inst].op {
        Op::Store(davit_ir::Access { space, .. })
        | Op::Copy { to: space, .. }
        | Op::Zero { space, .. }
        | Op::Atomic(_, space, _) => space == Space::Generic,
        op => matches!(op, Op::Call(callee) if callees[callee].writes_private),
    };
    let takes_pointer = function.params().iter().any(|&param| function.ty(param) == Type::PTR);
    let is_own = |space: Space| matches!(space, Space::Private | Space::Constant);
    let is_pure = |inst: Value| match function[inst].op {
        Op::Call(callee) => callees[callee].is_pure,
        Op::Copy { to, from, .. } => is_own(to) && is_own(from),
        Op::Zero { space, .. } => is_own(space),
        op => op.access().map_or(op.is_pure(), |access| is_own(access.space)),
    };
    Callee {
        is_pure: !takes_pointer && function.insts().all(is_pure),
        writes_private: takes_pointer || function.insts().any(may_be_private),
        writes_shared: function.insts().any(is_shared),
        is_cold: function.inlining == Inlining::Cold,
    }
}
