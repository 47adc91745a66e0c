//! From a template's text to its tree, in one pass.

use std::sync::Arc;

use smallvec::SmallVec;
use smol_str::SmolStr;

use super::syntax::{Block, Branch, Item, Keyword, Name, Operand, Pipeline, Template, Term};
use super::{Document, Language, scan};
use crate::trace::{Code, Problem, Result, nearest};

const MAX_NESTING: usize = 250;
const SPACE: [char; 4] = [' ', '\t', '\r', '\n'];

pub(super) fn template(language: &Language, document: Document) -> Result<Arc<Template>> {
    let mut parser = Parser {
        language,
        document: &document,
        text: &document.text,
        at: 0,
        names: vec!["$"],
        visible: vec![0],
        loops: 0,
        depth: 0,
        definitions: Vec::new(),
    };
    let (body, ending) = parser.block()?;
    if let Ending::End(at) | Ending::Else(at) = ending {
        return Err(parser.error(at, "there is nothing open for this to close", "remove it, or add its `if`"));
    }
    let definitions = parser.definitions;
    Ok(Arc::new(Template { document: Arc::new(document), body, definitions }))
}

/// Parts that are gathered on the stack, and then allocated once.
type Few<T> = SmallVec<[T; 6]>;

fn boxed<T>(parts: Few<T>) -> Box<[T]> {
    let mut exact = Vec::with_capacity(parts.len());
    exact.extend(parts);
    exact.into()
}

/// What a block stopped at, and where that action starts. After an `else`, the rest of the action is still to read.
enum Ending {
    Text,
    End(usize),
    Else(usize),
}

struct Parser<'a> {
    language: &'a Language,
    document: &'a Document,
    text: &'a str,
    at: usize,
    names: Vec<&'a str>,
    visible: Vec<Name>,
    loops: usize,
    depth: usize,
    definitions: Vec<(SmolStr, Block)>,
}

impl<'a> Parser<'a> {
    fn error(&self, at: usize, message: impl Into<String>, hint: impl Into<String>) -> Problem {
        Problem::error(Code::TemplateSyntax, message).at(self.document.place(at)).hint(hint)
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.rest().starts_with(text);
        self.at += if found { text.len() } else { 0 };
        found
    }

    fn skip_space(&mut self) {
        self.at += self.rest().bytes().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n')).count();
    }

