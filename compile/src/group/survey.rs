//! Measures the ways in which a kernel could be vectorised, so that a launch can choose one cheaply.

use davit_ir::{
    Binary, Block, Builder, Cast, Compare, Dominators, Function, Inst, Kernel, Module, Op, ParamKind, Query, Space,
    Terminator, Type, Value,
};
use rustc_hash::FxHashMap;

use super::vectorisable::Vectorisable;
use super::{Setting, lay_out};
use crate::analysis::patterns::cast_operand;
use crate::analysis::values::size;
use crate::observer::Remark;
use crate::opt;
use crate::opt::rewrite::rewrite;
use crate::plan::Strategy;
use crate::slp;
use crate::vector::locality::Locality;
use crate::vector::structure::Structure;
use crate::vector::{MAX_LANES, along, cost, guards, narrow, order, pressure};

/// A chunk's private arrays should fit in the first-level cache, or at least in the second.
const COMFORTABLE_FRAME_BYTES: u64 = 64 << 10;
const MAX_FRAME_BYTES: u64 = 4 << 20;
/// Longer code has enough to do at once without interleaving, and takes long enough to compile.
const MAX_INTERLEAVED_SIZE: usize = 2500;
/// Code that is this many times as slow as the best is not packed only to learn its cost.
const MOST_FROM_PACKING: f32 = 4.0;
/// The most that a kernel with barriers is taken to cost with vectors, beside its cost with none.
const MIXED_COST: f32 = 0.9;

fn has_local_memory(module: &Module, kernel: &Kernel, function: &Function) -> bool {
    let is_local =
        |inst: Value| matches!(function[inst].op, Op::GlobalAddr(it) if module.globals[it].space == Space::Local);
    kernel.params.iter().any(|param| param.kind == ParamKind::Pointer(Space::Local)) || function.insts().any(is_local)
}

/// Whether a kernel can tell how its work-items are grouped.
pub fn sees_groups(module: &Module, kernel: &Kernel, function: &Function) -> bool {
    use Query::*;
    let tells = |inst: Value| {
        matches!(
            function[inst].op,
            Op::Barrier
                | Op::SubGroup(_)
                | Op::WorkItem(LocalId | GroupId | LocalSize | EnqueuedLocalSize | GroupCount, _)
        )
    };
    has_local_memory(module, kernel, function) || function.insts().any(tells)
}

/// Where each group is one work-item, makes the kernel ask about work-items instead, so that groups can be lanes.
pub fn dissolve_groups(module: &Module, kernel: &Kernel, function: &mut Function) {
    if has_local_memory(module, kernel, function) {
        return;
    }
    rewrite(function, |editor, inst| {
        let Op::WorkItem(query, dimension) = editor.function[inst].op else {
            return (editor.function[inst].op == Op::Barrier).then_some(inst);
        };
        let mut ask = |query| editor.emit(Op::WorkItem(query, dimension), Type::I64, &[]);
        match query {
            Query::GroupCount => Some(ask(Query::GlobalSize)),
            Query::GroupId => {
                let (id, offset) = (ask(Query::GlobalId), ask(Query::GlobalOffset));
                Some(editor.binary(Binary::Sub, id, offset))
            }
            Query::LocalId => Some(editor.constant(Type::I64, 0)),
            Query::LocalSize | Query::EnqueuedLocalSize => Some(editor.constant(Type::I64, 1)),
            _ => None,
        }
    });
}

/// One work-item's code.
pub struct Form {
    pub alone: Function,
    /// What suits work-items in lanes better, if anything does.
    across: Option<Function>,
    is_unrolled: bool,
}

impl Form {
    pub fn new(alone: Function, may_share_vectors: bool) -> Self {
        let mut is_unrolled = false;
        let across = may_share_vectors.then(|| alone.clone()).and_then(|mut across| {
            is_unrolled = opt::partial_unroll::run(&mut across);
            (is_unrolled | narrow::run(&mut across)).then(|| {
                opt::simplify(&mut across);
                opt::copier::compacted(&across)
            })
        });
        Self { alone, across, is_unrolled }
    }

    pub fn across(&self) -> &Function {
        self.across.as_ref().unwrap_or(&self.alone)
    }
}

/// The best way to run work-items alone, and with lanes along each dimension.
#[derive(Clone, Copy)]
pub struct Costs {
    pub alone: Strategy,
    pub cost_with_scalar_loops: f32,
    pub nearest_axis: u8,
    pub along: [Option<Strategy>; 3],
}

impl Costs {
    pub fn scaled(self, factor: f32) -> Self {
        let scaled = |way: Strategy| Strategy { cost: factor * way.cost, ..way };
        let (alone, along) = (scaled(self.alone), self.along.map(|way| way.map(scaled)));
        Self { alone, along, cost_with_scalar_loops: factor * self.cost_with_scalar_loops, ..self }
    }
}

