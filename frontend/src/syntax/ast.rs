//! The syntax tree of one external declaration. It lives in an arena, so no depth of nesting makes dropping it recurse.

use davit_ir::{ImageAccess, Space};

use crate::source::Span;
use crate::symbol::Symbol;

#[derive(Clone, Copy, Debug)]
pub struct Name {
    pub symbol: Symbol,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum Item<'a> {
    Declaration(&'a Declaration<'a>),
    Function(&'a FunctionDefinition<'a>),
    Asm(&'a Asm<'a>),
    /// A stray `;`.
    Empty,
}

#[derive(Clone, Copy, Debug)]
pub struct FunctionDefinition<'a> {
    pub specifiers: Specifiers<'a>,
    pub declarator: &'a Declarator<'a>,
    pub body: &'a Block<'a>,
    /// Whether the parameters' types were declared after their names, so that callers pass promoted arguments.
    pub is_old_style: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Asm<'a> {
    /// Adjacent string literals.
    pub text: &'a [Name],
    /// The outputs, the inputs, the clobbers and the labels, as far as they are given.
    pub sections: &'a [&'a [AsmOperand<'a>]],
}

/// `[name] "constraint" (value)`. A clobber has only the string, and a label only the name.
#[derive(Clone, Copy, Debug)]
pub struct AsmOperand<'a> {
    pub name: Option<Name>,
    pub constraint: &'a [Name],
    pub value: Option<&'a Expr<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub enum Declaration<'a> {
    Objects { specifiers: Specifiers<'a>, declarators: &'a [InitDeclarator<'a>] },
    StaticAssert { condition: &'a Expr<'a>, message: Option<&'a Expr<'a>> },
}

#[derive(Clone, Copy, Debug)]
pub struct InitDeclarator<'a> {
    pub declarator: &'a Declarator<'a>,
    pub initializer: Option<Initializer<'a>>,
    pub bit_width: Option<&'a Expr<'a>>,
}

/// Never empty.
pub type Specifiers<'a> = &'a [Specifier<'a>];

#[derive(Clone, Copy, Debug)]
pub struct Specifier<'a> {
    pub kind: SpecifierKind<'a>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum SpecifierKind<'a> {
    Modifier(Modifier),
    Attributes(&'a [Attribute<'a>]),
    AlignAs(Argument<'a>),
    Basic(Basic),
    /// `_BitInt`, with its width.
    BitInt(&'a Expr<'a>),
    /// Stands where a declaration names no type at all.
    ImplicitInt,
    /// `__auto_type`.
    Deduced,
    Typedef(Symbol),
    TypeOf(Argument<'a>),
    Record(&'a Record<'a>),
    Enum(&'a Enum<'a>),
}

/// A storage class, a function specifier or a qualifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Modifier {
    Typedef,
    Extern,
    Static,
    Auto,
    Register,
    Inline,
    /// `_Noreturn`, a calling convention, or whether a pointer may be null.
    Hint,
    Kernel,
    Const,
    Volatile,
    Restrict,
    Space(Space),
    Access(ImageAccess),
    Pipe,
}

/// The keywords that combine into C's own types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basic {
    Void,
    Bool,
    Char,
    Short,
    Int,
    Long,
    Int128,
    Float,
    Double,
    Signed,
    Unsigned,
    Complex,
}

#[derive(Clone, Copy, Debug)]
pub struct Attribute<'a> {
    pub name: Name,
    pub arguments: &'a [Argument<'a>],
}

#[derive(Clone, Copy, Debug)]
pub struct RecordKeyword {
    pub is_union: bool,
    /// The greatest alignment that `#pragma pack` leaves a member.
    pub pack: Option<u8>,
}

#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    pub keyword: RecordKeyword,
    pub attributes: Specifiers<'a>,
    pub tag: Option<Name>,
    pub members: Option<&'a [Declaration<'a>]>,
}

#[derive(Clone, Copy, Debug)]
pub struct Enum<'a> {
    pub attributes: Specifiers<'a>,
    pub tag: Option<Name>,
    /// The underlying type, if it is given.
    pub base: Option<Specifiers<'a>>,
    pub enumerators: Option<&'a [Enumerator<'a>]>,
}

