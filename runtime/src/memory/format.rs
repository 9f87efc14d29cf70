//! Image formats.

use davit_system::cpu;
use half::f16;
use opencl_sys::*;
use smallvec::SmallVec;

use super::{flags, image};
use crate::Result;

/// How a channel holds a number.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Encoding {
    Unorm,
    Snorm,
    Unsigned,
    Signed,
    Float,
}
use Encoding::*;

/// Each channel type, with its encoding and bytes.
const TYPES: &[(u32, Encoding, usize)] = &[
    (CL_UNORM_INT8, Unorm, 1),
    (CL_UNORM_INT16, Unorm, 2),
    (CL_SNORM_INT8, Snorm, 1),
    (CL_SNORM_INT16, Snorm, 2),
    (CL_UNSIGNED_INT8, Unsigned, 1),
    (CL_UNSIGNED_INT16, Unsigned, 2),
    (CL_UNSIGNED_INT32, Unsigned, 4),
    (CL_SIGNED_INT8, Signed, 1),
    (CL_SIGNED_INT16, Signed, 2),
    (CL_SIGNED_INT32, Signed, 4),
    (CL_HALF_FLOAT, Float, 2),
    (CL_FLOAT, Float, 4),
];

/// Each supported channel order, with the component of an RGBA colour that each channel holds.
const ORDERS: &[(u32, &[usize])] = &[
    (CL_R, &[0]),
    (CL_A, &[3]),
    (CL_RG, &[0, 1]),
    (CL_RA, &[0, 3]),
    (CL_RGBA, &[0, 1, 2, 3]),
    (CL_BGRA, &[2, 1, 0, 3]),
    (CL_ARGB, &[3, 0, 1, 2]),
    (CL_INTENSITY, &[0]),
    (CL_LUMINANCE, &[0]),
    (CL_DEPTH, &[0]),
    (CL_sRGBA, &[0, 1, 2, 3]),
    (CL_sBGRA, &[2, 1, 0, 3]),
];

/// The order of an image that is made from another, and that other's order.
const VIEWS: &[(u32, u32)] =
    &[(CL_sRGBA, CL_RGBA), (CL_RGBA, CL_sRGBA), (CL_sBGRA, CL_BGRA), (CL_BGRA, CL_sBGRA), (CL_DEPTH, CL_R)];

/// A format that kernels can read and write.
#[derive(Clone, Copy)]
pub(crate) struct Format {
    pub order: u32,
    pub channel_type: u32,
    components: &'static [usize],
    encoding: Encoding,
    channel_bytes: usize,
}

/// Whether the specification allows the pair at all.
#[expect(non_upper_case_globals, reason = "the specification names the orders")]
fn is_valid(order: u32, channel_type: u32) -> bool {
    let Some(&(_, encoding, bytes)) = TYPES.iter().find(|row| row.0 == channel_type) else {
        return match channel_type {
            CL_UNORM_SHORT_565 | CL_UNORM_SHORT_555 | CL_UNORM_INT_101010 => matches!(order, CL_RGB | CL_RGBx),
            _ => (order, channel_type) == (CL_RGBA, CL_UNORM_INT_101010_2),
        };
    };
    match order {
        CL_R | CL_A | CL_RG | CL_RA | CL_RGBA | CL_Rx | CL_RGx => true,
        CL_BGRA | CL_ARGB | CL_ABGR => bytes == 1,
        CL_INTENSITY | CL_LUMINANCE => !matches!(encoding, Unsigned | Signed),
        CL_DEPTH => matches!(channel_type, CL_UNORM_INT16 | CL_FLOAT),
        CL_sRGB..=CL_sBGRA => channel_type == CL_UNORM_INT8,
        _ => false,
    }
}

/// Whether images of a `cl_mem_object_type` may have the order.
fn suits(order: u32, object_type: u32) -> bool {
    order != CL_DEPTH || matches!(object_type, CL_MEM_OBJECT_IMAGE2D | CL_MEM_OBJECT_IMAGE2D_ARRAY)
}

