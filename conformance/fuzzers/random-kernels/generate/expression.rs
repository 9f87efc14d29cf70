//! Expressions. Each has exactly the type asked for, has no side effect, and is defined for every input.

use super::denormal::IDENTITIES;
use super::types::{Kind, Ty};
use super::{Generator, Theme, Want};
use crate::marked::replaceable;

// In a form, `$a` is an operand of the result's type, `$s` of its lanes' type, `$u` of its unsigned type, and `$w` of a
// type in which arithmetic wraps. `$m` is a mask for `select`, `$c` a condition, `$k` a constant from 2 to 127, `$n` a
// shift's count and `$h` half the width. `$T` is the type, and `$U` its unsigned type. `$x` and `$y` are operands
// that are the same each time, `$i` is 1, 0 or -1, and `$O` is the other floating-point type.

const INTEGER: &[&str] = &[
    "$w + $w",
    "$w + $w",
    "$w - $w",
    "$w * $w",
    "$w * $w + $w",
    "-$w",
    "~$a",
    "$a & $a",
    "$a | $a",
    "$a ^ $a",
    "$a ^ $a",
    "$w << $n",
    "$a >> $n",
    "$u << $u",
    "$a >> $a",
    "$a / ($T)$k",
    "$a % ($T)$k",
    "$a / (($a & ($T)127) | ($T)1)",
    "$u % ($u | ($U)1)",
    "$a % (($a & ($T)63) + ($T)1)",
    "($a >> 1) + ($a >> 1)",
    "($a >> 2) - ($a >> 2)",
    "($a >> $h) * ($a >> $h)",
    "min($a, $a)",
    "max($a, $a)",
    "clamp($a, ($T)1, ($T)$k)",
    "abs($a)",
    "abs_diff($a, $a)",
    "rotate($a, $a)",
    "rotate($a, ($T)$n)",
    "mul_hi($a, $a)",
    "clz($a)",
    "popcount($a)",
    "add_sat($a, $a)",
    "sub_sat($a, $a)",
    "hadd($a, $a)",
    "rhadd($a, $a)",
    "bitselect($a, $a, $a)",
    "$m",
    "($T)($s) ^ $a",
];
const FLOAT: &[&str] = &[
    "$a + $a",
    "$a + $a",
    "$a - $a",
    "$a * $a",
    "$a * $s",
    "$a * $a + $a",
    "$a - $a * $a",
    "$a / $a",
    "$a / ($T)$k",
    "-$a",
    "fabs($a)",
    "sqrt(fabs($a))",
    "fma($a, $a, $a)",
    "floor($a)",
    "ceil($a)",
    "trunc($a)",
    "rint($a)",
    "round($a)",
    "fmin($a, $a) + ($T)0",
    "fmax($a, $a) + ($T)0",
];
/// The specification lets another driver give other bits for these.
const INEXACT: &[&str] = &[
    "mad($a, $a, $a)",
    "mix($a, $a, $a)",
    "min($a, $a)",
    "max($a, $a)",
    "clamp($a, ($T)-1, ($T)$k)",
    "rsqrt(fabs($a))",
    "exp($a / ($T)$k)",
    "log(fabs($a))",
    "sin($a)",
];
const CHOICE: &[&str] = &["$c ? $a : $a", "$c ? $a : $a", "$m ? $a : $a", "select($a, $a, $m)"];
const COMPARISONS: &[&str] = &["<", "<", "<=", ">", ">=", "==", "!="];

