//! Order and equality of text, and who says what its letters are.

mod definition;
mod icu;
#[allow(unsafe_code)]
mod libc;

use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::{Arc, OnceLock};

use icu_collator::CollatorBorrowed;
use icu_locale_core::LanguageIdentifier;
use parking_lot::RwLock;
use pgsluice_base::Result;
use pgsluice_format::Oid;
use pgsluice_format::catalog::{DEFAULT_COLLATION, FIRST_USER_OID};
use rustc_hash::{FxHashMap, FxHashSet};

use self::definition::{Definition, Provider};
pub use self::libc::{CharacterClass, HostLocale};
use crate::forms::once;
use crate::{Definitions, Env, error};

pub const C_COLLATION: Oid = Oid(950);

/// Its row is read, and its locale loaded, when first needed.
pub struct Collation {
    pub oid: Oid,
    is_deterministic: bool,
    order: OnceLock<Doubted<Order>>,
    letters: OnceLock<Doubted<Letters>>,
}

/// With the warning that is due if a server might do otherwise.
struct Doubted<T>(T, Option<String>);

enum Order {
    Bytes,
    /// Of an encoding whose order is not Unicode's.
    StoredBytes,
    Libc(HostLocale),
    Icu(Box<CollatorBorrowed<'static>>),
}

/// The rules for letter case and for classes of characters.
#[derive(Clone)]
pub enum Letters {
    Ascii,
    Libc(Arc<HostLocale>),
    /// Of the built-in provider. Full mappings may give several characters for one.
    Unicode {
        is_full: bool,
    },
    Icu(LanguageIdentifier),
}

#[derive(Default)]
struct Opened(RwLock<FxHashMap<Oid, Arc<Collation>>>);

#[derive(Default)]
struct Warned(RwLock<FxHashSet<String>>);

impl<T> Doubted<T> {
    /// Warns once in a statement.
    fn get(&self, env: &Env) -> Result<&T> {
        if let Some(warning) = &self.1 {
            let warned = env.cached(|| Ok(Warned::default()))?;
            let is_known = warned.0.read().contains(warning);
            if !is_known && warned.0.write().insert(warning.clone()) {
                env.host.warn(warning);
            }
        }
        Ok(&self.0)
    }
}

impl Collation {
    pub(crate) fn open(env: &Env, oid: Oid) -> Result<Arc<Self>> {
        let opened = env.definitions.cached(|| Ok(Opened::default()))?;
        if let Some(known) = opened.0.read().get(&oid) {
            return Ok(known.clone());
        }
        let is_deterministic =
            oid < FIRST_USER_OID || Definition::read(&env.definitions, oid)?.is_deterministic;
        let (order, letters) = Default::default();
        let collation = Arc::new(Self { oid, is_deterministic, order, letters });
        Ok(opened.0.write().entry(oid).or_insert(collation).clone())
    }

    /// Only equal bytes are equal.
    pub fn is_deterministic(&self) -> bool {
        self.is_deterministic
    }

    /// Its order is that of the bytes in UTF-8, so a text is its own key. It may warn.
    pub fn is_bytewise(&self, env: &Env) -> bool {
        matches!(self.order(env), Ok(Order::Bytes))
    }

    pub fn compare(&self, env: &Env, a: &str, b: &str) -> Result<Ordering> {
        let order = match self.order(env)? {
            Order::Bytes => return Ok(a.cmp(b)),
            Order::StoredBytes => Ordering::Equal,
            Order::Libc(locale) => locale.compare(&stored(env, a)?, &stored(env, b)?),
            Order::Icu(collator) => collator.compare(a, b),
        };
        if order.is_ne() || !self.is_deterministic {
            return Ok(order);
        }
        Ok(stored(env, a)?.cmp(&stored(env, b)?))
    }

    /// Appends bytes whose order and equality are those of [`Self::compare`].
    pub fn write_key(&self, env: &Env, text: &str, out: &mut Vec<u8>) -> Result<()> {
        // No library puts a zero into a key, so one can end it.
        match self.order(env)? {
            Order::Bytes | Order::StoredBytes => {}
            Order::Libc(locale) => {
                locale.write_key(&stored(env, text)?, out);
                out.push(0);
            }
            Order::Icu(collator) => {
                let Ok(()) = collator.write_sort_key_to(text, out);
                out.push(0);
            }
        }
        if self.is_deterministic {
            out.extend_from_slice(&stored(env, text)?);
        }
        Ok(())
    }

