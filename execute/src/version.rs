//! A kernel under one set of assumptions, with code for each plan that its launches have needed.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use davit_abi::NdRange;
use davit_compile::{Assumptions, Compiler, Observer, Plan, Survey};

use crate::code::{Code, NewCode};
use crate::source::Source;
use crate::{Error, stored};

pub struct Version {
    pub assumptions: Assumptions,
    pub survey: Survey,
    /// How long it first took to make, in this process or an earlier one.
    pub compile_time: Duration,
    codes: Codes,
}

/// A list that only grows, so that a launch reads it with no lock.
#[derive(Default)]
struct Codes(OnceLock<Box<(Plan, Arc<Code>, Codes)>>);

impl Codes {
    fn push(&self, plan: Plan, code: Arc<Code>) {
        let (mut last, mut entry) = (self, Box::new((plan, code, Self::default())));
        while let Err(refused) = last.0.set(entry) {
            (last, entry) = (&last.0.wait().2, refused);
        }
    }
}

/// What decides a launch's plan.
#[derive(Clone, Copy)]
pub struct Demand {
    pub range: NdRange,
    pub threads: u64,
}

impl Version {
    /// Makes it with code for one launch.
    pub fn new(
        source: &Source,
        assumptions: &Assumptions,
        demand: Demand,
        tell: &dyn Fn(NewCode),
    ) -> Result<Self, Error> {
        let (started, dump) = (Instant::now(), |stage: &str, text: &dyn Fn() -> String| source.dump(stage, text));
        let known = source.load(assumptions, None).and_then(|bytes| stored::decode_survey(&bytes));
        let (survey, compiler) = match known {
            Some((survey, _)) => (survey, None),
            None => source.compiler(assumptions, Observer(&dump)).map(|it| (it.survey(), Some(it)))?,
        };
        let local_size = assumptions.local_size.filter(|_| survey.uses_local_size);
        let kept = Assumptions { local_size, ..assumptions.clone() };
        let mut version = Self { assumptions: kept, survey, compile_time: Duration::ZERO, codes: Codes::default() };
        version.add_code(source, survey.plan(&demand.range, demand.threads).0, compiler, started, tell)?;
        version.compile_time = known.map_or(started.elapsed(), |known| Duration::from_nanos(known.1));
        if known.is_none() {
            let took = version.compile_time;
            source.save(assumptions, None, took, || stored::encode_survey(&survey, took.as_nanos() as u64));
        }
        Ok(version)
    }

    #[inline]
    pub fn code_for(&self, plan: Plan) -> Option<Arc<Code>> {
        let mut codes = std::iter::successors(self.codes.0.get(), |entry| entry.2.0.get());
        codes.find(|entry| entry.0.covers(plan)).map(|entry| entry.1.clone())
    }

    /// `compiler` is one that has been at work on this version since `started`.
    pub fn add_code(
        &self,
        source: &Source,
        plan: Plan,
        compiler: Option<Compiler>,
        started: Instant,
        tell: &dyn Fn(NewCode),
    ) -> Result<Arc<Code>, Error> {
        let Self { assumptions, survey, .. } = self;
        let dump = |stage: &str, text: &dyn Fn() -> String| source.dump(stage, text);
        let (machine, needs) = match source.load(assumptions, Some(plan)).and_then(|it| stored::decode_code(&it)) {
            Some(found) => found,
            None => {
                let compiler = compiler.map_or_else(|| source.compiler(assumptions, Observer(&dump)), Ok)?;
                compiler.explain(survey, plan);
                let (machine, needs) = compiler.machine_code(plan, source.layout())?;
                source.save(assumptions, Some(plan), started.elapsed(), || stored::encode_code(&machine, needs));
                (machine, needs)
            }
        };
        let code = Arc::new(source.install(&machine, needs, assumptions.is_specialised)?);
        tell(NewCode { width: plan.width, took: started.elapsed(), code: code.clone() });
        self.codes.push(plan, code.clone());
        Ok(code)
    }
}
