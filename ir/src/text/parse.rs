//! Parses the text form. The result is not verified.

use std::str::FromStr;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::names::{Named, PLAIN_OPS};
use super::tokens::{ParseError, Parsed, Tokens, unquote_text};
use crate::{
    Access, Block, Edge, FileId, Function, FunctionId, Global, Inlining, Inst, Kernel, Linkage, Module, Op, Ordering,
    Param, ParamKind, ParamObject, Relocation, Scalar, Slot, SourcePosition, Space, Terminator, Type, Value, Values,
};

impl FromStr for Module {
    type Err = ParseError;

    fn from_str(text: &str) -> Parsed<Self> {
        let mut tokens = Tokens::new(text);
        let symbols = Symbols::find(tokens.clone())?;
        let mut module = Self::default();
        loop {
            tokens.skip_blank_lines();
            let linkage = tokens.accept(Linkage::from_name).unwrap_or(Linkage::Internal);
            match tokens.next() {
                "function" => _ = module.functions.push(function(&mut tokens, &symbols, linkage)?),
                "global" => _ = module.globals.push(global(&mut tokens, &symbols, linkage)?),
                "kernel" => module.kernels.push(kernel(&mut tokens, &symbols, &module)?),
                "file" => _ = module.files.push(tokens.string()?),
                "" => return Ok(module),
                other => return tokens.error(format!("expected a function, global or kernel, found {other:?}")),
            }
        }
    }
}

impl FromStr for Function {
    type Err = ParseError;

    fn from_str(text: &str) -> Parsed<Self> {
        let mut functions = text.parse::<Module>()?.functions.into_iter();
        match (functions.next(), functions.next()) {
            (Some((_, function)), None) => Ok(function),
            _ => Tokens::new(text).error("expected exactly one function"),
        }
    }
}

type SymbolTable = FxHashMap<(String, Option<usize>), usize>;

#[derive(Default)]
struct Symbols {
    functions: SymbolTable,
    globals: SymbolTable,
}

impl Symbols {
    /// Numbers every definition, since a use may come first.
    fn find(mut tokens: Tokens) -> Parsed<Self> {
        let mut symbols = Self::default();
        loop {
            let table = match (tokens.next(), tokens.peek()) {
                ("function", "@") => &mut symbols.functions,
                ("global", "@") => &mut symbols.globals,
                ("", _) => return Ok(symbols),
                _ => continue,
            };
            if table.insert(tokens.symbol()?, table.len()).is_some() {
                return tokens.error("the symbol is defined twice");
            }
        }
    }
}

fn reference<Id: EntityRef>(tokens: &mut Tokens, table: &SymbolTable) -> Parsed<Id> {
    let symbol = tokens.symbol()?;
    match table.get(&symbol).copied().or_else(|| symbol.0.parse().ok()) {
        Some(index) => Ok(Id::new(index)),
        None => tokens.error(format!("@{} is not defined", symbol.0)),
    }
}

fn size_and_alignment<T: FromStr>(tokens: &mut Tokens) -> Parsed<(T, u32)> {
    let bytes = tokens.number()?;
    tokens.expect("align")?;
    Ok((bytes, tokens.number()?))
}

fn global(tokens: &mut Tokens, symbols: &Symbols, linkage: Linkage) -> Parsed<Global> {
    let (name, _) = tokens.symbol()?;
    tokens.expect(":")?;
    let space = tokens.named("an address space")?;
    let (bytes, align) = size_and_alignment(tokens)?;
    let data = if tokens.eat("=") { tokens.bytes()? } else { Vec::new() };
    let mut relocations = Vec::new();
    while tokens.eat(",") {
        let offset = tokens.number()?;
        tokens.expect(":")?;
        relocations.push(Relocation { offset, target: reference(tokens, &symbols.globals)?, addend: tokens.number()? });
    }
    Ok(Global { name, linkage, space, bytes, align, data, relocations })
}

