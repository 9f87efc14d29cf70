//! Straight-line code on a work-item's own row of numbers, which invites a compiler to pack it into vectors.

use super::kernel::Interface;
use super::place::{Access, Index, Layout, Object, Ownership};
use super::types::{Kind, Ty};
use super::{Generator, Want};
use crate::case::{Buffer, Value};
use crate::marked::removable;

// In a step, `$x` is the lane's own value, `$y` and `$z` are other lanes or elements, `$s` is the same for all lanes,
// `$k` is a constant for each, and `$o` is `+` or `-`. `$T` is the type.
const ANY: &[&str] =
    &["$y", "$x $o $y", "$y $o $x", "$x * $s", "$y * $k", "$x $o $y * $s", "$s * $y $o $x", "$x * $y $o $z * $s"];
const FLOAT: &[&str] = &[
    "-$x",
    "$x / $s",
    "sqrt(fabs($x))",
    "fma($y, $z, $x)",
    "$x < $y ? $z : $x",
    "floor($x)",
    "(float)$x + (double)$y",
];
const INTEGER: &[&str] = &["$x ^ $y >> 3", "rotate(($T)$x, ($T)5) + $y", "min(($T)$x, ($T)$y)", "$x >> ($y & 7)"];

/// Shorter rows are left to other statements.
const MIN_SLOTS: usize = 4;

/// One statement's names and sizes.
struct Row {
    ty: Ty,
    /// The variables.
    lanes: Vec<String>,
    /// Pointers into the row, each with how many elements it surely has.
    pointers: Vec<(String, usize)>,
}

fn slots(object: &Object) -> Option<usize> {
    let Index::Own(Ownership { layout: Layout::Strided, slots, .. }) = object.index else { return None };
    object.scalar_array().map(|_| slots).filter(|&slots| slots >= MIN_SLOTS && object.ty.kind != Kind::Signed)
}

impl Generator {
    /// A buffer with a row for each work-item.
    pub fn add_rows(&mut self, interface: &mut Interface) {
        let (float, unsigned) = (self.pick(&[4, 8, 8]), self.pick(&[1, 2, 4, 4, 8]));
        let ty = if self.chance(70) { Ty::scalar(Kind::Float, float) } else { Ty::scalar(Kind::Unsigned, unsigned) };
        let (name, slots) = (self.name("rows"), self.rng.usize(MIN_SLOTS..26));
        interface.add_fixed(format!("global {ty} *{name}"), Value::Buffer(interface.buffers.len()));
        interface.buffers.push(Buffer::whole(&name, ty.size(), self.data(ty, self.shape.items() * slots)));
        let index = Index::Own(Ownership { layout: Layout::Strided, slots, is_shared: false });
        let (text, access) = (format!("{name}[#]"), Access::Varying);
        interface.objects.push(Object { text, ty, space: "global", index, access, is_exposed: true });
    }

    /// Loads some of a row, takes like steps on each element, and stores them.
    pub fn row_steps(&mut self) -> Option<String> {
        let object = self.writable_object(|object| slots(object).is_some() && !object.is_shared())?;
        let (Object { ty, space, .. }, slots, array) = (object.clone(), slots(&object)?, object.scalar_array()?);
        let (count, [first, second]) = (self.rng.usize(2..slots.min(10)), ["row", "moved"].map(|it| self.name(it)));
        let mut text = format!("{space} {ty} *{first} = {array} + id * {slots}, *{second} = {first} + few % 2;\n");
        let mut row = Row { ty, lanes: Vec::new(), pointers: vec![(first, slots)] };
        row.pointers.extend(self.chance(30).then_some((second, slots - 1)));
        for element in self.elements(&row, count) {
            row.lanes.push(self.name("t"));
            text += &format!("{ty} {} = {element};\n", row.lanes[row.lanes.len() - 1]);
        }
        for _ in 0..self.rng.u8(1..4) {
            let (steps, want) = (self.list_steps(&row), Want { uniform: false, depth: 1 });
            text += &removable(match (self.rng.u8(..6), self.name("trip")) {
                (0 | 1, trip) => format!("for (int {trip} = 0; {trip} < few % 4; {trip}++) {{\n{steps}}}\n"),
                (2, _) => format!("if ({}) {{\n{steps}}}\n", self.condition(want)),
                _ => steps,
            });
        }
        text += &self.store_lanes(&row);
        let lane = Object::private(&row.lanes[self.rng.usize(..count)], ty, Access::Varying);
        text.extend(self.chance(40).then(|| self.observe(&lane)));
        Some(format!("{{\n{text}}}\n"))
    }

