//! Joins separately compiled modules into one.

use std::collections::hash_map::Entry;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Function, FunctionId, Global, GlobalId, Inst, Linkage, Module, Op};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LinkError {
    #[error("undefined reference to '{0}'")]
    Undefined(String),
    #[error("'{0}' is defined more than once")]
    Duplicate(String),
    #[error("'{0}' is declared with conflicting types")]
    Mismatch(String),
    #[error("'{0}' is recursive, which OpenCL C does not allow")]
    Recursive(String),
}

/// Makes an executable module. An import stays in it only if no kernel can reach it.
pub fn link(modules: Vec<Module>) -> Result<Module, LinkError> {
    let mut module = link_library(modules)?;
    check_imports(&module)?;
    crate::zeroing::run(&mut module);
    Ok(module)
}

/// As [`link`], but imports that none of the modules define stay open. A recursive function that no kernel reaches
/// becomes one of them.
pub fn link_library(modules: Vec<Module>) -> Result<Module, LinkError> {
    let mut module = modules.into_iter().reduce(append).unwrap_or_default();
    let functions = resolve(&module.functions)?;
    let globals = resolve(&module.globals)?;
    check_kinds(&module)?;
    module.kernels.retain(|kernel| functions[kernel.function] == kernel.function);
    let functions = keep_chosen(&mut module.functions, &functions);
    let globals = keep_chosen(&mut module.globals, &globals);
    if functions.len() > module.functions.len() || globals.len() > module.globals.len() {
        renumber(&mut module, |id| functions[id], |id| globals[id]);
    }

    let mut names = FxHashSet::default();
    if let Some(kernel) = module.kernels.iter().find(|kernel| !names.insert(&kernel.name)) {
        return Err(LinkError::Duplicate(kernel.name.clone()));
    }
    let mut visits = SecondaryMap::new();
    if let Some(&id) = recursive_functions(&module, module.kernels.iter().map(|it| it.function), &mut visits).first() {
        return Err(LinkError::Recursive(module.functions[id].name.clone()));
    }
    for id in recursive_functions(&module, module.functions.keys(), &mut visits) {
        let function = &mut module.functions[id];
        let params: Vec<_> = function.types(function.params()).collect();
        *function = Function::new(function.name.clone(), &params, function.result);
        function.linkage = Linkage::Imported;
    }
    Ok(module)
}

fn append(mut module: Module, mut next: Module) -> Module {
    let (functions, globals) = (module.functions.len(), module.globals.len());
    renumber(&mut next, |id| FunctionId::new(functions + id.index()), |id| GlobalId::new(globals + id.index()));
    let shift = module.debug.append(next.debug, module.files.len());
    next.functions.values_mut().flat_map(Function::positions_mut).filter(|it| it.is_known()).for_each(shift);
    next.files.into_iter().for_each(|(_, name)| _ = module.files.push(name));
    next.functions.into_iter().for_each(|(_, function)| _ = module.functions.push(function));
    next.globals.into_iter().for_each(|(_, global)| _ = module.globals.push(global));
    module.kernels.append(&mut next.kernels);
    module.may_reassociate &= next.may_reassociate;
    module
}

fn renumber(module: &mut Module, function: impl Fn(FunctionId) -> FunctionId, global: impl Fn(GlobalId) -> GlobalId) {
    for inst in module.functions.values_mut().flat_map(|function| function.values.values_mut()) {
        match &mut inst.op {
            Op::Call(id) => *id = function(*id),
            Op::GlobalAddr(id) => *id = global(*id),
            _ => {}
        }
    }
    for relocation in module.globals.values_mut().flat_map(|global| &mut global.relocations) {
        relocation.target = global(relocation.target);
    }
    for kernel in &mut module.kernels {
        kernel.function = function(kernel.function);
    }
}

trait Symbol {
    fn name(&self) -> &str;

    fn linkage(&self) -> Linkage;

    fn agrees_with(&self, other: &Self) -> bool;

    fn public_name(&self) -> Option<&str> {
        (self.linkage() != Linkage::Internal).then(|| self.name())
    }
}

impl Symbol for Function {
    fn name(&self) -> &str {
        &self.name
    }

    fn linkage(&self) -> Linkage {
        self.linkage
    }

    fn agrees_with(&self, other: &Self) -> bool {
        self.result == other.result && self.types(self.params()).eq(other.types(other.params()))
    }
}

impl Symbol for Global {
    fn name(&self) -> &str {
        &self.name
    }

    fn linkage(&self) -> Linkage {
        self.linkage
    }

    /// An imported array need not state its size.
    fn agrees_with(&self, other: &Self) -> bool {
        let is_unsized = |global: &Self| global.linkage == Linkage::Imported && global.bytes == 0;
        self.space == other.space && (self.bytes == other.bytes || is_unsized(self) || is_unsized(other))
    }
}