fn kernel(tokens: &mut Tokens, symbols: &Symbols, module: &Module) -> Parsed<Kernel> {
    let id: FunctionId = reference(tokens, &symbols.functions)?;
    let Some(function) = module.functions.get(id) else { return tokens.error("a kernel must follow its function") };
    let name = tokens.accept(unquote_text).unwrap_or_else(|| function.name.clone());
    let required_group_size =
        if tokens.eat("group") { Some([tokens.number()?, tokens.number()?, tokens.number()?]) } else { None };
    let flushes_denormals = tokens.eat("flush");
    let allows_partial_groups = tokens.eat("partial");
    let attributes = if tokens.eat("attributes") { tokens.string()? } else { String::new() };
    let mut params = Vec::new();
    if tokens.eat("{") {
        tokens.skip_blank_lines();
        while !tokens.eat("}") {
            params.push(param(tokens)?);
            tokens.skip_blank_lines();
        }
    } else {
        params.extend(function.params().iter().map(|&value| plain_param(value, function.ty(value))));
    }
    Ok(Kernel { name, function: id, params, required_group_size, flushes_denormals, allows_partial_groups, attributes })
}

fn plain_param(value: Value, ty: Type) -> Param {
    let bytes = ty.bytes().next_power_of_two();
    let kind = if ty == Type::PTR { ParamKind::Pointer(Space::Global) } else { ParamKind::Value { bytes } };
    Param { name: value.to_string(), type_name: ty.to_string(), ..Param::unnamed(kind) }
}

fn param(tokens: &mut Tokens) -> Parsed<Param> {
    let (name, type_name) = (tokens.string()?, tokens.string()?);
    let kind = match tokens.word()? {
        "value" => ParamKind::Value { bytes: tokens.number()? },
        "aggregate" => size_and_alignment(tokens).map(|(bytes, align)| ParamKind::Aggregate { bytes, align })?,
        "pointer" => ParamKind::Pointer(tokens.named("an address space")?),
        "image" => ParamKind::Image(tokens.named("an image's kind")?, tokens.named("an image's access")?),
        "sampler" => ParamKind::Sampler,
        other => return tokens.error(format!("{other:?} is no kind of parameter")),
    };
    let [is_const, is_volatile, is_restrict] = ["const", "volatile", "restrict"].map(|word| tokens.eat(word));
    let pipe = tokens.eat("pipe").then(|| tokens.named("a pipe's access")).transpose()?;
    let object = pipe.map(ParamObject::Pipe).or(tokens.eat("queue").then_some(ParamObject::Queue));
    Ok(Param { name, type_name, kind, is_const, is_volatile, is_restrict, object })
}

fn function(tokens: &mut Tokens, symbols: &Symbols, linkage: Linkage) -> Parsed<Function> {
    let mut function = Function::new(tokens.symbol()?.0, &[], Type::VOID);
    function.linkage = linkage;
    let mut body = Body { tokens, symbols, function, values: Names::default(), blocks: Names::default() };
    body.signature()?;
    if linkage != Linkage::Imported {
        body.blocks()?;
    }
    body.values.check_defined()?;
    body.blocks.check_defined()?;
    Ok(body.function)
}

/// What each name stands for, and where it was first used if it still awaits its definition.
struct Names<'a, Id>(FxHashMap<&'a str, (Id, Option<Tokens<'a>>)>);

impl<Id> Default for Names<'_, Id> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<'a, Id: EntityRef> Names<'a, Id> {
    fn read(&mut self, tokens: &mut Tokens<'a>, make: impl FnOnce() -> Id) -> Parsed<&mut (Id, Option<Tokens<'a>>)> {
        Ok(self.0.entry(tokens.word()?).or_insert_with(|| (make(), Some(tokens.clone()))))
    }

    fn define(&mut self, tokens: &mut Tokens<'a>, make: impl FnOnce() -> Id) -> Parsed<Id> {
        let name = tokens.peek();
        let (id, awaited) = self.read(tokens, make)?;
        if awaited.take().is_some() { Ok(*id) } else { tokens.error(format!("{name} is defined twice")) }
    }

    fn check_defined(&self) -> Parsed<()> {
        let awaited = self.0.iter().filter_map(|(name, (id, used))| Some((id.index(), name, used.as_ref()?)));
        match awaited.min_by_key(|&(index, ..)| index) {
            Some((_, name, used)) => used.error(format!("{name} is not defined")),
            None => Ok(()),
        }
    }
}

