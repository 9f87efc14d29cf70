//! Emits one work-item's code for a vector of work-items, with masks where their paths differ.

use cranelift_entity::{EntitySet, SecondaryMap};
use davit_ir::{Binary, Block, Builder, Compare, Edge, Function, Op, Terminator, Type, Value, Values};
use rustc_hash::FxHashMap;

pub use super::lanes::Queries;

use super::guards::{self, Run};
use super::lanes::Lanes;
use super::linearise::{Schedule, linearise};
use super::per_lane::retry::Retries;
use super::per_lane::update::Updates;
use super::shapes::{Shape, Shapes};
use super::structure::Structure;
use crate::analysis::bits::is_non_negative;
use crate::analysis::loops::Loop;
use crate::opt::Editor;
use crate::opt::ssa::{Variable, Variables};

/// One work-item's code, and what is known about it.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub function: &'a Function,
    pub structure: &'a Structure,
    pub shapes: &'a Shapes,
}

/// Where and how the code is run.
pub struct Site<'a> {
    pub width: u16,
    /// The active lanes, of which the first is one.
    pub mask: Value,
    /// The arguments, for the first lane.
    pub args: &'a [Value],
    pub queries: Queries<'a>,
    /// Where to go when a guess is wrong.
    pub on_wrong_guess: Block,
}

/// Emits the code, and leaves the editor after it. The caller finishes `variables`.
pub fn widen(editor: &mut Editor, variables: &mut Variables, source: &Source, site: &Site) {
    widen_for(editor, variables, source, site, &[]);
}

/// The same, and gives every lane of some values that the source has at its end.
pub fn widen_for(
    editor: &mut Editor,
    variables: &mut Variables,
    source: &Source,
    site: &Site,
    wanted: &[Value],
) -> Values {
    let Source { function, structure, shapes } = *source;
    let is_cold = editor.function[editor.block()].cold;
    let (retries, updates) = (Retries::new(source), Updates::new(source));
    let mut labels = SecondaryMap::with_default(editor.block());
    for &block in &structure.order[1..] {
        labels[block] = editor.add_block();
        editor.function[labels[block]].cold = is_cold || function[block].cold;
    }
    let (width, queries) = (site.width, site.queries);
    let operands = function.insts().flat_map(|inst| function[inst].args.iter().copied());
    let mut used = EntitySet::new();
    used.extend(operands.chain(function.blocks.values().flat_map(|block| block.terminator.uses())));
    used.extend(wanted.iter().copied());
    let lanes = Lanes { editor, source: function, shapes, width, queries, used, values: SecondaryMap::new() };
    let mut widener = Widener {
        lanes,
        variables,
        structure,
        schedule: linearise(function, structure, shapes),
        site,
        retries: &retries,
        updates: &updates,
        labels,
        masks: SecondaryMap::with_default(site.mask),
        arriving: FxHashMap::default(),
        params: FxHashMap::default(),
        children: SecondaryMap::new(),
    };
    for (&param, &arg) in function.params().iter().zip(site.args) {
        widener.lanes.values[param] = arg.into();
    }
    for &block in &structure.order {
        structure.parent(block).inspect(|&parent| widener.children[parent].push(block));
    }
    let is_widened = |&&block: &&Block| structure.loops.of(block).is_none_or(|id| !retries.contains(id));
    structure.order.iter().filter(is_widened).for_each(|&block| widener.block(block));
    wanted.iter().map(|&value| widener.lanes.all(value)).collect()
}

struct Widener<'a, 'f> {
    lanes: Lanes<'a, 'f>,
    variables: &'a mut Variables,
    structure: &'a Structure,
    schedule: Schedule,
    site: &'a Site<'a>,
    retries: &'a Retries,
    updates: &'a Updates,
    labels: SecondaryMap<Block, Block>,
    masks: SecondaryMap<Block, Value>,
    /// The lanes that have been sent to a block so far.
    arriving: FxHashMap<Block, Variable>,
    /// What those lanes pass to its parameters.
    params: FxHashMap<Value, Variable>,
    children: SecondaryMap<Block, Vec<Block>>,
}

