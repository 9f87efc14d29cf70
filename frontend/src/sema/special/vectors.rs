//! Conversions, shuffles, element-wise functions and reductions of vectors.

use davit_ir::{Binary, Compare, Unary};

use super::{Call, among, unsigned};
use crate::limits;
use crate::sema::tree::{Kind, Node};
use crate::sema::types::{Element, Type};
use crate::sema::vectors::with_lanes;
use crate::sema::{Checked, Checker};
use crate::source::Span;

#[derive(Clone, Copy)]
pub enum Form {
    Convert,
    Shuffle,
    Elementwise(Lanewise),
    Reduce(Lanewise),
}

/// An operation on each lane.
#[derive(Clone, Copy)]
pub enum Lanewise {
    Abs,
    Popcount,
    BitReverse,
    Max,
    Min,
    Integer(Binary),
    /// A function of the library, for integers or for floats.
    Saturating(&'static str),
    Maths(&'static str),
}

impl Form {
    pub fn named(name: &str) -> Option<Self> {
        let (is_reduction, name) = match name {
            "convertvector" => return Some(Self::Convert),
            "shufflevector" => return Some(Self::Shuffle),
            _ if let Some(name) = name.strip_prefix("reduce_") => (true, name),
            _ => (false, name.strip_prefix("elementwise_")?),
        };
        let op = match (name, is_reduction) {
            ("max", _) => Lanewise::Max,
            ("min", _) => Lanewise::Min,
            ("maximum", _) => Lanewise::Maths("__maximum"),
            ("minimum", _) => Lanewise::Maths("__minimum"),
            ("add", true) => Lanewise::Integer(Binary::Add),
            ("mul", true) => Lanewise::Integer(Binary::Mul),
            ("and", true) => Lanewise::Integer(Binary::And),
            ("or", true) => Lanewise::Integer(Binary::Or),
            ("xor", true) => Lanewise::Integer(Binary::Xor),
            (_, true) => return None,
            ("abs", _) => Lanewise::Abs,
            ("popcount", _) => Lanewise::Popcount,
            ("bitreverse", _) => Lanewise::BitReverse,
            ("add_sat", _) => Lanewise::Saturating("add_sat"),
            ("sub_sat", _) => Lanewise::Saturating("sub_sat"),
            ("maxnum", _) => Lanewise::Maths("fmax"),
            ("minnum", _) => Lanewise::Maths("fmin"),
            ("nearbyint" | "roundeven", _) => Lanewise::Maths("rint"),
            ("canonicalize", _) => Lanewise::Maths("__canonicalize"),
            _ => Lanewise::Maths(among(ELEMENTWISE_MATHS, name)?),
        };
        Some(if is_reduction { Self::Reduce(op) } else { Self::Elementwise(op) })
    }
}

const ELEMENTWISE_MATHS: &str = "acos asin atan atan2 ceil copysign cos cosh exp exp2 exp10 floor fma fmod log log2 \
    log10 pow rint round sin sinh sqrt tan tanh trunc";

impl<'t> Checker<'t> {
    pub(super) fn vector_form(&mut self, form: Form, call: &mut Call<'_, 't>) -> Checked<Node<'t>> {
        match form {
            Form::Convert => {
                let [value, ty] = self.exactly(call)?;
                let (value, ty) = (self.first_of(&[value], call.span)?, self.type_of(ty)?.ty);
                self.convert_vector(value, ty, call.span)
            }
            Form::Shuffle => self.shuffle_vector(call),
            Form::Elementwise(op) => {
                let mut args = self.arguments(call.arguments)?;
                if !matches!(op, Lanewise::Popcount | Lanewise::BitReverse) {
                    args.iter_mut().for_each(|arg| *arg = self.promoted(arg));
                }
                self.lanewise(call, op, &args)
            }
            Form::Reduce(op) => {
                let [vector] = self.values(call)?;
                if !vector.ty.is_vector() {
                    return self.unfit(call, "a vector", vector.ty);
                }
                let vector = self.kept(call, vector)?;
                (1..vector.ty.lanes()).try_fold(self.lane_of(vector, 0), |total, next| {
                    self.lanewise(call, op, &[total, self.lane_of(vector, next)])
                })
            }
        }
    }

    fn lanewise(&mut self, call: &mut Call<'_, 't>, op: Lanewise, args: &[Node<'t>]) -> Checked<Node<'t>> {
        let ty = args.first().ok_or_else(|| self.error(call.span, "too few arguments"))?.ty;
        let element = ty.element().filter(|&element| element != Element::Bool);
        let Some(element) = element else { return self.unfit(call, "numbers", ty) };
        if let Some(other) = args.iter().find(|arg| arg.ty != ty) {
            return self.fail(call.span, format!("the arguments' types '{ty}' and '{}' differ", other.ty));
        }
        let by_sign = |if_signed, otherwise| if element.is_signed() { if_signed } else { otherwise };
        match (op, element.is_float(), args) {
            (_, true, _) if ty.is_wide() => self.unfit(call, "a floating-point number of up to 64 bits", ty),
            (Lanewise::Abs, true, _) => self.maths(call, "fabs", args),
            (Lanewise::Max, true, _) => self.maths(call, "fmax", args),
            (Lanewise::Min, true, _) => self.maths(call, "fmin", args),
            (Lanewise::Maths(function), true, _) => self.maths(call, function, args),
            (_, true, _) => self.unfit(call, "integers", ty),
            (Lanewise::Maths(_), ..) => self.unfit(call, "floating-point numbers", ty),
            (Lanewise::Saturating(function), ..) => self.call_builtin(function, args, call.span),
            (Lanewise::Abs, _, &[x]) if element.is_signed() => Ok(self.node(ty, Kind::Unary(Unary::Abs, x))),
            (Lanewise::Abs, _, [_]) => self.unfit(call, "signed numbers", ty),
            (Lanewise::Popcount, _, &[x]) => Ok(self.node(ty, Kind::Unary(Unary::Popcount, x))),
            (Lanewise::BitReverse, _, &[x]) if !ty.is_wide() => self.bit_reverse(call, x),
            (Lanewise::Max | Lanewise::Min, _, &[x, y]) if ty.is_wide() => {
                let (x, y) = (self.kept(call, x)?, self.kept(call, y)?);
                let is_less = self.test(if element.is_signed() { Compare::SLt } else { Compare::ULt }, x, y);
                Ok(if let Lanewise::Min = op { self.either(is_less, x, y) } else { self.either(is_less, y, x) })
            }
            (Lanewise::Max, _, &[x, y]) => Ok(self.plain(by_sign(Binary::SMax, Binary::UMax), x, y)),
            (Lanewise::Min, _, &[x, y]) => Ok(self.plain(by_sign(Binary::SMin, Binary::UMin), x, y)),
            (Lanewise::Integer(op), _, &[x, y]) => Ok(self.plain(op, x, y)),
            _ => self.fail(call.span, format!("'{}' cannot take these arguments", self.text(call.name.symbol))),
        }
    }

    fn convert_vector(&mut self, value: Node<'t>, ty: Type<'t>, span: Span) -> Checked<Node<'t>> {
        self.require_value_type(ty, span)?;
        if !ty.is_vector() || ty.lanes() != value.ty.lanes() {
            return self
                .fail(span, format!("cannot convert '{}' to '{ty}': both must be vectors of one length", value.ty));
        }
        Ok(self.converted(value, ty))
    }

    fn shuffle_vector(&mut self, call: &mut Call<'_, 't>) -> Checked<Node<'t>> {
        let (values, span) = (self.arguments(call.arguments)?, call.span);
        let most = usize::from(limits::LANES);
        let (x, y, indices) = match *values {
            [x, mask] if x.ty.is_vector() && mask.ty.lanes() == x.ty.lanes() && !mask.ty.is_float() => {
                return self.call_builtin("shuffle", &[x, self.converted(mask, unsigned(x.ty))], span);
            }
            [x, y, ref indices @ ..] if x.ty == y.ty && x.ty.is_vector() && (1..=most).contains(&indices.len()) => {
                (x, y, indices)
            }
            _ => return self.fail(span, format!("expected two vectors of one type, and up to {most} indices")),
        };
        let (lanes, both) = (x.ty.lanes(), 2 * i128::from(x.ty.lanes()));
        // An index of -1 may pick any lane.
        let pick = |index: &Node<'t>| {
            self.as_integer(index).filter(|pick| (-1..both).contains(pick)).map(|pick| pick.max(0) as u8)
        };
        let picks: Option<Vec<u8>> = indices.iter().map(pick).collect();
        let picks = picks.ok_or_else(|| self.error(span, format!("each index must be a constant below {both}")))?;
        let ty = with_lanes(x.ty, picks.len() as u8);
        if let Ok(both) = u8::try_from(both) {
            let both = self.node(with_lanes(x.ty, both), Kind::Concat(self.slice(&[x, y])));
            return Ok(self.node(ty, Kind::Swizzle(both, self.slice(&picks))));
        }
        // No type has the lanes of both.
        let sources = [self.kept(call, x)?, self.kept(call, y)?];
        let parts = picks.iter().map(|pick| self.lane_of(sources[usize::from(pick / lanes)], pick % lanes));
        let parts: Vec<_> = parts.collect();
        Ok(if let [only] = *parts { only } else { self.node(ty, Kind::Concat(self.slice(&parts))) })
    }

    pub(super) fn lane_of(&self, vector: Node<'t>, lane: u8) -> Node<'t> {
        self.node(with_lanes(vector.ty, 1), Kind::Swizzle(vector, self.slice(&[lane])))
    }
}
