//! Writes the text form. Invalid IR prints too, since that is when it is most needed.

use std::fmt::{self, Display, Formatter, from_fn};

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashSet;

use super::names::{Named, PLAIN_OPS};
use super::tokens::is_word_byte;
use crate::{
    Block, Edge, Function, Global, Inlining, Kernel, Linkage, Module, Op, Ordering, Param, ParamKind, ParamObject,
    Scalar, SourcePosition, Terminator, Type, Value,
};

impl Display for Function {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        Printer::new(self, out.alternate()).function(out, &symbol(&self.name))
    }
}

impl Display for Module {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let symbols = Symbols {
            functions: distinct_symbols(self.functions.values().map(|function| &*function.name)),
            globals: distinct_symbols(self.globals.values().map(|global| &*global.name)),
        };
        if out.alternate() {
            self.files.values().try_for_each(|name| writeln!(out, "file {}", quoted(name.as_bytes())))?;
        }
        for (global, name) in self.globals.values().zip(&symbols.globals) {
            write_global(out, global, name, &symbols)?;
        }
        for (index, (function, name)) in self.functions.values().zip(&symbols.functions).enumerate() {
            out.write_str(if index == 0 && self.globals.is_empty() { "" } else { "\n" })?;
            Printer { symbols: &symbols, ..Printer::new(function, out.alternate()) }.function(out, name)?;
        }
        self.kernels.iter().try_for_each(|kernel| write_kernel(out, kernel, &symbols))
    }
}

struct Symbols {
    functions: Vec<String>,
    globals: Vec<String>,
}

static NO_SYMBOLS: Symbols = Symbols { functions: Vec::new(), globals: Vec::new() };

fn symbol(name: &str) -> String {
    let is_word = name.starts_with(|first: char| !first.is_ascii_digit()) && name.bytes().all(is_word_byte);
    if is_word { format!("@{name}") } else { format!("@{}", quoted(name.as_bytes())) }
}

fn distinct_symbols<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut seen = FxHashSet::default();
    let distinct = |(index, name)| if seen.insert(name) { symbol(name) } else { format!("{}#{index}", symbol(name)) };
    names.enumerate().map(distinct).collect()
}

fn reference(symbols: &[String], id: impl EntityRef) -> String {
    symbols.get(id.index()).cloned().unwrap_or_else(|| format!("@{}", id.index()))
}

fn quoted(bytes: &[u8]) -> impl Display {
    from_fn(move |out| write!(out, "\"{}\"", bytes.escape_ascii()))
}

fn joined<T: Display>(items: impl Iterator<Item = T> + Clone, separator: &str) -> impl Display {
    from_fn(move |out| {
        items.clone().enumerate().try_for_each(|(index, item)| write!(out, "{}{item}", word_if(index > 0, separator)))
    })
}

fn word_if(condition: bool, word: &str) -> &str {
    if condition { word } else { "" }
}

fn linkage(linkage: Linkage) -> impl Display {
    from_fn(move |out| if linkage == Linkage::Internal { Ok(()) } else { write!(out, "{} ", linkage.name()) })
}

fn ordering(ordering: Ordering) -> impl Display {
    from_fn(move |out| if ordering == Ordering::default() { Ok(()) } else { write!(out, ".{ordering}") })
}

fn position(at: SourcePosition) -> impl Display {
    from_fn(
        move |out| if at.is_known() { write!(out, " !{}:{}:{}", at.file.index(), at.line, at.column) } else { Ok(()) },
    )
}

fn lane(ty: Scalar, bits: u64) -> impl Display {
    from_fn(move |out| match ty {
        Scalar::Bool => write!(out, "{}", bits != 0),
        Scalar::F32 if !f32::from_bits(bits as u32).is_nan() => write!(out, "{:?}", f32::from_bits(bits as u32)),
        Scalar::F64 if !f64::from_bits(bits).is_nan() => write!(out, "{:?}", f64::from_bits(bits)),
        _ if !ty.is_float() && ty.signed(bits).unsigned_abs() < 1 << 16 => write!(out, "{}", ty.signed(bits)),
        _ => write!(out, "{bits:#x}"),
    })
}

fn write_global(out: &mut Formatter, global: &Global, name: &str, symbols: &Symbols) -> fmt::Result {
    let Global { space, bytes, align, .. } = global;
    write!(out, "{}global {name}: {} {bytes} align {align}", linkage(global.linkage), space.name())?;
    if !global.data.is_empty() {
        write!(out, " = {}", quoted(&global.data))?;
    }
    for relocation in &global.relocations {
        let target = reference(&symbols.globals, relocation.target);
        write!(out, ", {}: {target} {}", relocation.offset, relocation.addend)?;
    }
    writeln!(out)
}

