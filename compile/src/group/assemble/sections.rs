//! Cuts a region into sections that different work-items have work in, each of which gets a loop of its own.
//!
//! That is as if there were a barrier between them, except that nothing is stored: a section computes again what it
//! needs of an earlier one's values.

use cranelift_entity::SecondaryMap;
use davit_ir::{Block, Dominators, Function, Op, Query, Space, Terminator, Type, Value};

use super::guard::{Guard, Guards, Test};
use super::rounds::flatten;
use crate::analysis::alias::{Aliases, Place, strip_offset};
use crate::analysis::loops::Loops;
use crate::analysis::values::homes;
use crate::group::liveness::slice::{Dependences, Need, Slice, values};
use crate::group::spinning::{is_shared_read, may_spin};
use crate::group::{Hidden, Setting};
use crate::opt::rewrite::{Visit, dominator_walk};
use crate::opt::{self, Substitution};
use crate::vector::cost::is_addressing;
use crate::vector::structure::Structure;

const MAX_SECTIONS: usize = 12;
/// The most instructions that a section may repeat from earlier ones.
const MAX_REPEATED: usize = 48;
/// A region with more effects than this is not cut, which keeps the pass linear.
const MAX_EFFECTS: usize = 256;
/// The most guards that one loop follows.
const MAX_GUARDS: usize = 8;

#[derive(Clone)]
pub struct Section {
    pub function: Function,
    /// A work-item that fails any of these has nothing to do.
    pub guards: Vec<Guard>,
    pub items: Items,
}

/// What a section's loop goes through.
#[derive(Clone)]
pub enum Items {
    OfRow,
    /// The same, in code that hardly ever runs.
    Seldom,
    /// The values of a counter, from the first work-item's `start` to `bound`. `code` takes each as its lane.
    Rounds {
        code: Box<Function>,
        start: Value,
        bound: Value,
        is_strict: bool,
    },
}

impl Section {
    pub fn whole(function: &Function) -> Self {
        Self { function: function.clone(), guards: Vec::new(), items: Items::OfRow }
    }

    /// The code for work-items that are known to pass some of the guards.
    pub fn assuming(&self, is_passed: impl Fn(&Guard) -> bool) -> Function {
        if let Items::Rounds { code, .. } = &self.items {
            return (**code).clone();
        }
        let (mut function, mut substitution) = (self.function.clone(), Substitution::default());
        for guard in self.guards.iter().filter(|guard| guard.is_exact() && is_passed(guard)) {
            substitution.replace(guard.condition, function.constant(Type::BOOL, guard.truth.into()));
        }
        if !substitution.is_empty() {
            substitution.apply(&mut function);
            opt::simplify(&mut function);
        }
        function
    }
}

/// Whether the code may count on neighbouring work-items to run in step, as code for GPUs does with `volatile`.
pub fn expects_lockstep(function: &Function) -> bool {
    function
        .insts()
        .any(|it| matches!(function[it].op, Op::Load(access) if access.volatile && access.space == Space::Local))
}

/// Unless each work-item `has_frame` of its own, it must run to its end before the next starts.
pub fn split(region: &Function, hidden: Hidden, axis: u8, has_frame: bool, setting: Setting) -> Vec<Section> {
    let asks_id = region.insts().any(|inst| matches!(region[inst].op, Op::WorkItem(Query::LocalId, _)));
    let may_split = asks_id && region.blocks.len() > 1 && !expects_lockstep(region);
    let sections = may_split.then(|| guarded(region, hidden, axis, has_frame, setting)).flatten();
    let Some(sections) = sections else { return vec![Section::whole(region)] };
    let flattened = |section: Section| {
        let may_wait = || may_wait(&section.function, &Loops::new(&section.function), setting);
        flatten(&section, hidden, axis, setting).filter(|_| !may_wait()).map_or_else(|| vec![section], Vec::from)
    };
    sections.into_iter().flat_map(flattened).collect()
}

