//! Moves what a loop does not change out of it, and keeps what it updates in memory in a register.

use cranelift_entity::SecondaryMap;
use davit_ir::{Access, Binary, Block, Builder, Cursor, Function, Op, Space, Type, Unary, Value};

use super::Knowledge;
use super::loop_simplify;
use super::simplify_cfg::{renumber, split_edge};
use super::ssa::Variables;
use crate::analysis::alias::{Aliases, Place, Root};
use crate::analysis::loops::{Loop, Loops};
use crate::analysis::values::homes;

/// A loop with more accesses than this is assumed to change everything, which keeps the pass linear.
const MAX_ACCESSES: usize = 128;

pub fn run(function: &mut Function, knowledge: &Knowledge) {
    let loops = loop_simplify::run(function);
    if loops.all.is_empty() {
        return;
    }
    let aliases = Aliases::new(function, knowledge.memory);
    let mut pass = Hoister { homes: homes(function), loops: &loops, aliases, knowledge };
    for id in loops.all.keys() {
        pass.hoist(function, id);
    }
    let (mut variables, mut loads) = (Variables::default(), Vec::new());
    let mut changed = false;
    for id in loops.all.keys().filter(|&id| loops.all[id].is_innermost) {
        changed |= pass.keep_in_registers(function, id, &mut variables, &mut loads);
    }
    if changed {
        // A variable may hold one of the loads, so both are replaced in one go.
        let mut substitution = variables.resolve(function);
        loads.into_iter().for_each(|(load, content)| substitution.replace(load, content));
        substitution.apply(function);
        renumber(function);
    }
}

struct Hoister<'a> {
    homes: SecondaryMap<Value, Option<Block>>,
    loops: &'a Loops,
    aliases: Aliases<'a>,
    knowledge: &'a Knowledge<'a>,
}

