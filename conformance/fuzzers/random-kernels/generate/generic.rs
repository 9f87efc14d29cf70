//! Generic pointers and program-scope variables.

use super::Generator;
use super::place::{Access, Object};
use super::types::Ty;

impl Generator {
    /// A generic pointer that may be to shared memory, and so is used at once.
    pub fn brief_pointer(&mut self) -> Option<String> {
        self.nested(|this| {
            let (declaration, name) = this.generic_pointer(|_| true)?;
            let pointee = this.scope.objects.last()?.clone();
            let uses: String = (0..this.rng.u8(1..4)).filter_map(|_| this.assignment()).collect();
            let space = this.pick(&["global", "local", "private"]);
            Some(format!("{{\n{declaration}{uses}{}h += to_{space}({name}) != 0;\n}}\n", this.observe(&pointee)))
        })
    }

    pub fn lasting_pointer(&mut self) -> Option<String> {
        Some(self.generic_pointer(|object| !object.is_shared())?.0)
    }

    /// Declares a pointer to one of two objects, in any spaces. Also gives its name.
    fn generic_pointer(&mut self, accepts: impl Fn(&Object) -> bool) -> Option<(String, String)> {
        let accepts = |object: &Object| object.access == Access::Varying && accepts(object);
        let ty = self.object(accepts).filter(|_| self.has_generic)?.ty;
        let mut address = || Some(format!("({ty} *){}", self.address(|object| object.ty == ty && accepts(object))?));
        let (first, second, name, want) = (address()?, address()?, self.name("p"), self.want());
        let condition = self.condition(want);
        let text = match self.rng.u8(..6) {
            0 => format!("{ty} *{name} = {first};\nif ({condition}) {{\nh++;\n{name} = {second};\n}}\n"),
            1 => format!("{ty} *{name}s[] = {{{first}, {second}}}, *{name} = {name}s[({condition}) != 0];\n"),
            2 => format!("{ty} *{name} = ({ty} *)({condition} ? (ulong){first} : (ulong){second});\n"),
            3 => self.through_a_variable(ty, &name, &format!("{condition} ? {first} : {second}")),
            _ => format!("{ty} *{name} = {condition} ? {first} : {second};\n"),
        };
        self.scope.objects.push(Object::behind(&name, "generic", ty));
        Some((text, name))
    }

    /// The compiler cannot tell that the pointer that is read is the one that was written.
    fn through_a_variable(&mut self, ty: Ty, name: &str, pointer: &str) -> String {
        self.define(format!("void *global stash[{}];\n", self.shape.items()));
        format!("stash[id] = {pointer};\n{ty} *{name} = stash[id + few / 100];\n")
    }

    /// Defines a program-scope array, and gives a name for it: its own, or that of a variable that points to it.
    pub fn program_variable(&mut self, ty: Ty, length: usize) -> String {
        let name = self.name("kept");
        let has_values = ty != self.record() && self.chance(60);
        let values = has_values.then(|| format!(" = {{{}}}", self.list(length.min(5), |this| this.constant(ty))));
        let specifier = self.pick(&["global ", "", "static "]);
        self.define(format!("{specifier}{ty} {name}[{length}]{};\n", values.unwrap_or_default()));
        if self.chance(70) {
            return name;
        }
        self.define(format!("global {ty} *global at_{name} = {name};\n"));
        format!("at_{name}")
    }
}