/// `forms` are the kernel with its vectors split and, if it computes with any, whole.
pub fn run(forms: &[Form], may_share_vectors: bool, setting: Setting) -> Costs {
    let (first, alone) = (&forms[0].alone, Strategy { cost: f32::MAX, ..Strategy::default() });
    let is_id = |inst: Value, axis: u8| matches!(first[inst].op, Op::WorkItem(Query::LocalId | Query::GlobalId, it) if it == axis);
    let axes: Vec<u8> = (0..3).filter(|&axis| may_share_vectors && first.insts().any(|it| is_id(it, axis))).collect();
    let nearest_axis = order::nearest_axis(first, &axes);
    let mut costs = Costs { alone, cost_with_scalar_loops: f32::MAX, nearest_axis, along: [None; 3] };
    for (form, keeps_vectors) in forms.iter().zip([false, true]) {
        let (mut function, kernel_params) = (form.across().clone(), first.params().len());
        discount_lone_items(&mut function);
        let lanes = (setting.target.vector_bytes / 4) as u16;
        let item_bytes = lay_out(&mut function, lanes, setting).1.frame_bytes / u64::from(lanes);
        let strides = FxHashMap::default();
        let kernel = Vectorisable::new(function, kernel_params, &strides, setting);
        let mut alone = match &kernel {
            Ok(kernel) if form.across.is_none() && item_bytes == 0 => {
                Alone::new(kernel.function.clone(), &kernel.structure, setting)
            }
            _ => Alone::of_form(&form.alone, setting),
        };
        let mut correction = 0.0f32;
        match kernel {
            Ok(mut kernel) if item_bytes * u64::from(lanes) <= MAX_FRAME_BYTES => {
                // Every loop is taken to have as many rounds, so an unrolled one would seem to do more.
                let unrolled =
                    form.is_unrolled.then(|| cost::alone(&kernel.function, &kernel.structure, setting.target));
                let (original, scale) = (kernel.function.clone(), unrolled.map_or(1.0, |cost| alone.scalar / cost));
                for (number, &axis) in axes.iter().enumerate() {
                    kernel.function.clone_from(&original);
                    let (way, change) = measure(&mut kernel, axis, keeps_vectors, item_bytes, setting);
                    let (way, best) = (Strategy { cost: scale * way.cost, ..way }, &mut costs.along[usize::from(axis)]);
                    *best = best.filter(|best| best.cost <= way.cost).or(Some(way));
                    correction = if number == 0 { scale * change } else { correction.max(scale * change) };
                }
            }
            Ok(_) => {}
            Err(reason) => {
                setting.observer.why(&|| format!("not vectorised: {reason}"));
                let text = || format!("work-items cannot share vectors, since {reason}");
                setting.observer.remarks(&|| vec![Remark::new(Default::default(), f32::MAX, text())]);
            }
        }
        let least = costs.along.iter().flatten().map(|way| way.cost).fold(costs.alone.cost, f32::min);
        // Packing is slow, so it is tried only where it could change the choice.
        let unpacked = alone.scalar - alone.saved_in_loops + correction;
        if unpacked < MOST_FROM_PACKING * least && (unpacked >= least || forms.len() > 1) {
            alone.pack(setting);
        }
        let cost = (alone.scalar - alone.saved_in_loops + correction).max(1.0);
        if cost < costs.alone.cost {
            costs.alone = Strategy { cost, keeps_vectors, width: 1, narrow_width: 1, wants_columns: false };
            costs.cost_with_scalar_loops = (alone.scalar + correction).max(1.0);
        }
    }
    // Between barriers, each region is vectorised only if that pays, so one that does not need not hold back the rest.
    if let Some(way) = costs.along[0].as_mut().filter(|_| first.insts().any(|inst| first[inst].op == Op::Barrier)) {
        way.cost = way.cost.min(MIXED_COST * costs.cost_with_scalar_loops);
    }
    costs
}

/// Marks as cold what only one work-item of a group runs, which would otherwise be counted for each.
fn discount_lone_items(function: &mut Function) {
    let picked = |block: &davit_ir::BlockData| {
        let Terminator::Branch(condition, edges) = &block.terminator else { return None };
        let Inst { op: Op::Compare(op @ (Compare::Eq | Compare::Ne)), args, .. } = &function[*condition] else {
            return None;
        };
        let id = cast_operand(function, Cast::ZExt, args[0]).unwrap_or(args[0]);
        let is_lone = function[id].op == Op::WorkItem(Query::LocalId, 0) && function.as_constant(args[1]).is_some();
        is_lone.then(|| edges[usize::from(*op == Compare::Ne)].to)
    };
    let mut lone: Vec<Block> = function.blocks.values().filter_map(picked).collect();
    if lone.is_empty() {
        return;
    }
    let dominators = Dominators::new(function);
    lone.retain(|&block| dominators.is_reachable(block) && dominators.predecessors(block).len() == 1);
    while let Some(block) = lone.pop() {
        if !std::mem::replace(&mut function[block].cold, true) {
            lone.extend(dominators.children(block));
        }
    }
}

