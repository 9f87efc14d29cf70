//! Cuts a work-item's code at its barriers, and carries values across them.

pub mod control;
mod rematerialise;

use cranelift_entity::SecondaryMap;
use davit_abi::Needs;
use davit_ir::{Atomic, Block, Builder, Compare, Function, Op, Query, Space, Terminator, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::cells::{Cell, Cells, NEXT_REGION, Storage};
use super::cuts::{self, ends_in_barrier, region_from, resumption};
use super::liveness::Crossings;
use super::{Hidden, Setting, reentry};
use crate::Error;
use crate::analysis::alias::strip_offset;
use crate::analysis::values::{homes, size, uses};
use crate::observer::verify;
use crate::opt::copier::Copier;
use crate::opt::rewrite::map_uses;
use crate::opt::ssa::{Variable, Variables};
use crate::opt::{self, Editor};
use crate::plan::Plan;
use crate::vector::linearise::linearise;
use crate::vector::shapes::{Seeds, Shape, Shapes};
use crate::vector::structure::Structure;

pub struct Region {
    /// After the hidden parameters come `shared_inputs`.
    pub function: Function,
    /// The offset of each shared cell that is read, which must be done before any work-item overwrites it.
    pub shared_inputs: Vec<i64>,
    /// What the group does once, afterwards, if that can be told apart. It has the same parameters, and all the stores to
    /// shared cells.
    pub control: Option<Function>,
    /// The offset and type of each shared cell that `function` may write, besides the next region's number.
    pub shared_outputs: Vec<(i64, Type)>,
    /// The regions that can come next.
    pub successors: Vec<usize>,
    pub may_return: bool,
}

impl Region {
    fn new(function: Function, shared_inputs: Vec<i64>, successors: Vec<usize>, may_return: bool) -> Self {
        Self { function, shared_inputs, control: None, shared_outputs: Vec::new(), successors, may_return }
    }

    fn separate_control(&mut self, kernel_params: usize, is_converged: bool, setting: Setting) {
        let shared = Hidden::at(&self.function, kernel_params).shared;
        self.control = is_converged.then(|| control::separate(&mut self.function, shared, setting)).flatten();
        let function = &self.function;
        let output =
            |inst: Value| Some((control::cell_written(function, inst, shared)?, function.ty(function[inst].args[1])));
        self.shared_outputs = function.insts().filter_map(output).filter(|&(offset, _)| offset != 0).collect();
        self.shared_outputs.sort_unstable();
        self.shared_outputs.dedup();
    }
}

pub struct Regions {
    /// The kernel starts with the first.
    pub all: Vec<Region>,
    pub kernel_params: usize,
    /// The strides of the values in some of the work-items' cells, by offset.
    pub strides: FxHashMap<i64, i64>,
    /// Whether work-items may wait at different cuts. Any region can then come next: the highest that one waits for.
    pub is_scattered: bool,
}

pub fn split(
    mut function: Function,
    hidden: Hidden,
    plan: Plan,
    needs: &mut Needs,
    setting: Setting,
) -> Result<Regions, Error> {
    let kernel_params = function.params().len() - Hidden::TYPES.len();
    verify("laid out", &function)?;
    if !needs.has_frame_per_chunk {
        opt::simplify(&mut function);
        let only = Region::new(function, Vec::new(), Vec::new(), true);
        return Ok(Regions { all: vec![only], kernel_params, strides: FxHashMap::default(), is_scattered: false });
    }
    // The entry block is emptied, to lead to each region later.
    let first = function.add_block();
    function[first].insts = std::mem::take(&mut function[Function::ENTRY].insts);
    function[first].terminator =
        std::mem::replace(&mut function[Function::ENTRY].terminator, Terminator::Jump(first.into()));
    let structure = Structure::impose(&mut function).ok();
    // With one work-item to a chunk, only the frame tells their private addresses apart.
    let is_flat = |dimension: usize| setting.group_size.is_some_and(|size| size[dimension] == 1);
    let given = |value: Value| match function[value].op {
        Op::WorkItem(Query::GlobalId, dimension) if is_flat(dimension.into()) => Some(Shape::UNIFORM),
        _ => [hidden.lane, hidden.frame].contains(&value).then_some(Shape::Varying),
    };
    let analyse =
        |structure, axis| Shapes::analyse(&function, structure, &Seeds { axis, given: &given, speculation: None });
    let shapes = structure.as_ref().map(|it| [None, Some(plan.axis)].map(|axis| analyse(it, axis)));
    let steps = structure.as_ref().zip(shapes.as_ref()).map(|(it, [group, _])| linearise(&function, it, group));
    let is_converged = |block: Block| steps.as_ref().is_some_and(|steps| steps[block].is_converged);

    let mut barriers = function.reverse_postorder();
    barriers.retain(|&block| ends_in_barrier(&function, block));
    let all_reach_barriers = barriers.iter().all(|&block| is_converged(block));
    let headers =
        |block: Block| structure.iter().flat_map(move |it| it.loops.around(block).map(|id| it.loops.all[id].header));
    // Lanes that are held at a cut would miss their sub-group's next operation.
    let may_cut = |block: Block| is_converged(block) || !all_reach_barriers && setting.sub_group_width.is_none();
    let mut cuts = cuts::insert(&mut function, &barriers, may_cut);
    if let Some((structure, [group, _])) =
        structure.as_ref().zip(shapes.as_ref()).filter(|_| all_reach_barriers && cuts.is_empty())
    {
        cuts = cuts::at_idle_loops(&mut function, &structure.loops, &barriers, |value| group.is_uniform(value));
    }
    // A cut takes the place of its block, whose own barrier is then in the next.
    let mut places = barriers.clone();
    let is_cut: FxHashSet<Block> = cuts.iter().copied().collect();
    barriers.iter_mut().filter(|it| is_cut.contains(it)).for_each(|it| *it = resumption(&function, *it));
    // The highest number goes first, and work-items must pass their cuts before any passes a true barrier.
    barriers.extend(cuts.iter().rev());
    places.extend(cuts.iter().rev());
    let is_scattered = !all_reach_barriers && !cuts.is_empty();

    let storage = |value: Value| match &shapes {
        Some([group, _]) if group.is_uniform(value) && !is_scattered => Storage::Shared,
        Some([_, row]) if all_reach_barriers => Storage::PerItem(row.of(value)),
        _ => Storage::PerItem(Shape::Varying),
    };
    let mut crossings = Crossings::new(&function, &barriers);
    if all_reach_barriers && rematerialise::run(&mut function, &crossings, |it| storage(it) == Storage::Shared) {
        opt::dce::run(&mut function);
        crossings = Crossings::new(&function, &barriers);
    }
    let mut cells = Cells::new(&function, hidden, plan.width, needs);
    cells.allocate(&function, &crossings, storage);
    let waiting_at = (!all_reach_barriers).then(|| cells.add(Storage::PerItem(Shape::Varying), NEXT_REGION));
    let cutter = Cutter { hidden, cells: &cells, crossings: &crossings, barriers: &barriers, waiting_at, is_scattered };
    let starts = cutter.cut(&mut function);
    let mut budget = size(&function) + opt::inline::MAX_GROWTH;
    let region = |(&start, place): (&Block, Block)| {
        let mut region = extract(&function, start, headers(place), kernel_params);
        setting.observer.stage("regions", &|| region.function.to_string());
        budget = budget.checked_sub(size(&region.function))?;
        region.separate_control(kernel_params, all_reach_barriers, setting);
        Some(region)
    };
    let all = starts.iter().zip([Function::ENTRY].into_iter().chain(places)).map(region).collect::<Option<_>>();
    let all = all.ok_or_else(|| Error::TooLarge("too much code lies between its barriers".into()))?;
    Ok(Regions { all, kernel_params, strides: cells.strides(), is_scattered })
}

struct Cutter<'a> {
    hidden: Hidden,
    cells: &'a Cells<'a>,
    crossings: &'a Crossings,
    barriers: &'a [Block],
    /// Where only some work-items may reach a barrier, each notes the one that it is waiting at. The others, having
    /// returned, must not be resumed.
    waiting_at: Option<Cell>,
    is_scattered: bool,
}

