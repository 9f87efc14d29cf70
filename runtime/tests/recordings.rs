//! Commands that are kept and enqueued again, which no entry point of the C API reaches yet.

use std::sync::Arc;

use davit_runtime::{Context, Device, Kernel, Memory, NdRange, Order, Program, Queue};

const SOURCE: &str = "kernel void k(global uint *a, uint rounds) {
    for (uint i = 0; i < rounds; i++) a[get_global_id(0)] = a[get_global_id(0)] * 3 + 1;
}";
const RANGE: NdRange = NdRange { dimensions: 1, offset: [0; 3], global: [64, 1, 1], local: None };

fn last_word(queue: &Arc<Queue>, buffer: &Arc<Memory>) -> u32 {
    let mut bytes = [0; 4];
    queue.read(buffer, 252, &mut bytes).unwrap();
    u32::from_ne_bytes(bytes)
}

#[test]
fn recordings_keep_their_arguments_and_suit_other_queues() {
    let context = Context::new(Device::root());
    let queues = [(); 2].map(|()| Queue::new(&context, Device::root(), 0).unwrap());
    let program = Program::from_source(&context, SOURCE.as_bytes().into());
    program.build(&[], "").unwrap();
    let kernel = Kernel::new(&program, "k").unwrap();
    let [work, out] = [(); 2].map(|()| Memory::buffer(&context, 256).unwrap());
    kernel.set_memory(0, Some(&work)).unwrap();
    kernel.set_bytes(1, &2u32.to_ne_bytes()).unwrap();
    let mut fill = queues[0].fill_buffer(&work, &5u32.to_ne_bytes(), 0, 256).unwrap().record().unwrap();
    // SAFETY: the buffer has a word for each work-item.
    let mut launch = unsafe { queues[0].record_launch(&kernel, &RANGE) }.unwrap();
    let mut copy = queues[0].copy_buffer((&work, 0), (&out, 0), 256).unwrap().record().unwrap();
    kernel.set_bytes(1, &9u32.to_ne_bytes()).unwrap();
    drop((work, kernel, program));

    // The later rounds are long enough for the launch to be planned again, and for its kernel to be specialised.
    for (queue, launches) in queues.iter().cycle().zip([1, 2, 3, 1000, 50_000, 1]) {
        queue.enqueue(fill.replay().unwrap(), Order::default()).unwrap();
        for number in 0..launches {
            queue
                .enqueue(launch.replay().unwrap(), Order { is_blocking: number % 8 == 7, ..Order::default() })
                .unwrap();
        }
        queue.enqueue(copy.replay().unwrap(), Order::default()).unwrap();
        assert_eq!(last_word(queue, &out), (0..2 * launches).fold(5u32, |x, _| x.wrapping_mul(3).wrapping_add(1)));
    }
}
