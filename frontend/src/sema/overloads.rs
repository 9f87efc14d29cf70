//! Overload resolution.

use smallvec::SmallVec;

use super::library::{Instance, yields_to_programs};
use super::tree::{FunctionId, Node};
use super::types::{Element, Qualified, Type, listed};
use super::{Checked, Checker, Reported};
use crate::builtins::{Overload, Overloads, Ty};
use crate::source::Span;
use crate::syntax::ast::Name;

/// The candidates that the log lists when none is chosen.
const CANDIDATES_SHOWN: usize = 8;

#[derive(Clone, Copy)]
enum Candidate {
    Declared(FunctionId),
    Builtin(Overload),
}

/// How well an argument fits a parameter, best first, in the order that Clang has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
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
    /// These three get a warning, and lose to any candidate that has none.
    LosesQualifier,
    /// Between pointers to `char` and to `signed char`.
    OtherChar,
    IncompatiblePointer,
}

type Ranks = SmallVec<[Rank; 8]>;

impl<'t> Checker<'t> {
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
            // Two with conditions may have the same parameters.
            let may_tie =
                matches!(candidate, Candidate::Declared(id) if self.program.functions[id].conditions.is_some());
            if !may_tie && unbeaten.iter().all(|it| it.1 != ranks) && ranks.iter().all(|&rank| rank == Rank::Exact) {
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

    pub(super) fn rank(&self, arg: Node<'t>, param: Type<'t>) -> Option<Rank> {
        Some(match (arg.ty, param) {
            (from, to) if from == to => Rank::Exact,
            (Type::OneLane(from), Type::Number(to, 1)) if from == to => Rank::Promotion,
            (from, Type::OneLane(to)) => {
                self.rank(self.unwrapped(arg), Type::Number(to, 2)).filter(|_| !from.is_vector())?
            }
            (from, to) if from.is_wrapped() || to.is_wrapped() => {
                self.rank(self.unwrapped(arg), to.unwrapped())?.max(Rank::Conversion)
            }
            (from, Type::Pointer(&to)) => {
                let differs = from.pointee().is_some_and(|from| from.qualifiers.is_atomic != to.qualifiers.is_atomic);
                self.pointer_rank(arg, to.without_atomic())?.max(if differs { Rank::Conversion } else { Rank::Exact })
            }
            (Type::Complex(_), Type::Complex(_) | Type::Number(_, 1)) | (Type::Number(_, 1), Type::Complex(_)) => {
                Rank::GenericConversion
            }
            (Type::Number(from, 1), Type::Number(to, 1))
                if from.promoted() == to
                    || to == Element::Double && matches!(from, Element::Float | Element::LongDouble) =>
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
                    _ if [from, to].iter().all(|it| it.ty.is_char()) => Rank::OtherChar,
                    _ => Rank::IncompatiblePointer,
                }
            }
            _ => self.is_null(arg).then_some(Rank::Conversion)?,
        })
    }

    fn no_choice(&mut self, problem: &str, name: Name, args: &[Node<'t>], mut candidates: Vec<Candidate>) -> Reported {
        let text = self.arena_text(name.symbol);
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
}

/// Whether one candidate fits at least as well as another.
fn covers(one: &Ranks, other: &Ranks) -> bool {
    let [doubts, other_doubts] = [one, other].map(|ranks| ranks.iter().any(|&rank| rank >= Rank::LosesQualifier));
    if doubts == other_doubts { one.iter().zip(other).all(|(a, b)| a <= b) } else { other_doubts }
}
