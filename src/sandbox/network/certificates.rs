//! The certificate authority that lets the proxy add a login to an HTTPS request.
//!
//! Its key exists only in the engine's memory, and only the sandboxes that need it are told to trust it.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use color_eyre::eyre::Result;
use jiff::{ToSpan, ZonedDateTime};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rcgen::{ExtendedKeyUsagePurpose, KeyUsagePurpose};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer, pem::PemObject};
use tokio_rustls::rustls::{ServerConfig, crypto::aws_lc_rs};

pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    /// This authority, the system's and the user's own, as PEM.
    pub bundle: String,
}

impl Authority {
    /// Blocks.
    pub fn new(extra: &[PathBuf]) -> Result<Self> {
        let mut params = params("sprintdeck sandbox proxy", Vec::new())?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate()?)?;
        let mut others = [rustls_native_certs::load_native_certs().certs, read(extra)].concat();
        others.sort_by(|a, b| a.as_ref().cmp(b));
        others.dedup();
        let bundle = issuer.pem() + &others.iter().map(|certificate| pem(certificate)).collect::<String>();
        Ok(Self { issuer, bundle })
    }

    pub fn acceptor_for(&self, names: &[&str]) -> Result<TlsAcceptor> {
        let (key, mut params) =
            (KeyPair::generate()?, params("sprintdeck", names.iter().map(ToString::to_string).collect())?);
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // Python 3.13 insists on it.
        params.use_authority_key_identifier_extension = true;
        let chain = vec![params.signed_by(&key, &self.issuer)?.der().clone()];
        let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
        let mut config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key)?;
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(Arc::new(config).into())
    }
}

/// The certificates in those of the files that can be read.
pub fn read(files: &[PathBuf]) -> Vec<CertificateDer<'static>> {
    let texts = files.iter().filter_map(|file| fs::read(file).ok());
    texts.flat_map(|text| CertificateDer::pem_slice_iter(&text).flatten().collect::<Vec<_>>()).collect()
}

fn params(subject: &str, names: Vec<String>) -> Result<CertificateParams> {
    let mut params = CertificateParams::new(names)?;
    params.distinguished_name.push(DnType::CommonName, subject);
    // macOS refuses one that is valid for much longer.
    [params.not_before, params.not_after] = [-2, 365].map(|days| {
        let day = ZonedDateTime::now().date().saturating_add(days.days());
        rcgen::date_time_ymd(day.year().into(), day.month() as u8, day.day() as u8)
    });
    Ok(params)
}

fn pem(der: &[u8]) -> String {
    let lines: String = der.chunks(48).map(|chunk| BASE64_STANDARD.encode(chunk) + "\n").collect();
    format!("-----BEGIN CERTIFICATE-----\n{lines}-----END CERTIFICATE-----\n")
}
