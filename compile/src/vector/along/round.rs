//! The part of a round that runs in lanes, and the part that is then run for each lane in turn.

use cranelift_entity::EntitySet;
use davit_ir::{Builder, Function, Op, Type, Value, Values};
use rustc_hash::FxHashMap;

use super::body::{Body, Results};
use super::carried::{Carried, Recurrences};
use crate::analysis::alias::{Aliases, MemoryFacts};
use crate::analysis::values::{homes, incoming_values};
use crate::opt::copier::Copier;
use crate::opt::ssa::Variables;
use crate::opt::{Editor, dce};
use crate::vector::guards::Speculation;
use crate::vector::shapes::{Seeds, Shape, Shapes};
use crate::vector::structure::Structure;
use crate::vector::{coalesce, narrow};

pub struct Round {
    /// It has the body's parameters.
    pub function: Function,
    pub structure: Structure,
    /// The next value of each reduction, then what stands for each of `Trailing::inputs`.
    pub results: Values,
    pub trailing: Trailing,
}

/// The scalar code that updates the trailing recurrences.
#[derive(Default)]
pub struct Trailing {
    /// The body's values that it takes from a lane.
    pub inputs: Values,
    /// For a parameter of a block, what each edge passes, and for all but the first, whether that edge was taken.
    pub choices: FxHashMap<Value, (Value, Vec<(Value, Value)>)>,
}

/// The shapes of a body's values across its rounds.
pub fn shapes(function: &Function, structure: &Structure, kinds: &[Carried], guesses: Option<&Speculation>) -> Shapes {
    let given = |value: Value| {
        (function[value].op == Op::Param).then_some(())?;
        Some(match kinds[function.params()[..kinds.len()].iter().position(|&param| param == value)?] {
            Carried::Induction(step) => Shape::Strided(step),
            _ => Shape::Varying,
        })
    };
    Shapes::analyse(function, structure, &Seeds { axis: None, given: &given, speculation: guesses })
}

pub fn speculation(function: &Function, structure: &Structure, width: u16) -> Speculation {
    Speculation::new(function, structure, width, |inst| matches!(function[inst].op, Op::Store(_)))
}

impl Round {
    /// `lanes` is the fewest rounds that will run together.
    pub fn new(body: &mut Body, recurrences: &Recurrences, memory: MemoryFacts, lanes: u16) -> Option<Self> {
        let (trailing, kinds) = (Trailing::new(body, recurrences), &recurrences.kinds);
        let mut function = body.function.clone();
        let sums = body.nexts.iter().zip(kinds).filter(|it| matches!(it.1, Carried::Reduction(_))).map(|it| *it.0);
        let (homes, mut variables) = (homes(&function), Variables::default());
        let at_end = |value: Value| match homes[value] {
            Some(home) if home != Function::ENTRY => {
                let variable = variables.declare(function.ty(value));
                variables.write(home, variable, value);
                variables.read(&mut function, body.end, variable)
            }
            _ => value,
        };
        let results: Values = sums.chain(trailing.inputs.iter().copied()).map(at_end).collect();
        let user = Results::keep(&mut function, body.end, &results);
        variables.finish(&mut function);
        dce::run(&mut function);
        narrow::run(&mut function);
        let structure = Structure::impose(&mut function).ok()?;
        let guessed = shapes(&function, &structure, kinds, Some(&speculation(&function, &structure, lanes)));
        let aliases = Aliases::new(&function, memory);
        if coalesce::run(&mut function, &guessed, &aliases) {
            dce::run(&mut function);
        }
        Some(Self { results: user.take(&mut function), function, structure, trailing })
    }
}

impl Trailing {
    /// Adds parameters to the body that tell which way a round went.
    fn new(body: &mut Body, recurrences: &Recurrences) -> Self {
        let mut this = Self::default();
        if !recurrences.kinds.contains(&Carried::Trailing) {
            return this;
        }
        let nexts = body.nexts.iter().zip(&recurrences.kinds).filter(|it| *it.1 == Carried::Trailing);
        let mut needed: Vec<Value> = nexts.map(|it| *it.0).collect();
        let function = &mut body.function;
        let (incoming, homes, mut ways) = (incoming_values(function), homes(function), FxHashMap::default());
        for &value in &recurrences.trailing {
            needed.extend(function[value].args.iter().chain(&incoming[value]));
            if let (Some((&first, others)), Some(home)) = (incoming[value].split_first(), homes[value]) {
                let taken = ways.entry(home).or_insert_with(|| add_ways(function, home, others.len()));
                needed.extend(&*taken);
                this.choices.insert(value, (first, others.iter().copied().zip(taken.iter().copied()).collect()));
            }
        }
        let mut known = EntitySet::new();
        known.extend(recurrences.trailing.iter().copied());
        known.extend(function.params()[body.nexts.len()..].iter().copied());
        let params = function.params().iter().zip(&recurrences.kinds);
        known.extend(params.filter(|it| *it.1 == Carried::Trailing).map(|it| *it.0));
        this.inputs = needed.into_iter().filter(|&it| !function[it].op.is_constant() && known.insert(it)).collect();
        this
    }

    /// Emits one round's part. The copier must know the inputs, the invariants and the trailing recurrences.
    pub fn emit(&self, editor: &mut Editor, copier: &mut Copier, values: &[Value]) {
        for &value in values {
            let Some((first, others)) = self.choices.get(&value) else {
                copier.inst(editor, value);
                continue;
            };
            let chosen = others.iter().fold(copier.value(editor.function, *first), |chosen, &(other, is_taken)| {
                let [other, is_taken] = [other, is_taken].map(|it| copier.value(editor.function, it));
                editor.select(is_taken, other, chosen)
            });
            copier.values.insert(value, chosen);
        }
    }
}

/// Gives a block a parameter for each edge to it but the first, which is true if that edge was taken.
fn add_ways(function: &mut Function, block: davit_ir::Block, count: usize) -> Values {
    let params: Values = (0..count).map(|_| function.add_param(block, Type::BOOL)).collect();
    let truth = [0, 1].map(|bit| function.constant(Type::BOOL, bit));
    let edges = function.blocks.values_mut().flat_map(|from| from.terminator.edges_mut());
    for (number, edge) in edges.filter(|edge| edge.to == block).enumerate() {
        edge.args.extend((1..=count).map(|way| truth[usize::from(way == number)]));
    }
    params
}
