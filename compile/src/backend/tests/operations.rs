//! Every lane-by-lane operation, type and several widths, against `eval`.

use davit_ir::Scalar::{Bool, F32, F64, I8, I16, I32, I64};
use davit_ir::{Binary, Builder, Cast, Compare, Cursor, Function, Op, Scalar, Space, Terminator, Type, Unary, eval};

use super::{Program, Random, has_avx512, is_emulated, is_in_bochs, listing, targets};

pub const INTEGERS: [Scalar; 4] = [I8, I16, I32, I64];
pub const FLOATS: [Scalar; 2] = [F32, F64];
/// Room for one operand.
const STRIDE: usize = 512;
const SAMPLES: usize = 384;

/// An operation, its operands' lanes and its result's.
pub type Signature = (Op, Vec<Scalar>, Scalar);

pub fn signatures() -> Vec<Signature> {
    use {Binary::*, Compare::*, Unary::*};
    let mut all = Vec::new();
    let mut add = |lanes: &[Scalar], ops: &[Op], arity: usize| {
        for (&lane, &op) in lanes.iter().flat_map(|lane| ops.iter().map(move |op| (lane, op))) {
            all.push((op, vec![lane; arity], if matches!(op, Op::Compare(_)) { Bool } else { lane }));
        }
    };
    add(&INTEGERS, &[Abs, Clz, Ctz, Popcount].map(Op::Unary), 1);
    add(&FLOATS, &[FNeg, FAbs, Sqrt, Floor, Ceil, RoundToZero, RoundToEven].map(Op::Unary), 1);
    add(&INTEGERS, &[Add, Sub, Mul, AddNsw, SMulHi, UMulHi, SDiv, UDiv, SRem, URem].map(Op::Binary), 2);
    add(&INTEGERS, &[Shl, LShr, AShr, Rotl, SMin, SMax, UMin, UMax].map(Op::Binary), 2);
    add(&[Bool, I8, I16, I32, I64], &[And, Or, Xor].map(Op::Binary), 2);
    add(&FLOATS, &[FAdd, FSub, FMul, FDiv, FMin, FMax].map(Op::Binary), 2);
    add(&FLOATS, &[Op::Fma], 3);
    add(&INTEGERS, &[Eq, Ne, SLt, SLe, ULt, ULe].map(Op::Compare), 2);
    add(&FLOATS, &[FEq, FNe, FLt, FLe].map(Op::Compare), 2);
    all.push((Op::Cast(Cast::HalfToFloat), vec![I16], F32));
    all.extend((!is_in_bochs()).then(|| (Op::Cast(Cast::FloatToHalf), vec![F32], I16)));
    let lanes = [Bool, I8, I16, I32, I64, F32, F64];
    for from in lanes {
        all.push((Op::Select, vec![Bool, from, from], from));
        for to in lanes.into_iter().filter(|&to| to != from && to != Bool) {
            let casts: &[Cast] = match (from.is_float(), to.is_float()) {
                (false, false) if to < from => &[Cast::Trunc],
                (false, false) => &[Cast::ZExt, Cast::SExt],
                (false, true) if from >= I32 => &[Cast::SIntToFloat, Cast::UIntToFloat],
                (true, false) if to >= I32 => &[Cast::FloatToSInt],
                (true, true) => &[Cast::FloatToFloat],
                _ => &[],
            };
            let bits = (from.bits() == to.bits()).then_some(&Cast::Bits);
            all.extend(casts.iter().chain(bits).map(|&cast| (Op::Cast(cast), vec![from], to)));
        }
    }
    all
}

/// Where the last operand comes from.
#[derive(Clone, Copy, Debug)]
enum Last {
    Lanes,
    Splat,
    Constant(u64),
}

/// A `bool` is in memory as a byte.
fn stored(lane: Scalar) -> Scalar {
    if lane == Bool { I8 } else { lane }
}

fn function((op, from, to): &Signature, lanes: u16, last: Last) -> Function {
    let mut function = Function::new("test", &[Type::PTR; 2], Type::VOID);
    let (input, output) = (function.params()[0], function.params()[1]);
    let mut at = Cursor::new(&mut function, Function::ENTRY);
    let args = from.iter().enumerate().map(|(index, &lane)| {
        let loaded = match if index + 1 == from.len() { last } else { Last::Lanes } {
            Last::Constant(bits) => return at.constant(Type::new(lane, lanes), bits),
            Last::Splat => 1,
            Last::Lanes => lanes,
        };
        let pointer = at.ptr_offset(input, (index * STRIDE) as i64);
        let value = at.load(Type::new(stored(lane), loaded), Space::Global.into(), pointer);
        let value = if lane == Bool { at.compare_const(Compare::Ne, value, 0) } else { value };
        if loaded == lanes { value } else { at.splat(lanes, value) }
    });
    let args: Vec<_> = args.collect();
    let result = at.emit(*op, Type::new(*to, lanes), &args);
    let result = at.cast(Cast::ZExt, stored(*to), result);
    at.store(Space::Global.into(), output, result);
    at.terminate(Terminator::Return(None));
    function
}

