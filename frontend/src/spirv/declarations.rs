//! A module's layout, and what it declares outside its functions.

use std::collections::BTreeMap;

use davit_ir::{self as ir, FunctionId, GlobalId, Linkage, ParamKind, Space};
use rspirv::spirv::{
    AddressingModel, BuiltIn, Decoration, ExecutionModel, FunctionParameterAttribute, LinkageType, MemoryModel, Op,
    Word,
};
use rustc_hash::FxHashMap;

use super::body::Body;
use super::constants::Constant;
use super::library::Wrappers;
use super::reader::{self, Instruction, string, unsupported};
use super::types::Type;
use super::{Checked, Id, require, support};
use crate::{Detail, Language, limits};

/// A few words can stand for a great deal of work. A module may ask for this many steps, and so many for each word.
const BASE_STEPS: usize = 4 << 20;
const STEPS_PER_WORD: usize = 4;

#[derive(Default)]
pub struct Translator<'m> {
    pub module: ir::Module,
    pub annotates: bool,
    pub types: FxHashMap<Id, Type>,
    /// Each struct's members, with their offsets.
    pub members: Vec<Vec<(Id, u64)>>,
    /// Variables are here as their addresses.
    pub constants: FxHashMap<Id, (Type, Constant)>,
    /// The aggregate constants that functions have used.
    pub stored_constants: FxHashMap<Id, GlobalId>,
    pub data_bytes: u64,
    pub functions: FxHashMap<Id, Signature>,
    pub names: FxHashMap<Id, String>,
    pub strings: FxHashMap<Id, String>,
    /// The strings that an `OpLine` has used.
    pub files: FxHashMap<Id, ir::FileId>,
    /// For each extended instruction set, whether it is `OpenCL.std`. The others are ignored.
    pub sets: FxHashMap<Id, bool>,
    pub entry_points: Vec<(Id, String)>,
    /// The functions that are enqueued, each with its kernel's name and first parameter.
    pub blocks: BTreeMap<Id, (String, ParamKind)>,
    pub words: &'m [Word],
    /// A hash of those, which tells this module's blocks from another's.
    pub hash: Option<u64>,
    pub explains_failures: bool,
    pub modes: FxHashMap<Id, Vec<&'m [Word]>>,
    pub wrappers: Wrappers,
    decorations: FxHashMap<Id, Vec<&'m [Word]>>,
    steps_left: usize,
}

#[derive(Clone)]
pub struct Signature {
    pub function: FunctionId,
    pub result: Type,
    pub params: std::rc::Rc<[(Id, Type)]>,
}

pub fn translate(words: &[Word], language: Language, detail: Detail) -> Checked<ir::Module> {
    let mut all = reader::instructions(words)?;
    let (annotates, steps_left) = (detail == Detail::Annotated, BASE_STEPS + STEPS_PER_WORD * words.len());
    let mut unit =
        Translator { annotates, steps_left, words, explains_failures: language.debug, ..Translator::default() };
    unit.module.debug.level = detail.debug_level(language);
    let refusals = all.iter().filter_map(|inst| Some(inst.blame(support::check(inst.op, inst.operands).err()?)));
    let refusals: Vec<_> = refusals.take(limits::ERRORS).collect();
    require!(refusals.is_empty(), "{}", refusals.join("\nerror: "));
    require!(all.iter().any(|inst| inst.op == Op::MemoryModel), "the module has no OpMemoryModel");
    all.retain(|inst| !is_remark(inst.op));

    let (mut rest, mut bodies) = (&all[..], Vec::new());
    while let Some(&inst) = rest.split_off_first() {
        if inst.op == Op::Function {
            let body = unit.declare_function(inst.operands, &mut rest).map_err(|reason| inst.blame(reason))?;
            bodies.push((inst, body));
        } else {
            unit.declare(inst).map_err(|reason| inst.blame(reason))?;
        }
    }
    for (head, body) in bodies.into_iter().filter(|(_, body)| !body.is_empty()) {
        Body::define(&mut unit, head, body)?;
    }
    unit.add_kernels(language)?;
    ir::verify_module(&unit.module).map_err(|error| format!("in '{}': {}", error.symbol, error.message))?;
    unit.wrappers.link(unit.module, language, detail)
}

/// Clang puts its function's name before a variable's, and may put a number after it.
fn source_name(name: &str) -> &str {
    name.rsplit('.').find(|part| part.starts_with(|first: char| !first.is_ascii_digit())).unwrap_or("constant")
}

