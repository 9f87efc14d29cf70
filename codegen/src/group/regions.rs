//! Cuts a work-item's code at its barriers, and carries values across them.
//!
//! A value that lives across a barrier is recomputed if it is cheap, stored once if the whole group shares it, and
//! otherwise stored for each work-item.

use cranelift_entity::{EntitySet, SecondaryMap};
use davit_ir::{Block, Builder, Compare, Function, Op, Space, Terminator, Type, Value, Values};
use rustc_hash::{FxHashMap, FxHashSet};

use super::liveness::live_across;
use super::{Hidden, Needs, Setting, reentry};
use crate::Error;
use crate::dump::verify;
use crate::opt::address::indexed_address;
use crate::opt::alias::strip_offset;
use crate::opt::copier::Copier;
use crate::opt::dead::incoming_values;
use crate::opt::rewrite::{map_uses, size};
use crate::opt::spill::{self, stored};
use crate::opt::variables::{Variable, Variables, homes};
use crate::opt::{self, Editor};
use crate::plan::Plan;
use crate::vector::schedule::schedule;
use crate::vector::shapes::{Seeds, Shape, Shapes};
use crate::vector::structure::Structure;

/// The most instructions that are repeated to avoid storing a value.
const MAX_RECOMPUTED: u32 = 10;
/// The group's first shared cell holds the number of the next region, or 0 at the end.
pub const NEXT_REGION: Type = Type::I32;

pub struct Region {
    /// After the hidden parameters come `shared_inputs`.
    pub function: Function,
    /// The offset of each shared cell that is read, which must be done before any work-item overwrites it.
    pub shared_inputs: Vec<i64>,
    /// The regions that can come next.
    pub successors: Vec<usize>,
    pub may_return: bool,
}

pub struct Regions {
    /// The kernel starts with the first.
    pub all: Vec<Region>,
    pub kernel_params: usize,
    /// The strides of the values in some of the work-items' cells, by offset.
    pub strides: FxHashMap<i64, i64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Storage {
    Shared,
    PerItem(Shape),
}

#[derive(Clone, Copy)]
struct Cell {
    storage: Storage,
    ty: Type,
    offset: i64,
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
        opt::tidy(&mut function);
        let only = Region { function, shared_inputs: Vec::new(), successors: Vec::new(), may_return: true };
        return Ok(Regions { all: vec![only], kernel_params, strides: FxHashMap::default() });
    }
    // The entry block is emptied, to lead to each region later.
    let first = function.add_block();
    function[first].insts = std::mem::take(&mut function[Function::ENTRY].insts);
    function[first].terminator =
        std::mem::replace(&mut function[Function::ENTRY].terminator, Terminator::Jump(first.into()));
    let structure = Structure::impose(&mut function).ok();
    let ends_in_barrier =
        |&block: &Block| function[block].insts.last().is_some_and(|&it| function[it].op == Op::Barrier);
    let barriers: Vec<Block> = function.reverse_postorder().into_iter().filter(ends_in_barrier).collect();
    // With one work-item to a chunk, only the frame tells their private addresses apart.
    let given = |value| [hidden.lane, hidden.frame].contains(&value).then_some(Shape::Varying);
    let analyse =
        |structure, axis| Shapes::analyse(&function, structure, &Seeds { axis, given: &given, speculation: None });
    let shapes = structure.as_ref().map(|it| [None, Some(plan.axis)].map(|axis| analyse(it, axis)));
    let all_arrive = structure.as_ref().zip(shapes.as_ref()).is_some_and(|(structure, [group, _])| {
        let steps = schedule(&function, structure, group);
        barriers.iter().all(|&block| steps[block].is_converged)
    });
    let storage = |value: Value| match &shapes {
        Some([group, _]) if group.is_uniform(value) => Storage::Shared,
        Some([_, row]) if all_arrive => Storage::PerItem(row.of(value)),
        _ => Storage::PerItem(Shape::Varying),
    };
    let mut cutter = Cutter::new(&function, hidden, plan.width, needs, &barriers);
    cutter.allocate_cells(&function, storage);
    let waiting_at = (!all_arrive).then(|| cutter.new_cell(Storage::PerItem(Shape::Varying), Type::I32));
    let strides = cutter.cells.values().filter_map(|cell| match cell.storage {
        Storage::PerItem(Shape::Strided(stride)) => Some((cell.offset, stride)),
        _ => None,
    });
    let strides = strides.collect();
    let starts = cutter.cut(&mut function, &barriers, waiting_at);
    let mut budget = size(&function) + opt::inline::MAX_GROWTH;
    let region = |(&start, barrier): (&Block, Block)| {
        let around = structure.iter().flat_map(|it| it.loops.around(barrier).map(|id| it.loops.all[id].header));
        let region = extract(&function, start, around, kernel_params);
        setting.dump.stage("regions", &|| region.function.to_string());
        budget = budget.checked_sub(size(&region.function))?;
        Some(region)
    };
    let all = starts.iter().zip([Function::ENTRY].into_iter().chain(barriers)).map(region).collect::<Option<_>>();
    let all = all.ok_or_else(|| Error::TooLarge("too much code lies between its barriers".into()))?;
    Ok(Regions { all, kernel_params, strides })
}

