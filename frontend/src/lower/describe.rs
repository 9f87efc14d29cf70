//! Information for debuggers. Unless it is asked for, nothing here emits or records anything.

use cranelift_entity::{EntityRef, PrimaryMap};
use davit_ir::debug::{self, DebugInfo, Encoding, Level, Member, Scope, ScopeKind, SourceType};
use davit_ir::{self as ir, Builder, GlobalId, Op, ScopeId, Slot, SourcePosition, TypeId, Value};
use rustc_hash::FxHashMap;

use super::Lowerer;
use crate::Session;
use crate::sema::tree::{Function, Kind, Variable};
use crate::sema::types::{Element, Record, Type};
use crate::source::Span;

pub struct Describer<'s, 't> {
    session: &'s Session,
    info: DebugInfo,
    variables: FxHashMap<GlobalId, Variable<'t>>,
    /// The sizes that initialisers have given to arrays.
    sizes: Vec<u64>,
    globals: FxHashMap<GlobalId, ScopeId>,
    numbers: FxHashMap<(Element, u8), TypeId>,
    records: FxHashMap<*const Record<'t>, TypeId>,
    /// Those whose members are yet to be described. Pointers can make a chain of any length.
    unfinished: Vec<(TypeId, &'t Record<'t>)>,
    /// Of the function that is being lowered: its blocks, its slot for marks and its latest statement.
    blocks: Vec<ScopeId>,
    scratch: Option<Slot>,
    statement: Option<SourcePosition>,
}

impl<'s, 't> Describer<'s, 't> {
    pub fn new(
        session: &'s Session,
        variables: FxHashMap<GlobalId, Variable<'t>>,
        globals: &PrimaryMap<GlobalId, ir::Global>,
    ) -> Option<Self> {
        let level = Some(session.debug_level()).filter(|&level| level != Level::None)?;
        let (info, sizes) =
            (DebugInfo { level, ..DebugInfo::default() }, globals.values().map(|it| it.bytes).collect());
        let (globals, numbers, records, unfinished, blocks, scratch, statement) = Default::default();
        Some(Self {
            session,
            info,
            variables,
            sizes,
            globals,
            numbers,
            records,
            unfinished,
            blocks,
            scratch,
            statement,
        })
    }

    /// Gives the function's scope.
    pub fn begin(&mut self, function: &Function, at: SourcePosition) -> Option<ScopeId> {
        (self.scratch, self.statement) = (None, None);
        let body = function.body.as_ref().filter(|_| at.is_known() && function.overload.is_none())?;
        self.blocks = vec![self.scope(None, ScopeKind::Function { name: function.name.into(), at, call: None })];
        for &parent in body.outline.parents.iter().skip(1) {
            let block = self.scope(Some(self.blocks[parent]), ScopeKind::Block);
            self.blocks.push(block);
        }
        Some(self.blocks[0])
    }

