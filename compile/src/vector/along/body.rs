//! One round of a loop as a function of its own, whose rounds the vectoriser can take for work-items.

use cranelift_entity::{EntitySet, SecondaryMap};
use davit_ir::{Block, Builder, Function, Op, Terminator, Type, Value, Values};
use davit_target::Target;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::alias::{MemoryFacts, Root, roots};
use crate::analysis::loops::{Loop, jump_args};
use crate::analysis::values::{homes, incoming_values, uses};
use crate::opt::copier::Copier;
use crate::opt::{Editor, dce, simplify_cfg};
use crate::slp;
use crate::vector::cost;
use crate::vector::structure::Structure;

/// A function around a loop, and what is known about it.
pub struct Context<'a> {
    pub structure: &'a Structure,
    pub homes: SecondaryMap<Value, Option<Block>>,
    pub incoming: SecondaryMap<Value, SmallVec<[Value; 2]>>,
    roots: SecondaryMap<Value, Root>,
    pub memory: MemoryFacts<'a>,
}

impl<'a> Context<'a> {
    pub fn new(function: &Function, structure: &'a Structure, memory: MemoryFacts<'a>) -> Self {
        let (homes, incoming) = (homes(function), incoming_values(function));
        Self { structure, homes, incoming, roots: roots(function, memory.is_kernel), memory }
    }
}

#[derive(Clone)]
pub struct Body {
    /// Its parameters are the loop's, then `invariants`.
    pub function: Function,
    /// The outer function's values that a round uses.
    pub invariants: Values,
    /// The block that returns.
    pub end: Block,
    /// What each of the loop's parameters is in the next round.
    pub nexts: Values,
    /// The branch that ends a round: its condition, and whether the loop goes on if that holds.
    pub test: (Value, bool),
    /// Which of `nexts` each parameter of the loop's exit is, unless the loop does not change it.
    pub results: Vec<Result>,
    /// Whether each pointer among its parameters is to an object of its own.
    pub has_distinct_objects: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Result {
    Invariant(Value),
    Next(usize),
    /// Only a scalar round gives it.
    Other,
}

impl Body {
    /// The loop must be left only at the end of a round.
    pub fn outline(outer: &Function, context: &Context, id: Loop) -> Option<Self> {
        let loops = &context.structure.loops;
        let (data, latch) = (&loops.all[id], loops.latch(id));
        let &[(tester, leaving)] = &loops.exits(outer, id)[..] else { return None };
        let Terminator::Branch(condition, edges) = &outer[tester].terminator else { return None };
        let is_bare = outer[latch].insts.iter().all(|&inst| outer[inst].op.is_pure()) && outer[latch].params.is_empty();
        (is_bare && loops.dominators.predecessors(latch) == [tester]).then_some(())?;

        let is_inside = |value: Value| context.homes[value].is_some_and(|home| loops.contains(id, home));
        let mut seen = EntitySet::new();
        let used = data.blocks.iter().flat_map(|&block| uses(outer, block));
        let invariants: Values =
            used.filter(|&it| !is_inside(it) && !outer[it].op.is_constant() && seen.insert(it)).collect();
        let inputs: Values = outer[data.header].params.iter().chain(&invariants).copied().collect();
        let types: Vec<Type> = inputs.iter().map(|&input| outer.ty(input)).collect();
        let mut function = Function::new(outer.name.clone(), &types, Type::VOID);
        let mut copier = Copier::from(outer);
        copier.bind(&inputs, function.params());
        let blocks: Vec<Block> = data.blocks.iter().copied().filter(|&block| block != latch).collect();
        let mut editor = Editor::new(&mut function, Function::ENTRY);
        let copies = copier.blocks(&mut editor, &blocks, |_, _| {});
        (copies.len() == blocks.len()).then_some(())?;
        let &(_, end) = copies.iter().find(|copy| copy.0 == tester)?;
        editor.move_to(end);
        outer[latch].insts.iter().for_each(|&inst| _ = copier.inst(&mut editor, inst));
        function[end].terminator = Terminator::Return(None);

        let passed = jump_args(outer, latch);
        let nexts = passed.iter().map(|&next| copier.value(&mut function, next)).collect();
        let test = (copier.value(&mut function, *condition), leaving == 1);
        let result = |&value: &Value| match passed.iter().position(|&next| next == value) {
            _ if !is_inside(value) => Result::Invariant(value),
            Some(position) => Result::Next(position),
            None => Result::Other,
        };
        let results = edges[leaving].args.iter().map(result).collect();
        let mut objects = FxHashMap::default();
        let has_distinct_objects = inputs.iter().filter(|&&input| outer.ty(input) == Type::PTR).all(|&pointer| {
            context.roots[pointer].is_object() && objects.insert(context.roots[pointer], pointer).is_none()
        });
        simplify_cfg::renumber(&mut function);
        let end = returning_block(&function)?;
        Some(Self { function, invariants, end, nexts, test, results, has_distinct_objects })
    }

