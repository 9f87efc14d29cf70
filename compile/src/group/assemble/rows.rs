//! The loops over a group's work-items that run one section.

use davit_ir::{Binary, Block, Builder, Compare, Edge, Type, Value};
use smallvec::smallvec;

use super::body::{Body, Fallback, Vector};
use super::guard::Guard;
use super::position::{Group, Position};
use super::sections::{Items, Section};
use super::span::{Row, Span};
use crate::opt::Editor;
use crate::opt::ssa::Variables;
use crate::vector::widen::{Site, Source, widen};

pub struct Runner<'a> {
    pub group: &'a Group,
    pub section: &'a Section,
    pub body: &'a Body<'a>,
    pub args: &'a [Value],
}

impl Runner<'_> {
    pub fn for_each_row(&self, editor: &mut Editor, variables: &mut Variables) {
        let (group, start) = (self.group, self.group.start(editor));
        let (axis, width) = (usize::from(group.plan.axis), group.plan.width);
        let ([inner, outer], is_whole) = ([[1, 2], [0, 2], [0, 1]][axis], self.section.guards.is_empty());
        self.count(editor, start, outer, 1, |editor, at| {
            self.count(editor, at, inner, 1, |editor, at| match (&self.body.vector, &self.body.scalar) {
                (Some(vector), _) if is_whole => self.count(editor, at, axis, width, |editor, at| {
                    let left = editor.binary(Binary::Sub, group.extents[axis], at.ids[axis]);
                    self.chunk(editor, variables, vector, at, left);
                    group.next_frame(editor, at)
                }),
                (_, Some(function)) if is_whole && width == 1 => self.count(editor, at, axis, 1, |editor, at| {
                    group.scalar(editor, function, self.args, at);
                    group.next_frame(editor, at)
                }),
                _ => self.part_of_row(editor, variables, at),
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

    /// Runs the work-items of a row that may pass the guards, and gives the next row's frame.
    fn part_of_row(&self, editor: &mut Editor, variables: &mut Variables, row: Position) -> Value {
        let (group, axis, done) = (self.group, usize::from(self.group.plan.axis), editor.add_block());
        let queries = &|editor: &mut Editor, place: u64, query, dimension, ty| {
            let mut at = row;
            at.ids[axis] = editor.constant(Type::I32, place);
            group.query(editor, at, query, dimension, ty)
        };
        let guarded = Row { section: self.section, args: self.args, queries };
        let span = guarded.span(editor, group.extents[axis], done);
        if matches!(self.section.items, Items::Seldom) {
            let cold = editor.add_block();
            editor.function[cold].cold = true;
            editor.jump(cold, &[]);
            editor.descend_to(cold);
        }
        let mut first = span.first;
        if let Some(vector) = &self.body.vector {
            first = self.in_vectors(editor, variables, vector, row, &span, done);
        }
        let has_any = editor.compare(Compare::SLt, first, span.end);
        if let Some(function) = self.body.scalar.as_ref().filter(|_| editor.function.as_constant(has_any) != Some(0)) {
            editor.require(has_any, done);
            let is_single = self.section.guards.iter().any(Guard::is_single);
            editor.repeat(&[first], |editor, id| {
                let at = self.position(editor, row, id[0]);
                group.scalar(editor, function, self.args, at);
                let next = span.step.after(editor, id[0]);
                let again = if is_single {
                    editor.constant(Type::BOOL, 0)
                } else {
                    editor.compare(Compare::SLt, next, span.end)
                };
                (again, smallvec![next])
            });
        }
        editor.jump(done, &[]);
        editor.move_to(done);
        let last = editor.binary_const(Binary::Add, group.extents[axis], u64::from(group.plan.width) - 1);
        let chunks = editor.binary_const(Binary::LShr, last, group.plan.width.ilog2().into());
        group.frame_after(editor, row.frame, chunks)
    }

    fn position(&self, editor: &mut Editor, row: Position, id: Value) -> Position {
        match self.section.items {
            Items::Rounds { .. } => Position { lane: id, ..row },
            _ => self.group.in_row(editor, row, id),
        }
    }

    /// Runs as much of a span as is worth vectors. Leaves by `done`, or gives the first id that is left.
    fn in_vectors(
        &self,
        editor: &mut Editor,
        variables: &mut Variables,
        vector: &Vector,
        row: Position,
        span: &Span,
        done: Block,
    ) -> Value {
        let (is_periodic, rest) = (self.section.guards.iter().any(Guard::is_periodic), editor.add_block());
        let left_from = editor.function.add_param(rest, Type::I32);
        let few = u64::from(vector.few);
        if is_periodic && few > 0 {
            let second = span.step.after(editor, span.first);
            let gap = editor.binary(Binary::Sub, second, span.first);
            let is_dense =
                editor.compare_const(Compare::SLt, gap, u64::from(self.group.plan.narrow_width).div_ceil(few));
            editor.require(is_dense, Edge::new(rest, &[span.first]));
        }
        let kept = if is_periodic { 0 } else { few.min(u64::from(vector.width) - 1) };
        let limit = editor.binary_const(Binary::Sub, span.end, kept);
        let has_enough = editor.compare(Compare::SLt, span.first, limit);
        editor.require(has_enough, Edge::new(rest, &[span.first]));
        let mut after = span.first;
        // Code that is never reached would still take time to make.
        if editor.function.as_constant(has_enough) != Some(0) {
            // A vector of work-items must lie within one frame.
            let alignment = if matches!(self.section.items, Items::Rounds { .. }) { 1 } else { vector.width };
            let start = editor.binary_const(Binary::And, span.first, u64::from(alignment).wrapping_neg());
            after = self.vectors(editor, variables, vector, row, [start, limit, span.end]);
        }
        if is_periodic {
            editor.jump(done, &[])
        } else {
            editor.jump(rest, &[after])
        }
        editor.move_to(rest);
        left_from
    }

    /// Runs vectors from `start` until one would start at `limit`, and gives that id. No lane passes `end`.
    fn vectors(
        &self,
        editor: &mut Editor,
        variables: &mut Variables,
        vector: &Vector,
        row: Position,
        [start, limit, end]: [Value; 3],
    ) -> Value {
        let width = u64::from(vector.width);
        let until = |editor: &mut Editor, limit: Value, run: &mut dyn FnMut(&mut Editor, Position, Value)| {
            editor.repeat(&[start], |editor, id| {
                let (at, left) = (self.position(editor, row, id[0]), editor.binary(Binary::Sub, end, id[0]));
                run(editor, at, left);
                let next = editor.binary_const(Binary::Add, id[0], width);
                (editor.compare(Compare::SLt, next, limit), smallvec![next])
            })[0]
        };
        if vector.has_guess || !vector.has_remainder {
            return until(editor, limit, &mut |editor, at, left| self.chunk(editor, variables, vector, at, left));
        }
        // With the short vector after the loop, all that is in the loop surely runs, and more can be moved out of it.
        let (last, done) = (editor.add_block(), editor.add_block());
        let [id, after] = [last, done].map(|block| editor.function.add_param(block, Type::I32));
        let first_short = editor.binary_const(Binary::Sub, end, width - 1);
        let has_whole = editor.compare(Compare::SLt, start, first_short);
        editor.require(has_whole, Edge::new(last, &[start]));
        let next = until(editor, first_short, &mut |editor, at, _| self.whole(editor, variables, vector, at, done));
        editor.jump(last, &[next]);
        editor.move_to(last);
        let has_enough = editor.compare(Compare::SLt, id, limit);
        editor.require(has_enough, Edge::new(done, &[id]));
        let (at, left) = (self.position(editor, row, id), editor.binary(Binary::Sub, end, id));
        self.masked(editor, variables, vector, at, left);
        editor.jump(done, &[end]);
        editor.move_to(done);
        after
    }

    /// Runs a vector's worth of the work-items that are `left`.
    fn chunk(&self, editor: &mut Editor, variables: &mut Variables, vector: &Vector, at: Position, left: Value) {
        let (slow, done) = (editor.add_block(), editor.add_block());
        editor.function[slow].cold = true;
        if vector.has_remainder {
            let is_short = editor.compare_const(Compare::SLt, left, vector.width.into());
            let is_whole = editor.not(is_short);
            editor.require(is_whole, slow);
        }
        self.whole(editor, variables, vector, at, slow);
        editor.jump(done, &[]);
        editor.move_to(slow);
        self.masked(editor, variables, vector, at, left);
        editor.jump(done, &[]);
        editor.move_to(done);
    }

    fn whole(
        &self,
        editor: &mut Editor,
        variables: &mut Variables,
        vector: &Vector,
        at: Position,
        on_wrong_guess: Block,
    ) {
        let all = editor.constant(Type::BOOL.with_lanes(vector.width), 1);
        self.widen(editor, variables, &vector.code.source(&vector.fast), at, all, on_wrong_guess);
    }

    /// Runs the copy that guesses nothing, if it can be needed.
    fn masked(&self, editor: &mut Editor, variables: &mut Variables, vector: &Vector, at: Position, left: Value) {
        let narrow_width = self.group.plan.narrow_width;
        let general = match &vector.fallback {
            Some(Fallback::Masked(general)) => general,
            Some(Fallback::Alone(function)) => {
                return self.parts(editor, at, left, [vector.width, 1], |editor, at, _| {
                    _ = self.group.scalar(editor, function, self.args, at)
                });
            }
            None => return,
        };
        self.parts(editor, at, left, [vector.width, narrow_width], |editor, at, left| {
            let lanes: Vec<u64> = (0..narrow_width.into()).collect();
            let lanes = editor.function.constant_lanes(Type::I32.with_lanes(narrow_width), &lanes);
            let left = if vector.has_remainder { left } else { editor.constant(Type::I32, narrow_width.into()) };
            let left = editor.splat(narrow_width, left);
            let (mask, never) = (editor.compare(Compare::SLt, lanes, left), editor.block());
            self.widen(editor, variables, &vector.code.source(general), at, mask, never);
        });
    }

    fn widen(
        &self,
        editor: &mut Editor,
        variables: &mut Variables,
        source: &Source,
        at: Position,
        mask: Value,
        on_wrong_guess: Block,
    ) {
        let args = &self.group.args_at(self.args, at);
        let queries = &|editor: &mut Editor, query, dimension, ty| self.group.query(editor, at, query, dimension, ty);
        let site = Site { width: editor.ty(mask).lanes, mask, args, queries, on_wrong_guess };
        widen(editor, variables, source, &site);
    }

    /// Loops over `width` work-items, `step` at a time. The body is also told how many are left in the row.
    fn parts(
        &self,
        editor: &mut Editor,
        at: Position,
        left: Value,
        [width, step]: [u16; 2],
        body: impl FnOnce(&mut Editor, Position, Value),
    ) {
        let axis = self.group.plan.axis;
        if step == width {
            return body(editor, at, left);
        }
        let end = editor.binary_const(Binary::SMin, left, width.into());
        let zero = editor.constant(Type::I32, 0);
        editor.repeat(&[zero], |editor, lane| {
            let mut at = Position { lane: editor.binary(Binary::Add, at.lane, lane[0]), ..at };
            at.ids[usize::from(axis)] = editor.binary(Binary::Add, at.ids[usize::from(axis)], lane[0]);
            let left = editor.binary(Binary::Sub, left, lane[0]);
            body(editor, at, left);
            let next = editor.binary_const(Binary::Add, lane[0], step.into());
            (editor.compare(Compare::SLt, next, end), smallvec![next])
        });
    }
}
