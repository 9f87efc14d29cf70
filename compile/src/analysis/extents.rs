//! Which of a kernel's objects are near: so small that 32-bit offsets reach all of them.

use cranelift_entity::EntitySet;
use davit_ir::{Function, Op, Param, ParamKind, Space, Type, Value};

use super::alias::Root;

/// What a launch has shown about the size of a kernel's objects.
#[derive(Clone, Copy)]
pub struct Extents<'a> {
    pub params: &'a [Param],
    /// No buffer or image argument is larger than [`super::address::NEAR_BYTES`].
    pub has_near_arguments: bool,
}

impl Extents<'_> {
    /// Nothing is known of what a pointer from memory or from an integer reaches.
    pub fn is_near(self, root: Root) -> bool {
        match root {
            Root::Slot(_) | Root::Global(_) => true,
            Root::Argument(position) => {
                let kind = self.params.get(position as usize).map(|param| param.kind);
                self.has_near_arguments || !matches!(kind, Some(ParamKind::Pointer(Space::Global | Space::Constant)))
            }
            Root::Several => self.has_near_arguments,
            Root::None | Root::Opaque => false,
        }
    }

    /// The pointers into near images. The built-in functions keep them inside.
    pub fn near_pixels(self, function: &Function) -> EntitySet<Value> {
        let images =
            function.params().iter().zip(self.params).filter(|(_, it)| matches!(it.kind, ParamKind::Image(..)));
        let (images, mut pixels) = (images.map(|(&image, _)| image).collect::<Vec<_>>(), EntitySet::new());
        if images.is_empty() || !self.has_near_arguments {
            return pixels;
        }
        for &inst in function.reverse_postorder().into_iter().flat_map(|block| &function[block].insts) {
            let is_pixel = match (function[inst].op, &function[inst].args[..]) {
                (Op::Load(_), [descriptor]) => function.ty(inst) == Type::PTR && images.contains(descriptor),
                (Op::PtrAdd, &[base, _]) => pixels.contains(base),
                _ => false,
            };
            pixels.extend(is_pixel.then_some(inst));
        }
        pixels
    }
}
