//! The options of `clBuildProgram`, `clCompileProgram` and `clLinkProgram`.

mod features;
#[cfg(test)]
mod tests;
mod words;

use std::path::PathBuf;

pub use features::{Capability, EXTENSIONS, FEATURES, LANGUAGE_VERSIONS};

/// The call that the options were given to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OptionSet {
    Build,
    Compile,
    Link,
}

/// The options that still matter after preprocessing. An option that implies others sets theirs too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Language {
    /// As in `__OPENCL_C_VERSION__`: 120 is OpenCL C 1.2.
    pub version: u16,
    pub single_precision_constant: bool,
    pub fast_relaxed_math: bool,
    pub finite_math_only: bool,
    pub unsafe_math: bool,
    pub mad_enable: bool,
    pub no_signed_zeros: bool,
    pub denorms_are_zero: bool,
    pub correctly_rounded_divide_sqrt: bool,
    pub opt_disable: bool,
    pub debug: bool,
    pub kernel_arg_info: bool,
    pub uniform_work_group_size: bool,
    /// Whether the program is read as a minimal OpenCL 3.0 device would read it: with no generic address space, and
    /// with the names of optional built-ins free for its own use.
    pub(crate) is_minimal: bool,
    /// Whether the program was stored by release 0.1.0 or before, and so goes through [`crate::migration`].
    pub(crate) is_legacy: bool,
    /// Whether the text is the compiler's own, and may use the library's private names.
    pub(crate) is_internal: bool,
}

impl Default for Language {
    fn default() -> Self {
        Self {
            version: 120,
            single_precision_constant: false,
            fast_relaxed_math: false,
            finite_math_only: false,
            unsafe_math: false,
            mad_enable: false,
            no_signed_zeros: false,
            denorms_are_zero: false,
            correctly_rounded_divide_sqrt: false,
            opt_disable: false,
            debug: false,
            kernel_arg_info: false,
            uniform_work_group_size: false,
            is_minimal: false,
            is_legacy: false,
            is_internal: false,
        }
    }
}