/// The values that are stored before a barrier, and those that are restored after it.
#[derive(Clone, Default)]
struct Traffic {
    saved: Vec<Value>,
    restored: Vec<Value>,
}

impl Cutter<'_> {
    /// A value stays in its cell through a region that neither defines nor uses it.
    fn traffic(&self, function: &Function) -> Vec<Traffic> {
        let mut numbers = SecondaryMap::new();
        self.barriers.iter().enumerate().for_each(|(number, &barrier)| numbers[barrier] = Some(number));
        let starts = self.barriers.iter().map(|&barrier| resumption(function, barrier)).chain([Function::ENTRY]);
        let regions: Vec<Vec<Block>> = starts.map(|start| region_from(function, start)).collect();
        let ends = |blocks: &[Block]| blocks.iter().filter_map(|&block| numbers[block]).collect::<Vec<usize>>();
        let mut traffic = vec![Traffic::default(); self.barriers.len()];
        for blocks in &regions {
            let defined = blocks.iter().flat_map(|&block| function[block].params.iter().chain(&function[block].insts));
            let ends = ends(blocks);
            for &value in defined.filter(|&&it| !self.crossings.of(it).is_empty() && self.cells.of(it).is_some()) {
                let crossed = ends.iter().filter(|&&end| self.crossings.crosses(value, end));
                crossed.for_each(|&end| traffic[end].saved.push(value));
            }
        }
        let sorted = |mut values: Vec<Value>| {
            values.sort_unstable();
            values.dedup();
            values
        };
        traffic.iter_mut().for_each(|it| it.saved = sorted(std::mem::take(&mut it.saved)));
        for (barrier, blocks) in regions[..self.barriers.len()].iter().enumerate() {
            // Another region that ends at the same barrier may be the one that defines what is saved there.
            let saved = ends(blocks).into_iter().flat_map(|end| traffic[end].saved.iter().copied());
            let needed = blocks.iter().flat_map(|&block| uses(function, block)).chain(saved);
            traffic[barrier].restored =
                sorted(needed.filter(|&value| self.crossings.crosses(value, barrier)).collect());
        }
        traffic
    }

    /// Makes each barrier a return, and gives the function an entry for each region. Returns their blocks.
    fn cut(&self, function: &mut Function) -> Vec<Block> {
        let (traffic, mut variables) = (self.traffic(function), Variables::default());
        let carried = demote(function, &mut variables, self.crossings.values());
        let mut starts: Vec<Block> = function.successors(Function::ENTRY).collect();
        let mut editor = Editor::new(function, Function::ENTRY);
        let returns = editor.function.blocks.iter().filter(|(_, data)| data.terminator.edges().is_empty());
        for block in returns.map(|(block, _)| block).collect::<Vec<_>>() {
            editor.move_to(block);
            let nowhere = editor.constant(NEXT_REGION, 0);
            self.waiting_at.inspect(|&cell| self.cells.store(&mut editor, cell, nowhere));
            editor.terminate(Terminator::Return(None));
        }
        for (number, (&barrier, traffic)) in (1..).zip(self.barriers.iter().zip(traffic)) {
            let (resume, number) = (resumption(editor.function, barrier), editor.constant(NEXT_REGION, number));
            editor.move_to(barrier);
            editor.function[barrier].insts.pop();
            for (value, cell) in traffic.saved.into_iter().filter_map(|value| Some((value, self.cells.of(value)?))) {
                let current = variables.read(editor.function, barrier, carried[&value]);
                self.cells.store(&mut editor, cell, current);
            }
            self.waiting_at.inspect(|&cell| self.cells.store(&mut editor, cell, number));
            self.ask_for(&mut editor, number, Terminator::Return(Some(number)));
            starts.push(editor.function.add_block());
            editor.move_to(starts[starts.len() - 1]);
            if let Some(cell) = self.waiting_at {
                let (at, here, elsewhere) =
                    (self.cells.load(&mut editor, cell), editor.add_block(), editor.add_block());
                let is_here = editor.compare(Compare::Eq, at, number);
                editor.branch(is_here, here, elsewhere);
                editor.move_to(elsewhere);
                self.ask_for(&mut editor, at, Terminator::Unreachable);
                editor.move_to(here);
            }
            for value in traffic.restored {
                let restored = self.cells.restore(&mut editor, value);
                variables.write(editor.block(), carried[&value], restored);
            }
            editor.jump(resume, &[]);
        }
        let (cases, edges) = ((1..starts.len() as u64).collect(), starts.iter().map(|&start| start.into()).collect());
        function[Function::ENTRY].terminator = Terminator::Switch { on: self.hidden.lane, cases, edges };
        variables.resolve(function).apply(function);
        starts
    }

    /// Ends the turn of a work-item that waits for `region`: with `usual`, unless work-items are scattered.
    fn ask_for(&self, editor: &mut Editor, region: Value, usual: Terminator) {
        if self.is_scattered {
            let raise = Op::Atomic(Atomic::UMax, Space::Private, davit_ir::Ordering::default());
            editor.emit(raise, NEXT_REGION, &[self.hidden.shared, region]);
        }
        editor.terminate(if self.is_scattered { Terminator::Return(None) } else { usual });
    }
}

