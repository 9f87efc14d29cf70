//! The compiler's remarks on one kernel, as text.

use std::cell::RefCell;
use std::collections::BTreeMap;

use davit_compile::Remark;
use davit_ir::{Function, Module, SourcePosition};

#[derive(Default)]
pub struct Remarks(RefCell<Vec<Remark>>);

impl Remarks {
    pub fn hear(&self, remarks: Vec<Remark>) {
        self.0.borrow_mut().extend(remarks);
    }

    /// Each once, in the source's order, with the weight of all its copies.
    fn lines(&self, module: &Module, kernel: &Function) -> impl Iterator<Item = (String, f32)> {
        let heading = kernel.insts().map(|inst| kernel.position(inst)).find(|it| it.is_known()).unwrap_or_default();
        let mut lines = BTreeMap::new();
        for Remark { position, weight, text } in self.0.take() {
            let is_local = position.is_known();
            let SourcePosition { file, line, column, .. } = if is_local { position } else { heading };
            let name = module.files.get(file).map_or("<source>".into(), |name| name.replace(char::is_control, "?"));
            *lines.entry((is_local, file, line, column, format!("{name}:{line}:{column}: {text}"))).or_default() +=
                weight;
        }
        lines.into_iter().map(|(key, weight)| (key.4, weight))
    }

    pub fn all(&self, module: &Module, kernel: &Function) -> String {
        self.lines(module, kernel).map(|line| line.0).collect::<Vec<_>>().join("\n")
    }

    /// The one that accounts for most time, if any does.
    pub fn chief(&self, module: &Module, kernel: &Function) -> String {
        let costly = self.lines(module, kernel).filter(|line| line.1 > 0.0);
        costly.reduce(|chief, next| if next.1 > chief.1 { next } else { chief }).unwrap_or_default().0
    }
}
