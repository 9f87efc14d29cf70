//! Puts vector loops before a scalar one, which then runs the rounds that they leave.

use davit_ir::{Binary, Block, Builder, Compare, Edge, Function, Query, Terminator, Type, Value, Values};

use super::body::{Body, Result, Slice};
use super::carried::{Carried, advanced, identity};
use super::dependence::Check;
use super::{Candidate, MIN_RECORD_ROUNDS, records};
use crate::analysis::loops::{Loop, jump_args};
use crate::opt::Editor;
use crate::opt::copier::Copier;
use crate::opt::ssa::Variables;
use crate::vector::structure::Structure;
use crate::vector::widen::{Site, Source, widen_for};

/// The loop's parameters, and how many rounds are sure to follow.
struct State {
    carried: Values,
    left: Value,
}

pub fn run(function: &mut Function, variables: &mut Variables, structure: &Structure, id: Loop, plan: &Candidate) {
    let (loops, body) = (&structure.loops, &plan.body);
    let (header, first) = (loops.all[id].header, jump_args(function, loops.preheader(id)));
    let mut emitter = Emitter { editor: Editor::new(function, loops.preheader(id)), variables, plan };
    let (mut state, distances) = emitter.enter(Edge::new(header, &first));
    for (width, is_seeking) in plan.stages() {
        let is_due = |check: Check| check.is_parallel() && width > plan.narrowest();
        let mut may_run = emitter.is_apart(&distances, state.left, width, is_due);
        if is_seeking {
            let least = emitter.editor.constant(Type::I64, MIN_RECORD_ROUNDS);
            let is_long = emitter.editor.compare(Compare::ULe, least, state.left);
            may_run = emitter.editor.binary(Binary::And, may_run, is_long);
        }
        state = emitter.stage(state, width, is_seeking, may_run);
    }
    let (editor, scalar) = (&mut emitter.editor, Edge::new(header, &state.carried));
    if body.results.contains(&Result::Other) {
        return editor.terminate(Terminator::Jump(scalar));
    }
    let is_done = editor.compare_const(Compare::Eq, state.left, 0);
    editor.require(is_done, scalar.clone());
    // The count was a lower bound, so the last round's own test decides.
    let last = emitter.advanced(&state.carried, -1);
    let test = Slice::new(&body.function, &emitter.args(&last)).emit(&mut emitter.editor, body.test.0);
    let result = |result: &Result| match *result {
        Result::Invariant(value) => value,
        Result::Next(position) => state.carried[position],
        Result::Other => unreachable!("the scalar loop has the last round"),
    };
    let exit = Edge { to: structure.exit(id), args: body.results.iter().map(result).collect() };
    let [if_true, if_false] = if body.test.1 { [scalar, exit] } else { [exit, scalar] };
    emitter.editor.branch(test, if_true, if_false);
}

struct Emitter<'a, 'f> {
    editor: Editor<'f>,
    variables: &'a mut Variables,
    plan: &'a Candidate,
}

impl Emitter<'_, '_> {
    fn args(&self, carried: &[Value]) -> Values {
        carried.iter().chain(&self.plan.body.invariants).copied().collect()
    }

    fn kinds(&self) -> impl Iterator<Item = (usize, Carried)> + use<> {
        self.plan.recurrences.kinds.clone().into_iter().enumerate()
    }

    fn reductions(&self) -> impl Iterator<Item = (usize, Binary)> + use<> {
        self.kinds().filter_map(|(at, kind)| if let Carried::Reduction(op) = kind { Some((at, op)) } else { None })
    }

    /// Goes on if the narrowest vectors have enough rounds and pass the checks, and takes `scalar` if not. Also gives each
    /// check's distance.
    fn enter(&mut self, scalar: Edge) -> (State, Values) {
        let (plan, args, editor) = (self.plan, self.args(&scalar.args), &mut self.editor);
        let left = plan.trips.emit(editor, &mut Slice::new(&plan.body.function, &args));
        let kept = u64::from(plan.body.results.contains(&Result::Other));
        let least = editor.constant(
            Type::I64,
            kept + if plan.widths.is_empty() { MIN_RECORD_ROUNDS } else { plan.narrowest().into() },
        );
        let is_enough = editor.compare(Compare::ULe, least, left);
        editor.require(is_enough, scalar.clone());
        let mut slice = Slice::new(&plan.round.function, &args);
        let distances: Values = plan.checks.iter().map(|check| check.distance(editor, &mut slice)).collect();
        let is_apart = self.is_apart(&distances, left, plan.narrowest(), |_| true);
        self.editor.require(is_apart, scalar.clone());
        (State { carried: scalar.args, left: self.editor.binary_const(Binary::Sub, left, kept) }, distances)
    }

