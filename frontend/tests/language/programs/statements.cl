int classify(long x) {
    int result = 0;
    switch (x) {
        result = 100;
    case -1: result++;
    case 0: result++; break;
    default: result = 7;
    case 0x100000000: result += 10; break;
    case 3 ... 5: { case 6: return 3; }
    }
    return result;
}

int duff(int count) {
    int done = 0, rounds = (count + 2) / 3;
    switch (count % 3) {
    case 0: do { done++;
    case 2: done++;
    case 1: done++;
            } while (--rounds > 0);
    }
    return done;
}

int tangled(int x) {
    if (x & 1) goto odd;
even:
    x += 3;
odd:
    x *= 2;
    if (x < 20) goto even;
    return x;
}

int early(int x) { return 1 + ({ if (x) return 10; 2; }); }
void set(int *p) { *p = 1; return; *p = 2; }
void forward(int *p) { return set(p); }

kernel void k(global int *state) {
    int one = ONE, total = 0;
    CHECK(classify(-one) == 2 && classify(0) == 1 && classify(one) == 17 && classify((long)one << 32) == 10);
    CHECK(classify(4 * one) == 3 && classify(6) == 3 && duff(7 * one) == 7 && duff(6) == 6);
    CHECK(tangled(one) == 26 && tangled(2 * one) == 26 && early(one) == 10 && early(0) == 3);
    switch ((char)(255 * one)) { case 255: total = 1; break; case -1: total = 2; }
    CHECK(total == 2);

    total = 0;
    __attribute__((opencl_unroll_hint(2)))
    for (int i = 0, j = 10; i < j; i++, j--) {
        switch (i) { case 1: continue; case 2: break; default: total += 100; }
        if (i == 3) break;
        total++;
    }
    CHECK(total == 202);
    total = 0;
    do { if (++total < 3) continue; total += 10; } while (total < 2);
    while (one) if (total++ > 4) break;
    for (;;) break;
    CHECK(total == 6);

    if (one) if (!one) total = 1; else total = 2;
    CHECK(total == 2);
    if (!one) inside: total = 9; else if (total == 2) goto inside;
    CHECK(total == 9);
    for (total = 0; total < 9; total++) total += ({ if (total == 4) break; 1; });
    CHECK(total == 4 && ({ int a = one, b = 2; a > b ? a : b; }) == 2);
    forward(&total);
    one ? (void)total++ : set(&total);
    CHECK(total == 2);
}
