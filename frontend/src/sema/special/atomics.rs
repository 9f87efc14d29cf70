//! The `__atomic_`, `__scoped_atomic_`, `__sync_`, `__c11_atomic_` and `__opencl_atomic_` families.

use davit_ir::{Binary, Compare, MemoryOrder, MemoryScope, Ordering, Space};

use super::{Call, among, unsigned, word};
use crate::Detail;
use crate::sema::orderings::{CLANG_SCOPES, OPENCL_SCOPES};
use crate::sema::tree::{Node, Place};
use crate::sema::types::{Qualified, Type};
use crate::sema::{Checked, Checker};

/// `__ATOMIC_RELAXED` and `__ATOMIC_SEQ_CST`.
const RELAXED: u64 = 0;
const SEQUENTIAL: u64 = 5;
/// `CLK_LOCAL_MEM_FENCE`, and that with `CLK_GLOBAL_MEM_FENCE`.
pub const LOCAL_FENCE: u64 = 1;
const FULL_FENCE: u64 = 3;

#[derive(Clone, Copy)]
pub struct Form {
    family: Family,
    action: Action,
    /// Whether values are passed and returned through pointers, and so may have any type.
    is_indirect: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    Gnu,
    Scoped,
    Sync,
    C11,
    OpenCl,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Init,
    Load,
    Store,
    Exchange,
    CompareExchange,
    /// `__sync`'s, whose expected value is not behind a pointer.
    CompareAndSwap {
        gives_old: bool,
    },
    Update {
        op: &'static str,
        gives_old: bool,
    },
    TestAndSet,
    Clear,
    ThreadFence,
    SignalFence,
    IsLockFree,
}

impl Form {
    pub fn named(name: &str) -> Option<Self> {
        let (family, name) = match name.strip_prefix("__")?.split_once("atomic_") {
            Some(("", name)) => (Family::Gnu, name),
            Some(("scoped_", name)) => (Family::Scoped, name),
            Some(("c11_", name)) => (Family::C11, name),
            Some(("opencl_", name)) => (Family::OpenCl, name),
            _ => return Self::sync(name.strip_prefix("__sync_")?),
        };
        let is_gnu = matches!(family, Family::Gnu | Family::Scoped);
        let update =
            |op, gives_old| Some(Action::Update { op: among("add sub and or xor nand min max", op)?, gives_old });
        let direct = name.strip_suffix("_n").filter(|_| is_gnu);
        let action = match (direct.unwrap_or(name), family) {
            ("load", _) => Action::Load,
            ("store", _) => Action::Store,
            ("exchange", _) => Action::Exchange,
            ("compare_exchange", _) if is_gnu => Action::CompareExchange,
            _ if direct.is_some() => return None,
            ("compare_exchange_strong" | "compare_exchange_weak", _) if !is_gnu => Action::CompareExchange,
            ("init", _) if !is_gnu => Action::Init,
            ("test_and_set", Family::Gnu) => Action::TestAndSet,
            ("clear", Family::Gnu) => Action::Clear,
            ("thread_fence", Family::Gnu | Family::Scoped | Family::C11) => Action::ThreadFence,
            ("signal_fence", Family::Gnu | Family::C11) => Action::SignalFence,
            ("is_lock_free", Family::Gnu | Family::C11) | ("always_lock_free", Family::Gnu) => Action::IsLockFree,
            _ if let Some(op) = name.strip_prefix("fetch_") => update(op, true)?,
            _ => update(name.strip_suffix("_fetch").filter(|_| is_gnu)?, false)?,
        };
        let moves_values = matches!(action, Action::Load | Action::Store | Action::Exchange | Action::CompareExchange);
        Some(Self { family, action, is_indirect: is_gnu && moves_values && direct.is_none() })
    }

    fn sync(name: &str) -> Option<Self> {
        // As in Clang, the pointer gives the size even when the name has one.
        let name = ["_1", "_2", "_4", "_8"].iter().find_map(|size| name.strip_suffix(size)).unwrap_or(name);
        let action = match name {
            "synchronize" => Action::ThreadFence,
            "lock_test_and_set" | "swap" => Action::Exchange,
            "lock_release" => Action::Clear,
            "val_compare_and_swap" => Action::CompareAndSwap { gives_old: true },
            "bool_compare_and_swap" => Action::CompareAndSwap { gives_old: false },
            _ if let Some(op) = name.strip_prefix("fetch_and_") => {
                Action::Update { op: among("add sub and or xor nand min max umin umax", op)?, gives_old: true }
            }
            _ => Action::Update {
                op: among("add sub and or xor nand", name.strip_suffix("_and_fetch")?)?,
                gives_old: false,
            },
        };
        Some(Self { family: Family::Sync, action, is_indirect: false })
    }

