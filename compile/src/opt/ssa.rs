//! Mutable variables, turned into SSA form once the control flow is complete (Cytron et al., 1991).

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use davit_ir::{Block, Dominators, Function, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Substitution;
use super::rewrite::{Visit, dominator_walk, map_uses};
use crate::analysis::cfg::frontiers;
use crate::analysis::values::homes;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variable(u32);
entity_impl!(Variable);

struct Accesses {
    ty: Type,
    writers: SmallVec<[Block; 2]>,
    /// The blocks that read the value that they were entered with.
    readers: SmallVec<[Block; 2]>,
}

type Bindings = SecondaryMap<Block, Vec<(Variable, Value)>>;

/// Accesses to one block must be made in the order in which they run. A variable starts undefined.
#[derive(Default)]
pub struct Variables {
    accesses: PrimaryMap<Variable, Accesses>,
    /// Each variable's latest value in each block, and whether the block wrote it.
    latest: FxHashMap<(Block, Variable), (Value, bool)>,
    /// Stand-ins for the values that blocks are entered with.
    unresolved: Bindings,
}

impl Variables {
    pub fn declare(&mut self, ty: Type) -> Variable {
        self.accesses.push(Accesses { ty, writers: SmallVec::new(), readers: SmallVec::new() })
    }

    pub fn write(&mut self, block: Block, variable: Variable, value: Value) {
        if !self.latest.insert((block, variable), (value, true)).is_some_and(|(_, written)| written) {
            self.accesses[variable].writers.push(block);
        }
    }

    pub fn read(&mut self, function: &mut Function, block: Block, variable: Variable) -> Value {
        let entry = self.latest.entry((block, variable)).or_insert_with(|| {
            let stand_in = function.add_value(Op::Param, self.accesses[variable].ty, &[]);
            self.accesses[variable].readers.push(block);
            self.unresolved[block].push((variable, stand_in));
            (stand_in, false)
        });
        entry.0
    }

    /// Adds the block parameters that the variables need, and returns what each read stands for. Reads in unreachable
    /// blocks are left dangling.
    pub fn resolve(self, function: &mut Function) -> Substitution {
        let mut substitution = Substitution::default();
        if self.accesses.is_empty() {
            return substitution;
        }
        let dominators = Dominators::new(function);
        let params = self.place_params(function, &dominators);
        let mut writes = Bindings::new();
        for (variable, accesses) in self.accesses.iter().filter(|(_, accesses)| !accesses.readers.is_empty()) {
            for &block in &accesses.writers {
                writes[block].push((variable, self.latest[&(block, variable)].0));
            }
        }
        let mut current: PrimaryMap<Variable, Value> = self.accesses.values().map(|it| function.undef(it.ty)).collect();
        let (mut overwritten, mut scopes) = (Vec::new(), Vec::new());
        for visit in dominator_walk(&dominators) {
            let Visit::Enter(block) = visit else {
                let scope = scopes.pop().expect("a block is left after it is entered");
                overwritten.drain(scope..).rev().for_each(|(variable, value)| current[variable] = value);
                continue;
            };
            scopes.push(overwritten.len());
            for &(variable, value) in &params[block] {
                overwritten.push((variable, std::mem::replace(&mut current[variable], value)));
            }
            for &(variable, stand_in) in &self.unresolved[block] {
                substitution.replace(stand_in, current[variable]);
            }
            for &(variable, value) in &writes[block] {
                overwritten.push((variable, std::mem::replace(&mut current[variable], value)));
            }
            for edge in function[block].terminator.edges_mut() {
                edge.args.extend(params[edge.to].iter().map(|&(variable, _)| current[variable]));
            }
        }
        substitution
    }

    pub fn finish(self, function: &mut Function) {
        self.resolve(function).apply(function);
        super::simplify_cfg::renumber(function);
    }

    fn place_params(&self, function: &mut Function, dominators: &Dominators) -> Bindings {
        let frontiers = frontiers(dominators);
        let mut params = Bindings::new();
        let mut placed = FxHashSet::default();
        for (variable, accesses) in self.accesses.iter().filter(|(_, accesses)| !accesses.readers.is_empty()) {
            let mut pending: Vec<Block> = accesses.writers.to_vec();
            pending.retain(|&block| dominators.is_reachable(block));
            // A write that comes before every other access starts the variable's life.
            let birth = pending.iter().copied().reduce(|a, b| if dominators.dominates(b, a) { b } else { a });
            let birth = birth.filter(|&birth| {
                let is_below = |&block: &Block| !dominators.is_reachable(block) || dominators.dominates(birth, block);
                accesses.writers.iter().chain(&accesses.readers).all(is_below) && !accesses.readers.contains(&birth)
            });
            while let Some(block) = pending.pop() {
                for &join in &frontiers[block] {
                    let is_alive = birth.is_none_or(|birth| birth != join && dominators.dominates(birth, join));
                    if is_alive && placed.insert((join, variable)) {
                        params[join].push((variable, function.add_param(join, accesses.ty)));
                        pending.push(join);
                    }
                }
            }
        }
        params
    }
}

/// Makes a variable of each value that is used outside its zone, and makes those uses read it. The caller can then
/// copy a zone's blocks, writing the variables in each copy. `zone` names a block's zone by the block that enters it.
pub fn demote_escaping(
    function: &mut Function,
    variables: &mut Variables,
    zone: impl Fn(Block) -> Option<Block>,
) -> FxHashMap<Value, Variable> {
    let homes = homes(function);
    let mut demoted = FxHashMap::default();
    for block in function.blocks.keys() {
        map_uses(function, block, |function, value| match homes[value] {
            Some(home) if zone(home).is_some() && zone(home) != zone(block) => {
                let variable = *demoted.entry(value).or_insert_with(|| {
                    let variable = variables.declare(function.ty(value));
                    variables.write(home, variable, value);
                    variable
                });
                variables.read(function, zone(block).unwrap_or(block), variable)
            }
            _ => value,
        });
    }
    demoted
}
