//! `inet` and `cidr`.

mod notation;

use pgsluice_datum::prelude::*;
use pgsluice_datum::{Argument, Returned};

use super::invalid_input;

/// As they are stored and sent.
const IPV4: u8 = 2;
const IPV6: u8 = 3;

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "inet_in" (text: &str) => notation::parse(text, false).ok_or_else(|| invalid_input("inet", text));
        "cidr_in" (text: &str) => {
            let it = notation::parse(text, true).ok_or_else(|| invalid_input("cidr", text))?;
            (it == it.network()).then_some(it).ok_or_else(|| error!("22P02", "invalid cidr value: \"{text}\""))
        };
        "inet_recv" (bytes: &[u8]) => receive(bytes).ok_or_else(|| error!("22P03", "invalid external \"inet\" value"));
        "cidr_recv" (bytes: &[u8]) =>
            receive(bytes).filter(|it| *it == it.network()).ok_or_else(|| error!("22P03", "invalid external \"cidr\" value"));
        "inet_send" (it: Inet) => [vec![it.family(), it.prefix, 0, it.width / 8], it.octets()].concat();
        "cidr_send" (it: Inet) => [vec![it.family(), it.prefix, 1, it.width / 8], it.octets()].concat();
        "key:inet" | "key:cidr" (it: Inet) => it.key();
        "network_cmp" (a: Inet, b: Inet) => a.compare(b);
        "network_smaller" (a: Inet, b: Inet) => if a.compare(b) < 0 { a } else { b };
        "network_larger" (a: Inet, b: Inet) => if a.compare(b) > 0 { a } else { b };
        "network_sub" (a: Inet, b: Inet) => a.prefix > b.prefix && a.overlaps(b);
        "network_subeq" (a: Inet, b: Inet) => a.prefix >= b.prefix && a.overlaps(b);
        "network_sup" (a: Inet, b: Inet) => a.prefix < b.prefix && a.overlaps(b);
        "network_supeq" (a: Inet, b: Inet) => a.prefix <= b.prefix && a.overlaps(b);
        "network_overlap" (a: Inet, b: Inet) => a.overlaps(b);

        "network_host" (it: Inet) => it.host(it.address).show(call, type_oid::INET);
        "network_show" (it: Inet) => it.show(call, type_oid::CIDR);
        "inet_abbrev" (it: Inet) => it.show(call, type_oid::INET);
        "cidr_abbrev" (it: Inet) => notation::abbreviate(it);
        "network_masklen" (it: Inet) => i32::from(it.prefix);
        "network_family" (it: Inet) => if it.family() == IPV4 { 4 } else { 6 };
        "network_network" | "inet_to_cidr" (it: Inet) => it.network();
        "network_broadcast" (it: Inet) => Inet { address: it.address | it.host_mask(), ..it };
        "network_netmask" (it: Inet) => it.host(it.all_ones() ^ it.host_mask());
        "network_hostmask" (it: Inet) => it.host(it.host_mask());
        "inet_set_masklen" (it: Inet, prefix: i32) => it.with_prefix(prefix);
        "cidr_set_masklen" (it: Inet, prefix: i32) => it.with_prefix(prefix)?.network();
        "inet_same_family" (a: Inet, b: Inet) => a.width == b.width;
        "inet_merge" (a: Inet, b: Inet) => {
            a.check_family(b, "cannot merge addresses from different families")?;
            Inet { prefix: a.common_bits(b).min(a.prefix).min(b.prefix), ..a }.network()
        };
        "inetnot" (it: Inet) => Inet { address: it.address ^ it.all_ones(), ..it };
        "inetand" (a: Inet, b: Inet) => {
            a.check_family(b, "cannot AND inet values of different sizes")?;
            Inet { address: a.address & b.address, prefix: a.prefix.max(b.prefix), ..a }
        };
        "inetor" (a: Inet, b: Inet) => {
            a.check_family(b, "cannot OR inet values of different sizes")?;
            Inet { address: a.address | b.address, prefix: a.prefix.max(b.prefix), ..a }
        };
        "inetpl" (it: Inet, offset: i64) => it.plus(offset);
        "inetmi_int8" (it: Inet, offset: i64) => it.plus(offset.wrapping_neg());
        "inetmi" (a: Inet, b: Inet) => {
            a.check_family(b, "cannot subtract inet values of different sizes")?;
            i64::try_from(a.address.wrapping_sub(b.address) as i128).map_err(|_| out_of_range())
        };
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Inet {
    address: u128,
    /// Both in bits.
    width: u8,
    prefix: u8,
}

