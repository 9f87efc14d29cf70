//! Code that few of a group's work-items run, and updates that a vector's lanes make in turn.

use super::group::BARRIER;
use super::place::{Access, Index, Object};
use super::types::{Kind, Ty};
use super::{Generator, Want};
use crate::marked::removable;

/// Tests of an id `@` against a small positive `#` and any `$` that the group shares. None can overflow.
const TESTS: &[&str] = &[
    "@ < #",
    "@ < $",
    "@ <= $",
    "$ > @",
    "@ == #",
    "@ == $",
    "@ + 1 == #",
    "@ + # < lsize",
    "2 * # * @ < lsize",
    "@ * 3 <= $",
    "@ >= # && @ < # + 11",
    "!(@ < 2 || @ > $)",
    "@ % # == 0",
    "(@ + 1) % # == 0",
    "(@ + 5) % # == $",
    "@ % -# == 1",
    "@ % # == 0 && @ + # < lsize",
    "(@ & (# - 1)) == 0",
    "((@ + 1) & (# - 1)) == 0",
    "(@ & $) == 0",
    "(@ & #) == $",
    "(uint)@ + (uint)$ < (uint)#",
    "(uint)@ - (uint)# < 7u",
    "(uint)@ * (uint)$ < 40u",
    "(uint)@ + (uint)$ == 3u",
];

/// Ways to add `more` to `*at` that go round again if another work-item gets in between.
const RETRIES: &[&str] = &[
    "uint seen = *at, old;\ndo { old = seen; seen = atomic_cmpxchg(at, old, old + more); } while (seen != old);\n",
    "uint old = 0, seen;\nwhile ((seen = atomic_cmpxchg(at, old, old + more)) != old) old = seen;\n",
    "for (;;) {\nuint old = *at;\nif (!more || atomic_cmpxchg(at, old, old + more) == old) break;\n}\n",
    "while ((more = atomic_xchg(at, atomic_xchg(at, 0u) + more)) != 0) {}\n",
    "union { uint u; int i; } old, next;\n\
     do { old.u = *at; next.u = old.u + more; } while ((int)atomic_cmpxchg(at, old.u, next.u) != old.i);\n",
];

impl Generator {
    /// One or two guarded blocks, often as a step of a tree.
    pub fn few_items(&mut self) -> Option<String> {
        let rounds = if self.may_wait() && self.can_repeat(6) && self.chance(60) { 6 } else { 1 };
        if !self.shape.sees_groups || self.scope.level > 0 || self.budget <= 0 {
            return None;
        }
        self.nested(|this| {
            this.scope.jumps.clear();
            this.scope.repeats *= rounds;
            let span = if rounds > 1 { "span" } else { this.pick(&["1", "2", "3", "8", "16", "21", "(few + 1)"]) };
            let mut text = this.guarded_block(span)?;
            for _ in 0..this.rng.u8(..4) {
                text += &removable(this.guarded_block(span).unwrap_or_default());
            }
            let steps =
                this.pick(&["1; span < 64; span *= 2", "few + 24; span > 0; span /= 2", "1; span < few; span += 2"]);
            Some(match (rounds, this.chance(50)) {
                (1, _) if !this.may_wait() => text,
                (1, _) => format!("{BARRIER}{text}{BARRIER}"),
                (_, true) if this.chance(30) => format!(
                    "for (int n = 1; n < few; n += 4) for (int span = n; span < few - 2; span += 3) {{\n{text}{BARRIER}}}\n"
                ),
                (_, true) => format!("for (int span = {steps}) {{\n{text}{BARRIER}}}\n"),
                (_, false) => format!("for (int span = {steps}) {{\n{BARRIER}{text}}}\n"),
            })
        })
    }

    fn guarded_block(&mut self, span: &str) -> Option<String> {
        self.compound(1, |this, _| {
            this.diverge();
            let (id, any) = (this.local_id(), this.shared_int());
            let fill = |test: &str| test.replace('@', &id).replace('#', span).replace('$', &any);
            let mut test = fill(this.pick(TESTS));
            if this.chance(20) {
                test = format!("({test}) && {} {}", this.local_id(), this.pick(&["< 2", "== 0", "!= 1", "% 3 == 0"]));
            }
            if this.chance(20) {
                let (i, step) = (this.name("i"), this.pick(&["get_local_size(0)", "get_local_size(0)", "lsize", "32"]));
                let (start, below) = (this.pick(&["", "", " + 1", " + few"]), this.pick(&["<", "<", "<="]));
                let (ty, end) = (this.pick(&["int", "uint", "size_t"]), this.pick(&[span, "few * 9", "70"]));
                return Some(format!(
                    "for ({ty} {i} = get_local_id(0){start}; {i} {below} {end}; {i} += {step})\n\
                     atomic_add(&tally[{i} & 3], (uint){i} * {i} + 1);\n"
                ));
            }
            // A block that changes no variable can nearly always have a loop of its own.
            let mark = format!("atomic_add(&tally[id & 3], ((uint)id + 1) * 2654435761u * (uint)({span} + 7) >> 3);\n");
            Some(format!("if ({test}) {}", if this.chance(75) { mark } else { this.block() }))
        })
    }

    fn local_id(&mut self) -> String {
        let dimension = self.pick(&[0, 0, 0, 0, 1]);
        match self.pick(&["", "(int)", "(int)", "(uint)", "(long)", "lid"]) {
            "lid" => "lid".into(),
            cast => format!("{cast}get_local_id({dimension})"),
        }
    }

    fn shared_int(&mut self) -> String {
        if self.chance(20) {
            return format!("(int)({})", self.expression(Ty::INT, Want { uniform: true, depth: 1 }));
        }
        self.pick(&["few", "(few - 3)", "(few * 7)", "(lsize - 1)", "(lsize / 2)", "(-few)", "(0x7ffffff0 + few)"])
            .into()
    }

    pub fn retry(&mut self) -> Option<String> {
        let want = self.want();
        let (more, index) = (self.expression(Ty::UINT, want), self.below("4", 4, want));
        Some(format!(
            "{{\nvolatile global uint *at = &tally[{index}];\nuint more = {more};\n{}}}\n",
            self.pick(RETRIES)
        ))
    }

    /// Adds to an element that data picks.
    pub fn scattered_update(&mut self) -> Option<String> {
        let is_counters = |it: &Object| {
            it.ty.kind == Kind::Unsigned && it.access == Access::Varying && !matches!(it.index, Index::None)
        };
        let (counters, want) = (self.writable_object(is_counters)?, Want { uniform: false, depth: 2 });
        let (element, more) = (self.element(&counters, want), self.expression(counters.ty, Want { depth: 1, ..want }));
        Some(format!(
            "{{\n{} more = {more};\n{} {} more;\n}}\n",
            counters.ty,
            element.text,
            self.pick(&["+=", "^=", "-="])
        ))
    }
}
