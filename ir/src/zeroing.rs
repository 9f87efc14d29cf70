//! Has each work-group clear the local variables that start as zeros.

use cranelift_entity::EntitySet;

use crate::{
    Binary, Builder, Compare, Cursor, Function, FunctionId, GlobalId, Module, Op, Query, Space, Terminator, Type,
};

/// Afterwards no local variable has data.
pub(crate) fn run(module: &mut Module) {
    let mut zeroed = EntitySet::new();
    for (id, global) in module.globals.iter_mut().filter(|it| it.1.space == Space::Local) {
        zeroed.extend((!std::mem::take(&mut global.data).is_empty()).then_some(id));
    }
    if zeroed.is_empty() {
        return;
    }
    for index in 0..module.kernels.len() {
        let kernel = module.kernels[index].function;
        let used = globals_of(module, kernel).into_iter().filter(|&id| zeroed.contains(id));
        let variables: Vec<_> = used.map(|id| (id, module.globals[id].bytes as u32)).collect();
        if !variables.is_empty() {
            module.kernels[index].function = module.functions.push(entry(module, kernel, &variables));
        }
    }
}

fn globals_of(module: &Module, root: FunctionId) -> Vec<GlobalId> {
    let (mut pending, mut functions, mut globals) = (vec![root], EntitySet::new(), Vec::new());
    while let Some(function) = pending.pop().map(|id| &module.functions[id]) {
        for inst in function.insts() {
            match function[inst].op {
                Op::Call(callee) if functions.insert(callee) => pending.push(callee),
                Op::GlobalAddr(global) => globals.push(global),
                _ => {}
            }
        }
    }
    globals.sort();
    globals.dedup();
    globals
}

/// A function in which the first work-item clears the variables, and then all call the kernel.
fn entry(module: &Module, kernel: FunctionId, variables: &[(GlobalId, u32)]) -> Function {
    let inner = &module.functions[kernel];
    let params: Vec<_> = inner.types(inner.params()).collect();
    let mut function = Function::new(format!("{}.zeroing", inner.name), &params, Type::VOID);
    function.required_sub_groups = inner.required_sub_groups;
    function.annotations = inner.annotations.as_ref().map(|_| Default::default());
    let ([clear, call], args) = ([(); 2].map(|()| function.add_block()), function.params().to_vec());

    let mut cursor = Cursor::new(&mut function, Function::ENTRY);
    let [x, y, z] = [0, 1, 2].map(|dimension| cursor.emit(Op::WorkItem(Query::LocalId, dimension), Type::I64, &[]));
    let ids = [y, z].into_iter().fold(x, |ids, id| cursor.binary(Binary::Or, ids, id));
    let is_first = cursor.compare_const(Compare::Eq, ids, 0);
    cursor.block = clear;
    for &(variable, bytes) in variables {
        let address = cursor.emit(Op::GlobalAddr(variable), Type::PTR, &[]);
        cursor.emit(Op::Zero { bytes, space: Space::Local }, Type::VOID, &[address]);
    }
    cursor.block = call;
    cursor.emit(Op::Barrier, Type::VOID, &[]);
    cursor.emit(Op::Call(kernel), Type::VOID, &args);
    function[Function::ENTRY].terminator = Terminator::Branch(is_first, [clear.into(), call.into()]);
    function[clear].terminator = Terminator::Jump(call.into());
    function[call].terminator = Terminator::Return(None);
    function
}
