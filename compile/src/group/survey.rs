//! Measures the ways in which a kernel could be vectorised, so that a launch can choose one cheaply.

use davit_ir::{Binary, Builder, Function, Kernel, Module, Op, ParamKind, Query, Space, Type, Value};
use rustc_hash::FxHashMap;

use super::vectorisable::Vectorisable;
use super::{Setting, lay_out};
use crate::analysis::values::size;
use crate::opt::rewrite::rewrite;
use crate::plan::Strategy;
use crate::vector::locality::Locality;
use crate::vector::structure::Structure;
use crate::vector::{MAX_LANES, cost, guards, pressure};

/// A chunk's private arrays should fit in the first-level cache, or at least in the second.
const COMFORTABLE_FRAME_BYTES: u64 = 64 << 10;
const MAX_FRAME_BYTES: u64 = 4 << 20;
/// Longer code has enough to do at once without interleaving, and takes long enough to compile.
const MAX_INTERLEAVED_SIZE: usize = 2500;
/// How much slower code gets for each register that it needs beyond those that there are, up to twice as slow.
const SPILL_PENALTY: f32 = 0.05;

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

/// The best way to run work-items alone, and with lanes along each dimension. `forms` are the kernel with its vectors
/// split and, if it computes with any, whole.
pub fn run(forms: &[Function], vectorise: bool, setting: Setting) -> (Strategy, [Option<Strategy>; 3]) {
    let uses = |wanted: &dyn Fn(Op) -> bool| forms[0].insts().any(|inst| wanted(forms[0][inst].op));
    let (mut best_alone, mut along) = (Strategy { cost: f32::MAX, ..Strategy::default() }, [None::<Strategy>; 3]);
    let axes = (0..3).filter(|&axis| {
        uses(&|op| matches!(op, Op::WorkItem(Query::LocalId | Query::GlobalId, dimension) if dimension == axis))
    });
    let axes: Vec<u8> = axes.collect();
    for (form, keeps_vectors) in forms.iter().zip([false, true]) {
        let (mut function, kernel_params) = (form.clone(), form.params().len());
        let lanes = (setting.target.vector_bytes / 4) as u16;
        let item_bytes = lay_out(&mut function, lanes, setting).1.frame_bytes / u64::from(lanes);
        let (strides, fallback) = (FxHashMap::default(), size(&function) as f32);
        let alone = match Vectorisable::new(function, kernel_params, &strides, setting) {
            Ok(mut kernel) => {
                let (alone, original) =
                    (cost::alone(&kernel.function, &kernel.structure, setting.target), kernel.function.clone());
                let mut penalty = 0.0f32;
                for &axis in axes.iter().filter(|_| vectorise && item_bytes * u64::from(lanes) <= MAX_FRAME_BYTES) {
                    kernel.function.clone_from(&original);
                    let (way, striding) = measure(&mut kernel, axis, keeps_vectors, item_bytes, setting);
                    let best = &mut along[usize::from(axis)];
                    (*best, penalty) = (best.filter(|best| best.cost <= way.cost).or(Some(way)), penalty.max(striding));
                }
                alone + penalty
            }
            Err(reason) => {
                setting.observer.why(&|| format!("not vectorised: {reason}"));
                let mut function = form.clone();
                Structure::impose(&mut function).map_or(fallback, |it| cost::alone(&function, &it, setting.target))
            }
        };
        if alone < best_alone.cost {
            best_alone = Strategy { cost: alone, keeps_vectors, width: 1, narrow_width: 1, wants_columns: false };
        }
    }
    (best_alone, along)
}

/// Also returns what running alone would lose to the caches.
fn measure(
    kernel: &mut Vectorisable,
    axis: u8,
    keeps_vectors: bool,
    item_bytes: u64,
    setting: Setting,
) -> (Strategy, f32) {
    let function = &kernel.function;
    let widest = function.insts().map(|inst| function.ty(inst).bytes()).max().filter(|_| keeps_vectors).unwrap_or(4);
    let lanes = (setting.target.vector_bytes / widest.next_power_of_two().max(4)).max(2) as u16;
    kernel.coalesce(axis, lanes);
    let function = &kernel.function;
    let shapes = kernel.shapes(axis, Some(&kernel.speculation(lanes, true)));
    let source = kernel.source(&shapes);
    let (pressure, budget) =
        (pressure::average(&source, lanes, setting.target), setting.target.vector_registers as f32);
    let guessed = function.insts().filter(|&inst| shapes.is_guessed(inst));
    let period = guessed.filter_map(|inst| guards::period(function, inst)).min().unwrap_or(u64::MAX);
    let locality = Locality::new(&source, setting.target.cache);
    let fits = |&copies: &u16| {
        let width = copies * lanes;
        width <= MAX_LANES
            && u64::from(width) <= period.min(locality.most_lanes())
            && pressure * f32::from(copies) <= budget
            && item_bytes * u64::from(width) <= COMFORTABLE_FRAME_BYTES
            && size(function) * usize::from(copies) <= 2 * MAX_INTERLEAVED_SIZE
    };
    let copies = [4, 2].into_iter().find(fits).unwrap_or(1);
    let spills = 1.0 + (SPILL_PENALTY * (pressure - budget)).clamp(0.0, 1.0);
    let cost = spills * cost::together(&source, lanes, setting.target) / f32::from(lanes);
    let across = u8::from(axis == 0);
    let is_across = |inst: Value| function[inst].op == Op::WorkItem(Query::GlobalId, across);
    let wants_columns = function.insts().any(is_across) && locality.is_reused(|| kernel.shapes(across, None));
    let way = Strategy { cost, keeps_vectors, width: copies * lanes, narrow_width: lanes, wants_columns };
    (way, setting.target.costs.miss * locality.misses_alone())
}