/// The formats for images of a `cl_mem_object_type`, which are the same for every kind of access.
pub fn image_formats(flags: u64, object_type: u32) -> Result<Vec<cl_image_format>> {
    flags::check(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?;
    ensure!(image::is_image_type(object_type), CL_INVALID_VALUE, "image_type {object_type:#x} is not a type of image");
    let pairs = ORDERS.iter().flat_map(|order| TYPES.iter().map(|row| (order.0, row.0)));
    let pairs = pairs.filter(|&(order, row)| is_valid(order, row) && suits(order, object_type));
    Ok(pairs.map(|(order, row)| cl_image_format { image_channel_order: order, image_channel_data_type: row }).collect())
}

impl Format {
    pub fn new(format: cl_image_format, object_type: u32) -> Result<Self> {
        let (order, channel_type) = (format.image_channel_order, format.image_channel_data_type);
        let refuse = |code, why| error!(code, "channel order {order:#x} with type {channel_type:#x} is not {why}");
        if !is_valid(order, channel_type) {
            return Err(refuse(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "a format"));
        }
        match (ORDERS.iter().find(|row| row.0 == order), TYPES.iter().find(|row| row.0 == channel_type)) {
            (Some(&(_, components)), Some(&(_, encoding, channel_bytes))) if suits(order, object_type) => {
                Ok(Self { order, channel_type, components, encoding, channel_bytes })
            }
            _ => Err(refuse(CL_IMAGE_FORMAT_NOT_SUPPORTED, "supported")),
        }
    }

    pub fn pixel_bytes(self) -> usize {
        self.components.len() * self.channel_bytes
    }

    /// Whether an image of this format may share the pixels of one of the other.
    pub fn can_view(self, other: Self) -> bool {
        self.channel_type == other.channel_type
            && (self.order == other.order || VIEWS.contains(&(self.order, other.order)))
    }

    /// How many numbers a colour has.
    pub fn colour_components(self) -> usize {
        if self.order == CL_DEPTH { 1 } else { 4 }
    }

    /// The pixel for the bytes of a colour's floats or integers, converted as `write_image` would.
    pub fn pixel(self, colour: &[[u8; 4]]) -> SmallVec<[u8; 16]> {
        let is_srgb = [CL_sRGBA, CL_sBGRA].contains(&self.order);
        let channel = |&component: &usize| {
            let bits = u32::from_ne_bytes(colour[component]);
            let bits = if is_srgb && component < 3 { to_srgb(bits) } else { bits };
            self.encode(bits).to_le_bytes().into_iter().take(self.channel_bytes)
        };
        cpu::with_default_floats(|| self.components.iter().flat_map(channel).collect())
    }

    fn encode(self, bits: u32) -> u32 {
        let unsigned_max = u32::MAX >> (32 - 8 * self.channel_bytes);
        let signed_max = (unsigned_max / 2) as i32;
        let normalise = |max: u32| (f32::from_bits(bits) * max as f32).round_ties_even();
        match self.encoding {
            Unorm => (normalise(unsigned_max) as u32).min(unsigned_max),
            Snorm => (normalise(signed_max as u32) as i32).clamp(!signed_max, signed_max) as u32,
            Unsigned => bits.min(unsigned_max),
            Signed => (bits as i32).clamp(!signed_max, signed_max) as u32,
            Float if self.channel_bytes == 2 => f16::from_f32(f32::from_bits(bits)).to_bits().into(),
            Float => bits,
        }
    }
}

/// Takes and gives the bits of a float.
fn to_srgb(bits: u32) -> u32 {
    let linear = f32::from_bits(bits);
    // The standard library's `powf` would make the driver load the system's libm.
    (if linear < 0.003_130_8 { 12.92 * linear } else { 1.055 * libm::powf(linear, 1.0 / 2.4) - 0.055 }).to_bits()
}