    /// It may warn.
    pub fn letters(&self, env: &Env) -> Result<&Letters> {
        once(&self.letters, || load_letters(&Definition::read(&env.definitions, self.oid)?))?
            .get(env)
    }

    fn order(&self, env: &Env) -> Result<&Order> {
        once(&self.order, || {
            if self.oid == DEFAULT_COLLATION && env.definitions.catalog.database.sorts_bytewise {
                return Ok(Doubted(byte_order(env), None));
            }
            load_order(env, &Definition::read(&env.definitions, self.oid)?)
        })?
        .get(env)
    }
}

impl Definitions {
    /// The order of stored texts, if it is known to be that of the server's indexes: the C library must
    /// have the locale, at the version that the server recorded.
    pub fn exact_collator(
        &self,
        collation: Oid,
    ) -> Option<impl Fn(&[u8], &[u8]) -> Ordering + Send + Sync + use<>> {
        let Definition { provider, order, version, .. } = Definition::read(self, collation).ok()?;
        let locale = HostLocale::for_order(&order).filter(|_| {
            matches!(provider, Provider::Libc) && version == Some(libc::version().to_string())
        })?;
        Some(move |a: &[u8], b: &[u8]| locale.compare(a, b).then_with(|| a.cmp(b)))
    }
}

fn byte_order(env: &Env) -> Order {
    let encoding = env.definitions.catalog.encoding;
    if encoding.is_passed_on() || encoding.name() == "LATIN1" {
        Order::Bytes
    } else {
        Order::StoredBytes
    }
}

fn stored<'a>(env: &Env, text: &'a str) -> Result<Cow<'a, [u8]>> {
    let encoding = env.definitions.catalog.encoding;
    if encoding.is_passed_on() || text.is_ascii() {
        return Ok(text.as_bytes().into());
    }
    encoding.encode(text).map(Cow::Owned).ok_or_else(|| {
        error!("22P05", "a character has no equivalent in encoding \"{}\"", encoding.name())
    })
}

fn is_c(locale: &str) -> bool {
    matches!(locale, "C" | "POSIX")
}

fn load_order(env: &Env, definition: &Definition) -> Result<Doubted<Order>> {
    let Definition { provider, order: locale, version, .. } = definition;
    Ok(match provider {
        Provider::BuiltIn => Doubted(byte_order(env), None),
        Provider::Icu => Doubted(Order::Icu(icu::collator(definition)?.into()), None),
        Provider::Libc if is_c(locale) || locale.starts_with("C.") => {
            Doubted(byte_order(env), None)
        }
        Provider::Libc => match HostLocale::for_order(locale) {
            None => Doubted(
                byte_order(env),
                Some(format!(
                    "this machine lacks the locale \"{locale}\", so text is ordered by its bytes"
                )),
            ),
            Some(loaded) => {
                let ours = libc::version();
                let theirs = version.as_ref().filter(|theirs| **theirs != ours);
                let warning = theirs.map(|theirs| {
                    format!(
                        "the locale \"{locale}\" had version {theirs} on the server and has {ours} \
                         on this machine, so the order of text may differ"
                    )
                });
                Doubted(Order::Libc(loaded), warning)
            }
        },
    })
}

fn load_letters(definition: &Definition) -> Result<Doubted<Letters>> {
    let locale = &definition.letters;
    let letters = match definition.provider {
        Provider::Icu => Letters::Icu(icu::language(locale)?),
        _ if is_c(locale) => Letters::Ascii,
        Provider::BuiltIn => Letters::Unicode { is_full: locale == "PG_UNICODE_FAST" },
        Provider::Libc => match HostLocale::for_letters(locale) {
            Some(loaded) => Letters::Libc(loaded.into()),
            None => {
                let warning = format!(
                    "this machine lacks the locale \"{locale}\", so letter case and classes of \
                     characters are Unicode's"
                );
                return Ok(Doubted(Letters::Unicode { is_full: false }, Some(warning)));
            }
        },
    };
    Ok(Doubted(letters, None))
}
