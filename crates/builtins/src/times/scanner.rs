//! Takes text apart from its start.

pub(super) fn is_space(letter: char) -> bool {
    matches!(letter, ' ' | '\t'..='\r')
}

pub(super) fn is_digit(letter: char) -> bool {
    letter.is_ascii_digit()
}

/// It holds what is left.
#[derive(Clone, Copy)]
pub(super) struct Scanner<'a>(pub &'a str);

impl<'a> Scanner<'a> {
    pub fn is_done(self) -> bool {
        self.0.is_empty()
    }

    pub fn peek(self) -> Option<char> {
        self.0.chars().next()
    }

    pub fn sees(self, is_wanted: impl Fn(char) -> bool) -> bool {
        self.0.starts_with(is_wanted)
    }

    /// What was taken since it was `earlier`.
    pub fn since(self, earlier: Self) -> &'a str {
        &earlier.0[..earlier.0.len() - self.0.len()]
    }

    pub fn take_if(&mut self, is_wanted: impl Fn(char) -> bool) -> Option<char> {
        let letter = self.peek().filter(|letter| is_wanted(*letter))?;
        self.0 = &self.0[letter.len_utf8()..];
        Some(letter)
    }

    pub fn take_any(&mut self) -> Option<char> {
        self.take_if(|_| true)
    }

    pub fn take_while(&mut self, is_wanted: impl Fn(char) -> bool) -> &'a str {
        let start = *self;
        self.0 = self.0.trim_start_matches(is_wanted);
        self.since(start)
    }

    pub fn eat(&mut self, wanted: char) -> bool {
        self.take_if(|letter| letter == wanted).is_some()
    }

    pub fn eat_text(&mut self, wanted: &str) -> bool {
        self.0.strip_prefix(wanted).inspect(|rest| self.0 = rest).is_some()
    }

    pub fn eat_in_any_case(&mut self, wanted: &str) -> bool {
        let parts = self.0.split_at_checked(wanted.len());
        parts
            .filter(|(start, _)| start.eq_ignore_ascii_case(wanted))
            .inspect(|(_, rest)| self.0 = rest)
            .is_some()
    }

    /// Whether it was a minus.
    pub fn sign(&mut self) -> bool {
        self.take_if(|letter| matches!(letter, '+' | '-')) == Some('-')
    }

    /// A number too large for any field saturates.
    pub fn digits(&mut self) -> Option<i128> {
        let digits = self.take_while(is_digit);
        (!digits.is_empty()).then(|| digits.parse::<u64>().unwrap_or(u64::MAX).into())
    }

    /// After any spaces and a sign. Takes nothing if there are no digits.
    pub fn integer(&mut self) -> Option<i128> {
        let mut ahead = *self;
        ahead.take_while(is_space);
        let (is_negative, magnitude) = (ahead.sign(), ahead.digits()?);
        *self = ahead;
        Some(if is_negative { -magnitude } else { magnitude })
    }
}
