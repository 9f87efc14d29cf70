//! How each value differs from one lane to the next.

use cranelift_entity::{EntitySet, SecondaryMap};
use davit_ir::{Binary, Block, Cast, Function, Op, Query, Scalar, SubGroup, Value};
use smallvec::SmallVec;

use super::guards::Speculation;
use super::joins::Joins;
use super::structure::Structure;
use crate::analysis::bits::{is_non_negative, possible_bits};
use crate::analysis::patterns::operands;
use crate::analysis::values::{homes, incoming_values};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Each lane is the one before plus this, wrapping as the type does.
    Strided(i64),
    Varying,
}

impl Shape {
    pub const UNIFORM: Self = Self::Strided(0);

    pub fn stride(self) -> Option<i64> {
        match self {
            Self::Strided(stride) => Some(stride),
            Self::Varying => None,
        }
    }
}

/// What the lanes are.
pub struct Seeds<'a> {
    /// The dimension along which they lie. With none, they are all the work-items of a group.
    pub axis: Option<u8>,
    /// The shapes of some parameters and loads. Other parameters are uniform.
    pub given: &'a dyn Fn(Value) -> Option<Shape>,
    pub speculation: Option<&'a Speculation>,
}

pub struct Shapes {
    shapes: SecondaryMap<Value, Option<Shape>>,
    pub joins: Joins,
    /// Instructions whose shape is a guess, to be checked as they run.
    guessed: EntitySet<Value>,
}

#[derive(Clone, Copy)]
enum User {
    Value(Value),
    Terminator(Block),
}

impl Shapes {
    pub fn analyse(function: &Function, structure: &Structure, seeds: &Seeds) -> Self {
        let (incoming, homes) = (incoming_values(function), homes(function));
        let mut shapes = Self { shapes: SecondaryMap::new(), joins: Joins::new(structure), guessed: EntitySet::new() };
        let mut users: SecondaryMap<Value, SmallVec<[User; 2]>> = SecondaryMap::new();
        let mut pending = Vec::new();
        for &block in &structure.order {
            for &value in function[block].params.iter().chain(&function[block].insts) {
                let operands = function[value].args.iter().chain(&incoming[value]);
                operands.for_each(|&operand| users[operand].push(User::Value(value)));
                pending.push(User::Value(value));
            }
            function[block].terminator.operand().inspect(|&tested| users[tested].push(User::Terminator(block)));
        }
        for (value, inst) in &function.values {
            shapes.shapes[value] = inst.op.is_constant().then_some(Shape::UNIFORM);
        }
        pending.reverse();
        while let Some(user) = pending.pop() {
            match user {
                User::Terminator(block) if shapes.is_divergent(function, block) => {
                    let joins = shapes.joins.add_branch(function, structure, block);
                    pending
                        .extend(joins.into_iter().flat_map(|join| &function[join].params).map(|&it| User::Value(it)));
                }
                User::Terminator(_) => {}
                User::Value(value) if shapes.shapes[value] == Some(Shape::Varying) => {}
                User::Value(value) => {
                    let new = (seeds.given)(value).or_else(|| match (function[value].op, homes[value]) {
                        (Op::Param, Some(home)) => shapes.of_param(function, structure, home, &incoming[value]),
                        _ => shapes.of_inst(function, seeds, value),
                    });
                    if let Some(new) = new.filter(|&new| Some(new) != shapes.shapes[value]) {
                        shapes.shapes[value] = Some(shapes.shapes[value].map_or(new, |_| Shape::Varying));
                        pending.extend(users[value].iter().rev());
                    }
                }
            }
        }
        shapes
    }

    /// A value that only `undef` reaches is uniform.
    pub fn of(&self, value: Value) -> Shape {
        self.shapes[value].unwrap_or(Shape::UNIFORM)
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        self.of(value) == Shape::UNIFORM
    }

    pub fn is_guessed(&self, value: Value) -> bool {
        self.guessed.contains(value) && self.of(value) != Shape::Varying
    }

    /// Whether lanes may leave the block by different edges.
    pub fn is_divergent(&self, function: &Function, block: Block) -> bool {
        function[block].terminator.operand().is_some_and(|tested| !self.is_uniform(tested))
    }