struct Cutter<'a> {
    hidden: Hidden,
    width: u16,
    needs: &'a mut Needs,
    /// What is live across each barrier.
    live: Vec<Vec<Value>>,
    /// For a value that can be recomputed, how many instructions that takes.
    recomputed: SecondaryMap<Value, Option<u32>>,
    cells: FxHashMap<Value, Cell>,
}

impl<'a> Cutter<'a> {
    fn new(function: &Function, hidden: Hidden, width: u16, needs: &'a mut Needs, barriers: &[Block]) -> Self {
        let mut recomputed = SecondaryMap::new();
        function.params().iter().for_each(|&param| recomputed[param] = Some(0));
        for inst in function.reverse_postorder().into_iter().flat_map(|block| &function[block].insts) {
            let cost = |&arg: &Value| if function[arg].op.is_constant() { Some(0) } else { recomputed[arg] };
            let (op, operands) = (function[*inst].op, function[*inst].args.iter().map(cost).sum::<Option<u32>>());
            let own = if opt::hoist::is_slow(op) { 4 } else { u32::from(!function[*inst].args.is_empty()) };
            recomputed[*inst] = operands.map(|cost| cost + own).filter(|&cost| op.is_pure() && cost <= MAX_RECOMPUTED);
        }
        needs.shared_bytes = NEXT_REGION.bytes().into();
        Self { hidden, width, needs, live: live_across(function, barriers), recomputed, cells: FxHashMap::default() }
    }

    /// A value shares a cell with the block parameter that it is passed to, where it can: that saves a copy.
    fn allocate_cells(&mut self, function: &Function, storage: impl Fn(Value) -> Storage) {
        let mut crossed: SecondaryMap<Value, Vec<usize>> = SecondaryMap::new();
        for (barrier, values) in self.live.iter().enumerate() {
            values.iter().for_each(|&value| crossed[value].push(barrier));
        }
        let mut relatives = incoming_values(function);
        for (param, args) in relatives.clone().iter() {
            args.iter().filter(|&&arg| !function[arg].op.is_constant()).for_each(|&arg| relatives[arg].push(param));
        }
        let mut seen = EntitySet::new();
        for first in self.live.concat() {
            if self.recomputed[first].is_some() || self.cells.contains_key(&first) {
                continue;
            }
            let cell = self.new_cell(storage(first), function.ty(first));
            let (mut pending, mut taken) = (vec![first], FxHashSet::default());
            while let Some(value) = pending.pop() {
                let is_free = !self.cells.contains_key(&value) && crossed[value].iter().all(|it| !taken.contains(it));
                if is_free && storage(value) == cell.storage && self.recomputed[value].is_none() {
                    taken.extend(crossed[value].iter().copied());
                    self.cells.insert(value, cell);
                }
                if !function[value].op.is_constant() && seen.insert(value) {
                    pending.extend(&relatives[value]);
                }
            }
        }
    }

    fn new_cell(&mut self, storage: Storage, ty: Type) -> Cell {
        let (used, bytes) = match storage {
            Storage::Shared => (&mut self.needs.shared_bytes, u64::from(stored(ty).bytes())),
            Storage::PerItem(_) => (&mut self.needs.frame_bytes, u64::from(stored(ty).bytes()) * u64::from(self.width)),
        };
        let offset = used.next_multiple_of(bytes.next_power_of_two().min(32));
        *used = offset + bytes;
        Cell { storage, ty, offset: offset as i64 }
    }

    fn address(&self, editor: &mut Editor, cell: Cell) -> Value {
        let base = match cell.storage {
            Storage::Shared => self.hidden.shared,
            Storage::PerItem(_) => {
                let lane = editor.binary_const(davit_ir::Binary::Mul, self.hidden.lane, cell.ty.lanes.into());
                indexed_address(editor, self.hidden.cells, lane, stored(cell.ty).scalar.bytes())
            }
        };
        editor.ptr_offset(base, cell.offset)
    }

