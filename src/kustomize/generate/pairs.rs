//! The keys and values of a generator: env files, literals and whole files.

use std::path::Path;

use rustc_hash::FxHashMap;

use crate::files::File;
use crate::kustomize::fields::{Fields, Rigour, Text};
use crate::kustomize::layer::Layer;
use crate::trace::{Code, OrAt, Place, Problem, Result};

/// Kustomize stops reading an env file, without a word, at a line this long.
const LONGEST_LINE: usize = 64 << 10;

#[derive(Debug, PartialEq)]
pub struct Pair {
    pub key: Text,
    pub value: Vec<u8>,
    /// Where the value is written.
    pub at: Option<Place>,
}

pub struct Sources {
    envs: Vec<Text>,
    literals: Vec<Text>,
    files: Vec<Text>,
}

impl Sources {
    pub fn parse(fields: Fields) -> Result<Self> {
        let mut envs = fields.texts("envs")?;
        // Only a kustomization understands the old spelling.
        envs.extend(fields.text("env")?.filter(|_| fields.rigour == Rigour::Strict));
        Ok(Self { envs, literals: fields.texts("literals")?, files: fields.texts("files")? })
    }

    pub fn load(&self, layer: &Layer) -> Result<Vec<Pair>> {
        let mut pairs = Vec::new();
        for path in &self.envs {
            pairs.extend(env_pairs(&layer.read(path)?).through(path.at)?);
        }
        for literal in &self.literals {
            pairs.push(literal_pair(literal)?);
        }
        for source in &self.files {
            pairs.push(file_pair(layer, source)?);
        }
        let mut seen = FxHashMap::default();
        for Pair { key, .. } in &pairs {
            if let Some(first) = seen.insert(key.as_str(), key.at) {
                return Err(Problem::error(Code::DuplicateKey, format!("the generator has the key {key} twice"))
                    .at(key.at)
                    .related(first, "first given here")
                    .hint("remove one; to override a key, use a generator with `behavior: merge` in an overlay"));
            }
        }
        Ok(pairs)
    }
}

fn literal_pair(literal: &Text) -> Result<Pair> {
    let Some((key, value)) = literal.split_once('=').filter(|(key, _)| !key.is_empty()) else {
        return Err(Problem::error(Code::GeneratorSource, "a literal needs a key and an =")
            .at(literal.at)
            .hint("write KEY=value"));
    };
    let unquoted = ['"', '\''].iter().find_map(|quote| value.strip_prefix(*quote)?.strip_suffix(*quote));
    Ok(Pair {
        key: Text { value: key.into(), at: literal.at },
        value: unquoted.unwrap_or(value).into(),
        at: literal.at,
    })
}

fn file_pair(layer: &Layer, source: &Text) -> Result<Pair> {
    let (key, path) = match source.split_once('=') {
        None => {
            (Path::new(source.as_str()).file_name().and_then(|name| name.to_str()).unwrap_or_default(), source.as_str())
        }
        Some((key, path)) if !key.is_empty() && !path.is_empty() && !path.contains('=') => (key, path),
        Some(_) => {
            return Err(Problem::error(Code::GeneratorSource, "a file is given as PATH or as KEY=PATH")
                .at(source.at)
                .hint("neither part can be empty or hold an ="));
        }
    };
    let file = layer.read(&Text { value: path.into(), at: source.at })?;
    Ok(Pair {
        key: Text { value: key.into(), at: source.at },
        value: file.bytes.to_vec(),
        at: Some(Place::new(file.id, 1, 1)),
    })
}

/// Everything after the first `=` is the value: quotes, `#` and trailing spaces too.
fn env_pairs(file: &File) -> Result<Vec<Pair>> {
    let mut pairs = Vec::new();
    for (bytes, number) in file.bytes.split(|byte| *byte == b'\n').take_while(|line| line.len() < LONGEST_LINE).zip(1..)
    {
        let line = str::from_utf8(bytes.strip_suffix(b"\r").unwrap_or(bytes)).map_err(|_| {
            Problem::error(Code::Encoding, "this line is not valid UTF-8")
                .at(Place::new(file.id, number, 1))
                .hint("save the file as UTF-8")
        })?;
        let line = if number == 1 { line.strip_prefix('\u{feff}').unwrap_or(line) } else { line };
        let text = line.trim_start();
        let (key, value) = text.split_once('=').unwrap_or((text, ""));
        if !key.is_empty() && !key.starts_with('#') {
            let place = |rest: &str| {
                Some(Place::new(file.id, number, line[..line.len() - rest.len()].chars().count() as u32 + 1))
            };
            pairs.push(Pair {
                key: Text { value: key.into(), at: place(text) },
                value: value.into(),
                at: place(value),
            });
        }
    }
    Ok(pairs)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trace::FileId;

    #[test]
    fn env_values_are_taken_as_written() {
        let pairs =
            env_pairs(&File::new(FileId::new("e"), "\u{feff}A=\"x\" # c \r\n# no\n\n  BARE\n=skipped\n")).unwrap();
        let shown: Vec<_> = pairs
            .iter()
            .map(|p| format!("{}|{}|{}", p.key, String::from_utf8_lossy(&p.value), p.at.unwrap()))
            .collect();
        assert_eq!(shown, ["A|\"x\" # c |e:1:3", "BARE||e:4:7"]);
    }

    #[test]
    fn any_bytes_give_pairs_on_real_lines_or_an_encoding_error() {
        let mut random = fastrand::Rng::with_seed(3);
        let pieces: [&[u8]; 10] =
            [b"A", b"=", b"\n", b"\r", b" ", b"#", b"\xff", "é".as_bytes(), b"\xef\xbb\xbf", b"\t"];
        for _ in 0..5000 {
            let bytes: Vec<u8> =
                (0..random.usize(..12)).flat_map(|_| pieces[random.usize(..pieces.len())]).copied().collect();
            let lines = bytes.split(|byte| *byte == b'\n').count() as u32;
            match env_pairs(&File::new(FileId::new("e"), bytes)) {
                Ok(pairs) => assert!(pairs.iter().all(|pair| !pair.key.is_empty() && pair.at.unwrap().line <= lines)),
                Err(problem) => assert_eq!(problem.code, Code::Encoding),
            }
        }
    }
}
