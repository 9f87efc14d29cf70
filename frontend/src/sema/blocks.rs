//! Blocks.
//!
//! OpenCL C lets no block be assigned, passed or chosen, so every call knows its callee. A literal is then a function, and
//! a record of its own type that holds what it has captured.

use std::cell::Cell;
use std::hash::{DefaultHasher, Hash, Hasher};

use davit_ir::abi::BLOCK_MARK;
use davit_ir::{self as ir, Linkage, ParamKind, Space};
use rustc_hash::FxHashMap;

use super::declarators::{Declared, Prototype};
use super::initializers::Given;
use super::statements::Frame;
use super::tree::{Function, FunctionId, Kernel, Kind, Local, LocalId, Node, Part, Place, Stmt};
use super::types::{Layout, Qualified, Qualifiers, Record, Signature, Type};
use super::{Checked, Checker};
use crate::source::Span;
use crate::symbol::Symbol;
use crate::syntax::ast::{self, Modifier, Name};
use crate::token::Token;

pub struct Blocks<'t> {
    /// The literals that are being checked, outermost first.
    open: Vec<Open<'t>>,
    tokens: &'t [Token],
    /// A hash of those, which tells this unit's blocks from another's.
    unit: Option<u64>,
}

struct Open<'t> {
    /// That of the function or block around it.
    outer: Option<Frame<'t>>,
    /// How many scopes are around it.
    depth: usize,
    /// Each variable of the outer frame that it uses, and its own copy.
    captures: Vec<(&'t Place<'t>, LocalId)>,
    copies: FxHashMap<Symbol, &'t Place<'t>>,
}

impl<'t> Blocks<'t> {
    pub fn new(tokens: &'t [Token]) -> Self {
        Self { open: Vec::new(), tokens, unit: None }
    }
}

impl<'t> Checker<'t> {
    pub(super) fn block_literal(&mut self, literal: &ast::BlockLiteral, span: Span) -> Checked<Node<'t>> {
        let result = literal.result.map(|name| self.type_name(&name)).transpose()?.map(|result| result.ty);
        let mut prototype = Prototype::default();
        let params = self.params(literal.params, &mut prototype)?;
        let mut types: Vec<_> = params.iter().map(|param| param.ty.ty).collect();
        for &ty in types.iter().chain(&result.filter(|&ty| ty != Type::Void)) {
            self.require_value_type(ty, span)?;
        }

        let unfinished = self.arena.alloc(Signature { result: Type::Void, params: &[] });
        let id = self.program.functions.next_key();
        let name = self.block_name(id);
        self.program.functions.push(Function::new(name, span, unfinished, Linkage::Internal));
        let (typedef_name, layout, is_transparent) = (Cell::new(Some("block")), Cell::new(None), Cell::new(false));
        let record = self.arena.alloc(Record {
            is_union: false,
            tag: None,
            typedef_name,
            layout,
            is_transparent,
            block: Some(id),
        });
        let mut frame = Frame::new(&self.program.functions[id], literal.body.contract);
        let closure = frame.body.locals.push(Local { name: None, ty: Type::Record(record), align: 1, constant: None });
        (frame.result, frame.name) = (result, self.frame.as_ref().map_or("block", |outer| outer.name));

        let (outer, depth) = (self.frame.replace(frame), self.scopes.names.depth());
        self.blocks.open.push(Open { outer, depth, captures: Vec::new(), copies: FxHashMap::default() });
        let labels = std::mem::take(&mut self.scopes.labels);
        let frame = self.finish_frame((&params, &prototype), &types, literal.body, span);
        let Open { outer, captures, .. } = self.blocks.open.pop().expect("it was pushed above");
        (self.frame, self.scopes.labels) = (outer, labels);

        let Frame { mut body, result, .. } = frame?;
        let (mut parts, mut prologue, mut bytes, mut align) = (Vec::new(), Vec::new(), 0u64, 1);
        for (place, copy) in captures {
            let (ty, start) = (place.object.ty, self.node(Type::ADDRESS, Kind::Local(closure)));
            let offset = bytes.next_multiple_of(ty.align().into());
            (bytes, align) = (offset + ty.bytes(), align.max(ty.align()));
            parts.push(Part::Value { offset, value: self.node(ty, Kind::Load(place)) });
            let value = self.node(ty, Kind::Load(self.arena.alloc(Place::new(self.offset(start, offset), ty.into()))));
            let copied = Kind::Initialize(copy, self.slice(&[Part::Value { offset: 0, value }]));
            prologue.push(Stmt::Eval(self.node(Type::ADDRESS, copied)));
        }
        self.limit_size(bytes, span)?;
        let bytes = bytes.next_multiple_of(align.into());
        record.layout.set(Some(self.arena.alloc(Layout {
            members: &[],
            names: &[],
            bytes,
            align,
            depth: 1,
            has_const: true,
        })));
        body.statements.splice(..0, prologue);
        body.locals[closure].align = align;
        types.insert(0, Type::Record(record));
        let signature =
            self.arena.alloc(Signature { result: result.unwrap_or(Type::Void), params: self.slice(&types) });
        (self.program.functions[id].signature, self.program.functions[id].body) = (signature, Some(body));

