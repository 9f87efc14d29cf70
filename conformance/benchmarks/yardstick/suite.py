"""Sixteen kernels written the way OpenCL programs usually are: for a GPU, with no thought for a CPU."""

import math

import numpy as np
from workload import Case, Image, integers, sized, uniform, workload

f32, f64, i32, u32 = np.float32, np.float64, np.int32, np.uint32


@workload
def triad() -> Case:
    n = sized(1 << 24, 1 << 16)
    a, b = uniform(n), uniform(n, seed=2)
    source = """kernel void k(global const float *a, global const float *b, float s, int n, global float *out) {
        int i = get_global_id(0);
        if (i < n) out[i] = a[i] + s * b[i];
    }"""
    return Case(source, [a, b, f32(3), i32(n), np.zeros(n, f32)], (n,), None, lambda: a + 3 * b, 1e-6)


@workload
def mandelbrot() -> Case:
    n, limit = sized(768, 64), 256
    source = """kernel void k(int n, int limit, global int *out) {
        int px = get_global_id(0), py = get_global_id(1), i = 0;
        float cx = px * (3.0f / n) - 2.0f, cy = py * (3.0f / n) - 1.5f, x = 0, y = 0;
        while (i < limit && x * x + y * y <= 4.0f) {
            float t = x * x - y * y + cx;
            y = 2.0f * x * y + cy;
            x = t;
            i++;
        }
        out[py * n + px] = i;
    }"""

    def expected() -> np.ndarray:
        axis = np.arange(n) * (3 / n)
        c = (axis[None, :] - 2) + 1j * (axis[:, None] - 1.5)
        z, count = np.zeros_like(c), np.zeros((n, n), i32)
        for _ in range(limit):
            live = abs(z) <= 2
            z[live] = z[live] ** 2 + c[live]
            count += live
        return count

    return Case(source, [i32(n), i32(limit), np.zeros((n, n), i32)], (n, n), None, expected, outliers=0.005)


def matrix_product(source: str, local_size: tuple[int, ...] | None) -> Case:
    n = sized(512, 64)
    a, b = uniform(n, n), uniform(n, n, seed=2)
    return Case(source, [a, b, i32(n), np.zeros((n, n), f32)], (n, n), local_size, lambda: a @ b, 1e-5)


@workload
def gemm_naive() -> Case:
    source = """kernel void k(global const float *a, global const float *b, int n, global float *c) {
        int col = get_global_id(0), row = get_global_id(1);
        float sum = 0;
        for (int i = 0; i < n; i++) sum += a[row * n + i] * b[i * n + col];
        c[row * n + col] = sum;
    }"""
    return matrix_product(source, None)


@workload
def gemm_tiled() -> Case:
    source = """#define T 16
    kernel void k(global const float *a, global const float *b, int n, global float *c) {
        local float ta[T][T], tb[T][T];
        int x = get_local_id(0), y = get_local_id(1), col = get_global_id(0), row = get_global_id(1);
        float sum = 0;
        for (int t = 0; t < n; t += T) {
            ta[y][x] = a[row * n + t + x];
            tb[y][x] = b[(t + y) * n + col];
            barrier(CLK_LOCAL_MEM_FENCE);
            for (int i = 0; i < T; i++) sum += ta[y][i] * tb[i][x];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        c[row * n + col] = sum;
    }"""
    return matrix_product(source, (16, 16))


