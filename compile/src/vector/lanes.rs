//! Instructions for many work-items at once. A varying vector holds each work-item's components together.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, SecondaryMap};
use davit_ir::{Binary, Builder, Function, Op, Query, Type, Value, Values};

use super::shapes::{Shape, Shapes};
use crate::opt::Editor;
use crate::opt::copier::copy_constant;

/// Emits a work-item query for the first lane.
pub type Queries<'a> = &'a dyn Fn(&mut Editor, Query, u8, Type) -> Value;

pub struct Lanes<'a, 'f> {
    pub editor: &'a mut Editor<'f>,
    pub source: &'a Function,
    pub shapes: &'a Shapes,
    pub width: u16,
    pub queries: Queries<'a>,
    /// The source's values that anything uses.
    pub used: EntitySet<Value>,
    /// What each of the source's values became: all its lanes if it is varying, and the first if not.
    pub values: SecondaryMap<Value, PackedOption<Value>>,
}

impl Lanes<'_, '_> {
    pub fn widened(&self, ty: Type) -> Type {
        ty.with_lanes(ty.lanes * self.width)
    }

    /// The type that a source value is held in.
    pub fn held_type(&self, value: Value) -> Type {
        let ty = self.source.ty(value);
        if self.shapes.of(value) == Shape::Varying { self.widened(ty) } else { ty }
    }

    /// The first lane of a strided value.
    pub fn held(&mut self, value: Value) -> Value {
        self.values[value].expand().unwrap_or_else(|| copy_constant(self.source, self.editor.function, value))
    }

    /// `value`, in the form that `param` is held in.
    pub fn passed_to(&mut self, param: Value, value: Value) -> Value {
        if self.shapes.of(param) == Shape::Varying { self.all(value) } else { self.held(value) }
    }

    /// Every lane of any value.
    pub fn all(&mut self, value: Value) -> Value {
        let (held, ty) = (self.held(value), self.source.ty(value));
        let Shape::Strided(stride) = self.shapes.of(value) else { return held };
        if ty.is_vector() {
            return self.editor.concat(&vec![held; self.width.into()]);
        }
        let copies = self.editor.splat(self.width, held);
        if stride == 0 {
            return copies;
        }
        let steps = self.steps(ty.as_int(), stride);
        if ty == Type::PTR {
            self.editor.ptr_add(copies, steps)
        } else {
            self.editor.binary(Binary::Add, copies, steps)
        }
    }

    /// The constant `0, stride, 2 * stride, …`.
    pub fn steps(&mut self, ty: Type, stride: i64) -> Value {
        let steps: Vec<u64> = (0..self.width).map(|lane| stride.wrapping_mul(lane.into()) as u64).collect();
        self.editor.function.constant_lanes(self.widened(ty), &steps)
    }

    /// Repeats each lane, once for each of a vector's components.
    pub fn repeat_each(&mut self, lanes: Value, components: u16) -> Value {
        let picks = self.picks(components, |item, _| item);
        self.editor.shuffle(lanes, lanes, &picks)
    }

    pub fn picks(&self, components: u16, pick: impl Fn(u64, u64) -> u64) -> Vec<u64> {
        let components = u64::from(components);
        (0..components * u64::from(self.width)).map(|at| pick(at / components, at % components)).collect()
    }

    /// Keeps `old` in the lanes that `mask` leaves out.
    pub fn blend(&mut self, mask: Value, new: Value, old: Value) -> Value {
        let mask = self.repeat_each(mask, self.editor.ty(new).lanes / self.width);
        self.editor.select(mask, new, old)
    }

    /// Emits an instruction once, for the first lane.
    pub fn once(&mut self, value: Value) -> Value {
        let inst = &self.source[value];
        let args: Values = inst.args.iter().map(|&arg| self.held(arg)).collect();
        match inst.op {
            Op::WorkItem(query, dimension) => (self.queries)(self.editor, query, dimension, inst.ty),
            Op::Shuffle(picks) => self.editor.shuffle(args[0], args[1], &self.source[picks]),
            op => self.editor.emit(op, inst.ty, &args),
        }
    }

    /// Emits a pure instruction for every lane.
    pub fn for_all(&mut self, value: Value) -> Value {
        let inst = &self.source[value];
        let from = u64::from(self.source.ty(inst.args[0]).lanes);
        if inst.op == Op::Select && self.shapes.is_uniform(inst.args[0]) && from == 1 {
            let (condition, x, y) = (self.held(inst.args[0]), self.all(inst.args[1]), self.all(inst.args[2]));
            return self.editor.select(condition, x, y);
        }
        let args: Values = inst.args.iter().map(|&arg| self.all(arg)).collect();
        let (components, width) = (inst.ty.lanes, u64::from(self.width));
        match inst.op {
            Op::Select if from == 1 => self.blend(args[0], args[1], args[2]),
            Op::Splat => self.repeat_each(args[0], components),
            Op::Extract(component) if components == 1 => self.component(args[0], component),
            Op::Extract(first) => {
                let picks = self.picks(components, |item, at| item * from + u64::from(first) + at);
                self.editor.shuffle(args[0], args[0], &picks)
            }
            Op::Shuffle(list) => {
                let list = &self.source[list];
                let pick = |item, at| list[at as usize] / from * from * width + item * from + list[at as usize] % from;
                self.editor.shuffle(args[0], args[1], &self.picks(components, pick))
            }
            Op::Insert(replaced) => {
                let copies = self.repeat_each(args[1], components);
                let pick = |item, at| u64::from(at == u64::from(replaced)) * from * width + item * from + at;
                self.editor.shuffle(args[0], copies, &self.picks(components, pick))
            }
            Op::Concat => {
                let columns: Vec<Value> = args.iter().flat_map(|&part| self.components(part)).collect();
                let columns = self.editor.concat(&columns);
                self.editor.emit(Op::Transpose(self.width), self.widened(inst.ty), &[columns])
            }
            Op::Any | Op::All => {
                let join = if inst.op == Op::Any { Binary::Or } else { Binary::And };
                let columns = self.components(args[0]);
                columns[1..].iter().fold(columns[0], |all, &next| self.editor.binary(join, all, next))
            }
            op => self.editor.emit(op, self.widened(inst.ty), &args),
        }
    }

    /// One component of every work-item's vector.
    pub fn component(&mut self, rows: Value, component: u16) -> Value {
        let ty = self.editor.ty(rows);
        let columns = self.editor.emit(Op::Transpose(ty.lanes / self.width), ty, &[rows]);
        self.editor.slice(columns, component * self.width, self.width)
    }

    pub fn components(&mut self, rows: Value) -> Vec<Value> {
        (0..self.editor.ty(rows).lanes / self.width).map(|component| self.component(rows, component)).collect()
    }
}