    /// Neighbouring elements.
    fn elements(&mut self, row: &Row, count: usize) -> Vec<String> {
        let (pointer, length) = &row.pointers[self.rng.usize(..row.pointers.len())];
        let start = self.rng.usize(..=length - count);
        (start..start + count).map(|index| format!("{pointer}[{index}]")).collect()
    }

    fn store_lanes(&mut self, row: &Row) -> String {
        let pairs = self.elements(row, row.lanes.len()).into_iter().zip(&row.lanes);
        let mut stores: Vec<_> = pairs
            .map(|(to, lane)| removable(format!("{to} = {};\n", self.without_nans(row.ty, lane.clone()))))
            .collect();
        if self.chance(25) {
            self.rng.shuffle(&mut stores);
        }
        stores.concat()
    }

    fn list_steps(&mut self, row: &Row) -> String {
        let step = |this: &mut Self| if this.chance(15) { this.store_lanes(row) } else { this.step(row) };
        (0..self.rng.u8(1..4)).map(|_| step(self)).collect()
    }

    /// An operand for each lane: elements or lanes, perhaps in another order.
    fn operands(&mut self, row: &Row) -> Vec<String> {
        let mut all = if self.chance(70) { self.elements(row, row.lanes.len()) } else { row.lanes.clone() };
        match self.rng.u8(..10) {
            0 => all.reverse(),
            1 => all.rotate_left(1),
            2 => all.chunks_mut(2).for_each(<[_]>::reverse),
            3 => self.rng.shuffle(&mut all),
            _ => {}
        }
        all
    }

    fn step_form(&mut self, ty: Ty) -> &'static str {
        let own = if ty.kind == Kind::Float { FLOAT } else { INTEGER };
        let forms = if self.chance(70) { ANY } else { own };
        self.pick(forms)
    }

    /// A lane may differ from the rest, and may use what the step has made of an earlier one.
    fn step(&mut self, row: &Row) -> String {
        let (ty, usual, signs) = (row.ty, self.step_form(row.ty), self.pick(&["++", "--", "+-", "-+"]));
        let [ys, zs, shared] = [(); 3].map(|()| self.operands(row));
        // Short integers would be promoted to `int`, which may overflow.
        let wide = if ty.is_integer() && ty.bytes < 4 { Ty::UINT } else { ty };
        let (is_in_place, mut text, mut updates) = (self.chance(40), String::new(), String::new());
        for (lane, x) in row.lanes.iter().enumerate() {
            let form = match self.rng.u8(..16) {
                0 => self.step_form(ty).into(),
                1 => format!("({usual}) + $s"),
                _ => usual.to_owned(),
            };
            let operands =
                [("$x", x), ("$y", &ys[lane]), ("$z", &zs[lane]), ("$s", &shared[0]), ("$k", &self.constant(ty))];
            let form = form.replace("$o", &signs[lane % 2..][..1]).replace("$T", &ty.to_string());
            let value = operands.iter().fold(form, |form, (name, it)| form.replace(name, &format!("({wide}){it}")));
            if is_in_place {
                text += &removable(format!("{x} = {value};\n"));
            } else {
                text += &format!("{ty} next_{x} = {value};\n");
                updates += &format!("{x} = next_{x};\n");
            }
        }
        removable(format!("{{\n{text}{updates}}}\n"))
    }
}
