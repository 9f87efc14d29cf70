//! A kernel, whose machine code is made when a launch first needs it.

use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use davit_ir::Module;

use crate::assumptions::{Assumptions, Checks, Facts, Heat};
use crate::compile::Compiler;
use crate::launch::{Code, pack};
use crate::layout::Layout;
use crate::memory::{Aligned, Mapping};
use crate::plan::{Plan, Survey};
use crate::program::Variables;
use crate::{Argument, Error, Launch, NdRange, Settings, stored};

/// Code that is made faster than this is not worth a file.
const WORTH_STORING: Duration = Duration::from_millis(8);

pub struct Kernel {
    module: Arc<Module>,
    variables: Variables,
    index: usize,
    settings: Settings,
    layout: OnceLock<Layout>,
    sub_group_size: OnceLock<Result<u16, Error>>,
    state: Mutex<State>,
    /// Nanoseconds in unspecialised code since the last specialisation.
    spent: Arc<AtomicU64>,
}

#[derive(Default)]
struct State {
    constants: Option<Arc<Aligned>>,
    versions: Vec<Version>,
    heat: Heat,
    /// What the launch being prepared has had to make.
    new_code: Option<NewCode>,
}

/// Machine code that has just been made, or fetched from the store.
pub struct NewCode {
    /// How many work-items it runs at a time.
    pub width: u16,
    pub took: Duration,
    code: Arc<Code>,
}

impl NewCode {
    /// Gives its addresses, which no other code will then have.
    pub fn keep_for_ever(self) -> Range<usize> {
        let machine = &ManuallyDrop::new(self.code).machine;
        machine.start().addr()..machine.start().addr() + machine.bytes()
    }
}

#[derive(Clone, Copy)]
pub enum Listing {
    Ir,
    Assembly,
}

struct Version {
    assumptions: Assumptions,
    survey: Survey,
    codes: Vec<(Plan, Arc<Code>)>,
}

impl Kernel {
    /// The kernel at `index` in a fully linked module. This does no work yet. It has its own copy of any
    /// program-scope variables, unlike the kernels of a [`crate::Program`].
    pub fn new(module: Arc<Module>, index: usize, settings: Settings) -> Self {
        Self::sharing(module, Variables::default(), index, settings)
    }

    pub(crate) fn sharing(module: Arc<Module>, variables: Variables, index: usize, settings: Settings) -> Self {
        let (layout, sub_group_size, state, spent) = Default::default();
        Self { module, variables, index, settings, layout, sub_group_size, state, spent }
    }

    fn source(&self) -> &davit_ir::Kernel {
        &self.module.kernels[self.index]
    }

    fn function(&self) -> &davit_ir::Function {
        &self.module.functions[self.source().function]
    }

    fn layout(&self) -> &Layout {
        self.layout.get_or_init(|| Layout::sharing(&self.module, self.source(), self.variables.layout(&self.module)))
    }

    /// The local memory that the kernel declares itself.
    pub fn local_bytes(&self) -> u64 {
        self.layout().local_bytes
    }

    /// One work-item's private memory, before optimisation.
    pub fn private_bytes(&self) -> u64 {
        self.layout().private_bytes
    }

    /// Local sizes that are a multiple of this run fastest.
    pub fn preferred_multiple(&self) -> u64 {
        self.settings.target.vector_bytes().into()
    }

    /// How many work-items a whole sub-group has, in every launch.
    pub fn sub_group_size(&self) -> Result<u64, Error> {
        let find = || Compiler::sub_group_size(&self.module, self.source(), &self.settings);
        self.sub_group_size.get_or_init(find).clone().map(u64::from)
    }

    /// Chooses the groups and the code for a valid launch, and compiles the code if it is new.
    pub fn prepare(&self, range: &NdRange, arguments: &[Argument], threads: usize) -> Result<Launch, Error> {
        self.prepare_and_tell(range, arguments, threads, &drop)
    }

    /// As [`Self::prepare`], and `tell` hears of new code.
    #[doc(hidden)]
    pub fn prepare_and_tell(
        &self,
        range: &NdRange,
        arguments: &[Argument],
        threads: usize,
        tell: &dyn Fn(NewCode),
    ) -> Result<Launch, Error> {
        let range = &NdRange { local: self.source().required_group_size.or(range.local), ..*range };
        let (block, local_bytes) = pack(self.layout(), arguments)?;
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let facts = Facts::new(range, arguments, &block, &self.layout().argument_offsets);
        let found = state.versions.iter().rposition(|version| facts.satisfy(&version.assumptions));
        let threads = threads.max(1) as u64;
        // Specialised code is only a short cut, so a failure to make it is no failure of the launch.
        let better = self.better_assumptions(&mut state, &facts, found);
        let (code, plan, size) =
            match (better.and_then(|it| self.add_version(&mut state, &it, range, threads).ok()), found) {
                (Some(specialised), _) => specialised,
                (None, Some(at)) => self.code_for(&mut state, at, None, range, threads)?,
                (None, None) => {
                    let first = if self.settings.specialise_at_once {
                        facts.specialised(self.source(), self.function())
                    } else {
                        facts.general(self.source(), self.function(), state.versions.len())
                    };
                    self.add_version(&mut state, &first, range, threads)?
                }
            };
        if let Some(new_code) = state.new_code.take() {
            tell(new_code);
        }
        Launch::new(code, plan, range, size, block, local_bytes)
    }

