//! The checked program. Every conversion is explicit, every object is an address, and control flow is labels and jumps.

use cranelift_entity::{PrimaryMap, entity_impl};
use davit_ir::{self as ir, GlobalId};
use rustc_hash::FxHashMap;

use super::conditions::Conditions;
use super::types::{Qualified, Signature, Type};
use crate::builtins::{Intrinsic, Overload, Ty};
use crate::source::Span;
use crate::symbol::Symbol;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FunctionId(u32);
entity_impl!(FunctionId);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct LocalId(u32);
entity_impl!(LocalId);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Label(u32);
entity_impl!(Label);

#[derive(Default)]
pub struct Program<'t> {
    pub functions: PrimaryMap<FunctionId, Function<'t>>,
    pub globals: PrimaryMap<GlobalId, ir::Global>,
    /// The functions that other modules or the host can reach, directly or not.
    pub used: Vec<FunctionId>,
    /// Those at program scope, where the program is to be stepped through.
    pub variables: FxHashMap<GlobalId, Variable<'t>>,
}

pub struct Function<'t> {
    pub name: &'t str,
    pub span: Span,
    pub signature: &'t Signature<'t>,
    pub linkage: ir::Linkage,
    pub inlining: ir::Inlining,
    pub is_overloadable: bool,
    /// Whether every declaration so far was a plain `inline`, which offers other modules nothing.
    pub is_inline_only: bool,
    /// Whether its body is `extern inline` in GNU's sense, so that another may replace it.
    pub is_replaceable: bool,
    pub conditions: Option<&'t Conditions<'t>>,
    /// Whether it only stands for something that is not supported, which its name describes.
    pub is_refused: bool,
    /// The name that it links by, if that is not its own.
    pub label: Option<&'t str>,
    /// The function that it is another name for.
    pub alias: Option<&'t str>,
    pub kernel: Option<Kernel>,
    /// The built-in that it is, whose body is checked once it is known to be used.
    pub overload: Option<Overload>,
    /// For an atomic function or a fence of the library: what its atomic operations, fences and volatile accesses have.
    pub ordering: Option<ir::Ordering>,
    pub body: Option<Body<'t>>,
}

impl<'t> Function<'t> {
    /// The text of its `enable_if` conditions.
    pub fn tests(&self) -> &'t str {
        self.conditions.map_or("", |conditions| conditions.text)
    }
}

#[derive(Default)]
pub struct Kernel {
    pub params: Vec<ir::Param>,
    pub required_group_size: Option<[u64; 3]>,
    pub required_sub_group_size: Option<u16>,
    pub attributes: Vec<String>,
}

#[derive(Default)]
pub struct Body<'t> {
    /// The parameters come first.
    pub locals: PrimaryMap<LocalId, Local<'t>>,
    pub statements: Vec<Stmt<'t>>,
    pub calls: Vec<(FunctionId, Span)>,
    pub outline: Outline<'t>,
}

/// A function's blocks and variables, where the program is to be stepped through.
#[derive(Default)]
pub struct Outline<'t> {
    /// The block around each. The first is the function's own.
    pub parents: Vec<usize>,
    pub current: usize,
    pub variables: Vec<Variable<'t>>,
}

#[derive(Clone, Copy)]
pub struct Variable<'t> {
    pub name: Symbol,
    pub span: Span,
    pub block: usize,
    pub address: Kind<'t>,
    pub ty: Type<'t>,
}

#[derive(Clone, Copy)]
pub struct Local<'t> {
    pub name: Option<Symbol>,
    pub ty: Type<'t>,
    pub align: u32,
    /// For a `const` with a constant initialiser: its value or, for an aggregate, the address of a constant copy.
    pub constant: Option<Node<'t>>,
}

