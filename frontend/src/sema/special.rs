//! What looks like a call but is not in the library: `printf`, `as_type` and the `__builtin_*` forms.

use davit_ir::{Binary, Space, Unary};

use super::spaces::Question;
use super::tree::{Kind, Node, Place};
use super::types::{Element, Qualified, Qualifiers, Type};
use super::vectors::with_lanes;
use super::{Checked, Checker, predefined};
use crate::builtins::{self, Builtin, Caller};
use crate::source::Span;
use crate::syntax::ast::{self, Argument, ExprKind, Name, Suffix};

#[derive(Clone, Copy)]
enum Form {
    Constant(Element, u64),
    /// A NaN, whatever payload its argument asks for.
    Nan(Element, u64),
    /// A hint, whose value is its first argument.
    Expect,
    AssumeAligned,
    /// A hint whose arguments are not evaluated.
    Assume,
    Prefetch,
    ConstantP,
    ChooseExpr,
    TypesCompatible,
    OffsetOf,
    AsType,
    ConvertVector,
    ShuffleVector,
    Count(Unary, Element),
    ByteSwap(Element),
    Rotate {
        element: Element,
        is_left: bool,
    },
    Memcpy,
    Memset,
    /// A function of the library, with its arguments converted to this type if there is one.
    Library(Option<Element>),
}

const FLOAT_INFINITY: Form = Form::Constant(Element::Float, f32::INFINITY.to_bits() as u64);
const DOUBLE_INFINITY: Form = Form::Constant(Element::Double, f64::INFINITY.to_bits());

const FORMS: &[(&str, Form)] = &[
    ("inff", FLOAT_INFINITY),
    ("huge_valf", FLOAT_INFINITY),
    ("inf", DOUBLE_INFINITY),
    ("huge_val", DOUBLE_INFINITY),
    ("nanf", Form::Nan(Element::Float, 0x7fc0_0000)),
    ("nan", Form::Nan(Element::Double, 0x7ff8 << 48)),
    ("expect", Form::Expect),
    ("expect_with_probability", Form::Expect),
    ("unpredictable", Form::Expect),
    ("assume_aligned", Form::AssumeAligned),
    ("assume", Form::Assume),
    ("unreachable", Form::Assume),
    ("prefetch", Form::Prefetch),
    ("constant_p", Form::ConstantP),
    ("choose_expr", Form::ChooseExpr),
    ("types_compatible_p", Form::TypesCompatible),
    ("offsetof", Form::OffsetOf),
    ("astype", Form::AsType),
    ("convertvector", Form::ConvertVector),
    ("shufflevector", Form::ShuffleVector),
    ("clz", Form::Count(Unary::Clz, Element::UInt)),
    ("clzl", Form::Count(Unary::Clz, Element::ULong)),
    ("clzll", Form::Count(Unary::Clz, Element::ULong)),
    ("ctz", Form::Count(Unary::Ctz, Element::UInt)),
    ("ctzl", Form::Count(Unary::Ctz, Element::ULong)),
    ("ctzll", Form::Count(Unary::Ctz, Element::ULong)),
    ("popcount", Form::Count(Unary::Popcount, Element::UInt)),
    ("popcountl", Form::Count(Unary::Popcount, Element::ULong)),
    ("popcountll", Form::Count(Unary::Popcount, Element::ULong)),
    ("abs", Form::Count(Unary::Abs, Element::Int)),
    ("bswap16", Form::ByteSwap(Element::UShort)),
    ("bswap32", Form::ByteSwap(Element::UInt)),
    ("bswap64", Form::ByteSwap(Element::ULong)),
    ("rotateleft32", Form::Rotate { element: Element::UInt, is_left: true }),
    ("rotateleft64", Form::Rotate { element: Element::ULong, is_left: true }),
    ("rotateright32", Form::Rotate { element: Element::UInt, is_left: false }),
    ("rotateright64", Form::Rotate { element: Element::ULong, is_left: false }),
    ("memcpy", Form::Memcpy),
    ("memset", Form::Memset),
];

/// Functions of C's maths library: `__builtin_sqrt` takes a `double`, and `__builtin_sqrtf` a `float`.
const MATHS: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 fabs fdim \
    floor fma fmax fmin fmod hypot lgamma log log10 log1p log2 logb nextafter pow remainder rint round sin sinh sqrt tan \
    tanh tgamma trunc";

