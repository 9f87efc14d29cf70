"""Scientific, image and cryptographic kernels as people write them for a CPU: few work-items, each with much to do."""

import numpy as np
from workload import Case, integers, uniform, workload

f32, f64, i16, i32, u8, u32 = np.float32, np.float64, np.int16, np.int32, np.uint8, np.uint32


@workload
def shallow_water() -> Case:
    """A Lax-Friedrichs step. A work-item owns a band of rows of cells, each a record of three doubles."""
    h, w = 514, 602
    cells = uniform(h, w, 3, low=-0.5, high=0.5, dtype=f64) + [2, 0, 0]
    source = """typedef struct { double depth, east, north; } cell;
    cell flux_x(cell c) {
        double u = c.east / c.depth;
        return (cell){c.east, c.east * u + 4.9 * c.depth * c.depth, c.north * u};
    }
    cell flux_y(cell c) {
        double v = c.north / c.depth;
        return (cell){c.north, c.east * v, c.north * v + 4.9 * c.depth * c.depth};
    }
    #define STEP(f) next.f = 0.25 * (l.f + r.f + u.f + d.f) - ratio * (fr.f - fl.f + fd.f - fu.f)
    kernel void k(global const cell *now, int h, int w, double ratio, global cell *out) {
        int band = (h - 2) / get_global_size(0), top = 1 + get_global_id(0) * band;
        for (int y = top; y < top + band; y++)
            for (int x = 1; x < w - 1; x++) {
                global const cell *at = now + y * w + x;
                cell l = at[-1], r = at[1], u = at[-w], d = at[w], next;
                cell fl = flux_x(l), fr = flux_x(r), fu = flux_y(u), fd = flux_y(d);
                STEP(depth); STEP(east); STEP(north);
                out[y * w + x] = next;
            }
    }"""

    def expected() -> np.ndarray:
        push = 4.9 * cells[..., :1] ** 2
        fx = cells * cells[..., 1:2] / cells[..., :1] + push * [0, 1, 0]
        fy = cells * cells[..., 2:] / cells[..., :1] + push * [0, 0, 1]
        mean = (cells[1:-1, :-2] + cells[1:-1, 2:] + cells[:-2, 1:-1] + cells[2:, 1:-1]) / 4
        change = fx[1:-1, 2:] - fx[1:-1, :-2] + fy[2:, 1:-1] - fy[:-2, 1:-1]
        return np.pad(mean - 0.05 * change, [(1, 1), (1, 1), (0, 0)])

    return Case(source, [cells, i32(h), i32(w), f64(0.05), np.zeros_like(cells)], (8,), (1,), expected, 1e-12)


@workload
def neighbour_forces() -> Case:
    """Lennard-Jones forces with a cut-off, from lists of neighbours. A work-item owns a run of atoms."""
    n, most = 16384, 48
    grid = np.stack(np.unravel_index(np.arange(n), (16, 32, 32)), 1)
    atoms = 1.1 * grid + uniform(n, 3, high=0.2, dtype=f64)
    steps = np.stack(np.unravel_index(np.delete(np.arange(125), 62), (5, 5, 5)), 1) - 2
    near = (np.arange(n)[:, None] + (steps @ [1024, 32, 1])[integers(n, most, high=124)]) % n
    counts = integers(n, high=17, dtype=i32, seed=2) + 32
    source = """typedef struct { double x, y, z; } vec;
    kernel void k(global const vec *atoms, global const int *near, global const int *counts, int n, int most,
                  global vec *out) {
        int share = n / get_global_size(0), first = get_global_id(0) * share;
        for (int i = first; i < first + share; i++) {
            vec force = {0, 0, 0};
            for (int e = 0; e < counts[i]; e++) {
                int j = near[i * most + e];
                double dx = atoms[i].x - atoms[j].x, dy = atoms[i].y - atoms[j].y, dz = atoms[i].z - atoms[j].z;
                double r2 = dx * dx + dy * dy + dz * dz;
                if (r2 < 12.0) {
                    double inverse = 1 / r2, sixth = inverse * inverse * inverse;
                    double size = 48 * sixth * (sixth - 0.5) * inverse;
                    force.x += size * dx, force.y += size * dy, force.z += size * dz;
                }
            }
            out[i] = force;
        }
    }"""

    def expected() -> np.ndarray:
        apart = atoms[:, None] - atoms[near]
        r2 = (apart**2).sum(2)
        size = 48 * (r2**-7 - 0.5 * r2**-4) * (r2 < 12) * (np.arange(most) < counts[:, None])
        return (size[..., None] * apart).sum(1)

    arguments = [atoms, near.astype(i32), counts, i32(n), i32(most), np.zeros_like(atoms)]
    return Case(source, arguments, (16,), (1,), expected, 1e-10)


