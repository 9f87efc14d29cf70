//! A kernel under one set of assumptions, with code for each plan that its launches have needed.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use davit_abi::NdRange;
use davit_compile::{Assumptions, Compiler, Observer, Plan, Survey, Way};

use crate::code::{Code, NewCode};
use crate::contest::{Contest, Trial};
use crate::source::{Record, Source};
use crate::{Error, stored};

pub struct Version {
    pub assumptions: Assumptions,
    pub survey: Survey,
    /// How long it first took to make, in this process or an earlier one.
    pub compile_time: Duration,
    codes: Codes,
    contest: OnceLock<Arc<Contest>>,
    /// Whether a contest's winner is yet to be stored.
    owes_winner: AtomicBool,
}

/// A contest is held once code has run for this many times as long as it took to make, in this many launches.
const CONTEST_PAYBACK: u32 = 4;
const CONTEST_LAUNCHES: u64 = 16;

/// How a launch is to run.
pub struct Choice {
    pub code: Arc<Code>,
    pub plan: Plan,
    /// Of a group.
    pub size: [u64; 3],
    pub trial: Option<Box<Trial>>,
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
        let known = source.load(assumptions, Record::Survey).and_then(|bytes| stored::decode_survey(&bytes));
        let (survey, compiler) = match known {
            Some((survey, _)) => (survey, None),
            None => source.compiler(assumptions, Observer::of_stages(&dump)).map(|it| (it.survey(), Some(it)))?,
        };
        let local_size = assumptions.local_size.filter(|_| survey.uses_local_size);
        let kept = Assumptions { local_size, ..assumptions.clone() };
        let (codes, contest, owes_winner) = Default::default();
        let mut version = Self { assumptions: kept, survey, compile_time: Duration::ZERO, codes, contest, owes_winner };
        let stored =
            known.filter(|_| survey.may_switch).and_then(|_| source.load(&version.assumptions, Record::Winner));
        if let Some([favourite, winner]) = stored.and_then(|bytes| stored::decode_ways(&bytes)) {
            version.contest = Arc::new(Contest::decided(favourite, winner)).into();
        }
        version.add_code(source, version.plan(demand), compiler, started, tell)?;
        version.compile_time = known.map_or(started.elapsed(), |known| Duration::from_nanos(known.1));
        if known.is_none() {
            let took = version.compile_time;
            source.save(assumptions, Record::Survey, took, || stored::encode_survey(&survey, took.as_nanos() as u64));
        }
        Ok(version)
    }

    /// The way that is known or thought to be fastest, and the contest that is still about that, if there is one.
    #[inline]
    fn way(&self, demand: Demand) -> (Way, Option<&Arc<Contest>>) {
        let favourite = self.survey.favourite(&demand.range, demand.threads);
        let contest = self.contest.get().filter(|contest| contest.favourite == favourite);
        contest.and_then(|contest| contest.winner()).map_or((favourite, contest), |winner| (winner, None))
    }

    pub fn plan(&self, demand: Demand) -> Plan {
        self.survey.plan_for(self.way(demand).0, &demand.range, demand.threads).0
    }

    /// Fails with the plan that it lacks code for. Calls must not overlap.
    #[inline]
    pub fn choose(&self, demand: Demand) -> Result<Choice, Plan> {
        let with = |way: Way| {
            let (plan, size) = self.survey.plan_for(way, &demand.range, demand.threads);
            self.code_for(plan).map(|code| Choice { code, plan, size, trial: None }).ok_or(plan)
        };
        let (way, contest) = self.way(demand);
        let Some((contest, entrant)) = contest.and_then(|contest| Some((contest, contest.next()?))) else {
            return with(way);
        };
        let items = demand.range.global.iter().map(|&size| size as f32).product();
        let trial = |choice| Choice { trial: Some(contest.start(entrant, items).into()), ..choice };
        with(entrant).map(trial).or_else(|_| with(way))
    }

    /// Whether [`Self::tune`] has something to do, where `code` is what launches run.
    #[inline]
    pub fn wants_tuning(&self, code: &Code) -> bool {
        let [launches, nanoseconds] = code.usage.each_ref().map(|total| total.load(Relaxed));
        match self.contest.get() {
            None => {
                launches >= CONTEST_LAUNCHES
                    && Duration::from_nanos(nanoseconds) > self.compile_time * CONTEST_PAYBACK
                    && self.survey.may_switch
            }
            Some(contest) => self.owes_winner.load(Relaxed) && contest.winner().is_some(),
        }
    }

    /// Starts a contest, with code for its rivals, or stores its winner.
    pub fn tune(&self, source: &Source, demand: Demand, tell: &dyn Fn(NewCode)) -> Result<(), Error> {
        let Demand { range, threads } = demand;
        if let Some((contest, Some(winner))) = self.contest.get().map(|contest| (contest, contest.winner())) {
            self.owes_winner.store(false, Relaxed);
            let (plan, _) = self.survey.plan_for(winner, &range, threads);
            source.dump("plan", &|| {
                format!("timed, and {} at a time along dimension {} is fastest", plan.width, plan.axis)
            });
            let ways = || stored::encode_ways([contest.favourite, winner]);
            source.save(&self.assumptions, Record::Winner, self.compile_time, ways);
            return Ok(());
        }
        let rivals = self.survey.rivals(&range, threads);
        for (plan, _) in rivals.iter().map(|&rival| self.survey.plan_for(rival, &range, threads)) {
            if self.code_for(plan).is_none() {
                self.add_code(source, plan, None, Instant::now(), tell)?;
            }
        }
        self.owes_winner.store(!rivals.is_empty(), Relaxed);
        self.contest.get_or_init(|| Contest::new(self.survey.favourite(&range, threads), &rivals).into());
        Ok(())
    }

    #[inline]
    fn code_for(&self, plan: Plan) -> Option<Arc<Code>> {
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
        let (machine, needs) = match source
            .load(assumptions, Record::Code(plan))
            .and_then(|it| stored::decode_code(&it))
        {
            Some(found) => found,
            None => {
                let compiler = compiler.map_or_else(|| source.compiler(assumptions, Observer::of_stages(&dump)), Ok)?;
                compiler.explain(survey, plan);
                let (machine, needs) = compiler.machine_code(plan, source.layout())?;
                source
                    .save(assumptions, Record::Code(plan), started.elapsed(), || stored::encode_code(&machine, needs));
                (machine, needs)
            }
        };
        let code = Arc::new(source.install(&machine, needs, assumptions)?);
        let (took, description) = (started.elapsed(), source.describe(&machine, &code.machine));
        let remark = &if source.settings.explains { source.chief_remark(assumptions, plan)? } else { String::new() };
        tell(NewCode { width: plan.width, took, remark, description, code: code.clone() });
        self.codes.push(plan, code.clone());
        Ok(code)
    }
}