    fn is_apart(&mut self, distances: &[Value], rounds: Value, width: u16, is_due: impl Fn(Check) -> bool) -> Value {
        let due = self.plan.checks.iter().zip(distances).filter(|it| is_due(*it.0));
        due.fold(self.editor.constant(Type::BOOL, 1), |all, (check, &distance)| {
            let is_apart = check.emit(&mut self.editor, distance, rounds, width);
            self.editor.binary(Binary::And, all, is_apart)
        })
    }

    /// Runs rounds `width` at a time while there are that many. After a wrong guess, one round runs alone.
    fn stage(&mut self, state: State, width: u16, is_seeking: bool, may_run: Value) -> State {
        let known = |value: Value| self.editor.function.as_constant(value);
        let total = known(state.left).filter(|_| known(may_run) == Some(1) && !self.plan.has_guess);
        if total.is_some_and(|total| total < width.into()) {
            return state;
        }
        let (count, mut values) = (state.carried.len(), state.carried);
        for (at, op) in self.reductions() {
            let ty = self.editor.ty(values[at]);
            values.push(self.editor.constant(ty.with_lanes(ty.lanes * width), identity(op, ty.scalar)));
        }
        values.push(state.left);
        let [(retry, tried), (top, current), (after, mut last)] = [(); 3].map(|()| self.block_for(&values));
        self.editor.branch(may_run, Edge::new(retry, &values), Edge::new(after, &values));
        self.editor.descend_to(retry);
        self.go_on(&tried, width, [top, after]);
        self.editor.descend_to(top);
        let alone = self.editor.add_block();
        self.editor.function[alone].cold = true;
        let next = self.together(&current, width, is_seeking, alone);
        self.go_on(&next, width, [top, after]);
        self.editor.move_to(alone);
        if self.plan.has_guess {
            let next = self.alone(&current);
            self.editor.jump(retry, &next);
        }
        self.editor.move_to(after);
        for ((at, op), sum) in self.reductions().zip(count..) {
            let (mut lanes, components) = (last[sum], self.editor.ty(last[at]).lanes);
            while let total = self.editor.ty(lanes).lanes
                && total > components
            {
                let [low, high] = [0, total / 2].map(|first| self.editor.slice(lanes, first, total / 2));
                lanes = self.editor.binary(op, low, high);
            }
            last[at] = self.editor.binary(op, last[at], lanes);
        }
        let Some(total) = total else { return State { carried: last[..count].into(), left: last[last.len() - 1] } };
        // With a known count, the later loops that it leaves nothing for fold away.
        let left = total % u64::from(width);
        let ends = self.advanced(&values[..count], (total - left) as i64);
        self.kinds().filter(|it| matches!(it.1, Carried::Induction(_))).for_each(|(at, _)| last[at] = ends[at]);
        State { carried: last[..count].into(), left: self.editor.constant(Type::I64, left) }
    }

    fn block_for(&mut self, values: &[Value]) -> (Block, Values) {
        let block = self.editor.add_block();
        (block, values.iter().map(|&value| self.editor.function.add_param(block, self.editor.ty(value))).collect())
    }

    fn go_on(&mut self, values: &[Value], width: u16, [top, after]: [Block; 2]) {
        let most = self.editor.constant(Type::I64, u64::from(width) - 1);
        let is_enough = self.editor.compare(Compare::ULt, most, values[values.len() - 1]);
        self.editor.branch(is_enough, Edge::new(top, values), Edge::new(after, values));
    }

    /// The same values, with the inductions so many rounds on.
    fn advanced(&mut self, values: &[Value], rounds: i64) -> Values {
        let mut values = Values::from_slice(values);
        for (at, kind) in self.kinds() {
            let Carried::Induction(step) = kind else { continue };
            values[at] = advanced(&mut self.editor, values[at], step.wrapping_mul(rounds));
        }
        values
    }