@workload
def covariance_update() -> Case:
    """F P F' + Q for a Kalman filter of four states, several steps for each track."""
    n, steps = 8192, 12
    f, p = uniform(n, 4, 4, low=-0.5, high=0.5, dtype=f64), uniform(n, 4, 4, dtype=f64, seed=2)
    source = """typedef struct { double at[4][4]; } matrix;
    void multiply(const matrix *a, const matrix *b, bool transposed, matrix *product) {
        for (int r = 0; r < 4; r++)
            for (int c = 0; c < 4; c++) {
                double sum = 0;
                for (int i = 0; i < 4; i++) sum += a->at[r][i] * (transposed ? b->at[c][i] : b->at[i][c]);
                product->at[r][c] = sum;
            }
    }
    kernel void k(global const matrix *models, global const matrix *start, int n, int steps, global matrix *out) {
        int share = n / get_global_size(0), first = get_global_id(0) * share;
        for (int track = first; track < first + share; track++) {
            matrix f = models[track], p = start[track], left;
            for (int step = 0; step < steps; step++) {
                multiply(&f, &p, false, &left);
                multiply(&left, &f, true, &p);
                for (int i = 0; i < 4; i++) p.at[i][i] += 0.01;
            }
            out[track] = p;
        }
    }"""

    def expected() -> np.ndarray:
        now = p
        for _ in range(steps):
            now = f @ now @ f.swapaxes(1, 2) + 0.01 * np.eye(4)
        return now

    return Case(source, [f, p, i32(n), i32(steps), np.zeros_like(p)], (32,), None, expected, 1e-12)


@workload
def tracer_columns() -> Case:
    """Upwind transport with a flux limiter. A work-item owns a column of air, whose height varies."""
    n, levels = 8192, 96
    tracer, wind = uniform(n, levels), uniform(n, levels, low=-0.4, high=0.4, seed=2)
    ground = integers(n, high=12, dtype=i32, seed=3)
    source = """kernel void k(global const float *tracer, global const float *wind, global const int *ground,
                   int levels, global float *out) {
        int column = get_global_id(0), low = ground[column];
        global const float *q = tracer + column * levels, *w = wind + column * levels;
        float slope[128], flux[129];
        slope[low] = slope[levels - 1] = flux[low] = flux[levels] = 0;
        for (int z = low + 1; z < levels - 1; z++) {
            float below = q[z] - q[z - 1], above = q[z + 1] - q[z];
            slope[z] = below * above <= 0 ? 0 : fabs(below) < fabs(above) ? below : above;
        }
        for (int z = low + 1; z < levels; z++) {
            if (w[z] > 0) flux[z] = w[z] * (q[z - 1] + 0.5f * slope[z - 1]);
            else flux[z] = w[z] * (q[z] - 0.5f * slope[z]);
        }
        for (int z = low; z < levels; z++) out[column * levels + z] = q[z] + flux[z] - flux[z + 1];
    }"""

    def expected() -> np.ndarray:
        height = np.arange(levels) - ground[:, None]
        below, above = np.diff(tracer, prepend=tracer[:, :1]), np.diff(tracer, append=tracer[:, -1:])
        slope = np.where(abs(below) < abs(above), below, above) * (below * above > 0) * (height > 0)
        flux = wind * np.where(wind > 0, np.roll(tracer + slope / 2, 1, 1), tracer - slope / 2) * (height > 0)
        return (tracer - np.diff(flux, append=0)) * (height >= 0)

    return Case(source, [tracer, wind, ground, i32(levels), np.zeros_like(tracer)], (n,), None, expected, 1e-5)


