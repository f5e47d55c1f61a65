//! The type `aclitem`, and the privileges that objects are made with.

use pgsluice_catalog::records::{AclItem, Role};
use pgsluice_datum::Array;
use pgsluice_datum::prelude::*;
use pgsluice_format::read_at;

use super::names::{MAX_NAME_BYTES, is_space};
use super::{NONE, find, oid_datum, roles, when};

const BOOTSTRAP_SUPERUSER: Oid = Oid(10);

/// In the order of their bits.
const LETTERS: &str = "arwdDxtXUCTcsAm";
#[rustfmt::skip]
const NAMES: [&str; LETTERS.len()] = [
    "INSERT", "SELECT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "TRIGGER", "EXECUTE", "USAGE", "CREATE",
    "TEMPORARY", "CONNECT", "SET", "ALTER SYSTEM", "MAINTAIN",
];

fn letters_of(version: Version) -> &'static str {
    match version {
        _ if version <= Version::V14 => &LETTERS[..12],
        _ if !version.has_maintain_privilege() => &LETTERS[..14],
        _ => LETTERS,
    }
}

/// Without those that the cluster's version lacks.
pub(super) fn bits(env: &Env, letters: &str) -> u32 {
    letters
        .chars()
        .filter_map(|letter| letters_of(env.version()).find(letter))
        .map(|bit| 1 << bit)
        .sum()
}

pub(super) fn unrecognized(word: &str) -> Error {
    error!("22023", "unrecognized privilege type: \"{word}\"")
}

pub(super) fn words(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(|word| word.trim_matches(is_space))
}

/// The bit of a privilege's name, which must be among `letters`. `RULE` is no more, and has none.
pub(super) fn bit_named(env: &Env, letters: &str, name: &str) -> Option<u32> {
    let name = name.to_ascii_uppercase();
    if name == "RULE" && letters.contains('t') && env.version() < Version::V18 {
        return Some(0);
    }
    let bit = NAMES
        .iter()
        .position(|known| *known == if name == "TEMP" { "TEMPORARY" } else { &name })?;
    Some(1 << bit).filter(|bit| bits(env, letters) & bit != 0)
}

/// For a kind of object by its letter: what its owner may do, and what everyone may.
pub(super) fn rights(kind: u8) -> Option<(&'static str, &'static str)> {
    Some(match kind {
        b'c' => ("", ""),
        b'r' => ("arwdDxtm", ""),
        b's' => ("rwU", ""),
        b'd' => ("CTc", "Tc"),
        b'f' => ("X", "X"),
        b'l' | b'T' => ("U", "U"),
        b'L' => ("rw", ""),
        b'n' => ("UC", ""),
        b'p' => ("sA", ""),
        b't' => ("C", ""),
        b'F' | b'S' => ("U", ""),
        _ => return None,
    })
}

pub(super) fn default(env: &Env, kind: u8, owner: Oid) -> Result<Vec<AclItem>> {
    let unknown = || error!("XX000", "unrecognized object type abbreviation: {}", char::from(kind));
    let (owners, everyones) = rights(kind)
        .filter(|_| kind != b'p' || env.version() >= Version::V15)
        .ok_or_else(unknown)?;
    let item = |(grantee, letters)| AclItem {
        grantee,
        grantor: owner,
        privileges: bits(env, letters),
        grantable: 0,
    };
    Ok([(NONE, everyones), (owner, owners)]
        .into_iter()
        .map(item)
        .filter(|it| it.privileges != 0)
        .collect())
}

fn decode(env: &Env, datum: &Datum) -> Result<AclItem> {
    let bytes = datum.bytes()?;
    let word =
        |index: usize| read_at::<u32>(bytes, 4 * index, "an aclitem").map_err(Error::damaged);
    let (privileges, grantable) = match env.version().has_wide_privileges() {
        true => (word(2)?, word(3)?),
        false => (word(2)? & 0xFFFF, word(2)? >> 16),
    };
    Ok(AclItem { grantee: Oid(word(0)?), grantor: Oid(word(1)?), privileges, grantable })
}

fn encode(env: &Env, item: &AclItem) -> Datum {
    let mut words = vec![item.grantee.0, item.grantor.0];
    match env.version().has_wide_privileges() {
        true => words.extend([item.privileges, item.grantable]),
        false => words.push(item.privileges | item.grantable << 16),
    }
    Datum::Bytes(words.into_iter().flat_map(u32::to_le_bytes).collect())
}

fn to_array(env: &Env, items: &[AclItem]) -> Result<Array> {
    const ACLITEM: u32 = 1033;
    Ok(Array::list(env.ty(ACLITEM)?, items.iter().map(|it| encode(env, it)).collect()))
}

fn items(env: &Env, list: &Array) -> Result<Vec<AclItem>> {
    if list.dimensions.len() != 1 {
        return Err(error!("22023", "ACL arrays must be one-dimensional"));
    }
    if list.items.iter().any(Datum::is_null) {
        return Err(error!("22004", "ACL arrays must not contain null values"));
    }
    list.items.iter().map(|it| decode(env, it)).collect()
}

