//! Entry points, and what the host is told about them.

use davit_ir::{self as ir, Builder, ParamKind, ParamObject, Scalar, Space, Terminator};
use rspirv::spirv::{Decoration, ExecutionMode, FunctionParameterAttribute as Attribute};
use rustc_hash::FxHashMap;

use super::body::Body;
use super::declarations::{Signature, Translator};
use super::reader::named;
use super::types::{Kind, Type};
use super::{Checked, Id, require};
use crate::Language;

/// LLVM's translator can keep the source's words in strings such as `kernel_arg_type.NAME.float*,int,`.
/// These are the lists, by what comes before them.
type Spellings<'a> = FxHashMap<&'a str, &'a str>;

impl Translator<'_> {
    pub fn add_kernels(&mut self, language: Language) -> Checked<()> {
        let strings = std::mem::take(&mut self.strings);
        let spellings =
            strings.values().filter_map(|text| text.strip_prefix("kernel_arg_")?.rsplit_once('.')).collect();
        let has_blocks = !self.blocks.is_empty();
        for (id, (name, closure)) in std::mem::take(&mut self.blocks) {
            let kernel = self.block_kernel(id, name, closure, language);
            self.module.kernels.push(kernel.map_err(|reason| format!("the block %{id}: {reason}"))?);
        }
        for (id, name) in std::mem::take(&mut self.entry_points) {
            // Clang gives each block an entry point too, which no host could launch.
            let first = self.signature(id).ok().and_then(|signature| signature.params.first().map(|it| it.1.kind));
            if has_blocks && matches!(first, Some(Kind::Pointer(Space::Generic, _))) {
                continue;
            }
            let kernel = self.kernel(id, &name, &spellings, language);
            self.module.kernels.push(kernel.map_err(|reason| format!("the kernel '{name}': {reason}"))?);
        }
        Ok(())
    }

    fn kernel(&mut self, id: Id, name: &str, spellings: &Spellings, language: Language) -> Checked<ir::Kernel> {
        let signature = self.signature(id)?;
        require!(signature.result == Type::VOID, "it must return void");
        let [mut types, mut qualifiers] = ["type", "type_qual"]
            .map(|list| spellings.get(&*format!("{list}.{name}")).into_iter().flat_map(|it| it.split_terminator(',')));
        let mut params = Vec::new();
        for &(id, ty) in signature.params.iter() {
            let mut param = self.param(id, ty)?;
            param.type_name = types.next().map_or(param.type_name, str::to_owned);
            if let Some(words) = qualifiers.next() {
                [param.is_const, param.is_volatile, param.is_restrict] =
                    ["const", "volatile", "restrict"].map(|word| words.contains(word));
            }
            self.spend(1 + (param.name.len() + param.type_name.len()) / 16)?;
            params.push(param);
        }
        self.kernel_with(id, name, params, language)
    }

    fn block_kernel(&mut self, id: Id, name: String, closure: ParamKind, language: Language) -> Checked<ir::Kernel> {
        let signature = self.signature(id)?;
        let spaces = signature.params.iter().map(|param| Ok(self.pointee(param.1)?.0)).collect::<Checked<Vec<_>>>()?;
        let is_fit = matches!(&spaces[..], [Space::Generic | Space::Private, rest @ ..] if rest.iter().all(|&it| it == Space::Local));
        require!(
            is_fit && signature.result == Type::VOID,
            "it must return void, and take its data and then local memory"
        );
        let kinds = std::iter::once(closure).chain(spaces[1..].iter().copied().map(ParamKind::Pointer));
        self.kernel_with(id, &name, kinds.map(ir::Param::unnamed).collect(), language)
    }

    fn kernel_with(&mut self, id: Id, name: &str, params: Vec<ir::Param>, language: Language) -> Checked<ir::Kernel> {
        let (required_group_size, sub_groups) = self.requirements(id)?;
        let function = self.entry(name, &self.signature(id)?, &params);
        self.module.functions[function].required_sub_groups = sub_groups;
        Ok(ir::Kernel {
            name: name.into(),
            function,
            params,
            required_group_size,
            flushes_denormals: language.denorms_are_zero,
            allows_partial_groups: !language.uniform_work_group_size,
            attributes: String::new(),
        })
    }

    fn param(&self, id: Id, ty: Type) -> Checked<ir::Param> {
        let copied = self.passed_by_value(id, ty)?;
        let kind = match (copied, ty.kind) {
            (Some(held), _) => ParamKind::Aggregate { bytes: held.bytes as u32, align: held.align },
            (_, Kind::Pointer(space @ (Space::Global | Space::Constant | Space::Local), _)) => {
                ParamKind::Pointer(space)
            }
            (_, Kind::Number(_) | Kind::Half(_)) if ty.lowered().scalar != Scalar::Bool => {
                ParamKind::Value { bytes: ty.bytes as u32 }
            }
            (_, Kind::Image(kind, access)) => ParamKind::Image(kind, access),
            (_, Kind::Sampler) => ParamKind::Sampler,
            (_, Kind::Pipe(_)) => ParamKind::Pointer(Space::Global),
            (_, Kind::Queue) => ParamKind::Value { bytes: ty.bytes as u32 },
            _ => return Err(format!("the type of %{id} cannot be a kernel's parameter")),
        };
        let is_pointer = matches!(kind, ParamKind::Pointer(_));
        let has = |decoration| is_pointer && self.decoration(id, decoration).is_some();
        let is = |attribute| is_pointer && self.has_attribute(id, attribute);
        Ok(ir::Param {
            name: self.names.get(&id).cloned().unwrap_or_default(),
            type_name: self.type_name(copied.unwrap_or(ty))?,
            kind,
            is_const: is(Attribute::NoWrite) || kind == ParamKind::Pointer(Space::Constant),
            is_volatile: has(Decoration::Volatile),
            is_restrict: is(Attribute::NoAlias) || has(Decoration::Restrict),
            object: match ty.kind {
                Kind::Pipe(access) => Some(ParamObject::Pipe(access)),
                Kind::Queue => Some(ParamObject::Queue),
                _ => None,
            },
        })
    }

    /// The type with no address space or access qualifier. A module's integers have no sign.
    fn type_name(&self, ty: Type) -> Checked<String> {
        let (named, stars) = self.pointee(ty).map_or((ty, ""), |(_, to)| (to, "*"));
        let name = match named.kind {
            Kind::Struct(_) => "struct".into(),
            Kind::Array(..) | Kind::Pointer(..) | Kind::Pipe(_) => "void".into(),
            Kind::Queue => "queue_t".into(),
            _ => self.spell(named, true)?,
        };
        Ok(format!("{}{stars}", name.rsplit(' ').next().unwrap_or_default()))
    }

    /// The local size and the sub-groups that the execution modes demand.
    fn requirements(&mut self, function: Id) -> Checked<(Option<[u64; 3]>, ir::RequiredSubGroups)> {
        use ExecutionMode::*;
        let (modes, mut size) = (self.modes.get(&function).cloned().unwrap_or_default(), None);
        let mut sub_groups = ir::RequiredSubGroups::default();
        self.spend(modes.len())?;
        for (&mode, operands) in modes.iter().filter_map(|words| words.split_first()) {
            match (ExecutionMode::from_u32(mode), operands) {
                (Some(LocalSize), &[x, y, z]) => size = Some([x, y, z].map(u64::from)),
                (Some(LocalSizeId), &[x, y, z]) => size = Some([self.integer(x)?, self.integer(y)?, self.integer(z)?]),
                (Some(SubgroupSize), &[size]) => sub_groups.size = Some(sub_group_size(size)?),
                (Some(SubgroupsPerWorkgroup), &[count]) => sub_groups.count = Some(sub_group_count(count.into())?),
                (Some(SubgroupsPerWorkgroupId), &[id]) => sub_groups.count = Some(sub_group_count(self.integer(id)?)?),
                (Some(LocalSizeHint | LocalSizeHintId | VecTypeHint | ContractionOff), _) => {}
                _ => {
                    return Err(format!(
                        "the execution mode {} is not supported",
                        named(ExecutionMode::from_u32, mode)
                    ));
                }
            }
        }
        let is_possible = size.iter().flatten().all(|size| (1..=u32::MAX.into()).contains(size));
        require!(is_possible, "its local size is out of range");
        Ok((size, sub_groups))
    }

    /// The host's aggregates are in constant memory, but the function takes private ones.
    fn entry(&mut self, name: &str, signature: &Signature, params: &[ir::Param]) -> ir::FunctionId {
        let types: Vec<_> = signature.params.iter().map(|param| param.1.lowered()).collect();
        let mut body = Body::new(self, ir::Function::new(format!("{name}.entry"), &types, ir::Type::VOID));
        let mut args = body.function.params().to_vec();
        for (arg, param) in args.iter_mut().zip(params) {
            if let ParamKind::Aggregate { bytes, align } = param.kind {
                let slot = body.function.add_slot(bytes.into(), align);
                let from = std::mem::replace(arg, body.slot_addr(slot));
                body.copy(bytes.into(), (Space::Private, *arg), (Space::Constant, from));
            }
        }
        body.call(signature.function, &args);
        body.function[body.block].terminator = Terminator::Return(None);
        let entry = body.finish();
        self.module.functions.push(entry)
    }
}

fn sub_group_size(required: u32) -> Checked<u16> {
    let known = [1, 2, 4, 8, 16, 32].into_iter().find(|&size| u32::from(size) == required);
    known.ok_or_else(|| format!("it requires sub-groups of {required}, but this device's have 1, 2, 4, 8, 16 or 32"))
}

fn sub_group_count(required: u64) -> Checked<u32> {
    u32::try_from(required).ok().filter(|&count| count > 0).ok_or("its number of sub-groups is out of range".into())
}