    /// How many arguments come before the order.
    fn operands(self) -> usize {
        match self.action {
            Action::ThreadFence | Action::SignalFence => 0,
            Action::IsLockFree => 1 + usize::from(self.family == Family::Gnu),
            Action::TestAndSet | Action::Clear => 1,
            Action::Load => 1 + usize::from(self.is_indirect),
            Action::Exchange => 2 + usize::from(self.is_indirect),
            Action::Init | Action::Store | Action::Update { .. } => 2,
            // GCC's also say whether they may fail for no reason.
            Action::CompareExchange if matches!(self.family, Family::Gnu | Family::Scoped) => 4,
            Action::CompareExchange | Action::CompareAndSwap { .. } => 3,
        }
    }

    fn orders_and_scopes(self) -> usize {
        match (self.action, self.family) {
            (Action::Init | Action::IsLockFree, _) | (_, Family::Sync) => 0,
            (action, family) => {
                1 + usize::from(action == Action::CompareExchange)
                    + usize::from(matches!(family, Family::Scoped | Family::OpenCl))
            }
        }
    }
}

impl<'t> Checker<'t> {
    pub(super) fn atomic_form(&mut self, form: Form, call: &mut Call<'_, 't>) -> Checked<Node<'t>> {
        if form.family == Family::Sync {
            // Any more name the variables to protect, which all are.
            call.arguments = call.arguments.get(..form.operands()).unwrap_or(call.arguments);
        }
        self.require_count(call, form.operands() + form.orders_and_scopes())?;
        let mut args = self.arguments(call.arguments)?;
        let orders = 1 + usize::from(form.action == Action::CompareExchange);
        let scopes = if form.family == Family::Scoped { CLANG_SCOPES } else { OPENCL_SCOPES };
        let ordering = match form.action {
            Action::Init => Ordering::new(MemoryOrder::Relaxed, MemoryScope::System),
            _ => self.ordering_in(&args[form.operands()..], orders, scopes, MemoryScope::System),
        };
        for (index, arg) in args.iter_mut().enumerate() {
            let value = if index < form.operands() { *arg } else { self.assigned(arg, Type::UINT, call.span)? };
            *arg = if value.ty.is_aggregate() {
                return self.unfit(call, "a scalar", value.ty);
            } else {
                self.kept(call, value)?
            };
        }
        let outer = self.ordering.replace(ordering);
        let result = self.atomic_action(form, call, &args);
        self.ordering = outer;
        result
    }

    fn atomic_action(&mut self, form: Form, call: &mut Call<'_, 't>, args: &[Node<'t>]) -> Checked<Node<'t>> {
        let default = if form.action == Action::Init { RELAXED } else { SEQUENTIAL };
        let order = args.get(form.operands()).copied().unwrap_or(self.constant(Type::UINT, default));
        match form.action {
            Action::ThreadFence => return self.fence(call, FULL_FENCE, order),
            Action::SignalFence => return Ok(self.constant(Type::Void, 0)),
            Action::IsLockFree => {
                // The sizes 1, 2, 4 and 8.
                let size = self.assigned(args[0], Type::SIZE, call.span)?;
                let below = self.with_constant(Binary::Sub, size, 1);
                let is_power = self.test_constant(Compare::Eq, self.plain(Binary::And, size, below), 0);
                return Ok(self.plain(Binary::And, is_power, self.test_constant(Compare::ULt, below, 8)));
            }
            // Checked mode reads orders from fences, and one on local memory does nothing else.
            _ if self.session.detail == Detail::Annotated => {
                let fence = self.fence(call, LOCAL_FENCE, order)?;
                call.steps.push(fence);
            }
            _ => {}
        }
        let place = self.atomic_object(form, call, args[0])?;
        match form.action {
            Action::Update { op, gives_old } => self.atomic_fetch(form, call, place, (op, args[1]), gives_old),
            _ => self.atomic_move(form, call, place, args, order),
        }
    }

    fn fence(&mut self, call: &Call, flags: u64, order: Node<'t>) -> Checked<Node<'t>> {
        let [flags, scope] = [flags, 0].map(|bits| self.constant(Type::UINT, bits));
        self.call_builtin("atomic_work_item_fence", &[flags, order, scope], call.span)
    }

    fn atomic_object(&mut self, form: Form, call: &Call, pointer: Node<'t>) -> Checked<Place<'t>> {
        let mut place = self.target(call, pointer, form.action != Action::Load)?;
        if matches!(form.action, Action::TestAndSet | Action::Clear) && form.family == Family::Gnu {
            place.object.ty = Type::BOOL;
        }
        let ty = place.ty();
        let is_value = matches!(ty, Type::Number(..) | Type::Pointer(_)) || form.is_indirect && ty.is_aggregate();
        if !is_value || !matches!(ty.size(), Some(1 | 2 | 4 | 8)) || place.object.qualifiers.space() == Space::Constant
        {
            return self.unfit(call, "a pointer to 1, 2, 4 or 8 bytes outside constant memory", pointer.ty);
        }
        Ok(place)
    }

    /// Anything that only moves bits, which it does as an unsigned integer.
    fn atomic_move(
        &mut self,
        form: Form,
        call: &mut Call<'_, 't>,
        place: Place<'t>,
        args: &[Node<'t>],
        order: Node<'t>,
    ) -> Checked<Node<'t>> {
        let (ty, word) = (place.ty(), word(place.ty().bytes()));
        let pointer = self.viewed_as(place, word);
        let operand = |this: &mut Self, call: &Call, index: usize| match form.is_indirect {
            true => this.word_at(call, args[index], ty, false).and_then(|place| this.load(place, call.span)),
            false => this.assigned(args[index], ty, call.span).map(|value| this.recoded(value, word)),
        };
        let (old, output) = match form.action {
            Action::Load => (self.call_builtin("__atomically_load", &[pointer, order], call.span)?, 1),
            Action::Exchange => {
                let new = operand(self, call, 1)?;
                (self.call_builtin("__atomically_xchg", &[pointer, new], call.span)?, 2)
            }
            Action::TestAndSet => {
                (self.call_builtin("__atomically_xchg", &[pointer, self.constant(word, 1)], call.span)?, 0)
            }
            Action::CompareExchange | Action::CompareAndSwap { .. } => {
                let new = operand(self, call, 2)?;
                let (expected, wanted) = match form.action {
                    Action::CompareExchange => {
                        let expected = self.word_at(call, args[1], ty, true)?;
                        (Some(expected), self.load(expected, call.span)?)
                    }
                    _ => (None, operand(self, call, 1)?),
                };
                let wanted = self.kept(call, wanted)?;
                let old = self.call_builtin("__atomically_compare_exchange", &[pointer, wanted, new], call.span)?;
                let old = self.kept(call, old)?;
                let is_same = self.test(Compare::Eq, old, wanted);
                call.steps.extend(expected.map(|expected| self.either(is_same, old, self.stored(expected, old))));
                if form.action != (Action::CompareAndSwap { gives_old: true }) {
                    return Ok(is_same);
                }
                (old, 0)
            }
            _ => {
                let new = if form.action == Action::Clear { self.constant(word, 0) } else { operand(self, call, 1)? };
                return self.call_builtin("__atomically_store", &[pointer, new, order], call.span);
            }
        };
        if !form.is_indirect {
            return Ok(self.recoded(old, ty));
        }
        let output = self.word_at(call, args[output], ty, true)?;
        Ok(self.converted(self.stored(output, old), Type::Void))
    }

    /// Where a pointer to a value of the atomic object's type points, as an unsigned integer.
    fn word_at(&mut self, call: &Call, pointer: Node<'t>, ty: Type<'t>, is_written: bool) -> Checked<Place<'t>> {
        let place = self.target(call, pointer, is_written)?;
        if place.ty() != Type::Void && place.ty().size() != ty.size() {
            return self.unfit(call, &format!("a pointer to '{ty}'"), pointer.ty);
        }
        Ok(Place { object: Qualified { ty: word(ty.bytes()), ..place.object }, most_align: 1, ..place })
    }

    /// A value as the integer that memory holds, or the reverse.
    fn recoded(&self, value: Node<'t>, ty: Type<'t>) -> Node<'t> {
        let has_other_bits = |ty: Type| ty.is_float() || ty.is_vector();
        if has_other_bits(value.ty) || has_other_bits(ty) { self.as_bits(value, ty) } else { self.converted(value, ty) }
    }

    fn atomic_fetch(
        &mut self,
        form: Form,
        call: &mut Call<'_, 't>,
        place: Place<'t>,
        (op, operand): (&str, Node<'t>),
        gives_old: bool,
    ) -> Checked<Node<'t>> {
        let ty = place.ty();
        let is_arithmetic = matches!(op, "add" | "sub" | "min" | "max");
        if ty.is_vector() || ty.is_float() && (!is_arithmetic || form.family == Family::Sync) {
            return self.unfit(call, "a pointer to an integer", place.address.ty);
        }
        let (op, via) = match (op, ty) {
            ("umin" | "umax", _) => (&op[1..], unsigned(ty)),
            (_, Type::Pointer(_) | Type::BOOL) => (op, unsigned(ty)),
            _ => (op, ty),
        };
        let operand = match ty.pointee() {
            // C11's move a pointer by elements, and GCC's by bytes.
            Some(pointee) if matches!(form.family, Family::C11 | Family::OpenCl) => {
                let count = self.assigned(operand, via, call.span)?;
                self.with_constant(Binary::Mul, count, pointee.ty.size().unwrap_or(1))
            }
            Some(_) if operand.ty.is_scalar() => self.converted(operand, via),
            _ => self.assigned(operand, ty, call.span).map(|operand| self.converted(operand, via))?,
        };
        let mut result =
            self.call_builtin(&format!("__atomically_{op}"), &[self.viewed_as(place, via), operand], call.span)?;
        if !gives_old {
            result = self.call_builtin(&format!("__after_{op}"), &[result, operand], call.span)?;
        }
        Ok(self.converted(result, ty))
    }
}
