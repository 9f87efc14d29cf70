//! Which memory accesses can touch the same bytes.

use cranelift_entity::SecondaryMap;
use davit_ir::{Function, FunctionId, GlobalId, Op, Scalar, Slot, Space, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::dead::incoming_values;

/// The object that a pointer points into.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Root {
    /// Not a pointer, or one that is null or undefined.
    #[default]
    None,
    /// The kernel's argument at this position.
    Argument(u32),
    Slot(Slot),
    Global(GlobalId),
    /// One of those, chosen as the kernel runs.
    Several,
    /// It came from memory, an integer or a call.
    Opaque,
}

impl Root {
    pub fn is_object(self) -> bool {
        matches!(self, Self::Argument(_) | Self::Slot(_) | Self::Global(_))
    }

    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::None, root) | (root, Self::None) => root,
            (Self::Opaque, _) | (_, Self::Opaque) => Self::Opaque,
            _ if self == other => self,
            _ => Self::Several,
        }
    }
}

pub fn roots(function: &Function, is_kernel: bool) -> SecondaryMap<Value, Root> {
    let incoming = incoming_values(function);
    let mut roots = SecondaryMap::new();
    for (&param, position) in function.params().iter().zip(0..) {
        roots[param] = if is_kernel { Root::Argument(position) } else { Root::Opaque };
    }
    let order = function.reverse_postorder();
    let values = order.iter().flat_map(|&block| function[block].params.iter().chain(&function[block].insts));
    let values = values.skip(function.params().len()).copied();
    let pointers: Vec<Value> = values.filter(|&value| function.ty(value).scalar == Scalar::Ptr).collect();
    loop {
        let mut changed = false;
        for &pointer in &pointers {
            let inst = &function[pointer];
            let of = |value: &Value| match function[*value].op {
                Op::Const(1..) => Root::Opaque,
                _ => roots[*value],
            };
            let root = match inst.op {
                Op::SlotAddr(slot) => Root::Slot(slot),
                Op::GlobalAddr(global) => Root::Global(global),
                Op::PtrAdd if function[inst.args[0]].op == Op::Const(0) => Root::Opaque,
                Op::PtrAdd => of(&inst.args[0]),
                Op::Select => of(&inst.args[1]).join(of(&inst.args[2])),
                Op::Param => incoming[pointer].iter().map(of).fold(Root::None, Root::join),
                _ => Root::Opaque,
            };
            changed |= std::mem::replace(&mut roots[pointer], root) != root;
        }
        if !changed {
            return roots;
        }
    }
}

/// A pointer without its constant offset, and that offset.
pub fn strip_offset(function: &Function, pointer: Value) -> (Value, i64) {
    let inst = &function[pointer];
    match inst.op {
        Op::PtrAdd if let Some(offset) = function.as_constant(inst.args[1]) => (inst.args[0], offset as i64),
        _ => (pointer, 0),
    }
}

/// A function that stays out of line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Callee {
    /// Whether it may write its caller's private memory.
    pub writes_private: bool,
    /// Whether it may write any other memory.
    pub writes_shared: bool,
    pub is_cold: bool,
}

/// What is known about memory beyond a function's own text.
#[derive(Clone, Copy)]
pub struct MemoryFacts<'a> {
    pub is_kernel: bool,
    /// No buffer argument overlaps another.
    pub distinct_buffers: bool,
    pub callees: &'a SecondaryMap<FunctionId, Callee>,
}

#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub space: Space,
    pub root: Root,
    /// The base, offset and size, if the access is to one range.
    pub range: Option<(Value, i64, u32)>,
}

impl Place {
    fn anywhere(space: Space) -> Self {
        Self { space, root: Root::Opaque, range: None }
    }
}

pub type Places = SmallVec<[Place; 2]>;

pub struct Aliases<'a> {
    facts: MemoryFacts<'a>,
    roots: SecondaryMap<Value, Root>,
    written: FxHashSet<(Space, Root)>,
    written_spaces: FxHashSet<Space>,
}

