//! `inet`, `cidr` and MAC addresses.

use std::net::{Ipv4Addr, Ipv6Addr};

use pgsluice_format::{Malformed, Reader};

use super::{append_format, binary};

const WHAT: &str = "a network address";
const IPV4: u8 = 2;
const IPV6: u8 = 3;

pub(super) fn address(
    bytes: &[u8],
    always_shows_mask: bool,
    out: &mut Vec<u8>,
) -> Result<(), Malformed> {
    let mut reader = Reader::new(bytes, WHAT);
    let (family, mask_bits): (u8, u8) = (reader.read()?, reader.read()?);
    match family {
        IPV4 => append_format(out, format_args!("{}", Ipv4Addr::from_octets(reader.read()?))),
        IPV6 => match reader.read::<[u8; 16]>()? {
            // The standard library no longer writes this deprecated form.
            [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, a, b, c, d] if a | b != 0 => {
                append_format(out, format_args!("::{a}.{b}.{c}.{d}"));
            }
            octets => append_format(out, format_args!("{}", Ipv6Addr::from_octets(octets))),
        },
        _ => return Err(Malformed::Invalid(WHAT)),
    }
    let all_bits = if family == IPV4 { 32 } else { 128 };
    if always_shows_mask || mask_bits != all_bits {
        append_format(out, format_args!("/{mask_bits}"));
    }
    Malformed::unless(mask_bits <= all_bits, WHAT)
}

pub(super) fn mac_address(bytes: &[u8], out: &mut Vec<u8>) {
    for (index, byte) in bytes.iter().enumerate() {
        out.extend((index > 0).then_some(b':'));
        binary::hex(&[*byte], out);
    }
}
