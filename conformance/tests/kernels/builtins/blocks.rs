//! Intel's block reads and writes of local memory and images.

use davit_conformance::opencl3::memory::*;
use davit_conformance::{Arg, Program, Range, args, at_every_level};

use super::images::{contents, image};

const LANES: usize = 8;
/// Each function's suffix, with the type of one lane's word and its bytes.
const WORDS: [(&str, &str, usize); 4] =
    [("_uc", "uchar", 1), ("_us", "ushort", 2), ("", "uint", 4), ("_ul", "ulong", 8)];
const PIXEL: usize = 4;
const SIZE: [usize; 3] = [20, 3, 1];
const ROW: usize = SIZE[0] * PIXEL;
/// A block's first byte and row: inside the image, and across each of its edges.
const CORNERS: [[i32; 2]; 4] = [[8, 1], [-4, -1], [76, 0], [0, 2]];

/// One sub-group's kernel, in which `READ` and `WRITE` move two rows of `WORD`.
fn build(parameters: &str, body: &str, (suffix, word, _): (&str, &str, usize)) -> Program {
    let source = format!(
        "#define READ intel_sub_group_block_read{suffix}2
        #define WRITE intel_sub_group_block_write{suffix}2
        #define WORD {word}
        __attribute__((intel_reqd_sub_group_size({LANES}))) kernel void k(global {word}2 *words, {parameters}) {{
            uint lane = get_sub_group_local_id();
            {body}
        }}"
    );
    Program::with_options(&source, "-cl-std=CL3.0")
}

/// The column and row of each byte that the lanes hold, in the order of `words`.
fn places([x, y]: [i32; 2], bytes: usize) -> impl Iterator<Item = [i32; 2]> {
    let word = move |lane, row| (0..bytes).map(move |byte| [x + (lane * bytes + byte) as i32, y + row]);
    (0..LANES).flat_map(move |lane| (0..2).flat_map(move |row| word(lane, row)))
}

fn counting(count: usize) -> Vec<u8> {
    (1..=count).map(|byte| byte as u8).collect()
}

#[test]
fn a_block_of_local_memory_has_a_column_for_each_lane() {
    at_every_level(|| {
        for word @ (_, _, bytes) in WORDS {
            let body = "local WORD tile[16] __attribute__((aligned(16)));
                WRITE(tile, words[lane]);
                barrier(CLK_LOCAL_MEM_FENCE);
                vstore2(vload2(lane, tile), lane, copy);
                words[lane] = READ(tile).yx;";
            let given = counting(2 * LANES * bytes);
            let (mut words, mut copy) = (given.clone(), vec![0_u8; given.len()]);
            build("global WORD *copy", body, word).run(
                "k",
                Range::new(LANES).local(LANES),
                args![&mut words, &mut copy],
            );
            for ([column, row], &byte) in places([0, 0], bytes).zip(&given) {
                assert_eq!(copy[row as usize * LANES * bytes + column as usize], byte, "{word:?}");
            }
            let swapped = given.chunks(2 * bytes).flat_map(|pair| [&pair[bytes..], &pair[..bytes]].concat());
            assert_eq!(words, swapped.collect::<Vec<_>>(), "{word:?}");
        }
    });
}

#[test]
fn a_block_read_past_an_images_edge_repeats_the_last_pixel() {
    at_every_level(|| {
        let pixels = counting(ROW * SIZE[1]);
        let image = image(CL_MEM_OBJECT_IMAGE2D, (CL_RGBA, CL_UNORM_INT8), SIZE, &pixels);
        for word @ (_, _, bytes) in WORDS {
            let program =
                build("read_only image2d_t image, int x, int y", "words[lane] = READ(image, (int2)(x, y));", word);
            for corner @ [x, y] in CORNERS {
                let mut words = vec![0_u8; 2 * LANES * bytes];
                program.run("k", Range::new(LANES).local(LANES), args![&mut words, Arg::handle(image.get()), x, y]);
                let expected = places(corner, bytes).map(|[column, row]| {
                    let pixel = column.div_euclid(PIXEL as i32).clamp(0, SIZE[0] as i32 - 1) as usize;
                    let row = row.clamp(0, SIZE[1] as i32 - 1) as usize;
                    pixels[row * ROW + pixel * PIXEL + column.rem_euclid(PIXEL as i32) as usize]
                });
                assert_eq!(words, expected.collect::<Vec<_>>(), "{word:?} at {corner:?}");
            }
        }
    });
}

#[test]
fn a_block_write_past_an_images_edge_is_dropped() {
    at_every_level(|| {
        for word @ (_, _, bytes) in WORDS {
            let program =
                build("write_only image2d_t image, int x, int y", "WRITE(image, (int2)(x, y), words[lane]);", word);
            for corner @ [x, y] in CORNERS {
                let (words, mut expected) = (counting(2 * LANES * bytes), vec![0; ROW * SIZE[1]]);
                let image = image(CL_MEM_OBJECT_IMAGE2D, (CL_RGBA, CL_UNORM_INT8), SIZE, &expected);
                program.run("k", Range::new(LANES).local(LANES), args![&words[..], Arg::handle(image.get()), x, y]);
                for ([column, row], &byte) in places(corner, bytes).zip(&words) {
                    if (0..ROW as i32).contains(&column) && (0..SIZE[1] as i32).contains(&row) {
                        expected[row as usize * ROW + column as usize] = byte;
                    }
                }
                assert_eq!(contents(&image, SIZE), expected, "{word:?} at {corner:?}");
            }
        }
    });
}