    fn of_param(&self, function: &Function, structure: &Structure, home: Block, args: &[Value]) -> Option<Shape> {
        let mut defined = args.iter().copied().filter(|&arg| function[arg].op != Op::Undef);
        let Some(first) = defined.clone().next() else { return Some(Shape::UNIFORM) };
        let is_fixed = function[first].op.is_constant() || structure.left_by(home).is_none();
        if self.joins.contains(home) && !(is_fixed && defined.clone().all(|arg| arg == first)) {
            return Some(Shape::Varying);
        }
        // A loop that starts from `undef` has nothing else to go on.
        let Some(shape) = defined.clone().find_map(|arg| self.shapes[arg]) else {
            return (defined.count() < args.len()).then_some(Shape::UNIFORM);
        };
        Some(if defined.all(|arg| self.shapes[arg].is_none_or(|other| other == shape)) {
            shape
        } else {
            Shape::Varying
        })
    }

    fn of_inst(&mut self, function: &Function, seeds: &Seeds, value: Value) -> Option<Shape> {
        let inst = &function[value];
        if is_first_id(function, value) {
            return Some(Shape::UNIFORM);
        }
        let operands = inst.args.iter().map(|&arg| self.shapes[arg]).collect::<Option<SmallVec<[Shape; 4]>>>()?;
        if let Op::SubGroup(op) = inst.op {
            return Some(seeds.axis.map_or(Shape::Varying, |_| in_sub_group(op, &operands)));
        }
        let Some(strides) = operands.iter().map(|shape| shape.stride()).collect::<Option<SmallVec<[i64; 4]>>>() else {
            return Some(Shape::Varying);
        };
        let stride = match inst.op {
            Op::WorkItem(Query::LocalId | Query::GlobalId, dimension) => {
                seeds.axis.map(|axis| (axis == dimension).into())
            }
            Op::Atomic(..) | Op::Call(_) | Op::CallHost | Op::Print | Op::SlotAddr(_) => None,
            _ if strides.iter().all(|&stride| stride == 0) => Some(0),
            _ => proven_stride(function, value, &strides).or_else(|| {
                let guess = seeds.speculation?.guess(function, value, &strides, |other| self.is_guessed(other))?;
                self.guessed.insert(value);
                Some(guess)
            }),
        };
        Some(stride.map_or(Shape::Varying, |stride| Shape::Strided(inst.ty.scalar.signed(stride as u64))))
    }
}

/// The shape of an operation across the lanes of one sub-group.
fn in_sub_group(op: SubGroup, operands: &[Shape]) -> Shape {
    match op {
        SubGroup::Lane => Shape::Strided(1),
        SubGroup::Shuffle if !operands.contains(&Shape::UNIFORM) => Shape::Varying,
        _ => Shape::UNIFORM,
    }
}

/// Whether a value is the global id less the local one, which the whole group shares.
fn is_first_id(function: &Function, value: Value) -> bool {
    let ids = operands(function, Binary::Sub, value).map(|(x, y)| (function[x].op, function[y].op));
    matches!(ids, Some((Op::WorkItem(Query::GlobalId, a), Op::WorkItem(Query::LocalId, b))) if a == b)
}

/// The stride of an instruction whose operands have these.
pub fn proven_stride(function: &Function, value: Value, strides: &[i64]) -> Option<i64> {
    let inst = &function[value];
    let constant = || function.as_constant(inst.args[1]);
    if inst.ty.lanes != 1 || inst.ty.scalar.is_float() {
        return None;
    }
    match (inst.op, strides) {
        (Op::PtrAdd, &[x, y]) => Some(x.wrapping_add(y)),
        (Op::Binary(op), &[x, y]) => match op.wrapping() {
            Binary::Add => Some(x.wrapping_add(y)),
            Binary::Sub => Some(x.wrapping_sub(y)),
            Binary::Mul => Some(x.wrapping_mul(constant()? as i64)),
            Binary::Shl => Some(x << (constant()? % u64::from(inst.ty.scalar.bits()))),
            Binary::Xor if constant() == Some(inst.ty.scalar.ones()) => Some(x.wrapping_neg()),
            Binary::Or | Binary::Xor => {
                let common = possible_bits(function, inst.args[0]) & possible_bits(function, inst.args[1]);
                (common == 0).then_some(x.wrapping_add(y))
            }
            _ => None,
        },
        (Op::Compare(davit_ir::Compare::Eq | davit_ir::Compare::Ne), &[x, y]) => (x == y).then_some(0),
        (Op::Select, &[0, x, y]) => (x == y).then_some(x),
        (Op::Cast(Cast::Trunc), &[x]) => Some(x),
        (Op::Cast(Cast::Bits), &[x]) => (inst.ty.scalar == Scalar::Ptr || inst.ty.scalar == Scalar::I64).then_some(x),
        (Op::Cast(Cast::ZExt | Cast::SExt), &[x]) => is_non_negative(function, inst.args[0]).then_some(x),
        _ => None,
    }
}
