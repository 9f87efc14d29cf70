//! The checked program to IR.
//!
//! Each variable is a slot, which the optimiser promotes. An aggregate is passed as a pointer to private memory, which
//! the callee copies, and returned through a pointer that comes before the other arguments.

mod annotate;
mod calls;
mod control;
mod describe;
mod memory;
mod positions;
mod quad;
mod values;
mod wide;

use std::hash::BuildHasher;

use cranelift_entity::{EntityRef, SecondaryMap};
use davit_ir::{self as ir, Block, Builder, Cursor, GlobalId, Linkage, Op, Slot, Space, Terminator, Value};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::sema::tree::{Body, Function, FunctionId, Label, LocalId, Program};
use crate::sema::types::Type;
use crate::{Detail, Session};
use annotate::Annotator;
use describe::Describer;
use positions::Positions;

pub fn lower(program: Program, session: &Session) -> ir::Module {
    let Program { functions, mut globals, used, variables } = program;
    let mut describer = Describer::new(session, variables, &globals);
    let mut annotator = (session.detail == Detail::Annotated).then(|| Annotator::new(session));
    let mut ids = Ids { functions: SecondaryMap::new(), globals: SecondaryMap::new(), used_globals: Vec::new() };
    for (index, &id) in used.iter().enumerate() {
        ids.functions[id] = Some(ir::FunctionId::new(index));
    }
    let mut module = ir::Module::default();
    let mut positions = Positions::new(&session.sources);
    for &id in &used {
        if let Some(annotator) = &mut annotator {
            annotator.name_constant_copies(&functions[id], &mut globals);
            annotator.begin(&functions[id]);
        }
        positions.scope = describer.as_mut().and_then(|it| it.begin(&functions[id], positions.of(functions[id].span)));
        let (annotator, describer) = (annotator.as_mut(), describer.as_mut());
        module.functions.push(lower_function(&functions[id], &mut ids, &mut positions, annotator, describer));
    }
    positions.scope = None;
    let kernels = used.iter().map(|&id| &functions[id]).enumerate();
    let kernels = kernels.filter(|(_, function)| function.kernel.is_some() && function.body.is_some());
    let mut namesakes = FxHashMap::<&str, usize>::default();
    kernels.clone().for_each(|(_, kernel)| *namesakes.entry(kernel.name).or_default() += 1);
    for (index, kernel) in kernels {
        // The host tells overloads apart by their parameters.
        let name =
            if namesakes[kernel.name] > 1 { linked_name(kernel) } else { kernel.label.unwrap_or(kernel.name).into() };
        add_kernel(&mut module, name, kernel, ir::FunctionId::new(index), positions.of(kernel.span));
    }
    add_globals(&mut module, globals, ids);
    module.debug = describer.map(|it| it.finish(&positions.files)).unwrap_or_default();
    module.files = positions.files;
    module
}

/// What the module calls the functions and globals that it needs.
struct Ids {
    functions: SecondaryMap<FunctionId, Option<ir::FunctionId>>,
    globals: SecondaryMap<GlobalId, Option<GlobalId>>,
    used_globals: Vec<GlobalId>,
}

impl Ids {
    fn global(&mut self, global: GlobalId) -> GlobalId {
        *self.globals[global].get_or_insert_with(|| {
            self.used_globals.push(global);
            GlobalId::new(self.used_globals.len() - 1)
        })
    }
}

fn add_globals(module: &mut ir::Module, globals: cranelift_entity::PrimaryMap<GlobalId, ir::Global>, mut ids: Ids) {
    for (id, _) in globals.iter().filter(|(_, global)| matches!(global.linkage, Linkage::Exported | Linkage::Weak)) {
        ids.global(id);
    }
    let mut unclaimed: Vec<_> = globals.into_iter().map(|(_, global)| Some(global)).collect();
    while let Some(mut global) = ids.used_globals.get(module.globals.len()).and_then(|id| unclaimed[id.index()].take())
    {
        for relocation in &mut global.relocations {
            relocation.target = ids.global(relocation.target);
        }
        module.globals.push(global);
    }
}

