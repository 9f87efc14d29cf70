//! A kernel, whose machine code is made when a launch first needs it.
//!
//! No lock is held while code is made. A launch waits only for code that it cannot run without.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use davit_abi::{Argument, NdRange};
use davit_compile::{Assumptions, Plan};
use davit_ir::Module;
use davit_target::Target;

use crate::facts::{Facts, Heat, refinement};
use crate::launch::pack;
use crate::source::{Listing, Source};
use crate::variables::Variables;
use crate::version::{Choice, Demand, Version};
use crate::{Binding, Error, Launch, NewCode, Settings};

pub struct Kernel {
    source: Source,
    sub_group_size: OnceLock<Result<u16, Error>>,
    state: Mutex<State>,
    /// Signalled when `State::is_compiling` is cleared.
    compiled: Condvar,
}

#[derive(Default)]
struct State {
    /// The specialised ones come last, and are tried first.
    versions: Vec<Arc<Version>>,
    heat: Heat,
    /// Whether a launch is making the code that it needs. Another that finds none may need the very same.
    is_compiling: bool,
    /// From when a specialisation is asked for until it is made.
    is_specialising: bool,
}

/// Faster code that a launch would have liked, or other work that can wait. [`Kernel::specialise`] makes it, on any thread.
pub struct Specialisation {
    wanted: Wanted,
    demand: Demand,
}

enum Wanted {
    Version(Assumptions),
    Code(Arc<Version>, Plan),
    Tuning(Arc<Version>),
    /// Only that what has been made be stored.
    Flush,
}

/// Clears `State::is_compiling`, even after a panic.
struct Turn<'a>(&'a Kernel);

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.state().is_compiling = false;
        self.0.compiled.notify_all();
    }
}

impl Kernel {
    /// The kernel at `index` in a fully linked module. This does no work yet. It has its own copy of any
    /// program-scope variables, unlike the kernels of a [`crate::Program`].
    pub fn new(module: Arc<Module>, index: usize, settings: Settings) -> Self {
        Self::sharing(module, Variables::default(), index, settings)
    }

