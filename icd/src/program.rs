//! Programs. Building is synchronous, so the program is ready when the entry point returns.

use crate::entry::{answer, call};
use crate::pointer::check_user_data;
use crate::prelude::*;

type Callback = Option<extern "C" fn(Handle<Program>, UserData)>;

/// Calls the callback if the outcome shows that the compiler ran.
fn notify(outcome: Result<()>, program: Handle<Program>, callback: Callback, data: UserData) -> Result<()> {
    let failures = [CL_BUILD_PROGRAM_FAILURE, CL_COMPILE_PROGRAM_FAILURE, CL_LINK_PROGRAM_FAILURE];
    if let Some(callback) = callback
        && outcome.as_ref().err().is_none_or(|error| failures.contains(&error.code()))
    {
        let object = program.share()?;
        call_application(move || callback(Handle::of(&object), data));
    }
    outcome
}

/// Fills in the buffers that `places` points to.
///
/// # Safety
/// `places` is null or has `room` bytes, and each buffer that is not null has room for its binary.
unsafe fn get_binaries(program: &Program, room: usize, places: In<Out<u8>>, size: Out<usize>) -> Result<()> {
    let binaries = program.binaries();
    let needed = binaries.len() * size_of::<usize>();
    ensure!(places.is_null() || needed <= room, CL_INVALID_VALUE, "param_value_size is {room}, but {needed} is needed");
    size.set(needed);
    // SAFETY: as the caller promises.
    unsafe { places.slice(binaries.len()).iter().zip(binaries).for_each(|(place, binary)| place.fill(binary)) };
    Ok(())
}

reference_counting!(Program, clRetainProgram, clReleaseProgram);

entry_points!(
    #[constructor]
    fn clCreateProgramWithSource(
        context: Handle<Context>,
        count: u32,
        strings: In<In<u8>>,
        lengths: In<usize>,
    ) -> Result<Arc<Program>> {
        let context = context.get()?;
        ensure!(count > 0, CL_INVALID_VALUE, "count is 0");
        // SAFETY: the API's contract.
        let (strings, lengths) = unsafe { (strings.list(count, "strings")?, lengths.slice(count as usize)) };
        let mut source = Vec::new();
        for (index, string) in strings.iter().enumerate() {
            ensure!(!string.is_null(), CL_INVALID_VALUE, "string {index} is null");
            // SAFETY: by the API's contract, a string with no length ends with a zero.
            let text = unsafe {
                match lengths.get(index) {
                    None | Some(0) => string.until_zero().unwrap_or_default(),
                    Some(&length) => string.slice(length),
                }
            };
            source.try_reserve(text.len()).map_err(|error| error!(CL_OUT_OF_HOST_MEMORY, "{error}"))?;
            source.extend(text);
            // Programs often count the terminator in the length.
            while source.pop_if(|last| *last == 0).is_some() {}
        }
        Ok(Program::from_source(&context, source))
    }

    #[constructor]
    fn clCreateProgramWithBinary(
        context: Handle<Context>,
        count: u32,
        devices: In<Handle<Device>>,
        lengths: In<usize>,
        binaries: In<In<u8>>,
        statuses: Out<i32>,
    ) -> Result<Arc<Program>> {
        let (context, mut codes) = (context.get()?, Vec::new());
        // SAFETY: the API's contract.
        unsafe {
            let devices = devices.objects(count, "device_list")?;
            let pairs = binaries.list(count, "binaries")?.iter().zip(lengths.list(count, "lengths")?);
            let binaries: Vec<_> = pairs.map(|(binary, &length)| binary.slice(length)).collect();
            let program = Program::from_binaries(&context, &devices, &binaries, |code| codes.push(code));
            statuses.fill(codes);
            program
        }
    }

    #[constructor]
    fn clCreateProgramWithIL(context: Handle<Context>, il: In<u8>, length: usize) -> Result<Arc<Program>> {
        let context = context.get()?;
        // SAFETY: the API's contract.
        Program::from_il(&context, unsafe { il.slice(length) })
    }

    #[call]
    fn clSetProgramSpecializationConstant(program: Handle<Program>, id: u32, size: usize, value: In<u8>) -> Result<()> {
        // SAFETY: the API's contract.
        program.get()?.specialise(id, (!value.is_null()).then(|| unsafe { value.slice(size) }))
    }

    #[call]
    fn clBuildProgram(
        program: Handle<Program>,
        count: u32,
        devices: In<Handle<Device>>,
        options: Text,
        callback: Callback,
        data: UserData,
    ) -> Result<()> {
        // SAFETY: the API's contract.
        let (object, devices) = (program.share()?, unsafe { devices.objects(count, "device_list") }?);
        check_user_data(callback, data)?;
        notify(object.build(&devices, options.text().as_deref()), program, callback, data)
    }

    #[call]
    fn clCompileProgram(
        program: Handle<Program>,
        count: u32,
        devices: In<Handle<Device>>,
        options: Text,
        header_count: u32,
        headers: In<Handle<Program>>,
        names: In<Text>,
        callback: Callback,
        data: UserData,
    ) -> Result<()> {
        let object = program.share()?;
        // SAFETY: the API's contract.
        let (devices, (names, headers)) = unsafe {
            // SPIR-V has no headers, so whatever is given for them is ignored.
            let headers = match object.is_il() {
                true => Default::default(),
                false => {
                    (names.list(header_count, "header_include_names")?, headers.objects(header_count, "input_headers")?)
                }
            };
            (devices.objects(count, "device_list")?, headers)
        };
        check_user_data(callback, data)?;
        let named = names.iter().zip(headers).map(|(name, header)| Some((name.text()?.into_owned(), header)));
        let named =
            named.collect::<Option<Vec<_>>>().ok_or_else(|| error!(CL_INVALID_VALUE, "a header's name is null"))?;
        notify(object.compile(&devices, &options.text().unwrap_or_default(), &named), program, callback, data)
    }

    #[call]
    fn clGetProgramInfo(
        program: Handle<Program>,
        name: u32,
        room: usize,
        value: In<u8>,
        size: Out<usize>,
    ) -> Result<()> {
        let program = program.get()?;
        // SAFETY: the API's contract, by which `value` may also be written.
        unsafe {
            match name {
                CL_PROGRAM_BINARIES => get_binaries(&program, room, value.cast(), size),
                _ => answer(program.info(name)?.bytes(), room, value.writable(), size),
            }
        }
    }

    #[query]
    fn clGetProgramBuildInfo(program: Handle<Program>, device: Handle<Device>, name: u32) -> Result<Info> {
        program.get()?.build_info(&*device.get()?, name)
    }
);

/// Unlike other constructors, this one can give both an object and an error.
pub unsafe extern "C" fn clLinkProgram(
    context: Handle<Context>,
    count: u32,
    devices: In<Handle<Device>>,
    options: Text,
    input_count: u32,
    inputs: In<Handle<Program>>,
    callback: Callback,
    data: UserData,
    status: Out<i32>,
) -> usize {
    let mut address = 0;
    status.set(call("clLinkProgram", context, || {
        let context = context.get()?;
        // SAFETY: the API's contract.
        let (devices, inputs) =
            unsafe { (devices.objects(count, "device_list")?, inputs.objects(input_count, "input_programs")?) };
        check_user_data(callback, data)?;
        let (program, outcome) = Program::link(&context, &devices, &options.text().unwrap_or_default(), &inputs)?;
        let program = Handle::new(program);
        address = program.address();
        notify(outcome, program, callback, data)
    }));
    address
}
