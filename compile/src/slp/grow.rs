//! Grows packs from seeds, towards their operands and then towards their users.

use std::collections::VecDeque;

use cranelift_entity::EntityRef;
use davit_ir::{Op, Value};
use smallvec::{SmallVec, smallvec};

use super::affinity::{Affinity, LOOK_AHEAD};
use super::code::{Code, MAX_USERS};
use super::packs::{Lanes, Pack, PackId, Packs, filled};

/// An operation is peeled off a lane if that makes the lane this much more like the others,
const PEELING_MARGIN: f32 = 0.15;
/// and leaves it at least this like them.
const MIN_PEELED_AFFINITY: f32 = 0.35;

struct Growth<'a> {
    code: &'a Code<'a>,
    packs: &'a mut Packs,
    /// Vectors that are wanted. Those with holes wait, so that they take no scalar that could fill a vector.
    whole: VecDeque<Lanes>,
    with_holes: VecDeque<Lanes>,
    work: usize,
}

/// Returns about how many scalars it looked at.
pub fn run(code: &Code, packs: &mut Packs, seeds: Vec<Lanes>) -> usize {
    let mut next = packs.all.len();
    let mut growth = Growth { code, packs, whole: VecDeque::new(), with_holes: VecDeque::new(), work: 0 };
    for seed in seeds {
        let (_, leader) = filled(&seed).next().expect("a seed has lanes");
        match code.function[leader].op {
            Op::Load(_) => growth.follow_users(&seed),
            Op::Store(_) => growth.stores(seed),
            Op::Concat => {
                let operand = code.function[leader].args.iter().copied().map(Some).collect();
                growth.add_with_operands(seed, vec![operand]);
            }
            _ if seed.iter().flatten().all(|&value| growth.is_free(value)) => growth.want(seed),
            _ => {}
        }
        while let Some(lanes) = growth.whole.pop_front() {
            growth.supply(lanes);
        }
    }
    growth.finish();
    while let Some(pack) = growth.packs.all.get(PackId::new(next)) {
        growth.follow_users(&pack.members.clone());
        next += 1;
    }
    growth.work
}

