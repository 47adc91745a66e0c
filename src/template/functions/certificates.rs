//! Private keys and certificates. They take seconds to make, so where chance is stable a short stand-in is used.

use std::error::Error;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rcgen::{CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, KeyPair, KeyUsagePurpose, SanType};
use rsa::pkcs1::{DecodeRsaPrivateKey, EncodeRsaPrivateKey};
use rsa::pkcs8::EncodePrivateKey;
use rsa::rand_core::UnwrapErr;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use yasna::models::ObjectIdentifier;

use super::crypto::SLOW_STEPS;
use super::strings::decode_base64;
use super::{Function, fail};
use crate::template::{Chance, GoValue, Run, Struct};
use crate::trace::Result;

type Attempt<T> = std::result::Result<T, Box<dyn Error>>;

const STAND_IN: &str = "made anew at each install";
const EC_PUBLIC_KEY: [u64; 6] = [1, 2, 840, 10045, 2, 1];
const P256: [u64; 7] = [1, 2, 840, 10045, 3, 1, 7];

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("genPrivateKey", "s", private_key),
    Function::new("genCA", "si", |run, args| issue(run, args, Request::authority(args, None))),
    Function::new("genCAWithKey", "sis", |run, args| issue(run, args, Request::authority(args, Some(&args[2])))),
    Function::new("genSelfSignedCert", "slli", |run, args| issue(run, args, Request::leaf(args, None, None)?)),
    Function::new("genSelfSignedCertWithKey", "sllis", |run, args| {
        issue(run, args, Request::leaf(args, None, args.get(4))?)
    }),
    Function::new("genSignedCert", "sllia", |run, args| issue(run, args, Request::leaf(args, args.get(4), None)?)),
    Function::new("genSignedCertWithKey", "sllias", |run, args| {
        issue(run, args, Request::leaf(args, args.get(4), args.get(5))?)
    }),
    Function::new("buildCustomCert", "ss", |_, args| {
        let decoded = |text: &GoValue| String::from_utf8(decode_base64(text.str()).ok()?).ok();
        let pair = decoded(&args[0]).zip(decoded(&args[1])).filter(|(cert, key)| {
            cert.contains(STAND_IN)
                || (subject_of(cert).is_ok() && PrivateKeyDer::from_pem_slice(key.as_bytes()).is_ok())
        });
        let (cert, key) =
            pair.ok_or_else(|| fail("buildCustomCert needs a PEM certificate and key, each in base64"))?;
        Ok(GoValue::of_struct(Certificate { cert, key }))
    }),
];

struct Certificate {
    cert: String,
    key: String,
}

impl Struct for Certificate {
    fn type_name(&self) -> &'static str {
        "sprig.certificate"
    }

    fn member(&self, _: &mut Run, name: &str, _: &[GoValue]) -> Option<Result<GoValue>> {
        self.encoded().into_iter().find(|(field, _)| *field == name).map(|(_, value)| Ok(value))
    }

    fn text(&self) -> String {
        format!("{{{} {}}}", self.cert, self.key)
    }

    fn encoded(&self) -> Vec<(&'static str, GoValue)> {
        vec![("Cert", self.cert.as_str().into()), ("Key", self.key.as_str().into())]
    }
}

fn pem(label: &str, der: &[u8]) -> String {
    let body = STANDARD.encode(der);
    let lines: Vec<_> = body.as_bytes().chunks(64).map(String::from_utf8_lossy).collect();
    framed(label, &lines.join("\n"))
}

fn framed(label: &str, body: &str) -> String {
    format!("-----BEGIN {label}-----\n{body}\n-----END {label}-----\n")
}

fn private_key(run: &mut Run, arguments: &[GoValue]) -> Result<GoValue> {
    let (label, generate): (_, fn() -> Attempt<Vec<u8>>) = match arguments[0].str() {
        "" | "rsa" => ("RSA PRIVATE KEY", || rsa_key(4096)),
        "dsa" => ("DSA PRIVATE KEY", dsa_key),
        "ecdsa" => ("EC PRIVATE KEY", ecdsa_key),
        "ed25519" => ("PRIVATE KEY", ed25519_key),
        other => return Ok(format!("Unknown type {other}").into()),
    };
    if run.chance == Chance::Stable {
        return run.by_chance(arguments, framed(label, STAND_IN));
    }
    run.spend(SLOW_STEPS * 10)?;
    let der = generate().map_err(|error| fail(format!("cannot make a key: {error}")))?;
    run.by_chance(arguments, pem(label, &der))
}

