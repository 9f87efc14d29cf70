//! What the grammar's actions do: allocate nodes, and follow which names are types.

use std::cell::RefCell;

use bumpalo::Bump;
use rustc_hash::FxHashMap;

use super::ast::*;
use crate::source::Span;
use crate::symbol::Symbol;

pub struct Actions<'a> {
    arena: &'a Bump,
    names: RefCell<Names>,
}

/// The names that the declaration being parsed has bound so far.
#[derive(Default)]
struct Names {
    is_type: FxHashMap<Symbol, bool>,
    /// Each binding, with the one that it hides.
    undo: Vec<(Symbol, Option<bool>)>,
    scope_starts: Vec<usize>,
    has_typedef: bool,
}

/// A declaration that is still being read.
pub struct Partial<'a> {
    pub specifiers: Specifiers<'a>,
    pub declarators: Vec<InitDeclarator<'a>>,
    is_typedef: bool,
}

impl<'a> Partial<'a> {
    pub fn new(specifiers: Specifiers<'a>) -> Self {
        let is_typedef = specifiers.iter().any(|word| matches!(word.kind, SpecifierKind::Modifier(Modifier::Typedef)));
        Self { specifiers, declarators: Vec::new(), is_typedef }
    }
}

impl<'a> Actions<'a> {
    pub fn new(arena: &'a Bump) -> Self {
        Self { arena, names: RefCell::default() }
    }

    pub fn one<T: Copy>(&self, node: T) -> &'a T {
        self.arena.alloc(node)
    }

    pub fn many<T: Copy>(&self, nodes: &[T]) -> &'a [T] {
        self.arena.alloc_slice_copy(nodes)
    }

    pub fn expr(&self, span: Span, kind: ExprKind<'a>) -> &'a Expr<'a> {
        self.one(Expr { kind, span })
    }

    /// Appends `op right` to a chain of operators, under those that bind less tightly.
    pub fn binary(&self, left: &'a Expr<'a>, span: Span, op: Operator, right: &'a Expr<'a>) -> &'a Expr<'a> {
        match left.kind {
            ExprKind::Binary(outer, first, last) if outer.precedence() < op.precedence() => {
                self.expr(left.span, ExprKind::Binary(outer, first, self.binary(last, span, op, right)))
            }
            _ => self.expr(span, ExprKind::Binary(op, left, right)),
        }
    }

    pub fn declare(&self, mut list: Partial<'a>, declarator: &'a Declarator<'a>) -> Partial<'a> {
        if let Some(name) = declarator.name() {
            self.bind(name.symbol, list.is_typedef);
        }
        list.declarators.push(InitDeclarator { declarator, initializer: None, bit_width: None });
        list
    }

    pub fn declare_params(&self, function: &'a Declarator<'a>) {
        for name in function.params().unwrap_or_default().iter().filter_map(|param| param.declarator.name()) {
            self.bind(name.symbol, false);
        }
    }

    /// The usual form of an old-style definition's parameters. One that is not declared is an `int`.
    pub fn old_params(
        &self,
        names: &[Name],
        declarations: &[&'a Declaration<'a>],
    ) -> Result<&'a [TypeName<'a>], String> {
        let mut declared = FxHashMap::default();
        for declaration in declarations {
            let Declaration::Objects { specifiers, declarators } = **declaration else { continue };
            for &InitDeclarator { declarator, initializer, .. } in declarators {
                let name = declarator.name().map(|name| name.symbol);
                if initializer.is_some() || declared.insert(name, TypeName { specifiers, declarator }).is_some() {
                    return Err("a parameter is declared twice, or has an initialiser".into());
                }
            }
        }
        let params = self.arena.alloc_slice_fill_iter(names.iter().map(|&name| {
            declared.remove(&Some(name.symbol)).unwrap_or_else(|| TypeName {
                specifiers: self.many(&[Specifier { kind: SpecifierKind::ImplicitInt, span: name.span }]),
                declarator: self.one(Declarator::Name(name)),
            })
        }));
        if declared.is_empty() { Ok(params) } else { Err("a name declared before this body is not a parameter".into()) }
    }

    pub fn bind(&self, symbol: Symbol, is_type: bool) {
        let mut names = self.names.borrow_mut();
        let hidden = names.is_type.insert(symbol, is_type);
        names.undo.push((symbol, hidden));
        names.has_typedef |= is_type;
    }

    pub fn enter_scope(&self) {
        let names = &mut *self.names.borrow_mut();
        names.scope_starts.push(names.undo.len());
    }

    pub fn leave_scope(&self) {
        let names = &mut *self.names.borrow_mut();
        let start = names.scope_starts.pop().unwrap_or_default();
        for (symbol, hidden) in names.undo.drain(start..).rev() {
            match hidden {
                Some(is_type) => names.is_type.insert(symbol, is_type),
                None => names.is_type.remove(&symbol),
            };
        }
    }

    /// Whether a name is a type, if this declaration binds it.
    pub fn is_type(&self, symbol: Symbol) -> Option<bool> {
        self.names.borrow().is_type.get(&symbol).copied()
    }

    pub fn has_typedef(&self) -> bool {
        self.names.borrow().has_typedef
    }
}
