//! Legal code to Cranelift's IR.

mod aarch64;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, Opcode, Value, types};
use cranelift_codegen::isa::CallConv;
use cranelift_entity::{EntityRef, SecondaryMap};
use davit_ir::Scalar::{Bool, F32, F64, I8, I16, I32, I64, Ptr};
use davit_ir::{Atomic, Binary, Compare, Scalar, Type, Unary};
use davit_target::x86::Feature;
use davit_target::{Architecture, Target};
use rustc_hash::FxHashSet;

use super::internal;
use crate::Error;
use crate::backend::legal::{BLOCK_BYTES, Code, Exit, Label, Memory, Node, Op, Reg, repeat, vector};

/// A constant's register is reused for this many instructions.
const CONSTANT_REACH: usize = 6;
const ACCESS: MemFlagsData = MemFlagsData::new().with_notrap();
const LITTLE_ENDIAN: MemFlagsData = MemFlagsData::new().with_endianness(clif::Endianness::Little);

/// Each instruction's source location is the number of the node that it stands for.
pub fn translate(code: &Code, target: Target, function: &mut clif::Function) -> Result<(), Error> {
    let mut translator = Translator {
        code,
        target,
        at: FuncCursor::new(function),
        values: SecondaryMap::new(),
        remaining: code.uses.clone(),
        carried: FxHashSet::default(),
        last_constant: None,
    };
    translator.function()
}

fn clif_type(ty: Type) -> clif::Type {
    let lane = match ty.scalar {
        Bool | I8 => types::I8,
        I16 => types::I16,
        I32 => types::I32,
        I64 | Ptr => types::I64,
        F32 => types::F32,
        F64 => types::F64,
    };
    lane.by(ty.lanes.into()).unwrap_or(lane)
}

/// Integers are passed as whole registers, so that caller and callee agree whatever their types.
fn passed(ty: Type) -> Type {
    if ty.scalar.is_float() { ty } else { Type::I64 }
}

fn signature(params: impl Iterator<Item = Type>, result: Type) -> clif::Signature {
    let param = |ty| clif::AbiParam::new(clif_type(passed(ty)));
    let returns = (!result.is_void()).then(|| param(result)).into_iter().collect();
    clif::Signature { params: params.map(param).collect(), returns, call_conv: CallConv::SystemV }
}

fn block(label: Label) -> clif::Block {
    clif::Block::new(label.index())
}

fn block_of(lane: Scalar) -> Type {
    vector(lane, BLOCK_BYTES)
}

fn unary_opcode(op: Unary) -> Opcode {
    match op {
        Unary::Abs => Opcode::Iabs,
        Unary::Clz => Opcode::Clz,
        Unary::Ctz => Opcode::Ctz,
        Unary::Popcount => Opcode::Popcnt,
        Unary::FNeg => Opcode::Fneg,
        Unary::FAbs => Opcode::Fabs,
        Unary::Sqrt => Opcode::Sqrt,
        Unary::Floor => Opcode::Floor,
        Unary::Ceil => Opcode::Ceil,
        Unary::RoundToZero => Opcode::Trunc,
        Unary::RoundToEven => Opcode::Nearest,
        Unary::RoughRecip | Unary::RoughRsqrt => unreachable!("the legaliser divides instead"),
    }
}

fn binary_opcode(op: Binary) -> Opcode {
    match op {
        Binary::Add | Binary::AddNsw => Opcode::Iadd,
        Binary::Sub | Binary::SubNsw => Opcode::Isub,
        Binary::Mul | Binary::MulNsw => Opcode::Imul,
        Binary::SMulHi => Opcode::Smulhi,
        Binary::UMulHi => Opcode::Umulhi,
        Binary::SDiv => Opcode::Sdiv,
        Binary::UDiv => Opcode::Udiv,
        Binary::SRem => Opcode::Srem,
        Binary::URem => Opcode::Urem,
        Binary::And => Opcode::Band,
        Binary::Or => Opcode::Bor,
        Binary::Xor => Opcode::Bxor,
        Binary::Shl => Opcode::Ishl,
        Binary::LShr => Opcode::Ushr,
        Binary::AShr => Opcode::Sshr,
        Binary::Rotl => Opcode::Rotl,
        Binary::SMin => Opcode::Smin,
        Binary::SMax => Opcode::Smax,
        Binary::UMin => Opcode::Umin,
        Binary::UMax => Opcode::Umax,
        Binary::FAdd => Opcode::Fadd,
        Binary::FSub => Opcode::Fsub,
        Binary::FMul => Opcode::Fmul,
        Binary::FDiv => Opcode::Fdiv,
        Binary::FMin => Opcode::Fmin,
        Binary::FMax => Opcode::Fmax,
    }
}

