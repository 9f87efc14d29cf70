"""Kernels that use what OpenCL 2.0 and later added, also written as for a GPU."""

from functools import partial

import numpy as np
import workload as suite
from workload import integers, uniform, workload

f16, f32, f64, i8, i32, u8, u32 = np.float16, np.float32, np.float64, np.int8, np.int32, np.uint8, np.uint32
Case = partial(suite.Case, options="-cl-std=CL3.0")
HALVES = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"


@workload
def sub_group_rows() -> suite.Case:
    rows, n = 4096, 1024
    matrix, vector = uniform(rows, n), uniform(n, seed=2)
    source = """kernel void k(global const float *matrix, global const float *vector, int n, global float *out) {
        for (uint part = get_sub_group_id(); part < 16; part += get_num_sub_groups()) {
            uint row = get_group_id(0) * 16 + part;
            float sum = 0;
            for (uint i = get_sub_group_local_id(); i < n; i += get_sub_group_size())
                sum += matrix[row * n + i] * vector[i];
            sum = sub_group_reduce_add(sum);
            if (get_sub_group_local_id() == 0) out[row] = sum;
        }
    }"""
    arguments = [matrix, vector, i32(n), np.zeros(rows, f32)]
    return Case(source, arguments, (rows * 4,), (64,), lambda: matrix.astype(f64) @ vector, 1e-4)


