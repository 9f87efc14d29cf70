//! The invariants that span a module.

use rustc_hash::FxHashSet;

use super::{Checked, VerifyError, require, type_list, verify_function};
use crate::link::find_recursion;
use crate::{Function, Global, Inst, Kernel, Linkage, Module, Op, ParamKind, Scalar, Space, Terminator, Type};

/// Checks every function, global and kernel, and how they refer to each other.
pub fn verify_module(module: &Module) -> Result<(), VerifyError> {
    let within =
        |symbol: &str, result: Checked| result.map_err(|message| VerifyError { symbol: symbol.into(), message });
    for function in module.functions.values() {
        verify_function(function)?;
        within(&function.name, check_references(module, function))?;
    }
    for global in module.globals.values() {
        within(&global.name, check_global(module, global))?;
    }
    let mut names = FxHashSet::default();
    for kernel in &module.kernels {
        let is_new = names.insert(&kernel.name);
        within(
            &kernel.name,
            if is_new { check_kernel(module, kernel) } else { Err("two kernels have this name".into()) },
        )?;
    }
    find_recursion(module).map_or(Ok(()), |id| within(&module.functions[id].name, Err("it is recursive".into())))
}

fn check_references(module: &Module, function: &Function) -> Checked {
    if function.linkage == Linkage::Imported {
        let entry = &function[Function::ENTRY];
        require!(entry.insts.is_empty() && entry.terminator == Terminator::Unreachable, "the import has a body");
    }
    for inst in function.reachable_insts() {
        match inst.op {
            Op::Call(id) => {
                check_call(function, inst, module.functions.get(id).ok_or_else(|| format!("{id} does not exist"))?)?;
            }
            Op::GlobalAddr(id) => {
                require!(module.globals.is_valid(id), "{id} does not exist");
            }
            _ => {}
        }
    }
    Ok(())
}

fn check_call(caller: &Function, call: &Inst, callee: &Function) -> Checked {
    require!(
        call.ty == callee.result && caller.types(&call.args).eq(callee.types(callee.params())),
        "{}({}) -> {} is called as ({}) -> {}",
        callee.name,
        type_list(callee, callee.params()),
        callee.result,
        type_list(caller, &call.args),
        call.ty
    );
    Ok(())
}

fn check_global(module: &Module, global: &Global) -> Checked {
    let is_blank = global.data.iter().all(|&byte| byte == 0) && global.relocations.is_empty();
    let has_data = |space| matches!(space, Space::Constant | Space::Global);
    require!(has_data(global.space) || global.space == Space::Local && is_blank, "its space is wrong");
    require!(global.align.is_power_of_two(), "its alignment is {}", global.align);
    require!(global.data.len() as u64 <= global.bytes, "its data is too long");
    for relocation in &global.relocations {
        let target = module.globals.get(relocation.target);
        require!(relocation.offset.saturating_add(8) <= global.bytes, "a relocation is past its end");
        require!(target.is_some_and(|target| has_data(target.space)), "a relocation names no data");
    }
    Ok(())
}

fn check_kernel(module: &Module, kernel: &Kernel) -> Checked {
    let function = module.functions.get(kernel.function).ok_or("the kernel's function does not exist")?;
    require!(function.linkage != Linkage::Imported && function.result.is_void(), "the function cannot be a kernel");
    require!(function.params().len() == kernel.params.len(), "the kernel and its function differ in parameters");
    for (param, ty) in kernel.params.iter().zip(function.types(function.params())) {
        let fits = match param.kind {
            ParamKind::Value { bytes } => ty.scalar != Scalar::Bool && bytes == ty.bytes().next_power_of_two(),
            ParamKind::Aggregate { align, .. } => ty == Type::PTR && align.is_power_of_two(),
            ParamKind::Pointer(space) => ty == Type::PTR && !matches!(space, Space::Private | Space::Generic),
            ParamKind::Image(..) => ty == Type::PTR,
            ParamKind::Sampler => ty == Type::I32,
        };
        require!(fits, "the parameter {} is {:?}, but its type is {ty}", param.name, param.kind);
    }
    Ok(())
}
