//! Variables and memory, and the ways to reach into them.

use super::types::{Field, Kind, Ty};
use super::{Generator, Want};

#[derive(Clone, Debug)]
pub struct Object {
    /// An lvalue, in which `#` stands for the index.
    pub text: String,
    pub ty: Ty,
    pub space: &'static str,
    pub index: Index,
    pub access: Access,
    /// Whether its bytes can be seen as another type's, or by the host.
    pub is_exposed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Read-only, and the same for the whole group.
    Constant,
    /// Read-only, and different for each work-item.
    Fixed,
    /// The same for the whole group, so written only at this level of divergence.
    Uniform(u32),
    Varying,
}

#[derive(Clone, Debug)]
pub enum Index {
    None,
    /// Any element below `limit`, whose own value is at least `least`.
    Any {
        limit: String,
        least: usize,
    },
    /// One of this work-item's own elements.
    Own(Ownership),
}

impl Index {
    pub fn of_length(length: usize) -> Self {
        Self::Any { limit: length.to_string(), least: length }
    }
}

/// How an array is shared out among the whole launch or, if it `is_shared`, among a group.
#[derive(Clone, Copy, Debug)]
pub struct Ownership {
    pub layout: Layout,
    pub slots: usize,
    pub is_shared: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Contiguous,
    Strided,
    Reversed,
    Scrambled,
}

impl Ownership {
    /// The index of a slot, computed in `ty`.
    pub fn index(self, ty: Ty, slot: &str) -> String {
        let (id, count) = if self.is_shared { ("lid", "lsize") } else { ("id", "total") };
        let (id, count, slot) = (format!("({ty}){id}"), format!("({ty}){count}"), format!("({ty})({slot})"));
        let rows = if self.slots == 1 { String::new() } else { format!(" + {slot} * {count}") };
        match self.layout {
            Layout::Contiguous => id + &rows,
            Layout::Strided => format!("{id} * {} + {slot}", self.slots),
            Layout::Reversed => format!("{count} - 1 - {id}{rows}"),
            // The factor is a prime that is larger than any launch.
            Layout::Scrambled => format!("{id} * 1009 % {count}{rows}"),
        }
    }
}

impl Object {
    pub fn private(text: impl Into<String>, ty: Ty, access: Access) -> Self {
        Self { text: text.into(), ty, space: "private", index: Index::None, access, is_exposed: false }
    }

    /// What a pointer points to.
    pub fn behind(pointer: &str, space: &'static str, ty: Ty) -> Self {
        Self { space, is_exposed: true, ..Self::private(format!("(*{pointer})"), ty, Access::Varying) }
    }

    pub fn is_uniform(&self) -> bool {
        matches!(self.access, Access::Constant | Access::Uniform(_))
    }

    pub fn is_shared(&self) -> bool {
        matches!(self.index, Index::Own(Ownership { is_shared: true, .. }))
    }

    /// The array of scalars that this is, if it is one.
    pub fn scalar_array(&self) -> Option<&str> {
        self.text.strip_suffix("[#]").filter(|_| self.ty.lanes == 1 && self.ty.kind != Kind::Record)
    }

    pub fn at(&self, index: &str) -> Self {
        Self { text: self.text.replace('#', index), index: Index::None, ..self.clone() }
    }
}

impl Generator {
    /// One of the objects in scope that `accepts` takes, more often a new one.
    pub fn object(&mut self, accepts: impl Fn(&Object) -> bool) -> Option<Object> {
        let objects: Vec<_> = self.scope.objects.iter().filter(|object| accepts(object)).collect();
        let count = Some(objects.len()).filter(|&count| count > 0)?;
        let first = if self.rng.bool() { count.saturating_sub(3) } else { 0 };
        Some(objects[self.rng.usize(first..count)].clone())
    }

    /// An element of an array, or anything else as it is.
    pub fn element(&mut self, object: &Object, want: Want) -> Object {
        match &object.index {
            Index::None => object.clone(),
            Index::Any { limit, least } => object.at(&self.below(limit, *least, want)),
            Index::Own(ownership) => {
                let slot = match ownership.slots {
                    slots if slots > 1 && self.chance(40) => self.below(&slots.to_string(), slots, want),
                    slots => self.rng.usize(..slots).to_string(),
                };
                let index = ownership.index(self.index_type(), &slot);
                object.at(&match self.rng.u8(..12) {
                    0 => format!("(ushort)({index})"),
                    1 if self.shape.items() * ownership.slots <= 256 => format!("(uchar)({index})"),
                    _ => index,
                })
            }
        }
    }

