//! What a work-item's place in its group decides: its frame, its lane and the answers to its queries.

use davit_abi::{GroupField, Needs};
use davit_ir::{Binary, Block, Builder, Function, Inst, Op, Query, Type, Value};
use rustc_hash::FxHashMap;

use crate::group::bind::Frame;
use crate::group::regions::Region;
use crate::opt::Editor;
use crate::opt::copier::splice;
use crate::opt::rewrite::rewrite;
use crate::plan::Plan;

pub struct Group {
    pub plan: Plan,
    pub needs: Needs,
    pub frame: Frame,
    pub sizes: [Value; 3],
    /// How far the loops over work-items count.
    pub extents: [Value; 3],
    /// The position of the hidden parameters.
    pub hidden_at: usize,
    /// The fields of the group's record that answer the current region's queries.
    pub fields: FxHashMap<(Op, Type), Value>,
}

/// Where a run of work-items starts.
#[derive(Clone, Copy)]
pub struct Position {
    pub ids: [Value; 3],
    pub frame: Value,
    pub lane: Value,
}

impl Group {
    /// Runs some code as the group's first work-item, and returns the blocks that it fills.
    pub fn run_first(&self, editor: &mut Editor, function: &Function, args: &[Value]) -> Vec<Block> {
        let (start, block) = (self.start(editor), editor.add_block());
        editor.jump(block, &[]);
        editor.descend_to(block);
        self.scalar(editor, function, args, start)
    }

    pub fn start(&self, editor: &mut Editor) -> Position {
        let zero = editor.constant(Type::I32, 0);
        Position { ids: [zero; 3], frame: self.frame.frames, lane: zero }
    }

    /// The frame that is so many chunks after another.
    pub fn frame_after(&self, editor: &mut Editor, frame: Value, chunks: Value) -> Value {
        let Needs { frame_bytes, has_frame_per_chunk, .. } = self.needs;
        let chunks = editor.resize(Type::I64.scalar, false, chunks);
        let bytes = editor.binary_const(Binary::Mul, chunks, if has_frame_per_chunk { frame_bytes } else { 0 });
        editor.ptr_add(frame, bytes)
    }

    pub fn next_frame(&self, editor: &mut Editor, at: Position) -> Value {
        let one = editor.constant(Type::I32, 1);
        self.frame_after(editor, at.frame, one)
    }

    /// Where a work-item is, in the row that starts at `row`.
    pub fn in_row(&self, editor: &mut Editor, mut row: Position, id: Value) -> Position {
        let Plan { axis, width, .. } = self.plan;
        let chunks = editor.binary_const(Binary::LShr, id, width.ilog2().into());
        row.ids[usize::from(axis)] = id;
        let lane = editor.binary_const(Binary::And, id, u64::from(width) - 1);
        Position { frame: self.frame_after(editor, row.frame, chunks), lane, ..row }
    }

    pub fn args_at(&self, args: &[Value], at: Position) -> Vec<Value> {
        let mut args = args.to_vec();
        args[self.hidden_at..][..4].copy_from_slice(&[at.frame, at.frame, self.frame.shared, at.lane]);
        args
    }

    /// Queries become parameters first, since only the caller can answer them.
    pub fn scalar(&self, editor: &mut Editor, function: &Function, args: &[Value], at: Position) -> Vec<Block> {
        let (mut function, mut args) = (function.clone(), self.args_at(args, at));
        rewrite(&mut function, |callee, inst| {
            let Op::WorkItem(query, dimension) = callee.function[inst].op else { return None };
            args.push(self.query(editor, at, query, dimension, callee.ty(inst)));
            Some(callee.function.add_param(Function::ENTRY, callee.ty(inst)))
        });
        splice(editor, &function, &args).1
    }

    /// Loads what a region asks about the launch. In its loops, a load that only some chunks reach would stay there.
    pub fn load_fields(&mut self, editor: &mut Editor, region: &Region) {
        self.fields.clear();
        for function in region.control.iter().chain([&region.function]) {
            for &Inst { op, ty, .. } in function.insts().map(|inst| &function[inst]) {
                if let Op::WorkItem(query, dimension) = op
                    && let Some(field) = field_of(query, dimension)
                {
                    self.fields.entry((op, ty)).or_insert_with(|| field.load(editor, self.frame.group, ty));
                }
            }
        }
    }

    pub fn query(&self, editor: &mut Editor, at: Position, query: Query, dimension: u8, ty: Type) -> Value {
        let local = editor.resize(ty.scalar, false, at.ids[usize::from(dimension)]);
        let field = || self.fields[&(Op::WorkItem(query, dimension), ty)];
        match query {
            Query::LocalId => local,
            Query::LocalSize => editor.resize(ty.scalar, false, self.sizes[usize::from(dimension)]),
            Query::GlobalId => editor.binary(Binary::Add, field(), local),
            _ => field(),
        }
    }
}

fn field_of(query: Query, dimension: u8) -> Option<GroupField> {
    Some(match query {
        Query::LocalId | Query::LocalSize => return None,
        Query::GlobalId => GroupField::FirstId(dimension),
        Query::EnqueuedLocalSize => GroupField::EnqueuedSize(dimension),
        Query::GroupId => GroupField::Id(dimension),
        Query::GlobalSize => GroupField::GlobalSize(dimension),
        Query::GroupCount => GroupField::Count(dimension),
        Query::GlobalOffset => GroupField::Offset(dimension),
        Query::Dimensions => GroupField::Dimensions,
    })
}
