//! Command queues, and the commands that only order others.

use crate::prelude::*;

reference_counting!(Queue, clRetainCommandQueue, clReleaseCommandQueue);

entry_points!(
    #[constructor]
    fn clCreateCommandQueue(context: Handle<Context>, device: Handle<Device>, properties: u64) -> Result<Arc<Queue>> {
        Queue::new(&*context.get()?, &*device.get()?, properties)
    }

    #[constructor]
    fn clCreateCommandQueueWithProperties(
        context: Handle<Context>,
        device: Handle<Device>,
        properties: Properties,
    ) -> Result<Arc<Queue>> {
        Queue::with_properties(&*context.get()?, &*device.get()?, properties.list())
    }

    #[call]
    fn clSetDefaultDeviceCommandQueue(
        context: Handle<Context>,
        device: Handle<Device>,
        queue: Handle<Queue>,
    ) -> Result<()> {
        context.get()?.set_default_queue(&*device.get()?, &*queue.get()?)
    }

    #[query]
    fn clGetCommandQueueInfo(queue: Handle<Queue>, name: u32) -> Result<Info> {
        queue.get()?.info(name)
    }

    #[call]
    fn clSetCommandQueueProperty(queue: Handle<Queue>, properties: u64, enable: u32, old: Out<u64>) -> Result<()> {
        queue.get()?.set_properties(properties, enable != CL_FALSE).map(|properties| old.set(properties))
    }

    #[call]
    fn clFlush(queue: Handle<Queue>) -> Result<()> {
        // Commands are submitted as they are enqueued.
        queue.get()?.check_host_queue()
    }

    #[call]
    fn clFinish(queue: Handle<Queue>) -> Result<()> {
        queue.share()?.finish()
    }

    #[command]
    fn clEnqueueMarkerWithWaitList(queue: &Arc<Queue>, order: Order) -> Enqueued {
        queue.marker(order)
    }

    #[command]
    fn clEnqueueBarrierWithWaitList(queue: &Arc<Queue>, order: Order) -> Enqueued {
        queue.barrier(order)
    }

    #[call]
    fn clEnqueueMarker(queue: Handle<Queue>, event: Out<Handle<Event>>) -> Result<()> {
        let queue = queue.get()?;
        ensure!(!event.is_null(), CL_INVALID_VALUE, "event is null");
        queue
            .marker(Order { wants_event: true, ..Order::default() })?
            .into_iter()
            .for_each(|it| event.set(Handle::new(it)));
        Ok(())
    }

    #[call]
    fn clEnqueueBarrier(queue: Handle<Queue>) -> Result<()> {
        queue.get()?.barrier(Order::default()).map(drop)
    }

    #[call]
    fn clEnqueueWaitForEvents(queue: Handle<Queue>, count: u32, events: In<Handle<Event>>) -> Result<()> {
        let queue = queue.get()?;
        ensure!(count > 0, CL_INVALID_VALUE, "event_list is empty");
        // SAFETY: the API's contract.
        let after = unsafe { events.objects(count, "event_list") }?;
        queue.barrier(Order { after: &after, ..Order::default() }).map(drop)
    }
);