    pub fn finish(mut self, files: &PrimaryMap<ir::FileId, String>) -> DebugInfo {
        while let Some((id, record)) = self.unfinished.pop() {
            let member = |member: &crate::sema::types::Member<'t>| Member {
                name: member.name.map(|name| self.session.symbols.text(name).into()),
                ty: self.ty(member.ty.ty),
                offset: member.offset,
            };
            let described = record.members().iter().map(member).collect();
            if let SourceType::Record { members, .. } = &mut self.info.types[id] {
                *members = described;
            }
        }
        let mut listings = self.session.sources.listings();
        self.info.listings.extend(files.iter().filter_map(|(id, name)| Some((id, listings.remove(&**name)?))));
        self.info
    }

    fn scope(&mut self, parent: Option<ScopeId>, kind: ScopeKind) -> ScopeId {
        self.info.scopes.push(Scope { parent, kind })
    }

    fn variable(&mut self, variable: &Variable<'t>, parent: Option<ScopeId>, is_parameter: bool) -> ScopeId {
        let (name, ty) = (self.session.symbols.text(variable.name).into(), self.ty(variable.ty));
        if let (Kind::Global(global), Type::Array(array)) = (variable.address, variable.ty)
            && let SourceType::Array(_, length @ None) = &mut self.info.types[ty]
        {
            *length = self.sizes[global.index()].checked_div(array.element.bytes());
        }
        self.scope(parent, ScopeKind::Variable { name, ty, is_parameter })
    }

    fn ty(&mut self, ty: Type<'t>) -> TypeId {
        let number = |encoding| SourceType::Number { name: ty.to_string(), bytes: ty.bytes(), encoding };
        let described = match ty {
            Type::Number(element, lanes) if let Some(&known) = self.numbers.get(&(element, lanes)) => return known,
            Type::Number(element, 1) | Type::OneLane(element) | Type::BitInt(element, _) => number(match element {
                Element::Bool => Encoding::Bool,
                _ if element.is_float() => Encoding::Float,
                _ if element.is_signed() => Encoding::Signed,
                _ => Encoding::Unsigned,
            }),
            Type::Number(element, lanes) => {
                let vector = SourceType::Vector(self.ty(Type::Number(element, 1)), lanes.into());
                SourceType::Alias(ty.to_string(), self.info.types.push(vector))
            }
            Type::Complex(part) if part.is_float() => number(Encoding::Complex),
            Type::Complex(part) => SourceType::Array(self.ty(Type::Number(part, 1)), Some(2)),
            Type::Pointer(to) => SourceType::Pointer((to.ty != Type::Void).then(|| self.ty(to.ty))),
            Type::Array(array) => SourceType::Array(self.ty(array.element), array.length),
            Type::Record(record) => return self.record(record),
            Type::Sampler | Type::Event => number(Encoding::Unsigned),
            Type::Image(..) | Type::Void | Type::Function(_) | Type::Block(_) => {
                SourceType::Alias(ty.to_string(), self.info.types.push(SourceType::Pointer(None)))
            }
        };
        let id = self.info.types.push(described);
        self.numbers.extend(ty.element().map(|element| ((element, ty.lanes()), id)));
        id
    }

    fn record(&mut self, record: &'t Record<'t>) -> TypeId {
        *self.records.entry(record).or_insert_with(|| {
            let (tag, is_union, bytes) = (record.tag.map(Into::into), record.is_union, Type::Record(record).size());
            let id = self.info.types.push(SourceType::Record { tag, is_union, bytes, members: Vec::new() });
            self.unfinished.push((id, record));
            record.typedef_name.get().map_or(id, |name| self.info.types.push(SourceType::Alias(name.into(), id)))
        })
    }
}

impl<'t> Lowerer<'_, '_, 't> {
    fn emit_mark(&mut self, at: SourcePosition, address: Option<Value>) {
        if let Some(describer) = self.describer.as_mut().filter(|_| at.is_known()) {
            debug::mark(&mut self.cursor, &mut describer.scratch, at, address);
        }
    }

    pub(super) fn mark_statement(&mut self, span: Span, block: usize) {
        let Some(describer) = self.describer.as_mut().filter(|_| self.positions.scope.is_some()) else { return };
        // What the statement calls is inlined within its block.
        self.positions.scope = describer.blocks.get(block).copied();
        let scope = describer.scope(self.positions.scope, ScopeKind::Statement).into();
        let at = *describer.statement.insert(SourcePosition { scope, ..self.positions.of(span) });
        self.emit_mark(at, None);
    }

    /// What follows a call is the caller's again.
    pub(super) fn resume_statement(&mut self) {
        if let Some(at) = self.describer.as_ref().and_then(|describer| describer.statement) {
            self.emit_mark(SourcePosition { column: 0, ..at }, None);
        }
    }

    /// It is done at the start, since a jump may pass a declaration.
    pub(super) fn mark_variables(&mut self, parameters: usize) {
        for variable in &self.body.outline.variables {
            let (ty, address, is_parameter) = match variable.address {
                Kind::Local(local) => (self.body.locals[local].ty, self.local(local), local.index() < parameters),
                Kind::Global(global) => (variable.ty, self.global_address(global), false),
                _ => continue,
            };
            let Some(describer) = self.describer.as_mut().filter(|_| self.positions.scope.is_some()) else { return };
            let parent = describer.blocks.get(variable.block).copied();
            let scope = describer.variable(&Variable { ty, ..*variable }, parent, is_parameter).into();
            let at = SourcePosition { scope, ..self.positions.of(variable.span) };
            self.emit_mark(at, Some(address));
        }
    }

    pub(super) fn global_address(&mut self, global: GlobalId) -> Value {
        let address = self.cursor.emit(Op::GlobalAddr(self.ids.global(global)), ir::Type::PTR, &[]);
        if let Some(describer) = &mut self.describer
            && let Some(&variable) = describer.variables.get(&global)
        {
            let known = describer.globals.get(&global).copied();
            let scope = known.unwrap_or_else(|| describer.variable(&variable, None, false));
            describer.globals.insert(global, scope);
            let at = SourcePosition { scope: scope.into(), ..self.positions.of(variable.span) };
            self.emit_mark(at, Some(address));
        }
        address
    }
}
