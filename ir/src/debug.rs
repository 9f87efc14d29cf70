//! What a debugger needs to know about a module's source.
//!
//! A position names a [`Scope`]. Where a program is to be stepped through, its front end also emits *marks*, which are
//! volatile stores that nothing reads. One in a [`ScopeKind::Statement`] starts a statement or, in column 0, goes on with
//! it. One in a [`ScopeKind::Variable`] stores the variable's address.

use std::sync::Arc;

use cranelift_entity::{EntityRef, PrimaryMap};

use crate::{Access, Builder, Cursor, FileId, Op, ScopeId, Slot, SourcePosition, Space, Type, TypeId, Value};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    #[default]
    None,
    /// Optimised code, with its lines and the calls that were inlined.
    Lines,
    /// Code that does one statement at a time, with its variables in memory.
    Steps,
}

#[derive(Clone, Debug, Default)]
pub struct DebugInfo {
    pub level: Level,
    pub scopes: Scopes,
    pub types: PrimaryMap<TypeId, SourceType>,
    /// The text of files, which may be on no disk.
    pub listings: Vec<(FileId, Vec<u8>)>,
}

pub type Scopes = PrimaryMap<ScopeId, Scope>;

#[derive(Clone, Debug)]
pub struct Scope {
    /// It has a lower number. A function has one only where it has been inlined, and a program-scope variable has none.
    pub parent: Option<ScopeId>,
    pub kind: ScopeKind,
}

#[derive(Clone, Debug)]
pub enum ScopeKind {
    Function { name: Arc<str>, at: SourcePosition, call: Option<SourcePosition> },
    Block,
    Statement,
    Variable { name: Arc<str>, ty: TypeId, is_parameter: bool },
}

#[derive(Clone, Debug)]
pub enum SourceType {
    Number {
        name: String,
        bytes: u64,
        encoding: Encoding,
    },
    /// With its lanes. Three have the size of four.
    Vector(TypeId, u64),
    Array(TypeId, Option<u64>),
    Pointer(Option<TypeId>),
    Alias(String, TypeId),
    /// It has no size if it is incomplete.
    Record {
        tag: Option<String>,
        is_union: bool,
        bytes: Option<u64>,
        members: Vec<Member>,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Encoding {
    Bool,
    Signed,
    Unsigned,
    Float,
    Complex,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub name: Option<String>,
    pub ty: TypeId,
    pub offset: u64,
}

/// Emits a mark. `scratch` is the function's slot for them, once it has one.
pub fn mark(cursor: &mut Cursor, scratch: &mut Option<Slot>, position: SourcePosition, address: Option<Value>) {
    let slot = *scratch.get_or_insert_with(|| cursor.function.add_slot(8, 8));
    // A slot whose address is stored stays in memory.
    let place = cursor.slot_addr(slot);
    let value = address.unwrap_or(place);
    let store = cursor.emit(Op::Store(Access::new(Space::Private, true)), Type::VOID, &[place, value]);
    cursor.function.set_position(store, position);
}

impl DebugInfo {
    /// Takes in another module's, whose files are now numbered from `files`. Gives what moves that module's positions.
    pub(crate) fn append(&mut self, other: Self, files: usize) -> impl Fn(&mut SourcePosition) + use<> {
        let (scopes, types) = (self.scopes.len(), self.types.len());
        let (file, scope) =
            (move |id: FileId| FileId::new(files + id.index()), move |id: ScopeId| ScopeId::new(scopes + id.index()));
        let shift = move |at: &mut SourcePosition| (at.file, at.scope) = (file(at.file), at.scope.map(scope).into());
        let shift_type = |id: &mut TypeId| *id = TypeId::new(types + id.index());
        for (_, Scope { parent, mut kind }) in other.scopes {
            match &mut kind {
                ScopeKind::Function { at, .. } => shift(at),
                ScopeKind::Variable { ty, .. } => shift_type(ty),
                ScopeKind::Block | ScopeKind::Statement => {}
            }
            self.scopes.push(Scope { parent: parent.map(scope), kind });
        }
        for (_, mut ty) in other.types {
            match &mut ty {
                SourceType::Vector(id, _) | SourceType::Array(id, _) | SourceType::Alias(_, id) => shift_type(id),
                SourceType::Pointer(id) => id.iter_mut().for_each(shift_type),
                SourceType::Record { members, .. } => members.iter_mut().for_each(|member| shift_type(&mut member.ty)),
                SourceType::Number { .. } => {}
            }
            self.types.push(ty);
        }
        self.listings.extend(other.listings.into_iter().map(|(id, text)| (file(id), text)));
        self.level = self.level.max(other.level);
        shift
    }
}
