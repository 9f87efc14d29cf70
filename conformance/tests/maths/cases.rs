//! Each function, its bound in the specification, and its exact value.

use std::cmp::Ordering;

use rug::Float;
use rug::float::Special;
use rug::ops::Pow;

use super::inputs::Format;

/// Takes `x`, `y` and `z`.
type Oracle = fn(Float, &Float, &Float, &Format) -> Float;

pub struct Case {
    /// OpenCL C, of `x`, `y`, `z` and `n`, which is `y` as an `int`. `out`, `outs` and `count` take second results.
    pub expression: &'static str,
    /// 0 means correctly rounded.
    pub ulps: f64,
    pub oracle: Oracle,
    /// The values of `x` that the bound holds for.
    pub domain: fn(f64) -> bool,
    /// Smaller results have the absolute error that one of this size may have.
    pub least_magnitude: f64,
    pub may_flush: bool,
    pub any_zero: bool,
}

fn case(expression: &'static str, ulps: u16, oracle: Oracle) -> Case {
    let (ulps, domain) = (ulps.into(), |_| true);
    Case { expression, ulps, oracle, domain, least_magnitude: 0.0, may_flush: false, any_zero: false }
}

/// Cases of `x` alone, each with its MPFR function.
macro_rules! unary {
    ($($name:ident $ulps:literal $oracle:ident),+ $(,)?) => {
        [$(case(concat!(stringify!($name), "(x)"), $ulps, |x, _, _, _| x.$oracle())),+].into_iter()
    };
}

pub fn full() -> impl Iterator<Item = Case> {
    let unary = unary![
        acos 4 acos, acosh 4 acosh, acospi 5 acos_pi, asin 4 asin, asinh 4 asinh, asinpi 5 asin_pi, atan 5 atan,
        atanh 5 atanh, atanpi 5 atan_pi, cbrt 2 cbrt, ceil 0 ceil, cos 4 cos, cosh 4 cosh, cospi 4 cos_pi, erf 16 erf,
        erfc 16 erfc, exp 3 exp, exp2 3 exp2, exp10 3 exp10, expm1 3 exp_m1, fabs 0 abs, floor 0 floor, log 3 ln,
        log2 3 log2, log10 3 log10, log1p 2 ln_1p, rint 0 round_even, round 0 round, sin 4 sin, sinh 4 sinh,
        sinpi 4 sin_pi, sqrt 0 sqrt, tan 5 tan, tanh 5 tanh, tanpi 6 tan_pi, tgamma 16 gamma, trunc 0 trunc,
    ];
    let others = [
        case("atan2(x, y)", 6, |x, y, _, _| x.atan2(y)),
        case("atan2pi(x, y)", 6, |x, y, _, _| x.atan2_pi(y)),
        Case { domain: |x| !x.is_nan(), ..case("copysign(2, x)", 0, |x, _, _, _| number(2).copysign(&x)) },
        case("fdim(x, y)", 0, |x, y, _, _| x.positive_diff(y)),
        case("fma(x, y, z)", 0, |x, y, z, _| Float::with_val(4400, x).mul_add(y, z)),
        case("fmod(x, y)", 0, |x, y, _, _| x % y),
        case("fract(x, &out)", 0, fract),
        case("fract(x, &out), out", 0, |x, _, _, _| x.floor()),
        case("frexp(x, &count)", 0, |x, _, _, _| x.clone() >> x.get_exp().unwrap_or(0)),
        case("frexp(x, &count), count", 0, |x, _, _, _| number(x.get_exp().unwrap_or(0))),
        case("hypot(x, y)", 4, |x, y, _, _| x.hypot(y)),
        case("(T)ilogb(x)", 0, |x, _, _, _| number(if x.is_nan() { i32::MAX } else { integer(&logb(x)) })),
        case("ldexp(x, n)", 0, |x, y, _, _| x << integer(y)),
        case("logb(x)", 0, |x, _, _, _| logb(x)),
        case("modf(x, &out)", 0, |x, _, _, _| if x.is_infinite() { x.recip() } else { x.fract() }),
        case("modf(x, &out), out", 0, |x, _, _, _| x.trunc()),
        case("nan((ushort)n)", 0, |_, _, _, _| nan()),
        case("nan((uint)n)", 0, |_, _, _, _| nan()),
        case("nan((ulong)n)", 0, |_, _, _, _| nan()),
        case("nextafter(x, y)", 0, nextafter),
        case("pow(x, y)", 16, |x, y, _, _| x.pow(y)),
        case("pown(x, n)", 16, |x, y, _, _| x.pow(integer(y))),
        case("powr(x, y)", 16, powr),
        case("remainder(x, y)", 0, |x, y, _, _| x.remainder(y)),
        case("remquo(x, y, &count)", 0, |x, y, _, _| x.remainder(y)),
        case("remquo(x, y, &count), count % 128", 0, quotient),
        case("rootn(x, n)", 16, |x, y, _, _| x.root_i(integer(y))),
        case("rsqrt(x)", 2, |x, _, _, _| x.sqrt().recip()),
        case("sincos(x, &out)", 4, |x, _, _, _| x.sin()),
        case("sincos(x, &out), out", 4, |x, _, _, _| x.cos()),
        case("sincos((T3)(y, x, z), &outs), outs.y", 4, |x, _, _, _| x.cos()),
        case("ldexp((T3)(y, z, x), n).z", 0, |x, y, _, _| x << integer(y)),
        case("lgamma_r(x, &count), count", 0, gamma_sign),
    ];
    let choices = [
        case("fmax(x, y)", 0, |x, y, _, _| x.max(y)),
        case("fmin(x, y)", 0, |x, y, _, _| x.min(y)),
        case("maxmag(x, y)", 0, |x, y, _, _| by_magnitude(&x, y, Ordering::Greater).unwrap_or(x.max(y))),
        case("minmag(x, y)", 0, |x, y, _, _| by_magnitude(&x, y, Ordering::Less).unwrap_or(x.min(y))),
    ];
    // The specification gives `lgamma` no bound, so these are Davit's own.
    let lgamma = |expression| case(expression, 16, |x, _, _, _| x.ln_abs_gamma().0);
    let gammas = [
        Case { domain: |x| x >= 0.0 || x.is_nan(), ..lgamma("lgamma(x)") },
        Case { least_magnitude: 16.0, ..lgamma("lgamma_r(x, &count)") },
    ];
    unary.chain(others).chain(choices.map(|case| Case { any_zero: true, ..case })).chain(gammas)
}

