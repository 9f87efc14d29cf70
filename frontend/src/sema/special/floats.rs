//! Floating-point constants, classes and comparisons, and C's maths functions.

use davit_ir::{Binary, Compare, Unary};

use super::{Call, among, bits, unsigned};
use crate::sema::tree::{Kind, Node};
use crate::sema::types::{Element, Type};
use crate::sema::{Checked, Checker};
use crate::syntax::ast::{Argument, ExprKind, Operator, Prefix};

#[derive(Clone, Copy)]
pub enum Form {
    Infinity(Element),
    Nan {
        element: Element,
        is_quiet: bool,
    },
    /// With no mask of classes, that is the second argument.
    Class(Option<u16>),
    Classify,
    InfinitySign,
    SignBit(Option<Element>),
    Ordered(Operator),
    LessOrGreater,
    Unordered,
    /// A function of the library, whose arguments have this type.
    Maths(&'static str, Element),
    /// One whose second argument is this integer.
    Scale(&'static str, Element, Element),
    /// One whose result becomes this integer.
    Round(&'static str, Element, Element),
    NextToward(Element),
    Complex,
    OfComplex(&'static str, Element),
    LoadHalf(Element),
    StoreHalf(Element),
}

/// The functions that C and OpenCL C both have, with the same arguments.
const MATHS: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 exp10 \
    expm1 fabs fdim floor fma fmax fmin fmod frexp hypot ilogb lgamma log log10 log1p log2 logb modf nextafter pow \
    remainder remquo rint round sin sinh sqrt tan tanh tgamma trunc";

// The classes, as `__builtin_isfpclass` numbers them. All but the NaNs have a bit for each sign.
const SIGNALLING: u16 = 0x001;
const QUIET: u16 = 0x002;
const INFINITE: u16 = 0x204;
const NORMAL: u16 = 0x108;
const SUBNORMAL: u16 = 0x090;
const ZERO: u16 = 0x060;
const NAN: u16 = SIGNALLING | QUIET;
const NEGATIVE: u16 = 0x03c;
const POSITIVE: u16 = 0x3c0;

impl Form {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "isnan" => Self::Class(Some(NAN)),
            "issignaling" => Self::Class(Some(SIGNALLING)),
            "isinf" => Self::Class(Some(INFINITE)),
            "isfinite" => Self::Class(Some(NORMAL | SUBNORMAL | ZERO)),
            "isnormal" => Self::Class(Some(NORMAL)),
            "issubnormal" => Self::Class(Some(SUBNORMAL)),
            "iszero" => Self::Class(Some(ZERO)),
            "isfpclass" => Self::Class(None),
            "complex" => Self::Complex,
            "fpclassify" => Self::Classify,
            "isinf_sign" => Self::InfinitySign,
            "signbit" => Self::SignBit(None),
            "signbitf" => Self::SignBit(Some(Element::Float)),
            "isgreater" => Self::Ordered(Operator::Gt),
            "isgreaterequal" => Self::Ordered(Operator::Ge),
            "isless" => Self::Ordered(Operator::Lt),
            "islessequal" => Self::Ordered(Operator::Le),
            "islessgreater" => Self::LessOrGreater,
            "isunordered" => Self::Unordered,
            _ => {
                return (Self::typed(name, Element::Double))
                    .or_else(|| Self::typed(name.strip_suffix('f')?, Element::Float))
                    .or_else(|| Self::typed(name.strip_suffix("f16")?, Element::Half));
            }
        })
    }

    fn typed(stem: &str, element: Element) -> Option<Self> {
        Some(match stem {
            "inf" | "huge_val" => Self::Infinity(element),
            "nan" | "nans" => Self::Nan { element, is_quiet: stem == "nan" },
            "nearbyint" | "roundeven" => Self::Maths("rint", element),
            "canonicalize" => Self::Maths("__canonicalize", element),
            "ldexp" | "scalbn" => Self::Scale("ldexp", element, Element::Int),
            "scalbln" => Self::Scale("ldexp", element, Element::Long),
            "nexttoward" => Self::NextToward(element),
            "powi" => Self::Scale("pown", element, Element::Int),
            "lrint" => Self::Round("rint", element, Element::Long),
            "llrint" => Self::Round("rint", element, Element::LongLong),
            "lround" => Self::Round("round", element, Element::Long),
            "llround" => Self::Round("round", element, Element::LongLong),
            _ if let Some(function) = among("creal cimag conj cabs carg", stem) => Self::OfComplex(function, element),
            "load_half" => Self::LoadHalf(element),
            "store_half" => Self::StoreHalf(element),
            _ => Self::Maths(among(MATHS, stem)?, element),
        })
    }
}

/// The bits of a type's least normal number, of its infinity and of its sign.
fn landmarks(ty: Type) -> [u64; 3] {
    let fraction_bits = match ty.element() {
        Some(Element::Half) => 10,
        Some(Element::Float) => 23,
        _ => 52,
    };
    let (least, sign) = (1 << fraction_bits, 1 << (bits(ty) - 1));
    [least, sign - least, sign]
}

/// A NaN's payload, written as C writes integers.
fn payload(text: &str) -> Option<u64> {
    let (digits, radix) = match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => (digits, 16),
        None => (text, if text.starts_with('0') { 8 } else { 10 }),
    };
    u64::from_str_radix(digits, radix).ok()
}