impl Growth<'_> {
    fn affinity(&self, from: usize, to: usize) -> Affinity<'_> {
        Affinity { code: self.code, packs: self.packs, distance: to as i64 - from as i64 }
    }

    fn is_free(&self, value: Value) -> bool {
        self.code.kinds[value].is_some() && self.packs.place(value).is_none()
    }

    fn want(&mut self, lanes: Lanes) {
        if lanes.contains(&None) { &mut self.with_holes } else { &mut self.whole }.push_back(lanes);
    }

    fn finish(&mut self) {
        while let Some(lanes) = self.whole.pop_front().or_else(|| self.with_holes.pop_front()) {
            self.supply(lanes);
        }
    }

    fn stores(&mut self, stores: Lanes) {
        if self.independent(&stores) == stores {
            let operands = self.operands(&stores);
            self.add_with_operands(stores, operands);
        }
    }

    fn add_with_operands(&mut self, members: Lanes, operands: Vec<Lanes>) {
        operands.iter().for_each(|operand| self.want(operand.clone()));
        self.add(members, operands);
    }

    fn add(&mut self, members: Lanes, operands: Vec<Lanes>) {
        let block = self.code.home(filled(&members).next().expect("a pack has a member").1);
        self.packs.add(Pack { members, operands, block });
    }

    /// Makes packs that compute these lanes, or some of them.
    fn supply(&mut self, lanes: Lanes) {
        self.work += lanes.len();
        let is_first = |lane: usize| !lanes[..lane].contains(&lanes[lane]);
        let free = only(&lanes, |lane, value| self.is_free(value) && is_first(lane));
        if filled(&free).next().is_none() || self.peel(&lanes, &free) {
            return;
        }
        let kinds = &self.code.kinds;
        let like = |model: Value| only(&free, |_, value| kinds[value] == kinds[model]);
        let commonest = filled(&free).map(|(_, value)| like(value)).max_by_key(|group| filled(group).count());
        let members = self.independent(&commonest.expect("a lane is free"));
        if filled(&members).count() < 2 {
            return;
        }
        if members != lanes {
            self.want(only(&free, |lane, _| members[lane].is_none()));
            return self.want(members);
        }
        self.operations(&members);
    }

    /// Additions and subtractions become a pack each, with the same vectors as operands.
    fn operations(&mut self, members: &Lanes) {
        let (function, operands) = (self.code.function, self.operands(members));
        let op = |value: Value| match function[value].op {
            Op::Binary(op) => Op::Binary(op.wrapping()),
            op => op,
        };
        let first = filled(members).next().map(|(_, value)| op(value));
        for is_first in [true, false] {
            let part = only(members, |_, value| (Some(op(value)) == first) == is_first);
            if filled(&part).next().is_some() {
                let own = operands.iter().map(|operand| only(operand, |lane, _| part[lane].is_some())).collect();
                self.add(part, own);
            }
        }
        operands.into_iter().for_each(|operand| self.want(operand));
    }

    /// Where some lanes end with an operation that the others lack, as a matrix's diagonal may, that operation becomes a
    /// pack with holes. What is under it can then share a vector with the other lanes.
    fn peel(&mut self, lanes: &Lanes, free: &Lanes) -> bool {
        let Code { function, depths, kinds, .. } = self.code;
        let computed = filled(lanes).filter(|&(_, value)| !function[value].op.is_constant());
        let Some((model_lane, model)) = computed.min_by_key(|&(_, value)| depths[value]) else { return false };
        let (mut under, mut members) = (lanes.clone(), Lanes::from_elem(None, lanes.len()));
        for (lane, value) in filled(free).filter(|&(_, value)| depths[value] > depths[model]) {
            let score = |value: Value| self.affinity(model_lane, lane).of(model, value, LOOK_AHEAD);
            let needed = (score(value) + PEELING_MARGIN).max(MIN_PEELED_AFFINITY);
            let scored = function[value].args.iter().map(|&arg| (arg, score(arg))).filter(|it| it.1 >= needed);
            if let Some((arg, _)) = scored.max_by(|x, y| x.1.total_cmp(&y.1))
                && function.ty(arg) == function.ty(value)
                && filled(&members).all(|(_, other)| kinds[other] == kinds[value])
            {
                (under[lane], members[lane]) = (Some(arg), Some(value));
            }
        }
        if filled(&members).next().is_none() || self.independent(&members) != members {
            return false;
        }
        self.want(under);
        self.operations(&members);
        true
    }

    /// Leaves out each lane that waits for an earlier one, or that an earlier one waits for.
    fn independent(&self, lanes: &Lanes) -> Lanes {
        let mut kept = Lanes::from_elem(None, lanes.len());
        for (lane, value) in filled(lanes) {
            let fits = filled(&kept).all(|(_, other)| self.code.seem_independent(other, value));
            kept[lane] = fits.then_some(value);
        }
        kept
    }

    /// The members' operands, each exchanged where that suits the lane before.
    fn operands(&self, members: &Lanes) -> Vec<Lanes> {
        let (mut operands, mut last) = (Vec::<Lanes>::new(), None::<(usize, SmallVec<[Value; 4]>)>);
        for (lane, member) in filled(members) {
            let mut inputs = self.code.inputs(member);
            if let Some((before, model)) = &last
                && matches!(self.code.function[member].op, Op::Binary(_) | Op::Fma)
                && self.affinity(*before, lane).of_operands(model, member, LOOK_AHEAD).1
            {
                inputs.swap(0, 1);
            }
            operands.resize(inputs.len(), smallvec![None; members.len()]);
            operands.iter_mut().zip(&inputs).for_each(|(operand, &input)| operand[lane] = Some(input));
            last = Some((lane, inputs));
        }
        operands
    }

    /// Packs like users of a vector's lanes, which then need not be taken out of it.
    fn follow_users(&mut self, lanes: &Lanes) {
        let code = self.code;
        let users = |value: Value| code.uses[value].iter().take(MAX_USERS).filter_map(|it| it.user);
        for (lane, value) in filled(lanes) {
            for user in users(value) {
                if !self.is_free(user) {
                    continue;
                }
                let mut found = Lanes::from_elem(None, lanes.len());
                found[lane] = Some(user);
                for (other_lane, other) in filled(lanes).filter(|it| it.0 > lane) {
                    let fits = |&it: &Value| {
                        code.kinds[it] == code.kinds[user] && self.is_free(it) && !found.contains(&Some(it))
                    };
                    let scored = |it: Value| (it, self.affinity(lane, other_lane).of(user, it, LOOK_AHEAD));
                    let best = users(other).filter(fits).map(scored).reduce(|x, y| if y.1 > x.1 { y } else { x });
                    found[other_lane] = best.map(|it| it.0);
                }
                self.work += lanes.len();
                if filled(&found).count() > 1 {
                    self.want(found);
                    self.finish();
                }
            }
        }
    }
}

/// Makes holes of the other lanes.
fn only(lanes: &Lanes, keep: impl Fn(usize, Value) -> bool) -> Lanes {
    lanes.iter().enumerate().map(|(lane, value)| value.filter(|&value| keep(lane, value))).collect()
}
