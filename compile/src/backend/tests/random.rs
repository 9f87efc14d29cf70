//! Seeded programs that mix data movement, masks, memory and control flow, against the interpreter.

use davit_ir::Scalar::{Bool, F32, F64, I8, I16, I32, I64};
use davit_ir::{
    Access, Binary, Builder, Cast, Compare, Cursor, Edge, Function, Module, Op, Scalar, Space, Terminator, Type, Value,
};

use super::operations::{Signature, signatures};
use super::{Random, agrees_with_interpreter, has_avx512, is_emulated};

const LANES: [Scalar; 8] = [Bool, I8, I16, I32, I32, I64, F32, F64];
const COUNTS: [u16; 10] = [1, 1, 2, 3, 4, 5, 8, 8, 16, 32];
const MAX_DEPTH: u32 = 2;
const MAX_LANES: u16 = 128;
/// Accesses start within this many bytes, and are no longer than it.
const WINDOW: usize = 2048;
const GLOBAL: Access = Access::new(Space::Global, false);

struct Generator<'a> {
    at: Cursor<'a>,
    random: Random,
    signatures: &'a [Signature],
    /// The values that dominate the cursor.
    pool: Vec<Value>,
    input: Value,
    output: Value,
    written: usize,
    /// Most values have this many lanes, so that they can be combined.
    count: u16,
    /// Whether to make blocks so long, with so many values alive, that the back end treats them differently.
    is_crowded: bool,
}

