//! The attributes that pragmas give to declarations.

use davit_ir::Linkage;
use rustc_hash::FxHashMap;

use super::attributes::{Attributes, add_kernel_text};
use super::declarators::Declared;
use super::scope::Binding;
use super::tree::FunctionId;
use super::types::Type;
use super::{Checked, Checker};
use crate::symbol::{Symbol, Symbols};
use crate::syntax::ast::Name;
use crate::token::{Pragma, Token, TokenKind};

#[derive(Default)]
pub struct Pragmas {
    /// What `#pragma clang attribute` has in force.
    pub for_functions: Attributes,
    by_name: FxHashMap<Symbol, Linking>,
}

/// What `#pragma weak` and `#pragma redefine_extname` say about a name, wherever they stand.
#[derive(Default)]
struct Linking {
    is_weak: bool,
    label: Option<Symbol>,
    aliases: Vec<Name>,
}

impl Pragmas {
    pub fn new(tokens: &[Token], symbols: &mut Symbols) -> Self {
        let mut by_name = FxHashMap::<Symbol, Linking>::default();
        for token in tokens {
            let TokenKind::Pragma(pragma @ (Pragma::Weak | Pragma::Rename)) = token.kind else { continue };
            let text = symbols.text(token.symbol).to_owned();
            match (pragma, &text.split(' ').map(|name| symbols.intern(name)).collect::<Vec<_>>()[..]) {
                (Pragma::Weak, &[name]) => by_name.entry(name).or_default().is_weak = true,
                (Pragma::Weak, &[symbol, target]) => {
                    by_name.entry(target).or_default().aliases.push(Name { symbol, span: token.span });
                }
                (_, &[name, label]) => by_name.entry(name).or_default().label = Some(label),
                _ => {}
            }
        }
        Self { for_functions: Attributes::default(), by_name }
    }

    pub fn apply(&self, Declared { ty, name, attributes, .. }: &mut Declared) {
        if let Some(linking) = name.and_then(|name| self.by_name.get(&name.symbol)) {
            attributes.is_weak |= linking.is_weak;
            attributes.label = attributes.label.or(linking.label);
        }
        if let Type::Function(_) = ty.ty {
            let given = &self.for_functions;
            attributes.is_overloadable |= given.is_overloadable;
            attributes.is_cold |= given.is_cold;
            attributes.is_weak |= given.is_weak;
            attributes.is_gnu_inline |= given.is_gnu_inline;
            attributes.required_group_size = given.required_group_size.or(attributes.required_group_size);
            attributes.required_sub_group_size = given.required_sub_group_size.or(attributes.required_sub_group_size);
            given.kernel_text.iter().for_each(|text| add_kernel_text(&mut attributes.kernel_text, text.clone()));
        }
    }
}

impl Checker<'_> {
    /// The weak aliases of a name, the first time that it is declared at file scope.
    pub(super) fn take_aliases(&mut self, name: Name) -> Vec<Name> {
        let is_external = self.scopes.is_file_scope() && !self.in_library();
        let linking = self.pragmas.by_name.get_mut(&name.symbol).filter(|_| is_external);
        linking.map(|linking| std::mem::take(&mut linking.aliases)).unwrap_or_default()
    }

    pub(super) fn declare_aliases(&mut self, name: Name, target: FunctionId) -> Checked<()> {
        let (text, signature) = (self.program.functions[target].name, self.program.functions[target].signature);
        for alias in self.take_aliases(name) {
            self.bind_new(alias, Binding::Function)?;
            let id = self.find_function(alias, signature, false, None)?;
            let function = &mut self.program.functions[id];
            (function.alias, function.linkage, function.is_inline_only) = (Some(text), Linkage::Weak, false);
        }
        Ok(())
    }
}
