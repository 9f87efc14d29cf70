//! Lines, scopes and variables, as a DWARF unit.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use davit_abi::{Routine, SourceMap};
use davit_ir::debug::ScopeKind;
use davit_ir::{ScopeId, SourcePosition};
use gimli::LineEncoding;
use gimli::constants::*;
use gimli::write::{
    self, Address, AttributeValue as Value, DwarfUnit, Expression, LineProgram, LineString, UnitEntryId,
};

use crate::types::{self, add};
use crate::{Code, ENCODING};

/// The code of one position.
type Row = (Range<u64>, SourcePosition);

struct Builder<'a> {
    code: Code<'a>,
    unit: &'a mut write::Unit,
    files: Vec<write::FileId>,
    /// What the inlined copies of each function refer to.
    origins: HashMap<(&'a str, SourcePosition), UnitEntryId>,
    entries: HashMap<ScopeId, UnitEntryId>,
}

pub fn unit(code: Code) -> DwarfUnit {
    let text = |text: &str| LineString::String(if text.is_empty() { "?" } else { text }.replace('\0', "?").into());
    let mut dwarf = DwarfUnit::new(ENCODING);
    let name = &code.module.files[code.source_map.lines[0].1.file];
    let mut program = LineProgram::new(ENCODING, LineEncoding::default(), text("."), None, text(name), None);
    let folder = program.default_directory();
    let files = code.module.files.values().map(|name| program.add_file(text(name), folder, None)).collect();
    dwarf.unit.line_program = program;
    let root = dwarf.unit.root();
    let attributes = [
        (DW_AT_name, Value::String(name.replace('\0', "?").into())),
        (DW_AT_producer, Value::String("Davit".into())),
        (DW_AT_language, Value::Language(DW_LANG_OpenCL)),
        (DW_AT_low_pc, Value::Address(Address::Constant(code.address))),
        (DW_AT_high_pc, Value::Udata(code.bytes.len() as u64)),
    ];
    attributes.into_iter().for_each(|(name, value)| dwarf.unit.get_mut(root).set(name, value));
    let mut builder = Builder { code, unit: &mut dwarf.unit, files, origins: HashMap::new(), entries: HashMap::new() };
    for routine in code.routines {
        let rows = rows_of(code.source_map, routine);
        builder.lines(routine, &rows);
        builder.scopes(routine, &rows);
    }
    code.source_map.anchor.inspect(|&anchor| builder.variables(anchor));
    dwarf
}

fn rows_of(map: &SourceMap, &Routine { start, bytes, .. }: &Routine) -> Vec<Row> {
    let [first, last] = [start, start + bytes].map(|offset| map.lines.partition_point(|line| line.0 < offset));
    let lines = &map.lines[first..last];
    let ends = lines.iter().skip(1).map(|line| line.0).chain([start + bytes]);
    lines.iter().zip(ends).map(|(&(start, position), end)| (start.into()..end.into(), position)).collect()
}

