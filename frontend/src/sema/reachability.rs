//! The call graph: which functions are needed, and the faults that matter only in one that a kernel reaches.
//!
//! In any other function such a fault becomes a call that no unit can resolve. If another unit's kernel reaches it,
//! the link fails.

use cranelift_entity::{EntitySet, SecondaryMap};
use davit_ir::Linkage;

use super::Checker;
use super::tree::{Function, FunctionId, Kind, Node, Stmt};
use super::types::{Signature, Type};
use crate::source::Span;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Visit {
    #[default]
    New,
    Open,
    Done,
}

impl<'t> Checker<'t> {
    /// Stands for something that is not supported, in the function being defined.
    pub(super) fn refusal(&mut self, what: &'t str, span: Span) -> Node<'t> {
        let id = self.refused_function(what);
        if let Some(frame) = &mut self.frame {
            frame.body.calls.push((id, span));
        }
        self.node(Type::Void, Kind::Call(id, &[], span))
    }

    fn refused_function(&mut self, what: &'t str) -> FunctionId {
        let signature = self.arena.alloc(Signature { result: Type::Void, params: &[] });
        let function = Function::new(what, Span::NONE, signature, Linkage::Imported);
        self.program.functions.push(Function { is_refused: true, ..function })
    }

    /// Lists what can be reached from outside, and checks the built-ins among it.
    pub(super) fn find_used_functions(&mut self) {
        let exported = self.program.functions.iter().filter(|(_, function)| {
            function.body.is_some() && function.linkage != Linkage::Internal && !function.is_inline_only
        });
        let exported: Vec<FunctionId> = exported.map(|(id, _)| id).collect();
        let mut used = exported.clone();
        let mut seen: EntitySet<FunctionId> = EntitySet::new();
        seen.extend(used.iter().copied());
        let mut next = 0;
        while let Some(&id) = used.get(next) {
            next += 1;
            if self.program.functions[id].body.is_none() {
                self.supply_body(id);
            }
            let calls = self.program.functions[id].body.iter().flat_map(|body| &body.calls);
            used.extend(calls.map(|call| call.0).filter(|&callee| seen.insert(callee)));
        }
        let (kernels, others): (Vec<_>, Vec<_>) =
            exported.into_iter().partition(|&id| self.program.functions[id].kernel.is_some());
        let mut visits = SecondaryMap::new();
        for (callee, span) in self.faulty_calls(&kernels, &mut visits) {
            self.report_call(callee, span);
        }
        for (callee, span) in self.faulty_calls(&others, &mut visits) {
            used.extend(self.cut_recursion(callee, span));
        }
        self.program.used = used;
    }

    /// The calls, in functions that these reach and that have not been visited, that are recursive or cannot link.
    fn faulty_calls(
        &self,
        roots: &[FunctionId],
        visits: &mut SecondaryMap<FunctionId, Visit>,
    ) -> Vec<(FunctionId, Span)> {
        let functions = &self.program.functions;
        let calls = |id: FunctionId| functions[id].body.iter().flat_map(|body| &body.calls);
        let mut faulty = Vec::new();
        for &root in roots {
            if visits[root] != Visit::New {
                continue;
            }
            visits[root] = Visit::Open;
            let mut path = vec![(root, calls(root))];
            while let Some((caller, rest)) = path.last_mut() {
                let Some(&(callee, span)) = rest.next() else {
                    visits[*caller] = Visit::Done;
                    path.pop();
                    continue;
                };
                match visits[callee] {
                    Visit::New => {
                        let Function { ref body, linkage, is_refused, .. } = functions[callee];
                        if is_refused || body.is_none() && linkage == Linkage::Internal {
                            faulty.push((callee, span));
                        }
                        visits[callee] = Visit::Open;
                        path.push((callee, calls(callee)));
                    }
                    Visit::Open => faulty.push((callee, span)),
                    Visit::Done => {}
                }
            }
        }
        faulty
    }

    fn report_call(&mut self, callee: FunctionId, span: Span) {
        let Function { name, ref body, is_refused, .. } = self.program.functions[callee];
        let message = match body {
            Some(_) => format!("this call to '{name}' is recursive, which OpenCL forbids"),
            None if is_refused => format!("{name} is not supported"),
            None => format!("the static function '{name}' is used but never defined"),
        };
        self.error(span, message);
    }

    /// Replaces the body of a recursive function, and gives the function that it now calls.
    fn cut_recursion(&mut self, id: FunctionId, span: Span) -> Option<FunctionId> {
        let Function { name, ref body, .. } = self.program.functions[id];
        body.as_ref()?;
        let refused = self.refused_function(self.arena.alloc_str(&format!("recursion in {name}")));
        let call = self.node(Type::Void, Kind::Call(refused, &[], span));
        self.program.functions[id].body.as_mut()?.statements = vec![Stmt::Eval(call)];
        Some(refused)
    }
}
