//! What a running kernel may ask of its family.

use std::ffi::CStr;
use std::slice;
use std::sync::Arc;

use davit_execute::NdRange;
use davit_ir::abi::{self, BlockQuery, Service};

use super::{Child, Family, Member};
use crate::object::lock;
use crate::queue::Room;
use crate::{Error, Expected, Kernel};

// OpenCL C's `CLK_*` codes.
const OUT_OF_RESOURCES: i64 = -5;
const INVALID_ARG_SIZE: i64 = -51;
const INVALID_EVENT_WAIT_LIST: i64 = -57;
const EVENT_ALLOCATION_FAILURE: i64 = -100;
const ENQUEUE_FAILURE: i64 = -101;
const INVALID_QUEUE: i64 = -102;
const INVALID_NDRANGE: i64 = -160;
const DEVICE_QUEUE_FULL: i64 = -161;
const NULL_EVENT: i64 = -1;

/// What a command takes of its queue, besides its closure, its sizes and its wait list.
const COMMAND_BYTES: u64 = 64;

fn require(condition: bool, code: i64) -> Result<(), i64> {
    if condition { Ok(()) } else { Err(code) }
}

/// # Safety
/// There is an `ndrange_t` at the address.
unsafe fn read_range(address: u64) -> NdRange {
    // SAFETY: as the caller promises.
    let abi::NdRange { dimensions, offset, global, local } =
        unsafe { (address as *const abi::NdRange).read_unaligned() };
    let pad = |sizes: [u64; 3], unused| {
        std::array::from_fn(|axis| if axis < dimensions as usize { sizes[axis] } else { unused })
    };
    NdRange {
        dimensions,
        offset: pad(offset, 0),
        global: pad(global, 1),
        local: (local[0] != 0).then(|| pad(local, 1)),
    }
}

impl Family {
    /// # Safety
    /// There is a C string at the address.
    unsafe fn block(&self, name: u64) -> Option<Arc<Kernel>> {
        // SAFETY: as the caller promises.
        let (name, mut blocks) = (unsafe { CStr::from_ptr(name as _) }, lock(&self.blocks));
        blocks.get(name.to_bytes()).cloned().or_else(|| {
            let block = self.setting.kernel.block(name.to_str().ok()?).ok()?;
            Some(blocks.entry(name.to_bytes().into()).or_insert(block).clone())
        })
    }
}

impl Member {
    /// # Safety
    /// `record` is as the service describes, and so is all that it points to.
    pub(crate) unsafe fn serve(&self, service: Service, record: *const u64) -> i64 {
        // SAFETY: as the caller promises. A panic must not unwind into a kernel.
        Error::catch(|| Ok(unsafe { self.answer(service, record) })).unwrap_or(ENQUEUE_FAILURE)
    }

    unsafe fn answer(&self, service: Service, record: *const u64) -> i64 {
        let Family { setting, events, .. } = &*self.family;
        // SAFETY: each service reads only the words of its own record.
        let word = |index| unsafe { record.add(index).read() };
        match service {
            Service::DefaultQueue => return setting.default_queue.as_ref().map_or(0, |it| Arc::as_ptr(it) as i64),
            // SAFETY: the caller makes the same promise.
            Service::Enqueue => return unsafe { self.enqueue(record.cast()) }.unwrap_or_else(|code| code),
            // SAFETY: as above.
            Service::AskOfBlock => return unsafe { self.ask([0, 1, 2].map(word)) }.unwrap_or(0) as i64,
            Service::CreateEvent => return lock(events).create(true, None).map_or(NULL_EVENT, |id| id as i64),
            Service::IsEvent => return lock(events).has(word(0)).into(),
            Service::RetainEvent => lock(events).retain(word(0)),
            Service::ReleaseEvent => lock(events).release(word(0)),
            Service::SetEvent => lock(events).set_status(word(0), word(1) as i32),
            Service::ProfileEvent => {
                return lock(events)
                    .profile(word(0), word(1))
                    .map_or(-1, |times| times[usize::from(word(2) != 0)] as i64);
            }
            Service::Clock => {}
        }
        0
    }

    unsafe fn ask(&self, [name, query, range]: [u64; 3]) -> Option<u64> {
        use BlockQuery::*;
        let query = [LargestGroup, PreferredMultiple, SubGroupCount, SubGroupSize]
            .into_iter()
            .find(|&it| it as u64 == query)?;
        // SAFETY: the record has a name, and a range if the query needs one.
        unsafe { self.family.block(name)?.answer(&self.family.setting.device, query, || read_range(range)).ok() }
    }

    /// Gives the event, or 0 if none is wanted.
    unsafe fn enqueue(&self, record: *const abi::Enqueue) -> Result<i64, i64> {
        // SAFETY: the caller promises the record.
        let abi::Enqueue { queue, count, events: list, wants_event, kernel, .. } = unsafe { record.read() };
        let queue =
            self.family.setting.queues.iter().find(|it| Arc::as_ptr(it) as u64 == queue).ok_or(INVALID_QUEUE)?;
        require((count == 0) == (list == 0) && (kernel != 0 || count > 0), INVALID_EVENT_WAIT_LIST)?;
        // SAFETY: as above.
        let child = (kernel != 0).then(|| unsafe { self.read_child(record) }).transpose()?;
        let bytes = child.as_ref().map_or(0, |child| child.closure.len() + size_of_val(&*child.local_sizes));
        let room = Room::take(queue, COMMAND_BYTES + bytes as u64 + 8 * count).ok_or(DEVICE_QUEUE_FULL)?;
        // SAFETY: as above.
        let after = if count == 0 { &[] } else { unsafe { slice::from_raw_parts(list as *const u64, count as usize) } };
        let mut events = lock(&self.family.events);
        require(after.iter().all(|&id| events.has(id)), INVALID_EVENT_WAIT_LIST)?;
        let event =
            (wants_event != 0).then(|| events.create(false, self.owner).ok_or(EVENT_ALLOCATION_FAILURE)).transpose()?;
        events.add((event, self.owner), after, child, room);
        Ok(event.unwrap_or(0) as i64)
    }

    unsafe fn read_child(&self, record: *const abi::Enqueue) -> Result<Child, i64> {
        // SAFETY: the record names a block, and has its range, its closure and a size for each other argument.
        unsafe {
            let abi::Enqueue { kernel, range, closure, .. } = record.read();
            let (block, range) = (self.family.block(kernel).ok_or(ENQUEUE_FAILURE)?, read_range(range));
            let Ok(Expected::Bytes(bytes)) = block.expects(0) else { return Err(ENQUEUE_FAILURE) };
            let sizes = slice::from_raw_parts(record.add(1).cast::<u64>(), block.argument_count() - 1);
            require(block.takes_range(&range), INVALID_NDRANGE)?;
            require(!sizes.contains(&0), INVALID_ARG_SIZE)?;
            require(block.takes_local_bytes(sizes), OUT_OF_RESOURCES)?;
            let closure = if closure == 0 {
                vec![0; bytes].into()
            } else {
                slice::from_raw_parts(closure as *const u8, bytes).into()
            };
            Ok(Child { block, range, closure, local_sizes: sizes.into() })
        }
    }
}
