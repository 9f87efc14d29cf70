//! How to unwind through each routine.

use davit_abi::FrameStep;
use davit_target::Architecture;
use gimli::write::CallFrameInstruction::{Cfa, CfaOffset, CfaRegister, Offset};
use gimli::write::{Address, CommonInformationEntry, FrameDescriptionEntry, FrameTable};
use gimli::{AArch64, Encoding, Register, X86_64};

use crate::{Code, ENCODING};

const WORD: i32 = 8;
/// DWARF's numbers for the first eight registers of x86-64. The others keep theirs.
const X86_NUMBERS: [u8; 8] = [0, 2, 1, 3, 7, 6, 4, 5];

pub fn table(code: Code) -> FrameTable {
    let is_x86 = code.architecture == Architecture::X86;
    let register =
        |number: u8| Register(X86_NUMBERS.get(usize::from(number)).filter(|_| is_x86).map_or(number, |&it| it).into());
    let (stack, frame, link, pushed) = if is_x86 {
        (X86_64::RSP, X86_64::RBP, X86_64::RA, WORD)
    } else {
        (AArch64::SP, AArch64::X29, AArch64::X30, 0)
    };
    let mut common = CommonInformationEntry::new(Encoding { version: 1, ..ENCODING }, 1, -WORD as i8, link);
    common.add_instruction(Cfa(stack, pushed));
    if is_x86 {
        common.add_instruction(Offset(link, -WORD));
    }
    let mut table = FrameTable::default();
    let common = table.add_cie(common);
    for routine in code.routines {
        let start = Address::Constant(code.address + u64::from(routine.start));
        let (mut entry, mut depth, mut has_frame) = (FrameDescriptionEntry::new(start, routine.bytes), pushed, false);
        for &(at, step) in &routine.prologue {
            let (growth, saved) = match step {
                FrameStep::Push(number) => (WORD, Some((number, depth + WORD))),
                FrameStep::Allocate(bytes) => (bytes as i32, None),
                FrameStep::Save { register, depth } => (0, Some((register, depth as i32))),
                FrameStep::SetFramePointer | FrameStep::Realign => (0, None),
            };
            depth += growth;
            if step == FrameStep::SetFramePointer {
                has_frame = true;
                entry.add_instruction(at, CfaRegister(frame));
            } else if growth > 0 && !has_frame {
                entry.add_instruction(at, CfaOffset(depth));
            }
            saved.into_iter().for_each(|(number, depth)| entry.add_instruction(at, Offset(register(number), -depth)));
        }
        table.add_fde(common, entry);
    }
    table
}
