//! Read-write, sRGB and depth images, and images that share the memory of a buffer or another image.

use std::ptr;

use davit_conformance::opencl3::error_codes::*;
use davit_conformance::opencl3::memory::*;
use davit_conformance::opencl3::types::{cl_image_desc, cl_image_format, cl_mem};
use davit_conformance::{Arg, Program, args, at_every_level, context, queue};

use super::images::{contents, description, image};

const PLANE: u32 = CL_MEM_OBJECT_IMAGE2D;
const LINEAR: (u32, u32) = (CL_RGBA, CL_UNORM_INT8);
const SRGB: (u32, u32) = (CL_sRGBA, CL_UNORM_INT8);
/// `CL_sBGRA`, which `opencl3` lacks.
const SBGRA: u32 = 0x10c2;

fn build(source: &str) -> Program {
    Program::with_options(&format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{source}"), "-cl-std=CL3.0")
}

fn view(of: cl_mem, kind: u32, (order, ty): (u32, u32), size: [usize; 3], pitch: usize) -> Result<Image, i32> {
    let format = cl_image_format { image_channel_order: order, image_channel_data_type: ty };
    let description = cl_image_desc { buffer: of, image_row_pitch: pitch, ..description(kind, size) };
    // SAFETY: there is no host pointer.
    unsafe { Image::create(context(), 0, &format, &description, ptr::null_mut()) }.map_err(|error| error.0)
}

fn buffer_of(bytes: &[u8]) -> Buffer<u8> {
    // SAFETY: the bytes are only read during the call.
    unsafe { Buffer::create(context(), CL_MEM_COPY_HOST_PTR, bytes.len(), bytes.as_ptr().cast_mut().cast()) }.unwrap()
}

fn fill(image: &mut Image, colour: &[f32], size: [usize; 3]) {
    // SAFETY: the colour is as long as the format needs, and the origin and region have three numbers each.
    let event =
        unsafe { queue().enqueue_fill_image(image, colour.as_ptr().cast(), [0; 3].as_ptr(), size.as_ptr(), &[]) };
    event.unwrap().wait().unwrap();
}

#[test]
fn a_work_item_reads_what_it_wrote_to_an_image() {
    at_every_level(|| {
        let program = build(
            "kernel void k(read_write image2d_t image, int rounds) {
                int2 at = (int2)(get_global_id(0), get_global_id(1));
                for (int i = 0; i < rounds; i++) {
                    write_imagef(image, at, read_imagef(image, at) + 1 / 255.0f);
                    atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
                    write_imageh(image, at, read_imageh(image, at).yzwx);
                }
            }",
        );
        let (size, pixels) = ([19, 3, 1], (0..19 * 3 * 4).collect::<Vec<u8>>());
        let image = image(PLANE, (CL_RGBA, CL_UNORM_INT8), size, &pixels);
        program.run("k", [19, 3], args![Arg::handle(image.get()), 5]);
        let expected = pixels.chunks(4).flat_map(|pixel| [1, 2, 3, 0].map(|channel| pixel[channel] + 5));
        assert_eq!(contents(&image, size), expected.collect::<Vec<_>>());
    });
}

/// The plane and its sRGB view are the buffer's memory. Each step reads what the last one wrote by another name.
#[test]
fn writes_are_seen_through_every_alias() {
    at_every_level(|| {
        let program = build(
            "kernel void k(global uchar4 *bytes, read_write image2d_t plane, read_write image2d_t srgb, int rounds) {
                int2 at = (int2)(get_global_id(0), 0);
                for (int i = 0; i < rounds; i++) {
                    bytes[at.x].w += 1;
                    write_imagef(plane, at, read_imagef(plane, at) + (float4)(0, 0, 0, 2 / 255.0f));
                    write_imagef(srgb, at, read_imagef(srgb, at) + (float4)(0, 0, 0, 4 / 255.0f));
                }
            }",
        );
        let (size, bytes) = ([37, 1, 1], (0..37 * 4).collect::<Vec<u8>>());
        let buffer = buffer_of(&bytes);
        let plane = view(buffer.get(), PLANE, LINEAR, size, 0).unwrap();
        let encoded = view(plane.get(), PLANE, SRGB, size, 0).unwrap();
        let [first, second, third] = [buffer.get(), plane.get(), encoded.get()].map(Arg::handle);
        program.run("k", 37, args![first, second, third, 5]);
        let expected = bytes.iter().map(|&byte| if byte % 4 == 3 { byte + 35 } else { byte });
        assert_eq!(contents(&plane, size), expected.collect::<Vec<_>>());
    });
}

fn to_linear(byte: u8) -> f64 {
    let x = f64::from(byte) / 255.0;
    if x <= 0.04045 { x / 12.92 } else { ((x + 0.055) / 1.055).powf(2.4) }
}

