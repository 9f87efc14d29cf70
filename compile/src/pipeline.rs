//! The compiler's stages, in order.

use cranelift_entity::PrimaryMap;
use davit_abi::Needs;
use davit_ir::debug::Level;
use davit_ir::{
    Builder, Function, FunctionId, Kernel, Module, Op, ParamKind, Query, ScopeId, SourcePosition, Type, abi,
};
use davit_target::{Backend, Target};

use crate::analysis::alias::MemoryFacts;
use crate::analysis::calls::reachable;
use crate::analysis::extents::Extents;
use crate::backend::{self, MachineCode};
use crate::group::survey::Form;
use crate::group::{self, Setting, bind, interchange, sub_groups, survey};
use crate::layout::Layout;
use crate::opt::inline::{self, Unit};
use crate::opt::load_forwarding::constant_from_bytes;
use crate::opt::rewrite::rewrite;
use crate::opt::{self, Knowledge, Substitution};
use crate::vector::along::jam;
use crate::{Assumptions, Checks, Error, Observer, Plan, Remark, Survey};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub target: Target,
    /// Whether work-items may share vector instructions.
    pub vectorise: bool,
}

/// One kernel, under one set of assumptions, optimised as a single work-item.
pub struct Compiler<'a> {
    module: &'a Module,
    kernel: &'a Kernel,
    options: Options,
    assumptions: &'a Assumptions,
    observer: Observer<'a>,
    unit: Unit,
    /// The kernel with its vectors split and, if it computes with any, whole.
    forms: Vec<Form>,
    readable_bytes: Vec<u64>,
    uses_local_size: bool,
    sees_groups: bool,
    wants_long_rows: bool,
    /// Absent if the kernel cannot tell.
    sub_group_size: Option<u16>,
    /// Those in a work-item's record, if the kernel is to be stepped through.
    variables: Option<Vec<ScopeId>>,
}

impl<'a> Compiler<'a> {
    pub fn new(
        module: &'a Module,
        kernel: &'a Kernel,
        options: Options,
        assumptions: &'a Assumptions,
        observer: Observer<'a>,
    ) -> Result<Self, Error> {
        let mut compiler = Self::inlined(module, kernel, options, assumptions, observer)?;
        compiler.optimise()?;
        Ok(compiler)
    }

    /// The size of a whole sub-group, in every launch.
    pub fn sub_group_size(module: &Module, kernel: &Kernel, options: Options) -> Result<u16, Error> {
        let size = Compiler::inlined(module, kernel, options, &Assumptions::default(), Observer::NONE)?.sub_group_size;
        let required = module.functions[kernel.function].required_sub_groups.size;
        Ok(size.or(required).unwrap_or(if options.vectorise { abi::SUB_GROUP_SIZE } else { 1 }))
    }

    fn inlined(
        module: &'a Module,
        kernel: &'a Kernel,
        options: Options,
        assumptions: &'a Assumptions,
        observer: Observer<'a>,
    ) -> Result<Self, Error> {
        let text = |id: FunctionId| module.functions[id].to_string();
        observer.stage("source", &|| reachable(module, kernel.function).into_iter().map(text).collect());
        let unit = inline::run(module, kernel, options.target)?;
        let readable = kernel.params.iter().map(|param| match param.kind {
            ParamKind::Aggregate { bytes, .. } => bytes.into(),
            ParamKind::Image(..) => size_of::<abi::Image>() as u64,
            _ => 0,
        });
        let readable_bytes = readable.collect();
        let mut compiler = Self {
            module,
            kernel,
            options,
            assumptions,
            observer,
            unit,
            forms: Vec::new(),
            readable_bytes,
            uses_local_size: true,
            sees_groups: true,
            wants_long_rows: false,
            sub_group_size: None,
            variables: None,
        };
        let whole = &compiler.unit.functions[FunctionId::from_u32(0)];
        let usual = if options.vectorise { abi::SUB_GROUP_SIZE } else { 1 };
        let wanted = module.functions[kernel.function].required_sub_groups.size.unwrap_or(usual);
        compiler.sub_group_size = sub_groups::size(whole, wanted, compiler.setting());
        Ok(compiler)
    }

