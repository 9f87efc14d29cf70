//! The memory order and scope that a call of an atomic function or a fence asks for.
//!
//! The library's function is compiled once for each that is asked for, and hands it on to whatever it calls.

use davit_ir::MemoryOrder::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};
use davit_ir::MemoryScope::{self, Device, SubGroup, System, WorkGroup, WorkItem};
use davit_ir::Ordering;

use super::Checker;
use super::special::LOCAL_FENCE;
use super::tree::Node;

/// By the numbers of `memory_order` and `__ATOMIC_*`. The second is C11's `consume`.
const ORDERS: [MemoryOrder; 6] = [Relaxed, Acquire, Acquire, Release, AcqRel, SeqCst];

/// A numbering of the scopes.
pub type Scopes = [MemoryScope; 5];

/// That of `memory_scope`.
pub const OPENCL_SCOPES: Scopes = [WorkItem, WorkGroup, Device, System, SubGroup];
/// That of `__MEMORY_SCOPE_*`.
pub const CLANG_SCOPES: Scopes = [System, Device, WorkGroup, SubGroup, WorkItem];

/// The starts of the names of C11's functions after `atomic_`, and how many arguments come before the order.
const OPERANDS: [(&str, usize); 7] = [
    ("load", 1),
    ("flag_", 1),
    ("work_item_fence", 1),
    ("store", 2),
    ("exchange", 2),
    ("fetch_", 2),
    ("compare_exchange_", 3),
];

impl<'t> Checker<'t> {
    /// For a call of the library's function of this name. It is `None` if the function orders nothing.
    pub(super) fn ordering_of_call(&self, name: &str, args: &[Node<'t>]) -> Option<Ordering> {
        let own = match name {
            "mem_fence" => Ordering::new(AcqRel, WorkGroup),
            "read_mem_fence" => Ordering::new(Acquire, WorkGroup),
            "write_mem_fence" => Ordering::new(Release, WorkGroup),
            // No other group sees local memory.
            "work_group_barrier" if self.as_integer(args.first()?) == Some(LOCAL_FENCE.into()) => {
                Ordering::new(AcqRel, WorkGroup)
            }
            "work_group_barrier" | "sub_group_barrier" => {
                Ordering::new(AcqRel, self.scope(args.get(1)?, OPENCL_SCOPES))
            }
            "atomic_init" => return None,
            _ if name.starts_with("__atomically_") => Ordering::default(),
            _ => {
                let rest = name.strip_prefix("atomic_").or(name.strip_prefix("atom_"))?;
                match OPERANDS.iter().find(|(start, _)| rest.starts_with(start)) {
                    Some(&(_, operands)) => {
                        let orders = 1 + usize::from(rest.starts_with("compare_exchange_"));
                        self.ordering_in(args.get(operands..)?, orders, OPENCL_SCOPES, Device)
                    }
                    // Those of OpenCL C 1.x.
                    None => Ordering::new(Relaxed, Device),
                }
            }
        };
        Some(self.ordering.unwrap_or(own))
    }

    /// Reads `orders` orders, then a scope. Any of them may be missing.
    pub(super) fn ordering_in(&self, args: &[Node<'t>], orders: usize, scopes: Scopes, usual: MemoryScope) -> Ordering {
        let order = |index: usize| args.get(index).and_then(|arg| self.chosen(arg, &ORDERS)).unwrap_or(SeqCst);
        let scope = args.get(orders).map_or(usual, |arg| self.scope(arg, scopes));
        Ordering { order: order(0), failure: order(orders - 1).for_load(), scope }
    }

    fn scope(&self, arg: Node<'t>, scopes: Scopes) -> MemoryScope {
        self.chosen(arg, &scopes).unwrap_or(System)
    }

    /// The entry that a constant stands for.
    fn chosen<T: Copy>(&self, arg: Node<'t>, entries: &[T]) -> Option<T> {
        entries.get(usize::try_from(self.as_integer(arg)?).ok()?).copied()
    }
}