impl Widener<'_, '_> {
    fn read(&mut self, variable: Variable) -> Value {
        let block = self.lanes.editor.block();
        self.variables.read(self.lanes.editor.function, block, variable)
    }

    fn write(&mut self, variable: Variable, value: Value) {
        self.variables.write(self.lanes.editor.block(), variable, value);
    }

    fn block(&mut self, block: Block) {
        let source = self.lanes.source;
        if block != Function::ENTRY {
            self.lanes.editor.move_to(self.labels[block]);
            self.enter(block);
        }
        for &inst in source[block].insts.iter().filter(|&&it| !self.retries.defers(it) && !self.updates.defers(it)) {
            let outer = self.lanes.editor.function.enter_position(source.position(inst));
            self.lanes.values[inst] = self.inst(inst, self.masks[block]).into();
            self.lanes.editor.function.leave_position(outer);
        }
        for child in std::mem::take(&mut self.children[block]) {
            self.expect(child);
        }
        match source.successors(block).find_map(|to| self.structure.loops.headed_by(to)) {
            Some(id) if self.retries.contains(id) => self.retry(id, self.masks[block]),
            _ => self.leave(block),
        }
    }

    /// Runs a whole loop for each lane in turn, and goes on to its exit.
    fn retry(&mut self, id: Loop, mask: Value) {
        let (exit, results) = (self.structure.exit(id), self.retries.emit(&mut self.lanes, self.structure, id, mask));
        for (param, result) in results {
            self.write(self.params[&param], result);
        }
        self.arriving.get(&exit).copied().inspect(|&variable| self.write(variable, mask));
        self.lanes.editor.jump(self.labels[exit], &[]);
    }

    /// Starts collecting what is sent to a block.
    fn expect(&mut self, block: Block) {
        if self.schedule[block].same_lanes_as.is_none() {
            let none = self.lanes.editor.constant(self.lanes.widened(Type::BOOL), 0);
            let variable = self.variables.declare(self.lanes.editor.ty(none));
            self.arriving.insert(block, variable);
            self.write(variable, none);
        }
        for &param in &self.lanes.source[block].params {
            let undef = self.lanes.editor.undef(self.lanes.held_type(param));
            let variable = self.variables.declare(self.lanes.editor.ty(undef));
            self.params.insert(param, variable);
            self.write(variable, undef);
        }
    }

    fn enter(&mut self, block: Block) {
        self.masks[block] = match self.schedule[block].same_lanes_as {
            Some(other) => self.masks[other],
            None => self.read(self.arriving[&block]),
        };
        if let Some(skip_to) = self.schedule[block].skip_to {
            let editor = &mut *self.lanes.editor;
            let (test, any) = (editor.block(), editor.emit(Op::Any, Type::BOOL, &[self.masks[block]]));
            editor.require(any, self.labels[skip_to]);
            // The test runs whether or not the block does.
            let parent = self.structure.parent(block).map_or(test, |parent| self.labels[parent]);
            editor.function[test].cold = editor.function[parent].cold && self.lanes.source[block].cold;
        }
        for &param in &self.lanes.source[block].params {
            self.lanes.values[param] = self.read(self.params[&param]).into();
        }
    }

    fn inst(&mut self, value: Value, mask: Value) -> Option<Value> {
        let (inst, shape) = (&self.lanes.source[value], self.lanes.shapes.of(value));
        Some(match inst.op {
            Op::Atomic(..) | Op::Call(_) | Op::CallHost | Op::Print => return self.lanes.one_by_one(value, mask),
            Op::SubGroup(op) => return self.lanes.sub_group(op, &inst.args, mask),
            Op::Store(access) if let Some(steps) = self.updates.of(value) => {
                self.lanes.update(access, steps, mask);
                return None;
            }
            Op::Store(access) if shape == Shape::Varying => {
                self.lanes.store(access, inst.args[0], inst.args[1], mask);
                return None;
            }
            Op::Load(access) if shape == Shape::Varying => self.lanes.load(access, inst.ty, inst.args[0], mask),
            Op::Load(access) => self.lanes.load_first(access, inst.ty, inst.args[0]),
            _ if shape == Shape::Varying => self.lanes.for_all(value),
            _ => {
                let first = self.lanes.once(value);
                if self.lanes.shapes.is_guessed(value) {
                    self.check_guess(value, first);
                }
                first
            }
        })
    }

