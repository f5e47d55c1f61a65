//! `to_ascii`, which takes the accents off the letters of four encodings.

use pgsluice_datum::prelude::*;

use super::encoding::{self, name_of, number_of};

/// What stands for the last bytes of each encoding. Those between them and ASCII become spaces.
#[rustfmt::skip]
const STAND_INS: [(&str, &[u8]); 4] = [
    ("LATIN1", b"  cL Y  \"Ca  -R     'u .,      ?AAAAAAACEEEEIIII NOOOOOxOUUUUYTBaaaaaaaceeeeiiii nooooo/ouuuuyty"),
    ("LATIN2", b" A L LS \"SSTZ-ZZ a,l'ls ,sstz\"zzRAAAALCCCEEEEIIDDNNOOOOxRUUUUYTBraaaalccceeeeiiddnnoooo/ruuuuyt."),
    ("LATIN9", b"  cL YS sCa  -R     Zu .z   EeY?AAAAAAACEEEEIIII NOOOOOxOUUUUYTBaaaaaaaceeeeiiii nooooo/ouuuuyty"),
    ("WIN1250", b"  ' \"    %S<STZZ `'\"\".--  s>stzz   L A  \"CS  -RZ  ,l'u .,as L\"lzRAAAALCCCEEEEIIDDNNOOOOxRUUUUYTBraaaalccceeeeiiddnnoooo/ruuuuyt "),
];

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "to_ascii_default" (text: &[u8]) => to_ascii(call, text, encoding::of(call).name());
        "to_ascii_enc" (text: &[u8], number: i32) =>
            to_ascii(call, text, name_of(number).ok_or_else(|| error!("42704", "{number} is not a valid encoding code"))?);
        "to_ascii_encname" (text: &[u8], name: &str) =>
            to_ascii(call, text, number_of(name).and_then(name_of).ok_or_else(|| error!("42704", "{name} is not a valid encoding name"))?);
    }
}

fn to_ascii(env: &Env, text: &[u8], encoding: &str) -> Result<Vec<u8>> {
    let Some((_, table)) = STAND_INS.iter().find(|(name, _)| *name == encoding) else {
        return Err(error!("0A000", "encoding conversion from {encoding} to ASCII not supported"));
    };
    let plain = |byte: &u8| match byte.is_ascii() {
        true => *byte,
        false => *table.iter().nth_back(usize::from(!byte)).unwrap_or(&b' '),
    };
    Ok(encoding::stored(env, text)?.iter().map(plain).collect())
}
