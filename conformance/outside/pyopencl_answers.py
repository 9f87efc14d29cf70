"""Check that PyOpenCL, on the only visible driver, gives NumPy's answers."""

import numpy as np
import pyopencl as cl
from numpy.testing import assert_allclose, assert_array_equal
from pyopencl import array, clmath
from pyopencl.elementwise import ElementwiseKernel
from pyopencl.reduction import ReductionKernel
from pyopencl.scan import InclusiveScanKernel

LENGTH = 100_003


def main() -> None:
    (platform,) = cl.get_platforms()
    context = cl.Context(platform.get_devices())
    queue = cl.CommandQueue(context)
    random = np.random.default_rng(1)
    x, y = random.uniform(0.5, 2, (2, LENGTH)).astype(np.float32)
    counts = random.integers(-100, 100, LENGTH, dtype=np.int32)
    device_x, device_y, device_counts = (array.to_device(queue, host) for host in (x, y, counts))

    assert_allclose((2 * device_x + device_y / device_x).get(), 2 * x + y / x, rtol=1e-6)
    assert_allclose(clmath.exp(device_x).get(), np.exp(x), rtol=1e-6)
    assert_array_equal(array.max(device_counts).get(), counts.max())

    blend = ElementwiseKernel(context, "float a, float *x, float *y, float *z", "z[i] = a * x[i] + sqrt(y[i])")
    device_z = array.empty_like(device_x)
    blend(3, device_x, device_y, device_z)
    assert_allclose(device_z.get(), 3 * x + np.sqrt(y), rtol=1e-6)

    dot = ReductionKernel(context, np.float64, "0", "a + b", "(double)x[i] * y[i]", "float *x, float *y")
    assert_allclose(dot(device_x, device_y, return_event=False).get(), x.astype(np.float64) @ y, rtol=1e-12)

    InclusiveScanKernel(context, counts.dtype, "a + b", neutral="0")(device_counts)
    assert_array_equal(device_counts.get(), counts.cumsum())
    print(f"PyOpenCL on {platform.name}: arrays, an elementwise kernel, a reduction and a scan are right")


if __name__ == "__main__":
    main()
