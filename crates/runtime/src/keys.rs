//! The operator's Ed25519 key pair and `v3:` signatures, in Skillscript's formats.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey, KeypairBytes};
use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use secrecy::zeroize::Zeroizing;
use skillfile_config::Settings;

use crate::document::Document;
use crate::error::{Error, Result};
use crate::home::{create_private_dir, write_atomically};

pub struct Keys {
    private_file: PathBuf,
    public_file: PathBuf,
    public: OnceLock<VerifyingKey>,
}

impl Keys {
    pub(crate) fn new(settings: &Settings) -> Self {
        let (private_file, public_file) =
            (settings.approval_key_file.clone(), settings.approval_public_key_file.clone());
        Self { private_file, public_file, public: OnceLock::new() }
    }

    pub fn can_sign(&self) -> bool {
        self.private_file.exists()
    }

    pub fn can_verify(&self) -> bool {
        self.public_key().is_ok()
    }

    /// Whether it wrote anything. A private key is never replaced: a missing public key is derived from it.
    pub fn create_if_missing(&self) -> Result<bool> {
        if self.public_file.exists() {
            return self.public_key().map(|_| false);
        }
        let failed = |error: &dyn std::fmt::Display| Error::at(&self.private_file, error);
        let directory = self.private_file.parent().unwrap_or(&self.private_file);
        let lock = create_private_dir(directory).and_then(|()| File::open(directory)).map_err(|it| failed(&it))?;
        lock.lock().map_err(|it| failed(&it))?;
        if !self.can_sign() {
            // Without the public half, this is the PKCS#8 form that Node and OpenSSL read.
            let mut pair = KeypairBytes { secret_key: [0; 32], public_key: None };
            getrandom::fill(&mut pair.secret_key).map_err(|it| failed(&it))?;
            let pem = pair.to_pkcs8_pem(LineEnding::LF).map_err(|it| failed(&it))?;
            write_atomically(&self.private_file, pem.as_bytes()).map_err(|it| failed(&it))?;
        }
        let pem = self.private_key()?.verifying_key().to_public_key_pem(LineEnding::LF).map_err(|it| failed(&it))?;
        write_atomically(&self.public_file, pem.as_bytes()).map_err(|error| Error::at(&self.public_file, error))?;
        Ok(true)
    }

    /// Whether the public key can be used, and the private one too if it is here.
    pub(crate) fn check(&self) -> Result<()> {
        self.public_key()?;
        if self.can_sign() { self.matching_private_key().map(drop) } else { Ok(()) }
    }

    /// The private key is read for each signature and then forgotten, so a server never holds it.
    pub(crate) fn sign(&self, document: &Document) -> Result<String> {
        let signature = self.matching_private_key()?.sign(document.signed_text().as_bytes());
        Ok(format!("v3:{}", URL_SAFE_NO_PAD.encode(signature.to_bytes())))
    }

    /// The error completes "it is marked Approved, but …".
    pub(crate) fn verify(&self, document: &Document) -> Result<(), String> {
        let token = document.skill.headers.signature.as_ref().ok_or("it has no signature")?;
        let bytes = token.strip_prefix("v3:").and_then(|encoded| URL_SAFE_NO_PAD.decode(encoded).ok());
        let signature =
            bytes.and_then(|it| Signature::from_slice(&it).ok()).ok_or("its signature is not a `v3:` one")?;
        let key = self.public_key().map_err(|error| error.to_string())?;
        let text = document.signed_text();
        // Skillscript signs a BOM along with the text.
        let verifies = |text: &str| key.verify_strict(text.as_bytes(), &signature).is_ok();
        if verifies(&text) || verifies(&format!("\u{feff}{text}")) {
            return Ok(());
        }
        Err("its text has changed since it was signed, or another key signed it".to_owned())
    }

    fn matching_private_key(&self) -> Result<SigningKey> {
        let key = self.private_key()?;
        if self.public_key().is_ok_and(|public| *public != key.verifying_key()) {
            return Err(Error::at(&self.private_file, format!("it is not the key of {}", self.public_file.display())));
        }
        Ok(key)
    }

    fn private_key(&self) -> Result<SigningKey> {
        let pem = read_pem(&self.private_file)?;
        let wrong = |error| Error::at(&self.private_file, format!("not an Ed25519 private key in PEM ({error})"));
        SigningKey::from_pkcs8_pem(pem.trim()).map_err(wrong)
    }

    fn public_key(&self) -> Result<&VerifyingKey> {
        if let Some(key) = self.public.get() {
            return Ok(key);
        }
        let wrong = |error| Error::at(&self.public_file, format!("not an Ed25519 public key in PEM ({error})"));
        let key = VerifyingKey::from_public_key_pem(read_pem(&self.public_file)?.trim()).map_err(wrong)?;
        Ok(self.public.get_or_init(|| key))
    }
}

fn read_pem(path: &Path) -> Result<Zeroizing<String>> {
    fs::read_to_string(path).map(Zeroizing::new).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => Error::NotFound(format!(
            "there is no approval key at {}; `SKILLSCRIPT_SECURED_MODE=true skillfile init` makes one",
            path.display()
        )),
        _ => Error::at(path, error),
    })
}