impl Generator<'_> {
    fn any_type(&mut self) -> Type {
        let other = self.random.pick(&COUNTS);
        Type::new(self.random.pick(&LANES), self.random.pick(&[self.count, self.count, 1, other]))
    }

    fn memory_type(&mut self) -> Type {
        let ty = self.any_type();
        if ty.scalar == Bool { ty.with_scalar(I32) } else { ty }
    }

    fn recent(&mut self) -> Value {
        self.pool[self.pool.len() - 1 - self.random.below(self.pool.len().min(4))]
    }

    fn pointer(&mut self, base: Value) -> Value {
        let mut pointer = base;
        if self.random.below(4) == 0 {
            let index = self.value(Type::I64);
            let index = self.at.binary_const(Binary::And, index, 31);
            let index = self.at.binary_const(Binary::Add, index, self.random.below(3) as u64);
            let bytes = self.at.binary_const(Binary::Mul, index, self.random.pick(&[1, 2, 4, 8, 12]));
            pointer = self.at.ptr_add(pointer, bytes);
        }
        self.at.ptr_offset(pointer, self.random.below(WINDOW / 2) as i64)
    }

    fn fresh(&mut self, ty: Type) -> Value {
        match self.random.below(8) {
            0 => self.at.constant(ty, self.random.lane(ty.scalar)),
            1 => {
                let lanes: Vec<_> = (0..ty.lanes).map(|_| self.random.lane(ty.scalar)).collect();
                self.at.function.constant_lanes(ty, &lanes)
            }
            2 if ty.is_vector() => {
                let scalar = self.value(ty.lane());
                self.at.splat(ty.lanes, scalar)
            }
            _ if ty.scalar == Bool => {
                let lane = self.random.pick(&[I8, I16, I32, I32, I64]);
                let x = self.value(ty.with_scalar(lane));
                self.at.compare_const(self.random.pick(&[Compare::Ne, Compare::SLt, Compare::Eq]), x, 0)
            }
            _ => {
                let base = self.random.pick(&[self.input, self.output]);
                let pointer = self.pointer(base);
                self.at.load(ty, GLOBAL, pointer)
            }
        }
    }

    fn value(&mut self, ty: Type) -> Value {
        let skipped = self.random.pick(if self.is_crowded { &[0, 1, 3, 7, 12] } else { &[0, 0, 0, 1, 1, 2, 5] });
        let found = self.pool.iter().rev().filter(|&&value| self.at.ty(value) == ty).nth(skipped).copied();
        found.unwrap_or_else(|| {
            let value = self.fresh(ty);
            self.pool.push(value);
            value
        })
    }

    fn arithmetic(&mut self) -> Value {
        let recent = self.recent();
        let ty = self.at.ty(recent);
        let choices: Vec<_> = self.signatures.iter().filter(|(_, from, _)| from[0] == ty.scalar).collect();
        let (op, from, to) = self.random.pick(&choices);
        let lanes = if *op == Op::Select && !ty.is_vector() { self.any_type().lanes } else { ty.lanes };
        let mut args = vec![recent];
        args.extend(from[1..].iter().map(|&lane| self.value(Type::new(lane, lanes))));
        if *op == Op::Fma {
            let negated = self.random.below(3);
            args[negated] = self.at.unary(davit_ir::Unary::FNeg, args[negated]);
        }
        let result = self.at.emit(*op, Type::new(*to, lanes), &args);
        if !to.is_float() || *op == Op::Select {
            return result;
        }
        // A NaN's bits are not specified.
        let (is_number, one) = (self.at.compare(Compare::FEq, result, result), self.at.float(self.at.ty(result), 1.0));
        self.at.select(is_number, result, one)
    }

    fn movement(&mut self) -> Value {
        let x = self.recent();
        let ty = self.at.ty(x);
        let lane = self.random.below(ty.lanes.into()) as u16;
        match self.random.below(9) {
            0 if ty.lanes < MAX_LANES / 4 => {
                let mut parts = vec![x];
                for _ in 0..=self.random.below(3) {
                    let other = self.random.pick(&[ty, ty, ty.lane()]);
                    parts.push(self.value(other));
                }
                self.at.concat(&parts)
            }
            1 => self.at.extract(x, lane),
            2 => self.at.slice(x, lane, 1 + self.random.below((ty.lanes - lane).into()) as u16),
            3 => {
                let scalar = self.value(ty.lane());
                self.at.insert(x, lane, scalar)
            }
            4 | 5 if ty.is_vector() => {
                let (y, step) = (self.value(ty), self.random.below(5));
                let (count, range) = (self.any_type().lanes, usize::from(ty.lanes) << self.random.below(2));
                let pick =
                    |to| if step == 0 { self.random.below(range) } else { (usize::from(lane) + to * step) % range };
                let picks: Vec<_> = (0..count.into()).map(pick).map(|pick| pick as u64).collect();
                self.at.shuffle(x, y, &picks)
            }
            6 if ty.scalar == Bool && ty.is_vector() && ty.lanes <= 64 => {
                let (op, ty) =
                    self.random.pick(&[(Op::Any, Type::BOOL), (Op::All, Type::BOOL), (Op::MaskBits, Type::I64)]);
                self.at.emit(op, ty, &[x])
            }
            6 | 7 if ty.scalar != Bool => {
                let to = self.memory_type().scalar;
                let lanes = (ty.bytes() / to.bytes()) as u16;
                if ty.bytes().is_multiple_of(to.bytes()) && lanes <= MAX_LANES {
                    self.at.bitcast(Type::new(to, lanes), x)
                } else {
                    x
                }
            }
            _ => self.transpose(),
        }
    }

    /// Records to columns, or columns to records.
    fn transpose(&mut self) -> Value {
        let column = self.any_type();
        let columns = self.random.pick(&[2, 3, 4, 8, 16]);
        let whole = column.with_lanes(column.lanes * columns);
        if !column.is_vector() || whole.lanes > MAX_LANES {
            return self.value(column);
        }
        if self.random.below(2) == 0 {
            let parts: Vec<_> = (0..columns).map(|_| self.value(column)).collect();
            let joined = self.at.concat(&parts);
            return self.at.emit(Op::Transpose(column.lanes), whole, &[joined]);
        }
        let records = self.value(whole);
        let transposed = self.at.emit(Op::Transpose(columns), whole, &[records]);
        self.at.slice(transposed, self.random.below(columns.into()) as u16 * column.lanes, column.lanes)
    }

    fn memory(&mut self) {
        let ty = self.memory_type();
        let (pointer, mask_ty) = (self.pointer(self.output), ty.with_scalar(Bool));
        let masks = [self.value(mask_ty), self.at.constant(mask_ty, 1)];
        let mask = masks[usize::from(self.random.below(3) == 0)];
        let loaded = match self.random.below(5) {
            0 => {
                let value = self.value(ty);
                return self.at.store(GLOBAL, pointer, value);
            }
            _ if !ty.is_vector() => return,
            1 => {
                let value = self.value(ty);
                self.at.emit(Op::MaskedStore(GLOBAL), Type::VOID, &[pointer, value, mask]);
                return;
            }
            2 => self.at.emit(Op::MaskedLoad(GLOBAL), ty, &[pointer, mask]),
            kind => {
                let index_lane = self.random.pick(&[I32, I32, I64]);
                let indices = self.value(ty.with_scalar(index_lane));
                let indices = self.at.binary_const(Binary::And, indices, 31);
                let mut indices = self.at.binary_const(Binary::Sub, indices, 8);
                if self.random.below(4) == 0 && ty.lanes <= 32 {
                    let rising: Vec<_> = (0..ty.lanes.into()).collect();
                    indices = self.at.function.constant_lanes(ty.with_scalar(index_lane), &rising);
                }
                let (base, scale) = (self.at.ptr_offset(pointer, 128), self.random.pick(&[1, 4, 8, 12, 16]));
                let ty = ty.with_lanes(ty.lanes * self.random.pick(&[1, 1, 2, 3, 4]));
                if kind == 3 {
                    let value = self.value(ty);
                    self.at.emit(Op::Scatter { access: GLOBAL, scale }, Type::VOID, &[base, indices, value, mask]);
                    return;
                }
                self.at.emit(Op::Gather { access: GLOBAL, scale }, ty, &[base, indices, mask])
            }
        };
        let loaded_ty = self.at.ty(loaded);
        let picks: Vec<_> = (0..loaded_ty.lanes).map(|lane| u64::from(lane / (loaded_ty.lanes / ty.lanes))).collect();
        let (mask, zero) = (self.at.shuffle(mask, mask, &picks), self.at.constant(loaded_ty, 0));
        let defined = self.at.select(mask, loaded, zero);
        self.keep(defined);
    }

    fn keep(&mut self, value: Value) {
        self.pool.push(value);
        if self.random.below(3) == 0 {
            self.record(value);
        }
    }

    fn record(&mut self, mut value: Value) {
        if self.at.ty(value).scalar == Bool {
            value = self.at.cast(Cast::ZExt, self.random.pick(&[I8, I32]), value);
        }
        let pointer = self.at.ptr_offset(self.output, self.written as i64);
        self.at.store(GLOBAL, pointer, value);
        self.written += self.at.ty(value).bytes() as usize;
    }

    fn values(&mut self, types: &[Type]) -> Vec<Value> {
        types.iter().map(|&ty| self.value(ty)).collect()
    }

    /// A conditional or a loop, around which a few values flow.
    fn control(&mut self, depth: u32) {
        let mut types: Vec<_> = (0..self.random.below(5)).map(|_| self.any_type()).collect();
        let [body, after] = [(); 2].map(|()| self.at.function.add_block());
        let (before, condition, is_loop) = (self.values(&types), self.value(Type::BOOL), self.random.below(2) == 0);
        let (dominating, results) =
            (self.pool.len(), types.iter().map(|&ty| self.at.function.add_param(after, ty)).collect::<Vec<_>>());
        self.at.function[body].cold = self.random.below(4) == 0;
        if is_loop {
            let rounds = self.at.constant(Type::I32, 3);
            self.at.jump(body, &[&before[..], &[rounds]].concat());
            types.push(Type::I32);
            self.pool.extend(types.iter().map(|&ty| self.at.function.add_param(body, ty)));
        } else {
            self.at.branch(condition, body, Edge::new(after, &before));
        }
        self.at.block = body;
        if self.is_crowded {
            self.steps(120, MAX_DEPTH);
        }
        self.steps(6, depth + 1);
        let next = self.values(&types[..before.len()]);
        if let Some(&rounds) = self.at.function[body].params.last() {
            let rounds = self.at.binary_const(Binary::Sub, rounds, 1);
            let again = self.at.compare_const(Compare::Ne, rounds, 0);
            self.at.branch(again, Edge::new(body, &[&next[..], &[rounds]].concat()), Edge::new(after, &next));
        } else {
            self.at.jump(after, &next);
            self.pool.truncate(dominating);
        }
        self.at.block = after;
        results.into_iter().for_each(|result| self.keep(result));
    }

    fn steps(&mut self, count: usize, depth: u32) {
        for _ in 0..count {
            let value = match self.random.below(12) {
                0 if depth < MAX_DEPTH => return self.control(depth),
                1 => {
                    self.memory();
                    continue;
                }
                2 => {
                    let ty = self.any_type();
                    self.value(ty)
                }
                3..=6 => self.movement(),
                _ => self.arithmetic(),
            };
            self.keep(value);
        }
    }
}

