//! The templates of `to_char` and `to_number`.

use std::sync::Arc;

use pgsluice_datum::prelude::*;

/// It keeps the items, and the text that they give, far below the limit of a value.
const MAX_TEMPLATE_BYTES: usize = 1 << 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Item {
    Literal(char),
    Nine,
    Zero,
    Point,
    Separator,
    Currency,
    /// `S`, which clings to the digits.
    AnchoredSign,
    Minus,
    Plus,
    Sign,
    Brackets,
    Roman {
        is_upper: bool,
    },
    Ordinal {
        is_upper: bool,
    },
    Shift,
    Exponent,
    FillMode,
    Blank,
    Ignored,
}

use Item::*;

/// They are taken in upper case or in lower, and not mixed.
fn keyword(text: &str) -> Option<(Item, &str)> {
    let is_upper = text.starts_with(|it: char| it.is_ascii_uppercase());
    let keywords = [
        ("9", Nine),
        ("0", Zero),
        (".", Point),
        ("D", Point),
        (",", Separator),
        ("G", Separator),
        ("L", Currency),
        ("MI", Minus),
        ("PL", Plus),
        ("SG", Sign),
        ("SP", Ignored),
        ("S", AnchoredSign),
        ("PR", Brackets),
        ("RN", Roman { is_upper }),
        ("TH", Ordinal { is_upper }),
        ("V", Shift),
        ("EEEE", Exponent),
        ("FM", FillMode),
        ("B", Blank),
        ("C", Ignored),
    ];
    keywords.into_iter().find_map(|(word, item)| {
        let (start, rest) = text.split_at_checked(word.len())?;
        let is_one_case = start == word || !start.contains(|it: char| it.is_ascii_uppercase());
        (start.eq_ignore_ascii_case(word) && is_one_case).then_some((item, rest))
    })
}

#[derive(Default)]
pub(super) struct Template {
    pub items: Vec<Item>,
    /// The counts of digits before the point, after it, and after `V`.
    pub whole_digits: usize,
    pub places: usize,
    pub shift: usize,
    /// How many digits come before the first `0` of the whole part.
    pub first_zero: Option<usize>,
    /// How many digits come up to the last `0`.
    pub zeros_end: usize,
    /// How many digits come before an `S` in the whole part.
    pub digits_before_sign: Option<usize>,
    /// The distinct keywords.
    seen: Vec<Item>,
}

impl Template {
    pub fn of(call: &Call<'_>, text: &Datum) -> Result<Arc<Self>> {
        call.memo(std::slice::from_ref(text), || Self::parse(text.str()?))
    }

    fn parse(mut rest: &str) -> Result<Self> {
        if rest.len() > MAX_TEMPLATE_BYTES {
            return Err(error!("54000", "the template is longer than {MAX_TEMPLATE_BYTES} bytes"));
        }
        let (mut template, mut is_quoted) = (Self::default(), false);
        while let Some(first) = rest.chars().next() {
            if let Some((item, after)) = keyword(rest).filter(|_| !is_quoted) {
                template.add(item).map_err(|fault| error!("42601", "{fault}"))?;
                rest = after;
                continue;
            }
            rest = &rest[first.len_utf8()..];
            match (first, rest.chars().next()) {
                ('"', _) => is_quoted = !is_quoted,
                ('\\', Some(escaped)) if is_quoted || escaped == '"' => {
                    template.items.push(Literal(escaped));
                    rest = &rest[escaped.len_utf8()..];
                }
                _ => template.items.push(Literal(first)),
            }
        }
        Ok(template)
    }

    pub fn has(&self, item: Item) -> bool {
        self.seen.contains(&item)
    }

    pub fn has_any(&self, items: &[Item]) -> bool {
        items.iter().any(|item| self.has(*item))
    }

    pub fn is_roman(&self) -> bool {
        self.seen.iter().any(|it| matches!(it, Roman { .. }))
    }

    fn conflict(&self, item: Item) -> Option<&'static str> {
        let has_sign = self.has_any(&[AnchoredSign, Minus, Plus, Sign, Brackets]);
        Some(match item {
            Exponent if self.has(Exponent) => "cannot use \"EEEE\" twice",
            _ if self.has(Exponent) => "\"EEEE\" must be the last pattern used",
            Nine if self.has(Brackets) => "\"9\" must be ahead of \"PR\"",
            Zero if self.has(Brackets) => "\"0\" must be ahead of \"PR\"",
            Point if self.has(Point) => "multiple decimal points",
            Point | Shift if self.has(if item == Point { Shift } else { Point }) => {
                "cannot use \"V\" and decimal point together"
            }
            AnchoredSign if self.has(AnchoredSign) => "cannot use \"S\" twice",
            AnchoredSign if has_sign => "cannot use \"S\" and \"PL\"/\"MI\"/\"SG\"/\"PR\" together",
            Minus if self.has(AnchoredSign) => "cannot use \"S\" and \"MI\" together",
            Plus if self.has(AnchoredSign) => "cannot use \"S\" and \"PL\" together",
            Sign if self.has(AnchoredSign) => "cannot use \"S\" and \"SG\" together",
            Brackets if self.has_any(&[AnchoredSign, Minus, Plus, Sign]) => {
                "cannot use \"PR\" and \"S\"/\"PL\"/\"MI\"/\"SG\" together"
            }
            Roman { .. } if self.is_roman() => "cannot use \"RN\" twice",
            Exponent if has_sign || self.is_roman() || self.has_any(&[Blank, FillMode, Shift]) => {
                "\"EEEE\" is incompatible with other formats"
            }
            _ => return None,
        })
    }

    fn add(&mut self, item: Item) -> std::result::Result<(), &'static str> {
        self.conflict(item).map_or(Ok(()), Err)?;
        let is_fraction = self.has(Point);
        match item {
            Nine if self.has(Shift) => self.shift += 1,
            Nine | Zero if is_fraction => self.places += 1,
            Nine | Zero => self.whole_digits += 1,
            AnchoredSign if !is_fraction => self.digits_before_sign = Some(self.whole_digits),
            Blank if self.whole_digits + self.places > 0 => return Ok(()),
            _ => {}
        }
        if item == Zero {
            self.first_zero = self.first_zero.or((!is_fraction).then(|| self.whole_digits - 1));
            self.zeros_end = self.whole_digits + self.places;
        }
        self.items.push(item);
        self.seen.extend((!self.has(item)).then_some(item));
        let shapes_digits = [Zero, Point, Blank, Shift, AnchoredSign, Minus, Plus, Sign, Brackets];
        if self.is_roman() && self.has_any(&shapes_digits) {
            return Err("\"RN\" is incompatible with other formats");
        }
        Ok(())
    }
}

pub(super) const MAX_ROMAN_LETTERS: usize = 15;

pub(super) const NUMERALS: [(&str, i32); 13] = [
    ("M", 1000),
    ("CM", 900),
    ("D", 500),
    ("CD", 400),
    ("C", 100),
    ("XC", 90),
    ("L", 50),
    ("XL", 40),
    ("X", 10),
    ("IX", 9),
    ("V", 5),
    ("IV", 4),
    ("I", 1),
];

pub(super) fn roman(number: i32) -> Option<String> {
    let mut rest = Some(number).filter(|it| (1..4000).contains(it))?;
    Some(
        NUMERALS
            .map(|(letters, value)| {
                let count = rest / value;
                rest %= value;
                letters.repeat(count as usize)
            })
            .concat(),
    )
}
