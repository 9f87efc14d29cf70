//! Tests of a work-item's local id, from which a loop can find the work-items that pass without visiting the others.

use cranelift_entity::SecondaryMap;
use davit_ir::{Binary, Cast, Compare, Function, Op, Query, Type, Value};

use crate::analysis::bits::is_non_negative;
use crate::analysis::patterns::{is_lanewise, negated, with_constant};
use crate::group::Hidden;

/// The most operations in a chain that is computed again for a whole row.
const MAX_DEPTH: u8 = 24;
/// How many operations deep an index, and a conjunction, is taken apart.
const MAX_NESTING: u32 = 5;

/// An integer that is `a * id + b`, wrapping as its type does, where `a` and `b` are the same in a whole row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Index {
    pub value: Value,
    /// Whether `a` is surely 1.
    pub is_unit: bool,
    /// Whether it is, and the index surely does not wrap.
    pub is_plain: bool,
}

/// All values but the index are the same in a whole row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Test {
    /// It does not depend on the place in the row.
    Row,
    /// `index op bound`, which the first work-items pass.
    Below {
        index: Index,
        op: Compare,
        bound: Value,
    },
    /// The reverse of that.
    NotBelow {
        index: Index,
        op: Compare,
        bound: Value,
    },
    Equal {
        index: Index,
        to: Value,
    },
    /// `index % divisor == rest`.
    Remainder {
        index: Index,
        is_signed: bool,
        divisor: Value,
        rest: Value,
    },
    /// `(id + offset & mask) == bits`, where the offset is 0 or 1.
    Masked {
        offset: u64,
        mask: Value,
        bits: Value,
    },
}

/// A condition, and what it is in each work-item that has anything to do.
#[derive(Clone, Copy)]
pub struct Guard {
    pub condition: Value,
    pub truth: bool,
    pub test: Test,
}

impl Guard {
    /// Whether the loop visits no work-item that fails.
    pub fn is_exact(&self) -> bool {
        match self.test {
            Test::Below { index, .. } | Test::NotBelow { index, .. } => index.is_plain,
            _ => true,
        }
    }

    /// Whether at most one work-item of a row passes.
    pub fn is_single(&self) -> bool {
        matches!(self.test, Test::Equal { .. })
    }

    /// Whether it picks work-items that are apart.
    pub fn is_periodic(&self) -> bool {
        matches!(self.test, Test::Remainder { .. } | Test::Masked { .. })
    }
}

/// What a value is computed from, if that is only ids, arguments and shared cells.
#[derive(Clone, Copy, Default)]
struct Origin {
    /// A bit for each dimension in which it may differ between work-items.
    dimensions: u8,
    /// Whether it depends on the group's place in the launch.
    is_global: bool,
    depth: u8,
}

pub struct Guards<'a> {
    function: &'a Function,
    origins: SecondaryMap<Value, Option<Origin>>,
}

impl<'a> Guards<'a> {
    pub fn new(function: &'a Function, hidden: Hidden) -> Self {
        let mut this = Self { function, origins: SecondaryMap::new() };
        for &param in function.params().iter().filter(|it| ![hidden.frame, hidden.cells, hidden.lane].contains(it)) {
            this.origins[param] = Some(Origin::default());
        }
        for &value in function.reverse_postorder().into_iter().flat_map(|block| &function[block].insts) {
            let join = |all: Origin, &arg: &Value| {
                let it = this.origin(arg).filter(|it| it.depth < MAX_DEPTH)?;
                let (dimensions, is_global) = (all.dimensions | it.dimensions, all.is_global | it.is_global);
                Some(Origin { dimensions, is_global, depth: all.depth.max(it.depth + 1) })
            };
            this.origins[value] = match function[value].op {
                Op::WorkItem(query, dimension) => Some(Origin {
                    dimensions: u8::from(matches!(query, Query::LocalId | Query::GlobalId)) << dimension,
                    is_global: matches!(query, Query::GlobalId | Query::GroupId),
                    depth: 0,
                }),
                op if is_lanewise(op) => function[value].args.iter().try_fold(Origin::default(), join),
                _ => None,
            };
        }
        this
    }

    fn origin(&self, value: Value) -> Option<Origin> {
        if self.function.as_constant(value).is_some() { Some(Origin::default()) } else { self.origins[value] }
    }

    fn is_fixed(&self, value: Value, axis: u8) -> bool {
        self.origin(value).is_some_and(|origin| origin.dimensions & 1 << axis == 0)
    }

    /// The guards that follow from `condition` being `truth`, for rows along `axis`.
    pub fn implied(&self, condition: Value, truth: bool, axis: u8) -> Vec<Guard> {
        let (mut pending, mut guards) = (vec![(condition, truth, MAX_NESTING)], Vec::new());
        while let Some((condition, truth, depth)) = pending.pop() {
            let inst = &self.function[condition];
            match (inst.op, truth) {
                _ if depth > 0
                    && let Some(opposite) = negated(self.function, condition) =>
                {
                    pending.push((opposite, !truth, depth - 1))
                }
                (Op::Binary(Binary::And), true) | (Op::Binary(Binary::Or), false) if depth > 0 => {
                    pending.extend(inst.args.iter().map(|&part| (part, truth, depth - 1)))
                }
                _ => guards.extend(self.test(condition, truth, axis).map(|test| Guard { condition, truth, test })),
            }
        }
        guards
    }