/// For each symbol, the one that stands for its name: the exported one, else the first weak one, else the first.
fn resolve<Id: EntityRef, S: Symbol>(symbols: &PrimaryMap<Id, S>) -> Result<PrimaryMap<Id, Id>, LinkError> {
    let mut chosen = FxHashMap::default();
    for (id, name) in symbols.iter().filter_map(|(id, symbol)| Some((id, symbol.public_name()?))) {
        match chosen.entry(name) {
            Entry::Vacant(entry) => _ = entry.insert(id),
            Entry::Occupied(mut entry) => match (symbols[*entry.get()].linkage(), symbols[id].linkage()) {
                (Linkage::Exported, Linkage::Exported) => return Err(LinkError::Duplicate(name.into())),
                (_, Linkage::Exported) | (Linkage::Imported, Linkage::Weak) => _ = entry.insert(id),
                _ => {}
            },
        }
    }
    let choose = |(id, symbol): (Id, &S)| {
        let id = symbol.public_name().map_or(id, |name| chosen[name]);
        if symbol.agrees_with(&symbols[id]) { Ok(id) } else { Err(LinkError::Mismatch(symbol.name().into())) }
    };
    symbols.iter().map(choose).collect()
}

/// Functions and globals share one name space.
fn check_kinds(module: &Module) -> Result<(), LinkError> {
    let globals: FxHashSet<_> = module.globals.values().filter_map(Symbol::public_name).collect();
    let clash = module.functions.values().filter_map(Symbol::public_name).find(|name| globals.contains(name));
    clash.map_or(Ok(()), |name| Err(LinkError::Mismatch(name.into())))
}

/// Removes the symbols that others stand for, and gives each old symbol's new number.
fn keep_chosen<Id: EntityRef, S>(symbols: &mut PrimaryMap<Id, S>, chosen: &PrimaryMap<Id, Id>) -> PrimaryMap<Id, Id> {
    let old = std::mem::take(symbols).into_iter();
    let kept: Vec<_> = old.map(|(id, symbol)| if chosen[id] == id { symbols.push(symbol) } else { id }).collect();
    chosen.values().map(|id| kept[id.index()]).collect()
}

fn check_imports(module: &Module) -> Result<(), LinkError> {
    let mut linkages =
        module.functions.values().map(Symbol::linkage).chain(module.globals.values().map(Symbol::linkage));
    if linkages.all(|linkage| linkage != Linkage::Imported) {
        return Ok(());
    }
    // A symbol is known here by the operation that refers to it.
    let mut pending: Vec<_> = module.kernels.iter().map(|kernel| Op::Call(kernel.function)).collect();
    let mut seen = FxHashSet::default();
    while let Some(op) = pending.pop() {
        let (name, linkage) = match op {
            Op::Call(id) if seen.insert(op) => {
                pending.extend(module.functions[id].reachable_insts().map(|inst| inst.op));
                (&module.functions[id].name, module.functions[id].linkage)
            }
            Op::GlobalAddr(id) if seen.insert(op) => {
                pending.extend(module.globals[id].relocations.iter().map(|to| Op::GlobalAddr(to.target)));
                (&module.globals[id].name, module.globals[id].linkage)
            }
            _ => continue,
        };
        if linkage == Linkage::Imported {
            return Err(LinkError::Undefined(name.clone()));
        }
    }
    Ok(())
}

/// A function that can call itself.
pub(crate) fn find_recursion(module: &Module) -> Option<FunctionId> {
    recursive_functions(module, module.functions.keys(), &mut SecondaryMap::new()).first().copied()
}

#[derive(Clone, Copy, Default)]
enum Visit {
    #[default]
    New,
    Calling,
    Done,
}

/// A function of each cycle of calls that the roots reach, among the functions that have not been visited.
fn recursive_functions(
    module: &Module,
    roots: impl DoubleEndedIterator<Item = FunctionId>,
    visits: &mut SecondaryMap<FunctionId, Visit>,
) -> Vec<FunctionId> {
    let mut recursive = Vec::new();
    // Each entry says whether the function is being entered or left.
    let mut stack: Vec<_> = roots.rev().map(|id| (id, true)).collect();
    while let Some((id, entering)) = stack.pop() {
        match visits[id] {
            Visit::Calling if entering => recursive.push(id),
            Visit::Calling | Visit::Done => visits[id] = Visit::Done,
            Visit::New => {
                visits[id] = Visit::Calling;
                stack.push((id, false));
                stack.extend(module.functions[id].reachable_insts().filter_map(|inst| match inst.op {
                    Op::Call(callee) => Some((callee, true)),
                    _ => None,
                }));
            }
        }
    }
    recursive
}

impl Function {
    pub(crate) fn reachable_insts(&self) -> impl Iterator<Item = &Inst> {
        self.reverse_postorder().into_iter().flat_map(|block| &self[block].insts).map(|&value| &self[value])
    }
}
