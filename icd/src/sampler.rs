//! Samplers.

use crate::prelude::*;

reference_counting!(Sampler, clRetainSampler, clReleaseSampler);

entry_points!(
    #[constructor]
    fn clCreateSampler(
        context: Handle<Context>,
        normalised: u32,
        addressing: u32,
        filter: u32,
    ) -> Result<Arc<Sampler>> {
        Sampler::new(&*context.get()?, normalised != CL_FALSE, addressing, filter)
    }

    #[constructor]
    fn clCreateSamplerWithProperties(context: Handle<Context>, properties: Properties) -> Result<Arc<Sampler>> {
        Sampler::with_properties(&*context.get()?, properties.list())
    }

    #[query]
    fn clGetSamplerInfo(sampler: Handle<Sampler>, name: u32) -> Result<Info> {
        sampler.get()?.info(name)
    }
);
