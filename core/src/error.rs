//! The library's one error type.

/// What went wrong, as one line that a user can act on.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A setting or an input that cannot be used.
    #[error("{0}")]
    Invalid(String),
    /// Bytes that are not a whole ndlab model.
    #[error("not a usable model file: {0}")]
    Model(String),
    /// A network whose output is no longer a number.
    #[error("the network's output overflowed: if this is training, lower --lr")]
    Overflow,
    /// A GPU whose memory, or limit on one launch, is too small.
    #[error("the GPU ran out of memory: close what else uses it, or try --device cpu")]
    OutOfMemory,
    /// A device that is absent, or that failed.
    #[error("{0}")]
    Device(String),
}

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use require;

impl Error {
    /// The error for a GPU's failure, which burn reports only as text.
    #[cfg(feature = "wgpu")]
    pub(crate) fn of_device(report: &str) -> Self {
        let signs = [
            "out of device memory",
            "can't allocate buffer",
            "Out of Memory",
            "Cube count too big",
            // Without memory wgpu hands out an invalid buffer, and all that is later made from it says this.
            "label is invalid",
        ];
        if signs.iter().any(|sign| report.contains(sign)) {
            return Self::OutOfMemory;
        }
        Self::Device(format!(
            "the GPU failed: {}",
            report.split_whitespace().take(60).collect::<Vec<_>>().join(" ")
        ))
    }

    /// The error for a `name` that is not among the `known` ones, with the near miss if any.
    pub fn unknown<'a>(kind: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<&str> = known.into_iter().collect();
        let typed: String = name.chars().take(64).collect();
        let lower = typed.to_lowercase();
        let nearest = known
            .iter()
            .rev()
            .map(|option| (strsim::jaro_winkler(&lower, option), option))
            .filter(|(likeness, _)| *likeness > 0.8)
            .max_by(|a, b| a.0.total_cmp(&b.0));
        let advice = match nearest {
            Some((_, option)) => format!("did you mean {option:?}?"),
            None if known.len() <= 26 => format!("choose from {}", known.join(", ")),
            None => "`ndlab list` shows them all".into(),
        };
        Self::Invalid(format!("unknown {kind} {typed:?}: {advice}"))
    }
}