impl Generator {
    pub fn expression(&mut self, ty: Ty, want: Want) -> String {
        let text = match self.rng.u8(..20) {
            _ if want.depth == 0 => self.leaf(ty, want),
            0..4 => self.leaf(ty, want),
            4..6 => self.form(CHOICE, ty, want.deeper()),
            6..8 => {
                let from = self.any_type().with_lanes(ty.lanes);
                let value = self.expression(from, want.deeper());
                self.convert(value, from, ty)
            }
            8..11 if ty.lanes > 1 => self.rearrange(ty, want.deeper()),
            _ if ty.is_integer() => self.form(INTEGER, ty, want.deeper()),
            14.. if self.theme == Theme::Denormals => self.form(IDENTITIES, ty, want.deeper()),
            11 | 12 if !self.is_portable => self.form(INEXACT, ty, want.deeper()),
            _ => self.form(FLOAT, ty, want.deeper()),
        };
        replaceable(format!("(({ty})1)"), text)
    }

    fn leaf(&mut self, ty: Ty, want: Want) -> String {
        match self.rng.u8(..20) {
            0..2 => format!("({})", self.constant(ty)),
            2..5 => {
                let from = self.index_type();
                let value = self.bounded(from, want).text;
                self.convert(value, from, ty)
            }
            5 if !want.uniform => self.convert("get_global_id(0)".into(), Ty::ULONG, ty),
            _ => {
                let (value, from) = self.read(ty, want.deeper());
                self.convert(value, from, ty)
            }
        }
    }

    pub fn form(&mut self, forms: &[&str], ty: Ty, want: Want) -> String {
        let form = self.pick(forms);
        let mut pieces = form.split('$');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        let mut repeated = [None, None];
        for (letter, rest) in pieces.map(|piece| piece.split_at(1)) {
            text += &match "xy".find(letter) {
                Some(index) => repeated[index].get_or_insert_with(|| self.expression(ty, want)).clone(),
                None => self.placeholder(letter, ty, want),
            };
            text += rest;
        }
        match ty {
            Ty { kind: Kind::Float, .. } => format!("({text})"),
            Ty { lanes: 1, .. } => format!("(({ty})({text}))"),
            _ => format!("as_{ty}({text})"),
        }
    }

    fn placeholder(&mut self, letter: &str, ty: Ty, want: Want) -> String {
        let unsigned = ty.with_kind(Kind::Unsigned);
        match letter {
            "a" => self.expression(ty, want),
            "s" => self.expression(ty.with_lanes(1), want),
            "u" => self.expression(unsigned, want),
            "w" if ty.lanes > 1 => format!("as_{unsigned}({})", self.expression(ty, want)),
            "w" => format!("({}){}", if ty.bytes < 4 { Ty::UINT } else { unsigned }, self.expression(ty, want)),
            "m" if ty.lanes > 1 => self.comparison(ty, want),
            "m" => format!("({}){}", ty.with_kind(Kind::Signed), self.condition(want)),
            "c" => self.condition(want),
            "k" => self.pick(&[2, 3, 4, 5, 7, 8, 10, 16, 25, 64, 127]).to_string(),
            "n" => self.rng.usize(..8 * ty.bytes).to_string(),
            "h" => (4 * ty.bytes).to_string(),
            "i" => match (self.pick(&[1, 1, 0, 0, -1]), self.chance(60)) {
                // Only specialised code knows the value.
                (number, true) => format!("({ty})(few - {})", self.few - number),
                (number, false) => format!("({ty})({number})"),
            },
            "O" => Ty { bytes: 12 - ty.bytes, ..ty }.to_string(),
            "U" => unsigned.to_string(),
            _ => ty.to_string(),
        }
    }

    fn comparison(&mut self, ty: Ty, want: Want) -> String {
        format!("({} {} {})", self.expression(ty, want), self.pick(COMPARISONS), self.expression(ty, want))
    }