fn rsa_key(bits: usize) -> Attempt<Vec<u8>> {
    Ok(rsa::PrivateKey::new(&mut UnwrapErr(getrandom::SysRng), bits)?.to_pkcs1_der()?.as_bytes().to_vec())
}

fn dsa_key() -> Attempt<Vec<u8>> {
    let random = &mut getrandom::SysRng;
    let components = dsa::Components::try_generate_from_rng_with_key_size(random, dsa::KeySize::DSA_2048_256)?;
    let key = dsa::SigningKey::try_generate_from_rng_with_components(random, components.clone())?;
    let numbers: [&rsa::BoxedUint; 5] =
        [components.p(), components.q(), components.g(), key.verifying_key().y(), key.x()];
    Ok(yasna::construct_der(|writer| {
        writer.write_sequence(|writer| {
            writer.next().write_u8(0);
            numbers.iter().for_each(|number| writer.next().write_bigint_bytes(&number.to_be_bytes(), true));
        });
    }))
}

/// Go writes the curve's name into the key itself, and not into a PKCS #8 wrapper.
fn ecdsa_key() -> Attempt<Vec<u8>> {
    let pair = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
    let inner = rsa::pkcs8::PrivateKeyInfoRef::try_from(pair.serialized_der())?.private_key.as_bytes().to_vec();
    let parts = yasna::parse_der(&inner, |reader| reader.collect_sequence_of(|reader| reader.read_der()))?;
    Ok(yasna::construct_der(|writer| {
        writer.write_sequence(|writer| {
            parts.iter().take(2).for_each(|part| writer.next().write_der(part));
            writer
                .next()
                .write_tagged(yasna::Tag::context(0), |writer| writer.write_oid(&ObjectIdentifier::from_slice(&P256)));
            parts.iter().skip(2).for_each(|part| writer.next().write_der(part));
        });
    }))
}

fn pkcs8(algorithm: &[&[u64]], key: &[u8]) -> Vec<u8> {
    yasna::construct_der(|writer| {
        writer.write_sequence(|writer| {
            writer.next().write_u8(0);
            writer.next().write_sequence(|writer| {
                algorithm.iter().for_each(|oid| writer.next().write_oid(&ObjectIdentifier::from_slice(oid)));
            });
            writer.next().write_bytes(key);
        });
    })
}

fn ed25519_key() -> Attempt<Vec<u8>> {
    let mut seed = [0; 32];
    getrandom::fill(&mut seed)?;
    Ok(pkcs8(&[&[1, 3, 101, 112]], &yasna::construct_der(|writer| writer.write_bytes(&seed))))
}

fn key_pair(pem: &str) -> Attempt<KeyPair> {
    let der = match PrivateKeyDer::from_pem_slice(pem.as_bytes())? {
        PrivateKeyDer::Pkcs1(key) => {
            rsa::PrivateKey::from_pkcs1_der(key.secret_pkcs1_der())?.to_pkcs8_der()?.as_bytes().to_vec()
        }
        PrivateKeyDer::Sec1(key) => pkcs8(&[&EC_PUBLIC_KEY, &P256], key.secret_sec1_der()),
        other => other.secret_der().to_vec(),
    };
    Ok(KeyPair::try_from(der)?)
}

fn subject_of(cert: &str) -> Attempt<DistinguishedName> {
    let der = CertificateDer::from_pem_slice(cert.as_bytes())?;
    let subject = webpki::anchor_from_trusted_cert(&der)?.subject;
    let whole = yasna::construct_der(|writer| writer.write_sequence(|writer| writer.next().write_der(&subject)));
    let mut name = DistinguishedName::new();
    let mut add = |reader: &mut yasna::BERReaderSeq| {
        let kind = DnType::from_oid(reader.next().read_oid()?.components());
        let value = reader.next().read_tagged_der()?;
        let text = String::from_utf8_lossy(value.value()).into_owned();
        match text.as_str().try_into() {
            Ok(printable) if value.tag() == yasna::tags::TAG_PRINTABLESTRING => {
                name.push(kind, rcgen::DnValue::PrintableString(printable))
            }
            _ => name.push(kind, text),
        }
        Ok(())
    };
    yasna::parse_der(&whole, |reader| {
        reader.read_sequence_of(|reader| reader.read_set_of(|reader| reader.read_sequence(&mut add)))
    })?;
    Ok(name)
}

