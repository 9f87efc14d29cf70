//! `enable_if`: a function that is a candidate only where its conditions fold to true.

use davit_ir::{GlobalId, Linkage, Space};

use super::attributes::plain;
use super::declarators::Declared;
use super::scope::Binding;
use super::tree::{FunctionId, Kind, Node, Part};
use super::{Checked, Checker};
use crate::syntax::ast::{self, Declarator, Name};

pub struct Conditions<'t> {
    /// In the tests each parameter is a constant object, which is defined only while a call is tried.
    params: &'t [GlobalId],
    tests: &'t [Node<'t>],
    /// The tests in order, each followed by a `;`. Declarations of one function agree in this.
    pub text: &'t str,
}

/// Text that is the same for the same test, whatever the parameters are called.
fn describe(node: Node, params: &[GlobalId]) -> String {
    let list = |head: String, operands: &[Node]| {
        operands.iter().fold(format!("({head}"), |text, operand| text + " " + &describe(operand, params)) + ")"
    };
    match node.kind {
        Kind::Const(bits) => bits.to_string(),
        Kind::ConstLanes(lanes) => format!("{lanes:?}"),
        Kind::Global(global) => format!("{:?}", params.iter().position(|&param| param == global)),
        Kind::Load(place) => list(format!("{:?}", place.lanes), &[place.address]),
        Kind::Convert(x) | Kind::Reinterpret(x) => list(node.ty.to_string(), &[x]),
        Kind::IsConstant(x) => list("constant".into(), &[x]),
        Kind::Unary(op, x) => list(format!("{op:?}"), &[x]),
        Kind::Binary(op, x, y) => list(format!("{op:?}"), &[x, y]),
        Kind::Compare { op, is_reversed, left, right } => list(format!("{op:?} {is_reversed}"), &[left, right]),
        Kind::Conditional(test, yes, no) => list("?".into(), &[test, yes, no]),
        _ => "_".into(),
    }
}

impl<'t> Checker<'t> {
    /// The conditions among a function's declarator.
    pub(super) fn conditions(&mut self, function: &Declared<'t>, syntax: &Declarator) -> Checked<&'t Conditions<'t>> {
        let mut levels: Vec<_> = syntax.levels().collect();
        levels.reverse();
        let attributes = levels.into_iter().flat_map(|level| match *level {
            Declarator::Attributed { attributes, .. } => attributes,
            _ => &[],
        });
        let attributes: Vec<_> = attributes.filter(|it| plain(self.text(it.name.symbol)) == "enable_if").collect();
        let mut params = Vec::new();
        let outer = std::mem::replace(&mut self.in_condition, true);
        let tests = self.scoped(|this| {
            for param in &function.params {
                let (global, place) = this.unnamed_object(param.ty.ty, Space::Constant);
                this.program.globals[global].linkage = Linkage::Imported;
                params.push(global);
                if let Some(name) = param.name {
                    this.scopes.names.bind(name.symbol, name.span, Binding::Object(this.arena.alloc(place)));
                }
            }
            attributes.into_iter().map(|attribute| this.test_of(attribute)).collect::<Checked<Vec<_>>>()
        });
        self.in_condition = outer;
        let tests = self.slice(&tests?);
        let text: String = tests.iter().map(|test| describe(test, &params) + ";").collect();
        Ok(self.arena.alloc(Conditions { params: self.slice(&params), tests, text: self.arena.alloc_str(&text) }))
    }

    fn test_of(&mut self, attribute: &ast::Attribute) -> Checked<Node<'t>> {
        let &[test, _] = attribute.arguments else {
            return self.fail(attribute.name.span, "'enable_if' takes a condition and a message");
        };
        self.argument_expr(test).and_then(|test| self.unevaluated(|this| this.condition(test)))
    }

    /// The functions whose conditions hold. Of two with the same parameters, one with further conditions is better.
    pub(super) fn enabled(
        &mut self,
        name: Name,
        mut ids: Vec<FunctionId>,
        args: &[Node<'t>],
    ) -> Checked<Vec<FunctionId>> {
        if ids.iter().all(|&id| self.program.functions[id].conditions.is_none()) {
            return Ok(ids);
        }
        ids.retain(|&id| self.is_enabled(id, args));
        let key = |id: FunctionId| (self.program.functions[id].signature.params, self.program.functions[id].tests());
        let beats = |one: FunctionId, other: FunctionId| {
            one != other && key(one).0 == key(other).0 && key(one).1.starts_with(key(other).1)
        };
        let best: Vec<_> = ids.iter().copied().filter(|&id| !ids.iter().any(|&rival| beats(rival, id))).collect();
        if best.is_empty() && crate::builtins::lookup(self.text(name.symbol), self.caller).is_none() {
            return self.fail(name.span, format!("no '{}' is enabled for these arguments", self.text(name.symbol)));
        }
        Ok(best)
    }

    fn is_enabled(&mut self, id: FunctionId, args: &[Node<'t>]) -> bool {
        let function = &self.program.functions[id];
        let (Some(conditions), types) = (function.conditions, function.signature.params) else { return true };
        if args.len() != types.len() || args.iter().zip(types).any(|(arg, &ty)| self.rank(arg, ty).is_none()) {
            return false;
        }
        for ((&global, arg), &ty) in conditions.params.iter().zip(args).zip(types) {
            if self.try_to_fill(global, ty, &[Part::Value { offset: 0, value: self.converted(arg, ty) }]) {
                self.program.globals[global].linkage = Linkage::Internal;
            }
        }
        let holds = conditions.tests.iter().all(|test| self.as_integer(test) == Some(1));
        conditions.params.iter().for_each(|&global| self.program.globals[global].linkage = Linkage::Imported);
        holds
    }
}