struct Body<'a, 'p> {
    tokens: &'p mut Tokens<'a>,
    symbols: &'p Symbols,
    function: Function,
    values: Names<'a, Value>,
    blocks: Names<'a, Block>,
}

impl Body<'_, '_> {
    fn signature(&mut self) -> Parsed<()> {
        self.function[Function::ENTRY].params = self.parenthesised(Self::definition)?;
        if self.tokens.eat("->") {
            self.function.result = self.tokens.ty()?;
        }
        if self.tokens.eat("cold") {
            self.function.inlining = Inlining::Cold;
        }
        if self.tokens.eat("sub_group_size") {
            self.function.required_sub_groups.size = Some(self.tokens.number()?);
        }
        if self.tokens.eat("sub_groups") {
            self.function.required_sub_groups.count = Some(self.tokens.number()?);
        }
        Ok(())
    }

    fn blocks(&mut self) -> Parsed<()> {
        self.tokens.expect("{")?;
        self.slots()?;
        let mut block = Function::ENTRY;
        loop {
            self.block_body(block)?;
            self.tokens.skip_blank_lines();
            if self.tokens.eat("}") {
                return Ok(());
            }
            block = self.blocks.define(self.tokens, || self.function.add_block())?;
            self.function[block].params = self.parenthesised(Self::definition)?;
            self.function[block].cold = self.tokens.eat("cold");
            self.tokens.expect(":")?;
        }
    }

    fn slots(&mut self) -> Parsed<()> {
        self.tokens.skip_blank_lines();
        while self.tokens.eat(&self.function.slots.next_key().to_string()) {
            self.tokens.expect(":")?;
            let (bytes, align) = size_and_alignment(self.tokens)?;
            self.function.add_slot(bytes, align);
            self.tokens.skip_blank_lines();
        }
        Ok(())
    }

    fn block_body(&mut self, block: Block) -> Parsed<()> {
        loop {
            self.tokens.skip_blank_lines();
            let value = if self.tokens.peek_second() == ":" {
                let value = self.definition()?;
                self.tokens.expect("=")?;
                value
            } else if let Some(terminator) = self.terminator()? {
                self.function[block].terminator = terminator;
                return Ok(());
            } else {
                self.function.add_value(Op::Param, Type::VOID, &[])
            };
            self.function[value] = self.inst(self.function.ty(value))?;
            self.function[block].insts.push(value);
            if self.tokens.eat("!") {
                let position = self.position()?;
                self.function.set_position(value, position);
            }
        }
    }

    fn position(&mut self) -> Parsed<SourcePosition> {
        let file = FileId::from_bits(self.tokens.number()?);
        let mut next = || self.tokens.expect(":").and_then(|()| self.tokens.number());
        Ok(SourcePosition { file, line: next()?, column: next()?, scope: None.into() })
    }

    /// An optional list in parentheses.
    fn parenthesised(&mut self, item: impl Fn(&mut Self) -> Parsed<Value>) -> Parsed<Values> {
        let mut items = Values::new();
        if self.tokens.eat("(") {
            while !self.tokens.eat(")") {
                if !items.is_empty() {
                    self.tokens.expect(",")?;
                }
                items.push(item(self)?);
            }
        }
        Ok(items)
    }

