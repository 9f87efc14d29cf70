//! Makes one store of those that the ways into a block end with, if they are to the same address.
//!
//! `if (c) out[i] = a; else out[i] = b;` then needs no mask.

use cranelift_entity::SecondaryMap;
use davit_ir::{Block, Builder, Cursor, Function, Op, Terminator, Value, Values};

use crate::analysis::patterns::is_lanewise;

/// How deep two addresses are compared.
const DEPTH: u32 = 7;
/// How many different addresses are tried for one block, which keeps the pass linear.
const MAX_ADDRESSES: usize = 3;

/// Blocks must be numbered in reverse postorder. Returns whether any stores were merged.
pub fn run(function: &mut Function) -> bool {
    let (mut sources, mut returns) = (SecondaryMap::<Block, Vec<Block>>::new(), Vec::new());
    for (block, data) in &function.blocks {
        match &data.terminator {
            Terminator::Jump(edge) if edge.to > block => sources[edge.to].push(block),
            Terminator::Return(None) => returns.push(block),
            _ => {}
        }
    }
    let mut changed = false;
    for block in function.blocks.keys() {
        changed |= merge(function, std::mem::take(&mut sources[block]));
    }
    merge(function, returns) | changed
}

/// The store that is a block's last access to memory.
fn last_store(function: &Function, block: Block) -> Option<Value> {
    let last = function[block].insts.iter().copied().rfind(|&inst| !function[inst].op.is_pure())?;
    matches!(function[last].op, Op::Store(access) if !access.volatile).then_some(last)
}

fn merge(function: &mut Function, sources: Vec<Block>) -> bool {
    if sources.len() < 2 {
        return false;
    }
    let mut stores: Vec<_> =
        sources.into_iter().filter_map(|block| Some((block, last_store(function, block)?))).collect();
    let mut changed = false;
    for _ in 0..MAX_ADDRESSES {
        let Some((first, model)) = stores.pop() else { break };
        let is_alike = |&mut (_, store): &mut (Block, Value)| {
            let (a, b) = (&function[store], &function[model]);
            a.op == b.op
                && function.ty(a.args[1]) == function.ty(b.args[1])
                && is_same(function, a.args[0], b.args[0], DEPTH)
        };
        let mut alike: Vec<_> = stores.extract_if(.., is_alike).collect();
        if !alike.is_empty() {
            alike.push((first, model));
            join(function, &alike);
            changed = true;
        }
    }
    changed
}

fn is_same(function: &Function, x: Value, y: Value, depth: u32) -> bool {
    let (a, b) = (&function[x], &function[y]);
    x == y
        || depth > 0
            && (a.op, a.ty) == (b.op, b.ty)
            && (is_lanewise(a.op) || a.op.is_pure() && a.args.is_empty())
            && a.args.iter().zip(&b.args).all(|(&x, &y)| is_same(function, x, y, depth - 1))
}

/// Computes again what is not the very same value in all of them, and so may not be available after them all.
fn rebuild(cursor: &mut Cursor, versions: &[Value]) -> Value {
    if versions.iter().all(|&version| version == versions[0]) {
        return versions[0];
    }
    let davit_ir::Inst { op, ty, args } = cursor.function[versions[0]].clone();
    let operand = |at: usize| {
        let versions: Vec<Value> = versions.iter().map(|&version| cursor.function[version].args[at]).collect();
        rebuild(cursor, &versions)
    };
    let args: Values = (0..args.len()).map(operand).collect();
    cursor.emit(op, ty, &args)
}

fn join(function: &mut Function, stores: &[(Block, Value)]) {
    let (middle, (first, model)) = (function.add_block(), stores[0]);
    let mut onward = function[first].terminator.clone();
    onward.map_uses(|value| function.add_param(middle, function.ty(value)));
    let content = function.add_param(middle, function.ty(function[model].args[1]));
    let pointers: Vec<Value> = stores.iter().map(|&(_, store)| function[store].args[0]).collect();
    let (op, mut cursor) = (function[model].op, Cursor::new(function, middle));
    let pointer = rebuild(&mut cursor, &pointers);
    cursor.at(cursor.function.position(model), |cursor| cursor.emit(op, davit_ir::Type::VOID, &[pointer, content]));
    cursor.terminate(onward);
    for &(block, store) in stores {
        let args: Values = function[block].terminator.uses().chain([function[store].args[1]]).collect();
        function[block].insts.retain(|&inst| inst != store);
        Cursor::new(function, block).jump(middle, &args);
    }
}
