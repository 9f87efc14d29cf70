//! Semantic analysis: syntax trees to the checked program of [`tree`].
//!
//! An error abandons the statement or declarator that it is in, and checking goes on with the next.

mod assembly;
mod atomics;
mod attributes;
mod blocks;
mod calls;
mod complex;
mod conditions;
mod constants;
mod conversions;
mod declarations;
mod declarators;
mod enumerations;
mod expressions;
mod functions;
mod initializers;
mod kernels;
mod labels;
mod library;
mod literals;
mod operators;
mod orderings;
mod outline;
mod overloads;
mod pragmas;
mod predefined;
mod reachability;
mod records;
mod scope;
mod spaces;
mod special;
mod specifiers;
mod statements;
mod static_data;
mod static_storage;
mod switches;
pub mod tree;
pub mod types;
mod vectors;
mod wide;
mod wrapped;

use bumpalo::Bump;
use davit_ir::{GlobalId, Ordering};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::attributes::is_attribute;
use self::scope::{Binding, Scopes};
pub use self::special::is_builtin;
use self::statements::Frame;
use self::tree::{Expr, FunctionId, Kind, Node, Program};
use self::types::{Element, Qualified, Type};
use crate::builtins::Caller;
use crate::source::Span;
use crate::symbol::Symbol;
use crate::syntax::{self, Parser, ast};
use crate::token::Token;
use crate::{Session, limits};

/// Checks a whole program, and hands the session on with it. The result is only good if no error was reported.
pub fn check<'t>(session: &'t mut Session, tokens: &'t [Token], arena: &'t Bump) -> Option<(Program<'t>, &'t Session)> {
    let mut checker = Checker {
        pragmas: pragmas::Pragmas::new(tokens, &mut session.symbols),
        caller: Caller::Program,
        blocks: blocks::Blocks::new(tokens),
        session,
        arena,
        program: Program::default(),
        scopes: Scopes::default(),
        frame: None,
        ordering: None,
        span: Span::NONE,
        library: library::Compiled::default(),
        functions: FxHashMap::default(),
        externals: FxHashMap::default(),
        labels: FxHashMap::default(),
        lost: FxHashSet::default(),
        gnu_vectors: FxHashSet::default(),
        in_condition: false,
        depth: 0,
        defined: FxHashSet::default(),
        initialised: FxHashMap::default(),
        constant_bytes: 0,
        variable_bytes: 0,
        repeated_parts: 0,
    };
    checker.each_item(tokens, Checker::item);
    checker.resolve_aliases();
    if !checker.session.diagnostics.has_errors() {
        checker.find_used_functions();
    }
    (!checker.session.diagnostics.has_errors()).then_some((checker.program, checker.session))
}

/// Stands for an error that is already in the log.
#[derive(Clone, Copy)]
struct Reported;

type Checked<T> = Result<T, Reported>;

struct Checker<'t> {
    session: &'t mut Session,
    arena: &'t Bump,
    program: Program<'t>,
    scopes: Scopes<'t>,
    /// The function being defined.
    frame: Option<Frame<'t>>,
    blocks: blocks::Blocks<'t>,
    /// Whose text is being checked.
    caller: Caller,
    /// That of the atomic function or form that is being checked, which its parts all have.
    ordering: Option<Ordering>,
    /// The innermost expression, declarator or statement that is being checked.
    span: Span,
    library: library::Compiled<'t>,
    /// The program's functions and program-scope variables, in whatever scope they were declared.
    functions: FxHashMap<Symbol, Vec<FunctionId>>,
    externals: FxHashMap<Symbol, (GlobalId, Qualified<'t>, Span)>,
    /// For a program-scope variable that links by another name, that name.
    labels: FxHashMap<Symbol, Symbol>,
    /// The objects in global or constant memory that have their storage.
    defined: FxHashSet<GlobalId>,
    /// Those that have had their initialisers, and whether each is read-only.
    initialised: FxHashMap<GlobalId, bool>,
    /// Names that text with a syntax error may have declared.
    lost: FxHashSet<Symbol>,
    pragmas: pragmas::Pragmas,
    /// The vectors that `vector_size` has made. They are the same types as OpenCL's, but can be cast to integers.
    gnu_vectors: FxHashSet<(Element, u8)>,
    /// Whether an `enable_if` is being declared.
    in_condition: bool,
    depth: usize,
    constant_bytes: u64,
    variable_bytes: u64,
    repeated_parts: u64,
}

