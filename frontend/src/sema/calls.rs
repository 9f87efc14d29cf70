//! Calls, and the choice among overloads.

use smallvec::SmallVec;

use super::library::{Instance, intrinsic_type, yields_to_programs};
use super::scope::Binding;
use super::tree::{FunctionId, IntrinsicCall, Kind, Node};
use super::types::{Element, Qualified, Type, listed};
use super::{Checked, Checker, Reported};
use crate::builtins::{self, Body, Builtin, Caller, Intrinsic, Overload, Overloads, Ty};
use crate::source::Span;
use crate::syntax::ast::{self, Argument, ExprKind, Name};

/// The candidates that the log lists when none is chosen.
const CANDIDATES_SHOWN: usize = 8;

#[derive(Clone, Copy)]
enum Candidate {
    Declared(FunctionId),
    Builtin(Overload),
}

/// How well an argument fits a parameter, best first, in the order that Clang has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Exact,
    AddsQualifier,
    BecomesGeneric,
    Promotion,
    Conversion,
    /// To or from `void *`, and into the generic address space too.
    GenericConversion,
    /// A scalar fills a vector of its own type, or of another.
    Splat,
    ConvertedSplat,
    /// These two get a warning, and lose to any candidate that has neither.
    LosesQualifier,
    IncompatiblePointer,
}

type Ranks = SmallVec<[Rank; 8]>;

