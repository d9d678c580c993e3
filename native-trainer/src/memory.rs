//! Refuses a batch that the machine cannot hold, before the allocator or the kernel ends the process.

use anyhow::Result;
use ndlab_core::{device::Device, training::Job};
use sysinfo::System;

pub fn check<'a>(jobs: impl IntoIterator<Item = &'a Job>, device: &Device) -> Result<()> {
    // A GPU holds the batch in its own memory, and reports a lack of it.
    let (true, Ok(mut system)) = (device.is_cpu(), System::new()) else { return Ok(()) };
    system.refresh_memory();
    // A container's file cache gives way, so only its processes count against its limit.
    let in_container = system.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss));
    let free = in_container.into_iter().fold(system.available_memory(), u64::min) + system.free_swap();
    Ok(jobs.into_iter().try_for_each(|job| job.check_fits(free))?)
}