    fn store(&self, editor: &mut Editor, cell: Cell, value: Value) {
        let address = self.address(editor, cell);
        spill::write(editor, address, value);
    }

    fn store_number(&self, editor: &mut Editor, cell: Cell, number: usize) {
        let number = editor.constant(cell.ty, number as u64);
        self.store(editor, cell, number);
    }

    fn load(&self, editor: &mut Editor, cell: Cell) -> Value {
        let address = self.address(editor, cell);
        spill::read(editor, address, cell.ty)
    }

    /// Makes each barrier a return, and gives the function an entry for each region. Returns their blocks.
    ///
    /// Where only some work-items may reach a barrier, each notes the one that it is `waiting_at`. The others, having
    /// returned, must not be resumed.
    fn cut(&self, function: &mut Function, barriers: &[Block], waiting_at: Option<Cell>) -> Vec<Block> {
        let originals = function.values.clone();
        let mut variables = Variables::default();
        let carried = demote(function, &mut variables, self.live.iter().flatten().copied());
        let mut starts: Vec<Block> = function.successors(Function::ENTRY).collect();
        let mut editor = Editor::new(function, Function::ENTRY);
        let returns = editor.function.blocks.iter().filter(|(_, data)| data.terminator.edges().is_empty());
        for block in returns.map(|(block, _)| block).collect::<Vec<_>>() {
            editor.move_to(block);
            waiting_at.inspect(|&cell| self.store_number(&mut editor, cell, 0));
            editor.terminate(Terminator::Return(None));
        }
        for (number, (&barrier, live)) in (1..).zip(barriers.iter().zip(&self.live)) {
            let resume = editor.function[barrier].terminator.edges()[0].to;
            editor.move_to(barrier);
            editor.function[barrier].insts.pop();
            for value in live.iter().filter(|value| self.cells.contains_key(value)) {
                let current = variables.read(editor.function, barrier, carried[value]);
                self.store(&mut editor, self.cells[value], current);
            }
            waiting_at.inspect(|&cell| self.store_number(&mut editor, cell, number));
            let number = editor.constant(NEXT_REGION, number as u64);
            editor.terminate(Terminator::Return(Some(number)));
            starts.push(editor.function.add_block());
            editor.move_to(starts[starts.len() - 1]);
            if let Some(cell) = waiting_at {
                let (at, gone) = (self.load(&mut editor, cell), editor.add_block());
                let is_waiting = editor.compare(Compare::Eq, at, number);
                editor.function[gone].terminator = Terminator::Unreachable;
                editor.require(is_waiting, gone);
            }
            for &value in live {
                let restored = match self.cells.get(&value) {
                    Some(&cell) => self.load(&mut editor, cell),
                    None => recompute(&mut editor, &originals, value),
                };
                variables.write(editor.block(), carried[&value], restored);
            }
            editor.jump(resume, &[]);
        }
        let (cases, edges) = ((1..starts.len() as u64).collect(), starts.iter().map(|&start| start.into()).collect());
        function[Function::ENTRY].terminator = Terminator::Switch { on: self.hidden.lane, cases, edges };
        variables.resolve(function).apply(function);
        starts
    }
}

fn recompute(
    editor: &mut Editor,
    originals: &cranelift_entity::PrimaryMap<Value, davit_ir::Inst>,
    value: Value,
) -> Value {
    let inst = &originals[value];
    if inst.op == Op::Param || inst.op.is_constant() {
        return value;
    }
    let args: Values = inst.args.iter().map(|&arg| recompute(editor, originals, arg)).collect();
    editor.emit(inst.op, inst.ty, &args)
}

/// Makes a variable of each value, which its uses in other blocks read.
fn demote(
    function: &mut Function,
    variables: &mut Variables,
    values: impl Iterator<Item = Value>,
) -> FxHashMap<Value, Variable> {
    let (homes, mut demoted) = (homes(function), FxHashMap::default());
    for value in values {
        demoted.entry(value).or_insert_with(|| {
            let variable = variables.declare(function.ty(value));
            homes[value].inspect(|&home| variables.write(home, variable, value));
            variable
        });
    }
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
    opt::tidy(&mut function);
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
    opt::dead::run(&mut function);
    opt::rewrite::rewrite(&mut function, |editor, inst| {
        let Op::Load(_) = editor.function[inst].op else { return None };
        let (base, offset) = strip_offset(editor.function, editor.function[inst].args[0]);
        (base == hidden.shared).then(|| {
            shared_inputs.push(offset);
            editor.function.add_param(Function::ENTRY, editor.ty(inst))
        })
    });
    Region { function, shared_inputs, successors, may_return }
}
