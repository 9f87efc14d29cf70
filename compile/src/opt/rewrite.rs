//! The walks that most passes are built on.

use davit_ir::{Block, Builder, Dominators, Function, Value};

use super::{Editor, Substitution};

pub enum Visit {
    Enter(Block),
    Leave,
}

/// The dominator tree, depth first. In reducible code a block comes after every predecessor but its loop's latches.
pub fn dominator_walk(dominators: &Dominators) -> impl Iterator<Item = Visit> {
    let mut stack = vec![Visit::Enter(Function::ENTRY)];
    std::iter::from_fn(move || {
        let visit = stack.pop()?;
        if let Visit::Enter(block) = visit {
            stack.push(Visit::Leave);
            stack.extend(dominators.children(block).iter().rev().map(|&child| Visit::Enter(child)));
        }
        Some(visit)
    })
}

/// Offers each reachable instruction, definitions first, to `replace`, which may emit any code in its place and give
/// the value that stands for it. An instruction with no result is dropped by giving the instruction itself.
/// The new code has the old one's position.
pub fn rewrite(function: &mut Function, mut replace: impl FnMut(&mut Editor, Value) -> Option<Value>) {
    let order = function.reverse_postorder();
    let mut substitution = Substitution::default();
    let mut editor = Editor::new(function, Function::ENTRY);
    for block in order {
        editor.move_to(block);
        let terminator = std::mem::take(&mut editor.function[block].terminator);
        for inst in std::mem::take(&mut editor.function[block].insts) {
            substitution.apply_to(editor.function, inst);
            match editor.at(editor.function.position(inst), |editor| replace(editor, inst)) {
                Some(new) => substitution.replace(inst, new),
                None => {
                    let block = editor.block();
                    editor.function[block].insts.push(inst);
                }
            }
        }
        let last = editor.block();
        editor.function[last].terminator = terminator;
        editor.function[last].terminator.map_uses(|value| substitution.resolve(value));
    }
    // The new code may have been made from values that were noted before they were replaced.
    substitution.apply(function);
}

/// Replaces each operand in a block, in the order in which they are used.
pub fn map_uses(function: &mut Function, block: Block, mut map: impl FnMut(&mut Function, Value) -> Value) {
    for position in 0..function[block].insts.len() {
        let inst = function[block].insts[position];
        for index in 0..function[inst].args.len() {
            function[inst].args[index] = map(function, function[inst].args[index]);
        }
    }
    let mut terminator = std::mem::take(&mut function[block].terminator);
    terminator.map_uses(|value| map(function, value));
    function[block].terminator = terminator;
}