fn write_kernel(out: &mut Formatter, kernel: &Kernel, symbols: &Symbols) -> fmt::Result {
    write!(out, "\nkernel {} {}", reference(&symbols.functions, kernel.function), quoted(kernel.name.as_bytes()))?;
    if let Some([x, y, z]) = kernel.required_group_size {
        write!(out, " group {x} {y} {z}")?;
    }
    if kernel.flushes_denormals {
        write!(out, " flush")?;
    }
    if kernel.allows_partial_groups {
        write!(out, " partial")?;
    }
    if !kernel.attributes.is_empty() {
        write!(out, " attributes {}", quoted(kernel.attributes.as_bytes()))?;
    }
    writeln!(out, " {{")?;
    kernel.params.iter().try_for_each(|param| write_param(out, param))?;
    writeln!(out, "}}")
}

fn write_param(out: &mut Formatter, param: &Param) -> fmt::Result {
    write!(out, "    {} {} ", quoted(param.name.as_bytes()), quoted(param.type_name.as_bytes()))?;
    match param.kind {
        ParamKind::Value { bytes } => write!(out, "value {bytes}"),
        ParamKind::Aggregate { bytes, align } => write!(out, "aggregate {bytes} align {align}"),
        ParamKind::Pointer(space) => write!(out, "pointer {}", space.name()),
        ParamKind::Image(kind, access) => write!(out, "image {} {}", kind.name(), access.name()),
        ParamKind::Sampler => write!(out, "sampler"),
    }?;
    let qualifiers = [(param.is_const, " const"), (param.is_volatile, " volatile"), (param.is_restrict, " restrict")];
    write!(out, "{}", qualifiers.map(|(is_set, word)| word_if(is_set, word)).concat())?;
    match param.object {
        Some(ParamObject::Pipe(access)) => writeln!(out, " pipe {}", access.name()),
        Some(ParamObject::Queue) => writeln!(out, " queue"),
        None => writeln!(out),
    }
}

pub(crate) struct Printer<'a> {
    function: &'a Function,
    symbols: &'a Symbols,
    order: Vec<Block>,
    blocks: SecondaryMap<Block, usize>,
    /// Nothing for a value that no reachable block defines.
    values: SecondaryMap<Value, Option<usize>>,
}

impl<'a> Printer<'a> {
    pub(crate) fn new(function: &'a Function, keep_numbers: bool) -> Self {
        let order = function.reverse_postorder();
        let (mut blocks, mut values) = (SecondaryMap::new(), SecondaryMap::new());
        for (number, &block) in order.iter().enumerate() {
            blocks[block] = if keep_numbers { block.index() } else { number };
        }
        let defined = order.iter().flat_map(|&block| function[block].params.iter().chain(&function[block].insts));
        let named = defined.filter(|&&value| keep_numbers || !function.ty(value).is_void());
        for (number, &value) in named.enumerate() {
            values[value] = Some(if keep_numbers { value.index() } else { number });
        }
        Self { function, symbols: &NO_SYMBOLS, order, blocks, values }
    }

    fn function(&self, out: &mut Formatter, name: &str) -> fmt::Result {
        let function = self.function;
        write!(out, "{}function {name}({})", linkage(function.linkage), self.params(Function::ENTRY))?;
        if !function.result.is_void() {
            write!(out, " -> {}", function.result)?;
        }
        out.write_str(word_if(function.inlining == Inlining::Cold, " cold"))?;
        if let Some(size) = function.required_sub_groups.size {
            write!(out, " sub_group_size {size}")?;
        }
        if let Some(count) = function.required_sub_groups.count {
            write!(out, " sub_groups {count}")?;
        }
        if function.linkage == Linkage::Imported {
            return writeln!(out);
        }
        writeln!(out, " {{")?;
        for (slot, data) in &function.slots {
            writeln!(out, "    {slot}: {} align {}", data.bytes, data.align)?;
        }
        self.order.iter().try_for_each(|&block| self.block(out, block))?;
        writeln!(out, "}}")
    }

    fn block(&self, out: &mut Formatter, block: Block) -> fmt::Result {
        let data = &self.function[block];
        if block != Function::ENTRY {
            write!(out, "block{}", self.blocks[block])?;
            if !data.params.is_empty() {
                write!(out, "({})", self.params(block))?;
            }
            writeln!(out, "{}:", word_if(data.cold, " cold"))?;
        }
        for &value in &data.insts {
            let shown = if out.alternate() { self.function.position(value) } else { SourcePosition::default() };
            writeln!(out, "    {}{}", self.inst(value), position(shown))?;
        }
        writeln!(out, "    {}", self.terminator(&data.terminator))
    }

    fn params(&self, block: Block) -> impl Display {
        joined(self.function[block].params.iter().map(|&param| self.definition(param)), ", ")
    }

    fn definition(&self, value: Value) -> impl Display {
        from_fn(move |out| write!(out, "{}: {}", self.name(value), self.function.ty(value)))
    }

    fn name(&self, value: Value) -> impl Display {
        from_fn(move |out| match self.values[value] {
            Some(number) => write!(out, "v{number}"),
            None => write!(out, "dead_{value}"),
        })
    }

