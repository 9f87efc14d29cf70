//! The file around a debugger's tables. It says where the code is, but does not hold it.

use davit_target::Architecture;
use object::write::elf::{FileHeader, SectionHeader, Sym, Writer};
use object::{Endianness, elf};

use crate::Code;

pub fn machine(architecture: Architecture) -> u16 {
    if architecture == Architecture::X86 { elf::EM_X86_64 } else { elf::EM_AARCH64 }
}

pub fn write(code: Code, sections: &[(&str, &[u8])]) -> object::write::Result<Vec<u8>> {
    let mut file = Vec::new();
    let mut writer = Writer::new(Endianness::Little, true, &mut file);
    writer.reserve_file_header();
    let (text_name, text) = (writer.add_section_name(b".text"), Some(writer.reserve_section_index()));
    let header = |name, sh_type, sh_offset: usize, sh_size: usize| SectionHeader {
        name: Some(name),
        sh_type,
        sh_flags: 0,
        sh_addr: 0,
        sh_offset: sh_offset as u64,
        sh_size: sh_size as u64,
        sh_link: 0,
        sh_info: 0,
        sh_addralign: 1,
        sh_entsize: 0,
    };
    let (sh_flags, sh_addr) = ((elf::SHF_ALLOC | elf::SHF_EXECINSTR).into(), code.address);
    let mut headers =
        vec![SectionHeader { sh_flags, sh_addr, ..header(text_name, elf::SHT_NOBITS, 0, code.bytes.len()) }];
    for (name, data) in sections {
        writer.reserve_section_index();
        let (name, offset) = (writer.add_section_name(name.as_bytes()), writer.reserve(data.len(), 1));
        headers.push(header(name, elf::SHT_PROGBITS, offset, data.len()));
    }
    let mut symbols = Vec::new();
    for routine in code.routines {
        writer.reserve_symbol_index(text);
        symbols.push(Sym {
            name: Some(writer.add_string(routine.name.split('\0').next().unwrap_or_default().as_bytes())),
            section: text,
            // A global symbol could be taken for the host's own of the same name.
            st_info: elf::STB_LOCAL << 4 | elf::STT_FUNC,
            st_other: 0,
            st_shndx: 0,
            st_value: code.address + u64::from(routine.start),
            st_size: routine.bytes.into(),
        });
    }
    writer.reserve_symtab_section_index();
    writer.reserve_strtab_section_index();
    writer.reserve_shstrtab_section_index();
    writer.reserve_symtab();
    writer.reserve_strtab();
    writer.reserve_shstrtab();
    writer.reserve_section_headers();

    let (e_type, e_machine) = (elf::ET_EXEC, machine(code.architecture));
    writer.write_file_header(&FileHeader {
        os_abi: elf::ELFOSABI_GNU,
        abi_version: 0,
        e_type,
        e_machine,
        e_entry: 0,
        e_flags: 0,
    })?;
    sections.iter().for_each(|(_, data)| writer.write(data));
    writer.write_null_symbol();
    symbols.iter().for_each(|symbol| writer.write_symbol(symbol));
    writer.write_strtab();
    writer.write_shstrtab();
    writer.write_null_section_header();
    headers.iter().for_each(|header| writer.write_section_header(header));
    writer.write_symtab_section_header(writer.symbol_count());
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    Ok(file)
}
