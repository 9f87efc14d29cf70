//! The arguments that each function is tried on.

use std::f64::consts::{FRAC_PI_2, LN_2};

use fastrand::Rng;
use rug::Float;
use rug::float::Round;

const SAMPLES: usize = 1200;

/// `x`, `y` and `z`.
pub type Input = [f64; 3];

/// A floating-point type. Its values are held as `f64`, and its exponents are those of `frexp`.
pub struct Format {
    pub name: &'static str,
    pub digits: i32,
    pub min_exponent: i32,
    pub max_exponent: i32,
    pub round: fn(&Float) -> f64,
    pub next_up: fn(f64) -> f64,
}

pub const FLOAT: Format = Format {
    name: "float",
    digits: f32::MANTISSA_DIGITS as i32,
    min_exponent: f32::MIN_EXP,
    max_exponent: f32::MAX_EXP,
    round: nearest_float,
    next_up: |x| (x as f32).next_up().into(),
};

pub const DOUBLE: Format = Format {
    name: "double",
    digits: f64::MANTISSA_DIGITS as i32,
    min_exponent: f64::MIN_EXP,
    max_exponent: f64::MAX_EXP,
    round: Float::to_f64,
    next_up: f64::next_up,
};

pub const HALF: Format =
    Format { name: "half", digits: 11, min_exponent: -13, max_exponent: 16, round: nearest_half, next_up: next_half };

const HALF_MAX: f64 = 65504.0;

/// The exponent of the last place of a half that is about as large as `x`.
fn last_place(x: &Float) -> i32 {
    x.get_exp().unwrap_or(i32::MIN).max(HALF.min_exponent) - HALF.digits
}

fn nearest_half(x: &Float) -> f64 {
    let rounded = ((x.clone() >> last_place(x)).round_even() << last_place(x)).to_f64();
    if rounded.abs() > HALF_MAX { rounded * f64::INFINITY } else { rounded }
}

fn next_half(x: f64) -> f64 {
    let just_above = Float::with_val(53, x.next_up());
    let next = nearest_half(&(just_above.clone() + (Float::with_val(53, 0.75) << last_place(&just_above))));
    if x == f64::NEG_INFINITY { -HALF_MAX } else { next }
}

/// `Float::to_f32` misrounds some denormals. Rounding to an odd `f64` first makes rounding twice harmless.
fn nearest_float(x: &Float) -> f64 {
    let truncated = x.to_f64_round(Round::Zero);
    (f64::from_bits(truncated.to_bits() | u64::from(*x != truncated)) as f32).into()
}

impl Format {
    pub fn next_down(&self, x: f64) -> f64 {
        -(self.next_up)(-x)
    }

    /// With `pairs`, each special value also meets each other.
    pub fn inputs(&self, pairs: bool) -> Vec<Input> {
        let mut random = Rng::with_seed(1);
        let specials = self.specials();
        let edges = specials.iter().copied().chain(self.edges());
        let mut inputs: Vec<_> = (edges.flat_map(|x| [self.next_down(x), x, (self.next_up)(x)]))
            .map(|x| [x, self.sample(&mut random), self.sample(&mut random)])
            .collect();
        if pairs {
            inputs.extend(specials.iter().flat_map(|&x| specials.iter().map(move |&y| [x, y, -x])));
        }
        inputs.extend((0..SAMPLES).map(|_| self.random_input(&mut random)));
        inputs
    }

    pub fn least_normal(&self) -> f64 {
        f64::from(self.min_exponent - 1).exp2()
    }

    pub fn is_tiny(&self, x: f64) -> bool {
        x.abs() < self.least_normal()
    }