    fn optimise(&mut self) -> Result<(), Error> {
        let Self { module, kernel, assumptions, .. } = *self;
        let mut whole = self.unit.functions[FunctionId::from_u32(0)].clone();
        // Work-items that must run in step cannot be stopped at one by one.
        if module.debug.level == Level::Steps && !self.options.vectorise && self.sub_group_size <= Some(1) {
            self.variables = Some(opt::steps::add_record(&mut whole, &self.unit.scopes));
        }
        self.observer.function("inlined", &whole)?;
        self.uses_local_size = survey::sees_groups(module, kernel, &whole);
        if let Some(size) = self.sub_group_size {
            sub_groups::settle(&mut whole, size);
        } else if self.uses_local_size && self.known_local_size() == Some([1; 3]) {
            survey::dissolve_groups(module, kernel, &mut whole);
        }
        self.sees_groups = survey::sees_groups(module, kernel, &whole);
        self.assume(&mut whole);
        opt::promote_and_unroll(&mut whole, &self.knowledge(true));
        self.wants_long_rows = assumptions.checks.has_small_ids && interchange::run(&mut whole, &self.knowledge(true));
        opt::optimise_loops(&mut whole, &self.knowledge(true));
        self.observer.function("optimised", &whole)?;
        self.forms = self.forms_of(whole).into_iter().map(|it| Form::new(it, self.options.vectorise)).collect();
        self.observer.function("split", &self.forms[0].alone)?;
        Ok(())
    }