#[test]
fn srgb_is_decoded_before_filtering_and_survives_a_copy() {
    at_every_level(|| {
        let program = build(
            "kernel void k(read_only image2d_t in, write_only image2d_t out, global float8 *colours) {
                int2 at = (int2)(get_global_id(0), 0);
                float4 between = read_imagef(in, CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR, (float2)(at.x, 0.5f));
                colours[at.x] = (float8)(read_imagef(in, at), between);
                write_imagef(out, at, colours[at.x].lo);
            }",
        );
        let (size, pixels) = ([256, 1, 1], (0..=255).map(|x| [x, !x, x ^ 85, x]).collect::<Vec<[u8; 4]>>());
        for (order, [red, green, blue]) in [(CL_sRGBA, [0, 1, 2]), (SBGRA, [2, 1, 0])] {
            let [input, output] =
                [pixels.as_flattened(), &[0; 1024]].map(|bytes| image(PLANE, (order, CL_UNORM_INT8), size, bytes));
            let (mut colours, mut before) = ([[0_f32; 8]; 256], [0.0; 4]);
            program.run("k", 256, args![Arg::handle(input.get()), Arg::handle(output.get()), &mut colours]);
            for (pixel, found) in pixels.iter().zip(colours) {
                let [r, g, b] = [red, green, blue].map(|channel| to_linear(pixel[channel]));
                let own = [r, g, b, f64::from(pixel[3]) / 255.0];
                let expected = own.into_iter().chain((0..4).map(|at| own[at].midpoint(before[at])));
                assert!(expected.zip(found).all(|(x, y)| (x - f64::from(y)).abs() <= x * 2e-6), "{pixel:?}: {found:?}");
                before = own;
            }
            assert_eq!(contents(&output, size), pixels.as_flattened());
        }
    });
}

#[test]
fn srgb_fills_and_writes_saturate() {
    let program = build("kernel void k(write_only image2d_t out, float4 colour) { write_imagef(out, 0, colour); }");
    let colours =
        [([0.5, 0.002, 7.0, 0.5], [188, 7, 255, 128]), ([f32::NAN, -1.0, f32::INFINITY, 1.0], [0, 0, 255, 255])];
    for (colour, expected) in colours {
        let [mut filled, written] = [(); 2].map(|()| image(PLANE, (CL_sRGBA, CL_UNORM_INT8), [1; 3], &[9; 4]));
        fill(&mut filled, &colour, [1; 3]);
        program.run("k", 1, args![Arg::handle(written.get()), colour]);
        assert_eq!([&filled, &written].map(|image| contents(image, [1; 3])), [expected; 2]);
    }
}

#[test]
fn depth_images_hold_one_number() {
    let program = build(
        "kernel void k(read_only image2d_depth_t in, write_only image2d_array_depth_t out) {
            int x = get_global_id(0), layer = get_global_id(1);
            float depth = read_imagef(in, CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST, (int2)(x, 0));
            write_imagef(out, (int4)(x, 0, layer, 0), depth / (get_image_array_size(out) - layer));
        }",
    );
    let mut input = image(PLANE, (CL_DEPTH, CL_FLOAT), [1; 3], &[0; 4]);
    fill(&mut input, &[0.5], [1; 3]);
    let output = image(CL_MEM_OBJECT_IMAGE2D_ARRAY, (CL_DEPTH, CL_UNORM_INT16), [2, 1, 2], &[9; 8]);
    program.run("k", [2, 3], args![Arg::handle(input.get()), Arg::handle(output.get())]);
    assert_eq!(contents(&output, [2, 1, 2]), [0, 0x40, 0, 0, 0, 0x80, 0, 0]);

    let red = image(PLANE, (CL_R, CL_FLOAT), [1; 3], &[0; 4]);
    assert!(program.try_run("k", 1, args![Arg::handle(red.get()), Arg::handle(output.get())]).is_err());
    let volume = view(ptr::null_mut(), CL_MEM_OBJECT_IMAGE3D, (CL_DEPTH, CL_FLOAT), [2; 3], 0);
    assert_eq!(volume.err(), Some(CL_IMAGE_FORMAT_NOT_SUPPORTED));
}

#[test]
fn images_share_the_memory_of_buffers_and_images() {
    let (size, mut bytes) = ([2, 2, 1], (0..24).collect::<Vec<u8>>());
    let buffer = buffer_of(&bytes);
    let plane = view(buffer.get(), PLANE, LINEAR, size, 12).unwrap();
    assert_eq!(contents(&plane, size), [&bytes[..8], &bytes[12..20]].concat());

    let refusals = [
        (view(buffer.get(), PLANE, LINEAR, size, 16), CL_INVALID_IMAGE_SIZE),
        (view(buffer.get(), PLANE, LINEAR, size, 10), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR),
        (view(buffer.get(), PLANE, LINEAR, size, 4), CL_INVALID_IMAGE_DESCRIPTOR),
        (view(buffer.get(), CL_MEM_OBJECT_IMAGE3D, LINEAR, size, 0), CL_INVALID_IMAGE_DESCRIPTOR),
        (view(plane.get(), PLANE, SRGB, [2, 1, 1], 0), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR),
        (view(plane.get(), PLANE, (SBGRA, CL_UNORM_INT8), size, 0), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR),
    ];
    for (result, code) in refusals {
        assert_eq!(result.err(), Some(code));
    }

    let mut encoded = view(plane.get(), PLANE, SRGB, size, 0).unwrap();
    drop(plane);
    fill(&mut encoded, &[0.5; 4], [1, 2, 1]);
    // SAFETY: the read blocks, and the buffer was made from these bytes.
    unsafe { queue().enqueue_read_buffer(&buffer, 1, 0, &mut bytes, &[]) }.unwrap();
    assert_eq!(bytes[8..20], [8, 9, 10, 11, 188, 188, 188, 128, 16, 17, 18, 19]);
}
