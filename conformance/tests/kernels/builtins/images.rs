//! Images in kernels, against the specification's formulas.

use std::ptr;

use davit_conformance::opencl3::memory::*;
use davit_conformance::opencl3::types::{CL_BLOCKING, cl_image_desc, cl_image_format};
use davit_conformance::{Arg, Program, args, at_every_level, context, queue, run};

use super::convert::{half_to_f64, round_to_half};
use super::lanes::{Random, Ty};

/// `size` has the extents of the kind's axes, and then its layers.
pub fn description(kind: u32, size: [usize; 3]) -> cl_image_desc {
    cl_image_desc {
        image_type: kind,
        image_width: size[0],
        image_height: size[1],
        image_depth: size[2],
        image_array_size: if kind == CL_MEM_OBJECT_IMAGE1D_ARRAY { size[1] } else { size[2] },
        image_row_pitch: 0,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: ptr::null_mut(),
    }
}

pub fn image(kind: u32, (order, ty): (u32, u32), size: [usize; 3], pixels: &[u8]) -> Image {
    let format = cl_image_format { image_channel_order: order, image_channel_data_type: ty };
    let pixels = pixels.as_ptr().cast_mut().cast();
    // SAFETY: the pixels fill the image, and are only read during the call.
    unsafe { Image::create(context(), CL_MEM_COPY_HOST_PTR, &format, &description(kind, size), pixels) }
        .expect("the format is supported")
}

pub fn contents(image: &Image, size: [usize; 3]) -> Vec<u8> {
    let mut bytes = vec![0_u8; size.iter().product::<usize>() * image.element_size().unwrap()];
    let to = bytes.as_mut_ptr().cast();
    // SAFETY: the read blocks, and there is room for the whole image.
    unsafe { queue().enqueue_read_image(image, CL_BLOCKING, [0; 3].as_ptr(), size.as_ptr(), 0, 0, to, &[]) }.unwrap();
    bytes
}

/// An order, and the component that each of its channels holds.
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
];

/// A channel type, its bits, whether they are signed, and the type of a colour.
const TYPES: &[(u32, u32, bool, &str)] = &[
    (CL_UNORM_INT8, 8, false, "float"),
    (CL_SNORM_INT8, 8, true, "float"),
    (CL_UNORM_INT16, 16, false, "float"),
    (CL_SNORM_INT16, 16, true, "float"),
    (CL_HALF_FLOAT, 16, false, "float"),
    (CL_FLOAT, 32, false, "float"),
    (CL_SIGNED_INT8, 8, true, "int"),
    (CL_SIGNED_INT16, 16, true, "int"),
    (CL_SIGNED_INT32, 32, true, "int"),
    (CL_UNSIGNED_INT8, 8, false, "uint"),
    (CL_UNSIGNED_INT16, 16, false, "uint"),
    (CL_UNSIGNED_INT32, 32, false, "uint"),
];

#[derive(Clone, Copy)]
struct Channel {
    ty: u32,
    storage: Ty,
    is_float: bool,
}

impl Channel {
    fn decode_all(self, bytes: &[u8]) -> Vec<f64> {
        let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | i128::from(byte));
        bytes
            .chunks(self.storage.bits as usize / 8)
            .map(|bytes| self.decode(self.storage.wrap(number(bytes))))
            .collect()
    }

    fn decode(self, stored: i128) -> f64 {
        match self.ty {
            CL_FLOAT => f32::from_bits(stored as u32).into(),
            CL_HALF_FLOAT => half_to_f64(stored as u16),
            _ if self.is_float => (stored as f32 / self.storage.max() as f32).max(-1.0).into(),
            _ => stored as f64,
        }
    }

    /// What a component reads as, once it has been written.
    fn quantise(self, x: f64) -> f64 {
        let scaled = (x as f32 * self.storage.max() as f32).round_ties_even();
        match self.ty {
            CL_FLOAT => (x as f32).into(),
            CL_HALF_FLOAT => round_to_half((x as f32).into(), f64::round_ties_even),
            _ => self.decode(self.storage.saturate(if self.is_float { scaled as i128 } else { x as i128 })),
        }
    }
}

fn same(found: &[f64], expected: &[f64]) -> bool {
    found.len() == expected.len() && found.iter().zip(expected).all(|(x, y)| x == y || x.is_nan() && y.is_nan())
}

const CONVERT: &str = "kernel void k(read_only image2d_t in, global double4 *read,
                                     write_only image2d_t out, global const double4 *written) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    int i = at.y * get_image_width(in) + at.x;
    read[i] = convert_double4(READ(in, at));
    WRITE(out, at, CONVERT(written[i]));
}";