fn check(signature: &Signature, lanes: u16, last: Last, mut rows: Vec<Vec<u64>>) {
    let (op, from, to) = signature;
    for group in rows.chunks_mut(lanes.into()) {
        let shared = match last {
            Last::Lanes => continue,
            Last::Splat => group[0][from.len() - 1],
            Last::Constant(bits) => bits,
        };
        group.iter_mut().for_each(|row| row[from.len() - 1] = shared);
    }
    let functions = [function(signature, lanes, last)];
    let is_nan = |bits| to.is_float() && eval::to_f64(*to, bits).is_nan();
    for target in targets() {
        let program = Program::new(&functions, target);
        for group in rows.chunks_exact(lanes.into()) {
            let (mut input, mut output) = ([0; 3 * STRIDE], [0; STRIDE]);
            for (lane, row) in group.iter().enumerate() {
                for (index, bits) in row.iter().enumerate() {
                    input[index * STRIDE + lane * stored(from[index]).bytes() as usize..][..8]
                        .copy_from_slice(&bits.to_le_bytes());
                }
            }
            // SAFETY: no vector is longer than the stride.
            unsafe { program.call(input.as_ptr(), output.as_mut_ptr()) };
            let mut results = output.chunks(stored(*to).bytes() as usize);
            for (row, bytes) in group.iter().zip(&mut results) {
                let found = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
                let expected = eval::lane(*op, from[0], *to, row).unwrap();
                let is_right = found == expected || (is_nan(found) && is_nan(expected));
                assert!(is_right, "{}{row:x?} gave {found:x}, not {expected:x}", listing(&functions, target));
            }
            assert!(results.flatten().all(|&byte| byte == 0), "{}wrote too much", listing(&functions, target));
        }
    }
}

#[test]
fn every_operation_matches_eval() {
    let mut random = Random(1);
    for signature in signatures() {
        let from = &signature.1;
        let mut forms: Vec<_> = [1, 16].map(|lanes| (lanes, Last::Lanes)).into();
        if !is_emulated() {
            forms.extend(
                [2, 3, if has_avx512() { 64 } else { 4 }, 8, if has_avx512() { 25 } else { 13 }]
                    .map(|lanes| (lanes, Last::Lanes)),
            );
        }
        if let [_, .., lane] = from[..]
            && !is_emulated()
        {
            let constants =
                [random.lane(lane), random.bits(), 8, u64::MAX].map(|bits| Last::Constant(bits & lane.ones()));
            let lanes = if has_avx512() { 16 } else { 8 };
            forms.extend(
                constants.into_iter().flat_map(|last| [(1, last), (lanes, last)]).chain([(lanes, Last::Splat)]),
            );
        }
        for (lanes, last) in forms {
            // Each call takes long in an emulator.
            let rows = (0..if has_avx512() { SAMPLES.min(8 * usize::from(lanes)) } else { SAMPLES })
                .map(|_| from.iter().map(|&lane| random.lane(lane)).collect());
            check(&signature, lanes, last, rows.collect());
        }
    }
}

/// Operands with few bits make ties, and an addend near the product makes it cancel or underflow.
#[test]
fn fma_rounds_once() {
    let mut random = Random(2);
    for (lane, fraction_bits, range) in [(F32, 23, 128), (F64, 52, 1024)] {
        let rows = (0..if is_emulated() || has_avx512() { 2000 } else { 100_000 }).map(|_| {
            let mut around = |centre: i32, spread: i32| centre + random.below(2 * spread as usize + 1) as i32 - spread;
            let exponents =
                [around(0, 8), around(-range - fraction_bits / 2, fraction_bits), around(range, 3), around(0, range)];
            let (split, lead) = (around(0, range / 2), around(0, 2 * fraction_bits + 8));
            let exponent = random.pick(&exponents);
            let [x, y, z] = [exponent / 2 + split, exponent - exponent / 2 - split, exponent + lead].map(|exponent| {
                let sparse = (0..random.below(4)).fold(0, |bits, _| bits | 1 << random.below(fraction_bits as usize));
                let fractions = [sparse, sparse, !sparse, random.bits()];
                let fraction = random.pick(&fractions) & ((1 << fraction_bits) - 1) | 1 << fraction_bits;
                let size = fraction as f64
                    * 2f64.powi(-fraction_bits)
                    * 2f64.powi(exponent / 2)
                    * 2f64.powi(exponent - exponent / 2);
                eval::from_f64(lane, random.pick(&[size, -size]))
            });
            let opposite = eval::binary(Binary::FMul, lane, x, y) ^ lane.sign_bit();
            vec![x, y, random.pick(&[z, z, z, opposite, opposite ^ 1])]
        });
        let rows: Vec<_> = rows.collect();
        for lanes in [1, 4] {
            check(&(Op::Fma, vec![lane; 3], lane), lanes, Last::Lanes, rows.clone());
        }
    }
}

/// Every half, and the floats at and around the midpoint between it and the next.
#[test]
fn halves_convert_exactly() {
    let halves = (0..=0xffff).step_by(if is_emulated() || has_avx512() { 61 } else { 1 });
    let floats = halves.clone().flat_map(|half| {
        let [this, next] =
            [half, half + 1].map(|half| eval::to_f64(F32, eval::cast(Cast::HalfToFloat, I16, F32, half)));
        let middle = eval::from_f64(F32, this.midpoint(next.clamp(-65536.0, 65536.0)));
        [middle - 1, middle + u64::from(is_in_bochs()), middle + 1].map(|bits| vec![bits & F32.ones()])
    });
    check(&(Op::Cast(Cast::FloatToHalf), vec![F32], I16), 16, Last::Lanes, floats.collect());
    check(&(Op::Cast(Cast::HalfToFloat), vec![I16], F32), 16, Last::Lanes, halves.map(|half| vec![half]).collect());
}
