//! Calls, and the passing of their arguments.

use smallvec::SmallVec;

use super::library::{Instance, intrinsic_type};
use super::scope::Binding;
use super::tree::{FunctionId, IntrinsicCall, Kind, Node};
use super::types::{Type, listed};
use super::{Checked, Checker, Reported};
use crate::builtins::{self, Body, Builtin, Caller, Intrinsic};
use crate::source::Span;
use crate::syntax::ast::{self, Argument, ExprKind, Name};

impl<'t> Checker<'t> {
    pub(super) fn call(&mut self, mut callee: &ast::Expr, arguments: &[Argument]) -> Checked<Node<'t>> {
        while let ExprKind::Paren(inner) = callee.kind {
            callee = inner;
        }
        let ExprKind::Name(symbol) = callee.kind else {
            return self.call_block(callee, arguments);
        };
        let name = Name { symbol, span: callee.span };
        let declared = match self.scopes.names.get(symbol) {
            Some(Binding::Function) => self.functions.get(&symbol).cloned().unwrap_or_default(),
            Some(Binding::Invalid) => return Err(Reported),
            Some(Binding::Object(place)) if let Some(Type::Function(to)) = place.ty().pointee().map(|it| it.ty) => {
                return self.indirect_call(to.result, arguments, name.span);
            }
            Some(Binding::Object(place)) if place.ty().block().is_some() => return self.call_block(callee, arguments),
            Some(_) => return self.fail(name.span, format!("'{}' is not a function", self.text(symbol))),
            None => Vec::new(),
        };
        let caller = if self.session.language.is_internal { Caller::Library } else { self.caller };
        let builtin = builtins::lookup(self.text(symbol), caller);
        if declared.is_empty() && builtin.is_none() {
            return self.special_form(name, arguments);
        }
        let args = if declared.is_empty() { self.arguments(arguments) } else { self.exact_arguments(arguments) }?;
        let declared = self.enabled(name, declared, &args)?;
        let spans: SmallVec<[Span; 8]> =
            std::iter::once(name.span).chain(arguments.iter().map(|argument| argument.span())).collect();
        match builtin {
            Some(Builtin::Intrinsic(intrinsic)) => self.intrinsic(intrinsic, None, &args, self.ordering, name.span),
            Some(Builtin::Function(overloads)) => self.call_best(name, &declared, Some(overloads), &args, &spans),
            _ => self.call_best(name, &declared, None, &args, &spans),
        }
    }

    fn call_block(&mut self, callee: &ast::Expr, arguments: &[Argument]) -> Checked<Node<'t>> {
        let block = self.value(callee)?;
        let id = block.ty.block().ok_or_else(|| self.error(callee.span, "only a function can be called"))?;
        let expected = self.program.functions[id].signature.params.len() - 1;
        if arguments.len() != expected {
            return self.fail(callee.span, format!("the block takes {expected} arguments, not {}", arguments.len()));
        }
        let args = [vec![block], self.exact_arguments(arguments)?].concat();
        let spans: Vec<_> = [callee.span; 2].into_iter().chain(arguments.iter().map(|it| it.span())).collect();
        self.call_function(id, &args, &spans)
    }

    /// A parameter may have a function's type, but no function's address can be passed to it.
    fn indirect_call(&mut self, result: Type<'t>, arguments: &[Argument], span: Span) -> Checked<Node<'t>> {
        self.arguments(arguments)?;
        let refusal = self.refusal("a call through a pointer", span);
        let value = if result.is_aggregate() { self.zeros(result, span)? } else { self.constant(result, 0) };
        Ok(self.node(result, Kind::Comma(refusal, value)))
    }

    pub(super) fn arguments(&mut self, arguments: &[Argument]) -> Checked<Vec<Node<'t>>> {
        Ok(self.exact_arguments(arguments)?.into_iter().map(|value| self.unwrapped(value)).collect())
    }

    fn exact_arguments(&mut self, arguments: &[Argument]) -> Checked<Vec<Node<'t>>> {
        let value = |&argument| self.argument_expr(argument).and_then(|expr| self.exact_value(expr));
        arguments.iter().map(value).collect::<Vec<_>>().into_iter().collect()
    }

    /// A call to a function of the library, whatever the program means by its name.
    pub(super) fn call_builtin(&mut self, name: &str, args: &[Node<'t>], span: Span) -> Checked<Node<'t>> {
        let Some(Builtin::Function(overloads)) = builtins::lookup(name, Caller::Library) else {
            unreachable!("the library has '{name}'")
        };
        let name = Name { symbol: self.session.symbols.intern(name), span };
        let plain = |arg: &Node<'t>| if arg.ty.is_char() { self.converted(arg, Type::CHAR) } else { *arg };
        let args: SmallVec<[Node; 4]> = args.iter().map(plain).collect();
        self.call_best(name, &[], Some(overloads), &args, &[span])
    }

    fn passed(&mut self, args: &[Node<'t>], params: &[Type<'t>], spans: &[Span]) -> Checked<Vec<Node<'t>>> {
        let span = |index: usize| *spans.get(index + 1).unwrap_or(&spans[0]);
        args.iter()
            .zip(params)
            .enumerate()
            .map(|(index, (arg, &param))| self.passed_as(arg, param, span(index)))
            .collect()
    }

    fn passed_as(&mut self, arg: Node<'t>, param: Type<'t>, span: Span) -> Checked<Node<'t>> {
        if let Type::Record(union) = param
            && union.is_transparent.get()
            && let members = union.members().iter().map(|member| member.ty.ty)
            && let Some((_, member)) = members.filter_map(|ty| Some((self.rank(arg, ty)?, ty))).min_by_key(|it| it.0)
        {
            return self.assigned(arg, member, span).and_then(|value| self.union_of(value, param, span));
        }
        self.assigned(arg, param, span)
    }

    pub(super) fn call_function(&mut self, id: FunctionId, args: &[Node<'t>], spans: &[Span]) -> Checked<Node<'t>> {
        let function = &self.program.functions[id];
        let (name, declaration, signature) = (function.name, function.span, function.signature);
        if args.len() != signature.params.len() {
            let amount = if args.len() < signature.params.len() { "few" } else { "many" };
            self.error(
                spans[0],
                format!("too {amount} arguments to '{name}': expected {}, have {}", signature.params.len(), args.len()),
            );
            self.note(declaration, format!("'{name}' is declared here"));
            return Err(Reported);
        }
        if signature.result != Type::Void {
            self.require_value_type(signature.result, spans[0])?;
        }
        let args = self.passed(args, signature.params, spans)?;
        if let Some(frame) = &mut self.frame {
            frame.body.calls.push((id, spans[0]));
        }
        Ok(self.node(signature.result, Kind::Call(id, self.slice(&args), spans[0])))
    }

    pub(super) fn call_overload(&mut self, instance: Instance, args: &[Node<'t>], spans: &[Span]) -> Checked<Node<'t>> {
        let ordering = self.ordering_of_call(instance.overload.name(), args);
        if self.known_library_function(instance, ordering).is_none()
            && let Body::Intrinsic(intrinsic) = instance.overload.body()
        {
            let signature = self.signature_of(instance);
            let args = self.passed(args, signature.params, spans)?;
            return self.intrinsic(intrinsic, Some(signature.result), &args, ordering, spans[0]);
        }
        let id = self.library_function(instance, ordering);
        self.call_function(id, args, spans)
    }

    fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        result: Option<Type<'t>>,
        args: &[Node<'t>],
        ordering: Option<davit_ir::Ordering>,
        span: Span,
    ) -> Checked<Node<'t>> {
        let types = self.arena.alloc_slice_fill_iter(args.iter().map(intrinsic_type));
        let Some(natural) = intrinsic.result(types) else {
            return self.fail(span, format!("this intrinsic cannot take ({})", listed(types.iter())));
        };
        let natural = self.library_type(natural, false);
        let call = self.node(
            natural,
            Kind::Intrinsic(self.arena.alloc(IntrinsicCall {
                intrinsic,
                types,
                args: self.slice(args),
                ordering: ordering.unwrap_or_default(),
                span,
            })),
        );
        Ok(self.converted(call, result.unwrap_or(natural)))
    }
}