#[derive(Clone, Copy, Debug)]
pub struct Enumerator<'a> {
    pub name: Name,
    pub value: Option<&'a Expr<'a>>,
}

/// Read from the outside in, each level derives a type from the one before, and the innermost has the name.
#[derive(Clone, Copy, Debug)]
pub enum Declarator<'a> {
    Abstract,
    Name(Name),
    Pointer {
        qualifiers: Specifiers<'a>,
        inner: &'a Declarator<'a>,
    },
    /// `^`, before a function.
    Block {
        qualifiers: Specifiers<'a>,
        inner: &'a Declarator<'a>,
    },
    Array {
        qualifiers: Specifiers<'a>,
        length: Option<&'a Expr<'a>>,
        span: Span,
        inner: &'a Declarator<'a>,
    },
    Function {
        params: &'a [TypeName<'a>],
        is_variadic: bool,
        span: Span,
        inner: &'a Declarator<'a>,
    },
    Attributed {
        attributes: &'a [Attribute<'a>],
        inner: &'a Declarator<'a>,
    },
    /// With `asm("label")`, the name that it links by.
    Labelled {
        label: &'a [Name],
        inner: &'a Declarator<'a>,
    },
}

impl<'a> Declarator<'a> {
    /// This level and those inside it.
    pub fn levels(&'a self) -> impl Iterator<Item = &'a Self> {
        std::iter::successors(Some(self), |level| match **level {
            Self::Abstract | Self::Name(_) => None,
            Self::Pointer { inner, .. }
            | Self::Block { inner, .. }
            | Self::Array { inner, .. }
            | Self::Function { inner, .. }
            | Self::Attributed { inner, .. }
            | Self::Labelled { inner, .. } => Some(inner),
        })
    }

    pub fn name(&'a self) -> Option<Name> {
        self.levels().find_map(|level| if let Self::Name(name) = level { Some(*name) } else { None })
    }

    /// The parameters of the innermost function.
    pub fn params(&'a self) -> Option<&'a [TypeName<'a>]> {
        self.levels()
            .filter_map(|level| if let Self::Function { params, .. } = level { Some(*params) } else { None })
            .last()
    }
}

/// A type name, or a parameter, whose declarator may have a name.
#[derive(Clone, Copy, Debug)]
pub struct TypeName<'a> {
    pub specifiers: Specifiers<'a>,
    pub declarator: &'a Declarator<'a>,
}

#[derive(Clone, Copy, Debug)]
pub enum Initializer<'a> {
    Expr(&'a Expr<'a>),
    List(&'a List<'a>),
}

#[derive(Clone, Copy, Debug)]
pub struct List<'a> {
    pub entries: &'a [Entry<'a>],
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    pub designators: &'a [Designator<'a>],
    pub value: Initializer<'a>,
}

#[derive(Clone, Copy, Debug)]
pub enum Designator<'a> {
    Member(Name),
    Index(Range<'a>),
}

/// One constant, or GNU's `first ... last`.
#[derive(Clone, Copy, Debug)]
pub struct Range<'a> {
    pub first: &'a Expr<'a>,
    pub last: Option<&'a Expr<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Block<'a> {
    pub statements: &'a [Stmt<'a>],
    /// Whether `FP_CONTRACT` is on.
    pub contract: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Stmt<'a> {
    pub kind: StmtKind<'a>,
    pub span: Span,
}

