//! The table through which the ICD loader calls every entry point.

use std::mem::offset_of;

use opencl_sys::cl_icd::cl_icd_dispatch;

use crate::*;

const SLOTS: usize = size_of::<cl_icd_dispatch>() / size_of::<usize>();

#[repr(transparent)]
struct Table([*const (); SLOTS]);

// SAFETY: it holds only the addresses of functions.
unsafe impl Sync for Table {}

pub fn table() -> usize {
    &raw const TABLE as usize
}

/// Takes the functions of each module that have their slot's name, and then the slots that share a function.
macro_rules! table {
    ($($module:ident: $($name:ident)+;)* @shared $($function:path => $($slot:ident)+;)*) => {
        static TABLE: Table = {
            let mut slots = [unsupported::unsupported as *const (); SLOTS];
            $($(slots[offset_of!(cl_icd_dispatch, $name) / size_of::<usize>()] = $module::$name as _;)+)*
            $($(slots[offset_of!(cl_icd_dispatch, $slot) / size_of::<usize>()] = $function as _;)+)*
            Table(slots)
        };
    };
}

table! {
    platform: clGetPlatformInfo clUnloadPlatformCompiler clUnloadCompiler;
    extension: clGetExtensionFunctionAddress clGetExtensionFunctionAddressForPlatform;
    device: clGetDeviceIDs clGetDeviceInfo clCreateSubDevices clRetainDevice clReleaseDevice clGetHostTimer
        clGetDeviceAndHostTimer;
    context: clCreateContext clCreateContextFromType clGetContextInfo clSetContextDestructorCallback clRetainContext
        clReleaseContext;
    queue: clCreateCommandQueue clCreateCommandQueueWithProperties clGetCommandQueueInfo clSetCommandQueueProperty
        clFlush clFinish clEnqueueMarkerWithWaitList clEnqueueBarrierWithWaitList clEnqueueMarker clEnqueueBarrier
        clEnqueueWaitForEvents clRetainCommandQueue clReleaseCommandQueue clSetDefaultDeviceCommandQueue;
    event: clWaitForEvents clCreateUserEvent clSetUserEventStatus clSetEventCallback clGetEventInfo
        clGetEventProfilingInfo clRetainEvent clReleaseEvent;
    buffer: clCreateBuffer clCreateBufferWithProperties clCreateSubBuffer clGetMemObjectInfo
        clSetMemObjectDestructorCallback clEnqueueCopyBuffer clEnqueueCopyBufferRect clEnqueueFillBuffer
        clEnqueueMapBuffer clEnqueueUnmapMemObject clEnqueueMigrateMemObjects clRetainMemObject clReleaseMemObject
        clEnqueueReadBuffer clEnqueueReadBufferRect clEnqueueWriteBuffer clEnqueueWriteBufferRect
        clCreatePipe clGetPipeInfo;
    image: clCreateImage clCreateImageWithProperties clCreateImage2D clCreateImage3D clGetSupportedImageFormats
        clGetImageInfo clEnqueueCopyImage clEnqueueCopyImageToBuffer clEnqueueCopyBufferToImage clEnqueueFillImage
        clEnqueueMapImage clEnqueueReadImage clEnqueueWriteImage;
    sampler: clCreateSampler clCreateSamplerWithProperties clGetSamplerInfo clRetainSampler clReleaseSampler;
    program: clCreateProgramWithSource clCreateProgramWithBinary clBuildProgram clCompileProgram clGetProgramInfo
        clGetProgramBuildInfo clLinkProgram clRetainProgram clReleaseProgram clCreateProgramWithIL
        clSetProgramSpecializationConstant;
    kernel: clCreateKernel clCreateKernelsInProgram clCloneKernel clSetKernelArg clGetKernelInfo clGetKernelArgInfo
        clGetKernelWorkGroupInfo clEnqueueNDRangeKernel clEnqueueTask clEnqueueNativeKernel clRetainKernel
        clReleaseKernel clGetKernelSubGroupInfo clGetKernelSuggestedLocalWorkSize;
    shared: clSVMAlloc clSVMFree clEnqueueSVMFree clEnqueueSVMMemcpy clEnqueueSVMMemFill clEnqueueSVMMap
        clEnqueueSVMUnmap clEnqueueSVMMigrateMem clSetKernelArgSVMPointer clSetKernelExecInfo;
    unsupported: clCreateProgramWithBuiltInKernels clSetProgramReleaseCallback
        clGetGLObjectInfo clGetGLTextureInfo clEnqueueAcquireGLObjects clEnqueueReleaseGLObjects
        clCreateEventFromGLsyncKHR clCreateFromGLBuffer clCreateFromD3D10Texture2DKHR
        clCreateFromGLTexture;

    @shared
    platform::clIcdGetPlatformIDsKHR => clGetPlatformIDs;
    device::clCreateSubDevices => clCreateSubDevicesEXT;
    device::clRetainDevice => clRetainDeviceEXT;
    device::clReleaseDevice => clReleaseDeviceEXT;
    kernel::clGetKernelSubGroupInfo => clGetKernelSubGroupInfoKHR;
    // Refused constructors need agree only in where `errcode_ret` is.
    unsupported::clCreateFromGLBuffer => clCreateFromGLRenderbuffer clCreateFromD3D10BufferKHR clCreateFromD3D11BufferKHR
        clCreateEventFromEGLSyncKHR;
    unsupported::clCreateFromD3D10Texture2DKHR => clCreateFromD3D10Texture3DKHR clCreateFromD3D11Texture2DKHR
        clCreateFromD3D11Texture3DKHR;
    unsupported::clCreateFromGLTexture => clCreateFromGLTexture2D clCreateFromGLTexture3D clCreateFromEGLImageKHR
        clCreateFromDX9MediaSurfaceKHR;
}
