//! Declarations and definitions of functions.

use davit_ir::{Inlining, Linkage};
use rustc_hash::FxHashMap;

use super::conditions::Conditions;
use super::declarators::{Declared, Prototype};
use super::scope::Binding;
use super::specifiers::Specified;
use super::statements::Frame;
use super::tree::{Function, FunctionId, Kind, Node, Place, Stmt};
use super::types::{Element, Signature, Type};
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
            is_replaceable: false,
            conditions: None,
            is_refused: false,
            label: None,
            alias: None,
            kernel: None,
            overload: None,
            ordering: None,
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
        let id = self.find_function(name, signature, declared.attributes.is_overloadable, declared.conditions)?;
        let [label, alias] =
            [declared.attributes.label, declared.attributes.alias].map(|it| Some(self.arena_text(it?)));
        let function = &mut self.program.functions[id];
        (function.label, function.alias) = (label.or(function.label), alias.or(function.alias));
        function.is_overloadable |= declared.attributes.is_overloadable;
        // In GNU's sense, a plain `inline` is the definition that other units get.
        let is_inline_only = specified.storage.is_none() && !declared.attributes.is_gnu_inline;
        function.is_inline_only &= specified.is_inline && is_inline_only && !specified.is_kernel;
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
        self.declare_aliases(name, id)?;
        Ok(Some(id))
    }

    /// The function that an earlier declaration made, or else a new one.
    pub(super) fn find_function(
        &mut self,
        name: Name,
        signature: &'t Signature<'t>,
        is_overloadable: bool,
        conditions: Option<&'t Conditions<'t>>,
    ) -> Checked<FunctionId> {
        let functions = &self.program.functions;
        let namesakes = self.functions.get(&name.symbol).map_or(&[][..], Vec::as_slice).iter();
        let tests = conditions.map_or("", |conditions| conditions.text);
        let same = namesakes.clone().find(|&&id| {
            functions[id].signature.params == signature.params && (!is_overloadable || functions[id].tests() == tests)
        });
        let rival = || namesakes.clone().find(|&&id| !is_overloadable && !functions[id].is_overloadable);
        match same.or_else(rival) {
            Some(&id) if Type::Function(functions[id].signature).is_compatible(Type::Function(signature)) => Ok(id),
            Some(&id) => {
                let Function { span, signature: earlier, .. } = functions[id];
                self.clash("conflicting types for", name, span);
                let [these, those] = [signature, earlier].map(|it| [&[it.result], it.params].concat());
                self.explain_generic(&these, &those);
                Err(Reported)
            }
            None if namesakes.len() == limits::OVERLOADS => {
                self.fail(name.span, format!("a function cannot have more than {} overloads", limits::OVERLOADS))
            }
            None => {
                let function = Function::new(self.arena_text(name.symbol), name.span, signature, Linkage::Exported);
                let id = self.program.functions.push(Function { conditions, ..function });
                self.functions.entry(name.symbol).or_default().push(id);
                Ok(id)
            }
        }
    }

    pub(super) fn function_definition(&mut self, definition: &ast::FunctionDefinition) -> Checked<()> {
        let name = definition.declarator.name().ok_or(Reported)?;
        let (specified, mut declared) = self.function_head(definition).inspect_err(|_| self.bind_invalid(name))?;
        if definition.is_old_style && !specified.is_kernel {
            declared.ty.ty = self.old_style_type(name, declared.ty.ty);
        }
        let id = self.declare_function(&specified, &declared, name).inspect_err(|_| self.bind_invalid(name))?;
        let id = id.ok_or_else(|| self.error(name.span, "'printf' cannot be redefined"))?;
        let function = &mut self.program.functions[id];
        let earlier = std::mem::replace(&mut function.span, name.span);
        let is_replaceable =
            declared.attributes.is_gnu_inline && specified.is_inline && specified.storage == Some(Modifier::Extern);
        let replaces = std::mem::replace(&mut function.is_replaceable, is_replaceable);
        if replaces && function.linkage == Linkage::Weak && !specified.is_inline && !declared.attributes.is_weak {
            function.linkage = Linkage::Exported;
        } else if function.body.is_some() && !replaces {
            return Err(self.clash("redefinition of", name, earlier));
        }
        self.describe_kernel(id, &declared, definition.declarator.params().unwrap_or_default());
        self.function_body(id, &declared, definition.body)
    }

    /// An old-style definition takes promoted arguments, unless a prototype has given it exactly its own types.
    fn old_style_type(&self, name: Name, ty: Type<'t>) -> Type<'t> {
        let mut namesakes = self.functions.get(&name.symbol).into_iter().flatten();
        let Type::Function(signature) = ty else { return ty };
        if namesakes.any(|&id| self.program.functions[id].signature == signature) {
            return ty;
        }
        let params = self.arena.alloc_slice_fill_iter(signature.params.iter().map(|&param| match param {
            Type::Number(Element::Float, 1) => Type::DOUBLE,
            Type::Number(element, 1) => Type::Number(element.promoted(), 1),
            other => other,
        }));
        Type::Function(self.arena.alloc(Signature { params, ..*signature }))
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
        let frame =
            self.finish_frame((&declared.params, &declared.prototype), signature.params, block, declared.span)?;
        self.program.functions[id].body = Some(frame.body);
        Ok(())
    }

    /// Checks a body in the frame that has been made for it, which it then takes away.
    pub(super) fn finish_frame(
        &mut self,
        (params, prototype): (&[Declared<'t>], &Prototype<'t>),
        passed: &[Type<'t>],
        block: &ast::Block,
        span: Span,
    ) -> Checked<Frame<'t>> {
        self.scoped(|this| {
            prototype.enumerators.iter().for_each(|&(name, span, it)| this.scopes.names.bind(name, span, it));
            prototype.tags.iter().for_each(|&(name, span, tag)| this.scopes.tags.bind(name, span, tag));
            _ = this.bind_params(params, passed);
            this.statements(block.statements);
        });
        self.check_gotos();
        let mut frame = self.frame.take().ok_or(Reported)?;
        if let Some(heap) = frame.heap.take() {
            frame.body.statements.insert(0, self.empty_heap(heap));
        }
        if frame.result.is_some_and(|ty| ty != Type::Void) && !frame.returns && !self.session.diagnostics.has_errors() {
            self.warn(span, "non-void function does not return a value");
        }
        Ok(frame)
    }

    fn bind_params(&mut self, params: &[Declared<'t>], passed: &[Type<'t>]) -> Checked<()> {
        let mut locals = Vec::new();
        for (param, &passed) in params.iter().zip(passed) {
            // The library's text has no say in its signatures.
            let ty = if self.in_library() { param.ty.ty } else { passed };
            locals.push((self.add_local(ty, param.align().max(ty.align()), param.span)?, ty));
        }
        for (param, (local, passed)) in params.iter().zip(locals) {
            let Some(name) = param.name else { continue };
            let mut address = Kind::Local(local);
            if passed != param.ty.ty {
                let argument = self.load(Place::new(self.node(Type::ADDRESS, address), passed.into()), name.span)?;
                let own = self.unnamed_local(param.ty.ty, name.span)?;
                self.emit(Stmt::Eval(self.node(own.ty(), Kind::Store(own, self.converted(argument, own.ty())))));
                address = own.address.kind;
            }
            _ = self.bind_object(name, address, param.ty);
        }
        Ok(())
    }

    /// Gives a function a body that only makes one call, with the same arguments.
    pub(super) fn forward(
        &mut self,
        id: FunctionId,
        call: impl FnOnce(&mut Self, &[Node<'t>]) -> Checked<Node<'t>>,
    ) -> Checked<()> {
        let Function { span, signature, .. } = self.program.functions[id];
        self.frame = Some(Frame::new(&self.program.functions[id], false));
        let mut args = Vec::new();
        for &ty in signature.params {
            args.push(self.unnamed_local(ty, span).and_then(|param| self.load(*param, span))?);
        }
        let result = call(self, &args)?;
        self.emit(if result.ty == Type::Void { Stmt::Eval(result) } else { Stmt::Return(Some(result)) });
        self.program.functions[id].body = Some(self.frame.take().ok_or(Reported)?.body);
        Ok(())
    }

    /// Defines each function whose `alias` or label names another function that this source defines.
    pub(super) fn resolve_aliases(&mut self) {
        let functions = &self.program.functions;
        let undefined = functions.iter().filter(|(_, function)| function.body.is_none());
        let waiting: Vec<_> = undefined.filter_map(|(id, it)| Some((id, it.alias.or(it.label)?))).collect();
        if waiting.is_empty() {
            return;
        }
        let defined =
            functions.iter().filter(|(_, it)| (it.body.is_some() || it.alias.is_some()) && !it.is_overloadable);
        let defined: FxHashMap<_, _> = defined.map(|(id, it)| (it.label.unwrap_or(it.name), id)).collect();
        for (id, name) in waiting {
            let Function { span, signature, alias, .. } = self.program.functions[id];
            match defined.get(name) {
                Some(&target) if self.program.functions[target].signature == signature => {
                    _ = self.forward(id, |this, args| this.call_function(target, args, &[span]));
                    if alias.is_none() {
                        self.program.functions[id].linkage = Linkage::Internal;
                    }
                }
                None if alias.is_none() => {}
                _ => _ = self.error(span, format!("no function '{name}' of this type is defined here")),
            }
        }
    }
}
