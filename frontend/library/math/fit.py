"""Writes fits.cl: the minimax polynomials and ratios behind the maths functions. Needs mpmath."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from mpmath import mp

mp.dps = 60
Real = Any
Function = Callable[[Real], Real]
GRID = 600


@dataclass
class Fit:
    name: str
    meaning: str
    target: Function
    interval: tuple[float, float]
    # For each type, the degrees of the numerator and the denominator.
    degrees: dict[str, tuple[int, int]]
    # What an error in the fit is multiplied by to give the caller's relative error. None: the fit's own.
    weight: Function | None = None
    # Whether the constant term is exactly 1.
    from_one: bool = False


def degrees(single: int | None = None, double: int | None = None) -> dict[str, tuple[int, int]]:
    return {kind: (degree, 0) for kind, degree in (("float", single), ("double", double)) if degree}


def of_square(function: Function) -> Function:
    return lambda z: function(mp.sqrt(z))


def tail(name: str, meaning: str, function: Function, limit: float, sizes: dict[str, tuple[int, int]]) -> Fit:
    """An odd function as x + x^3 P(x^2)."""
    target = of_square(lambda x: (function(x) - x) / x**3)
    weight = of_square(lambda x: x**3 / function(x))
    return Fit(name, f"({meaning}(s) - s) / s^3, where x = s^2", target, (0, limit**2), sizes, weight)


def unit(name: str, meaning: str, target: Function, span: tuple[float, float], *sizes: int | None) -> Fit:
    return Fit(name, meaning, target, span, degrees(*sizes), from_one=True)


def exp2(x: Real) -> Real:
    return 2**x


def log2_ratio(x: Real) -> Real:
    return mp.log1p(x) / x / mp.ln2


def stirling(x: Real) -> Real:
    return mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2


def scaled_erfc(x: Real) -> Real:
    return mp.erfc(x) * mp.exp(x * x)


HALF_LN2 = (-0.3467, 0.3467)
MANTISSA = (-0.2929, 0.4143)
# The largest (m - 1) / (m + 1) for a mantissa m.
RATIO = 0.1716
# The quadrant of a large angle is only estimated, so the rest may be a little over pi/4.
OCTANT = (0, 0.83**2)
QUADRANT = (0, 1.58**2)
SINC = ("sin(s) / s, where x = s^2", of_square(mp.sinc))
COS = ("cos(s), where x = s^2", of_square(mp.cos))
TAN = ("tan(s) / s, where x = s^2", of_square(lambda x: mp.tan(x) / x))
ERF = ("erf(s) / s, where x = s^2", of_square(lambda x: mp.erf(x) / x))
ERFC = ("erfc(x) exp(x^2)", scaled_erfc)

FITS = [
    unit("exp", "exp(x)", mp.exp, HALF_LN2, 5, 11),
    unit("exp2", "2^x", exp2, (-0.5, 0.5), 5, 11),
    unit("exp10", "10^x", lambda x: 10**x, (-0.1506, 0.1506), 6, 11),
    Fit(
        "expm1",
        "(exp(x) - 1 - x) / x^2",
        lambda x: (mp.expm1(x) - x) / x**2,
        HALF_LN2,
        degrees(4, 10),
        lambda x: x * x / mp.expm1(x),
    ),
    Fit(
        "log",
        "(log(1 + x) - x) / x^2",
        lambda x: (mp.log1p(x) - x) / x**2,
        MANTISSA,
        degrees(7),
        lambda x: x * x / mp.log1p(x),
    ),
    tail("atanh", "atanh", mp.atanh, RATIO, degrees(None, 6)),
    Fit(
        "atanh_rest",
        "(atanh(s) - s - s^3 / 3) / s^5, where x = s^2",
        of_square(lambda x: (mp.atanh(x) - x - x**3 / 3) / x**5),
        (0, RATIO**2),
        degrees(None, 6),
        lambda z: z * z,
    ),
    Fit(
        "pow_log2",
        "log2((1 + s) / (1 - s)) / s, where x = s^2",
        of_square(lambda x: 2 * mp.atanh(x) / x / mp.ln2),
        (0, RATIO**2),
        degrees(None, 3),
    ),
    unit("pow_exp2", "2^x", exp2, (-0.5, 0.5), None, 6),
    unit("cbrt", "cbrt(1 + x)", lambda x: mp.cbrt(1 + x), MANTISSA, 3, 8),
    unit("sin", *SINC, OCTANT, 3, 6),
    unit("cos", *COS, OCTANT, 4, 7),
    Fit("tan", *TAN, OCTANT, {"float": (2, 2), "double": (3, 4)}, from_one=True),
    tail("asin", "asin", mp.asin, 0.5, degrees(4, 11)),
    tail("atan", "atan", mp.atan, 1, degrees(7, 18)),
    tail("sinh", "sinh", mp.sinh, 2, degrees(4, 8)),
    Fit("erf", *ERF, (0, 3.92**2), {"float": (5, 5)}),
    Fit("erf", *ERF, (0, 1), degrees(None, 11)),
    Fit("erfc", *ERFC, (0, 10.1), {"float": (4, 4)}, from_one=True),
    Fit("erfc", *ERFC, (0, 27.3), {"double": (9, 10)}, from_one=True),
    Fit("gamma", "(1 / gamma(1 + x) - 1) / x", lambda x: (mp.rgamma(1 + x) - 1) / x, (-0.5, 0.5), degrees(None, 15)),
    Fit(
        "stirling",
        "s (log(gamma(s)) - (s - 1/2) log(s) + s - log(2 pi) / 2), where x = 1 / s^2",
        of_square(lambda x: stirling(1 / x) / x),
        (0, 1 / 12**2),
        degrees(None, 4),
        mp.sqrt,
    ),
    unit("native_exp2", "2^x", exp2, (0, 1), 5),
    Fit("native_log2", "log2(1 + x) / x", log2_ratio, MANTISSA, degrees(6)),
    unit("native_sin", *SINC, QUADRANT, 4),
    Fit("native_cos", *COS, QUADRANT, degrees(4), lambda _: 1, from_one=True),
    unit("short_exp2", "2^x", exp2, (0, 1), 3),
    Fit("short_log2", "log2(1 + x) / x", log2_ratio, MANTISSA, degrees(4)),
    unit("short_sin", *SINC, OCTANT, 2),
    unit("short_cos", *COS, OCTANT, 2),
    unit("from_srgb", "(1 - x)^(4/5)", lambda x: (1 - x) ** 0.8, (0, 0.7), 8),
    unit("to_srgb", "(1 - x)^(5/3)", lambda x: (1 - x) ** (5 / 3), (0, 0.764), 6),
]


def evaluate(coefficients: list[Real], x: Real) -> Real:
    total = 0
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def peaks(errors: list[Real], count: int) -> list[int]:
    """The places of the largest errors of alternating sign."""
    runs = groupby(range(len(errors)), lambda i: errors[i] > 0)
    found = [max(run, key=lambda i: abs(errors[i])) for _, run in runs]
    while len(found) > count:
        found.pop(0 if abs(errors[found[0]]) < abs(errors[found[-1]]) else -1)
    return found


def rounded(value: Real, kind: str) -> float:
    return float(struct.unpack("f", struct.pack("f", value))[0] if kind == "float" else value)


def remez(fit: Fit, kind: str) -> tuple[list[float], list[float], Real]:
    """The numerator, the denominator and the largest weighted error, by Remez's exchange on a Chebyshev grid."""
    (low, high), (top, bottom) = fit.interval, fit.degrees[kind]
    fixed = [1] if fit.from_one else []
    grid = [low + (high - low) * (1 - mp.cospi((i + mp.mpf(0.5)) / GRID)) / 2 for i in range(GRID)]
    targets = [fit.target(x) for x in grid]
    weights = [abs(fit.weight(x) if fit.weight else 1 / y) for x, y in zip(grid, targets, strict=True)]
    if fixed:
        # The error then has a zero at 0 that is not one of its alternations.
        weights = [weight * mp.sign(x) for weight, x in zip(weights, grid, strict=True)]
    powers = range(len(fixed), top + 1)
    count = len(powers) + bottom + 1

    def errors(p: list[Any], q: list[Any]) -> list[Real]:
        return [(evaluate(p, x) / evaluate(q, x) - y) * w for x, y, w in zip(grid, targets, weights, strict=True)]

    nodes = [(2 * i + 1) * GRID // (2 * count) for i in range(count)]
    q: list[Real] = [1]
    for _ in range(10):
        # The level multiplies the denominator, so each solution uses the one before.
        for _ in range(6 if bottom else 1):
            rows = [
                [grid[i] ** k for k in powers]
                + [-targets[i] * grid[i] ** (k + 1) for k in range(bottom)]
                + [(-1) ** row * evaluate(q, grid[i]) / weights[i]]
                for row, i in enumerate(nodes)
            ]
            solution = list(mp.lu_solve(rows, [targets[i] - sum(fixed) for i in nodes]))
            p, q = fixed + solution[: len(powers)], [1, *solution[len(powers) : -1]]
        nodes = peaks(errors(p, q), count)
    p, q = ([rounded(c, kind) for c in side] for side in (p, q))
    return p, q, max(map(abs, errors(p, q)))


def literal(value: float, kind: str) -> str:
    mantissa, exponent = value.hex().split("p")
    return f"{mantissa.rstrip('0').rstrip('.')}p{int(exponent)}{'f' if kind == 'float' else ''}"


def horner(name: str, coefficients: list[float], kind: str) -> list[str]:
    """Statements that leave the polynomial in `name`."""
    first, *rest = (literal(c, kind) for c in reversed(coefficients))
    return [f"{kind} {name} = {first};", *(f"{name} = __ir_mad({name}, x, {c});" for c in rest)]


def entry(fit: Fit, kind: str) -> str:
    p, q, error = remez(fit, kind)
    parameters, body = f"{kind} x", horner("p", p, kind)
    if len(q) > 1:
        parameters += f", private {kind} *divisor"
        body += [*horner("q", q, kind), "*divisor = q;"]
    low, high = fit.interval
    return "\n".join(
        [
            f"// {fit.meaning}, from {low:.4g} to {high:.4g}. Error 2^{float(mp.log(error, 2)):.1f}.",
            "//@",
            f"{kind} __{fit.name}_fit({parameters}) {{",
            *(f"    {line}" for line in body),
            "    return p;",
            "}\n",
        ]
    )


if __name__ == "__main__":
    entries = [entry(fit, kind) for fit in FITS for kind in fit.degrees]
    Path(__file__).with_name("fits.cl").write_text("\n".join(["// Written by fit.py. Do not edit.\n", *entries]))