@workload
def tree_reduce() -> Case:
    n, group = sized(1 << 23, 1 << 14), 256
    a = uniform(n)
    source = """kernel void k(global const float *in, global float *out) {
        local float part[256];
        uint l = get_local_id(0);
        part[l] = in[get_global_id(0)];
        for (uint step = get_local_size(0) / 2; step > 0; step >>= 1) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (l < step) part[l] += part[l + step];
        }
        if (l == 0) out[get_group_id(0)] = part[0];
    }"""
    return Case(source, [a, np.zeros(n // group, f32)], (n,), (group,), lambda: a.reshape(-1, group).sum(1), 1e-5)


@workload
def group_scan() -> Case:
    n, group = sized(1 << 22, 1 << 13), 256
    a = integers(n, high=1000)
    source = """kernel void k(global const uint *in, global uint *out) {
        local uint sums[256];
        int l = get_local_id(0);
        sums[l] = in[get_global_id(0)];
        for (int d = 1; d < get_local_size(0); d *= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            uint left = l >= d ? sums[l - d] : 0;
            barrier(CLK_LOCAL_MEM_FENCE);
            sums[l] += left;
        }
        out[get_global_id(0)] = sums[l];
    }"""
    return Case(source, [a, np.zeros(n, u32)], (n,), (group,), lambda: a.reshape(-1, group).cumsum(1))


@workload
def nbody() -> Case:
    n = sized(4096, 256)
    bodies = uniform(n, 4)
    source = """kernel void k(global const float4 *body, int n, global float4 *out) {
        float3 me = body[get_global_id(0)].xyz, pull = 0;
        for (int j = 0; j < n; j++) {
            float4 other = body[j];
            float3 d = other.xyz - me;
            float inverse = rsqrt(dot(d, d) + 0.01f);
            pull += d * (other.w * inverse * inverse * inverse);
        }
        out[get_global_id(0)] = (float4)(pull, 0.0f);
    }"""

    def expected() -> np.ndarray:
        pull = np.zeros((n, 4))
        for i in range(n):
            d = bodies[:, :3].astype(f64) - bodies[i, :3]
            pull[i, :3] = (bodies[:, 3] * ((d * d).sum(1) + 0.01) ** -1.5) @ d
        return pull

    return Case(source, [bodies, i32(n), np.zeros((n, 4), f32)], (n,), (64,), expected, 1e-4)


@workload
def black_scholes() -> Case:
    n = sized(1 << 20, 1 << 14)
    spot, strike = uniform(n, low=5, high=30), uniform(n, low=1, high=100, seed=2)
    years = uniform(n, low=0.25, high=10, seed=3)
    source = """float normal_cdf(float x) { return 0.5f * erfc(-x * M_SQRT1_2_F); }
    kernel void k(global const float *spot, global const float *strike, global const float *years,
                  float rate, float vol, global float *call) {
        size_t i = get_global_id(0);
        float spread = vol * sqrt(years[i]);
        float d = (log(spot[i] / strike[i]) + (rate + 0.5f * vol * vol) * years[i]) / spread;
        call[i] = spot[i] * normal_cdf(d) - strike[i] * exp(-rate * years[i]) * normal_cdf(d - spread);
    }"""

    def expected() -> np.ndarray:
        cdf = np.vectorize(lambda x: 0.5 * math.erfc(-x / math.sqrt(2)))
        t = years.astype(f64)
        spread = 0.3 * np.sqrt(t)
        d = (np.log(spot / strike) + 0.065 * t) / spread
        return spot * cdf(d) - strike * np.exp(-0.02 * t) * cdf(d - spread)

    return Case(source, [spot, strike, years, f32(0.02), f32(0.3), np.zeros(n, f32)], (n,), None, expected, 1e-5)


@workload
def convolve() -> Case:
    n = sized(2048, 64)
    picture, taps = uniform(n, n), uniform(5, 5, seed=2)
    source = """kernel void k(global const float *in, constant float *taps, int n, global float *out) {
        int x = get_global_id(0), y = get_global_id(1);
        float sum = 0;
        for (int dy = -2; dy <= 2; dy++)
            for (int dx = -2; dx <= 2; dx++)
                sum += taps[(dy + 2) * 5 + dx + 2] * in[clamp(y + dy, 0, n - 1) * n + clamp(x + dx, 0, n - 1)];
        out[y * n + x] = sum;
    }"""

    def expected() -> np.ndarray:
        padded = np.pad(picture, 2, "edge")
        return np.asarray(sum(taps[y, x] * padded[y : y + n, x : x + n] for y in range(5) for x in range(5)))

    return Case(source, [picture, taps, i32(n), np.zeros((n, n), f32)], (n, n), None, expected, 1e-5)


@workload
def histogram() -> Case:
    n = sized(1 << 24, 1 << 16)
    data = integers(n, high=256, dtype=np.uint8)
    source = """kernel void k(global const uchar *in, uint n, global uint *out) {
        local uint bins[256];
        bins[get_local_id(0)] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint i = get_global_id(0); i < n; i += get_global_size(0)) atomic_inc(&bins[in[i]]);
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_add(&out[get_local_id(0)], bins[get_local_id(0)]);
    }"""
    return Case(source, [data, u32(n), np.zeros(256, u32)], (n // 64,), (256,), lambda: np.bincount(data))


@workload
def sparse_rows() -> Case:
    n = sized(1 << 18, 1 << 12)
    starts = np.concatenate([[0], np.cumsum(1 + integers(n, high=31))]).astype(i32)
    columns, values = integers(starts[-1], high=n, dtype=i32, seed=2), uniform(starts[-1], seed=3)
    x = uniform(n, seed=4)
    source = """kernel void k(global const int *start, global const int *column, global const float *value,
                  global const float *x, global float *y) {
        int row = get_global_id(0);
        float sum = 0;
        for (int j = start[row]; j < start[row + 1]; j++) sum += value[j] * x[column[j]];
        y[row] = sum;
    }"""
    args = [starts, columns, values, x, np.zeros(n, f32)]
    return Case(source, args, (n,), None, lambda: np.add.reduceat(values * x[columns], starts[:-1]), 1e-5)


@workload
def hash_rounds() -> Case:
    n = sized(1 << 20, 1 << 11)
    source = """kernel void k(global uint *out) {
        uint w[16], a = 1, b = 2, c = 3;
        for (int i = 0; i < 16; i++) w[i] = get_global_id(0) * 2654435761u + i;
        for (int i = 0; i < 64; i++) {
            w[i & 15] = rotate(w[(i + 13) & 15] ^ w[(i + 8) & 15] ^ w[i & 15], 1u);
            uint t = rotate(a, 5u) + bitselect(c, b, a) + w[i & 15];
            c = b; b = a; a = t;
        }
        out[get_global_id(0)] = a;
    }"""

    def expected() -> np.ndarray:
        w = [np.arange(n, dtype=u32) * u32(2654435761) + u32(i) for i in range(16)]
        a, b, c = (np.full(n, v, u32) for v in (1, 2, 3))
        for i in range(64):
            mixed = w[(i + 13) & 15] ^ w[(i + 8) & 15] ^ w[i & 15]
            w[i & 15] = mixed << 1 | mixed >> 31
            a, b, c = (a << 5 | a >> 27) + (a & b | ~a & c) + w[i & 15], a, b
        return a

    return Case(source, [np.zeros(n, u32)], (n,), None, expected)


@workload
def image_zoom() -> Case:
    n = sized(512, 64)
    pixels = uniform(n, n, 4)
    source = """constant sampler_t smooth = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
    kernel void k(read_only image2d_t in, global float4 *out) {
        int x = get_global_id(0), y = get_global_id(1);
        out[y * get_global_size(0) + x] = read_imagef(in, smooth, (float2)(x, y) * 0.5f + 0.25f);
    }"""

    def expected() -> np.ndarray:
        at = np.arange(2 * n) * 0.5 - 0.25
        low, share = np.floor(at).astype(int), at % 1
        before, after = low.clip(0, n - 1), (low + 1).clip(0, n - 1)
        rows = pixels[before] * (1 - share)[:, None, None] + pixels[after] * share[:, None, None]
        return rows[:, before] * (1 - share)[:, None] + rows[:, after] * share[:, None]

    return Case(source, [Image(pixels), np.zeros((2 * n, 2 * n, 4), f32)], (2 * n, 2 * n), None, expected, 1e-5)


@workload
def spin_precession() -> Case:
    n, steps = sized(1 << 14, 1 << 9), 64
    field = uniform(n, 4, low=0.1, dtype=f64)
    source = """kernel void k(global const double4 *field, int steps, global double4 *out) {
        double4 f = field[get_global_id(0)];
        double3 m = (double3)(0, 0, 1);
        for (int i = 0; i < steps; i++) {
            double3 axis = f.xyz + 0.01 * i;
            double angle = length(axis);
            axis *= 1.0 / angle;
            double c = cos(angle), s = sin(angle);
            m = (m * c + cross(axis, m) * s + axis * dot(axis, m) * (1 - c)) * exp(-0.001 * i * f.w);
        }
        out[get_global_id(0)] = (double4)(m, 0.0);
    }"""

    def expected() -> np.ndarray:
        m = np.tile([0.0, 0.0, 1.0], (n, 1))
        for i in range(steps):
            axis = field[:, :3] + 0.01 * i
            angle = np.linalg.norm(axis, axis=1, keepdims=True)
            axis, c = axis / angle, np.cos(angle)
            m = m * c + np.cross(axis, m) * np.sin(angle) + axis * (axis * m).sum(1, keepdims=True) * (1 - c)
            m *= np.exp(-0.001 * i * field[:, 3:])
        return np.pad(m, ((0, 0), (0, 1)))

    return Case(source, [field, i32(steps), np.zeros((n, 4))], (n,), None, expected, 1e-10)


@workload
def float8_chain() -> Case:
    n, rounds = sized(1 << 16, 1 << 8), 1024
    start = uniform(n, 8)
    source = """kernel void k(global const float8 *in, int rounds, global float8 *out) {
        float8 x = in[get_global_id(0)], y = x;
        for (int i = 0; i < rounds; i++) y = mad(y, 0.5f, x);
        out[get_global_id(0)] = y;
    }"""
    return Case(source, [start, i32(rounds), np.zeros((n, 8), f32)], (n,), None, lambda: 2 * start, 1e-5)


@workload
def pixel_blend() -> Case:
    n = sized(1 << 22, 1 << 15)
    top, under = integers(n, 4, high=256, dtype=np.uint8), integers(n, 4, high=256, dtype=np.uint8, seed=2)
    source = """kernel void k(global const uchar4 *top, global const uchar4 *under, global uchar4 *out) {
        int i = get_global_id(0);
        float4 t = convert_float4(top[i]), u = convert_float4(under[i]);
        out[i] = convert_uchar4_sat_rte(mix(u, t, t.w / 255.0f) * 1.1f);
    }"""

    def expected() -> np.ndarray:
        t, u = top.astype(f32), under.astype(f32)
        return np.rint((u + (t - u) * (t[:, 3:] / 255)) * 1.1).clip(0, 255)

    return Case(source, [top, under, np.zeros((n, 4), np.uint8)], (n,), None, expected, 1.5 / 255)
