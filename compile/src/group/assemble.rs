//! Wraps each region in loops over the work-items, and joins the regions into one function.

mod body;
mod guard;
mod position;
mod rounds;
mod rows;
mod sections;
mod span;

use davit_abi::{GroupField, Needs};
use davit_ir::{Binary, Block, Builder, Compare, Function, Space, Terminator, Type, Value};
use rustc_hash::FxHashMap;

use self::body::Body;
use self::position::Group;
use self::rows::Runner;
use self::sections::Section;
use super::bind::Frame;
use super::cells::NEXT_REGION;
use super::regions::control::cell_written;
use super::regions::{Region, Regions};
use super::{Hidden, Setting};
use crate::Error;
use crate::opt::Editor;
use crate::opt::ssa::{Variable, Variables};
use crate::plan::Plan;

pub fn run(regions: Regions, mut plan: Plan, needs: Needs, setting: Setting) -> Result<Function, Error> {
    // Only a row is clipped, and one of a single work-item would leave the others to be visited.
    if plan.width == 1 && setting.group_size.is_some_and(|size| size[usize::from(plan.axis)] == 1) {
        plan.axis = 0;
    }
    let first = &regions.all[0].function;
    let types: Vec<Type> = first.params()[..regions.kernel_params].iter().map(|&param| first.ty(param)).collect();
    let mut function = Function::new(first.name.clone(), &types, Type::VOID);
    let kernel_args = function.params().to_vec();
    let frame = Frame::add_to(&mut function);
    let mut editor = Editor::new(&mut function, Function::ENTRY);
    let labels: Vec<Block> = regions.all.iter().map(|_| editor.add_block()).collect();
    let end = editor.add_block();
    editor.function[end].terminator = Terminator::Return(None);
    let sizes = [0, 1, 2].map(|dimension| match setting.group_size {
        Some(size) => editor.constant(Type::I32, size[usize::from(dimension)]),
        None => GroupField::Size(dimension).load(&mut editor, frame.group, Type::I32),
    });
    let mut extents = sizes;
    if plan.is_linear {
        extents[0] = sizes[1..].iter().fold(sizes[0], |items, &size| editor.binary(Binary::Mul, items, size));
    }
    editor.jump(labels[0], &[]);
    let dispatcher = regions.is_scattered.then(|| dispatcher(&mut editor, frame.shared, &labels, end));
    let (mut variables, mut cells) = (Variables::default(), SharedCells::default());
    let mut group =
        Group { plan, needs, frame, sizes, extents, hidden_at: regions.kernel_params, fields: FxHashMap::default() };
    for (region, &label) in regions.all.iter().zip(&labels) {
        editor.move_to(label);
        group.load_fields(&mut editor, region);
        let mut args = kernel_args.clone();
        args.extend([frame.frames, frame.frames, frame.shared, sizes[0]]);
        for (&offset, &param) in region.shared_inputs.iter().zip(&region.function.params()[args.len()..]) {
            args.push(cells.read(&mut editor, &mut variables, offset, region.function.ty(param)));
        }
        let sections = sections_of(region, &regions, plan, needs, setting);
        let body = |section| Body::new(section, &regions, plan, needs.has_frame_per_chunk, setting);
        let bodies = sections.iter().map(body).collect::<Result<Vec<_>, _>>()?;
        let mut run = |editor: &mut Editor| {
            for &(offset, ty) in &region.shared_outputs {
                let (address, old) =
                    (editor.ptr_offset(frame.shared, offset), cells.read(editor, &mut variables, offset, ty));
                editor.store(Space::Private.into(), address, old);
            }
            for (section, body) in sections.iter().zip(&bodies) {
                Runner { group: &group, section, body, args: &args }.for_each_row(editor, &mut variables);
            }
            for &(offset, ty) in &region.shared_outputs {
                let address = editor.ptr_offset(frame.shared, offset);
                let new = editor.load(ty, Space::Private.into(), address);
                cells.write(editor, &mut variables, offset, new);
            }
        };
        match (dispatcher, &region.control) {
            (Some(dispatcher), _) => {
                clear_next(&mut editor, frame.shared);
                run(&mut editor);
                editor.jump(dispatcher, &[]);
            }
            (None, None) => go_on(&mut editor, region, frame.shared, &labels, end, run),
            (None, Some(control)) => {
                run(&mut editor);
                let blocks = group.run_first(&mut editor, control, &args);
                editor.jump(targets(region, &labels, end).pop().unwrap_or(end), &[]);
                for block in blocks {
                    editor.move_to(block);
                    cells.take_stores(&mut editor, &mut variables, frame.shared, &labels);
                }
            }
        }
    }
    variables.finish(&mut function);
    Ok(function)
}

