//! Blocks, edges and switches.

use cranelift_entity::SecondaryMap;
use davit_ir::Binary::Sub;
use davit_ir::Scalar::I64;
use davit_ir::{Block, Compare, Edge, Function, Terminator, Type};
use smallvec::SmallVec;

use super::Legaliser;
use super::emit::Emitter;
use super::lanes::Data;
use crate::Error;
use crate::analysis::loops::Loops;
use crate::backend::legal::{Exit, Label, Reg, Regs};

/// Fewer cases than this are tested in turn. Processors learn longer patterns of such branches than of indirect jumps.
const MIN_TABLE_CASES: usize = 8;
/// The most entries in a jump table for each case.
const MAX_TABLE_SPREAD: u64 = 4;

#[derive(Clone, Default)]
struct Destination {
    label: Label,
    edges: usize,
    is_entered: bool,
    /// Runs that only jump here. They are laid out just before it, and so outside any loop that they leave.
    ramps: Vec<Label>,
}

type Destinations = SecondaryMap<Block, Destination>;

/// The blocks in reverse postorder, but with each loop's together.
pub fn layout(function: &Function) -> Vec<Block> {
    let loops = Loops::new(function);
    let mut order = loops.dominators.order().to_vec();
    let mut ranks = SecondaryMap::new();
    (0u32..).zip(&order).for_each(|(rank, &block)| ranks[block] = rank);
    order.sort_by_cached_key(|&block| {
        let headers = loops.around(block).map(|id| ranks[loops.all[id].header]);
        let mut path: SmallVec<[u32; 4]> = [ranks[block]].into_iter().chain(headers).collect();
        path.reverse();
        path
    });
    order
}

impl Legaliser<'_> {
    pub fn blocks(&mut self, order: &[Block]) -> Result<(), Error> {
        let function = self.function;
        let mut destinations = Destinations::new();
        for &block in order {
            let label = self.out.add_label(function[block].cold && block != Function::ENTRY);
            destinations[block].label = label;
            self.out.label = label;
            for &param in &function[block].params {
                let ty = self.ty(param);
                let (part, count) = self.layout(param, ty);
                let regs = (0..count).map(|_| self.out.add_param(label, part)).collect();
                self.define(param, Data::Regs(regs));
            }
            function.successors(block).for_each(|to| destinations[to].edges += 1);
        }
        for &block in order {
            let destination = &mut destinations[block];
            destination.is_entered = true;
            self.out.code.order.extend(destination.ramps.drain(..).rev());
            self.out.enter(destination.label);
            for &value in &function[block].insts {
                self.out.position = function.position(value);
                self.instruction(value)?;
            }
            self.out.position = Default::default();
            self.terminator(&function[block].terminator, &mut destinations);
        }
        Ok(())
    }

    fn arguments(&mut self, edge: &Edge) -> Regs {
        let mut regs = Regs::new();
        for (&param, &arg) in self.function[edge.to].params.iter().zip(&edge.args) {
            let ty = self.ty(param);
            regs.extend(self.operand(arg, ty));
        }
        regs
    }

    /// A new label that follows an edge. If it is to be laid out next, it is added to `backward`.
    fn ramp(&mut self, edge: &Edge, destinations: &mut Destinations, backward: &mut Vec<Label>) -> Label {
        let destination = &mut destinations[edge.to];
        let runs = &self.out.code.runs;
        let ramp = self.out.add_label(runs[self.out.label].cold || runs[destination.label].cold);
        self.out.code.runs[ramp].exit = Exit::Jump(destination.label, self.arguments(edge));
        if destination.is_entered { backward } else { &mut destination.ramps }.push(ramp);
        ramp
    }

    fn terminator(&mut self, terminator: &Terminator, destinations: &mut Destinations) {
        let mut backward = Vec::new();
        match terminator {
            Terminator::Jump(edge) => {
                let args = self.arguments(edge);
                self.out.jump(destinations[edge.to].label, &args);
            }
            Terminator::Branch(condition, edges) => {
                let condition = self.scalar(*condition);
                let [if_true, if_false] = edges.each_ref().map(|edge| match destinations[edge.to] {
                    Destination { label, edges: 1, .. } if edge.args.is_empty() => label,
                    _ => self.ramp(edge, destinations, &mut backward),
                });
                self.out.branch(condition, if_true, if_false);
            }
            Terminator::Switch { on, cases, edges } => {
                let (lane, on) = (self.ty(*on).scalar, self.scalar(*on));
                let on = self.out.extend(lane, false, I64, on);
                let ramps: Vec<_> = edges.iter().map(|edge| self.ramp(edge, destinations, &mut backward)).collect();
                let mut cases: Vec<_> = cases.iter().copied().zip(ramps.iter().copied()).collect();
                cases.sort_unstable_by_key(|&(case, _)| case);
                self.out.switch(on, &cases, ramps[cases.len()]);
            }
            Terminator::Return(Some(value)) => {
                let value = self.scalar(*value);
                self.out.exit(Exit::Return(Some(value)));
            }
            Terminator::Return(None) | Terminator::Unreachable => {
                let ty = self.out.code.result;
                let value = (!ty.is_void()).then(|| self.out.constant(ty, 0));
                self.out.exit(Exit::Return(value));
            }
        }
        self.out.code.order.extend(backward);
    }
}

impl Emitter {
    /// Searches sorted cases, with a table wherever they are dense.
    fn switch(&mut self, on: Reg, cases: &[(u64, Label)], default: Label) {
        let (Some(&(first, target)), Some(&(last, _))) = (cases.first(), cases.last()) else {
            return self.jump(default, &[]);
        };
        if cases.len() < MIN_TABLE_CASES {
            let (is_case, rest) = (self.compare(Compare::Eq, Type::I64, on, first), self.add_sibling());
            self.branch(is_case, target, rest);
            self.enter(rest);
            return self.switch(on, &cases[1..], default);
        }
        let [low, high] = [(); 2].map(|()| self.add_sibling());
        if last - first >= cases.len() as u64 * MAX_TABLE_SPREAD {
            let (lower, upper) = cases.split_at(cases.len() / 2);
            let is_lower = self.compare(Compare::ULt, Type::I64, on, upper[0].0);
            self.branch(is_lower, low, high);
            for (label, cases) in [(low, lower), (high, upper)] {
                self.enter(label);
                self.switch(on, cases, default);
            }
            return;
        }
        let index = self.binary(Sub, Type::I64, on, first);
        let is_within = self.compare(Compare::ULe, Type::I64, index, last - first);
        self.branch(is_within, low, high);
        let gap = self.add_sibling();
        let mut table = vec![gap; (last - first) as usize + 1];
        cases.iter().for_each(|&(case, target)| table[(case - first) as usize] = target);
        let has_gaps = table.len() > cases.len();
        self.enter(low);
        self.exit(Exit::Table(index, table));
        for label in [high].into_iter().chain(has_gaps.then_some(gap)) {
            self.enter(label);
            self.jump(default, &[]);
        }
    }
}
