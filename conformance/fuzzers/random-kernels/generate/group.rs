//! Barriers and shared memory. Between exchanges, each work-item touches only its own elements of a shared array.

use super::place::{Access, Index, Object, Ownership};
use super::types::{Kind, Ty};
use super::{Generator, Want};

pub const BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);\n";

impl Generator {
    /// Whether the whole group gets here together.
    pub fn may_wait(&self) -> bool {
        self.shape.has_barriers && self.scope.level == 0
    }

    pub fn barrier(&mut self) -> Option<String> {
        self.may_wait().then(|| BARRIER.into())
    }

    /// A stretch in which a shared array is read anywhere and written nowhere. No jump leaves it.
    pub fn exchange(&mut self) -> Option<String> {
        let array = self.object(Object::is_shared).filter(|_| self.may_wait())?;
        let Index::Own(Ownership { slots, .. }) = array.index else { return None };
        let index = Index::Any { limit: format!("lsize * {slots}"), least: self.shape.group_sizes().0 * slots };
        let opened = Object { index, access: Access::Constant, ..array };
        let (ty, name) = (self.any_type(), self.name("v"));
        let body = self.nested(|this| {
            this.scope.jumps.clear();
            this.scope.objects.retain(|object| object.text != opened.text);
            this.scope.objects.push(opened.clone());
            let Object { text, ty: from, .. } = this.part(&opened, Want { uniform: false, depth: 2 });
            let value = this.convert(text, from, ty);
            format!(
                "{ty} {name} = {value};\n{}",
                if this.budget > 0 && this.chance(50) { this.block() } else { String::new() }
            )
        });
        self.scope.objects.push(Object::private(name, ty, Access::Varying));
        Some(format!("{BARRIER}{body}{BARRIER}"))
    }

    /// One of the usual ways for a group to combine its values.
    pub fn reduction(&mut self) -> Option<String> {
        let array = self
            .object(|object| object.is_shared() && object.ty.is_integer())
            .filter(|_| self.may_wait() && self.can_repeat(8))?;
        let (ty, step) = (array.ty, self.index_type());
        let [own, above, below] = ["lid", "lid + step", "lid - step"].map(|index| array.at(index).text);
        let operator = if ty.kind == Kind::Unsigned { "+=" } else { "^=" };
        let text = match self.rng.u8(..4) {
            0 if ty.with_kind(Kind::Unsigned) == Ty::UINT => {
                let (operation, want) = (self.pick(&["max", "min", "or", "xor"]), self.want());
                let (index, value) = (self.below("lsize", 1, Want { depth: 0, ..want }), self.without_shared(ty));
                format!("{BARRIER}atomic_{operation}(&{}, {value});\n{BARRIER}", array.at(&index).text)
            }
            0 | 1 => format!(
                "for ({step} step = 1; step < lsize; step *= 2) {{\n{BARRIER}\
                 {ty} left = lid >= step ? {below} : ({ty})0;\n{BARRIER}{own} {operator} left;\n}}\n{BARRIER}"
            ),
            _ => format!(
                "{BARRIER}for ({step} step = {}; step > 0; step >>= 1) {{\n\
                 if (lid < step && lid + step < lsize) {own} {operator} {above};\n{BARRIER}}}\n",
                self.shape.group_sizes().1.next_power_of_two() / 2
            ),
        };
        Some(text)
    }

    fn without_shared(&mut self, ty: Ty) -> String {
        self.nested(|this| {
            this.scope.objects.retain(|object| !object.is_shared());
            let want = this.want();
            this.expression(ty, want)
        })
    }
}