struct Request<'a> {
    name: &'a str,
    days: i64,
    alternatives: Vec<SanType>,
    is_authority: bool,
    signer: Option<&'a Certificate>,
    key: Option<&'a GoValue>,
}

impl<'a> Request<'a> {
    fn authority(arguments: &'a [GoValue], key: Option<&'a GoValue>) -> Self {
        Self {
            name: arguments[0].str(),
            days: arguments[1].as_int(),
            alternatives: Vec::new(),
            is_authority: true,
            signer: None,
            key,
        }
    }

    /// The arguments are a name, addresses, DNS names and days.
    fn leaf(arguments: &'a [GoValue], signer: Option<&'a GoValue>, key: Option<&'a GoValue>) -> Result<Self> {
        let texts = |index: usize| arguments[index].as_list().unwrap_or_default().iter().map(GoValue::as_str);
        let names = texts(2).map(|name| Some(SanType::DnsName(name?.try_into().ok()?)));
        let addresses = texts(1).map(|address| Some(SanType::IpAddress(address?.parse().ok()?)));
        let alternatives = names.chain(addresses).collect::<Option<_>>();
        let alternatives =
            alternatives.ok_or_else(|| fail("a certificate needs a list of IP addresses and one of DNS names"))?;
        let signer = signer
            .map(|signer| signer.as_struct().ok_or_else(|| fail("the signer must come from genCA or buildCustomCert")));
        Ok(Self {
            name: arguments[0].str(),
            days: arguments[3].as_int(),
            alternatives,
            is_authority: false,
            signer: signer.transpose()?,
            key,
        })
    }

    fn fulfil(self, serial: &[u8]) -> Attempt<Certificate> {
        let key = match self.key {
            Some(key) => key.str().to_owned(),
            None => pem("RSA PRIVATE KEY", &rsa_key(2048)?),
        };
        let mut own = CertificateParams::default();
        own.distinguished_name.push(DnType::CommonName, self.name);
        own.serial_number = Some(serial.to_vec().into());
        own.not_before = std::time::SystemTime::now().into();
        own.not_after = own.not_before.saturating_add(time::Duration::days(self.days.clamp(-100_000, 100_000)));
        own.subject_alt_names = self.alternatives;
        own.key_usages = vec![KeyUsagePurpose::DigitalSignature, KeyUsagePurpose::KeyEncipherment];
        own.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
        own.is_ca = rcgen::IsCa::ExplicitNoCa;
        if self.is_authority {
            own.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
            own.key_usages.push(KeyUsagePurpose::KeyCertSign);
        }
        let cert = match self.signer {
            None => own.self_signed(&key_pair(&key)?)?,
            Some(signer) => {
                let mut issuer = CertificateParams::default();
                issuer.distinguished_name = subject_of(&signer.cert)?;
                own.signed_by(&key_pair(&key)?, &rcgen::Issuer::new(issuer, key_pair(&signer.key)?))?
            }
        };
        Ok(Certificate { cert: pem("CERTIFICATE", cert.der()), key })
    }
}

fn issue(run: &mut Run, arguments: &[GoValue], request: Request) -> Result<GoValue> {
    let certificate = if run.chance == Chance::Stable {
        let key = request.key.map_or_else(|| framed("RSA PRIVATE KEY", STAND_IN), |key| key.str().into());
        Certificate { cert: framed("CERTIFICATE", STAND_IN), key }
    } else {
        run.spend(SLOW_STEPS * 2)?;
        request.fulfil(&run.random_bytes(16)?).map_err(|error| fail(format!("cannot make a certificate: {error}")))?
    };
    run.by_chance(arguments, GoValue::of_struct(certificate))
}