#[derive(Clone, Copy)]
pub enum Stmt<'t> {
    Eval(Node<'t>),
    Label(Label),
    Jump(Label),
    /// On a `bool`: to the first label if it is true.
    Branch(Node<'t>, Label, Label),
    /// The cases, then the default.
    Switch(Node<'t>, &'t [(u64, Label)], Label),
    Return(Option<Node<'t>>),
    /// Where a debugger may stop, and the [`Outline`]'s block that it is in.
    Mark(Span, usize),
}

pub type Node<'t> = &'t Expr<'t>;

pub struct Expr<'t> {
    pub kind: Kind<'t>,
    pub ty: Type<'t>,
    /// Roughly how many instructions it takes, or `u8::MAX` if it must not run unless the program says so.
    pub cost: u8,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub enum Kind<'t> {
    /// These bits in every lane of the lowered type, or nothing for `void`.
    Const(u64),
    ConstLanes(&'t [u64]),
    /// The address of a variable.
    Local(LocalId),
    Global(GlobalId),
    /// Initialises a variable, and gives its address. With no parts, the variable holds nothing.
    Initialize(LocalId, &'t [Part<'t>]),
    Load(&'t Place<'t>),
    /// Gives the value stored.
    Store(&'t Place<'t>, Node<'t>),
    Update(&'t Update<'t>),
    /// C's conversion of each lane, after which a scalar may fill a vector. A true lane of a vector becomes -1.
    Convert(Node<'t>),
    /// The same bytes, where three lanes have the size of four.
    Reinterpret(Node<'t>),
    Unary(ir::Unary, Node<'t>),
    Binary(Operation, Node<'t>, Node<'t>),
    Compare {
        op: ir::Compare,
        is_reversed: bool,
        left: Node<'t>,
        right: Node<'t>,
    },
    /// A `bool`: whether a generic pointer points into this address space.
    IsIn(ir::Space, Node<'t>),
    /// `__builtin_constant_p` in an `enable_if`, whose answer depends on the call.
    IsConstant(Node<'t>),
    /// Evaluates only the chosen operand, unless the condition is a vector.
    Conditional(Node<'t>, Node<'t>, Node<'t>),
    Concat(&'t [Node<'t>]),
    Swizzle(Node<'t>, &'t [u8]),
    Comma(Node<'t>, Node<'t>),
    /// Statements, then the value.
    Statements(&'t [Stmt<'t>], Node<'t>),
    Call(FunctionId, &'t [Node<'t>], Span),
    Intrinsic(&'t IntrinsicCall<'t>),
    /// The format, then its arguments.
    Print(&'t [Node<'t>], Span),
    /// Prints likewise, ends the work-item and fails the launch.
    Trap(&'t [Node<'t>], Span),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Plain(ir::Binary),
    /// An addition or subtraction that may fuse with a multiplication that is its operand.
    Contracted(ir::Binary),
    /// A pointer, moved this many bytes for each unit of a `long`.
    Offset(i64),
}

/// An lvalue.
#[derive(Clone, Copy)]
pub struct Place<'t> {
    pub address: Node<'t>,
    /// What is at the address.
    pub object: Qualified<'t>,
    /// The lanes of the object that are meant, if not all. The fourth lane of three may be among them.
    pub lanes: Option<&'t [u8]>,
    /// For annotations: where its expression starts, and the most alignment that the records around it allow.
    pub span: Span,
    pub most_align: u32,
}

impl<'t> Place<'t> {
    pub fn new(address: Node<'t>, object: Qualified<'t>) -> Self {
        Self { address, object, lanes: None, span: Span::NONE, most_align: u32::MAX }
    }

    pub fn ty(&self) -> Type<'t> {
        match (self.object.ty, self.lanes) {
            (Type::Number(element, _), Some(lanes)) => Type::Number(element, lanes.len() as u8),
            (ty, _) => ty,
        }
    }
}

/// A compound assignment, an increment or a decrement.
pub struct Update<'t> {
    pub place: Place<'t>,
    pub operation: Operation,
    /// The type that the operation works in.
    pub via: Type<'t>,
    pub operand: Node<'t>,
    pub gives_old_value: bool,
}

pub struct IntrinsicCall<'t> {
    pub intrinsic: Intrinsic,
    pub types: &'t [Ty],
    pub args: &'t [Node<'t>],
    pub ordering: ir::Ordering,
    pub span: Span,
}

/// One step of an initialiser. A later one overwrites an earlier one.
#[derive(Clone, Copy)]
pub enum Part<'t> {
    Zero { offset: u64, bytes: u64 },
    Value { offset: u64, value: Node<'t> },
}

impl Part<'_> {
    pub fn end(&self) -> u64 {
        match *self {
            Self::Zero { offset, bytes } => offset + bytes,
            Self::Value { offset, value } => offset + value.ty.bytes(),
        }
    }
}

impl<'t> Expr<'t> {
    pub fn new(ty: Type<'t>, kind: Kind<'t>, span: Span) -> Self {
        let sum =
            |own: u8, operands: &[Node]| operands.iter().fold(own, |cost, operand| cost.saturating_add(operand.cost));
        let cost = match kind {
            _ if ty.is_aggregate() => u8::MAX,
            Kind::Const(_) | Kind::ConstLanes(_) | Kind::Local(_) | Kind::Global(_) => 0,
            Kind::Load(place)
                if matches!(place.address.kind, Kind::Local(_)) && !place.object.qualifiers.is_volatile =>
            {
                0
            }
            Kind::Binary(operation, ..) if operation.divides() && ty.is_wide() => u8::MAX,
            Kind::Reinterpret(value) | Kind::Swizzle(value, _) => value.cost,
            Kind::Convert(value) | Kind::Unary(_, value) | Kind::IsIn(_, value) => sum(1, &[value]),
            Kind::Binary(operation, left, right) => sum(if operation.divides() { 16 } else { 1 }, &[left, right]),
            Kind::Compare { left, right, .. } => sum(1, &[left, right]),
            Kind::Conditional(condition, yes, no) => sum(1, &[condition, yes, no]),
            Kind::Concat(parts) => sum(1, parts),
            _ => u8::MAX,
        };
        Self { kind, ty, cost, span }
    }
}

impl Operation {
    pub fn divides(self) -> bool {
        use ir::Binary::*;
        matches!(self, Self::Plain(SDiv | UDiv | SRem | URem | FDiv))
    }
}
