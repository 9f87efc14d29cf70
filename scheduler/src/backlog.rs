//! A stream's unfinished commands.

use std::sync::{Arc, Weak};

use smallvec::SmallVec;

use crate::Node;

type Nodes = SmallVec<[Arc<Node>; 4]>;

/// In an in-order queue, every command is both of these.
#[derive(Clone, Copy)]
pub struct Ordering {
    /// It waits for every earlier command.
    pub follows_all: bool,
    /// Every later command waits for it.
    pub is_barrier: bool,
}

/// A node keeps its stream alive, so these references are weak. The scheduler holds each until it finishes.
#[derive(Default)]
pub(crate) struct Backlog {
    /// Oldest first, each with whether it follows all before it. Some may have finished.
    commands: Vec<(Weak<Node>, bool)>,
    barrier: Weak<Node>,
    count: u64,
}

fn if_unfinished(node: &Weak<Node>) -> Option<Arc<Node>> {
    node.upgrade().filter(|node| !node.is_finished())
}

impl Backlog {
    /// The fewest commands that a new one must wait for.
    #[inline]
    pub fn blockers(&mut self, ordering: Ordering) -> Nodes {
        if !ordering.follows_all {
            return if_unfinished(&self.barrier).into_iter().collect();
        }
        // Commands that fail may finish before earlier ones, and would be passed over again and again.
        while self.commands.pop_if(|(node, _)| if_unfinished(node).is_none()).is_some() {}
        let mut after = Nodes::new();
        for (node, follows_all) in self.commands.iter().rev() {
            let Some(node) = if_unfinished(node) else { continue };
            after.push(node);
            if *follows_all {
                break;
            }
        }
        after
    }

    pub fn next_number(&mut self) -> u64 {
        self.count += 1;
        self.count
    }

    pub fn push(&mut self, node: &Arc<Node>, ordering: Ordering) {
        if self.commands.len() == self.commands.capacity() {
            self.commands.retain(|(node, _)| if_unfinished(node).is_some());
            // The room to spare keeps sweeps rare.
            self.commands.reserve(self.commands.len());
        }
        self.commands.push((Arc::downgrade(node), ordering.follows_all));
        if ordering.is_barrier {
            self.barrier = Arc::downgrade(node);
        }
    }

    pub fn unfinished(&mut self) -> Nodes {
        let mut nodes = Nodes::new();
        self.commands.retain(|(node, _)| if_unfinished(node).map(|node| nodes.push(node)).is_some());
        nodes
    }
}