    pub(crate) fn inst(&self, value: Value) -> impl Display {
        let inst = &self.function[value];
        from_fn(move |out| {
            if !inst.ty.is_void() {
                write!(out, "{} = ", self.definition(value))?;
            }
            self.op(out, inst.op)?;
            for (index, &arg) in inst.args.iter().enumerate() {
                let comma = word_if(index > 0 || matches!(inst.op, Op::Call(_)), ",");
                write!(out, "{comma} {}", self.operand(arg, inst.ty))?;
            }
            Ok(())
        })
    }

    fn op(&self, out: &mut Formatter, op: Op) -> fmt::Result {
        match op {
            Op::Unary(op) => out.write_str(op.name()),
            Op::Binary(op) => out.write_str(op.name()),
            Op::Compare(op) => out.write_str(op.name()),
            Op::Cast(op) => out.write_str(op.name()),
            Op::Extract(lane) => write!(out, "extract.{lane}"),
            Op::Insert(lane) => write!(out, "insert.{lane}"),
            Op::Shuffle(picks) => write!(out, "shuffle.{}", joined(self.function[picks].iter(), ".")),
            Op::Transpose(row) => write!(out, "transpose.{row}"),
            Op::SlotAddr(slot) => write!(out, "slot_addr.{}", slot.index()),
            Op::GlobalAddr(global) => write!(out, "global_addr {}", reference(&self.symbols.globals, global)),
            Op::Load(access) => write!(out, "load.{access}"),
            Op::Store(access) => write!(out, "store.{access}"),
            Op::Copy { bytes, to, from } => write!(out, "copy.{}.{}.{bytes}", to.name(), from.name()),
            Op::Zero { bytes, space } => write!(out, "zero.{}.{bytes}", space.name()),
            Op::Atomic(op, space, how) => write!(out, "atomic.{}.{}{}", op.name(), space.name(), ordering(how)),
            Op::Fence(how) => write!(out, "fence{}", ordering(how)),
            Op::MaskedLoad(access) => write!(out, "masked_load.{access}"),
            Op::MaskedStore(access) => write!(out, "masked_store.{access}"),
            Op::Gather { access, scale } => write!(out, "gather.{access}.{scale}"),
            Op::Scatter { access, scale } => write!(out, "scatter.{access}.{scale}"),
            Op::Call(callee) => write!(out, "call {}", reference(&self.symbols.functions, callee)),
            Op::IsIn(space) => write!(out, "is_in.{}", space.name()),
            Op::SubGroup(op) => write!(out, "sub_group.{}", op.name()),
            Op::WorkItem(query, dimension) => write!(out, "{}.{dimension}", query.name()),
            _ => match PLAIN_OPS.iter().find(|(plain, _)| *plain == op) {
                Some((_, name)) => out.write_str(name),
                None => write!(out, "{op:?}"),
            },
        }
    }

    /// A value's name, or a constant, which needs no suffix if its type is `implied`.
    fn operand(&self, value: Value, implied: Type) -> impl Display {
        from_fn(move |out| {
            let Some(inst) = self.function.values.get(value) else { return write!(out, "unknown_{value}") };
            let ty = inst.ty;
            match inst.op {
                Op::Undef => out.write_str("undef"),
                Op::Const(bits) => lane(ty.scalar, bits).fmt(out),
                Op::ConstLanes(list) => {
                    write!(out, "[{}]", joined(self.function[list].iter().map(|&bits| lane(ty.scalar, bits)), " "))
                }
                _ => return self.name(value).fmt(out),
            }?;
            let implied =
                if matches!(inst.op, Op::Const(_)) && ty.scalar == Scalar::Bool { Type::BOOL } else { implied };
            if ty == implied { Ok(()) } else { write!(out, ":{ty}") }
        })
    }

    pub(crate) fn terminator(&self, terminator: &Terminator) -> impl Display {
        from_fn(move |out| match terminator {
            Terminator::Jump(edge) => write!(out, "jump {}", self.edge(edge)),
            Terminator::Branch(on, [yes, no]) => {
                write!(out, "branch {}, {}, {}", self.operand(*on, Type::BOOL), self.edge(yes), self.edge(no))
            }
            Terminator::Switch { on, cases, edges } => {
                write!(out, "switch {}", self.operand(*on, Type::VOID))?;
                edges.iter().enumerate().try_for_each(|(index, edge)| match cases.get(index) {
                    Some(case) => write!(out, ", {case}: {}", self.edge(edge)),
                    None => write!(out, ", {}", self.edge(edge)),
                })
            }
            Terminator::Return(Some(value)) => write!(out, "return {}", self.operand(*value, self.function.result)),
            Terminator::Return(None) => out.write_str("return"),
            Terminator::Unreachable => out.write_str("unreachable"),
        })
    }

    fn edge(&self, edge: &Edge) -> impl Display {
        from_fn(move |out| {
            write!(out, "block{}", self.blocks[edge.to])?;
            let args = joined(edge.args.iter().map(|&arg| self.operand(arg, Type::VOID)), ", ");
            if edge.args.is_empty() { Ok(()) } else { write!(out, "({args})") }
        })
    }
}
