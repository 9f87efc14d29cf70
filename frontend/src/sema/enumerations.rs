//! Enumerations.

use super::scope::{Binding, Tag};
use super::types::{Element, Type};
use super::{Checked, Checker};
use crate::syntax::ast;

/// An enumeration is the first of these that holds its values. Only a packed one is smaller than `int`.
const TYPES: [Element; 10] = {
    use Element::*;
    [UChar, SChar, UShort, Short, UInt, Int, ULong, Long, ULongLong, LongLong]
};

impl<'t> Checker<'t> {
    pub(super) fn enumeration(&mut self, syntax: &ast::Enum, trailing: ast::Specifiers) -> Checked<Type<'t>> {
        let base = syntax.base.map(|base| self.underlying_type(base)).transpose()?;
        let Some(enumerators) = syntax.enumerators else {
            let element = match syntax.tag.map(|tag| (tag, self.scopes.tags.get(tag.symbol), base)) {
                Some((_, Some(Tag::Enum(element) | Tag::OpaqueEnum(element)), _)) => element,
                Some((tag, Some(Tag::Record(_)), _)) => {
                    return self.fail(tag.span, format!("'{}' is not an enum", self.text(tag.symbol)));
                }
                Some((tag, None, Some(base))) => {
                    self.scopes.tags.bind(tag.symbol, tag.span, Tag::OpaqueEnum(base));
                    base
                }
                // A forward reference, which C forbids and Clang allows.
                _ => Element::UInt,
            };
            return Ok(Type::Number(element, 1));
        };
        let values = self.enumerators(enumerators, base);
        let first = if self.tag_attributes(syntax.attributes, trailing)?.is_packed { 0 } else { 4 };
        let holds_all = |element: &Element| values.iter().all(|&value| element.holds(value));
        let candidates = TYPES[first..].iter().filter(|element| !element.is_wide() || !self.session.language.is_legacy);
        let element = base.or_else(|| candidates.copied().find(holds_all)).unwrap_or(Element::Long);
        for (enumerator, &value) in enumerators.iter().zip(&values).filter(|entry| !Element::Int.holds(*entry.1)) {
            self.scopes.names.bind(enumerator.name.symbol, enumerator.name.span, Binding::Enumerator(element, value));
        }
        if let Some(tag) = syntax.tag {
            match self.scopes.tags.in_this_scope(tag.symbol) {
                Some((Tag::OpaqueEnum(earlier), _)) if Some(earlier) == base => {}
                Some((_, earlier)) => _ = self.clash("redefinition of", tag, earlier),
                None => {}
            }
            self.scopes.tags.bind(tag.symbol, tag.span, Tag::Enum(element));
        }
        Ok(Type::Number(element, 1))
    }

    fn underlying_type(&mut self, base: ast::Specifiers) -> Checked<Element> {
        let ty = self.specifiers(base, false)?.ty.ty;
        let element = ty.element().filter(|_| ty.is_integer());
        element.ok_or_else(|| self.error(base[0].span, format!("an enum cannot be based on '{ty}'")))
    }

    fn enumerators(&mut self, enumerators: &[ast::Enumerator], base: Option<Element>) -> Vec<i128> {
        let (mut element, mut value) = (Element::Int, -1_i128);
        let mut values = Vec::new();
        for enumerator in enumerators {
            value = value.wrapping_add(1);
            if let Some(Ok(given)) = enumerator.value.map(|expr| self.typed_integer_constant(expr)) {
                (element, value) = given;
            }
            if element == Element::ULongLong && value < 0 || base.is_some_and(|base| !base.holds(value)) {
                self.error(enumerator.name.span, "the enumerator's value does not fit its type");
            }
            let candidates = [Element::Int, element, Element::Long, Element::ULong];
            element = base.or_else(|| candidates.into_iter().find(|ty| ty.holds(value))).unwrap_or(Element::LongLong);
            _ = self.bind_new(enumerator.name, Binding::Enumerator(element, value));
            values.push(value);
        }
        values
    }
}