fn check(seed: u64, signatures: &[Signature]) {
    let mut function = Function::new(format!("seed_{seed}"), &[Type::PTR; 2], Type::VOID);
    let (input, output, mut random) = (function.params()[0], function.params()[1], Random(seed));
    let (at, count) = (Cursor::new(&mut function, Function::ENTRY), random.pick(&COUNTS));
    let (pool, is_crowded) = (Vec::new(), seed % 10 == 9);
    let mut generator =
        Generator { at, random, signatures, pool, input, output, written: 2 * WINDOW, count, is_crowded };
    generator.value(Type::new(I32, count));
    (0..=seed % 6).for_each(|_| generator.steps(8, 0));
    for _ in 0..=seed % 7 * 3 {
        let value = generator.random.pick(&generator.pool);
        generator.record(value);
    }
    generator.at.terminate(Terminator::Return(None));
    let Generator { mut random, written, .. } = generator;
    let inputs = [I8, I32, F32].map(|lane| {
        let size = lane.bytes() as usize;
        (0..2 * WINDOW / size).flat_map(|_| random.lane(lane).to_le_bytes().into_iter().take(size)).collect()
    });
    let mut module = Module::default();
    module.functions.push(function);
    agrees_with_interpreter(&module, &inputs, written);
}

/// `BACKEND_TEST_SEEDS` asks for a longer run.
#[test]
fn random_programs_match_the_interpreter() {
    let usual = if is_emulated() {
        10
    } else if has_avx512() {
        100
    } else {
        200
    };
    let seeds = std::env::var("BACKEND_TEST_SEEDS").map_or(usual, |seeds| seeds.parse().unwrap());
    let signatures = signatures();
    (0..seeds).for_each(|seed| check(seed, &signatures));
}