/// A label is a statement of its own, which stands before the one that it labels.
#[derive(Clone, Copy, Debug)]
pub enum StmtKind<'a> {
    Empty,
    Expr(&'a Expr<'a>),
    Declaration(&'a Declaration<'a>),
    Block(&'a Block<'a>),
    /// A label, then a statement.
    Labelled(&'a [Stmt<'a>; 2]),
    Attributed(Specifiers<'a>, &'a Stmt<'a>),
    If(&'a Expr<'a>, &'a Stmt<'a>, Option<&'a Stmt<'a>>),
    Loop(&'a Loop<'a>, &'a Stmt<'a>),
    DoWhile(&'a Stmt<'a>, &'a Expr<'a>),
    Switch(&'a Expr<'a>, &'a Stmt<'a>),
    Label(Name),
    /// GNU's `__label__`: names of labels that only the rest of the block sees.
    LocalLabels(&'a [Name]),
    Asm(&'a Asm<'a>),
    Case(Range<'a>),
    Default,
    Goto(Name),
    Break,
    Continue,
    Return(Option<&'a Expr<'a>>),
}

/// The head of a `for` or a `while`.
#[derive(Clone, Copy, Debug)]
pub struct Loop<'a> {
    pub start: Option<Stmt<'a>>,
    pub condition: Option<&'a Expr<'a>>,
    pub step: Option<&'a Expr<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Expr<'a> {
    pub kind: ExprKind<'a>,
    /// The token that diagnostics point at: the operator, if there is one.
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum ExprKind<'a> {
    Name(Symbol),
    Number(Symbol),
    Character(Symbol),
    /// Adjacent literals.
    String(&'a [Name]),
    Paren(&'a Expr<'a>),
    Statements(&'a Block<'a>),
    Block(&'a BlockLiteral<'a>),
    Generic(&'a Expr<'a>, &'a [Association<'a>]),
    Compound(&'a TypeName<'a>, &'a List<'a>),
    Postfix(&'a Expr<'a>, Suffix<'a>),
    Prefix(Prefix, &'a Expr<'a>),
    Measure(Measure, Argument<'a>),
    /// Also a vector literal.
    Cast(&'a TypeName<'a>, &'a Expr<'a>),
    Binary(Operator, &'a Expr<'a>, &'a Expr<'a>),
    /// GNU's `a ?: b` has no middle.
    Conditional(&'a Expr<'a>, Option<&'a Expr<'a>>, &'a Expr<'a>),
    Assign(Option<Operator>, &'a Expr<'a>, &'a Expr<'a>),
    Comma(&'a Expr<'a>, &'a Expr<'a>),
}

/// `^result (params) { body }`.
#[derive(Clone, Copy, Debug)]
pub struct BlockLiteral<'a> {
    pub result: Option<TypeName<'a>>,
    pub params: &'a [TypeName<'a>],
    pub body: &'a Block<'a>,
}

/// An arm of `_Generic`. The default has no type.
#[derive(Clone, Copy, Debug)]
pub struct Association<'a> {
    pub ty: Option<&'a TypeName<'a>>,
    pub value: &'a Expr<'a>,
}

/// Attributes and some built-ins take types.
#[derive(Clone, Copy, Debug)]
pub enum Argument<'a> {
    Expr(&'a Expr<'a>),
    Type(&'a TypeName<'a>),
}

impl Argument<'_> {
    pub fn span(self) -> Span {
        match self {
            Self::Expr(expr) => expr.span,
            Self::Type(name) => name.specifiers[0].span,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Suffix<'a> {
    Index(&'a Expr<'a>),
    Call(&'a [Argument<'a>]),
    Member(Symbol),
    Arrow(Symbol),
    /// `++` is `Add`, and `--` is `Sub`.
    Step(Operator),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prefix {
    Plus,
    Minus,
    Complement,
    Not,
    Address,
    Deref,
    Real,
    Imaginary,
    Step(Operator),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    Size,
    Alignment,
    VecStep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Mul,
    Div,
    Rem,
    Add,
    Sub,
    Shl,
    Shr,
    Lt,
    Gt,
    Le,
    Ge,
    Eq,
    Ne,
    And,
    Xor,
    Or,
    LogicalAnd,
    LogicalOr,
}

impl Operator {
    /// A greater number binds more tightly.
    pub fn precedence(self) -> u8 {
        match self {
            Self::Mul | Self::Div | Self::Rem => 10,
            Self::Add | Self::Sub => 9,
            Self::Shl | Self::Shr => 8,
            Self::Lt | Self::Gt | Self::Le | Self::Ge => 7,
            Self::Eq | Self::Ne => 6,
            Self::And => 5,
            Self::Xor => 4,
            Self::Or => 3,
            Self::LogicalAnd => 2,
            Self::LogicalOr => 1,
        }
    }
}
