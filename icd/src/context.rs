//! Contexts.

use std::ffi::CString;

use crate::pointer::{check_user_data, required};
use crate::prelude::*;

type ErrorCallback = Option<extern "C" fn(*const c_char, *const c_void, usize, UserData)>;

fn create(
    devices: &[Arc<Device>],
    properties: Properties,
    on_error: ErrorCallback,
    data: UserData,
) -> Result<Arc<Context>> {
    check_user_data(on_error, data)?;
    let on_error = on_error.map(|on_error| {
        let notify = move |text: &str| {
            on_error(CString::new(text.replace('\0', " ")).unwrap_or_default().as_ptr(), std::ptr::null(), 0, data)
        };
        Box::new(notify) as _
    });
    Context::with_properties(devices, properties.list(), on_error)
}

reference_counting!(Context, clRetainContext, clReleaseContext);

entry_points!(
    #[constructor]
    fn clCreateContext(
        properties: Properties,
        count: u32,
        devices: In<Handle<Device>>,
        on_error: ErrorCallback,
        data: UserData,
    ) -> Result<Arc<Context>> {
        // SAFETY: the API's contract.
        create(&unsafe { devices.objects(count, "devices") }?, properties, on_error, data)
    }

    #[constructor]
    fn clCreateContextFromType(
        properties: Properties,
        types: u64,
        on_error: ErrorCallback,
        data: UserData,
    ) -> Result<Arc<Context>> {
        create(std::slice::from_ref(Device::of_type(types)?), properties, on_error, data)
    }

    #[query]
    fn clGetContextInfo(context: Handle<Context>, name: u32) -> Result<Info> {
        context.get()?.info(name)
    }

    #[call]
    fn clSetContextDestructorCallback(
        context: Handle<Context>,
        callback: Option<extern "C" fn(Handle<Context>, UserData)>,
        data: UserData,
    ) -> Result<()> {
        let (object, callback) = (context.get()?, required(callback)?);
        object.on_destruction(move || callback(context, data));
        Ok(())
    }
);
