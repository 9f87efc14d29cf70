//! Declarations of variables and typedefs.

use davit_ir::{self as ir, GlobalId, Linkage, Space};

use super::declarators::Declared;
use super::initializers::Given;
use super::scope::Binding;
use super::specifiers::Specified;
use super::tree::{Kind, Local, LocalId, Node, Part, Place, Stmt};
use super::types::{Qualified, Type};
use super::{Checked, Checker};
use crate::Detail;
use crate::source::Span;
use crate::syntax::ast::{self, Modifier, Name};

/// A private aggregate with more parts than this, all constant, is copied from constant memory.
const MOST_STORED_PARTS: usize = 32;

impl<'t> Checker<'t> {
    pub(super) fn declaration(&mut self, declaration: &ast::Declaration) {
        let (specifiers, declarators) = match *declaration {
            ast::Declaration::Objects { specifiers, declarators } => (specifiers, declarators),
            ast::Declaration::StaticAssert { condition, message } => {
                return self.static_assert(condition, message).unwrap_or(());
            }
        };
        let specified = self.specifiers(specifiers, declarators.is_empty());
        if let Ok(Specified { attributes, .. }) = &specified
            && attributes.is_for_every_function
        {
            self.pragmas.for_functions = attributes.clone();
        }
        for entry in declarators {
            let Some(name) = entry.declarator.name() else { continue };
            let failed =
                specified.as_ref().map_or(true, |specified| self.init_declarator(specified, entry, name).is_err());
            if failed {
                self.bind_invalid(name);
            }
        }
    }

    pub(super) fn static_assert(&mut self, condition: &ast::Expr, message: Option<&ast::Expr>) -> Checked<()> {
        let text = match message {
            Some(&ast::Expr { kind: ast::ExprKind::String(parts), .. }) => {
                format!(": {}", String::from_utf8_lossy(&self.string_bytes(parts)?))
            }
            Some(other) => return self.fail(other.span, "expected a string literal"),
            None => String::new(),
        };
        match self.integer_constant(condition)? {
            0 => self.fail(condition.span, format!("static assertion failed{text}")),
            _ => Ok(()),
        }
    }

    pub(super) fn bind_invalid(&mut self, name: Name) {
        if self.scopes.names.in_this_scope(name.symbol).is_none() {
            self.scopes.names.bind(name.symbol, name.span, Binding::Invalid);
        }
    }

    /// Binds a name that the innermost scope must not have yet.
    pub(super) fn bind_new(&mut self, name: Name, binding: Binding<'t>) -> Checked<()> {
        match (self.scopes.names.in_this_scope(name.symbol), binding) {
            (None | Some((Binding::Invalid, _)), _) | (Some((Binding::Function, _)), Binding::Function) => {}
            (Some((Binding::Typedef(old), _)), Binding::Typedef(new)) if old == new => {}
            (Some((Binding::Object(old), _)), Binding::Object(new)) if matches!((old.address.kind, new.address.kind), (Kind::Global(old), Kind::Global(new)) if old == new) =>
                {}
            (Some((_, earlier)), _) => return Err(self.clash("redefinition of", name, earlier)),
        }
        self.scopes.names.bind(name.symbol, name.span, binding);
        Ok(())
    }

    fn init_declarator(&mut self, specified: &Specified<'t>, entry: &ast::InitDeclarator, name: Name) -> Checked<()> {
        let (mut declared, initializer) = match entry.initializer {
            Some(ast::Initializer::Expr(expr)) if specified.is_deduced => {
                let value = self.exact_value(expr)?;
                (self.deduce(specified, entry.declarator, value.ty)?, Some(Given::Value(value, expr.span)))
            }
            initializer => (self.declarator(specified, entry.declarator)?, initializer.map(Given::Syntax)),
        };
        let is_typedef = specified.storage == Some(Modifier::Typedef);
        let is_function = matches!(declared.ty.ty, Type::Function(_));
        if (is_typedef || is_function) && entry.initializer.is_some() {
            return self.fail(name.span, "only a variable can have an initialiser");
        }
        if is_typedef {
            if let Type::Record(record) = declared.ty.ty {
                record.typedef_name.set(record.typedef_name.get().or(Some(self.arena_text(name.symbol))));
                record.is_transparent.update(|it| it || record.is_union && declared.attributes.is_transparent);
            }
            declared.ty.qualifiers.align = declared.attributes.align.or(declared.ty.qualifiers.align);
            self.bind_new(name, Binding::Typedef(declared.ty))
        } else if is_function {
            self.declare_function(specified, &declared, name).map(drop)
        } else if specified.is_inline || specified.is_kernel {
            self.fail(name.span, "only a function can be 'inline' or a 'kernel'")
        } else if let Type::Block(signature) = declared.ty.ty {
            self.block_variable(declared, signature, name, specified.storage, entry.initializer)
        } else {
            self.variable(declared, name, specified.storage, initializer)
        }
    }

