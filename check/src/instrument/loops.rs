//! A way out of every loop, since a refused access may make one endless.

use cranelift_entity::EntitySet;
use davit_abi::hooks::Hook;
use davit_ir::{Binary, Builder, Compare, Cursor, Function, Space, Terminator, Type};

use super::context::Context;

/// The monitor is asked once in so many rounds of a function's loops.
const ROUNDS: u64 = 1024;

/// The way out is to return. The caller's loops then do the same.
pub fn add_exits(function: &mut Function, context: Context) {
    let (mut passed, mut heads) = (EntitySet::new(), Vec::new());
    for block in function.reverse_postorder() {
        passed.insert(block);
        heads.extend(function.successors(block).filter(|&next| passed.contains(next)));
    }
    if heads.is_empty() {
        return;
    }
    heads.sort_unstable();
    heads.dedup();
    let (slot, space) = (function.add_slot(4, 4), Space::Private.into());
    let rest = std::mem::take(&mut function[Function::ENTRY].insts);
    let mut cursor = Cursor::new(function, Function::ENTRY);
    let (counter, zero) = (cursor.slot_addr(slot), cursor.constant(Type::I32, 0));
    cursor.store(space, counter, zero);
    cursor.function[Function::ENTRY].insts.extend(rest);
    for head in heads {
        let [body, ask, exit] = [(); 3].map(|()| cursor.function.add_block());
        cursor.function[body].insts = std::mem::take(&mut cursor.function[head].insts);
        cursor.function[body].terminator = std::mem::take(&mut cursor.function[head].terminator);
        cursor.block = head;
        let rounds = cursor.load(Type::I32, space, counter);
        let rounds = cursor.binary_const(Binary::Add, rounds, 1);
        cursor.store(space, counter, rounds);
        let phase = cursor.binary_const(Binary::And, rounds, ROUNDS - 1);
        let is_due = cursor.compare_const(Compare::Eq, phase, 0);
        cursor.branch(is_due, ask, body);

        cursor.block = ask;
        let answer = context.call(&mut cursor, Hook::GiveUp, Type::I32, &[]);
        let gives_up = cursor.compare_const(Compare::Ne, answer, 0);
        cursor.branch(gives_up, exit, body);

        let ty = cursor.function.result;
        cursor.function[exit].terminator = Terminator::Return((!ty.is_void()).then(|| cursor.constant(ty, 0)));
        (cursor.function[ask].cold, cursor.function[exit].cold) = (true, true);
    }
}
