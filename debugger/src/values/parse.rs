//! The expressions of `print`, `watch` and conditions: C's, without calls and side effects.

use anyhow::{Context, Result, bail, ensure};
use forebode_engine::program::declarations::TypeRef;

use super::{Number, Types};

/// From the loosest to the tightest. `a@n` is the `n` values that start at `a`.
const PRECEDENCE: [&[&str]; 11] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["@"],
    &["+", "-"],
    &["*", "/", "%"],
];
const PAIRS: [&str; 11] = ["->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "++", "--"];
/// This bounds the depth of the tree, and so the stack that it takes.
const MAX_TOKENS: usize = 400;

#[derive(Clone, Debug)]
pub enum Expression {
    Number(Number),
    Name(String),
    /// `$3`, or `$` for the last.
    Printed(Option<usize>),
    Member(Box<Expression>, String),
    Index(Box<Expression>, Box<Expression>),
    Unary(char, Box<Expression>),
    Binary(&'static str, Box<Expression>, Box<Expression>),
    Cast(TypeRef, Box<Expression>),
}

impl Expression {
    pub fn parse(text: &str, types: &Types) -> Result<Expression> {
        let tokens = tokens(text)?;
        let mut parser = Parser { rest: &tokens, types };
        let expression = parser.binary(0)?;
        match parser.rest {
            [] => Ok(expression),
            ["=" | "++" | "--", ..] => bail!("a replay cannot be changed"),
            ["(", ..] => bail!("functions cannot be called in a replay"),
            [token, ..] => bail!("`{token}` is not expected here"),
        }
    }
}

fn is_word(token: &str) -> bool {
    token.starts_with(|first: char| first.is_alphabetic() || first == '_' || first == ':')
}

fn tokens(text: &str) -> Result<Vec<&str>> {
    let (mut tokens, mut rest) = (Vec::new(), text.trim());
    while let Some(first) = rest.chars().next() {
        // In Rust's `pair.0.1`, the digits are members.
        let is_number = first.is_ascii_digit() && tokens.last() != Some(&".");
        let goes_on = |next: char| {
            next.is_alphanumeric() || "_:$".contains(next) || (is_number && next == '.')
        };
        let length = match first {
            '\'' => {
                let opening = if rest[1..].starts_with("\\'") { 3 } else { 1 };
                opening + rest[opening..].find('\'').context("a `'` is missing")? + 1
            }
            _ if goes_on(first) => rest.find(|next| !goes_on(next)).unwrap_or(rest.len()),
            _ if PAIRS.iter().any(|pair| rest.starts_with(pair)) => 2,
            _ => first.len_utf8(),
        };
        tokens.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    ensure!(tokens.len() <= MAX_TOKENS, "the expression is too long");
    Ok(tokens)
}

struct Parser<'p> {
    rest: &'p [&'p str],
    types: &'p Types,
}

impl<'p> Parser<'p> {
    fn next(&mut self) -> Result<&'p str> {
        self.rest.split_off_first().copied().context("the expression ends too soon")
    }

    fn take(&mut self, token: &str) -> bool {
        self.rest.first() == Some(&token) && self.next().is_ok()
    }

    fn closed_by(&mut self, bracket: &str) -> Result<Expression> {
        let inner = self.binary(0)?;
        ensure!(self.take(bracket), "a `{bracket}` is missing");
        Ok(inner)
    }

    fn binary(&mut self, loosest: usize) -> Result<Expression> {
        let mut left = self.unary()?;
        while let Some((level, operator)) = self.operator().filter(|found| found.0 >= loosest) {
            self.next()?;
            left = Expression::Binary(operator, left.into(), self.binary(level + 1)?.into());
        }
        Ok(left)
    }

    fn operator(&self) -> Option<(usize, &'static str)> {
        let next = self.rest.first()?;
        let mut levels = PRECEDENCE.iter().enumerate();
        levels.find_map(|(level, all)| Some((level, *all.iter().find(|own| *own == next)?)))
    }

    fn unary(&mut self) -> Result<Expression> {
        if let Some(operator) = "*&-!~".chars().find(|sign| self.take(&sign.to_string())) {
            return Ok(Expression::Unary(operator, self.unary()?.into()));
        }
        if let Some(ty) = self.cast()? {
            return Ok(Expression::Cast(ty, self.unary()?.into()));
        }
        let mut expression = self.primary()?;
        loop {
            expression = if self.take(".") || self.take("->") {
                Expression::Member(expression.into(), self.next()?.to_owned())
            } else if self.take("[") {
                Expression::Index(expression.into(), self.closed_by("]")?.into())
            } else {
                return Ok(expression);
            };
        }
    }

    /// A name in brackets is a cast only if an operand follows, as it may name a variable too.
    fn cast(&mut self) -> Result<Option<TypeRef>> {
        let ["(", inside @ ..] = self.rest else { return Ok(None) };
        let words = inside.iter().take_while(|token| is_word(token)).count();
        let stars = inside[words..].iter().take_while(|&&token| token == "*").count();
        let [")", rest @ ..] = &inside[words + stars..] else { return Ok(None) };
        let is_qualifier = |word: &&str| matches!(*word, "const" | "volatile");
        let name: Vec<&str> =
            inside[..words].iter().copied().filter(|w| !is_qualifier(w)).collect();
        let name = name.join(" ");
        let is_followed =
            rest.first().is_some_and(|next| !["->", ">", ".", "[", "]", ")"].contains(next));
        let ty = match self.types.named(&name) {
            None if words > 1 || (words == 1 && stars > 0) => bail!("there is no type `{name}`"),
            Some(ty) if is_followed => ty,
            _ => return Ok(None),
        };
        self.rest = rest;
        Ok(Some((0..stars).fold(ty, |ty, _| self.types.pointer_to(ty))))
    }

    fn primary(&mut self) -> Result<Expression> {
        let integer = |number| Expression::Number(Number::Integer(number));
        let token = self.next()?;
        let unreadable = || format!("`{token}` is not expected here");
        Ok(match token {
            "(" => self.closed_by(")")?,
            "NULL" | "nullptr" | "false" => integer(0),
            "true" => integer(1),
            "sizeof" => bail!("`sizeof` is not supported"),
            "$" => Expression::Printed(None),
            _ if is_word(token) => Expression::Name(token.to_owned()),
            _ => match token.strip_prefix('$') {
                Some(number) => {
                    Expression::Printed(Some(number.parse().ok().with_context(unreadable)?))
                }
                None => Expression::Number(literal(token).with_context(unreadable)?),
            },
        })
    }
}

fn literal(token: &str) -> Option<Number> {
    if let Some(quoted) = token.strip_prefix('\'') {
        let letter = match quoted.strip_suffix('\'')? {
            "\\n" => '\n',
            "\\r" => '\r',
            "\\t" => '\t',
            "\\0" => '\0',
            "\\\\" => '\\',
            "\\'" => '\'',
            plain => plain.parse().ok()?,
        };
        return Some(Number::Integer(u32::from(letter).into()));
    }
    let digits = token.trim_end_matches(['u', 'U', 'l', 'L']);
    let (digits, radix) = match digits.split_at_checked(2) {
        Some(("0x" | "0X", rest)) => (rest, 16),
        Some(("0b" | "0B", rest)) => (rest, 2),
        _ if digits.contains(['.', 'e']) => return digits.parse().ok().map(Number::Float),
        _ => (digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    u64::from_str_radix(digits, radix).ok().map(|number| Number::Integer(number.into()))
}