/// An option that turns on one field of [`Language`], and whether `clLinkProgram` takes it too.
type Switch = (&'static str, fn(&mut Language) -> &mut bool, bool);

const SWITCHES: [Switch; 12] = [
    ("-g", |language| &mut language.debug, true),
    ("-cl-single-precision-constant", |language| &mut language.single_precision_constant, false),
    ("-cl-fast-relaxed-math", |language| &mut language.fast_relaxed_math, true),
    ("-cl-finite-math-only", |language| &mut language.finite_math_only, true),
    ("-cl-unsafe-math-optimizations", |language| &mut language.unsafe_math, true),
    ("-cl-mad-enable", |language| &mut language.mad_enable, false),
    ("-cl-no-signed-zeros", |language| &mut language.no_signed_zeros, true),
    ("-cl-denorms-are-zero", |language| &mut language.denorms_are_zero, true),
    ("-cl-fp32-correctly-rounded-divide-sqrt", |language| &mut language.correctly_rounded_divide_sqrt, false),
    ("-cl-opt-disable", |language| &mut language.opt_disable, false),
    ("-cl-kernel-arg-info", |language| &mut language.kernel_arg_info, false),
    ("-cl-uniform-work-group-size", |language| &mut language.uniform_work_group_size, false),
];

/// Options that ask for nothing Davit would not do anyway, or that tune another vendor's compiler.
const IGNORED: &[&str] = &[
    "-cl-strict-aliasing",
    "-cl-no-subgroup-ifp",
    "-O",
    "-O0",
    "-O1",
    "-O2",
    "-O3",
    "-O4",
    "-O5",
    "-Os",
    "-pedantic",
    "-fno-alias",
    "-fno-strict-aliasing",
];
const IGNORED_PREFIXES: &[&str] = &["-W", "-cl-nv-", "-nv-", "-cl-intel-", "-cl-arm-", "-fbin-", "-fno-bin-"];

impl Language {
    /// The options that give this language.
    pub(crate) fn to_options(mut self) -> String {
        let version = format!("-cl-std=CL{}.{}", self.version / 100, self.version / 10 % 10);
        let switches = SWITCHES.iter().filter(|(_, field, _)| *field(&mut self));
        switches.fold(version, |text, (name, ..)| text + " " + name)
    }

    pub(crate) fn is_2_or_later(self) -> bool {
        self.version >= 200
    }

    pub(crate) fn has_generic_space(self) -> bool {
        self.is_2_or_later() && !self.is_minimal
    }

    pub(crate) fn has_blocks_and_pipes(self) -> bool {
        self.is_2_or_later() && !self.is_legacy
    }

    pub(crate) fn allows_partial_groups(self) -> bool {
        self.is_2_or_later() && !self.uniform_work_group_size
    }

    fn add_implied(&mut self) {
        self.finite_math_only |= self.fast_relaxed_math;
        self.unsafe_math |= self.fast_relaxed_math;
        self.no_signed_zeros |= self.unsafe_math;
        self.mad_enable |= self.unsafe_math;
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Warnings {
    #[default]
    Shown,
    Hidden,
    AsErrors,
}

/// What is wrong with an options string, in a sentence.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct OptionError(String);

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub(crate) language: Language,
    pub(crate) warnings: Warnings,
    /// `-D`, `-U` and `-include`, in order, as directives.
    pub(crate) prelude: String,
    pub(crate) include_paths: Vec<PathBuf>,
    creates_library: bool,
    enables_link_options: bool,
}

impl Options {
    pub(crate) fn internal(mut self) -> Self {
        self.language.is_internal = true;
        self
    }

    pub fn parse(text: &str, set: OptionSet) -> Result<Self, OptionError> {
        let mut options = Self::default();
        let mut words = words::split(text)?.into_iter();
        while let Some(word) = words.next() {
            let is_known = match set {
                OptionSet::Link => options.take_link_option(&word),
                OptionSet::Build | OptionSet::Compile => options.take_compile_option(&word, &mut words)?,
            };
            if !is_known {
                let call = format!("{set:?}").to_lowercase();
                return Err(OptionError(format!("'{word}' is not a {call} option")));
            }
        }
        if options.enables_link_options && !options.creates_library {
            return Err(OptionError("'-enable-link-options' needs '-create-library'".into()));
        }
        options.language.add_implied();
        Ok(options)
    }

    pub fn language(&self) -> Language {
        self.language
    }

    pub fn creates_library(&self) -> bool {
        self.creates_library
    }

    fn take_link_option(&mut self, word: &str) -> bool {
        match word {
            "-create-library" => self.creates_library = true,
            "-enable-link-options" => self.enables_link_options = true,
            // The specification spells this one differently for the linker.
            "-cl-no-signed-zeroes" => self.language.no_signed_zeros = true,
            "-cl-no-subgroup-ifp" | "-g" => {}
            _ => return self.take_switch(word, OptionSet::Link),
        }
        true
    }

    fn take_compile_option(
        &mut self,
        word: &str,
        rest: &mut impl Iterator<Item = String>,
    ) -> Result<bool, OptionError> {
        if let Some(name) = word.strip_prefix("-cl-std=") {
            self.language.version = language_version(name)?;
            return Ok(true);
        }
        if let Some(flag) = ["-D", "-U", "-I", "-include"].into_iter().find(|flag| word.starts_with(flag)) {
            let value = match &word[flag.len()..] {
                "" => rest.next().ok_or_else(|| OptionError(format!("'{flag}' needs a value")))?,
                joined => joined.to_owned(),
            };
            self.take_value(flag, &value);
            return Ok(true);
        }
        match word {
            "-w" => self.warnings = Warnings::Hidden,
            "-Werror" if self.warnings == Warnings::Shown => self.warnings = Warnings::AsErrors,
            _ if IGNORED.contains(&word) || IGNORED_PREFIXES.iter().any(|prefix| word.starts_with(prefix)) => {}
            _ => return Ok(self.take_switch(word, OptionSet::Compile)),
        }
        Ok(true)
    }

    fn take_switch(&mut self, word: &str, set: OptionSet) -> bool {
        let switch = SWITCHES.iter().find(|&&(name, _, links)| name == word && (links || set != OptionSet::Link));
        switch.map(|(_, field, _)| *field(&mut self.language) = true).is_some()
    }

    fn take_value(&mut self, flag: &str, value: &str) {
        // Each becomes one line of the prelude, and the comment keeps a last backslash from joining it to the next.
        let line = value.split(['\n', '\r']).next().unwrap_or_default();
        let line = format!("{line}{}", if line.trim_end().ends_with('\\') { "/**/" } else { "" });
        match flag {
            "-D" => {
                let (name, body) = line.split_once('=').unwrap_or((&line, "1"));
                self.prelude += &format!("#define {name} {body}\n");
            }
            "-U" => self.prelude += &format!("#undef {line}\n"),
            "-include" => self.prelude += &format!("#include \"{line}\"\n"),
            _ => self.include_paths.push(value.into()),
        }
    }
}

fn language_version(name: &str) -> Result<u16, OptionError> {
    let versions = [("CL1.0", 100), ("CL1.1", 110), ("CL1.2", 120), ("CL2.0", 200), ("CL3.0", 300), ("CL3.1", 310)];
    let found = versions.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
    found.map(|(_, version)| version).ok_or_else(|| OptionError(format!("'{name}' is not a version of OpenCL C")))
}