    fn knowledge(&self, is_kernel: bool) -> Knowledge<'_> {
        let Assumptions { checks: Checks { distinct_buffers, .. }, arguments, .. } = self.assumptions;
        let own_params = (self.kernel.params.len() + group::Hidden::TYPES.len()) as u32;
        Knowledge {
            memory: MemoryFacts {
                is_kernel,
                own_params,
                distinct_buffers: *distinct_buffers,
                callees: &self.unit.callees,
            },
            globals: &self.module.globals,
            argument_spaces: &self.unit.argument_spaces,
            readable_bytes: &self.readable_bytes,
            argument_contents: arguments,
            hoists_eagerly: false,
        }
    }

    fn setting(&self) -> Setting<'_> {
        Setting {
            memory: self.knowledge(true).memory,
            extents: self.extents(),
            group_size: self.group_size(),
            sub_group_width: self.sub_group_size.filter(|&size| size > 1),
            target: self.options.target,
            vectorises_alone: self.options.vectorise,
            may_reassociate: self.module.may_reassociate,
            observer: self.observer,
        }
    }

    fn extents(&self) -> Extents<'_> {
        Extents { params: &self.kernel.params, has_near_arguments: self.assumptions.checks.has_near_arguments }
    }

    fn known_local_size(&self) -> Option<[u64; 3]> {
        self.assumptions.local_size.or(self.kernel.required_group_size)
    }

    fn group_size(&self) -> Option<[u64; 3]> {
        self.known_local_size().filter(|_| self.sees_groups && !self.assumptions.checks.has_partial_groups)
    }

    /// Writes the assumptions into the code.
    fn assume(&self, function: &mut Function) {
        let mut substitution = Substitution::default();
        for (position, _, bytes) in &self.assumptions.arguments {
            let param = function.params()[*position as usize];
            if function.ty(param) != Type::PTR {
                substitution.replace(param, constant_from_bytes(function, function.ty(param), bytes));
            }
        }
        substitution.apply(function);
        opt::widen_indices::run(function, self.extents());
        let (size, has_small_ids) = (self.group_size(), self.assumptions.checks.has_small_ids);
        rewrite(function, |editor, inst| match editor.function[inst].op {
            Op::WorkItem(Query::LocalSize | Query::EnqueuedLocalSize, dimension) if let Some(size) = size => {
                Some(editor.constant(editor.ty(inst), size[usize::from(dimension)]))
            }
            Op::WorkItem(Query::LocalId, dimension) if size.is_some_and(|size| size[usize::from(dimension)] == 1) => {
                Some(editor.constant(editor.ty(inst), 0))
            }
            op @ Op::WorkItem(query, _) if has_small_ids || matches!(query, Query::LocalId | Query::LocalSize) => {
                let narrow = editor.emit(op, Type::I32, &[]);
                Some(editor.resize(editor.ty(inst).scalar, false, narrow))
            }
            // Near offsets wrap harmlessly, so promises about overflow would now only hide equal values.
            Op::Binary(op) => {
                editor.function[inst].op = Op::Binary(op.wrapping());
                None
            }
            _ => None,
        });
    }

    fn forms_of(&self, whole: Function) -> Vec<Function> {
        if whole.values.values().all(|inst| !inst.ty.is_vector()) {
            return vec![whole];
        }
        let mut split = whole.clone();
        opt::scalarise::run(&mut split);
        opt::simplify(&mut split);
        opt::licm::run(&mut split, &self.knowledge(true));
        opt::simplify(&mut split);
        opt::sink::run(&mut split, opt::sink::Reach::OutOfLoops);
        vec![opt::copier::compacted(&split), whole]
    }

    pub fn survey(&self) -> Survey {
        // Sub-groups of one work-item run in turn, as wider ones do.
        let (may_choose, setting) = (self.options.vectorise && self.sub_group_size.is_none(), self.setting());
        let costs = |target| survey::run(&self.forms, may_choose, Setting { target, ..setting });
        let whole = costs(setting.target);
        let halves = setting.target.halved().map(|target| costs(target).scaled(1.0 / target.costs.long_register_clock));
        let alone_in_halves = halves.filter(|halves| halves.alone.cost <= whole.alone.cost);
        let survey::Costs { alone, cost_with_scalar_loops, nearest_axis, .. } = alone_in_halves.unwrap_or(whole);
        let Self { uses_local_size, sees_groups, wants_long_rows, .. } = *self;
        let has_atomic = |function: &Function| function.insts().any(|it| matches!(function[it].op, Op::Atomic(..)));
        let (has_atomics, sub_group_width) = (self.unit.functions.values().any(has_atomic), setting.sub_group_width);
        let may_switch = may_choose && !has_atomics && !setting.may_reassociate;
        Survey {
            uses_local_size,
            sees_groups,
            wants_long_rows,
            has_atomics,
            sub_group_width,
            may_switch,
            alone,
            cost_with_scalar_loops,
            nearest_axis,
            along: whole.along,
            along_in_halves: halves.map_or([None; 3], |halves| halves.along),
            is_alone_in_halves: alone_in_halves.is_some(),
        }
    }

    /// Refuses a kernel whose private memory no launch could have.
    pub fn check_private_memory(&self) -> Result<(), Error> {
        let callees = self.unit.functions.values().skip(1);
        callees.into_iter().try_for_each(|callee| backend::check_slots(&opt::copier::compacted(callee)))?;
        group::check_frame(self.forms[0].alone.clone(), self.setting())
    }

    /// The kernel as one optimised work-item.
    pub fn optimised(&self) -> &Function {
        &self.forms[self.forms.len() - 1].alone
    }

    pub fn machine_code(&self, plan: Plan, layout: &Layout) -> Result<(MachineCode, Needs), Error> {
        let form = &self.forms[usize::from(plan.keeps_vectors)];
        let form = if plan.width > 1 { form.across() } else { &form.alone }.clone();
        let target = self.options.target.halved().filter(|_| plan.is_in_halves).unwrap_or(self.options.target);
        let setting = Setting { target, ..self.setting() };
        let (mut kernel, needs) = group::form(form, plan, setting)?;
        if plan.width == 1 && self.options.vectorise {
            opt::simplify(&mut kernel);
            jam::run(&mut kernel, setting.for_loops(), self.observer);
        }
        let mut functions = PrimaryMap::<FunctionId, Function>::from_iter([kernel]);
        functions.extend(self.unit.functions.values().skip(1).cloned());
        for (id, function) in &mut functions {
            let knowledge = Knowledge { hoists_eagerly: id.as_u32() == 0, ..self.knowledge(id.as_u32() == 0) };
            if id.as_u32() != 0 {
                opt::promote_and_unroll(function, &knowledge);
                opt::optimise_loops(function, &knowledge);
                function.slots.values_mut().for_each(|slot| slot.align = slot.align.min(16));
            }
            opt::optimise_group(function, &knowledge);
        }
        bind::run(&mut functions, self.kernel.params.iter().map(|param| param.kind), layout);
        let mut functions: Vec<_> = functions.into_iter().map(|(_, function)| function).collect();
        opt::idle_atomics::run(&mut functions);
        for function in &mut functions {
            if self.options.target.backend == Backend::Wide {
                opt::round_trips::run(function);
            }
            opt::simplify(function);
            if opt::split_exits::run(function) {
                opt::dce::run(function);
            }
            *function = opt::copier::compacted(function);
            opt::long_lived::run(function);
            self.observer.function("group", function)?;
            self.observer.stage("positions", &|| format!("{function:#}"));
        }
        functions[0].name.clone_from(&self.kernel.name);
        let anchor = self.variables.as_ref().map(|_| opt::steps::add_anchor(&mut functions[0], &self.unit.scopes));
        let mut code = backend::compile(functions, anchor, target, self.observer)?;
        code.source_map.scopes.clone_from(&self.unit.scopes);
        code.source_map.variables = self.variables.clone().unwrap_or_default();
        Ok((code, needs))
    }

    pub fn explain(&self, survey: &Survey, plan: Plan) {
        let best =
            survey.along.iter().chain(&survey.along_in_halves).flatten().map(|way| way.cost).min_by(f32::total_cmp);
        let refusal = match best {
            _ if plan.width > 1 => None,
            _ if !self.options.vectorise => Some(("it is turned off", "")),
            _ if self.sub_group_size.is_some() => Some(("its sub-groups cannot run in step", "")),
            None => Some(("no dimension suits", "")),
            Some(best) if best >= survey.alone.cost => {
                Some(("it would be slower", ". It pays when neighbouring work-items use neighbouring elements"))
            }
            Some(_) => Some(("the rows of work-items are too short", ". Launch more of them, or in larger groups")),
        };
        let how = || match refusal {
            Some((why, _)) => format!("not vectorised: {why}"),
            None if survey.sub_group_width.is_some() => format!("a sub-group of {} work-items at a time", plan.width),
            None => format!("{} work-items at a time along dimension {}", plan.width, plan.axis),
        };
        self.observer.why(&|| {
            let costs = format!("estimated cost {:.0} alone", survey.alone.cost)
                + &best.map_or(String::new(), |best| format!(", {best:.0} vectorised"));
            let vectors = if plan.keeps_vectors { ", vectors whole" } else { "" };
            let specialised = if self.assumptions.is_specialised { ", specialised" } else { "" };
            let halves = if plan.is_in_halves { ", in 256 bits" } else { "" };
            format!("{}{vectors}{halves}{specialised} ({costs})", how())
        });
        self.observer.remarks(&|| {
            let name = &self.kernel.name;
            vec![match refusal {
                None => Remark::new(SourcePosition::default(), 0.0, format!("'{name}' runs {}", how())),
                Some((why, advice)) => {
                    let text = format!("'{name}' runs one work-item at a time, not several in vectors: {why}{advice}");
                    Remark::new(SourcePosition::default(), Remark::SLIGHT, text)
                }
            }]
        });
    }
}
