//! What looks like a call but is not in the library: `printf`, `as_type`, and Clang's built-ins.
//!
//! A form that Clang folds is made of plain nodes, so that it is constant when its arguments are. The others call the
//! functions in `library/clang`. Names are matched in code, since a table of them would be relocated at start-up.

mod alloca;
mod atomics;
mod enqueue;
mod floats;
mod hints;
mod integers;
mod memory;
mod pipes;
mod types;
mod vectors;

use davit_ir::{Binary, Compare, Space};

pub use self::alloca::Heap;
pub use self::atomics::LOCAL_FENCE;
use super::spaces::Question;
use super::tree::{Kind, Node, Place};
use super::types::{Element, Qualified, Qualifiers, Type};
use super::vectors::with_lanes;
use super::{Checked, Checker, predefined};
use crate::source::Span;
use crate::syntax::ast::{Argument, Name};

enum Form {
    Atomic(atomics::Form),
    Float(floats::Form),
    Hint(hints::Form),
    Integer(integers::Form),
    Memory(memory::Form),
    Type(types::Form),
    Vector(vectors::Form),
    Printf,
    /// With whether it takes an alignment.
    Alloca(bool),
}

impl Form {
    fn named(name: &str) -> Option<Self> {
        let name = match name {
            "__builtin_printf" => return Some(Self::Printf),
            "__builtin_alloca" | "__builtin_alloca_uninitialized" => return Some(Self::Alloca(false)),
            "__builtin_alloca_with_align" | "__builtin_alloca_with_align_uninitialized" => {
                return Some(Self::Alloca(true));
            }
            "__arithmetic_fence" => &name[2..],
            _ if let Some(name) = name.strip_prefix("__builtin_") => name,
            _ => return atomics::Form::named(name).map(Self::Atomic),
        };
        (hints::Form::named(name).map(Self::Hint))
            .or_else(|| types::Form::named(name).map(Self::Type))
            .or_else(|| integers::Form::named(name).map(Self::Integer))
            .or_else(|| memory::Form::named(name).map(Self::Memory))
            .or_else(|| vectors::Form::named(name).map(Self::Vector))
            .or_else(|| floats::Form::named(name).map(Self::Float))
    }
}

/// What `__has_builtin` answers.
pub fn is_builtin(name: &str) -> bool {
    Form::named(name).is_some()
}

/// The word itself, if the list has it.
fn among(words: &'static str, word: &str) -> Option<&'static str> {
    words.split(' ').find(|&known| known == word)
}

/// The unsigned integer of 1, 2, 4, 8 or 16 bytes.
fn word<'t>(bytes: u64) -> Type<'t> {
    use Element::*;
    Type::Number([UChar, UShort, UInt, ULong, ULongLong][bytes.ilog2() as usize], 1)
}

/// The unsigned integers with the size and lanes of a number or a pointer.
fn unsigned<'t>(ty: Type) -> Type<'t> {
    with_lanes(word(bits(ty) / 8), ty.lanes())
}

/// The width of a number's lanes.
fn bits(ty: Type) -> u64 {
    8 * ty.element().map_or(ty.bytes(), Element::bytes)
}

/// One use of a form.
struct Call<'a, 't> {
    name: Name,
    span: Span,
    arguments: &'a [Argument<'a>],
    /// What runs before the result is worked out.
    steps: Vec<Node<'t>>,
}