impl<'t> Checker<'t> {
    pub(super) fn float_form(&mut self, form: Form, call: &mut Call<'_, 't>) -> Checked<Node<'t>> {
        match form {
            Form::Infinity(element) => {
                let ty = Type::Number(element, 1);
                self.exactly::<0>(call).map(|_| self.constant(ty, landmarks(ty)[1]))
            }
            Form::Nan { element, is_quiet } => self.nan(call, Type::Number(element, 1), is_quiet),
            Form::Class(mask) => self.class_form(call, mask),
            Form::Classify => self.classify(call),
            Form::InfinitySign => {
                let x = self.values(call).and_then(|[x]| self.kept_float(call, x))?;
                let [up, down] = [POSITIVE, NEGATIVE].map(|sign| self.truth_of(self.is_in(x, INFINITE & sign), x));
                Ok(self.plain(Binary::Sub, up, down))
            }
            Form::SignBit(element) => {
                let [x] = if let Some(element) = element { self.scalars(call, element) } else { self.values(call) }?;
                let x = self.kept_float(call, x)?;
                Ok(self.truth_of(self.is_negative(x), x))
            }
            Form::Ordered(op) => self.float_pair(call).and_then(|[x, y]| self.binary(op, x, y, call.span)),
            Form::LessOrGreater | Form::Unordered => {
                let [x, y] = self.float_pair(call)?;
                let [first, second] = match form {
                    Form::Unordered => [x, y].map(|value| self.test(Compare::FNe, value, value)),
                    _ => [self.test(Compare::FLt, x, y), self.test(Compare::FLt, y, x)],
                };
                Ok(self.truth_of(self.plain(Binary::Or, first, second), x))
            }
            Form::Maths(function, element) => {
                let mut args = self.arguments(call.arguments)?;
                for arg in args.iter_mut().filter(|arg| arg.ty.pointee().is_none()) {
                    *arg = self.assigned(arg, Type::Number(element, 1), call.span)?;
                }
                self.maths(call, function, &args)
            }
            Form::Scale(function, element, integer) => {
                let [x, n] = self.values(call)?;
                let x = self.assigned(x, Type::Number(element, 1), call.span)?;
                let n = self.assigned(n, Type::Number(integer, 1), call.span)?;
                let n = self.call_builtin("convert_int_sat", &[n], call.span)?;
                self.call_builtin(function, &[x, n], call.span)
            }
            Form::Round(function, element, integer) => {
                let rounded =
                    self.scalars(call, element).and_then(|[x]| self.call_builtin(function, &[x], call.span))?;
                Ok(self.converted(rounded, Type::Number(integer, 1)))
            }
            Form::NextToward(element) => self.next_toward(call, Type::Number(element, 1)),
            Form::Complex => match self.values(call)? {
                [re, im]
                    if let Type::Number(element, 1) = re.ty
                        && element.is_float()
                        && !element.is_wide()
                        && im.ty == re.ty =>
                {
                    Ok(self.complex_of([re, im], element))
                }
                _ => self.fail(call.span, "both parts must have one floating-point type"),
            },
            Form::OfComplex(function, element) => self.of_complex(call, function, element),
            Form::LoadHalf(element) => {
                let [pointer] = self.values(call)?;
                let mut place = self.target(call, pointer, false)?;
                place.object.ty = Type::HALF;
                self.load(place, call.span).map(|value| self.converted(value, Type::Number(element, 1)))
            }
            Form::StoreHalf(element) => {
                let [value, pointer] = self.values(call)?;
                let value = self.assigned(value, Type::Number(element, 1), call.span)?;
                let mut place = self.target(call, pointer, true)?;
                place.object.ty = Type::HALF;
                Ok(self.converted(self.stored(place, self.converted(value, Type::HALF)), Type::Void))
            }
        }
    }

    /// A function of the library. Those that Clang folds are made of nodes.
    pub(super) fn maths(&mut self, call: &mut Call<'_, 't>, function: &str, args: &[Node<'t>]) -> Checked<Node<'t>> {
        let are_alike = args.iter().all(|arg| arg.ty.is_float() && arg.ty == args[0].ty);
        Ok(match (function, args) {
            _ if !are_alike => return self.call_builtin(function, args, call.span),
            ("fabs", &[x]) if x.ty.element() != Some(Element::Half) => self.node(x.ty, Kind::Unary(Unary::FAbs, x)),
            ("fabs", &[x]) => self.as_bits(self.magnitude(x), x.ty),
            ("copysign", &[x, y]) => {
                let sign = self.with_constant(Binary::And, self.as_bits(y, unsigned(y.ty)), landmarks(y.ty)[2]);
                self.as_bits(self.plain(Binary::Or, self.magnitude(x), sign), x.ty)
            }
            ("fmax" | "fmin", &[x, y]) => {
                let (x, y) = (self.kept(call, x)?, self.kept(call, y)?);
                let op = if function == "fmax" { Binary::FMax } else { Binary::FMin };
                self.either(self.test(Compare::FNe, y, y), x, self.plain(op, x, y))
            }
            _ => return self.call_builtin(function, args, call.span),
        })
    }

    /// The direction is a `long double`, which may differ from `x` and yet round to it.
    fn next_toward(&mut self, call: &mut Call<'_, 't>, ty: Type<'t>) -> Checked<Node<'t>> {
        let [x, y] = self.values(call)?;
        let x = self.assigned(x, ty, call.span).and_then(|x| self.kept(call, x))?;
        let y = self.assigned(y, Type::LONG_DOUBLE, call.span).and_then(|y| self.kept(call, y))?;
        let ([_, infinity, sign], from) = (landmarks(ty), self.converted(x, y.ty));
        let down =
            self.either(self.test(Compare::FLt, y, from), self.constant(ty, sign | infinity), self.converted(y, ty));
        let goal = self.either(self.test(Compare::FLt, from, y), self.constant(ty, infinity), down);
        self.call_builtin("nextafter", &[x, goal], call.span)
    }

    fn of_complex(&mut self, call: &mut Call<'_, 't>, function: &str, element: Element) -> Checked<Node<'t>> {
        let [z] = self.values(call)?;
        let z = self.assigned(z, Type::Complex(element), call.span).and_then(|z| self.kept(call, z))?;
        let [re, im] = [0, 1].map(|lane| self.lane_of(self.as_bits(z, Type::Number(element, 2)), lane));
        match function {
            "creal" => Ok(re),
            "cimag" => Ok(im),
            "cabs" => self.call_builtin("hypot", &[re, im], call.span),
            "carg" => self.call_builtin("atan2", &[im, re], call.span),
            _ => self.complex_unary(Prefix::Complement, z, element, call.span),
        }
    }

    fn nan(&mut self, call: &Call<'_, 't>, ty: Type<'t>, is_quiet: bool) -> Checked<Node<'t>> {
        let text = match self.exactly(call)? {
            _ if self.session.language.is_legacy => Vec::new(),
            [Argument::Expr(expr)] if let ExprKind::String(literals) = expr.kind => self.string_bytes(literals)?,
            _ => Vec::new(),
        };
        let [least, infinity, _] = landmarks(ty);
        let quiet = least / 2;
        let fraction = match str::from_utf8(&text).ok().and_then(payload).unwrap_or(0) % quiet {
            payload if is_quiet => quiet | payload,
            // With no fraction it would be infinite.
            0 => quiet / 2,
            payload => payload,
        };
        Ok(self.constant(ty, infinity | fraction))
    }

    fn kept_float(&mut self, call: &mut Call<'_, 't>, x: Node<'t>) -> Checked<Node<'t>> {
        match x.ty {
            ty if ty.is_float() && ty.is_wide() => self.unfit(call, "a floating-point number of up to 64 bits", ty),
            ty if ty.is_float() => self.kept(call, x),
            ty => self.unfit(call, "a floating-point number", ty),
        }
    }

    /// Two arguments, after the usual arithmetic conversions.
    fn float_pair(&mut self, call: &mut Call<'_, 't>) -> Checked<[Node<'t>; 2]> {
        let [x, y] = self.values(call)?;
        let Some(ty) = self.common_type(x, y, call.span)? else {
            return self.fail(call.span, format!("cannot compare '{}' with '{}'", x.ty, y.ty));
        };
        Ok([self.kept_float(call, self.converted(x, ty))?, self.kept_float(call, self.converted(y, ty))?])
    }

    /// A test of `x`, as a comparison would give it.
    fn truth_of(&self, test: Node<'t>, x: Node<'t>) -> Node<'t> {
        match x.ty {
            Type::Number(element, lanes @ 2..) => self.converted(test, Type::Number(element.mask(), lanes)),
            _ => self.converted(test, Type::INT),
        }
    }

    /// The bits, without the sign.
    fn magnitude(&self, x: Node<'t>) -> Node<'t> {
        self.with_constant(Binary::And, self.as_bits(x, unsigned(x.ty)), landmarks(x.ty)[2] - 1)
    }

    fn is_negative(&self, x: Node<'t>) -> Node<'t> {
        self.test_constant(Compare::SLt, self.as_bits(x, unsigned(x.ty)), 0)
    }

    fn class_form(&mut self, call: &mut Call<'_, 't>, mask: Option<u16>) -> Checked<Node<'t>> {
        let (x, mask) = match mask {
            Some(mask) => (self.values::<1>(call)?[0], mask),
            None => {
                let [x, mask] = self.values(call)?;
                let Some(mask @ 0..0x400) = self.as_integer(mask) else {
                    return self.fail(call.arguments[1].span(), "the mask must be a constant from 0 to 1023");
                };
                (x, mask as u16)
            }
        };
        let x = self.kept_float(call, x)?;
        Ok(self.truth_of(self.is_in(x, mask), x))
    }

    /// Whether `x`, which is read several times, is in one of these classes.
    fn is_in(&self, x: Node<'t>, mask: u16) -> Node<'t> {
        let [least, infinity, sign] = landmarks(x.ty);
        let quiet = infinity + least / 2;
        // Each class is a range of magnitudes, and neighbours that are wanted with the same signs are tested as one.
        let ranges = [
            (ZERO, 0..1),
            (SUBNORMAL, 1..least),
            (NORMAL, least..infinity),
            (INFINITE, infinity..infinity + 1),
            (SIGNALLING, infinity + 1..quiet),
            (QUIET, quiet..sign),
        ]
        .map(|(class, range)| ([POSITIVE, NEGATIVE].map(|sign| mask & class & (sign | NAN) != 0), range));
        let tests = ranges.chunk_by(|a, b| a.0 == b.0).filter_map(|run| {
            let (start, length) = (run[0].1.start, run[run.len() - 1].1.end - run[0].1.start);
            let (value, start) = match run[0].0 {
                [true, true] => (self.magnitude(x), start),
                [false, false] => return None,
                [_, is_negative] => (self.as_bits(x, unsigned(x.ty)), start | if is_negative { sign } else { 0 }),
            };
            Some(self.test_constant(Compare::ULt, self.with_constant(Binary::Sub, value, start), length))
        });
        let never = self.constant(Type::Number(Element::Bool, x.ty.lanes()), 0);
        tests.reduce(|a, b| self.plain(Binary::Or, a, b)).unwrap_or(never)
    }

    /// The five arguments before the number are the results for its classes.
    fn classify(&mut self, call: &mut Call<'_, 't>) -> Checked<Node<'t>> {
        let [results @ .., zero, x] = self.values::<6>(call)?;
        if x.ty.is_vector() {
            return self.unfit(call, "a scalar", x.ty);
        }
        let (x, zero) = (self.kept_float(call, x)?, self.assigned(zero, Type::INT, call.span)?);
        [NAN, INFINITE, NORMAL, SUBNORMAL].into_iter().zip(results).try_fold(zero, |otherwise, (class, result)| {
            let result = self.assigned(result, Type::INT, call.span)?;
            Ok(self.either(self.is_in(x, class), result, otherwise))
        })
    }
}
