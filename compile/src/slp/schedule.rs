//! Orders a block in which each pack is one step.

use davit_ir::{Block, Op, Value};
use smallvec::SmallVec;

use super::code::Code;
use super::dependences::Node;
use super::operands::Window;
use super::packs::{PackId, Packs};

#[derive(Clone, Copy)]
pub enum Step {
    Scalar(Value),
    Pack(PackId),
    /// An index into the block's windows.
    Load(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Waiting,
    Open,
    Done,
}

/// A node, or a pack, and what it still waits for.
struct Frame {
    nodes: SmallVec<[Node; 8]>,
    pack: Option<PackId>,
    pending: SmallVec<[Node; 16]>,
}

/// A pack runs where its first member did, and a load when it is first needed. Where packs wait for each other in a
/// circle, one from `first` on is dissolved.
pub fn order(code: &Code, packs: &mut Packs, block: Block, windows: &[Window], first: PackId) -> Vec<Step> {
    let (insts, graph) = (&code.function[block].insts, &code.dependences[block].nodes);
    // A window is loaded with its earliest load. That one waits for all that the others do, and they wait for it.
    let mut extra = vec![(SmallVec::<[Node; 2]>::new(), SmallVec::<[usize; 2]>::new()); graph.len()];
    for (index, window) in windows.iter().enumerate() {
        let nodes = window.iter().map(|&load| code.positions[load]);
        let earliest = nodes.clone().min().expect("a window has loads");
        extra[earliest as usize].1.push(index);
        for node in nodes.filter(|&node| node != earliest) {
            extra[node as usize].0.push(earliest);
            extra[earliest as usize].0.extend_from_slice(&graph[node as usize].accesses);
        }
    }
    let open = |packs: &Packs, states: &mut [State], node: Node| {
        let pack = insts.get(node as usize).and_then(|&inst| Some(packs.place(inst)?.0));
        let members = |id: PackId| packs.all[id].members.iter().flatten().map(|&it| code.positions[it]).collect();
        let nodes = pack.map_or_else(|| SmallVec::from_slice(&[node]), members);
        let mut pending = SmallVec::new();
        for node in nodes.iter().map(|&node: &Node| node as usize) {
            states[node] = State::Open;
            pending.extend(graph[node].operands.iter().chain(&graph[node].accesses).chain(&extra[node].0).copied());
        }
        pending.sort_unstable_by(|x: &Node, y| y.cmp(x));
        Frame { nodes, pack, pending }
    };
    let (mut states, mut steps, mut stack) = (vec![State::Waiting; graph.len()], Vec::new(), Vec::<Frame>::new());
    let is_load = |&node: &Node| matches!(code.function[insts[node as usize]].op, Op::Load(_));
    let all = 0..insts.len() as Node;
    let roots = all.clone().filter(|node| !is_load(node)).chain(all.filter(is_load)).rev();
    stack.push(Frame { nodes: SmallVec::new(), pack: None, pending: roots.collect() });
    while let Some(frame) = stack.last_mut() {
        let Some(&next) = frame.pending.last() else {
            frame.nodes.iter().for_each(|&node| states[node as usize] = State::Done);
            match (frame.pack, frame.nodes.first()) {
                (Some(id), _) => steps.push(Step::Pack(id)),
                (None, Some(&node)) => {
                    steps.extend(extra[node as usize].1.iter().map(|&index| Step::Load(index)));
                    steps.extend(insts.get(node as usize).map(|&inst| Step::Scalar(inst)));
                }
                (None, None) => {}
            }
            stack.pop();
            continue;
        };
        match states[next as usize] {
            State::Done => _ = frame.pending.pop(),
            State::Waiting => stack.push(open(packs, &mut states, next)),
            State::Open => loop {
                let frame = stack.pop().expect("every circle has a new pack");
                frame.nodes.iter().for_each(|&node| states[node as usize] = State::Waiting);
                if let Some(id) = frame.pack.filter(|&id| id >= first) {
                    packs.dissolve(id);
                    break;
                }
            },
        }
    }
    steps
}
