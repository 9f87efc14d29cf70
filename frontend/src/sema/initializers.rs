//! Initialisers, with their designators and left-out braces.

use rustc_hash::FxHashMap;

use super::tree::{Node, Part};
use super::types::Type;
use super::{Checked, Checker};
use crate::source::Span;
use crate::syntax::ast::{self, Designator, ExprKind, Initializer};

/// A variable's initialiser.
#[derive(Clone, Copy)]
pub enum Given<'a, 't> {
    Syntax(Initializer<'a>),
    /// One that was checked first, to find the variable's type.
    Value(Node<'t>, Span),
}

#[derive(Default)]
struct Parts<'t> {
    /// Whether the object may grow to hold its flexible array member.
    may_grow: bool,
    list: Vec<Part<'t>>,
    /// Where the furthest part ends. Anything that starts before this may be overwriting something.
    end: u64,
    /// Whether some byte before `end` has been passed over.
    has_gaps: bool,
    /// For each union, known by its offset and depth, the member last given a value.
    union_members: FxHashMap<(u64, usize), u64>,
}

/// An aggregate, and which of its elements or members is next.
#[derive(Clone, Copy)]
struct Level<'t> {
    ty: Type<'t>,
    offset: u64,
    index: u64,
    /// Whether a flexible array member counts.
    is_flexible: bool,
}

/// A `[first ... last]` designator.
struct Repeat {
    extra: u64,
    stride: u64,
}

impl<'t> Parts<'t> {
    fn push(&mut self, offset: u64, value: Node<'t>) {
        self.has_gaps |= offset > self.end;
        self.end = self.end.max(offset + value.ty.bytes());
        self.list.push(Part::Value { offset, value });
    }

    /// Starts an object afresh.
    fn clear(&mut self, offset: u64, ty: Type) {
        if offset < self.end {
            self.list.push(Part::Zero { offset, bytes: ty.bytes() });
        }
    }

    /// The next element or member, which is about to be given a value.
    fn enter(&mut self, level: Level<'t>) -> Option<(Type<'t>, u64)> {
        if matches!(level.ty, Type::Record(record) if record.is_union)
            && self
                .union_members
                .insert((level.offset, level.ty.depth()), level.index)
                .is_some_and(|old| old != level.index)
        {
            self.clear(level.offset, level.ty);
        }
        level.child()
    }
}

impl<'t> Level<'t> {
    fn new((ty, offset): (Type<'t>, u64)) -> Self {
        Self { ty, offset, index: 0, is_flexible: false }
    }

    fn child(self) -> Option<(Type<'t>, u64)> {
        match self.ty {
            Type::Array(array) if array.length.is_none_or(|length| self.index < length) => {
                Some((array.element, self.offset + self.index * array.element.bytes()))
            }
            Type::Record(record) => {
                let member = record
                    .members()
                    .get(self.index as usize)
                    .filter(|member| self.is_flexible || member.ty.ty.size().is_some())?;
                Some((member.ty.ty, self.offset + member.offset))
            }
            _ => None,
        }
    }

    fn advance(&mut self) {
        self.index = if matches!(self.ty, Type::Record(record) if record.is_union) { u64::MAX } else { self.index + 1 };
    }
}

impl<'t> Checker<'t> {
    /// The steps that give a whole object its value. An array of unknown length gets its length. If the object
    /// `may_grow`, the steps can go past its type's end, into a flexible array member.
    pub(super) fn initializer(
        &mut self,
        ty: &mut Type<'t>,
        initializer: Initializer,
        may_grow: bool,
    ) -> Checked<Vec<Part<'t>>> {
        let mut parts = Parts { may_grow, ..Parts::default() };
        let (length, span) = match initializer {
            Initializer::List(list) => (self.list(*ty, 0, list, &mut parts)?, list.span),
            Initializer::Expr(expr) => (self.single(*ty, 0, expr, &mut parts)?, expr.span),
        };
        if let Type::Array(array) = *ty
            && array.length.is_none()
        {
            *ty = self.array_of(array.element, Some(length), span)?;
        }
        if parts.has_gaps || parts.end < ty.bytes() {
            parts.list.insert(0, Part::Zero { offset: 0, bytes: ty.bytes() });
        }
        Ok(parts.list)
    }