    /// Runs a pass, and removes what no round then needs.
    pub fn rewrite<T>(&mut self, pass: impl FnOnce(&mut Function) -> T) -> T {
        let user = Results::keep(&mut self.function, self.end, &[&self.nexts[..], &[self.test.0]].concat());
        let outcome = pass(&mut self.function);
        simplify_cfg::renumber(&mut self.function);
        dce::run(&mut self.function);
        self.nexts = user.take(&mut self.function);
        self.test.0 = self.nexts.pop().expect("the test was kept");
        self.end = returning_block(&self.function).unwrap_or(self.end);
        outcome
    }

    /// The same with its records packed into vectors, if any are.
    pub fn packed(&self, memory: MemoryFacts, target: Target) -> Option<Self> {
        let mut this = self.clone();
        (this.rewrite(|function| slp::run(function, memory, target)) && returning_block(&this.function).is_some())
            .then_some(this)
    }

    pub fn cost(&self, target: Target) -> f32 {
        let mut function = self.function.clone();
        Structure::impose(&mut function).map_or(1.0, |structure| cost::alone(&function, &structure, target))
    }

    /// The loop's own parameters.
    pub fn carried(&self) -> &[Value] {
        &self.function.params()[..self.nexts.len()]
    }
}

fn returning_block(function: &Function) -> Option<Block> {
    function.blocks.keys().find(|&block| function[block].terminator == Terminator::Return(None))
}

/// An instruction that stands for the code that will use some values, so that passes keep them and keep track of them.
pub struct Results(Value);

impl Results {
    pub fn keep(function: &mut Function, end: Block, values: &[Value]) -> Self {
        let user = function.add_value(Op::CallHost, Type::VOID, values);
        function[end].insts.push(user);
        Self(user)
    }

    /// Removes it, and gives what the values have become.
    pub fn take(self, function: &mut Function) -> Values {
        function.blocks.values_mut().for_each(|block| block.insts.retain(|&inst| inst != self.0));
        function[self.0].args.clone()
    }
}

/// Whether rounds may make an instruction side by side, given that no memory links them.
pub fn may_run_in_lanes(op: Op, memory: MemoryFacts) -> bool {
    match op {
        Op::Load(access) | Op::Store(access) => !access.volatile,
        Op::Call(callee) => memory.callees[callee].is_pure,
        Op::SubGroup(_) | Op::SlotAddr(_) | Op::WorkItem(..) => false,
        op => op.is_pure(),
    }
}

/// Computes values of a function again elsewhere, from its parameters alone.
pub struct Slice<'a> {
    function: &'a Function,
    copier: Copier<'a>,
}

/// How many instructions a slice may have.
const MAX_SLICE: usize = 64;

impl<'a> Slice<'a> {
    /// The parameters that `value` is computed from, if pure instructions do that.
    pub fn inputs(function: &Function, value: Value) -> Option<(Values, Values)> {
        let (mut params, mut insts, mut pending) = (Values::new(), Values::new(), vec![value]);
        while let Some(value) = pending.pop() {
            match function[value].op {
                op if op.is_constant() || params.contains(&value) || insts.contains(&value) => {}
                Op::Param if function.params().contains(&value) => params.push(value),
                op if op.is_pure() && insts.len() < MAX_SLICE => {
                    insts.push(value);
                    pending.extend(&function[value].args);
                }
                _ => return None,
            }
        }
        Some((params, insts))
    }

    pub fn new(function: &'a Function, args: &[Value]) -> Self {
        let mut copier = Copier::from(function);
        copier.bind(function.params(), args);
        Self { function, copier }
    }

    /// `value` must have [`Self::inputs`].
    pub fn emit(&mut self, editor: &mut Editor, value: Value) -> Value {
        if !self.function[value].op.is_constant() && !self.copier.values.contains_key(&value) {
            self.function[value].args.iter().for_each(|&arg| _ = self.emit(editor, arg));
            self.copier.inst(editor, value);
        }
        self.copier.value(editor.function_mut(), value)
    }
}
