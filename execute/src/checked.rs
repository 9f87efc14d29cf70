//! A kernel in checked mode.

use std::sync::{Arc, OnceLock};

use davit_abi::{Argument, NdRange};
use davit_check::{Checked, Policy, Watch};
use davit_compile::Options;
use davit_ir::{ImageAccess, Module};

use crate::variables::Variables;
use crate::{CodeStore, Error, Kernel, Launch, NewCode, Settings, Specialisation};

/// As [`Kernel`], for a module with annotations. A launch with a fault ends in [`Error::Faults`].
pub struct CheckedKernel {
    module: Arc<Module>,
    variables: Variables,
    index: usize,
    settings: Settings,
    checked: OnceLock<Result<(Arc<Checked>, Kernel), Error>>,
}

impl CheckedKernel {
    pub(crate) fn sharing(module: Arc<Module>, variables: Variables, index: usize, settings: Settings) -> Self {
        Self { module, variables, index, settings, checked: OnceLock::new() }
    }

    /// `permissions` says for each argument what its flags let a kernel do. `tell` hears of new code.
    pub fn prepare(
        &self,
        range: &NdRange,
        (arguments, permissions): (&[Argument], &[ImageAccess]),
        mut policy: Policy,
        tell: &dyn Fn(NewCode),
        wanted: &mut Option<Box<Specialisation>>,
    ) -> Result<Launch, Error> {
        let (checked, code) = self.checked()?;
        let with_port = [arguments, &[Argument::Local(size_of::<usize>() as u64)]].concat();
        // Groups are chosen as for one thread: they show more races, and the same ones on every machine.
        let launch = code.prepare(range, &with_port, 1, tell, wanted)?;
        // Only OpenCL C 1.x, with no sign of shared virtual memory, is held to its arguments.
        policy.is_open |= checked.signature().allows_partial_groups
            || checked.layout.shares_data
            || arguments.iter().any(|argument| matches!(argument, Argument::Shared { .. }));
        launch.watched(|geometry, block, constants| {
            Watch::new(checked.clone(), geometry, (arguments, permissions), block, constants, policy)
        })
    }

    /// As [`Kernel::specialise`].
    pub fn specialise(&self, specialisation: &Specialisation, tell: &dyn Fn(NewCode)) {
        if let Some(Ok((_, code))) = self.checked.get() {
            code.specialise(specialisation, tell);
        }
    }

    /// It is the unchecked kernel's, unless the checks keep its work-items from running in step.
    pub fn sub_group_size(&self) -> Result<u64, Error> {
        self.checked()?.1.sub_group_size()
    }

    fn checked(&self) -> Result<&(Arc<Checked>, Kernel), Error> {
        self.checked.get_or_init(|| self.instrument()).as_ref().map_err(Clone::clone)
    }

    fn instrument(&self) -> Result<(Arc<Checked>, Kernel), Error> {
        let checked = Checked::new(&self.module, &self.module.kernels[self.index], self.settings.options)?;
        let sub_group_size = checked.module.functions[checked.signature().function].required_sub_groups.size;
        let store =
            self.settings.store.clone().map(|store| Arc::new(Shelf { store, kernel: self.index, sub_group_size }) as _);
        let options = Options { vectorise: false, ..self.settings.options };
        // Otherwise the pointers in its constants have tags that only this kernel understands.
        let variables = if checked.layout.shares_data { self.variables.clone() } else { Variables::default() };
        let code =
            Kernel::sharing(checked.module.clone(), variables, 0, Settings { options, store, ..self.settings.clone() });
        Ok((checked.into(), code))
    }
}

/// Keeps one kernel's checked code apart from all the program's other code.
struct Shelf {
    store: Arc<dyn CodeStore>,
    kernel: usize,
    sub_group_size: Option<u16>,
}

impl Shelf {
    fn key(&self, key: &[u8]) -> Vec<u8> {
        [format!("checked {} {:?} ", self.kernel, self.sub_group_size).as_bytes(), key].concat()
    }
}

// SAFETY: it returns what the other store does, under keys that nothing else uses.
unsafe impl CodeStore for Shelf {
    fn load(&self, key: &[u8]) -> Option<Vec<u8>> {
        self.store.load(&self.key(key))
    }

    fn save(&self, key: &[u8], code: &[u8]) {
        self.store.save(&self.key(key), code);
    }
}
