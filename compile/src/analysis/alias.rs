//! Which memory accesses can touch the same bytes.

use cranelift_entity::SecondaryMap;
use davit_ir::{Access, Function, FunctionId, GlobalId, Op, Scalar, Slot, Space, SubGroup, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::values::incoming_values;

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
    roots_within(function, if is_kernel { u32::MAX } else { 0 })
}

fn roots_within(function: &Function, own_params: u32) -> SecondaryMap<Value, Root> {
    let is_passed_on = |root: Root| matches!(root, Root::Argument(position) if position >= own_params);
    trace(function, |root| if is_passed_on(root) { Root::Opaque } else { root }, Root::join)
}

/// For each pointer, joins what `describe` says of all that it may come from.
pub fn trace<T: Copy + Default + PartialEq>(
    function: &Function,
    describe: impl Fn(Root) -> T,
    join: impl Fn(T, T) -> T,
) -> SecondaryMap<Value, T> {
    let incoming = incoming_values(function);
    let mut found = SecondaryMap::new();
    for (&param, position) in function.params().iter().zip(0..) {
        found[param] = describe(Root::Argument(position));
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
                Op::Const(1..) => describe(Root::Opaque),
                _ => found[*value],
            };
            let new = match inst.op {
                Op::SlotAddr(slot) => describe(Root::Slot(slot)),
                Op::GlobalAddr(global) => describe(Root::Global(global)),
                Op::PtrAdd if function[inst.args[0]].op != Op::Const(0) => of(&inst.args[0]),
                Op::Select => join(of(&inst.args[1]), of(&inst.args[2])),
                Op::Param => incoming[pointer].iter().map(of).fold(T::default(), &join),
                _ => describe(Root::Opaque),
            };
            changed |= std::mem::replace(&mut found[pointer], new) != new;
        }
        if !changed {
            return found;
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
    /// Whether it touches no memory but its own and constants.
    pub is_pure: bool,
    pub is_cold: bool,
}

/// What is known about memory beyond a function's own text.
#[derive(Clone, Copy)]
pub struct MemoryFacts<'a> {
    pub is_kernel: bool,
    /// A pointer in a later parameter, such as one that a region gets from the last, may be to any object.
    pub own_params: u32,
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
    acquiring: FxHashSet<Value>,
    written: FxHashSet<(Space, Root)>,
    written_spaces: FxHashSet<Space>,
}

/// The spaces that an access may really be to.
fn named(space: Space) -> impl Iterator<Item = Space> {
    let all = [Space::Private, Space::Local, Space::Global, Space::Constant].into_iter();
    all.filter(move |&named| named == space || space == Space::Generic && named != Space::Constant)
}

/// The space of an atomic access to shared memory. An atomic load is a volatile one.
fn atomic_space(op: Op) -> Option<Space> {
    let (Op::Atomic(_, space, _) | Op::Load(Access { space, volatile: true, .. })) = op else { return None };
    Some(space).filter(|space| !matches!(space, Space::Private | Space::Constant))
}

/// The atomic accesses whose results are used. No other can tell a work-item that something has happened.
fn acquiring_atomics(function: &Function) -> FxHashSet<Value> {
    let is_atomic = |value: &Value| atomic_space(function[*value].op).is_some();
    if !function.insts().any(|inst| is_atomic(&inst)) {
        return FxHashSet::default();
    }
    let operands = function.insts().flat_map(|inst| function[inst].args.iter().copied());
    operands.chain(function.blocks.values().flat_map(|block| block.terminator.uses())).filter(is_atomic).collect()
}

impl<'a> Aliases<'a> {
    pub fn new(function: &Function, facts: MemoryFacts<'a>) -> Self {
        let own_params = if facts.is_kernel { facts.own_params } else { 0 };
        let (roots, acquiring) = (roots_within(function, own_params), acquiring_atomics(function));
        let (written, written_spaces) = Default::default();
        let mut aliases = Self { facts, roots, acquiring, written, written_spaces };
        for inst in function.insts() {
            // The host, or another kernel, may hand over shared virtual memory while this one runs.
            let op = function[inst].op;
            let acquires = atomic_space(op).is_some_and(|it| it != Space::Local && aliases.acquiring.contains(&inst));
            let receives = acquires || matches!(op, Op::Fence(_));
            let received = receives.then_some(Place::anywhere(Space::Global));
            for place in aliases.own_writes(function, inst).into_iter().chain(received) {
                let root = aliases.identity(&place).unwrap_or(Root::Opaque);
                aliases.written.extend(named(place.space).map(|space| (space, root)));
                aliases.written_spaces.extend(named(place.space));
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
        let shared = || [Space::Global, Space::Local].into_iter().map(Place::anywhere).collect();
        match function[inst].op {
            Op::Atomic(_, Space::Generic, _) => smallvec::smallvec![Place::anywhere(Space::Generic)],
            Op::Barrier | Op::SubGroup(SubGroup::Barrier) | Op::Fence(_) | Op::Atomic(_, Space::Global, _) => shared(),
            Op::Atomic(..) | Op::Load(_) if self.acquiring.contains(&inst) => shared(),
            _ => self.own_writes(function, inst),
        }
    }

    fn own_writes(&self, function: &Function, inst: Value) -> Places {
        let args = &function[inst].args;
        let (space, bytes) = match function[inst].op {
            Op::Store(access) | Op::MaskedStore(access) => (access.space, Some(function.ty(args[1]).bytes())),
            Op::Scatter { access, .. } => (access.space, None),
            Op::Copy { bytes, to: space, .. } | Op::Zero { bytes, space } => (space, Some(bytes)),
            Op::Atomic(_, space, _) => (space, Some(function.ty(inst).bytes())),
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
        let may_be_buffer = matches!(place.space, Space::Global | Space::Generic);
        Some(place.root).filter(|root| root.is_object() && (!may_be_buffer || self.facts.distinct_buffers))
    }

    pub fn is_read_only(&self, place: &Place) -> bool {
        named(place.space).all(|space| match self.identity(place) {
            _ if space == Space::Constant => true,
            _ if !self.facts.is_kernel => false,
            Some(root) => [root, Root::Opaque].iter().all(|&root| !self.written.contains(&(space, root))),
            None => !self.written_spaces.contains(&space),
        })
    }

    pub fn may_overlap(&self, a: &Place, b: &Place) -> bool {
        match (a.range, b.range) {
            _ if a.space != b.space && ![a.space, b.space].contains(&Space::Generic) => false,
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
