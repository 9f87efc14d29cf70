//! Chooses the copies of a section's code that its loop runs: in vectors, alone, or each for some of a row.

use davit_ir::{Compare, Function};

use super::guard::{Guard, Test, is_id};
use super::sections::{Items, Section, expects_lockstep};
use crate::Error;
use crate::analysis::values::size;
use crate::group::Setting;
use crate::group::regions::Regions;
use crate::group::vectorisable::Vectorisable;
use crate::observer::Remark;
use crate::plan::Plan;
use crate::slp;
use crate::vector::cost;
use crate::vector::locality::Locality;
use crate::vector::remarks::{self, Vectors};
use crate::vector::shapes::Shapes;

/// Up to this cost, the code gains less from interleaved vectors than it loses to the lanes that they leave idle.
const LIGHT_COST: f32 = 100.0;
/// How many times as long light code takes under a mask, with the stalls that follow its masked stores.
const MASKED_SLOWDOWN: f32 = 3.0;
/// The share of a vector's lanes that have work, on average, when the fast copy cannot run it.
const USUAL_FILL: f32 = 0.6;
/// Longer code takes too long to compile twice.
const MAX_COPIED_SIZE: usize = 600;

pub struct Body<'a> {
    pub scalar: Option<Function>,
    pub vector: Option<Box<Vector<'a>>>,
}

pub struct Vector<'a> {
    pub code: Vectorisable<'a>,
    pub fast: Shapes,
    /// What runs a short vector, or one that a guess is wrong about.
    pub fallback: Option<Fallback>,
    /// How many work-items run together: from the plan's narrow width to its width.
    pub width: u16,
    /// Whether fewer may be given to it.
    pub has_remainder: bool,
    pub has_guess: bool,
    /// So many of a vector's lanes, or fewer, are better run alone.
    pub few: u16,
}

pub enum Fallback {
    Masked(Shapes),
    Alone(Function),
}