fn guarded(region: &Function, hidden: Hidden, axis: u8, has_frame: bool, setting: Setting) -> Option<Vec<Section>> {
    let (guards, loops) = (Guards::new(region, hidden), Loops::new(region));
    let finder = Finder { region, guards, dominators: &loops.dominators, axis };
    let entries = finder.entries(&loops);
    if !loops.is_reducible || entries.values().all(Option::is_none) {
        return None;
    }
    let mut function = region.clone();
    move_cell_stores(&mut function, hidden, &loops.dominators, |block| entries[block].is_some());
    let (order, dependences) = (in_order(&function, &loops), Dependences::new(&function)?);
    let effects: Vec<Value> = order.iter().copied().filter(|&inst| function[inst].op.has_effect()).collect();
    let home = |inst: Value| dependences.homes[inst].expect("an effect is in a block");
    let runs: Vec<&[Value]> = effects.chunk_by(|&a, &b| entries[home(a)] == entries[home(b)]).collect();
    let guards_of = |effects: &[Value]| finder.common(effects.iter().map(|&inst| home(inst)));
    let may_cut = has_frame && runs.len() <= MAX_SECTIONS && effects.len() <= MAX_EFFECTS;
    if runs.len() > 1 && may_cut && !may_wait(&function, &loops, setting) {
        let slices: Vec<Slice> = runs.iter().map(|run| dependences.slice_of(run)).collect();
        if are_independent(&dependences, &function, &loops, &order, (&runs, &slices), setting) {
            let section = |(run, slice): (&&[Value], &Slice)| {
                let mut function = dependences.keep(slice);
                opt::simplify_cfg::run(&mut function);
                Section { function, guards: guards_of(run), items: Items::OfRow }
            };
            return Some(runs.iter().zip(&slices).map(section).collect());
        }
    }
    let guards = guards_of(&effects);
    guards
        .iter()
        .any(|guard| finder.guards.is_selective(guard))
        .then(|| vec![Section { function: function.clone(), guards, items: Items::OfRow }])
}

struct Finder<'a> {
    region: &'a Function,
    guards: Guards<'a>,
    dominators: &'a Dominators,
    axis: u8,
}

impl Finder<'_> {
    /// What the only edge into a block implies, apart from those that go round a loop.
    fn on_entry(&self, block: Block) -> Vec<Guard> {
        let mut sources =
            self.dominators.predecessors(block).iter().filter(|&&from| !self.dominators.dominates(block, from));
        match (sources.next().map(|&from| &self.region[from].terminator), sources.next()) {
            (Some(Terminator::Branch(condition, edges)), None) if edges[0].to != edges[1].to => {
                self.guards.implied(*condition, edges[0].to == block, self.axis)
            }
            _ => Vec::new(),
        }
    }

    /// For each block, the first on the way to it that few work-items enter. A loop that all enter counts as a whole.
    fn entries(&self, loops: &Loops) -> SecondaryMap<Block, Option<Block>> {
        let mut entries = SecondaryMap::new();
        let is_outside = |block: Block| loops.depth(block) == u32::from(loops.headed_by(block).is_some());
        for &block in self.dominators.order() {
            let is_entry = || is_outside(block) && self.on_entry(block).iter().any(|it| self.guards.is_selective(it));
            let inherited = self.dominators.parent(block).and_then(|parent| entries[parent]);
            entries[block] = inherited.or_else(|| is_entry().then_some(block));
        }
        entries
    }

    /// The guards that hold in all of some blocks, and that one loop can follow.
    fn common(&self, blocks: impl Iterator<Item = Block>) -> Vec<Guard> {
        let above = |block: Option<Block>| std::iter::successors(block, |&block| self.dominators.parent(block));
        let top = blocks
            .reduce(|a, b| above(Some(a)).find(|&it| self.dominators.dominates(it, b)).unwrap_or(Function::ENTRY));
        let mut guards: Vec<Guard> = above(top).flat_map(|block| self.on_entry(block)).collect();
        guards.drain(..guards.len().saturating_sub(MAX_GUARDS));
        let has_equal = guards.iter().any(Guard::is_single);
        let periodic = guards.iter().find(|guard| guard.is_periodic() && !has_equal).map(|guard| guard.test);
        guards.retain(|guard| match guard.test {
            Test::NotBelow { .. } => periodic.is_none(),
            test => !guard.is_periodic() || Some(test) == periodic,
        });
        guards
    }
}

