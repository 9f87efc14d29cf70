//! Guards and loops that keep work-items within a strip. The index of one that they stop would often overflow.

use super::bounded::Bounded;
use super::place::Access;
use super::strip::Strip;
use super::types::{Kind, Ty};
use super::{Generator, Want};
use crate::marked::removable;

impl Generator {
    pub fn any_walk(&mut self) -> Option<String> {
        let strip = self.rng.choice(&self.scope.strips)?.clone();
        self.walk(strip)
    }

    pub fn walk(&mut self, strip: Strip) -> Option<String> {
        let Strip { ramp, limit, .. } = &strip;
        let trips = if ramp.rows > 1 { ramp.rows } else { self.pick(&[1, 1, 1, 2, 3, 6]) };
        self.compound(trips as usize, |this, _| {
            this.diverge();
            let (ty, [j, trip, at]) = (this.index_type(), ["j", "trip", "at"].map(|prefix| this.name(prefix)));
            if strip.follows_ids && this.chance(75) {
                let (gap, body) = (this.gap(&strip, "id"), this.visit(&strip, "get_global_id(0)"));
                return Some(format!("if (1{gap}) {{\n{body}}}\n"));
            }
            let margin = match strip.first_owner {
                Some(first) => format!("{first}{}", this.pick(&["", " + few / 100"])),
                None => this.pick(&["0", "1", "3", "10", "few", "few"]).into(),
            };
            let start = format!("{ty} {j} = ({ty})id - ({margin})");
            let hop = if strip.first_owner.is_some() { "total" } else { this.pick(&["1", "1", "2", "total"]) };
            let is_long_enough = trips == 1 && ramp.length >= this.shape.items() as i64;
            let guard = match this.rng.u8(..3) {
                0 if is_long_enough => format!("id >= {margin}"),
                1 if is_long_enough && ty.kind == Kind::Signed => format!("{j} >= 0"),
                _ => this.is_below(ty, &Bounded::new(&j, -1, ramp.length, false), limit),
            } + &this.gap(&strip, &j);
            let (sum, arithmetic, rounds) = (strip.sum(&j), ramp.arithmetic, this.rounds(trips));
            let inner = if ramp.rows > 1 {
                let body = this.visit(&strip, &format!("{sum} + {trip} * ({arithmetic}){}L", ramp.leap));
                format!("for ({arithmetic} {trip} = 0; {trip} < {rounds}; {trip}++) {{\n{body}}}\n")
            } else if trips == 1 {
                this.visit(&strip, &sum) + &this.neighbours(&strip, &j)
            } else if this.chance(50) {
                let header = format!("int {trip} = 0; {trip} < {rounds}; {trip}++, {j} += {hop}");
                return Some(format!(
                    "{{\n{start};\nfor ({header}) if ({guard}) {{\n{}}}\n}}\n",
                    this.visit(&strip, &sum)
                ));
            } else {
                // The index is the induction variable, and moves on only in the work-items that stay in the loop.
                this.scope.jumps.retain(|jump| !jump.starts_with("continue"));
                let ((sign, amount), body) = (strip.advance(hop), this.visit(&strip, &at));
                format!(
                    "for ({arithmetic} {at} = {sum}, {trip} = 1;; {at} {sign}= {amount}) {{\n{body}\
                     if (({j} += {hop}) >= {limit} || {trip}++ >= {rounds}) break;\n}}\n"
                )
            };
            Some(format!("{{\n{start};\nif ({guard}) {{\n{inner}}}\n}}\n"))
        })
    }

    /// Sometimes reads an element and the next, which a compiler may join though the index wraps between them.
    fn neighbours(&mut self, strip: &Strip, position: &str) -> String {
        if strip.first_owner.is_some() || self.chance(50) {
            return String::new();
        }
        let (sum, (sign, amount)) = (strip.sum(position), strip.advance("1"));
        let next =
            if self.chance(50) { format!("{sum} {sign} {amount}") } else { strip.sum(&format!("{position} + 1")) };
        let reads = [sum, next].map(|sum| self.observe(&strip.element(&sum)[0])).concat();
        removable(format!("if ({position} + 1 < {}) {{\n{reads}}}\n", strip.limit))
    }

    /// A number of trips, up to `most`, that may be unknown or differ between work-items.
    fn rounds(&mut self, most: i64) -> String {
        match self.rng.u8(..4) {
            0 | 1 => most.to_string(),
            2 => format!("{most} + few / 100"),
            _ => format!("{most} - (int)(id & 1)"),
        }
    }

    /// Often a further condition, which switches off work-items in the middle.
    fn gap(&mut self, strip: &Strip, position: &str) -> String {
        let (before, after) = (strip.ramp.seam - self.rng.i64(0..4), strip.ramp.seam + self.rng.i64(1..4));
        removable(match self.rng.u8(..8) {
            0 | 1 => format!(" && ((int){position} < {before} || (int){position} >= {after})"),
            2 => format!(" && {position} % 4 != {}", self.rng.u8(..4)),
            3 => format!(" && {}", self.condition(Want { uniform: false, depth: 1 })),
            _ => String::new(),
        })
    }

    /// Reads an element by one name, before and after writing it by another.
    fn visit(&mut self, strip: &Strip, sum: &str) -> String {
        let mut names = strip.element(sum);
        self.rng.shuffle(&mut names);
        let (read, written) = (&names[0], &names[names.len() - 1]);
        let mut text = self.observe(read);
        self.scope.objects.extend(names.iter().cloned());
        if written.access == Access::Varying {
            let value = if self.chance(50) {
                self.expression(strip.ty, Want { uniform: false, depth: 1 })
            } else {
                self.convert("(h + (uint)id)".into(), Ty::UINT, strip.ty)
            };
            let value = self.without_nans(strip.ty, value);
            text += &(removable(format!("{} = {value};\n", written.text)) + &self.observe(read));
        }
        if self.chance(40) { text + &self.block() } else { text }
    }
}
