//! Helper functions, and calls of them.

use super::place::{Access, Object};
use super::types::Ty;
use super::{Generator, Scope, Want};
use crate::marked::removable;

#[derive(Clone)]
pub struct Helper {
    name: String,
    result: Ty,
    params: Vec<Param>,
    /// Whether the whole group must call it together.
    may_wait: bool,
}

#[derive(Clone, Copy)]
enum Param {
    Value { ty: Ty, is_uniform: bool },
    Pointer { ty: Ty, space: &'static str },
}

/// A helper's own loops multiply with those around its calls.
const OWN_REPEATS: usize = 6;

impl Generator {
    /// Defines a helper whose pointer parameters suit some of `targets`.
    pub fn define_helper(&mut self, targets: &[Object]) {
        let (name, result, may_wait) =
            (self.name("helper"), self.any_type(), self.shape.has_barriers && self.chance(50));
        let params: Vec<_> = (0..self.rng.usize(1..4)).map(|_| self.param(targets)).collect();
        self.scope = Scope { level: u32::from(!may_wait), repeats: OWN_REPEATS, ..Scope::default() };
        let declarations: String = params.iter().map(|&param| self.declare_param(param)).collect();
        let ids = self.declare_ids();
        let leave = format!("return {};\n", self.convert("h".into(), Ty::UINT, result));
        self.scope.jumps.push(leave);
        self.budget = self.rng.i32(1..8);
        let body = self.statements(5);
        let (want, hash) = (self.want(), self.convert("(h & 255)".into(), Ty::UINT, result));
        let value = format!("{hash} {} {}", if result.is_integer() { "^" } else { "+" }, self.expression(result, want));
        let specifier = self.pick(&["", "", "static ", "static inline ", "__attribute__((noinline)) "]);
        self.define(format!(
            "{specifier}{result} {name}({declarations}global uint *tally, int few) {{\n{ids}uint h = 1;\n{}return {value};\n}}\n",
            removable(body)
        ));
        self.helpers.push(Helper { name, result, params, may_wait });
    }

    fn param(&mut self, targets: &[Object]) -> Param {
        match (self.rng.u8(..5), self.rng.choice(targets)) {
            (0..3, Some(target)) if self.has_generic => Param::Pointer { ty: target.ty, space: "generic" },
            (0, Some(target)) => Param::Pointer { ty: target.ty, space: target.space },
            (0 | 1, _) => Param::Pointer { ty: self.any_type_or_record(), space: "private" },
            _ => Param::Value { ty: self.any_type_or_record(), is_uniform: self.chance(30) },
        }
    }

    fn declare_param(&mut self, param: Param) -> String {
        let name = self.name("x");
        let (object, text) = match param {
            Param::Value { ty, is_uniform } => {
                let access = if is_uniform { Access::Uniform(self.scope.level) } else { Access::Varying };
                (Object::private(&name, ty, access), format!("{ty} {name}, "))
            }
            Param::Pointer { ty, space } => (Object::behind(&name, space, ty), format!("{space} {ty} *{name}, ")),
        };
        self.scope.objects.push(object);
        text
    }

    pub fn call(&mut self) -> Option<String> {
        let helper = self.rng.choice(&self.helpers)?.clone();
        if helper.may_wait && !self.may_wait() || !self.can_repeat(OWN_REPEATS) {
            return None;
        }
        let mut arguments = String::new();
        for &param in &helper.params {
            let want = self.want();
            arguments += &match param {
                Param::Value { ty, is_uniform } => {
                    self.value(ty, Want { uniform: want.uniform || is_uniform, ..want }, false)
                }
                Param::Pointer { ty, space } => {
                    self.address(|object| object.ty == ty && [object.space, "generic"].contains(&space))?
                }
            };
            arguments += ", ";
        }
        let name = self.name("v");
        self.scope.objects.push(Object::private(&name, helper.result, Access::Varying));
        Some(format!("{} {name} = {}({arguments}tally, few);\n", helper.result, helper.name))
    }
}