/// Makes a variable of each value, which its uses in other blocks read.
fn demote(function: &mut Function, variables: &mut Variables, values: Vec<Value>) -> FxHashMap<Value, Variable> {
    let homes = homes(function);
    let declare = |value: Value| {
        let variable = variables.declare(function.ty(value));
        homes[value].inspect(|&home| variables.write(home, variable, value));
        (value, variable)
    };
    let demoted: FxHashMap<Value, Variable> = values.into_iter().map(declare).collect();
    for block in function.blocks.keys() {
        map_uses(function, block, |function, value| {
            demoted.get(&value).map_or(value, |&variable| variables.read(function, block, variable))
        });
    }
    demoted
}

/// Copies out the code that runs from `start` to the next barriers. `headers` are those of the loops around it.
fn extract(whole: &Function, start: Block, headers: impl Iterator<Item = Block>, kernel_params: usize) -> Region {
    let types: Vec<Type> = whole.params().iter().map(|&param| whole.ty(param)).collect();
    let mut function = Function::new(whole.name.clone(), &types, Type::VOID);
    let mut copier = Copier::from(whole);
    copier.bind(whole.params(), function.params());
    let blocks = whole.reverse_postorder_from(start);
    let copies = copier.blocks(&mut Editor::new(&mut function, Function::ENTRY), &blocks, |_, _| {});
    let copy_of = |header: Block| Some(copies.iter().find(|pair| pair.0 == header)?.1);
    reentry::run(&mut function, &headers.filter_map(copy_of).collect::<Vec<_>>());
    let hidden = Hidden::at(&function, kernel_params);
    let (mut successors, mut may_return) = (Vec::new(), false);
    let mut editor = Editor::new(&mut function, Function::ENTRY);
    for block in editor.function.blocks.keys() {
        match editor.function[block].terminator {
            Terminator::Return(Some(next)) => {
                successors.extend(editor.function.as_constant(next).map(|number| number as usize));
                editor.move_to(block);
                editor.store(Space::Private.into(), hidden.shared, next);
                editor.terminate(Terminator::Return(None));
            }
            Terminator::Return(None) | Terminator::Unreachable => may_return = true,
            _ => {}
        }
    }
    opt::simplify(&mut function);
    let mut shared_inputs = Vec::new();
    let is_cell = |function: &Function, pointer| {
        let base = strip_offset(function, pointer).0;
        base == hidden.shared || function[base].op == Op::PtrAdd && function[base].args[0] == hidden.cells
    };
    let names_next = successors.len() + usize::from(may_return) > 1;
    for block in function.blocks.keys() {
        let mut insts = std::mem::take(&mut function[block].insts);
        insts.retain(|&inst| match (function[inst].op, &function[inst].args[..]) {
            (Op::Store(_), &[pointer, _]) if pointer == hidden.shared => names_next,
            (Op::Store(_), &[pointer, value]) if is_cell(&function, pointer) => {
                !matches!(function[value].op, Op::Load(_) if function[value].args[0] == pointer)
            }
            _ => true,
        });
        function[block].insts = insts;
    }
    opt::dce::run(&mut function);
    opt::rewrite::rewrite(&mut function, |editor, inst| {
        let Op::Load(_) = editor.function[inst].op else { return None };
        let (base, offset) = strip_offset(editor.function, editor.function[inst].args[0]);
        (base == hidden.shared).then(|| {
            shared_inputs.push(offset);
            // A parameter that is a pointer would be taken for an object of its own.
            let ty = editor.ty(inst);
            let input = editor.function.add_param(Function::ENTRY, if ty == Type::PTR { Type::I64 } else { ty });
            editor.bitcast(ty, input)
        })
    });
    Region::new(function, shared_inputs, successors, may_return)
}
