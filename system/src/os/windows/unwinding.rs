//! The tables by which Windows unwinds x86-64 code.

use davit_abi::{FrameStep, Routine};

const PUSH_NONVOL: u16 = 0;
const ALLOC_LARGE: u16 = 1;
const SET_FPREG: u16 = 3;
const SAVE_NONVOL_FAR: u16 = 5;
const VERSION: u8 = 1;
const RBP: u8 = 5;
const WORD: u32 = 8;
const FRAME_UNIT: u32 = 16;

/// Appends each routine's `UNWIND_INFO` and then their `RUNTIME_FUNCTION`s, and gives where those start.
pub fn append_table(image: &mut Vec<u8>, routines: &[Routine]) -> usize {
    let mut table = Vec::new();
    for routine in routines {
        image.resize(image.len().next_multiple_of(4), 0);
        table.extend([routine.start, routine.start + routine.bytes, image.len() as u32].map(u32::to_le_bytes).concat());
        image.extend(unwind_info(routine));
    }
    image.resize(image.len().next_multiple_of(4), 0);
    image.extend(&table);
    image.len() - table.len()
}

fn unwind_info(Routine { prologue, .. }: &Routine) -> Vec<u8> {
    let growth = |&(_, step): &(u32, FrameStep)| match step {
        FrameStep::Push(_) => WORD,
        FrameStep::Allocate(bytes) => bytes,
        _ => 0,
    };
    // Registers are found upwards from a base: the stack pointer, or a place so far below the frame pointer.
    let framed = prologue.iter().position(|it| it.1 == FrameStep::SetFramePointer);
    let counted = framed.unwrap_or(prologue.len());
    let above = WORD + prologue[..counted].iter().map(growth).sum::<u32>();
    let depths = prologue.iter().map(|it| if let FrameStep::Save { depth, .. } = it.1 { depth } else { 0 });
    let below = depths.max().unwrap_or(0).saturating_sub(above).next_multiple_of(FRAME_UNIT);
    let offset = |at: u32| at.min(u8::MAX.into()) as u8;
    let mut codes: Vec<u16> = Vec::new();
    for (index, &(at, step)) in prologue.iter().enumerate().rev() {
        let code = |operation: u16, info: u8| u16::from(offset(at)) | operation << 8 | u16::from(info) << 12;
        let long = |code: u16, number: u32| [code, number as u16, (number >> 16) as u16];
        match step {
            FrameStep::Push(register) => codes.push(code(PUSH_NONVOL, register)),
            FrameStep::Allocate(bytes) if index < counted => codes.extend(long(code(ALLOC_LARGE, 1), bytes)),
            FrameStep::Save { register, depth } => {
                codes.extend(long(code(SAVE_NONVOL_FAR, register), above + below - depth));
            }
            FrameStep::SetFramePointer => {
                codes.push(code(SET_FPREG, 0));
                codes.extend(long(code(ALLOC_LARGE, 1), below));
            }
            FrameStep::Allocate(_) | FrameStep::Realign => {}
        }
    }
    let frame = framed.map_or(0, |_| RBP | ((below / FRAME_UNIT) as u8) << 4);
    let header = [VERSION, prologue.last().map_or(0, |it| offset(it.0)), codes.len() as u8, frame];
    header.into_iter().chain(codes.into_iter().flat_map(u16::to_le_bytes)).collect()
}
