//! Makes `if (c) sum += x` into `sum += c ? x : -0`, so that the choice is made in lanes, and not on the sum's chain.
//!
//! Adding -0 changes nothing but a signalling NaN, or a denormal that is to be flushed. So the sum must be known to be
//! neither, as the result of any arithmetic is.

use cranelift_entity::{EntitySet, SecondaryMap};
use davit_ir::{Binary, Block, Builder, Cursor, Function, Op, Value, Values, eval};
use smallvec::SmallVec;

use crate::analysis::values::incoming_values;

/// How many values are looked at, to see that a sum has been through arithmetic.
const MAX_SOURCES: usize = 32;

type Incoming = SecondaryMap<Value, SmallVec<[Value; 2]>>;

/// Whether adding -0 surely leaves a value's bits as they are.
pub fn is_settled(function: &Function, incoming: &Incoming, value: Value) -> bool {
    let (mut seen, mut pending) = (Values::new(), vec![value]);
    while let Some(value) = pending.pop() {
        let inst = &function[value];
        match inst.op {
            _ if seen.contains(&value) => continue,
            _ if seen.len() == MAX_SOURCES || !inst.ty.scalar.is_float() => return false,
            Op::Fma | Op::Binary(Binary::FAdd | Binary::FSub | Binary::FMul | Binary::FDiv) => {}
            Op::Const(bits) if bits == 0 || bits == eval::from_f64(inst.ty.scalar, 1.0) => {}
            Op::Select => pending.extend(&inst.args[1..]),
            Op::Param if !incoming[value].is_empty() => pending.extend(&incoming[value]),
            _ => return false,
        }
        seen.push(value);
    }
    true
}

/// `sums` are the parameters that are settled. Each choice keeps its name, and becomes the addition.
pub fn run(function: &mut Function, sums: &[Value]) {
    if sums.is_empty() {
        return;
    }
    let mut chain = EntitySet::new();
    chain.extend(sums.iter().copied());
    let incoming = incoming_values(function);
    for block in function.reverse_postorder() {
        for param in function[block].params.clone() {
            if let [x, y] = incoming[param][..] {
                chain.extend(at_join(function, &chain, block, param, [x, y]).then_some(param));
            }
        }
        for inst in std::mem::take(&mut function[block].insts) {
            if let (Op::Select, &[condition, x, y]) = (function[inst].op, &function[inst].args[..])
                && let Some(step) = Step::of(function, &chain, [x, y])
            {
                step.replace(function, inst, |function, [x, y]| Cursor::new(function, block).select(condition, x, y));
            }
            function[block].insts.push(inst);
            if matches!(function[inst].op, Op::Fma | Op::Binary(Binary::FAdd | Binary::FSub))
                && function[inst].args.iter().any(|&arg| chain.contains(arg))
            {
                chain.insert(inst);
            }
        }
    }
}

fn at_join(function: &mut Function, chain: &EntitySet<Value>, block: Block, param: Value, arms: [Value; 2]) -> bool {
    let Some(step) = Step::of(function, chain, arms) else { return false };
    let position = function[block].params.iter().position(|&it| it == param).expect("it is the block's");
    let mut added = [Values::new(), Values::new()];
    step.replace(function, param, |function, arms| {
        added.iter_mut().zip(arms).for_each(|(args, arm)| args.push(arm));
        function.add_param(block, function.ty(param))
    });
    let edges = function.blocks.values_mut().flat_map(|from| from.terminator.edges_mut());
    for (edge, added) in edges.filter(|edge| edge.to == block).zip(added) {
        edge.args.remove(position);
        edge.args.extend(added);
    }
    function[block].params.remove(position);
    function[block].insts.insert(0, param);
    true
}

/// One arm of a choice adds something to the other.
struct Step {
    addition: Value,
    /// Which arm that is, and which of its operands is the sum.
    arm: usize,
    sum: usize,
}

impl Step {
    fn of(function: &Function, chain: &EntitySet<Value>, arms: [Value; 2]) -> Option<Self> {
        [0, 1].into_iter().find_map(|arm| {
            let (addition, old) = (arms[arm], arms[1 - arm]);
            let links: SmallVec<[bool; 3]> = function[addition].args.iter().map(|&arg| chain.contains(arg)).collect();
            let sum = match (function[addition].op, &links[..]) {
                (Op::Binary(Binary::FAdd | Binary::FSub), [true, false]) => 0,
                (Op::Binary(Binary::FAdd), [false, true]) => 1,
                (Op::Fma, [false, false, true]) => 2,
                _ => return None,
            };
            (function[addition].args[sum] == old && addition != old).then_some(Self { addition, arm, sum })
        })
    }

    /// `choose` makes the same choice between two other arms.
    fn replace(
        self,
        function: &mut Function,
        choice: Value,
        mut choose: impl FnMut(&mut Function, [Value; 2]) -> Value,
    ) {
        let mut inst = function[self.addition].clone();
        let is_negative = |at: usize| inst.op == Op::Binary(Binary::FAdd) || inst.op == Op::Fma && at == 0;
        let zeros =
            [0, 1].map(|at| function.constant(inst.ty, if is_negative(at) { inst.ty.scalar.sign_bit() } else { 0 }));
        for (at, term) in inst.args.iter_mut().enumerate().filter(|it| it.0 != self.sum) {
            *term = choose(function, if self.arm == 0 { [*term, zeros[at]] } else { [zeros[at], *term] });
        }
        function[choice] = inst;
    }
}