    /// Emits one vector of rounds, and gives the next values of `current`.
    fn together(&mut self, current: &[Value], width: u16, is_seeking: bool, on_wrong_guess: Block) -> Values {
        let (Candidate { round, shapes, .. }, count) = (self.plan, self.plan.body.nexts.len());
        let (mut args, mut next) = (self.args(&current[..count]), Values::from_slice(current));
        self.lead(&mut next, &mut args, width);
        for ((at, _), &sum) in self.reductions().zip(&current[count..]) {
            args[at] = sum;
        }
        let mask = self.editor.constant(Type::BOOL.with_lanes(width), 1);
        let queries = &|_: &mut Editor, _: Query, _: u8, _: Type| unreachable!("a round asks for no id");
        let source = Source { function: &round.function, structure: &round.structure, shapes };
        let site = Site { width, mask, args: &args, queries, on_wrong_guess };
        let results = widen_for(&mut self.editor, self.variables, &source, &site, &round.results);
        let (sums, inputs) = results.split_at(current.len() - count - 1);
        next[count..][..sums.len()].copy_from_slice(sums);
        if is_seeking {
            self.trail_if_changed(&mut next[..count], inputs, width);
        } else {
            self.trail(&mut next[..count], inputs, width);
        }
        let mut next = self.advanced(&next, width.into());
        next[current.len() - 1] = self.editor.binary_const(Binary::Sub, current[current.len() - 1], width.into());
        next
    }

    fn copier<'b>(&self, body: &'b Body, carried: &[Value]) -> Copier<'b> {
        let mut copier = Copier::from(&body.function);
        copier.bind(body.function.params(), &self.args(carried));
        copier
    }

    /// Takes the trailing recurrences through the rounds whose lanes are in `inputs`.
    fn trail(&mut self, carried: &mut [Value], inputs: &[Value], width: u16) {
        let Candidate { body, round, recurrences, .. } = self.plan;
        let trailing: Vec<usize> = self.kinds().filter(|it| it.1 == Carried::Trailing).map(|it| it.0).collect();
        for lane in (0..width).filter(|_| !trailing.is_empty()) {
            let mut copier = self.copier(body, carried);
            for (&input, &lanes) in round.trailing.inputs.iter().zip(inputs) {
                let components = body.function.ty(input).lanes;
                copier.values.insert(input, self.editor.slice(lanes, lane * components, components));
            }
            round.trailing.emit(&mut self.editor, &mut copier, &recurrences.trailing);
            trailing.iter().for_each(|&at| carried[at] = copier.value(self.editor.function, body.nexts[at]));
        }
    }

    fn trail_if_changed(&mut self, carried: &mut [Value], inputs: &[Value], width: u16) {
        let Candidate { body, round, recurrences, .. } = self.plan;
        let copier = self.copier(body, carried);
        let is_changed =
            records::emit_test(&mut self.editor, (body, recurrences, &round.trailing), &copier, inputs, width);
        let (done, results) = self.block_for(carried);
        self.editor.require(is_changed, Edge::new(done, carried));
        let replay = self.editor.block();
        self.editor.function[replay].cold = true;
        self.trail(carried, inputs, width);
        self.editor.jump(done, carried);
        self.editor.move_to(done);
        self.kinds().filter(|it| it.1 == Carried::Trailing).for_each(|(at, _)| carried[at] = results[at]);
    }

    /// Takes the leading recurrences through `width` rounds, and puts each one's lanes in `args`.
    fn lead(&mut self, values: &mut Values, args: &mut Values, width: u16) {
        let leading: Vec<usize> = self.kinds().filter(|it| it.1 == Carried::Leading).map(|it| it.0).collect();
        let (body, mut lanes) = (&self.plan.body, vec![Values::new(); leading.len()]);
        for lane in (0..width).filter(|_| !leading.is_empty()) {
            let carried = self.advanced(&values[..body.nexts.len()], lane.into());
            let mut slice = Slice::new(&body.function, &self.args(&carried));
            for (&at, lanes) in leading.iter().zip(&mut lanes) {
                lanes.push(carried[at]);
                values[at] = slice.emit(&mut self.editor, body.nexts[at]);
            }
        }
        leading.iter().zip(&lanes).for_each(|(&at, lanes)| args[at] = self.editor.concat(lanes));
    }

    /// Emits one scalar round, and gives the next values of `current`.
    fn alone(&mut self, current: &[Value]) -> Values {
        let (body, mut next) = (&self.plan.body, Values::from_slice(current));
        let mut copier = self.copier(body, &current[..body.nexts.len()]);
        let copies = copier.blocks(&mut self.editor, &body.function.reverse_postorder(), |_, _| {});
        // Constants may show that a round never ends.
        let Some(&(_, end)) = copies.iter().find(|copy| copy.0 == body.end) else {
            let nowhere = self.editor.add_block();
            self.editor.move_to(nowhere);
            return next;
        };
        self.editor.move_to(end);
        for (next, &value) in next.iter_mut().zip(&body.nexts) {
            *next = copier.value(self.editor.function, value);
        }
        next[current.len() - 1] = self.editor.binary_const(Binary::Sub, current[current.len() - 1], 1);
        next
    }
}