impl<'a> Body<'a> {
    pub fn new(
        section: &Section,
        regions: &'a Regions,
        plan: Plan,
        has_barriers: bool,
        setting: Setting<'a>,
    ) -> Result<Self, Error> {
        let has = |test: fn(&Guard) -> bool| section.guards.iter().any(test);
        let scalar = || {
            let mut function = section.assuming(|_| true);
            setting.vectorises_alone.then(|| slp::run(&mut function, setting.memory, setting.target));
            Some(function)
        };
        let stays_scalar = |why: &str| {
            setting.observer.remarks(&|| {
                let at = remarks::first_position(&section.function, &section.function.reverse_postorder());
                vec![Remark::new(
                    at,
                    1.0,
                    format!("from here to the next barrier, work-items run one at a time: {why}"),
                )]
            });
            Ok(Self { scalar: scalar(), vector: None })
        };
        let fixed = Fixed::new(section, plan);
        if plan.width == 1 || has(Guard::is_single) || matches!(section.items, Items::Seldom) {
            return Ok(Self { scalar: scalar(), vector: None });
        }
        let is_assumed = |guard: &Guard| match guard.test {
            Test::NotBelow { .. } => fixed.cuts_between_vectors(guard),
            test => matches!(test, Test::Row | Test::Below { .. }),
        };
        let function = section.assuming(is_assumed);
        let mut code = match Vectorisable::new(function, regions.kernel_params, &regions.strides, setting) {
            Ok(code) => code,
            Err(reason) if setting.sub_group_width.is_some() => {
                return Err(Error::TooLarge(format!("its sub-groups cannot run in step: {reason}")));
            }
            Err(reason) => {
                setting.observer.why(&|| format!("a region is not vectorised: {reason}"));
                return stays_scalar(reason);
            }
        };
        let may_end_short =
            |guard: &Guard| matches!(guard.test, Test::Below { .. }) && !fixed.cuts_between_vectors(guard);
        let is_clipped = section.guards.iter().any(may_end_short) || matches!(section.items, Items::Rounds { .. });
        let is_periodic = has(Guard::is_periodic);
        // The plan has already chosen for a kernel that is all one section.
        let is_in_step = setting.sub_group_width.is_some() || expects_lockstep(&code.function);
        let may_choose = (has_barriers || !section.guards.is_empty()) && !is_in_step;
        let alone = may_choose.then(|| cost::alone(&code.function, &code.structure, setting.target));
        let is_light = alone.is_some_and(|alone| alone <= LIGHT_COST);
        let width = if is_light && (is_clipped || is_periodic) { plan.narrow_width } else { fixed.width };
        code.coalesce(plan.axis, width);
        let speculation = code.speculation(width, !has_barriers);
        // No guess that lanes go the same way would hold.
        let fast = code.shapes(plan.axis, (!is_periodic).then_some(&speculation));
        let mut few = 0;
        if let Some(alone) = alone {
            let source = code.source(&fast);
            let misses = setting.target.costs.miss * Locality::new(&source, setting.target.cache).misses_alone();
            let lanes = cost::together(&source, plan.narrow_width, setting.target) / (alone + misses);
            if lanes > f32::from(plan.narrow_width) {
                return stays_scalar("vectors would be slower");
            }
            if (is_clipped || is_periodic) && size(&code.function) <= MAX_COPIED_SIZE {
                few = ((if is_light { MASKED_SLOWDOWN * lanes } else { lanes }) as u16).clamp(1, plan.narrow_width);
            }
        }
        let has_remainder = if is_periodic {
            plan.has_remainder || is_clipped
        } else {
            (plan.has_remainder || is_clipped) && few + 1 < width
        };
        let vectors = Vectors { noun: "work-items", width, target: setting.target };
        setting.observer.remarks(&|| remarks::of(&code.source(&fast), vectors));
        let has_guess = code.function.insts().any(|inst| fast.is_guessed(inst));
        speculation.advance(&mut code.function, &code.structure, |inst| fast.is_guessed(inst));
        let fallback = (has_guess || has_remainder).then(|| {
            let general = code.shapes(plan.axis, None);
            // The estimate for scalar code leaves out the branches on data that it would mispredict.
            let is_predictable = code.structure.order.iter().all(|&block| !fast.is_divergent(&code.function, block));
            let is_slower = || {
                let alone = f32::from(plan.narrow_width) * cost::alone(&code.function, &code.structure, setting.target);
                cost::partial(&code.source(&general), plan.narrow_width, setting.target) > USUAL_FILL * alone
            };
            if !is_in_step && is_predictable && is_slower() {
                Fallback::Alone(section.assuming(is_assumed))
            } else {
                Fallback::Masked(general)
            }
        });
        let vector = Vector { code, fast, fallback, width, has_remainder, has_guess, few };
        Ok(Self { scalar: (few > 0).then(scalar).flatten(), vector: Some(vector.into()) })
    }
}

/// The guards that compare the id with a constant, and the widest vectors that they do not cut through.
struct Fixed<'a> {
    function: &'a Function,
    plan: Plan,
    width: u16,
}

impl<'a> Fixed<'a> {
    fn new(section: &'a Section, plan: Plan) -> Self {
        let this = Self { function: &section.function, plan, width: plan.width };
        let edges = section.guards.iter().filter_map(|guard| this.edge(guard));
        let alignment = edges.fold(u64::from(plan.width), |all, edge| all | edge).trailing_zeros();
        Self { width: 1 << alignment, ..this }
    }

    /// The first id on the far side of a guard, if a narrow vector starts there.
    fn edge(&self, guard: &Guard) -> Option<u64> {
        let (Test::Below { index, op, bound } | Test::NotBelow { index, op, bound }) = guard.test else { return None };
        let bound = self.function.as_constant(bound).filter(|_| is_id(self.function, index.value, self.plan.axis))?;
        let edge = bound.wrapping_add(matches!(op, Compare::SLe | Compare::ULe).into());
        edge.is_multiple_of(self.plan.narrow_width.into()).then_some(edge)
    }

    fn cuts_between_vectors(&self, guard: &Guard) -> bool {
        self.edge(guard).is_some()
    }
}
