//! What kernels may look like, and what the host is told about them.

use davit_ir::{self as ir, Linkage, ParamKind, ParamObject, Space};

use super::attributes::add_kernel_text;
use super::declarators::Declared;
use super::specifiers::basic_type;
use super::tree::FunctionId;
use super::types::{Element, Qualifiers, Type};
use super::{Checked, Checker};
use crate::syntax::ast::{self, Declarator, SpecifierKind};

impl<'t> Checker<'t> {
    pub(super) fn declare_kernel(&mut self, id: FunctionId, declared: &Declared<'t>) -> Checked<()> {
        let function = &mut self.program.functions[id];
        let kernel = function.kernel.get_or_insert_default();
        kernel.required_group_size = declared.attributes.required_group_size.or(kernel.required_group_size);
        kernel.required_sub_group_size = declared.attributes.required_sub_group_size.or(kernel.required_sub_group_size);
        for text in &declared.attributes.kernel_text {
            add_kernel_text(&mut kernel.attributes, text.clone());
        }
        let problem = if function.signature.result != Type::Void {
            "a kernel must have void return type"
        } else if function.linkage == Linkage::Internal {
            "a kernel cannot be static"
        } else {
            return Ok(());
        };
        self.fail(declared.span, problem)
    }

    /// Checks and records the parameters of a definition, if it is a kernel's.
    pub(super) fn describe_kernel(&mut self, id: FunctionId, declared: &Declared<'t>, syntax: &[ast::TypeName]) {
        if let Some(mut kernel) = self.program.functions[id].kernel.take() {
            let params = declared.params.iter().zip(syntax);
            kernel.params = params.filter_map(|(param, syntax)| self.kernel_param(param, syntax).ok()).collect();
            self.program.functions[id].kernel = Some(kernel);
        }
    }

    fn kernel_param(&mut self, param: &Declared<'t>, syntax: &ast::TypeName) -> Checked<ir::Param> {
        let ty = param.ty.ty;
        let pointee = ty.pointee().map_or(Qualifiers::default(), |pointee| pointee.qualifiers);
        let kind = match ty {
            Type::Pointer(_) if matches!(pointee.space(), Space::Private | Space::Generic) => {
                return self.fail(
                    param.span,
                    "a kernel's pointer parameter must point to 'global', 'constant' or 'local' memory",
                );
            }
            Type::Pointer(_) => ParamKind::Pointer(pointee.space()),
            Type::Number(element, _) if element != Element::Bool => ParamKind::Value { bytes: ty.bytes() as u32 },
            Type::Complex(_) | Type::OneLane(_) | Type::BitInt(..) => ParamKind::Value { bytes: ty.bytes() as u32 },
            Type::Record(_) => ParamKind::Aggregate { bytes: ty.bytes() as u32, align: param.align() },
            Type::Image(kind, access) => ParamKind::Image(kind, access),
            Type::Sampler => ParamKind::Sampler,
            _ => return self.fail(param.span, format!("a kernel's parameter cannot have type '{ty}'")),
        };
        Ok(ir::Param {
            name: param.name.map_or("", |name| self.text(name.symbol)).into(),
            type_name: self.spelling(syntax).unwrap_or_else(|| ty.to_string()),
            kind,
            is_const: pointee.is_read_only(),
            is_volatile: pointee.is_volatile,
            is_restrict: param.ty.qualifiers.is_restrict && ty.pointee().is_some(),
            object: pointee.pipe.map(ParamObject::Pipe).or(param.ty.qualifiers.is_queue.then_some(ParamObject::Queue)),
        })
    }

    /// The type as it was written, without qualifiers, and with `uint` for `unsigned int`.
    fn spelling(&self, syntax: &ast::TypeName) -> Option<String> {
        let tagged = |keyword, tag: Option<ast::Name>| Some(format!("{keyword} {}", self.text(tag?.symbol)));
        let has_width = syntax.specifiers.iter().any(|word| matches!(word.kind, SpecifierKind::BitInt(_)));
        let base = syntax.specifiers.iter().find_map(|specifier| match specifier.kind {
            SpecifierKind::Typedef(symbol) => Some(self.text(symbol).to_owned()),
            SpecifierKind::Record(record) => {
                tagged(if record.keyword.is_union { "union" } else { "struct" }, record.tag)
            }
            SpecifierKind::Enum(list) => tagged("enum", list.tag),
            SpecifierKind::Basic(_) if !has_width => {
                basic_type(syntax.specifiers).map(|ty| if ty.is_char() { Type::CHAR } else { ty }.to_string())
            }
            _ => None,
        })?;
        let is_pointer = |level: &&Declarator| matches!(level, Declarator::Pointer { .. } | Declarator::Array { .. });
        Some(base + &"*".repeat(syntax.declarator.levels().filter(is_pointer).count()))
    }
}
