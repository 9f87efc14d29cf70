//! Hints, traps, and questions about the machine.

use davit_ir::Space;

use super::Call;
use crate::sema::tree::{Kind, Node};
use crate::sema::types::Type;
use crate::sema::{Checked, Checker};
use crate::source::Span;

#[derive(Clone, Copy)]
pub enum Form {
    /// Its value is its first argument, as a `long`.
    Expect,
    /// Its value is its first argument.
    Identity,
    /// Its arguments are not evaluated.
    Assume,
    Prefetch,
    NontemporalLoad,
    NontemporalStore,
    Trap,
    FunctionName,
    /// What Clang gives on a machine that has no answer.
    CycleCounter,
    FrameAddress,
    RoundingMode,
}

impl Form {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "expect" | "expect_with_probability" | "unpredictable" => Self::Expect,
            "assume_aligned" | "annotation" | "launder" | "arithmetic_fence" => Self::Identity,
            "assume" | "assume_separate_storage" | "assume_dereferenceable" | "unreachable" => Self::Assume,
            "prefetch" => Self::Prefetch,
            "nontemporal_load" => Self::NontemporalLoad,
            "nontemporal_store" => Self::NontemporalStore,
            "trap" | "debugtrap" | "verbose_trap" | "abort" => Self::Trap,
            "FUNCTION" => Self::FunctionName,
            "readcyclecounter" | "readsteadycounter" => Self::CycleCounter,
            "frame_address" | "return_address" => Self::FrameAddress,
            "flt_rounds" => Self::RoundingMode,
            _ => return None,
        })
    }
}

impl<'t> Checker<'t> {
    pub(super) fn hint_form(&mut self, form: Form, call: &mut Call<'_, 't>) -> Checked<Node<'t>> {
        let Call { span, arguments, .. } = *call;
        match form {
            Form::Expect => self.first_of(arguments, span).and_then(|value| self.assigned(value, Type::LONG, span)),
            Form::Identity => self.first_of(arguments, span),
            Form::Assume => self.unevaluated(|this| this.arguments(arguments)).map(|_| self.constant(Type::Void, 0)),
            Form::Prefetch => self.first_of(arguments, span).map(|address| self.converted(address, Type::Void)),
            Form::NontemporalLoad => {
                let [pointer] = self.values(call)?;
                self.target(call, pointer, false).and_then(|place| self.load(place, span))
            }
            Form::NontemporalStore => {
                let [value, pointer] = self.values(call)?;
                let place = self.target(call, pointer, true)?;
                if !matches!(place.ty(), Type::Number(..) | Type::Pointer(_)) {
                    return self.unfit(call, "a pointer to a number or a pointer", pointer.ty);
                }
                let value = self.assigned(value, place.ty(), span)?;
                Ok(self.converted(self.stored(place, value), Type::Void))
            }
            Form::Trap => self.unevaluated(|this| this.arguments(arguments)).and_then(|_| self.trap(span)),
            Form::FunctionName => {
                let name = self.exactly::<0>(call).map(|_| self.frame.as_ref().map_or("", |frame| frame.name))?;
                self.string(name.into(), span).and_then(|text| self.load(text, span))
            }
            Form::CycleCounter => self.exactly::<0>(call).map(|_| self.constant(Type::SIZE, 0)),
            Form::FrameAddress => self.values::<1>(call).map(|_| self.constant(Type::ADDRESS, 0)),
            Form::RoundingMode => self.exactly::<0>(call).map(|_| self.constant(Type::INT, 1)),
        }
    }

    /// A signal would end the host's process, so this says where it is and fails the launch.
    pub(super) fn trap(&mut self, span: Span) -> Checked<Node<'t>> {
        self.frame(span)?.returns = true;
        let position = self.session.sources.position(span);
        let place = position.map(|at| format!("{}:{}", at.name.replace('%', "%%"), at.line)).unwrap_or_default();
        let format = format!("{place}: work-item (%lu, %lu, %lu) reached a trap\n");
        let mut args = vec![self.string(format.into(), span).and_then(|text| self.load(text, span))?];
        for dimension in 0..3 {
            args.push(self.call_builtin("get_global_id", &[self.constant(Type::UINT, dimension)], span)?);
        }
        Ok(self.node(Type::Void, Kind::Trap(self.slice(&args), span)))
    }

    /// An aggregate whose bytes are all zero.
    pub(in crate::sema) fn zeros(&mut self, ty: Type<'t>, span: Span) -> Checked<Node<'t>> {
        let (global, place) = self.unnamed_object(ty, Space::Constant);
        self.define(global, place.object, &[], span)?;
        Ok(self.node(ty, Kind::Load(self.arena.alloc(place))))
    }
}