/// Those that take either.
const CLASSIFIERS: &str =
    "isfinite isgreater isgreaterequal isinf isless islessequal islessgreater isnan isnormal isunordered signbit";

/// What `__has_builtin` answers.
pub fn is_builtin(name: &str) -> bool {
    form(name).is_some()
}

/// With the name of the library's function, for those that are one.
fn form(name: &str) -> Option<(Form, &'static str)> {
    let name = name.strip_prefix("__builtin_")?;
    let among = |names: &'static str, name, element| {
        names.split(' ').find(|&known| known == name).map(|name| (Form::Library(element), name))
    };
    (FORMS.iter().find(|entry| entry.0 == name).map(|entry| (entry.1, entry.0)))
        .or_else(|| among(CLASSIFIERS, name, None))
        .or_else(|| among(MATHS, name, Some(Element::Double)))
        .or_else(|| among(MATHS, name.strip_suffix('f')?, Some(Element::Float)))
}

impl<'t> Checker<'t> {
    #[inline(never)]
    pub(super) fn special_form(&mut self, name: Name, arguments: &[Argument]) -> Checked<Node<'t>> {
        let text = self.text(name.symbol);
        if let Some(ty @ Type::Number(element, _)) = text.strip_prefix("as_").and_then(|ty| predefined::type_named(ty))
            && element != Element::Bool
        {
            let [value] = self.values(name, arguments)?;
            return self.reinterpret(value, ty, name.span);
        }
        if let Some(question) =
            Question::named(text).filter(|_| self.session.language.has_generic_space() || self.in_library())
        {
            let [pointer] = self.values(name, arguments)?;
            return self.ask_space(question, pointer, name.span);
        }
        match form(text) {
            Some((form, function)) => self.builtin_form(form, function, name, arguments),
            None if text == "printf" || text == "__builtin_printf" => self.printf(arguments, name.span),
            None => Err(self.unknown("call to the undeclared function", name)),
        }
    }

    fn exactly<'a, const N: usize>(&mut self, name: Name, arguments: &[Argument<'a>]) -> Checked<[Argument<'a>; N]> {
        let problem =
            |this: &Self| format!("'{}' takes {N} argument{}", this.text(name.symbol), if N == 1 { "" } else { "s" });
        arguments.try_into().map_err(|_| self.error(name.span, problem(self)))
    }

    fn values<const N: usize>(&mut self, name: Name, arguments: &[Argument]) -> Checked<[Node<'t>; N]> {
        let values = self.exactly::<N>(name, arguments).and_then(|arguments| self.arguments(&arguments))?;
        Ok(std::array::from_fn(|index| values[index]))
    }

    /// Arguments that are all converted to one type.
    fn scalars<const N: usize>(
        &mut self,
        name: Name,
        arguments: &[Argument],
        element: Element,
    ) -> Checked<[Node<'t>; N]> {
        let mut values = self.values(name, arguments)?;
        for value in &mut values {
            *value = self.assigned(value, Type::Number(element, 1), name.span)?;
        }
        Ok(values)
    }

    fn builtin_form(&mut self, form: Form, function: &str, name: Name, arguments: &[Argument]) -> Checked<Node<'t>> {
        let span = name.span;
        match form {
            Form::Constant(element, bits) => {
                self.exactly::<0>(name, arguments).map(|_| self.constant(Type::Number(element, 1), bits))
            }
            Form::Nan(element, bits) => {
                self.exactly::<1>(name, arguments).map(|_| self.constant(Type::Number(element, 1), bits))
            }
            Form::Expect => self.first_of(arguments, span).and_then(|value| self.assigned(value, Type::LONG, span)),
            Form::AssumeAligned => self.first_of(arguments, span),
            Form::Assume => self.unevaluated(|this| this.arguments(arguments)).map(|_| self.constant(Type::Void, 0)),
            Form::Prefetch => self.first_of(arguments, span).map(|address| self.converted(address, Type::Void)),
            Form::ConstantP => {
                let [value] = self.unevaluated(|this| this.values(name, arguments))?;
                Ok(self.constant(Type::INT, self.folded(value).is_some().into()))
            }
            Form::ChooseExpr => {
                let [test, yes, no] = self.exactly(name, arguments)?;
                let test = self.argument_expr(test).and_then(|test| self.integer_constant(test))?;
                self.first_of(&[if test != 0 { yes } else { no }], span)
            }
            Form::TypesCompatible => {
                let [a, b] = self.exactly(name, arguments)?;
                let are_compatible = self.type_of(a)?.ty == self.type_of(b)?.ty;
                Ok(self.constant(Type::INT, are_compatible.into()))
            }
            Form::OffsetOf => self.exactly(name, arguments).and_then(|[ty, member]| self.offset_of(ty, member)),
            Form::AsType | Form::ConvertVector => {
                let [value, ty] = self.exactly(name, arguments)?;
                let (value, ty) = (self.first_of(&[value], span)?, self.type_of(ty)?.ty);
                if let Form::AsType = form {
                    self.reinterpret(value, ty, span)
                } else {
                    self.convert_vector(value, ty, span)
                }
            }
            Form::ShuffleVector => self.shuffle_vector(arguments, span),
            Form::Count(op, element) => {
                let [value] = self.scalars(name, arguments, element)?;
                Ok(self.converted(self.node(value.ty, Kind::Unary(op, value)), Type::INT))
            }
            Form::ByteSwap(element) => self.scalars(name, arguments, element).map(|[value]| self.byte_swap(value)),
            Form::Rotate { element, is_left } => {
                let [value, count] = self.scalars(name, arguments, element)?;
                let count = if is_left { count } else { self.plain(Binary::Sub, self.constant(count.ty, 0), count) };
                Ok(self.plain(Binary::Rotl, value, count))
            }
            Form::Memcpy | Form::Memset => {
                self.values(name, arguments).and_then(|values| self.memory_form(form, values, span))
            }
            Form::Library(element) => self.library_form(function, element, name, arguments),
        }
    }

    /// The first argument, once the rest are checked.
    fn first_of(&mut self, arguments: &[Argument], span: Span) -> Checked<Node<'t>> {
        self.arguments(arguments)?.first().copied().ok_or_else(|| self.error(span, "too few arguments"))
    }

    fn reinterpret(&mut self, value: Node<'t>, ty: Type<'t>, span: Span) -> Checked<Node<'t>> {
        let has_bits =
            |ty: Type| matches!(ty, Type::Pointer(_)) || ty.element().is_some_and(|element| element != Element::Bool);
        if !has_bits(value.ty) || !has_bits(ty) || value.ty.size() != ty.size() {
            return self
                .fail(span, format!("cannot reinterpret '{}' as '{ty}': both must be numbers of one size", value.ty));
        }
        Ok(self.node(ty, Kind::Reinterpret(value)))
    }

    fn convert_vector(&mut self, value: Node<'t>, ty: Type<'t>, span: Span) -> Checked<Node<'t>> {
        self.require_value_type(ty, span)?;
        if !ty.is_vector() || ty.lanes() != value.ty.lanes() {
            return self
                .fail(span, format!("cannot convert '{}' to '{ty}': both must be vectors of one length", value.ty));
        }
        Ok(self.converted(value, ty))
    }

    fn shuffle_vector(&mut self, arguments: &[Argument], span: Span) -> Checked<Node<'t>> {
        let values = self.arguments(arguments)?;
        let (x, y, indices) = match *values {
            [x, y, ref indices @ ..] if x.ty == y.ty && x.ty.is_vector() && (1..=16).contains(&indices.len()) => {
                (x, y, indices)
            }
            _ => return self.fail(span, "expected two vectors of one type, and up to 16 indices"),
        };
        let lanes = 2 * x.ty.lanes();
        // An index of -1 may pick any lane.
        let pick = |index: &Node<'t>| {
            self.as_integer(index).filter(|pick| (-1..lanes.into()).contains(pick)).map(|pick| pick.max(0) as u8)
        };
        let picks: Option<Vec<u8>> = indices.iter().map(pick).collect();
        let picks = picks.ok_or_else(|| self.error(span, format!("each index must be a constant below {lanes}")))?;
        let both = self.node(with_lanes(x.ty, lanes), Kind::Concat(self.slice(&[x, y])));
        Ok(self.node(with_lanes(x.ty, picks.len() as u8), Kind::Swizzle(both, self.slice(&picks))))
    }

    fn byte_swap(&self, value: Node<'t>) -> Node<'t> {
        let count = value.ty.bytes() as u8;
        let ty = Type::Number(Element::UChar, count);
        let picks = self.arena.alloc_slice_fill_iter((0..count).rev());
        let reversed = self.node(ty, Kind::Swizzle(self.node(ty, Kind::Reinterpret(value)), picks));
        self.node(value.ty, Kind::Reinterpret(reversed))
    }

    fn offset_of(&mut self, ty: Argument, member: Argument) -> Checked<Node<'t>> {
        let (object, mut path) = (self.type_of(ty)?, self.argument_expr(member)?);
        let mut suffixes = Vec::new();
        while let ast::Expr { kind: ExprKind::Postfix(base, suffix @ (Suffix::Member(_) | Suffix::Index(_))), span } =
            *path
        {
            suffixes.push((suffix, span));
            path = base;
        }
        let ExprKind::Name(first) = path.kind else { return self.fail(path.span, "expected the name of a member") };
        suffixes.push((Suffix::Member(first), path.span));
        self.limit_depth(suffixes.len(), path.span)?;
        let whole = self.place(Place::new(self.constant(Type::ADDRESS, 0), object));
        let part =
            suffixes.into_iter().rev().try_fold(whole, |base, (suffix, span)| self.suffix(base, suffix, span))?;
        self.address_of(part, path.span).map(|address| self.converted(address, Type::SIZE))
    }

    /// `memcpy`, or a `memset` to zero, of a constant size: an assignment of an array of bytes.
    fn memory_form(&mut self, form: Form, [to, from, size]: [Node<'t>; 3], span: Span) -> Checked<Node<'t>> {
        let bytes = self.as_integer(size).and_then(|bytes| u64::try_from(bytes).ok());
        let bytes = bytes.ok_or_else(|| self.error(span, "the size must be a constant"))?;
        let ty = self.array_of(Type::CHAR, Some(bytes), span)?;
        let bytes_at = |this: &mut Self, pointer: Node<'t>| match pointer.ty.pointee() {
            Some(pointee) => Ok(Place { span, most_align: 1, ..Place::new(pointer, Qualified { ty, ..pointee }) }),
            None => this.fail(span, format!("'{}' is not a pointer", pointer.ty)),
        };
        let source = match form {
            Form::Memcpy => bytes_at(self, from)?,
            _ if self.as_integer(from) == Some(0) => self.unnamed_zeros(ty, span)?,
            _ => return self.fail(span, "the value must be the constant 0"),
        };
        let (first, again) = self.twice(to, span)?;
        let target = bytes_at(self, first)?;
        if target.object.qualifiers.is_read_only() {
            return self.fail(span, format!("cannot write through '{}'", to.ty));
        }
        let copy =
            self.node(ty, Kind::Store(self.arena.alloc(target), self.node(ty, Kind::Load(self.arena.alloc(source)))));
        Ok(self.node(to.ty, Kind::Comma(copy, again)))
    }

    fn unnamed_zeros(&mut self, ty: Type<'t>, span: Span) -> Checked<Place<'t>> {
        let (global, place) = self.unnamed_object(ty, Space::Constant);
        self.define(global, place.object, &[], span).map(|()| place)
    }

    fn library_form(
        &mut self,
        function: &str,
        element: Option<Element>,
        name: Name,
        arguments: &[Argument],
    ) -> Checked<Node<'t>> {
        let Some(Builtin::Function(overloads)) = builtins::lookup(function, Caller::Program) else {
            return Err(self.unknown("call to the undeclared function", name));
        };
        let mut args = self.arguments(arguments)?;
        for arg in &mut args {
            *arg = self.assigned(arg, element.map_or(arg.ty, |element| Type::Number(element, 1)), name.span)?;
        }
        self.call_best(name, &[], Some(overloads), &args, &[name.span])
    }

    fn printf(&mut self, arguments: &[Argument], span: Span) -> Checked<Node<'t>> {
        let mut args = self.arguments(arguments)?;
        let format = self.pointer_to(Qualified {
            ty: Type::CHAR,
            qualifiers: Qualifiers { is_const: true, ..Qualifiers::in_space(Space::Constant) },
        });
        match args.first() {
            Some(first) if first.ty.pointee().is_some() => {
                args[0] = self.assigned(first, format, arguments[0].span())?
            }
            _ => return self.fail(span, "'printf' needs a format string"),
        }
        if let Some(index) = args.iter().position(|arg| !arg.ty.is_scalar() && !arg.ty.is_vector()) {
            return self.fail(arguments[index].span(), format!("'printf' cannot print '{}'", args[index].ty));
        }
        Ok(self.node(Type::INT, Kind::Print(self.slice(&args), span)))
    }
}