    fn peek_word(&self) -> &'a str {
        let rest = self.rest();
        let ascii = rest.bytes().position(|byte| !byte.is_ascii_alphanumeric() && byte != b'_').unwrap_or(rest.len());
        if rest.as_bytes().get(ascii).is_none_or(u8::is_ascii) {
            return &rest[..ascii];
        }
        &rest[..rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len())]
    }

    fn word(&mut self) -> &'a str {
        let word = self.peek_word();
        self.at += word.len();
        word
    }

    fn at_trimming_close(&self) -> bool {
        self.rest().strip_prefix('-').is_some_and(|rest| rest.starts_with(self.language.right))
            && self.text[..self.at].ends_with(SPACE)
    }

    fn at_close(&self) -> bool {
        self.rest().starts_with(self.language.right) || self.at_trimming_close()
    }

    fn close(&mut self) -> Result<()> {
        self.skip_space();
        let trims = self.at_trimming_close();
        self.at += usize::from(trims);
        if !self.eat(self.language.right) {
            return Err(self.unexpected());
        }
        if trims {
            self.skip_space();
        }
        Ok(())
    }

    fn unexpected(&self) -> Problem {
        let hint = format!("check the quotes and parentheses, and that the action ends with {}", self.language.right);
        match self.rest().chars().next() {
            Some(c) => self.error(self.at, format!("{c:?} is not expected here"), hint),
            None => self.error(self.text.rfind(self.language.left).unwrap_or(0), "this action is never closed", hint),
        }
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return Err(Problem::error(Code::Limit, format!("the template is nested over {MAX_NESTING} deep"))
                .at(self.document.place(self.at))
                .hint("move a part of it into a `define`"));
        }
        self.depth += 1;
        let parsed = super::run::with_stack(|| parse(self));
        self.depth -= 1;
        parsed
    }

    fn block(&mut self) -> Result<(Block, Ending)> {
        let first = self.at;
        let mut items = Vec::new();
        let (end, ending) = loop {
            let Some(start) = self.text_before_action(&mut items) else { break (self.at, Ending::Text) };
            if self.eat("/*") {
                self.comment(start)?;
                continue;
            }
            self.skip_space();
            let before_word = self.at;
            match self.word() {
                "end" => break (start, self.close().map(|()| Ending::End(start))?),
                "else" => break (start, Ending::Else(start)),
                "if" => items.push(self.branch(Keyword::If, start)?),
                "with" => items.push(self.branch(Keyword::With, start)?),
                "range" => items.push(self.branch(Keyword::Range, start)?),
                "define" if self.depth > 0 => {
                    return Err(self.error(
                        start,
                        "a `define` cannot stand inside a block",
                        "look for a missing `end`",
                    ));
                }
                "define" => {
                    let name = self.template_name()?;
                    self.close()?;
                    self.definition(name, start)?;
                }
                word @ ("template" | "block") => items.push(self.call(start, word == "block")?),
                word @ ("break" | "continue") => {
                    if self.loops == 0 {
                        return Err(self.error(start, format!("`{word}` stands outside a `range`"), "remove it"));
                    }
                    self.close()?;
                    items.push(if word == "break" { Item::Break } else { Item::Continue });
                }
                _ => {
                    self.at = before_word;
                    items.push(Item::Action(self.pipeline(start, 1)?));
                    self.close()?;
                }
            }
        };
        Ok((Block { items: items.into(), range: first as u32..end as u32 }, ending))
    }

    /// Adds the text up to the next action, and steps inside that. Returns where the action starts.
    fn text_before_action(&mut self, items: &mut Vec<Item>) -> Option<usize> {
        let from = self.at;
        let left = self.language.left;
        let mut candidates = memchr::memchr_iter(left.as_bytes()[0], self.rest().as_bytes()).map(|at| from + at);
        let start = candidates.find(|at| self.text[*at..].starts_with(left));
        let mut text = &self.text[from..start.unwrap_or(self.text.len())];
        self.at = start.map_or(self.text.len(), |start| start + left.len());
        if self.rest().strip_prefix('-').is_some_and(|rest| rest.starts_with(SPACE)) {
            text = text.trim_end_matches(SPACE);
            self.at += 2;
        }
        if !text.is_empty() {
            items.push(Item::Text(from..from + text.len()));
        }
        start
    }

    fn comment(&mut self, start: usize) -> Result<()> {
        let hint = format!("end it with */{}", self.language.right);
        let Some(length) = self.rest().find("*/") else {
            return Err(self.error(start, "this comment is never closed", hint));
        };
        self.at += length + 2;
        let has_space = self.rest().starts_with(SPACE);
        self.at += usize::from(has_space);
        if !self.at_close() || has_space != self.at_trimming_close() {
            return Err(self.error(self.at, "a comment must end right before its action does", hint));
        }
        self.close()
    }

    fn block_to_end(&mut self, start: usize) -> Result<Block> {
        match self.nested(Self::block)? {
            (block, Ending::End(_)) => Ok(block),
            (_, Ending::Else(at)) => {
                Err(self.error(at, "this `else` belongs to no `if`", "look for an `end` too many"))
            }
            (_, Ending::Text) => Err(self.never_ended(start)),
        }
    }

    fn never_ended(&self, start: usize) -> Problem {
        self.error(start, "this block has no `end`", "add one, here or to a block inside it")
    }

    fn branch(&mut self, keyword: Keyword, start: usize) -> Result<Item> {
        let outside = self.visible.len();
        let is_loop = usize::from(keyword == Keyword::Range);
        let pipeline = self.pipeline(start, 1 + is_loop)?;
        self.close()?;
        self.loops += is_loop;
        let (then, ending) = self.nested(Self::block)?;
        self.loops -= is_loop;
        let otherwise = match ending {
            Ending::Text => return Err(self.never_ended(start)),
            Ending::End(_) => Block::default(),
            Ending::Else(at) => {
                self.skip_space();
                if matches!((keyword, self.peek_word()), (Keyword::If, "if") | (Keyword::With, "with")) {
                    self.word();
                    let chained = self.nested(|parser| parser.branch(keyword, at))?;
                    Block { items: Box::new([chained]), range: at as u32..self.at as u32 }
                } else {
                    self.close()?;
                    self.block_to_end(start)?
                }
            }
        };
        self.visible.truncate(outside);
        Ok(Item::Branch(Box::new(Branch { keyword, pipeline, then, otherwise })))
    }

    fn template_name(&mut self) -> Result<SmolStr> {
        self.skip_space();
        if !self.rest().starts_with(['"', '`']) {
            return Err(self.error(
                self.at,
                "a template's name must be in quotes",
                "for a computed name, use `include`",
            ));
        }
        self.quoted()
    }

    fn call(&mut self, start: usize, defines: bool) -> Result<Item> {
        let name = self.template_name()?;
        self.skip_space();
        let argument = if self.at_close() && !defines { None } else { Some(Box::new(self.pipeline(start, 1)?)) };
        self.close()?;
        if defines {
            self.definition(name.clone(), start)?;
        }
        Ok(Item::Template { at: start as u32, name, argument })
    }

    fn definition(&mut self, name: SmolStr, start: usize) -> Result<()> {
        let visible = std::mem::replace(&mut self.visible, vec![0]);
        let loops = std::mem::take(&mut self.loops);
        let block = self.block_to_end(start)?;
        self.visible = visible;
        self.loops = loops;
        match self.definitions.iter().position(|(known, _)| *known == name) {
            None => self.definitions.push((name, block)),
            Some(index) if Template::is_blank(self.text, &self.definitions[index].1) => {
                self.definitions[index].1 = block
            }
            Some(_) if Template::is_blank(self.text, &block) => {}
            Some(_) => return Err(self.error(start, format!("this file defines {name} twice"), "remove one of them")),
        }
        Ok(())
    }

    fn variable(&mut self) -> Name {
        let start = self.at;
        self.at += 1;
        self.word();
        let name = &self.text[start..self.at];
        let known = self.names.iter().position(|known| *known == name);
        known.unwrap_or_else(|| {
            self.names.push(name);
            self.names.len() - 1
        }) as Name
    }

    /// The variables before `:=` or `=`, and whether it was `=`. Stays put if there are none.
    fn declarations(&mut self, most: usize) -> (Vec<Name>, bool) {
        let start = self.at;
        let mut variables = Vec::new();
        while variables.len() < most && self.rest().starts_with('$') {
            let variable = self.variable();
            self.skip_space();
            let assigns = self.eat("=");
            if assigns || self.eat(":=") {
                variables.push(variable);
                return (variables, assigns);
            }
            if !self.eat(",") {
                break;
            }
            variables.push(variable);
            self.skip_space();
        }
        self.at = start;
        (Vec::new(), false)
    }

    fn pipeline(&mut self, start: usize, most_variables: usize) -> Result<Pipeline> {
        self.skip_space();
        let (variables, assigns) = self.declarations(most_variables);
        self.visible.extend(&variables);
        let mut commands = Few::new();
        loop {
            self.skip_space();
            if self.at_close() || self.rest().starts_with(')') {
                break;
            }
            let command = self.command()?;
            let is_callable =
                matches!(command[0].operand, Operand::Function(_) | Operand::Variable(_) | Operand::Group(_));
            if !commands.is_empty() && !is_callable && command[0].fields.is_empty() {
                return Err(self.error(command[0].at as usize, "only a function can follow a `|`", "name one here"));
            }
            commands.push(command);
        }
        if commands.is_empty() {
            return Err(self.error(start, "a value is missing here", "write one, or remove the action"));
        }
        Ok(Pipeline { at: start as u32, variables: variables.into(), assigns, commands: boxed(commands) })
    }

    fn command(&mut self) -> Result<Box<[Term]>> {
        let mut terms = Few::new();
        loop {
            terms.push(self.term()?);
            let end = self.at;
            self.skip_space();
            if self.at_close() || self.rest().starts_with(')') || self.eat("|") {
                return Ok(boxed(terms));
            }
            if self.at == end {
                return Err(self.unexpected());
            }
        }
    }

    fn at_field(&self) -> bool {
        self.rest().strip_prefix('.').is_some_and(|rest| rest.starts_with(|c: char| c.is_alphabetic() || c == '_'))
    }

    fn term(&mut self) -> Result<Term> {
        let at = self.at as u32;
        let starts_with_field = self.at_field();
        let operand = if starts_with_field { Operand::Dot } else { self.operand()? };
        let mut fields = Few::new();
        if starts_with_field || matches!(operand, Operand::Variable(_) | Operand::Function(_) | Operand::Group(_)) {
            while self.at_field() {
                self.at += 1;
                fields.push(SmolStr::new(self.word()));
            }
        }
        if !fields.is_empty() && self.rest().starts_with('-') {
            return Err(self.error(self.at, "a field's name cannot hold a dash", r#"write index .Values "my-key""#));
        }
        Ok(Term { at, operand, fields: boxed(fields) })
    }

    fn operand(&mut self) -> Result<Operand> {
        let start = self.at;
        match self.rest().as_bytes() {
            [b'"' | b'`', ..] => self.quoted().map(Operand::Str),
            [b'\'', ..] => match self.quoted()?.parse::<char>() {
                Ok(c) => Ok(Operand::Int(c as i64)),
                Err(_) => Err(self.error(start, "single quotes hold one character", "use double quotes for text")),
            },
            [b'0'..=b'9' | b'+' | b'-', ..] | [b'.', b'0'..=b'9', ..] => {
                self.at += scan::number_length(self.rest());
                scan::number(&self.text[start..self.at])
                    .ok_or_else(|| self.error(start, "this is not a number that Go reads", "put text in quotes"))
            }
            [b'.', ..] => {
                self.at += 1;
                Ok(Operand::Dot)
            }
            [b'$', ..] => {
                let name = self.variable();
                if !self.visible.contains(&name) {
                    let message = format!("the variable {} is not defined here", self.names[name as usize]);
                    return Err(self.error(start, message, "a variable lasts until the `end` of its block"));
                }
                Ok(Operand::Variable(name))
            }
            [b'(', ..] => {
                self.at += 1;
                let pipeline = self.nested(|parser| parser.pipeline(start, 1))?;
                if !self.eat(")") {
                    return Err(self.error(start, "this parenthesis is never closed", "add a `)`"));
                }
                Ok(Operand::Group(Box::new(pipeline)))
            }
            _ => self.named(),
        }
    }

    fn named(&mut self) -> Result<Operand> {
        let start = self.at;
        match self.word() {
            "" => Err(self.unexpected()),
            "nil" => Ok(Operand::Nil),
            "true" => Ok(Operand::Bool(true)),
            "false" => Ok(Operand::Bool(false)),
            name => self.language.functions.get(name).map(|function| Operand::Function(function)).ok_or_else(|| {
                let hint = match nearest(name, self.language.functions.keys()).first() {
                    Some(near) => format!("did you mean {near}?"),
                    None => "a field starts with a dot, and text needs quotes".into(),
                };
                self.error(start, format!("there is no function {name}"), hint)
            }),
        }
    }

    fn quoted(&mut self) -> Result<SmolStr> {
        let start = self.at;
        let Some(length) = scan::quoted_length(self.rest()) else {
            return Err(self.error(start, "this quote is never closed", "add the closing quote"));
        };
        self.at += length;
        let quoted = &self.text[start..self.at];
        let special = if quoted.starts_with('`') { b'\r' } else { b'\\' };
        if memchr::memchr(special, quoted.as_bytes()).is_none() {
            return Ok(quoted[1..length - 1].into());
        }
        let text = scan::unquote(quoted).map(SmolStr::from);
        text.ok_or_else(|| self.error(start, "this text has an escape that Go does not know", "double the backslash"))
    }
}
