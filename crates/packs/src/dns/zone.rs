//! The scope of the DNS tools: one zone, by whole labels, in any spelling.

use crate::{PackError, Result, name};

pub(super) struct Zone(pub(super) String);

impl Zone {
    pub(super) fn holds(&self, name: &str) -> bool {
        name::canonical(name).is_ok_and(|name| name::is_within(&name, &self.0))
    }

    /// Checks a `domain` argument that stands for the zone.
    pub(super) fn confirm(&self, domain: Option<&str>) -> Result<()> {
        match domain.map(name::canonical).transpose()? {
            Some(domain) if domain != self.0 && self.holds(&domain) => Err(PackError::unsent(format!(
                "`domain` must be the zone `{}` itself; a record's name, such as `{domain}`, goes in `name`",
                self.0
            ))),
            Some(domain) if domain != self.0 => Err(PackError::unsent(self.outside(&domain))),
            _ => Ok(()),
        }
    }

    /// The whole name. Cloudflare would append the zone to another domain's name, so what looks like one is refused.
    pub(super) fn qualify(&self, text: &str) -> Result<String> {
        if text.trim() == "@" {
            return Ok(self.0.clone());
        }
        let (name, is_whole) = name::read(text)?;
        let holds_the_zone = format!(".{name}.").contains(&format!(".{}.", self.0));
        if self.holds(&name) {
            Ok(name)
        } else if is_whole || holds_the_zone {
            Err(PackError::unsent(self.outside(&name)))
        } else if name.contains('.') && (name::ends_in_top_level_domain(&name) || self.ends_like(&name)) {
            Err(PackError::unsent(format!("{}; a name inside it ends in `.{}`", self.outside(&name), self.0)))
        } else {
            name::canonical(&format!("{name}.{}", self.0))
        }
    }

    fn ends_like(&self, name: &str) -> bool {
        name::last_label(name) == name::last_label(&self.0)
    }

    pub(super) fn outside(&self, name: &str) -> String {
        format!("`{name}` is outside the configured zone `{}`", self.0)
    }
}