/// After `if (id < n) x = …`, every work-item stores `x` in its cell, though most have just loaded it from there. This
/// moves the store to where `x` changes.
fn move_cell_stores(
    function: &mut Function,
    hidden: Hidden,
    dominators: &Dominators,
    is_guarded: impl Fn(Block) -> bool,
) {
    let homes = homes(function);
    for &join in dominators.order().iter().filter(|&&block| !is_guarded(block)) {
        let &[a, b] = dominators.predecessors(join) else { continue };
        let (active, idle) = if is_guarded(a) { (a, b) } else { (b, a) };
        let Terminator::Jump(changed) = function[active].terminator.clone() else { continue };
        let Some(kept) = function[idle].terminator.edges().iter().find(|edge| edge.to == join).cloned() else {
            continue;
        };
        let mut insts = std::mem::take(&mut function[join].insts);
        insts.retain(|&inst| {
            let (Op::Store(_), &[pointer, value]) = (function[inst].op, &function[inst].args[..]) else { return true };
            let Some(position) = function[join].params.iter().position(|&param| param == value) else { return true };
            let (base, old) = (&function[strip_offset(function, pointer).0], &function[kept.args[position]]);
            let moves = is_guarded(active)
                && base.op == Op::PtrAdd
                && base.args[0] == hidden.cells
                && matches!(old.op, Op::Load(_) if old.args[0] == pointer)
                && homes[pointer].is_some_and(|home| dominators.dominates(home, active));
            if moves {
                function[inst].args[1] = changed.args[position];
                function[active].insts.push(inst);
            }
            !moves
        });
        function[join].insts = insts;
    }
}

/// The instructions in an order that every path follows, with those of each outermost loop together.
fn in_order(function: &Function, loops: &Loops) -> Vec<Value> {
    let mut order = Vec::new();
    for visit in dominator_walk(&loops.dominators) {
        let Visit::Enter(block) = visit else { continue };
        let blocks = match loops.around(block).last() {
            None => std::slice::from_ref(&block),
            Some(id) if loops.all[id].header == block => &loops.all[id].blocks,
            Some(_) => &[],
        };
        order.extend(blocks.iter().flat_map(|&block| &function[block].insts));
    }
    order
}

/// A work-item that waits for a lock must not be run before the holder has been run to its end.
fn may_wait(function: &Function, loops: &Loops, setting: Setting) -> bool {
    let looping = loops.dominators.order().iter().filter(|&&block| loops.of(block).is_some());
    looping.flat_map(|&block| &function[block].insts).any(|&inst| is_shared_read(function, inst, setting)) && {
        let mut function = function.clone();
        !Structure::impose(&mut function).is_ok_and(|structure| !may_spin(&function, &structure, setting))
    }
}

/// Whether each run of effects needs little of the earlier ones' work, none of their effects, and no memory as it was
/// before they changed it.
fn are_independent(
    dependences: &Dependences,
    function: &Function,
    loops: &Loops,
    order: &[Value],
    (runs, slices): (&[&[Value]], &[Slice]),
    setting: Setting,
) -> bool {
    let (aliases, mut positions) = (Aliases::new(function, setting.memory), SecondaryMap::new());
    order.iter().enumerate().for_each(|(position, &inst)| positions[inst] = position);
    let mut changes: Vec<(usize, Place)> = Vec::new();
    for (number, (run, slice)) in runs.iter().zip(slices).enumerate() {
        let mut repeated = 0;
        for value in values(slice).filter(|&value| {
            dependences.homes[value].is_some_and(|it| it != Function::ENTRY || function[value].op != Op::Param)
        }) {
            let is_repeated = slices[..number].iter().any(|earlier| earlier.contains(&Need::Value(value)));
            let is_looping = dependences.homes[value].is_some_and(|home| loops.of(home).is_some());
            let is_overwritten = |place: Place| {
                let mut later = changes.iter().filter(|change| change.0 > positions[value]);
                later.any(|change| aliases.may_overlap(&change.1, &place))
            };
            repeated += usize::from(is_repeated && !is_addressing(function, value));
            if is_repeated && (is_looping || function[value].op.has_effect())
                || aliases.read(function, value).is_some_and(is_overwritten)
                || repeated > MAX_REPEATED
            {
                return false;
            }
        }
        for &effect in *run {
            changes.extend(aliases.changes(function, effect).into_iter().map(|place| (positions[effect], place)));
        }
    }
    true
}
