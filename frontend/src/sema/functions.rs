//! Declarations and definitions of functions.

use davit_ir::{Inlining, Linkage};

use super::declarators::{Declared, Specified};
use super::scope::Binding;
use super::statements::Frame;
use super::tree::{Function, FunctionId, Kind, Stmt};
use super::types::{Signature, Type};
use super::{Checked, Checker, Reported};
use crate::limits;
use crate::source::Span;
use crate::syntax::ast::{self, Modifier, Name};

impl<'t> Function<'t> {
    pub fn new(name: &'t str, span: Span, signature: &'t Signature<'t>, linkage: Linkage) -> Self {
        Self {
            name,
            span,
            signature,
            linkage,
            inlining: Inlining::Normal,
            is_overloadable: false,
            is_inline_only: true,
            kernel: None,
            overload: None,
            body: None,
        }
    }
}

impl<'t> Checker<'t> {
    /// Gives nothing for a declaration of `printf`, which stays the built-in.
    pub(super) fn declare_function(
        &mut self,
        specified: &Specified<'t>,
        declared: &Declared<'t>,
        name: Name,
    ) -> Checked<Option<FunctionId>> {
        let Type::Function(signature) = declared.ty.ty else {
            return self.fail(name.span, "expected ';' or an initialiser, since this is not a function");
        };
        if declared.is_variadic {
            let is_printf = self.text(name.symbol) == "printf";
            return if is_printf {
                Ok(None)
            } else {
                self.fail(name.span, "variadic functions are not allowed in OpenCL")
            };
        }
        self.bind_new(name, Binding::Function)?;
        let id = self.find_function(name, signature, declared.attributes.is_overloadable)?;
        let function = &mut self.program.functions[id];
        function.is_overloadable |= declared.attributes.is_overloadable;
        function.is_inline_only &= specified.is_inline && specified.storage.is_none() && !specified.is_kernel;
        if specified.storage == Some(Modifier::Static) {
            function.linkage = Linkage::Internal;
        } else if (specified.is_inline || declared.attributes.is_weak) && function.linkage == Linkage::Exported {
            function.linkage = Linkage::Weak;
        }
        if specified.is_kernel || function.kernel.is_some() {
            self.declare_kernel(id, declared)?;
        } else if !declared.attributes.kernel_text.is_empty() {
            self.warn(name.span, format!("'{}' applies only to a kernel", declared.attributes.kernel_text[0]));
        }
        Ok(Some(id))
    }

    /// The function that an earlier declaration made, or else a new one.
    fn find_function(
        &mut self,
        name: Name,
        signature: &'t Signature<'t>,
        is_overloadable: bool,
    ) -> Checked<FunctionId> {
        let functions = &self.program.functions;
        let namesakes = self.functions.get(&name.symbol).map_or(&[][..], Vec::as_slice).iter();
        let same = namesakes.clone().find(|&&id| functions[id].signature.params == signature.params);
        let rival = || namesakes.clone().find(|&&id| !is_overloadable && !functions[id].is_overloadable);
        match same.or_else(rival) {
            Some(&id) if functions[id].signature == signature => Ok(id),
            Some(&id) => Err(self.clash("conflicting types for", name, functions[id].span)),
            None if namesakes.len() == limits::OVERLOADS => {
                self.fail(name.span, format!("a function cannot have more than {} overloads", limits::OVERLOADS))
            }
            None => {
                let function = Function::new(self.lasting_text(name.symbol), name.span, signature, Linkage::Exported);
                let id = self.program.functions.push(function);
                self.functions.entry(name.symbol).or_default().push(id);
                Ok(id)
            }
        }
    }

    pub(super) fn function_definition(&mut self, definition: &ast::FunctionDefinition) -> Checked<()> {
        let name = definition.declarator.name().ok_or(Reported)?;
        let (specified, declared) = self.function_head(definition).inspect_err(|_| self.bind_invalid(name))?;
        let id = self.declare_function(&specified, &declared, name).inspect_err(|_| self.bind_invalid(name))?;
        let id = id.ok_or_else(|| self.error(name.span, "'printf' cannot be redefined"))?;
        let function = &mut self.program.functions[id];
        let earlier = std::mem::replace(&mut function.span, name.span);
        if function.body.is_some() {
            return Err(self.clash("redefinition of", name, earlier));
        }
        self.describe_kernel(id, &declared, definition.declarator.params().unwrap_or_default());
        self.function_body(id, &declared, definition.body)
    }

    pub(super) fn function_head(
        &mut self,
        definition: &ast::FunctionDefinition,
    ) -> Checked<(Specified<'t>, Declared<'t>)> {
        let specified = self.specifiers(definition.specifiers, false)?;
        let declared = self.declarator(&specified, definition.declarator)?;
        if specified.storage == Some(Modifier::Typedef) || definition.declarator.params().is_none() {
            return self.fail(declared.span, format!("expected ';' after the declaration of a '{}'", declared.ty.ty));
        }
        Ok((specified, declared))
    }

    pub(super) fn function_body(&mut self, id: FunctionId, declared: &Declared<'t>, block: &ast::Block) -> Checked<()> {
        let function = &mut self.program.functions[id];
        if declared.attributes.is_cold {
            function.inlining = Inlining::Cold;
        }
        let (signature, frame) = (function.signature, Frame::new(function, block.contract));
        let result = Some(&signature.result).filter(|&&result| result != Type::Void);
        if let Some(ty) = signature.params.iter().chain(result).find(|ty| ty.size().is_none()) {
            return self.fail(declared.span, format!("a function's definition uses the incomplete type '{ty}'"));
        }
        self.frame = Some(frame);
        self.scoped(|this| {
            for param in &declared.params {
                if let (Ok(local), Some(name)) = (this.add_local(param.ty.ty, param.align(), param.span), param.name) {
                    _ = this.bind_object(name, Kind::Local(local), param.ty);
                }
            }
            this.statements(block.statements);
        });
        self.check_gotos();
        let body = self.frame.take().ok_or(Reported)?.body;
        let returns = body.statements.iter().any(|statement| matches!(statement, Stmt::Return(_)));
        if result.is_some() && !returns && !self.session.diagnostics.has_errors() {
            self.warn(declared.span, "non-void function does not return a value");
        }
        self.program.functions[id].body = Some(body);
        Ok(())
    }
}
