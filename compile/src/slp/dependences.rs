//! Which of a block's instructions must come before which.

use davit_ir::{Block, Op, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::code::Code;
use crate::analysis::alias::{Aliases, Place};

/// How many bases are told apart at once, which keeps the graph linear.
const MAX_STREAMS: usize = 48;
/// How many nodes a search for a path visits.
const MAX_SEARCH: usize = 64;

/// An instruction's position. Higher numbers are joins, which only wait for other nodes.
pub type Node = u32;
type Nodes = SmallVec<[Node; 4]>;

#[derive(Clone, Default)]
pub struct NodeData {
    pub operands: Nodes,
    /// What it waits for because of memory, or of other effects.
    pub accesses: Nodes,
    /// The position of the last instruction that it stands for.
    pub position: u32,
    /// More than that of any node that it waits for.
    level: u32,
}

#[derive(Clone, Default)]
pub struct Dependences {
    pub nodes: Vec<NodeData>,
}

#[derive(Default)]
struct History {
    stores: Nodes,
    loads: Nodes,
}

/// The accesses at constant offsets from one base.
struct Stream {
    base: Value,
    /// Anywhere in the object.
    place: Place,
    whole: History,
    /// For each granule, the last store and the loads since.
    granules: FxHashMap<i64, History>,
}

impl Dependences {
    pub fn new(code: &Code, aliases: &Aliases, block: Block) -> Self {
        let (function, insts) = (code.function, &code.function[block].insts);
        let plain = |inst: Value| match function[inst].op {
            Op::Load(access) if !access.volatile => aliases.read(function, inst),
            Op::Store(access) if !access.volatile => Some(aliases.changes(function, inst)[0]),
            _ => None,
        };
        // The lowest bit that is set gives a size that divides every access.
        let mut alignments = FxHashMap::<Value, i64>::default();
        for (base, offset, bytes) in insts.iter().filter_map(|&inst| plain(inst)?.range) {
            *alignments.entry(base).or_default() |= offset | i64::from(bytes);
        }
        let mut graph = Self { nodes: vec![NodeData::default(); insts.len()] };
        let (mut streams, mut fence) = (Vec::<Stream>::new(), Nodes::new());
        for (node, &inst) in (0..).zip(insts) {
            let (op, mut accesses) = (function[inst].op, Nodes::new());
            let place = plain(inst);
            if !op.is_pure() && (place.is_none() || streams.len() == MAX_STREAMS) {
                fence.extend(streams.drain(..).flat_map(|it| it.whole.stores.into_iter().chain(it.whole.loads)));
            }
            if !op.is_pure() {
                accesses.extend(graph.join(&mut fence));
            }
            match place {
                Some(place) if op.has_effect() || !aliases.is_read_only(&place) => {
                    let (base, offset, bytes) = place.range.expect("a plain access has a range");
                    let (place, is_store) = (Place { range: None, ..place }, op.has_effect());
                    let own = Stream::find(&mut streams, base, place);
                    for (_, other) in streams.iter_mut().enumerate().filter(|&(index, _)| index != own) {
                        if aliases.may_overlap(&place, &other.place) {
                            accesses.extend(graph.join(&mut other.whole.stores));
                            accesses.extend(is_store.then(|| graph.join(&mut other.whole.loads)).flatten());
                        }
                    }
                    let within = (0..i64::from(bytes)).step_by(1 << alignments[&base].trailing_zeros());
                    streams[own].add(node, is_store, within.map(|at| offset.wrapping_add(at)), &mut accesses);
                }
                None if !op.is_pure() => fence = Nodes::from_slice(&[node]),
                _ => {}
            }
            let operands = code.local_operands(inst).map(|arg| code.positions[arg]).collect();
            graph.nodes[node as usize] = graph.node(operands, accesses, node);
        }
        graph
    }

    fn node(&self, operands: Nodes, accesses: Nodes, position: u32) -> NodeData {
        let level = operands.iter().chain(&accesses).map(|&it| self.nodes[it as usize].level + 1).max().unwrap_or(0);
        NodeData { operands, accesses, position, level }
    }

    /// Replaces the nodes by one that waits for them all.
    fn join(&mut self, nodes: &mut Nodes) -> Option<Node> {
        if nodes.len() > 1 {
            let position = nodes.iter().map(|&node| self.nodes[node as usize].position).max()?;
            let join = self.node(Nodes::new(), std::mem::take(nodes), position);
            nodes.push(self.nodes.len() as Node);
            self.nodes.push(join);
        }
        nodes.first().copied()
    }

    /// Whether a short search finds that one waits for the other.
    pub fn are_linked(&self, x: Node, y: Node) -> bool {
        let (first, mut seen) = (x.min(y), SmallVec::<[Node; 16]>::from_slice(&[x.max(y)]));
        let goal = &self.nodes[first as usize];
        for next in 0..MAX_SEARCH {
            let Some(data) = seen.get(next).map(|&node| &self.nodes[node as usize]) else { break };
            for &node in data.operands.iter().chain(&data.accesses).take(MAX_SEARCH) {
                if node == first {
                    return true;
                }
                let data = &self.nodes[node as usize];
                if data.level > goal.level && data.position >= goal.position && !seen.contains(&node) {
                    seen.push(node);
                }
            }
        }
        false
    }

    /// Whether a load may run as early as this position.
    pub fn may_rise(&self, load: Node, position: u32) -> bool {
        self.nodes[load as usize].accesses.iter().all(|&node| self.nodes[node as usize].position < position)
    }
}

impl Stream {
    fn find(streams: &mut Vec<Self>, base: Value, place: Place) -> usize {
        streams.iter().position(|stream| (stream.base, stream.place.space) == (base, place.space)).unwrap_or_else(
            || {
                streams.push(Self { base, place, whole: History::default(), granules: FxHashMap::default() });
                streams.len() - 1
            },
        )
    }

    fn add(&mut self, node: Node, is_store: bool, granules: impl Iterator<Item = i64>, waits: &mut Nodes) {
        if is_store { &mut self.whole.stores } else { &mut self.whole.loads }.push(node);
        for granule in granules {
            let history = self.granules.entry(granule).or_default();
            waits.extend_from_slice(&history.stores);
            if is_store {
                waits.append(&mut history.loads);
                history.stores.clear();
            }
            if is_store { &mut history.stores } else { &mut history.loads }.push(node);
        }
    }
}
