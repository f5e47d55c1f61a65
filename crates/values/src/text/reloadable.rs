//! The types that only a dump knows.

use pgsluice_format::{Oid, Reader};

use super::{append_format, jsonpath, tsquery};
use crate::stored::scalar;
use crate::{Encoding, Reloadable, Result};

pub(super) fn write(
    ty: &Reloadable,
    bytes: &[u8],
    encoding: Encoding,
    out: &mut Vec<u8>,
) -> Result {
    match ty {
        Reloadable::TsQuery => tsquery::write(bytes, encoding, out)?,
        Reloadable::JsonPath => jsonpath::write(bytes, encoding, out)?,
        Reloadable::Ltree => {
            let mut reader = Reader::new(bytes, "an ltree");
            let (count, _padding): (u16, u16) = (reader.read()?, reader.read()?);
            let mut labels = Reader::new(reader.rest(), "an ltree");
            for index in 0..count {
                out.extend((index > 0).then_some(b'.'));
                labels.align(8);
                let len = labels.read::<u16>()?;
                encoding.convert(labels.take(len.into())?, out)?;
            }
        }
        Reloadable::Snapshot => {
            let mut reader = Reader::new(bytes, "a snapshot");
            let (count, first, end): (u32, u64, u64) =
                (reader.read()?, reader.read()?, reader.read()?);
            append_format(out, format_args!("{first}:{end}:"));
            for index in 0..count {
                out.extend((index > 0).then_some(b','));
                append_format(out, format_args!("{}", reader.read::<u64>()?));
            }
        }
        Reloadable::AclItem(roles) => {
            let mut reader = Reader::new(bytes, "an aclitem");
            let (grantee, grantor): (Oid, Oid) = (reader.read()?, reader.read()?);
            // The upper half says which may be granted on, and grew with the lower.
            let (held, grantable) = reader.rest().split_at(reader.rest().len() / 2);
            let has = |half: &[u8], bit: usize| {
                half.get(bit / 8).is_some_and(|byte| byte >> (bit % 8) & 1 == 1)
            };
            let role =
                |oid: Oid| roles.get(&oid).cloned().unwrap_or_else(|| oid.to_string().into());
            out.extend(if grantee == Oid(0) { Vec::new() } else { role(grantee) });
            out.push(b'=');
            for (bit, letter) in
                b"arwdDxtXUCTcsAm".iter().enumerate().filter(|(bit, _)| has(held, *bit))
            {
                out.extend([*letter].into_iter().chain(has(grantable, bit).then_some(b'*')));
            }
            out.push(b'/');
            out.extend(role(grantor));
        }
        Reloadable::Reference(names) => {
            let oid: Oid = scalar(bytes)?;
            match names.get(&oid) {
                Some(name) => out.extend(name),
                None => append_format(out, format_args!("{oid}")),
            }
        }
    }
    Ok(())
}