@workload
def element_assembly() -> Case:
    """Each of four work-items adds the loads of its share of the triangles into a nodal vector of its own."""
    parts, each, nodes = 4, 120000, 60000
    first = np.arange(parts * each)[:, None] // 8
    corners = ((first + integers(parts * each, 3, high=40) + [0, 40, 200]) % nodes).astype(i32)
    places, heat = uniform(nodes, 2, dtype=f64), uniform(nodes, dtype=f64, seed=2)
    source = """kernel void k(global const int *corners, global const double2 *places, global const double *heat,
                   int each, int nodes, global double *out) {
        global double *load = out + get_global_id(0) * nodes;
        for (int i = 0; i < nodes; i++) load[i] = 0;
        for (int e = get_global_id(0) * each; e < (get_global_id(0) + 1) * each; e++) {
            int node[3];
            double total = 0;
            for (int c = 0; c < 3; c++) node[c] = corners[3 * e + c], total += heat[node[c]];
            double2 u = places[node[1]] - places[node[0]], v = places[node[2]] - places[node[0]];
            double weight = fabs(u.x * v.y - u.y * v.x) / 24;
            for (int c = 0; c < 3; c++) load[node[c]] += weight * (total + heat[node[c]]);
        }
    }"""

    def expected() -> np.ndarray:
        u, v = (places[corners[:, c]] - places[corners[:, 0]] for c in (1, 2))
        weight = abs(u[:, :1] * v[:, 1:] - u[:, 1:] * v[:, :1]) / 24
        loads = weight * (heat[corners].sum(1, keepdims=True) + heat[corners])
        owners = np.arange(parts * each)[:, None] // each
        return np.bincount((owners * nodes + corners).ravel(), loads.ravel(), parts * nodes)

    arguments = [corners, places, heat, i32(each), i32(nodes), np.zeros((parts, nodes))]
    return Case(source, arguments, (parts,), (1,), expected, 1e-12)


