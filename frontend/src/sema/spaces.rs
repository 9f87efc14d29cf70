//! Address spaces: which pointers convert to which, and the functions that ask where a generic pointer points.

use davit_ir::Space;

use super::tree::{Kind, Node};
use super::types::{Qualified, Qualifiers, Type};
use super::{Checked, Checker, Reported};
use crate::source::Span;

/// `CLK_LOCAL_MEM_FENCE` and `CLK_GLOBAL_MEM_FENCE`.
const FENCES: [u64; 2] = [1, 2];

#[derive(Clone, Copy)]
pub enum Question {
    To(Space),
    Fence,
}

impl Question {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "to_global" => Self::To(Space::Global),
            "to_local" => Self::To(Space::Local),
            "to_private" => Self::To(Space::Private),
            "get_fence" => Self::Fence,
            _ => return None,
        })
    }
}

impl Qualifiers {
    /// Whether all of the others' address space is in this one.
    pub fn encloses(self, others: Self) -> bool {
        self.space == others.space || self.space() == Space::Generic && others.space() != Space::Constant
    }
}

impl<'t> Checker<'t> {
    /// A declared pointer, which may leave its address space unsaid.
    pub(super) fn declared_pointer(&self, mut pointee: Qualified<'t>) -> Type<'t> {
        if self.session.language.has_generic_space() && !self.in_library() {
            pointee.qualifiers.space.get_or_insert(Space::Generic);
        }
        self.pointer_to(pointee)
    }

    /// The qualifiers of whichever pointee's address space encloses the other's.
    pub(super) fn wider_space(
        &mut self,
        a: &'t Qualified<'t>,
        b: &'t Qualified<'t>,
        span: Span,
    ) -> Checked<Qualifiers> {
        match (a.qualifiers, b.qualifiers) {
            (wide, narrow) | (narrow, wide) if wide.encloses(narrow) => Ok(wide),
            _ => Err(self.different_spaces(a, b, span)),
        }
    }

    pub(super) fn different_spaces(&mut self, a: &'t Qualified<'t>, b: &'t Qualified<'t>, span: Span) -> Reported {
        let (a, b) = (Type::Pointer(a), Type::Pointer(b));
        self.error(span, format!("'{a}' and '{b}' point to different address spaces"));
        self.explain_generic(&[a], &[b]);
        Reported
    }

    /// Adds a note to an error, if a generic pointer in one list stands where a private one does in the other.
    pub(super) fn explain_generic(&mut self, these: &[Type<'t>], those: &[Type<'t>]) -> bool {
        let space = |ty: &Type| ty.pointee().map(|pointee| pointee.qualifiers.space());
        let applies = these.iter().zip(those).any(|(a, b)| {
            let spaces = [space(a), space(b)];
            spaces.contains(&Some(Space::Generic)) && spaces.contains(&Some(Space::Private))
        });
        if applies {
            let advice = "a pointer with no address space is generic in OpenCL C 2.0 and later; \
                write 'private' for one to private memory, or build with -cl-std=CL1.2";
            self.note(Span::NONE, advice);
        }
        applies
    }

    pub(super) fn ask_space(&mut self, question: Question, pointer: Node<'t>, span: Span) -> Checked<Node<'t>> {
        let Some(pointee) = pointer.ty.pointee().filter(|pointee| pointee.qualifiers.space() != Space::Constant) else {
            return self.fail(span, format!("expected a generic pointer, not '{}'", pointer.ty));
        };
        let is_in = |this: &Self, pointer, space| match pointee.qualifiers.space() {
            Space::Generic => this.node(Type::BOOL, Kind::IsIn(space, pointer)),
            known => this.node(Type::BOOL, Kind::Comma(pointer, this.constant(Type::BOOL, (known == space).into()))),
        };
        let (test, [yes, no]) = match question {
            Question::Fence => (is_in(self, pointer, Space::Local), FENCES.map(|flag| self.constant(Type::UINT, flag))),
            Question::To(space) => {
                let qualifiers = Qualifiers { space: Some(space), ..pointee.qualifiers };
                let ty = self.pointer_to(Qualified { qualifiers, ..pointee });
                let (first, again) = self.twice(pointer, span)?;
                (is_in(self, first, space), [self.converted(again, ty), self.constant(ty, 0)])
            }
        };
        Ok(self.node(yes.ty, Kind::Conditional(test, yes, no)))
    }
}
