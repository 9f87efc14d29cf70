//! Denormal numbers, and arithmetic whose result depends on whether they are flushed.

use super::types::{Kind, Ty};
use super::{Generator, Theme, Want};

/// Forms of expression. Each tempts a compiler to a rewrite that is wrong if denormals are flushed.
pub const IDENTITIES: &[&str] = &[
    "$a * $i",
    "$a * $i",
    "$a * $i",
    "$i * $a",
    "$a / $i",
    "$a + $i",
    "$a - $i",
    "$a + -$i",
    "-$i - $a",
    "$a * $i + $a",
    "$a * $a + -$i",
    "fma($a, $i, $a)",
    "fma($a, $a, -$i)",
    "$a * ($T)2",
    "$a / ($T)2",
    "$a * ($T)0.5f * ($T)2",
    "$x + $x",
    "$x < $y ? $x : $y",
    "$x > $y ? $x : $y",
    "$x < ($T)0 ? -$x : $x",
    "$x == $i ? $i : $x",
    "fmin($x, $x)",
    "fmax($x, $x)",
    "convert_$T(convert_$O($a))",
];

impl Generator {
    /// A denormal, or a number from which one operation may make one.
    pub fn tiny_bits(&mut self, ty: Ty) -> u64 {
        let (least_normal, bias) = if ty.bytes == 4 { (1 << 23, 127) } else { (1 << 52, 1023) };
        let fraction = self.rng.u64(..least_normal);
        let size = match self.rng.u8(..12) {
            0..4 => fraction,
            4 => self.pick(&[1, 2, least_normal / 2, least_normal - 1]),
            5 => least_normal + self.rng.u64(..2),
            6 | 7 => least_normal * self.rng.u64(1..5) + fraction,
            // Its square is about the least normal number.
            8 => least_normal * (bias / 2 - self.rng.u64(..4) + 1) + fraction,
            // Just under 1, which takes the least normal number to where rounding decides.
            9 => least_normal * bias - self.rng.u64(1..3),
            // About the least normal `float`, in either type.
            _ => least_normal * (bias - 126 + self.rng.u64(..2)) - (fraction >> self.rng.u8(..32)),
        };
        size | self.rng.u64(..2) << (8 * ty.bytes - 1)
    }

    /// Looks at an identity's result at once, since further arithmetic would flush what it wrongly kept.
    pub fn identity(&mut self) -> Option<String> {
        let ty = Some(self.any_type()).filter(|ty| ty.kind == Kind::Float && self.theme == Theme::Denormals)?;
        let want = Want { depth: self.pick(&[0, 0, 1]), ..self.want() };
        Some(format!("h = h * 31u + {}({});\n", self.fold_function(ty), self.form(IDENTITIES, ty, want)))
    }
}
