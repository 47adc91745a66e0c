//! Hashes, ciphers and random text.

use aes::cipher::block_padding::Pkcs7;
use aes::cipher::{BlockModeDecrypt, BlockModeEncrypt, KeyIvInit};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use data_encoding::HEXLOWER;
use sha2::Digest;

use super::strings::{count_of, decode_base64};
use super::{Function, fail};
use crate::template::text::bytes_of;
use crate::template::{Chance, GoValue, Run};
use crate::trace::Result;

/// What a function that is slow by design counts as, so that a loop of them meets the limit within seconds.
pub(super) const SLOW_STEPS: usize = 100_000;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("sha1sum", "s", |run, args| digest::<sha1::Sha1>(run, &args[0])),
    Function::new("sha256sum", "s", |run, args| digest::<sha2::Sha256>(run, &args[0])),
    Function::new("sha512sum", "s", |run, args| digest::<sha2::Sha512>(run, &args[0])),
    Function::new("adler32sum", "s", |_, args| Ok(adler2::adler32_slice(&bytes_of(args[0].str())).to_string().into())),
    Function::new("randAlphaNum", "i", |run, args| random_text(run, args, u8::is_ascii_alphanumeric)),
    Function::new("randAlpha", "i", |run, args| random_text(run, args, u8::is_ascii_alphabetic)),
    Function::new("randNumeric", "i", |run, args| random_text(run, args, u8::is_ascii_digit)),
    Function::new("randAscii", "i", |run, args| random_text(run, args, |byte| (b' '..=b'~').contains(byte))),
    Function::new("randBytes", "i", |run, args| {
        let bytes = run.random_bytes(count_of(&args[0])?)?;
        run.by_chance(args, STANDARD.encode(bytes))
    }),
    Function::new("randInt", "ii", |run, args| {
        let range = args[0].as_int()..args[1].as_int();
        if range.is_empty() {
            return Err(fail("randInt needs a maximum above its minimum"));
        }
        let number = run.fresh_dice()?.i64(range);
        run.by_chance(args, GoValue::int(number))
    }),
    Function::new("shuffle", "s", |run, args| {
        let mut chars: Vec<char> = args[0].str().chars().collect();
        run.fresh_dice()?.shuffle(&mut chars);
        run.by_chance(args, String::from_iter(chars))
    }),
    Function::new("uuidv4", "", |run, args| {
        let mut bytes = run.random_bytes(16)?;
        bytes[6] = bytes[6] & 0x0f | 0x40;
        bytes[8] = bytes[8] & 0x3f | 0x80;
        run.by_chance(args, [0..4, 4..6, 6..8, 8..10, 10..16].map(|range| HEXLOWER.encode(&bytes[range])).join("-"))
    }),
    Function::new("bcrypt", "s", |run, args| bcrypt(run, &args[0]).and_then(|hash| run.by_chance(args, hash))),
    Function::new("htpasswd", "ss", |run, args| match args[0].str() {
        user if user.contains(':') => Ok(format!("invalid username: {user}").into()),
        user => bcrypt(run, &args[1]).and_then(|hash| run.by_chance(args, format!("{user}:{hash}"))),
    }),
    Function::new("encryptAES", "ss", encrypt),
    Function::new("decryptAES", "ss", decrypt),
    Function::new("derivePassword", "issss", derive_password),
];

impl Run<'_> {
    pub(super) fn random_bytes(&mut self, count: usize) -> Result<Vec<u8>> {
        self.spend_bytes(count)?;
        let mut bytes = vec![0; count];
        match self.chance {
            Chance::Stable => self.dice.fill(&mut bytes),
            Chance::Real => {
                getrandom::fill(&mut bytes).map_err(|error| fail(format!("there is no randomness: {error}")))?
            }
        }
        Ok(bytes)
    }

    fn fresh_dice(&mut self) -> Result<fastrand::Rng> {
        let seed = self.random_bytes(8)?.into_iter().fold(0, |seed, byte| seed << 8 | u64::from(byte));
        Ok(fastrand::Rng::with_seed(seed))
    }

    /// Marks a result as one that differs each time that it is really made.
    pub(super) fn by_chance(&mut self, arguments: &[GoValue], result: impl Into<GoValue>) -> Result<GoValue> {
        let origins = [self.outside("differs at each install"), self.origin_of_all(arguments)?];
        Ok(result.into().with_origin(self.trace.join(&origins)))
    }
}

fn digest<D: Digest>(run: &mut Run, text: &GoValue) -> Result<GoValue> {
    run.spend_bytes(text.str().len())?;
    Ok(HEXLOWER.encode(&D::digest(bytes_of(text.str()))).into())
}

fn random_text(run: &mut Run, arguments: &[GoValue], is_wanted: fn(&u8) -> bool) -> Result<GoValue> {
    let count = count_of(&arguments[0]).unwrap_or(0);
    run.spend_bytes(count)?;
    let mut text = String::new();
    while text.len() < count {
        let lacking = count - text.len();
        text.extend(run.random_bytes(lacking + 256)?.into_iter().filter(is_wanted).take(lacking).map(char::from));
    }
    run.by_chance(arguments, text)
}