    /// `name: type`, which is a parameter until it is given an operation.
    fn definition(&mut self) -> Parsed<Value> {
        let value = self.values.define(self.tokens, || self.function.add_value(Op::Param, Type::VOID, &[]))?;
        self.tokens.expect(":")?;
        self.function[value].ty = self.tokens.ty()?;
        Ok(value)
    }

    fn inst(&mut self, ty: Type) -> Parsed<Inst> {
        let op = if self.tokens.eat("call") {
            Op::Call(reference(self.tokens, &self.symbols.functions)?)
        } else if self.tokens.eat("global_addr") {
            Op::GlobalAddr(reference(self.tokens, &self.symbols.globals)?)
        } else {
            self.tokens.require("an operation", |word| op(&word.split('.').collect::<Vec<_>>(), &mut self.function))?
        };
        let mut args = Values::new();
        while !self.tokens.at_line_end() {
            if !args.is_empty() || matches!(op, Op::Call(_)) {
                self.tokens.expect(",")?;
            }
            args.push(self.operand(ty)?);
        }
        Ok(Inst { op, ty, args })
    }

    fn operand(&mut self, implied: Type) -> Parsed<Value> {
        let first = self.tokens.peek();
        let is_number = first.starts_with(|first: char| first.is_ascii_digit() || first == '-');
        if !is_number && !["[", "undef", "true", "false", "inf"].contains(&first) {
            return Ok(self.values.read(self.tokens, || self.function.add_value(Op::Param, Type::VOID, &[]))?.0);
        }
        self.tokens.next();
        let mut words = if first == "[" { Vec::new() } else { vec![first] };
        while first == "[" && !self.tokens.eat("]") {
            words.push(self.tokens.word()?);
        }
        let ty = match first {
            _ if self.tokens.eat(":") => self.tokens.ty()?,
            "true" | "false" => Type::BOOL,
            _ if implied.is_void() => return self.tokens.error("the constant needs a type"),
            _ => implied,
        };
        if first == "undef" {
            return Ok(self.function.undef(ty));
        }
        match words.iter().map(|word| lane(ty.scalar, word)).collect::<Option<Vec<_>>>() {
            Some(lanes) if first != "[" || lanes.len() == ty.lanes.into() => {
                Ok(self.function.constant_lanes(ty, &lanes))
            }
            _ => self.tokens.error(format!("{} is no {ty}", words.join(" "))),
        }
    }

    fn terminator(&mut self) -> Parsed<Option<Terminator>> {
        Ok(Some(if self.tokens.eat("jump") {
            Terminator::Jump(self.edge()?)
        } else if self.tokens.eat("branch") {
            let on = self.operand(Type::BOOL)?;
            let mut next_edge = || self.tokens.expect(",").and_then(|()| self.edge());
            Terminator::Branch(on, [next_edge()?, next_edge()?])
        } else if self.tokens.eat("switch") {
            self.switch()?
        } else if self.tokens.eat("return") {
            Terminator::Return((!self.tokens.at_line_end()).then(|| self.operand(self.function.result)).transpose()?)
        } else if self.tokens.eat("unreachable") {
            Terminator::Unreachable
        } else {
            return Ok(None);
        }))
    }

    fn switch(&mut self) -> Parsed<Terminator> {
        let on = self.operand(Type::VOID)?;
        let (mut cases, mut edges) = (Vec::new(), Vec::new());
        while cases.len() == edges.len() {
            self.tokens.expect(",")?;
            if let Some(case) = self.tokens.accept(|word| word.parse::<u64>().ok()) {
                self.tokens.expect(":")?;
                cases.push(case);
            }
            edges.push(self.edge()?);
        }
        Ok(Terminator::Switch { on, cases, edges })
    }

    fn edge(&mut self) -> Parsed<Edge> {
        let to = self.blocks.read(self.tokens, || self.function.add_block())?.0;
        Ok(Edge { to, args: self.parenthesised(|body| body.operand(Type::VOID))? })
    }
}