/// The bounds on `native_` functions are those in docs/maths.md.
pub fn approximate() -> impl Iterator<Item = Case> {
    let anywhere = unary![
        half_exp 8192 exp, half_exp2 8192 exp2, half_exp10 8192 exp10, half_log 8192 ln, half_log2 8192 log2,
        half_log10 8192 log10, native_exp2 4 exp2, native_log 24 ln,
        native_log2 24 log2, native_log10 24 log10, native_recip 0 recip, native_sqrt 0 sqrt,
    ];
    let others = [
        case("half_divide(x, y)", 8192, |x, y, _, _| x / y),
        case("half_powr(x, y)", 8192, powr),
        case("native_divide(x, y)", 0, |x, y, _, _| x / y),
    ];
    let estimated = [
        case("half_recip(x)", 8192, |x, _, _, _| x.recip()),
        case("half_rsqrt(x)", 8192, |x, _, _, _| x.sqrt().recip()),
        case("half_sqrt(x)", 8192, |x, _, _, _| x.sqrt()),
        case("native_rsqrt(x)", 6, |x, _, _, _| x.sqrt().recip()),
    ];
    let others = others.into_iter().chain(estimated.map(|case| Case { domain: |x| !is_denormal(x), ..case }));
    let angles = unary![half_sin 8192 sin, half_cos 8192 cos, half_tan 8192 tan]
        .map(|case| Case { domain: |x| x.abs() <= 65536.0 || !x.is_finite(), ..case });
    let waves = unary![native_sin 2 sin, native_cos 2 cos].map(|case| Case {
        domain: |x| x.abs() <= 1000.0,
        least_magnitude: 1.0,
        ..case
    });
    let limited = [
        Case { domain: f64::is_finite, ..case("fabs(half_sin(x)) <= 1", 0, |_, _, _, _| number(1)) },
        Case { domain: f64::is_finite, ..case("fabs(native_cos(x)) <= 1", 0, |_, _, _, _| number(1)) },
        Case { domain: |x| x.abs() <= 10.0, ..case("native_exp(x)", 16, |x, _, _, _| x.exp()) },
        Case { domain: |x| x.abs() <= 4.0, ..case("native_exp10(x)", 16, |x, _, _, _| x.exp10()) },
        Case { domain: |x| x.abs() <= 1.3, ..case("native_tan(x)", 16, |x, _, _, _| x.tan()) },
        Case { domain: |x| x > 0.1 && x < 10.0, ..case("native_powr(x, 2.5f)", 32, |x, _, _, _| x.pow(2.5)) },
    ];
    anywhere.chain(others).chain(angles).chain(waves).chain(limited).map(|case| Case { may_flush: true, ..case })
}

