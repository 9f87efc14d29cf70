// What `__builtin_trap` says.

//@
void __report_trap(constant char *place) {
    printf("%s: work-item (%lu, %lu, %lu) reached a trap\n", place, get_global_id(0), get_global_id(1), get_global_id(2));
}
