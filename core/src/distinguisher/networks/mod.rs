//! The networks. To add one, write its file from the shared layers and list it in [`NETWORKS`].

mod cbam_resnet;
mod dbitnet;
mod gohr_resnet;
mod pooled;
mod resnet;
mod se_resnet;
mod table;

use super::{Attention, NetworkConfig, NetworkSettings, bits::Layout, blueprint::Blueprint, cells::Grid};
use crate::{
    Error, Result,
    error::require,
    target::{Family, Spec},
    training::Recipe,
};

/// Every network.
pub static NETWORKS: &[Kind] =
    &[pooled::KIND, table::KIND, cbam_resnet::KIND, se_resnet::KIND, gohr_resnet::KIND, dbitnet::KIND];

/// The network that the others are measured against.
pub const BASELINE: &str = table::KIND.name;

const MAX_FILTERS: usize = 1024;
const MAX_KERNEL: usize = 63;
const MAX_DEPTH: usize = 64;

/// What a network reads, and the function that appends its layers to an empty blueprint.
#[derive(Debug, Clone, Copy)]
pub(super) enum Reading {
    Bits(Layout, fn(&NetworkConfig, &mut Blueprint)),
    Cells(fn(&NetworkConfig, &Grid, &mut Blueprint)),
}

/// A network's entry in the registry, with its published options.
#[derive(Debug)]
pub struct Kind {
    /// The name in commands and files.
    pub name: &'static str,
    /// One line on what it is.
    pub summary: &'static str,
    /// How it trains unless told otherwise.
    pub recipe: Recipe,
    pub(super) reading: Reading,
    /// `None` where the network has no such option.
    filters: Option<usize>,
    kernel: Option<fn(&Spec) -> usize>,
    depth: Option<usize>,
    attention: Attention,
}

/// The network that `settings` name, or else the best that we know for so many `pairs` of `target`.
pub fn find(settings: &NetworkSettings, target: &Spec, pairs: usize) -> Result<&'static Kind> {
    // Only the published networks have these options.
    let is_published = settings.kernel.is_some() || settings.attention.is_some();
    let name = settings.net.as_deref().unwrap_or(match target.family {
        Family::Keccak | Family::Ascon | Family::Feistel(_) if !is_published => pooled::KIND.name,
        Family::Keccak | Family::Ascon => cbam_resnet::KIND.name,
        // Its convolutions run along the pairs, so one pair leaves them nothing to do.
        Family::Feistel(_) if pairs > 1 => se_resnet::KIND.name,
        Family::Feistel(_) | Family::Other => gohr_resnet::KIND.name,
    });
    let found = NETWORKS.iter().find(|kind| kind.name == name);
    found.ok_or_else(|| Error::unknown("network", name, NETWORKS.iter().map(|kind| kind.name)))
}

impl Kind {
    /// Checks `settings`, and fills in what they leave out.
    pub(super) fn configure(&self, settings: &NetworkSettings, target: &Spec) -> Result<NetworkConfig> {
        let name = self.name;
        let choose = |option: &str, asked: Option<usize>, default: Option<usize>, most: usize| {
            if let Some(asked) = asked {
                require!(
                    default.is_some(),
                    "{name} has no --{option}: leave it out, or choose another --net"
                );
                require!((1..=most).contains(&asked), "--{option} takes 1 to {most}, not {asked}");
            }
            Ok(asked.or(default))
        };
        let attention = settings.attention.unwrap_or(self.attention);
        require!(
            [Attention::None, self.attention].contains(&attention),
            "{name} has no {attention} attention: leave --attention out, or give none"
        );
        Ok(NetworkConfig {
            name: name.into(),
            filters: choose("filters", settings.filters, self.filters, MAX_FILTERS)?.unwrap_or(0),
            kernel: choose("kernel", settings.kernel, self.kernel.map(|kernel| kernel(target)), MAX_KERNEL)?,
            depth: choose("depth", settings.depth, self.depth, MAX_DEPTH)?,
            attention,
        })
    }
}