/// The geometric and common functions whose steps may leave the range that their results are in.
pub fn geometric() -> impl Iterator<Item = Case> {
    let finite = |case| Case { domain: f64::is_finite, ..case };
    [
        case("length((T3)(x, isfinite(y) ? y : 0, x))", 2, |x, y, _, _| x.clone().hypot(&or_zero(y)).hypot(&x)),
        case("distance((T3)(x, isfinite(y) ? y : 0, 9), (T3)(isfinite(z) ? z : 0, 0, 9))", 8, |x, y, z, _| {
            (x - or_zero(z)).hypot(&or_zero(y))
        }),
        case("normalize((T3)(x, isfinite(y) ? y : 0, 0)).x", 5, |x, y, _, _| {
            if x.is_zero() { x } else { x.clone() / x.hypot(&or_zero(y)) }
        }),
        // The specification's bound is absolute.
        Case {
            least_magnitude: 1.0,
            ..case("x < y && y < z && z - x < 1 ? smoothstep(x, z, y) : 1", 84, |x, y, z, _| {
                let is_between = x < *y && y < z && z.clone() - &x < 1;
                let t = if is_between { (y.clone() - &x) / (z.clone() - x) } else { number(1) };
                t.clone().square() * (3 - 2 * t)
            })
        },
    ]
    .into_iter()
    .map(finite)
}

/// Conversions of a `double` in a direction. Their results are `float`s, whose denormals they keep.
pub fn narrowing() -> impl Iterator<Item = Case> {
    fn upwards(x: Float) -> Float {
        let nearest = x.to_f64() as f32;
        number(if x > nearest { nearest.next_up() } else { nearest })
    }
    let cases = [
        case("convert_float_rtp(x)", 0, |x, _, _, _| upwards(x)),
        case("convert_float3_rtn((T3)(y, x, z)).y", 0, |x, _, _, _| -upwards(-x)),
    ];
    cases.into_iter().map(|case| Case { domain: |x| !x.is_nan(), ..case })
}

fn or_zero(x: &Float) -> Float {
    if x.is_finite() { x.clone() } else { number(0) }
}

fn is_denormal(float: f64) -> bool {
    (float as f32).is_subnormal()
}

fn number(value: impl Into<f64>) -> Float {
    Float::with_val(53, value.into())
}

fn nan() -> Float {
    Float::with_val(53, Special::Nan)
}

fn integer(x: &Float) -> i32 {
    x.to_f64() as i32
}

fn logb(x: Float) -> Float {
    x.get_exp().map_or_else(|| x.abs().ln(), |exponent| number(exponent - 1))
}

fn by_magnitude(x: &Float, y: &Float, wanted: Ordering) -> Option<Float> {
    x.cmp_abs(y).filter(|order| order.is_ne()).map(|order| if order == wanted { x } else { y }.clone())
}

fn fract(x: Float, _: &Float, _: &Float, format: &Format) -> Float {
    match x {
        x if x.is_infinite() => x.recip(),
        x if x.is_normal() => (x.clone() - x.floor()).min(&number(format.next_down(1.0))),
        x => x,
    }
}

fn nextafter(x: Float, y: &Float, _: &Float, format: &Format) -> Float {
    match x.partial_cmp(y) {
        Some(Ordering::Less) => number((format.next_up)(x.to_f64())),
        Some(Ordering::Greater) => number(format.next_down(x.to_f64())),
        Some(Ordering::Equal) => y.clone(),
        None => nan(),
    }
}

fn powr(x: Float, y: &Float, _: &Float, _: &Format) -> Float {
    (x.ln() * y).exp()
}

/// Its sign and last seven bits.
fn quotient(x: Float, y: &Float, _: &Float, _: &Format) -> Float {
    let exact = (Float::with_val(2400, x) / y).round_even();
    number(integer(&(exact % 128_u8)))
}

fn gamma_sign(x: Float, _: &Float, _: &Float, _: &Format) -> Float {
    let is_pole = x <= 0 && x.clone().floor() == x;
    number(if is_pole {
        0
    } else if x.ln_abs_gamma().1.is_lt() {
        -1
    } else {
        1
    })
}
