//! Runs a loop symbolically, as if no other work-item touched memory, to show that it ends.

use davit_ir::eval::certain_lane;
use davit_ir::{Atomic, Binary, Block, Cast, Compare, Edge, Function, Op, Terminator, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::loops::{Loop, Loops};

/// The first round may start from a stale value, and a rotated loop learns so a round late.
const MAX_ROUNDS: u32 = 3;
/// How many instructions are run, over all paths.
const MAX_STEPS: u32 = 2000;

/// Some bits. Equal terms are equal bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Term {
    Known(u64),
    /// What a value was when the run began.
    Initial(Value),
    Numbered(u32),
}

type Terms = SmallVec<[Term; 3]>;

#[derive(Clone, Default)]
struct State {
    values: FxHashMap<Value, Term>,
    /// What is at some addresses, each with a size.
    memory: SmallVec<[((Term, u32), Term); 2]>,
    rounds: u32,
}

struct Run<'a> {
    function: &'a Function,
    loops: &'a Loops,
    id: Loop,
    results: FxHashMap<(Op, [Type; 2], Terms), Term>,
    terms: u32,
    steps: u32,
}

/// Whether every path leaves the loop within a few rounds, from any state.
pub fn surely_ends(function: &Function, loops: &Loops, id: Loop) -> bool {
    let mut run = Run { function, loops, id, results: FxHashMap::default(), terms: 0, steps: 0 };
    run.ends_from(State::default(), loops.all[id].header, 0)
}

impl Run<'_> {
    fn fresh(&mut self) -> Term {
        self.terms += 1;
        Term::Numbered(self.terms)
    }

    fn term(&self, state: &State, value: Value) -> Term {
        let constant = self.function.as_constant(value).filter(|_| !self.function.ty(value).is_vector());
        constant.map(Term::Known).or(state.values.get(&value).copied()).unwrap_or(Term::Initial(value))
    }

    fn ends_from(&mut self, mut state: State, block: Block, first: usize) -> bool {
        let function = self.function;
        for (position, &value) in function[block].insts.iter().enumerate().skip(first) {
            self.steps += 1;
            if self.steps > MAX_STEPS {
                return false;
            }
            let inst = &function[value];
            let args: Terms = inst.args.iter().map(|&arg| self.term(&state, arg)).collect();
            let result = match inst.op {
                Op::Load(_) => self.read(&mut state, args[0], inst.ty),
                Op::Atomic(Atomic::CompareExchange, ..) => {
                    let old = self.read(&mut state, args[0], inst.ty);
                    if old != args[1] {
                        let mut failed = state.clone();
                        failed.values.insert(value, old);
                        if !self.ends_from(failed, block, position + 1) {
                            return false;
                        }
                    }
                    state.write(args[0], inst.ty, args[2]);
                    args[1]
                }
                Op::Atomic(Atomic::Exchange, ..) => {
                    let old = self.read(&mut state, args[0], inst.ty);
                    state.write(args[0], inst.ty, args[1]);
                    old
                }
                Op::Fence(_) => continue,
                op if op.is_pure() => self.compute(value, args),
                _ => {
                    state.memory.clear();
                    self.fresh()
                }
            };
            state.values.insert(value, result);
        }
        let terminator = &function[block].terminator;
        let edges = match (terminator, terminator.operand().map(|tested| self.term(&state, tested))) {
            (Terminator::Branch(_, edges), Some(Term::Known(truth))) => &edges[usize::from(truth == 0)..][..1],
            _ => terminator.edges(),
        };
        edges.iter().all(|edge| self.ends_along(state.clone(), edge))
    }

    fn ends_along(&mut self, mut state: State, edge: &Edge) -> bool {
        if !self.loops.contains(self.id, edge.to) {
            return true;
        }
        let args: Vec<Term> = edge.args.iter().map(|&arg| self.term(&state, arg)).collect();
        state.values.extend(self.function[edge.to].params.iter().copied().zip(args));
        state.rounds += u32::from(edge.to == self.loops.all[self.id].header);
        self.steps += 1;
        state.rounds < MAX_ROUNDS && self.steps <= MAX_STEPS && self.ends_from(state, edge.to, 0)
    }

    fn read(&mut self, state: &mut State, address: Term, ty: Type) -> Term {
        let place = (address, ty.bytes());
        state.memory.iter().find(|it| it.0 == place).map(|it| it.1).unwrap_or_else(|| {
            let content = self.fresh();
            state.memory.push((place, content));
            content
        })
    }

    fn compute(&mut self, value: Value, args: Terms) -> Term {
        use Compare::*;
        let inst = &self.function[value];
        let from = inst.args.first().map_or(inst.ty, |&arg| self.function.ty(arg));
        let bits = |term: &Term| if let Term::Known(bits) = *term { Some(bits) } else { None };
        let known = args.iter().map(bits).collect::<Option<Vec<u64>>>().filter(|known| !known.is_empty());
        match (inst.op, &args[..]) {
            _ if inst.ty.is_vector() || from.is_vector() => {}
            (Op::Cast(Cast::Bits), &[x]) => return x,
            // A loop that compares floats never ends on a NaN, whatever other work-items do meanwhile.
            (Op::Compare(op), &[x, y]) if x == y => {
                return Term::Known(matches!(op, Eq | SLe | ULe | FEq | FLe).into());
            }
            (Op::Select, &[Term::Known(truth), x, y]) => return if truth == 0 { y } else { x },
            (Op::Binary(Binary::And), _) if args.contains(&Term::Known(0)) => return Term::Known(0),
            (Op::Binary(Binary::Or), _) if args.contains(&Term::Known(inst.ty.scalar.ones())) => {
                return Term::Known(inst.ty.scalar.ones());
            }
            (op, _) => {
                if let Some(bits) = known.and_then(|known| certain_lane(op, from.scalar, inst.ty.scalar, &known)) {
                    return Term::Known(bits);
                }
            }
        }
        let fresh = self.fresh();
        *self.results.entry((inst.op, [from, inst.ty], args)).or_insert(fresh)
    }
}

impl State {
    /// Any other address may be the same one.
    fn write(&mut self, address: Term, ty: Type, content: Term) {
        self.memory = smallvec::smallvec![((address, ty.bytes()), content)];
    }
}