@workload
def sub_group_gemm() -> suite.Case:
    n = 512
    a, b = uniform(n, n), uniform(n, n, seed=2)
    source = """kernel void k(global const float *a, global const float *b, int n, global float *out) {
        int x = get_global_id(0), y = get_global_id(1) * 4, width = get_max_sub_group_size();
        float4 sum = 0;
        for (int start = 0; start < n; start += width) {
            global const float *mine = a + y * n + start + get_sub_group_local_id();
            float4 held = (float4)(mine[0], mine[n], mine[2 * n], mine[3 * n]);
            for (uint i = 0; i < width; i++)
                sum += b[(start + i) * n + x] * (float4)(
                    sub_group_broadcast(held.x, i), sub_group_broadcast(held.y, i),
                    sub_group_broadcast(held.z, i), sub_group_broadcast(held.w, i));
        }
        for (int i = 0; i < 4; i++) out[(y + i) * n + x] = sum[i];
    }"""
    return Case(source, [a, b, i32(n), np.zeros_like(a)], (n, n // 4), (64, 1), lambda: a.astype(f64) @ b, 1e-4)


@workload
def collective_softmax() -> suite.Case:
    scores = uniform(16384, 256, low=-4, high=4)
    source = """kernel void k(global const float *scores, global float *out) {
        float score = scores[get_global_id(0)], weight = exp(score - work_group_reduce_max(score));
        out[get_global_id(0)] = weight / work_group_reduce_add(weight);
    }"""

    def expected() -> np.ndarray:
        return np.exp(scores) / np.exp(scores).sum(1, keepdims=True)

    return Case(source, [scores, np.zeros_like(scores)], (scores.size,), (256,), expected, 1e-5)


@workload
def collective_compact() -> suite.Case:
    values = integers(16384, 256, high=1000, dtype=i32)
    source = """kernel void k(global const int *values, global int *out) {
        int value = values[get_global_id(0)], is_kept = value > 500, place = work_group_scan_exclusive_add(is_kept);
        if (is_kept) out[get_group_id(0) * get_local_size(0) + place] = value;
    }"""

    def expected() -> np.ndarray:
        return np.take_along_axis(values * (values > 500), np.argsort(values <= 500, 1, kind="stable"), 1)

    return Case(source, [values, np.zeros_like(values)], (values.size,), (256,), expected)


@workload
def half_activation() -> suite.Case:
    x = uniform(1 << 22, low=-4, high=4, dtype=f16)
    source = """kernel void k(global const half *in, global half *out) {
        half x = in[get_global_id(0)];
        out[get_global_id(0)] = 0.5h * x * (1.0h + tanh(0.8h * (x + 0.045h * x * x * x)));
    }"""

    def expected() -> np.ndarray:
        wide = x.astype(f64)
        return 0.5 * wide * (1 + np.tanh(0.8 * (wide + 0.045 * wide**3)))

    return Case(HALVES + source, [x, np.zeros_like(x)], (x.size,), None, expected, 4e-3)


@workload
def half_gemm() -> suite.Case:
    n = 256
    a, b = uniform(n, n, low=-1, dtype=f16), uniform(n, n, low=-1, dtype=f16, seed=2)
    source = """kernel void k(global const half *a, global const half *b, int n, global half *out) {
        int x = get_global_id(0), y = get_global_id(1);
        half sum = 0;
        for (int i = 0; i < n; i++) sum += a[y * n + i] * b[i * n + x];
        out[y * n + x] = sum;
    }"""
    arguments = [a, b, i32(n), np.zeros_like(a)]
    return Case(HALVES + source, arguments, (n, n), (16, 16), lambda: a.astype(f64) @ b.astype(f64), 2e-2)


@workload
def atomic_counts() -> suite.Case:
    keys = integers(1 << 22, high=256, dtype=u8)
    source = """kernel void k(global const uchar *keys, global atomic_uint *out) {
        local atomic_uint counts[256];
        atomic_init(&counts[get_local_id(0)], 0);
        work_group_barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = 0; i < 64; i++)
            atomic_fetch_add_explicit(&counts[keys[get_group_id(0) * 16384 + i * 256 + get_local_id(0)]], 1,
                                      memory_order_relaxed, memory_scope_work_group);
        work_group_barrier(CLK_LOCAL_MEM_FENCE);
        atomic_fetch_add(&out[get_local_id(0)], atomic_load(&counts[get_local_id(0)]));
    }"""
    return Case(source, [keys, np.zeros(256, u32)], (keys.size // 64,), (256,), lambda: np.bincount(keys))


@workload
def generic_uneven_blur() -> suite.Case:
    n = 2001
    picture = uniform(n, n)
    source = """global float weights[] = {0.25f, 0.5f, 0.25f};
    float across(const float *row, int x, int n) {
        float sum = 0;
        for (int i = 0; i < 3; i++) sum += weights[i] * row[clamp(x + i - 1, 0, n - 1)];
        return sum;
    }
    kernel void k(global const float *in, int n, global float *out) {
        int x = get_global_id(0), y = get_global_id(1);
        float rows[3];
        for (int i = 0; i < 3; i++) rows[i] = across(in + clamp(y + i - 1, 0, n - 1) * n, x, n);
        out[y * n + x] = across(rows, 1, 3);
    }"""

    def expected() -> np.ndarray:
        padded = np.pad(picture, 1, "edge")
        rows = (padded[:, :-2] + 2 * padded[:, 1:-1] + padded[:, 2:]) / 4
        return (rows[:-2] + 2 * rows[1:-1] + rows[2:]) / 4

    return Case(source, [picture, i32(n), np.zeros_like(picture)], (n, n), (32, 8), expected, 1e-5)


@workload
def byte_dot_products() -> suite.Case:
    n = 512
    a, b = integers(n, n, high=256, dtype=i8), integers(n // 4, n, 4, high=256, dtype=i8, seed=2)
    source = """kernel void k(global const char4 *a, global const char4 *b, int n, global int *out) {
        int x = get_global_id(0), y = get_global_id(1), sum = 0;
        for (int i = 0; i < n / 4; i++) sum += dot(a[y * (n / 4) + i], b[i * n + x]);
        out[y * n + x] = sum;
    }"""

    def expected() -> np.ndarray:
        return a.astype(f64) @ b.transpose(0, 2, 1).reshape(n, n)

    return Case(source, [a, b, i32(n), np.zeros((n, n), i32)], (n, n), (16, 16), expected)
