//! Checks every maths function against MPFR, on special values and a seeded sample.
//!
//! This is a binary of its own, since `rug` adds comparisons to the number types, which upsets inference elsewhere.

#![cfg(target_os = "linux")]

mod cases;
mod evaluate;
mod inputs;
mod subject;

use davit_conformance::is_in_bochs;
#[cfg(target_arch = "x86_64")]
use davit_conformance::{in_child, succeed, with_avx512};
use rug::Float;

use cases::Case;
use inputs::{DOUBLE, FLOAT, Format, HALF};
use subject::Subject;

const FLUSH: &str = "-cl-denorms-are-zero";

#[test]
fn floats_are_accurate() {
    check(&FLOAT, cases::full().chain(cases::approximate()).chain(cases::geometric()), "");
}

#[test]
fn doubles_are_accurate() {
    check(&DOUBLE, cases::full().chain(cases::geometric()).chain(cases::narrowing()), "");
}

/// The bound is that in docs/maths.md, which is tighter than the specification's.
#[test]
fn halves_are_accurate() {
    check(&HALF, cases::full().map(|case| Case { ulps: case.ulps.min(0.51), ..case }), "");
}

#[cfg(target_arch = "x86_64")]
#[test]
fn halves_are_accurate_without_f16c() {
    in_child(&[("DAVIT_ISA", "sse2")], halves_are_accurate);
}

#[test]
fn results_are_accurate_when_denormals_are_flushed() {
    let flushing = |case| Case { may_flush: true, ..case };
    check(&FLOAT, cases::full().chain(cases::approximate()).chain(cases::geometric()).map(flushing), FLUSH);
    check(&DOUBLE, cases::full().chain(cases::geometric()).map(flushing), FLUSH);
    check(&DOUBLE, cases::narrowing(), FLUSH);
    check(&HALF, cases::full().map(|case| Case { ulps: case.ulps.min(0.51), ..case }), FLUSH);
}

#[cfg(target_arch = "x86_64")]
#[test]
fn results_are_accurate_when_denormals_are_flushed_without_fma() {
    in_child(&[("DAVIT_ISA", "sse2")], results_are_accurate_when_denormals_are_flushed);
}

#[cfg(target_arch = "x86_64")]
#[test]
fn floats_are_accurate_without_fma() {
    in_child(&[("DAVIT_ISA", "sse2")], floats_are_accurate);
}

#[cfg(target_arch = "x86_64")]
#[test]
fn doubles_are_accurate_without_fma() {
    in_child(&[("DAVIT_ISA", "sse2")], doubles_are_accurate);
}

#[cfg(target_arch = "x86_64")]
#[test]
fn results_are_accurate_with_avx512() {
    let tests = ["floats_are_accurate", "doubles_are_accurate", "halves_are_accurate"];
    let printed = succeed(with_avx512(std::env::current_exe().unwrap()).arg("--exact").args(tests));
    assert!(printed.contains("3 passed"), "{printed}");
}

/// The specification allows more, but programs compare it with NumPy's to within a float's epsilon or two.
#[test]
fn atan_is_within_an_epsilon_with_fma() {
    let ulps = if davit_system::cpu::host_target(None, false).has_fma() { 1.0 } else { 2.0 };
    let atan = cases::full().filter(|case| case.expression == "atan(x)");
    check(&FLOAT, atan.map(|case| Case { ulps, least_magnitude: 1.0, ..case }), "");
}

/// The specification allows errors here, but programs truncate these results to integers.
#[test]
fn whole_results_are_exact() {
    let (mut subject, wholes) = (Subject::new(), Vec::from_iter((0..10).map(f64::from)));
    let inputs = Vec::from_iter((0..10).map(|n| [n.into(), 10_i32.pow(n).into(), 0.0]));
    for name in ["float", "double"] {
        let mut evaluate = |expression| subject.evaluate([name, "", expression], &inputs);
        assert!(evaluate("pow((T)10, x)").into_iter().eq(inputs.iter().map(|it| it[1])), "{name}");
        for expression in ["log10(y)", "log2(exp2(x))", "cbrt(x * x * x)"] {
            assert_eq!(evaluate(expression), wholes, "{name} {expression}");
        }
    }
}

fn check(format: &Format, cases: impl Iterator<Item = Case>, options: &str) {
    // Bochs breaks the ties of halves wrongly, and loses what is left of a fused sum of doubles that all but cancels.
    let least_ulps = if is_in_bochs() && format.name == "half" { 0.5 } else { 0.0 };
    let cases = cases.filter(|case| !(is_in_bochs() && format.name == "double" && case.expression.starts_with("fma(")));
    let cases = cases.map(|case| Case { ulps: case.ulps.max(least_ulps), ..case });
    let mut subject = Subject::new();
    let failures: Vec<_> = cases.filter_map(|case| failure(&mut subject, format, &case, options)).collect();
    assert!(failures.is_empty(), "in {}:\n{}", format.name, failures.join("\n"));
}

/// Describes the worst result, if it is out of bounds.
fn failure(subject: &mut Subject, format: &Format, case: &Case, options: &str) -> Option<String> {
    let mut inputs = format.inputs(case.expression.contains(", "));
    inputs.extend(format.inputs_near_underflow());
    inputs.retain(|&[x, ..]| (case.domain)(x));
    inputs.retain(|input| options != FLUSH || input.iter().all(|&x| x == 0.0 || !format.is_tiny(x)));
    let results = subject.evaluate([format.name, options, case.expression], &inputs);
    let measured = inputs.iter().zip(results).map(|(input, result)| {
        let [x, y, z] = input.map(|value| Float::with_val(128, value));
        let exact = (case.oracle)(x, &y, &z, format);
        (error(format, case, result, &exact), input, result, exact)
    });
    let (error, input, result, exact) = measured.max_by(|a, b| a.0.total_cmp(&b.0)).expect("the domain has inputs");
    (error > case.ulps).then(|| format!("{} at {input:?} is {result:e}, {error:.2} ULP from {exact}", case.expression))
}

/// In units of the last place. NaNs, infinities and the signs of zeros must match.
fn error(format: &Format, case: &Case, result: f64, exact: &Float) -> f64 {
    let nearest = (format.round)(exact);
    if result.to_bits() == nearest.to_bits() || result.is_nan() && exact.is_nan() {
        return 0.0;
    }
    // The specification lets a result be flushed if any within the bound is denormal before rounding.
    let margin = 1.0 + (case.ulps + 0.5) * f64::from(1 - format.digits).exp2();
    let is_flushed = case.may_flush && result == 0.0 && exact.clone().abs() / margin < format.least_normal();
    if is_flushed || case.any_zero && result == 0.0 && nearest == 0.0 {
        return 0.0;
    }
    let magnitude = exact.clone().abs().max(&Float::with_val(53, case.least_magnitude));
    let Some(exponent) = magnitude.get_exp().filter(|_| !result.is_nan() && exact.is_finite()) else {
        return f64::INFINITY;
    };
    let mut result = Float::with_val(128, result);
    if result.is_infinite() {
        result = result.signum() << format.max_exponent;
    }
    ((result - exact) >> (exponent.max(format.min_exponent) - format.digits)).to_f64().abs()
}