fn out_of_range() -> Error {
    error!("22003", "result is out of range")
}

fn receive(bytes: &[u8]) -> Option<Inet> {
    let ([family, prefix, _, len], octets) = bytes.split_first_chunk()?;
    Inet::new(octets, *prefix).filter(|it| it.family() == *family && it.width / 8 == *len)
}

impl Argument<'_> for Inet {
    fn read(_: &Call<'_>, datum: &Datum) -> Result<Self> {
        let parts = datum.bytes()?.split_first_chunk();
        let it = parts.and_then(|([_, prefix], octets)| Self::new(octets, *prefix));
        it.ok_or_else(|| Error::damaged("a network address is invalid"))
    }
}

impl Returned for Inet {
    fn give(self, _: &Call<'_>) -> Result<Datum> {
        Ok(Datum::Bytes([vec![self.family(), self.prefix], self.octets()].concat().into()))
    }
}

impl Inet {
    fn new(octets: &[u8], prefix: u8) -> Option<Self> {
        let width = matches!(octets.len(), 4 | 16).then(|| 8 * octets.len() as u8)?;
        let address = octets.iter().fold(0, |address, octet| address << 8 | u128::from(*octet));
        (prefix <= width).then_some(Self { address, width, prefix })
    }

    fn family(self) -> u8 {
        if self.width == 32 { IPV4 } else { IPV6 }
    }

    fn octets(self) -> Vec<u8> {
        self.address.to_be_bytes()[usize::from(16 - self.width / 8)..].to_vec()
    }

    fn show(self, call: &Call<'_>, ty: u32) -> Result<String> {
        call.output(&call.ty(ty)?, &self.give(call)?)
    }

    fn all_ones(self) -> u128 {
        u128::MAX >> (128 - self.width)
    }

    fn host_mask(self) -> u128 {
        self.all_ones().unbounded_shr(self.prefix.into())
    }

    fn network(self) -> Self {
        Self { address: self.address & !self.host_mask(), ..self }
    }

    /// Of the same family.
    fn host(self, address: u128) -> Self {
        Self { address, prefix: self.width, ..self }
    }

    fn with_prefix(self, bits: i32) -> Result<Self> {
        let prefix = if bits == -1 { Some(self.width) } else { u8::try_from(bits).ok() };
        let prefix = prefix.filter(|prefix| *prefix <= self.width);
        Ok(Self {
            prefix: prefix.ok_or_else(|| error!("22023", "invalid mask length: {bits}"))?,
            ..self
        })
    }

    fn check_family(self, other: Self, message: &str) -> Result<()> {
        if self.width == other.width { Ok(()) } else { Err(error!("22023", "{message}")) }
    }

    fn common_bits(self, other: Self) -> u8 {
        (self.address ^ other.address).leading_zeros() as u8 - (128 - self.width)
    }

    fn overlaps(self, other: Self) -> bool {
        self.width == other.width && self.common_bits(other) >= self.prefix.min(other.prefix)
    }

    fn plus(self, offset: i64) -> Result<Self> {
        let address = self.address.checked_add_signed(offset.into());
        let address = address.filter(|it| *it <= self.all_ones()).ok_or_else(out_of_range)?;
        Ok(Self { address, ..self })
    }

    fn key(self) -> Vec<u8> {
        [vec![self.family()], self.network().octets(), vec![self.prefix], self.octets()].concat()
    }

    /// The order of the keys, with the magnitude that PostgreSQL gives.
    fn compare(self, other: Self) -> i32 {
        if self.width != other.width {
            return self.width.cmp(&other.width) as i32;
        }
        let is_nested = self.overlaps(other);
        if is_nested && self.prefix != other.prefix {
            return i32::from(self.prefix) - i32::from(other.prefix);
        }
        let compared = if is_nested { self.width } else { self.prefix.min(other.prefix) };
        match self.common_bits(other) / 8 < compared / 8 {
            true => super::difference(&self.octets(), &other.octets()),
            false => self.address.cmp(&other.address) as i32,
        }
    }
}