fn check_format(program: &Program, order: u32, components: &[usize], channel: Channel) {
    let (size, count, mut random) = ([37, 7, 1], 37 * 7, Random(order.into()));
    // Steps of an odd size give a byte each of its values.
    let bytes = (0..count * components.len() * channel.storage.bits as usize / 8).map(|i| (i * 37 + i / 256) as u8);
    let bytes: Vec<_> = bytes.collect();
    let [input, output] = [(); 2].map(|()| image(CL_MEM_OBJECT_IMAGE2D, (order, channel.ty), size, &bytes));
    let mut component = || match channel.is_float {
        true => random.fraction() * 2.4 - 1.2,
        false => Ty::integer(32, channel.storage.is_signed())
            .wrap((random.next() as i32 >> (random.next() % 32)).into()) as f64,
    };
    let written: Vec<_> = (0..count).map(|_| [(); 4].map(|()| component())).collect();
    let mut read = vec![[0.0; 4]; count];
    program.run("k", [37, 7], args![Arg::handle(input.get()), &mut read, Arg::handle(output.get()), &written]);

    for (found, channels) in read.iter().zip(channel.decode_all(&bytes).chunks(components.len())) {
        let mut expected = match order {
            CL_INTENSITY => [channels[0]; 4],
            CL_LUMINANCE => [channels[0], channels[0], channels[0], 1.0],
            _ => [0.0, 0.0, 0.0, 1.0],
        };
        components.iter().zip(channels).for_each(|(&component, &value)| expected[component] = value);
        assert!(same(found, &expected), "reading {order:x}/{:x} gave {found:?}, not {expected:?}", channel.ty);
    }
    let expected = written.iter().flat_map(|colour| components.iter().map(|&index| channel.quantise(colour[index])));
    let stored = channel.decode_all(&contents(&output, size));
    assert!(same(&stored, &expected.collect::<Vec<_>>()), "writing {order:x}/{:x}", channel.ty);
}

#[test]
fn every_format_is_read_and_written_exactly() {
    at_every_level(|| {
        for (colour, suffix) in [("float", "f"), ("int", "i"), ("uint", "ui")] {
            let options =
                format!("-D READ=read_image{suffix} -D WRITE=write_image{suffix} -D CONVERT=convert_{colour}4");
            let program = Program::with_options(CONVERT, &options);
            for &(ty, bits, signed, _) in TYPES.iter().filter(|row| row.3 == colour) {
                let channel = Channel { ty, storage: Ty::integer(bits, signed), is_float: colour == "float" };
                let exists = |order| match order {
                    CL_BGRA | CL_ARGB => bits == 8,
                    CL_INTENSITY | CL_LUMINANCE => channel.is_float,
                    _ => true,
                };
                for &(order, components) in ORDERS.iter().filter(|row| exists(row.0)) {
                    check_format(&program, order, components, channel);
                }
            }
        }
    });
}

/// The pixels that one axis takes, with their weights. `None` is the border.
fn taps(addressing: &str, is_linear: bool, at: f64, size: i64) -> Vec<(Option<i64>, f64)> {
    let place = |index: i64| match addressing {
        "CLAMP" => (0..size).contains(&index).then_some(index),
        "REPEAT" => Some(index.rem_euclid(size)),
        "MIRRORED_REPEAT" => Some(index.rem_euclid(2 * size).min(2 * size - 1 - index.rem_euclid(2 * size))),
        _ => Some(index.clamp(0, size - 1)),
    };
    if !is_linear {
        return vec![(place(at.floor() as i64), 1.0)];
    }
    let (first, weight) = ((at - 0.5).floor() as i64, (at - 0.5).rem_euclid(1.0));
    vec![(place(first), 1.0 - weight), (place(first + 1), weight)]
}

/// A kind, its name, its size, how many axes are not the layer, and the swizzle that gives its coordinates.
const KINDS: &[(u32, &str, [usize; 3], usize, &str)] = &[
    (CL_MEM_OBJECT_IMAGE1D, "1d", [5, 1, 1], 1, "x"),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, "1d_array", [5, 3, 1], 1, "xy"),
    (CL_MEM_OBJECT_IMAGE2D, "2d", [5, 3, 1], 2, "xy"),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, "2d_array", [5, 3, 4], 2, "xyzw"),
    (CL_MEM_OBJECT_IMAGE3D, "3d", [5, 3, 4], 3, "xyzw"),
];

const SAMPLERS: &[(&str, bool)] =
    &[("CLAMP_TO_EDGE", false), ("CLAMP", false), ("CLAMP", true), ("REPEAT", true), ("MIRRORED_REPEAT", true)];

