//! Selects instructions whose result is in a vector register, which also holds scalar floats.

use davit_ir::Scalar::{F32, F64, I8, I16, I64};
use davit_ir::{Binary, Compare, Scalar, Type, Unary};
use regalloc2::RegClass::Float;
use regalloc2::{Operand, VReg};

use super::MASK;
use super::encode::{Masking, Opcode};
use super::machine::Immediate;
use super::opcodes::{self, FmaForm};
use super::opcodes_512::{self, VPCOMPRESS, VPDPBUSD, VPERM, VPERMI2, VPLZCNT, VPMOVM2, VPOPCNT, VSHUFF32X4};
use super::select::{Arg, Selector, UNUSED};
use crate::backend::legal::{BLOCK_BYTES, Node, Op, Reg, repeat};
use crate::backend::ternary;

/// Asks a rounding instruction to raise no exception.
const QUIETLY: u8 = 8;
const TO_NEAREST: u8 = 0;

impl Selector<'_> {
    pub fn zero(&mut self) -> VReg {
        // Any register less itself is zero, and the processor does not wait for it.
        self.compute(Float, opcodes::VXORPS, UNUSED, UNUSED, Immediate::None)
    }

    /// An instruction with one operand, of which it reads this many bytes.
    fn one(&mut self, opcode: Opcode, x: Reg, bytes: usize, immediate: Immediate) -> VReg {
        let x = self.place(x, bytes);
        self.compute(Float, opcode, UNUSED, x, immediate)
    }

    /// An instruction on two operands of this size.
    fn two(&mut self, opcode: Opcode, bytes: usize, [x, y]: [Reg; 2], immediate: Immediate) -> VReg {
        let (x, y) = (Arg::Use(self.reg(x)), self.place(y, bytes));
        self.compute(Float, opcode.sized(bytes), x, y, immediate)
    }

    /// Whether the first operand is the better one to read from memory: it is there, or may well be spilled.
    pub fn prefers_exchange(&self, ty: Type, [x, y]: [Reg; 2]) -> bool {
        !self.is_source_in_memory(y, ty) && (self.is_source_in_memory(x, ty) || self.is_older(x, y))
    }

    /// An instruction that works lane by lane.
    fn arithmetic(&mut self, opcode: Opcode, ty: Type, [x, y]: [Reg; 2]) -> VReg {
        let (x, y) = (Arg::Use(self.reg(x)), self.source(y, ty));
        self.compute(Float, opcode.sized(ty.bytes() as usize), x, y, Immediate::None)
    }

    fn commutative(&mut self, opcode: Opcode, ty: Type, [x, y]: [Reg; 2]) -> VReg {
        let opcode = Opcode { is_commutative: true, ..opcode };
        self.arithmetic(opcode, ty, if self.prefers_exchange(ty, [x, y]) { [y, x] } else { [x, y] })
    }

    /// A bitwise instruction has lanes only where it may be masked or may broadcast.
    fn bitwise(&self, opcode: Opcode, ty: Type) -> Opcode {
        opcode.wide(self.has_masks() && ty.scalar.bytes() == 8)
    }

    /// An instruction whose result is in its last field.
    fn narrowing(&mut self, opcode: Opcode, x: Reg, immediate: Immediate) -> VReg {
        let (x, result) = (Arg::Use(self.reg(x)), self.temporary(Float));
        self.emit(opcode, [x, UNUSED, Arg::Def(result)], immediate);
        result
    }

    /// An instruction on three operands that overwrites the first.
    fn three(&mut self, opcode: Opcode, bytes: usize, args: &[Reg]) -> VReg {
        let (old, kept, read) = (self.overwritable(args[0]), Arg::Use(self.reg(args[1])), self.place(args[2], bytes));
        let result = self.temporary(Float);
        self.emit(opcode.sized(bytes), [Arg::Modify(result, old), kept, read], Immediate::None);
        result
    }

    /// A scalar instruction copies its other lanes from a second operand. Naming the first again adds no dependency.
    fn float_unary(&mut self, opcode: Opcode, ty: Type, x: Reg, immediate: Immediate) -> VReg {
        if ty.is_vector() {
            return self.one(opcode, x, ty.bytes() as usize, immediate);
        }
        let x = Arg::Use(self.reg(x));
        self.compute(Float, opcode, x, x, immediate)
    }

    pub fn vector(&mut self, node: &Node) -> VReg {
        let (ty, args, bytes) = (node.ty, &node.args[..], node.ty.bytes() as usize);
        let pair = [args[0], args[args.len() - 1]];
        match node.op {
            Op::Unary(op) => self.vector_unary(op, ty, args[0]),
            Op::Binary(op @ (Binary::And | Binary::Or | Binary::Xor)) => {
                self.commutative(self.bitwise(opcodes::binary(op, ty), ty), ty, pair)
            }
            Op::Binary(op) if op.is_commutative() => self.commutative(opcodes::binary(op, ty), ty, pair),
            Op::Binary(op) => self.arithmetic(opcodes::binary(op, ty), ty, pair),
            Op::AndNot => self.arithmetic(self.bitwise(opcodes::VPANDN, ty), ty, pair),
            Op::Ternary(table) => self.ternary(table, ty, args),
            Op::DotProduct => self.three(VPDPBUSD, bytes, args),
            Op::Shift(op) => self.shift(op, ty, pair),
            Op::MulHalves { signed } => {
                self.commutative(if signed { opcodes::VPMULDQ } else { opcodes::VPMULUDQ }, ty, pair)
            }
            Op::Fma => self.fma(ty, [args[0], args[1], args[2]]),
            Op::Compare(Compare::Eq, lane) => self.commutative(opcodes::VPCMPEQ.of(lane), ty, pair),
            Op::Compare(Compare::SLt, lane) => {
                self.two(opcodes::VPCMPGT.of(lane), bytes, [args[1], args[0]], Immediate::None)
            }
            Op::Compare(op, lane) => {
                let exchange = self.prefers_exchange(ty, pair);
                let (x, y) = (self.reg(pair[usize::from(exchange)]), self.place(pair[usize::from(!exchange)], bytes));
                self.float_mask(op, ty.with_scalar(lane), [exchange, false], x, y)
            }
            Op::Blend if self.has_masks() => self.blend_under_mask(ty, args),
            Op::Spread => {
                let mask = Arg::Use(self.reg(args[0]));
                self.compute(Float, VPMOVM2.of(ty), UNUSED, mask, Immediate::None)
            }
            Op::Blend => {
                let (mask, if_false, if_true) =
                    (self.reg(args[0]), Arg::Use(self.reg(args[2])), self.place(args[1], bytes));
                let mask = Immediate::Operand(self.operand(Operand::reg_use(mask)));
                self.compute(Float, opcodes::VBLENDV.of(ty.scalar).sized(bytes), if_false, if_true, mask)
            }
            Op::Extend { from, signed } => {
                let opcode = opcodes::vector_extend(from, ty.scalar, signed).sized(bytes);
                self.one(opcode, args[0], ty.with_scalar(from).bytes() as usize, Immediate::None)
            }
            Op::Convert(from) => self.convert(from, ty, args[0]),
            Op::ConvertUnsigned(from) => {
                self.convert_lanes(opcodes::convert_unsigned(from.scalar, ty.scalar), from, ty, args[0])
            }
            Op::Truncate(from) => self.narrowing(opcodes_512::truncate(from, ty.scalar), args[0], Immediate::None),
            Op::Bits => self.move_in(ty.scalar, args[0]),
            _ => self.movement(node),
        }
    }

    fn movement(&mut self, node: &Node) -> VReg {
        let (args, bytes, lane) = (&node.args[..], node.ty.bytes() as usize, node.ty.scalar);
        let pair = [args[0], args[args.len() - 1]];
        match node.op {
            Op::Splat => {
                let is_direct = lane.is_float() || self.is_memory(args[0], lane.bytes() as usize);
                if !is_direct && self.has_masks() {
                    let x = Arg::Use(self.reg(args[0]));
                    return self.compute(Float, opcodes_512::vpbroadcast(node.ty), UNUSED, x, Immediate::None);
                }
                let x = if is_direct {
                    self.place(args[0], lane.bytes() as usize)
                } else {
                    Arg::Any(self.move_in(lane, args[0]))
                };
                self.compute(Float, opcodes::VBROADCAST.of(lane).sized(bytes), UNUSED, x, Immediate::None)
            }
            Op::FirstLane if lane.is_int() => self.move_in(lane, args[0]),
            Op::FirstLane | Op::Extract(_, 0) => self.reg(args[0]),
            Op::Extract(_, at) => {
                self.one(opcodes::VPSHUFD, args[0], BLOCK_BYTES, Immediate::byte(if lane == F64 { 0xee } else { at }))
            }
            Op::Insert(at) => self.insert(lane, at, pair),
            Op::High => self.narrowing(opcodes::extract_part(bytes, 2 * bytes), args[0], Immediate::byte(1)),
            Op::Block(at) => self.narrowing(opcodes::extract_part(bytes, 4 * bytes), args[0], Immediate::byte(at)),
            Op::Join => self.join(bytes, pair),
            Op::Unpack { high } => self.two(
                if high { opcodes::VPUNPCKH } else { opcodes::VPUNPCKL }.of(lane),
                bytes,
                pair,
                Immediate::None,
            ),
            Op::PickWords(picks) if args[0] == args[1] => {
                self.one(opcodes::VPSHUFD.sized(bytes), args[0], bytes, Immediate::byte(picks))
            }
            Op::PickWords(picks) => self.two(opcodes::VSHUFPS, bytes, pair, Immediate::byte(picks)),
            Op::BlendWords(bits) => {
                let blended = self.two(opcodes::VPBLENDD, bytes, pair, Immediate::byte(bits as u8));
                self.without_evex(blended)
            }
            Op::PickBytes => self.two(opcodes::VPSHUFB, bytes, pair, Immediate::None),
            Op::Permute => self.two(VPERM.of(node.ty).evex(lane != F32), bytes, pair, Immediate::None),
            Op::PermutePair => self.three(VPERMI2.of(node.ty), bytes, args),
            Op::Compress => {
                let (mask, packed) =
                    (self.reg(args[0]), self.narrowing(VPCOMPRESS.of(node.ty), args[1], Immediate::None));
                self.mask_last(mask, Masking::Zero);
                packed
            }
            Op::Pack => {
                self.two(if lane == I8 { opcodes::VPACKUSWB } else { opcodes::VPACKSSDW }, bytes, pair, Immediate::None)
            }
            op => unreachable!("{op:?} does not give a vector"),
        }
    }

    fn vector_unary(&mut self, op: Unary, ty: Type, x: Reg) -> VReg {
        let bytes = ty.bytes() as usize;
        let mode = match op {
            Unary::Abs => return self.one(opcodes::vpabs(ty), x, bytes, Immediate::None),
            Unary::Clz => return self.one(VPLZCNT.of(ty), x, bytes, Immediate::None),
            Unary::Popcount => return self.one(VPOPCNT.of(ty), x, bytes, Immediate::None),
            Unary::Sqrt => return self.float_unary(opcodes::float(ty, opcodes::VSQRT), ty, x, Immediate::None),
            Unary::RoughRecip | Unary::RoughRsqrt => {
                let number = if op == Unary::RoughRecip { opcodes::VRCP } else { opcodes::VRSQRT };
                let estimate = self.float_unary(opcodes::float(ty, number), ty, x, Immediate::None);
                return self.without_evex(estimate);
            }
            Unary::FNeg | Unary::FAbs => {
                let sign = repeat(ty.scalar, ty.scalar.sign_bit());
                let (opcode, bits) = if op == Unary::FNeg { (opcodes::VXORPS, sign) } else { (opcodes::VANDPS, !sign) };
                if self.has_masks() && bytes > BLOCK_BYTES {
                    let lane = self.pool_bytes(bits.to_le_bytes()[..ty.scalar.bytes() as usize].into());
                    let (x, opcode) = (Arg::Use(self.reg(x)), opcodes::float(ty, opcode.number));
                    return self.compute(Float, opcode, x, Arg::Broadcast(lane), Immediate::None);
                }
                let bits =
                    self.pool_bytes(bits.to_le_bytes().into_iter().cycle().take(bytes.max(BLOCK_BYTES)).collect());
                let x = Arg::Use(self.reg(x));
                return self.compute(Float, opcode.sized(bytes), x, Arg::Memory(bits), Immediate::None);
            }
            Unary::RoundToEven => TO_NEAREST,
            Unary::Floor => 1,
            Unary::Ceil => 2,
            _ => 3,
        };
        self.float_unary(opcodes::vround(ty), ty, x, Immediate::byte(QUIETLY | mode))
    }

    fn shift(&mut self, op: Binary, ty: Type, [x, count]: [Reg; 2]) -> VReg {
        let (x, ((by_immediate, field), by_vector)) = (Arg::Use(self.reg(x)), opcodes::vector_shift(op, ty));
        match self.code.as_constant(count, I8) {
            // More units add than shift.
            Some(1) if op == Binary::Shl => {
                self.compute(Float, opcodes::binary(Binary::Add, ty), x, x, Immediate::None)
            }
            Some(count) => {
                let result = self.temporary(Float);
                self.emit(by_immediate, [Arg::Number(field), Arg::Def(result), x], Immediate::byte(count as u8));
                result
            }
            None => {
                let count = Arg::Use(self.move_in(Scalar::I32, count));
                self.compute(Float, by_vector, x, count, Immediate::None)
            }
        }
    }

    /// The instruction overwrites its first operand and may read its last from memory. Any order has a truth table.
    fn ternary(&mut self, table: u8, ty: Type, args: &[Reg]) -> VReg {
        let mut order = [0, 1, 2];
        order.sort_by_key(|&at| (self.is_source_in_memory(args[at], ty), !self.is_last_use(args[at])));
        if self.prefers_exchange(ty, [args[order[1]], args[order[2]]]) {
            order.swap(1, 2);
        }
        let mut columns = [0; 3];
        order.into_iter().zip(ternary::OPERANDS).for_each(|(at, column)| columns[at] = column);
        let [old, kept, read] = order.map(|at| args[at]);
        let (old, kept, read) = (self.overwritable(old), Arg::Use(self.reg(kept)), self.source(read, ty));
        let (result, table) = (self.temporary(Float), Immediate::byte(ternary::apply(table, columns)));
        let opcode = self.bitwise(opcodes::VPTERNLOGD, ty).sized(ty.bytes() as usize);
        self.emit(opcode, [Arg::Modify(result, old), kept, read], table);
        result
    }

    /// A constant that is overwritten cannot be shared, and loading it again is as cheap as a copy.
    pub fn overwritable(&mut self, reg: Reg) -> VReg {
        if self.node(reg).op.is_constant() { self.constant(reg) } else { self.reg(reg) }
    }

    /// The result is in a mask register, if there are any.
    pub fn float_mask(
        &mut self,
        op: Compare,
        ty: Type,
        [is_exchanged, is_inverted]: [bool; 2],
        x: VReg,
        y: Arg,
    ) -> VReg {
        let predicates = match op {
            Compare::FEq => [0, 0],
            Compare::FNe => [4, 4],
            Compare::FLt => [1, 14],
            _ => [2, 13],
        };
        let predicate = Immediate::byte(predicates[usize::from(is_exchanged)] ^ u8::from(is_inverted) << 2);
        let class = if self.has_masks() { MASK } else { Float };
        self.compute(class, opcodes::float(ty, opcodes::VCMP).evex(class == MASK), Arg::Use(x), y, predicate)
    }

    fn fma(&mut self, ty: Type, args: [Reg; 3]) -> VReg {
        const ADDEND: usize = 2;
        // An operand behind a negation can be absorbed only if the negation is.
        let terms = args.map(|arg| match self.local(arg) {
            Some(node) if node.op == Op::Unary(Unary::FNeg) && node.ty == ty => {
                (node.args[0], true, self.sole(arg).is_some())
            }
            _ => (arg, false, true),
        });
        let (regs, is_negated, is_direct) =
            (terms.map(|term| term.0), terms.map(|term| term.1), terms.map(|term| term.2));
        let is_memory = |at: usize| is_direct[at] && self.is_source_in_memory(regs[at], ty);
        let is_spent = |at: usize| is_direct[at] && !is_memory(at) && self.is_last_use(regs[at]);
        let order = [ADDEND, 0, 1];
        let overwritten = order
            .into_iter()
            .find(|&at| is_spent(at))
            .or(order.into_iter().find(|&at| is_memory(at)))
            .unwrap_or(ADDEND);
        let (first, second) = ((overwritten + 1) % 3, (overwritten + 2) % 3);
        let reads_first = !is_memory(second) && (is_memory(first) || self.is_older(regs[first], regs[second]));
        let (kept, read) = if reads_first { (second, first) } else { (first, second) };
        let form = match ADDEND {
            addend if addend == overwritten => FmaForm::F231,
            addend if addend == read => FmaForm::F213,
            _ => FmaForm::F132,
        };
        let old = self.overwritable(regs[overwritten]);
        let kept = Arg::Use(self.reg(regs[kept]));
        let read = if is_direct[read] { self.source(regs[read], ty) } else { Arg::Any(self.reg(regs[read])) };
        let (opcode, result) =
            (opcodes::fma(ty, form, is_negated[0] != is_negated[1], is_negated[ADDEND]), self.temporary(Float));
        self.emit(opcode, [Arg::Modify(result, old), kept, read], Immediate::None);
        result
    }

    fn convert(&mut self, from: Type, to: Type, x: Reg) -> VReg {
        if to.scalar == I16 {
            return self.narrowing(opcodes::VCVTPS2PH.sized(from.bytes() as usize), x, Immediate::byte(TO_NEAREST));
        }
        if to.is_vector() {
            return self.convert_lanes(opcodes::convert(from.scalar, to.scalar), from, to, x);
        }
        if from.scalar.is_float() {
            return self.float_unary(opcodes::float(from, opcodes::VCVT_FLOAT), from, x, Immediate::None);
        }
        let (x, rest) = (self.place(x, from.bytes() as usize), Arg::Use(self.zero()));
        self.compute(Float, opcodes::float(to, opcodes::VCVTSI2).wide(from == Type::I64), rest, x, Immediate::None)
    }

    fn convert_lanes(&mut self, opcode: Opcode, from: Type, to: Type, x: Reg) -> VReg {
        let wider = if from.scalar.bytes() > to.scalar.bytes() { from } else { to };
        self.one(
            opcode.sized(wider.bytes() as usize),
            x,
            from.with_lanes(wider.lanes).bytes() as usize,
            Immediate::None,
        )
    }

    /// From an integer register to the first lane.
    fn move_in(&mut self, lane: Scalar, x: Reg) -> VReg {
        self.one(opcodes::VMOVD.wide(lane.bytes() == 8), x, (lane.bytes() as usize).max(4), Immediate::None)
    }

    fn insert(&mut self, lane: Scalar, at: u8, [x, scalar]: [Reg; 2]) -> VReg {
        let x = Arg::Use(self.reg(x));
        let scalar = if lane == F64 { Arg::Use(self.reg(scalar)) } else { self.place(scalar, lane.bytes() as usize) };
        let (opcode, immediate) = match (lane, at) {
            (F32, _) => (opcodes::VINSERTPS, Immediate::byte(at << 4)),
            (F64, 0) => (opcodes::VMOVSD, Immediate::None),
            (F64, _) => (opcodes::VPUNPCKL.of(lane), Immediate::None),
            _ => (opcodes::VPINSR.of(lane).wide(lane == I64), Immediate::byte(at)),
        };
        self.compute(Float, opcode, x, scalar, immediate)
    }

    fn join(&mut self, bytes: usize, halves: [Reg; 2]) -> VReg {
        let is_high = |node: &&Node| node.op == Op::High && node.widest() == bytes;
        let wholes = halves.map(|half| self.local(half).filter(is_high).map(|node| node.args[0]));
        let (opcode, immediate) = match wholes {
            [None, None] => {
                let (low, high) = (Arg::Use(self.reg(halves[0])), self.place(halves[1], bytes / 2));
                return self.compute(Float, opcodes::insert_half(bytes), low, high, Immediate::byte(1));
            }
            _ if self.has_masks() => {
                let [low, high] = wholes.map(|whole| u8::from(whole.is_some()));
                (VSHUFF32X4, if bytes == 64 { 0x44 + 0x0a * low + 0xa0 * high } else { low | high << 1 })
            }
            [None, Some(_)] => (opcodes::VPBLENDD, 0xf0),
            [Some(_), None] => (opcodes::VPERM2F128, 0x21),
            [Some(_), Some(_)] => (opcodes::VPERM2F128, 0x31),
        };
        let [low, high] = [0, 1].map(|at| self.reg(wholes[at].unwrap_or(halves[at])));
        self.compute(Float, opcode.sized(bytes), Arg::Use(low), Arg::Any(high), Immediate::byte(immediate))
    }
}