fn add_kernel(
    module: &mut ir::Module,
    name: String,
    function: &Function,
    mut entry: ir::FunctionId,
    at: ir::SourcePosition,
) {
    let Some(kernel) = &function.kernel else { return };
    if function.signature.params.iter().any(|param| param.is_aggregate()) {
        entry = module.functions.push(copying_entry(function, entry));
        module.functions[entry].positions_mut().for_each(|position| *position = at);
    }
    module.functions[entry].required_sub_groups.size = kernel.required_sub_group_size;
    module.kernels.push(ir::Kernel {
        name,
        function: entry,
        params: kernel.params.clone(),
        required_group_size: kernel.required_group_size,
        flushes_denormals: false,
        allows_partial_groups: false,
        attributes: kernel.attributes.join(" "),
    });
}

/// The host's aggregates are in constant memory, but a kernel can also be called, and then they are private.
fn copying_entry(kernel: &Function, callee: ir::FunctionId) -> ir::Function {
    let mut entry = ir::Function::new(format!("{}.entry", kernel.name), &param_types(kernel), ir::Type::VOID);
    let mut args = entry.params().to_vec();
    let mut cursor = Cursor::new(&mut entry, ir::Function::ENTRY);
    for (arg, &ty) in args.iter_mut().zip(kernel.signature.params).filter(|(_, ty)| ty.is_aggregate()) {
        *arg = memory::private_copy(&mut cursor, ty, (*arg, Space::Constant));
    }
    cursor.emit(Op::Call(callee), ir::Type::VOID, &args);
    cursor.terminate(Terminator::Return(None));
    entry
}

fn param_types(function: &Function) -> Vec<ir::Type> {
    let result = Some(&function.signature.result).filter(|result| result.is_aggregate());
    result.into_iter().chain(function.signature.params).map(|ty| ty.lowered()).collect()
}

/// The IR type of a call.
fn result_type(result: Type) -> ir::Type {
    if result.is_aggregate() { ir::Type::VOID } else { result.lowered() }
}

/// An overload's name has its parameters in it, so that it links to the right definition.
fn linked_name(function: &Function) -> String {
    if let Some(label) = function.label {
        return label.into();
    }
    let mut name = function.name.to_owned();
    for param in function.signature.params.iter().filter(|_| function.is_overloadable) {
        name += &format!(".{param}").replace('*', "p").replace(|c: char| !c.is_alphanumeric() && c != '.', "_");
    }
    if function.is_overloadable && function.conditions.is_some() {
        name += &format!(".if_{:x}", FxBuildHasher.hash_one(function.tests()));
    }
    if function.overload.is_some() { name + ".builtin" } else { name }
}

fn lower_function<'s, 't>(
    function: &Function<'t>,
    ids: &mut Ids,
    positions: &mut Positions<'s>,
    annotator: Option<&mut Annotator<'s>>,
    describer: Option<&mut Describer<'s, 't>>,
) -> ir::Function {
    let signature = function.signature;
    let mut lowered = ir::Function::new(linked_name(function), &param_types(function), result_type(signature.result));
    let Some(body) = &function.body else {
        lowered.linkage = Linkage::Imported;
        return lowered;
    };
    (lowered.linkage, lowered.inlining) = (function.linkage, function.inlining);
    let mut params = lowered.params().to_vec().into_iter();
    let mut lowerer = Lowerer {
        result_pointer: signature.result.is_aggregate().then(|| params.next()).flatten(),
        cursor: Cursor::new(&mut lowered, ir::Function::ENTRY),
        body,
        result: signature.result,
        ordering: function.ordering,
        ids,
        positions,
        annotator,
        describer,
        slots: SecondaryMap::new(),
        blocks: SecondaryMap::new(),
        is_terminated: false,
    };
    lowerer.at(function.span, |lowerer| {
        for ((local, &ty), param) in body.locals.keys().zip(signature.params).zip(params) {
            lowerer.receive(local, ty, param);
        }
        lowerer.mark_variables(signature.params.len());
        lowerer.statements(&body.statements);
        lowerer.fall_off_end();
    });
    lowerer.finish_annotations();
    lowered
}

struct Lowerer<'l, 's, 't> {
    cursor: Cursor<'l>,
    body: &'l Body<'t>,
    result: Type<'t>,
    ordering: Option<ir::Ordering>,
    ids: &'l mut Ids,
    positions: &'l mut Positions<'s>,
    annotator: Option<&'l mut Annotator<'s>>,
    describer: Option<&'l mut Describer<'s, 't>>,
    slots: SecondaryMap<LocalId, Option<Slot>>,
    blocks: SecondaryMap<Label, Option<Block>>,
    result_pointer: Option<Value>,
    /// Whether the cursor's block has ended, so that nothing reaches the next statement but through a label.
    is_terminated: bool,
}