impl<'a> Aliases<'a> {
    pub fn new(function: &Function, facts: MemoryFacts<'a>) -> Self {
        let roots = roots(function, facts.is_kernel);
        let mut aliases = Self { facts, roots, written: FxHashSet::default(), written_spaces: FxHashSet::default() };
        for inst in function.insts() {
            for place in aliases.own_writes(function, inst) {
                aliases.written.insert((place.space, aliases.identity(&place).unwrap_or(Root::Opaque)));
                aliases.written_spaces.insert(place.space);
            }
        }
        aliases
    }

    pub fn place(&self, function: &Function, space: Space, pointer: Value, bytes: Option<u32>) -> Place {
        let (base, offset) = strip_offset(function, pointer);
        Place { space, root: self.roots[pointer], range: bytes.map(|bytes| (base, offset, bytes)) }
    }

    /// What a load reads.
    pub fn read(&self, function: &Function, inst: Value) -> Option<Place> {
        let (args, bytes) = (&function[inst].args, function.ty(inst).bytes());
        match function[inst].op {
            Op::Load(access) | Op::MaskedLoad(access) => Some(self.place(function, access.space, args[0], Some(bytes))),
            Op::Gather { access, .. } => Some(self.place(function, access.space, args[0], None)),
            _ => None,
        }
    }

    /// What may differ after an instruction. Where it synchronises, that includes what other work-items write.
    pub fn changes(&self, function: &Function, inst: Value) -> Places {
        match function[inst].op {
            Op::Barrier | Op::SubGroup(davit_ir::SubGroup::Barrier) | Op::Fence | Op::Atomic(_, Space::Global) => {
                [Space::Global, Space::Local].into_iter().map(Place::anywhere).collect()
            }
            _ => self.own_writes(function, inst),
        }
    }

    fn own_writes(&self, function: &Function, inst: Value) -> Places {
        let args = &function[inst].args;
        let (space, bytes) = match function[inst].op {
            Op::Store(access) | Op::MaskedStore(access) => (access.space, Some(function.ty(args[1]).bytes())),
            Op::Scatter { access, .. } => (access.space, None),
            Op::Copy { bytes, to: space, .. } | Op::Zero { bytes, space } => (space, Some(bytes)),
            Op::Atomic(_, space) => (space, Some(function.ty(inst).bytes())),
            Op::Call(callee) => {
                let Callee { writes_private: private, writes_shared: shared, .. } = self.facts.callees[callee];
                let spaces = [(private, Space::Private), (shared, Space::Global), (shared, Space::Local)];
                return spaces.into_iter().filter(|space| space.0).map(|space| Place::anywhere(space.1)).collect();
            }
            _ => return Places::new(),
        };
        smallvec::smallvec![self.place(function, space, args[0], bytes)]
    }

    /// The object, if it is known to overlap no other.
    fn identity(&self, place: &Place) -> Option<Root> {
        Some(place.root)
            .filter(|root| root.is_object() && (place.space != Space::Global || self.facts.distinct_buffers))
    }

    pub fn is_read_only(&self, place: &Place) -> bool {
        match self.identity(place) {
            _ if place.space == Space::Constant => true,
            _ if !self.facts.is_kernel => false,
            Some(root) => [root, Root::Opaque].iter().all(|&root| !self.written.contains(&(place.space, root))),
            None => !self.written_spaces.contains(&place.space),
        }
    }

    pub fn may_overlap(&self, a: &Place, b: &Place) -> bool {
        match (a.range, b.range) {
            _ if a.space != b.space => false,
            (Some((base, start, bytes)), Some((other, other_start, other_bytes))) if base == other => {
                (-i64::from(other_bytes) + 1..i64::from(bytes)).contains(&other_start.wrapping_sub(start))
            }
            _ => self.identity(a).zip(self.identity(b)).is_none_or(|(a, b)| a == b),
        }
    }
}

/// Whether a later instruction can tell that this one ran.
pub fn is_observable(op: Op, callees: &SecondaryMap<FunctionId, Callee>) -> bool {
    match op {
        Op::Call(callee) => callees[callee].writes_shared,
        _ => op.has_effect(),
    }
}