    fn check_guess(&mut self, value: Value, first: Value) {
        let (source, shapes) = (self.lanes.source, self.lanes.shapes);
        let inst = &source[value];
        let run = |value: Value, first: Value| Run {
            first,
            stride: shapes.of(value).stride().unwrap_or(0),
            is_bounded: is_non_negative(source, value),
        };
        let operands: Vec<Run> = inst.args.iter().map(|&arg| run(arg, self.lanes.held(arg))).collect();
        for test in guards::tests(self.lanes.editor, inst.op, &operands, run(value, first), self.site.width) {
            self.lanes.editor.require(test, self.site.on_wrong_guess);
        }
    }

    fn leave(&mut self, block: Block) {
        let (source, mask) = (self.lanes.source, self.masks[block]);
        let (terminator, next) = (&source[block].terminator, self.schedule[block].next.clone());
        if self.lanes.shapes.is_divergent(source, block) || matches!(terminator, Terminator::Jump(_)) {
            let edges = terminator.edges();
            for (edge, taken) in edges.iter().zip(self.edge_masks(terminator, mask)) {
                // Lanes that go another way pass their own values later, if they come at all.
                let is_only_edge = matches!(edges, [a, b] if a.to != b.to);
                self.send(edge, taken, if is_only_edge { mask } else { taken });
            }
            return self.lanes.editor.jump(self.labels[next[0]], &[]);
        }
        let (from, mut copy) = (self.lanes.editor.block(), terminator.clone());
        let tested = terminator.operand().map(|tested| self.lanes.held(tested));
        for (edge, next) in copy.edges_mut().iter_mut().zip(next) {
            let (sent, way) = (edge.clone(), self.lanes.editor.add_block());
            self.lanes.editor.function[way].cold |= source[sent.to].cold;
            self.lanes.editor.move_to(way);
            self.send(&sent, mask, mask);
            self.lanes.editor.jump(self.labels[next], &[]);
            self.lanes.editor.move_to(from);
            *edge = way.into();
        }
        if let Some(tested) = tested {
            copy.map_uses(|_| tested);
            self.lanes.editor.terminate(copy);
        }
    }

    /// The lanes that take each edge.
    fn edge_masks(&mut self, terminator: &Terminator, mask: Value) -> Values {
        let Some(tested) = terminator.operand() else { return smallvec::smallvec![mask] };
        let (tested, editor) = (self.lanes.all(tested), &mut *self.lanes.editor);
        let conditions = match terminator {
            Terminator::Switch { cases, .. } => {
                cases.iter().map(|&it| editor.compare_const(Compare::Eq, tested, it)).collect()
            }
            _ => vec![tested],
        };
        let matched = conditions[1..].iter().fold(conditions[0], |any, &next| editor.binary(Binary::Or, any, next));
        let otherwise = editor.not(matched);
        conditions.into_iter().chain([otherwise]).map(|condition| editor.binary(Binary::And, mask, condition)).collect()
    }

    /// Records that the lanes of `mask` take an edge. Its arguments are kept for the lanes of `kept`.
    fn send(&mut self, edge: &Edge, mask: Value, kept: Value) {
        // All the lanes of a loop's header come by one edge at a time.
        let is_header = self.structure.loops.headed_by(edge.to).is_some();
        if let Some(&variable) = self.arriving.get(&edge.to) {
            let before = if is_header { mask } else { self.read(variable) };
            let all = self.lanes.editor.binary(Binary::Or, before, mask);
            self.write(variable, all);
        }
        let source = self.lanes.source;
        for (&param, &arg) in source[edge.to].params.iter().zip(&edge.args) {
            if source[arg].op == Op::Undef {
                continue;
            }
            let (variable, mut value) = (self.params[&param], self.lanes.passed_to(param, arg));
            if self.lanes.shapes.joins.contains(edge.to) && self.lanes.shapes.of(param) == Shape::Varying {
                let old = self.read(variable);
                value = self.lanes.blend(kept, value, old);
            }
            self.write(variable, value);
        }
    }
}