impl<'a> Builder<'a> {
    fn around(&self, position: SourcePosition) -> impl Iterator<Item = ScopeId> + use<'a> {
        let scopes = &self.code.source_map.scopes;
        std::iter::successors(position.scope.expand(), |&id| scopes[id].parent)
    }

    fn file(&self, position: SourcePosition) -> write::FileId {
        self.files[position.file.as_u32() as usize]
    }

    fn place(&self, position: SourcePosition, [file, line]: [DwAt; 2]) -> [(DwAt, Value); 2] {
        [(file, Value::FileIndex(Some(self.file(position)))), (line, Value::Udata(position.line.into()))]
    }

    /// What comes before the first row is put at the function's heading.
    fn lines(&mut self, routine: &Routine, rows: &[Row]) {
        let Some((first, position)) = rows.first() else { return };
        let (start, outermost) = (u64::from(routine.start), self.around(*position).last());
        let heading = match outermost.map(|id| &self.code.source_map.scopes[id].kind) {
            Some(&ScopeKind::Function { at, .. }) if first.start > start => Some((start, at)),
            _ => None,
        };
        self.unit.line_program.begin_sequence(Some(Address::Constant(self.code.address + start)));
        for (offset, position) in heading.into_iter().chain(rows.iter().map(|row| (row.0.start, row.1))) {
            let file = self.file(position);
            let row = self.unit.line_program.row();
            (row.address_offset, row.file) = (offset - start, file);
            (row.line, row.column) = (position.line.into(), position.column.into());
            (row.is_statement, row.prologue_end) = (position.column != 0, offset == first.start);
            self.unit.line_program.generate_row();
        }
        self.unit.line_program.end_sequence(routine.bytes.into());
    }

    fn scopes(&mut self, routine: &Routine, rows: &[Row]) {
        // A scope's number is higher than its parent's.
        let mut extents = BTreeMap::<ScopeId, Vec<Range<u64>>>::new();
        for (range, position) in rows {
            for id in self.around(*position) {
                let known = extents.entry(id).or_default();
                match known.last_mut() {
                    Some(last) if last.end == range.start => last.end = range.end,
                    _ => known.push(range.clone()),
                }
            }
        }
        let mut whole = Some(u64::from(routine.start)..u64::from(routine.start + routine.bytes));
        for (id, ranges) in extents {
            let scope = &self.code.source_map.scopes[id];
            let parent = scope.parent.and_then(|parent| self.entries.get(&parent).copied());
            let entry = match (&scope.kind, parent) {
                (ScopeKind::Function { name, at, .. }, None) if let Some(whole) = whole.take() => {
                    let attributes =
                        self.extent(&[whole]).into_iter().chain(self.place(*at, [DW_AT_decl_file, DW_AT_decl_line]));
                    add(self.unit, (self.unit.root(), DW_TAG_subprogram), Some(name), attributes)
                }
                (ScopeKind::Function { name, at, call: Some(call) }, Some(parent)) => {
                    let origin = (DW_AT_abstract_origin, Value::UnitRef(self.origin(name, *at)));
                    let call = self.place(*call, [DW_AT_call_file, DW_AT_call_line]);
                    let attributes = self.extent(&ranges).into_iter().chain(call).chain([origin]);
                    add(self.unit, (parent, DW_TAG_inlined_subroutine), None, attributes)
                }
                (ScopeKind::Block, Some(parent)) => {
                    let attributes = self.extent(&ranges);
                    add(self.unit, (parent, DW_TAG_lexical_block), None, attributes)
                }
                (_, Some(parent)) => parent,
                (_, None) => continue,
            };
            self.entries.insert(id, entry);
        }
        if self.code.source_map.anchor.is_some() {
            self.separate_copies(rows);
        }
    }

    /// A statement is copied where barriers or a loop's test call for it. gdb breaks at a line only once in each block,
    /// and keeps only the blocks that declare something. So each later copy gets a block with a type of its own.
    fn separate_copies(&mut self, rows: &[Row]) {
        let mut firsts = HashMap::new();
        for (range, position) in rows.iter().filter(|row| row.1.column != 0) {
            let Some(&entry) = position.scope.expand().and_then(|id| self.entries.get(&id)) else { continue };
            let first = firsts.entry((entry, position.file, position.line)).or_insert((range.start, *position));
            if first.0 != range.start && first.1 == *position {
                let attributes = self.extent(std::slice::from_ref(range));
                let block = add(self.unit, (entry, DW_TAG_lexical_block), None, attributes);
                add(self.unit, (block, DW_TAG_typedef), Some("__copy"), []);
            }
        }
    }

    fn origin(&mut self, name: &'a str, at: SourcePosition) -> UnitEntryId {
        let place = self.place(at, [DW_AT_decl_file, DW_AT_decl_line]);
        let attributes = place.into_iter().chain([(DW_AT_inline, Value::Inline(DW_INL_inlined))]);
        let unit = &mut *self.unit;
        *self
            .origins
            .entry((name, at))
            .or_insert_with(|| add(unit, (unit.root(), DW_TAG_subprogram), Some(name), attributes))
    }

    fn extent(&mut self, ranges: &[Range<u64>]) -> Vec<(DwAt, Value)> {
        if let [only] = ranges {
            let start = Value::Address(Address::Constant(self.code.address + only.start));
            return vec![(DW_AT_low_pc, start), (DW_AT_high_pc, Value::Udata(only.end - only.start))];
        }
        let list = ranges.iter().map(|range| write::Range::OffsetPair { begin: range.start, end: range.end });
        vec![(DW_AT_ranges, Value::RangeListRef(self.unit.ranges.add(write::RangeList(list.collect()))))]
    }

    fn variables(&mut self, anchor: u32) {
        let mut record = Expression::new();
        record.op(DW_OP_call_frame_cfa);
        record.op_constu(anchor.into());
        record.op(DW_OP_minus);
        record.op_deref();
        let (root, map) = (self.unit.root(), self.code.source_map);
        let (types, ids) = (types::add_all(self.unit, &self.code.module.debug), types::add_ids(self.unit));
        let attributes = |ty, location| [(DW_AT_type, Value::UnitRef(ty)), (DW_AT_location, Value::Exprloc(location))];
        add(self.unit, (root, DW_TAG_variable), Some("work_item"), attributes(ids, record.clone()));
        // The order of their numbers is that of the source, which parameters must keep.
        for (id, index) in BTreeMap::from_iter(map.variables.iter().copied().zip(0..)) {
            let parent = map.scopes[id].parent.map_or(Some(root), |parent| self.entries.get(&parent).copied());
            let (ScopeKind::Variable { name, ty, is_parameter }, Some(parent)) = (&map.scopes[id].kind, parent) else {
                continue;
            };
            let mut location = record.clone();
            location.op_plus_uconst(SourceMap::cell(index));
            location.op_deref();
            let tag = if *is_parameter { DW_TAG_formal_parameter } else { DW_TAG_variable };
            add(self.unit, (parent, tag), Some(name), attributes(types[ty.as_u32() as usize], location));
        }
    }
}