    /// An `int` that is 0 or 1.
    pub fn condition(&mut self, want: Want) -> String {
        let (ty, index_type, inner) = (self.any_type(), self.index_type(), want.deeper());
        let flag = self.rng.choice(&self.scope.flags).cloned().filter(|_| !want.uniform && self.chance(40));
        let text = match self.rng.u8(..12) {
            _ if let Some(flag) = flag => format!("((int){flag})"),
            0 | 1 if want.depth > 0 => {
                format!("({} {} {})", self.condition(inner), self.pick(&["&&", "||", "^"]), self.condition(inner))
            }
            2 if want.depth > 0 => format!("(!{})", self.condition(inner)),
            3 | 4 if want.depth > 0 && ty.lanes > 1 => {
                format!("{}({})", self.pick(&["any", "all"]), self.comparison(ty, inner))
            }
            3..7 if want.depth > 0 => self.comparison(ty.with_lanes(1), inner),
            7 if want.depth > 0 => format!("(({} & {}) != 0)", self.expression(Ty::UINT, inner), 1 << self.rng.u8(..4)),
            8 | 9 => {
                let (x, y) =
                    (self.bounded(index_type, inner), self.bounded(index_type, Want { uniform: true, ..inner }));
                format!("({} {} {})", x.text, self.pick(COMPARISONS), y.text)
            }
            _ => {
                let x = self.bounded(index_type, inner);
                format!("({} {} {})", x.text, self.pick(COMPARISONS), self.rng.i64(x.low..=x.high.min(x.low + 250)))
            }
        };
        replaceable(self.pick(&["(0)", "(1)"]), text)
    }

    /// A vector made of other vectors' lanes.
    fn rearrange(&mut self, ty: Ty, want: Want) -> String {
        let source = ty.with_lanes(self.pick(&[2, 4, 8]));
        match self.rng.u8(..6) {
            0 if ty.lanes <= 4 => {
                format!("(({ty})({}))", self.list(ty.lanes, |this| this.expression(ty.with_lanes(1), want)))
            }
            0 | 1 => {
                let [low, high] =
                    [ty.lanes / 2, ty.lanes.div_ceil(2)].map(|lanes| self.expression(ty.with_lanes(lanes), want));
                format!("(({ty})({low}, {high}))")
            }
            2 if [2, 4].contains(&ty.lanes) => {
                format!(
                    "{}.{}",
                    self.expression(ty.with_lanes(2 * ty.lanes), want),
                    self.pick(&["lo", "hi", "even", "odd"])
                )
            }
            3 if ty.lanes != 3 => {
                let [x, y, picks] = [source, source, ty.with_kind(Kind::Unsigned)].map(|ty| self.expression(ty, want));
                if self.chance(50) { format!("shuffle({x}, {picks})") } else { format!("shuffle2({x}, {y}, {picks})") }
            }
            _ => {
                let value = self.expression(source, want);
                self.convert(value, source, ty)
            }
        }
    }

    /// Makes a value of one type from a value of another, in one of the ways that are always defined.
    pub fn convert(&mut self, value: String, from: Ty, to: Ty) -> String {
        if from == to {
            return value;
        }
        if from.size() == to.size() && from.lanes != 3 && to.lanes != 3 && self.chance(30) {
            return format!("as_{to}({})", self.without_nans(from, value));
        }
        if from.lanes == 1 && to.lanes > 1 {
            return format!("(({to})({}))", self.convert(value, from, to.with_lanes(1)));
        }
        if from.lanes != to.lanes {
            let picks: String = (0..to.lanes).map(|_| format!("{:x}", self.rng.usize(..from.lanes))).collect();
            return self.convert(format!("({value}).s{picks}"), from.with_lanes(to.lanes), to);
        }
        let is_rounded = from.kind == Kind::Float && to.is_integer();
        match self.rng.u8(..4) {
            0 | 1 if is_rounded => format!("convert_{to}_sat{}({value})", self.pick(&["", "_rte", "_rtp", "_rtn"])),
            _ if is_rounded => format!("convert_{to}(fmin(fabs({}), ({from})127))", self.without_nans(from, value)),
            0 if to.is_integer() => format!("convert_{to}_sat({value})"),
            _ if to.lanes == 1 => format!("(({to}){value})"),
            _ => format!("convert_{to}({value})"),
        }
    }
}
