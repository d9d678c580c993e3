//! Work on all cores where there are threads, and on one where there are none (the page).

/// The number of jobs that can run at once.
pub fn threads() -> usize {
    cfg_select! {
        feature = "threads" => rayon::current_num_threads(),
        _ => 1,
    }
}

/// Cuts `0..len` into ranges of `size`, or of one where that is zero.
pub fn chunks(len: usize, size: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    let size = size.max(1);
    (0..len).step_by(size).map(move |first| first..len.min(first + size))
}

/// Runs `work` on every job, and returns the results in the jobs' order.
pub fn map<J: Send, R: Send>(
    jobs: impl IntoIterator<Item = J>,
    work: impl Fn(J) -> R + Sync + Send,
) -> Vec<R> {
    cfg_select! {
        feature = "threads" => {
            use rayon::prelude::*;
            let jobs: Vec<J> = jobs.into_iter().collect();
            jobs.into_par_iter().with_max_len(1).map(work).collect()
        }
        _ => jobs.into_iter().map(work).collect(),
    }
}

/// Runs `here` on this thread while the others run `elsewhere`, and returns what that gives.
pub fn beside<R: Send>(here: impl FnOnce(), elsewhere: impl FnOnce() -> R + Send) -> R {
    cfg_select! {
        feature = "threads" => {
            let mut result = None;
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| result = Some(elsewhere()));
                here();
            });
            result.expect("a scope waits for its jobs")
        }
        _ => {
            here();
            elsewhere()
        }
    }
}