impl<'t> Checker<'t> {
    #[inline(never)]
    pub(super) fn special_form(&mut self, name: Name, arguments: &[Argument]) -> Checked<Node<'t>> {
        let (text, call) = (self.text(name.symbol), &mut Call { name, span: name.span, arguments, steps: Vec::new() });
        if let Some(ty @ Type::Number(element, _)) = text.strip_prefix("as_").and_then(predefined::type_named)
            && element != Element::Bool
        {
            let [value] = self.values(call)?;
            return self.reinterpret(value, ty, name.span);
        }
        if let Some(question) =
            Question::named(text).filter(|_| self.session.language.has_generic_space() || self.in_library())
        {
            let [pointer] = self.values(call)?;
            return self.ask_space(question, pointer, name.span);
        }
        let has_blocks_and_pipes = self.session.language.has_blocks_and_pipes();
        let result = match if text == "printf" { Some(Form::Printf) } else { Form::named(text) } {
            Some(Form::Atomic(form)) => self.atomic_form(form, call),
            Some(Form::Float(form)) => self.float_form(form, call),
            Some(Form::Hint(form)) => self.hint_form(form, call),
            Some(Form::Integer(form)) => self.integer_form(form, call),
            Some(Form::Memory(form)) => self.memory_form(form, call),
            Some(Form::Type(form)) => self.type_form(form, call),
            Some(Form::Vector(form)) => self.vector_form(form, call),
            Some(Form::Alloca(has_alignment)) => self.alloca(call, has_alignment),
            Some(Form::Printf) => self.printf(arguments, name.span),
            None if has_blocks_and_pipes && let Some(form) = pipes::Form::named(text) => self.pipe_form(form, call),
            None if has_blocks_and_pipes && let Some(form) = enqueue::Form::named(text) => {
                self.enqueue_form(form, call)
            }
            None => Err(self.unknown("call to the undeclared function", name)),
        }?;
        Ok(call.steps.iter().rfold(result, |last, first| self.node(last.ty, Kind::Comma(first, last))))
    }

    fn require_count(&mut self, call: &Call, count: usize) -> Checked<()> {
        if call.arguments.len() == count {
            return Ok(());
        }
        let plural = if count == 1 { "" } else { "s" };
        self.fail(call.span, format!("'{}' takes {count} argument{plural}", self.text(call.name.symbol)))
    }

    fn exactly<'a, const N: usize>(&mut self, call: &Call<'a, 't>) -> Checked<[Argument<'a>; N]> {
        self.require_count(call, N).map(|()| std::array::from_fn(|index| call.arguments[index]))
    }

    fn values<const N: usize>(&mut self, call: &Call<'_, 't>) -> Checked<[Node<'t>; N]> {
        let values = self.exactly::<N>(call).and_then(|arguments| self.arguments(&arguments))?;
        Ok(std::array::from_fn(|index| values[index]))
    }

    /// Arguments that are all converted to one type.
    fn scalars<const N: usize>(&mut self, call: &Call<'_, 't>, element: Element) -> Checked<[Node<'t>; N]> {
        let mut values = self.values(call)?;
        for value in &mut values {
            *value = self.assigned(value, Type::Number(element, 1), call.span)?;
        }
        Ok(values)
    }

    /// The first argument, once the rest are checked.
    fn first_of(&mut self, arguments: &[Argument], span: Span) -> Checked<Node<'t>> {
        self.arguments(arguments)?.first().copied().ok_or_else(|| self.error(span, "too few arguments"))
    }

    fn unfit<T>(&mut self, call: &Call, wanted: &str, found: Type) -> Checked<T> {
        self.fail(call.span, format!("'{}' needs {wanted}, not '{found}'", self.text(call.name.symbol)))
    }

    /// Evaluates a value as the call's next step, so that it can be used any number of times.
    fn kept(&mut self, call: &mut Call<'_, 't>, value: Node<'t>) -> Checked<Node<'t>> {
        let (first, again) = self.twice(value, call.span)?;
        call.steps.extend(Some(first).filter(|&first| !std::ptr::eq(first, again)));
        Ok(again)
    }

    /// What a pointer points to.
    fn target(&mut self, call: &Call, pointer: Node<'t>, is_written: bool) -> Checked<Place<'t>> {
        match pointer.ty.pointee() {
            Some(object) if is_written && object.qualifiers.is_read_only() => {
                self.fail(call.span, format!("cannot write through '{}'", pointer.ty))
            }
            Some(object) => Ok(Place { span: call.span, ..Place::new(pointer, object) }),
            None => self.unfit(call, "a pointer", pointer.ty),
        }
    }

    /// The address of a place, as a pointer to another type with no qualifier but its address space.
    fn viewed_as(&self, place: Place<'t>, ty: Type<'t>) -> Node<'t> {
        let qualifiers = Qualifiers::in_space(place.object.qualifiers.space());
        self.converted(place.address, self.pointer_to(Qualified { ty, qualifiers }))
    }

    /// A pointer that can hold the address of anything but constant memory.
    fn generic_pointer_to(&self, ty: Type<'t>, is_const: bool) -> Type<'t> {
        self.pointer_to(Qualified { ty, qualifiers: Qualifiers { is_const, ..Qualifiers::in_space(Space::Generic) } })
    }

    fn stored(&self, place: Place<'t>, value: Node<'t>) -> Node<'t> {
        self.node(value.ty, Kind::Store(self.arena.alloc(place), value))
    }

    fn as_bits(&self, value: Node<'t>, ty: Type<'t>) -> Node<'t> {
        if value.ty == ty { value } else { self.node(ty, Kind::Reinterpret(value)) }
    }

    /// A constant that is zero-extended, if its type has two words.
    fn low_bits(&self, ty: Type<'t>, bits: u64) -> Node<'t> {
        if ty.is_wide() { self.converted(self.constant(Type::SIZE, bits), ty) } else { self.constant(ty, bits) }
    }

    fn with_constant(&self, op: Binary, left: Node<'t>, bits: u64) -> Node<'t> {
        self.plain(op, left, self.low_bits(left.ty, bits))
    }

    /// A `bool` for each lane.
    fn test(&self, op: Compare, left: Node<'t>, right: Node<'t>) -> Node<'t> {
        self.node(with_lanes(Type::BOOL, left.ty.lanes()), Kind::Compare { op, is_reversed: false, left, right })
    }

    fn test_constant(&self, op: Compare, left: Node<'t>, bits: u64) -> Node<'t> {
        self.test(op, left, self.low_bits(left.ty, bits))
    }

    fn either(&self, test: Node<'t>, yes: Node<'t>, no: Node<'t>) -> Node<'t> {
        self.node(yes.ty, Kind::Conditional(test, yes, no))
    }

    fn printf(&mut self, arguments: &[Argument], span: Span) -> Checked<Node<'t>> {
        let mut args = self.arguments(arguments)?;
        let format = self.pointer_to(Qualified {
            ty: Type::CHAR,
            qualifiers: Qualifiers { is_const: true, ..Qualifiers::in_space(Space::Constant) },
        });
        match args.first() {
            // A SPIR-V module's format may be in any address space.
            Some(first) if first.ty.pointee().is_some() && self.session.language.is_internal => {
                args[0] = self.converted(first, format)
            }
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