struct Translator<'a> {
    code: &'a Code,
    target: Target,
    at: FuncCursor<'a>,
    values: SecondaryMap<Reg, Option<Value>>,
    /// The uses of each value that are not yet translated.
    remaining: SecondaryMap<Reg, u32>,
    /// Parameters, and the values that can take over their registers.
    carried: FxHashSet<Reg>,
    /// The last vector constant, which the parts of a wide value share.
    last_constant: Option<(Reg, Value, usize)>,
}

impl Translator<'_> {
    fn is_x86(&self) -> bool {
        self.target.architecture == Architecture::X86
    }

    /// Whether vector instructions have SSE's encoding, with two operands and aligned memory.
    fn is_sse(&self) -> bool {
        self.is_x86() && !self.target.features.contains(Feature::Avx)
    }

    fn function(&mut self) -> Result<(), Error> {
        let (code, func) = (self.code, &mut *self.at.func);
        let entry = code.order[0];
        func.signature = signature(code.runs[entry].params.iter().map(|&param| code.nodes[param].ty), code.result);
        for slot in code.slots.values() {
            func.create_sized_stack_slot(clif::StackSlotData::new(
                clif::StackSlotKind::ExplicitSlot,
                slot.bytes as u32,
                4,
            ));
        }
        for (label, run) in &code.runs {
            let block = func.dfg.make_block();
            for &param in &run.params {
                let ty = code.nodes[param].ty;
                let ty = clif_type(if label == entry { passed(ty) } else { ty });
                self.values[param] = Some(func.dfg.append_block_param(block, ty));
            }
        }
        for &label in &code.order {
            let run = &code.runs[label];
            self.at.func.layout.append_block(block(label));
            if run.cold {
                self.at.func.layout.set_cold(block(label));
            }
            self.at.goto_bottom(block(label));
            self.last_constant = None;
            self.carried.extend(run.params.iter().copied());
            for &reg in &run.nodes {
                let node = self.order_operands(reg);
                self.at.set_srcloc(clif::SourceLoc::new(reg.as_u32()));
                self.values[reg] = if self.is_x86() { self.node(&node) } else { self.aarch64_node(&node) }?;
            }
            self.at.set_srcloc(clif::SourceLoc::new(code.nodes.len() as u32 + label.as_u32()));
            self.exit(&run.exit);
        }
        Ok(())
    }

    /// Without AVX an instruction overwrites its first operand, so that should be one that is no longer needed, and
    /// best of all one whose register the result must return to at the end of a loop.
    fn order_operands(&mut self, reg: Reg) -> Node {
        let mut node = self.code.nodes[reg].clone();
        node.args.iter().for_each(|&arg| self.remaining[arg] -= 1);
        let rank = |arg: Reg| {
            let is_spent = self.remaining[arg] == 0 && !self.code.nodes[arg].op.is_constant();
            (is_spent, is_spent && self.carried.contains(&arg))
        };
        let is_free = node.is_in_vector_register() && self.is_sse();
        if is_free
            && matches!(node.op, Op::Binary(op) if op.is_commutative())
            && rank(node.args[1]) > rank(node.args[0])
        {
            node.args.swap(0, 1);
        }
        if node.args.first().is_some_and(|&arg| rank(arg).1) {
            self.carried.insert(reg);
        }
        node
    }

    fn exit(&mut self, exit: &Exit) {
        match exit {
            Exit::Jump(to, args) => {
                let pairs = self.code.runs[*to].params.iter().zip(args);
                let args: Vec<_> =
                    pairs.map(|(&param, &arg)| self.get(arg, self.code.nodes[param].ty).into()).collect();
                self.at.ins().jump(block(*to), &args)
            }
            &Exit::Branch(condition, [if_true, if_false]) => {
                let condition = self.get(condition, Type::BOOL);
                self.at.ins().brif(condition, block(if_true), &[], block(if_false), &[])
            }
            Exit::Table(index, targets) => {
                let calls: Vec<_> = targets.iter().map(|&to| self.at.func.dfg.block_call(block(to), &[])).collect();
                let table = self.at.func.create_jump_table(clif::JumpTableData::new(calls[0], &calls[..]));
                let index = self.get(*index, Type::I32);
                self.at.ins().br_table(index, table)
            }
            Exit::Return(value) => {
                let value = value.map(|value| self.get(value, passed(self.code.result)));
                self.at.ins().return_(value.as_slice())
            }
        };
    }

    /// A value as this type. Constants are made near each use, since loading one is cheaper than spilling for it.
    fn get(&mut self, reg: Reg, ty: Type) -> Value {
        if let Some(value) = self.values[reg] {
            return self.coerce(value, ty);
        }
        if let Op::SlotAddr(slot) = self.code.nodes[reg].op {
            let address = self.at.ins().stack_addr(types::I64, clif::StackSlot::new(slot.index()), 0);
            return self.coerce(address, ty);
        }
        if ty.is_vector() {
            let now = self.at.func.dfg.num_insts();
            let value = match self.last_constant {
                Some((last, value, made_at)) if last == reg && now - made_at <= CONSTANT_REACH => value,
                _ => self.vector_constant(&self.code.constant_bytes(reg, BLOCK_BYTES).unwrap_or_default(), ty),
            };
            // Zero is as cheap to make as to copy.
            self.last_constant = (self.code.as_constant(reg, I64) != Some(0)).then_some((reg, value, now));
            return self.coerce(value, ty);
        }
        let bits = self.code.as_constant(reg, ty.scalar).unwrap_or_default();
        match ty.scalar {
            F32 => self.at.ins().f32const(Ieee32::with_bits(bits as u32)),
            F64 => self.at.ins().f64const(Ieee64::with_bits(bits)),
            _ => self.at.ins().iconst(clif_type(ty), bits as i64),
        }
    }

    fn vector_constant(&mut self, bytes: &[u8], ty: Type) -> Value {
        let constant = self.at.func.dfg.constants.insert(bytes.into());
        self.at.ins().vconst(clif_type(ty), constant)
    }

    fn all<const N: usize>(&mut self, args: &[Reg], ty: Type) -> [Value; N] {
        std::array::from_fn(|at| self.get(args[at], ty))
    }

    fn coerce(&mut self, value: Value, ty: Type) -> Value {
        let (from, to) = (self.at.func.dfg.value_type(value), clif_type(ty));
        match from.bits().cmp(&to.bits()) {
            _ if from == to => value,
            std::cmp::Ordering::Equal => self.at.ins().bitcast(to, LITTLE_ENDIAN, value),
            std::cmp::Ordering::Less => self.at.ins().uextend(to, value),
            std::cmp::Ordering::Greater => self.at.ins().ireduce(to, value),
        }
    }

    fn apply(&mut self, opcode: Opcode, ty: Type, args: &[Value]) -> Value {
        let (inst, dfg) = match *args {
            [x, y] => self.at.ins().Binary(opcode, clif_type(ty), x, y),
            _ => self.at.ins().Unary(opcode, clif_type(ty), args[0]),
        };
        dfg.first_result(inst)
    }

    fn node(&mut self, node: &Node) -> Result<Option<Value>, Error> {
        let (ty, args) = (node.ty, &node.args[..]);
        Ok(Some(match node.op {
            // Cranelift would compute these masks at each use.
            Op::Unary(op @ (Unary::FNeg | Unary::FAbs)) if ty.is_vector() && !self.target.has_fma() => {
                let sign = repeat(ty.scalar, ty.scalar.sign_bit());
                let (opcode, bits) = if op == Unary::FNeg { (Opcode::Bxor, sign) } else { (Opcode::Band, !sign) };
                let args = [self.get(args[0], ty), self.vector_constant([bits.to_le_bytes(); 2].as_flattened(), ty)];
                self.apply(opcode, ty, &args)
            }
            Op::Unary(op) => {
                let args: [_; 1] = self.all(args, ty);
                self.apply(unary_opcode(op), ty, &args)
            }
            Op::Binary(op) => self.binary(op, ty, args),
            Op::AndNot => {
                let [x, y] = self.all(args, ty);
                self.at.ins().band_not(y, x)
            }
            Op::Shift(op) => {
                let args = [self.get(args[0], ty), self.get(args[1], Type::I32)];
                self.apply(binary_opcode(op), ty, &args)
            }
            Op::MulHalves { signed } => {
                let [x, y] = [args[0], args[1]].map(|arg| {
                    let halves = self.shuffle([arg; 2], 4, |word| word % 2 * 2);
                    self.extend(halves, I32, signed, I64)
                });
                self.at.ins().imul(x, y)
            }
            Op::Fma => {
                let [x, y, z] = self.all(args, ty);
                self.at.ins().fma(x, y, z)
            }
            Op::Compare(op, lane) => {
                let [x, y] = self.all(args, ty.with_scalar(lane));
                self.compare(op, x, y)
            }
            Op::Select => {
                let (condition, [x, y]) = (self.get(args[0], Type::BOOL), self.all(&args[1..], ty));
                self.at.ins().select(condition, x, y)
            }
            Op::Blend => {
                let [mask, x, y] = self.all(args, block_of(if ty.scalar == I16 { I8 } else { ty.scalar.as_int() }));
                if self.target.features.contains(Feature::Sse41) {
                    self.at.ins().blendv(mask, x, y)
                } else {
                    self.at.ins().bitselect(mask, x, y)
                }
            }
            Op::Extend { from, signed } if ty.is_vector() => {
                let x = self.get(args[0], block_of(from));
                self.extend(x, from, signed, ty.scalar)
            }
            Op::Extend { from, signed } => {
                let x = self.get(args[0], from.into());
                self.apply(if signed { Opcode::Sextend } else { Opcode::Uextend }, ty, &[x])
            }
            Op::Convert(from) => {
                let x = self.get(args[0], from);
                if ty.is_vector() {
                    self.convert_vector(x, from.scalar, ty.scalar)
                } else {
                    self.convert(x, from.scalar, ty.scalar)
                }
            }
            Op::Bits => {
                let x = self.get(args[0], if ty.scalar.is_float() { ty.as_int() } else { self.code.nodes[args[0]].ty });
                self.coerce(x, ty)
            }
            Op::SignBits(from) => {
                let x = self.get(args[0], from.as_int());
                self.at.ins().vhigh_bits(types::I32, x)
            }
            _ => return self.movement(node),
        }))
    }

    fn movement(&mut self, node: &Node) -> Result<Option<Value>, Error> {
        let (ty, args) = (node.ty, &node.args[..]);
        Ok(Some(match node.op {
            Op::Splat | Op::FirstLane => {
                let x = self.get(args[0], ty.lane());
                self.apply(if node.op == Op::Splat { Opcode::Splat } else { Opcode::ScalarToVector }, ty, &[x])
            }
            Op::Extract(lane, at) => {
                let x = self.get(args[0], block_of(lane));
                self.at.ins().extractlane(x, at)
            }
            Op::Insert(at) => {
                let (x, scalar) = (self.get(args[0], ty), self.get(args[1], ty.lane()));
                self.at.ins().insertlane(x, scalar, at)
            }
            Op::Unpack { high } => {
                let (size, lanes) = (ty.scalar.bytes() as u8, ty.lanes as u8);
                self.shuffle([args[0], args[1]], size, |to| to % 2 * lanes + u8::from(high) * lanes / 2 + to / 2)
            }
            Op::PickWords(picks) => {
                let second = if args[0] == args[1] { 0 } else { 4 };
                self.shuffle([args[0], args[1]], 4, |to| to / 2 * second + (picks >> (2 * to) & 3))
            }
            Op::PickBytes => {
                let [x, picks] = self.all(args, ty);
                self.at.ins().x86_pshufb(x, picks)
            }
            Op::Pack => {
                let (opcode, from) = if ty.scalar == I8 { (Opcode::Unarrow, I16) } else { (Opcode::Snarrow, I32) };
                let args: [_; 2] = self.all(args, block_of(from));
                self.apply(opcode, block_of(from), &args)
            }
            _ => return self.memory(node),
        }))
    }

    fn memory(&mut self, node: &Node) -> Result<Option<Value>, Error> {
        let (ty, args) = (node.ty, &node.args[..]);
        let inst = match node.op {
            Op::SlotAddr(_) => return Ok(None),
            Op::Load(memory) => return Ok(Some(self.load(memory, ty, args))),
            Op::Store(memory) => {
                let (address, value) = (self.address(memory, args), self.get(args[2], accessed(memory, ty)));
                self.at.ins().store(ACCESS, value, address, memory.offset)
            }
            Op::Atomic(op, _) => {
                let (address, operand) = (self.get(args[0], Type::I64), self.get(args[1], ty));
                let change = match op {
                    Atomic::Add => clif::AtomicRmwOp::Add,
                    Atomic::Exchange => clif::AtomicRmwOp::Xchg,
                    _ => {
                        let new = self.get(args[2], ty);
                        return Ok(Some(self.at.ins().atomic_cas(ACCESS, address, operand, new)));
                    }
                };
                return Ok(Some(self.at.ins().atomic_rmw(clif_type(ty), ACCESS, change, address, operand)));
            }
            Op::Fence(_) => self.at.ins().fence(),
            Op::Call(callee) => {
                let (signature, args) = self.arguments(args, ty);
                let name = self.at.func.declare_imported_user_function(clif::UserExternalName::new(0, callee.as_u32()));
                let data = clif::ExtFuncData {
                    name: clif::ExternalName::User(name),
                    signature,
                    colocated: true,
                    patchable: false,
                };
                let callee = self.at.func.import_function(data);
                self.at.ins().call(callee, &args)
            }
            Op::CallHost => {
                let (address, (signature, args)) = (self.get(args[0], Type::I64), self.arguments(&args[1..], ty));
                self.at.ins().call_indirect(signature, address, &args)
            }
            op => return Err(internal(op)),
        };
        Ok(self.at.func.dfg.inst_results(inst).first().copied())
    }

    fn load(&mut self, memory: Memory, ty: Type, args: &[Reg]) -> Value {
        let (address, loaded) = (self.address(memory, args), accessed(memory, ty));
        if loaded.is_vector() && self.is_sse() {
            // Cranelift folds unaligned loads into SSE comparisons, which then fault. A cast keeps them apart.
            let other = if ty.scalar == I8 { types::I16X8 } else { types::I8X16 };
            let value = self.at.ins().load(other, ACCESS, address, memory.offset);
            return self.coerce(value, ty);
        }
        let value = self.at.ins().load(clif_type(loaded), ACCESS, address, memory.offset);
        if ty.is_vector() == loaded.is_vector() {
            value
        } else {
            self.apply(Opcode::ScalarToVector, block_of(loaded.scalar), &[value])
        }
    }

    fn arguments(&mut self, args: &[Reg], result: Type) -> (clif::SigRef, Vec<Value>) {
        let code = self.code;
        let signature = self.at.func.import_signature(signature(args.iter().map(|&arg| code.nodes[arg].ty), result));
        (signature, args.iter().map(|&arg| self.get(arg, passed(code.nodes[arg].ty))).collect())
    }

    fn address(&mut self, memory: Memory, args: &[Reg]) -> Value {
        let base = self.get(args[0], Type::I64);
        if self.code.as_constant(args[1], I64) == Some(0) {
            return base;
        }
        let index = self.get(args[1], Type::I64);
        let index = if memory.shift == 0 { index } else { self.at.ins().ishl_imm_u(index, i64::from(memory.shift)) };
        self.at.ins().iadd(base, index)
    }

    fn binary(&mut self, op: Binary, ty: Type, args: &[Reg]) -> Value {
        let [x, y] = self.all(args, ty);
        // Cranelift's own minimum gives NaN for NaN. It turns these forms into the plain instruction.
        let first_wins = match op {
            Binary::FMin => self.compare(Compare::FLt, x, y),
            Binary::FMax => self.compare(Compare::FLt, y, x),
            _ => return self.apply(binary_opcode(op), ty, &[x, y]),
        };
        if !ty.is_vector() {
            return self.at.ins().select(first_wins, x, y);
        }
        let mask = self.coerce(first_wins, ty);
        self.at.ins().bitselect(mask, x, y)
    }

    fn compare(&mut self, op: Compare, x: Value, y: Value) -> Value {
        let at = self.at.ins();
        match op {
            Compare::Eq => at.icmp(IntCC::Equal, x, y),
            Compare::Ne => at.icmp(IntCC::NotEqual, x, y),
            Compare::SLt => at.icmp(IntCC::SignedLessThan, x, y),
            Compare::SLe => at.icmp(IntCC::SignedLessThanOrEqual, x, y),
            Compare::ULt => at.icmp(IntCC::UnsignedLessThan, x, y),
            Compare::ULe => at.icmp(IntCC::UnsignedLessThanOrEqual, x, y),
            Compare::FEq => at.fcmp(FloatCC::Equal, x, y),
            Compare::FNe => at.fcmp(FloatCC::NotEqual, x, y),
            Compare::FLt => at.fcmp(FloatCC::LessThan, x, y),
            Compare::FLe => at.fcmp(FloatCC::LessThanOrEqual, x, y),
        }
    }

    /// Picks units of this size from two vectors, in a pattern for which Cranelift has one instruction.
    fn shuffle(&mut self, args: [Reg; 2], size: u8, pick: impl Fn(u8) -> u8) -> Value {
        let [x, y] = self.all(&args, block_of(I8));
        let picks: Vec<_> = (0..BLOCK_BYTES as u8).map(|to| pick(to / size) * size + to % size).collect();
        let picks = self.at.func.dfg.immediates.push(picks.into());
        self.at.ins().shuffle(x, y, picks)
    }

    fn extend(&mut self, x: Value, from: Scalar, signed: bool, to: Scalar) -> Value {
        let x = self.coerce(x, block_of(from));
        (from.bits().ilog2()..to.bits().ilog2())
            .fold(x, |x, _| if signed { self.at.ins().swiden_low(x) } else { self.at.ins().uwiden_low(x) })
    }

    fn convert_vector(&mut self, x: Value, from: Scalar, to: Scalar) -> Value {
        match (from, to) {
            (F32, F64) => self.at.ins().fvpromote_low(x),
            (F64, F32) => self.at.ins().fvdemote(x),
            (F32, _) => self.at.ins().x86_cvtt2dq(types::I32X4, x),
            (F64, _) => {
                let wide = self.at.ins().x86_cvtt2dq(types::I64X2, x);
                let zero = self.vector_constant(&[0; BLOCK_BYTES], block_of(I64));
                self.at.ins().snarrow(wide, zero)
            }
            _ => {
                let x = self.extend(x, I32, true, to.as_int());
                self.at.ins().fcvt_from_sint(clif_type(block_of(to)), x)
            }
        }
    }

    /// Cranelift's scalar conversion to an integer traps out of range, so that is never left to it.
    fn convert(&mut self, x: Value, from: Scalar, to: Scalar) -> Value {
        match (from, to) {
            (F32, F64) => self.at.ins().fpromote(types::F64, x),
            (F64, F32) => self.at.ins().fdemote(types::F32, x),
            (_, F32 | F64) => self.at.ins().fcvt_from_sint(clif_type(to.into()), x),
            (_, I32) => {
                let x = self.apply(Opcode::ScalarToVector, block_of(from), &[x]);
                let converted = self.convert_vector(x, from, to);
                self.at.ins().extractlane(converted, 0)
            }
            _ => {
                let x = if from == F32 { self.convert(x, F32, F64) } else { x };
                let (limit, least) =
                    (self.at.ins().f64const(2f64.powi(63)), self.at.ins().iconst(types::I64, i64::MIN));
                let (fits, clamped) =
                    (self.compare(Compare::FLt, x, limit), self.at.ins().fcvt_to_sint_sat(types::I64, x));
                self.at.ins().select(fits, clamped, least)
            }
        }
    }
}

/// The type that an access moves.
fn accessed(memory: Memory, ty: Type) -> Type {
    match memory.bytes {
        1 => Type::I8,
        2 => Type::I16,
        4 if ty.is_vector() => Type::F32,
        8 if ty.is_vector() => Type::F64,
        _ => ty,
    }
}
