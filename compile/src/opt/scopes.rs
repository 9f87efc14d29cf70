//! Gives inlined code scopes of its own, so that a debugger can show the calls that led to it.

use davit_ir::debug::{Scope, ScopeKind, Scopes};
use davit_ir::{Function, ScopeId, SourcePosition};
use rustc_hash::FxHashMap;

/// Code that is inlined deeper than this is shown as its caller's. Debuggers recurse through scopes.
const MAX_DEPTH: usize = 200;

/// The function's values from `first` on have just been inlined at `call`.
pub fn nest(function: &mut Function, first: usize, call: SourcePosition, scopes: &mut Scopes) {
    // A wrapper that the driver made is not shown.
    let Some(caller) = call.scope.expand() else { return };
    let is_too_deep = std::iter::successors(Some(caller), |&id| scopes[id].parent).nth(MAX_DEPTH).is_some();
    let mut copies = FxHashMap::default();
    for position in function.positions_mut().skip(first).filter(|it| it.is_known() && **it != call) {
        position.scope = position.scope.map(|id| copy(id, call, scopes, &mut copies)).into();
        if is_too_deep || position.scope.is_none() {
            *position = call;
        }
    }
}

fn copy(id: ScopeId, call: SourcePosition, scopes: &mut Scopes, copies: &mut FxHashMap<ScopeId, ScopeId>) -> ScopeId {
    if let Some(&copy) = copies.get(&id) {
        return copy;
    }
    let Scope { parent, mut kind } = scopes[id].clone();
    let parent = match (parent, &mut kind) {
        (Some(parent), _) => Some(copy(parent, call, scopes, copies)),
        (None, ScopeKind::Function { call: own, .. }) => own.insert(call).scope.expand(),
        (None, _) => return id,
    };
    *copies.entry(id).or_insert(scopes.push(Scope { parent, kind }))
}
