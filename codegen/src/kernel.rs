//! A kernel, whose machine code is made when a launch first needs it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use davit_ir::Module;

use crate::assumptions::{Assumptions, Heat, Specialisation};
use crate::compile::Compiler;
use crate::launch::{Code, pack};
use crate::layout::Layout;
use crate::memory::{Aligned, Mapping};
use crate::plan::{Plan, Survey};
use crate::{Argument, Error, Launch, NdRange, Settings, stored};

/// Code that is made faster than this is not worth a file.
const WORTH_STORING: Duration = Duration::from_millis(8);

pub struct Kernel {
    module: Arc<Module>,
    index: usize,
    settings: Settings,
    layout: OnceLock<Layout>,
    state: Mutex<State>,
    /// Nanoseconds in unspecialised code since the last specialisation.
    spent: Arc<AtomicU64>,
}

#[derive(Default)]
struct State {
    constants: Option<Arc<Aligned>>,
    versions: Vec<Version>,
    heat: Heat,
}

struct Version {
    assumptions: Assumptions,
    survey: Survey,
    codes: Vec<(Plan, Arc<Code>)>,
}

impl Kernel {
    /// The kernel at `index` in a fully linked module. This does no work yet.
    pub fn new(module: Arc<Module>, index: usize, settings: Settings) -> Self {
        Self { module, index, settings, layout: OnceLock::new(), state: Mutex::default(), spent: Arc::default() }
    }

    fn source(&self) -> &davit_ir::Kernel {
        &self.module.kernels[self.index]
    }

    fn layout(&self) -> &Layout {
        self.layout.get_or_init(|| Layout::new(&self.module, self.source()))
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

    /// Chooses the groups and the code for a valid launch, and compiles the code if it is new.
    pub fn prepare(&self, range: &NdRange, arguments: &[Argument], threads: usize) -> Result<Launch, Error> {
        let range = &NdRange { local: self.source().required_group_size.or(range.local), ..*range };
        let (block, local_bytes) = pack(self.layout(), arguments)?;
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let general = Assumptions::general(range, arguments);
        let serves = |version: &Version| {
            let Assumptions { is_small, distinct_buffers, specialisation } = &version.assumptions;
            (*is_small, *distinct_buffers) == (general.is_small, general.distinct_buffers)
                && specialisation.as_ref().is_none_or(|it| it.holds_for(&self.layout().argument_offsets, &block, range))
        };
        let found = state.versions.iter().rposition(serves);
        let assumptions = match found.map(|at| &state.versions[at]) {
            Some(version) if version.assumptions.specialisation.is_some() => None,
            version => {
                let sees_groups = version.is_none_or(|version| version.survey.sees_groups);
                let specialisation = self.specialisation(&mut state.heat, &block, range, sees_groups);
                (specialisation.is_some() || found.is_none()).then_some(Assumptions { specialisation, ..general })
            }
        };
        let threads = threads.max(1) as u64;
        let (code, plan, size) = match (assumptions, found) {
            (None, Some(at)) => self.code_for(&mut state, at, None, range, threads)?,
            (assumptions, _) => self.add_version(&mut state, &assumptions.unwrap_or(general), range, threads)?,
        };
        Launch::new(code, plan, range, size, block, local_bytes)
    }

    /// What to specialise on, if it is time to.
    fn specialisation(
        &self,
        heat: &mut Heat,
        block: &[u8],
        range: &NdRange,
        sees_groups: bool,
    ) -> Option<Specialisation> {
        let spent = if self.settings.specialise_at_once {
            Duration::MAX
        } else {
            Duration::from_nanos(self.spent.load(Relaxed))
        };
        if heat.is_exhausted() || !heat.is_warm(spent) {
            return None;
        }
        let params =
            self.source().params.iter().map(|param| param.kind).zip(self.layout().argument_offsets.iter().copied());
        let range = NdRange {
            local: range.local.filter(|_| sees_groups && self.source().required_group_size.is_none()),
            ..*range
        };
        let launch = Specialisation::of(&self.module.functions[self.source().function], params, block, &range);
        let stable = heat.note(launch, spent)?;
        self.spent.store(0, Relaxed);
        (stable != Specialisation::default()).then_some(stable)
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
        let at = if assumptions.specialisation.is_some() { state.versions.len() } else { 0 };
        state.versions.insert(at, Version { assumptions: assumptions.clone(), survey, codes: Vec::new() });
        let found = self.code_for(state, at, compiler, range, threads)?;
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
        let (machine, needs) = match self.load(assumptions, Some(plan)).and_then(|bytes| stored::decode_code(&bytes)) {
            Some(found) => found,
            None => {
                let started = compiler.as_ref().map_or_else(Instant::now, |compiler| compiler.1);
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
            None => state.constants.insert(self.layout().constants(&self.module)?.into()).clone(),
        };
        let code = Arc::new(Code {
            machine: Mapping::executable(&machine.bytes)?,
            stack_bytes: machine.stack_bytes,
            needs,
            align: self.layout().align.max(needs.frame_align),
            constants,
            spent: assumptions.specialisation.is_none().then(|| self.spent.clone()),
        });
        codes.push((plan, code.clone()));
        Ok((code, plan, size))
    }
}
