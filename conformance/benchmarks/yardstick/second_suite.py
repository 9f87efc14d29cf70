"""Fourteen more kernels, of kinds that suite.py lacks, also written as for a GPU."""

import zlib

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from workload import Case, integers, uniform, workload

f32, f64, i32, u8, u32, u64 = np.float32, np.float64, np.int32, np.uint8, np.uint32, np.uint64


@workload
def heat_3d() -> Case:
    n = 192
    heat = uniform(n, n, n)
    source = """#define AT(x, y, z) in[((z) * n + (y)) * n + (x)]
    kernel void k(global const float *in, int n, float rate, global float *out) {
        int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
        float here = AT(x, y, z);
        if (x > 0 && x < n - 1 && y > 0 && y < n - 1 && z > 0 && z < n - 1)
            here += rate * (AT(x - 1, y, z) + AT(x + 1, y, z) + AT(x, y - 1, z) + AT(x, y + 1, z)
                            + AT(x, y, z - 1) + AT(x, y, z + 1) - 6 * here);
        out[(z * n + y) * n + x] = here;
    }"""

    def expected() -> np.ndarray:
        flow = sum(np.roll(heat, step, axis) - heat for axis in range(3) for step in (-1, 1))
        return heat + 0.1 * np.pad(np.asarray(flow)[1:-1, 1:-1, 1:-1], 1)

    return Case(source, [heat, i32(n), f32(0.1), np.zeros_like(heat)], (n, n, n), (32, 4, 2), expected, 1e-5)


@workload
def life() -> Case:
    n = 2000
    cells = integers(n, n, high=2, dtype=u8)
    source = """kernel void k(global const uchar *in, int width, int height, global uchar *out) {
        int x = get_global_id(0), y = get_global_id(1), around = 0;
        if (x >= width || y >= height) return;
        for (int dy = -1; dy <= 1; dy++)
            for (int dx = -1; dx <= 1; dx++)
                if (dx || dy) around += in[(y + dy + height) % height * width + (x + dx + width) % width];
        out[y * width + x] = around == 3 || (around == 2 && in[y * width + x]);
    }"""

    def expected() -> np.ndarray:
        around = sliding_window_view(np.pad(cells, 1, "wrap"), (3, 3)).sum((2, 3)) - cells
        return (around == 3) | (around == 2) & (cells == 1)

    return Case(source, [cells, i32(n), i32(n), np.zeros_like(cells)], (2016, 2000), (32, 8), expected)


@workload
def sobel_bytes() -> Case:
    n = 3072
    grey = integers(n, n, high=64, dtype=u8)
    source = """kernel void k(global const uchar *in, uint width, uint height, global uchar *out) {
        uint x = get_global_id(0), y = get_global_id(1), i = y * width + x;
        if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
        int across = in[i - width + 1] + 2 * in[i + 1] + in[i + width + 1]
                   - in[i - width - 1] - 2 * in[i - 1] - in[i + width - 1];
        int down = in[i + width - 1] + 2 * in[i + width] + in[i + width + 1]
                 - in[i - width - 1] - 2 * in[i - width] - in[i - width + 1];
        out[i] = min(abs(across) + abs(down), 255u);
    }"""

    def expected() -> np.ndarray:
        windows, taps = sliding_window_view(grey.astype(i32), (3, 3)), np.outer([1, 2, 1], [-1, 0, 1])
        return np.pad(abs(np.tensordot(windows, taps)) + abs(np.tensordot(windows, taps.T)), 1).clip(0, 255)

    return Case(source, [grey, u32(n), u32(n), np.zeros_like(grey)], (n, n), None, expected)


