//! Reaches the built-in library through one-line functions of OpenCL C, which are compiled together and linked in.

use davit_ir::annotations::Position;
use davit_ir::{self as ir, FunctionId, Linkage, Value, Values};
use rustc_hash::FxHashMap;

use super::Checked;
use super::body::{Body, Operand};
use super::types::Type;
use crate::{Detail, Language, OptionSet, Options};

/// A wrapper's name is this, and its number.
const PREFIX: &str = "__davit_spirv_";

#[derive(Default)]
pub struct Wrappers {
    source: String,
    /// In checked mode each instruction has its own, which takes its position.
    known: FxHashMap<(String, Option<Position>), FunctionId>,
    positions: FxHashMap<String, Option<Position>>,
}

impl Wrappers {
    pub fn link(self, module: ir::Module, language: Language, detail: Detail) -> Checked<ir::Module> {
        let mut modules = vec![module];
        if !self.source.is_empty() {
            let options = Options::parse(&(language.to_options() + " -w"), OptionSet::Build).map(Options::internal);
            let source =
                format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#line 1 \"<built-ins>\"\n{}", self.source);
            let output = crate::compile_as(source.as_bytes(), &[], &options.map_err(|it| it.to_string())?, detail);
            let wrong =
                || format!("an instruction has operands that its built-in function does not take\n{}", output.log);
            let mut wrappers = output.unit.ok_or_else(wrong)?.module;
            // Like the library, a wrapper takes the position of its call.
            wrappers.files.clear();
            wrappers
                .functions
                .values_mut()
                .flat_map(ir::Function::positions_mut)
                .for_each(|at| *at = Default::default());
            modules.push(wrappers);
        }
        let mut module = ir::link_library(modules).map_err(|error| error.to_string())?;
        for function in module.functions.values_mut() {
            let Some(position) = self.positions.get(&function.name) else { continue };
            function.linkage = Linkage::Internal;
            if let Some(annotations) = function.annotations.as_mut().map(std::sync::Arc::make_mut) {
                annotations.notes.values_mut().for_each(|note| note.position = position.clone());
            }
        }
        Ok(module)
    }
}

impl Body<'_, '_> {
    pub fn call_library(&mut self, result: Type, name: &str, args: &[Operand]) -> Checked<Value> {
        let names: Vec<_> = (0..args.len()).map(|index| format!("x{index}")).collect();
        self.evaluate(result, &format!("{name}({})", names.join(", ")), args)
    }

    /// The value of an expression of OpenCL C, in which the arguments are `x0`, `x1` and so on.
    pub fn evaluate(&mut self, result: Type, expression: &str, args: &[Operand]) -> Checked<Value> {
        let unit = &mut *self.unit;
        let param = |(index, arg): (usize, &Operand)| Ok(format!("{} x{index}", unit.spell(arg.ty, arg.is_signed)?));
        let params = args.iter().enumerate().map(param).collect::<Checked<Vec<_>>>()?.join(", ");
        let result_name = unit.spell(result, false)?;
        let statement = match result.lanes() {
            0 => expression.into(),
            1 => format!("return {expression}"),
            _ => format!("return as_{result_name}({expression})"),
        };
        let definition = format!("({params}) {{ {statement}; }}");

        let Wrappers { source, known, positions } = &mut unit.wrappers;
        let wrapper = *known.entry((result_name.clone() + &definition, self.position.clone())).or_insert_with(|| {
            let name = format!("{PREFIX}{}", positions.len());
            *source += &format!("{result_name} {name}{definition}\n");
            positions.insert(name.clone(), self.position.clone());
            let types: Vec<_> = args.iter().map(|arg| arg.ty.lowered()).collect();
            let mut import = ir::Function::new(name, &types, result.lowered());
            import.linkage = Linkage::Imported;
            unit.module.functions.push(import)
        });
        Ok(self.call(wrapper, &args.iter().map(|arg| arg.value).collect::<Values>()))
    }
}