/// What a work-item costs on its own.
struct Alone {
    function: Function,
    scalar: f32,
    saved_in_loops: f32,
}

impl Alone {
    fn new(function: Function, structure: &Structure, setting: Setting) -> Self {
        let loops = setting.vectorises_alone.then(|| along::Choice::new(&function, structure, setting.for_loops()));
        let scalar = cost::alone(&function, structure, setting.target);
        Self { function, scalar, saved_in_loops: loops.map_or(0.0, |it| it.saving()) }
    }

    fn of_form(form: &Function, setting: Setting) -> Self {
        let mut function = form.clone();
        discount_lone_items(&mut function);
        lay_out(&mut function, 1, setting);
        match Structure::impose(&mut function) {
            Ok(structure) => Self::new(function, &structure, setting),
            Err(_) => Self { function, scalar: size(form) as f32, saved_in_loops: 0.0 },
        }
    }

    /// Takes off what packing saves. A loop's saving is already beside its packed form.
    fn pack(&mut self, setting: Setting) {
        if setting.vectorises_alone
            && slp::run(&mut self.function, setting.memory, setting.target)
            && let Ok(structure) = Structure::impose(&mut self.function)
        {
            self.scalar = self.scalar.min(cost::alone(&self.function, &structure, setting.target));
        }
    }
}

/// Also returns what running alone would lose to the caches, less what a row of work-items would do only once.
fn measure(
    kernel: &mut Vectorisable,
    axis: u8,
    keeps_vectors: bool,
    item_bytes: u64,
    setting: Setting,
) -> (Strategy, f32) {
    let function = &kernel.function;
    let widest = function.insts().map(|inst| function.ty(inst).bytes()).max().filter(|_| keeps_vectors).unwrap_or(4);
    // A row that fills half a vector runs better in one of half the size than under a mask.
    let row = setting.group_size.map_or(u64::MAX, |size| size[usize::from(axis)].next_power_of_two());
    let lanes = u64::from(setting.target.vector_bytes / widest.next_power_of_two().max(4)).min(row).max(2) as u16;
    kernel.coalesce(axis, lanes);
    let function = &kernel.function;
    let shapes = kernel.shapes(axis, Some(&kernel.speculation(lanes, true)));
    let source = kernel.source(&shapes);
    let pressure = |width: u16| pressure::average(&source, width, setting.target);
    let cost = |lanes: u16| {
        pressure::slowdown(pressure(lanes), setting.target) * cost::together(&source, lanes, setting.target)
            / f32::from(lanes)
    };
    // With half as many lanes a double takes one register, which may save more spills than it wastes.
    let mut best = (lanes, cost(lanes));
    if lanes > 2 && pressure(lanes) > setting.target.vector_registers as f32 {
        best = std::cmp::min_by(best, (lanes / 2, cost(lanes / 2)), |a, b| a.1.total_cmp(&b.1));
    }
    let (lanes, cost) = best;
    let guessed = function.insts().filter(|&inst| shapes.is_guessed(inst));
    let period = guessed.filter_map(|inst| guards::period(function, inst)).min().unwrap_or(u64::MAX);
    let locality = Locality::new(&source, setting.target.cache);
    let fits = |&copies: &u16| {
        let width = copies * lanes;
        width <= MAX_LANES
            && u64::from(width) <= period.min(locality.most_lanes())
            && item_bytes * u64::from(width) <= COMFORTABLE_FRAME_BYTES
            && size(function) * usize::from(copies) <= 2 * MAX_INTERLEAVED_SIZE
            && pressure(width) <= setting.target.vector_registers as f32
    };
    let copies = [4, 2].into_iter().find(fits).unwrap_or(1);
    let across = u8::from(axis == 0);
    let is_across = |inst: Value| function[inst].op == Op::WorkItem(Query::GlobalId, across);
    let wants_columns = function.insts().any(is_across) && locality.is_reused(|| kernel.shapes(across, None));
    let way = Strategy { cost, keeps_vectors, width: copies * lanes, narrow_width: lanes, wants_columns };
    (way, setting.target.costs.miss * locality.misses_alone() - cost::hoisted(&source, setting.target))
}
