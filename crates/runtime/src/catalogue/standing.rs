//! Whether a text is approved. Outside secured mode its header decides. In it, the text also needs a signature that
//! was given for this name and has been neither withdrawn nor superseded.

use std::path::PathBuf;

use skillfile_lang::Status;

use crate::Runtime;
use crate::document::Document;
use crate::store::{Change, Version};

impl Runtime {
    /// The error completes "it may not run: …".
    pub(crate) fn clearance(&self, name: &str, document: &Document, log: &[Version]) -> Result<(), String> {
        let is_native = |(native, _): (std::sync::Arc<Document>, _)| native.hash == document.hash;
        let parent = document.definition.as_ref().and_then(|definition| definition.bundle.unapproved_parent());
        if let Some((parent, status)) = parent.filter(|_| document.status() == Status::Approved) {
            return Err(format!("it extends `{parent}`, whose status is {status}"));
        }
        match document.status() {
            Status::Approved
                if document.kind() == "native" && self.catalogue().definitions.native(name).is_some_and(is_native) =>
            {
                Ok(())
            }
            Status::Approved if self.settings().secured_mode => {
                self.check_signature(name, document, log).map_err(|fault| format!("it is marked Approved, but {fault}"))
            }
            Status::Approved => Ok(()),
            Status::Draft => Err("it is a Draft".to_owned()),
            Status::Disabled => Err("it is Disabled".to_owned()),
        }
    }

    /// A header approves a file only because no skill can write one. Through a link into the allowlist, it could.
    pub(super) fn check_links(&self, links: &[PathBuf]) -> Result<(), String> {
        let is_open = |link: &&PathBuf| self.path_refusal(&link.to_string_lossy()).is_none();
        links.iter().filter(|_| !self.settings().secured_mode).find(is_open).map_or(Ok(()), |link| {
            Err(format!(
                "its file {} is a link into SKILLSCRIPT_FS_ALLOWLIST, where skills can change it; copy it into the home",
                link.file_name().unwrap_or_default().display()
            ))
        })
    }

    pub(super) fn check_signature(&self, name: &str, document: &Document, log: &[Version]) -> Result<(), String> {
        self.keys().verify(document)?;
        let signed_hash = document.signed_hash();
        let is_this = |version: &Version| {
            version.content_hash == document.hash || version.signed_hash.as_ref() == Some(&signed_hash)
        };
        let was_approved_here = log.iter().any(|version| approves(version) && is_this(version));
        // A text that was only found here says nothing of what it was signed for.
        let is_for_this_name = document.name() == Some(name)
            || log.iter().any(|version| approves(version) && version.change != Some(Change::Found) && is_this(version));
        if !is_for_this_name {
            return Err(format!("it was not approved under the name `{name}`"));
        }
        let was_seen = was_approved_here || log.iter().any(|version| withdraws(version) && is_this(version));
        // Skillscript logged no `signed_hash`, so a text that it superseded is not recognised once its tags change.
        let may_be_old = |last: &Version| {
            log.iter().any(|it| approves(it) && it.signed_hash.is_none() && it.content_hash != last.content_hash)
        };
        match log
            .iter()
            .rfind(|version| withdraws(version) || (approves(version) && version.change != Some(Change::Found)))
        {
            Some(last) if withdraws(last) && (was_seen || last.signed_hash.is_none() || may_be_old(last)) => {
                Err("its approval was withdrawn".to_owned())
            }
            Some(last) if (was_seen || may_be_old(last)) && !is_this(last) => {
                Err(format!("version {} was approved after it", last.version))
            }
            // Signed elsewhere with the operator's key and copied here.
            _ => Ok(()),
        }
    }

    /// Whether a text that comes from outside the store carries an approval that still holds.
    pub(crate) fn clearance_by_own_name(&self, document: &Document) -> Result<(), String> {
        let name = document.name().filter(|name| super::is_storable(name));
        let stored =
            name.map(|name| self.catalogue().store.read(name)).transpose().map_err(|error| error.to_string())?;
        self.clearance(name.unwrap_or_default(), document, &stored.unwrap_or_default().log)
    }
}

fn approves(version: &Version) -> bool {
    version.status == Status::Approved && version.change != Some(Change::Deleted)
}

fn withdraws(version: &Version) -> bool {
    version.change == Some(Change::Deleted) || (version.status != Status::Approved && version.previous_status.is_some())
}

/// The edit that waits, unless the text that it was made for has been replaced since.
pub(super) fn proposal<'a>(current: &Document, log: &'a [Version]) -> Option<&'a Version> {
    let last = log
        .iter()
        .rfind(|version| !matches!(version.change, Some(Change::Reapproved | Change::Withdrawn | Change::Found)))?;
    (*last.edit_of.as_ref()? == current.signed_hash()).then_some(last)
}
