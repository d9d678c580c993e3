//! The `ndlab` command: devices, files, progress and plots over `ndlab-core`.

mod commands;
mod files;
mod heat_map;
mod interrupt;
mod memory;
mod options;
mod plot;
mod progress;
mod session;
mod terminal;

use std::{io, process::ExitCode, sync::LazyLock, time::Instant};

use clap::{CommandFactory, Parser, Subcommand, error::ErrorKind};
use commands::{
    CheckFailed, bias, data, eval, export, import, inspect, list, manual, predict, reproduce, results,
    search, serve, train, tune, verify,
};

/// Tensor operations free and allocate megabytes in every step, which glibc returns to the system.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// `--time` covers the whole command, so budgets count from here.
static STARTED: LazyLock<Instant> = LazyLock::new(Instant::now);

const EXAMPLES: &str = "Examples:
  ndlab train sha3-256 --rounds 3 --time 60s -o sha3.safetensors
  ndlab eval sha3.safetensors --pairs 4
  ndlab serve sha3.safetensors

Results go to standard output and progress to standard error.
The exit code is 0 for success, 1 for a check that failed, and 2 for bad input.";

/// Train, check and share differential neural distinguishers.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    List(list::Args),
    Train(train::Args),
    Eval(eval::Args),
    Predict(predict::Args),
    Data(data::Args),
    Bias(bias::Args),
    Search(search::Args),
    Inspect(inspect::Args),
    Verify(verify::Args),
    Reproduce(reproduce::Args),
    Results(results::Args),
    Tune(tune::Args),
    Import(import::Args),
    Export(export::Args),
    Serve(serve::Args),
    #[command(hide = true)]
    Manual(manual::Args),
}

impl Command {
    async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::List(args) => list::run(args).await,
            Self::Train(args) => train::run(args).await,
            Self::Eval(args) => eval::run(args).await,
            Self::Predict(args) => predict::run(args).await,
            Self::Data(args) => data::run(args),
            Self::Bias(args) => bias::run(args),
            Self::Search(args) => search::run(args),
            Self::Inspect(args) => inspect::run(args),
            Self::Verify(args) => verify::run(args).await,
            Self::Reproduce(args) => reproduce::run(args).await,
            Self::Results(args) => results::run(args).await,
            Self::Tune(args) => tune::run(args).await,
            Self::Import(args) => import::run(args).await,
            Self::Export(args) => export::run(args),
            Self::Serve(args) => serve::run(args),
            Self::Manual(args) => manual::run(args, Cli::command()),
        }
    }
}

fn main() -> ExitCode {
    LazyLock::force(&STARTED);
    quieten_mesa();
    quieten_gpu_threads();
    let outcome = match Cli::try_parse() {
        Ok(cli) => pollster::block_on(cli.command.run()),
        // A bad value gets one line, like every other bad input.
        Err(error) if error.kind() == ErrorKind::ValueValidation => {
            let message = error.to_string();
            Err(anyhow::anyhow!(
                "{}",
                message.lines().next().unwrap_or_default().trim_start_matches("error: ")
            ))
        }
        Err(error) => error.exit(),
    };
    let code = match outcome {
        Ok(()) => 0,
        Err(error)
            if error
                .downcast_ref::<io::Error>()
                .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            0
        }
        Err(error) => {
            terminal::note(format!("error: {}", terminal::plain(&format!("{error:#}"))));
            if error.is::<CheckFailed>() { 1 } else { 2 }
        }
    };
    interrupt::end_if_signalled();
    if ndlab_core::device::is_trial_running() {
        signal_hook::low_level::exit(code.into());
    }
    ExitCode::from(code)
}

/// burn's GPU threads panic on a failure, catch it, and return it as an error, which we then report.
fn quieten_gpu_threads() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let is_burns = panic
            .location()
            .is_some_and(|place| ["cubecl", "burn-"].iter().any(|name| place.file().contains(name)));
        if !is_burns || std::thread::current().name() == Some("main") {
            report(panic);
        }
    }));
}

/// Where there is no desktop, Mesa's layer for choosing the display's GPU only prints errors.
#[expect(unsafe_code)]
fn quieten_mesa() {
    if cfg!(target_os = "linux") && std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // SAFETY: `main` calls this before it starts any thread.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
}
