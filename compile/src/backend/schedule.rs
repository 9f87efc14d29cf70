//! Orders legal code so that it needs fewer registers.
//!
//! The legaliser takes one step on every part of a wide value before the next step, which hides latency but keeps many
//! values alive. That order stays until registers run short; then a chain that has been started is finished first.
//! Nodes are placed from last to first, and never pass an effect.

use std::collections::BinaryHeap;

use cranelift_entity::SecondaryMap;
use davit_target::Target;

use super::legal::{Code, Exit, Label, Op, Reg};

/// So many vector registers are left for constants and for values from other runs.
const SPARE_REGISTERS: i32 = 4;
/// How far a node may move. Chains that are further apart lose more overlap than their spills would cost.
const WINDOW: usize = 24;
/// In a shorter stretch, the processor sees far enough ahead to make up for a poor order.
const LONG_STRETCH: usize = 192;

#[derive(Clone, Copy, Default)]
struct State {
    home: Label,
    /// Its index in the stretch that is being ordered, if it is there and not yet placed.
    position: Option<u32>,
    /// Its uses in that stretch that are not yet placed.
    blockers: u32,
    is_live: bool,
}

#[derive(Default)]
struct Ready {
    /// Nodes that go just before their first use, which is placed already.
    urgent: Vec<usize>,
    latest: BinaryHeap<usize>,
    newest: Vec<usize>,
}

struct Scheduler<'c> {
    code: &'c Code,
    states: SecondaryMap<Reg, State>,
    label: Label,
    pressure: i32,
    limit: i32,
    ready: Ready,
    /// From last to first.
    placed: Vec<Reg>,
}

pub fn schedule(code: &mut Code, target: Target) {
    let mut states: SecondaryMap<Reg, State> = SecondaryMap::with_capacity(code.nodes.len());
    for (label, run) in &code.runs {
        run.params.iter().chain(&run.nodes).for_each(|&reg| states[reg].home = label);
    }
    let mut scheduler = Scheduler {
        code,
        states,
        label: Label::default(),
        pressure: 0,
        limit: target.vector_registers as i32 - SPARE_REGISTERS,
        ready: Ready::default(),
        placed: Vec::new(),
    };
    code.order.iter().rev().for_each(|&label| scheduler.run(label));
    let mut placed = scheduler.placed.into_iter().rev();
    for &label in &code.order {
        code.runs[label].nodes.iter_mut().zip(&mut placed).for_each(|(slot, reg)| *slot = reg);
    }
}

impl Scheduler<'_> {
    fn run(&mut self, label: Label) {
        let (code, run) = (self.code, &self.code.runs[label]);
        self.label = label;
        let passed = if let Exit::Jump(_, args) = &run.exit { &args[..] } else { &[] };
        passed.iter().copied().chain(run.exit.operand()).for_each(|reg| self.states[reg].is_live = true);
        self.pressure =
            run.params.iter().chain(&run.nodes).filter(|&&reg| self.counts(reg) && self.states[reg].is_live).count()
                as i32;
        let has_effect = |reg: &Reg| code.nodes[*reg].op.has_effect();
        for stretch in run.nodes.chunk_by(|x, y| !has_effect(x) && !has_effect(y)).rev() {
            self.best_order(stretch);
        }
    }

    /// Where most registers hold values that live for long, as in an unrolled hash function, finishing chains can raise
    /// the peak, and it puts each node just after the one that it waits for. The legaliser's order is then the better.
    fn best_order(&mut self, nodes: &[Reg]) {
        if nodes.len() < LONG_STRETCH {
            self.stretch(nodes, self.limit);
            return;
        }
        let args = nodes.iter().flat_map(|&reg| &self.code.nodes[reg].args);
        let dead: Vec<Reg> = args.copied().filter(|&arg| !self.states[arg].is_live).collect();
        let (pressure, placed, limit) = (self.pressure, self.placed.len(), self.limit);
        let mut attempt = |limit| {
            dead.iter().for_each(|&reg| self.states[reg].is_live = false);
            self.placed.truncate(placed);
            self.pressure = pressure;
            self.stretch(nodes, limit)
        };
        let peak = attempt(i32::MAX);
        if peak > limit && attempt(limit) > peak {
            attempt(i32::MAX);
        }
    }

    /// Whether the value holds a vector register that the order of this run can free.
    fn counts(&self, reg: Reg) -> bool {
        let node = &self.code.nodes[reg];
        let is_operand = node.op.is_constant() || (matches!(node.op, Op::Load(_)) && self.code.uses[reg] == 1);
        node.is_in_vector_register() && !is_operand && self.states[reg].home == self.label
    }

    /// How many more values are alive before the node than after it.
    fn growth(&self, reg: Reg) -> i32 {
        let args = &self.code.nodes[reg].args;
        let is_new =
            |&(at, &arg): &(usize, &Reg)| !self.states[arg].is_live && self.counts(arg) && !args[..at].contains(&arg);
        args.iter().enumerate().filter(is_new).count() as i32 - i32::from(self.states[reg].is_live && self.counts(reg))
    }

    /// Places the nodes, moving them where the pressure would pass `limit`, and gives the highest that it reaches.
    fn stretch(&mut self, nodes: &[Reg], limit: i32) -> i32 {
        for (position, &reg) in (0..).zip(nodes) {
            self.states[reg].position = Some(position);
            for &arg in &self.code.nodes[reg].args {
                self.states[arg].blockers += u32::from(self.states[arg].position.is_some());
            }
        }
        for (position, &reg) in nodes.iter().enumerate() {
            if self.states[reg].blockers == 0 {
                self.release(reg, position);
            }
        }
        let mut peak = self.pressure;
        while let Some(reg) = self.choose(nodes, limit) {
            self.pressure += self.growth(reg);
            peak = peak.max(self.pressure);
            self.states[reg].position = None;
            self.placed.push(reg);
            for &arg in &self.code.nodes[reg].args {
                let state = &mut self.states[arg];
                state.is_live = true;
                if let Some(position) = state.position {
                    state.blockers -= 1;
                    if state.blockers == 0 {
                        self.release(arg, position as usize);
                    }
                }
            }
        }
        self.ready.newest.clear();
        peak
    }

    fn release(&mut self, reg: Reg, position: usize) {
        if self.code.is_cheap_step(reg) {
            self.ready.urgent.push(position);
        } else {
            self.ready.latest.push(position);
            self.ready.newest.push(position);
        }
    }

    fn choose(&mut self, nodes: &[Reg], limit: i32) -> Option<Reg> {
        if let Some(position) = self.ready.urgent.pop() {
            return Some(nodes[position]);
        }
        let is_placed = |position: usize| self.states[nodes[position]].position.is_none();
        while self.ready.latest.peek().is_some_and(|&position| is_placed(position)) {
            self.ready.latest.pop();
        }
        while self.ready.newest.pop_if(|position| is_placed(*position)).is_some() {}
        let latest = *self.ready.latest.peek()?;
        let growth = self.growth(nodes[latest]);
        if growth <= 0 || self.pressure + growth <= limit {
            return Some(nodes[latest]);
        }
        let recent = self.ready.newest.iter().rev().take(WINDOW).copied();
        let candidates = recent.filter(|&position| !is_placed(position) && position + WINDOW > latest);
        candidates.chain([latest]).map(|position| nodes[position]).min_by_key(|&reg| self.growth(reg))
    }
}
