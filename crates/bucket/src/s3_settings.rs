//! The keys, region and endpoint of an S3 bucket, from wherever each tool's users have put them.

use std::collections::HashMap;
use std::env;
use std::path::PathBuf;
use std::sync::Arc;

use ini::Ini;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key, AwsCredential};
use object_store::{Certificate, ClientConfigKey, ClientOptions, StaticCredentialProvider};
use pgsluice_base::{Error, Result};
use pgsluice_repo::pgbackrest;

use crate::connect::with_scheme;

/// What one place says.
#[derive(Default)]
struct Settings {
    /// The key's ID, its secret, and a session's token.
    keys: Option<(String, String, Option<String>)>,
    region: Option<String>,
    endpoint: Option<String>,
    has_bucket_in_host: bool,
    trusts_any_certificate: bool,
    certificates: Option<String>,
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// By the names of the environment's variables, which WAL-G's file has too.
fn by_variables(get: impl Fn(&str) -> Option<String>) -> Settings {
    let first = |names: &[&str]| names.iter().find_map(|name| get(name));
    let keys = get("AWS_ACCESS_KEY_ID").zip(get("AWS_SECRET_ACCESS_KEY"));
    Settings {
        keys: keys.map(|(id, secret)| (id, secret, get("AWS_SESSION_TOKEN"))),
        region: first(&["AWS_REGION", "AWS_DEFAULT_REGION"]),
        endpoint: first(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"]),
        certificates: first(&["AWS_CA_BUNDLE", "WALG_S3_CA_CERT_FILE"]),
        ..Settings::default()
    }
}

fn of_pgbackrest(bucket: &str, stanza: Option<&str>) -> Option<Settings> {
    let stanza = stanza.map(str::to_owned).or_else(|| variable("PGBACKREST_STANZA"));
    let mut all = pgbackrest::settings::repositories(stanza.as_deref());
    all.retain(|it| it.get("s3-bucket").map_or(it.contains_key("s3-key"), |it| it == bucket));
    let options = all.first()?;
    let get = |names: &[&str]| names.iter().find_map(|name| options.get(*name).cloned());
    let keys = get(&["s3-key"]).zip(get(&["s3-key-secret"]));
    let host = get(&["storage-host", "s3-host"]);
    let has_bucket_in_host = host.is_none() && get(&["s3-uri-style"]).as_deref() != Some("path");
    let port = get(&["storage-port", "s3-port"]).map(|port| format!(":{port}")).unwrap_or_default();
    let endpoint = host.or(get(&["s3-endpoint"]).filter(|it| !it.ends_with(".amazonaws.com")));
    Some(Settings {
        keys: keys.map(|(id, secret)| (id, secret, get(&["s3-token"]))),
        region: get(&["s3-region"]),
        endpoint: endpoint.map(|it| {
            if it.trim_start_matches("https://").contains(':') { it } else { it + &port }
        }),
        has_bucket_in_host,
        trusts_any_certificate: get(&["storage-verify-tls", "s3-verify-tls"]).as_deref()
            == Some("n"),
        certificates: get(&["storage-ca-file", "s3-ca-file"]),
    })
}

fn of_walg(bucket: &str) -> Option<Settings> {
    let text = std::fs::read(env::home_dir()?.join(".walg.json")).ok()?;
    let values: HashMap<String, serde_json::Value> = serde_json::from_slice(&text).ok()?;
    let get = |name: &str| values.get(name)?.as_str().map(str::to_owned);
    let prefix = get("WALG_S3_PREFIX").or_else(|| get("WALE_S3_PREFIX"));
    prefix.is_none_or(|it| it.split('/').nth(2) == Some(bucket)).then(|| by_variables(get))
}

fn of_profile(name: &str) -> Settings {
    let load = |setting: &str, file: &str| {
        let usual = || Some(env::home_dir()?.join(".aws").join(file));
        Ini::load_from_file_noescape(variable(setting).map(PathBuf::from).or_else(usual)?).ok()
    };
    let credentials = load("AWS_SHARED_CREDENTIALS_FILE", "credentials");
    let config = load("AWS_CONFIG_FILE", "config");
    let places = [
        (&credentials, name.to_owned()),
        (&config, format!("profile {name}")),
        (&config, name.to_owned()),
    ];
    by_variables(|variable| {
        let key = variable.to_lowercase();
        let keys = [&*key, key.trim_start_matches("aws_")];
        let mut sections = places.iter().filter_map(|(file, it)| file.as_ref()?.section(Some(it)));
        sections.find_map(|section| keys.iter().find_map(|key| section.get(key))).map(str::to_owned)
    })
}

/// With no keys and none of these, the library would ask the instance's metadata address.
fn has_role(builder: &AmazonS3Builder) -> bool {
    let has = |key: Key| builder.get_config_value(&key).is_some();
    has(Key::WebIdentityTokenFile) && has(Key::RoleArn)
        || has(Key::ContainerCredentialsRelativeUri)
        || has(Key::ContainerCredentialsFullUri) && has(Key::ContainerAuthorizationTokenFile)
        || variable("AWS_SKIP_SIGNATURE").is_some_and(|it| it.eq_ignore_ascii_case("true"))
}

fn client_options(certificates: &str) -> Result<ClientOptions> {
    let bytes = std::fs::read(certificates)
        .map_err(|error| Error::reading(certificates.as_ref(), &error))?;
    let parsed = Certificate::from_pem_bundle(&bytes).map_err(|_| {
        Error::invalid(format_args!("{certificates} does not hold certificates as PEM"))
    })?;
    Ok(parsed.into_iter().fold(ClientOptions::new(), ClientOptions::with_root_certificate))
}

/// Also returns the endpoint, which `given` overrides.
pub(crate) fn builder(
    bucket: &str,
    given: Option<String>,
    stanza: Option<&str>,
) -> Result<(AmazonS3Builder, Option<String>)> {
    let (profile, mut builder) = (variable("AWS_PROFILE"), AmazonS3Builder::from_env());
    let mut places = vec![by_variables(variable)];
    places.extend(profile.as_deref().map(of_profile));
    let needs_own_keys = profile.as_ref().filter(|_| places.iter().all(|it| it.keys.is_none()));
    if let Some(profile) = needs_own_keys.filter(|_| !has_role(&builder)) {
        return Err(Error::invalid(format_args!(
            "the AWS profile {profile:?} is missing, or has no keys of its own"
        ))
        .with_hint(
            "for SSO or a role, run: eval \"$(aws configure export-credentials --format env)\"",
        ));
    }
    places.extend(of_pgbackrest(bucket, stanza).into_iter().chain(of_walg(bucket)));
    places.extend(profile.is_none().then(|| of_profile("default")));
    // Keys must not go to a server that a place further down names for other keys.
    if let Some(at) = places.iter().position(|it| it.keys.is_some()) {
        places.truncate(1 + at.max(profile.is_some().into()));
    }
    match places.iter().find_map(|it| it.keys.clone()) {
        Some((id, secret, token)) => {
            let credential = AwsCredential { key_id: id, secret_key: secret, token };
            builder = builder.with_credentials(Arc::new(StaticCredentialProvider::new(credential)));
        }
        None if has_role(&builder) => {}
        None if variable("AWS_EC2_METADATA_DISABLED")
            .is_some_and(|it| it.eq_ignore_ascii_case("true")) =>
        {
            return Err(Error::invalid(format_args!(
                "there are no keys for s3://{bucket}, and AWS_EC2_METADATA_DISABLED forbids asking the instance"
            ))
            .with_hint("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"));
        }
        None => {}
    }
    if let Some(path) = places.iter().find_map(|it| it.certificates.as_deref()) {
        builder = builder.with_client_options(client_options(path)?);
    }
    if places.iter().any(|it| it.trusts_any_certificate) {
        builder =
            builder.with_config(Key::Client(ClientConfigKey::AllowInvalidCertificates), "true");
    }
    let region =
        places.iter().find_map(|it| it.region.clone()).or_else(|| of_profile("default").region);
    builder = region.into_iter().fold(builder, AmazonS3Builder::with_region);
    let place = places.iter().find(|it| it.endpoint.is_some()).filter(|_| given.is_none());
    let mut endpoint =
        place.and_then(|it| it.endpoint.as_deref()).map(with_scheme).transpose()?.or(given);
    if let Some(endpoint) = &mut endpoint {
        if place.is_some_and(|it| it.has_bucket_in_host) {
            *endpoint = endpoint.replacen("://", &format!("://{bucket}."), 1);
            builder = builder.with_virtual_hosted_style_request(true);
        }
        builder = builder
            .with_config(Key::S3Endpoint, &*endpoint)
            .with_allow_http(endpoint.starts_with("http:"));
    }
    Ok((builder.with_bucket_name(bucket), endpoint))
}
