//! OpenCL C to Davit's IR: [`Options::parse`], then [`compile`]. [`spirv`] is a second way to the same IR.

#![forbid(unsafe_code)]

mod builtins;
mod diagnostic;
mod element;
mod escapes;
mod lexeme;
mod limits;
mod lower;
mod migration;
mod numbers;
mod options;
mod preprocess;
mod quad;
mod sema;
mod source;
pub mod spirv;
mod symbol;
mod syntax;
mod token;

use std::panic::{AssertUnwindSafe, catch_unwind};

use corosensei::stack::DefaultStack;
use davit_ir::Module;
use davit_ir::debug::Level;

use diagnostic::Diagnostics;
pub use options::{Capability, EXTENSIONS, FEATURES, LANGUAGE_VERSIONS, Language, OptionError, OptionSet, Options};
use source::SourceMap;
use symbol::Symbols;
use token::Token;

/// A file that `#include` finds by name, before it looks on disk.
#[derive(Clone, Copy, Debug)]
pub struct Header<'a> {
    pub name: &'a str,
    pub source: &'a [u8],
}

#[derive(Debug)]
pub struct Output {
    /// Every error and warning, as text with no NUL in it.
    pub log: String,
    /// Absent when there was an error.
    pub unit: Option<Unit>,
}

/// One compiled source, not yet linked.
#[derive(Debug)]
pub struct Unit {
    pub module: Module,
    /// All that [`recompile`] needs to make the same module, in this release or any later one.
    pub preprocessed: String,
    pub language: Language,
}

/// Compiles OpenCL C. Constants are folded in the calling thread's floating-point mode, which should be the default.
pub fn compile(source: &[u8], headers: &[Header], options: &Options) -> Output {
    compile_as(source, headers, options, Detail::Plain)
}

/// How much a module tells of its source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Plain,
    /// It has [`davit_ir::annotations`] and reads only what the source reads. The preprocessed text quotes the source.
    Annotated,
    /// As if it were built with `-g`.
    Lines,
    /// As if it were built with `-g -cl-opt-disable`.
    Steps,
}

impl Detail {
    fn debug_level(self, language: Language) -> Level {
        match self {
            _ if language.is_internal => Level::None,
            Self::Steps => Level::Steps,
            Self::Plain | Self::Lines if language.debug && language.opt_disable => Level::Steps,
            _ if language.debug || self == Self::Lines => Level::Lines,
            _ => Level::None,
        }
    }
}

pub fn compile_as(source: &[u8], headers: &[Header], options: &Options, detail: Detail) -> Output {
    on_own_stack(|| {
        let mut session = Session { detail, ..Session::new(options) };
        let tokens = preprocess::program(&mut session, source, headers, options);
        session.finish(tokens, preprocess::stored::write)
    })
}

/// Compiles a [`Unit::preprocessed`] again. It reads no file and expands no macro.
pub fn recompile(preprocessed: &str) -> Output {
    recompile_as(preprocessed, Detail::Plain)
}

pub fn recompile_as(preprocessed: &str, detail: Detail) -> Output {
    if let Some(output) = spirv::recompile(preprocessed, detail) {
        return output;
    }
    on_own_stack(|| {
        let Some(options) = preprocess::stored::options(preprocessed) else {
            return failure("the stored program is damaged, or comes from a later release");
        };
        let mut session = Session { detail, ..Session::new(&options) };
        let tokens = preprocess::stored::read(&mut session, preprocessed);
        session.finish(tokens, |_, _| Some(preprocessed.to_owned()))
    })
}

/// What every stage of one compilation shares.
struct Session {
    language: Language,
    detail: Detail,
    symbols: Symbols,
    sources: SourceMap,
    diagnostics: Diagnostics,
    /// Semantic analysis answers `__has_builtin` and `__has_attribute` for the preprocessor, which knows nothing of it.
    is_builtin: fn(&str) -> bool,
    is_attribute: fn(&str) -> bool,
}

impl Session {
    fn new(options: &Options) -> Self {
        Self {
            language: options.language(),
            detail: Detail::Plain,
            symbols: Symbols::default(),
            sources: SourceMap::default(),
            diagnostics: Diagnostics::new(options.warnings),
            is_builtin: sema::is_builtin,
            is_attribute: sema::is_attribute,
        }
    }

    fn debug_level(&self) -> Level {
        self.detail.debug_level(self.language)
    }

    fn finish(mut self, tokens: Vec<Token>, store: impl FnOnce(&Self, &[Token]) -> Option<String>) -> Output {
        let mut unit = None;
        if !self.diagnostics.has_errors() {
            let Some(preprocessed) = store(&self, &tokens) else {
                return failure(&format!("the preprocessed program is larger than {} MiB", limits::STORED_BYTES >> 20));
            };
            let translate = if self.language.is_legacy { migration::translate } else { translate };
            let module = translate(&mut self, &tokens);
            unit = module.map(|module| Unit { module, preprocessed, language: self.language });
        }
        Output { log: self.diagnostics.render(&self.sources, &self.symbols), unit }
    }
}

fn translate(session: &mut Session, tokens: &[Token]) -> Option<Module> {
    let arena = bumpalo::Bump::new();
    let (program, session) = sema::check(session, tokens, &arena)?;
    let mut module = lower::lower(program, session);
    module.may_reassociate = session.language.unsafe_math && !session.language.is_legacy;
    for kernel in &mut module.kernels {
        kernel.flushes_denormals = session.language.denorms_are_zero;
        kernel.allows_partial_groups = session.language.allows_partial_groups();
    }
    Some(module)
}

/// The front end recurses as deeply as its limits allow, and the caller's stack may be small.
fn on_own_stack(work: impl FnOnce() -> Output) -> Output {
    let stack = match DefaultStack::new(limits::STACK_BYTES) {
        Ok(stack) => stack,
        Err(error) => return failure(&format!("cannot reserve the compiler's stack: {error}")),
    };
    corosensei::on_stack(stack, || catch_unwind(AssertUnwindSafe(work))).unwrap_or_else(|panic| {
        let reason = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        failure(&format!("internal compiler error: {}", reason.unwrap_or("no reason given")))
    })
}

fn failure(reason: &str) -> Output {
    Output { log: format!("fatal error: {}\n", reason.replace('\0', " ")), unit: None }
}
