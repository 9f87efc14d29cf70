use cranelift_entity::EntityRef;
use davit_ir::{Block, Dominators, Function, Terminator, Type};

fn graph(successors: &[Vec<usize>]) -> Function {
    let mut function = Function::new("graph", &[Type::I32], Type::VOID);
    let on = function.params()[0];
    (1..successors.len()).for_each(|_| _ = function.add_block());
    for (from, targets) in successors.iter().enumerate().filter(|(_, targets)| !targets.is_empty()) {
        let edges = targets.iter().map(|&to| Block::new(to).into()).collect();
        function[Block::new(from)].terminator =
            Terminator::Switch { on, cases: (1..targets.len() as u64).collect(), edges };
    }
    function
}

fn reachable_without(successors: &[Vec<usize>], removed: Option<usize>) -> Vec<bool> {
    let mut seen = vec![false; successors.len()];
    let mut stack = vec![0];
    while let Some(block) = stack.pop() {
        if Some(block) != removed && !std::mem::replace(&mut seen[block], true) {
            stack.extend(&successors[block]);
        }
    }
    seen
}

#[test]
fn random_graphs_follow_the_definition() {
    let mut state = 1_u64;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % limit
    };
    for _ in 0..2000 {
        let count = 2 + below(20);
        let successors: Vec<Vec<_>> =
            (0..count).map(|_| (0..[0, 1, 1, 2, 2, 2, 3][below(7)]).map(|_| 1 + below(count - 1)).collect()).collect();
        let tree = Dominators::new(&graph(&successors));
        let reachable = reachable_without(&successors, None);
        for a in 0..count {
            let (block, avoiding) = (Block::new(a), reachable_without(&successors, Some(a)));
            assert_eq!(tree.is_reachable(block), reachable[a]);
            for b in 0..count {
                assert_eq!(tree.dominates(block, Block::new(b)), reachable[b] && !avoiding[b], "{successors:?}");
            }
            let order = || tree.order().iter().copied();
            let children: Vec<_> = order().filter(|&child| tree.parent(child) == Some(block)).collect();
            assert_eq!(tree.children(block), children);
            let edges = |from: Block| successors[from.index()].iter().filter(|&&to| to == a).map(move |_| from);
            assert_eq!(tree.predecessors(block), order().flat_map(edges).collect::<Vec<_>>());
        }
    }
}

#[test]
fn a_long_chain_with_one_exit_needs_no_deep_stack() {
    let exit = 200_000;
    let successors: Vec<_> = (0..exit).map(|block| vec![exit, block + 1]).chain([vec![]]).collect();
    let tree = Dominators::new(&graph(&successors));
    assert_eq!(tree.parent(Block::new(exit)), Some(Function::ENTRY));
    assert!(tree.dominates(Block::new(1), Block::new(exit - 1)));
}
