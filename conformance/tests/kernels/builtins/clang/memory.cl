#define HOLDS(bytes, text) (__builtin_memcmp(bytes, text, sizeof text - 1) == 0)

constant char digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCD";
constant int folded[] = {
    __builtin_strlen("four"), __builtin_strcmp("ab", "b"), __builtin_strncmp("abc", "abd", 2),
    __builtin_memcmp("a\0z", "a\0b", 3), __builtin_strcmp("\xff", "a"), __builtin_strchr("abc", 'x') == 0,
};

kernel void k(global int *state) {
    local char shared[48];
    char own[48], other[16];
    int one = ONE;
    CHECK(folded[0] == 4 && folded[1] < 0 && folded[2] == 0 && folded[3] > 0 && folded[4] > 0 && folded[5]);
    __builtin_memset(own, '.' * one, 48);
    CHECK(__builtin_memcpy(own + 1, digits, 35 * one) == own + 1 && HOLDS(own, ".0123456789abcdefghijklmnopqrstuvwxy.."));
    __builtin_memmove(own + 3, own + 1, 35 * one);
    CHECK(HOLDS(own, ".010123456789abcdefghijklmnopqrstuvwxy."));
    __builtin_memmove(own, own + 3, 35);
    CHECK(HOLDS(own, "0123456789abcdefghijklmnopqrstuvwxywxy."));
    __builtin_memcpy(shared, own, 48 * one);
    __builtin_memset(shared + 1, 0x100 + '-', 17 * one);
    CHECK(HOLDS(shared, "0-----------------ij") && __builtin_memcmp(shared, own, one) == 0);
    CHECK(__builtin_memcmp(shared, own, 2 * one) < 0 && __builtin_bcmp(own, shared, 2) != 0);
    CHECK(__builtin_mempcpy(other, digits, 4 * one) == other + 4 && __builtin_memchr(own, 'z', 48) == 0);
    __builtin_bzero(other + 3, 13 * one);
    __builtin_bcopy(other, other + 1, 3);
    CHECK(__builtin_strlen(other) == 4 && __builtin_strcmp(other, "0012") == 0 && __builtin_strcmp(other, "00123") < 0);
    CHECK(__builtin_strchr(other, '0') == other && __builtin_strrchr(other, '0') == other + 1);
    CHECK(__builtin_strchr(other, 0) == other + 4 && !__builtin_strrchr(other, 'x'));
    CHECK(__builtin_strstr(other, "12") == other + 2 && !__builtin_strstr(other, "123") && __builtin_strstr(other, ""));
    CHECK(__builtin_strspn(other, "10") == 3 && __builtin_strcspn(other, "21") == 2 && !__builtin_strpbrk(other, "x"));
    CHECK(__builtin_stpcpy(other, "ab") == other + 2 && __builtin_strcat(other, "cd") == other && HOLDS(other, "abcd\0"));
    CHECK(__builtin_strncat(other, "efg", 2) == other && HOLDS(other, "abcdef\0"));
    CHECK(__builtin_strncpy(other, "x", 3) == other && HOLDS(other, "x\0\0def") && !__builtin_strncmp(other, "x", 9));

    int *rows[3];
    for (int row = 0; row < 3; row++) {
        rows[row] = __builtin_alloca((row + ONE) * sizeof(int));
        for (int column = 0; column <= row; column++) rows[row][column] = 10 * row + column;
    }
    CHECK(rows[0][0] == 0 && rows[ONE][1] == 11 && rows[2][0] == 20 && (size_t)rows[ONE] % 16 == 0);
    CHECK((size_t)__builtin_alloca_with_align(ONE, 512) % 64 == 0);
}