    pub(crate) fn sharing(module: Arc<Module>, variables: Variables, index: usize, settings: Settings) -> Self {
        let (sub_group_size, state, compiled) = Default::default();
        Self { source: Source::new(module, variables, index, settings), sub_group_size, state, compiled }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The local memory that the kernel declares itself.
    #[inline]
    pub fn local_bytes(&self) -> u64 {
        self.source.layout().local_bytes
    }

    /// One work-item's private memory, before optimisation.
    pub fn private_bytes(&self) -> u64 {
        self.source.layout().private_bytes
    }

    /// Local sizes that are a multiple of this run fastest.
    pub fn preferred_multiple(&self) -> u64 {
        self.source.settings.options.target.vector_bytes.into()
    }

    /// How many work-items a whole sub-group has, in every launch.
    pub fn sub_group_size(&self) -> Result<u64, Error> {
        self.sub_group_size.get_or_init(|| self.source.sub_group_size()).clone().map(u64::from)
    }

    pub fn listing(&self, form: Listing, target: Target) -> Result<String, Error> {
        self.source.listing(form, target)
    }

    /// Chooses the groups and the code for a valid launch, and makes code if there is none. `tell` hears of that, and
    /// `wanted` is set if the kernel would like faster code.
    #[inline]
    pub fn prepare(
        &self,
        range: &NdRange,
        arguments: &[Argument],
        threads: usize,
        tell: &dyn Fn(NewCode),
        wanted: &mut Option<Box<Specialisation>>,
    ) -> Result<Launch, Error> {
        let (signature, layout) = (self.source.signature(), self.source.layout());
        let range = NdRange { local: signature.required_group_size.or(range.local), ..*range };
        let demand = Demand { range, threads: threads.max(1) as u64 };
        let (block, local_bytes) = pack(layout, arguments)?;
        let facts = Facts::new(&range, arguments, &block, &layout.argument_offsets);
        let mut state = self.state();
        let mut has_compiled = false;
        let (Choice { code, plan, size, trial }, mut better) = loop {
            if let Some(found) = self.choose(&mut state, &facts, demand) {
                break found;
            }
            if !state.is_compiling {
                self.compile(state, &facts, demand, tell)?;
                (state, has_compiled) = (self.state(), true);
            } else {
                state = self.compiled.wait(state).unwrap_or_else(PoisonError::into_inner);
            }
        };
        drop(state);
        if has_compiled && better.is_none() && self.source.has_unsaved() {
            better = Some(Wanted::Flush);
        }
        *wanted = better.map(|wanted| Specialisation { wanted, demand }.into());
        Launch::new(code, plan, &range, size, block, local_bytes, trial)
    }

    /// Other arguments for one of this kernel's launches, if its code and its groups suit them. It takes no lock.
    #[inline]
    pub fn bind(&self, launch: &Launch, arguments: &[Argument]) -> Option<Binding> {
        launch.bind(self.source.layout(), arguments)
    }

    /// The best code that exists, and better code to ask for.
    #[inline]
    fn choose(&self, state: &mut State, facts: &Facts, demand: Demand) -> Option<(Choice, Option<Wanted>)> {
        let mut wanted = None;
        for version in state.versions.iter().rev().filter(|version| facts.satisfy(&version.assumptions)) {
            let choice = match version.choose(demand) {
                Ok(choice) => choice,
                Err(plan) => {
                    let is_optional = version.assumptions.is_specialised;
                    wanted = wanted.or_else(|| is_optional.then(|| Wanted::Code(version.clone(), plan)));
                    continue;
                }
            };
            if state.is_specialising {
                return Some((choice, None));
            }
            let wanted = wanted
                .or_else(|| self.refine(&mut state.heat, version, facts).map(Wanted::Version))
                .or_else(|| version.wants_tuning(&choice.code).then(|| Wanted::Tuning(version.clone())));
            state.is_specialising = wanted.is_some();
            return Some((choice, wanted));
        }
        None
    }

    /// What to specialise on, if it is time to. `version` is the one that serves the launch.
    fn refine(&self, heat: &mut Heat, version: &Version, facts: &Facts) -> Option<Assumptions> {
        let spent = Duration::from_nanos(self.source.spent.load(Relaxed));
        if version.assumptions.is_specialised || !heat.is_watching(spent) {
            return None;
        }
        let mut stable = heat.note(facts, self.source.signature(), self.source.function(), spent)?;
        self.source.spent.store(0, Relaxed);
        stable.local_size = stable.local_size.filter(|_| version.survey.uses_local_size);
        refinement(stable, &version.assumptions)
    }

    /// Makes code for a launch that has none.
    fn compile(
        &self,
        mut state: MutexGuard<State>,
        facts: &Facts,
        demand: Demand,
        tell: &dyn Fn(NewCode),
    ) -> Result<(), Error> {
        let found = state.versions.iter().rfind(|version| facts.satisfy(&version.assumptions)).cloned();
        let (signature, function, count) = (self.source.signature(), self.source.function(), state.versions.len());
        state.is_compiling = true;
        drop(state);
        let _turn = Turn(self);
        let wanted = match found {
            Some(version) => {
                let plan = version.plan(demand);
                Wanted::Code(version, plan)
            }
            None if self.source.settings.specialise_at_once => Wanted::Version(facts.specialised(signature, function)),
            None => Wanted::Version(facts.general(signature, function, count)),
        };
        self.make(&wanted, demand, tell)
    }

    fn make(&self, wanted: &Wanted, demand: Demand, tell: &dyn Fn(NewCode)) -> Result<(), Error> {
        match wanted {
            Wanted::Code(version, plan) => drop(version.add_code(&self.source, *plan, None, Instant::now(), tell)?),
            Wanted::Tuning(version) => version.tune(&self.source, demand, tell)?,
            Wanted::Flush => {}
            Wanted::Version(assumptions) => {
                let version = Version::new(&self.source, assumptions, demand, tell)?;
                let mut state = self.state();
                let at = if assumptions.is_specialised { state.versions.len() } else { 0 };
                state.heat.compile_time = state.heat.compile_time.max(version.compile_time);
                state.versions.insert(at, version.into());
            }
        }
        Ok(())
    }

    /// Later launches use what this makes. It is only a short cut, so after a failure the kernel asks for no other.
    pub fn specialise(&self, specialisation: &Specialisation, tell: &dyn Fn(NewCode)) {
        let Specialisation { wanted, demand } = specialisation;
        if !matches!(wanted, Wanted::Flush) && self.make(wanted, *demand, tell).is_ok() {
            self.state().is_specialising = false;
        }
        self.source.flush();
    }
}
