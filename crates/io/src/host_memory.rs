//! How much memory this process may count on: the machine's, or its container's if that is less.

use std::fs::read_to_string;
use std::path::Path;

use rustix::process::{Resource, getrlimit};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostMemory {
    pub total_bytes: u64,
    /// What is free, or holds only cached files and so can be had.
    pub available_bytes: u64,
    /// What holds nothing at all.
    pub free_bytes: u64,
}

/// One version of control groups: where it is mounted, and its names for things.
struct Hierarchy {
    controller: &'static str,
    mount: &'static str,
    limit_file: &'static str,
    usage_file: &'static str,
    cache_fields: [&'static str; 2],
}

const HIERARCHIES: [Hierarchy; 2] = [
    Hierarchy {
        controller: "",
        mount: "sys/fs/cgroup",
        limit_file: "memory.max",
        usage_file: "memory.current",
        cache_fields: ["active_file", "inactive_file"],
    },
    Hierarchy {
        controller: "memory",
        mount: "sys/fs/cgroup/memory",
        limit_file: "memory.limit_in_bytes",
        usage_file: "memory.usage_in_bytes",
        cache_fields: ["total_active_file", "total_inactive_file"],
    },
];

impl HostMemory {
    /// None where `/proc` is not mounted.
    pub fn now() -> Option<Self> {
        Self::under(Path::new("/"))
    }

    /// The most that this process could use. `ulimit -v` and `-d` bound that, and not the OS cache.
    pub fn usable_bytes() -> Option<u64> {
        let status = read_to_string("/proc/self/status").unwrap_or_default();
        let left = [(Resource::As, "VmSize:"), (Resource::Data, "VmData:")].map(|(limit, used)| {
            Some(getrlimit(limit).current?.saturating_sub(field(&status, used).unwrap_or(0) << 10))
        });
        left.into_iter().flatten().chain(Self::now().map(|memory| memory.total_bytes)).min()
    }

    fn under(root: &Path) -> Option<Self> {
        let meminfo = read_to_string(root.join("proc/meminfo")).ok()?;
        let mut memory = Self {
            total_bytes: field(&meminfo, "MemTotal:")? << 10,
            available_bytes: field(&meminfo, "MemAvailable:")? << 10,
            free_bytes: field(&meminfo, "MemFree:")? << 10,
        };
        let groups = read_to_string(root.join("proc/self/cgroup")).unwrap_or_default();
        for line in groups.lines() {
            let mut parts = line.splitn(3, ':').skip(1);
            let (Some(controllers), Some(group)) = (parts.next(), parts.next()) else { continue };
            let is_named =
                |hierarchy: &&Hierarchy| controllers.split(',').any(|c| c == hierarchy.controller);
            let Some(hierarchy) = HIERARCHIES.iter().find(is_named) else { continue };
            // Any group above ours may set the limit.
            for group in Path::new(group.trim_start_matches('/')).ancestors() {
                if let Some(limited) = hierarchy.read(&root.join(hierarchy.mount).join(group)) {
                    memory.total_bytes = memory.total_bytes.min(limited.total_bytes);
                    memory.available_bytes = memory.available_bytes.min(limited.available_bytes);
                    memory.free_bytes = memory.free_bytes.min(limited.free_bytes);
                }
            }
        }
        Some(memory)
    }
}

impl Hierarchy {
    fn read(&self, group: &Path) -> Option<HostMemory> {
        let number = |file: &str| read_to_string(group.join(file)).ok()?.trim().parse::<u64>().ok();
        let limit = number(self.limit_file)?;
        let stat = read_to_string(group.join("memory.stat")).unwrap_or_default();
        let cache: u64 = self.cache_fields.iter().filter_map(|name| field(&stat, name)).sum();
        let used = number(self.usage_file).unwrap_or(0);
        Some(HostMemory {
            total_bytes: limit,
            available_bytes: limit.saturating_sub(used.saturating_sub(cache)),
            free_bytes: limit.saturating_sub(used),
        })
    }
}

fn field(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| {
        let mut words = line.split_whitespace();
        (words.next()? == name).then(|| words.next()?.parse().ok())?
    })
}

#[cfg(test)]
mod tests {
    use super::HostMemory;

    fn memory_of(files: &[(&str, &str)]) -> (u64, u64, u64) {
        let root = tempfile::tempdir().unwrap();
        let meminfo = ("proc/meminfo", "MemTotal:  100 kB\nMemFree: 1 kB\nMemAvailable: 80 kB\n");
        for (path, text) in files.iter().chain([&meminfo]) {
            let path = root.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let memory = HostMemory::under(root.path()).unwrap();
        (memory.total_bytes, memory.available_bytes, memory.free_bytes)
    }

    #[test]
    fn the_tightest_limit_counts() {
        assert_eq!(memory_of(&[]), (102_400, 81_920, 1024));
        let version_2 = [
            ("proc/self/cgroup", "0::/pod/box\n"),
            ("sys/fs/cgroup/pod/box/memory.max", "max\n"),
            ("sys/fs/cgroup/pod/memory.max", "5000\n"),
            ("sys/fs/cgroup/pod/memory.current", "4000\n"),
            ("sys/fs/cgroup/pod/memory.stat", "anon 1000\ninactive_file 2500\nactive_file 500\n"),
        ];
        assert_eq!(memory_of(&version_2), (5000, 4000, 1000));
        let version_1 = [
            ("proc/self/cgroup", "3:cpu:/x\n2:memory:/docker/abc\n"),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "7000\n"),
        ];
        assert_eq!(memory_of(&version_1), (7000, 7000, 1024));
    }
}
