//! The built-in model clients and tools.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use skillfile_config::{AllowedHost, DnsConfig, ModelConfig, MonitoringConfig, resolver};
use skillfile_lang::Value;
use skillfile_lang::body::SkillContext;
use skillfile_packs::{Dns, Monitoring};

use crate::convert::{Loose, to_python};
use crate::job::{Effort, Job, reactor};
use crate::refusal;

#[pyclass(frozen, module = "skillfile._native")]
pub struct Model(pub Arc<skillfile_connectors::Model>);

#[pymethods]
impl Model {
    /// That of the first vendor whose key is among `variables`.
    #[staticmethod]
    fn from_variables(variables: BTreeMap<String, String>) -> PyResult<Option<Self>> {
        let config = ModelConfig::from_variables(variables).map_err(refusal)?;
        Ok(config.map(|config| Self(Arc::new(skillfile_connectors::Model::new(config)))))
    }
}

enum Tools {
    Dns(Dns),
    Monitoring(Monitoring),
}

#[pyclass(frozen, module = "skillfile._native")]
pub struct Pack(Arc<Tools>);

fn each<T>(argument: &str, texts: &[String], parse: fn(&str) -> Result<T, String>) -> PyResult<Vec<T>> {
    let wrong = |text: &str, cause| PyValueError::new_err(format!("{argument}: {text:?} {cause}"));
    texts.iter().map(|text| parse(text).map_err(|cause| wrong(text, cause))).collect()
}

#[pymethods]
impl Pack {
    #[staticmethod]
    fn dns(variables: BTreeMap<String, String>, base_url: Option<String>, resolvers: Vec<String>) -> PyResult<Self> {
        let mut config = DnsConfig::from_variables(|name| variables.get(name).cloned());
        config.base_url = base_url.map_or(config.base_url, Into::into);
        if !resolvers.is_empty() {
            config.resolvers = each("resolvers", &resolvers, resolver)?;
        }
        Ok(Self(Arc::new(Tools::Dns(Dns::new(config)))))
    }

    #[staticmethod]
    fn monitoring(
        allow_hosts: Vec<String>,
        rdap_bootstrap_url: Option<String>,
        whois_server: Option<String>,
        ca_file: Option<PathBuf>,
    ) -> PyResult<Self> {
        let allow_hosts = each("allow_hosts", &allow_hosts, AllowedHost::parse)?;
        let config = MonitoringConfig { allow_hosts, rdap_bootstrap_url, whois_server, ca_file };
        Ok(Self(Arc::new(Tools::Monitoring(Monitoring::new(config)))))
    }

    fn call(&self, py: Python<'_>, tool: String, arguments: Loose) -> PyResult<Job> {
        let (tools, arguments) = (self.0.clone(), serde_json::to_value(&arguments.0).map_err(refusal)?);
        Ok(Job::new(Effort::Io(reactor(py)?), |_| async move {
            let result = match &*tools {
                Tools::Dns(dns) => dns.call(&tool, &arguments).await,
                Tools::Monitoring(monitoring) => monitoring.call(&tool, &arguments).await,
            };
            result.map(|json| Value::from_serialize(&json)).map_err(refusal)
        }))
    }
}

/// What `get_current_time` gives.
#[pyfunction]
pub fn clock<'py>(py: Python<'py>, timezone: &str) -> PyResult<Bound<'py, PyAny>> {
    let context = SkillContext { timezone: timezone.into(), ..SkillContext::default() };
    to_python(py, &skillfile_kinds::clock(&context, skillfile_runtime::unix_ms()))
}
