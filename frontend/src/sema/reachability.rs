//! The call graph: which functions are needed, and that none calls itself.

use cranelift_entity::{EntitySet, SecondaryMap};
use davit_ir::Linkage;

use super::Checker;
use super::tree::FunctionId;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Visit {
    #[default]
    New,
    Open,
    Done,
}

impl Checker<'_> {
    pub(super) fn refuse_recursion(&mut self) {
        let functions = &self.program.functions;
        let calls = |id: FunctionId| functions[id].body.iter().flat_map(|body| &body.calls);
        let mut visits = SecondaryMap::<FunctionId, Visit>::new();
        for root in functions.keys() {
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
                        visits[callee] = Visit::Open;
                        path.push((callee, calls(callee)));
                    }
                    Visit::Open => {
                        let message =
                            format!("this call to '{}' is recursive, which OpenCL forbids", functions[callee].name);
                        self.session.diagnostics.error(span, message);
                    }
                    Visit::Done => {}
                }
            }
        }
    }

    /// Lists what can be reached from outside, and checks the built-ins among it.
    pub(super) fn find_used_functions(&mut self) {
        let exported = self.program.functions.iter().filter(|(_, function)| {
            function.body.is_some() && function.linkage != Linkage::Internal && !function.is_inline_only
        });
        let mut used: Vec<FunctionId> = exported.map(|(id, _)| id).collect();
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
        self.program.used = used;
    }
}