impl<'t> Checker<'t> {
    pub(super) fn call(&mut self, mut callee: &ast::Expr, arguments: &[Argument]) -> Checked<Node<'t>> {
        while let ExprKind::Paren(inner) = callee.kind {
            callee = inner;
        }
        let ExprKind::Name(symbol) = callee.kind else {
            return self.fail(callee.span, "only a function can be called");
        };
        let name = Name { symbol, span: callee.span };
        let declared = match self.scopes.names.get(symbol) {
            Some(Binding::Function) => self.functions.get(&symbol).cloned().unwrap_or_default(),
            Some(Binding::Invalid) => return Err(Reported),
            Some(_) => return self.fail(name.span, format!("'{}' is not a function", self.text(symbol))),
            None => Vec::new(),
        };
        let builtin = builtins::lookup(self.text(symbol), self.caller);
        if declared.is_empty() && builtin.is_none() {
            return self.special_form(name, arguments);
        }
        let args = self.arguments(arguments)?;
        let spans: SmallVec<[Span; 8]> =
            std::iter::once(name.span).chain(arguments.iter().map(|argument| argument.span())).collect();
        match builtin {
            Some(Builtin::Intrinsic(intrinsic)) => self.intrinsic(intrinsic, None, &args, self.ordering, name.span),
            Some(Builtin::Function(overloads)) => self.call_best(name, &declared, Some(overloads), &args, &spans),
            _ => self.call_best(name, &declared, None, &args, &spans),
        }
    }

    pub(super) fn arguments(&mut self, arguments: &[Argument]) -> Checked<Vec<Node<'t>>> {
        let values: Vec<_> =
            arguments.iter().map(|&argument| self.argument_expr(argument).and_then(|expr| self.value(expr))).collect();
        values.into_iter().collect()
    }

    /// A call to a function of the library, whatever the program means by its name.
    pub(super) fn call_builtin(&mut self, name: &str, args: &[Node<'t>], span: Span) -> Checked<Node<'t>> {
        let Some(Builtin::Function(overloads)) = builtins::lookup(name, Caller::Library) else {
            unreachable!("the library has '{name}'")
        };
        let name = Name { symbol: self.session.symbols.intern(name), span };
        self.call_best(name, &[], Some(overloads), args, &[span])
    }

    /// `spans` has the place of the call, and then of as many arguments as are known.
    #[inline(never)]
    pub(super) fn call_best(
        &mut self,
        name: Name,
        declared: &[FunctionId],
        overloads: Option<Overloads>,
        args: &[Node<'t>],
        spans: &[Span],
    ) -> Checked<Node<'t>> {
        // A program's own plain function is meant unless another is clearly better.
        let plain = declared.iter().copied().find(|&id| !self.program.functions[id].is_overloadable);
        let is_hidden = self.hides_builtins(name, declared, plain, args);
        let builtins = overloads.filter(|_| !is_hidden).into_iter().flatten().map(Candidate::Builtin);
        let candidates = declared.iter().copied().map(Candidate::Declared).chain(builtins);
        match (self.best(candidates.clone(), args), plain) {
            (Ok(Candidate::Builtin(overload)), _) => {
                let is_generic = args.iter().any(|arg| arg.ty.is_generic_pointer());
                self.call_overload(Instance { overload, is_generic }, args, spans)
            }
            (Ok(Candidate::Declared(id)), _) | (Err(_), Some(id)) => self.call_function(id, args, spans),
            (Err(tied), None) if tied.is_empty() => {
                Err(self.no_choice("no matching function for the call", name, args, candidates.collect()))
            }
            (Err(tied), None) => Err(self.no_choice("ambiguous call", name, args, tied)),
        }
    }

    /// Whether the program's own function is meant, however well an optional built-in of the same name fits.
    /// Overloadable ones are there to add to the built-ins.
    fn hides_builtins(&mut self, name: Name, own: &[FunctionId], plain: Option<FunctionId>, args: &[Node<'t>]) -> bool {
        if own.is_empty() || !yields_to_programs(self.text(name.symbol)) {
            return false;
        }
        let ranks = plain.and_then(|id| self.ranks(Candidate::Declared(id), args));
        self.session.language.is_minimal || ranks.is_some_and(|ranks| ranks.iter().all(|&rank| rank < Rank::Splat))
    }

    /// The candidate that fits at least as well as every other in every argument, or else those that none beats.
    fn best(
        &mut self,
        candidates: impl Iterator<Item = Candidate>,
        args: &[Node<'t>],
    ) -> Result<Candidate, Vec<Candidate>> {
        let mut unbeaten: Vec<(Candidate, Ranks)> = Vec::new();
        for candidate in candidates {
            let Some(ranks) = self.ranks(candidate, args) else { continue };
            if ranks.iter().all(|&rank| rank == Rank::Exact) {
                return Ok(candidate);
            }
            // A program's own function also wins a tie with a built-in.
            let hides = |other| matches!((other, candidate), (Candidate::Declared(_), Candidate::Builtin(_)));
            if !unbeaten.iter().any(|(other, theirs)| covers(theirs, &ranks) && (*theirs != ranks || hides(*other))) {
                unbeaten.retain(|(_, theirs)| !covers(&ranks, theirs) || *theirs == ranks);
                unbeaten.push((candidate, ranks));
            }
        }
        match *unbeaten {
            [(only, _)] => Ok(only),
            _ => Err(unbeaten.into_iter().map(|entry| entry.0).collect()),
        }
    }

    fn ranks(&mut self, candidate: Candidate, args: &[Node<'t>]) -> Option<Ranks> {
        match candidate {
            Candidate::Declared(id) => {
                let params =
                    Some(self.program.functions[id].signature.params).filter(|params| params.len() == args.len())?;
                args.iter().zip(params).map(|(arg, &param)| self.rank(arg, param)).collect()
            }
            Candidate::Builtin(overload) => {
                let params = Some(overload.params()).filter(|params| params.len() == args.len())?;
                let mut rank = |(arg, param): (&Node<'t>, Ty)| match param {
                    Ty::Pointer { .. } => {
                        let pointee = self.library_pointee(param, arg.ty.is_generic_pointer())?;
                        self.pointer_rank(arg, pointee)
                    }
                    Ty::Value(base) => {
                        let param = self.library_base(base);
                        self.rank(arg, param)
                    }
                };
                args.iter().zip(params).map(&mut rank).collect()
            }
        }
    }

    fn rank(&self, arg: Node<'t>, param: Type<'t>) -> Option<Rank> {
        Some(match (arg.ty, param) {
            (from, to) if from == to => Rank::Exact,
            (from, Type::Pointer(&to)) => {
                let differs = from.pointee().is_some_and(|from| from.qualifiers.is_atomic != to.qualifiers.is_atomic);
                self.pointer_rank(arg, to.without_atomic())?.max(if differs { Rank::Conversion } else { Rank::Exact })
            }
            (Type::Complex(_), Type::Complex(_) | Type::Number(_, 1)) | (Type::Number(_, 1), Type::Complex(_)) => {
                Rank::GenericConversion
            }
            (Type::Number(from, 1), Type::Number(to, 1))
                if from.promoted() == to || (from, to) == (Element::Float, Element::Double) =>
            {
                Rank::Promotion
            }
            (Type::Number(_, 1), Type::Number(_, 1)) | (Type::Pointer(_), Type::Number(Element::Bool, 1)) => {
                Rank::Conversion
            }
            (Type::Number(from, 1), Type::Number(to, _)) => {
                [Rank::ConvertedSplat, Rank::Splat][usize::from(from == to)]
            }
            (from, Type::Sampler) if from.is_integer() => Rank::Conversion,
            (_, Type::Event) if self.is_null(arg) => Rank::Conversion,
            _ => return None,
        })
    }

    /// The library has one function for a pointer to an atomic type and for a pointer to the plain one.
    fn pointer_rank(&self, arg: Node<'t>, to: Qualified<'t>) -> Option<Rank> {
        Some(match arg.ty.pointee().map(Qualified::without_atomic) {
            Some(from) if from == to => Rank::Exact,
            Some(from) if to.qualifiers.encloses(from.qualifiers) => {
                let widens = from.qualifiers.space != to.qualifiers.space;
                match to.qualifiers.includes(from.qualifiers) {
                    true if from.ty == to.ty => [Rank::AddsQualifier, Rank::BecomesGeneric][usize::from(widens)],
                    true if from.ty == Type::Void || to.ty == Type::Void => {
                        [Rank::Conversion, Rank::GenericConversion][usize::from(widens)]
                    }
                    false if from.ty == to.ty => Rank::LosesQualifier,
                    _ => Rank::IncompatiblePointer,
                }
            }
            _ => self.is_null(arg).then_some(Rank::Conversion)?,
        })
    }

    fn no_choice(&mut self, problem: &str, name: Name, args: &[Node<'t>], mut candidates: Vec<Candidate>) -> Reported {
        let text = self.lasting_text(name.symbol);
        self.error(name.span, format!("{problem} '{text}({})'", listed(args.iter().map(|arg| arg.ty))));
        let mut described: Vec<_> = candidates
            .drain(..)
            .map(|candidate| match candidate {
                Candidate::Declared(id) => (self.program.functions[id].span, self.program.functions[id].signature),
                Candidate::Builtin(overload) => (Span::NONE, self.signature_of(overload.into())),
            })
            .collect();
        described.sort_by_cached_key(|(_, signature)| {
            let misfit = |(arg, &param): (&Node<'t>, _)| self.rank(arg, param).map_or(16, |rank| rank as usize);
            (signature.params.len().abs_diff(args.len()), args.iter().zip(signature.params).map(misfit).sum::<usize>())
        });
        let types: Vec<_> = args.iter().map(|arg| arg.ty).collect();
        described.iter().any(|(span, signature)| *span != Span::NONE && self.explain_generic(&types, signature.params));
        for (span, signature) in described.iter().take(CANDIDATES_SHOWN) {
            self.note(*span, format!("candidate: {} {text}({})", signature.result, listed(signature.params.iter())));
        }
        if described.len() > CANDIDATES_SHOWN {
            self.note(Span::NONE, format!("and {} more candidates", described.len() - CANDIDATES_SHOWN));
        }
        Reported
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

/// Whether one candidate fits at least as well as another.
fn covers(one: &Ranks, other: &Ranks) -> bool {
    let [doubts, other_doubts] = [one, other].map(|ranks| ranks.iter().any(|&rank| rank >= Rank::LosesQualifier));
    if doubts == other_doubts { one.iter().zip(other).all(|(a, b)| a <= b) } else { other_doubts }
}
