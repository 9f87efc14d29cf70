//! The passes that serve a debugger. The IR's text has no scopes, so they are made here as the front end would.

use std::iter::successors;

use davit_compile::opt::{inline, steps};
use davit_ir::debug::{Scope, ScopeKind, SourceType};
use davit_ir::{Module, Op};

use crate::case::{Case, verified};

/// A volatile store of a place to itself marks a statement, and any other gives a variable's address.
fn with_scopes(case: &Case) -> Module {
    let mut module = case.module.clone();
    let ty = module.debug.types.push(SourceType::Pointer(None));
    for function in module.functions.values_mut() {
        let kind = ScopeKind::Function { name: function.name.as_str().into(), at: Default::default(), call: None };
        let outer = module.debug.scopes.push(Scope { parent: None, kind });
        for inst in Vec::from_iter(function.blocks.values().flat_map(|block| block.insts.iter().copied())) {
            let kind = match (function[inst].op, &function[inst].args[..]) {
                (Op::Store(access), [place, value]) if access.volatile && place == value => ScopeKind::Statement,
                (Op::Store(access), _) if access.volatile => {
                    ScopeKind::Variable { name: "v".into(), ty, is_parameter: false }
                }
                _ => ScopeKind::Block,
            };
            let mut position = function.position(inst);
            position.scope = module.debug.scopes.push(Scope { parent: Some(outer), kind }).into();
            function.set_position(inst, position);
        }
    }
    module
}

/// The backtrace at each store, once the kernel has been inlined.
pub fn calls(case: &Case) -> String {
    let inline::Unit { functions, scopes, .. } = inline::run(&with_scopes(case), case.kernel(), case.target()).unwrap();
    let kernel = functions.values().next().unwrap();
    let insts = kernel.blocks.values().flat_map(|block| &block.insts);
    let backtrace = |&inst| {
        let position = kernel.position(inst);
        let frames = successors(position.scope.expand(), |&id| scopes[id].parent).map(|id| match &scopes[id].kind {
            ScopeKind::Function { name, call: Some(call), .. } => format!(" in {name}, from line {}", call.line),
            ScopeKind::Function { name, .. } => format!(" in {name}"),
            _ => String::new(),
        });
        format!("line {}{}\n", position.line, frames.collect::<String>())
    };
    insts.filter(|&&inst| matches!(kernel[inst].op, Op::Store(_))).map(backtrace).collect()
}

pub fn steps(case: &Case) -> String {
    let module = with_scopes(case);
    let mut function = module.functions[case.kernel().function].clone();
    steps::add_record(&mut function, &module.debug.scopes);
    steps::add_anchor(&mut function, &module.debug.scopes);
    verified(&function)
}
