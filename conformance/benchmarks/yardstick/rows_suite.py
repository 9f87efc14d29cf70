"""Patterns from public suites that vectorising across work-items serves badly: rows, records and idle work-items."""

import numpy as np
from workload import Case, integers, uniform, workload

f32, f64, i32 = np.float32, np.float64, np.int32


@workload
def row_each_smooth() -> Case:
    """A work-item owns a row of a volume, and makes two passes along it with private lines between them."""
    d, h, w = 130, 130, 130
    a, b, gain = uniform(d, h, w, dtype=f64), uniform(d, h, w, dtype=f64, seed=2), np.array([0.1, 0.05])
    source = """#define AT(z, y, x) ((z) * h * w + (y) * w + (x))
    kernel void k(global double *a, global double *b, global double *gain, int d, int h, int w, global double *out) {
        int z = get_global_id(0) + 1, y = get_global_id(1) + 1;
        double edge[131], corner[131];
        if (z >= d - 1 || y >= h - 1) return;
        for (int x = 0; x < w; x++) {
            edge[x] = a[AT(z, y - 1, x)] + a[AT(z, y + 1, x)] + a[AT(z - 1, y, x)] + a[AT(z + 1, y, x)];
            corner[x] = a[AT(z - 1, y - 1, x)] + a[AT(z - 1, y + 1, x)]
                      + a[AT(z + 1, y - 1, x)] + a[AT(z + 1, y + 1, x)];
        }
        for (int x = 1; x < w - 1; x++)
            out[AT(z, y, x)] = b[AT(z, y, x)] * a[AT(z, y, x)] + gain[0] * (edge[x + 1] - edge[x - 1])
                             + gain[1] * (corner[x + 1] - corner[x - 1]);
    }"""

    def expected() -> np.ndarray:
        edge = a[1:-1, :-2] + a[1:-1, 2:] + a[:-2, 1:-1] + a[2:, 1:-1]
        both, out = 0.1 * edge + 0.05 * (a[:-2, :-2] + a[:-2, 2:] + a[2:, :-2] + a[2:, 2:]), np.zeros_like(a)
        out[1:-1, 1:-1, 1:-1] = (a * b)[1:-1, 1:-1, 1:-1] + both[..., 2:] - both[..., :-2]
        return out

    arguments = [a, b, gain, i32(d), i32(h), i32(w), np.zeros_like(a)]
    return Case(source, arguments, (d - 2, h - 2), (16, 16), expected, 1e-12)