@workload
def video_to_rgb() -> Case:
    """Fixed-point conversion from planes with halved chroma to packed bytes. A work-item owns a scan line."""
    h, w = 1080, 1920
    luma, chroma = integers(h, w, high=256, dtype=u8), integers(h // 2, w // 2, 2, high=256, dtype=u8, seed=2)
    source = """uchar clip(int value) { return value < 0 ? 0 : value > 255 ? 255 : value; }
    kernel void k(global const uchar *luma, global const uchar *chroma, int w, global uchar *out) {
        int y = get_global_id(0);
        global const uchar *bright = luma + y * w, *colour = chroma + y / 2 * w;
        global uchar *to = out + y * w * 3;
        for (int x = 0; x < w; x += 2) {
            int u = colour[x] - 128, v = colour[x + 1] - 128;
            for (int i = 0; i < 2; i++) {
                int grey = 298 * (bright[x + i] - 16) + 128;
                *to++ = clip((grey + 409 * v) >> 8);
                *to++ = clip((grey - 100 * u - 208 * v) >> 8);
                *to++ = clip((grey + 516 * u) >> 8);
            }
        }
    }"""

    def expected() -> np.ndarray:
        weights = np.array([[0, -100, 516], [409, -208, 0]], i32)
        tint = ((chroma.astype(i32) - 128) @ weights).repeat(2, 0).repeat(2, 1)
        return np.clip((298 * (luma[..., None].astype(i32) - 16) + 128 + tint) >> 8, 0, 255)

    return Case(source, [luma, chroma, i32(w), np.zeros((h, w, 3), u8)], (h,), None, expected)


@workload
def block_matching() -> Case:
    """Motion search by sums of absolute differences. A work-item owns a row of 16 x 16 blocks."""
    rows, columns, reach = 24, 30, 8
    h, w = rows * 16 + reach, columns * 16 + reach
    before, after = integers(h, w, high=256, dtype=u8), integers(h, w, high=256, dtype=u8, seed=2)
    source = """kernel void k(global const uchar *before, global const uchar *after, int w, int columns, int reach,
                   global int *out) {
        int row = get_global_id(0);
        for (int column = 0; column < columns; column++) {
            int corner = row * 16 * w + column * 16, least = INT_MAX, best = 0;
            for (int dy = 0; dy < reach; dy++)
                for (int dx = 0; dx < reach; dx++) {
                    global const uchar *a = after + corner, *b = before + corner + dy * w + dx;
                    int cost = 0;
                    for (int y = 0; y < 16; y++, a += w, b += w)
                        for (int x = 0; x < 16; x++) cost += abs(a[x] - b[x]);
                    if (cost < least) least = cost, best = dy * reach + dx;
                }
            out[row * columns + column] = least * 256 + best;
        }
    }"""

    def expected() -> np.ndarray:
        def cost(dy: int, dx: int) -> np.ndarray:
            change = after[:-reach, :-reach].astype(i32) - before[dy : dy - reach, dx : dx - reach]
            return abs(change).reshape(rows, 16, columns, 16).sum((1, 3))

        return np.min([cost(*divmod(shift, reach)) * 256 + shift for shift in range(reach * reach)], 0)

    arguments = [before, after, i32(w), i32(columns), i32(reach), np.zeros((rows, columns), i32)]
    return Case(source, arguments, (rows,), (1,), expected)


@workload
def tile_equalise() -> Case:
    """Contrast-limited equalisation. A work-item counts a tile's grey levels, and maps the tile through their sums."""
    tiles, side, limit = 16, 96, 60
    n = tiles * side
    picture = (uniform(n, n) * uniform(n, n, seed=2) * 255).astype(u8)
    source = """kernel void k(global const uchar *picture, int n, int side, int limit, global uchar *out) {
        int corner = (get_global_id(1) * n + get_global_id(0)) * side, counts[256], excess = 0, sum = 0;
        uchar map[256];
        for (int i = 0; i < 256; i++) counts[i] = 0;
        for (int y = 0; y < side; y++)
            for (int x = 0; x < side; x++) counts[picture[corner + y * n + x]]++;
        for (int i = 0; i < 256; i++)
            if (counts[i] > limit) excess += counts[i] - limit, counts[i] = limit;
        for (int i = 0; i < 256; i++) {
            sum += counts[i] + excess / 256;
            map[i] = sum * 255 / (side * side);
        }
        for (int y = 0; y < side; y++)
            for (int x = 0; x < side; x++) out[corner + y * n + x] = map[picture[corner + y * n + x]];
    }"""

    def expected() -> np.ndarray:
        tile = np.arange(n)[:, None] // side * tiles + np.arange(n) // side
        counts = np.bincount((tile * 256 + picture).ravel(), minlength=tiles * tiles * 256).reshape(-1, 256)
        kept = np.minimum(counts, limit)
        sums = np.cumsum(kept + (counts - kept).sum(1, keepdims=True) // 256, 1)
        return (sums * 255 // side**2)[tile, picture]

    arguments = [picture, i32(n), i32(side), i32(limit), np.zeros_like(picture)]
    return Case(source, arguments, (tiles, tiles), None, expected)


@workload
def counter_cipher() -> Case:
    """Speck 64 in counter mode. Each of four work-items enciphers a quarter of the message."""
    n, rounds = 1 << 18, 27
    message, keys = integers(n, 2, high=1 << 32), integers(rounds, high=1 << 32, seed=2)
    source = """kernel void k(global const uint *message, constant uint *keys, uint nonce, int n, global uint *out) {
        int share = n / get_global_size(0), first = get_global_id(0) * share;
        for (int block = first; block < first + share; block++) {
            uint x = nonce, y = block;
            for (int r = 0; r < 27; r++) {
                x = ((x >> 8 | x << 24) + y) ^ keys[r];
                y = (y << 3 | y >> 29) ^ x;
            }
            out[2 * block] = message[2 * block] ^ x;
            out[2 * block + 1] = message[2 * block + 1] ^ y;
        }
    }"""

    def expected() -> np.ndarray:
        x, y = np.full(n, 2026, u32), np.arange(n, dtype=u32)
        for key in keys:
            x = ((x >> 8 | x << 24) + y) ^ key
            y = (y << 3 | y >> 29) ^ x
        return message ^ np.stack([x, y], 1)

    return Case(source, [message, keys, u32(2026), i32(n), np.zeros_like(message)], (4,), (1,), expected)


@workload
def lattice_transform() -> Case:
    """The butterflies of a number-theoretic transform on shorts, with Montgomery products, a polynomial at a time."""
    n, q = 4096, 3329
    polynomials, roots = integers(n, 256, high=q, dtype=i16), integers(128, high=q, dtype=i16, seed=2) - i16(q // 2)
    source = """short product(short a, short b) {
        int wide = a * b;
        short low = (short)wide * -3327;
        return (wide - low * 3329) >> 16;
    }
    kernel void k(global const short *polynomials, constant short *roots, int each, global short *out) {
        short p[256];
        for (int at = get_global_id(0) * each; at < (get_global_id(0) + 1) * each; at++) {
            for (int i = 0; i < 256; i++) p[i] = polynomials[at * 256 + i];
            for (int span = 128, next = 1; span >= 2; span /= 2)
                for (int start = 0; start < 256; start += 2 * span) {
                    short root = roots[next++];
                    for (int i = start; i < start + span; i++) {
                        short turned = product(root, p[i + span]);
                        p[i + span] = p[i] - turned;
                        p[i] += turned;
                    }
                }
            for (int i = 0; i < 256; i++) out[at * 256 + i] = p[i];
        }
    }"""

    def expected() -> np.ndarray:
        p = polynomials.astype(np.int64)
        for blocks in 1, 2, 4, 8, 16, 32, 64:
            low, high = np.moveaxis(p.reshape(n, blocks, 2, -1), 2, 0)
            wide = high * roots[blocks : 2 * blocks, None]
            turned = (wide - (wide * -3327).astype(i16).astype(i32) * q) >> 16
            p = np.stack([low + turned, low - turned], 2)
        return p

    return Case(source, [polynomials, roots, i32(n // 64), np.zeros_like(polynomials)], (64,), None, expected)