    /// Declares an `__auto_type` variable. Each `*` in its declarator matches a pointer in its initialiser's type.
    fn deduce(
        &mut self,
        specified: &Specified<'t>,
        declarator: &ast::Declarator,
        ty: Type<'t>,
    ) -> Checked<Declared<'t>> {
        let mut pointers = declarator.levels().filter(|level| matches!(level, ast::Declarator::Pointer { .. }));
        let base = pointers.try_fold(Qualified::from(ty), |outer, _| outer.ty.pointee());
        let base = base.ok_or_else(|| self.error(specified.span, format!("'{ty}' does not fit this declarator")))?;
        let mut qualifiers = specified.ty.qualifiers.with(base.qualifiers);
        qualifiers.space = qualifiers.space.or(base.qualifiers.space);
        let ty = Qualified { ty: base.ty, qualifiers };
        self.declarator(&Specified { ty, is_deduced: false, ..specified.clone() }, declarator)
    }

    fn variable(
        &mut self,
        mut declared: Declared<'t>,
        name: Name,
        storage: Option<Modifier>,
        initializer: Option<Given<'_, 't>>,
    ) -> Checked<()> {
        let Qualified { ty, qualifiers } = &mut declared.ty;
        self.span = name.span;
        let has_static_storage = self.scopes.is_file_scope() || storage.is_some();
        if *ty == Type::Sampler && has_static_storage && qualifiers.is_const {
            qualifiers.space.get_or_insert(Space::Constant);
        }
        let has_globals = self.session.language.is_2_or_later();
        if has_static_storage && has_globals {
            qualifiers.space.get_or_insert(Space::Global);
        }
        let may_be_incomplete = match initializer {
            Some(_) => matches!(ty, Type::Array(_)),
            None => storage == Some(Modifier::Extern),
        };
        let in_kernel = self.frame.as_ref().is_some_and(|frame| frame.is_kernel);
        let problem = match (ty.innermost(), qualifiers.space()) {
            _ if ty.size().is_none() && !may_be_incomplete => format!("a variable has the incomplete type '{ty}'"),
            (Type::Image(..), _) => "only a parameter can be an image".into(),
            (ty, _) if ty.pipe_access().is_some() => "only a parameter can be a pipe".into(),
            (_, Space::Constant) => return self.static_variable(declared, name, storage, initializer),
            (Type::Sampler | Type::Event, Space::Global) if has_static_storage => {
                format!("a variable in the global address space cannot have type '{ty}'")
            }
            (_, Space::Global) if has_static_storage && has_globals => {
                return self.static_variable(declared, name, storage, initializer);
            }
            _ if has_static_storage && has_globals => {
                "a program scope, static or extern variable must be in the global or constant address space".into()
            }
            _ if self.scopes.is_file_scope() => "a program scope variable must be in the constant address space".into(),
            _ if has_static_storage => "a static or extern variable must be in the constant address space".into(),
            (_, Space::Private) => return self.private_variable(declared, name, initializer),
            (_, Space::Global) => "a function scope variable cannot be in the global address space".into(),
            (_, Space::Generic) => "a variable cannot be in the generic address space".into(),
            (_, Space::Local) if !in_kernel && !self.in_library() => {
                "only a kernel can declare a variable in the local address space".into()
            }
            (_, Space::Local) if initializer.is_some() => "a 'local' variable cannot have an initialiser".into(),
            (_, Space::Local) => {
                let global =
                    self.internal_global(self.arena_text(name.symbol), Space::Local, declared.ty.ty, declared.align());
                return self.bind_object(name, Kind::Global(global), declared.ty);
            }
        };
        self.fail(name.span, problem)
    }

    pub(super) fn bind_object(&mut self, name: Name, address: Kind<'t>, ty: Qualified<'t>) -> Checked<()> {
        if let (Kind::Local(local), Some(frame)) = (address, &mut self.frame) {
            frame.body.locals[local].name = Some(name.symbol);
        }
        self.note_variable(name, address, ty.ty);
        let place = self.arena.alloc(Place::new(self.node(Type::ADDRESS, address), ty));
        self.bind_new(name, Binding::Object(place))
    }

    /// Checks the initialiser of a variable that is already in scope, and completes its type.
    pub(super) fn initialize(
        &mut self,
        name: Name,
        ty: &mut Qualified<'t>,
        initializer: Given<'_, 't>,
    ) -> Checked<Vec<Part<'t>>> {
        let was_complete = ty.ty.size().is_some();
        let parts = match initializer {
            Given::Syntax(syntax) => self.initializer(&mut ty.ty, syntax, ty.qualifiers.space() != Space::Private),
            Given::Value(value, span) => {
                self.assigned(value, ty.ty, span).map(|value| vec![Part::Value { offset: 0, value }])
            }
        };
        if !was_complete && let Some(Binding::Object(place)) = self.scopes.names.get(name.symbol) {
            let binding = Binding::Object(self.arena.alloc(Place::new(place.address, *ty)));
            self.scopes.names.bind(name.symbol, name.span, if parts.is_ok() { binding } else { Binding::Invalid });
        }
        parts
    }

    pub(super) fn private_variable(
        &mut self,
        mut declared: Declared<'t>,
        name: Name,
        initializer: Option<Given<'_, 't>>,
    ) -> Checked<()> {
        let local = self.add_local(declared.ty.ty, declared.align(), name.span)?;
        self.bind_object(name, Kind::Local(local), declared.ty)?;
        let Some(initializer) = initializer else {
            if self.session.detail == Detail::Annotated {
                self.emit(Stmt::Eval(self.node(Type::ADDRESS, Kind::Initialize(local, &[]))));
            }
            return Ok(());
        };
        let parts = self.initialize(name, &mut declared.ty, initializer)?;
        let initialization = self.initialize_local(local, declared.ty, &parts, name.span)?;
        self.emit(Stmt::Eval(initialization));
        Ok(())
    }

    pub(super) fn add_local(&mut self, ty: Type<'t>, align: u32, span: Span) -> Checked<LocalId> {
        Ok(self.frame(span)?.body.locals.push(Local { name: None, ty, align, constant: None }))
    }

    /// Gives a variable its final type and its first value. The result is its address.
    pub(super) fn initialize_local(
        &mut self,
        local: LocalId,
        object: Qualified<'t>,
        parts: &[Part<'t>],
        span: Span,
    ) -> Checked<Node<'t>> {
        let Qualified { ty, qualifiers } = object;
        let is_fixed = qualifiers.is_const && !qualifiers.is_volatile;
        let (mut parts, mut constant) = (self.slice(parts), None);
        if let (&[Part::Value { value, .. }], true) = (parts, is_fixed && !ty.is_aggregate()) {
            constant = self.folded(value);
        } else if ty.is_aggregate()
            && (is_fixed || parts.len() > MOST_STORED_PARTS)
            && let Some(copy) = self.constant_copy(ty, parts)
        {
            constant = is_fixed.then_some(copy.address);
            if parts.len() > MOST_STORED_PARTS {
                parts =
                    self.slice(&[Part::Value { offset: 0, value: self.node(ty, Kind::Load(self.arena.alloc(copy))) }]);
            }
        }
        let data = &mut self.frame(span)?.body.locals[local];
        (data.ty, data.constant) = (ty, constant);
        Ok(self.node(Type::ADDRESS, Kind::Initialize(local, parts)))
    }

    /// A place that holds a value which had none.
    pub(super) fn temporary(&mut self, value: Node<'t>, span: Span) -> Checked<Place<'t>> {
        let local = self.add_local(value.ty, value.ty.align(), span)?;
        let address = self.initialize_local(local, value.ty.into(), &[Part::Value { offset: 0, value }], span)?;
        Ok(Place::new(address, value.ty.into()))
    }

    pub(super) fn internal_global(&mut self, name: &str, space: Space, ty: Type, align: u32) -> GlobalId {
        let name = format!("{name}.{}", self.program.globals.len());
        let (data, relocations) = Default::default();
        self.program.globals.push(ir::Global {
            name,
            linkage: Linkage::Internal,
            space,
            bytes: ty.bytes(),
            align,
            data,
            relocations,
        })
    }
}

impl Declared<'_> {
    pub fn align(&self) -> u32 {
        self.ty.align().max(self.attributes.align.map_or(1, u32::from))
    }
}