    /// Whether few work-items are likely to pass. A test against the end of the launch's data is passed by nearly all.
    pub fn is_selective(&self, guard: &Guard) -> bool {
        let is_local = self.origin(guard.condition).is_some_and(|origin| !origin.is_global);
        let selects = |axis: u8| match self.test(guard.condition, guard.truth, axis) {
            Some(Test::Below { .. }) => is_local,
            Some(Test::Equal { .. } | Test::Remainder { .. } | Test::Masked { .. }) => true,
            _ => false,
        };
        (0..3).any(selects)
    }

    fn test(&self, condition: Value, truth: bool, axis: u8) -> Option<Test> {
        use Compare::*;
        if self.is_fixed(condition, axis) {
            return Some(Test::Row);
        }
        let (Op::Compare(op), &[x, y]) = (self.function[condition].op, &self.function[condition].args[..]) else {
            return None;
        };
        let is_first = self.is_fixed(y, axis);
        let (tested, bound) = if is_first { (x, y) } else { (y, x) };
        if !self.is_fixed(bound, axis) || !matches!(self.function.ty(x), Type::I32 | Type::I64) {
            return None;
        }
        let op = match op {
            Eq | Ne => return (truth == (op == Eq)).then(|| self.equality(tested, bound, axis)).flatten(),
            _ if is_first => op,
            SLt => SLe,
            SLe => SLt,
            ULt => ULe,
            _ => ULt,
        };
        let index = self.index(tested, axis)?;
        Some(if truth == is_first { Test::Below { index, op, bound } } else { Test::NotBelow { index, op, bound } })
    }

    fn equality(&self, tested: Value, to: Value, axis: u8) -> Option<Test> {
        let inst = &self.function[tested];
        let plain = |value: Value| self.index(value, axis).filter(|index| index.is_plain);
        match (inst.op, &inst.args[..]) {
            (Op::Binary(op @ (Binary::SRem | Binary::URem)), &[x, divisor]) if self.is_fixed(divisor, axis) => {
                Some(Test::Remainder { index: plain(x)?, is_signed: op == Binary::SRem, divisor, rest: to })
            }
            (Op::Binary(Binary::And), &[x, y]) => {
                let (x, mask) = [(x, y), (y, x)].into_iter().find(|&(_, mask)| self.is_fixed(mask, axis))?;
                let (id, offset) = with_constant(self.function, Binary::Add, x).unwrap_or((x, 0));
                (offset <= 1 && is_id(self.function, id, axis)).then_some(Test::Masked { offset, mask, bits: to })
            }
            _ => Some(Test::Equal { index: self.index(tested, axis).filter(|index| index.is_unit)?, to }),
        }
    }

    fn index(&self, value: Value, axis: u8) -> Option<Index> {
        let is_unit = self.is_unit(value, axis, MAX_NESTING)?;
        Some(Index { value, is_unit, is_plain: is_unit && is_non_negative(self.function, value) })
    }

    /// Whether an index surely rises by 1. Any other value has no answer.
    fn is_unit(&self, value: Value, axis: u8, depth: u32) -> Option<bool> {
        let inst = &self.function[value];
        let of = |arg: Value| self.is_unit(arg, axis, depth - 1);
        let (op, x, y) = match (inst.op, &inst.args[..]) {
            _ if !matches!(inst.ty, Type::I32 | Type::I64) => return None,
            (Op::WorkItem(Query::LocalId, dimension), _) => return (dimension == axis).then_some(true),
            _ if depth == 0 => return None,
            (Op::Cast(Cast::Trunc), &[x]) => return of(x),
            (Op::Cast(Cast::ZExt | Cast::SExt), &[x]) if is_non_negative(self.function, x) => {
                return of(x).filter(|&is_unit| is_unit);
            }
            (Op::Binary(op), &[x, y]) if op.is_commutative() && self.is_fixed(x, axis) => (op, y, x),
            (Op::Binary(op), &[x, y]) => (op, x, y),
            _ => return None,
        };
        match op.wrapping() {
            _ if !self.is_fixed(y, axis) => None,
            Binary::Add | Binary::Sub => of(x),
            Binary::Mul | Binary::Shl => of(x).and(Some(false)),
            _ => None,
        }
    }
}

pub fn is_id(function: &Function, value: Value, axis: u8) -> bool {
    let inst = &function[value];
    inst.op == Op::WorkItem(Query::LocalId, axis)
        || matches!(inst.op, Op::Cast(Cast::ZExt | Cast::SExt))
            && function[inst.args[0]].op == Op::WorkItem(Query::LocalId, axis)
}
