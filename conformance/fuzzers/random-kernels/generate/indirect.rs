//! The ways in which a kernel comes by a pointer to global memory.

use super::Generator;
use super::kernel::Interface;
use super::types::Ty;
use crate::case::{Pointer, Value};

/// A parameter that every kernel has, whose buffer is small and aligned to 4 bytes.
const OTHER_BUFFER: &str = "hashes";
/// Zero, though only a specialised kernel knows it.
const ZERO: &str = "few / 100";

impl Generator {
    /// Adds a parameter that leads to `target`, and gives the pointer. If it `is_hidden`, no argument points there.
    pub fn pass_pointer(&mut self, interface: &mut Interface, ty: Ty, target: Pointer, is_hidden: bool) -> String {
        let (name, pointer) = (self.name("to"), format!("global {ty} *"));
        let ways = if is_hidden { 0..4 } else { 4..if self.is_portable { 5 } else { 7 } };
        let entry = self.pick(&["0", "1", "id & 1"]);
        let (declared, value, text) = match self.rng.u8(ways) {
            0 => ("global ulong *", Value::Table(target), format!("(({pointer}global *){name})[{entry}]")),
            1 => ("global ulong *", Value::Table(target), format!("({pointer}){name}[{entry}]")),
            2 => ("ulong ", Value::Address(target), format!("({pointer}){name}")),
            3 => {
                self.define("typedef struct { global void *to; } Link;\n".into());
                ("Link ", Value::Address(target), format!("({pointer}){name}.to"))
            }
            4 | 5 => (&*pointer, Value::Buffer(target.buffer), format!("{name} + {}", target.offset / ty.size())),
            _ => (&*pointer, Value::Shared { target, is_allocation: self.chance(85) }, name.clone()),
        };
        interface.add_fixed(format!("{declared}{name}"), value);
        self.declare_pointer(interface, ty, &text)
    }

    pub fn declare_pointer(&mut self, interface: &mut Interface, ty: Ty, value: &str) -> String {
        let name = self.name("p");
        interface.declare(format!("global {ty} *{name} = {value};\n"));
        name
    }

    /// An element of what `pointer` points to, with `@` for the index, that is reached in a roundabout way.
    pub fn disguise(&mut self, interface: &mut Interface, ty: Ty, pointer: &str) -> String {
        let (cast, other) = (format!("(global {ty} *)"), format!("(global {ty} *){OTHER_BUFFER}"));
        // The specification does not define the difference of pointers to two buffers.
        let value = match self.rng.u8(..if self.is_portable { 4 } else { 9 }) {
            0 => format!("{cast}(ulong){pointer}"),
            1 => format!("{cast}((ulong){pointer} ^ {ZERO})"),
            2 => format!("{ZERO} ? {other} : {pointer}"),
            3 => format!("((global {ty} *[]){{{pointer}, {other}}})[{ZERO}]"),
            4 => format!("{cast}((global char *){OTHER_BUFFER} + ((ulong){pointer} - (ulong){OTHER_BUFFER}))"),
            5..8 if ty.size() <= 4 => {
                let distance = self.name("distance");
                interface.declare(format!("ptrdiff_t {distance} = {pointer} - {other};\n"));
                return format!("({other})[{distance} + (long)(@)]");
            }
            _ => format!(
                "{cast}((global char *){OTHER_BUFFER} + ((global char *){pointer} - (global char *){OTHER_BUFFER}))"
            ),
        };
        format!("{}[@]", self.declare_pointer(interface, ty, &value))
    }
}