@workload
def bitonic_sort() -> Case:
    n, group = 1 << 20, 256
    keys = integers(n, high=1 << 32)
    source = """kernel void k(global const uint *in, global uint *out) {
        local uint keys[512];
        uint l = get_local_id(0), base = get_group_id(0) * 512;
        keys[l] = in[base + l];
        keys[l + 256] = in[base + l + 256];
        for (uint size = 2; size <= 512; size <<= 1)
            for (uint stride = size / 2; stride > 0; stride >>= 1) {
                barrier(CLK_LOCAL_MEM_FENCE);
                uint at = 2 * l - (l & (stride - 1)), a = keys[at], b = keys[at + stride];
                if ((a > b) == ((at & size) == 0)) {
                    keys[at] = b;
                    keys[at + stride] = a;
                }
            }
        barrier(CLK_LOCAL_MEM_FENCE);
        out[base + l] = keys[l];
        out[base + l + 256] = keys[l + 256];
    }"""
    return Case(source, [keys, np.zeros_like(keys)], (n // 2,), (group,), lambda: np.sort(keys.reshape(-1, 2 * group)))


@workload
def fft_512() -> Case:
    rows, n = 1024, 512
    signal = uniform(rows, n, 2, low=-1)
    source = """float2 times(float2 a, float2 b) { return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }
    kernel void k(global const float2 *in, global float2 *out) {
        local float2 row[512];
        int l = get_local_id(0), base = get_group_id(0) * 512;
        float2 a = in[base + l], b = in[base + l + 256];
        for (int span = 1; span < 512; span *= 2) {
            int within = l & (span - 1), to = 2 * l - within;
            float angle = -M_PI_F * within / span;
            b = times(b, (float2)(cos(angle), sin(angle)));
            barrier(CLK_LOCAL_MEM_FENCE);
            row[to] = a + b;
            row[to + span] = a - b;
            barrier(CLK_LOCAL_MEM_FENCE);
            a = row[l];
            b = row[l + 256];
        }
        out[base + l] = a;
        out[base + l + 256] = b;
    }"""

    def expected() -> np.ndarray:
        return np.fft.fft(signal.astype(f64).view(np.complex128)[..., 0]).view(f64)

    return Case(source, [signal, np.zeros_like(signal)], (rows * n // 2,), (n // 2,), expected, 1e-5)


@workload
def ray_spheres() -> Case:
    n, count = 512, 24
    spheres = (uniform(count, 8) * [8, 8, 4, 0.6, 1, 1, 1, 0.8] + [-4, -4, 6, 0.4, 0, 0, 0, 0]).astype(f32)
    source = """typedef struct { float4 shape, paint; } Sphere;
    typedef struct { float3 from, along; } Ray;
    bool hits(const Ray *ray, float4 shape, float *distance) {
        float3 to = shape.xyz - ray->from;
        float b = dot(to, ray->along), square = b * b - dot(to, to) + shape.w * shape.w;
        if (square < 0) return false;
        *distance = b - sqrt(square);
        return *distance > 0.01f;
    }
    kernel void k(constant Sphere *spheres, int count, int n, global float4 *out) {
        int x = get_global_id(0), y = get_global_id(1);
        Ray ray = {(float3)(0), normalize((float3)((float)x / n - 0.5f, (float)y / n - 0.5f, 1))};
        float3 colour = 0;
        float weight = 1;
        for (int bounce = 0; bounce < 3; bounce++) {
            int nearest = 0;
            float best = INFINITY, distance;
            for (int i = 0; i < count; i++)
                if (hits(&ray, spheres[i].shape, &distance) && distance < best) best = distance, nearest = i;
            if (best == INFINITY) break;
            Sphere hit = spheres[nearest];
            ray.from += best * ray.along;
            float3 normal = normalize(ray.from - hit.shape.xyz);
            colour += weight * hit.paint.xyz * fmax(dot(normal, (float3)(0, 0.6f, -0.8f)), 0.1f);
            weight *= hit.paint.w;
            ray.along -= 2 * dot(ray.along, normal) * normal;
        }
        out[y * n + x] = (float4)(colour, 1.0f);
    }"""

    def unit(vectors: np.ndarray) -> np.ndarray:
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def expected() -> np.ndarray:
        y, x = np.divmod(np.arange(n * n), n)
        along = unit(np.stack([x / n - 0.5, y / n - 0.5, np.ones(n * n)], 1))
        start, colour, weight = np.zeros_like(along), np.zeros_like(along), np.ones((n * n, 1))
        for _ in range(3):
            to = spheres[:, :3] - start[:, None]
            b = np.einsum("rsc,rc->rs", to, along)
            square = b * b - (to * to).sum(2) + spheres[:, 3] ** 2
            distance = b - np.sqrt(abs(square))
            distance[(square < 0) | (distance <= 0.01)] = 1e9
            best, hit = distance.min(1, keepdims=True), spheres[distance.argmin(1)]
            weight *= best < 1e9
            start += best * along
            normal = unit(start - hit[:, :3])
            colour += weight * hit[:, 4:7] * np.maximum(normal @ [0, 0.6, -0.8], 0.1)[:, None]
            weight *= hit[:, 7:]
            along -= 2 * (along * normal).sum(1, keepdims=True) * normal
        return np.pad(colour, ((0, 0), (0, 1)), constant_values=1)

    args = [spheres, i32(count), i32(n), np.zeros((n, n, 4), f32)]
    return Case(source, args, (n, n), (8, 8), expected, 2e-3, outliers=0.005)


@workload
def collatz() -> Case:
    n, first = 1 << 17, 1 << 33
    source = """kernel void k(ulong first, global uint *out) {
        ulong x = first + get_global_id(0);
        uint steps = 0;
        for (; x != 1; steps++) x = x & 1 ? 3 * x + 1 : x / 2;
        out[get_global_id(0)] = steps;
    }"""

    def expected() -> np.ndarray:
        x, steps = np.arange(first, first + n, dtype=u64), np.zeros(n, u32)
        while (live := x != 1).any():
            x = np.where(live, np.where(x & 1, 3 * x + 1, x // 2), x)
            steps += live
        return steps

    return Case(source, [u64(first), np.zeros(n, u32)], (n,), None, expected)


@workload
def modular_power() -> Case:
    n, prime, exponent = 1 << 17, 4294967291, 0xC0FFEE11
    bases = integers(n, high=prime)
    source = """kernel void k(global const uint *bases, uint exponent, uint prime, global uint *out) {
        ulong base = bases[get_global_id(0)], power = 1;
        for (; exponent; exponent >>= 1) {
            if (exponent & 1) power = power * base % prime;
            base = base * base % prime;
        }
        out[get_global_id(0)] = power;
    }"""

    def expected() -> np.ndarray:
        return np.array([pow(int(base), exponent, prime) for base in bases])

    return Case(source, [bases, u32(exponent), u32(prime), np.zeros(n, u32)], (n,), None, expected)


@workload
def monte_carlo_option() -> Case:
    n, steps = 1 << 15, 64
    source = """float draw(ulong *state) {
        *state = *state * 6364136223846793005UL + 1442695040888963407UL;
        return ((uint)(*state >> 41) + 0.5f) / 8388608;
    }
    kernel void k(int steps, float drift, float spread, global float *out) {
        ulong state = get_global_id(0) * 0x9e3779b97f4a7c15UL;
        float price = 100, sum = 0;
        for (int i = 0; i < steps; i++) {
            float radius = sqrt(-2 * log(draw(&state)));
            price *= exp(drift + spread * radius * cospi(2 * draw(&state)));
            sum += price;
        }
        out[get_global_id(0)] = fmax(sum / steps - 100, 0);
    }"""

    def expected() -> np.ndarray:
        state, draws = np.arange(n, dtype=u64) * u64(0x9E3779B97F4A7C15), np.empty((2 * steps, n))
        for draw in draws:
            state = state * u64(6364136223846793005) + u64(1442695040888963407)
            draw[:] = ((state >> 41) + 0.5) / 8388608
        normal = np.sqrt(-2 * np.log(draws[::2])) * np.cos(2 * np.pi * draws[1::2])
        return np.maximum(100 * np.exp(np.cumsum(0.001 + 0.03 * normal, 0)).mean(0) - 100, 0)

    return Case(source, [i32(steps), f32(0.001), f32(0.03), np.zeros(n, f32)], (n,), (128,), expected, 1e-4)


@workload
def transpose_tiled() -> Case:
    n = 3072
    matrix = uniform(n, n)
    source = """kernel void k(global const float *in, int n, global float *out) {
        local float tile[16][17];
        int x = get_local_id(0), y = get_local_id(1), left = get_group_id(0) * 16, top = get_group_id(1) * 16;
        tile[y][x] = in[(top + y) * n + left + x];
        barrier(CLK_LOCAL_MEM_FENCE);
        out[(left + y) * n + top + x] = tile[x][y];
    }"""
    return Case(source, [matrix, i32(n), np.zeros_like(matrix)], (n, n), (16, 16), lambda: matrix.T)


@workload
def row_times_vector() -> Case:
    rows, columns = 8192, 1100
    matrix, x = uniform(rows, columns), uniform(columns, seed=2)
    source = """kernel void k(global const float *matrix, global const float *x, uint columns, global float *y) {
        global const float *row = matrix + get_global_id(0) * columns;
        float sum = 0;
        for (uint j = 0; j < columns; j++) sum += row[j] * x[j];
        y[get_global_id(0)] = sum;
    }"""
    return Case(source, [matrix, x, u32(columns), np.zeros(rows, f32)], (rows,), None, lambda: matrix @ x, 1e-5)


@workload
def binary_search() -> Case:
    n, length = 1 << 19, 1 << 16
    table, keys = np.sort(integers(length, high=1 << 30, dtype=i32)), integers(n, high=1 << 30, dtype=i32, seed=2)
    source = """kernel void k(global const int *table, int length, global const int *keys, global int *out) {
        int key = keys[get_global_id(0)], low = 0, high = length;
        while (low < high) {
            int middle = (low + high) / 2;
            if (table[middle] < key) low = middle + 1;
            else high = middle;
        }
        out[get_global_id(0)] = low;
    }"""
    return Case(source, [table, i32(length), keys, np.zeros(n, i32)], (n,), None, lambda: table.searchsorted(keys))


@workload
def edit_distance() -> Case:
    n, length = 1 << 14, 32
    words, query = integers(n, length, high=4, dtype=u8), integers(length, high=4, dtype=u8, seed=2)
    source = """kernel void k(global const char *words, constant char *query, int length, global int *out) {
        global const char *word = words + get_global_id(0) * length;
        int row[65];
        for (int j = 0; j <= length; j++) row[j] = j;
        for (int i = 0; i < length; i++) {
            int diagonal = row[0]++;
            for (int j = 0; j < length; j++) {
                int best = min(min(row[j], row[j + 1]) + 1, diagonal + (word[i] != query[j]));
                diagonal = row[j + 1];
                row[j + 1] = best;
            }
        }
        out[get_global_id(0)] = row[length];
    }"""

    def expected() -> np.ndarray:
        row = np.repeat(np.arange(length + 1)[:, None], n, 1)
        for letters in words.T:
            above, row = row, row + 1
            for j in range(length):
                row[j + 1] = np.minimum(np.minimum(row[j], above[j + 1]) + 1, above[j] + (letters != query[j]))
        return row[length]

    return Case(source, [words, query, i32(length), np.zeros(n, i32)], (n,), None, expected)


@workload
def crc_blocks() -> Case:
    n, length = 1 << 15, 256
    blocks = integers(n, length, high=256, dtype=u8)
    source = """kernel void k(global const uchar *in, uint length, global uint *out) {
        local uint table[256];
        uint entry = get_local_id(0), crc = ~0u;
        for (int bit = 0; bit < 8; bit++) entry = entry & 1 ? 0xedb88320 ^ entry >> 1 : entry >> 1;
        table[get_local_id(0)] = entry;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint i = 0; i < length; i++) crc = table[(crc ^ in[get_global_id(0) * length + i]) & 255] ^ crc >> 8;
        out[get_global_id(0)] = ~crc;
    }"""

    def expected() -> np.ndarray:
        return np.array([zlib.crc32(block.tobytes()) for block in blocks])

    return Case(source, [blocks, u32(length), np.zeros(n, u32)], (n,), (256,), expected)
