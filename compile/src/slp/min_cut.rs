//! Makes many choices of yes or no at the least total cost, as a minimum cut that Dinic's algorithm finds.

use std::collections::VecDeque;

use smallvec::SmallVec;

/// The search gives up after so many passes over the graph, which keeps it linear.
const MAX_PHASES: usize = 96;
/// A cost that is never paid.
const FORBIDDEN: i64 = i64::MAX / 4;
/// Costs are rounded to multiples of the reciprocal of this.
const PRECISION: f32 = 256.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Choice(usize);

impl Choice {
    pub const YES: Self = Self(0);
    pub const NO: Self = Self(1);
}

pub struct Choices {
    /// For each choice, the arcs from it. An arc's reverse differs in the lowest bit of its index.
    leaving: Vec<SmallVec<[usize; 6]>>,
    /// Where each arc leads, and its spare capacity.
    arcs: Vec<(usize, i64)>,
    /// The cost of saying no to everything.
    baseline: i64,
}

pub struct Decision {
    /// Over saying no to everything.
    pub saving: f32,
    levels: Vec<Option<u32>>,
}

impl Decision {
    pub fn is_yes(&self, choice: Choice) -> bool {
        self.levels[choice.0].is_some()
    }
}

impl Choices {
    pub fn new() -> Self {
        Self { leaving: vec![SmallVec::new(); 2], arcs: Vec::new(), baseline: 0 }
    }

    pub fn add(&mut self) -> Choice {
        self.leaving.push(SmallVec::new());
        Choice(self.leaving.len() - 1)
    }

    /// Saying yes to one and no to the other costs this much.
    pub fn charge(&mut self, yes: Choice, no: Choice, cost: f32) {
        self.connect(yes, no, (cost * PRECISION) as i64);
    }

    /// Saying yes saves this much, which may be negative.
    pub fn reward(&mut self, choice: Choice, saving: f32) {
        if saving > 0.0 { self.charge(Choice::YES, choice, saving) } else { self.charge(choice, Choice::NO, -saving) }
    }

    pub fn imply(&mut self, choice: Choice, consequence: Choice) {
        self.connect(choice, consequence, FORBIDDEN);
    }

    fn connect(&mut self, from: Choice, to: Choice, capacity: i64) {
        if capacity > 0 && from != to && from != Choice::NO && to != Choice::YES {
            self.baseline += if from == Choice::YES { capacity } else { 0 };
            self.leaving[from.0].push(self.arcs.len());
            self.leaving[to.0].push(self.arcs.len() + 1);
            self.arcs.extend([(to.0, capacity), (from.0, 0)]);
        }
    }

    /// Where both cost the same, it says no.
    pub fn decide(mut self) -> Option<Decision> {
        let mut saving = self.baseline;
        for _ in 0..MAX_PHASES {
            let levels = self.levels();
            if levels[Choice::NO.0].is_none() {
                return Some(Decision { saving: saving as f32 / PRECISION, levels });
            }
            saving -= self.saturate(levels);
        }
        None
    }

    /// How many arcs with spare capacity lead from the source to each node.
    fn levels(&self) -> Vec<Option<u32>> {
        let (mut levels, mut queue) = (vec![None; self.leaving.len()], VecDeque::from([Choice::YES.0]));
        levels[Choice::YES.0] = Some(0);
        while let Some(node) = queue.pop_front() {
            for &arc in &self.leaving[node] {
                let (to, spare) = self.arcs[arc];
                if spare > 0 && levels[to].is_none() {
                    levels[to] = levels[node].map(|level| level + 1);
                    queue.extend((to != Choice::NO.0).then_some(to));
                }
            }
        }
        levels
    }

    /// Sends all the flow that it can along arcs that go one level on, and from any level to the sink.
    fn saturate(&mut self, mut levels: Vec<Option<u32>>) -> i64 {
        let (mut tried, mut path, mut total) = (vec![0; self.leaving.len()], Vec::<usize>::new(), 0);
        loop {
            let node = path.last().map_or(Choice::YES.0, |&arc| self.arcs[arc].0);
            if node == Choice::NO.0 {
                let flow = path.iter().map(|&arc| self.arcs[arc].1).min().unwrap_or(0);
                for &arc in &path {
                    self.arcs[arc].1 -= flow;
                    self.arcs[arc ^ 1].1 += flow;
                }
                total += flow;
                path.truncate(path.iter().position(|&arc| self.arcs[arc].1 == 0).unwrap_or(0));
            } else if let Some(&arc) = self.leaving[node].get(tried[node]) {
                let (to, spare) = self.arcs[arc];
                if spare > 0 && (to == Choice::NO.0 || levels[to] == levels[node].map(|level| level + 1)) {
                    path.push(arc);
                } else {
                    tried[node] += 1;
                }
            } else if path.pop().is_some() {
                levels[node] = None;
            } else {
                return total;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_trying_every_answer() {
        const COUNT: usize = 7;
        let mut state = 1u64;
        let mut random = |limit: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 33) as usize % limit
        };
        for _ in 0..200 {
            let mut choices = Choices::new();
            let all: Vec<_> = [Choice::YES, Choice::NO].into_iter().chain((0..COUNT).map(|_| choices.add())).collect();
            let charges: Vec<_> = (0..24).map(|_| (random(all.len()), random(all.len()), random(9))).collect();
            charges.iter().for_each(|&(yes, no, cost)| choices.charge(all[yes], all[no], cost as f32));
            let cost = |answers: usize| -> usize {
                charges.iter().filter(|it| answers >> it.0 & 1 > answers >> it.1 & 1).map(|it| it.2).sum()
            };
            let least = (0..1 << COUNT).map(|answers| cost(answers << 2 | 1)).min().unwrap();
            let decision = choices.decide().unwrap();
            assert_eq!(cost(all.iter().map(|&it| usize::from(decision.is_yes(it)) << it.0).sum()), least);
            assert_eq!(decision.saving, (cost(1) - least) as f32);
        }
    }
}
