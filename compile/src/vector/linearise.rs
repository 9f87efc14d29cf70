//! Partial linearisation (Moll and Hack, 2018): where lanes part, each way runs in turn, and other branches stay.
//!
//! At every point, some later blocks may have lanes waiting for them. Control goes to the earliest.

use cranelift_entity::SecondaryMap;
use davit_ir::{Block, Function};
use smallvec::SmallVec;

use super::shapes::Shapes;
use super::structure::Structure;

#[derive(Clone, Default)]
pub struct Step {
    /// An earlier block that has just the same lanes. Otherwise they are those of the edges into this one.
    pub same_lanes_as: Option<Block>,
    /// Where to go when this block turns out to have no lanes, if it can.
    pub skip_to: Option<Block>,
    /// Where control goes along each edge, or along all of them if lanes part.
    pub next: SmallVec<[Block; 2]>,
    /// Whether every lane that entered the function is here.
    pub is_converged: bool,
}

/// The positions of the blocks that lanes may be waiting for, ascending, each with the last to send any there.
type Waiting = SmallVec<[(u32, u32); 4]>;

pub type Schedule = SecondaryMap<Block, Step>;

pub fn linearise(function: &Function, structure: &Structure, shapes: &Shapes) -> Schedule {
    let mut planner = Planner { structure, waiting: SecondaryMap::new(), may_be_empty: SecondaryMap::new() };
    let mut steps = Schedule::new();
    for &block in &structure.order {
        let (here, mut waiting) = (structure.position[block], std::mem::take(&mut planner.waiting[block]));
        let mut step = Step::default();
        let parent = structure.parent(block);
        if let Some(id) = structure.loops.headed_by(block) {
            planner.waiting[structure.exit(id)] = std::mem::take(&mut waiting);
            step.same_lanes_as = parent.filter(|_| !shapes.joins.is_divergent(structure, id));
        } else {
            step.same_lanes_as = parent.filter(|&parent| waiting.iter().all(|it| it.1 < structure.position[parent]));
            if step.same_lanes_as.is_none() && planner.may_be_empty[block] {
                step.skip_to = Some(planner.advance(waiting.clone(), None));
            }
        }
        step.is_converged = block == Function::ENTRY || step.same_lanes_as.is_some_and(|it| steps[it].is_converged);
        if shapes.is_divergent(function, block) {
            function.successors(block).for_each(|to| wait_for(&mut waiting, structure.position[to], here));
            step.next.push(planner.advance(waiting, None));
        } else {
            step.next.extend(function.successors(block).map(|to| {
                if structure.position[to] <= here {
                    return to;
                }
                let mut waiting = waiting.clone();
                wait_for(&mut waiting, structure.position[to], here);
                planner.advance(waiting, Some(to))
            }));
        }
        steps[block] = step;
    }
    steps
}

struct Planner<'a> {
    structure: &'a Structure,
    waiting: SecondaryMap<Block, Waiting>,
    may_be_empty: SecondaryMap<Block, bool>,
}

impl Planner<'_> {
    /// Goes to the earliest block. `occupied` is one that surely has lanes.
    fn advance(&mut self, mut waiting: Waiting, occupied: Option<Block>) -> Block {
        let next = self.structure.order[waiting.remove(0).0 as usize];
        self.may_be_empty[next] |= occupied != Some(next);
        waiting.into_iter().for_each(|(target, sender)| wait_for(&mut self.waiting[next], target, sender));
        next
    }
}

fn wait_for(waiting: &mut Waiting, target: u32, sender: u32) {
    match waiting.binary_search_by_key(&target, |entry| entry.0) {
        Ok(at) => waiting[at].1 = waiting[at].1.max(sender),
        Err(at) => waiting.insert(at, (target, sender)),
    }
}
