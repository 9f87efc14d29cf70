// C's functions of bytes and strings. Where C gives a pointer, these give its distance from their first argument, or -1
// for null.

// Each piece is read whole before it is written, and backwards they overwrite only what has been read. Checked mode lets
// uninitialised bytes pass only in a struct.
//@ D=writable S=spaces
void __move_bytes($D uchar *to, const $S uchar *from, size_t size, bool is_backwards) {
    typedef struct { uchar byte; } wrapped;
    size_t done = 0;
#ifndef __CHECKED
    for (; size - done >= 16; done += 16) {
        size_t at = is_backwards ? size - done - 16 : done;
        __ir_store(to + at, __ir_load16(from + at));
    }
#endif
    for (; done < size; done++) {
        size_t at = is_backwards ? size - done - 1 : done;
        *($D wrapped *)(to + at) = *(const $S wrapped *)(from + at);
    }
}

//@ D=writable S=spaces
size_t __memcpy($D uchar *to, const $S uchar *from, size_t size) {
    __move_bytes(to, from, size, false);
    return size;
}

//@ D=writable S=spaces
void __memmove($D uchar *to, const $S uchar *from, size_t size) {
    __move_bytes(to, from, size, (bool)((size_t)to - (size_t)from < size));
}

//@ D=writable
void __memset($D uchar *to, uchar byte, size_t size) {
    size_t done = 0;
    for (; size - done >= 16; done += 16)
        __ir_store(to + done, (uchar16)byte);
    for (; done < size; done++)
        to[done] = byte;
}

//@ S=spaces R=spaces F/Z=memcmp/0,strncmp/1
int __$F(const $S uchar *x, const $R uchar *y, size_t size) {
    for (size_t i = 0; i < size; i++) {
        if (x[i] != y[i])
            return x[i] < y[i] ? -1 : 1;
        if ($Z && x[i] == 0)
            break;
    }
    return 0;
}

//@ S=spaces
long __memchr(const $S uchar *bytes, uchar wanted, size_t size) {
    for (size_t i = 0; i < size; i++)
        if (bytes[i] == wanted)
            return i;
    return -1;
}

//@ S=spaces
size_t __strlen(const $S uchar *text) {
    return __memchr(text, (uchar)0, ULONG_MAX);
}

//@ S=spaces
long __strchr(const $S uchar *text, uchar wanted) {
    long i = 0;
    while (text[i] != wanted && text[i] != 0)
        i++;
    return text[i] == wanted ? i : -1;
}

//@ S=spaces
long __strrchr(const $S uchar *text, uchar wanted) {
    long i = __strlen(text);
    while (i >= 0 && text[i] != wanted)
        i--;
    return i;
}

//@ S=spaces R=spaces
long __strstr(const $S uchar *text, const $R uchar *wanted) {
    size_t length = __strlen(wanted);
    for (long i = 0;; i++) {
        if (__strncmp(text + i, wanted, length) == 0)
            return i;
        if (text[i] == 0)
            return -1;
    }
}

//@ S=spaces R=spaces F/O=strspn/>=,strcspn/<
size_t __$F(const $S uchar *text, const $R uchar *set) {
    size_t i = 0;
    while (text[i] != 0 && __strchr(set, text[i]) $O 0)
        i++;
    return i;
}

//@ S=spaces R=spaces
long __strpbrk(const $S uchar *text, const $R uchar *set) {
    long i = __strcspn(text, set);
    return text[i] != 0 ? i : -1;
}

// Copies a string without its zero, or as much of it as fits, and gives that length.
//@ D=writable S=spaces
size_t __copy_text($D uchar *to, const $S uchar *from, size_t most) {
    size_t i = 0;
    for (; i < most && from[i] != 0; i++)
        to[i] = from[i];
    return i;
}

//@ D=writable S=spaces
size_t __strcpy($D uchar *to, const $S uchar *from) {
    size_t length = __copy_text(to, from, ULONG_MAX);
    to[length] = 0;
    return length;
}

//@ D=writable S=spaces
size_t __strncpy($D uchar *to, const $S uchar *from, size_t size) {
    size_t length = __copy_text(to, from, size);
    __memset(to + length, (uchar)0, size - length);
    return length;
}

//@ D=writable S=spaces
void __strncat($D uchar *to, const $S uchar *from, size_t most) {
    to += __strlen(to);
    to[__copy_text(to, from, most)] = 0;
}
