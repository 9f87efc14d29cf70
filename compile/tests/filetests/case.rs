//! One function of a test's file, and the settings that the file gives.

use std::str::FromStr;

use cranelift_entity::SecondaryMap;
use davit_compile::analysis::alias::{Callee, MemoryFacts};
use davit_compile::analysis::extents::Extents;
use davit_compile::group::Setting;
use davit_compile::opt::Knowledge;
use davit_compile::{Observer, Plan};
use davit_ir::{Function, FunctionId, Kernel, Module, verify_function};
use davit_target::Target;
use davit_target::x86::{self, Feature};

const SETTINGS: [&str; 9] =
    ["target", "avx512", "width", "remainder", "linear", "sub_groups", "overlapping", "far", "reassociate"];

pub struct Case<'a> {
    text: &'a str,
    pub module: Module,
    id: FunctionId,
    callees: SecondaryMap<FunctionId, Callee>,
}

fn settings(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.lines().filter_map(|line| line.strip_prefix("// set ")).map(|line| line.split_once(' ').unwrap_or((line, "")))
}

impl<'a> Case<'a> {
    /// If the file has kernels, its other functions are only there to be called.
    pub fn all(text: &'a str) -> Vec<Self> {
        settings(text).for_each(|(name, _)| assert!(SETTINGS.contains(&name), "there is no setting `{name}`"));
        let module: Module = text.parse().unwrap();
        module.functions.values().for_each(|function| verify_function(function).unwrap());
        let is_subject =
            |&id: &FunctionId| module.kernels.is_empty() || module.kernels.iter().any(|it| it.function == id);
        let case = |id| Self { text, module: module.clone(), id, callees: SecondaryMap::new() };
        module.functions.keys().filter(is_subject).map(case).collect()
    }

    fn get<T: FromStr<Err: std::fmt::Debug>>(&self, name: &str) -> Option<T> {
        settings(self.text).find(|setting| setting.0 == name).map(|setting| setting.1.parse().unwrap())
    }

    fn has(&self, name: &str) -> bool {
        self.get::<String>(name).is_some()
    }

    pub fn function(&self) -> Function {
        self.module.functions[self.id].clone()
    }

    pub fn kernel(&self) -> &Kernel {
        self.module.kernels.iter().find(|kernel| kernel.function == self.id).expect("the pass needs a kernel")
    }

    /// Runs a pass that rewrites the function in place.
    pub fn rewrite<T>(&self, pass: impl FnOnce(&mut Function) -> T) -> String {
        let mut function = self.function();
        pass(&mut function);
        let text = verified(&function);
        assert_eq!(
            text == self.function().to_string(),
            function.name.starts_with("not_"),
            "a misnamed result:\n{text}"
        );
        text
    }

    pub fn target(&self) -> Target {
        if self.has("avx512") {
            use Feature::*;
            let all = [Sse3, Ssse3, Sse41, Sse42, Popcnt, Avx, Avx2, Fma, F16c, Bmi1, Bmi2, Lzcnt, Avx512];
            return x86::target(all.into_iter().collect(), Default::default(), None, false);
        }
        Target::named(&self.get("target").unwrap_or(String::from("x86-64-v3"))).unwrap()
    }

    pub fn plan(&self) -> Plan {
        let width = self.get("width").unwrap_or(4);
        Plan {
            axis: 0,
            width,
            narrow_width: width,
            has_remainder: self.has("remainder"),
            keeps_vectors: false,
            is_in_halves: false,
            vectorises_loops: width == 1,
            is_linear: self.has("linear"),
            is_flat: [false, true, true],
        }
    }

    pub fn knowledge(&self) -> Knowledge<'_> {
        Knowledge {
            memory: MemoryFacts {
                is_kernel: true,
                own_params: u32::MAX,
                distinct_buffers: !self.has("overlapping"),
                callees: &self.callees,
            },
            globals: &self.module.globals,
            argument_spaces: &[],
            readable_bytes: &[],
            argument_contents: &[],
            hoists_eagerly: false,
        }
    }

    pub fn setting(&self) -> Setting<'_> {
        let params = if self.module.kernels.is_empty() { &[][..] } else { &self.kernel().params };
        Setting {
            memory: self.knowledge().memory,
            extents: Extents { params, has_near_arguments: !self.has("far") },
            group_size: None,
            sub_group_width: self.has("sub_groups").then(|| self.plan().width),
            target: self.target(),
            vectorises_alone: true,
            may_reassociate: self.has("reassociate"),
            observer: Observer::NONE,
        }
    }
}

pub fn verified(function: &Function) -> String {
    verify_function(function).unwrap_or_else(|error| panic!("{error}\n{function:#}"));
    function.to_string()
}