fn sections_of(region: &Region, regions: &Regions, plan: Plan, needs: Needs, setting: Setting) -> Vec<Section> {
    let function = &region.function;
    if !function.insts().any(|inst| function[inst].op.has_effect()) {
        return Vec::new();
    }
    if setting.sub_group_width.is_some() {
        return vec![Section::whole(function)];
    }
    let hidden = Hidden::at(function, regions.kernel_params);
    sections::split(function, hidden, plan.axis, needs.has_frame_per_chunk, setting)
}

/// The group's shared cells, by offset. They are in memory only while work-items that may write them run.
#[derive(Default)]
struct SharedCells(FxHashMap<i64, Variable>);

impl SharedCells {
    /// A pointer is kept as an integer, which is how regions take it.
    fn variable(&mut self, variables: &mut Variables, offset: i64, ty: Type) -> Variable {
        *self.0.entry(offset).or_insert_with(|| variables.declare(if ty == Type::PTR { Type::I64 } else { ty }))
    }

    fn read(&mut self, editor: &mut Editor, variables: &mut Variables, offset: i64, ty: Type) -> Value {
        let (block, variable) = (editor.block(), self.variable(variables, offset, ty));
        variables.read(editor.function, block, variable)
    }

    fn write(&mut self, editor: &mut Editor, variables: &mut Variables, offset: i64, mut value: Value) {
        if editor.ty(value) == Type::PTR {
            value = editor.bitcast(Type::I64, value);
        }
        let variable = self.variable(variables, offset, editor.ty(value));
        variables.write(editor.block(), variable, value);
    }

    /// Takes the stores out of a block of a region's control. One that names the next region ends the region.
    fn take_stores(&mut self, editor: &mut Editor, variables: &mut Variables, shared: Value, labels: &[Block]) {
        let block = editor.block();
        let terminator = std::mem::take(&mut editor.function[block].terminator);
        let mut next = None;
        for inst in std::mem::take(&mut editor.function[block].insts) {
            match cell_written(editor.function, inst, shared) {
                None => editor.function[block].insts.push(inst),
                Some(0) => next = editor.function.as_constant(editor.function[inst].args[1]),
                Some(offset) => self.write(editor, variables, offset, editor.function[inst].args[1]),
            }
        }
        editor.terminate(next.map_or(terminator, |next| Terminator::Jump(labels[next as usize].into())));
    }
}

/// A block that goes to whichever region is next.
fn dispatcher(editor: &mut Editor, shared: Value, labels: &[Block], end: Block) -> Block {
    let block = editor.add_block();
    editor.move_to(block);
    let on = editor.load(NEXT_REGION, Space::Private.into(), shared);
    let edges = labels[1..].iter().chain([&end]).map(|&label| label.into()).collect();
    editor.terminate(Terminator::Switch { on, cases: (1..labels.len() as u64).collect(), edges });
    block
}

fn clear_next(editor: &mut Editor, shared: Value) {
    let none = editor.constant(NEXT_REGION, 0);
    editor.store(Space::Private.into(), shared, none);
}

/// Where a region can go.
fn targets(region: &Region, labels: &[Block], end: Block) -> Vec<Block> {
    let mut targets: Vec<Block> = region.successors.iter().map(|&next| labels[next]).collect();
    targets.extend((region.may_return || targets.is_empty()).then_some(end));
    targets
}

/// Runs a region whose work-items name the next, and goes there.
fn go_on(
    editor: &mut Editor,
    region: &Region,
    shared: Value,
    labels: &[Block],
    end: Block,
    run: impl FnOnce(&mut Editor),
) {
    let targets = targets(region, labels, end);
    if let [only] = targets[..] {
        run(editor);
        return editor.jump(only, &[]);
    }
    clear_next(editor, shared);
    run(editor);
    let next = editor.load(NEXT_REGION, Space::Private.into(), shared);
    for (&number, &target) in region.successors.iter().zip(&targets[..targets.len() - 1]) {
        let is_other = editor.compare_const(Compare::Ne, next, number as u64);
        editor.require(is_other, target);
    }
    editor.jump(targets[targets.len() - 1], &[]);
}
