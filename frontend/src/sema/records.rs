//! Structs and unions.

use std::cell::Cell;

use davit_ir::Space;

use super::attributes::Attributes;
use super::declarators::Declared;
use super::scope::Tag;
use super::types::{Layout, Member, Record, Type};
use super::{Checked, Checker};
use crate::source::Span;
use crate::syntax::ast::{self, Declarator, SpecifierKind};

impl<'t> Checker<'t> {
    pub(super) fn record(
        &mut self,
        syntax: &ast::Record,
        trailing: ast::Specifiers,
        is_alone: bool,
        span: Span,
    ) -> Checked<Type<'t>> {
        let record = self.find_record(syntax, is_alone)?;
        let Some(members) = syntax.members else { return Ok(Type::Record(record)) };
        let mut declared = Vec::new();
        for member in members {
            // The other members still make a type that later code can be checked against.
            if self.nested(span, |this| this.member(member, &mut declared)).is_err()
                && let ast::Declaration::Objects { declarators, .. } = member
            {
                self.lost
                    .extend(declarators.iter().filter_map(|entry| entry.declarator.name()).map(|name| name.symbol));
            }
        }
        let attributes = self.tag_attributes(syntax.attributes, trailing)?;
        if record.layout.get().is_some() {
            return self.fail(span, format!("redefinition of '{}'", Type::Record(record)));
        }
        record.is_transparent.set(record.is_union && attributes.is_transparent);
        record.layout.set(Some(self.lay_out(syntax.keyword, &declared, &attributes, span)?));
        Ok(Type::Record(record))
    }

    pub(super) fn tag_attributes(
        &mut self,
        leading: ast::Specifiers,
        trailing: ast::Specifiers,
    ) -> Checked<Attributes> {
        let mut attributes = Attributes::default();
        self.attributes_among(leading, &mut attributes)?;
        self.attributes_among(trailing, &mut attributes)?;
        Ok(attributes)
    }

    fn find_record(&mut self, syntax: &ast::Record, is_alone: bool) -> Checked<&'t Record<'t>> {
        let is_union = syntax.keyword.is_union;
        if let Some(tag) = syntax.tag {
            let known = if syntax.members.is_some() || is_alone {
                self.scopes.tags.in_this_scope(tag.symbol).map(|entry| entry.0)
            } else {
                self.scopes.tags.get(tag.symbol)
            };
            match known {
                Some(Tag::Record(record)) if record.is_union == is_union => return Ok(record),
                Some(_) => {
                    return self.fail(tag.span, format!("'{}' is a different kind of tag", self.text(tag.symbol)));
                }
                None => {}
            }
        }
        let tag = syntax.tag.map(|tag| self.arena_text(tag.symbol));
        let record = self.arena.alloc(Record {
            is_union,
            tag,
            typedef_name: Cell::new(None),
            layout: Cell::new(None),
            is_transparent: Cell::new(false),
            block: None,
        });
        if let Some(tag) = syntax.tag {
            self.scopes.tags.bind(tag.symbol, tag.span, Tag::Record(record));
        }
        Ok(record)
    }

    fn member(&mut self, member: &ast::Declaration, into: &mut Vec<Declared<'t>>) -> Checked<()> {
        let (specifiers, declarators) = match *member {
            ast::Declaration::Objects { specifiers, declarators } => (specifiers, declarators),
            ast::Declaration::StaticAssert { condition, message } => return self.static_assert(condition, message),
        };
        let specified = self.specifiers(specifiers, false)?;
        if specified.storage.is_some() {
            return self.fail(specified.span, "a member cannot have a storage class");
        }
        let is_untagged =
            |word: &ast::Specifier| matches!(word.kind, SpecifierKind::Record(ast::Record { tag: None, .. }));
        if declarators.is_empty() && specifiers.iter().any(is_untagged) {
            into.push(self.declarator(&specified, &Declarator::Abstract)?);
        }
        for entry in declarators {
            let declared = self.declarator(&specified, entry.declarator)?;
            let ty = declared.ty.ty;
            if let Some(width) = entry.bit_width {
                return self.fail(width.span, "bit-fields are not supported in OpenCL");
            } else if declared.ty.qualifiers.space() != Space::Private {
                return self.fail(declared.span, "a member cannot be qualified with an address space");
            } else if matches!(ty.innermost(), Type::Image(..) | Type::Sampler | Type::Event)
                || ty.pipe_access().is_some()
            {
                return self.fail(declared.span, format!("a member cannot have type '{ty}'"));
            } else if ty.size().is_none() && !matches!(ty, Type::Array(_)) {
                return self.fail(declared.span, format!("a member has the incomplete type '{ty}'"));
            }
            into.push(declared);
        }
        Ok(())
    }

    fn lay_out(
        &mut self,
        keyword: ast::RecordKeyword,
        declared: &[Declared<'t>],
        attributes: &Attributes,
        span: Span,
    ) -> Checked<&'t Layout<'t>> {
        let (mut members, mut names) = (Vec::new(), Vec::new());
        let (mut bytes, mut align, mut depth) = (0u64, attributes.align.map_or(1, u32::from), 0);
        for (index, member) in declared.iter().enumerate() {
            if member.ty.ty.size().is_none() && index + 1 < declared.len() {
                return self.fail(member.span, "only the last member can be an array of unknown size");
            }
            let natural = if attributes.is_packed || member.attributes.is_packed { 1 } else { member.ty.align() };
            let wanted = natural.max(member.attributes.align.map_or(1, u32::from));
            let member_align = wanted.min(keyword.pack.map_or(u32::MAX, u32::from));
            let offset = if keyword.is_union { 0 } else { bytes.next_multiple_of(member_align.into()) };
            bytes = bytes.max(offset + member.ty.ty.bytes());
            align = align.max(member_align);
            depth = depth.max(member.ty.ty.depth() + 1);
            match (member.name, member.ty.ty) {
                (Some(name), _) => names.push((name.symbol, index)),
                (None, Type::Record(inner)) => {
                    names.extend(
                        inner.layout.get().into_iter().flat_map(|layout| layout.names).map(|name| (name.0, index)),
                    );
                }
                (None, _) => {}
            }
            members.push(Member { name: member.name.map(|name| name.symbol), ty: member.ty, offset });
        }
        names.sort_unstable();
        if let Some(pair) = names.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            let name = ast::Name { symbol: pair[1].0, span: declared[pair[1].1].span };
            self.clash("duplicate member", name, declared[pair[0].1].span);
        }
        let bytes = bytes.next_multiple_of(align.into());
        self.limit_size(bytes, span)?;
        self.limit_depth(depth, span)?;
        let has_const = members.iter().any(|member| member.ty.qualifiers.is_const || member.ty.ty.has_const_member());
        Ok(self.arena.alloc(Layout {
            members: self.slice(&members),
            names: self.slice(&names),
            bytes,
            align,
            depth,
            has_const,
        }))
    }
}