        let place = if parts.is_empty() {
            self.nowhere(types[0])
        } else {
            self.unnamed_variable(types[0].into(), &parts, span)?
        };
        self.load(place, span)
    }

    fn block_name(&mut self, id: FunctionId) -> &'t str {
        let (symbols, tokens) = (&self.session.symbols, self.blocks.tokens);
        let unit = *self.blocks.unit.get_or_insert_with(|| {
            let mut hasher = DefaultHasher::new();
            tokens.iter().for_each(|token| symbols.text(token.symbol).hash(&mut hasher));
            hasher.finish()
        });
        let outer = self.frame.as_ref().map_or("", |frame| frame.name);
        self.arena.alloc_str(&format!("{BLOCK_MARK}{outer}.{}.{unit:x}", id.as_u32()))
    }

    /// The place of a block that has captured nothing, and so needs no memory.
    fn nowhere(&self, ty: Type<'t>) -> Place<'t> {
        Place::new(
            self.constant(Type::ADDRESS, 0),
            Qualified { ty, qualifiers: Qualifiers { is_const: true, ..Qualifiers::default() } },
        )
    }

    /// What a variable's name means here: inside a block, one that was declared outside it is a constant copy.
    pub(super) fn captured(&mut self, name: Symbol, mut place: &'t Place<'t>) -> &'t Place<'t> {
        if self.blocks.open.is_empty() {
            return place;
        }
        let depth = self.scopes.names.depth_of(name).unwrap_or(0);
        for level in self.blocks.open.partition_point(|open| open.depth < depth)..self.blocks.open.len() {
            let (Kind::Local(local), [open, inner @ ..]) = (place.address.kind, &mut self.blocks.open[level..]) else {
                break;
            };
            if let Some(copy) = open.copies.get(&name) {
                place = copy;
                continue;
            }
            let own = inner.first_mut().map_or(&mut self.frame, |inner| &mut inner.outer);
            let (Some(outer), Some(own)) = (&open.outer, own) else { break };
            let copy = own.body.locals.push(outer.body.locals[local]);
            open.captures.push((place, copy));
            let qualifiers = Qualifiers { is_const: true, ..place.object.qualifiers };
            let address = self.node(Type::ADDRESS, Kind::Local(copy));
            place = self.arena.alloc(Place::new(address, Qualified { qualifiers, ..place.object }));
            self.blocks.open[level].copies.insert(name, place);
        }
        place
    }

    pub(super) fn block_variable(
        &mut self,
        mut declared: Declared<'t>,
        wanted: &'t Signature<'t>,
        name: Name,
        storage: Option<Modifier>,
        initializer: Option<ast::Initializer>,
    ) -> Checked<()> {
        let (Some(ast::Initializer::Expr(expr)), false) = (initializer, storage == Some(Modifier::Extern)) else {
            return self.fail(name.span, "a block must be initialised where it is declared");
        };
        let value = self.value(expr)?;
        let given = value.ty.block().map(|id| self.program.functions[id].signature);
        let given = given.map(|it| &*self.arena.alloc(Signature { params: &it.params[1..], ..*it }));
        if !given.is_some_and(|given| Type::Function(given).is_compatible(Type::Function(wanted))) {
            let from = given.map_or(value.ty, Type::Block);
            return self.fail(expr.span, format!("cannot convert '{from}' to '{}'", Type::Block(wanted)));
        }
        let (nowhere, space) = (self.nowhere(value.ty), declared.ty.qualifiers.space());
        if value.ty.bytes() == 0 {
            return self.bind_object(name, nowhere.address.kind, nowhere.object);
        } else if storage.is_some() || space != Space::Private {
            return self.fail(name.span, "a block that captures variables must be an automatic variable");
        }
        declared.ty = nowhere.object;
        self.private_variable(declared, name, Some(Given::Value(value, expr.span)))
    }

    /// Makes a block's function a kernel, which takes the record and then local memory.
    pub(super) fn block_kernel(&mut self, block: Node<'t>, span: Span) -> Checked<FunctionId> {
        let id = block.ty.block().ok_or_else(|| self.error(span, format!("expected a block, not '{}'", block.ty)))?;
        let Signature { result, params } = *self.program.functions[id].signature;
        let is_local = |ty: &Type| ty.pointee().is_some_and(|it| it.qualifiers.space() == Space::Local);
        if result != Type::Void || !params[1..].iter().all(is_local) {
            return self.fail(span, "this block must return void, and take only pointers to local memory");
        }
        let closure = ParamKind::Aggregate { bytes: block.ty.bytes() as u32, align: block.ty.align() };
        let kinds = std::iter::once(closure).chain(params[1..].iter().map(|_| ParamKind::Pointer(Space::Local)));
        let function = &mut self.program.functions[id];
        function.kernel = Some(Kernel { params: kinds.map(ir::Param::unnamed).collect(), ..Kernel::default() });
        (function.linkage, function.is_inline_only) = (Linkage::Weak, false);
        Ok(id)
    }
}
