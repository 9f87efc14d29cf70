typedef struct { int first; char text[6]; short last; } Record;
typedef union { int i; float f; } Either;

kernel void k(global int *state) {
    Record records[3];
    Either either;
    int calls = 0;
    CHECK(__builtin_classify_type(1) == 1 && __builtin_classify_type(1.0f) == 8 && __builtin_classify_type(state) == 5);
    CHECK(__builtin_classify_type(records[0]) == 12 && __builtin_classify_type(either) == 13);
    CHECK(__builtin_object_size(records, 0) == 36 && __builtin_object_size(&records[1].last, 2) == 14);
    CHECK(__builtin_object_size(records[0].text, 1) == 6 && __builtin_object_size(&records[2].first, 3) == 4);
    CHECK(__builtin_object_size(state, 0) == -1UL && __builtin_dynamic_object_size(state + calls++, 2) == 0 && calls == 0);
    CHECK(__builtin_addressof(records[1]) == records + 1 && __builtin_annotation(ONE, "note") == 1);
    CHECK(__builtin_bit_cast(int, 1.0f * ONE) == 0x3f800000 && __builtin_bit_cast(Either, 2.0f * ONE).i == 0x40000000);
    __builtin_nontemporal_store(7 * ONE, &records[2].last);
    CHECK(__builtin_nontemporal_load(&records[2].last) == 7);
    CHECK(__builtin_LINE() == __LINE__ && __builtin_FUNCTION()[0] == 'k' && __builtin_FILE()[1] == __FILE__[1]);
    uint column = __builtin_COLUMN();
    CHECK(column == 19 && __has_builtin(__builtin_LINE) && __has_builtin(__sync_swap) && !__has_builtin(__atomic_init));
}