    /// The kernel as text, compiled for a large launch in one dimension whose buffers do not overlap.
    #[doc(hidden)]
    pub fn listing(&self, form: Listing) -> Result<String, Error> {
        let assumptions = Assumptions { checks: Checks::USUAL, ..Assumptions::default() };
        let compiler = Compiler::new(&self.module, self.source(), &self.settings, &assumptions)?;
        if let Listing::Ir = form {
            return Ok(compiler.optimised().to_string());
        }
        let local = self.source().required_group_size;
        let [x, y, z] = local.unwrap_or([256, 1, 1]);
        let dimensions = if [y, z] == [1, 1] { 1 } else { 3 };
        let range = NdRange { dimensions, offset: [0; 3], global: [x << 12, y, z], local };
        let (plan, mut assembly) = (compiler.survey().plan(&range, 1).0, String::new());
        compiler.machine_code_showing(plan, self.layout(), &mut |stage, text| {
            assembly.extend((stage == "asm").then(text));
        })?;
        Ok(assembly)
    }

    /// What to specialise on, if it is time to. `found` is the version that would otherwise serve.
    fn better_assumptions(&self, state: &mut State, facts: &Facts, found: Option<usize>) -> Option<Assumptions> {
        let version = &state.versions[found?];
        let spent = Duration::from_nanos(self.spent.load(Relaxed));
        if version.assumptions.is_specialised || !state.heat.is_watching(spent) {
            return None;
        }
        let mut stable = state.heat.note(facts, self.source(), self.function(), spent)?;
        self.spent.store(0, Relaxed);
        stable.local_size = stable.local_size.filter(|_| version.survey.uses_local_size);
        stable.refines(&version.assumptions).then_some(stable)
    }

    fn key(&self, assumptions: &Assumptions, plan: Option<Plan>) -> Vec<u8> {
        let Settings { target, vectorise, .. } = &self.settings;
        format!("{} {target:?} {vectorise} {assumptions:?} {plan:?}", self.index).into_bytes()
    }

    fn load(&self, assumptions: &Assumptions, plan: Option<Plan>) -> Option<Vec<u8>> {
        self.settings.store.as_ref().filter(|_| self.settings.dump.is_empty())?.load(&self.key(assumptions, plan))
    }

    fn add_version(
        &self,
        state: &mut State,
        assumptions: &Assumptions,
        range: &NdRange,
        threads: u64,
    ) -> Result<(Arc<Code>, Plan, [u64; 3]), Error> {
        let started = Instant::now();
        let known = self.load(assumptions, None).and_then(|bytes| stored::decode_survey(&bytes));
        let (survey, compiler) = match known {
            Some((survey, _)) => (survey, None),
            None => {
                let compiler = Compiler::new(&self.module, self.source(), &self.settings, assumptions)?;
                (compiler.survey(), Some((compiler, started)))
            }
        };
        // Specialised versions are looked for first, from the end.
        let at = if assumptions.is_specialised { state.versions.len() } else { 0 };
        let local_size = assumptions.local_size.filter(|_| survey.uses_local_size);
        state.versions.insert(
            at,
            Version { assumptions: Assumptions { local_size, ..assumptions.clone() }, survey, codes: Vec::new() },
        );
        let found =
            self.code_for(state, at, compiler, range, threads).inspect_err(|_| _ = state.versions.remove(at))?;
        let elapsed = known.map_or(started.elapsed(), |known| Duration::from_nanos(known.1));
        state.heat.compile_time = state.heat.compile_time.max(elapsed);
        if let Some(store) = self.settings.store.as_ref().filter(|_| known.is_none() && elapsed >= WORTH_STORING) {
            store.save(&self.key(assumptions, None), &stored::encode_survey(&survey, elapsed.as_nanos() as u64));
        }
        Ok(found)
    }

    /// `compiler` is one that has already been started on the version, and when.
    fn code_for(
        &self,
        state: &mut State,
        version: usize,
        compiler: Option<(Compiler, Instant)>,
        range: &NdRange,
        threads: u64,
    ) -> Result<(Arc<Code>, Plan, [u64; 3]), Error> {
        let Version { assumptions, survey, codes } = &mut state.versions[version];
        let (plan, size) = survey.plan(range, threads);
        if let Some((_, code)) = codes.iter().find(|(made_for, _)| made_for.covers(plan)) {
            return Ok((code.clone(), plan, size));
        }
        let started = compiler.as_ref().map_or_else(Instant::now, |compiler| compiler.1);
        let (machine, needs) = match self.load(assumptions, Some(plan)).and_then(|bytes| stored::decode_code(&bytes)) {
            Some(found) => found,
            None => {
                let start = || Compiler::new(&self.module, self.source(), &self.settings, assumptions);
                let compiler = compiler.map_or_else(start, |compiler| Ok(compiler.0))?;
                compiler.explain(survey, plan);
                let (machine, needs) = compiler.machine_code(plan, self.layout())?;
                if let Some(store) = self.settings.store.as_ref().filter(|_| started.elapsed() >= WORTH_STORING) {
                    store.save(&self.key(assumptions, Some(plan)), &stored::encode_code(&machine, needs));
                }
                (machine, needs)
            }
        };
        let constants = match &state.constants {
            Some(constants) => constants.clone(),
            None => state.constants.insert(self.variables.memory(&self.module, self.layout())?).clone(),
        };
        let code = Arc::new(Code {
            machine: Mapping::executable(&machine.bytes)?,
            stack_bytes: machine.stack_bytes,
            flushes_denormals: self.source().flushes_denormals,
            needs,
            align: self.layout().align.max(needs.frame_align),
            constants,
            spent: (!assumptions.is_specialised).then(|| self.spent.clone()),
        });
        codes.push((plan, code.clone()));
        state.new_code = Some(NewCode { width: plan.width, took: started.elapsed(), code: code.clone() });
        Ok((code, plan, size))
    }
}
