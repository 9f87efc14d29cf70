//! Wraps each region in loops over the work-items, and joins the regions into one function.

use davit_abi::{GroupField, Needs};
use davit_ir::{Binary, Block, Builder, Compare, Function, Query, Space, Terminator, Type, Value};
use smallvec::smallvec;

use super::Setting;
use super::bind::Frame;
use super::cells::NEXT_REGION;
use super::regions::{Region, Regions};
use super::vectorisable::Vectorisable;
use crate::Error;
use crate::opt::Editor;
use crate::opt::copier::splice;
use crate::opt::rewrite::rewrite;
use crate::opt::ssa::Variables;
use crate::plan::Plan;
use crate::vector::shapes::Shapes;
use crate::vector::widen::{Site, widen};

pub fn run(regions: Regions, plan: Plan, needs: Needs, setting: Setting) -> Result<Function, Error> {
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
    let mut variables = Variables::default();
    let group = Group { plan, needs, frame, sizes, extents };
    for (region, &label) in regions.all.iter().zip(&labels) {
        editor.move_to(label);
        let mut args = kernel_args.clone();
        args.extend([frame.frames, frame.frames, frame.shared, sizes[0]]);
        for (&offset, &param) in region.shared_inputs.iter().zip(&region.function.params()[args.len()..]) {
            let cell = editor.ptr_offset(frame.shared, offset);
            args.push(editor.load(region.function.ty(param), Space::Private.into(), cell));
        }
        let vectorisable =
            || Vectorisable::new(region.function.clone(), regions.kernel_params, &regions.strides, setting);
        let code = match (plan.width > 1).then(vectorisable).transpose() {
            Ok(code) => code,
            Err(reason) if setting.sub_group_width.is_some() => {
                return Err(Error::TooLarge(format!("its sub-groups cannot run in step: {reason}")));
            }
            Err(reason) => {
                setting.observer.why(&|| format!("a region is not vectorised: {reason}"));
                None
            }
        };
        let body = Body::new(region, code, plan, needs);
        let body = Runner { group: &group, body: &body, args, hidden_at: regions.kernel_params };
        let mut run = |editor: &mut Editor| body.for_each_row(editor, &mut variables);
        match dispatcher {
            Some(dispatcher) => {
                clear_next(&mut editor, frame.shared);
                run(&mut editor);
                editor.jump(dispatcher, &[]);
            }
            None => go_on(&mut editor, region, frame.shared, &labels, end, run),
        }
    }
    variables.finish(&mut function);
    Ok(function)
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

/// Runs a region, and goes to the next.
fn go_on(
    editor: &mut Editor,
    region: &Region,
    shared: Value,
    labels: &[Block],
    end: Block,
    run: impl FnOnce(&mut Editor),
) {
    let mut targets: Vec<Block> = region.successors.iter().map(|&next| labels[next]).collect();
    targets.extend((region.may_return || targets.is_empty()).then_some(end));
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

struct Group {
    plan: Plan,
    needs: Needs,
    frame: Frame,
    sizes: [Value; 3],
    /// How far the loops over work-items count.
    extents: [Value; 3],
}

enum Body<'a> {
    Scalar(&'a Function),
    Vector { code: Box<Vectorisable<'a>>, fast: Box<Shapes>, general: Option<Box<Shapes>> },
}

impl<'a> Body<'a> {
    fn new(region: &'a Region, code: Option<Vectorisable<'a>>, plan: Plan, needs: Needs) -> Self {
        let Some(mut code) = code else { return Self::Scalar(&region.function) };
        code.coalesce(plan.axis, plan.width);
        let speculation = code.speculation(plan.width, !needs.has_frame_per_chunk);
        let fast = code.shapes(plan.axis, Some(&speculation));
        let has_guess = code.function.insts().any(|inst| fast.is_guessed(inst));
        speculation.advance(&mut code.function, &code.structure, |inst| fast.is_guessed(inst));
        let general = (has_guess || plan.has_remainder).then(|| code.shapes(plan.axis, None).into());
        Self::Vector { code: code.into(), fast: fast.into(), general }
    }
}

/// Where a run of work-items starts.
#[derive(Clone, Copy)]
struct Position {
    ids: [Value; 3],
    frame: Value,
    lane: Value,
}

struct Runner<'a> {
    group: &'a Group,
    body: &'a Body<'a>,
    args: Vec<Value>,
    hidden_at: usize,
}

impl Runner<'_> {
    fn for_each_row(&self, editor: &mut Editor, variables: &mut Variables) {
        let (axis, zero) = (usize::from(self.group.plan.axis), editor.constant(Type::I32, 0));
        let [inner, outer] = [[1, 2], [0, 2], [0, 1]][axis];
        let start = Position { ids: [zero; 3], frame: self.group.frame.frames, lane: zero };
        self.count(editor, start, outer, 1, |editor, at| {
            self.count(editor, at, inner, 1, |editor, at| match self.body {
                Body::Scalar(function) if self.group.plan.width == 1 => {
                    self.count(editor, at, axis, 1, |editor, at| {
                        self.scalar(editor, function, at);
                        self.next_frame(editor, at)
                    })
                }
                _ => self.count(editor, at, axis, self.group.plan.width, |editor, at| {
                    self.chunk(editor, variables, at);
                    self.next_frame(editor, at)
                }),
            })
        });
    }

    /// Loops along one dimension. The body, and the loop, give the next frame.
    fn count(
        &self,
        editor: &mut Editor,
        mut at: Position,
        dimension: usize,
        step: u16,
        body: impl FnOnce(&mut Editor, Position) -> Value,
    ) -> Value {
        let size = self.group.extents[dimension];
        if self.group.plan.is_flat[dimension] || editor.function.as_constant(size).is_some_and(|it| it <= step.into()) {
            return body(editor, at);
        }
        editor.repeat(&[at.ids[dimension], at.frame], |editor, carried| {
            (at.ids[dimension], at.frame) = (carried[0], carried[1]);
            let (frame, next) = (body(editor, at), editor.binary_const(Binary::Add, carried[0], step.into()));
            (editor.compare(Compare::SLt, next, size), smallvec![next, frame])
        })[1]
    }

    fn next_frame(&self, editor: &mut Editor, at: Position) -> Value {
        let Needs { frame_bytes, has_frame_per_chunk, .. } = self.group.needs;
        editor.ptr_offset(at.frame, if has_frame_per_chunk { frame_bytes as i64 } else { 0 })
    }

    fn chunk(&self, editor: &mut Editor, variables: &mut Variables, at: Position) {
        let Plan { axis, width, narrow_width, has_remainder, .. } = self.group.plan;
        let left = editor.binary(Binary::Sub, self.group.extents[usize::from(axis)], at.ids[usize::from(axis)]);
        let (code, fast, general) = match self.body {
            Body::Vector { code, fast, general } => (code, fast, general),
            Body::Scalar(function) => {
                return self.parts(editor, at, left, 1, |editor, at, _| self.scalar(editor, function, at));
            }
        };
        let (slow, done) = (editor.add_block(), editor.add_block());
        editor.function[slow].cold = true;
        let mut run = |editor: &mut Editor, shapes: &Shapes, at: Position, mask: Value| {
            let (args, queries) = (self.args_at(at), |editor: &mut Editor, query, dimension, ty| {
                self.query(editor, at, query, dimension, ty)
            });
            let site =
                Site { width: editor.ty(mask).lanes, mask, args: &args, queries: &queries, on_wrong_guess: slow };
            widen(editor, variables, &code.source(shapes), &site);
        };
        if has_remainder {
            let is_whole = editor.compare_const(Compare::SLt, left, width.into());
            let is_whole = editor.not(is_whole);
            editor.require(is_whole, slow);
        }
        let all = editor.constant(Type::BOOL.with_lanes(width), 1);
        run(editor, fast, at, all);
        editor.jump(done, &[]);
        if let Some(general) = general {
            editor.move_to(slow);
            self.parts(editor, at, left, narrow_width, |editor, at, left| {
                let lanes: Vec<u64> = (0..narrow_width.into()).collect();
                let lanes = editor.function.constant_lanes(Type::I32.with_lanes(narrow_width), &lanes);
                let left = if has_remainder { left } else { editor.constant(Type::I32, narrow_width.into()) };
                let left = editor.splat(narrow_width, left);
                let mask = editor.compare(Compare::SLt, lanes, left);
                run(editor, general, at, mask);
            });
            editor.jump(done, &[]);
        }
        editor.move_to(done);
    }

    /// Loops over a chunk, `step` work-items at a time. The body is also told how many are left in the row.
    fn parts(
        &self,
        editor: &mut Editor,
        at: Position,
        left: Value,
        step: u16,
        body: impl FnOnce(&mut Editor, Position, Value),
    ) {
        let Plan { axis, width, .. } = self.group.plan;
        if step == width {
            return body(editor, at, left);
        }
        let end = editor.binary_const(Binary::SMin, left, width.into());
        editor.repeat(&[at.lane], |editor, lane| {
            let mut at = Position { lane: lane[0], ..at };
            at.ids[usize::from(axis)] = editor.binary(Binary::Add, at.ids[usize::from(axis)], lane[0]);
            let left = editor.binary(Binary::Sub, left, lane[0]);
            body(editor, at, left);
            let next = editor.binary_const(Binary::Add, lane[0], step.into());
            (editor.compare(Compare::SLt, next, end), smallvec![next])
        });
    }

    fn args_at(&self, at: Position) -> Vec<Value> {
        let mut args = self.args.clone();
        args[self.hidden_at..][..4].copy_from_slice(&[at.frame, at.frame, self.group.frame.shared, at.lane]);
        args
    }

    /// Queries become parameters first, since only the caller can answer them.
    fn scalar(&self, editor: &mut Editor, function: &Function, at: Position) {
        let (mut function, mut args) = (function.clone(), self.args_at(at));
        rewrite(&mut function, |callee, inst| {
            let davit_ir::Op::WorkItem(query, dimension) = callee.function[inst].op else { return None };
            args.push(self.query(editor, at, query, dimension, callee.ty(inst)));
            Some(callee.function.add_param(Function::ENTRY, callee.ty(inst)))
        });
        splice(editor, &function, &args);
    }

    fn query(&self, editor: &mut Editor, at: Position, query: Query, dimension: u8, ty: Type) -> Value {
        let (local, group) = (at.ids[usize::from(dimension)], self.group.frame.group);
        let local = editor.resize(ty.scalar, false, local);
        let field = match query {
            Query::LocalId => return local,
            Query::LocalSize => return editor.resize(ty.scalar, false, self.group.sizes[usize::from(dimension)]),
            Query::GlobalId => GroupField::FirstId(dimension),
            Query::EnqueuedLocalSize => GroupField::EnqueuedSize(dimension),
            Query::GroupId => GroupField::Id(dimension),
            Query::GlobalSize => GroupField::GlobalSize(dimension),
            Query::GroupCount => GroupField::Count(dimension),
            Query::GlobalOffset => GroupField::Offset(dimension),
            Query::Dimensions => GroupField::Dimensions,
        };
        let value = field.load(editor, group, ty);
        if query == Query::GlobalId { editor.binary(Binary::Add, value, local) } else { value }
    }
}
