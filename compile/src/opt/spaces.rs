//! Finds the space that each generic pointer is really in, so that its accesses cost no more than named ones.

use std::ops::BitOr;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use davit_ir::{Access, Builder, Function, Global, GlobalId, Kernel, Op, ParamKind, Space, Type, Value};

use super::rewrite::rewrite;
use crate::analysis::alias::{Root, trace};

/// The spaces that a pointer may be in. A null pointer is in none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spaces(u8);

impl Spaces {
    /// Stands for wherever a pointer from memory, an integer or a call may be, until that is known.
    const UNTRACED: Self = Self::of(Space::Generic);
    const ANY: Self = Self(Self::of(Space::Private).0 | Self::of(Space::Local).0 | Self::of(Space::Global).0);

    const fn of(space: Space) -> Self {
        Self(1 << space as u8)
    }

    pub fn of_arguments(kernel: &Kernel) -> Vec<Self> {
        let of_kind = |kind| match kind {
            ParamKind::Pointer(space) => Self::of(space),
            ParamKind::Aggregate { .. } => Self::of(Space::Private),
            ParamKind::Image(..) => Self::of(Space::Constant),
            ParamKind::Value { .. } | ParamKind::Sampler => Self::UNTRACED,
        };
        kernel.params.iter().map(|param| of_kind(param.kind)).collect()
    }

    fn has(self, space: Space) -> bool {
        self.0 & Self::of(space).0 != 0
    }

    fn narrowest(self) -> Space {
        let named = [Space::Global, Space::Local, Space::Private, Space::Constant];
        named.into_iter().find(|&space| self | Self::of(space) == Self::of(space)).unwrap_or(Space::Generic)
    }
}

impl BitOr for Spaces {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// What is known of a function's pointers before it is read.
#[derive(Clone, Copy)]
pub struct Origins<'a> {
    pub is_kernel: bool,
    /// An argument that is not listed may be anywhere.
    pub arguments: &'a [Spaces],
    pub globals: &'a PrimaryMap<GlobalId, Global>,
}

pub struct Inference {
    traced: SecondaryMap<Value, Spaces>,
    untraced: Spaces,
}

impl Inference {
    pub fn new(function: &Function, origins: Origins) -> Self {
        let of_root = |root| match root {
            Root::Argument(position) => origins.arguments.get(position as usize).copied().unwrap_or(Spaces::ANY),
            Root::Slot(_) => Spaces::of(Space::Private),
            Root::Global(global) => Spaces::of(origins.globals[global].space),
            Root::None | Root::Several | Root::Opaque => Spaces::UNTRACED,
        };
        let traced = trace(function, of_root, Spaces::bitor);
        // Private and local addresses are born in the launch, so a kernel can get back only those that it lets go.
        let released = function.insts().flat_map(|inst| released_operands(function, inst));
        let released = released.fold(Spaces::of(Space::Global), |all, &pointer| all | traced[pointer]);
        Self { untraced: if origins.is_kernel { Spaces(released.0 & Spaces::ANY.0) } else { Spaces::ANY }, traced }
    }

    pub fn of(&self, function: &Function, pointer: Value) -> Spaces {
        let is_number = matches!(function[pointer].op, Op::Const(1..));
        match if is_number { Spaces::UNTRACED } else { self.traced[pointer] } {
            spaces if spaces.has(Space::Generic) => Spaces(spaces.0 & !Spaces::UNTRACED.0) | self.untraced,
            spaces => spaces,
        }
    }

    /// Names each generic access's space where it has only one. Returns whether any [`Op::IsIn`] was answered.
    pub fn apply(&self, function: &mut Function) -> bool {
        let mut has_answered = false;
        rewrite(function, |editor, inst| {
            let function = &mut *editor.function;
            let mut op = function[inst].op;
            if let Op::IsIn(space) = op {
                let spaces = self.of(function, function[inst].args[0]);
                let is_in = spaces.narrowest() == space;
                let is_known = is_in || !spaces.has(space);
                has_answered |= is_known;
                return is_known.then(|| editor.constant(Type::BOOL, is_in.into()));
            }
            for (space, &pointer) in spaces_mut(&mut op).zip(&function[inst].args) {
                if *space == Space::Generic {
                    *space = self.of(function, pointer).narrowest();
                }
            }
            function[inst].op = op;
            None
        });
        has_answered
    }
}

/// As [`Inference::apply`].
pub fn run(function: &mut Function, origins: Origins) -> bool {
    has_generic(function) && Inference::new(function, origins).apply(function)
}

pub fn has_generic(function: &Function) -> bool {
    let is_generic = |mut op| matches!(op, Op::IsIn(_)) || spaces_mut(&mut op).any(|space| *space == Space::Generic);
    function.insts().any(|inst| is_generic(function[inst].op))
}

/// The space of each of a work-item's instruction's leading operands that it accesses memory through.
fn spaces_mut(op: &mut Op) -> impl Iterator<Item = &mut Space> {
    let spaces = match op {
        Op::Load(Access { space, .. })
        | Op::Store(Access { space, .. })
        | Op::Zero { space, .. }
        | Op::Atomic(_, space, _) => [Some(space), None],
        Op::Copy { to, from, .. } => [Some(to), Some(from)],
        _ => [None, None],
    };
    spaces.into_iter().flatten()
}

/// The operands that cannot be traced any further.
fn released_operands(function: &Function, inst: Value) -> &[Value] {
    let (mut op, args) = (function[inst].op, &function[inst].args);
    match op {
        Op::PtrAdd | Op::Select | Op::Compare(_) | Op::IsIn(_) | Op::Prefetch | Op::Print => &[],
        _ => &args[spaces_mut(&mut op).count()..],
    }
}
