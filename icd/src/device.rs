//! Devices.

use crate::platform::{check_platform, list_one};
use crate::prelude::*;

fn write_time(device: Handle<Device>, places: &[Out<u64>]) -> Result<()> {
    let time = device.get()?.time();
    ensure!(!places.iter().any(Out::is_null), CL_INVALID_VALUE, "the place for a timestamp is null");
    places.iter().for_each(|place| place.set(time));
    Ok(())
}

entry_points!(
    #[call]
    fn clGetDeviceIDs(platform: usize, types: u64, room: u32, devices: Out<usize>, total: Out<u32>) -> Result<()> {
        check_platform(platform)?;
        let device = Device::of_type(types).inspect_err(|_| total.set(0))?;
        // SAFETY: the API's contract.
        unsafe { list_one(Arc::as_ptr(device) as usize, room, devices, total) }
    }

    #[query]
    fn clGetDeviceInfo(device: Handle<Device>, name: u32) -> Result<Info> {
        device.get()?.info(name)
    }

    #[call]
    fn clCreateSubDevices(
        device: Handle<Device>,
        properties: Properties,
        room: u32,
        devices: Out<Handle<Device>>,
        total: Out<u32>,
    ) -> Result<()> {
        let device = device.get()?;
        let scheme = properties.first_name()?;
        let list = if scheme == CL_DEVICE_PARTITION_BY_COUNTS as u64 || scheme == CL_DEVICE_PARTITION_BY_COUNTS_EXT {
            // SAFETY: by the API's contract the counts have a terminator of their own, before the list's.
            &[unsafe { properties.terminated(1, 1) }, &[0]].concat()
        } else {
            properties.list()
        };
        let parts = device.partition(list)?;
        // SAFETY: the API's contract.
        unsafe { devices.enumerate_all(room, total, parts.into_iter().map(Handle::new)) }
    }

    #[call]
    fn clGetDeviceAndHostTimer(device: Handle<Device>, on_device: Out<u64>, on_host: Out<u64>) -> Result<()> {
        write_time(device, &[on_device, on_host])
    }

    #[call]
    fn clGetHostTimer(device: Handle<Device>, on_host: Out<u64>) -> Result<()> {
        write_time(device, &[on_host])
    }

    #[call]
    fn clRetainDevice(device: Handle<Device>) -> Result<()> {
        if device.get()?.is_root() { Ok(()) } else { device.retain() }
    }

    #[call]
    fn clReleaseDevice(device: Handle<Device>) -> Result<()> {
        if device.get()?.is_root() { Ok(()) } else { device.release() }
    }
);