fn show(env: &Env, item: AclItem) -> Result<String> {
    let role = |oid: Oid| -> Result<String> {
        Ok(match find::<Role>(env, oid)?.map(|it| it.rolname) {
            Some(name) if name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') => {
                name
            }
            Some(name) => format!("\"{}\"", name.replace('"', "\"\"")),
            None => oid.to_string(),
        })
    };
    let mut letters = String::new();
    for (bit, letter) in LETTERS.char_indices() {
        letters.extend((item.privileges >> bit & 1 == 1).then_some(letter));
        letters += when(item.grantable >> bit & 1 == 1, "*");
    }
    Ok(format!(
        "{}={letters}/{}",
        when(item.grantee != NONE, &role(item.grantee)?),
        role(item.grantor)?
    ))
}

/// Takes a role's name, which may be empty, and the spaces around it.
fn take_name(rest: &mut &str) -> Result<String> {
    let (mut name, mut is_quoted) = (String::new(), false);
    *rest = rest.trim_start_matches(is_space);
    while let Some(character) = rest.chars().next() {
        let mut len = character.len_utf8();
        match character {
            '"' if is_quoted && rest.starts_with("\"\"") => {
                name.push('"');
                len = 2;
            }
            '"' => is_quoted = !is_quoted,
            '_' | '\u{80}'.. => name.push(character),
            _ if is_quoted || character.is_ascii_alphanumeric() => name.push(character),
            _ => break,
        }
        *rest = &rest[len..];
    }
    *rest = rest.trim_start_matches(is_space);
    if name.len() > MAX_NAME_BYTES { Err(error!("42622", "identifier too long")) } else { Ok(name) }
}

fn read(env: &Env, mut rest: &str) -> Result<AclItem> {
    let mut grantee = take_name(&mut rest)?;
    if !rest.starts_with('=') {
        if grantee != "group" && grantee != "user" {
            return Err(error!("22P02", "unrecognized key word: \"{grantee}\"")
                .with_hint("ACL key word must be \"group\" or \"user\"."));
        }
        grantee = take_name(&mut rest)?;
        if grantee.is_empty() {
            return Err(error!("22P02", "missing name")
                .with_hint("A name must follow the \"group\" or \"user\" key word."));
        }
    }
    rest = rest.strip_prefix('=').ok_or_else(|| error!("22P02", "missing \"=\" sign"))?;
    let end = rest.find(|it: char| !it.is_ascii_alphabetic() && it != '*').unwrap_or(rest.len());
    let (known, mut privileges, mut grantable, mut last) = (letters_of(env.version()), 0, 0, 0);
    for letter in rest[..end].chars() {
        match (letter, known.find(letter)) {
            ('*', _) => grantable |= last,
            (_, Some(bit)) => last = 1 << bit,
            ('R', _) if env.version() < Version::V18 => last = 0,
            _ => return Err(error!("22P02", "invalid mode character: must be one of \"{known}\"")),
        }
        privileges |= last;
    }
    let grantee = if grantee.is_empty() { NONE } else { roles::named(env, &grantee)? };
    rest = &rest[end..];
    let grantor = if let Some(after) = rest.strip_prefix('/') {
        rest = after;
        match take_name(&mut rest)?.as_str() {
            "" => return Err(error!("22P02", "a name must follow the \"/\" sign")),
            name => roles::named(env, name)?,
        }
    } else {
        env.host.warn(&format!("defaulting grantor to user ID {BOOTSTRAP_SUPERUSER}"));
        BOOTSTRAP_SUPERUSER
    };
    if !rest.chars().all(is_space) {
        return Err(error!("22P02", "extra garbage at the end of the ACL specification"));
    }
    Ok(AclItem { grantee, grantor, privileges, grantable })
}

fn explode(call: &Call<'_>, list: &Array) -> Result<Vec<Result<Datum>>> {
    let mut rows = Vec::new();
    for item in items(call, list)? {
        for (bit, name) in
            NAMES.into_iter().enumerate().filter(|(bit, _)| item.privileges >> bit & 1 == 1)
        {
            let is_grantable = Datum::Bool(item.grantable >> bit & 1 == 1);
            rows.push(call.row(vec![
                oid_datum(item.grantor),
                oid_datum(item.grantee),
                Datum::text(name),
                is_grantable,
            ]));
        }
    }
    Ok(rows)
}

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "aclitemin" (text: &str) => encode(call, &read(call, text)?);
        "aclitemout" (item: &Datum) => show(call, decode(call, item)?);
        "key:aclitem" (item: Datum) => item;
        "aclitem_eq" (left: &Datum, right: &Datum) => left == right;
        "acldefault_sql" (kind: u8, owner: Oid) => to_array(call, &default(call, kind, owner)?);
        "aclcontains" (list: Array, wanted: &Datum) => {
            let wanted = decode(call, wanted)?;
            items(call, &list)?.iter().any(|it| {
                AclItem { privileges: it.privileges & wanted.privileges, grantable: it.grantable & wanted.grantable, ..*it } == wanted
            })
        };
        "makeaclitem" (grantee: Oid, grantor: Oid, list: &str, is_grantable: bool) => {
            let mut privileges = 0;
            for word in words(list) {
                privileges |= bit_named(call, LETTERS, word).ok_or_else(|| unrecognized(word))?;
            }
            encode(call, &AclItem { grantee, grantor, privileges, grantable: if is_grantable { privileges } else { 0 } })
        };
    }
    set_kernels! { kernels, call;
        "aclexplode" (list: Array) => explode(call, &list)?;
    }
}