    /// One expression for the whole of `ty`. Like [`Self::list`], it gives how many elements an array needs.
    fn single(&mut self, ty: Type<'t>, offset: u64, expr: &ast::Expr, parts: &mut Parts<'t>) -> Checked<u64> {
        if let Some(literals) = self.string_for(ty, expr) {
            let (element, bytes) = self.string_contents(literals)?;
            let (length, room) = (bytes.len() as u64 / element.bytes(), ty.size().map(|size| size / element.bytes()));
            if room.is_some_and(|room| length > room) {
                self.warn(expr.span, "the string is too long for the array");
            }
            parts.clear(offset, ty);
            let units = bytes.chunks(element.bytes() as usize);
            let units = units.map(|unit| unit.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)));
            for (index, unit) in (0..room.unwrap_or(u64::MAX)).zip(units.chain([0])) {
                parts.push(offset + index * element.bytes(), self.constant(element, unit));
            }
            return Ok(length + 1);
        }
        if let Type::Array(_) = ty {
            return self.fail(expr.span, "an array's initialiser must be a list");
        }
        let value = self.value(expr)?;
        parts.push(offset, self.assigned(value, ty, expr.span)?);
        Ok(1)
    }

    /// The literals of a string that initialises an array of such characters.
    fn string_for<'a>(&self, ty: Type, expr: &ast::Expr<'a>) -> Option<&'a [ast::Name]> {
        let (Type::Array(array), literals) = (ty, string_literals(expr)?) else { return None };
        let fits = array.element.is_integer() && array.element != Type::BOOL;
        (fits && array.element.size() == self.string_element(literals).size()).then_some(literals)
    }

    fn list(&mut self, ty: Type<'t>, offset: u64, list: &ast::List, parts: &mut Parts<'t>) -> Checked<u64> {
        parts.clear(offset, ty);
        match list.entries {
            [] if !ty.is_aggregate() => parts.push(offset, self.constant(ty, 0)),
            &[ast::Entry { designators: [], value: Initializer::Expr(expr) }]
                if self.string_for(ty, expr).is_some() =>
            {
                return self.single(ty, offset, expr, parts);
            }
            _ if ty.is_aggregate() => {
                let level = Level { is_flexible: std::mem::take(&mut parts.may_grow), ..Level::new((ty, offset)) };
                return self.aggregate_list(level, list, parts);
            }
            _ => parts.push(offset, self.braced_value(ty, list)?),
        }
        Ok(1)
    }

    /// A scalar or a vector in braces.
    fn braced_value(&mut self, ty: Type<'t>, list: &ast::List) -> Checked<Node<'t>> {
        let lane = ty.element().map_or(ty, |element| Type::Number(element, 1));
        let mut values = Vec::new();
        for entry in list.entries {
            values.push(match entry.value {
                _ if !entry.designators.is_empty() => {
                    return self.fail(list.span, format!("'{ty}' cannot take a designator"));
                }
                Initializer::Expr(expr) => (self.value(expr)?, expr.span),
                Initializer::List(inner) => (self.braced_value(lane, inner)?, inner.span),
            });
        }
        match *values {
            [] => Ok(self.constant(ty, 0)),
            _ if ty.is_vector() => {
                let given: usize = values.iter().map(|value| usize::from(value.0.ty.lanes())).sum();
                values.extend((given..ty.lanes().into()).map(|_| (self.constant(lane, 0), list.span)));
                self.vector_of(ty, &values, list.span)
            }
            [(real, span), (imaginary, _)] if let Type::Complex(element) = ty => {
                let part = Type::Number(element, 1);
                let parts = [self.assigned(real, part, span)?, self.assigned(imaginary, part, span)?];
                Ok(self.complex_of(parts, element))
            }
            [(value, span), ref rest @ ..] => {
                if let [(_, excess), ..] = *rest {
                    self.warn(excess, "excess elements in a scalar's initialiser");
                }
                self.assigned(value, ty, span)
            }
        }
    }

    fn aggregate_list(&mut self, root: Level<'t>, list: &ast::List, parts: &mut Parts<'t>) -> Checked<u64> {
        let (mut path, mut length) = (vec![root], 0);
        for entry in list.entries {
            let span = match entry.value {
                Initializer::Expr(expr) => expr.span,
                Initializer::List(inner) => inner.span,
            };
            let repeats = self.designate(&mut path, entry.designators, parts, span)?;
            while path.len() > 1 && path[path.len() - 1].child().is_none() {
                path.pop();
                path.last_mut().into_iter().for_each(Level::advance);
            }
            let Some(target) = parts.enter(path[path.len() - 1]) else {
                self.warn(span, format!("excess elements in the initialiser of '{}'", root.ty));
                continue;
            };
            let first_part = parts.list.len();
            match entry.value {
                Initializer::List(inner) => {
                    _ = self.nested(span, |this| this.list(target.0, target.1, inner, parts))?
                }
                Initializer::Expr(expr) => self.unbraced(&mut path, target, expr, parts)?,
            }
            for (depth, repeat) in repeats.iter().rev() {
                self.repeat(repeat, first_part, parts, span)?;
                path[*depth].index += repeat.extra;
                for level in &mut path[depth + 1..] {
                    level.offset += repeat.extra * repeat.stride;
                }
            }
            length = length.max(path[0].index + 1);
            path.last_mut().into_iter().for_each(Level::advance);
        }
        Ok(length)
    }

    /// Gives an expression to the target or, where braces were left out, to the first thing inside it that fits.
    fn unbraced(
        &mut self,
        path: &mut Vec<Level<'t>>,
        mut target: (Type<'t>, u64),
        expr: &ast::Expr,
        parts: &mut Parts<'t>,
    ) -> Checked<()> {
        let value = string_literals(expr).is_none().then(|| self.value(expr)).transpose()?;
        while target.0.is_aggregate()
            && value.is_none_or(|value| value.ty != target.0)
            && self.string_for(target.0, expr).is_none()
        {
            let level = Level::new(target);
            path.push(level);
            target =
                parts.enter(level).ok_or_else(|| self.error(expr.span, "an empty aggregate needs its own braces"))?;
        }
        match value {
            Some(value) => parts.push(target.1, self.assigned(value, target.0, expr.span)?),
            None => _ = self.single(target.0, target.1, expr, parts)?,
        }
        Ok(())
    }

    /// Moves to what the designators name, and gives each range among them with its place in the path.
    fn designate(
        &mut self,
        path: &mut Vec<Level<'t>>,
        designators: &[Designator],
        parts: &mut Parts<'t>,
        span: Span,
    ) -> Checked<Vec<(usize, Repeat)>> {
        let mut repeats = Vec::new();
        for (step, &designator) in designators.iter().enumerate() {
            if step == 0 {
                path.truncate(1);
            } else {
                path.extend(parts.enter(path[path.len() - 1]).map(Level::new));
            }
            match designator {
                Designator::Member(name) => self.designate_member(path, name, parts)?,
                Designator::Index(range) => {
                    let depth = path.len() - 1;
                    repeats.extend(self.designate_element(&mut path[depth], range)?.map(|repeat| (depth, repeat)));
                }
            }
            if path[path.len() - 1].child().is_none() {
                return self.fail(span, "an array member of unknown size cannot be initialised");
            }
        }
        Ok(repeats)
    }

    fn designate_member(&mut self, path: &mut Vec<Level<'t>>, name: ast::Name, parts: &mut Parts<'t>) -> Checked<()> {
        loop {
            let depth = path.len() - 1;
            let (index, member) = self.find_member(path[depth].ty, name)?;
            path[depth].index = index as u64;
            if member.name.is_some() {
                return Ok(());
            }
            path.extend(parts.enter(path[depth]).map(Level::new));
        }
    }

    fn designate_element(&mut self, level: &mut Level<'t>, range: ast::Range) -> Checked<Option<Repeat>> {
        let span = range.first.span;
        let Type::Array(array) = level.ty else {
            return self.fail(span, format!("an array designator cannot initialise '{}'", level.ty));
        };
        let (first, last) = self.constant_range(range)?;
        if first < 0 || last < first || last >= array.length.unwrap_or(u32::MAX.into()).into() {
            return self.fail(span, format!("the designator is outside the bounds of '{}'", level.ty));
        }
        let stride = array.element.bytes();
        self.limit_size(last as u64 * stride, span)?;
        level.index = first as u64;
        Ok((last > first).then_some(Repeat { extra: (last - first) as u64, stride }))
    }

    fn repeat(&mut self, repeat: &Repeat, first_part: usize, parts: &mut Parts<'t>, span: Span) -> Checked<()> {
        let mut pattern = parts.list[first_part..].to_vec();
        self.count_repeats(i128::from(repeat.extra) * pattern.len().max(1) as i128, span)?;
        for pair in parts.list[first_part..].iter_mut().zip(&mut pattern) {
            if let (Part::Value { value: first, .. }, Part::Value { value: again, .. }) = pair {
                (*first, *again) = self.twice(first, span)?;
            }
        }
        for shift in (1..=repeat.extra).map(|copy| copy * repeat.stride) {
            for &part in &pattern {
                match part {
                    Part::Zero { offset, bytes } => parts.list.push(Part::Zero { offset: offset + shift, bytes }),
                    Part::Value { offset, value } => parts.push(offset + shift, value),
                }
            }
        }
        Ok(())
    }
}

fn string_literals<'a>(mut expr: &ast::Expr<'a>) -> Option<&'a [ast::Name]> {
    while let ExprKind::Paren(inner) = expr.kind {
        expr = inner;
    }
    if let ExprKind::String(literals) = expr.kind { Some(literals) } else { None }
}
