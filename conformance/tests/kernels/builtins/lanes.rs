//! Checks a function that works lane by lane, on edge cases and seeded random bits.

use std::cell::Cell;

use davit_conformance::{Arg, args, run};

use super::convert::{half_from_f64, half_to_f64};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ty {
    pub name: &'static str,
    pub bits: u32,
}

const fn ty(name: &'static str, bits: u32) -> Ty {
    Ty { name, bits }
}

pub const INTEGERS: [Ty; 8] =
    [ty("char", 8), ty("uchar", 8), ty("short", 16), ty("ushort", 16), INT, UINT, ty("long", 64), ULONG];
pub const INT: Ty = ty("int", 32);
pub const UINT: Ty = ty("uint", 32);
pub const ULONG: Ty = ty("ulong", 64);
pub const HALF: Ty = ty("half", 16);
pub const FLOAT: Ty = ty("float", 32);
pub const DOUBLE: Ty = ty("double", 64);

/// A lane: an integer, or a float's bits. An oracle's result is cut to its type's width.
pub type Lane = i128;

impl Ty {
    pub fn is_float(self) -> bool {
        [HALF, FLOAT, DOUBLE].contains(&self)
    }

    pub fn integer(bits: u32, signed: bool) -> Self {
        INTEGERS[2 * (bits.ilog2() as usize - 3) + usize::from(!signed)]
    }

    pub fn is_signed(self) -> bool {
        !self.name.starts_with('u')
    }

    pub fn min(self) -> Lane {
        if self.is_signed() { -1 << (self.bits - 1) } else { 0 }
    }

    pub fn max(self) -> Lane {
        self.min() + (1 << self.bits) - 1
    }

    pub fn saturate(self, x: Lane) -> Lane {
        x.clamp(self.min(), self.max())
    }

    pub fn wrap(self, x: Lane) -> Lane {
        (x.wrapping_sub(self.min()) & ((1 << self.bits) - 1)) + self.min()
    }

    pub fn number(self, x: Lane) -> f64 {
        match self {
            HALF => half_to_f64(x as u16),
            FLOAT => f32::from_bits(x as u32).into(),
            _ => f64::from_bits(x as u64),
        }
    }

    pub fn lane(self, x: f64) -> Lane {
        self.wrap(match self {
            HALF => half_from_f64(x).into(),
            FLOAT => (x as f32).to_bits().into(),
            _ => x.to_bits().into(),
        })
    }

    fn edges(self) -> Vec<Lane> {
        if !self.is_float() {
            let near = |x: Lane| [x - 1, x, x + 1].map(|x| self.wrap(x));
            return [0, self.min(), self.max() / 2, 1 << (self.bits / 2), 1 << 24].into_iter().flat_map(near).collect();
        }
        let powers = [-149, -126, -25, -24, -14, 7, 8, 15, 16, 31, 32, 63, 64].map(|power| 2_f64.powi(power));
        let others = [0.0, 0.5, 1.0, 1.5, 2.5, 254.5, 65504.0, 65520.0, f32::MAX.into(), f64::INFINITY];
        let lanes = powers.into_iter().chain(others).flat_map(|x| [self.lane(x), self.lane(-x)]);
        lanes.flat_map(|x| [x - 1, x, x + 1]).map(|x| self.wrap(x)).collect()
    }

    /// An edge case, any bits at all, or a number of moderate size.
    fn sample(self, edges: &[Lane], random: &mut Random) -> Lane {
        let moderate = random.next() as i64 >> (random.next() % 64);
        match random.next() % 4 {
            0 | 1 => edges[random.next() as usize % edges.len()],
            2 => self.wrap(random.next().into()),
            _ if self.is_float() => self.lane(moderate as f64 / 1024.0),
            _ => self.wrap(moderate.into()),
        }
    }
}

pub struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let folded = u128::from(self.0) * u128::from(self.0 ^ 0xd6e8_feb8_6659_fd93);
        (folded >> 64) as u64 ^ folded as u64
    }

    /// From 0 to 1.
    pub fn fraction(&mut self) -> f64 {
        (self.next() >> 11) as f64 / (1_u64 << 53) as f64
    }
}

/// A multiple of every width, with a remainder for the vectoriser.
const COUNT: usize = 48 * 21;

/// Checks `call`, in which `a`, `b` and `c` are the arguments and `#` is the width. Successive checks take the widths
/// in turn. The oracle gives `None` where the result is undefined; any NaN matches any other.
#[track_caller]
pub fn check(call: &str, params: &[Ty], result: Ty, oracle: impl Fn([Lane; 3]) -> Option<Lane>) {
    thread_local!(static TURN: Cell<usize> = const { Cell::new(0) });
    let width = [1, 2, 3, 4, 8, 1, 16][TURN.replace(TURN.get() + 1) % 7];
    check_width(width, call, params, result, oracle);
}

#[track_caller]
pub fn check_width(width: usize, call: &str, params: &[Ty], result: Ty, oracle: impl Fn([Lane; 3]) -> Option<Lane>) {
    let mut random = Random(params.len() as u64);
    let mut column = |ty: Ty| {
        let edges = ty.edges();
        (0..COUNT).map(|_| ty.sample(&edges, &mut random)).collect::<Vec<_>>()
    };
    let types = [0, 1, 2].map(|index| params[index % params.len()]);
    let inputs = types.map(&mut column);
    let bytes = [0, 1, 2].map(|index| to_bytes(types[index], &inputs[index]));
    let mut out = vec![0_u8; COUNT * result.bits as usize / 8];
    let source = kernel(width, call, types, result);
    run(&source, COUNT / width, args![&mut out, Arg::In(&bytes[0]), Arg::In(&bytes[1]), Arg::In(&bytes[2])]);

    let mut checked = 0;
    for (index, bytes) in out.chunks(result.bits as usize / 8).enumerate() {
        let arguments = inputs.each_ref().map(|column| column[index]);
        let Some(expected) = oracle(arguments).map(|lane| result.wrap(lane)) else { continue };
        let found = result.wrap(bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | Lane::from(byte)));
        let both_nan = result.is_float() && result.number(found).is_nan() && result.number(expected).is_nan();
        assert!(found == expected || both_nan, "{arguments:x?} gave {found:x}, not {expected:x}, in\n{source}");
        checked += 1;
    }
    assert!(checked > COUNT / 50, "the oracle hardly answered for {call}");
}

fn to_bytes(ty: Ty, lanes: &[Lane]) -> Vec<u8> {
    lanes.iter().flat_map(|lane| lane.to_le_bytes().into_iter().take(ty.bits as usize / 8)).collect()
}

fn kernel(width: usize, call: &str, [a, b, c]: [Ty; 3], result: Ty) -> String {
    let (a, b, c, result) = (a.name, b.name, c.name, result.name);
    let (load, store) = if width == 1 { ("p[i]", "out[i] = x") } else { ("vload#(i, p)", "vstore#(x, i, out)") };
    let source = format!(
        "@pragma OPENCL EXTENSION cl_khr_fp16 : enable
        @define LOAD(p) {load}
        kernel void k(global {result} *out, global {a} *as, global {b} *bs, global {c} *cs) {{
            size_t i = get_global_id(0);
            {a}# a = LOAD(as); {b}# b = LOAD(bs); {c}# c = LOAD(cs);
            {result}# x = {call};
            {store};
        }}"
    );
    source.replace('#', &if width == 1 { String::new() } else { width.to_string() }).replace('@', "#")
}