    /// Normal numbers whose low bits, differences, products or quotients are about as small as denormals.
    pub fn inputs_near_underflow(&self) -> Vec<Input> {
        let mut random = Rng::with_seed(2);
        let least = self.least_normal();
        let mut input = |round: usize| {
            let mut spread = |low: i32, high: i32| {
                let magnitude = (1.0 + random.f64()) * f64::from(random.i32(low..high)).exp2();
                if random.bool() { magnitude } else { -magnitude }
            };
            let [nearest, small, smaller] = [1, 2 * self.digits, self.digits / 2].map(|range| least * spread(0, range));
            let (moderate, whole) = (spread(-8, 8), spread(0, self.digits / 2).round());
            let (large, root) = (spread(self.max_exponent / 2, self.max_exponent - 1), least.sqrt() * spread(-4, 20));
            let [small, smaller, large] = [small, smaller, large].map(|x| self.nearest(x));
            match round % 10 {
                0 => [nearest, smaller, small],
                1 => [small, smaller, nearest],
                // A remainder that is all but 0, or all but the divisor.
                2 => [smaller * whole, smaller, small],
                3 => [large, small, nearest],
                4 => [small, large, -small * large],
                5 => [small, moderate, -small * moderate],
                6 => [root, root * moderate, smaller],
                7 => [nearest * large * moderate, large, nearest],
                8 => [nearest, nearest * 1.25, smaller],
                // Just under the least normal `float`, for a `double`.
                _ => [f64::from(f32::MIN_POSITIVE) * spread(-25, 1), moderate, small],
            }
        };
        let mut inputs: Vec<_> = (0..SAMPLES).map(|round| input(round).map(|x| self.nearest(x))).collect();
        let first = std::iter::successors(Some(least), |&x| Some((self.next_up)(x)));
        inputs.extend(first.take(40).flat_map(|x| [[x, 1.0, x], [-x, x, least], [2.0 * x, 1.0, -x]]));
        inputs
    }

    fn nearest(&self, x: f64) -> f64 {
        (self.round)(&Float::with_val(53, x))
    }

    fn specials(&self) -> Vec<f64> {
        let limits = [(self.next_up)(0.0), self.least_normal(), self.next_down(f64::INFINITY)];
        let values = [0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, f64::from(self.digits).exp2(), f64::INFINITY, f64::NAN];
        limits.into_iter().chain(values).flat_map(|x| [x, -x]).collect()
    }

    /// Where results overflow or vanish, where a method changes, and the double that is nearest a multiple of pi/2.
    fn edges(&self) -> impl Iterator<Item = f64> {
        let exponents = [self.max_exponent, self.max_exponent + 1, self.min_exponent - self.digits].map(f64::from);
        let powers = [4, 20, 22, 23, 40, 51, 52, 60].map(|exponent| f64::from(exponent).exp2());
        let worst_angle = 6_381_956_970_095_103.0 * 797_f64.exp2();
        let edges = exponents.into_iter().flat_map(|exponent| [exponent, exponent * LN_2]).chain(powers);
        edges.chain([worst_angle]).map(|x| self.nearest(x)).flat_map(|x| [x, -x])
    }

    fn random_input(&self, random: &mut Rng) -> Input {
        let [x, y, z] = [(); 3].map(|()| self.sample(random));
        let logarithm = (2.0 * random.f64() - 1.0) * f64::from(self.max_exponent);
        match random.u8(..4) {
            // A power that is large but in range.
            0 => [x, self.nearest(logarithm / x.abs().log2()), z],
            // A product that the third value cancels.
            1 => [x, y, self.nearest(-x * y)],
            _ => [x, y, z],
        }
    }

    fn sample(&self, random: &mut Rng) -> f64 {
        let (unit, sign) = (random.f64(), if random.bool() { 1.0 } else { -1.0 });
        let between = |low: i32, high: i32| (f64::from(low) + unit * f64::from(high - low)).exp2();
        let magnitude = match random.u8(..8) {
            0 => between(self.min_exponent - self.digits, self.max_exponent),
            1 => between(-30, 42),
            2 => 1.0 + sign * between(-self.digits, 0),
            3 => between(0, 26).floor() * FRAC_PI_2,
            4 => unit * f64::from(self.max_exponent),
            5 => unit * 30.0,
            _ => unit * 2.0,
        };
        self.nearest(if random.bool() { magnitude } else { -magnitude })
    }
}