/// Whether an instruction changes nothing that Davit does.
fn is_remark(op: Op) -> bool {
    use Op::*;
    matches!(op, Nop | Source | SourceContinued | SourceExtension | ModuleProcessed | MemberName | TypeFunction)
        || matches!(op, DecorationGroup | DecorateString | MemberDecorateString | GroupMemberDecorate)
        || matches!(op, LoopMerge | SelectionMerge | LifetimeStart | LifetimeStop | AssumeTrueKHR | LoopControlINTEL)
        || matches!(
            op,
            AliasDomainDeclINTEL | AliasScopeDeclINTEL | AliasScopeListDeclINTEL | ExtInstWithForwardRefsKHR
        )
}

impl<'m> Translator<'m> {
    pub fn spend(&mut self, steps: usize) -> Checked<()> {
        self.steps_left = self.steps_left.checked_sub(steps).ok_or("the module expands to too much")?;
        Ok(())
    }

    fn decorations(&self, id: Id, kind: Decoration) -> impl Iterator<Item = &'m [Word]> {
        self.decorations.get(&id).into_iter().flatten().filter_map(move |words| words.strip_prefix(&[kind as Word]))
    }

    /// The operands of a decoration, if the id has it.
    pub fn decoration(&self, id: Id, kind: Decoration) -> Option<&'m [Word]> {
        self.decorations(id, kind).next()
    }

    pub fn has_attribute(&self, param: Id, attribute: FunctionParameterAttribute) -> bool {
        self.decorations(param, Decoration::FuncParamAttr).any(|words| words == [attribute as Word])
    }

    /// The alignment of a variable that holds this type.
    pub fn alignment(&self, variable: Id, ty: Type) -> Checked<u32> {
        let operand = |kind| self.decoration(variable, kind).and_then(<[_]>::first).copied();
        let asked = match operand(Decoration::AlignmentId) {
            Some(constant) => self.integer(constant)?,
            None => operand(Decoration::Alignment).map_or(1, u64::from).max(1),
        };
        require!(asked.is_power_of_two() && asked <= limits::ALIGNMENT.into(), "{asked} cannot be an alignment");
        Ok(ty.align.max(asked as u32))
    }

    fn declare(&mut self, Instruction { op, operands, .. }: Instruction<'m>) -> Checked<()> {
        match (op, operands) {
            (Op::Capability, [_]) | (Op::Extension, _) => {}
            (Op::ExtInstImport, &[id, ref name @ ..]) => {
                let name = string(name)?.0;
                let is_standard = name == "OpenCL.std";
                require!(is_standard || support::is_descriptive(&name), "the set '{name}' is not supported");
                self.sets.insert(id, is_standard);
            }
            (Op::MemoryModel, models) => {
                let expected = [AddressingModel::Physical64 as Word, MemoryModel::OpenCL as Word];
                require!(models == expected, "this device needs the models Physical64 and OpenCL");
            }
            (Op::EntryPoint, &[model, function, ref name @ ..]) => {
                require!(model == ExecutionModel::Kernel as Word, "the execution model must be Kernel");
                self.entry_points.push((function, string(name)?.0));
            }
            (Op::ExecutionMode | Op::ExecutionModeId, &[function, ref mode @ ..]) => {
                self.modes.entry(function).or_default().push(mode);
            }
            (Op::Name, &[id, ref name @ ..]) => _ = self.names.insert(id, string(name)?.0),
            (Op::String, &[id, ref text @ ..]) => _ = self.strings.insert(id, string(text)?.0),
            (Op::Decorate | Op::DecorateId, &[id, ref decoration @ ..]) => self.decorate(id, &[decoration])?,
            (Op::GroupDecorate, &[group, ref targets @ ..]) => {
                let shared = self.decorations.get(&group).cloned().unwrap_or_default();
                targets.iter().try_for_each(|&id| self.decorate(id, &shared))?;
            }
            (Op::MemberDecorate, &[_, _, kind, ..]) => {
                require!(kind != Decoration::Offset as Word, "a kernel's struct cannot have explicit offsets");
            }
            (Op::Line | Op::NoLine, _) => {}
            (Op::ExtInst, [_, _, set, ..]) if self.sets.get(set) == Some(&false) => {}
            (Op::Variable, &[ty, id, _, ref initialiser @ ..]) => {
                let ty = self.ty(ty)?;
                let address = self.variable(id, ty, initialiser.first().copied())?;
                self.define(id, ty, address)?;
            }
            (_, &[id, ref rest @ ..]) if op.is_type() || op == Op::TypeForwardPointer => {
                self.declare_type(op, id, rest)?;
            }
            (_, &[ty, id, ref rest @ ..]) => {
                let ty = self.ty(ty)?;
                let constant = self.declare_constant(op, ty, id, rest)?;
                self.define(id, ty, constant)?;
            }
            _ => return unsupported(),
        }
        Ok(())
    }

    fn decorate(&mut self, id: Id, added: &[&'m [Word]]) -> Checked<()> {
        let all = self.decorations.entry(id).or_default();
        all.extend(added);
        require!(all.len() <= limits::NESTING, "%{id} has too many decorations");
        self.spend(added.len())
    }

    fn define(&mut self, id: Id, ty: Type, constant: Constant) -> Checked<()> {
        require!(self.constants.insert(id, (ty, constant)).is_none(), "%{id} is defined twice");
        Ok(())
    }

    fn symbol(&mut self, id: Id) -> Checked<(String, Linkage)> {
        let Some(words) = self.decoration(id, Decoration::LinkageAttributes) else {
            return Ok((self.names.get(&id).cloned().unwrap_or_else(|| format!("id{id}")), Linkage::Internal));
        };
        self.spend(words.len())?;
        let (name, kind) = string(words)?;
        let linkage = match kind.first().copied().and_then(LinkageType::from_u32) {
            // LLVM's translator exports its own helpers from every module that needs them.
            Some(LinkageType::Export) if !name.starts_with("spirv.") => Linkage::Exported,
            Some(LinkageType::Export | LinkageType::LinkOnceODR) => Linkage::Weak,
            Some(LinkageType::Import) => Linkage::Imported,
            None => return Err("its linkage is unknown".into()),
        };
        Ok((name, linkage))
    }

    fn variable(&mut self, id: Id, pointer: Type, initialiser: Option<Id>) -> Checked<Constant> {
        if let Some(&[built_in]) = self.decoration(id, Decoration::BuiltIn) {
            return BuiltIn::from_u32(built_in).map(Constant::BuiltIn).map_or_else(unsupported, Ok);
        }
        let (mut space, ty) = self.pointee(pointer)?;
        // It is not valid, but LLVM's translator keeps the constant part of an initialiser in such a variable.
        if space == Space::Private && initialiser.is_some() {
            space = Space::Constant;
        }
        let (given, value) = initialiser.map_or(Ok((ty, Constant::Undefined)), |id| self.constant(id))?;
        require!(given.bytes == ty.bytes, "the initialiser has the wrong type");
        let (name, linkage) = match (space, &value) {
            (Space::Global | Space::Constant, _) => self.symbol(id)?,
            (Space::Local, Constant::Undefined | Constant::Zero) => (self.symbol(id)?.0, Linkage::Internal),
            (Space::Local, _) => return Err("a Workgroup variable's initialiser must be null".into()),
            _ => return Err("a variable outside a function cannot have this storage class".into()),
        };
        let name = if linkage == Linkage::Internal { format!("{}.{id}", source_name(&name)) } else { name };
        let mut global =
            ir::Global { name, linkage, space, align: self.alignment(id, ty)?, ..self.data(given, &value)? };
        if space == Space::Local && matches!(value, Constant::Zero) && global.bytes > 0 {
            global.data.push(0);
        }
        Ok(Constant::Address(self.module.globals.push(global), 0))
    }

    /// Takes a function's instructions from `rest`, and gives those of its blocks.
    fn declare_function<'i>(
        &mut self,
        head: &[Word],
        rest: &mut &'i [Instruction<'m>],
    ) -> Checked<&'i [Instruction<'m>]> {
        let &[result, id, _, _] = head else { return unsupported() };
        let end = rest.iter().position(|inst| inst.op == Op::FunctionEnd).ok_or("the function has no end")?;
        let (params, body) = rest[..end].split_at(rest[..end].iter().take_while(|inst| inst.op != Op::Label).count());
        *rest = &rest[end + 1..];
        let params = params.iter().filter(|inst| !matches!(inst.op, Op::Line | Op::NoLine | Op::ExtInst));
        let params = params.map(|inst| match (inst.op, inst.operands) {
            (Op::FunctionParameter, &[ty, id]) if self.ty(ty)? != Type::VOID => Ok((id, self.ty(ty)?)),
            _ => unsupported().map_err(|reason| inst.blame(reason)),
        });
        let (params, result) = (params.collect::<Checked<std::rc::Rc<[_]>>>()?, self.ty(result)?);

        // As in OpenCL C, an aggregate is returned through a pointer that comes first.
        let hidden = Some(result).filter(|result| result.is_aggregate());
        let types: Vec<_> = hidden.into_iter().chain(params.iter().map(|param| param.1)).map(Type::lowered).collect();
        let (name, linkage) = self.symbol(id)?;
        require!(body.is_empty() == (linkage == Linkage::Imported), "a function has a body unless it is imported");
        let mut function = ir::Function::new(name, &types, hidden.map_or(result.lowered(), |_| ir::Type::VOID));
        function.linkage = linkage;
        let signature = Signature { function: self.module.functions.push(function), result, params };
        require!(self.functions.insert(id, signature).is_none(), "%{id} is defined twice");
        Ok(body)
    }

    pub fn signature(&self, function: Id) -> Checked<Signature> {
        self.functions.get(&function).cloned().ok_or_else(|| format!("%{function} is not a function"))
    }
}
