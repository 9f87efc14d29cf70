//! Samplers.

use std::sync::Arc;

use davit_ir::abi::sampler::*;
use opencl_sys::*;

use crate::{Context, Error, Header, Info, Result, object};

/// Each mode, with its bits in a kernel's `sampler_t`.
const COORDINATES: &[(u32, u32)] = &[(CL_FALSE, 0), (CL_TRUE, NORMALIZED_COORDS)];
const FILTERS: &[(u32, u32)] = &[(CL_FILTER_NEAREST, FILTER_NEAREST), (CL_FILTER_LINEAR, FILTER_LINEAR)];
const ADDRESSING: &[(u32, u32)] = &[
    (CL_ADDRESS_NONE, ADDRESS_NONE),
    (CL_ADDRESS_CLAMP_TO_EDGE, ADDRESS_CLAMP_TO_EDGE),
    (CL_ADDRESS_CLAMP, ADDRESS_CLAMP),
    (CL_ADDRESS_REPEAT, ADDRESS_REPEAT),
    (CL_ADDRESS_MIRRORED_REPEAT, ADDRESS_MIRRORED_REPEAT),
];

#[repr(C)]
pub struct Sampler {
    header: Header,
    context: Arc<Context>,
    /// The normalised-coordinates flag, the addressing mode and the filter mode.
    modes: [u32; 3],
    bits: u32,
    properties: Vec<u64>,
}
object!(Sampler, "sampler", CL_INVALID_SAMPLER);

impl Sampler {
    pub fn new(context: &Arc<Context>, normalised: bool, addressing: u32, filter: u32) -> Result<Arc<Self>> {
        Self::assemble(context, [normalised.into(), addressing.into(), filter.into()], &[])
    }

    pub fn with_properties(context: &Arc<Context>, properties: &[u64]) -> Result<Arc<Self>> {
        let names = [CL_SAMPLER_NORMALIZED_COORDS, CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE];
        let given = object::properties(properties, names.map(u64::from), CL_INVALID_VALUE)?;
        let defaults = [CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST];
        Self::assemble(context, std::array::from_fn(|i| given[i].unwrap_or(defaults[i].into())), properties)
    }

    fn assemble(context: &Arc<Context>, modes: [u64; 3], properties: &[u64]) -> Result<Arc<Self>> {
        let tables = [("normalized_coords", COORDINATES), ("addressing_mode", ADDRESSING), ("filter_mode", FILTERS)];
        let mut bits = 0;
        for (mode, (argument, table)) in modes.into_iter().zip(tables) {
            let row = table.iter().find(|row| u64::from(row.0) == mode);
            bits |= row.ok_or_else(|| error!(CL_INVALID_VALUE, "{argument} {mode:#x} is not valid"))?.1;
        }
        Ok(Arc::new(Self {
            header: Header::default(),
            context: context.clone(),
            modes: modes.map(|mode| mode as u32),
            bits,
            properties: properties.into(),
        }))
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub(crate) fn bits(&self) -> u32 {
        self.bits
    }

    pub fn info(&self, name: u32) -> Result<Info> {
        Ok(match name {
            CL_SAMPLER_REFERENCE_COUNT => self.header.references().into(),
            CL_SAMPLER_CONTEXT => self.context().into(),
            CL_SAMPLER_NORMALIZED_COORDS => self.modes[0].into(),
            CL_SAMPLER_ADDRESSING_MODE => self.modes[1].into(),
            CL_SAMPLER_FILTER_MODE => self.modes[2].into(),
            CL_SAMPLER_PROPERTIES => Info::list(self.properties.iter().copied()),
            _ => return Err(Error::unknown_query(name)),
        })
    }
}