fn bcrypt(run: &mut Run, password: &GoValue) -> Result<String> {
    let password = bytes_of(password.str());
    if password.len() > 72 {
        return Ok("failed to encrypt string with bcrypt: bcrypt: password length exceeds 72 bytes".into());
    }
    // A stand-in need not be hard to crack.
    let cost = if run.chance == Chance::Real { 10 } else { 4 };
    run.spend(SLOW_STEPS >> (10 - cost))?;
    let salt = run.random_bytes(16)?.try_into().unwrap_or_default();
    let hash = bcrypt::hash_with_salt(&password, cost, salt).map_err(|_| fail("bcrypt refuses this password"))?;
    Ok(hash.format_for_version(bcrypt::Version::TwoA))
}

/// The password itself, cut or filled with zeros.
fn aes_key(password: &GoValue) -> [u8; 32] {
    let bytes = bytes_of(password.str());
    std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0))
}

fn encrypt(run: &mut Run, arguments: &[GoValue]) -> Result<GoValue> {
    if !arguments[1].is_true() {
        return Ok("".into());
    }
    let vector: [u8; 16] = run.random_bytes(16)?.try_into().unwrap_or_default();
    let cipher = cbc::Encryptor::<aes::Aes256>::new(&aes_key(&arguments[0]).into(), &vector.into());
    let sealed = cipher.encrypt_padded_vec::<Pkcs7>(&bytes_of(arguments[1].str()));
    run.by_chance(arguments, STANDARD.encode([&vector[..], &sealed].concat()))
}

fn decrypt(_: &mut Run, arguments: &[GoValue]) -> Result<GoValue> {
    if !arguments[1].is_true() {
        return Ok("".into());
    }
    let opened = decode_base64(arguments[1].str()).ok().and_then(|bytes| {
        let (vector, sealed) = bytes.split_first_chunk::<16>()?;
        let cipher = cbc::Decryptor::<aes::Aes256>::new(&aes_key(&arguments[0]).into(), &(*vector).into());
        cipher.decrypt_padded_vec::<Pkcs7>(sealed).ok()
    });
    opened.map(|bytes| GoValue::of_bytes(&bytes)).ok_or_else(|| fail("this text was not encrypted with this password"))
}

/// The Master Password algorithm, from a counter, a style, a password, a user and a site.
fn derive_password(run: &mut Run, arguments: &[GoValue]) -> Result<GoValue> {
    const LONG: &str = "CvcvnoCvcvCvcv CvcvCvcvnoCvcv CvcvCvcvCvcvno CvccnoCvcvCvcv CvccCvcvnoCvcv CvccCvcvCvcvno \
        CvcvnoCvccCvcv CvcvCvccnoCvcv CvcvCvccCvcvno CvcvnoCvcvCvcc CvcvCvcvnoCvcc CvcvCvcvCvccno CvccnoCvccCvcv \
        CvccCvccnoCvcv CvccCvccCvcvno CvcvnoCvccCvcc CvcvCvccnoCvcc CvcvCvccCvccno CvccnoCvcvCvcc CvccCvcvnoCvcc \
        CvccCvcvCvccno";
    let shapes = match arguments[1].str() {
        "maximum" => "anoxxxxxxxxxxxxxxxxx axxxxxxxxxxxxxxxxxno",
        "long" => LONG,
        "medium" => "CvcnoCvc CvcCvcno",
        "short" => "Cvcn",
        "basic" => "aaanaaan aannaaan aaannaaa",
        "pin" => "nnnn",
        other => return Ok(format!("cannot find password template {other}").into()),
    };
    run.spend(SLOW_STEPS)?;
    let scoped =
        |name: &str| [b"com.lyndir.masterpassword", &(name.len() as u32).to_be_bytes()[..], name.as_bytes()].concat();
    let mut key = [0; 64];
    let parameters = scrypt::Params::new(15, 8, 2).map_err(|error| fail(error.to_string()))?;
    scrypt::scrypt(arguments[2].str().as_bytes(), &scoped(arguments[3].str()), &parameters, &mut key)
        .map_err(|error| fail(error.to_string()))?;
    let message = [scoped(arguments[4].str()), (arguments[0].as_int() as u32).to_be_bytes().into()].concat();
    let seed = ring::hmac::sign(&ring::hmac::Key::new(ring::hmac::HMAC_SHA256, &key), &message);
    let shapes: Vec<&str> = shapes.split(' ').collect();
    let shape = shapes[usize::from(seed.as_ref()[0]) % shapes.len()];
    let characters = shape.bytes().zip(&seed.as_ref()[1..]).map(|(class, roll)| {
        let choices: &[u8] = match class {
            b'C' => b"BCDFGHJKLMNPQRSTVWXYZ",
            b'v' => b"aeiou",
            b'c' => b"bcdfghjklmnpqrstvwxyz",
            b'a' => b"AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz",
            b'n' => b"0123456789",
            b'o' => b"@&%?,=[]_:-+*$#!'^~;()/.",
            _ => b"AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz0123456789!@#$%^&*()",
        };
        char::from(choices[usize::from(*roll) % choices.len()])
    });
    Ok(characters.collect::<String>().into())
}
