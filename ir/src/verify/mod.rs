//! The verifier. It checks these invariants, in reachable blocks only.
//!
//! Definitions
//! - A block's parameters are `Param` values with a type. Its instructions are neither parameters nor constants.
//! - No value is listed twice.
//! - Every operand has a result, and is a constant that fits its type or a value whose definition dominates the use.
//!
//! Types
//! - Each instruction's operands and result are as [`Op`] describes, and its lanes, picks and slot exist.
//! - Slots are aligned to a power of two.
//!
//! Control flow
//! - An edge goes to a block other than the entry, with an argument of the right type for each parameter.
//! - A branch tests a `bool`. A switch tests a scalar integer, has distinct cases that fit it, and one more edge.
//! - A return gives the function's result type.
//!
//! Modules
//! - A call matches its callee's signature, an address names a global, and there is no recursion.
//! - An imported function has no body.
//! - A global is `Constant` or `Local`, and aligned to a power of two. Only constants have data and relocations, which
//!   lie inside it and point to constants.
//! - Kernels have distinct names, and each describes the parameters of a defined function with no result.

mod module;
mod types;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

pub use self::module::verify_module;
use crate::text::Printer;
use crate::{Block, Dominators, Edge, Function, Op, Terminator, Type, Value};

/// The first broken invariant. Values and blocks are numbered as `{:#}` prints the function.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("invalid IR in {symbol}: {message}")]
pub struct VerifyError {
    pub symbol: String,
    pub message: String,
}

/// As `Display`, so that `unwrap` is readable.
impl std::fmt::Debug for VerifyError {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{self}")
    }
}

type Checked = Result<(), String>;

macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+));
        }
    };
}
use require;

/// Checks everything but what calls and global addresses name.
pub fn verify_function(function: &Function) -> Result<(), VerifyError> {
    check_function(function).map_err(|message| VerifyError { symbol: function.name.clone(), message })
}

fn check_function(function: &Function) -> Checked {
    for (slot, data) in &function.slots {
        require!(data.align.is_power_of_two(), "{slot} has an alignment of {}", data.align);
    }
    for block in function.blocks.keys() {
        require!(function.successors(block).all(|to| function.blocks.is_valid(to)), "{block} has an edge to no block");
    }
    let dominators = Dominators::new(function);
    let mut verifier = Verifier { function, dominators: &dominators, places: SecondaryMap::new() };
    for &block in dominators.order() {
        verifier.record_definitions(block).map_err(|message| format!("{block}: {message}"))?;
    }
    dominators.order().iter().try_for_each(|&block| verifier.check_block(block))
}

/// Parameters are at position 0 of their block, and instructions from 1.
#[derive(Clone, Copy)]
struct Place {
    block: Block,
    position: usize,
}

struct Verifier<'a> {
    function: &'a Function,
    dominators: &'a Dominators,
    places: SecondaryMap<Value, Option<Place>>,
}

impl Verifier<'_> {
    fn record_definitions(&mut self, block: Block) -> Checked {
        let data = &self.function[block];
        for (&value, position) in data.params.iter().map(|param| (param, 0)).chain(data.insts.iter().zip(1..)) {
            let inst = self.function.values.get(value).ok_or_else(|| format!("{value} does not exist"))?;
            if position == 0 {
                require!(inst.op == Op::Param && !inst.ty.is_void(), "{value} cannot be a parameter");
            } else {
                require!(
                    inst.op != Op::Param && !inst.op.is_constant(),
                    "{value} is {:?}, not an instruction",
                    inst.op
                );
            }
            require!(self.places[value].replace(Place { block, position }).is_none(), "{value} is listed twice");
        }
        Ok(())
    }

    fn check_block(&self, block: Block) -> Checked {
        let (function, data) = (self.function, &self.function[block]);
        let printer = || Printer::new(function, true);
        for (&value, position) in data.insts.iter().zip(1..) {
            let mut args = function[value].args.iter();
            args.try_for_each(|&arg| self.check_use(arg, Place { block, position }))
                .and_then(|()| types::check(function, &function[value]))
                .map_err(|message| format!("{block}: `{}`: {message}", printer().inst(value)))?;
        }
        let mut uses = data.terminator.uses();
        uses.try_for_each(|value| self.check_use(value, Place { block, position: usize::MAX }))
            .and_then(|()| self.check_terminator(&data.terminator))
            .map_err(|message| format!("{block}: `{}`: {message}", printer().terminator(&data.terminator)))
    }

    fn check_use(&self, value: Value, user: Place) -> Checked {
        let inst = self.function.values.get(value).ok_or_else(|| format!("{value} does not exist"))?;
        require!(!inst.ty.is_void(), "{value} has no result");
        if inst.op.is_constant() {
            return self.check_constant(inst.op, inst.ty);
        }
        let Place { block, position } =
            self.places[value].ok_or_else(|| format!("{value} is in no reachable block"))?;
        let dominates =
            if block == user.block { position < user.position } else { self.dominators.dominates(block, user.block) };
        require!(dominates, "the definition of {value}, in {block}, does not dominate this use");
        Ok(())
    }

    fn check_constant(&self, op: Op, ty: Type) -> Checked {
        let fits = |&bits: &u64| bits <= ty.scalar.ones();
        let is_valid = match op {
            Op::Const(bits) => fits(&bits),
            Op::ConstLanes(list) => {
                let lanes = &self.function[list];
                lanes.len() == ty.lanes.into() && lanes.iter().all(fits) && lanes.iter().any(|&bits| bits != lanes[0])
            }
            _ => true,
        };
        require!(is_valid, "{op:?} is not a constant of type {ty}");
        Ok(())
    }

    fn check_terminator(&self, terminator: &Terminator) -> Checked {
        let ty = terminator.operand().map_or(Type::VOID, |value| self.function.ty(value));
        match terminator {
            Terminator::Branch(..) => {
                require!(ty == Type::BOOL, "the condition is {ty}");
            }
            Terminator::Switch { cases, edges, .. } => {
                let mut seen = FxHashSet::default();
                require!(ty.scalar.is_int() && !ty.is_vector(), "the operand is {ty}");
                require!(edges.len() == cases.len() + 1, "{} cases have {} edges", cases.len(), edges.len());
                require!(cases.iter().all(|&case| case <= ty.scalar.ones()), "a case does not fit {ty}");
                require!(cases.iter().all(|&case| seen.insert(case)), "a case is repeated");
            }
            Terminator::Return(_) => {
                require!(ty == self.function.result, "{ty} is returned, not {}", self.function.result);
            }
            Terminator::Jump(_) | Terminator::Unreachable => {}
        }
        terminator.edges().iter().try_for_each(|edge| self.check_edge(edge))
    }

    fn check_edge(&self, &Edge { to, ref args }: &Edge) -> Checked {
        let (function, params) = (self.function, &self.function[to].params);
        require!(to != Function::ENTRY, "the entry block has a predecessor");
        require!(
            function.types(args).eq(function.types(params)),
            "{to} takes ({}), not ({})",
            type_list(function, params),
            type_list(function, args)
        );
        Ok(())
    }
}

impl Function {
    pub(crate) fn types(&self, values: &[Value]) -> impl Iterator<Item = Type> {
        values.iter().map(|&value| self.ty(value))
    }
}

fn type_list(function: &Function, values: &[Value]) -> String {
    function.types(values).map(|ty| ty.to_string()).collect::<Vec<_>>().join(", ")
}
