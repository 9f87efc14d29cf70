//! The interpreter's memory. An address is an object's number and an offset, so no stray pointer reaches a neighbour.
//! It is only a number, so a pointer may be stored, made from an integer, or moved by the distance to another object.

use std::collections::BTreeMap;

use cranelift_entity::PrimaryMap;

use crate::{GlobalId, Module, Scalar, Space};

pub(super) const UNDEFINED: u8 = 0xcd;
const OFFSET_BITS: u32 = 40;

pub(super) type Checked<T> = Result<T, String>;

#[derive(Default)]
struct Object {
    /// Nothing for a struct argument, which may be read through any space and written through none.
    space: Option<Space>,
    bytes: Vec<u8>,
    /// What a sparse object has in place of `bytes`, by offset.
    parts: BTreeMap<u64, Vec<u8>>,
}

#[derive(Default)]
pub(super) struct Memory {
    objects: Vec<Object>,
    free: Vec<usize>,
}

/// Objects are numbered from 1, so that none is at the null address.
fn index_of(address: u64) -> usize {
    ((address >> OFFSET_BITS) as usize).wrapping_sub(1)
}

/// An address just below an object counts as part of it.
fn nearest_index(address: u64) -> usize {
    index_of(address.wrapping_add(1 << (OFFSET_BITS - 1)))
}

fn offset_of(address: u64) -> i64 {
    (address << (64 - OFFSET_BITS)) as i64 >> (64 - OFFSET_BITS)
}

impl Memory {
    pub fn add(&mut self, space: Option<Space>, bytes: Vec<u8>) -> u64 {
        let index = self.free.pop().unwrap_or_else(|| {
            self.objects.push(Object::default());
            self.objects.len() - 1
        });
        self.objects[index] = Object { space, bytes, parts: BTreeMap::new() };
        (index as u64 + 1) << OFFSET_BITS
    }

    pub fn add_sparse(&mut self, parts: BTreeMap<u64, Vec<u8>>) -> u64 {
        let address = self.add(Some(Space::Global), Vec::new());
        self.objects[index_of(address)].parts = parts;
        address
    }

    pub fn add_undefined(&mut self, space: Space, bytes: u64) -> u64 {
        self.add(Some(space), vec![UNDEFINED; bytes as usize])
    }

    pub fn add_globals(&mut self, module: &Module) -> PrimaryMap<GlobalId, u64> {
        let addresses: PrimaryMap<GlobalId, u64> =
            module.globals.values().map(|global| self.add(Some(global.space), global.data.clone())).collect();
        for (id, global) in &module.globals {
            let bytes = &mut self.objects[index_of(addresses[id])].bytes;
            bytes.resize(global.bytes as usize, 0);
            for relocation in &global.relocations {
                let address = addresses[relocation.target].wrapping_add_signed(relocation.addend);
                bytes[relocation.offset as usize..][..8].copy_from_slice(&address.to_le_bytes());
            }
        }
        addresses
    }

    pub fn remove(&mut self, address: u64) {
        self.objects[index_of(address)] = Object::default();
        self.free.push(index_of(address));
    }

    pub fn forget_local(&mut self) {
        let local = self.objects.iter_mut().filter(|object| object.space == Some(Space::Local));
        local.for_each(|object| object.bytes.fill(UNDEFINED));
    }

    pub fn contents(&self, address: u64) -> &[u8] {
        let Object { bytes, parts, .. } = &self.objects[index_of(address)];
        parts.get(&(offset_of(address) as u64)).unwrap_or(bytes)
    }

    /// A pointer to nothing counts as global.
    pub fn space_of(&self, address: u64) -> Space {
        self.objects.get(nearest_index(address)).map_or(Space::Global, |object| object.space.unwrap_or(Space::Private))
    }

    pub fn read(&mut self, space: Space, address: u64, length: usize) -> Checked<&[u8]> {
        match self.find(address, length)? {
            (Some(Space::Global), bytes) if space == Space::Constant => Ok(bytes),
            (Some(Space::Private | Space::Local | Space::Global), bytes) if space == Space::Generic => Ok(bytes),
            (Some(actual), _) if actual != space => Err(format!("{actual:?} memory is read as {space:?}")),
            (_, bytes) => Ok(bytes),
        }
    }

    pub fn write(&mut self, space: Space, address: u64, length: usize) -> Checked<&mut [u8]> {
        match self.find(address, length)? {
            (None | Some(Space::Constant), _) => Err("read-only memory is written".into()),
            (_, bytes) if space == Space::Generic => Ok(bytes),
            (Some(actual), _) if actual != space => Err(format!("{actual:?} memory is written as {space:?}")),
            (_, bytes) => Ok(bytes),
        }
    }

    fn find(&mut self, address: u64, length: usize) -> Checked<(Option<Space>, &mut [u8])> {
        let object = self.objects.get_mut(nearest_index(address));
        let Object { space, bytes, parts } = object.ok_or_else(|| format!("{address:#x} is the address of nothing"))?;
        let (offset, size) = (offset_of(address), bytes.len());
        if !parts.is_empty() {
            let before = parts.range_mut(..=offset as u64).next_back();
            let part =
                before.and_then(|(start, part)| part.get_mut((offset as u64 - start) as usize..)?.get_mut(..length));
            return Ok((
                *space,
                part.ok_or_else(|| format!("{length} bytes at offset {offset} are in no part of an object"))?,
            ));
        }
        let part = bytes.get_mut(offset as usize..).and_then(|rest| rest.get_mut(..length));
        Ok((*space, part.ok_or_else(|| format!("{length} bytes at offset {offset} are outside an object of {size}"))?))
    }

    pub fn load(&mut self, space: Space, address: u64, ty: Scalar, lanes: &mut [u64]) -> Checked<()> {
        let bytes = self.read(space, address, lanes.len() * ty.bytes() as usize)?;
        lanes.iter_mut().zip(decode(ty, bytes)).for_each(|(lane, bits)| *lane = bits);
        Ok(())
    }

    pub fn load_lane(&mut self, space: Space, address: u64, ty: Scalar) -> Checked<u64> {
        let mut lane = [0];
        self.load(space, address, ty, &mut lane).map(|()| lane[0])
    }

    pub fn store(&mut self, space: Space, address: u64, ty: Scalar, lanes: &[u64]) -> Checked<()> {
        let bytes = self.write(space, address, lanes.len() * ty.bytes() as usize)?;
        bytes.iter_mut().zip(encode(ty, lanes)).for_each(|(byte, new)| *byte = new);
        Ok(())
    }

    pub fn read_string(&mut self, address: u64) -> Checked<Vec<u8>> {
        let bytes = (address..).map(|address| self.find(address, 1).map(|(_, byte)| byte[0]));
        bytes.take_while(|byte| *byte != Ok(0)).collect()
    }
}

pub(super) fn decode(ty: Scalar, bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.chunks(ty.bytes() as usize).map(|lane| lane.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)))
}

pub(super) fn encode(ty: Scalar, lanes: &[u64]) -> impl Iterator<Item = u8> {
    lanes.iter().flat_map(move |lane| lane.to_le_bytes().into_iter().take(ty.bytes() as usize))
}