fn lane(ty: Scalar, word: &str) -> Option<u64> {
    match (word.strip_prefix("0x"), ty) {
        (Some(digits), _) => u64::from_str_radix(digits, 16).ok(),
        (None, Scalar::Bool) => word.parse::<bool>().ok().map(u64::from),
        (None, Scalar::F32) => word.parse().ok().map(|number: f32| number.to_bits().into()),
        (None, Scalar::F64) => word.parse().ok().map(f64::to_bits),
        (None, _) => word.parse().ok().map(|number: i128| number as u64),
    }
}

fn op(words: &[&str], function: &mut Function) -> Option<Op> {
    let space = Space::from_name;
    Some(match *words {
        ["fence", ref rest @ ..] => Op::Fence(ordering(rest)?),
        [word] => (PLAIN_OPS.iter().find(|(_, name)| *name == word).map(|&(op, _)| op))
            .or_else(|| Named::from_name(word).map(Op::Unary))
            .or_else(|| Named::from_name(word).map(Op::Binary))
            .or_else(|| Named::from_name(word).map(Op::Compare))
            .or_else(|| Named::from_name(word).map(Op::Cast))?,
        ["extract", lane] => Op::Extract(lane.parse().ok()?),
        ["insert", lane] => Op::Insert(lane.parse().ok()?),
        ["shuffle", ref picks @ ..] => {
            let picks: Option<Vec<u64>> = picks.iter().map(|pick| pick.parse().ok()).collect();
            Op::Shuffle(function.intern_list(&picks?))
        }
        ["transpose", row] => Op::Transpose(row.parse().ok()?),
        ["slot_addr", slot] => Op::SlotAddr(Slot::from_bits(slot.parse().ok()?)),
        ["load", ref rest @ ..] => Op::Load(access(rest)?),
        ["store", ref rest @ ..] => Op::Store(access(rest)?),
        ["copy", to, from, bytes] => Op::Copy { bytes: bytes.parse().ok()?, to: space(to)?, from: space(from)? },
        ["zero", to, bytes] => Op::Zero { bytes: bytes.parse().ok()?, space: space(to)? },
        ["atomic", op, on, ref rest @ ..] => Op::Atomic(Named::from_name(op)?, space(on)?, ordering(rest)?),
        ["masked_load", ref rest @ ..] => Op::MaskedLoad(access(rest)?),
        ["masked_store", ref rest @ ..] => Op::MaskedStore(access(rest)?),
        ["gather", ref rest @ .., scale] => Op::Gather { access: access(rest)?, scale: scale.parse().ok()? },
        ["scatter", ref rest @ .., scale] => Op::Scatter { access: access(rest)?, scale: scale.parse().ok()? },
        ["is_in", name] => Op::IsIn(space(name)?),
        ["sub_group", op] => Op::SubGroup(Named::from_name(op)?),
        [query, dimension] => Op::WorkItem(Named::from_name(query)?, dimension.parse().ok()?),
        _ => return None,
    })
}

fn access(words: &[&str]) -> Option<Access> {
    match *words {
        [space] | [space, "volatile"] => Some(Access::new(Space::from_name(space)?, words.len() == 2)),
        [ref rest @ .., "near"] => Some(Access { near: true, ..access(rest)? }),
        [space, ref rest @ ..] => Some(Access::atomic(Space::from_name(space)?, ordering(rest)?)),
        [] => None,
    }
}

fn ordering(words: &[&str]) -> Option<Ordering> {
    match *words {
        [] => Some(Ordering::default()),
        [order, scope] => Some(Ordering::new(Named::from_name(order)?, Named::from_name(scope)?)),
        [order, failure, scope] => Some(Ordering { failure: Named::from_name(failure)?, ..ordering(&[order, scope])? }),
        _ => None,
    }
}