    /// Narrows an object down to one scalar or vector.
    pub fn part(&mut self, object: &Object, want: Want) -> Object {
        let whole = self.element(object, want);
        let (text, ty, count) = match whole.ty {
            Ty { kind: Kind::Record, .. } => {
                let number = self.rng.usize(..self.fields.len());
                let Field { ty, count } = self.fields[number];
                (format!("{}.f{number}{}", whole.text, if count > 1 { "[#]" } else { "" }), ty, count)
            }
            ty if ty.is_integer() && ty.size() > 1 && ty.lanes != 3 && self.chance(6) => {
                // Only characters may alias other types, though Davit does not rely on that.
                let piece =
                    Ty::scalar(Kind::Unsigned, if self.is_portable { 1 } else { ty.size().min(self.pick(&[1, 2, 4])) });
                (format!("(({} {piece} *)&{})[#]", whole.space, whole.text), piece, ty.size() / piece.bytes)
            }
            _ => return whole,
        };
        self.element(&Object { text, ty, index: Index::of_length(count), is_exposed: true, ..whole }, want)
    }

    /// Reads something, by preference of type `ty`, and says what its type is.
    pub fn read(&mut self, ty: Ty, want: Want) -> (String, Ty) {
        let is_exact = self.chance(60);
        let object = self.object(|object| want.allows(object.is_uniform()) && is_exact && object.ty == ty);
        let Some(object) = object.or_else(|| self.object(|object| want.allows(object.is_uniform()))) else {
            return (format!("({})", self.constant(ty)), ty);
        };
        match (&object.index, object.scalar_array()) {
            (&Index::Any { least, .. }, Some(array)) if (2..=least).contains(&ty.lanes) && self.chance(60) => {
                let position = self.vector_position(array, least, ty.lanes, want);
                (format!("vload{}({position})", ty.lanes), object.ty.with_lanes(ty.lanes))
            }
            (Index::Any { limit, .. }, _) if self.chance(25) => {
                let index_type = self.index_type();
                let index = self.bounded(index_type, want);
                let Object { text, ty, .. } = self.part(&object.at(&index.text), want);
                (format!("(({ty})({} ? {text} : {}))", self.is_below(index_type, &index, limit), self.constant(ty)), ty)
            }
            _ => {
                let Object { text, ty, .. } = self.part(&object, want);
                (text, ty)
            }
        }
    }

    /// The last two arguments of a `vload` or `vstore` that stays within an array.
    pub fn vector_position(&mut self, array: &str, length: usize, lanes: usize, want: Want) -> String {
        let is_whole = self.chance(60);
        let count = if is_whole { length / lanes } else { length + 1 - lanes };
        let index = self.below(&count.to_string(), count, want);
        if is_whole { format!("{index}, {array}") } else { format!("0, &{array}[{index}]") }
    }

    pub fn writable_object(&mut self, accepts: impl Fn(&Object) -> bool) -> Option<Object> {
        let writable = [Access::Varying, Access::Uniform(self.scope.level)];
        self.object(|object| writable.contains(&object.access) && accepts(object))
    }

    /// The address of something that this work-item may change freely.
    pub fn address(&mut self, accepts: impl Fn(&Object) -> bool) -> Option<String> {
        let object = self.object(|object| object.access == Access::Varying && accepts(object))?;
        let want = self.want();
        Some(format!("&{}", self.element(&object, want).text))
    }

    /// An expression of any type, `S` included. One that `is_exposed` holds no NaN.
    pub fn value(&mut self, ty: Ty, want: Want, is_exposed: bool) -> String {
        if ty.kind != Kind::Record {
            let value = self.expression(ty, want);
            return if is_exposed { self.without_nans(ty, value) } else { value };
        }
        match self.object(|object| object.ty == ty && want.allows(object.is_uniform())) {
            Some(object) if self.chance(75) => self.element(&object, want).text,
            _ => {
                let fields = self.fields.clone();
                let member = |Field { ty, count }| {
                    let given = count.min(self.pick(&[1, 3]));
                    let values = self.list(given, |this| this.value(ty, Want { depth: 0, ..want }, true));
                    if count > 1 { format!("{{{values}}}") } else { values }
                };
                format!("((S){{{}}})", fields.into_iter().map(member).collect::<Vec<_>>().join(", "))
            }
        }
    }
}
