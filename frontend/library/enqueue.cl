// Device-side enqueue. The host does the work, from the records that the IR's `abi::Service` describes.
// Queues and events are `ulong`, and `ndrange_t` is `ulong16`.

//@
ulong get_default_queue(void) {
    return __ir_default_queue();
}

//@
ulong16 ndrange_1D(size_t offset, size_t global_size, size_t local_size) {
    return (ulong16)(1, offset, 0, 0, global_size, 1, 1, local_size, (ulong8)0);
}

//@
ulong16 ndrange_1D(size_t global_size, size_t local_size) {
    return ndrange_1D((size_t)0, global_size, local_size);
}

//@
ulong16 ndrange_1D(size_t global_size) {
    return ndrange_1D(global_size, (size_t)0);
}

//@ N=2,3
ulong16 ndrange_$ND(const private size_t *global_size) {
    return (ulong16)($N, 0, 0, 0, global_size[0], global_size[1], $N > 2 ? global_size[2] : 1, 0, (ulong8)0);
}

//@ N=2,3
ulong16 ndrange_$ND(const private size_t *global_size, const private size_t *local_size) {
    ulong16 range = ndrange_$ND(global_size);
    range.s789 = (ulong3)(local_size[0], local_size[1], $N > 2 ? local_size[2] : 1);
    return range;
}

//@ N=2,3
ulong16 ndrange_$ND(const private size_t *offset, const private size_t *global_size, const private size_t *local_size) {
    ulong16 range = ndrange_$ND(global_size, local_size);
    range.s123 = (ulong3)(offset[0], offset[1], $N > 2 ? offset[2] : 0);
    return range;
}

// The specification keeps the reason for a failure from a program that was not built with `-g`.
//@
int __enqueue(private ulong *record, private ulong *event, int explains) {
    record[3] = event != 0;
    long outcome = __ir_enqueue(record);
    if (outcome > 0) {
        *event = outcome;
    }
    return outcome >= 0 ? 0 : explains ? outcome : -101;
}

//@
uint __ask_of_block(ulong name, uint query, ulong range) {
    ulong record[3] = { name, query, range };
    return __ir_ask_of_block(record);
}

//@
ulong create_user_event(void) {
    return __ir_create_event();
}

//@ F=retain,release
void $F_event(ulong event) {
    __ir_$F_event(&event);
}

//@
bool is_valid_event(ulong event) {
    return __ir_is_event(&event);
}

//@
void set_user_event_status(ulong event, int status) {
    ulong record[2] = { event, status };
    __ir_set_event(record);
}

//@
void capture_event_profiling_info(ulong event, int name, global void *times) {
    ulong record[3] = { event, (ulong)times, 0 };
    long ran = __ir_profile_event(record);
    if (ran >= 0) {
        record[2] = 1;
        vstore2((long2)(ran, __ir_profile_event(record)), 0, (global long *)times);
    }
}