fn check_sampler(kind: usize, (addressing, is_normalised): (&str, bool), is_linear: bool) {
    let (kind, name, size, axes, swizzle) = KINDS[kind];
    let (filter, normalised) =
        (["NEAREST", "LINEAR"][usize::from(is_linear)], is_normalised.to_string().to_uppercase());
    let source = format!(
        "constant sampler_t s = CLK_ADDRESS_{addressing} | CLK_FILTER_{filter} | CLK_NORMALIZED_COORDS_{normalised};
        kernel void k(read_only image{name}_t in, global float4 *at) {{
            at[get_global_id(0)] = read_imagef(in, s, at[get_global_id(0)].{swizzle});
        }}"
    );
    let mut random = Random(7);
    let pixels: Vec<_> = (0..size.iter().product()).map(|_| random.next() as u8).collect();
    let input = image(kind, (CL_R, CL_UNORM_INT8), size, &pixels);
    // No position is on a boundary, where rounding may pick either side.
    let positions: Vec<_> = (0..203).map(|_| [(); 3].map(|()| (random.next() % 80) as f64 / 4.0 - 7.875)).collect();
    let scale = |axis: usize| if is_normalised && axis < axes { size[axis] as f64 } else { 1.0 };
    let coordinates = |at: &[f64; 3]| [0, 1, 2, 0].map(|axis| (at[axis] / scale(axis)) as f32);
    let mut colours: Vec<_> = positions.iter().map(coordinates).collect();
    run(&source, colours.len(), args![Arg::handle(input.get()), &mut colours]);

    for (at, found) in positions.iter().zip(colours) {
        let mut sum = vec![(Some(0), 1.0)];
        for axis in (0..3).rev() {
            let size = size[axis] as i64;
            let layer = vec![(Some((at[axis].round() as i64).clamp(0, size - 1)), 1.0)];
            let taps = if axis < axes { taps(addressing, is_linear, at[axis], size) } else { layer };
            let pairs = sum.iter().flat_map(|outer| taps.iter().map(move |inner| (outer, inner)));
            sum = pairs
                .map(|(outer, inner)| (outer.0.zip(inner.0).map(|(i, j)| i * size + j), outer.1 * inner.1))
                .collect();
        }
        let red: f64 =
            sum.iter().filter_map(|&(i, weight)| Some(f64::from(pixels[i? as usize]) / 255.0 * weight)).sum();
        let is_close = found.iter().zip([red, 0.0, 0.0, 1.0]).all(|(&x, y)| (f64::from(x) - y).abs() < 1e-5);
        assert!(is_close, "{at:?} gave {found:?}, not {red}, in\n{source}");
    }
}

#[test]
fn every_kind_is_sampled_in_every_mode() {
    for kind in 0..KINDS.len() {
        for &sampler in SAMPLERS {
            check_sampler(kind, sampler, false);
            check_sampler(kind, sampler, true);
        }
    }
}

#[test]
fn wild_coordinates_stay_inside_the_image() {
    at_every_level(|| {
        let source = "kernel void k(read_only image3d_t in, write_only image3d_t out, global float4 *at) {
            const sampler_t none = CLK_ADDRESS_NONE | CLK_FILTER_LINEAR;
            const sampler_t repeat = CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR | CLK_NORMALIZED_COORDS_TRUE;
            const sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
            const sampler_t border = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
            float4 p = at[get_global_id(0)];
            float4 undefined = read_imagef(in, none, p) + read_imagef(in, repeat, p) + read_imagef(in, convert_int4(p));
            write_imagef(out, convert_int4_sat(p) | 8, undefined);
            at[get_global_id(0)] = (float4)(read_imagef(in, edge, p).x, read_imagef(in, border, p).xyw);
        }";
        let pixels: Vec<_> = (1..=8).flat_map(|value| [value * 30; 4]).collect();
        let [input, output] = [(); 2].map(|()| image(CL_MEM_OBJECT_IMAGE3D, (CL_RGBA, CL_UNORM_INT8), [2; 3], &pixels));
        let wild = [1e9_f32, 3e38, -1e9, -3e38, f32::INFINITY, f32::NAN].map(|x| [x; 4]);
        let mut at = wild.repeat(6);
        run(source, at.len(), args![Arg::handle(input.get()), Arg::handle(output.get()), &mut at]);
        assert_eq!(at[..4], [240.0, 240.0, 30.0, 30.0].map(|edge| [edge / 255.0, 0.0, 0.0, 0.0]));
        assert_eq!(contents(&output, [2; 3]), pixels);
    });
}

#[test]
fn writes_and_queries_reach_every_kind() {
    for &(kind, name, size, axes, swizzle) in KINDS {
        let last = match name {
            "1d" => "1",
            "2d" => "get_image_dim(out).y",
            "3d" => "get_image_depth(out)",
            _ => "get_image_array_size(out)",
        };
        let source = format!(
            "kernel void k(write_only image{name}_t out, global int *facts) {{
                int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
                write_imageui(out, at.{swizzle}, (uint4)(at.x + 5 * at.y + 15 * at.z));
                int4 format = (int4)(get_image_channel_order(out), get_image_channel_data_type(out), 0, 0);
                vstore4((int4)(format.xy, get_image_width(out), (int){last}), 0, facts);
            }}"
        );
        let count: usize = size.iter().product();
        let (output, mut facts) = (image(kind, (CL_R, CL_UNSIGNED_INT8), size, &vec![99; count]), [0; 4]);
        run(&source, size, args![Arg::handle(output.get()), &mut facts]);
        assert_eq!(contents(&output, size), (0..count as u8).collect::<Vec<_>>(), "{name}");
        let last = if name.ends_with("array") { size[axes] } else { size[axes.max(2) - 1] };
        assert_eq!(facts, [CL_R, CL_UNSIGNED_INT8, 5, last as u32], "{name}");
    }
}