impl<'t> Checker<'t> {
    fn each_item(&mut self, tokens: &[Token], mut check: impl FnMut(&mut Self, ast::Item)) {
        let mut parser = Parser::new(tokens);
        let mut arena = Bump::new();
        loop {
            let Session { symbols, diagnostics, language, .. } = &mut *self.session;
            let is_type = |symbol| match self.scopes.names.get(symbol) {
                Some(binding) => Some(matches!(binding, Binding::Typedef(_))),
                None => predefined::qualified_type_named(symbols.text(symbol), *language).map(|_| true),
            };
            let (version, has_blocks_and_pipes) = (language.version, language.has_blocks_and_pipes());
            let context = syntax::Context { symbols, version, has_blocks_and_pipes, is_type: &is_type };
            let Some(item) = parser.item(&arena, &context, diagnostics) else { return };
            self.lost.extend(parser.lost.drain(..));
            check(self, item);
            arena.reset();
        }
    }

    fn item(&mut self, item: ast::Item) {
        match item {
            ast::Item::Declaration(declaration) => self.declaration(declaration),
            ast::Item::Function(definition) => _ = self.function_definition(definition),
            ast::Item::Asm(asm) => _ = self.file_scope_asm(asm),
            ast::Item::Empty => {}
        }
    }

    fn text(&self, symbol: Symbol) -> &str {
        self.session.symbols.text(symbol)
    }

    fn arena_text(&self, symbol: Symbol) -> &'t str {
        self.arena.alloc_str(self.text(symbol))
    }

    fn error(&mut self, span: Span, message: impl Into<String>) -> Reported {
        self.session.diagnostics.error(span, message);
        Reported
    }

    fn fail<T>(&mut self, span: Span, message: impl Into<String>) -> Checked<T> {
        Err(self.error(span, message))
    }

    fn warn(&mut self, span: Span, message: impl Into<String>) {
        self.session.diagnostics.warning(span, message);
    }

    fn note(&mut self, span: Span, message: impl Into<String>) {
        self.session.diagnostics.note(span, message);
    }

    /// Reports `problem 'name'`, unless a syntax error may be the cause.
    fn unknown(&mut self, problem: &str, name: ast::Name) -> Reported {
        if self.lost.contains(&name.symbol) {
            return Reported;
        }
        self.error(name.span, format!("{problem} '{}'", self.text(name.symbol)))
    }

    /// Reports `problem 'name'`, and the earlier declaration that it clashes with.
    fn clash(&mut self, problem: &str, name: ast::Name, earlier: Span) -> Reported {
        self.error(name.span, format!("{problem} '{}'", self.text(name.symbol)));
        self.note(earlier, "the earlier declaration is here");
        Reported
    }

    /// Runs a step that recurses, unless that is already too deep.
    fn nested<T>(&mut self, span: Span, step: impl FnOnce(&mut Self) -> Checked<T>) -> Checked<T> {
        if self.depth == limits::EXPRESSION_DEPTH {
            let message = format!("expressions and statements are nested more than {} deep", limits::EXPRESSION_DEPTH);
            self.session.diagnostics.fatal(span, message);
            return Err(Reported);
        }
        self.depth += 1;
        let outer = std::mem::replace(&mut self.span, span);
        let result = step(self);
        self.span = outer;
        self.depth -= 1;
        result
    }

    fn scoped<T>(&mut self, step: impl FnOnce(&mut Self) -> T) -> T {
        self.scopes.enter();
        self.enter_block();
        let result = step(self);
        self.leave_block();
        self.scopes.leave();
        result
    }

    fn node(&self, ty: Type<'t>, kind: Kind<'t>) -> Node<'t> {
        self.arena.alloc(Expr::new(ty, kind, self.span))
    }

    /// A value, cut to size, in every lane of an integer type.
    fn integer(&self, ty: Type<'t>, value: i128) -> Node<'t> {
        if ty.is_wide() {
            return self.node(ty, Kind::ConstLanes(self.slice(&wide::words(value as u128))));
        }
        self.constant(ty, value as u64)
    }

    /// These bits, cut to size or extended with zeros, in every lane.
    fn constant(&self, ty: Type<'t>, bits: u64) -> Node<'t> {
        if ty.is_wide() && bits != 0 {
            return self.integer(ty, bits.into());
        }
        self.node(ty, Kind::Const(bits & ty.lowered().scalar.ones()))
    }

    fn slice<T: Copy>(&self, items: &[T]) -> &'t [T] {
        self.arena.alloc_slice_copy(items)
    }
}