@workload
def row_each_struct_copy() -> Case:
    """A work-item owns a row of structs. It updates each in place, field by field, and then copies it whole."""
    rows, w = 4096, 129
    wave, sign = uniform(rows, w, 2, dtype=f64), integers(rows, w, high=2, dtype=f64) * 2 - 1
    source = """typedef struct { double left, right; } frame;
    kernel void k(global frame *wave, global const double *sign, int w, global frame *out) {
        int first = (get_global_id(1) * get_global_size(0) + get_global_id(0)) * w;
        for (int i = first; i < first + w; i++) {
            wave[i] = (frame){wave[i].left * sign[i], wave[i].right * sign[i]};
            out[i] = wave[i];
        }
    }"""

    def expected() -> np.ndarray:
        return wave * sign[..., None]

    return Case(source, [wave, sign, i32(w), np.zeros_like(wave)], (128, rows // 128), (64, 1), expected, 1e-12)


@workload
def cell_each_accumulate() -> Case:
    """A work-item for each record of five doubles, in rows that are no multiple of the vector."""
    a, b, planes = uniform(8, 36, 36, 5, dtype=f64), uniform(8, 36, 36, 5, dtype=f64, seed=2), 384
    source = """typedef double plane[36][36][5];
    kernel void k(global const plane *a, global const plane *b, int n, global plane *out) {
        int x = get_global_id(0) + 1, y = get_global_id(1) + 1, z = get_global_id(2);
        if (x > n || y > n) return;
        for (int s = 0; s < 5; s++) out[z][y][x][s] = a[z & 7][y][x][s] + 0.25 * b[z & 7][y][x][s];
    }"""

    def expected() -> np.ndarray:
        inner = (a + 0.25 * b)[:, 1:-1, 1:-1]
        return np.tile(np.pad(inner, [(0, 0), (1, 1), (1, 1), (0, 0)]), (planes // 8, 1, 1, 1))

    return Case(source, [a, b, i32(34), np.zeros((planes, 36, 36, 5))], (34, 34, planes), (34, 1, 1), expected, 1e-12)


@workload
def block_chain() -> Case:
    """A work-item walks its own chain of 6 x 6 systems. Each is copied to private arrays, and solved by elimination."""
    n, links = 22 * 44, 24
    m = uniform(n, links, 2, 6, 6, dtype=f64)
    m[:, :, 0] += 8 * np.eye(6)
    source = """#define FOR(i) _Pragma("unroll") for (int i = 0; i < 6; i++)
    kernel void k(global const double (*m)[2][6][6], int links, global double (*out)[6][6]) {
        int first = (get_global_id(1) * get_global_size(0) + get_global_id(0)) * links;
        double a[6][6], b[6][6], x[6][6];
        FOR(r) FOR(c) x[r][c] = 0;
        for (int i = first; i < first + links; i++) {
            FOR(r) FOR(c) a[r][c] = m[i][0][r][c], b[r][c] = m[i][1][r][c];
            FOR(r) FOR(c) FOR(j) a[r][c] += b[j][r] * x[j][c];
            FOR(p) {
                double scale = 1 / a[p][p];
                FOR(c) a[p][c] *= scale, b[p][c] *= scale;
                FOR(r) if (r != p) {
                    double times = a[r][p];
                    FOR(c) a[r][c] -= times * a[p][c], b[r][c] -= times * b[p][c];
                }
            }
            FOR(r) FOR(c) out[i][r][c] = x[r][c] = b[r][c];
        }
    }"""

    def expected() -> np.ndarray:
        out, x = np.zeros((n, links, 6, 6)), np.zeros((6, 6))
        for i in range(links):
            a, b = m[:, i, 0], m[:, i, 1]
            out[:, i] = x = np.linalg.solve(a + b.swapaxes(1, 2) @ x, b)
        return out

    return Case(source, [m, i32(links), np.zeros((n, links, 6, 6))], (22, n // 22), (22, 2), expected, 1e-10)


@workload
def barrier_each_run() -> Case:
    """A group merges runs in local memory with a barrier after each run, so most work-items idle in most steps."""
    groups, n = 512, 128
    a = uniform(groups, n, 2, dtype=f64)
    source = """typedef struct { double lo, hi; } span;
    void level(int run, int n, local span *from, local span *to) {
        for (int start = 0; start < n; start += 2 * run) {
            for (int i = get_local_id(0); i < run; i += 64) {
                span x = from[start + i], y = from[start + run + i];
                to[start + i] = (span){x.lo + y.lo, x.hi + y.hi};
                to[start + run + i] = (span){x.lo - y.hi, x.hi - y.lo};
            }
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    }
    kernel void k(global const span *a, int n, global span *out) {
        local span one[128], two[128];
        int base = (get_global_id(1) * get_num_groups(0) + get_group_id(0)) * n;
        for (int i = get_local_id(0); i < n; i += 64) one[i] = a[base + i];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int run = 1; run < n / 2; run *= 4) { level(run, n, one, two); level(2 * run, n, two, one); }
        for (int i = get_local_id(0); i < n; i += 64) out[base + i] = one[i];
    }"""

    def expected() -> np.ndarray:
        v = a
        for run in 1, 2, 4, 8, 16, 32:
            x, y = np.moveaxis(v.reshape(groups, -1, 2, run, 2), 2, 0)
            v = np.stack([x + y, x - y[..., ::-1]], 2)
        return v

    return Case(source, [a, i32(n), np.zeros_like(a)], (64 * 32, groups // 32), (64, 1), expected, 1e-12)


@workload
def remainder_tree() -> Case:
    """A tree in local memory whose active work-items are picked by a remainder."""
    n, group = 1 << 19, 256
    a = uniform(n)
    source = """kernel void k(global const float *a, global float *out) {
        local float low[256], high[256];
        int l = get_local_id(0);
        low[l] = high[l] = a[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int span = 2; span <= 256; span *= 2) {
            if ((l + 1) % span == 0) {
                low[l] = low[l] * low[l - span / 2];
                high[l] = high[l] + high[l - span / 2];
            }
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        if (l == 255) out[get_group_id(0)] = high[l] - low[l];
    }"""

    def expected() -> np.ndarray:
        return a.reshape(-1, group).sum(1) - a.reshape(-1, group).prod(1)

    return Case(source, [a, np.zeros(n // group, f32)], (n,), (group,), expected, 1e-5)


@workload
def chunk_each_votes() -> Case:
    """Two work-items share the rows of a sparse table, and each sums weights times gathered values."""
    rows = 7000
    start = np.concatenate([[0], np.cumsum(integers(rows, high=100) + 25)]).astype(i32)
    who, weight = integers(start[-1], high=rows, dtype=i32), uniform(start[-1], dtype=f64)
    vote = uniform(6, rows, dtype=f64, seed=2)
    source = """kernel void k(global const int *start, global const int *who, global const double *weight,
                   global const double *vote, int rows, global double *out) {
        int each = (rows + get_global_size(0) - 1) / get_global_size(0);
        int from = get_global_id(0) * each, to = min(from + each, rows);
        for (int issue = 0; issue < 6; issue++)
            for (int r = from; r < to; r++) {
                double total = 0;
                for (int e = start[r]; e < start[r + 1]; e++) total = total + weight[e] * vote[issue * rows + who[e]];
                out[issue * rows + r] = total;
            }
    }"""

    def expected() -> np.ndarray:
        return np.add.reduceat(weight * vote[:, who], start[:-1], 1)

    return Case(source, [start, who, weight, vote, i32(rows), np.zeros((6, rows))], (2,), (1,), expected, 1e-12)


@workload
def byte_checksums() -> Case:
    """Bit-by-bit arithmetic on bytes, which C promotes to int at every step."""
    n = 1 << 18
    data, poly = integers(n, 4, high=256, dtype=np.uint8), np.array([0x07, 0x31, 0x9B, 0xD5], np.uint8)
    source = """uchar absorb(uchar sum, uchar byte, uchar poly) {
        for (uint bit = 0; bit < 8; bit++) {
            uchar top = (sum ^ byte) & 0x80;
            sum <<= 1;
            if (top == 0x80) sum ^= poly;
            byte <<= 1;
        }
        return sum;
    }
    kernel void k(global const uchar4 *data, global const uchar *poly, global uchar4 *out) {
        local uchar4 tile[256];
        uint x = get_local_id(0), y = get_local_id(1), at = get_group_id(0) * 256 + y * 64 + x;
        tile[y * 64 + x] = data[at];
        barrier(CLK_LOCAL_MEM_FENCE);
        uchar a = 0, b = 0, c = 0, d = 0;
        for (uint row = 0; row < 4; row++) {
            uchar4 v = tile[row * 64 + x];
            a = absorb(a, v.x, poly[y]), b = absorb(b, v.y, poly[y]);
            c = absorb(c, v.z, poly[y]), d = absorb(d, v.w, poly[y]);
        }
        out[at] = (uchar4)(a, b, c, d);
    }"""

    def expected() -> np.ndarray:
        tiles, total = data.reshape(-1, 4, 64, 4), np.zeros((n // 256, 4, 64, 4), np.uint8)
        for row in range(4):
            total ^= tiles[:, row, None]
            for _ in range(8):
                total = (total << 1) ^ (total >> 7) * poly[:, None, None]
        return total

    return Case(source, [data, poly, np.zeros_like(data)], (n // 4, 4), (64, 4), expected)
