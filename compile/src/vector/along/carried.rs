//! What rounds pass to each other in registers, and how a vector of rounds does that.

use cranelift_entity::{EntitySet, SecondaryMap};
use davit_ir::{Binary, Builder, Function, Op, Scalar, Type, Value};
use smallvec::SmallVec;

use super::body::{Body, Slice};
use crate::analysis::loops::Loops;
use crate::analysis::patterns::with_constant;
use crate::analysis::values::{homes, incoming_values};
use crate::opt::Editor;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Carried {
    /// It grows by this much in each round.
    Induction(i64),
    /// Each lane has a partial result, and this operation joins them.
    Reduction(Binary),
    /// It needs nothing from memory, so scalar code makes it for each round before the vector code runs.
    Leading,
    /// Nothing in memory needs it, so scalar code updates it for each round, in order, after the vector code.
    Trailing,
}

pub struct Recurrences {
    pub kinds: Vec<Carried>,
    /// All that is computed from the trailing ones, in order.
    pub trailing: Vec<Value>,
}

struct Graph<'a> {
    body: &'a Body,
    users: SecondaryMap<Value, SmallVec<[Value; 2]>>,
    incoming: SecondaryMap<Value, SmallVec<[Value; 2]>>,
    tested: EntitySet<Value>,
}

impl Recurrences {
    pub fn classify(body: &Body, may_reassociate: bool) -> Option<Self> {
        let (function, graph) = (&body.function, Graph::new(body));
        let kind = |(&param, &next): (&Value, &Value)| {
            let induction = step(function, param, next).map(Carried::Induction);
            induction.or_else(|| graph.reduction(param, next, may_reassociate).map(Carried::Reduction))
        };
        let mut kinds: Vec<_> =
            body.carried().iter().zip(&body.nexts).map(|it| kind(it).unwrap_or(Carried::Leading)).collect();
        let inputs: Vec<_> = body.nexts.iter().map(|&next| Some(Slice::inputs(function, next)?.0)).collect();
        let position = |param: &Value| body.carried().iter().position(|other| other == param);
        let lags = |kinds: &[Carried], at: usize| {
            let is_late = |param| position(param).is_some_and(|it| kinds[it] == Carried::Trailing);
            kinds[at] == Carried::Leading && inputs[at].as_ref().is_none_or(|inputs| inputs.iter().any(is_late))
        };
        while let Some(at) = (0..kinds.len()).find(|&at| lags(&kinds, at)) {
            kinds[at] = Carried::Trailing;
        }
        let params = body.carried().iter().zip(&kinds).filter(|it| *it.1 == Carried::Trailing).map(|it| *it.0);
        let members = graph.computed_from(params);
        let mut trailing = Vec::new();
        if !members.is_empty() {
            let (loops, homes) = (Loops::new(function), homes(function));
            let is_replayable = |value: Value| {
                (function[value].op.is_pure() || function[value].op == Op::Param)
                    && !graph.tested.contains(value)
                    && homes[value].is_some_and(|home| loops.depth(home) == 0)
            };
            let needs_it = |(kind, &next): (&Carried, &Value)| *kind != Carried::Trailing && members.contains(next);
            (members.iter().all(is_replayable) && !kinds.iter().zip(&body.nexts).any(needs_it)).then_some(())?;
            let values =
                loops.dominators.order().iter().flat_map(|&it| function[it].params.iter().chain(&function[it].insts));
            trailing.extend(values.skip(function.params().len()).filter(|&&it| members.contains(it)));
        }
        Some(Self { kinds, trailing })
    }
}

/// What a parameter grows by in each round, if that is a constant.
pub fn step(function: &Function, param: Value, next: Value) -> Option<i64> {
    let (from, bits) = match (function[next].op, &function[next].args[..]) {
        (Op::PtrAdd, &[pointer, bytes]) => (pointer, function.as_constant(bytes)?),
        _ => with_constant(function, Binary::Add, next)?,
    };
    let ty = function.ty(param);
    (from == param && !ty.is_vector()).then(|| ty.scalar.signed(bits))
}

/// An induction, grown by `amount`.
pub fn advanced(editor: &mut Editor, value: Value, amount: i64) -> Value {
    match editor.ty(value) {
        Type::PTR => editor.ptr_offset(value, amount),
        _ => editor.binary_const(Binary::Add, value, amount as u64),
    }
}

/// What a reduction's lanes start from.
pub fn identity(op: Binary, scalar: Scalar) -> u64 {
    match op {
        Binary::Mul => 1,
        Binary::And | Binary::UMin => scalar.ones(),
        Binary::SMin => scalar.sign_bit() - 1,
        Binary::SMax | Binary::FAdd => scalar.sign_bit(),
        Binary::FMul => davit_ir::eval::from_f64(scalar, 1.0),
        _ => 0,
    }
}

impl<'a> Graph<'a> {
    fn new(body: &'a Body) -> Self {
        let (function, mut users) = (&body.function, SecondaryMap::<Value, SmallVec<_>>::new());
        let (incoming, mut tested) = (incoming_values(function), EntitySet::new());
        for block in function.blocks.values() {
            for &value in block.params.iter().chain(&block.insts) {
                function[value].args.iter().chain(&incoming[value]).for_each(|&operand| users[operand].push(value));
            }
            tested.extend(block.terminator.operand());
        }
        tested.insert(body.test.0);
        Self { body, users, incoming, tested }
    }

    fn computed_from(&self, sources: impl IntoIterator<Item = Value>) -> EntitySet<Value> {
        let (mut found, mut pending) = (EntitySet::new(), Vec::from_iter(sources));
        while let Some(value) = pending.pop() {
            if found.insert(value) {
                pending.extend(&self.users[value]);
            }
        }
        found
    }

    /// The operation, if a round does nothing with `param` but apply that to it any number of times.
    fn reduction(&self, param: Value, next: Value, may_reassociate: bool) -> Option<Binary> {
        use Binary::*;
        let (function, chain) = (&self.body.function, self.computed_from([param]));
        let on_chain = |value: &Value| chain.contains(*value);
        let is_own = self.body.nexts.iter().filter(|it| on_chain(it)).count() == 1 && on_chain(&next);
        (is_own && function.ty(param) != Type::PTR).then_some(())?;
        let mut found = None;
        for link in chain.iter() {
            let (inst, tested) = (&function[link], self.tested.contains(link));
            let links: SmallVec<[bool; 3]> = inst.args.iter().map(on_chain).collect();
            let op = match (inst.op, &links[..]) {
                _ if tested => return None,
                (Op::Param, _) if self.incoming[link].iter().all(on_chain) => continue,
                (Op::Select, [false, true, true]) => continue,
                (Op::Fma, [false, false, true]) | (Op::Binary(FSub), [true, false]) => FAdd,
                (Op::Binary(Sub | SubNsw), [true, false]) => Add,
                (Op::Binary(op), [x, y]) if x != y => op.wrapping(),
                _ => return None,
            };
            (*found.get_or_insert(op) == op).then_some(())?;
        }
        found.filter(|op| match op {
            Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax => true,
            FAdd | FMul => may_reassociate,
            _ => false,
        })
    }
}
