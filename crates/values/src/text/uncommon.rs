//! The types that are known by their output functions.

use pgsluice_format::{Oid, Reader};

use super::{append_format, binary, float, jsonpath, tsquery};
use crate::stored::{self, postgis, scalar};
use crate::{Encoding, Result, Uncommon};

pub(super) fn write(ty: &Uncommon, bytes: &[u8], encoding: Encoding, out: &mut Vec<u8>) -> Result {
    match ty {
        Uncommon::TsQuery => tsquery::write(bytes, encoding, out)?,
        Uncommon::JsonPath { version, brackets_all } => {
            jsonpath::write(bytes, (*version, *brackets_all), encoding, out)?
        }
        Uncommon::Ltree => {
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
        Uncommon::Geometry { .. } => {
            let (mut binary, start) = (Vec::new(), out.len());
            postgis::write(bytes, postgis::Dialect::Extended, &mut binary)?;
            binary::hex(&binary, out);
            out[start..].make_ascii_uppercase();
        }
        Uncommon::Cube => cube(bytes, out)?,
        Uncommon::HalfVector => float::list(stored::half_vector(bytes)?, ["[", "]"], out),
        Uncommon::SparseVector => {
            let mut reader = Reader::new(bytes, "a sparsevec");
            let (len, count, _unused): (u32, u32, u32) =
                (reader.read()?, reader.read()?, reader.read()?);
            let places = reader.take(count as usize * 4)?.as_chunks().0;
            out.push(b'{');
            for (index, place) in places.iter().enumerate() {
                out.extend((index > 0).then_some(b','));
                append_format(out, format_args!("{}:", u64::from(u32::from_le_bytes(*place)) + 1));
                float::write(reader.read::<f32>()?, out);
            }
            append_format(out, format_args!("}}/{len}"));
        }
        Uncommon::Snapshot => {
            let mut reader = Reader::new(bytes, "a snapshot");
            let (count, first, end): (u32, u64, u64) =
                (reader.read()?, reader.read()?, reader.read()?);
            append_format(out, format_args!("{first}:{end}:"));
            for index in 0..count {
                out.extend((index > 0).then_some(b','));
                append_format(out, format_args!("{}", reader.read::<u64>()?));
            }
        }
        Uncommon::AclItem(roles) => {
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
        Uncommon::Reference(names) => {
            let oid: Oid = scalar(bytes)?;
            match names.get(&oid) {
                Some(name) => out.extend(name),
                None => append_format(out, format_args!("{oid}")),
            }
        }
    }
    Ok(())
}

/// One corner or two. Equal ones are shown as one.
fn cube(bytes: &[u8], out: &mut Vec<u8>) -> Result {
    const IS_POINT: u32 = 1 << 31;
    let mut reader = Reader::new(bytes, "a cube");
    let header: u32 = reader.read()?;
    let mut corners = Vec::new();
    for _ in 0..if header & IS_POINT == 0 { 2 } else { 1 } {
        let numbers = reader.take((header & !IS_POINT) as usize * 8)?.as_chunks().0;
        corners.push(Vec::from_iter(numbers.iter().copied().map(f64::from_le_bytes)));
    }
    corners.dedup();
    for (index, corner) in corners.iter().enumerate() {
        out.extend(if index > 0 { &b",("[..] } else { b"(" });
        for (index, number) in corner.iter().enumerate() {
            out.extend(if index > 0 { &b", "[..] } else { b"" });
            float::write(*number, out);
        }
        out.push(b')');
    }
    Ok(())
}