impl Hoister<'_> {
    fn is_invariant(&self, id: Loop, value: Value) -> bool {
        self.homes[value].is_none_or(|home| !self.loops.contains(id, home))
    }

    fn insts<'f>(&'f self, function: &'f Function, id: Loop) -> impl Iterator<Item = Value> {
        self.loops.all[id].blocks.iter().flat_map(|&block| function[block].insts.iter().copied())
    }

    /// The last block that runs whenever the loop is entered.
    fn last_sure_block(&self, function: &Function, id: Loop) -> Block {
        let dominators = &self.loops.dominators;
        let mut sure = self.loops.latch(id);
        for (from, _) in self.loops.exits(function, id) {
            while !dominators.dominates(sure, from) {
                sure = dominators.parent(sure).expect("the header dominates the loop");
            }
        }
        sure
    }

    fn hoist(&mut self, function: &mut Function, id: Loop) {
        let changes = self.insts(function, id).flat_map(|inst| self.aliases.changes(function, inst));
        let changes: Vec<Place> = changes.take(MAX_ACCESSES).collect();
        let (preheader, sure) = (self.loops.preheader(id), self.last_sure_block(function, id));
        for &block in self.loops.all[id].blocks.iter().filter(|&&block| self.loops.of(block) == Some(id)) {
            if function[block].cold && !function[preheader].cold {
                continue;
            }
            let is_sure = self.loops.dominators.dominates(block, sure);
            for inst in std::mem::take(&mut function[block].insts) {
                let op = function[inst].op;
                let moves = function[inst].args.iter().all(|&arg| self.is_invariant(id, arg))
                    && match self.aliases.read(function, inst) {
                        Some(place) => {
                            let is_changed = changes.len() == MAX_ACCESSES
                                || changes.iter().any(|change| self.aliases.may_overlap(change, &place));
                            !op.has_effect()
                                && (is_sure || self.is_readable(function, &place))
                                && (!is_changed || self.aliases.is_read_only(&place))
                        }
                        None => op.is_pure() && (is_sure || !is_slow(op) || self.knowledge.hoists_eagerly),
                    };
                let home = if moves { preheader } else { block };
                self.homes[inst] = Some(home);
                function[home].insts.push(inst);
            }
        }
    }

    /// Whether a load is sure not to fault.
    fn is_readable(&self, function: &Function, place: &Place) -> bool {
        let Some((base, offset, bytes)) = place.range else { return false };
        let size = match (place.root, function[base].op) {
            (_, Op::SlotAddr(slot)) => function[slot].bytes,
            (_, Op::GlobalAddr(global)) => self.knowledge.globals[global].bytes,
            (Root::Argument(position), _) if function.params()[position as usize] == base => {
                self.knowledge.readable_bytes.get(position as usize).copied().unwrap_or(0)
            }
            _ => 0,
        };
        u64::try_from(offset).is_ok_and(|offset| offset + u64::from(bytes) <= size)
    }

    /// Handles the likes of `c[i] += …` in a loop over something else.
    fn keep_in_registers(
        &self,
        function: &mut Function,
        id: Loop,
        variables: &mut Variables,
        loads: &mut Vec<(Value, Value)>,
    ) -> bool {
        let accesses: Vec<Value> = self.insts(function, id).filter(|&inst| !function[inst].op.is_pure()).collect();
        let is_plain =
            |&inst: &Value| matches!(function[inst].op, Op::Load(access) | Op::Store(access) if !access.volatile);
        if accesses.len() > MAX_ACCESSES || !accesses.iter().all(is_plain) {
            return false;
        }
        let sure = self.last_sure_block(function, id);
        let mut cells: Vec<((Value, Type, Space), bool)> = Vec::new();
        for &store in &accesses {
            let (cell, place) = self.describe(function, store);
            let is_sure = self.homes[store].is_some_and(|home| self.loops.dominators.dominates(home, sure));
            if !function[store].op.has_effect()
                || !is_sure
                || !self.is_invariant(id, cell.0)
                || cells.iter().any(|it| it.0 == cell)
            {
                continue;
            }
            let may_meet = |&&other: &&Value| {
                let (other_cell, other_place) = self.describe(function, other);
                other_cell != cell && self.aliases.may_overlap(&place, &other_place)
            };
            let mut others = accesses.iter().filter(may_meet).peekable();
            // If another load may read it, the stores must stay, but its own loads can still go.
            let is_watched = others.peek().is_some();
            if others.all(|&other| !function[other].op.has_effect()) {
                cells.push((cell, is_watched));
            }
        }
        if cells.is_empty() {
            return false;
        }
        let exits = self.loops.exits(function, id);
        let exits: Vec<Block> =
            exits.into_iter().map(|(from, position)| split_edge(function, from, position)).collect();
        for (cell @ (pointer, ty, space), is_watched) in cells {
            let (variable, preheader, access) = (variables.declare(ty), self.loops.preheader(id), Access::from(space));
            let position_of = |is_store: bool| {
                let is_model = |&inst: &Value| {
                    function[inst].op.has_effect() == is_store && self.describe(function, inst).0 == cell
                };
                accesses.iter().copied().find(is_model).map(|inst| function.position(inst)).unwrap_or_default()
            };
            let (read_at, written_at) = (position_of(false), position_of(true));
            let first = Cursor::new(function, preheader).at(read_at, |cursor| cursor.load(ty, access, pointer));
            variables.write(preheader, variable, first);
            for &inst in &accesses {
                let Some(block) = self.homes[inst].filter(|_| self.describe(function, inst).0 == cell) else {
                    continue;
                };
                if !(is_watched && function[inst].op.has_effect()) {
                    function[block].insts.retain(|&other| other != inst);
                }
                match function[inst].args[..] {
                    [_, stored] => variables.write(block, variable, stored),
                    _ => loads.push((inst, variables.read(function, block, variable))),
                }
            }
            for &exit in exits.iter().filter(|_| !is_watched) {
                let last = variables.read(function, exit, variable);
                Cursor::new(function, exit).at(written_at, |cursor| cursor.store(access, pointer, last));
            }
        }
        true
    }

    fn describe(&self, function: &Function, inst: Value) -> ((Value, Type, Space), Place) {
        let place = self.aliases.read(function, inst).unwrap_or_else(|| self.aliases.changes(function, inst)[0]);
        let args = &function[inst].args;
        ((args[0], function.ty(args.get(1).copied().unwrap_or(inst)), place.space), place)
    }
}

/// Whether a pure operation costs too much to run when it may not be needed.
pub fn is_slow(op: Op) -> bool {
    use Binary::*;
    matches!(op, Op::Unary(Unary::Sqrt) | Op::Binary(FDiv | SDiv | UDiv | SRem | URem))
}
